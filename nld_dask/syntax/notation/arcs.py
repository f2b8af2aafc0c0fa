"""Fragments of dependency trees: which words and arcs they stand for, and how they read."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nld_dask.syntax.trees.forest import ROOT
from nld_dask.syntax.trees.universal import TAGS, TOP, universal_meaning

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


def read_out(nodes: Sequence[Node]) -> str:
    """A fragment in words, such as `subject: a noun, with determiner (“la”) before it`."""
    children, heads = children_of(nodes), heads_of(nodes)
    texts = [""] * len(nodes)
    for at, node in reversed(list(enumerate(nodes))):
        if node.kind not in ("inner", "frontier"):
            continue
        meaning = universal_meaning(node.text) or node.text
        if node.text in TAGS:
            words = [nodes[child].text for child in children[at] if nodes[child].kind == "word"]
            article = "an" if meaning[0] in "aeiou" else "a"
            texts[at] = f"“{words[0]}”" if words else f"{article} {meaning}"
        elif node.text == ROOT:
            texts[at] = "; ".join(filter(None, (texts[child] for child in children[at])))
        elif node.kind == "frontier":
            texts[at] = "any whole sentence" if node.text == TOP else f"any {meaning}"
        else:
            relations = [child for child in children[at] if is_relation(nodes[child])]
            if nodes[heads[at]].kind == "more":
                around = " and ".join(texts[child] for child in relations)
                phrase = f"a word with {around}, among other dependents"
            else:
                before = " and ".join(texts[child] for child in relations if child < heads[at])
                after = " and ".join(texts[child] for child in relations if child > heads[at])
                sides = [f"{before} before it"] * bool(before) + [f"{after} after it"] * bool(after)
                phrase = texts[heads[at]] + (f" with {', and '.join(sides)}" if sides else "")
            is_top = node.parent < 0 or nodes[node.parent].text == ROOT
            if is_top:
                texts[at] = f"{meaning}: {phrase}"
            else:
                texts[at] = f"{meaning} ({phrase})" if relations else f"{phrase} as {meaning}"
    return texts[0]
