"""Ridge regression, then linear discriminant analysis of its scores for held-out units.

Ridge scores favour large labels and ignore which labels resemble each other. The second step
corrects both. Two linear steps make one, so the model stays linear in its features.
"""

import numpy as np

from nld_dask.arrays import Floats, Ints
from nld_dask.learn.classifiers.linear import HeldOut, Linear, Problem, one_hot
from nld_dask.learn.classifiers.ridge import ridge
from nld_dask.learn.dealing import deal

# The units of a label at which its own estimates count for as much as the plain picture.
_UNITS_FOR_MEANS, _UNITS_FOR_CORRELATIONS = 20, 100
_CHECK_FOLDS = 10


def fit(problem: Problem) -> Linear:
    weights, intercept, held_out = ridge(problem)
    assert held_out is not None
    shares = problem.targets().mean(axis=0)
    rows, scores = held_out.rows, held_out.scores - shares
    labels = problem.labels[rows]
    # The discriminant has parameters of its own, so calibration needs it held out as well.
    checked, fold_of = np.empty_like(scores), deal(labels, problem.units[rows], _CHECK_FOLDS)
    for fold in np.unique(fold_of):
        out = fold_of == fold
        mixing, offset = _discriminant(scores[~out], labels[~out], problem.support)
        checked[out] = scores[out] @ mixing + offset
    mixing, offset = _discriminant(scores, labels, problem.support)
    prior = 0 if problem.balanced else np.log(shares)
    return Linear(
        weights @ mixing.astype(np.float32),
        (intercept - shares) @ mixing + offset + prior,
        HeldOut(rows, checked + prior),
    )


def _discriminant(scores: Floats, labels: Ints, support: Ints) -> tuple[Floats, Floats]:
    """The matrix and offset that turn centred ridge scores into log likelihoods.

    Estimates are drawn towards a plain picture: each label lifts its own score by the same amount,
    and the scores are uncorrelated and equally noisy. With one unit a label that is all there is,
    and the ridge's own ranking stands.
    """
    count = len(support)
    targets = one_hot(labels, count)
    sizes = targets.sum(axis=0)
    means = targets.T @ scores / np.maximum(sizes, 1)[:, None]
    spare = np.minimum(support - 1, sizes)
    trust = spare / (spare + _UNITS_FOR_MEANS)

    residuals = scores - means[labels]
    covariance = residuals.T @ residuals / len(scores)
    variances = trust * covariance.diagonal() + (1 - trust) * covariance.diagonal().mean() + 1e-6
    share = spare.mean() / (spare.mean() + _UNITS_FOR_CORRELATIONS)
    covariance = share * covariance + (1 - share) * np.diag(variances)

    directions = np.eye(count) - 1 / count
    own = means.diagonal() / directions.diagonal()
    lifts = trust * own + (1 - trust) * np.average(own, weights=spare + 1e-6)
    # Holding a unit out takes from its own label, so a weak signal can seem to point backwards.
    lifts = np.maximum(lifts, np.sqrt(variances))
    means = lifts[:, None] * directions + trust[:, None] * (means - own[:, None] * directions)

    mixing = np.linalg.solve(covariance, (means - means.mean(axis=0)).T)
    return mixing, -0.5 * ((means + means.mean(axis=0)) * mixing.T).sum(axis=1)
