"""Fragments of dependency trees: which words and arcs they stand for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nld_dask.syntax.trees.forest import ROOT
from nld_dask.syntax.trees.universal import TAGS

Kind = Literal["inner", "frontier", "word", "masked", "more"]


class Node(NamedTuple):
    """A label, a word or a mark. Nodes are listed in preorder."""

    text: str
    kind: Kind
    parent: int


def is_relation(node: Node) -> bool:
    return node.kind in ("inner", "frontier") and node.text.islower()


def is_of_dependencies(nodes: Sequence[Node]) -> bool:
    """Whether the nodes are relations, each over at most one tag of Universal Dependencies."""
    labels = [node for node in nodes[nodes[0].text == ROOT :] if node.kind in ("inner", "frontier")]
    heads = [node.parent for node in labels if not is_relation(node)]
    words = [node for node in nodes if node.kind in ("word", "masked")]
    return (
        any(map(is_relation, labels))
        and all(is_relation(node) or node.text in TAGS for node in labels)
        and len(set(heads)) == len(heads)
        and all(nodes[word.parent].text in TAGS for word in words)
        and not any(node.parent >= 0 and nodes[node.parent].text in TAGS for node in labels)
    )


def children_of(nodes: Sequence[Node]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in nodes]
    for at, node in enumerate(nodes[1:], 1):
        children[node.parent].append(at)
    return children


def heads_of(nodes: Sequence[Node]) -> list[int]:
    """For each node, the one that stands for its head word.

    That is a relation's tag. Where the fragment leaves the tag out, the word is among the `…`, and
    where it leaves out all that is below the relation, the relation stands for it.
    """
    heads = list(range(len(nodes)))
    for at, children in reversed(list(enumerate(children_of(nodes)))):
        if children and nodes[at].text not in TAGS:
            tags = [child for child in children if nodes[child].text in TAGS]
            more = [child for child in children if nodes[child].kind == "more"]
            heads[at] = (tags or more[-1:] or [heads[children[0]]])[0]
    return heads
