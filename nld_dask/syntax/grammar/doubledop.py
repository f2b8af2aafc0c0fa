"""DoubleDOP (Sangati and Zuidema 2011), found without visiting the pairs of nodes.

The grammar, as disco-dop defines it, has a fragment for each pair of nodes with one production:

1. The two nodes are in different trees.
2. They are not the same child of parents that share a production.
3. Their fragment is that production, with each child expanded in the same way where the two
   children share a production, and left as a frontier node where they do not.
4. A fragment's count is the number of all nodes at which it matches.

There are far more pairs than fragments, so the search goes through the fragments. A fragment is a
string of steps over the preorder: *expand* the node under the cursor, or *cut* it, which leaves it
on the frontier. A *branch* is the start of such a string, and its *members* are all the nodes at
which it matches. Branches are followed depth first, and only while two members are a `witness`:
a pair that meets rules 1 to 3 as far as the string goes. So a complete string is some pair's
fragment, no pair's fragment is missed, and the number of members is the count of rule 4.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nld_dask.base.arrays import Ints, offsets_of, run_of_each
from nld_dask.base.jit import grown, helper, kernel
from nld_dask.syntax.grammar.table import grammar_table
from nld_dask.syntax.grammar.witness import (
    NO_MEMBER,
    NODE,
    Cuts,
    Members,
    Nodes,
    Scratch,
    find_witness,
)
from nld_dask.syntax.trees import CUT, Productions, derived, to_brackets

_PARTS_A_SHARE = 4
_NODES_PER_CALL = 200_000
"""Keeps each call of the kernel, and each batch of fragments, short."""

_NO_CUT = -1
_FIELDS = (
    "first",  # The branch's members are those from `first` up to `stop`.
    "stop",
    "cuts",  # How many cuts it has taken.
    "gap",  # How many expands it has taken since the last cut.
    "closed_gap",  # If its last step was a cut, the gap before that cut; otherwise `_NO_CUT`.
    "witnessed",  # Whether its first two members are known to be a witness.
)
_BRANCH = np.dtype([(name, np.int32) for name in _FIELDS], align=True)
Branches: TypeAlias = NDArray[Any]


class _ProductionIndex(NamedTuple):
    nodes: Nodes
    by_production: Ints
    """The nodes with production `p` are `by_production[offsets[p]:offsets[p + 1]]`."""
    offsets: Ints


class _Groups(NamedTuple):
    """A branch's members, grouped by the production under their cursor."""

    size: Ints
    """Of the group of each production. It is all zeros between uses."""
    productions: Ints
    """The production of each group, in order of first appearance."""


class _ForkPart(NamedTuple):
    """Which branches of a production's first fork to follow, where several calls divide them.

    Part 0 follows the cut, and the others take the expands in turn. A sole part follows them all.
    """

    number: int
    of: int


_WHOLE = _ForkPart(0, 1)


class _SearchArrays(NamedTuple):
    gaps: Ints
    """Those of the current branch's `Cuts`, with room for the largest tree."""
    groups: _Groups
    scratch: Scratch


class _FoundFragments(NamedTuple):
    """Fragment `f` has `steps[starts[f]:starts[f + 1]]`, and occurs `counts[f]` times."""

    steps: Ints
    starts: Ints
    counts: Ints


class _Room(NamedTuple):
    """The lengths that the growing arrays must have."""

    members: int
    stack: int
    steps: int
    starts: int


class DoubleDop:
    """The search over one forest, which can be split into shares that run apart."""

    def __init__(self, productions: Productions) -> None:
        self._rules, self._largest_tree = productions.rules, productions.largest_tree
        self._sizes, nodes = productions.counts, len(productions.end)
        # Unlike numba, numpy asks for huge pages, which makes scattered reads much quicker.
        self._index = _ProductionIndex(
            np.empty(nodes, NODE), np.empty(nodes, np.int32), offsets_of(self._sizes)
        )
        trees = productions.of_node, productions.end, productions.starts
        self._cost = _fill_index(*trees, self._rules.starts, self._index)

    def fragments(self, share: int = 0, shares: int = 1) -> Iterator[pa.Table]:
        """One share of the grammar, in batches. Together the shares hold each fragment once.

        The productions at the fragments' roots are dealt out in turn, the costliest first. One that
        would cost too much of a share is dealt out in parts.
        """
        recurring = np.flatnonzero(self._sizes > 1)
        recurring = recurring[np.argsort(-self._cost[recurring], kind="stable")]
        weight = self._cost[recurring] * shares * _PARTS_A_SHARE // max(self._cost.sum(), 1)
        parts = np.minimum(1 + weight, shares)
        of_part = run_of_each(offsets := offsets_of(parts))
        part = np.arange(len(of_part)) - offsets[of_part]
        in_share = np.column_stack([recurring[of_part], part, parts[of_part]])[share::shares].copy()
        call = np.cumsum(self._sizes[in_share[:, 0]]) // _NODES_PER_CALL
        for roots in np.split(in_share, np.flatnonzero(np.diff(call)) + 1):
            yield self._search(roots)

    def _search(self, roots: Ints) -> pa.Table:
        most_members = int(self._sizes[roots[:, 0]].max(initial=0))
        work = _SearchArrays(
            np.empty(self._largest_tree, np.int32),
            _Groups(np.zeros(len(self._sizes), np.int32), np.empty(most_members, np.int32)),
            Scratch(*(np.empty(most_members, np.int64) for _ in Scratch._fields)),
        )
        steps, starts, counts = _search(self._index, roots, work)
        return grammar_table(to_brackets(derived(self._rules, steps, starts)), counts)


