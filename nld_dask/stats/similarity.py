"""How alike two texts are, once what varies within one writer is discounted.

Both steps come from speaker verification: within-class covariance normalisation, and symmetric
normalisation of scores against a cohort. They need only inner products, so their cost does not grow
with the number of features.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats, Ints

_RIDGE = 0.03
_TINY = 1e-12


class Shrinkage(NamedTuple):
    """The map from x to (I + RᵀR / λ)^-½ (x - m), in terms of the texts that it was fitted on.

    m is the mean of those texts, and R has each of them less its own writer's mean. The methods
    know a text by its inner products with those texts, which are a row of `left` or `right`.
    """

    with_mean: Floats
    """Each fitted text's inner product with m."""
    directions: Floats
    """A column for each direction that is shrunk, as a weighted sum of the fitted texts."""

    def along(self, left: Floats) -> Floats:
        """How far each text, less m, reaches in each direction."""
        return np.asarray((left - self.with_mean) @ self.directions)

    def products(self, plain: Floats, left: Floats, right: Floats) -> Floats:
        """The mapped inner products of two sets of texts, from their plain ones."""
        centred = plain - left.mean(axis=1)[:, None] - right.mean(axis=1) + self.with_mean.mean()
        return np.asarray(centred - self.along(left) @ self.along(right).T)


def fit_shrinkage(gram: Floats, writers: Ints, ridge: float = _RIDGE) -> Shrinkage:
    """Fit the map to the inner products of some texts, given the number of each one's writer.

    λ is `ridge` times the mean squared length of a centred text, so a smaller one shrinks more.
    A writer with one text only moves the mean.
    """
    from scipy.linalg import cholesky, solve_triangular

    gram = np.asarray(gram, float)
    with_mean = gram.mean(axis=1)
    penalty = max(ridge * (gram.diagonal().mean() - with_mean.mean()), _TINY)
    contrasts = _within_writer_contrasts(writers)
    residuals = contrasts @ (contrasts @ gram).T
    # By Woodbury's identity, (I + RᵀR / λ)^-1 is I - Rᵀ (λI + RRᵀ)^-1 R.
    factor = cholesky(residuals + penalty * np.eye(len(residuals)), lower=True)
    return Shrinkage(with_mean, solve_triangular(factor, contrasts.toarray(), lower=True).T)


def _within_writer_contrasts(writers: Ints) -> csr_array:
    """Helmert's contrasts: orthonormal rows that span each writer's texts less their mean."""
    from scipy.linalg import helmert
    from scipy.sparse import block_diag

    order = np.argsort(writers, kind="stable")
    blocks = [helmert(size) for size in np.unique(writers, return_counts=True)[1]]
    return csr_array(block_diag(blocks, format="csc")[:, np.argsort(order)])


def cosines(products: Floats, left_squares: Floats, right_squares: Floats) -> Floats:
    """Cosines from inner products and squared lengths. A text of no length has a cosine of 0."""
    left, right = (np.sqrt(np.maximum(squares, _TINY)) for squares in (left_squares, right_squares))
    return np.asarray(products / left[:, None] / right)


class Cohort(NamedTuple):
    """The mean and standard deviation of each of some texts' scores against other writers."""

    mean: Floats
    spread: Floats


def cohort_of(scores: Floats) -> Cohort:
    """`scores` has a row for each text, and a column for each text by another writer."""
    return Cohort(scores.mean(axis=1), np.maximum(scores.std(axis=1), _TINY))


def normalised(scores: Floats, rows: Cohort, columns: Cohort) -> Floats:
    """The mean of two z-scores of each score: in its row's cohort, and in its column's."""
    by_row = (scores - rows.mean[:, None]) / rows.spread[:, None]
    return np.asarray((by_row + (scores - columns.mean) / columns.spread) / 2)
