"""The verification stages: the reference's held-out trials, and the scores of a case's pairs.

The reference's tables depend on the case only through the length of samples, so a store keeps them
for the next case.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.reference import Reference
from nld_dask.analyses.verify.samples import Method, SampleCut, rows_of_samples
from nld_dask.analyses.verify.space import Space
from nld_dask.analyses.verify.trials import (
    Design,
    Genres,
    Names,
    Population,
    held_out_folds,
    scores_of,
    trials_of,
)
from nld_dask.base.arrays import Flags, Floats, Ints, as_column, numbers_in
from nld_dask.base.planning import batches
from nld_dask.corpus.counting import counts_table, read_counts
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, stack
from nld_dask.stats.register import LengthNorm, fit_length_norm

_WORDS_A_SECOND, _SAMPLES_A_TASK = 150_000, 600


class Counted(NamedTuple):
    """Some cuts, with a table of their samples' counts for each family."""

    cuts: Sequence[SampleCut]
    tables: Sequence[Table]
    rows: int

    def read(self) -> list[Counts]:
        return [read_counts(table, self.rows, np.arange(self.rows)) for table in self.tables]


def _plan_counts(
    graph: Graph, cuts: Sequence[SampleCut], method: Method, trimmed_to: int = 0
) -> Counted:
    folders, seconds = ["counts"] * (len(method.families) + 1), _seconds(cuts)
    tables = graph.tables(
        "count", _count, method, cuts, trimmed_to, folders=folders, seconds=seconds
    )
    return Counted(cuts, tables, sum(cut.samples for cut in cuts) * (2 if trimmed_to else 1))


def _count(method: Method, cuts: Sequence[SampleCut], trimmed_to: int) -> Iterator[pa.Table]:
    return map(counts_table, method.count_in(cuts, trimmed_to))


def _seconds(cuts: Sequence[SampleCut]) -> float:
    return sum(cut.samples * cut.sample_words for cut in cuts) / _WORDS_A_SECOND


class SampledReference(NamedTuple):
    """The reference in samples of about one length. They are fitted whole, but tried trimmed."""

    length: int
    population: Population
    counted: Counted
    """The samples whole, and then trimmed to the length."""
    weights: Sequence[float]
    folds: Sequence[Flags]
    """The samples that each holds out."""
    held_out: Sequence[Table] = ()
    """For each fold, those samples' `cosines` when trimmed, and their `familiarity` both ways."""

    def followed_by(self, *more: Sequence[Counts]) -> list[Counts]:
        """Each family's counts in its samples, and then in others."""
        return [stack(parts) for parts in zip(self.counted.read(), *more, strict=True)]

    def space(self, counts: Sequence[Counts], fitted: Flags, others: Ints, genres: Names) -> Space:
        """Other rows of the counts, with these genres, as some of its samples see them."""
        rows, population = np.r_[np.flatnonzero(fitted), others], self.population
        matrices = [one.matrix[rows] for one in counts]
        genres = np.r_[population.genres[fitted], genres]
        return Space(matrices, self.weights, population.writers[fitted], genres)

    def space_of_case(
        self, counts: Sequence[Counts], cuts: Sequence[SampleCut], held: Flags | None = None
    ) -> Space:
        """The samples of some cuts, whose counts follow its own, as seen without any `held`."""
        fitted = np.ones(len(self.population.words), bool) if held is None else ~held
        genres = np.repeat([cut.genre for cut in cuts], [cut.samples for cut in cuts])
        return self.space(counts, fitted, self.counted.rows + np.arange(len(genres)), genres)

    def norm(self, genre: str) -> LengthNorm:
        """The familiarity of a genre's samples by writers who were held out."""
        rows = np.concatenate([np.flatnonzero(held) for held in self.folds])
        both = np.concatenate([read_matrix(table, "familiarity") for table in self.held_out])
        has = self.population.genres[rows] == genre
        values, words = np.vstack(np.hsplit(both[has], 2)), self.population.words[rows[has]]
        return fit_length_norm(values, np.r_[words.clip(max=self.length), words])


