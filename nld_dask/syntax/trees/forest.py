"""Many trees in a few flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from nld_dask.base.arrays import Flags, Ints, offsets_of, positions_in, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.base.jit import kernel

NO_WORD = -1
NO_NODE = -1
ROOT = "ROOT"
MAX_NODES = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees, or fragments of trees, with their nodes in preorder.

    A word is no node: it is held by its preterminal. The first child of node `v` is `v + 1`, and
    the sibling after child `c` is `end[c]`, for as long as these are below `end[v]`. A node with
    neither word nor child is a frontier node, which only fragments have.
    """

    label: Ints
    """For each node, an index into `labels` (int32)."""
    word: Ints
    """For each node, an index into `words`, or `NO_WORD` (int32)."""
    end: Ints
    """For each node, the index just past its subtree (int32)."""
    starts: Ints
    """The root of each tree, followed by the number of nodes (int64)."""
    labels: Sequence[str]
    words: Sequence[str]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def tree_of_nodes(self) -> Ints:
        return run_of_each(self.starts)

    def parents(self) -> Ints:
        """Each node's parent, or `NO_NODE` for a root."""
        return parents_of(self.end)

    def word_offsets(self) -> Ints:
        """The number of words before each node, followed by the total.

        Node `v` covers the forest's words from `offsets[v]` up to `offsets[end[v]]`.
        """
        return offsets_of((self.word != NO_WORD).view(np.int8))

    def tokens(self) -> list[list[str]]:
        """The words of each tree."""
        words = [self.words[word] for word in self.word[self.word != NO_WORD].tolist()]
        bounds = self.word_offsets()[self.starts].tolist()
        return [words[bounds[tree] : bounds[tree + 1]] for tree in range(len(self))]

    def take(self, trees: Ints | Sequence[int]) -> Self:
        """The trees with these indices, in this order."""
        return self.subtrees(self.starts[:-1][np.asarray(trees, np.int64)])

    def subtrees(self, roots: Ints) -> Self:
        """The subtree under each of these nodes, as a tree."""
        sizes = self.end[roots] - roots
        nodes = positions_in(roots, sizes)
        end = (self.end[nodes] - nodes + np.arange(len(nodes))).astype(np.int32)
        return replace(
            self, label=self.label[nodes], word=self.word[nodes], end=end, starts=offsets_of(sizes)
        )

    def without(self, dropped: Flags) -> Self:
        """The forest less some nodes, whose children move up. A tree that loses its root goes."""
        kept, roots = np.flatnonzero(~dropped), self.starts[:-1]
        index = np.zeros(len(dropped) + 1, np.int32)
        np.cumsum((~dropped).astype(np.int32), dtype=np.int32, out=index[1:])
        return replace(
            self,
            label=self.label[kept],
            word=self.word[kept],
            end=index.take(self.end[kept]),
            starts=np.append(index[roots[~dropped[roots]]], index[-1]).astype(np.int64),
        )

    def is_frontier(self) -> Flags:
        childless = self.end == np.arange(1, len(self.end) + 1, dtype=np.int32)
        frontier: Flags = childless & (self.word == NO_WORD)
        return frontier


def renamed(symbols: Ints, names: Sequence[str]) -> tuple[Ints, list[str]]:
    """Indices into `names`, as indices into the distinct names. `NO_WORD` stays as it is."""
    distinct: dict[str, int] = {}
    return _entered(symbols, names, distinct), list(distinct)


def require_room(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise NldError(f"more than {MAX_NODES:,} nodes in one forest: use fewer trees at a time")


def concatenate(forests: Sequence[Forest]) -> Forest:
    """The trees of one or more forests, in order."""
    if len(forests) == 1:
        return forests[0]
    bounds = offsets_of([len(forest.end) for forest in forests]).tolist()
    require_room(bounds[-1])
    label, word, end = (np.empty(bounds[-1], np.int32) for _ in range(3))
    labels: dict[str, int] = {}
    words: dict[str, int] = {}
    starts = []
    for forest, (first, stop) in zip(forests, pairwise(bounds), strict=True):
        label[first:stop] = _entered(forest.label, forest.labels, labels)
        word[first:stop] = _entered(forest.word, forest.words, words)
        end[first:stop] = forest.end + first
        starts.append(forest.starts[:-1] + first)
    return Forest(label, word, end, np.concatenate([*starts, bounds[-1:]]), [*labels], [*words])


def _entered(symbols: Ints, names: Sequence[str], distinct: dict[str, int]) -> Ints:
    index = [distinct.setdefault(name, len(distinct)) for name in names]
    return np.array([*index, NO_WORD], np.int32).take(symbols)


@kernel
def parents_of(end: Ints) -> Ints:
    """Each node's parent, given the `end` of a forest."""
    parents = np.full(len(end), NO_NODE, np.int32)
    for node in range(len(end)):
        child = node + 1
        while child < end[node]:
            parents[child] = node
            child = end[child]
    return parents
