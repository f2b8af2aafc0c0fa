"""Splits of a corpus into training and test documents.

A unit is whatever must stay on one side: a group, the pieces of a text, near-duplicates. Only the
`random` splits, which are there to repeat a published protocol, ignore units. Every order and deal
depends on names and the seed, never on the order of rows.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning.calibration import DEFAULT_PRECISION
from nld_dask.base.arrays import Flags, Ints, Strings, as_strings, membership, numbered
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.settings import Settings
from nld_dask.base.wording import some
from nld_dask.stats.shuffles import seeded_ranks

Split = Literal["grouped-80", "grouped-20", "random-80", "random-20", "subsample", "test", "topics"]

_FOLDS, _INNER_FOLDS = 5, 5
_ENOUGH_MARGIN, _Z, _SHARE_KEPT = 0.01, 1.96, 0.8
_ENOUGH_HELD_OUT = 8000


class Decisions(Settings):
    """A job's `[evaluation]` table, as far as it concerns a model that is not tested."""

    precision: float = Field(
        default=DEFAULT_PRECISION,
        ge=0,
        le=1,
        description="The least probability at which a document is decided.",
    )


class Evaluation(Decisions):
    """A job's `[evaluation]` table."""

    splits: tuple[Split, ...] = Field(
        default=("grouped-80",), description="The ways to divide training from test documents."
    )
    folds: int | None = Field(
        default=None,
        ge=2,
        description="The folds or subsamples to run. By default five, or as few as give accuracy "
        "to within a point either way.",
    )
    train_per_label: PositiveInt = Field(
        default=70, description="The training documents of each label in a subsample."
    )
    test_per_label: PositiveInt = Field(
        default=25, description="The test documents of each label in a subsample."
    )
    min_units: int = Field(
        default=2,
        ge=2,
        description="A label with fewer units is left out of the evaluation, but not of the model.",
    )

    @property
    def most_folds(self) -> int:
        return self.folds or _FOLDS


class Fold(NamedTuple):
    """Row numbers of the documents, in rising order."""

    train: Ints
    test: Ints


class _Pool(NamedTuple):
    """Labelled documents, in a seeded order in which each unit's rows are together."""

    rows: Ints
    labels: Ints
    units: Ints
    """Numbered in that order."""
    ids: Strings

    def where(self, kept: Flags) -> "_Pool":
        return self.at(np.flatnonzero(kept))

    def at(self, places: Ints) -> "_Pool":
        ids = self.ids.take(places)
        return _Pool(self.rows[places], self.labels[places], self.units[places], ids)

    def shuffled(self, seed: int | str) -> "_Pool":
        # A unit is known by its first id, since its own number may depend on the order of rows.
        ranks = seeded_ranks(self.ids.to_pylist(), seed)
        by_id = pc.sort_indices(self.ids).to_numpy()
        _, firsts, unit = np.unique(self.units[by_id], return_index=True, return_inverse=True)
        units = np.empty(len(ranks), np.int64)
        units[by_id] = np.argsort(np.argsort(ranks[by_id[firsts]]))[unit]
        return self._replace(units=units).at(np.lexsort((ranks, units)))


class _Plan(NamedTuple):
    documents: pa.Table
    evaluation: Evaluation
    seed: int
    names: list[str]
    """The labels."""
    notes: list[Note]

    def warn(self, sentence: str, labels: str = "") -> None:
        self.notes.append(Note("warning", "split", sentence, True, labels))

    def listed(self, labels: Ints) -> str:
        return some((self.names[label] for label in np.unique(labels)), 10)

    def with_enough(self, pool: _Pool, least: int, what: str = "independent texts") -> _Pool:
        """The documents of the labels that have this many units."""
        if not len(pool.rows):
            return pool
        few = (units_by_label(pool.labels, pool.units) < least)[pool.labels]
        if few.any():
            left_out = self.listed(pool.labels[few])
            self.warn(f"labels left out, with fewer than {least} {what}", left_out)
        return pool.where(~few)


