"""Whether a branch of the DoubleDOP search can still end in a fragment.

A *witness* is two members, in different trees and different parent contexts, whose productions
differ at every cut so far. Each of those conditions is a *constraint*: it gives every member a
value, and the two must differ in it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nld_dask.arrays import Ints
from nld_dask.jit import helper

_FEW = 6
"""Up to this many members, trying all pairs is quickest."""
_PROBES = 24
_MARKED_CONSTRAINTS = 62
_TREE, _CONTEXT = -2, -1


# One record a node, since the search's time goes in fetching nodes from memory. Two nodes share a
# context where they are the same child of the same production.
NODE = np.dtype([(name, np.int32) for name in ("production", "end", "tree", "context")], align=True)
Nodes: TypeAlias = NDArray[Any]


class Members(NamedTuple):
    root: Ints
    cursor: Ints


class Cuts(NamedTuple):
    gaps: Ints
    """The number of expands before each cut, since the one before it."""
    taken: int


class Scratch(NamedTuple):
    """Room for one number a member."""

    cursor: Ints
    value: Ints
    marks: Ints
    barren: Ints


@helper
def swap(members: Members, one: int, other: int) -> None:
    members.root[one], members.root[other] = members.root[other], members.root[one]
    members.cursor[one], members.cursor[other] = members.cursor[other], members.cursor[one]


@helper
def _is_witness(nodes: Nodes, one: int, other: int, cuts: Cuts) -> bool:
    if nodes[one]["context"] == nodes[other]["context"]:
        return False
    left, right = one, other
    for cut in range(cuts.taken):
        left, right = left + cuts.gaps[cut], right + cuts.gaps[cut]
        if nodes[left]["production"] == nodes[right]["production"]:
            return False
        left, right = nodes[left]["end"], nodes[right]["end"]
    return bool(nodes[one]["tree"] != nodes[other]["tree"])


@helper
def _mark_majorities(nodes: Nodes, roots: Ints, cuts: Cuts, scratch: Scratch) -> int:
    """Give each member a bit for each constraint in which it has the majority's value.

    Returns the bit of the largest majority, or 0 if some constraint has one value only.
    """
    for member in range(len(roots)):
        scratch.cursor[member], scratch.marks[member] = roots[member], 0
    largest = best = 0
    for constraint in range(_TREE, min(cuts.taken, _MARKED_CONSTRAINTS + _TREE)):
        majority = lead = 0
        for member in range(len(roots)):
            if constraint == _TREE:
                value = nodes[roots[member]]["tree"]
            elif constraint == _CONTEXT:
                value = nodes[roots[member]]["context"]
            else:
                cursor = scratch.cursor[member] + cuts.gaps[constraint]
                value, scratch.cursor[member] = nodes[cursor]["production"], nodes[cursor]["end"]
            scratch.value[member] = value
            # Boyer and Moore's vote. Where no value has a majority, any will do.
            majority = value if lead == 0 else majority
            lead += 1 if value == majority else -1
        if lead == len(roots):
            return 0
        bit, size = 1 << (constraint - _TREE), 0
        for member in range(len(roots)):
            if scratch.value[member] == majority:
                scratch.marks[member] |= bit
                size += 1
        if size > largest:
            largest, best = size, bit
    return best


@helper
def _is_barren(scratch: Scratch, count: int, marks: int) -> bool:
    """Whether these marks include a set that is known to clash with every member's."""
    index = 0
    while index < count and scratch.barren[index] & ~marks:
        index += 1
    return index < count


@helper
def find_witness(
    nodes: Nodes, members: Members, first: int, stop: int, cuts: Cuts, scratch: Scratch
) -> tuple[int, int]:
    """Two members that are a witness, or -1 twice."""
    roots, size = members.root[first:stop], stop - first
    if size <= _FEW:
        for one in range(1, size):
            for other in range(one):
                if _is_witness(nodes, roots[one], roots[other], cuts):
                    return first + one, first + other
        return -1, -1

    for probe in range(min(size, _PROBES)):
        other = (probe * 7919 + size // 2) % size
        if _is_witness(nodes, roots[probe], roots[other], cuts):
            return first + probe, first + other

    # A witness has a member outside the largest majority, and its two share no majority.
    largest = _mark_majorities(nodes, roots, cuts, scratch)
    barren = 0
    for one in range(size if largest else 0):
        marks = scratch.marks[one]
        if marks & largest or _is_barren(scratch, barren, marks):
            continue
        clashes_with_all = True
        for other in range(size):
            if marks & scratch.marks[other] == 0:
                if _is_witness(nodes, roots[one], roots[other], cuts):
                    return first + one, first + other
                clashes_with_all = False
        if clashes_with_all:
            scratch.barren[barren] = marks
            barren += 1
    return -1, -1
