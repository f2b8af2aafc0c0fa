"""The top of each tree: its outline, and the two sentence types of Feng et al. (2012)."""

from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Flags, Ints, Strings, as_column, as_strings, spaced
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees.forest import NO_NODE, ROOT, Forest

TYPES_I = ("simple", "complex", "compound", "complex_compound", "other")
TYPES_II = ("loose", "periodic", "other")
SHARES = (*TYPES_I[:-1], *TYPES_II[:-1])
_SIMPLE, _COMPLEX, _COMPOUND, _COMPLEX_COMPOUND, _OTHER_I = range(len(TYPES_I))
_LOOSE, _PERIODIC, _OTHER_II = range(len(TYPES_II))

# The labels that the types depend on, as bits, so that one test can ask for either of two.
_S, _SBAR, _VP = 1, 2, 4
_BITS = {"S": _S, "SBAR": _SBAR, "VP": _VP}


class SentenceTypes(NamedTuple):
    type_i: Ints
    """For each tree, an index into `TYPES_I`."""
    type_ii: Ints
    """For each tree, an index into `TYPES_II`."""

    def flags(self) -> Flags:
        """A row for each of `SHARES` and a column for each tree."""
        first = [self.type_i == kind for kind in range(_OTHER_I)]
        return np.array(first + [self.type_ii == kind for kind in range(_OTHER_II)])


def sentence_nodes(forest: Forest) -> Ints:
    """Each tree's node under the ROOT wrapper. A ROOT with several children stands for it."""
    roots = forest.starts[:-1]
    is_wrapper = np.array([label == ROOT for label in forest.labels], np.bool_)
    first_child = np.minimum(roots + 1, forest.starts[1:] - 1)
    wrapped = is_wrapper[forest.label[roots]] & (forest.end[first_child] == forest.end[roots])
    return np.where(wrapped, first_child, roots)


def sentence_types(forest: Forest) -> SentenceTypes:
    bits = np.array([_BITS.get(label, 0) for label in forest.labels], np.int8)
    return SentenceTypes(*_types(bits[forest.label], forest.end, sentence_nodes(forest)))


def outlines(forest: Forest) -> Strings:
    """The labels of each sentence node's children; for a bare word, its tag."""
    nodes, offsets = _tops(forest.end, sentence_nodes(forest))
    return spaced(as_strings(forest.labels).take(as_column(forest.label[nodes])), offsets)


@kernel
def _tops(end: Ints, sentences: Ints) -> tuple[Ints, Ints]:
    """The children of each sentence node, and the offset of each tree's children."""
    nodes = np.empty(len(end), np.int32)
    offsets = np.empty(len(sentences) + 1, np.int64)
    found = offsets[0] = 0
    for tree in range(len(sentences)):
        sentence = sentences[tree]
        child = min(sentence + 1, end[sentence] - 1)
        while child < end[sentence]:
            nodes[found] = child
            found += 1
            child = end[child]
        offsets[tree + 1] = found
    return nodes[:found], offsets


@kernel
def _types(bits: Ints, end: Ints, sentences: Ints) -> tuple[Ints, Ints]:
    """Each tree's Type I and Type II, by algorithms 1 and 2 of Feng et al. (2012)."""
    type_i = np.empty(len(sentences), np.int8)
    type_ii = np.empty(len(sentences), np.int8)
    for tree in range(len(sentences)):
        type_i[tree] = _type_i(bits, end, sentences[tree])
        type_ii[tree] = _type_ii(bits, end, sentences[tree])
    return type_i, type_ii


@helper
def _type_i(bits: Ints, end: Ints, sentence: int) -> int:
    subordinates = _subtree_has(bits, end, sentence, _SBAR)
    if _first_child(bits, end, sentence, _S) != NO_NODE:
        return _COMPLEX_COMPOUND if subordinates else _COMPOUND
    if _first_child(bits, end, sentence, _VP) != NO_NODE:
        return _COMPLEX if subordinates else _SIMPLE
    return _OTHER_I


@helper
def _type_ii(bits: Ints, end: Ints, clause: int) -> int:
    # Coordinated clauses are judged by the first of them.
    while _first_child(bits, end, clause, _VP) == NO_NODE:
        first = _first_child(bits, end, clause, _S)
        if first == NO_NODE:
            break
        clause = first
    child = clause + 1
    while child < end[clause]:
        if _subtree_has(bits, end, child, _S | _SBAR):
            return _LOOSE if bits[child] == _VP else _PERIODIC
        child = end[child]
    return _OTHER_II


@helper
def _first_child(bits: Ints, end: Ints, node: int, wanted: int) -> int:
    child = node + 1
    while child < end[node]:
        if bits[child] & wanted:
            return child
        child = end[child]
    return NO_NODE


@helper
def _subtree_has(bits: Ints, end: Ints, node: int, wanted: int) -> bool:
    found = 0
    for descendant in range(node, end[node]):
        found |= bits[descendant]
    return found & wanted != 0
