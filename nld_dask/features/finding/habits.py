"""Features of several families in one subcorpus, and which of them are one habit.

One colon, or one misspelt word, is several features, and would otherwise fill a list of reasons.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from nld_dask.base.arrays import Ints
from nld_dask.features.family import Family
from nld_dask.features.finding.examples import Example, Examples
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.stats.repeats import without_repeats

_TOKEN = re.compile(r"\w+|[^\w\s]")
_MOST_TOKENS_PINNED, _USES_COMPARED, _USES_A_SENTENCE = 5, 30, 8
_SHARE_OF_RARER, _SHARE_OF_COMMONER = 0.5, 0.1

Row = Mapping[str, Any]
"""A row that names a `family` and a `feature`."""
Characters = tuple[int, int]


class Habits:
    """The occurrences of the features of some rows. A measure of a whole text has none."""

    def __init__(
        self, subcorpus: Subcorpus, families: Mapping[str, Family], rows: Iterable[Row]
    ) -> None:
        names: dict[str, dict[str, None]] = {}
        for row in rows:
            names.setdefault(row["family"], {})[row["feature"]] = None
        self._finders = {
            family: Examples(subcorpus, families[family], list(features))
            for family, features in names.items()
            if not families[family].measures
        }
        self._describe = cache(lambda family, name: families[family].describe(name))
        self._uses, self.places = cache(self._uses_of), cache(self._places_in)

    def reading(self, row: Row) -> str:
        return self._describe(row["family"], row["feature"])

    def examples(self, row: Row, labels: list[str] | None, count: int) -> list[Example]:
        finder = self._finders.get(row["family"])
        return finder.of(row["feature"], labels, count) if finder and count else []

    def marks(self, family: str, name: str, sentence: int) -> tuple[str, list[Characters]]:
        """A sentence that has the feature, with single spaces, and its marked characters."""
        (matches, sentences), text, spans = self._uses(family, name), "", set[Characters]()
        for match in matches[sentences == sentence][:_USES_A_SENTENCE].tolist():
            excerpt = self._finders[family].matches.excerpt(match)
            text, stop = excerpt.before + excerpt.matched + excerpt.after, len(excerpt.before)
            for part, mark in excerpt.match:
                start, stop = stop, stop + len(part)
                if mark:
                    spans.add((start, stop))
        return text, sorted(spans)

    def distinct(self, ranked: Iterable[Row]) -> Iterator[Row]:
        """The rows, in order, less those that repeat an earlier one."""
        return without_repeats(ranked, self.are_one)

    def are_one(self, one: Row, other: Row) -> bool:
        """Whether most uses of the rarer lie on words of the commoner, and are a fair part of it.

        So a dash inside a clause repeats a dash, but “in fact” does not repeat a preposition.
        """
        if self.reading(one) == self.reading(other):
            return True
        keys = [(row["family"], row["feature"]) for row in (one, other)]
        rarer, commoner = sorted((self._uses(*key)[1] for key in keys), key=len)
        least = max(_SHARE_OF_RARER * len(rarer), _SHARE_OF_COMMONER * len(commoner))
        together = rarer[np.isin(rarer, commoner)]
        if len(together) <= least:
            return False
        sample = together[:: -(-len(together) // _USES_COMPARED)].tolist()
        meet = [bool(self.places(*keys[0], at) & self.places(*keys[1], at)) for at in sample]
        return bool(np.mean(meet) * len(together) > least)

    def _uses_of(self, family: str, name: str) -> tuple[Ints, Ints]:
        """A feature's matches, and the sentence of each."""
        if not (finder := self._finders.get(family)):
            return np.zeros(0, int), np.zeros(0, int)
        matches = finder.matches_of(name)
        return matches, finder.matches.sentence[matches]

    def _places_in(self, family: str, name: str, sentence: int) -> set[Characters]:
        """Each marked token. Of a long phrase, only the first counts, whatever words follow."""
        (text, spans), places = self.marks(family, name, sentence), set[Characters]()
        tokens = [token.span() for token in _TOKEN.finditer(text)]
        for start, stop in spans:
            inside = [(first, end) for first, end in tokens if first < stop and end > start]
            places.update(inside if len(inside) <= _MOST_TOKENS_PINNED else inside[:1])
        return places or {(0, len(text))}
