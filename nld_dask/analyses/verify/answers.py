"""From pairs of texts to a ratio for each, or the reason why it can have none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nld_dask.analyses.verify import guard
from nld_dask.analyses.verify.case import KNOWN, QUESTIONED, SIDE_NAMES, SIDES, grouped
from nld_dask.analyses.verify.ratios import RatioCalibration, calibrate
from nld_dask.analyses.verify.reference import Reference
from nld_dask.analyses.verify.samples import (
    Method,
    SampleCut,
    Text,
    cut,
    length_within,
    nearest_length,
    words_in,
)
from nld_dask.analyses.verify.scoring import (
    SampledReference,
    plan_reference,
    plan_scores,
    read_matrix,
    stored_trials,
)
from nld_dask.analyses.verify.settings import Verification
from nld_dask.analyses.verify.trials import FOLDS, Design, Genres, Trials, samples_in_trials
from nld_dask.base.arrays import Flags, Floats, Ints
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table

MISFIT = (
    "the reference is unlike both texts, so what they share may be only their kind; it needs texts "
    "of the same genre and period, by writers like the suspect"
)
_FOLDS_FOR_AN_INTERVAL = 2 * FOLDS


class Answers:
    """What is known so far of some pairs. The first reason to refuse one stands."""

    def __init__(
        self,
        questioned: Sequence[Sequence[Text]],
        known: Sequence[Sequence[Text]],
        pairs: Ints,
        reasons: Sequence[str | None] = (),
    ) -> None:
        """Each row of `pairs` has a place in `questioned` and one in `known`."""
        self.sides, self.pairs, size = (questioned, known), pairs, len(pairs)
        self.reasons = list(reasons or [None] * size)
        self.scores, self.excess = np.full((2, size), np.nan)
        """The excess is the score as a z-score among the same-writer trials."""
        self.ratios, self.lows, self.highs = np.full((3, size), np.nan)
        """The ratios and their intervals' ends are in log10, and are kept if a pair is refused."""
        self.z_scores = np.full((size, len(SIDES), 3), np.nan)
        """Each side's familiarity, among samples of the reference that were held out."""
        self.lengths: Ints = np.zeros(size, np.int64)
        """The length of each pair's samples."""
        self.sampled: dict[int, SampledReference] = {}
        """The reference, as it is cut for each length of sample."""
        self.calibrations: list[RatioCalibration] = []
        self.calibration = np.full(size, -1)
        """Each pair's place in `calibrations`, or -1."""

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

    def cuts(self, pairs: Ints, side: int) -> dict[int, SampleCut]:
        """The samples of one side of some pairs, which have one length."""
        length, keys = int(self.lengths[pairs[0]]), np.unique(self.pairs[pairs, side]).tolist()
        return {key: cut(self.sides[side][key], length) for key in keys}


