"""A Poisson regression of each feature's counts on the label and the covariates.

A document's expected count is its words, times its label's rate, times exp(pattern · effects). The
words times that last factor are its *exposure*. The labels' rates have a closed form, so Newton's
method runs on the effects alone, for many features at once, and needs only totals of the counts.

The fit adds one use to each feature, spread evenly over all the words. Without it, a rare feature's
effects are often infinite, and so are the exposures that they give.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.contrast.covariates import Design, differences
from nld_dask.base.arrays import Floats
from nld_dask.stats.contrast import Usage

_RIDGE = 1e-4
"""Settles the effects of columns that repeat one another."""
_MOST_STEPS, _LONGEST_STEP, _CONVERGED = 60, 3, 1e-7
_NUMBERS_AT_ONCE = 500_000


class Effects(NamedTuple):
    """The covariates' fitted effects. Both arrays have a row for each feature."""

    coefficients: Floats
    variance: Floats
    """For each label, the Poisson variance that the effects' errors add to its log ratio."""


def blocks(features: int, numbers_each: int) -> Iterator[slice]:
    """Runs of features, few enough for their arrays to stay small."""
    size = max(_NUMBERS_AT_ONCE // numbers_each, 1)
    return (slice(first, first + size) for first in range(0, features, size))


def fitted(design: Design, totals: csr_array, share: int, shares: int) -> Effects:
    """The effects for one share of the features.

    `totals` has a column for each feature: its count in each label, and then the sum of its counts
    times each column of the design.
    """
    first, stop = (totals.shape[1] * at // shares for at in (share, share + 1))
    by_feature = totals[:, first:stop].T.tocsr()
    patterns, width = design.patterns.shape
    labels = totals.shape[0] - width
    effects = Effects(np.zeros((stop - first, width)), np.zeros((stop - first, labels), np.float32))
    if width:
        model = PoissonModel(design)
        for block in blocks(stop - first, patterns + width * (width + labels)):
            counts, sums = np.hsplit(by_feature[block].toarray(), [labels])
            effects.coefficients[block], effects.variance[block] = model.fit(counts, sums)
    return effects


def all_effects(parts: list[Effects]) -> Effects:
    return Effects(*map(np.concatenate, zip(*parts, strict=True)))


def usage_of(counts: csr_array, words: csr_array, patterns: Floats, effects: Effects) -> Usage:
    """Sum over writers, given each one's counts, and each one's words in each of some patterns."""
    by_pattern, together = (words.T @ counts).tocsc(), words.T @ words
    products, exposure, square_exposure = np.zeros((3, counts.shape[1]))
    for block in blocks(counts.shape[1], len(patterns)):
        factors = np.exp(patterns @ effects.coefficients[block].T)
        products[block] = (by_pattern[:, block].toarray() * factors).sum(axis=0)
        exposure[block] = words.sum(axis=0) @ factors
        square_exposure[block] = (together @ factors * factors).sum(axis=0)
    sums = counts.sum(axis=0), (counts > 0).sum(axis=0), counts.power(2).sum(axis=0)
    return Usage(*sums, products, exposure, square_exposure, counts.shape[0], float(words.sum()))


class _State(NamedTuple):
    """The likelihood of some features at given effects, with the labels' rates at their best."""

    likelihood: Floats
    gradient: Floats
    information: Floats
    exposures: Floats
    """By feature and label."""
    means: Floats
    """By feature, column and label: the mean pattern, weighted by exposure."""


class PoissonModel:
    """The regression of one design, for any features' totals."""

    def __init__(self, design: Design) -> None:
        self._design, self._words = design, design.words()
        self._patterns = csr_array(design.patterns)
        self._ridge = _RIDGE * np.eye(design.patterns.shape[1])
        self._by_label, self._by_column = (
            hstack([matrix.multiply(column[:, None]) for column in design.patterns.T]).T.tocsr()
            for matrix in (self._words.T, self._patterns)
        )
        self._by_label.eliminate_zeros()
        self._by_column.eliminate_zeros()

    @cached_property
    def rank(self) -> int:
        """How many effects are fitted, with a constant."""
        patterns = self._design.patterns
        return int(np.linalg.matrix_rank(patterns - patterns.mean(axis=0))) + 1

    def fit(self, counts: Floats, sums: Floats) -> Effects:
        """The effects once one more use is spread over all the words."""
        shares = self._words / self._words.sum()
        counts, sums = counts + shares.sum(axis=1), sums + shares.sum(axis=0) @ self._patterns
        best, state = self.maximise(counts, sums)
        apart = differences(state.means, state.exposures[:, None], self._design.reference)
        return Effects(best, (apart * np.linalg.solve(state.information, apart)).sum(axis=1))

    def maximise(self, counts: Floats, sums: Floats) -> tuple[Floats, _State]:
        """The likeliest effects. Each feature stops when it has converged, whatever the rest do."""
        best, step = np.zeros(sums.shape), np.zeros(sums.shape)
        likelihood, active = np.full(len(sums), -np.inf), np.arange(len(sums))
        for _ in range(_MOST_STEPS):
            state = self._state(best[active] + step[active], counts[active], sums[active])
            is_better = state.likelihood >= likelihood[active]
            better, gradient = active[is_better], state.gradient[is_better]
            best[better] += step[better]
            likelihood[better] = state.likelihood[is_better]
            newton = np.linalg.solve(state.information[is_better], gradient[..., None])[..., 0]
            step[active[~is_better]] /= 2
            step[better] = newton / np.maximum(abs(newton).max(1, keepdims=True) / _LONGEST_STEP, 1)
            is_done = np.zeros(len(active), bool)
            is_done[is_better] = (newton * gradient).sum(axis=1) < _CONVERGED
            if not len(active := active[~is_done]):
                break
        return best, self._state(best, counts, sums)

    def _state(self, effects: Floats, counts: Floats, sums: Floats) -> _State:
        features, width = effects.shape
        factors = np.exp(self._patterns @ effects.T)
        exposures = (self._words @ factors).T
        means = (self._by_label @ factors).T.reshape(features, width, -1) / exposures[:, None]
        expected = factors * (self._words.T @ (counts / exposures).T)
        squares = (self._by_column @ expected).T.reshape(features, width, width)
        weighted = means * counts[:, None]
        gain = (effects * (sums - _RIDGE / 2 * effects)).sum(axis=1)
        return _State(
            gain - (counts * np.log(exposures)).sum(axis=1),
            sums - weighted.sum(axis=2) - _RIDGE * effects,
            squares - weighted @ means.transpose(0, 2, 1) + self._ridge,
            exposures,
            means,
        )
