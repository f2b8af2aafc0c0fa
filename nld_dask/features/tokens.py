"""Sentences as rows of tokens in lower case: those of the text as written, or of the trees."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from nld_dask.base.arrays import (
    Flags,
    Ints,
    Strings,
    as_strings,
    interned,
    interned_in_order,
    numbers_in,
    offsets_of,
)
from nld_dask.base.errors import NldError
from nld_dask.base.scripts import MARKS, with_word_breaks
from nld_dask.features.documents import ParsedDocuments
from nld_dask.syntax.trees import NO_WORD, unescape_token
from nld_dask.syntax.trees.transforms import folded

LETTERS = rf"\w{MARKS}"
_WRITTEN = re.compile(rf"[{LETTERS}]+|\S")


@dataclass(frozen=True, eq=False)
class Tokens:
    symbols: Ints
    """Each token's index into `names`, which are distinct and in alphabetical order."""
    names: Strings
    bounds: Ints
    """Where each sentence starts, then the end."""
    tags: Ints | None = None
    """For the tokens of trees, each one's index into the forest's labels."""
    _lemmas: dict[str, Strings] = field(default_factory=dict)

    @cached_property
    def is_word(self) -> Flags:
        """Which names are more than punctuation."""
        return flags_in(pc.match_substring_regex(self.names, r"[\pL\pN_]"))

    def lemmas(self, language: str) -> Strings:
        """The lemma of each name."""
        if language not in self._lemmas:
            names = self.names.to_pylist()
            self._lemmas[language] = as_strings([lemma_of(name, language) for name in names])
        return self._lemmas[language]


class Extents(NamedTuple):
    """Runs of tokens, each from `first` up to `stop`."""

    tokens: Tokens
    first: Ints
    stop: Ints


def flags_in(column: Strings) -> Flags:
    return numbers_in(column.cast("uint8")).view(bool)


@lru_cache(maxsize=200_000)
def lemma_of(word: str, language: str) -> str:
    """A word's dictionary form, whatever its context."""
    import simplemma

    try:
        return simplemma.lemmatize(word, lang=language).lower()
    except ValueError:
        raise NldError(
            f"no lemmas are known for the language {language!r}; give its code with --language, "
            "or list the forms, as in go|goes|went"
        ) from None


def split_written(text: str) -> list[str]:
    """Runs of letters and digits, as `\\w+` finds them, and each other sign alone."""
    return _WRITTEN.findall(with_word_breaks(text))


_written: WeakKeyDictionary[ParsedDocuments, Tokens] = WeakKeyDictionary()
_of_trees: WeakKeyDictionary[ParsedDocuments, Tokens] = WeakKeyDictionary()


def written_tokens(documents: ParsedDocuments) -> Tokens:
    if documents not in _written:
        sentences = list(map(split_written, documents.texts))
        symbols, names = interned(as_strings([token for row in sentences for token in row]))
        bounds = offsets_of(list(map(len, sentences)))
        _written[documents] = Tokens(*_sorted(symbols, names.to_pylist()), bounds)
    return _written[documents]


def tree_tokens(documents: ParsedDocuments) -> Tokens:
    if documents not in _of_trees:
        forest = documents.forest
        leaves = np.flatnonzero(forest.word != NO_WORD)
        symbols, names = _sorted(forest.word[leaves], list(map(unescape_token, forest.words)))
        tags = forest.label[leaves].astype(np.min_scalar_type(len(forest.labels)))
        _of_trees[documents] = Tokens(symbols, names, np.searchsorted(leaves, forest.starts), tags)
    return _of_trees[documents]


def _sorted(symbols: Ints, names: list[str]) -> tuple[Ints, Strings]:
    ranks, distinct = interned_in_order(as_strings(list(map(folded, names))))
    return ranks.astype(np.min_scalar_type(len(distinct))).take(symbols), distinct
