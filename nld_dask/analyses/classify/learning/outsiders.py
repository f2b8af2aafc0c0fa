"""Outsiders: texts that belong to none of a model's labels, and the bar that keeps them undecided.

A text's *fit* says how well it suits its best label. The bar is the fit that few outsiders reach.
A model sees outsiders in one of two ways.

- With a reference, it is trained with one more label, for the reference's texts, and each of their
  writers is held out in turn. The fit is the best label's score against that label's, over its
  spread among those writers' texts. So a label that draws strangers needs a higher score.
- Without one, labels are left out of training in turn and play the outsiders. The fit is the best
  label's lead over the second.
"""

from typing import Literal, NamedTuple

import numpy as np
import scipy

from nld_dask.analyses.classify.learning.linear import NO_FOLD, HeldOut
from nld_dask.base.arrays import Floats, Ints

PRIOR = 0.2
"""The probability of "none of these" before a text is read."""

_LET_THROUGH, _TEXTS_TO_SPARE = 0.08, 3
"""The share of the outsiders' texts that pass the bar, less a few texts, since new outsiders pass
more often than those that set it, and the more so the fewer those were."""
_UNLIKE_REFERENCE = 0.5
"""A reference is unlike the corpus if this share of the left-out labels' texts pass its bar."""
_LABEL_FOLDS, _ENOUGH_LEFT_OUT = 5, 25
_WEIGHT_OF_REFERENCE = 1 / 3
_LEAST_SLOPE = 1e-3


class Outsiders(NamedTuple):
    """What a model learnt about texts of no label. Stored in `model.json`."""

    source: Literal["reference", "labels", "strangers"]
    """Who played the outsiders: the training reference's writers, the labels, left out in turn, or
    the writers of a reference that was given with the questioned texts."""
    number: int
    """How many of them there were."""
    least_fit: float
    kept: float | None
    """The share of the labels' own held-out texts that reach `least_fit`, if it is known."""
    slope: float = 0.0
    offset: float = 0.0
    """With a reference, `slope * fit + offset` is the log ratio of the labels to outsiders."""
    mean: float = 0.0
    spread: list[float] | None = None
    """The reference's mean score, and each label's spread, which standardise a fit.

    A mean for each label would add only noise, since training has brought them all together."""

    def fit(self, scores: Floats) -> Floats:
        if self.source == "labels":
            return lead(scores)
        spread = np.take(self.spread, np.nanargmax(scores, axis=1)) if self.spread else 1
        return np.asarray((_best(scores) - self.mean) / spread)

    def probability(self, scores: Floats) -> Floats:
        """The probability of "none of these", which only a reference can give."""
        log_odds = scipy.special.logit(PRIOR) - self.slope * self.fit(scores) - self.offset
        none: Floats = scipy.special.expit(log_odds)
        return none

    @property
    def even_score(self) -> float:
        """The best score that is about as likely for an outsider's text as for a label's."""
        fit = -self.offset / self.slope
        return float(fit * np.mean(self.spread or 1) + self.mean)


class Trial(NamedTuple):
    """The scores of some texts that a fit had not seen, and whose each is."""

    scores: Floats
    """A column for each label. It is NaN where the fit had left the label out."""
    owners: Ints

    def weights(self) -> Floats:
        """Each owner weighs the same, and the weights sum to 1."""
        _, owner, sizes = np.unique(self.owners, return_inverse=True, return_counts=True)
        shares: Floats = 1 / (sizes[owner] * len(sizes))
        return shares

    def standard(self) -> tuple[Floats, Floats]:
        """Each label's mean score and its spread, which is drawn halfway to that of all labels."""
        weights = self.weights()
        mean = weights @ self.scores
        variances = weights @ np.square(self.scores - mean)
        return mean, np.sqrt((variances + variances.mean()) / 2 + 1e-12)


def label_folds(ranks: Ints, has_reference: bool) -> Ints | None:
    """For each label, given their seeded order, the fit that leaves it out, if any does.

    There are at most five such fits, however many labels there are. Each needs two labels to tell
    apart, of which a reference may be one. The reference comes last, and is never left out.
    """
    if len(ranks) + has_reference < 3:
        return None
    count = min(len(ranks), _LABEL_FOLDS)
    folds = ranks % count
    needed = np.searchsorted(np.bincount(folds).cumsum(), _ENOUGH_LEFT_OUT) + 1
    folds = np.where(folds < needed, folds, NO_FOLD)
    return np.append(folds, NO_FOLD) if has_reference else folds


