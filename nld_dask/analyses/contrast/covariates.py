"""The columns that a comparison of labels allows for, such as level and topic, as a design matrix.

Documents with the same values share a *pattern*, which is a row of that matrix. A Poisson model
needs only the words that each label has in each pattern, so a design stays small.

A text in a category that no other label has is left out. It says nothing about the label, and a
feature that the label uses only there would give that category an infinite effect.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array

from nld_dask.base.arrays import Flags, Floats, Ints, numbered
from nld_dask.base.notes import Note
from nld_dask.base.wording import some
from nld_dask.reading.typography import value_key
from nld_dask.reading.values import number_in

MOST_CATEGORIES, _STEPS_OF_A_TREND = 100, 64
LITTLE_EVIDENCE = 0.25
_UNKNOWN_EFFECT = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """The patterns, and a cell for each label and pattern that occur together."""

    patterns: Floats
    cell_labels: Ints
    cell_patterns: Ints
    cell_words: Floats
    reference: int | None
    """The label that the others are compared with. Without one, each is compared with the rest."""

    def words(self) -> csr_array:
        """The number of words in each label (row) and pattern (column)."""
        return csr_array((self.cell_words, (self.cell_labels, self.cell_patterns)))


class Comparison(NamedTuple):
    """The documents in which some columns can be allowed for, and their design."""

    tested: list[int]
    """The labels that allow for just these columns. Others are here only to be compared with."""
    labels: list[int]
    """The label of each of the design's rows."""
    documents: Ints
    design: Design
    pattern: Ints
    """For each of the documents, its row of the design's patterns."""
    writers: Ints
    """For each of the documents, its writer, numbered without gaps."""
    freedom: float
    """The share of the writers' degrees of freedom that fitting the columns leaves."""


class Covariates(NamedTuple):
    comparisons: list[Comparison]
    allowed_for: list[list[str]]
    """For each label, the columns that its comparison allows for."""
    notes: list[Note]


class _Column(NamedTuple):
    """All but the last have an entry for each document."""

    category: Ints
    number: Floats
    is_matched: Flags
    """Whether the document can be compared with another label's."""
    separable: Flags
    """The labels from which the column can be told."""


def covariates_of(
    columns: Mapping[str, Sequence[str | None]],
    categorical: Collection[str],
    names: Sequence[str],
    labels: Ints,
    writers: Ints,
    words: Floats,
    reference: int | None,
) -> Covariates:
    """A comparison for each set of columns that some label can allow for.

    A column of numbers is a trend, unless it is `categorical`.
    """
    coded, notes = {}, []
    for name, cells in columns.items():
        spellings, spelling = numbered([cell or "" for cell in cells])
        values, of_spelling = numbered([value_key(cell) for cell in spellings])
        if len(values) > 1 and len(names) > 1:
            numbers = numbers_of(values, name not in categorical)
            coded[name] = _coded(of_spelling[spelling], numbers, labels, words, reference)
            notes += inseparable(name, coded[name].separable, names)
    allowed_for = [
        [name for name in coded if coded[name].separable[at]] for at in range(len(names))
    ]
    comparisons, evidence = [], np.zeros(len(names))
    for chosen in dict.fromkeys(map(tuple, allowed_for)):
        used = [coded[name] for name in chosen]
        is_matched = np.all(
            [np.ones(len(labels), bool), *(column.is_matched for column in used)], axis=0
        )
        documents = np.flatnonzero(is_matched)
        present = np.unique(labels[documents]).tolist()
        tested = [label for label in present if allowed_for[label] == list(chosen)]
        if not tested or reference not in (None, *present) or (used and len(present) < 2):
            continue
        design, pattern = _design(used, documents, labels, words, reference)
        writer = np.unique(writers[documents], return_inverse=True)[1]
        freedom, left = _costs(design, csr_array((words[documents], (writer, pattern))))
        matched_share = np.bincount(labels, words * is_matched) / np.bincount(labels, words)
        evidence[tested] = left[np.searchsorted(present, tested)] * matched_share[tested]
        comparisons.append(Comparison(tested, present, documents, design, pattern, writer, freedom))
    if weak := [
        name for name, share in zip(names, evidence, strict=True) if share < LITTLE_EVIDENCE
    ]:
        sentence = (
            "the columns that are allowed for nearly decide some labels, which leaves under a "
            "quarter of the evidence on what marks them (`transfer.ignore` leaves a column out)"
        )
        notes.append(Note("warning", "confounded", sentence, True, some(weak)))
    return Covariates(comparisons, allowed_for, notes)


def _design(
    columns: Sequence[_Column], documents: Ints, labels: Ints, words: Floats, reference: int | None
) -> tuple[Design, Ints]:
    """The design for some of the documents, and the pattern of each of those."""
    present, labels = np.unique(labels[documents], return_inverse=True)
    keys: list[Floats | Ints] = [np.zeros(len(documents))]
    for column in columns:
        keys += [column.category[documents], _trend(column.number[documents], labels)]
    distinct, pattern = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    categories = [values[:, None] == np.unique(values) for values in distinct.T[1::2]]
    patterns = np.hstack([*categories, distinct[:, 2::2]])
    varies = (patterns != patterns[:1]).any(axis=0)
    cells = csr_array((words[documents], (labels, pattern))).tocoo()
    against = None if reference is None else int(np.searchsorted(present, reference))
    return Design(patterns[:, varies], cells.row, cells.col, cells.data, against), pattern


def numbers_of(values: Sequence[str], may_be_trend: bool) -> Floats:
    """Each value as a number, or NaN. Unless most are numbers, none is taken for one."""
    numbers = np.array([number_in(value) for value in values], float)
    count = np.count_nonzero(np.isfinite(numbers))
    is_trend = may_be_trend and count > max(2, sum(map(bool, values)) / 2)
    return numbers if is_trend else np.full(len(values), np.nan)


