"""The five measures of a tree's shape in Feng et al. (2012). Words are the leaves."""

import math
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Floats, Ints
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.measures.sentences import sentence_nodes
from nld_dask.syntax.trees.forest import Forest

TOPOLOGY = (
    "leaf_height",
    "furcation_height",
    "level_width",
    "horizontal_imbalance",
    "vertical_imbalance",
)
_LEAF, _FURCATION, _WIDTH, _HORIZONTAL, _VERTICAL = range(len(TOPOLOGY))


class Topology(NamedTuple):
    """A row for each of `TOPOLOGY` and a column for each tree.

    The three measures that are taken at furcations are 0 in a tree that has none.
    """

    means: Floats
    maxima: Floats


def topology(forest: Forest) -> Topology:
    shape = (len(TOPOLOGY), len(forest))
    result = Topology(np.zeros(shape), np.zeros(shape))
    scratch = np.empty((4, np.diff(forest.starts).max(initial=0) + 1), np.int64)
    _measure_trees(forest.end, sentence_nodes(forest), result, *scratch)
    return result


@kernel
def _measure_trees(
    end: Ints, roots: Ints, result: Topology, depth: Ints, width: Ints, height: Ints, leaves: Ints
) -> None:
    """Fill in the measures of tree topology of Feng et al. (2012) for each tree."""
    # `width` is indexed by depth; the other three by a node's distance from the root in preorder.
    for tree in range(len(roots)):
        _measure_downwards(end, roots[tree], depth, width, result, tree)
        _measure_upwards(end, roots[tree], height, leaves, result, tree)


@helper
def _measure_downwards(
    end: Ints, root: int, depth: Ints, width: Ints, result: Topology, tree: int
) -> None:
    for level in range(end[root] - root + 1):
        width[level] = 0
    depth[0] = 0
    words = deepest = 0
    for node in range(root, end[root]):
        below = depth[node - root] + 1
        width[below - 1] += 1
        child = node + 1
        if child == end[node]:
            width[below] += 1
            words += 1
            deepest = max(deepest, below)
            _record(result, _LEAF, tree, float(below))
        while child < end[node]:
            depth[child - root] = below
            child = end[child]
    for level in range(deepest + 1):
        _record(result, _WIDTH, tree, float(width[level]))
    result.means[_LEAF, tree] /= words
    result.means[_WIDTH, tree] /= deepest + 1


@helper
def _measure_upwards(
    end: Ints, root: int, height: Ints, leaves: Ints, result: Topology, tree: int
) -> None:
    furcations = 0
    for node in range(end[root] - 1, root - 1, -1):
        children = tallest = heights = squared_heights = words = squared_words = 0
        child = node + 1
        while child < end[node]:
            children += 1
            tallest = max(tallest, height[child - root])
            heights += height[child - root]
            squared_heights += height[child - root] * height[child - root]
            words += leaves[child - root]
            squared_words += leaves[child - root] * leaves[child - root]
            child = end[child]
        height[node - root] = tallest + 1
        leaves[node - root] = max(words, 1)
        if children > 1:
            furcations += 1
            _record(result, _FURCATION, tree, float(tallest + 1))
            _record(result, _HORIZONTAL, tree, _deviation(children, heights, squared_heights))
            _record(result, _VERTICAL, tree, _deviation(children, words, squared_words))
    for measure in (_FURCATION, _HORIZONTAL, _VERTICAL):
        result.means[measure, tree] /= max(furcations, 1)


@helper
def _record(result: Topology, measure: int, tree: int, value: float) -> None:
    result.means[measure, tree] += value
    result.maxima[measure, tree] = max(result.maxima[measure, tree], value)


@helper
def _deviation(count: int, total: int, squares: int) -> float:
    """The population standard deviation, in whole numbers for as long as can be."""
    return math.sqrt(count * squares - total * total) / count
