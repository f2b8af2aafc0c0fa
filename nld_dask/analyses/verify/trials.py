"""The design of a verification: samples of even length, and trials among the reference's writers.

Every text is cut into samples of about one length, which suits the pair being compared. The
reference is cut alike, so that its trials are as hard as the case.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from nld_dask.base.arrays import Flags, Floats, Ints, membership, offsets_of, run_of_each
from nld_dask.base.settings import Option, Settings
from nld_dask.stats.similarity import Cohort, cohort_of, normalised

SAMPLE_WORDS = np.array([125, 175, 250, 350, 500, 700, 1000])
MOST_SAMPLES = 24
"""Of one suspect or one questioned text. A longer one gives so many, evenly spread."""
MOST_REFERENCE_SAMPLES = 1200

_SAMPLES_IN_TRIALS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24])
_FOLDS, _WRITERS_IN_ALL_ROUNDS = 4, 48
_OTHER_WORKS_IN_TURN, _MOST_DIFFERENT_TRIALS_A_FOLD = 3, 5000


class Verification(Settings):
    """A job's `[verification]` table."""

    weights: dict[str, NonNegativeFloat] = Field(
        default_factory=dict, description="The feature families to read, each with its weight."
    )
    min_words: int = Field(100, ge=60, description="A shorter text or suspect gets no ratio.")
    min_writers: int = Field(
        12, ge=8, description="The fewest writers with two works that a reference may have."
    )
    trim_reference: Annotated[
        bool,
        Option(
            "Drop any reference writer who is a suspect or shares a text with the case, rather "
            "than refuse."
        ),
    ] = False
    explained: NonNegativeInt = Field(8, description="The most pairs whose evidence is shown.")


def sample_words(words: Floats) -> Ints:
    """The length of sample that is nearest to each of some lengths."""
    borders = np.sqrt(SAMPLE_WORDS[:-1] * SAMPLE_WORDS[1:])
    return np.asarray(SAMPLE_WORDS[np.searchsorted(borders, words)])


class Population(NamedTuple):
    """The reference's samples, in order of writer and work."""

    writers: Ints
    works: Ints
    """The number of each sample's work. No two writers share one."""
    words: Floats

    def works_of_writers(self) -> list[list[Ints]]:
        """For each writer, the samples of each work."""
        found: dict[int, list[Ints]] = {}
        for own in np.split(np.arange(len(self.works)), np.flatnonzero(np.diff(self.works)) + 1):
            found.setdefault(int(self.writers[own[0]]), []).append(own)
        return list(found.values())

    def longest_trials(self, least_writers: int) -> tuple[int, int]:
        """The most known and questioned samples that enough writers can give to one trial."""
        sizes = [sorted(map(len, works)) for works in self.works_of_writers() if len(works) > 1]
        room = sorted(((sum(own) - own[-2], own[-2]) for own in sizes), reverse=True)
        known, questioned = np.min(room[: max(least_writers, len(room) // 3)], axis=0)
        return int(known), int(questioned)


def samples_in_trials(samples: Ints, most: int) -> Ints:
    """How many samples stand for a case's in the trials. It is never more than the case has."""
    steps = np.searchsorted(_SAMPLES_IN_TRIALS, np.minimum(samples, most), "right")
    return np.asarray(_SAMPLES_IN_TRIALS[steps - 1])


def held_out_folds(population: Population, seed: int) -> list[Flags]:
    """The samples that each fold holds out. Few writers are dealt in several rounds."""
    works = population.works_of_writers()
    names = np.array([population.writers[own[0][0]] for own in works])
    sizes = np.array([sum(map(len, own)) * (len(own) > 1) for own in works])
    random, folds = np.random.default_rng(seed), []
    for _ in range(-(-_WRITERS_IN_ALL_ROUNDS // len(works))):
        # Dealing by size gives every fold its share of the writers who can fill long trials.
        dealt = names[np.lexsort((random.random(len(works)), -np.frexp(sizes)[1]))]
        folds += [np.isin(population.writers, dealt[fold::_FOLDS]) for fold in range(_FOLDS)]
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
    among: Floats, with_cohort: Floats, known: Sequence[Ints], questioned: Sequence[Ints]
) -> PairScores:
    """Score each side's samples, given their cosines with each other and with the cohort's.

    A side is the mean of its samples, so that more text never spreads strangers' scores wider.
    That is why trials that are shorter than a case can stand for it.
    """
    left, right = (_means(sides, len(among)) for sides in (known, questioned))
    return PairScores(
        left @ among @ right.T, *(cohort_of(it @ with_cohort) for it in (left, right))
    )


def _means(sides: Sequence[Ints], samples: int) -> Floats:
    sizes = np.array([len(side) for side in sides])
    means = membership(run_of_each(offsets_of(sizes))) @ np.eye(samples)[np.concatenate(sides)]
    return np.asarray(means / sizes[:, None])


class Trials(NamedTuple):
    scores: Floats
    same: Flags
    writers: Ints
    """The writer of each one's known side."""
    folds: Ints

    @property
    def rounds(self) -> Ints:
        return self.folds // _FOLDS


def trials_of(
    population: Population,
    folds: Sequence[tuple[Flags, Floats]],
    known: int,
    questioned: int,
) -> Trials:
    """Trials with so many samples a side. Each fold has its held-out samples' rows of cosines."""
    parts = [Trials(np.zeros(0), np.zeros(0, bool), np.zeros(0, int), np.zeros(0, int))]
    for number, (held, cosines) in enumerate(folds):
        own = Population(population.writers[held], population.works[held], population.words[held])
        suspects = list(_known_sides(own, known))
        texts = [
            work[first : first + questioned]
            for works in own.works_of_writers()
            for work in works
            for first in range(0, len(work) - questioned + 1, questioned)
        ]
        if not (suspects and texts):
            continue
        sides = [side for side, _ in suspects]
        scores = scores_of(cosines[:, held], cosines[:, ~held], sides, texts).normalised
        writers, firsts = own.writers[[it[0] for it in sides]], [it[0] for it in texts]
        same = np.array([work for _, work in suspects])[:, None] == own.works[firsts]
        different = np.flatnonzero(writers[:, None] != own.writers[firsts])
        different = np.random.default_rng(number).permutation(different)
        kept = np.r_[np.flatnonzero(same), different[:_MOST_DIFFERENT_TRIALS_A_FOLD]]
        columns = scores.ravel()[kept], same.ravel()[kept], writers[kept // len(texts)]
        parts.append(Trials(*columns, np.full(len(kept), number)))
    return Trials(*map(np.concatenate, zip(*parts, strict=True)))


def _known_sides(population: Population, size: int) -> Iterator[tuple[Ints, int]]:
    """Samples from a writer's other works, with the work that they are to be tried against."""
    for works in population.works_of_writers():
        for at, tried in enumerate(works):
            others = works[at + 1 :] + works[:at]
            if (total := sum(map(len, others))) >= size:
                for turn in range(min(len(others), _OTHER_WORKS_IN_TURN, -(-total // size))):
                    samples = np.concatenate(others[turn:] + others[:turn])
                    yield samples[:size], int(population.works[tried[0]])
