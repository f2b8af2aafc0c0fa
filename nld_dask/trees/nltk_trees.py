"""NLTK trees in and out, with no recursion."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from nld_dask.trees.brackets import escape_token, from_brackets
from nld_dask.trees.forest import NO_WORD, Forest

if TYPE_CHECKING:
    from nltk import Tree


def to_nltk(forest: Forest) -> list["Tree"]:
    from nltk import Tree

    nodes = [
        Tree(forest.labels[label], [] if word == NO_WORD else [forest.words[word]])
        for label, word in zip(forest.label.tolist(), forest.word.tolist(), strict=True)
    ]
    for node, parent in zip(nodes, forest.parents().tolist(), strict=True):
        if parent >= 0:
            nodes[parent].append(node)
    return [nodes[root] for root in forest.starts[:-1]]


def from_nltk(trees: Iterable["Tree"]) -> Forest:
    return from_brackets([nltk_brackets(tree) for tree in trees])


def nltk_brackets(tree: "Tree") -> str:
    parts: list[str] = []
    pending: list[Tree | str | None] = [tree]
    while pending:
        item = pending.pop()
        if item is None:
            parts.append(")")
        elif isinstance(item, str):
            parts.append(escape_token(item))
        else:
            parts.append("(" + escape_token(str(item.label())))
            pending += [None, *reversed(item)]
    return " ".join(parts)
