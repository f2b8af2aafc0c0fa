"""The inner products of all pairs of rows, with which a few long rows are cheap to fit."""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.arrays import Floats

MOST_ROWS = 4000
"""Work with these products grows with the cube of the rows, so more take another path."""

# Above this share of rows, a dense product of a column is quicker than a sparse one.
_DENSE_SHARE = 0.04
_COLUMNS_AT_ONCE = 2048


def gram(matrix: csr_array) -> Floats:
    columns = matrix.tocsc()
    common = np.diff(columns.indptr) > _DENSE_SHARE * matrix.shape[0]
    rare, dense = columns[:, np.flatnonzero(~common)], np.flatnonzero(common)
    products: Floats = (rare.tocsr() @ rare.T).toarray().astype(np.float64)
    for start in range(0, len(dense), _COLUMNS_AT_ONCE):
        part = columns[:, dense[start : start + _COLUMNS_AT_ONCE]].toarray()
        products += part @ part.T
    return products
