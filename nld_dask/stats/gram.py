"""The Gram matrix of sparse rows, on which a small fit spends most of its time."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csc_array, csr_array

from nld_dask.base.arrays import Flags, Floats, Ints
from nld_dask.base.jit import kernel

# Above this share of rows, a dense product of a column is quicker than a sparse one.
_DENSE_SHARE = 0.12
_COLUMNS_AT_ONCE = 2048

Compressed = tuple[Ints, Ints, Floats]
"""A sparse matrix by rows or by columns: where each starts, and its entries' places and values."""


def compressed(matrix: csr_array | csc_array, precision: DTypeLike = np.float32) -> Compressed:
    """A matrix's arrays in the one form that the kernels are compiled for."""
    return (
        np.require(matrix.indptr, np.int64, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, precision, ["C", "W"]),
    )


def gram(matrix: csr_array, other: csr_array | None = None) -> Floats:
    """The inner products of all pairs of rows, with which a few long rows are cheap to fit.

    Given `other`, they are those of each row with each of its rows.
    """
    sides = [side.tocsc() for side in (matrix, other) if side is not None]
    first, last = (np.diff(side.indptr) / max(side.shape[0], 1) for side in (sides[0], sides[-1]))
    is_dense = first * last > _DENSE_SHARE**2
    precision = np.result_type(matrix.dtype, np.float32)
    products = np.zeros((sides[0].shape[0], sides[-1].shape[0]), precision)
    rows, columns = compressed(matrix, precision), compressed(sides[-1], precision)
    _add_sparse_products(rows, columns, ~is_dense, other is None, products)
    if other is None:
        products += np.tril(products, -1).T
    dense = np.flatnonzero(is_dense)
    for start in range(0, len(dense), _COLUMNS_AT_ONCE):
        parts = [side[:, dense[start : start + _COLUMNS_AT_ONCE]].toarray() for side in sides]
        products += parts[0] @ parts[-1].T
    return products.astype(np.float64)


@kernel
def _add_sparse_products(
    rows: Compressed, columns: Compressed, wanted: Flags, lower_half: bool, products: Floats
) -> None:
    """Add the products over the wanted columns, whose entries are in order of row.

    scipy's product makes no use of symmetry, and builds a sparse result that is in fact full.
    """
    row_starts, features, values = rows
    column_starts, others, other_values = columns
    for row in range(len(products)):
        sums, last = products[row], row if lower_half else products.shape[1]
        for entry in range(row_starts[row], row_starts[row + 1]):
            feature, value = np.uint32(features[entry]), values[entry]
            if wanted[feature]:
                for at in range(column_starts[feature], column_starts[feature + 1]):
                    # Unsigned, so that numba adds no test for an index from the end.
                    other = np.uint32(others[np.uint64(at)])
                    if other > last:
                        break
                    sums[other] += value * other_values[np.uint64(at)]
