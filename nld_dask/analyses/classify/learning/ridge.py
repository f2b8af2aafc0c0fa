"""Ridge regression, then linear discriminant analysis of its scores for held-out units.

Ridge scores favour large labels and ignore which labels resemble each other. The second step
corrects both. Two linear steps make one, so the model stays linear in its features.

Up to a few thousand rows, the regression is solved exactly, through their Gram matrix. More are
solved by `conjugate.py`.

Each row may come with the difference between its document's halves. That is one more row, whose
target is zero and which has no intercept, and it is held out with its document. With R for those
rows, the regression is then the plain one on features multiplied by (I + cost RᵀR)^-½: the
shrinking of `stats/similarity.py`, in a form that needs no Gram matrix and so serves over bands.
"""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning.folds import cross_table, deal
from nld_dask.analyses.classify.learning.linear import (
    MOST_ROWS,
    NO_FOLD,
    HeldOut,
    Linear,
    Problem,
    with_last_fit,
)
from nld_dask.base.arrays import Floats, Ints, membership, offsets_of
from nld_dask.stats.gram import gram

# With this many units a label, the estimates weigh as much as the target that they are shrunk to.
_UNITS_FOR_MEANS, _UNITS_FOR_CORRELATIONS = 20, 100
_CHECK_FOLDS = 10

# The cost of iterating grows with the labels, and that of the exact solution hardly does.
_MANY_LABELS, _MOST_ROWS_OF_MANY_LABELS = 50, 8000


def ridge_lda(matrix: csr_array, problem: Problem) -> Linear:
    by_row = with_discriminant(exact_ridge(matrix, problem), problem)
    return by_row._replace(weights=matrix.T @ by_row.weights.astype(np.float32))


def with_discriminant(ridge: Linear, problem: Problem) -> Linear:
    """The second step, for a ridge that either solver gave."""
    weights, intercept, held_out, left_out = ridge
    assert held_out is not None
    sizes, labels = np.bincount(problem.labels), problem.labels[held_out.rows]
    # A small label's scores vary less, and on a common scale it would seldom win.
    shares = sizes / sizes.sum()
    spread = np.sqrt(shares * (1 - shares))
    scores = _centred(held_out, problem.labels) / spread
    mixing, offset = _discriminant(scores, labels, problem.support)
    # The discriminant has parameters of its own, so calibration needs it held out as well.
    checked = np.empty_like(scores)
    units = np.unique(problem.units[held_out.rows], return_inverse=True)[1]
    fold_of = deal(labels, units, _CHECK_FOLDS)
    for fold in np.unique(fold_of):
        out = fold_of == fold
        fold_mixing, fold_offset = _discriminant(scores[~out], labels[~out], problem.support)
        # Calibration fits one scale for the final discriminant, so every fold must be on it.
        scale = np.linalg.norm(mixing) / np.linalg.norm(fold_mixing)
        checked[out] = scale * (scores[out] @ fold_mixing + fold_offset)
    mixing = mixing / spread[:, None]
    if left_out is not None:
        left_out = left_out._replace(scores=_centred(left_out, problem.labels) @ mixing + offset)
    return Linear(
        weights @ mixing.astype(weights.dtype),
        (intercept - shares) @ mixing + offset,
        held_out._replace(scores=checked),
        left_out,
    )


def _centred(held_out: HeldOut, labels: Ints) -> Floats:
    """Held-out scores about zero, with the spread that a fit to all the rows would give them.

    A label's ridge scores lie about its share of the training rows, and spread as its targets do.
    Leaving a unit out lowers the share of that unit's own label, from a half to a third with two
    books each. About the whole corpus's shares, nearly every book would point to the wrong author.
    """
    sizes, part = np.bincount(labels), held_out.parts[held_out.rows]
    kept = sizes - cross_table(held_out.parts, labels).toarray()
    shares, whole = kept / kept.sum(axis=1, keepdims=True), sizes / sizes.sum()
    variances = np.where(shares * (1 - shares) > 0, shares * (1 - shares), np.inf)
    stretch = np.sqrt(whole * (1 - whole) / variances)
    centred: Floats = (held_out.scores - shares[part]) * stretch[part]
    return centred


