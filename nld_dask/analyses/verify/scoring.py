"""The verification stages: the reference's held-out trials, and the scores of a case's pairs.

The reference's tables depend on the case only through the length of samples, so a store keeps them
for the next case.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.verify.guard import familiarity
from nld_dask.analyses.verify.reference import Reference
from nld_dask.analyses.verify.samples import (
    SampleCut,
    count_tables,
    count_whole_and_trimmed,
    rows_of_samples,
)
from nld_dask.analyses.verify.space import Space
from nld_dask.analyses.verify.trials import (
    FOLDS,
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
from nld_dask.corpus.counting import read_counts
from nld_dask.corpus.intake import Corpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, Family, stack
from nld_dask.features.ngrams import FunctionNgrams, TokenNgrams
from nld_dask.features.recipe import Pieces
from nld_dask.stats.register import LengthNorm, fit_length_norm

_WORDS_A_SECOND, _SAMPLES_A_TASK = 150_000, 600


class Method(NamedTuple):
    """The families that are counted in each sample, and their weights."""

    names: Sequence[str]
    families: Sequence[Family]
    weights: Sequence[float]
    function_words: Sequence[str]
    register: Family
    """The single tokens by which registers are told apart. It is counted after the families."""

    @property
    def named_families(self) -> dict[str, Family]:
        return dict(zip(self.names, self.families, strict=True))

    @property
    def to_count(self) -> list[Family]:
        return [*self.families, self.register]


def method_for(systems: Systems, corpus: Corpus) -> Method:
    """The method of some systems that are adapted to the corpus."""
    system, recipe = systems.final, corpus.recipe(systems.to_count(), Pieces())
    weights = [system.weights.get(name, 1.0) for name in system.features]
    # One content word that a topic repeats would pass for a habit through its ending.
    families = [
        family.model_copy(update={"endings": False}) if "endings" in dict(family) else family
        for family in (recipe.features[name] for name in system.features)
    ]
    has_tags = recipe.needs_trees and corpus.can_mask
    register = FunctionNgrams(longest=1, endings=False) if has_tags else TokenNgrams(longest=1)
    return Method(system.features, families, weights, recipe.function_words, register)


class StoredCounts(NamedTuple):
    """Some samples' counts, with a table for each family."""

    tables: Sequence[Table]
    samples: int

    def read(self) -> list[Counts]:
        return [read_counts(table, self.samples, np.arange(self.samples)) for table in self.tables]


def _plan_counts(graph: Graph, cuts: Sequence[SampleCut], method: Method) -> StoredCounts:
    tables = graph.tables(
        "count",
        count_tables,
        *(cuts, method.to_count, method.function_words),
        folders=["counts"] * len(method.to_count),
        seconds=_seconds(cuts),
    )
    return StoredCounts(tables, sum(cut.samples for cut in cuts))


def _seconds(cuts: Sequence[SampleCut]) -> float:
    return sum(cut.samples * cut.sample_words for cut in cuts) / _WORDS_A_SECOND


class SampledReference(NamedTuple):
    """The reference, in samples of about one length."""

    population: Population
    counts: StoredCounts
    weights: Sequence[float]

    def followed_by(self, *more: Sequence[Counts]) -> list[Counts]:
        """Each family's counts in its samples, and then in others."""
        return [stack(parts) for parts in zip(self.counts.read(), *more, strict=True)]

    def space(
        self, counts: Sequence[Counts], fitted: Flags, others: Ints, genres: Names
    ) -> "Placed":
        """The other rows of the counts, with these genres, as some of its samples see them."""
        rows = np.r_[np.flatnonzero(fitted), others]
        *matrices, tokens = (family.matrix[rows] for family in counts)
        writers, genres = (
            self.population.writers[fitted],
            np.r_[self.population.genres[fitted], genres],
        )
        return Placed(Space(matrices, self.weights, writers, genres), matrices, tokens, genres)


class Placed(NamedTuple):
    space: Space
    matrices: list[csr_array]
    tokens: csr_array
    genres: Names

    @property
    def cohort(self) -> Names:
        return self.genres[: -len(self.space.cosines)]

    def familiarity(self) -> Floats:
        """Three measures of how much each sample is like the reference's of its genre."""
        found = familiarity(self.matrices, self.tokens, self.genres, len(self.cohort))
        return np.column_stack([self.space.towards_mean, found])


class HeldOutWriters(NamedTuple):
    held: Flags
    table: Table
    """The `cosines` of each held-out sample when trimmed, and its `familiarity` both ways."""


def plan_reference(
    graph: Graph, reference: Reference, method: Method, length: int, seed: int
) -> tuple[SampledReference, list[HeldOutWriters]]:
    """Samples are fitted whole, but are trimmed to the length when they are tried."""
    cuts, population = reference.sampled(length)
    arguments, folders = (cuts, method.to_count, method.function_words, length), ["counts"] * 2
    counts = graph.tables(
        "count",
        count_whole_and_trimmed,
        *arguments,
        folders=folders * len(method.to_count),
        seconds=_seconds(cuts),
    )
    whole, trimmed = (StoredCounts(counts[first::2], len(population.words)) for first in (0, 1))
    sampled = SampledReference(population, whole, method.weights)
    helds = held_out_folds(population, seed)
    tables = graph.tables(
        "validate",
        _held_out,
        *(sampled, trimmed, helds),
        folders=["folds"] * len(helds),
        seconds=_seconds(cuts),
    )
    return sampled, list(map(HeldOutWriters, helds, tables))


