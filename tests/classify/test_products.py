"""The kernels' products of sparse and dense matrices, against numpy's."""

import numpy as np
import pytest
from scipy.sparse import random_array

from nld_dask.analyses.classify.learning.products import times, transposed_times


@pytest.mark.parametrize("columns", [1, 7, 32])
def test_products_equal_the_dense_ones(columns):
    rng = np.random.default_rng(columns)
    one, other = (random_array((rows, 90), density=0.05, rng=rng).tocsc() for rows in (40, 3))
    weights = rng.normal(size=(90, columns))
    assert np.allclose(times(one, weights), one.toarray() @ weights, atol=1e-5)
    pairs = [(it, rng.normal(size=(it.shape[0], columns))) for it in (one, other)]
    expected = sum(matrix.toarray().T @ scores for matrix, scores in pairs)
    assert np.allclose(transposed_times(pairs), expected, atol=1e-5)


def test_weights_of_another_shape_never_reach_a_kernel():
    matrix = random_array((4, 9), density=0.5, rng=np.random.default_rng(0)).tocsc()
    for shape in (8, 2), (9, 33):
        with pytest.raises(ValueError, match="expected 9 rows"):
            times(matrix, np.ones(shape))
