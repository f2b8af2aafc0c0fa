"""What patterns need to know of a forest. It is worked out once, and kept while the forest is."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np

from nld_dask.base.arrays import Flags, Ints
from nld_dask.base.jit import kernel
from nld_dask.syntax.trees.forest import NO_NODE, NO_WORD, Forest, require_room
from nld_dask.syntax.tregex.expressions import ascii_folded, is_found_in, listed_words, matches_in
from nld_dask.syntax.tregex.heads import find_heads
from nld_dask.syntax.tregex.relations import Links
from nld_dask.syntax.tregex.syntax import Description

_ANNOTATION = re.compile(r"(?<=[^\W_])[-=|#^~_:].*")
_UNKNOWN = -1


def basic_category(label: str) -> str:
    """`NP` for `NP-SBJ`, and `obl` for `obl:tmod`."""
    return label if label.startswith("-") else _ANNOTATION.sub("", label)


class ForestIndex:
    """A forest's links, and its symbols: its labels followed by its words."""

    def __init__(self, forest: Forest) -> None:
        size = len(forest.end) + int(np.count_nonzero(forest.word != NO_WORD))
        require_room(size)
        self.links = Links(*(np.empty(size, np.int32) for _ in Links._fields))
        self.origin: Ints = np.empty(size, np.int32)
        """The forest's own node for each of ours. A word has its tag's."""
        self.label_count = len(forest.labels)
        self.symbols = [*forest.labels, *forest.words]
        # Numba would compile the kernel again for each other kind of array.
        label, word, end = (
            np.require(array, np.int32, ["C", "W"])
            for array in (forest.label, forest.word, forest.end)
        )
        places = _link(label, word, end, self.label_count, self.links, self.origin)
        self.starts: Ints = places[forest.starts]
        """The root of each tree, followed by the number of nodes."""
        self._has_heads = False
        self._searched: dict[tuple[str, bool], Ints] = {}
        self._numbers: dict[str | None, int] = {}

    def require_heads(self) -> None:
        if not self._has_heads:
            find_heads(self.links, self._categories[: self.label_count])
            self._has_heads = True

    def accepted(self, description: Description, tags: Flags | None = None) -> Flags:
        """Which symbols fit a description.

        Regular expressions are slow, so with `tags` they are tried only on the words found under
        those labels. The answer for any other word is then arbitrary.
        """
        names, expressions, negated, basic = description
        fits = np.full(len(self.symbols), not names and not expressions)
        if names:
            labels = (self._categories if basic else self.symbols)[: self.label_count]
            fits[: self.label_count] = [label in names for label in labels]
            fits[[self._word_places[name] for name in names if name in self._word_places]] = True
        for expression in expressions:
            fits |= self._search(expression, basic, self._symbols_under(tags))
        return ~fits if negated else fits

    def strings(self, description: Description | None = None, group: int = 0) -> Ints:
        """A number for each symbol's text, or for the part that a group of an expression takes."""
        texts: Sequence[str | None] = self.symbols
        if description is not None:
            whole = self._categories if description.basic else self.symbols
            texts = [
                match and match[group] for match in matches_in(description.expressions[0], whole)
            ]
        numbers = [self._numbers.setdefault(text, len(self._numbers)) for text in texts]
        return np.array(numbers, np.int32)

    def _search(self, expression: str, basic: bool, wanted: Flags) -> Flags:
        if (known := self._searched.get((expression, basic))) is None:
            known = self._searched[expression, basic] = np.zeros(len(wanted), np.int8)
            known[self._candidates(expression, basic)] = _UNKNOWN
        new = np.flatnonzero(wanted & (known == _UNKNOWN))
        texts = self._categories if basic else self.symbols
        known[new] = is_found_in(expression, [texts[at] for at in new.tolist()])
        found: Flags = known == 1
        return found

    def _candidates(self, expression: str, basic: bool) -> list[int] | slice:
        """The symbols in which an expression may be found. A list of words rules out most."""
        if basic or (words := listed_words(expression)) is None:
            return slice(None)
        return [at for word in words for at in self._folded_places.get(word, ())]

    @cached_property
    def _folded_places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, symbol in enumerate(self.symbols):
            places.setdefault(ascii_folded(symbol), []).append(at)
        return places

    def _symbols_under(self, tags: Flags | None) -> Flags:
        wanted = np.full(len(self.symbols), tags is None)
        wanted[: self.label_count] = True
        if tags is not None and tags.any():
            tag, word = self._tagged_words
            wanted[word[tags[tag]]] = True
        return wanted

    @cached_property
    def _tagged_words(self) -> tuple[Ints, Ints]:
        """The distinct pairs of a tag and its word."""
        symbol, count = self.links.symbol, len(self.symbols)
        words = np.flatnonzero(symbol >= self.label_count)
        pairs = np.sort(symbol[words - 1].astype(np.int64) * count + symbol[words])
        return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)

    @cached_property
    def _categories(self) -> list[str]:
        return [
            *map(basic_category, self.symbols[: self.label_count]),
            *self.symbols[self.label_count :],
        ]

    @cached_property
    def _word_places(self) -> dict[str, int]:
        words = range(self.label_count, len(self.symbols))
        return dict(zip(self.symbols[self.label_count :], words, strict=True))


_indexes: WeakKeyDictionary[Forest, ForestIndex] = WeakKeyDictionary()


def index_of(forest: Forest) -> ForestIndex:
    if forest not in _indexes:
        _indexes[forest] = ForestIndex(forest)
    return _indexes[forest]


def fitting(description: Description, labels: Sequence[str]) -> list[str]:
    """Those of some labels that fit a description."""
    nothing = np.zeros(0, np.int32)
    index = ForestIndex(Forest(nothing, nothing, nothing, np.zeros(1, np.int64), labels, []))
    return list(compress(labels, index.accepted(description)))


@kernel
def _link(label: Ints, word: Ints, end: Ints, labels: int, links: Links, origin: Ints) -> Ints:
    """Fill in all links but the heads. Returns the place of each of the forest's nodes."""
    place = np.empty(len(end) + 1, np.int32)
    place[0] = 0
    for node in range(len(end)):
        place[node + 1] = place[node] + 1 + (word[node] != NO_WORD)
    links.parent[:] = NO_NODE
    links.previous[:] = NO_NODE
    for node in range(len(end)):
        here, last = place[node], NO_NODE
        links.symbol[here], links.end[here], origin[here] = label[node], place[end[node]], node
        if word[node] != NO_WORD:
            last = here + 1
            links.symbol[last], links.end[last], origin[last] = labels + word[node], last + 1, node
            links.parent[last], links.last[last] = here, NO_NODE
        child = node + 1
        while child < end[node]:
            links.parent[place[child]], links.previous[place[child]] = here, last
            last, child = place[child], end[child]
        links.last[here] = last
    return place
