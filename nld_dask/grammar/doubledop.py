"""DoubleDOP (Sangati and Zuidema 2011), found without visiting the pairs of nodes.

A fragment is a string of steps over the preorder: *expand* the node under the cursor, or *cut* it.
The search walks these strings depth first, carrying the *members*: the nodes that match so far,
each with its cursor. It keeps a branch only while two members are a witness to it (see
`witness`). When a string is complete its members are exactly its occurrences.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.arrays import Ints, offsets_of, run_of_each
from nld_dask.grammar.table import grammar_table
from nld_dask.grammar.witness import NODE, Cuts, Members, Nodes, Scratch, find_witness, swap
from nld_dask.jit import grown, helper, kernel
from nld_dask.trees import CUT, Productions, derived, to_brackets

_PARTS_A_SHARE = 4
_NODES_PER_CALL = 200_000
"""Keeps each call of the kernel, and each batch of fragments, short."""

# A pending branch. Its members lie from FIRST up to STOP. It has taken CUTS cuts, and GAP expands
# since the last; for a cut branch, CUT_GAP is the number of expands before that cut, else -1.
FIRST, STOP, CUTS, GAP, CUT_GAP, WITNESSED, _BRANCH_SIZE = range(7)


class DoubleDop:
    """The search over one forest, which can be split into shares that run apart."""

    def __init__(self, productions: Productions) -> None:
        self._rules, self._widest = productions.rules, productions.largest_tree
        self._sizes = productions.counts
        self._offsets = offsets_of(self._sizes)
        # Unlike numba, numpy asks for huge pages, which makes scattered reads much quicker.
        self._nodes = np.empty(len(productions.end), NODE)
        self._by_production = np.empty(len(productions.end), np.int32)
        trees = productions.of_node, productions.end, productions.starts
        self._mass = _index(
            *trees, self._rules.starts, self._offsets, self._nodes, self._by_production
        )

    def fragments(self, share: int = 0, shares: int = 1) -> Iterator[pa.Table]:
        """One share of the grammar, in batches. Together the shares hold each fragment once.

        Root productions are dealt out by falling mass. One that would outweigh its share is dealt
        in parts, each of which follows only some of the first steps.
        """
        recurring = np.flatnonzero(self._sizes > 1)
        recurring = recurring[np.argsort(-self._mass[recurring], kind="stable")]
        weight = self._mass[recurring] * shares * _PARTS_A_SHARE // max(self._mass.sum(), 1)
        parts = np.minimum(1 + weight, shares)
        of_part = run_of_each(offsets := offsets_of(parts))
        part = np.arange(len(of_part)) - offsets[of_part]
        own = np.column_stack([recurring[of_part], part, parts[of_part]])[share::shares].copy()
        call = np.cumsum(self._sizes[own[:, 0]]) // _NODES_PER_CALL
        for roots in np.split(own, np.flatnonzero(np.diff(call)) + 1):
            yield self._search(roots)

    def _search(self, roots: Ints) -> pa.Table:
        largest = int(self._sizes[roots[:, 0]].max(initial=0))
        steps, starts, counts = _search(
            self._nodes,
            self._by_production,
            self._offsets,
            roots,
            np.empty(self._widest, np.int32),
            _Groups(np.zeros(len(self._sizes), np.int32), np.empty(largest, np.int32)),
            Scratch(*(np.empty(largest, np.int64) for _ in Scratch._fields)),
        )
        return grammar_table(to_brackets(derived(self._rules, steps, starts)), counts)


class _Groups(NamedTuple):
    """Members by the production under their cursor. `size` is all zeros between uses."""

    size: Ints
    productions: Ints


@kernel
def _index(
    production: Ints,
    end: Ints,
    starts: Ints,
    rule_starts: Ints,
    offsets: Ints,
    nodes: Nodes,
    by_production: Ints,
) -> Ints:
    """Fill in the nodes, and list them by production. Returns the nodes below each production's."""
    places, mass = offsets.copy(), np.zeros(len(offsets) - 1, np.int64)
    for tree in range(len(starts) - 1):
        nodes[starts[tree]]["context"] = ~tree
        for node in range(starts[tree], starts[tree + 1]):
            own = nodes[node]
            own["production"], own["end"], own["tree"] = production[node], end[node], tree
            by_production[places[production[node]]] = node
            places[production[node]] += 1
            mass[production[node]] += end[node] - node - 1
            child, context = node + 1, rule_starts[production[node]]
            while child < end[node]:
                nodes[child]["context"] = context
                child, context = end[child], context + 1
    return mass


@helper
def _group(nodes: Nodes, members: Members, first: int, stop: int, groups: _Groups) -> int:
    count = 0
    for member in range(first, stop):
        production = nodes[members.cursor[member]]["production"]
        if groups.size[production] == 0:
            groups.productions[count] = production
            count += 1
        groups.size[production] += 1
    return count


