"""Each label's counts set against the others', as work over bands.

One pass sums the counts by label and covariate, which is all that the regressions need. The counts
are then regrouped into bands of whole writers, and the tests need only sums over those.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from nld_dask.analyses.contrast.covariates import Comparison, Covariates, covariates_of
from nld_dask.analyses.contrast.regression import Effects, all_effects, fitted, usage_of
from nld_dask.base.arrays import Floats, Ints, membership, numbered
from nld_dask.base.errors import NldError
from nld_dask.base.planning import Call, Deferred, reduced, summed
from nld_dask.base.settings import unknown
from nld_dask.features.bands import WriterBand, by_writer
from nld_dask.stats.contrast import Contrast, Usage


class Study(NamedTuple):
    """What is known of the documents before their counts. The arrays have an entry for each."""

    names: list[str]
    labels: Ints
    writers: Ints
    """Numbered label by label, so that each label lies in few bands."""
    words: Floats
    reference: int | None
    covariates: Covariates


def study_of(
    documents: pa.Table,
    reference: str | None = None,
    columns: Mapping[str, Sequence[str | None]] = {},
    categorical: Collection[str] = (),
) -> Study:
    """The study of documents with a `label`, `unit` and `words`, allowing for some columns.

    A unit is one writer. One that has several labels is a writer of each.
    """
    names, labels = numbered(documents["label"])
    if reference is not None and reference not in names:
        raise NldError(unknown("label to compare with", reference, names))
    words = np.maximum(documents["words"].to_numpy(), 1).astype(float)
    pairs = np.column_stack([labels, numbered(documents["unit"])[1]])
    writers = np.unique(pairs, axis=0, return_inverse=True)[1]
    against = None if reference is None else names.index(reference)
    covariates = covariates_of(columns, categorical, names, labels, writers, words, against)
    return Study(names, labels, writers, words, against, covariates)


class _Band(NamedTuple):
    """The counts of those documents of a band that are in a comparison."""

    matrix: Deferred[csr_array]
    rows: slice
    """Their place among the comparison's documents."""


def contrasts_of(
    call: Call, matrices: list[Deferred[csr_array]], bounds: Ints, study: Study
) -> dict[str, Deferred[Contrast]]:
    """The `Contrast` of each label that can be compared, in the order of the study's names.

    That takes two writers on each side, since one writer's habits cannot be told from a label's.
    """
    contrasts, reference = {}, study.reference
    for comparison in study.covariates.comparisons:
        bands = _bands(call, matrices, bounds, comparison)
        effects = _effects(call, bands, study, comparison)
        usages = _usages(call, bands, study, comparison, effects)
        rest = _other_sides(call, usages, reference)
        writers = np.bincount(_labels_of_writers(study, comparison))
        for label in comparison.tested:
            others = writers.sum() - writers[label] if reference is None else writers[reference]
            if label != reference and min(writers[label], others) > 1:
                row, sides = comparison.labels.index(label), (usages[label], rest[label])
                contrasts[label] = call(_contrast, row, *sides, effects, comparison.freedom)
    return {study.names[label]: contrasts[label] for label in sorted(contrasts)}


def plain_usages(
    call: Call, matrices: list[Deferred[csr_array]], bounds: Ints, study: Study
) -> dict[str, tuple[Deferred[Usage], Deferred[Usage]]]:
    """The `Usage` of each label and of its other side, in all texts and allowing for nothing."""
    names, labels, writers, words, reference, _ = study
    (whole,) = covariates_of({}, (), names, labels, writers, words, reference).comparisons
    bands = _bands(call, matrices, bounds, whole)
    usages = _usages(call, bands, study, whole, _effects(call, bands, study, whole))
    rest = _other_sides(call, usages, reference)
    return {name: (usages[label], rest[label]) for label, name in enumerate(names)}