@kernel
def _fill_index(
    production: Ints, end: Ints, starts: Ints, rule_starts: Ints, index: _ProductionIndex
) -> Ints:
    """Index the nodes by production, and guess the cost of each production's search.

    The cost is the number of nodes below the production's nodes.
    Two nodes get the same context just where rule 2 excludes their pair.
    """
    nodes, free = index.nodes, index.offsets.copy()
    cost = np.zeros(len(free) - 1, np.int64)
    for tree in range(len(starts) - 1):
        nodes[starts[tree]]["context"] = ~tree
        for node in range(starts[tree], starts[tree + 1]):
            record = nodes[node]
            record["production"], record["end"], record["tree"] = production[node], end[node], tree
            index.by_production[free[production[node]]] = node
            free[production[node]] += 1
            cost[production[node]] += end[node] - node - 1
            child, context = node + 1, rule_starts[production[node]]
            while child < end[node]:
                nodes[child]["context"] = context
                child, context = end[child], context + 1
    return cost


@kernel
def _search(index: _ProductionIndex, roots: Ints, work: _SearchArrays) -> tuple[Ints, Ints, Ints]:
    """The steps, starts and counts of the fragments for some rows of (production, part, parts).

    Only the growing of arrays is done here, since a helper cannot allocate.
    """
    most, count = len(work.groups.productions), 0
    members = Members(np.empty(most, np.int32), np.empty(most, np.int32))
    stack, steps = np.empty(64, _BRANCH), np.empty(64, np.int32)
    starts, counts = np.zeros(64, np.int64), np.empty(64, np.int64)
    for row in range(len(roots)):
        part = _ForkPart(roots[row, 1], roots[row, 2])
        top = _push_production(index, roots[row, 0], members, stack)
        while top > 0:
            room = _room_for_next(stack, top, starts, count, work)
            if room.members > len(members.root):
                size = room.members
                members = Members(grown(members.root, size), grown(members.cursor, size))
            if room.stack > len(stack):
                stack = grown(stack, room.stack)
            if room.steps > len(steps):
                steps = grown(steps, room.steps)
            if room.starts > len(starts):
                starts, counts = grown(starts, room.starts), grown(counts, room.starts)
            found = _FoundFragments(steps, starts, counts)
            top, count = _follow(index.nodes, members, stack, top, part, work, found, count)
            part = _WHOLE
    return steps[: starts[count]], starts[: count + 1], counts[:count]


@helper
def _follow(
    nodes: Nodes,
    members: Members,
    stack: Branches,
    top: int,
    part: _ForkPart,
    work: _SearchArrays,
    found: _FoundFragments,
    count: int,
) -> tuple[int, int]:
    """Follow branches until none is left or an array may overflow. Returns `top` and `count`.

    The invariant is that every fragment not yet found continues exactly one branch on the stack.
    Members are stacked likewise: when a branch is popped, none beyond its `stop` is still in use.
    """
    while top > 0:
        room = _room_for_next(stack, top, found.starts, count, work)
        if room.members > len(members.root) or room.stack > len(stack):
            break
        if room.steps > len(found.steps) or room.starts > len(found.starts):
            break
        top -= 1
        branch = stack[top]
        if branch["closed_gap"] != _NO_CUT:  # The branch's ancestors wrote the earlier gaps.
            work.gaps[branch["cuts"] - 1] = branch["closed_gap"]
        cuts = Cuts(work.gaps, branch["cuts"])
        if not _put_witness_first(nodes, members, branch, cuts, work.scratch):
            continue
        group_count = _expand_while_all_agree(nodes, members, branch, work.groups)
        if group_count > 1:
            top = _fork(nodes, members, work.groups, group_count, part, stack, top)
            part = _WHOLE
        elif part.number == 0:  # With no fork, every part would find this same fragment.
            root, filled = members.root[branch["first"]], found.starts[count]
            found.starts[count + 1] = _write_steps(nodes, root, cuts, found.steps, filled)
            found.counts[count] = branch["stop"] - branch["first"]
            count += 1
    return top, count


@helper
def _room_for_next(
    stack: Branches, top: int, starts: Ints, count: int, work: _SearchArrays
) -> _Room:
    """The room that the next branch may need.

    The next branch may copy all its members, in groups of two, or end as the largest tree.
    """
    stop = stack[top - 1]["stop"]
    size = stop - stack[top - 1]["first"]
    return _Room(stop + size, top + (size >> 1), starts[count] + len(work.gaps), count + 2)


@helper
def _write(
    branch: Any, first: int, stop: int, cuts: int, gap: int, closed_gap: int, witnessed: bool
) -> None:
    branch["first"], branch["stop"], branch["witnessed"] = first, stop, witnessed
    branch["cuts"], branch["gap"], branch["closed_gap"] = cuts, gap, closed_gap