@helper
def _push(
    pending: Ints, top: int, first: int, stop: int, cuts: int, gap: int, cut_gap: int, known: bool
) -> int:
    pending[top + FIRST], pending[top + STOP], pending[top + WITNESSED] = first, stop, known
    pending[top + CUTS], pending[top + GAP], pending[top + CUT_GAP] = cuts, gap, cut_gap
    return top + _BRANCH_SIZE


@helper
def _branch(
    nodes: Nodes,
    members: Members,
    groups: _Groups,
    group_count: int,
    pending: Ints,
    top: int,
    gap: int,
    part: int,
    parts: int,
) -> int:
    """Replace the branch at `top` by its cut branch, in place, and its expand branches, above.

    The first two members are a witness, and stay the first two of the one branch that they fit.
    """
    first, stop, cuts = pending[top + FIRST], pending[top + STOP], pending[top + CUTS]
    one, other = nodes[members.cursor[first]], nodes[members.cursor[first + 1]]
    together = one["production"] == other["production"]
    if part == 0:
        top = _push(pending, top, first, stop, cuts + 1, 0, gap, not together)
    free = stop
    for group in range(group_count):
        size = groups.size[groups.productions[group]]
        followed = size > 1 and (parts == 1 or part == 1 + group % (parts - 1))
        # From here on, `size` holds where the group's next member goes.
        groups.size[groups.productions[group]] = free if followed else 0
        if followed:
            top = _push(pending, top, free, free + size, cuts, gap + 1, -1, together and group == 0)
            free += size
    for member in range(first, stop):
        cursor = members.cursor[member]
        place = groups.size[nodes[cursor]["production"]]
        if place:
            members.root[place], members.cursor[place] = members.root[member], cursor + 1
            groups.size[nodes[cursor]["production"]] = place + 1
        members.cursor[member] = nodes[cursor]["end"]
    for group in range(group_count):
        groups.size[groups.productions[group]] = 0
    return top


@helper
def _write_steps(nodes: Nodes, root: int, cuts: Cuts, steps: Ints, filled: int) -> int:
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


@kernel
def _search(
    nodes: Nodes,
    by_production: Ints,
    offsets: Ints,
    roots: Ints,
    gaps: Ints,
    groups: _Groups,
    scratch: Scratch,
) -> tuple[Ints, Ints, Ints]:
    """The steps, starts and counts of the fragments of some roots: (production, part, parts).

    Pending branches are a stack, and so are their members: nothing above a branch's STOP is in
    use once it is popped.
    """
    room = 2 * len(groups.productions) + 64
    members = Members(np.empty(room, np.int32), np.empty(room, np.int32))
    pending, steps, found = np.empty(64, np.int32), np.empty(64, np.int32), np.empty(64, np.int32)
    filled = count = 0
    for index in range(len(roots)):
        production, part, parts = roots[index, 0], roots[index, 1], roots[index, 2]
        size = offsets[production + 1] - offsets[production]
        for member in range(size):
            members.root[member] = by_production[offsets[production] + member]
            members.cursor[member] = members.root[member] + 1
        top = _push(pending, 0, 0, size, 0, 1, -1, False)
        while top > 0:
            top -= _BRANCH_SIZE
            first, stop, gap = pending[top + FIRST], pending[top + STOP], pending[top + GAP]
            cuts = Cuts(gaps, pending[top + CUTS])
            if pending[top + CUT_GAP] >= 0:
                gaps[cuts.taken - 1] = pending[top + CUT_GAP]
            if not pending[top + WITNESSED]:
                one, other = find_witness(nodes, members, first, stop, cuts, scratch)
                if one < 0:
                    continue
                swap(members, first, min(one, other))
                swap(members, first + 1, max(one, other))

            root, group_count = members.root[first], 1
            while members.cursor[first] < nodes[root]["end"]:
                group_count = _group(nodes, members, first, stop, groups)
                if group_count > 1:
                    break
                # No two members differ here, so no witness could cut.
                groups.size[groups.productions[0]] = 0
                for member in range(first, stop):
                    members.cursor[member] += 1
                gap += 1

            if group_count > 1:
                if 2 * stop - first > len(members.root):
                    room = 2 * stop - first
                    members = Members(grown(members.root, room), grown(members.cursor, room))
                if top + (group_count + 1) * _BRANCH_SIZE > len(pending):
                    pending = grown(pending, top + (group_count + 1) * _BRANCH_SIZE)
                top = _branch(nodes, members, groups, group_count, pending, top, gap, part, parts)
                part, parts = 0, 1
            elif part == 0:
                if filled + nodes[root]["end"] - root > len(steps):
                    steps = grown(steps, filled + nodes[root]["end"] - root)
                if 2 * count + 2 > len(found):
                    found = grown(found, 2 * count + 2)
                filled = _write_steps(nodes, root, cuts, steps, filled)
                found[2 * count], found[2 * count + 1] = filled, stop - first
                count += 1

    starts, counts = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    for fragment in range(count):
        starts[fragment + 1], counts[fragment] = found[2 * fragment], found[2 * fragment + 1]
    return steps[:filled], starts, counts
