"""The one traversal behind all the feature sets of Feng et al. (2012).

At each node it writes a key: the symbols of some of the node's relatives. Arrow finds the distinct
keys, and only those are given names.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from nld_dask.base.arrays import (
    Ints,
    Strings,
    as_column,
    as_strings,
    interned_runs,
    joined,
    offsets_of,
    positions_in,
    spaced,
)
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.measures.sentences import sentence_nodes
from nld_dask.syntax.trees.forest import NO_NODE, NO_WORD, Forest

NO_CHILDREN, CHILD_LIST, CHILD_SET = range(3)
_NOTHING = 0


class Traversal(NamedTuple):
    """What a feature shows of the nodes around it."""

    ancestors: int = 0
    children: int = NO_CHILDREN
    at_nodes: bool = True
    """Whether there is a feature for each node."""
    at_pairs: bool = False
    """Whether there is a feature for each pair of neighbouring children."""
    words: bool = False
    """Whether words are nodes too, each the only child of its tag."""

    @property
    def names_fragments(self) -> bool:
        return self.children == CHILD_LIST and not self.ancestors and not self.at_pairs


RULES = Traversal(children=CHILD_LIST)


class Occurrences(NamedTuple):
    """Tree `t` has the features `names[features[starts[t]:starts[t + 1]]]`."""

    names: Strings
    features: Ints
    starts: Ints

    def counts(self, rows: Ints) -> csr_array:
        """A matrix of counts whose row `r` sums the trees from `rows[r]` up to `rows[r + 1]`."""
        ones = np.ones(len(self.features), np.float32)
        shape = (len(rows) - 1, len(self.names))
        matrix = csr_array((ones, self.features, self.starts[rows]), shape=shape)
        # Converting to CSC brings repeated entries together in linear time, which beats a sort.
        by_feature = matrix.tocsc()
        by_feature.sum_duplicates()
        return by_feature.tocsr()


class _Nodes(NamedTuple):
    label: Ints
    word: Ints
    """The symbol of a node's word, or `_NOTHING` where it has none or words are left out."""
    end: Ints
    parent: Ints


def traverse(forest: Forest, traversal: Traversal) -> tuple[Occurrences, Ints]:
    """The features of every tree, under names that do not depend on the rest of the forest.

    The second result says where each occurrence is: `v` for node `v`, and `~v` for the pair of
    that node and its right neighbour.
    """
    # Symbol 0 stands for nothing. The labels follow, sorted as a set is written, then the words.
    labels, ranks = np.unique(np.array(forest.labels, object), return_inverse=True)
    word = np.zeros(len(forest.word), np.int32)
    if traversal.words:
        np.add(forest.word, 1 + len(labels), out=word, where=forest.word != NO_WORD)
    sentences = sentence_nodes(forest)
    parent = forest.parents()
    parent[sentences] = NO_NODE
    nodes = _Nodes((1 + ranks).astype(np.int32)[forest.label], word, forest.end, parent)

    symbols, key_ends, met_at, starts = _write_keys(nodes, sentences, traversal)
    features, keys, offsets = interned_runs(symbols, key_ends * symbols.itemsize)
    words = as_strings(forest.words if traversal.words else [])
    names = _names(keys, offsets, traversal, as_strings(labels.tolist()), words)
    return Occurrences(names, features, starts), met_at


@kernel
def _write_keys(nodes: _Nodes, sentences: Ints, traversal: Traversal) -> tuple[Ints, ...]:
    """Write each feature's key: its ancestors from the top, a head, and children or a neighbour."""
    most_keys = (2 * traversal.at_nodes + 2 * traversal.at_pairs) * len(nodes.end)
    symbols = np.empty(most_keys * (traversal.ancestors + 2), np.int32)
    ends, met_at = np.empty(most_keys + 1, np.int64), np.empty(most_keys, np.int32)
    starts = np.empty(len(sentences) + 1, np.int64)
    keys = starts[0] = ends[0] = 0
    for tree in range(len(sentences)):
        for node in range(sentences[tree], nodes.end[sentences[tree]]):
            # Each writes at most two keys. Marking both is quicker than a loop over those written.
            if traversal.at_nodes:
                met_at[keys] = met_at[keys + 1] = node
                keys = _write_node(nodes, node, traversal, symbols, ends, keys)
            if traversal.at_pairs:
                met_at[keys] = met_at[keys + 1] = ~node
                keys = _write_pair(nodes, node, traversal, symbols, ends, keys)
        starts[tree + 1] = keys
    return symbols[: ends[keys]], ends[: keys + 1], met_at[:keys], starts