def _coded(
    value: Ints, numbers: Floats, labels: Ints, words: Floats, reference: int | None
) -> _Column:
    """The numbers are one category with a trend. Each other value, even a blank, is a category."""
    number = numbers[value]
    category, is_shared = _categories(np.where(np.isfinite(number), -1, value), labels, words)
    separable = _linked(category, labels, words, reference)
    inside = separable[labels]
    if len(np.unique(category[inside])) == 1 and not _trend(number[inside], labels[inside]).any():
        # Each label has one number, so the column is lost unless they all have the same.
        separable &= len(np.unique(value[inside])) == 1
    return _Column(category, number, is_shared & separable[labels], separable)


def _categories(value: Ints, labels: Ints, words: Floats) -> tuple[Ints, Flags]:
    """Each document's category, and whether it is one of the largest values that labels share.

    The rest are one category within each label.
    """
    value = np.unique(value, return_inverse=True)[1]
    by_label = csr_array((words, (value, labels)))
    shared = np.flatnonzero(np.diff(by_label.indptr) > 1)
    largest = shared[np.argsort(-by_label.sum(axis=1)[shared], kind="stable")[:MOST_CATEGORIES]]
    is_shared = np.isin(value, largest)
    return np.unique(np.where(is_shared, value, ~labels), return_inverse=True)[1], is_shared


def _linked(category: Ints, labels: Ints, words: Floats, reference: int | None) -> Flags:
    """The labels that shared categories link to the reference, or else the largest such set."""
    from scipy.sparse.csgraph import connected_components

    links = csr_array((words, (labels, category)))
    part = connected_components(block_array([[None, links], [links.T, None]]))[1][
        : labels.max() + 1
    ]
    sizes = np.bincount(part, links.sum(axis=1)) * (np.bincount(part) > 1)
    chosen = sizes.argmax() if reference is None else part[reference]
    linked: Flags = (part == chosen) & (sizes[chosen] > 0)
    return linked


def _trend(number: Floats, labels: Ints) -> Floats:
    """The numbers in standard units, with 0 for a blank. All are 0 if no label has two numbers.

    Many distinct numbers are merged into steps of equal size, which bounds the patterns.
    """
    trend, known = np.zeros(len(number)), np.isfinite(number)
    values, labels = number[known], labels[known]
    if len(np.unique(np.column_stack([labels, values]), axis=0)) > len(np.unique(labels)):
        if len(np.unique(values)) > _STEPS_OF_A_TREND:
            step = np.searchsorted(np.sort(values), values) * _STEPS_OF_A_TREND // len(values)
            values = np.bincount(step, values)[step] / np.bincount(step)[step]
        trend[known] = (values - values.mean()) / (values.std() or 1)
    return trend


def inseparable(
    column: str, separable: Flags, names: Sequence[str], compared: str = "the label"
) -> list[Note]:
    """A warning where a column cannot be allowed for, in all labels or in some."""
    if separable.all():
        return []
    # The name of any other column is the user's own text, which a note's sentence must not hold.
    what, named = (column, "") if column in ("level", "topic") else ("a column", repr(column))
    if not separable.any():
        sentence = (
            f"{what} cannot be told from {compared}, so it is not allowed for, and what seems to "
            "be a difference may be due to it"
        )
        return [Note("warning", "confounded", sentence, True, named)]
    sentence = (
        f"{what} cannot be told from some labels, which share none of its values with the rest, so "
        "it is not allowed for in them, and what seems to mark them may be due to it"
    )
    lost = some([name for name, is_told in zip(names, separable, strict=True) if not is_told])
    return [Note("warning", "confounded", sentence, True, f"{named} in {lost}" if named else lost)]


def differences(means: Floats, weights: Floats, reference: int | None) -> Floats:
    """Each label's mean pattern less that of what it is compared with. Labels are the last axis."""
    if reference is not None:
        return means - means[..., [reference]]
    sums = means * weights
    rest = np.maximum(weights.sum(-1, keepdims=True) - weights, 1e-300)
    difference: Floats = means - (sums.sum(-1, keepdims=True) - sums) / rest
    return difference


def _costs(design: Design, by_writer: csr_array) -> tuple[float, Floats]:
    """What the columns leave of the writers' freedom, and of the evidence on each label.

    Both are for a feature with the same rate everywhere. A column that varies only within writers
    costs no freedom, and one that is spread alike in all labels costs no evidence.
    """
    patterns, by_label = design.patterns, design.words()
    labels, writers = by_label.shape[0], by_writer.shape[0]
    if not patterns.shape[1]:
        return 1.0, np.ones(labels)

    def scatter(words: csr_array) -> Floats:
        sums = words @ patterns
        product: Floats = sums.T @ (sums / words.sum(axis=1)[:, None])
        return product

    sizes, between_labels = by_label.sum(axis=1), scatter(by_label)
    within = (patterns.T * by_label.sum(axis=0)) @ patterns - between_labels
    inverse = np.linalg.inv(within + _UNKNOWN_EFFECT * sizes.sum() * np.eye(len(within)))
    spent = np.trace(inverse @ (scatter(by_writer) - between_labels))
    apart = differences((by_label @ patterns).T / sizes, sizes, design.reference)
    rest = sizes.sum() - sizes if design.reference is None else sizes[design.reference]
    inflation = 1 + (apart * (inverse @ apart)).sum(axis=0) / (1 / sizes + 1 / rest)
    return max(1 - spent / max(writers - labels, 1), 1e-6), 1 / inflation
