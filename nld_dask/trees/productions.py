"""Each node's production: its label with its children's labels, or with its word."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.arrays import Ints, Strings, interned
from nld_dask.jit import kernel
from nld_dask.trees.brackets import to_brackets
from nld_dask.trees.forest import NO_WORD, Forest


class Productions(NamedTuple):
    """A forest's productions, numbered in order of first appearance."""

    of_node: Ints
    examples: Ints
    """The first node that has each production."""
    names: Strings
    """Each production as a fragment of depth one, such as `(NP (DT ) (NN ))`."""


def productions_of(forest: Forest) -> Productions:
    keys, offsets = _keys(forest.label, forest.word, forest.end)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(keys)]
    of_node, distinct = interned(
        pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    )
    steps = keys  # No longer needed, and large enough.
    examples, starts = _examples(of_node, len(distinct), forest.end, steps)
    return Productions(
        of_node, examples, to_brackets(forest.fragments(steps[: starts[-1]], starts))
    )


@kernel
def _keys(label: Ints, word: Ints, end: Ints) -> tuple[Ints, Ints]:
    """A string of numbers for each node's production, and each string's offset in bytes."""
    keys, offsets = np.empty(3 * len(label), np.int32), np.empty(len(label) + 1, np.int64)
    filled = offsets[0] = 0
    for node in range(len(label)):
        keys[filled] = label[node]
        filled += 1
        if word[node] != NO_WORD:
            keys[filled] = ~word[node]
            filled += 1
        child = node + 1
        while child < end[node]:
            keys[filled] = label[child]
            filled += 1
            child = end[child]
        offsets[node + 1] = 4 * filled
    return keys, offsets


@kernel
def _examples(of_node: Ints, count: int, end: Ints, steps: Ints) -> tuple[Ints, Ints]:
    examples, starts = np.empty(count, np.int32), np.empty(count + 1, np.int64)
    found = filled = starts[0] = 0
    for node in range(len(of_node)):
        if of_node[node] == found:
            examples[found] = steps[filled] = node
            filled += 1
            child = node + 1
            while child < end[node]:
                steps[filled] = ~child
                filled += 1
                child = end[child]
            found += 1
            starts[found] = filled
    return examples, starts
