"""Samples of text as the reference sees them: their cosines, and each feature's part in those.

All that is learnt comes from the reference's samples, so no other sample affects a result.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.verify.trials import Names
from nld_dask.base.arrays import Floats, Ints, membership
from nld_dask.stats.evenness import evenness
from nld_dask.stats.gram import gram
from nld_dask.stats.register import fit_register
from nld_dask.stats.similarity import cosines, fit_shrinkage

_LEAST_SAMPLES = 2
"""A feature is read if so many of the reference's samples have it."""

_PRIOR_SQUARES = 10
_RARITY = 0.3
"""The power of the inverse document frequency. At 1, rare features drown the steady habits."""


class Space:
    """Some samples of these genres. The first are the reference's, by these writers.

    The counts are those of each weighted family, and last those of the register's tokens.
    """

    def __init__(
        self, counts: Sequence[csr_array], weights: Sequence[float], writers: Ints, genres: Names
    ) -> None:
        size, genre = len(writers), np.unique(genres, return_inverse=True)[1]
        *self.counts, self._tokens = counts
        self.cohort = genres[:size]
        """The genres of the reference's samples."""
        families = [
            _weighted(family, writers) * weight
            for family, weight in zip(self.counts, weights, strict=True)
        ]
        self._vectors, self._genre = hstack(families, "csr"), genre
        self._means = membership(genre[:size], weights=1 / np.bincount(genre[:size])[genre[:size]])
        plain = gram(self._vectors)
        with_means = plain[:, :size] @ self._means.T
        among_means = self._means @ with_means[:size]
        # These are the inner products of the samples, each less its genre's mean.
        plain += among_means[genre][:, genre] - with_means[:, genre] - with_means[:, genre].T
        self._shrinkage = fit_shrinkage(plain[:size, :size], writers)
        products = self._shrinkage.products(plain[size:], plain[size:, :size], plain[:, :size])
        along = self._shrinkage.along(plain[:, :size])
        self._squares = plain.diagonal() - np.square(along).sum(axis=1)
        self.cosines = cosines(products, self._squares[size:], self._squares)
        """A row for each sample that is not the reference's, and a column for every sample."""
        self._towards_means = with_means / np.sqrt(among_means.diagonal())

    def familiarity(self) -> Floats:
        """Three measures of how much each other sample is like the reference's of its genre.

        They are how far it reaches in the direction of their mean, how many of its counts are of
        features that the reference has, and its nearness of register.
        """
        size, genre = len(self.cohort), self._genre
        unknown, total, nearness = np.zeros((3, len(genre)))
        for family in self.counts:
            frequency = np.bincount(family[:size].indices, minlength=family.shape[1])
            unknown += family @ (frequency < _LEAST_SAMPLES).astype(float)
            total += family.sum(axis=1, dtype=float)
        for rows in (np.flatnonzero(genre == one) for one in np.unique(genre[size:])):
            register = fit_register(self._tokens[rows[rows < size]])
            nearness[rows] = -register.distances(self._tokens[rows])
        towards_mean = self._towards_means[np.arange(len(genre)), genre]
        coverage = -np.sqrt(unknown / np.maximum(total, 1))
        return np.column_stack([towards_mean, coverage, nearness])[size:]

    def contributions(self, known: Ints, questioned: Ints) -> Floats:
        """Each feature's part in the mean cosine between two sets of rows."""
        (left, shrunk_left), (right, shrunk_right) = map(self._mean_of, (known, questioned))
        return np.asarray((left * shrunk_right + right * shrunk_left) / 2)

    def _mean_of(self, rows: Ints) -> tuple[Floats, Floats]:
        """The mean of some centred unit vectors, and the same times (I + RᵀR / λ)^-1."""
        size = self._means.shape[1]
        rows, reference = rows + size, self._vectors[:size]
        shares = 1 / np.sqrt(self._squares[rows]) / len(rows)
        mean = shares @ self._vectors[rows] - shares @ self._means[self._genre[rows]] @ reference
        directions = self._shrinkage.directions
        directions = directions - self._means.T @ (membership(self._genre[:size]) @ directions)
        return mean, mean - (directions @ (directions.T @ (reference @ mean))) @ reference


def _weighted(counts: csr_array, writers: Ints) -> csr_array:
    """One family's vectors, of unit length, over the features that the reference has."""
    size = len(writers)
    reference = counts[:size]
    frequency = np.bincount(reference.indices, minlength=counts.shape[1])
    kept = np.flatnonzero(frequency >= _LEAST_SAMPLES)
    frequency, total = frequency[kept], reference.sum(axis=0, dtype=float)[kept]
    values = counts[:, kept].astype(float)
    values.data = 1 + np.log(values.data)
    rarity = (np.log((1 + size) / (1 + frequency)) + 1) ** _RARITY
    scale = rarity * evenness(frequency, total, size) * _variance_ratio(values[:size], writers)
    values.data *= scale[values.indices]
    unit = _of_unit_length(values)
    return csr_array((unit.data, kept[unit.indices], unit.indptr), shape=counts.shape)


def _variance_ratio(values: csr_array, writers: Ints) -> Floats:
    """Each feature's variance over its variance within writers. It is near 1 for a rare one."""
    typical = np.sqrt(values.power(2).sum(axis=1)).mean()
    values, size = _of_unit_length(values) * typical, len(writers)
    _, writer, sizes = np.unique(writers, return_inverse=True, return_counts=True)
    squares, sums = values.power(2).sum(axis=0), membership(writer) @ values
    overall = squares - np.square(values.sum(axis=0)) / size
    within = (squares - (1 / sizes) @ (sums * sums)) * (size - 1) / max(size - len(sizes), 1)
    return np.asarray((overall + _PRIOR_SQUARES) / (within + _PRIOR_SQUARES))


def _of_unit_length(values: csr_array) -> csr_array:
    lengths = np.repeat(np.sqrt(values.power(2).sum(axis=1)), np.diff(values.indptr))
    return csr_array((values.data / lengths, values.indices, values.indptr), shape=values.shape)
