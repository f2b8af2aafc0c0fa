"""Where some fragments occur, and which words they cover. A grammar's `Matcher` only counts.

The nodes that could be a fragment's top are narrowed down, one node of the fragment at a time.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from nld_dask.base.arrays import Flags, Ints, offsets_of
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.matches import Mark, Matches, Span, runs_holding, span_under, words_under
from nld_dask.features.tokens import Extents
from nld_dask.syntax.notation.arcs import Node, children_of
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import MASK, NO_WORD, Forest
from nld_dask.syntax.trees.forest import NO_NODE
from nld_dask.syntax.trees.transforms import masked_word

_masked = lru_cache(maxsize=200_000)(masked_word)
_MARKS: dict[str, Mark] = {"word": "word", "masked": "slot", "frontier": "slot"}


class FragmentMatches(Matches):
    def __init__(
        self, documents: ParsedDocuments, fragments: Sequence[Fragment], kept: frozenset[str] | None
    ) -> None:
        """All words but those in `kept` are masked. If it is None, no word is."""
        super().__init__(documents)
        forest = documents.forest
        self._marks = [
            [_MARKS[node.kind] for node in fragment.nodes if node.kind in _MARKS]
            for fragment in fragments
        ]
        found = [_leaves(forest, fragment.nodes, kept) for fragment in fragments]
        self._leaves = np.concatenate([np.zeros(0, np.int32), *map(np.ravel, found)])
        """The forest's nodes under the leaves of every match, fragment by fragment."""
        feature = np.repeat(np.arange(len(found)), [len(leaves) for leaves in found])
        sizes = np.array([len(marks) for marks in self._marks], int)[feature]
        firsts = offsets_of(sizes)[:-1]
        order = np.argsort(self._leaves[firsts], kind="stable")
        self.feature, self._firsts, self._sizes = feature[order], firsts[order], sizes[order]
        self.sentence = runs_holding(self._leaves[self._firsts], forest.starts)

    @classmethod
    def of(cls, documents: ParsedDocuments, names: Sequence[str], is_masked: bool) -> Self:
        """The matches of a family's features."""
        kept = documents.function_words if is_masked else None
        return cls(documents, [Fragment(name) for name in names], kept)

    def spans(self, match: int) -> list[Span]:
        return [
            span_under(self._documents.forest, self._leaves[at], self.sentence[match], mark)
            for at, mark in enumerate(self._marks[self.feature[match]], self._firsts[match])
        ]

    def extents(self) -> Extents:
        lasts = self._firsts + self._sizes - 1
        return words_under(self._documents, self._leaves[self._firsts], self._leaves[lasts])

    def fillers(self) -> Extents:
        """The open places, if there is one fragment and it has any."""
        marks = self._marks[0] if len(self._marks) == 1 else []
        if not (places := [at for at, mark in enumerate(marks) if mark == "slot"]):
            return self.extents()
        slots = self._leaves[(self._firsts[:, None] + places).ravel()]
        return words_under(self._documents, slots, slots)


def _leaves(forest: Forest, nodes: Sequence[Node], kept: frozenset[str] | None) -> Ints:
    """A row for each match of a fragment, with the forest's node at each of its leaves."""
    end, children = forest.end, children_of(nodes)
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
            place, tag = parent, nodes[node.parent].text
            fits = _has_word(forest, parent, tag, node.text, kept)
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
        fitting = np.flatnonzero(fits)
        places = [earlier.take(fitting) for earlier in (*places, place)]
    return np.column_stack([places[at] for at, node in enumerate(nodes) if node.kind in _MARKS])


def _has_word(
    forest: Forest, places: Ints, tag: str, wanted: str, kept: frozenset[str] | None
) -> Flags:
    def seen(word: str) -> str:
        return word if kept is None else _masked(word, kept, tag)

    words, fits = forest.word[places], np.zeros(len(forest.words) + 1, bool)
    text = wanted if seen(wanted) == MASK else seen(wanted)
    for at in np.flatnonzero(np.bincount(words[words != NO_WORD])).tolist():
        fits[at] = seen(forest.words[at]) == text
    return fits[words]


def _has_label(forest: Forest, labels: Ints, name: str) -> Flags:
    return np.equal(labels, forest.labels.index(name) if name in forest.labels else -1)
