"""The verification stages: the reference's held-out trials, and the scores of a case's pairs.

The reference's tables depend on the case only through the length of samples, so a store keeps them
for the next case.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.ratios import RatioCalibration, fit_curve, held_out_ratios, validate
from nld_dask.analyses.verify.samples import (
    Reference,
    SampleCut,
    count_samples,
    count_tables,
    rows_of_samples,
)
from nld_dask.analyses.verify.space import Norm, Space, fit_norm
from nld_dask.analyses.verify.trials import (
    PairScores,
    Population,
    Trials,
    held_out_folds,
    scores_of,
    trials_of,
)
from nld_dask.base.arrays import Flags, Floats, Ints, as_column, numbers_in
from nld_dask.base.planning import batches
from nld_dask.corpus.counting import read_counts
from nld_dask.engine.graph import Graph, Value
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, Family, stack

_WORDS_A_SECOND, _SAMPLES_A_TASK = 150_000, 600
_USUAL_DEVIATIONS = 1.25


class Method(NamedTuple):
    """The families that are counted in each sample, and their weights."""

    names: Sequence[str]
    families: Sequence[Family]
    weights: Sequence[float]
    function_words: Sequence[str]

    @property
    def named_families(self) -> dict[str, Family]:
        return dict(zip(self.names, self.families, strict=True))


class SampledReference(NamedTuple):
    """The reference, in samples of one length."""

    population: Population
    counts: Sequence[Table]
    """The samples' counts, with a table for each family."""
    weights: Sequence[float]

    def space(self, fitted: Ints | None = None, *more: Sequence[Counts]) -> "Counted":
        """The space of its samples, followed by any `more`.

        Only its own samples shape the space: those in the rows `fitted`, or else all.
        """
        rows = np.arange(len(self.population.writers))
        fitted = rows if fitted is None else fitted
        own = [read_counts(table, len(rows), rows) for table in self.counts]
        counts = [stack(parts) for parts in zip(own, *more, strict=True)] if more else own
        matrices = [it.matrix for it in counts]
        space = Space(matrices, self.weights, fitted, self.population.writers[fitted])
        return Counted(space, counts)


class Counted(NamedTuple):
    space: Space
    counts: list[Counts]


class HeldOutWriters(NamedTuple):
    held: Flags
    table: Table
    """For each held-out sample, its `familiarity` and its `cosines` with all the samples."""


def plan_reference(
    graph: Graph, reference: Reference, method: Method, length: int, seed: int
) -> tuple[SampledReference, list[HeldOutWriters]]:
    cuts, population = reference.sampled(length)
    seconds = float(population.words.sum()) / _WORDS_A_SECOND
    counts = graph.tables(
        "count",
        count_tables,
        *(cuts, method.families, method.function_words),
        folders=["counts"] * len(method.families),
        seconds=seconds,
    )
    sampled = SampledReference(population, counts, method.weights)
    folds = [
        HeldOutWriters(
            held,
            graph.table("validate", _held_out, sampled, held, folder="folds", seconds=seconds / 4),
        )
        for held in held_out_folds(population, seed)
    ]
    return sampled, folds


def _held_out(sampled: SampledReference, held: Flags) -> pa.Table:
    space = sampled.space(np.flatnonzero(~held)).space
    matrices = {"familiarity": space.familiarity[held], "cosines": space.cosines[held]}
    return pa.table({name: _as_lists(matrix) for name, matrix in matrices.items()})


