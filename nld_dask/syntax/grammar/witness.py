"""Whether a branch of the DoubleDOP search can still end in a fragment.

The members of a branch agree at every expand. Two of them are a *witness* if they also meet the
other conditions that the definition in `doubledop` puts on a pair. Each is a *constraint*, which
gives every member a value in which the two must differ:

- its tree (rule 1);
- its context, which is its parent's production with its position under that parent (rule 2);
- for each cut so far, its production at that cut (rule 3).

The shortcuts below change which witness is found, but never whether one is.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nld_dask.base.arrays import Ints
from nld_dask.base.jit import helper

NO_MEMBER = -1

_FEW = 6
"""Up to this many members, trying all pairs is quickest."""
_PROBES, _PROBE_STRIDE = 24, 7919
_TREE, _CONTEXT = -2, -1
"""The first two constraints. Those from 0 on are the cuts."""
_MARKED_CONSTRAINTS = 62
"""Only so many constraints get a bit in a member's marks. `_is_witness` checks them all."""

# Each node is one record, since the search's time goes in fetching nodes from memory.
NODE = np.dtype([(name, np.int32) for name in ("production", "end", "tree", "context")], align=True)
Nodes: TypeAlias = NDArray[Any]


class Members(NamedTuple):
    """The nodes at which a branch's steps match."""

    root: Ints
    cursor: Ints
    """The node below the root to which the next step applies."""


class Cuts(NamedTuple):
    """Where a branch's cuts are, which with any member's root gives all its steps."""

    gaps: Ints
    """The number of expands before each cut, since the cut before it."""
    taken: int


class Scratch(NamedTuple):
    """Working arrays, each with room for one number a member."""

    cursor: Ints
    value: Ints
    """Under the constraint that is being read."""
    marks: Ints
    """A bit for each constraint under which the member has the majority's value."""
    hopeless: Ints
    """A list of marks that share a bit with every member's, and so belong to no witness."""


@helper
def find_witness(nodes: Nodes, roots: Ints, cuts: Cuts, scratch: Scratch) -> tuple[int, int]:
    """The indices in `roots` of two members that are a witness, or `NO_MEMBER` twice."""
    if len(roots) <= _FEW:
        return _try_all_pairs(nodes, roots, cuts)
    one, other = _try_scattered_pairs(nodes, roots, cuts)
    if one != NO_MEMBER:
        return one, other
    return _try_outside_majorities(nodes, roots, cuts, scratch)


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
def _try_all_pairs(nodes: Nodes, roots: Ints, cuts: Cuts) -> tuple[int, int]:
    for one in range(1, len(roots)):
        for other in range(one):
            if _is_witness(nodes, roots[one], roots[other], cuts):
                return one, other
    return NO_MEMBER, NO_MEMBER


@helper
def _try_scattered_pairs(nodes: Nodes, roots: Ints, cuts: Cuts) -> tuple[int, int]:
    """Try a few pairs from distant trees, which finds a witness quickly where they are common."""
    for one in range(min(len(roots), _PROBES)):
        other = (one * _PROBE_STRIDE + len(roots) // 2) % len(roots)
        if _is_witness(nodes, roots[one], roots[other], cuts):
            return one, other
    return NO_MEMBER, NO_MEMBER


@helper
def _try_outside_majorities(
    nodes: Nodes, roots: Ints, cuts: Cuts, scratch: Scratch
) -> tuple[int, int]:
    """Try every pair that could be a witness.

    Witnesses are rare when most members share a value. The two of a witness are never in the same
    majority, so their marks share no bit, and one of them is outside the largest majority.
    """
    largest, hopeless = _mark_majorities(nodes, roots, cuts, scratch), 0
    for one in range(len(roots) if largest else 0):
        marks = scratch.marks[one]
        if marks & largest or _includes_any(marks, scratch.hopeless, hopeless):
            continue
        has_partner = False
        for other in range(len(roots)):
            if marks & scratch.marks[other] == 0:
                if _is_witness(nodes, roots[one], roots[other], cuts):
                    return one, other
                has_partner = True
        if not has_partner:
            scratch.hopeless[hopeless] = marks
            hopeless += 1
    return NO_MEMBER, NO_MEMBER


@helper
def _mark_majorities(nodes: Nodes, roots: Ints, cuts: Cuts, scratch: Scratch) -> int:
    """Fill in the members' marks, and return the bit of the largest majority.

    Returns 0 if all members have the same value under some constraint, so that none can meet it.
    """
    for member in range(len(roots)):
        scratch.cursor[member], scratch.marks[member] = roots[member], 0
    largest_size = largest_bit = 0
    for constraint in range(_TREE, min(cuts.taken, _MARKED_CONSTRAINTS + _TREE)):
        # This is Boyer and Moore's vote. Where no value has a majority, any will do.
        majority = lead = 0
        for member in range(len(roots)):
            value = _next_value(nodes, roots, member, constraint, cuts, scratch)
            scratch.value[member] = value
            majority = value if lead == 0 else majority
            lead += 1 if value == majority else -1
        if lead == len(roots):
            return 0
        bit, size = 1 << (constraint - _TREE), 0
        for member in range(len(roots)):
            if scratch.value[member] == majority:
                scratch.marks[member] |= bit
                size += 1
        if size > largest_size:
            largest_size, largest_bit = size, bit
    return largest_bit


@helper
def _next_value(
    nodes: Nodes, roots: Ints, member: int, constraint: int, cuts: Cuts, scratch: Scratch
) -> int:
    """A member's value under a constraint. Cuts must be read in order, as each moves its cursor."""
    if constraint == _TREE:
        return int(nodes[roots[member]]["tree"])
    if constraint == _CONTEXT:
        return int(nodes[roots[member]]["context"])
    node = nodes[scratch.cursor[member] + cuts.gaps[constraint]]
    scratch.cursor[member] = node["end"]
    return int(node["production"])


@helper
def _includes_any(marks: int, sets: Ints, count: int) -> bool:
    """Whether `marks` has all the bits of one of the first `count` sets."""
    index = 0
    while index < count and sets[index] & ~marks:
        index += 1
    return index < count
