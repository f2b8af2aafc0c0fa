"""The feature sets of Feng, Banerjee and Choi (2012)."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from nld_dask.base.arrays import Ints, as_strings, indices_in, interned, membership, run_of_each
from nld_dask.features import readings
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.fragment_matches import FragmentMatches
from nld_dask.features.matches import CountedMatches, Matches, NodeMatches, Span, span_under
from nld_dask.syntax.measures.sentences import SHARES, outlines, sentence_nodes, sentence_types
from nld_dask.syntax.measures.topology import TOPOLOGY, topology
from nld_dask.syntax.measures.traversal import (
    CHILD_LIST,
    CHILD_SET,
    RULES,
    Occurrences,
    Traversal,
    traverse,
)
from nld_dask.syntax.needs import PENN, Needs
from nld_dask.syntax.trees import mask

Shape = Literal["pr", "pr^", "syn_v", "syn_h", "syn_v+h", "syn_0", "syn_down", "syn_updown"]

_TRAVERSALS: dict[Shape, Traversal] = {
    "pr": RULES,
    "pr^": Traversal(ancestors=1, children=CHILD_LIST),
    "syn_v": Traversal(ancestors=2),
    "syn_h": Traversal(at_nodes=False, at_pairs=True),
    "syn_v+h": Traversal(ancestors=2, at_pairs=True),
    "syn_0": Traversal(),
    "syn_down": Traversal(children=CHILD_SET),
    "syn_updown": Traversal(ancestors=1, children=CHILD_SET),
}


class TreePatterns(Family):
    """Counts of rules, or of what another traversal meets at each node."""

    shape: Shape = Field(default="pr", description="What a feature shows around each node.")
    words: bool = Field(default=False, description="Include the words, as the sets marked `*` do.")
    mask: bool = Field(default=False, description="Replace the content words among them by UNK.")

    @property
    def traversal(self) -> Traversal:
        return _TRAVERSALS[self.shape]._replace(words=self.words)

    @property
    def names_fragments(self) -> bool:
        return self.traversal.names_fragments

    @property
    def topic_blind(self) -> bool:
        return self.mask or not self.words

    @property
    def needs_function_words(self) -> bool:
        return self.mask and self.words

    def words_in(self, name: str) -> list[str]:
        return re.findall(r'"(.+?)"', name)

    def traverse(self, documents: ParsedDocuments) -> tuple[Occurrences, Ints]:
        forest = documents.forest
        if self.words and self.mask:
            forest = mask(forest, documents.function_words)
        return traverse(forest, self.traversal)

    def count(self, documents: ParsedDocuments) -> Counts:
        occurrences, _ = self.traverse(documents)
        return Counts(occurrences.names, occurrences.counts(documents.starts))

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        if self.names_fragments:
            return FragmentMatches.of(documents, names, self.topic_blind)
        occurrences, met_at = self.traverse(documents)
        feature = indices_in(occurrences.names, as_strings(names))[occurrences.features]
        return NodeMatches(documents, met_at[feature >= 0], feature[feature >= 0])

    def describe(self, name: str) -> str:
        if self.names_fragments:
            return readings.of_fragment(name)
        ancestors, children = self.traversal.ancestors, self.traversal.children
        return readings.of_traversal(name, ancestors=ancestors, lists_children=bool(children))


class StyleMeasures(Family):
    """The six shares of sentence types, and the five means of topology. All are 0 for no text."""

    needs: ClassVar[Needs] = PENN
    measures: ClassVar[bool] = True

    topology: bool = Field(default=True, description="Add the five means of topology.")

    def count(self, documents: ParsedDocuments) -> Counts:
        names, rows = list(SHARES), list(sentence_types(documents.forest).flags())
        if self.topology:
            names += TOPOLOGY
            rows += list(topology(documents.forest).means)
        by_sentence = np.array(rows, np.float64).T
        sums = membership(run_of_each(documents.starts), len(documents)) @ by_sentence
        means = sums / np.maximum(np.diff(documents.starts), 1)[:, None]
        return Counts(as_strings(names), csr_array(means.astype(np.float32)))

    def describe(self, name: str) -> str:
        return readings.of_measure(name)


class Outlines(Family):
    """Each sentence's outline, so that it can be searched for like any feature."""

    def count(self, documents: ParsedDocuments) -> Counts:
        outline, names = interned(outlines(documents.forest))
        each = Occurrences(names, outline, np.arange(len(outline) + 1))
        return Counts(names, each.counts(documents.starts))

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _OutlineMatches(documents, self.transform, names)

    def describe(self, name: str) -> str:
        return readings.of_outline(name)


class _OutlineMatches(CountedMatches):
    def spans(self, match: int) -> list[Span]:
        tree = self._documents.forest.take([int(self.sentence[match])])
        children = np.flatnonzero(tree.parents() == sentence_nodes(tree)[0])
        return [span_under(tree, child, 0, "slot") for child in children.tolist()]


FENG_FAMILIES: dict[str, Family] = {
    **{shape: TreePatterns(shape=shape) for shape in _TRAVERSALS},
    **{f"{shape}*": TreePatterns(shape=shape, words=True) for shape in _TRAVERSALS},
    "style11": StyleMeasures(),
    "types": StyleMeasures(topology=False),
}
