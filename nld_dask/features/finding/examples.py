"""Sentences that show a feature well."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nld_dask.base.arrays import Flags, Ints, run_of_each
from nld_dask.features.family import Family
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.matches import Excerpt

_EXAMPLE_TOKENS, EXAMPLE_CHARACTERS = 16, 110


class Example(NamedTuple):
    excerpt: Excerpt
    label: str
    document: str
    sentence: int


class Examples:
    """Chooses sentences of an easy length, by different writers where it can."""

    def __init__(self, subcorpus: Subcorpus, family: Family, names: Sequence[str]) -> None:
        self._subcorpus, self._names = subcorpus, list(names)
        self.matches = family.find(subcorpus.documents, names)
        self._document = run_of_each(subcorpus.documents.starts)
        self._about = subcorpus.about.to_pylist()
        forest = subcorpus.documents.forest
        lengths = np.diff(forest.word_offsets()[forest.starts])
        # Multiples of the golden ratio break ties, so that examples come from all over the corpus.
        scatter = np.arange(len(forest)) * 0.618034 % 1
        in_capitals = np.array([text.isupper() for text in subcorpus.documents.texts], bool)
        self._cost = abs(lengths - _EXAMPLE_TOKENS) // 4 + 3 * in_capitals + scatter
        self._used: Flags = np.zeros(len(forest), bool)

    def matches_of(self, name: str) -> Ints:
        return np.flatnonzero(self.matches.feature == self._names.index(name))

    def sentences(self, name: str) -> Ints:
        """The sentence of each of a feature's occurrences."""
        sentences: Ints = self.matches.sentence[self.matches_of(name)]
        return sentences

    def of(self, name: str, labels: Sequence[str] | None, count: int) -> list[Example]:
        """Examples from documents with these labels, or any. Sentences not yet shown go first."""
        found = self.matches_of(name)
        if labels is not None:
            wanted = np.array([about["label"] in labels for about in self._about])
            found = found[wanted[self._document[self.matches.sentence[found]]]]
        return self._best(found, count)

    def _best(self, found: Ints, count: int) -> list[Example]:
        sentences = self.matches.sentence[found]
        order = np.lexsort((self._cost[sentences], self._used[sentences]))
        by_unit: dict[Any, int] = {}
        by_sentence: dict[int, int] = {}
        for match, sentence in zip(found[order].tolist(), sentences[order].tolist(), strict=True):
            by_sentence.setdefault(sentence, match)
            by_unit.setdefault(self._about[self._document[sentence]]["unit"], by_sentence[sentence])
            if len(by_unit) == count:
                break
        matches = list(dict.fromkeys([*by_unit.values(), *by_sentence.values()]))[:count]
        return [self._example(match) for match in matches]

    def _example(self, match: int) -> Example:
        sentence = self.matches.sentence[match]
        self._used[sentence], about = True, self._about[self._document[sentence]]
        excerpt = self.matches.excerpt(match).clipped(EXAMPLE_CHARACTERS)
        return Example(
            excerpt, about["label"], about["text_id"], int(self._subcorpus.numbers[sentence])
        )
