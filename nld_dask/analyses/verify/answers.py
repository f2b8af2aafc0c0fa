"""From pairs of texts to a ratio for each, or the reason why it can have none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nld_dask.analyses.verify import guard
from nld_dask.analyses.verify.ratios import RatioCalibration, calibrate
from nld_dask.analyses.verify.reference import Reference
from nld_dask.analyses.verify.samples import (
    SampleCut,
    Text,
    cut,
    length_within,
    nearest_length,
    words_in,
)
from nld_dask.analyses.verify.scoring import (
    HeldOutWriters,
    Method,
    SampledReference,
    norms_of,
    plan_reference,
    plan_scores,
    plan_trials,
    read_matrix,
)
from nld_dask.analyses.verify.settings import Verification
from nld_dask.analyses.verify.trials import FOLDS, Design, Genres, Trials, samples_in_trials
from nld_dask.base.arrays import Flags, Floats, Ints, numbers_in
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table

NO_CALIBRATION = -1
QUESTIONED, KNOWN = SIDES = range(2)
"""The two sides of a pair, as they index its row and all else that is kept by side."""
SIDE_NAMES = "the questioned text", "the known text"
MISFIT = (
    "the reference is unlike both texts, so what they share may be only their kind; it needs texts "
    "of the same genre and period, by writers like the suspect"
)
_FOLDS_FOR_AN_INTERVAL = 2 * FOLDS


class Answers:
    """What is known so far of some pairs. The first reason to refuse one stands."""

    def __init__(
        self, questioned: Sequence[Sequence[Text]], known: Sequence[Sequence[Text]], pairs: Ints
    ) -> None:
        """Each row of `pairs` has a place in `questioned` and one in `known`."""
        self.sides, self.pairs, size = (questioned, known), pairs, len(pairs)
        self.reasons: list[str | None] = [None] * size
        self.scores, self.variances = np.full((2, size), np.nan)
        self.ratios, self.lows, self.highs = np.full((3, size), np.nan)
        """The ratios and their intervals' ends are in log10, and are kept if a pair is refused."""
        self.z_scores = np.full((size, len(SIDES), 3), np.nan)
        """Each side's familiarity, among samples of the reference that were held out."""
        self.signs = np.full((size, 4), np.nan)
        """What the guard goes by."""
        self.lengths: Ints = np.zeros(size, np.int64)
        """The length of each pair's samples."""
        self.sampled: dict[int, SampledReference] = {}
        """The reference, as it is cut for each length of sample."""
        self.calibrations: list[RatioCalibration] = []
        self.calibration = np.full(size, NO_CALIBRATION)
        """Each pair's place in `calibrations`."""

    def refuse(self, which: Flags | Ints, reason: str) -> None:
        for pair in np.arange(len(self.pairs))[which].tolist():
            self.reasons[pair] = self.reasons[pair] or reason

    @property
    def open(self) -> Flags:
        return np.array([reason is None for reason in self.reasons], bool)

    @property
    def typicality(self) -> Floats:
        """How like the reference each side is: the lowest of its z-scores."""
        return np.asarray(self.z_scores.min(axis=2))

    def words(self, side: int) -> Ints:
        return np.array([words_in(texts) for texts in self.sides[side]], int)[self.pairs[:, side]]

    def genres(self, side: int) -> list[str]:
        genres = [texts[0].genre if texts else "" for texts in self.sides[side]]
        return [genres[at] for at in self.pairs[:, side].tolist()]

    def by_genres(self, pairs: Ints) -> dict[Genres, Ints]:
        both = list(map(Genres, self.genres(KNOWN), self.genres(QUESTIONED)))
        found: dict[Genres, list[int]] = {}
        for pair in pairs.tolist():
            found.setdefault(both[pair], []).append(pair)
        return {genres: np.array(found[genres]) for genres in sorted(found)}

    def cuts(self, pairs: Ints, side: int) -> dict[int, SampleCut]:
        """The samples of one side of some pairs, which have one length."""
        length, keys = int(self.lengths[pairs[0]]), np.unique(self.pairs[pairs, side]).tolist()
        return {key: cut(self.sides[side][key], length) for key in keys}


class _Plan(NamedTuple):
    """The tasks for the pairs whose samples have one length."""

    length: int
    folds: list[HeldOutWriters]
    pairs: Ints
    trials: dict[Design, tuple[Ints, Table]]
    """For each design, the pairs that it stands for and its table of trials."""
    scores: list[tuple[Ints, Table]]
    rounds: int
    """In how many rounds of folds the pairs are scored again, for their intervals."""


