"""The tree of the texts, the clusters that it is cut into, and their places on a map."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Floats, Ints

# Readers of Newick take an underscore outside quotes for a space.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9./#-]+")


class Tree(NamedTuple):
    """Texts are the nodes from 0. Each join is the next node, and the last is the root."""

    children: Ints
    """The two nodes that each join brings together."""
    heights: Floats

    @property
    def size(self) -> int:
        """The number of texts."""
        return len(self.heights) + 1

    def totals(self, values: Sequence[int]) -> list[int]:
        """For each node, the sum of its texts' values."""
        totals = list(values)
        for left, right in self.children.tolist():
            totals.append(totals[left] + totals[right])
        return totals

    def branches(self) -> list[int]:
        """Each node's texts as the bits of a number, which is the same in any tree that has it."""
        return self.totals([1 << text for text in range(self.size)])

    def below(self, node: int, first_join: int = 0) -> list[int]:
        """The texts under a node, from left to right. Nodes before `first_join` are not opened."""
        found, pending = [], [node]
        while pending:
            if (node := pending.pop()) < self.size + first_join:
                found.append(node)
            else:
                pending += self.children[node - self.size, ::-1].tolist()
        return found

    def tops(self, count: int) -> list[int]:
        """The nodes that are left, from left to right, when the tree is cut into so many."""
        return self.below(2 * self.size - 2, self.size - count)

    def clusters(self, count: int) -> Ints:
        """Each text's place among `tops(count)`."""
        cluster = np.empty(self.size, np.int64)
        for number, node in enumerate(self.tops(count)):
            cluster[self.below(node)] = number
        return cluster


def tree_of(square: Floats) -> Tree:
    """The tree that Ward's linkage makes of a table of distances."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    joins = linkage(squareform(square, checks=False), "ward")
    return Tree(joins[:, :2].astype(np.int64), joins[:, 2])


def map_of(square: Floats) -> Floats:
    """Two coordinates for each text, by classical scaling."""
    from sklearn.utils.extmath import randomized_svd

    # The distance is like 1 less a cosine, which is a squared length already.
    inner = square - square.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    vectors, values, _ = randomized_svd(inner, 2, n_oversamples=30, random_state=0)
    return np.asarray(vectors * np.sqrt(values / 2), float)


def newick(tree: Tree, names: Sequence[str], support: Floats | None) -> str:
    """The tree in Newick form. Each branch's support, in per cent, is the name of its node."""
    written = {
        text: name if _PLAIN_NAME.fullmatch(name) else "'{}'".format(name.replace("'", "''"))
        for text, name in enumerate(" ".join(name.splitlines()) for name in names)
    }
    # The path between two texts is then as long as the height at which they are joined.
    depths = np.concatenate([np.zeros(tree.size), tree.heights / 2])
    for join, children in enumerate(tree.children.tolist()):
        node = tree.size + join
        both = ",".join(
            f"{written.pop(child)}:{depths[node] - depths[child]:.6f}" for child in children
        )
        is_root = join == len(tree.heights) - 1
        share = np.nan if support is None or is_root else support[join]
        name = "" if np.isnan(share) else str(int(100 * share + 1e-6))
        written[node] = f"({both}){name}"
    return f"{written.popitem()[1]};\n"
