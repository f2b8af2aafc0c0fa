"""From scores to probabilities, and the limits outside which a model does not decide."""

from typing import NamedTuple

import numpy as np
import scipy

from nld_dask.base.arrays import Floats, Ints, membership

DEFAULT_PRECISION = 0.8

# A label's least score is set so that this share of its own held-out texts falls below it.
_UNLIKE_SHARE = 0.02
_SHORT_QUANTILE, _SHORT_FACTOR = 0.05, 0.5
# The usual two standard errors are too few: each unit helps to score the others, so the scores are
# correlated, which about doubles the variance of their mean.
_STANDARD_ERRORS_ABOVE_CHANCE = 3
_LOG_FACTORS = -8.0, 8.0
_UNSEEN_FAILURES = 0.5


class Calibration(NamedTuple):
    """How scores become probabilities, and the limits for deciding. Stored in `model.json`."""

    inverse_temperature: float
    """What scores are multiplied by to give log probabilities."""
    smoothing: float
    """The probability that is spread over all labels, for a new unit that is like none seen."""
    calibrated: list[bool]
    """For each label, whether it was tested on units that the model had not seen."""
    least_score: list[float]
    """For each label, the lowest score, above the mean of all labels, that its texts get."""
    beats_chance: bool = True
    """Whether held-out units were told apart better than labels dealt at random would be."""
    log_prior: list[float] | None = None
    """Each label's log share of the corpus, where the scores include it."""
    accuracy: float | None = None
    """The balanced accuracy on held-out units, of the labels that have them."""

    @property
    def highest_ratio(self) -> float | None:
        """The largest likelihood ratio that the held-out units can show; None if there were none.

        If none of n units of other labels was taken for this one, that shows a rate of 1 in n + 1.
        """
        if not self.smoothing:
            return None
        units = round(_UNSEEN_FAILURES / self.smoothing - 1)
        return float(units * (len(self.calibrated) - 1) // len(self.calibrated) + 1)

    def probabilities(self, scores: Floats) -> Floats:
        count: int = scores.shape[1]
        sure: Floats = scipy.special.softmax(self.inverse_temperature * scores, axis=1)
        return (1 - self.smoothing) * sure + self.smoothing / count


def uncalibrated(count: int) -> Calibration:
    return Calibration(1.0, 0.0, [False] * count, [-1e30] * count)


def calibrate(
    scores: Floats, labels: Ints, support: Ints, units: int, balanced: bool
) -> Calibration:
    """Fit to held-out scores. `support` is each label's number of units, and `units` the corpus's.

    One factor is fitted for all labels, so calibration never changes the best label.
    """
    count, tested = len(support), support > 1
    if np.count_nonzero(tested) < 2:
        tested = np.zeros(count, bool)
    else:
        scores, labels = scores[tested[labels]], labels[tested[labels]]
    scores = scores - scores.mean(axis=1, keepdims=True)
    sizes = np.maximum(np.bincount(labels, minlength=count), 1)
    even = 1 / sizes[labels]
    true_scores = scores[np.arange(len(labels)), labels]
    # A label with few texts takes its mean score mostly from the others.
    means = (np.bincount(labels, true_scores, count) + true_scores.mean()) / (
        np.bincount(labels, None, count) + 1
    )
    least = means + np.quantile(true_scores - means[labels], _UNLIKE_SHARE)
    inverse_temperature = fit_inverse_temperature(
        scores, true_scores, even if balanced else np.ones(len(true_scores))
    )
    beats_chance = False
    if tested.any():
        typical = 1 / np.mean(1 / support[tested])
        # The held-out fits had one unit fewer of the right label than the final model has. The
        # square root is the rate at which a mean's noise falls, and fits the measured gain.
        inverse_temperature *= float(np.sqrt(typical / (typical - 1)))
        beats_chance = _beats_chance(scores, true_scores, even, typical * np.count_nonzero(tested))
    # Half an unseen failure is the Jeffreys estimate after `units` trials.
    smoothing = _UNSEEN_FAILURES / (units + 1)
    is_right = scores.argmax(axis=1) == labels
    accuracy = float(np.average(is_right, weights=even)) if tested.any() else None
    return Calibration(
        inverse_temperature,
        smoothing,
        tested.tolist(),
        least.tolist(),
        beats_chance,
        accuracy=accuracy,
    )


def _beats_chance(scores: Floats, true_scores: Floats, weights: Floats, units: float) -> bool:
    """Whether rows score clearly higher for their own label, with units as the observations."""
    lead = np.average(true_scores, weights=weights)
    # The lead, and the fall that it implies in the other labels' centred scores, are not noise.
    noise = np.average(np.square(scores).mean(axis=1), weights=weights)
    noise -= lead**2 / (scores.shape[1] - 1)
    return bool(lead > _STANDARD_ERRORS_ABOVE_CHANCE * np.sqrt(max(noise, 0) / units))


def label_offsets(scores: Floats, labels: Ints) -> Floats:
    """Offsets that put zero midway between each label's own held-out scores and its rivals'."""
    count = scores.shape[1]
    if len(np.unique(labels)) < count:
        return np.zeros(count)
    means = membership(labels) @ scores / np.bincount(labels)[:, None]
    rivals = (means.sum(axis=0) - means.diagonal()) / (count - 1)
    return np.asarray(-(means.diagonal() + rivals) / 2)


def fit_inverse_temperature(scores: Floats, true_scores: Floats, weights: Floats) -> float:
    """The factor with the least log loss, at which a row's expected score is its own label's."""
    from scipy.optimize import brentq

    spread = float(scores.std()) or 1.0
    # As in Platt scaling, soft targets keep the factor finite when every row is right.
    target = np.average(true_scores, weights=weights) * len(true_scores) / (len(true_scores) + 2)

    def excess(log_factor: float) -> float:
        chances = scipy.special.softmax(np.exp(log_factor) / spread * scores, axis=1)
        expected = (chances * scores).sum(axis=1)
        return float(np.average(expected, weights=weights) - target)

    low, high = _LOG_FACTORS
    if excess(low) >= 0:
        return float(np.exp(low) / spread)
    root = high if excess(high) < 0 else brentq(excess, low, high, xtol=1e-8)
    return float(np.exp(root) / spread)


def least_words(words: Ints) -> int:
    """The length below which a text is too unlike those that calibration was measured on."""
    return int(_SHORT_FACTOR * np.quantile(words, _SHORT_QUANTILE))