@dataclass(frozen=True)
class Weigher:
    """Weighs any pairs against one reference."""

    runner: Runner
    reference: Reference
    method: Method
    settings: Verification
    seed: int

    def weigh(self, answers: Answers, *, intervals: bool) -> None:
        """Give each pair that is still open a ratio, or refuse it."""
        self._choose_lengths(answers)
        is_open = answers.open
        plans = [
            self._plan(answers, np.flatnonzero(is_open & (answers.lengths == length)), intervals)
            for length in np.unique(answers.lengths[is_open]).tolist()
        ]
        self.runner.run(
            table
            for plan in plans
            for _, table in (*plan.trials.values(), *plan.scores, *plan.folds)
        )
        for plan in plans:
            _gather_scores(plan, answers)
            _calibrate(plan, answers)

    def _choose_lengths(self, answers: Answers) -> None:
        words, least = [answers.words(side) for side in SIDES], self.settings.min_words
        for name, lengths in zip(SIDE_NAMES, words, strict=True):
            for pair in np.flatnonzero(lengths < least).tolist():
                reason = f"{name} is too short: {lengths[pair]:,} words, where {least:,} are needed"
                answers.reasons[pair] = answers.reasons[pair] or reason
        answers.lengths = length_within(np.minimum(*words))
        for genres, pairs in answers.by_genres(np.flatnonzero(answers.open)).items():
            if longest := self.reference.longest_sample(genres):
                answers.lengths[pairs] = answers.lengths[pairs].clip(max=nearest_length(longest))
            else:
                answers.refuse(
                    pairs,
                    f"the reference has fewer than {self.settings.min_writers} writers with one "
                    "work in the known texts' genre and another in the questioned text's: "
                    f"{genres.known} and {genres.questioned}",
                )

    def _plan(self, answers: Answers, pairs: Ints, intervals: bool) -> _Plan:
        graph, length = self.runner.graph, int(answers.lengths[pairs[0]])
        sampled, folds = plan_reference(graph, self.reference, self.method, length, self.seed)
        answers.sampled[length], trials = sampled, {}
        filled = [answers.words(side) // length for side in (KNOWN, QUESTIONED)]
        for genres, members in answers.by_genres(pairs).items():
            most = sampled.population.longest_trials(genres, self.settings.min_writers)
            shapes = np.column_stack(
                [
                    samples_in_trials(side[members], limit)
                    for side, limit in zip(filled, most, strict=True)
                ]
            )
            for shape in np.unique(shapes, axis=0):
                design = Design(genres, *shape.tolist())
                table = plan_trials(graph, sampled.population, folds, design)
                trials[design] = members[(shapes == shape).all(axis=1)], table
        left_out = [fold.held for fold in folds[: _FOLDS_FOR_AN_INTERVAL * intervals]]
        cuts = [answers.cuts(pairs, side) for side in SIDES]
        scores = plan_scores(graph, sampled, self.method, cuts, answers.pairs[pairs], left_out)
        return _Plan(length, folds, pairs, trials, list(scores), len(left_out) // FOLDS)


def _gather_scores(plan: _Plan, answers: Answers) -> None:
    norms = norms_of(answers.sampled[plan.length].population, plan.folds, plan.length)
    for rows, table in plan.scores:
        pairs = plan.pairs[rows]
        answers.scores[pairs], answers.variances[pairs] = read_matrix(table, "scores").T
        for side, column in enumerate(("questioned", "known")):
            cuts, keys = answers.cuts(pairs, side), answers.pairs[pairs, side]
            place, values = np.searchsorted(list(cuts), keys), read_matrix(table, column)
            words = np.array([one.sample_words for one in cuts.values()])[place]
            genres = np.array([one.genre for one in cuts.values()])[place]
            for genre in np.unique(genres).tolist():
                has = genres == genre
                answers.z_scores[pairs[has], side] = norms[genre].z_scores(values[has], words[has])
    for side, name in enumerate(SIDE_NAMES):
        reason = f"the reference is unlike {name}; it needs texts of the same genre and period"
        answers.refuse(
            plan.pairs[answers.typicality[plan.pairs, side] < guard.LEAST_TYPICALITY], reason
        )


def _calibrate(plan: _Plan, answers: Answers) -> None:
    population = answers.sampled[plan.length].population
    for design, (pairs, table) in plan.trials.items():
        trials, scores = Trials(*map(numbers_in, table.read().columns)), answers.scores[pairs]
        words = [
            samples
            * round(np.median(population.words[population.genres == genre].clip(max=plan.length)))
            for samples, genre in zip(design[1:], design.genres, strict=True)
        ]
        calibration = calibrate(trials, design.genres, *words)
        answers.calibration[pairs] = len(answers.calibrations)
        answers.calibrations.append(calibration)
        answers.ratios[pairs] = calibration.curve.ratios(scores)
        if plan.rounds:
            ends = calibration.interval(scores, answers.variances[pairs], plan.rounds * (FOLDS - 1))
            answers.lows[pairs], answers.highs[pairs] = ends
        if calibration.validation.cllr >= 1 or not calibration.curve.slope:
            reason = "at these lengths, the reference's own writers cannot be told apart; it "
            answers.refuse(pairs, f"{reason}takes longer texts, or more writers")
        usual = trials.scores[trials.same]
        excess = (scores - usual.mean()) / max(usual.std(), 1e-9)
        answers.signs[pairs] = guard.signs_of_misfit(answers.z_scores[pairs], excess)
        answers.refuse(
            pairs[guard.is_misfit(answers.signs[pairs]) & (answers.ratios[pairs] > 0)], MISFIT
        )