def _bands(
    call: Call, matrices: list[Deferred[csr_array]], bounds: Ints, comparison: Comparison
) -> list[_Band]:
    bands, cuts = [], np.searchsorted(comparison.documents, bounds)
    for matrix, (first, stop), cut in zip(matrices, pairwise(bounds), pairwise(cuts), strict=True):
        documents = comparison.documents[slice(*cut)]
        if len(documents):
            is_whole = len(documents) == stop - first
            kept = matrix if is_whole else call(_rows, matrix, documents - first)
            bands.append(_Band(kept, slice(*cut)))
    return bands


def _rows(matrix: csr_array, rows: Ints) -> csr_array:
    return matrix[rows]


def _effects(
    call: Call, bands: list[_Band], study: Study, comparison: Comparison
) -> Deferred[Effects]:
    design, count, parts = comparison.design, len(comparison.labels), []
    for band in bands:
        used, pattern = np.unique(comparison.pattern[band.rows], return_inverse=True)
        labels = np.searchsorted(comparison.labels, study.labels[comparison.documents[band.rows]])
        parts.append(call(_totals, band.matrix, labels, count, design.patterns[used], pattern))
    totals = reduced(call, summed, parts)
    shares = len(bands) if design.patterns.size else 1
    fits = [call(fitted, design, totals, share, shares) for share in range(shares)]
    return reduced(call, all_effects, fits)


def _totals(
    matrix: csr_array, labels: Ints, count: int, patterns: Floats, pattern: Ints
) -> csr_array:
    return vstack([membership(labels, count), csr_array(patterns)[pattern].T], "csr") @ matrix


def _usages(
    call: Call, bands: list[_Band], study: Study, comparison: Comparison, effects: Deferred[Effects]
) -> dict[int, Deferred[Usage]]:
    writers, words = comparison.writers, study.words[comparison.documents]
    label_of = _labels_of_writers(study, comparison)
    by_pattern = csr_array((words, (writers, comparison.pattern)))
    parts: dict[int, list[Deferred[Usage]]] = {label: [] for label in comparison.labels}
    with_writers = [WriterBand(matrix, writers[rows], words[rows]) for matrix, rows in bands]
    for band in by_writer(call, with_writers):
        for label in np.unique(label_of[band.writers]):
            rows = np.flatnonzero(label_of[band.writers] == label)
            cells = by_pattern[band.writers[rows]]
            used, pattern = np.unique(cells.indices, return_inverse=True)
            entries, patterns = (
                (cells.data, pattern, cells.indptr),
                comparison.design.patterns[used],
            )
            parts[label].append(call(_usage, band.matrix, rows, entries, patterns, effects))
    return {label: reduced(call, _total_usage, sums) for label, sums in parts.items()}


def _labels_of_writers(study: Study, comparison: Comparison) -> Ints:
    firsts = np.unique(comparison.writers, return_index=True)[1]
    labels: Ints = study.labels[comparison.documents[firsts]]
    return labels


def _other_sides(
    call: Call, usages: dict[int, Deferred[Usage]], reference: int | None
) -> dict[int, Deferred[Usage]]:
    """The `Usage` that each label is compared with."""
    if reference is not None:
        return dict.fromkeys(usages, usages[reference])
    total = reduced(call, _total_usage, list(usages.values()))
    return {label: call(_remainder, total, usage) for label, usage in usages.items()}


def _usage(
    matrix: csr_array,
    rows: Ints,
    words: tuple[Floats, Ints, Ints],
    patterns: Floats,
    effects: Effects,
) -> Usage:
    return usage_of(matrix[rows], csr_array(words), patterns, effects)


def _total_usage(parts: list[Usage]) -> Usage:
    return reduce(Usage.plus, parts)


def _remainder(total: Usage, part: Usage) -> Usage:
    return total.plus(part, -1)


def _contrast(
    label: int, target: Usage, other: Usage, effects: Effects, freedom: float
) -> Contrast:
    return Contrast(target, other, effects.variance[:, label].astype(float), freedom)
