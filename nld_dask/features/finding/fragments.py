"""A search for one fragment.

A grammar's `Matcher` first binarises and masks every tree, which pays only for many fragments. Here
the nodes that could be the fragment's top are narrowed down, one node of the fragment at a time.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from nld_dask.base.arrays import Flags, Ints
from nld_dask.features import readings
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.finding.query import Hint, Query, Vocabulary
from nld_dask.features.matches import Mark, Matches, Span, runs_holding, span_under, words_under
from nld_dask.features.tokens import Extents
from nld_dask.syntax.notation.arcs import Node, children_of
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import MASK, NO_WORD, Forest
from nld_dask.syntax.trees.forest import NO_NODE
from nld_dask.syntax.trees.transforms import masked_word

_masked = lru_cache(maxsize=200_000)(masked_word)
_MARKS: dict[str, Mark] = {"word": "word", "masked": "slot", "frontier": "slot"}


class FragmentQuery(Query):
    kind = "fragment"
    fragment: Fragment

    def __init__(self, fragment: Fragment, kept: frozenset[str], mask: bool) -> None:
        """If both masked and plain trees could have the fragment, `mask` says which to search."""
        self.text, self.fragment, self._nodes = str(fragment), fragment, fragment.nodes
        self._kept = kept if mask and fragment.survives_masking(kept) else None
        if MASK in fragment.words:
            # Content words that are named beside a mask are kept too, and so lose their capitals.
            self._nodes = [
                node._replace(text=node.text.lower()) if node.kind == "word" else node
                for node in fragment.nodes
            ]
            named = [node.text for node in self._nodes if node.kind == "word"]
            self._kept = kept | {word for word in named if masked_word(word, kept) == MASK}

    def describe(self) -> str:
        return readings.of_fragment(self.fragment.binarised)

    def find(self, documents: ParsedDocuments) -> Matches:
        places = self._places(documents.forest)
        leaves = [at for at, node in enumerate(self._nodes) if node.kind in _MARKS]
        marks = [_MARKS[self._nodes[at].kind] for at in leaves]
        return _LeafMatches(documents, np.column_stack([places[at] for at in leaves]), marks)

    def _places(self, forest: Forest) -> list[Ints]:
        """For each node of the fragment, the forest's node at each match."""
        nodes, end, children = self._nodes, forest.end, children_of(self._nodes)
        is_top = _has_label(forest, forest.label, nodes[0].text)
        places: list[Ints] = [np.flatnonzero(is_top).astype(np.int32)]
        if skips_first := nodes[1].kind == "more":
            parents = forest.parents()
            later = np.flatnonzero(is_top[parents] & (parents != NO_NODE))
            later = later[parents[later] != later - 1]
            places = [parents[later], later.astype(np.int32)]
        for at in range(len(places), len(nodes)):
            node = nodes[at]
            parent, sisters = places[node.parent], children[node.parent]
            if node.kind in ("word", "masked"):
                place, fits = parent, self._has_word(forest, parent, node)
            else:
                before = sisters[sisters.index(at) - 1]
                if skips_first and at == 2:
                    place = places[1]
                else:
                    place = parent + 1 if at == sisters[0] else end.take(places[before])
                stop, parent_stop = end.take(place, mode="clip"), end.take(parent)
                is_last = at == sisters[-1] and node.kind != "more"
                fits = (place < parent_stop) & ((stop == parent_stop) == is_last)
                if node.kind != "more":
                    fits &= _has_label(forest, forest.label.take(place, mode="clip"), node.text)
            kept = np.flatnonzero(fits)
            places = [earlier.take(kept) for earlier in (*places, place)]
        return places

    def _has_word(self, forest: Forest, tags: Ints, wanted: Node) -> Flags:
        words, tag = forest.word[tags], self._nodes[wanted.parent].text
        fits = np.zeros(len(forest.words) + 1, bool)
        for at in np.flatnonzero(np.bincount(words[words != NO_WORD])).tolist():
            word = forest.words[at]
            fits[at] = wanted.text == (
                word if self._kept is None else _masked(word, self._kept, tag)
            )
        return fits[words]

    def hints(self, known: Vocabulary, is_found: bool) -> Iterator[Hint]:
        for text, kind, _ in self._nodes:
            if kind in ("inner", "frontier") and not known.has_label(text):
                yield known.lacking(text)
        if not is_found:
            yield Hint("a fragment gives all of a node's children, or ... for two or more")


class _LeafMatches(Matches):
    def __init__(self, documents: ParsedDocuments, leaves: Ints, marks: list[Mark]) -> None:
        """`leaves` has a row of nodes for each match."""
        super().__init__(documents)
        self._leaves, self._marks = leaves, marks
        self.sentence = runs_holding(leaves[:, 0], documents.forest.starts)
        self.feature = np.zeros(len(leaves), np.int8)

    def spans(self, match: int) -> list[Span]:
        return [
            span_under(self._documents.forest, leaf, self.sentence[match], mark)
            for leaf, mark in zip(self._leaves[match], self._marks, strict=True)
        ]

    def extents(self) -> Extents:
        return words_under(self._documents, self._leaves[:, 0], self._leaves[:, -1])

    def fillers(self) -> Extents:
        slots = self._leaves[:, [mark == "slot" for mark in self._marks]].ravel()
        return words_under(self._documents, slots, slots) if len(slots) else self.extents()


def _has_label(forest: Forest, labels: Ints, name: str) -> Flags:
    return np.equal(labels, forest.labels.index(name) if name in forest.labels else -1)