_PoolPairs = Iterator[tuple[_Pool, _Pool]]
"""The training documents and the test documents of each fold."""


def make_folds(
    split: Split, documents: pa.Table, evaluation: Evaluation, seed: int = 0
) -> tuple[list[Fold], list[Note]]:
    """The folds of one split, and notes on whatever it had to leave out or change.

    `documents` has `id`, `label` (null where unknown) and `unit`, and may have `topic` and
    `held_out`. There are no folds where the corpus allows no honest score; a note says why.
    """
    rows = np.flatnonzero(documents["label"].is_valid().to_numpy(zero_copy_only=False))
    labelled = documents.select(["id", "label", "unit"]).take(rows)
    names, labels = numbered(labelled["label"])
    pool = _Pool(rows, labels, numbered(labelled["unit"])[1], as_strings(labelled["id"]))
    plan, pool = _Plan(documents, evaluation, seed, names, []), pool.shuffled(seed)
    if split != "test":
        pool = pool.where(~_held_out(documents)[pool.rows])
    folds, untrained = [], []
    for train, test in _SPLITS[split](plan, pool):
        known = np.isin(test.labels, train.labels)
        untrained += test.labels[~known].tolist()
        if len(np.unique(train.labels)) > 1 and known.any():
            folds.append(Fold(np.sort(train.rows), np.sort(test.rows[known])))
    if untrained:
        plan.warn(
            f"{len(untrained)} test documents are not scored, since training has nothing of their "
            "label",
            plan.listed(np.array(untrained)),
        )
    if not folds:
        plan.warn("no score: it needs two labels with independent texts on both sides")
    return folds, plan.notes


def _held_out(documents: pa.Table) -> Flags:
    if "held_out" not in documents.column_names:
        return np.zeros(len(documents), bool)
    return np.asarray(documents["held_out"].to_numpy(), bool)


def _cross_validation(plan: _Plan, pool: _Pool, grouped: bool, turned: bool) -> _PoolPairs:
    what = "independent texts" if grouped else "documents"
    if not grouped:
        if len(np.unique(pool.units)) < len(pool.units):
            plan.warn("one writer or text is on both sides, which flatters the scores")
        pool = pool._replace(units=np.arange(len(pool.rows))).shuffled(plan.seed)
    pool = plan.with_enough(pool, plan.evaluation.min_units, what)
    if not len(pool.rows):
        return
    sizes = units_by_label(pool.labels, pool.units)
    count = min(plan.evaluation.most_folds, int(np.median(sizes[sizes > 0])))
    if count < plan.evaluation.most_folds:
        share = 1 / count if turned else 1 - 1 / count
        plan.warn(f"only {count} folds ({share:.0%} for training), for want of {what}")
    if turned:
        pool = plan.with_enough(pool, count, what)
    fold_of = deal(pool.labels, pool.units, count)
    for fold in range(count):
        part, rest, tested = fold_of == fold, fold_of != fold, fold_of <= fold
        may_stop = plan.evaluation.folds is None and not turned and fold + 1 < count
        is_enough = may_stop and _widest_margin(pool, tested) < _ENOUGH_MARGIN
        if is_enough and not fold:
            part = tested = _enough_of(pool, part)
        yield (
            (pool.where(part), pool.where(rest)) if turned else (pool.where(rest), pool.where(part))
        )
        if is_enough:
            sentence = (
                f"only {fold + 1} of {count} folds {'were' if fold else 'was'} run, on "
                f"{np.count_nonzero(tested):,} test documents, which give accuracy to within a "
                f"point either way; set `evaluation.folds = {count}` to test every document"
            )
            plan.notes.append(Note("notice", "split", sentence, True))
            return


def _enough_of(pool: _Pool, tested: Flags) -> Flags:
    """Fewer of a fold's units, for as long as their interval stays narrow enough."""
    while True:
        fewer = tested & (pool.units < np.quantile(pool.units[tested], _SHARE_KEPT))
        if _widest_margin(pool, fewer) >= _ENOUGH_MARGIN:
            return tested
        tested = fewer


