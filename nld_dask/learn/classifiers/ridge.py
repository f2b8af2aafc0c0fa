"""Ridge regression on a column for each label, with the scores of held-out units."""

import numpy as np

from nld_dask.arrays import Flags, Floats, offsets_of
from nld_dask.learn.banded import Banded
from nld_dask.learn.classifiers.gram import MOST_ROWS, gram
from nld_dask.learn.classifiers.linear import HeldOut, Linear, Problem
from nld_dask.learn.dealing import inner_folds

# Later steps fit noise: held-out accuracy is level after about ten.
_MOST_STEPS = 20
_TOLERANCE = 0.01


def ridge(problem: Problem) -> Linear:
    return _exact(problem) if problem.matrix.shape[0] <= MOST_ROWS else _iterative(problem)


def _exact(problem: Problem) -> Linear:
    """Solve for a coefficient a row. Leaving out each unit in turn then has a closed form."""
    targets, products = problem.targets(), gram(problem.matrix.whole())
    products[np.diag_indices_from(products)] += 1 / problem.cost
    inverse = np.linalg.inv(products)
    # An intercept that is not penalised takes the constant direction out of the inverse.
    sums = inverse.sum(axis=1)
    inverse -= np.outer(sums, sums / sums.sum())
    coefficients, scores = inverse @ targets, targets.copy()
    bounds = offsets_of(np.bincount(problem.units))[1:-1]
    for rows in np.split(np.argsort(problem.units, kind="stable"), bounds):
        scores[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
    weights = problem.matrix.sum_of_rows(coefficients.astype(np.float32))
    return Linear(weights, sums @ targets / sums.sum(), HeldOut(np.arange(len(scores)), scores))


def _iterative(problem: Problem) -> Linear:
    matrix, targets = problem.matrix, problem.targets().astype(np.float32)
    scores, scored = np.zeros(targets.shape), np.zeros(len(targets), bool)
    for left_out in inner_folds(problem.labels, problem.units):
        weights, intercept, _ = _conjugate_gradients(matrix, targets, ~left_out, 1 / problem.cost)
        scores[left_out] = (matrix @ weights + intercept)[left_out]
        scored |= left_out
    whole = _conjugate_gradients(matrix, targets, np.ones(len(targets), bool), 1 / problem.cost)
    return whole._replace(held_out=HeldOut(np.flatnonzero(scored), scores[scored]))


def _conjugate_gradients(matrix: Banded, targets: Floats, used: Flags, penalty: float) -> Linear:
    """Solve the same equations as `_exact` for the rows in use, all labels at once."""

    def centred(values: Floats) -> Floats:
        shifted: Floats = values - values[used].mean(axis=0)
        return shifted * used[:, None]

    def dot(left: Floats, right: Floats) -> Floats:
        return np.asarray((left * right).sum(axis=0, dtype=float) + 1e-30, np.float32)

    residual = centred(targets)
    coefficients, direction = np.zeros_like(residual), residual
    size = first_size = dot(residual, residual)
    for _ in range(_MOST_STEPS):
        image = centred(matrix @ matrix.sum_of_rows(direction)) + penalty * direction
        step = size / dot(direction, image)
        coefficients += step * direction
        residual = residual - step * image
        size, last_size = dot(residual, residual), size
        if size.sum() < _TOLERANCE**2 * first_size.sum():
            break
        direction = residual + size / last_size * direction
    weights = matrix.sum_of_rows(centred(coefficients))
    return Linear(weights, (targets - matrix @ weights)[used].mean(axis=0))