@helper
def _push_production(
    index: _ProductionIndex, production: int, members: Members, stack: Branches
) -> int:
    """Start the stack with the branch whose one step expands a production. Returns its height."""
    first, stop = index.offsets[production], index.offsets[production + 1]
    for member in range(stop - first):
        members.root[member] = index.by_production[first + member]
        members.cursor[member] = members.root[member] + 1
    _write(stack[0], 0, stop - first, 0, 1, _NO_CUT, False)
    return 1


@helper
def _put_witness_first(
    nodes: Nodes, members: Members, branch: Any, cuts: Cuts, scratch: Scratch
) -> bool:
    """Make a branch's first two members a witness (rules 1 to 3). Returns False if it has none."""
    if branch["witnessed"]:
        return True
    first = branch["first"]
    one, other = find_witness(nodes, members.root[first : branch["stop"]], cuts, scratch)
    if one == NO_MEMBER:
        return False
    _swap(members, first, first + min(one, other))
    _swap(members, first + 1, first + max(one, other))
    return True


@helper
def _swap(members: Members, one: int, other: int) -> None:
    members.root[one], members.root[other] = members.root[other], members.root[one]
    members.cursor[one], members.cursor[other] = members.cursor[other], members.cursor[one]


@helper
def _expand_while_all_agree(nodes: Nodes, members: Members, branch: Any, groups: _Groups) -> int:
    """Take the steps at which all members share a production: rule 3 lets no pair cut there.

    Returns the number of groups where they first differ, or 0 if the string is complete.
    """
    first, stop = branch["first"], branch["stop"]
    end = nodes[members.root[first]]["end"]
    while members.cursor[first] < end:
        group_count = _group(nodes, members, first, stop, groups)
        if group_count > 1:
            return group_count
        groups.size[groups.productions[0]] = 0
        for member in range(first, stop):
            members.cursor[member] += 1
        branch["gap"] += 1
    return 0


@helper
def _group(nodes: Nodes, members: Members, first: int, stop: int, groups: _Groups) -> int:
    """Count the members by the production under their cursor. Returns the number of groups."""
    count = 0
    for member in range(first, stop):
        production = nodes[members.cursor[member]]["production"]
        if groups.size[production] == 0:
            groups.productions[count] = production
            count += 1
        groups.size[production] += 1
    return count


@helper
def _fork(
    nodes: Nodes,
    members: Members,
    groups: _Groups,
    group_count: int,
    part: _ForkPart,
    stack: Branches,
    top: int,
) -> int:
    """Replace the branch at `top` by one for each next step (rule 3). Returns the stack's height.

    The cut keeps all the members, where they lie. Each group of two or more gets an expand, and a
    copy of its members. The witness stays first in the one new branch that it fits: in the first
    group's expand if its two agree here, and otherwise in the cut.
    """
    branch = stack[top]
    first, stop, cuts, gap = branch["first"], branch["stop"], branch["cuts"], branch["gap"]
    one, other = nodes[members.cursor[first]], nodes[members.cursor[first + 1]]
    witness_agrees = one["production"] == other["production"]
    if part.number == 0:
        _write(stack[top], first, stop, cuts + 1, 0, gap, not witness_agrees)
        top += 1
    # To save an array, each group's size is overwritten by where its members are to be copied.
    free, destination = stop, groups.size
    for group in range(group_count):
        production = groups.productions[group]
        size = groups.size[production]
        followed = size > 1 and (part.of == 1 or part.number == 1 + group % (part.of - 1))
        destination[production] = free if followed else 0
        if followed:
            witnessed = witness_agrees and group == 0
            _write(stack[top], free, free + size, cuts, gap + 1, _NO_CUT, witnessed)
            top, free = top + 1, free + size
    _advance_members(nodes, members, first, stop, destination)
    for group in range(group_count):
        groups.size[groups.productions[group]] = 0
    return top


@helper
def _advance_members(
    nodes: Nodes, members: Members, first: int, stop: int, destination: Ints
) -> None:
    """Cut each member, and copy it, expanded, to its production's destination unless that is 0."""
    for member in range(first, stop):
        cursor = members.cursor[member]
        production = nodes[cursor]["production"]
        copy = destination[production]
        if copy:
            members.root[copy], members.cursor[copy] = members.root[member], cursor + 1
            destination[production] = copy + 1
        members.cursor[member] = nodes[cursor]["end"]


@helper
def _write_steps(nodes: Nodes, root: int, cuts: Cuts, steps: Ints, filled: int) -> int:
    """Append a complete string to `steps[:filled]`, read off any member. Returns the new length."""
    cursor = root
    for cut in range(cuts.taken + 1):
        stop = cursor + cuts.gaps[cut] if cut < cuts.taken else nodes[root]["end"]
        for node in range(cursor, stop):
            steps[filled] = nodes[node]["production"]
            filled += 1
        if cut < cuts.taken:
            steps[filled] = CUT
            filled += 1
            cursor = nodes[stop]["end"]
    return filled
