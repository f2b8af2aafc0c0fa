"""Ridge regression by conjugate gradients, for a matrix that comes in bands of rows.

Each product with the matrix is a call for each band, and a tree of sums.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from nld_dask.analyses.classify.learning.folds import inner_folds
from nld_dask.analyses.classify.learning.linear import (
    NO_FOLD,
    HeldOut,
    Linear,
    Problem,
    with_last_fit,
)
from nld_dask.analyses.classify.learning.products import times, transposed_times
from nld_dask.base.arrays import Flags, Floats, Ints
from nld_dask.base.jit import LANES, kernel
from nld_dask.base.planning import Call, Deferred, concatenated, reduced, summed
from nld_dask.stats.shuffles import rows_in_turn

# Held-out accuracy stops rising after about ten steps.
_STEPS = 15
_COLUMNS_AT_ONCE = LANES
MOST_HELD_OUT = 20_000
"""A model is calibrated on at most this many held-out rows."""
_TINY = 1e-30
"""Added to an inner product, since that of a solved column is zero and is divided by."""


class _Rows(NamedTuple):
    """A band of the matrix, with each row's label and the inner fold that holds it out."""

    matrix: csc_array
    differences: csc_array | None
    labels: Ints
    folds: Ints
    scored: Flags
    """Whether the row's held-out scores are wanted."""


class _Columns(NamedTuple):
    """Regressions that are solved side by side, since a pass over the matrix costs much the same.

    Each predicts one label from all the rows but one inner fold's. The last leave out none.
    """

    labels: Ints
    folds: Ints
    rows: Floats
    """How many rows each uses."""
    shares: Floats
    """The share of those rows that have its label."""


class _State(NamedTuple):
    """Conjugate gradients on the normal equations, with a column for each regression."""

    weights: Floats
    residual: Floats
    direction: Floats


def ridge_over_bands(
    call: Call,
    bands: Sequence[Deferred[csc_array]],
    bounds: Ints,
    problem: Problem,
    differences: Sequence[Deferred[csc_array]] = (),
) -> Deferred[Linear]:
    """The `Linear` of a matrix whose bands start at the rows `bounds`."""
    pairs = list(zip_longest(bands, differences))
    folds: Ints = np.full(len(problem.labels), NO_FOLD, np.int8)
    for fold, left_out in enumerate(inner_folds(problem.labels, problem.units)):
        folds[left_out] = fold
    linear = _with_folds_held_out(call, pairs, bounds, problem, folds)
    if problem.label_folds is None:
        return linear
    folds = problem.label_folds[problem.labels]
    return call(_with_left_out, linear, _with_folds_held_out(call, pairs, bounds, problem, folds))


def _with_left_out(linear: Linear, by_label: Linear) -> Linear:
    return linear._replace(left_out=by_label.held_out)


