"""Burrows's Delta and Cosine Delta, as stylo computes them, for comparison."""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats
from nld_dask.stats.similarity import cosines

DELTAS = {"cosine_delta": "Cosine Delta", "burrows_delta": "Burrows’s Delta"}


def deltas(counts: csr_array, tokens: Floats) -> dict[str, Floats]:
    """Each of `DELTAS`, from the texts' counts of the commonest words, and of all words."""
    from scipy.spatial.distance import pdist, squareform

    rates = counts.toarray() / np.maximum(tokens, 1)[:, None]
    spread = rates.std(axis=0, ddof=1)
    scores = (rates - rates.mean(axis=0))[:, spread > 1e-12] / spread[spread > 1e-12]
    burrows = squareform(pdist(scores, "cityblock")) / max(scores.shape[1], 1)
    squares = np.square(scores).sum(axis=1)
    cosine = 1 - cosines(scores @ scores.T, squares, squares)
    return {"cosine_delta": np.where(burrows > 0, cosine.clip(0), 0), "burrows_delta": burrows}