def _widest_margin(pool: _Pool, tested: Flags) -> float:
    """How far a 95% interval of accuracy, plain or balanced, can reach if these rows are tested.

    It is widest where each unit is all right or all wrong by the toss of a coin. So it is known
    before any fit, and to stop by it cannot favour a lucky fold.
    """
    labels, units = pool.labels[tested], pool.units[tested]
    if not np.isin(pool.labels, labels).all():
        return 1
    sizes = np.bincount(labels)
    plain = np.bincount(units) / len(units)
    balanced = np.bincount(units, 1 / sizes[labels]) / np.count_nonzero(sizes)
    # An interval allows for one more heavy unit, as `scores.py` explains.
    return max(
        float(_Z * np.linalg.norm(shares) / 2 + shares.max()) for shares in (plain, balanced)
    )


def _subsamples(plan: _Plan, pool: _Pool) -> _PoolPairs:
    """Swanson and Charniak's protocol: the same numbers of documents from each label."""
    pool = plan.with_enough(pool, plan.evaluation.min_units)
    if not len(pool.rows):
        return
    train, test = plan.evaluation.train_per_label, plan.evaluation.test_per_label
    sizes = Counter(pool.labels.tolist())
    label = min(sizes, key=lambda label: (sizes[label], label))
    if (size := sizes[label]) < train + test:
        train = min(max(round(size * train / (train + test)), 1), size - 1)
        test = size - train
        plan.warn(
            f"{train} training and {test} test documents a label, since one label has only {size}",
            plan.names[label],
        )
    short: set[int] = set()
    for repeat in range(plan.evaluation.most_folds):
        drawn = pool.shuffled(f"{plan.seed} {repeat}")
        testing = _test_units(drawn, test)[drawn.units]
        sides = _first(drawn.where(~testing), train), _first(drawn.where(testing), test)
        taken = Counter(sides[0].labels.tolist() + sides[1].labels.tolist())
        short.update(label for label in sizes if taken[label] < train + test)
        yield sides
    if short:
        labels = plan.listed(np.array(sorted(short)))
        plan.warn("fewer documents than that where groups had to stay whole", labels)


def _test_units(pool: _Pool, quota: int) -> Flags:
    """The first units of each label, until they hold the quota or only one is left."""
    label_of = commonest_label(pool.labels, pool.units).tolist()
    left, held = Counter(label_of), Counter[int]()
    testing = np.zeros(len(label_of), bool)
    for unit, (label, size) in enumerate(zip(label_of, np.bincount(pool.units), strict=True)):
        if held[label] < quota and left[label] > 1:
            testing[unit] = True
            held[label] += size
            left[label] -= 1
    return testing


def _first(pool: _Pool, quota: int) -> _Pool:
    kept = np.zeros(len(pool.rows), bool)
    for label in np.unique(pool.labels):
        kept[np.flatnonzero(pool.labels == label)[:quota]] = True
    return pool.where(kept)


def _fixed_test_set(plan: _Plan, pool: _Pool) -> _PoolPairs:
    held_out = _held_out(plan.documents)[pool.rows]
    if not held_out.any():
        raise NldError("the split 'test' needs labelled test documents; name a test set or corpus")
    shared = ~held_out & np.isin(pool.units, pool.units[held_out])
    if shared.any():
        plan.warn(
            f"{np.count_nonzero(shared)} training documents are left out, since they share a "
            "group or nearly the same text with a test document"
        )
    yield pool.where(~held_out & ~shared), pool.where(held_out)


