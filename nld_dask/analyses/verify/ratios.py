"""Likelihood ratios: from scores to ratios, their bounds and wording, and their validation.

A trial compares two texts, and is `same` if one person wrote both. Ratios are in log10.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from nld_dask.analyses.verify.trials import FOLDS, Genres, Trials
from nld_dask.base.arrays import Flags, Floats, Ints

_NEWTON_STEPS, _CONVERGED = 100, 1e-10
_VERBAL_SCALE = (
    (10_000, "very strong"),
    (1000, "strong"),
    (100, "moderately strong"),
    (10, "moderate"),
    (2, "weak"),
)
LEAST_SUPPORT = round(float(np.log10(_VERBAL_SCALE[-1][0])), 3)
"""A log10 ratio that is nearer to 0 than this supports neither hypothesis."""


class RatioCurve(NamedTuple):
    """The log10 ratio is `slope * score + intercept`, kept between `-bound` and `bound`."""

    slope: float
    intercept: float
    bound: float

    def unbounded(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept

    def ratios(self, scores: Floats) -> Floats:
        return self.unbounded(scores).clip(-self.bound, self.bound)


_FLAT = RatioCurve(0, 0, 0)


def fit_curve(scores: Floats, same: Flags, writers: int) -> RatioCurve:
    """Logistic regression in which both kinds of trial weigh the same, so that odds are ratios.

    Trials among so many writers cannot show that a likeness is rarer than one in that many, so
    that is the bound.
    """
    weights = np.where(same, 1 / same.sum(), 1 / (~same).sum())
    # As in Platt scaling, soft targets keep the slope finite when the two kinds do not overlap.
    smoothing = 1 / (2 * same.sum() + 2)
    targets = np.where(same, 1 - smoothing, smoothing)
    inputs, fitted = np.column_stack([scores, np.ones(len(scores))]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = scipy.special.expit(inputs @ fitted)
        curvature = (inputs.T * (weights * chances * (1 - chances))) @ inputs
        step = np.linalg.pinv(curvature) @ ((weights * (targets - chances)) @ inputs)
        fitted += step
        if abs(step).max() < _CONVERGED:
            break
    # Being more alike must never count against one writer.
    slope, intercept = fitted / np.log(10) if fitted[0] > 0 else (0, 0)
    return RatioCurve(float(slope), float(intercept), float(np.log10(writers)))


def held_out_curves(scores: Floats, same: Flags, folds: Ints, writers: int) -> list[RatioCurve]:
    """For each fold, the curve from its round's other folds, which have other writers."""
    curves = []
    for fold in range((folds.max() // FOLDS + 1) * FOLDS):
        others = (folds // FOLDS == fold // FOLDS) & (folds != fold)
        has_both = 0 < same[others].sum() < others.sum()
        curves.append(fit_curve(scores[others], same[others], writers) if has_both else _FLAT)
    return curves


def cautious_end(low: float, high: float) -> float:
    """The value in an interval of log10 ratios that says least."""
    return min(max(0.0, low), high)


def in_words(ratio: float) -> str:
    """The strength of a log10 ratio on a verbal scale."""
    for least, strength in _VERBAL_SCALE:
        if abs(ratio) >= round(float(np.log10(least)), 3):
            return f"{strength} support for {'the same writer' if ratio > 0 else 'another writer'}"
    return "no support either way"


class Validation(NamedTuple):
    """How well some ratios did on trials whose truth is known. All rates are shares of 1."""

    same_trials: int
    different_trials: int
    cllr: float
    """The cost of the ratios (Brümmer and du Preez 2006): 0 if perfect, and 1 if all are 1."""
    least_cllr: float
    """The cost after the best recalibration that keeps their order."""
    equal_error_rate: float
    auc: float
    misleading_same: float
    """The share of same-writer trials with a ratio below 1."""
    misleading_different: float
    """The share of different-writer trials with a ratio above 1."""
    misleading_same_10: float
    """The share of same-writer trials with a ratio of a tenth or less."""
    misleading_different_10: float
    """The share of different-writer trials with a ratio of ten or more."""


def validate(ratios: Floats, same: Flags) -> Validation:
    from scipy.optimize import isotonic_regression

    # Each distinct ratio gets its share of the same-writer and of the different-writer trials.
    values, place = np.unique(ratios, return_inverse=True)
    of_same, of_different = (np.bincount(place, kind) / kind.sum() for kind in (same, ~same))
    weights = of_same + of_different
    best = isotonic_regression(of_same / weights, weights=weights).x
    missed, accepted = np.r_[0, of_same.cumsum()], 1 - np.r_[0, of_different.cumsum()]
    return Validation(
        int(same.sum()),
        int((~same).sum()),
        _cllr(scipy.special.expit(values * np.log(10)), of_same, of_different),
        _cllr(best, of_same, of_different),
        float(np.interp(0, missed - accepted, missed)),
        float(of_same @ (1 - (accepted[:-1] + accepted[1:]) / 2)),
        float(of_same[values < 0].sum()),
        float(of_different[values > 0].sum()),
        float(of_same[values <= -1].sum()),
        float(of_different[values >= 1].sum()),
    )


def _cllr(chances: Floats, of_same: Floats, of_different: Floats) -> float:
    from scipy.special import xlogy

    loss = xlogy(of_same, chances).sum() + xlogy(of_different, 1 - chances).sum()
    return float(-loss / (2 * np.log(2)))


class RatioCalibration(NamedTuple):
    """What the reference's trials at some lengths showed."""

    genres: Genres
    known_words: int
    questioned_words: int
    writers: int
    """How many gave a same-writer trial."""
    curve: RatioCurve
    held_out_curves: Sequence[RatioCurve]
    validation: Validation
    ratios: Floats
    """Each trial's, by a curve that was fitted without its writers."""
    same: Flags

    def interval(self, scores: Floats, without_folds: Floats) -> tuple[Floats, Floats]:
        """The 90% interval of each score's ratio, by a grouped jackknife over the writers.

        `without_folds` has a row of scores for each fold, from a reference that lacks its writers.
        """
        again = np.array(list(map(RatioCurve.unbounded, self.held_out_curves, without_folds)))
        rounds = again.reshape(-1, FOLDS, len(scores))
        variance = (FOLDS - 1) * rounds.var(axis=1).mean(axis=0)
        reach = scipy.special.stdtrit(len(rounds) * (FOLDS - 1), 0.95) * np.sqrt(variance)
        middle, bound = self.curve.unbounded(scores), self.curve.bound
        return (middle - reach).clip(-bound, bound), (middle + reach).clip(-bound, bound)

    def as_misleading(self, ratio: float) -> tuple[int, int]:
        """How many trials of the opposite truth got a ratio as strong, and how many there were."""
        # A verdict's ratio is rounded, and trials at the bound must count as equal to it.
        wrong = (self.ratios[~self.same] if ratio >= 0 else -self.ratios[self.same]).round(3)
        return int((wrong >= abs(ratio)).sum()), len(wrong)


def calibrate(
    trials: Trials, genres: Genres, known_words: int, questioned_words: int
) -> RatioCalibration:
    same, writers = trials.same, len(np.unique(trials.writers[trials.same]))
    curves = held_out_curves(trials.scores, same, trials.folds, writers)
    ratios = np.zeros(len(same))
    for fold, curve in enumerate(curves):
        ratios[trials.folds == fold] = curve.ratios(trials.scores[trials.folds == fold])
    fitted = fit_curve(trials.scores, same, writers), curves, validate(ratios, same)
    return RatioCalibration(genres, known_words, questioned_words, writers, *fitted, ratios, same)


def c_at_1(ratios: Floats, same: Flags) -> float:
    """PAN's accuracy, in which a trial with no answer (0) counts as right at the overall rate."""
    right = np.mean(np.where(same, ratios > 0, ratios < 0))
    return float(right * (1 + np.mean(ratios == 0)))