def plan_reference(
    graph: Graph, reference: Reference, method: Method, length: int, seed: int
) -> SampledReference:
    cuts, population = reference.sampled(length)
    counted, folds = _plan_counts(graph, cuts, method, length), held_out_folds(population, seed)
    sampled = SampledReference(length, population, counted, method.weights, folds)
    folders, seconds = ["folds"] * len(folds), _seconds(cuts)
    tables = graph.tables("validate", _held_out, sampled, folders=folders, seconds=seconds)
    return sampled._replace(held_out=tables)


def _held_out(sampled: SampledReference) -> Iterator[pa.Table]:
    counts = sampled.counted.read()
    for held in sampled.folds:
        rows, genres = np.flatnonzero(held), sampled.population.genres[held]
        space = sampled.space(counts, ~held, np.r_[len(held) + rows, rows], np.tile(genres, 2))
        cosines = space.cosines[: len(rows), : len(held)]
        yield _as_table(cosines=cosines, familiarity=np.hstack(np.split(space.familiarity(), 2)))


def _as_table(**matrices: Floats) -> pa.Table:
    return pa.table(
        {
            name: pa.FixedSizeListArray.from_arrays(as_column(matrix.ravel()), matrix.shape[1])
            for name, matrix in matrices.items()
        }
    )


def read_matrix(table: Table, column: str) -> Floats:
    lists = table.read([column])[0].combine_chunks()
    return numbers_in(lists.flatten()).reshape(len(lists), -1)


def stored_trials(sampled: SampledReference, design: Design) -> pa.Table:
    cosines = [read_matrix(table, "cosines") for table in sampled.held_out]
    folds = list(zip(sampled.folds, cosines, strict=True))
    columns: dict[str, Any] = trials_of(sampled.population, folds, design)._asdict()
    return pa.table({name: as_column(column) for name, column in columns.items()})


def plan_scores(
    graph: Graph,
    sampled: SampledReference,
    method: Method,
    sides: Sequence[dict[int, SampleCut]],
    pairs: Ints,
    folds: int,
) -> Iterator[tuple[Ints, Table]]:
    """Tables of scores, each with the rows of `pairs` that it has.

    A pair is a key of the questioned cuts and one of the known, which are the two `sides`, each of
    one genre. A task takes a batch of each, and scores them again without each of so many `folds`.
    """
    shares = [
        [
            (_plan_counts(graph, [side[key] for key in keys], method), keys, np.isin(wanted, keys))
            for keys in batches(list(side), [cut.samples for cut in side.values()], _SAMPLES_A_TASK)
        ]
        for side, wanted in zip(sides, pairs.T, strict=True)
    ]
    for (questioned, texts, has_text), (known, suspects, has_suspect) in product(*shares):
        if len(rows := np.flatnonzero(has_text & has_suspect)):
            places = map(np.searchsorted, (texts, suspects), pairs[rows].T)
            arguments = sampled, questioned, known, *places, folds
            seconds = _seconds([*known.cuts, *questioned.cuts])
            yield rows, graph.table("verify", _scored, *arguments, folder="scores", seconds=seconds)


def _scored(
    sampled: SampledReference,
    questioned: Counted,
    known: Counted,
    texts: Ints,
    suspects: Ints,
    folds: int,
) -> pa.Table:
    """Each pair's `scores`, and the `z_scores` of the familiarity of each side in turn."""
    counts = sampled.followed_by(questioned.read(), known.read())
    cuts, first = [*questioned.cuts, *known.cuts], len(questioned.cuts)
    rows, genres = rows_of_samples(cuts), Genres(cuts[first].genre, cuts[0].genre)

    def scores_in(space: Space) -> Floats:
        scores = scores_of(space.cosines, rows[first:], rows[:first], space.cohort, genres)
        return scores.normalised[suspects, texts]

    whole = sampled.space_of_case(counts, cuts)
    again = [scores_in(sampled.space_of_case(counts, cuts, held)) for held in sampled.folds[:folds]]
    familiarity, norms = whole.familiarity(), {genre: sampled.norm(genre) for genre in set(genres)}
    z_scores = np.array(
        [
            norms[cut.genre].z_scores(familiarity[samples].mean(axis=0), np.array(cut.sample_words))
            for cut, samples in zip(cuts, rows, strict=True)
        ]
    )
    both = np.hstack([z_scores[texts], z_scores[first + suspects]])
    return _as_table(scores=np.column_stack([scores_in(whole), *again]), z_scores=both)