def _with_folds_held_out(
    call: Call,
    bands: Sequence[tuple[Deferred[csc_array], Deferred[csc_array]]],
    bounds: Ints,
    problem: Problem,
    folds: Ints,
) -> Deferred[Linear]:
    labels, count = problem.labels, len(problem.support)
    held, scored = np.flatnonzero(folds != NO_FOLD), np.zeros(len(labels), bool)
    scored[held[rows_in_turn(problem.units[held], labels[held], MOST_HELD_OUT)]] = True
    parts = [
        call(_with_rows, *band, labels[first:stop], folds[first:stop], scored[first:stop])
        for band, (first, stop) in zip(bands, pairwise(bounds), strict=True)
    ]
    fits = np.arange(folds.max() + 2)  # The last fit leaves out no row.
    sizes = np.array([np.bincount(labels[folds != fit], minlength=count) for fit in fits])
    at_once, solved = max(_COLUMNS_AT_ONCE // len(fits), 1), []
    for chosen in np.split(np.arange(count), range(at_once, count, at_once)):
        fit, label = np.repeat(fits, len(chosen)), np.tile(chosen, len(fits))
        rows = sizes.sum(axis=1)[fit]
        shares = sizes[fit, label] / rows
        columns = _Columns(label, fit, rows.astype(np.float32), shares.astype(np.float32))
        solved.append(_solve(call, parts, columns, 1 / problem.cost))
    return call(_side_by_side, solved, np.flatnonzero(scored), with_last_fit(folds))


def _with_rows(
    matrix: csc_array, differences: csc_array | None, labels: Ints, folds: Ints, scored: Flags
) -> _Rows:
    return _Rows(matrix, differences, labels, folds, scored)


def _solve(
    call: Call, bands: list[Deferred[_Rows]], columns: _Columns, penalty: float
) -> Deferred[tuple[Floats, ...]]:
    def total(function: Callable[..., Floats], *arguments: Deferred[Linear]) -> Deferred[Floats]:
        return reduced(call, summed, [call(function, band, columns, *arguments) for band in bands])

    means, residual = total(_share_of_means), total(_first_residual)
    state = call(_first_state, residual)
    for _ in range(_STEPS):
        image = total(_image, call(_centred_direction, state, means))
        state = call(_stepped, state, image, penalty)
    linear = call(_solution, state, means, columns)
    scores = [call(_held_out_scores, band, linear, columns) for band in bands]
    return call(_of_all_rows, linear, reduced(call, concatenated, scores), columns)


def _used(band: _Rows, columns: _Columns) -> Flags:
    return np.not_equal.outer(band.folds, columns.folds)


def _share_of_means(band: _Rows, columns: _Columns) -> Floats:
    """The mean of the rows used is taken from each of them, so that the intercept is free."""
    return transposed_times([(band.matrix, _used(band, columns) / columns.rows)])


def _first_residual(band: _Rows, columns: _Columns) -> Floats:
    """The sum of the rows used, times their centred targets."""
    centred = np.equal.outer(band.labels, columns.labels) - columns.shares
    return transposed_times([(band.matrix, centred * _used(band, columns))])


def _first_state(residual: Floats) -> _State:
    return _State(np.zeros_like(residual), residual, residual)


def _centred_direction(state: _State, means: Floats) -> Linear:
    return Linear(state.direction, -_dot(means, state.direction))


def _image(band: _Rows, columns: _Columns, direction: Linear) -> Floats:
    """A band's part of (XᵀX + RᵀR)d, where X is the centred rows that each column uses."""
    used = _used(band, columns)
    scores = times(band.matrix, direction.weights) + direction.intercept
    pairs: list[tuple[csc_array, Floats]] = [(band.matrix, scores * used)]
    if band.differences is not None:
        pairs.append((band.differences, times(band.differences, direction.weights) * used))
    return transposed_times(pairs)


def _stepped(state: _State, image: Floats, penalty: float) -> _State:
    weights, residual, direction = state
    size = _dot(residual, residual)
    step = size / (_dot(direction, image) + np.float32(penalty) * _dot(direction, direction))
    residual = _plus(_plus(residual, -step, image), -step * np.float32(penalty), direction)
    turn = _dot(residual, residual) / size
    return _State(_plus(weights, step, direction), residual, _plus(residual, turn, direction))


def _plus(left: Floats, factors: Floats, right: Floats) -> Floats:
    """`left + factors * right`, with one new array where that would make two."""
    total: Floats = right * factors
    total += left
    return total


def _dot(left: Floats, right: Floats) -> Floats:
    """The inner product of each column."""
    sums = np.full(left.shape[1], _TINY)
    left, right = (np.require(side, np.float32, ["C", "W"]) for side in (left, right))
    _add_products(left, right, sums)
    return sums.astype(np.float32)


@kernel
def _add_products(left: Floats, right: Floats, sums: Floats) -> None:
    for row in range(len(left)):
        for column in range(len(sums)):
            sums[column] += left[row, column] * right[row, column]


def _solution(state: _State, means: Floats, columns: _Columns) -> Linear:
    return Linear(state.weights, columns.shares - _dot(means, state.weights))


def _held_out_scores(band: _Rows, linear: Linear, columns: _Columns) -> Floats:
    scores = (times(band.matrix, linear.weights) + linear.intercept)[band.scored]
    by_fit = scores.reshape(
        len(scores), columns.folds[-1] + 1, np.count_nonzero(columns.folds == 0)
    )
    return np.asarray(by_fit[np.arange(len(scores)), band.folds[band.scored]], float)


def _of_all_rows(linear: Linear, scores: Floats, columns: _Columns) -> tuple[Floats, ...]:
    last = columns.folds == columns.folds[-1]
    return linear.weights[:, last], linear.intercept[last], scores


def _side_by_side(solved: list[tuple[Floats, ...]], scored: Ints, parts: Ints) -> Linear:
    weights, intercept, scores = map(np.hstack, zip(*solved, strict=True))
    return Linear(weights, intercept, HeldOut(scored, scores, parts))
