import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts
from nld_dask.features.frequencies import MOST_FEATURES, all_totals, common_features


def band(first, stop):
    """One document, with the features that are named by these numbers."""
    features = pa.array(np.arange(first, stop)).cast(pa.large_string())
    counts = Counts(features, csr_array(np.ones((1, stop - first), np.float32)))
    return Band({"f": counts}, np.arange(2))


def test_a_fit_keeps_the_commonest_features_and_a_listing_keeps_all():
    bands = [band(0, MOST_FEATURES), band(MOST_FEATURES - 10, MOST_FEATURES + 50)]
    [totals] = all_totals(now, ["f"], bands)
    assert len(totals.features) == MOST_FEATURES
    shared = totals.features.filter(totals.frequency == 2).to_pylist()
    assert sorted(map(int, shared)) == list(range(MOST_FEATURES - 10, MOST_FEATURES))
    assert len(common_features(now, "f", bands, 1)) == MOST_FEATURES + 50
