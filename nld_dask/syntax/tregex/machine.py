"""The kernel that runs a compiled pattern at each node of a forest.

A program has no stack. Each instruction names the one to go to if it succeeds and the one if it
fails, and backtracking is a jump to the instruction that resumes an earlier walk.
"""

from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Flags, Ints
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees.forest import NO_NODE
from nld_dask.syntax.tregex.relations import Links, Walk, moved

WALK, RECALL, REMEMBER, BIND, COMPARE, NOTE_BRANCH, RESUME_BRANCH, JUMP = range(8)
MATCHED, FAILED = -1, -2
"""The two addresses at which a program ends."""
NODE_ITSELF = -1
_TOO_LONG = -1

_STEPS_AT_FIRST, _STEPS_A_NODE = 100_000_000, 2_000
"""A search is given up once it has taken more steps than these allow for the nodes so far."""


class Instruction(NamedTuple):
    """One row of a program's matrix. Registers hold nodes."""

    operation: int
    yes: int
    no: int
    source: int = 0
    """The register of the node at hand."""
    target: int = 0
    """The register to fill or compare with."""
    table: int = 0
    """For a walk, its row of `accepted`. To bind or compare, a row of `strings`."""
    start: int = 0
    """The register that a walk sets out from: its source, or its target when it is resumed."""
    first_move: int = 0
    next_move: int = 0
    number: int = 0
    row: int = 0
    """The instruction's own row of the memory."""


_OPERATION, _YES, _NO, _SOURCE, _TARGET, _TABLE, _START, _FIRST, _NEXT, _NUMBER, _ROW = range(11)


class SymbolTests(NamedTuple):
    """What a program's descriptions come to in one forest. Each has a column for each symbol."""

    anchors: Flags
    """The symbols at which a match can start."""
    accepted: Flags
    strings: Ints


@kernel
def _run(
    code: Ints,
    links: Links,
    starts: Ints,
    tables: SymbolTests,
    registers: Ints,
    memory: Ints,
    found: Ints,
    reported: int,
) -> int:
    """Put the nodes that match in `found`, and return their number, or `_TOO_LONG`.

    `memory` has a column for each node of a tree and one more. What is stored there names a node,
    so it need not be cleared between trees.
    """
    anchors = _gather(links.symbol, tables.anchors, found)
    count = steps = tree = 0
    for place in range(anchors):
        anchor, at = found[place], 0
        while anchor >= starts[tree + 1]:
            tree += 1
        registers[0], root = anchor, starts[tree]
        while at >= 0:
            if code[at, _OPERATION] == WALK:
                succeeded, taken = _walk(code, at, links, tables, registers, memory, root)
                at = code[at, _YES] if succeeded else code[at, _NO]
                steps += taken
                if steps > _STEPS_AT_FIRST + _STEPS_A_NODE * starts[tree + 1]:
                    return _TOO_LONG
            else:
                at = _keep_books(code, at, links, tables, registers, memory, root)
        found[count] = registers[reported]
        count += at == MATCHED
    return count


@helper
def _gather(symbols: Ints, is_anchor: Flags, nodes: Ints) -> int:
    """List the nodes at which to start. With no branch to mispredict, this pass is very quick."""
    count = 0
    for node in range(len(symbols)):
        nodes[np.uint64(count)] = node
        count += is_anchor[np.uint32(symbols[node])]
    return count


@helper
def _walk(
    code: Ints, at: int, links: Links, tables: SymbolTests, registers: Ints, memory: Ints, root: int
) -> tuple[bool, int]:
    """Go to the next related node that fits. Returns whether there is one, and the steps taken."""
    walk = Walk(registers[code[at, _SOURCE]], root, code[at, _NUMBER], code[at, _ROW])
    node, move, steps = registers[code[at, _START]], code[at, _FIRST], 0
    while True:
        node = moved(links, move, node, walk, tables.accepted, memory)
        steps += 1
        if node == NO_NODE:
            return False, steps
        if tables.accepted[code[at, _TABLE], links.symbol[node]]:
            registers[code[at, _TARGET]] = node
            return True, steps
        move = code[at, _NEXT]


@helper
def _keep_books(
    code: Ints, at: int, links: Links, tables: SymbolTests, registers: Ints, memory: Ints, root: int
) -> int:
    """Carry out any instruction but a walk, and return the address of the next."""
    operation, node = code[at, _OPERATION], registers[code[at, _SOURCE]]
    target, table, following = code[at, _TARGET], code[at, _TABLE], code[at, _YES]
    if operation == RECALL:
        known = memory[code[at, _ROW], node - root]
        if known // 2 != node:
            following = at + 1
        elif known % 2 == 0:
            following = code[at, _NO]
    elif operation == REMEMBER:
        memory[code[at, _ROW], node - root] = 2 * node + code[at, _NUMBER]
    elif operation == BIND:
        registers[target] = _value(links, tables, table, node)
    elif operation == COMPARE:
        if registers[target] != _value(links, tables, table, node):
            following = code[at, _NO]
    elif operation == NOTE_BRANCH:
        registers[target] = code[at, _NO]
    elif operation == RESUME_BRANCH:
        following = registers[target]
    return int(following)


@helper
def _value(links: Links, tables: SymbolTests, table: int, node: int) -> int:
    return node if table == NODE_ITSELF else int(tables.strings[table, links.symbol[node]])


def matching_nodes(
    code: Ints,
    links: Links,
    starts: Ints,
    tables: SymbolTests,
    registers: int,
    rows: int,
    reported: int,
) -> Ints | None:
    """The nodes at which a program succeeds, or nothing if that would take very long."""
    memory = np.full((rows, np.diff(starts).max(initial=0) + 1), NO_NODE, np.int64)
    found = np.empty(len(links.end), np.int32)
    blank = np.zeros(registers, np.int64)
    count = _run(code, links, starts, tables, blank, memory, found, reported)
    return None if count == _TOO_LONG else found[:count]
