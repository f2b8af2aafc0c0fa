"""How much the fragments of a grammar repeat one another (Swanson and Charniak 2012)."""

import numpy as np
from scipy.sparse import csr_array

_FRAGMENTS_AT_ONCE = 1024


def redundancy(sentences: csr_array) -> float | None:
    """The mean, over pairs of fragments, of the normalised PMI of occurring in one sentence.

    `sentences` counts each fragment (column) in each sentence (row). A pair that never meets has
    -1, and one that is in every sentence has 1. With no pair there is no mean.
    """
    total, fragments = sentences.shape
    if fragments < 2:
        return None
    occurs = (sentences > 0).astype(np.int32)
    by_fragment = occurs.T.tocsr()
    log_share = np.log(np.maximum(np.diff(by_fragment.indptr), 1) / total)
    above_least = 0.0
    for first in range(0, fragments, _FRAGMENTS_AT_ONCE):
        together = (by_fragment[first : first + _FRAGMENTS_AT_ONCE] @ occurs).tocoo()
        once = together.row + first < together.col
        log_joint = np.log(together.data[once] / total)
        pmi = log_joint - log_share[together.row[once] + first] - log_share[together.col[once]]
        above_least += (
            1 + np.divide(pmi, -log_joint, np.ones(len(pmi)), where=log_joint < 0)
        ).sum()
    return float(above_least / (fragments * (fragments - 1) / 2) - 1)