@helper
def _write_node(
    nodes: _Nodes, node: int, traversal: Traversal, symbols: Ints, ends: Ints, keys: int
) -> int:
    word = nodes.word[node]
    alone = traversal.children == NO_CHILDREN
    if not (alone or word != _NOTHING or node + 1 < nodes.end[node]):
        return keys
    at = _write_path(nodes, node, traversal.ancestors + 1, symbols, ends[keys])
    if word != _NOTHING:
        if alone:
            keys += 1
            ends[keys] = at
            at = _write_path(nodes, node, traversal.ancestors, symbols, at)
        symbols[at] = word
        at += 1
    elif not alone:
        at = _write_children(nodes, node, traversal.children == CHILD_SET, symbols, at)
    ends[keys + 1] = at
    return keys + 1


@helper
def _write_pair(
    nodes: _Nodes, left: int, traversal: Traversal, symbols: Ints, ends: Ints, keys: int
) -> int:
    """A node and its right neighbour; then the same with words for tags, if either has one."""
    right = nodes.end[left]
    if nodes.parent[left] == NO_NODE or right == nodes.end[nodes.parent[left]]:
        return keys
    has_word = nodes.word[left] != _NOTHING or nodes.word[right] != _NOTHING
    for with_words in range(1 + has_word):
        at = _write_path(nodes, NO_NODE, traversal.ancestors, symbols, ends[keys])
        # A word's symbol is greater than any label's, so the maximum picks any word.
        symbols[at] = max(nodes.label[left], with_words * nodes.word[left])
        symbols[at + 1] = max(nodes.label[right], with_words * nodes.word[right])
        keys += 1
        ends[keys] = at + 2
    return keys


@helper
def _write_path(nodes: _Nodes, node: int, length: int, symbols: Ints, at: int) -> int:
    """The labels of a path that ends in this node. Above the sentence there is nothing."""
    for place in range(at + length - 1, at - 1, -1):
        if node == NO_NODE:
            symbols[place] = _NOTHING
        else:
            symbols[place] = nodes.label[node]
            node = nodes.parent[node]
    return at + length


@helper
def _write_children(nodes: _Nodes, node: int, as_set: bool, symbols: Ints, first: int) -> int:
    at = first
    child = node + 1
    while child < nodes.end[node]:
        label = nodes.label[child]
        child = nodes.end[child]
        place = at
        if as_set:
            while place > first and symbols[place - 1] > label:
                place -= 1
            if place > first and symbols[place - 1] == label:
                continue
            for later in range(at, place, -1):
                symbols[later] = symbols[later - 1]
        symbols[place] = label
        at += 1
    return at


def _names(
    symbols: Ints, offsets: Ints, traversal: Traversal, labels: Strings, words: Strings
) -> Strings:
    """The name of each key."""
    heads = offsets[:-1] + traversal.ancestors
    lengths = offsets[1:] - heads - 1
    tails = symbols[positions_in(heads + 1, lengths)]

    def spelt(which: Ints, labels: Strings, words: Strings = words) -> Strings:
        return pa.concat_arrays([as_strings([""]), labels, words]).take(as_column(which))

    if traversal.names_fragments:
        children = spaced(spelt(tails, joined("(", labels, " )")), offsets_of(lengths))
        return joined("(", spelt(symbols[heads], labels), " ", children, ")")

    # Words are quoted, so that the word "," differs from its tag.
    quoted = joined('"', words, '"')
    above = joined(labels, " ← ")
    path = [spelt(symbols[heads - up], above) for up in range(traversal.ancestors, 0, -1)]
    tail = spaced(spelt(tails, labels, quoted), offsets_of(lengths))
    if traversal.children == CHILD_SET:
        tail = joined("{", tail, "}")
    arrow = as_strings(["", " → "]).take(as_column(np.minimum(lengths, 1)))
    return joined(*path, spelt(symbols[heads], labels, quoted), arrow, tail)
