"""How far a text's register lies from that of some reference texts.

Genres differ in how much they use the commonest function words, tags and marks, and differ in them
far more than one genre's writers do. The distance is Mahalanobis's over the square roots of those
rates, with the covariance of Ledoit and Wolf (2004), which holds up when the texts are few.

A fitted text lies nearer than a new one, and a short text further than a long one. So judge a
distance by its z-score in a `LengthNorm` that was fitted to texts of held-out writers.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats, Ints

_MARKERS, _TINY = 60, 1e-12


class Register(NamedTuple):
    """The rates that some reference texts have, and how those vary together."""

    columns: Ints
    """The most widespread tokens, as columns of the counts."""
    mean: Floats
    precision: Floats

    def distances(self, counts: csr_array) -> Floats:
        """The logarithm of each row's squared distance. The columns are those that were fitted."""
        centred = _root_rates(counts, self.columns) - self.mean
        return np.asarray(np.log(((centred @ self.precision) * centred).sum(axis=1) + _TINY))


def fit_register(counts: csr_array) -> Register:
    """Fit to a row for each text, which counts its single function words, tags and marks.

    `FunctionNgrams(longest=1, endings=False)` gives such counts.
    """
    from sklearn.covariance import ledoit_wolf

    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    columns = np.lexsort((-counts.sum(axis=0), -frequency))[: min(_MARKERS, (frequency > 0).sum())]
    rates = _root_rates(counts, columns)
    covariance = ledoit_wolf(rates)[0] + _TINY * np.eye(len(columns))
    return Register(columns, rates.mean(axis=0), np.linalg.inv(covariance))


def _root_rates(counts: csr_array, columns: Ints) -> Floats:
    totals = np.maximum(counts.sum(axis=1, dtype=float), 1)
    return np.asarray(np.sqrt(counts[:, columns].toarray() / totals[:, None]))


class LengthNorm(NamedTuple):
    """The values that some measures usually have, as a line in the logarithm of a text's length."""

    slope: Floats
    intercept: Floats
    spread: Floats

    def z_scores(self, values: Floats, words: Floats) -> Floats:
        """How many standard deviations above the usual each value is, for a text of its length."""
        usual = np.multiply.outer(np.log(words), self.slope) + self.intercept
        return np.asarray((values - usual) / self.spread)


def fit_length_norm(values: Floats, words: Floats) -> LengthNorm:
    """Fit to a value, or a row of values, for each of some texts of these lengths."""
    lengths = np.log(words) - np.log(words).mean()
    # The small ridge keeps the slope near zero where all texts are of much the same length.
    slope = lengths @ values / (lengths @ lengths + 0.1)
    rest = values - np.multiply.outer(np.log(words), slope)
    return LengthNorm(slope, rest.mean(axis=0), np.maximum(rest.std(axis=0), 1e-9))
