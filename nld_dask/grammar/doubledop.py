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

from nld_dask.arrays import Ints, offsets_of
from nld_dask.grammar.table import grammar_table
from nld_dask.grammar.witness import Cuts, Members, Nodes, Scratch, find_witness, swap
from nld_dask.jit import grown, helper, kernel
from nld_dask.trees import Forest, productions_of, to_brackets

_NODES_PER_CALL = 200_000
"""Keeps each call of the kernel, and each batch of fragments, short."""

# A pending branch. Its members lie from FIRST up to STOP. It has taken CUTS cuts, and GAP expands
# since the last; for a cut branch, CUT_GAP is the number of expands before that cut, else -1.
FIRST, STOP, CUTS, GAP, CUT_GAP, WITNESSED, _BRANCH_SIZE = range(7)


class DoubleDop:
    """The search over one forest, which can be split into shares that run apart."""

    def __init__(self, forest: Forest) -> None:
        productions = productions_of(forest)
        self._forest = forest
        self._sizes = np.bincount(productions.of_node)
        self._offsets = offsets_of(self._sizes)
        self._by_production = _grouped(productions.of_node, self._offsets)
        context = _contexts(productions.of_node, productions.examples, forest.end, forest.starts)
        self._nodes = Nodes(productions.of_node, forest.end, forest.tree_of_nodes(), context)

    def fragments(self, share: int = 0, shares: int = 1) -> Iterator[pa.Table]:
        """One share of the grammar, in batches. Together the shares hold each fragment once.

        Root productions are dealt out by falling size. One that would outweigh its share is
        searched by all, each of which follows only some of the first steps.
        """
        recurring = np.argsort(-self._sizes, kind="stable")[: np.count_nonzero(self._sizes > 1)]
        has_children = self._forest.word[self._by_production[self._offsets[recurring]]] < 0
        is_split = has_children & (self._sizes[recurring] * shares * 4 > len(self._by_production))
        for production in recurring[is_split]:
            yield self._search(np.array([production]), (share + int(production)) % shares, shares)
        own = recurring[~is_split][share::shares].copy()
        call = np.cumsum(self._sizes[own]) // _NODES_PER_CALL
        for productions in np.split(own, np.flatnonzero(np.diff(call)) + 1):
            yield self._search(productions, 0, 1)

    def _search(self, productions: Ints, share: int, shares: int) -> pa.Table:
        largest = int(self._sizes[productions].max(initial=0))
        widest = int(np.diff(self._forest.starts).max(initial=0))
        steps, starts, counts = _search(
            self._nodes,
            self._by_production,
            self._offsets,
            productions,
            share,
            shares,
            np.empty(widest, np.int32),
            _Groups(np.zeros(len(self._sizes), np.int32), np.empty(largest, np.int32)),
            Scratch(*(np.empty(largest, np.int64) for _ in Scratch._fields)),
        )
        return grammar_table(to_brackets(self._forest.fragments(steps, starts)), counts)


class _Groups(NamedTuple):
    """Members by the production under their cursor. `size` is all zeros between uses."""

    size: Ints
    productions: Ints


@kernel
def _grouped(production: Ints, offsets: Ints) -> Ints:
    nodes, filled = np.empty(len(production), np.int32), offsets.copy()
    for node in range(len(production)):
        nodes[filled[production[node]]] = node
        filled[production[node]] += 1
    return nodes


@kernel
def _contexts(production: Ints, examples: Ints, end: Ints, starts: Ints) -> Ints:
    """A number that two nodes share where they are the same child of the same production."""
    context = np.empty(len(production), np.int32)
    for tree in range(len(starts) - 1):
        context[starts[tree]] = starts[tree]
    for node in range(len(production)):
        child, example_child = node + 1, examples[production[node]] + 1
        while child < end[node]:
            context[child] = example_child
            child, example_child = end[child], end[example_child]
    return context


@helper
def _group(nodes: Nodes, members: Members, first: int, stop: int, groups: _Groups) -> int:
    count = 0
    for member in range(first, stop):
        production = nodes.production[members.cursor[member]]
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
    share: int,
    shares: int,
) -> int:
    """Replace the branch at `top` by its cut branch, in place, and its expand branches, above.

    The first two members are a witness, and stay the first two of the one branch that they fit.
    """
    first, stop, cuts = pending[top + FIRST], pending[top + STOP], pending[top + CUTS]
    production = nodes.production
    together = production[members.cursor[first]] == production[members.cursor[first + 1]]
    if share == 0:
        top = _push(pending, top, first, stop, cuts + 1, 0, gap, not together)
    free = stop
    for group in range(group_count):
        size = groups.size[groups.productions[group]]
        followed = size > 1 and (shares == 1 or share == 1 + group % (shares - 1))
        # From here on, `size` holds where the group's next member goes.
        groups.size[groups.productions[group]] = free if followed else 0
        if followed:
            top = _push(pending, top, free, free + size, cuts, gap + 1, -1, together and group == 0)
            free += size
    for member in range(first, stop):
        cursor = members.cursor[member]
        place = groups.size[production[cursor]]
        if place:
            members.root[place], members.cursor[place] = members.root[member], cursor + 1
            groups.size[production[cursor]] = place + 1
        members.cursor[member] = nodes.end[cursor]
    for group in range(group_count):
        groups.size[groups.productions[group]] = 0
    return top


@helper
def _write_steps(end: Ints, root: int, cuts: Cuts, steps: Ints, filled: int) -> int:
    cursor = root
    for cut in range(cuts.taken + 1):
        stop = cursor + cuts.gaps[cut] if cut < cuts.taken else end[root]
        for node in range(cursor, stop):
            steps[filled] = node
            filled += 1
        if cut < cuts.taken:
            steps[filled] = ~stop
            filled += 1
            cursor = end[stop]
    return filled


@kernel
def _search(
    nodes: Nodes,
    by_production: Ints,
    offsets: Ints,
    productions: Ints,
    share: int,
    shares: int,
    gaps: Ints,
    groups: _Groups,
    scratch: Scratch,
) -> tuple[Ints, Ints, Ints]:
    """The fragments with these root productions: their steps, where each starts, their counts.

    Pending branches are a stack, and so are their members: nothing above a branch's STOP is in
    use once it is popped.
    """
    room = 2 * len(groups.productions) + 64
    members = Members(np.empty(room, np.int32), np.empty(room, np.int32))
    pending, steps, found = np.empty(64, np.int32), np.empty(64, np.int32), np.empty(64, np.int32)
    filled = count = 0
    for production in productions:
        size = offsets[production + 1] - offsets[production]
        for member in range(size):
            members.root[member] = by_production[offsets[production] + member]
            members.cursor[member] = members.root[member] + 1
        top = _push(pending, 0, 0, size, 0, 1, -1, False)
        unsplit = shares > 1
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
            while members.cursor[first] < nodes.end[root]:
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
                part, parts = (share, shares) if unsplit else (0, 1)
                top = _branch(nodes, members, groups, group_count, pending, top, gap, part, parts)
                unsplit = False
            elif not unsplit or share == 0:
                if filled + nodes.end[root] - root > len(steps):
                    steps = grown(steps, filled + nodes.end[root] - root)
                if 2 * count + 2 > len(found):
                    found = grown(found, 2 * count + 2)
                filled = _write_steps(nodes.end, root, cuts, steps, filled)
                found[2 * count], found[2 * count + 1] = filled, stop - first
                count += 1

    starts, counts = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    for fragment in range(count):
        starts[fragment + 1], counts[fragment] = found[2 * fragment], found[2 * fragment + 1]
    return steps[:filled], starts, counts