class _Plan(NamedTuple):
    """The tasks for some pairs that have the same genres and the same length of sample."""

    sampled: SampledReference
    pairs: Ints
    trials: Mapping[Design, tuple[Ints, Table]]
    """For each design, the places in `pairs` that it stands for, and its table of trials."""
    scores: list[tuple[Ints, Table]]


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
        words, least = [answers.words(side) for side in SIDES], self.settings.min_words
        for name, lengths in zip(SIDE_NAMES, words, strict=True):
            for pair in np.flatnonzero(lengths < least).tolist():
                reason = f"{name} is too short: {lengths[pair]:,} words, where {least:,} are needed"
                answers.reasons[pair] = answers.reasons[pair] or reason
        plans, is_open = [], answers.open
        of_genres = grouped(map(Genres, answers.genres(KNOWN), answers.genres(QUESTIONED)))
        for genres, rows in sorted(of_genres.items()):
            pairs = np.array(rows)[is_open[rows]]
            if not (longest := self.reference.longest_sample(genres)):
                reason = f"the reference has fewer than {self.settings.min_writers} writers with "
                reason += "one work in the known texts' genre and another in the questioned text's"
                answers.refuse(pairs, f"{reason}: {genres.known} and {genres.questioned}")
                continue
            lengths = length_within(np.minimum(*words)[pairs]).clip(max=nearest_length(longest))
            answers.lengths[pairs] = lengths
            for length in np.unique(lengths):
                plans.append(self._plan(answers, genres, pairs[lengths == length], intervals))
        self.runner.run(
            table for plan in plans for _, table in (*plan.trials.values(), *plan.scores)
        )
        for plan in plans:
            _answer(plan, answers)

    def _plan(self, answers: Answers, genres: Genres, pairs: Ints, intervals: bool) -> _Plan:
        graph, length, trials = self.runner.graph, int(answers.lengths[pairs[0]]), {}
        if length not in answers.sampled:
            answers.sampled[length] = plan_reference(
                graph, self.reference, self.method, length, self.seed
            )
        sampled = answers.sampled[length]
        filled = np.column_stack([answers.words(side)[pairs] for side in (KNOWN, QUESTIONED)])
        most = sampled.population.longest_trials(genres, self.settings.min_writers)
        shapes = samples_in_trials(filled // length, most)
        for shape in np.unique(shapes, axis=0):
            design = Design(genres, *shape.tolist())
            table = graph.table("validate", stored_trials, sampled, design, folder="trials")
            trials[design] = np.flatnonzero((shapes == shape).all(axis=1)), table
        cuts = [answers.cuts(pairs, side) for side in SIDES]
        folds = _FOLDS_FOR_AN_INTERVAL if intervals else 0
        scores = plan_scores(graph, sampled, self.method, cuts, answers.pairs[pairs], folds)
        return _Plan(sampled, pairs, trials, list(scores))


def _answer(plan: _Plan, answers: Answers) -> None:
    order = np.argsort(np.concatenate([rows for rows, _ in plan.scores]))
    every_score, z_scores = (
        np.concatenate([read_matrix(table, column) for _, table in plan.scores])[order]
        for column in ("scores", "z_scores")
    )
    answers.z_scores[plan.pairs] = z_scores.reshape(len(order), len(SIDES), -1)
    for name, typicality in zip(SIDE_NAMES, answers.typicality[plan.pairs].T, strict=True):
        reason = f"the reference is unlike {name}; it needs texts of the same genre and period"
        answers.refuse(plan.pairs[typicality < guard.LEAST_TYPICALITY], reason)
    population, length = plan.sampled.population, plan.sampled.length
    for design, (rows, table) in plan.trials.items():
        pairs, scores, again = plan.pairs[rows], every_score[rows, 0], every_score[rows, 1:].T
        trials = Trials(*(column.to_numpy() for column in table.read().columns))
        words = [
            samples
            * round(np.median(population.words[population.genres == genre].clip(max=length)))
            for samples, genre in zip(design[1:], design.genres, strict=True)
        ]
        calibration, usual = calibrate(trials, design.genres, *words), trials.scores[trials.same]
        answers.calibration[pairs] = len(answers.calibrations)
        answers.calibrations.append(calibration)
        answers.scores[pairs], answers.ratios[pairs] = scores, calibration.curve.ratios(scores)
        answers.excess[pairs] = (scores - usual.mean()) / max(usual.std(), 1e-9)
        if len(again):
            answers.lows[pairs], answers.highs[pairs] = calibration.interval(scores, again)
        if calibration.validation.cllr >= 1 or not calibration.curve.slope:
            reason = "at these lengths, the reference's own writers cannot be told apart; it "
            answers.refuse(pairs, f"{reason}takes longer texts, or more writers")
        signs = guard.signs_of_misfit(answers.z_scores[pairs], answers.excess[pairs])
        answers.refuse(pairs[guard.is_misfit(signs) & (answers.ratios[pairs] > 0)], MISFIT)
