"""Ridge regression, then linear discriminant analysis of its scores for held-out units.

Ridge scores favour large labels and ignore which labels resemble each other. The second step
corrects both. Two linear steps make one, so the model stays linear in its features.
"""

import numpy as np

from nld_dask.arrays import Floats, Ints
from nld_dask.learn.classifiers.linear import HeldOut, Linear, Problem, one_hot
from nld_dask.learn.classifiers.ridge import ridge
from nld_dask.learn.dealing import deal, units_by_label

# How many units the plain picture counts for: that each label raises its own score and no other,
# and that the scores are uncorrelated. A handful of books cannot support more than that.
_PRIOR_UNITS = 10
_CHECK_FOLDS = 10


def fit(problem: Problem) -> Linear:
    weights, intercept, held_out = ridge(problem)
    assert held_out is not None
    rows, scores = held_out
    labels, units = problem.labels[rows], problem.units[rows]
    shares = problem.targets().mean(axis=0)
    # The discriminant has parameters of its own, so calibration needs it held out as well.
    checked, fold_of = np.empty_like(scores), deal(labels, units, _CHECK_FOLDS)
    for fold in np.unique(fold_of):
        out = fold_of == fold
        mixing, offset = _discriminant(scores[~out], labels[~out], units[~out], shares)
        checked[out] = scores[out] @ mixing + offset
    mixing, offset = _discriminant(scores, labels, units, shares)
    prior = 0 if problem.balanced else np.log(shares)
    return Linear(
        weights @ mixing.astype(np.float32),
        intercept @ mixing + offset + prior,
        HeldOut(rows, checked + prior),
    )


def _discriminant(
    scores: Floats, labels: Ints, units: Ints, shares: Floats
) -> tuple[Floats, Floats]:
    """The matrix and offset that turn ridge scores into log likelihoods."""
    count = len(shares)
    targets = one_hot(labels, count)
    support = np.zeros(count)
    support[: labels.max() + 1] = units_by_label(labels, units)
    means = targets.T @ scores / np.maximum(targets.sum(axis=0), 1)[:, None]
    # Ridge scores lie some way from the labels' shares towards the true label.
    lifts = targets - shares
    reach = max(float((lifts * (scores - shares)).sum() / (lifts * lifts).sum()), 1e-3)
    trust = (support / (support + _PRIOR_UNITS))[:, None]
    means = trust * means + (1 - trust) * (shares + reach * (np.eye(count) - shares))
    residuals = scores - means[labels]
    covariance = residuals.T @ residuals / len(scores)
    doubt = _PRIOR_UNITS * count / (_PRIOR_UNITS * count + support.sum())
    plain = (np.trace(covariance) / count + 1e-9) * np.eye(count)
    mixing = np.linalg.solve((1 - doubt) * covariance + doubt * plain, (means - means.mean(0)).T)
    return mixing, -0.5 * ((means + means.mean(axis=0)) * mixing.T).sum(axis=1)
