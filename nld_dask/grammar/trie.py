"""Fragments in a trie over their steps, matched by walking the trie and a tree together.

A step is a production, to expand the node under the cursor, or `CUT`. State `p` is the string that
holds only production `p`; a complete string is a leaf, and stands for its fragment.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nld_dask.arrays import Floats, Ints
from nld_dask.jit import helper

CUT = NO_STATE = -1
GREATEST_WEIGHT = 1e250

_STATE = np.dtype(
    [
        ("parent", np.int32),
        ("step", np.int32),
        ("after_cut", np.int32),
        # How many live fragments lie at or below the state.
        ("live", np.int32),
        # A bit for each production that may follow, modulo 64: most look-ups fail, and fail here.
        ("followers", np.int64),
    ],
    align=True,
)


class Trie(NamedTuple):
    states: NDArray[Any]
    slots: Ints
    """An open-addressed table of the states that an expand leads to."""
    size: Ints
    """The number of states in use, in an array so that kernels can change it."""


class Walk(NamedTuple):
    """The branches that a walk has yet to follow; at most one for each node of the tree."""

    state: Ints
    cursor: Ints
    weight: Floats


def empty_trie(productions: int, room: int) -> Trie:
    states = np.zeros(productions + room, _STATE)
    states["parent"] = states["after_cut"] = NO_STATE
    states["step"][:productions] = np.arange(productions)
    slots = np.full(1 << int(2 * room).bit_length(), NO_STATE, np.int32)
    return Trie(states, slots, np.array([productions]))


def empty_walk(largest_tree: int) -> Walk:
    room = largest_tree + 1
    return Walk(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))


@helper
def _slot(trie: Trie, state: int, production: int) -> int:
    """Where the state after this expand is, or would go."""
    last = len(trie.slots) - 1
    slot = ((state * 0x3D4D51CB + production * 0x2545F491) >> 12) & last
    while trie.slots[slot] != NO_STATE:
        found = trie.states[trie.slots[slot]]
        if found["parent"] == state and found["step"] == production:
            break
        slot = (slot + 1) & last
    return slot


@helper
def extend(trie: Trie, state: int, step: int) -> int:
    """The state after a step, which is made if it is new. The caller has made sure of room."""
    new = trie.size[0]
    if step == CUT:
        if trie.states[state]["after_cut"] != NO_STATE:
            return int(trie.states[state]["after_cut"])
        trie.states[state]["after_cut"] = new
    else:
        slot = _slot(trie, state, step)
        if trie.slots[slot] != NO_STATE:
            return int(trie.slots[slot])
        trie.slots[slot] = new
        trie.states[state]["followers"] |= 1 << (step & 63)
    trie.states[new]["parent"], trie.states[new]["step"] = state, step
    trie.size[0] += 1
    return int(new)


@helper
def change_life(trie: Trie, fragment: int, change: int) -> None:
    """Make a fragment live (+1) or dead (-1). Walks skip branches where all are dead."""
    state = fragment
    while state != NO_STATE:
        trie.states[state]["live"] += change
        state = trie.states[state]["parent"]


@helper
def match(
    trie: Trie,
    production: Ints,
    end: Ints,
    root: int,
    factors: Floats,
    walk: Walk,
    fragments: Ints,
    weights: Floats,
    found: int,
) -> int:
    """Append the live fragments that match at a node, and return the new length.

    Each comes with the product of `factors` over its inner nodes. Their order does not depend on
    how the trie was built.
    """
    state, cursor, weight, pending = np.int64(production[root]), root + 1, 1.0, 0
    if trie.states[state]["live"] == 0:
        return found
    while True:
        if cursor == end[root]:
            fragments[found], weights[found] = state, weight
            found += 1
        else:
            step, cut = production[cursor], trie.states[state]["after_cut"]
            can_cut = cut != NO_STATE and trie.states[cut]["live"] > 0
            if (trie.states[state]["followers"] >> (step & 63)) & 1:
                expanded = trie.slots[_slot(trie, int(state), step)]
                if expanded != NO_STATE and trie.states[expanded]["live"] > 0:
                    walk.state[pending], walk.cursor[pending] = cut, end[cursor]
                    walk.weight[pending] = weight
                    pending += can_cut
                    weight = min(weight * factors[cursor], GREATEST_WEIGHT)
                    state, cursor = expanded, cursor + 1
                    continue
            if can_cut:
                state, cursor = cut, end[cursor]
                continue
        if pending == 0:
            return found
        pending -= 1
        state, cursor, weight = walk.state[pending], walk.cursor[pending], walk.weight[pending]
