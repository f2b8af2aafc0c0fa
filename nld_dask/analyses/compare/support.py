"""How often each branch of the tree comes back when the features and the passages are resampled.

The features are dealt at random into a few buckets, of which a resample keeps three quarters.
Its inner products are then a sum of the buckets', so no resample touches the features again.

Of each text's parts it keeps a random half, which varies as much as a draw with replacement. Such a
draw would differ from the whole text only in directions that the distance shrinks.
"""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.analyses.compare.distances import Background, distances
from nld_dask.analyses.compare.neighbours import nearest_in
from nld_dask.analyses.compare.tree import Tree, tree_of
from nld_dask.analyses.compare.vectors import Parts
from nld_dask.base.arrays import Floats, Ints, offsets_of
from nld_dask.base.planning import summed
from nld_dask.stats.gram import gram

FEATURE_BUCKETS, _BUCKETS_KEPT = 16, 12
FIRM = 0.9
"""The support from which a page treats a branch as a finding."""


def gram_of_feature_bucket(matrix: csr_array, bucket: int, seed: int) -> Floats:
    buckets = np.random.default_rng(seed).permutation(matrix.shape[1]) % FEATURE_BUCKETS
    return gram(matrix[:, np.flatnonzero(buckets == bucket)]).astype(np.float32)


def recurrences(
    grams: list[Floats], parts: Parts, tree: Tree, nearest: Ints, resamples: range, seed: int
) -> Floats:
    """In how many resamples each text keeps its nearest, and then each join its texts.

    It is NaN where none of the texts has two parts. Resampling the features alone would make a
    chance likeness of two short texts look firm.
    """
    branches = tree.branches()[tree.size :]
    found = np.zeros(2 * tree.size - 1)
    for number in resamples:
        square = _resampled(grams, parts, np.random.default_rng([seed, number]))
        again = set(tree_of(square).branches())
        found += [*(nearest_in(square) == nearest), *(branch in again for branch in branches)]
    varies = np.bincount(parts.owner) > 1
    is_tested = [*(varies | varies[nearest]), *tree.totals(varies.tolist())[tree.size :]]
    return np.where(is_tested, found, np.nan)


def _resampled(grams: list[Floats], parts: Parts, random: np.random.Generator) -> Floats:
    shuffled = np.lexsort((random.random(len(parts.owner)), parts.owner))
    sizes = np.bincount(parts.owner)
    place = np.arange(len(shuffled)) - offsets_of(sizes)[parts.owner]
    rows = np.sort(shuffled[2 * place < sizes[parts.owner]])
    products = summed(
        [grams[bucket][rows] for bucket in random.permutation(FEATURE_BUCKETS)[:_BUCKETS_KEPT]]
    )
    half = parts.take(rows)
    background = Background(products[:, rows].astype(float), half.owner, half.means())
    return distances(background.plain, background.placed, background.placed)
