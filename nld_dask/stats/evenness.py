"""The weight against features that come in bursts, as names and topics do."""

import numpy as np

from nld_dask.base.arrays import Floats, Ints

_LENGTHS_TRIED = 16


def evenness(frequency: Ints, totals: Floats, rows: int, words: Floats | None = None) -> Floats:
    """The rows that have each feature, as a share of those that would by chance, up to 1.

    `frequency` is how many of the rows have each feature, and `totals` is its count in all of
    them. The rows are taken to be of one length, unless `words` gives each one's.
    """
    shares = np.array([1 / rows])
    if words is not None:
        shares = (
            np.quantile(words, (np.arange(_LENGTHS_TRIED) + 0.5) / _LENGTHS_TRIED) / words.sum()
        )
    by_chance = -rows * np.mean([np.expm1(-share * totals) for share in shares], axis=0)
    return np.asarray(np.minimum(frequency / np.maximum(by_chance, 1e-12), 1))