def without_own_fold(left_out: HeldOut, folds: Ints) -> Floats:
    """The scores of left-out labels' rows, with NaN for the labels that their fit lacked."""
    return np.where(np.equal.outer(left_out.parts[left_out.rows], folds), np.nan, left_out.scores)


def against_reference(scores: Floats) -> Floats:
    """Each label's score, or weight, less a baseline made with the last column, the reference's.

    Every label loses the same, so nothing changes among them. The reference's score alone would be
    a noisy baseline, and would follow whatever sets its editions apart from the corpus's.
    """
    labelled, reference = scores[..., :-1], scores[..., -1:]
    # A left-out label's texts are scored as if that label had the mean of the others' scores.
    mean = np.nanmean(labelled, axis=-1, keepdims=True)
    folded: Floats = labelled - _WEIGHT_OF_REFERENCE * reference - (1 - _WEIGHT_OF_REFERENCE) * mean
    return folded


def find_bar(insiders: Trial, left_out: Trial | None, reference: Trial | None) -> Outsiders | None:
    """Set the bar on held-out texts of the labels, of left-out labels and of a reference."""
    if reference is not None and left_out is not None:
        mean, spread = reference.standard()
        writers = len(np.unique(reference.owners))
        found = Outsiders("reference", writers, 0, 0, 0, 0, float(np.mean(mean)), spread.tolist())
        inside, outside = found.fit(insiders.scores), found.fit(reference.scores)
        bar = _bar(outside, reference.weights())
        slope, offset = _log_ratio(inside, outside, np.r_[insiders.weights(), reference.weights()])
        # Texts of another genre are so easy to tell from the corpus that they stop nobody.
        passes = found.fit(left_out.scores) > max(bar, -offset / slope)
        if left_out.weights() @ passes <= _UNLIKE_REFERENCE:
            kept = float(insiders.weights() @ (inside > bar))
            return found._replace(least_fit=bar, kept=kept, slope=slope, offset=offset)
    if left_out is None or insiders.scores.shape[1] < 3:
        return None
    bar = _bar(lead(left_out.scores), left_out.weights())
    kept = float(insiders.weights() @ (lead(insiders.scores) > bar))
    return Outsiders("labels", len(np.unique(left_out.owners)), bar, kept)


def bar_of_strangers(strangers: Trial) -> Outsiders:
    """Set the bar on texts that are new to a model whose scores are already standardised."""
    bar = _bar(_best(strangers.scores), strangers.weights())
    return Outsiders("strangers", len(np.unique(strangers.owners)), bar, None)


def _best(scores: Floats) -> Floats:
    return np.asarray(np.nanmax(scores, axis=1))


def lead(scores: Floats) -> Floats:
    """How far each row's best score lies above its second."""
    ordered = -np.partition(-scores, 1, axis=1)  # NaN goes last.
    return np.asarray(ordered[:, 0] - ordered[:, 1])


def _bar(fits: Floats, weights: Floats) -> float:
    order = np.argsort(-fits, kind="stable")
    share = _LET_THROUGH - _TEXTS_TO_SPARE / len(fits)
    return float(fits[order[np.searchsorted(weights[order].cumsum(), share)]])


def _log_ratio(inside: Floats, outside: Floats, weights: Floats) -> tuple[float, float]:
    """The slope and offset of a logistic regression on the fit, with equal weight on each side."""
    from sklearn.linear_model import LogisticRegression

    fits = np.concatenate([inside, outside])
    # Platt's soft targets keep the slope finite where the two sides do not overlap. Each row is
    # given once for each side, with its target as the weight.
    sizes = len(inside), len(outside)
    targets = np.repeat([(sizes[0] + 1) / (sizes[0] + 2), 1 / (sizes[1] + 2)], sizes)
    centre, spread = fits.mean(), fits.std() or 1.0
    line = LogisticRegression(C=np.inf, tol=1e-8).fit(
        np.tile((fits - centre) / spread, 2)[:, None],
        np.repeat([1, 0], len(fits)),
        np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    slope = max(line.coef_.item(), _LEAST_SLOPE) / spread
    return float(slope), float(line.intercept_.item() - slope * centre)
