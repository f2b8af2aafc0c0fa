"""Products of a large sparse matrix with a few dozen dense columns, as the ridge takes them.

scipy has the same products, but makes no use of the processor's vector units, and gives a new
result for each matrix where many are to be summed.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array

from nld_dask.base.arrays import Floats
from nld_dask.base.jit import LANES, add_scaled_row, kernel
from nld_dask.stats.gram import Compressed, compressed


def times(matrix: csc_array, weights: Floats) -> Floats:
    """`matrix @ weights`, for at most `LANES` columns of weights."""
    scores = np.zeros((matrix.shape[0], LANES), np.float32)
    _add_times(compressed(matrix), _checked(weights, matrix.shape[1]), scores)
    return scores[:, : weights.shape[1]]


def transposed_times(pairs: Sequence[tuple[csc_array, Floats]]) -> Floats:
    """The sum of `matrix.T @ scores` over some pairs, for at most `LANES` columns of scores."""
    total = np.zeros((pairs[0][0].shape[1], pairs[0][1].shape[1]), np.float32)
    for matrix, scores in pairs:
        padded = np.zeros((matrix.shape[0], LANES), np.float32)
        padded[:, : total.shape[1]] = scores
        _add_transposed_times(compressed(matrix), padded, _checked(total, matrix.shape[1]))
    return total


def _checked(dense: Floats, rows: int) -> Floats:
    if len(dense) != rows or dense.shape[1] > LANES:
        raise ValueError(f"expected {rows} rows of at most {LANES} columns, not {dense.shape}")
    return np.require(dense, np.float32, ["C", "W"])


@kernel
def _add_times(columns: Compressed, weights: Floats, scores: Floats) -> None:
    starts, rows, values = columns
    lanes = np.zeros((1, LANES), np.float32)
    for feature in range(len(weights)):
        if starts[feature] < starts[feature + 1]:
            for lane in range(weights.shape[1]):
                lanes[0, lane] = weights[feature, lane]
            for entry in range(starts[feature], starts[feature + 1]):
                add_scaled_row(scores, rows[entry], lanes, 0, values[entry])


@kernel
def _add_transposed_times(columns: Compressed, scores: Floats, total: Floats) -> None:
    starts, rows, values = columns
    lanes = np.zeros((1, LANES), np.float32)
    for feature in range(len(total)):
        if starts[feature] < starts[feature + 1]:
            for lane in range(LANES):
                lanes[0, lane] = 0
            for entry in range(starts[feature], starts[feature + 1]):
                add_scaled_row(lanes, 0, scores, rows[entry], values[entry])
            for lane in range(total.shape[1]):
                total[feature, lane] += lanes[0, lane]
