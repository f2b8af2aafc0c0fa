"""Trials among the reference's writers, which are no easier than the pair that they stand for.

A trial has the pair's genres, and on neither side more text than the pair has.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nld_dask.base.arrays import Flags, Floats, Ints, offsets_of
from nld_dask.stats.similarity import Cohort, cohort_of, normalised

FOLDS = 4
_SAMPLES_IN_TRIALS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24])
_WRITERS_IN_ALL_ROUNDS = 48
_OTHER_WORKS_IN_TURN, _MOST_DIFFERENT_TRIALS_A_FOLD = 3, 5000

Names: TypeAlias = NDArray[np.str_]


class Genres(NamedTuple):
    known: str
    questioned: str


class Design(NamedTuple):
    """What one set of trials compares."""

    genres: Genres
    known_samples: int
    questioned_samples: int


class Population(NamedTuple):
    """The reference's samples, in order of writer and work."""

    writers: Ints
    works: Ints
    """The number of each sample's work. No two writers share one."""
    words: Floats
    genres: Names

    def works_of_writers(self, genre: str) -> dict[int, list[Ints]]:
        """For each writer, the samples of each work in a genre."""
        found: dict[int, list[Ints]] = {}
        rows = np.flatnonzero(self.genres == genre)
        for work in np.split(rows, np.flatnonzero(np.diff(self.works[rows])) + 1)[: len(rows)]:
            found.setdefault(int(self.writers[work[0]]), []).append(work)
        return found

    def tried_works(self, genres: Genres) -> Iterator[tuple[Ints, list[Ints]]]:
        """Each work that can be questioned, with its writer's other works that can be known."""
        known = self.works_of_writers(genres.known)
        for writer, works in self.works_of_writers(genres.questioned).items():
            for work in works:
                number, others = self.works[work[0]], known.get(writer, [])
                later = [other for other in others if self.works[other[0]] > number]
                yield work, later + [other for other in others if self.works[other[0]] < number]

    def longest_trials(self, genres: Genres, least_writers: int) -> tuple[int, int]:
        """The most known and questioned samples that enough writers can give to one trial."""
        options: dict[int, list[tuple[int, int]]] = {}
        for work, others in self.tried_works(genres):
            if others:
                sizes = sum(map(len, others)), len(work)
                options.setdefault(int(self.writers[work[0]]), []).append(sizes)
        room = [max(sizes, key=lambda pair: (min(pair), pair)) for sizes in options.values()]
        enough = sorted(room, reverse=True)[: max(least_writers, len(room) // 3)]
        known, questioned = np.min(enough, axis=0)
        return int(known), int(questioned)


def samples_in_trials(samples: Ints, most: Sequence[int]) -> Ints:
    """How many samples stand for a case's in the trials. It is never more than the case has."""
    steps = np.searchsorted(_SAMPLES_IN_TRIALS, np.minimum(samples, most), "right")
    return np.asarray(_SAMPLES_IN_TRIALS[steps - 1])


def held_out_folds(population: Population, seed: int) -> list[Flags]:
    """The samples that each fold holds out. Few writers are dealt in several rounds."""
    writers, first, samples = np.unique(population.writers, return_index=True, return_counts=True)
    sizes = samples * (population.works[first] != population.works[first + samples - 1])
    random, folds = np.random.default_rng(seed), []
    for _ in range(-(-_WRITERS_IN_ALL_ROUNDS // len(writers))):
        # Dealing by size gives every fold its share of the writers who can fill long trials.
        dealt = writers[np.lexsort((random.random(len(writers)), -np.frexp(sizes)[1]))]
        folds += [np.isin(population.writers, dealt[fold::FOLDS]) for fold in range(FOLDS)]
    return folds


class PairScores(NamedTuple):
    """Each suspect (row) against each questioned text (column)."""

    likeness: Floats
    """The mean cosine between their samples."""
    of_known: Cohort
    of_questioned: Cohort

    @property
    def normalised(self) -> Floats:
        return normalised(*self)


def scores_of(
    cosines: Floats,
    known: Sequence[Ints],
    questioned: Sequence[Ints],
    cohort: Names,
    genres: Genres,
) -> PairScores:
    """Score each side's samples, which are rows of the cosines.

    The first columns are the reference's samples, whose genres are `cohort`, and the rest are those
    of the rows. Each side is measured against the reference's samples of the other side's genre.
    A side is the mean of its samples, so that more text never spreads strangers' scores wider.
    That is why trials that are shorter than a case can stand for it.
    """
    left, right = (_means(sides, len(cosines)) for sides in (known, questioned))
    return PairScores(
        left @ cosines[:, len(cohort) :] @ right.T,
        cohort_of(left @ cosines[:, np.flatnonzero(cohort == genres.questioned)]),
        cohort_of(right @ cosines[:, np.flatnonzero(cohort == genres.known)]),
    )


def _means(sides: Sequence[Ints], samples: int) -> csr_array:
    sizes = np.array([len(side) for side in sides])
    arrays = np.repeat(1 / sizes, sizes), np.concatenate(sides), offsets_of(sizes)
    return csr_array(arrays, shape=(len(sides), samples))


class Trials(NamedTuple):
    scores: Floats
    same: Flags
    writers: Ints
    """Of the known side."""
    folds: Ints


def trials_of(
    population: Population, folds: Sequence[tuple[Flags, Floats]], design: Design
) -> Trials:
    """Each fold has its held-out samples' cosines with the other samples, and then each other."""
    parts, size = [], design.questioned_samples
    for number, (held, cosines) in enumerate(folds):
        tried = Population._make(column[held] for column in population)
        suspects = list(_known_sides(tried, design))
        texts = [
            work[first : first + size]
            for work, _ in tried.tried_works(design.genres)
            for first in range(0, len(work) - size + 1, size)
        ]
        if not (suspects and texts):
            continue
        sides, firsts = [side for side, _ in suspects], [text[0] for text in texts]
        scores = scores_of(cosines, sides, texts, population.genres[~held], design.genres)
        known, questioned = tried.writers[[side[0] for side in sides]], tried.writers[firsts]
        same = np.array([work for _, work in suspects])[:, None] == tried.works[firsts]
        different = np.flatnonzero(known[:, None] != questioned)
        different = np.random.default_rng(number).permutation(different)
        kept = np.r_[np.flatnonzero(same), different[:_MOST_DIFFERENT_TRIALS_A_FOLD]]
        rows, columns = np.divmod(kept, len(texts))
        found = scores.normalised[rows, columns], same[rows, columns], known[rows]
        parts.append(Trials(*found, np.full(len(kept), number)))
    return Trials(*map(np.concatenate, zip(*parts, strict=True)))


def _known_sides(population: Population, design: Design) -> Iterator[tuple[Ints, int]]:
    """Samples from a writer's other works, with the work that they are to be tried against."""
    size = design.known_samples
    for work, others in population.tried_works(design.genres):
        if (total := sum(map(len, others))) >= size:
            for turn in range(min(len(others), _OTHER_WORKS_IN_TURN, -(-total // size))):
                samples = np.concatenate(others[turn:] + others[:turn])
                yield samples[:size], int(population.works[work[0]])
