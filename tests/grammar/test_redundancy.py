import math
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from nld_dask.syntax.grammar.table import redundancy


def test_redundancy_is_the_mean_normalised_pmi():
    counts = np.random.default_rng(0).poisson(0.3, (20, 11))
    values = []
    for one, other in combinations(counts.T > 0, 2):
        joint = (one & other).mean()
        pmi = math.log(joint / one.mean() / other.mean()) if joint else None
        values.append(-1 if pmi is None else pmi / -math.log(joint))
    assert -1 in values
    assert redundancy(csr_array(counts), block=4) == pytest.approx(np.mean(values))


@pytest.mark.parametrize(
    ("counts", "expected"), [([[1, 2], [3, 1]], 1), ([[1, 0], [0, 1]], -1), ([[1], [1]], None)]
)
def test_the_extremes(counts, expected):
    assert redundancy(csr_array(counts)) == expected
