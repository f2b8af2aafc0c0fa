"""A table of fragments that holds each piece of a fragment once.

A *part* is a fragment, or the top of one that still lacks its first children. The simplest parts
are `FRONTIER` and the productions. Every other is a pair: its `rest` is a part that lacks a child,
and its `child` is the fragment, or `FRONTIER`, that fills the last such gap. So (NP (DT the) (NN ))
is the pair of [the pair of NP → DT NN and FRONTIER] and DT → the.

Pairs lie in an open-addressed hash table, and a pair's slot is its number. A pair's hash follows
from the hashes of its two parts, so it is known before the table is read. Hashes only say where to
look and what cannot be there; two parts with the same hash are never confused.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nld_dask.base.arrays import Bytes, Flags, Ints
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees import CUT

FRONTIER = 0
"""Production `p` is part `p + 1`. Such parts are their own hashes."""
_NO_REST = 0
"""`FRONTIER` is no pair's rest, so this marks an empty slot, and a part that is no pair."""
_SLOTS_A_PAIR = 2

_PART = np.dtype(
    [
        ("rest", np.uint32),
        ("child", np.uint32),
        ("hash", np.uint32),
        # Above zero only for a whole fragment that is in the grammar.
        ("uses", np.int32),
    ],
    align=True,
)


class PartTable(NamedTuple):
    records: NDArray[Any]
    first_slot: int
    seen: Bytes
    """A bit is set for each pair's hash. This small array rules out most absent pairs."""
    pairs: Ints
    """The pairs in the order of their making, so each comes after its own parts."""
    size: Ints
    """The number of pairs, in an array so that kernels can change it."""


def empty_parts(productions: int, room: int) -> PartTable:
    slots = _SLOTS_A_PAIR * room + 1
    records, seen = np.zeros(1 + productions + slots, _PART), np.zeros(room, np.uint8)
    records["hash"][: 1 + productions] = np.arange(1 + productions)
    return PartTable(
        records, 1 + productions, seen, np.empty(room, np.uint32), np.zeros(1, np.int64)
    )


@helper
def has_room(parts: PartTable, pairs: int) -> bool:
    return bool(parts.size[0] + pairs <= len(parts.pairs))


@helper
def is_pair(parts: PartTable, part: int) -> bool:
    return bool(parts.records[part]["rest"] != _NO_REST)


@helper
def hash_of_pair(rest_hash: int, child_hash: int) -> Any:
    mixed = np.uint64(rest_hash) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed + np.uint64(child_hash) * np.uint64(0xC2B2AE3D27D4EB4F)) >> np.uint64(32)


@helper
def _bit_of(parts: PartTable, hashed: int) -> Any:
    return (np.uint64(hashed) * np.uint64(len(parts.seen))) >> np.uint64(29)


@helper
def home_slot(parts: PartTable, hashed: int) -> Any:
    slots = np.uint64(len(parts.records) - parts.first_slot)
    return np.uint64(parts.first_slot) + ((np.uint64(hashed) * slots) >> np.uint64(32))


@helper
def _next_slot(parts: PartTable, slot: Any) -> Any:
    following = slot + np.uint64(1)
    return following if following < np.uint64(len(parts.records)) else np.uint64(parts.first_slot)


@helper
def may_hold(parts: PartTable, hashed: int) -> Any:
    """1 for the hash of every pair in the table, and 0 for most others."""
    bit = _bit_of(parts, hashed)
    return (parts.seen[bit >> np.uint64(3)] >> (bit & np.uint64(7))) & np.uint64(1)


@helper
def holds(parts: PartTable, hashed: int) -> bool:
    """Whether some pair has this hash."""
    slot = home_slot(parts, hashed)
    while is_pair(parts, slot) & (parts.records[slot]["hash"] != hashed):
        slot = _next_slot(parts, slot)
    return is_pair(parts, slot)


@helper
def slot_of(parts: PartTable, hashed: int, rest: int, child: int) -> Any:
    """The slot that holds a pair, or the empty one that would."""
    slot, records = home_slot(parts, hashed), parts.records
    while is_pair(parts, slot) & (
        (records[slot]["rest"] != rest) | (records[slot]["child"] != child)
    ):
        slot = _next_slot(parts, slot)
    return slot


@helper
def paired(parts: PartTable, rest: int, child: int) -> Any:
    """The pair, which is made if it is new. The caller has made sure of room."""
    hashed = hash_of_pair(parts.records[rest]["hash"], parts.records[child]["hash"])
    slot = slot_of(parts, hashed, rest, child)
    if not is_pair(parts, slot):
        record, bit = parts.records[slot], _bit_of(parts, hashed)
        record["rest"], record["child"], record["hash"] = rest, child, hashed
        parts.seen[bit >> np.uint64(3)] |= np.uint64(1) << (bit & np.uint64(7))
        parts.pairs[parts.size[0]] = slot
        parts.size[0] += 1
    return slot


@kernel
def needed(parts: PartTable) -> Flags:
    """For each of `parts.pairs`, whether it belongs to a fragment in use."""
    is_within, flags = np.zeros(len(parts.records), np.bool_), np.empty(parts.size[0], np.bool_)
    for index in range(parts.size[0] - 1, -1, -1):
        record = parts.records[parts.pairs[index]]
        flags[index] = is_within[parts.pairs[index]] | (record["uses"] > 0)
        is_within[record["rest"]] |= flags[index]
        is_within[record["child"]] |= flags[index]
    return flags


@kernel
def copy_pairs(
    parts: PartTable, pairs: Ints, target: PartTable, moved: Ints, references: Ints
) -> None:
    """Enter some pairs in another table, note their numbers there, and renumber `references`."""
    for pair in pairs:
        record = parts.records[pair]
        moved[pair] = paired(target, moved[record["rest"]], moved[record["child"]])
    for index in range(len(references)):
        references[index] = moved[references[index]]


@kernel
def steps_of(parts: PartTable, fragments: Ints) -> tuple[Ints, Ints]:
    """The steps of some fragments, one after another, and the offset of each fragment's steps."""
    nodes = np.empty(len(parts.records), np.int64)
    for part in range(parts.first_slot):
        nodes[part] = 1
    for index in range(parts.size[0]):
        record = parts.records[parts.pairs[index]]
        nodes[parts.pairs[index]] = nodes[record["rest"]] + nodes[record["child"]]
    starts = np.empty(len(fragments) + 1, np.int64)
    starts[0] = 0
    for index in range(len(fragments)):
        starts[index + 1] = starts[index] + nodes[fragments[index]]
    # Until its turn comes, a node holds its part in place of its step.
    steps = np.empty(starts[-1], np.int32)
    for index in range(len(fragments)):
        steps[starts[index]] = fragments[index]
    for node in range(len(steps)):
        part, child = int(np.int64(steps[node])), node + 1
        while is_pair(parts, part):
            steps[child], part = parts.records[part]["child"], parts.records[part]["rest"]
            child += nodes[steps[child]]
        steps[node] = CUT if part == FRONTIER else part - 1
    return steps, starts