def _held_out(
    sampled: SampledReference, trimmed: StoredCounts, helds: Sequence[Flags]
) -> Iterator[pa.Table]:
    counts = sampled.followed_by(trimmed.read())
    for held in helds:
        rows, genres = np.flatnonzero(held), sampled.population.genres[held]
        placed = sampled.space(counts, ~held, np.r_[len(held) + rows, rows], np.tile(genres, 2))
        cosines = placed.space.cosines[: len(rows), : len(held)]
        yield _as_table(cosines=cosines, familiarity=np.hstack(np.split(placed.familiarity(), 2)))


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


def norms_of(
    population: Population, folds: Sequence[HeldOutWriters], length: int
) -> dict[str, LengthNorm]:
    """For each genre, the familiarity of samples by writers who were held out."""
    rows = np.concatenate([np.flatnonzero(fold.held) for fold in folds] * 2)
    both = np.concatenate([read_matrix(fold.table, "familiarity") for fold in folds])
    values, words, genres = (
        np.vstack(np.hsplit(both, 2)),
        population.words[rows],
        population.genres[rows],
    )
    words[: len(both)] = words[: len(both)].clip(max=length)
    return {
        genre: fit_length_norm(values[genres == genre], words[genres == genre])
        for genre in np.unique(genres).tolist()
    }


def plan_trials(
    graph: Graph, population: Population, folds: Sequence[HeldOutWriters], design: Design
) -> Table:
    return graph.table("validate", _trials, population, folds, design, folder="trials", seconds=0.1)


def _trials(population: Population, folds: Sequence[HeldOutWriters], design: Design) -> pa.Table:
    cosines = [(held, read_matrix(table, "cosines")) for held, table in folds]
    columns: dict[str, Any] = trials_of(population, cosines, design)._asdict()
    return pa.table({name: as_column(column) for name, column in columns.items()})


class _Batch(NamedTuple):
    cuts: list[SampleCut]
    counts: StoredCounts


def plan_scores(
    graph: Graph,
    sampled: SampledReference,
    method: Method,
    sides: Sequence[dict[int, SampleCut]],
    pairs: Ints,
    left_out: Sequence[Flags],
) -> Iterator[tuple[Ints, Table]]:
    """Tables of scores, each with the rows of `pairs` that it has.

    A pair is a key of the questioned cuts and one of the known, which are the two `sides`. A task
    takes a batch of each. It scores them again without each of the reference's `left_out`.
    """
    texts, suspects = (
        [
            (_Batch(cuts, _plan_counts(graph, cuts, method)), keys, np.isin(wanted, keys))
            for keys in batches(list(side), [cut.samples for cut in side.values()], _SAMPLES_A_TASK)
            for cuts in [[side[key] for key in keys]]
        ]
        for side, wanted in zip(sides, pairs.T, strict=True)
    )
    for questioned, text_keys, has_text in texts:
        for known, suspect_keys, has_suspect in suspects:
            if len(rows := np.flatnonzero(has_text & has_suspect)):
                places = list(map(np.searchsorted, (text_keys, suspect_keys), pairs[rows].T))
                arguments = sampled, questioned, known, *places, left_out
                seconds = _seconds([*known.cuts, *questioned.cuts])
                yield (
                    rows,
                    graph.table("verify", _scored, *arguments, folder="scores", seconds=seconds),
                )


def place_case(
    sampled: SampledReference, counts: Sequence[Counts], cuts: Sequence[SampleCut], fitted: Flags
) -> Placed:
    """The counts are those of the reference's samples, followed by those of the cuts."""
    genres = np.repeat([cut.genre for cut in cuts], [cut.samples for cut in cuts])
    return sampled.space(counts, fitted, len(fitted) + np.arange(len(genres)), genres)


def _scored(
    sampled: SampledReference,
    questioned: _Batch,
    known: _Batch,
    texts: Ints,
    suspects: Ints,
    left_out: Sequence[Flags],
) -> pa.Table:
    counts = sampled.followed_by(questioned.counts.read(), known.counts.read())
    cuts, suspects = [*questioned.cuts, *known.cuts], suspects + len(questioned.cuts)
    rows, genres = rows_of_samples(cuts), np.array([cut.genre for cut in cuts])

    def scores_in(placed: Placed) -> Floats:
        scores = np.zeros(len(texts))
        for both in set(map(Genres, genres[suspects], genres[texts])):
            pairs = (genres[suspects] == both.known) & (genres[texts] == both.questioned)
            (left, row), (right, column) = (
                np.unique(side[pairs], return_inverse=True) for side in (suspects, texts)
            )
            sides = [rows[at] for at in left], [rows[at] for at in right]
            found = scores_of(placed.space.cosines, *sides, placed.cohort, both)
            scores[pairs] = found.normalised[row, column]
        return scores

    whole = place_case(sampled, counts, cuts, np.ones(sampled.counts.samples, bool))
    of_samples = whole.familiarity()
    of_cuts = np.array([of_samples[samples].mean(axis=0) for samples in rows])
    scores = np.column_stack([scores_in(whole), np.zeros(len(texts))])
    if left_out:
        again = np.array([scores_in(place_case(sampled, counts, cuts, ~held)) for held in left_out])
        # This is the variance by the grouped jackknife, as a mean over the rounds.
        scores[:, 1] = (FOLDS - 1) * again.reshape(-1, FOLDS, len(texts)).var(axis=1).mean(axis=0)
    return _as_table(scores=scores, questioned=of_cuts[texts], known=of_cuts[suspects])
