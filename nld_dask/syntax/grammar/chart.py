"""Finding which of a table's fragments match at each node of a tree, from the leaves up.

A fragment *matches* at node v if it has v's production, and each of its children is a frontier node
or matches at that child of v. The matches are the features of Swanson and Charniak (2012), and the
terms of the sum in the inside score of Cohn and Blunsom (2010):

    A(v) = [α·B(v) + Σ over fragments e that match at v of n_e · Π A(frontier)] / (n_c + α)

Each node has a list of *items*, which starts as its bare production (see `parts`). Nodes are taken
last first, and each is joined to its parent. The invariant is that a node's list has every part
that fits the node and the children joined so far. When its own turn comes, those are its matches.

The table is too large for the processor's cache, so this takes two passes. The first lists the
items by their hashes alone, and has their records fetched meanwhile. The second reads the table.
The few items that it lacks come out as empty slots, which have no uses.

A list's order depends on the fragments alone, and not on how the table was built, which is what
lets a chain resume exactly. Indices are unsigned, which spares numba's test for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nld_dask.base.arrays import Ints
from nld_dask.base.jit import grown, helper, kernel, prefetch
from nld_dask.syntax.grammar.parts import (
    PartTable,
    hash_of_pair,
    holds,
    home_slot,
    may_hold,
    slot_of,
)

CUT_ITEM = 0
"""The item for `FRONTIER`, which fits every node. Item `1 + v` is the bare production of node v."""
_MANY_PAIRS = 256
_ONE = np.uint64(1)

# An item's `rest` and `child` are the items for those of its part.
_ITEM = np.dtype([(name, np.uint32) for name in ("hash", "rest", "child", "part")], align=True)
# A node's list lies from `first` up to `stop`. Joining it to its parent made those up to `joined`.
_NODE = np.dtype([(name, np.uint32) for name in ("first", "stop", "joined")], align=True)


class Chart(NamedTuple):
    """The items of one tree's nodes, which are numbered from its root."""

    nodes: NDArray[Any]
    items: NDArray[Any]


def empty_chart(nodes: int) -> Chart:
    """A chart for trees of up to so many nodes."""
    return Chart(np.zeros(nodes, _NODE), np.zeros(1 + nodes, _ITEM))


@kernel
def filled(
    parts: PartTable, chart: Chart, production: Ints, parent: Ints, root: int, size: int
) -> Chart:
    """The chart, or a larger one, with the items of the tree of `size` nodes at `root`."""
    nodes, items = chart
    for node in range(size):
        nodes[node]["first"], nodes[node]["stop"] = 1 + node, 2 + node
        items[1 + node]["hash"] = items[1 + node]["part"] = production[root + node] + 1
    free = np.uint64(1 + size)
    for node in range(size - 1, 0, -1):
        below, above = nodes[np.uint64(node)], nodes[np.uint64(parent[root + node] - root)]
        past = free + (above["stop"] - above["first"]) * (below["stop"] - below["first"] + _ONE)
        if past > np.uint64(len(items)):
            items = grown(items, int(np.int64(past)))
        _pair_up(parts, items, above, below, free, past)
        stop = _keep_possible(parts, items, free, past)
        if past - free > _MANY_PAIRS:
            stop = _keep_held(parts, items, free, stop)
        above["first"], above["stop"], below["joined"], free = free, stop, stop, stop
    for index in range(np.uint64(1 + size), free):
        item = items[index]
        rest, child = items[item["rest"]]["part"], items[item["child"]]["part"]
        item["part"] = slot_of(parts, item["hash"], rest, child)
    return Chart(nodes, items)


@helper
def _pair_up(
    parts: PartTable, items: NDArray[Any], parent: Any, node: Any, free: Any, past: Any
) -> None:
    """Pair the parent's items with each of the node's, and then with `CUT_ITEM`.

    One loop does the work of two nested ones, whose ends the processor could not predict. For now,
    a pair's `part` says only whether the table may hold it.
    """
    first, stop = np.uint64(parent["first"]), np.uint64(parent["stop"])
    rest, turn, last_turn = first, np.uint64(node["first"]), np.uint64(node["stop"])
    for index in range(free, past):
        item, child = items[index], turn * np.uint64(turn < last_turn)
        hashed = hash_of_pair(items[rest]["hash"], items[child]["hash"])
        item["hash"], item["rest"], item["child"] = hashed, rest, child
        item["part"] = may_hold(parts, hashed)
        turn += np.uint64(rest + _ONE == stop)
        rest = first if rest + _ONE == stop else rest + _ONE


@helper
def _keep_possible(parts: PartTable, items: NDArray[Any], first: Any, stop: Any) -> Any:
    """Close up the items that the table may hold, fetch their records, and return their end."""
    kept = first
    for index in range(first, stop):
        item, place, is_kept = items[index], items[kept], items[index]["part"]
        prefetch(parts.records, home_slot(parts, item["hash"]) * is_kept)
        place["hash"], place["rest"], place["child"] = item["hash"], item["rest"], item["child"]
        kept += is_kept
    return kept


@helper
def _keep_held(parts: PartTable, items: NDArray[Any], first: Any, stop: Any) -> Any:
    """Drop the items that the table lacks. In long lists they would multiply from join to join."""
    kept = first
    for index in range(first, stop):
        items[kept] = items[index]
        kept += np.uint64(holds(parts, items[index]["hash"]))
    return kept
