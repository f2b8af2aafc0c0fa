"""Samples of text as the reference sees them: their cosines, their typicality, and the evidence.

All that is learnt comes from the reference's samples, so no other sample affects a result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from nld_dask.base.arrays import Floats, Ints, membership, numbers_in
from nld_dask.stats.evenness import evenness
from nld_dask.stats.gram import gram
from nld_dask.stats.similarity import cosines, fit_shrinkage

LEAST_TYPICALITY = -3.5
DOUBTFUL_TYPICALITY = -0.5
"""Below this, a pair that is more alike than one writer's works may share only its genre."""

_LEAST_SAMPLES, _PRIOR_SQUARES = 2, 10
_RARITY = 0.3
"""The power of the inverse document frequency. At 1, rare features drown the steady habits."""


class Space:
    """Some samples, of which those in the rows `fitted` are the reference's, by these writers."""

    def __init__(
        self, counts: Sequence[csr_array], weights: Sequence[float], fitted: Ints, writers: Ints
    ) -> None:
        families = [
            _weighted(it, fitted, writers) * own for it, own in zip(counts, weights, strict=True)
        ]
        self._vectors, self._fitted = hstack(families, "csr"), fitted
        plain = gram(self._vectors)
        left = plain[:, fitted]
        self._shrinkage = fit_shrinkage(left[fitted], writers)
        products = self._shrinkage.products(plain, left, left)
        self._squares = products.diagonal()
        self.cosines = cosines(products, self._squares, self._squares)
        towards_mean = left.mean(axis=1) / np.sqrt(left[fitted].mean())
        coverage = sum(_coverage(it, fitted) for it in counts)
        self.familiarity: Floats = np.column_stack([towards_mean, coverage])
        """Two measures of how much each sample is like the reference."""

    def contributions(self, known: Ints, questioned: Ints) -> Floats:
        """Each feature's part in the mean cosine between two sets of samples."""
        (left, shrunk_left), (right, shrunk_right) = map(self._mean_of, (known, questioned))
        return np.asarray((left * shrunk_right + right * shrunk_left) / 2)

    def _mean_of(self, rows: Ints) -> tuple[Floats, Floats]:
        """The mean of some centred unit vectors, and the same times (I + RᵀR / λ)^-1."""
        reference, directions = self._vectors[self._fitted], self._shrinkage.directions
        shares = 1 / np.sqrt(self._squares[rows]) / len(rows)
        mean = shares @ self._vectors[rows] - shares.sum() * reference.mean(axis=0)
        return mean, mean - (directions @ (directions.T @ (reference @ mean))) @ reference


def _weighted(counts: csr_array, fitted: Ints, writers: Ints) -> csr_array:
    """One family's vectors, of unit length, over the features that two fitted samples have."""
    reference, size = counts[fitted], len(fitted)
    frequency = np.bincount(reference.indices, minlength=counts.shape[1])
    kept = np.flatnonzero(frequency >= _LEAST_SAMPLES)
    frequency, total = frequency[kept], reference.sum(axis=0, dtype=float)[kept]
    values = counts[:, kept].astype(float)
    values.data = 1 + np.log(values.data)
    rarity = (np.log((1 + size) / (1 + frequency)) + 1) ** _RARITY
    scale = rarity * evenness(frequency, total, size) * _variance_ratio(values[fitted], writers)
    values.data *= scale[values.indices]
    unit = _of_unit_length(values)
    return csr_array((unit.data, kept[unit.indices], unit.indptr), shape=counts.shape)


def _coverage(counts: csr_array, fitted: Ints) -> Floats:
    """The share of each sample's counts that the reference knows, in units of its spread there."""
    is_known = np.bincount(counts[fitted].indices, minlength=counts.shape[1]) >= _LEAST_SAMPLES
    shares = counts @ is_known.astype(float) / np.maximum(counts.sum(axis=1, dtype=float), 1)
    return np.asarray(shares / max(shares[fitted].std(), 1e-3))


def _variance_ratio(values: csr_array, writers: Ints) -> Floats:
    """Each feature's variance over its variance within writers. It is near 1 for a rare one."""
    typical = np.sqrt((values * values).sum(axis=1)).mean()
    values, size = _of_unit_length(values) * typical, len(writers)
    _, writer, sizes = np.unique(writers, return_inverse=True, return_counts=True)
    squares, sums = (values * values).sum(axis=0), membership(writer) @ values
    overall = squares - np.square(values.sum(axis=0)) / size
    within = (squares - (1 / sizes) @ (sums * sums)) * (size - 1) / max(size - len(sizes), 1)
    return np.asarray((overall + _PRIOR_SQUARES) / (within + _PRIOR_SQUARES))


def _of_unit_length(values: csr_array) -> csr_array:
    lengths = np.repeat(np.sqrt((values * values).sum(axis=1)), np.diff(values.indptr))
    return csr_array((values.data / lengths, values.indices, values.indptr), shape=values.shape)


class Norm(NamedTuple):
    """The familiarity that samples of the reference's kind have, which grows with their length."""

    slope: Floats
    intercept: Floats
    spread: Floats

    def typicality(self, familiarity: Floats, words: Floats) -> Floats:
        """How many standard deviations above the usual each sample is, by the lower measure."""
        usual = np.outer(np.log(words), self.slope) + self.intercept
        return np.asarray(((familiarity - usual) / self.spread).min(axis=1))


def fit_norm(familiarity: Floats, words: Floats) -> Norm:
    """Fit the norm to samples by writers who were held out."""
    lengths = np.log(words) - np.log(words).mean()
    # The small ridge keeps the slope near zero where all samples are of much the same length.
    slope = lengths @ familiarity / (lengths @ lengths + 0.1)
    rest = familiarity - np.outer(np.log(words), slope)
    return Norm(slope, rest.mean(axis=0), np.maximum(rest.std(axis=0), 1e-9))


class RatioEvidence(NamedTuple):
    """A pair's log10 ratio, before it is bounded, is the baseline plus the contributions."""

    features: pa.Table
    """Each one's `family`, `feature` and `contribution`; its `known_count`, `questioned_count`
    and `reference_count`; and how many `reference_writers` use it."""
    baseline: float
    """The log10 ratio of two texts whose departures from the reference's mean are unrelated."""
    known_words: int
    questioned_words: int
    reference_words: int
    reference_writers: int

    def sums(self) -> dict[tuple[bool, bool], tuple[int, float]]:
        """The features and their total, by whether the known and the questioned text have them."""
        known, questioned, parts = (
            numbers_in(self.features[name])
            for name in ("known_count", "questioned_count", "contribution")
        )
        return {
            (in_known, in_questioned): (int(own.sum()), float(parts[own].sum()))
            for in_known in (True, False)
            for in_questioned in (True, False)
            for own in [((known > 0) == in_known) & ((questioned > 0) == in_questioned)]
        }