def _as_lists(matrix: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(as_column(matrix.ravel()), matrix.shape[1])


def read_matrix(table: Table, column: str) -> Floats:
    lists = table.read([column])[0].combine_chunks()
    return numbers_in(lists.flatten()).reshape(len(lists), -1)


def norm_of(population: Population, folds: Sequence[HeldOutWriters]) -> Norm:
    familiarity = [read_matrix(fold.table, "familiarity") for fold in folds]
    words = [population.words[fold.held] for fold in folds]
    return fit_norm(np.concatenate(familiarity), np.concatenate(words))


def plan_trials(
    graph: Graph,
    population: Population,
    folds: Sequence[HeldOutWriters],
    known: int,
    questioned: int,
) -> Table:
    arguments = population, folds, known, questioned
    return graph.table("validate", _trials, *arguments, folder="trials", seconds=0.1)


def _trials(
    population: Population, folds: Sequence[HeldOutWriters], known: int, questioned: int
) -> pa.Table:
    cosines = [(held, read_matrix(table, "cosines")) for held, table in folds]
    trials = trials_of(population, cosines, known, questioned)
    columns: dict[str, Any] = trials._asdict() | {"same": trials.same.astype(np.uint8)}
    return pa.table({name: as_column(column) for name, column in columns.items()})


def calibration_of(table: Table, known_words: int, questioned_words: int) -> RatioCalibration:
    trials = Trials(*map(numbers_in, table.read().columns))
    same = trials.same.astype(bool)
    writers = len(np.unique(trials.writers[same]))
    ratios = held_out_ratios(trials.scores, same, trials.folds, trials.rounds, writers)
    curve = fit_curve(trials.scores, same, writers)
    highest = float(trials.scores[same].mean() + _USUAL_DEVIATIONS * trials.scores[same].std())
    words = known_words, questioned_words
    return RatioCalibration(*words, writers, curve, validate(ratios, same), ratios, same, highest)


def plan_scores(
    graph: Graph,
    sampled: SampledReference,
    method: Method,
    known: dict[int, SampleCut],
    questioned: dict[int, SampleCut],
    pairs: Ints,
) -> Iterator[tuple[Ints, Table]]:
    """Tables of scores, each with the rows of `pairs` that it has.

    A pair is a key of `questioned` and a key of `known`. A task takes a batch of each, and each
    batch is counted once.
    """
    sides: list[list[_Batch]] = []
    for cuts, wanted in ((questioned, pairs[:, 0]), (known, pairs[:, 1])):
        sides.append([])
        for keys in batches(
            sorted(cuts), [cuts[it].samples for it in sorted(cuts)], _SAMPLES_A_TASK
        ):
            own = [cuts[key] for key in keys]
            counts = graph.value(
                "count", count_samples, own, method.families, method.function_words
            )
            sides[-1].append(
                _Batch(own, counts, np.isin(wanted, keys), np.searchsorted(keys, wanted))
            )
    for texts in sides[0]:
        for suspects in sides[1]:
            if len(rows := np.flatnonzero(texts.has & suspects.has)):
                both = [*suspects.cuts, *texts.cuts]
                seconds = sum(it.samples * it.sample_words for it in both) / _WORDS_A_SECOND
                counted = [suspects.counts, texts.counts]
                places = [suspects.place[rows], texts.place[rows]]
                arguments = sampled, counted, suspects.cuts, texts.cuts, *places
                yield (
                    rows,
                    graph.table("verify", _scored, *arguments, folder="scores", seconds=seconds),
                )


class _Batch(NamedTuple):
    cuts: list[SampleCut]
    counts: Value
    has: Flags
    """For each pair, whether its side is in this batch."""
    place: Ints
    """For each pair whose side is in this batch, that side's place among `cuts`."""


class ScoredSamples(NamedTuple):
    counted: Counted
    known: list[Ints]
    """The rows of each suspect's samples."""
    questioned: list[Ints]
    scores: PairScores


def score_all(
    sampled: SampledReference,
    counts: Sequence[Sequence[Counts]],
    known: Sequence[SampleCut],
    questioned: Sequence[SampleCut],
) -> ScoredSamples:
    """Every suspect with every text. The counts are those of their samples, in that order."""
    counted, size = sampled.space(None, *counts), len(sampled.population.writers)
    rows, cosines = rows_of_samples([*known, *questioned], size), counted.space.cosines
    sides = rows[: len(known)], rows[len(known) :]
    return ScoredSamples(counted, *sides, scores_of(cosines, cosines[:, :size], *sides))


def _scored(
    sampled: SampledReference,
    counts: Sequence[Sequence[Counts]],
    known: Sequence[SampleCut],
    questioned: Sequence[SampleCut],
    suspects: Ints,
    texts: Ints,
) -> pa.Table:
    counted, *sides, scores = score_all(sampled, counts, known, questioned)
    of_known, of_questioned = (
        np.array([counted.space.familiarity[rows].mean(axis=0) for rows in side]) for side in sides
    )
    columns = scores.normalised[suspects, texts][:, None], of_known[suspects], of_questioned[texts]
    return pa.table(list(map(_as_lists, columns)), ["score", "known", "questioned"])
