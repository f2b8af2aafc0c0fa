"""A fragment as people read, type and paste it."""

import re
from collections.abc import Set
from functools import cached_property

import numpy as np

from nld_dask.base.errors import NldError
from nld_dask.syntax.notation.arcs import Node, is_of_dependencies
from nld_dask.syntax.notation.drawing import tree_svg
from nld_dask.syntax.trees import (
    BINARISED,
    MASK,
    NO_WORD,
    Forest,
    binarise,
    from_brackets,
    to_brackets,
    unescape_token,
)
from nld_dask.syntax.trees.tags import meaning_of
from nld_dask.syntax.trees.transforms import masked_word

MORE = "…"

# An ellipsis beside a bracketed sister stands for more children. Alone under a tag, it is a word.
_ELLIPSIS = re.compile(r"(?:(?<=\))\s*(?:…|\.\.\.)(?=\s*[()]))|(?:\s(?:…|\.\.\.)(?=\s*\())")
_SPACE_BY_BRACKET = re.compile(r"\s+(?=[()])|(?<=[()])\s+")
_WRAPPED = re.compile(r"""["'“‘`]?\s*(\(.*\))\s*["'”’`]?(?:[\s,]+\d+)?""", re.DOTALL)
_EXAMPLE = "write it like (PP (IN of) (NP (DT ) (NN )))"
_LATEX = {
    **{c: rf"\{c}" for c in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    MORE: r"\dots",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "∞": r"$\infty$",
    "→": r"$\rightarrow$",
    "←": r"$\leftarrow$",
}
_SYMBOLS = {"masked": "any content word", "more": "more of the phrase"}
_PACKAGE = r"% It needs \usepackage[linguistics]{forest}."
_TRIANGLE = r" [\phantom{xx}, roof]"


class Fragment:
    """A piece of a tree, which draws itself in a notebook.

    It is read from bracket notation, binarised or not, and written with the nodes of binarising
    undone. Before the children of the top node, `…` stands for one or more earlier children; after
    the children of any node, for two or more later ones.

    >>> Fragment("(NP (DT the) (NP|<> (JJ ) (NP|<> )))")
    Fragment('(NP (DT the) (JJ ) …)')
    >>> Fragment("(S ... (VP) (. .))").binarised
    '(S|<> (VP ) (. .))'
    """

    def __init__(self, text: str) -> None:
        forest = _read(str(text))
        self.binarised: str = to_brackets(binarise(forest))[0].as_py()
        """The fragment as the tables of a binarised grammar write it."""
        is_added = np.array([label.endswith(BINARISED) for label in forest.labels])[forest.label]
        is_inner = is_added & ~forest.is_frontier() & (forest.word == NO_WORD)
        is_inner[0] = False
        self.nodes = _nodes(forest.without(is_inner))

    def __str__(self) -> str:
        return self._written("({} ", ")", [node.text for node in self.nodes])

    def __repr__(self) -> str:
        return f"Fragment({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fragment) and other.binarised == self.binarised

    def __hash__(self) -> int:
        return hash(self.binarised)

    def _repr_svg_(self) -> str:
        return self.svg()

    def svg(self) -> str:
        return tree_svg(self.shown, str(self))

    def latex(self) -> str:
        """The tree for LaTeX's `forest` package, whose `linguistics` library draws triangles."""
        texts = []
        for node in self.shown:
            text = as_latex(node.text)
            text = rf"{{\itshape {text}}}" if node.kind == "word" else f"{{{text}}}"
            text += {"frontier": _TRIANGLE, "more": ", edge=dotted"}.get(node.kind, "")
            texts.append(text if node.kind in ("inner", "frontier") else f"[{text}]")
        tree = self._written("[{} ", "]", texts)
        return f"{_PACKAGE}\n" + rf"\begin{{forest}} {tree} \end{{forest}}"

    @cached_property
    def shown(self) -> list[Node]:
        """The nodes as they are drawn, with escapes such as -LRB- undone in the words."""
        return [
            node._replace(text=unescape_token(node.text)) if node.kind == "word" else node
            for node in self.nodes
        ]

    @property
    def leaves(self) -> list[Node]:
        """What it spells from left to right, with each masked word's tag in its place."""
        return [
            node._replace(text=self.nodes[node.parent].text) if node.kind == "masked" else node
            for node in self.shown
            if node.kind != "inner"
        ]

    @property
    def key(self) -> dict[str, str]:
        """What each of its symbols means, for those that do not speak for themselves."""
        of_dependencies = is_of_dependencies(self.nodes)
        meanings = {
            node.text: _SYMBOLS.get(node.kind)
            or meaning_of(node.text, of_dependencies=of_dependencies)
            for node in self.nodes
            if node.kind != "word"
        }
        if of_dependencies:
            meanings["↓"] = "from a head to a word that depends on it"
        if any(node.kind == "frontier" for node in self.nodes):
            meanings["△"] = "any words"
        return {symbol: meaning for symbol, meaning in meanings.items() if meaning}

    @property
    def words(self) -> list[str]:
        return [node.text for node in self.nodes if node.kind in ("word", "masked")]

    def survives_masking(self, function_words: Set[str]) -> bool:
        """Whether a masked tree could have it, so that it names no content word."""
        return all(
            node.text == masked_word(node.text, function_words, self.nodes[node.parent].text)
            for node in self.nodes
            if node.kind == "word"
        )

    def _written(self, opening: str, closing: str, texts: list[str]) -> str:
        parts: list[str] = []
        unclosed: list[int] = []
        for at, (node, text) in enumerate(zip(self.nodes, texts, strict=True)):
            while unclosed and unclosed[-1] != node.parent:
                unclosed.pop()
                parts.append(closing)
            parts.append(" " * (node.parent != at - 1))
            if node.kind in ("inner", "frontier"):
                unclosed.append(at)
                text = opening.format(text)
            parts.append(text)
        return "".join(parts) + closing * len(unclosed)


def looks_like_fragment(text: str) -> bool:
    return text.strip().lstrip("\"'“‘` ").startswith("(")


def _read(text: str) -> Forest:
    """The fragment as a tree, with each ellipsis turned into the node that binarising would add."""
    # A cell of a CSV file comes in quotes, and a line of a grammar with its count.
    pasted = _WRAPPED.fullmatch(text := text.strip())
    if pasted:
        text = pasted[1].replace('""', '"') if text.startswith('"') else pasted[1]
    try:
        forest = from_brackets([_SPACE_BY_BRACKET.sub("", _ELLIPSIS.sub(f"({MORE} )", text))])
    except NldError as error:
        reason = str(error).rpartition("': ")[2].rpartition('": ')[2]
        raise NldError(f"cannot read the fragment {text[:80]!r}: {reason}; {_EXAMPLE}") from None
    if forest.is_frontier()[0]:
        raise NldError(f"a fragment needs a word or a child under its top node; {_EXAMPLE}")
    names = [forest.labels[label] for label in forest.label]
    parents, dropped = forest.parents(), np.zeros(len(names), bool)
    for node in np.flatnonzero(forest.is_frontier()):
        parent = parents[node]
        if names[node] != MORE:
            continue
        marked = names[parent].removesuffix(BINARISED) + BINARISED
        if node == 1 and np.count_nonzero(parents == 0) > 2:
            names[0], dropped[node] = marked, True
        elif node > parent + 1 and forest.end[parent] == node + 1:
            names[node] = marked
        else:
            raise NldError(
                f"in a fragment, {MORE} may follow a node's children, or come before two or more "
                f"children of the top node, as in (S {MORE} (NP ) (VP (MD ) {MORE}))"
            )
    label = np.arange(len(names), dtype=np.int32)
    return Forest(label, forest.word, forest.end, forest.starts, names, forest.words).without(
        dropped
    )


def _nodes(forest: Forest) -> list[Node]:
    nodes: list[Node] = []
    places: list[int] = []
    columns = (column.tolist() for column in (forest.label, forest.word, forest.parents()))
    for label, word, parent, is_frontier in zip(*columns, forest.is_frontier(), strict=True):
        name, above = forest.labels[label], places[parent] if nodes else -1
        places.append(len(nodes))
        if is_frontier:
            more = name.endswith(BINARISED)
            nodes.append(Node(MORE, "more", above) if more else Node(name, "frontier", above))
            continue
        nodes.append(Node(name.removesuffix(BINARISED), "inner", above))
        if word != NO_WORD:
            text = forest.words[word]
            nodes.append(Node(text, "masked" if text == MASK else "word", places[-1]))
        elif name.endswith(BINARISED):
            nodes.append(Node(MORE, "more", places[-1]))
    return nodes


def as_latex(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return "".join(_LATEX.get(character, character) for character in text)
