"""Choosing the sentences that show a feature."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nld_dask.arrays import Flags, run_of_each
from nld_dask.features.family import Family
from nld_dask.report.excerpts import Excerpt
from nld_dask.report.matches import matches_of
from nld_dask.report.sample import Sample

_EXAMPLE_TOKENS, EXAMPLE_CHARACTERS = 16, 110


class Example(NamedTuple):
    excerpt: Excerpt
    label: str
    document: str
    sentence: int


class Examples:
    """Chooses sentences of an easy length, by different writers where it can."""

    def __init__(self, sample: Sample, family: Family, names: Sequence[str]) -> None:
        self._sample, self._names = sample, list(names)
        self._matches = matches_of(sample.documents, family, names)
        self._document = run_of_each(sample.documents.starts)
        self._about = sample.about.to_pylist()
        forest = sample.documents.forest
        lengths = np.diff(forest.word_offsets()[forest.starts])
        # The golden ratio scatters equally easy sentences over the documents.
        scatter = np.arange(len(forest)) * 0.618034 % 1
        self._awkwardness = abs(lengths - _EXAMPLE_TOKENS) // 4 + scatter
        self._used: Flags = np.zeros(len(forest), bool)

    def of(self, name: str, labels: Sequence[str] | None, count: int) -> list[Example]:
        """From documents with these labels, or with any. Sentences not yet shown go first."""
        found = np.flatnonzero(self._matches.feature == self._names.index(name))
        if labels is not None:
            wanted = np.array([about["label"] in labels for about in self._about])
            found = found[wanted[self._document[self._matches.sentence[found]]]]
        sentences = self._matches.sentence[found]
        order = np.lexsort((self._awkwardness[sentences], self._used[sentences]))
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
        sentence = self._matches.sentence[match]
        self._used[sentence], about = True, self._about[self._document[sentence]]
        excerpt = self._matches.excerpt(match).clipped(EXAMPLE_CHARACTERS)
        return Example(
            excerpt, about["label"], about["text_id"], int(self._sample.numbers[sentence])
        )
