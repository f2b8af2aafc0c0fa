"""How many clusters a tree has, by minimum description length (Rissanen 1978).

A cut describes the table of distances by one mean within each cluster, and one between the two
sides of each join above them. It is worth the log likelihood that this gains, less the cost of
saying which texts lie on which side. Any texts can be cut so that they seem to cluster, and that
cost is what such a cut would gain by chance.
"""

import numpy as np
from scipy.special import gammaln

from nld_dask.analyses.compare.distances import FEWEST_TO_CENTRE
from nld_dask.analyses.compare.support import FIRM
from nld_dask.analyses.compare.tree import Tree
from nld_dask.base.arrays import Floats

_MOST_DEVIATIONS = 4
"""No pair counts for more than this, since one rare feature can make two short texts very close."""
_INDEPENDENT_TEXTS = 1000
"""Texts vary in a limited number of ways, so the pairs of more than these begin to repeat."""
_ALIKE_SIDES, _ALIKE_TEXT = 0.6, 0.2
"""Two sides are not worth parting if their likeness is this share of the likeness within them. Less
is asked of a single text, which may be further from its fellows only because it is short."""
_COST_OF_ANY_CUT = 2.0
"""In natural log odds. With it, about one table in twenty that has no structure is cut."""
_BEST_FIT = 0.999


def best_cut(tree: Tree, square: Floats) -> int:
    """The number of clusters, which is 1 if none stand out from chance. Copies are never parted."""
    size, kinds = tree.size, int(np.count_nonzero(tree.heights)) + 1
    if size < FEWEST_TO_CENTRE or kinds == 1:
        # Two texts are parted so that a page can say how they differ.
        return kinds if size == 2 else 1
    sizes = np.array(tree.totals([1] * size))
    left, right = sizes[tree.children.T]
    sides = gammaln(left + right + 1) - gammaln(left + 1) - gammaln(right + 1)
    costs = (sides + np.log((left + right - 1) / 2)) * (1 + size / _INDEPENDENT_TEXTS)

    # A cut into k clusters undoes the last k - 1 joins, and fits two more means for each.
    undone = np.arange(min(kinds, size // 2 + 1))
    cost, fit = (
        np.r_[0, np.cumsum(values[::-1])][undone] for values in (costs, _fits(tree, square))
    )
    freedom = np.maximum(size * (size - 3) / 2 - 2 * undone, 0)
    gain = -freedom / 2 * np.log1p(-np.minimum(fit, _BEST_FIT))
    return int(np.argmax(gain - cost - _COST_OF_ANY_CUT * (undone > 0))) + 1


def firm_cut(tree: Tree, support: Floats) -> int:
    """The cut that puts the most texts in firm clusters, or 1 if that is under half of them.

    A handful of texts have too few pairs for `best_cut` to tell a cluster from chance.
    """
    is_firm = np.r_[np.zeros(tree.size, bool), support >= FIRM]
    held = is_firm * tree.totals([1] * tree.size)
    counts = range(2, tree.size)
    texts = [held[tree.tops(count)].sum() for count in counts]
    return counts[np.argmax(texts)] if 2 * max(texts) >= tree.size else 1


def _fits(tree: Tree, square: Floats) -> Floats:
    """For each join, the share of the distances' variance that undoing it explains."""
    order = tree.below(2 * tree.size - 2)
    table = _centred(square[np.ix_(order, order)])
    sizes, firsts = tree.totals([1] * tree.size), np.argsort(order).tolist()
    sums, explained, gains = [0.0] * tree.size, [0.0] * tree.size, []
    for left, right in tree.children.tolist():
        first, middle, size = firsts[left], firsts[right], sizes[left] + sizes[right]
        between = table[first:middle, middle : first + size]
        total, within = float(between.sum(dtype=float)), sums[left] + sums[right]
        pairs = size * (size - 1) / 2
        firsts.append(first)
        sums.append(within + total)
        explained.append(sums[-1] ** 2 / pairs)
        gain = total**2 / between.size + explained[left] + explained[right] - explained[-1]
        share = _ALIKE_TEXT if 1 in between.shape else _ALIKE_SIDES
        # The sums are negative for texts that are alike.
        is_one = total * (pairs - between.size) < share * within * between.size
        gains.append(0 if is_one else gain)
    variation = np.einsum("ij,ij->i", table, table).sum(dtype=float) / 2
    return np.asarray(np.array(gains) / (variation + 1e-12))


def _centred(table: Floats) -> Floats:
    """Capped, and U-centred so that a text which is far from all others is no cluster. In place."""
    step = len(table) // _INDEPENDENT_TEXTS + 1
    sample = table[::step, ::step]
    pairs = sample[np.triu_indices(len(sample), 1)]
    usual = np.median(pairs)
    deviation = 1.4826 * np.median(abs(pairs - usual)) or np.inf
    table -= usual
    table.clip(-_MOST_DEVIATIONS * deviation, _MOST_DEVIATIONS * deviation, out=table)
    np.fill_diagonal(table, 0)
    sums = table.sum(axis=1, dtype=float)
    offsets = (sums - sums.sum() / (2 * len(table) - 2)) / (len(table) - 2)
    table -= offsets
    table -= offsets[:, None]
    np.fill_diagonal(table, 0)
    return table