def _whole_topics(plan: _Plan, pool: _Pool) -> _PoolPairs:
    """Test on topics and units that training has not seen.

    Where one writer has several topics, the writer is tested in one fold, on its topics only, and
    trains the other folds.
    """
    has_topics = "topic" in plan.documents.column_names
    topics = plan.documents["topic"].to_pylist() if has_topics else [None] * len(plan.documents)
    known = np.array([topics[row] is not None for row in pool.rows.tolist()], bool)
    names, topic = numbered([topics[row] for row in pool.rows[known].tolist()])
    if len(names) < 2:
        raise NldError(f"the split 'topics' needs two topics or more, and there are {len(names)}")
    if not known.all():
        plan.warn(f"{np.count_nonzero(~known)} documents have no topic and are left out")
    pool, count = pool.where(known), min(plan.evaluation.most_folds, len(names))
    order = np.lexsort((seeded_ranks(names, plan.seed), -np.bincount(topic)))
    topic_fold = deal(np.zeros_like(topic), np.argsort(order)[topic], count)
    options: dict[int, set[tuple[int, int]]] = {}
    for unit, label, fold in np.column_stack([pool.units, pool.labels, topic_fold]).tolist():
        options.setdefault(unit, set()).add((label, fold))
    tested, chosen = Counter[tuple[int, int]](), {}
    for unit, choices in options.items():
        choice = min(choices, key=lambda choice: (tested[choice], choice))
        tested[choice] += 1
        chosen[unit] = choice[1]
    unit_fold = np.array([chosen[unit] for unit in pool.units.tolist()])
    for fold in range(count):
        new_topic, new_unit = topic_fold == fold, unit_fold == fold
        yield pool.where(~new_topic & ~new_unit), pool.where(new_topic & new_unit)


_SPLITS: dict[str, Callable[[_Plan, _Pool], _PoolPairs]] = {
    "grouped-80": partial(_cross_validation, grouped=True, turned=False),
    "grouped-20": partial(_cross_validation, grouped=True, turned=True),
    "random-80": partial(_cross_validation, grouped=False, turned=False),
    "random-20": partial(_cross_validation, grouped=False, turned=True),
    "subsample": _subsamples,
    "test": _fixed_test_set,
    "topics": _whole_topics,
}


def cross_table(rows: Ints, columns: Ints) -> csr_array:
    """How often each pair of numbers occurs."""
    return membership(rows) @ membership(columns).T


def units_by_label(labels: Ints, units: Ints) -> Ints:
    """How many units have each label."""
    return np.asarray(np.diff(cross_table(labels, units).indptr))


def commonest_label(labels: Ints, units: Ints) -> Ints:
    """The label that most of each unit's rows have."""
    table = cross_table(units, labels).tocoo()
    order = np.lexsort((-table.col, table.data))
    label = np.zeros(table.shape[0], np.int64)
    label[table.row[order]] = table.col[order]
    return label


def deal(labels: Ints, units: Ints, folds: int) -> Ints:
    """A fold for each row. Units go, in their order, to the fold with least of their label."""
    sizes = np.bincount(units).tolist()
    held = [[0] * folds for _ in range(labels.max() + 1)]
    total, fold_of = [0] * folds, np.zeros(len(sizes), np.int64)
    for unit, label in enumerate(commonest_label(labels, units).tolist()):
        _, _, fold = min(zip(held[label], total, range(folds), strict=True))
        held[label][fold] += sizes[unit]
        total[fold] += sizes[unit]
        fold_of[unit] = fold
    return fold_of[units]


def inner_folds(labels: Ints, units: Ints) -> Iterator[Flags]:
    """The rows of a training set to hold out in turn, until calibration has enough rows."""
    # With more folds than a label has units, a fold would take from some labels and not from their
    # rivals, and the fit would lean away from the very labels that it is tested on.
    count = int(np.clip(np.median(units_by_label(labels, units)), 2, _INNER_FOLDS))
    fold_of, held = deal(labels, units, count), 0
    for fold in np.unique(fold_of):
        yield fold_of == fold
        held += int(np.count_nonzero(fold_of == fold))
        if held >= _ENOUGH_HELD_OUT and np.isin(labels, labels[fold_of <= fold]).all():
            return