def _discriminant(scores: Floats, labels: Ints, support: Ints) -> tuple[Floats, Floats]:
    """The matrix and offset that turn centred ridge scores into log likelihoods.

    Estimates are shrunk towards a simple target: each label lifts its own score by the same amount,
    and the scores are uncorrelated and equally noisy. With one unit a label only the target is
    left, and it keeps the ridge's ranking.
    """
    count = len(support)
    sizes = np.bincount(labels, minlength=count)
    means = membership(labels, count) @ scores / np.maximum(sizes, 1)[:, None]
    spare = np.minimum(support - 1, sizes)
    trust = spare / (spare + _UNITS_FOR_MEANS)

    residuals = scores - means[labels]
    covariance = residuals.T @ residuals / len(scores)
    variances = trust * covariance.diagonal() + (1 - trust) * covariance.diagonal().mean() + 1e-6
    share = spare.mean() / (spare.mean() + _UNITS_FOR_CORRELATIONS)
    covariance = share * covariance + (1 - share) * np.diag(variances)

    directions = np.eye(count) - 1 / count
    raw_lifts = means.diagonal() / directions.diagonal()
    lifts = trust * raw_lifts + (1 - trust) * np.average(raw_lifts, weights=spare + 1e-6)
    # By chance, a label's own rows can score below the others', which would reverse its ranking.
    lifts = np.maximum(lifts, np.sqrt(variances))
    means = lifts[:, None] * directions + trust[:, None] * (means - raw_lifts[:, None] * directions)

    mixing = np.linalg.solve(covariance, (means - means.mean(axis=0)).T)
    return mixing, -0.5 * ((means + means.mean(axis=0)) * mixing.T).sum(axis=1)


def is_exact(rows: int, labels: int) -> bool:
    return rows <= (_MOST_ROWS_OF_MANY_LABELS if labels > _MANY_LABELS else MOST_ROWS)


def exact_ridge(matrix: csr_array, problem: Problem) -> Linear:
    """The dual solution, with a weight for each row. The features' are `matrix.T @ weights`.

    The scores with each unit, or each fold of labels, left out in turn have a closed form. Rows
    beyond the problem's are the differences of the documents' halves, in the same order.
    """
    targets, inverse = problem.targets(), penalised_inverse(gram(matrix), 1 / problem.cost)
    # An intercept that is not penalised takes the constant direction out of the inverse.
    count = len(problem.labels)
    sums = inverse[:count].sum(axis=0)
    inverse -= np.outer(sums, sums / sums[:count].sum())
    coefficients = (targets.T @ inverse[:count]).T

    def each_left_out(parts: Ints) -> HeldOut:
        scored = np.flatnonzero(parts != NO_FOLD)
        scores = targets.tocsr()[scored].toarray().astype(float)
        bounds = offsets_of(np.bincount(parts[scored]))[1:-1]
        for places in np.split(np.argsort(parts[scored], kind="stable"), bounds):
            rows = np.add.outer(np.arange(0, len(inverse), count), scored[places]).ravel()
            errors = np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
            scores[places] -= errors[: len(places)]
        return HeldOut(scored, scores, with_last_fit(parts))

    folds = problem.label_folds
    left_out = None if folds is None else each_left_out(folds[problem.labels])
    intercept = targets.T @ sums[:count] / sums[:count].sum()
    return Linear(coefficients, intercept, each_left_out(problem.units), left_out)


def penalised_inverse(products: Floats, penalty: float) -> Floats:
    """Invert a Gram matrix with a penalty added to its diagonal, by its Cholesky factor."""
    from scipy.linalg import lapack

    products[np.diag_indices_from(products)] += penalty
    factor, failed = lapack.dpotrf(products.T, clean=True)
    if failed:  # Rounding in the products outweighs a very small penalty.
        return np.linalg.inv(products)
    upper: Floats = lapack.dpotri(factor, overwrite_c=True)[0]
    upper += np.triu(upper, 1).T
    return upper.T
