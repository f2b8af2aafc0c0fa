"""Kinds of spelling error, which reflect a first language's sounds and script but no topic."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase
from typing import ClassVar

import numpy as np

from nld_dask.base.arrays import offsets_of, positions_in
from nld_dask.base.dictionary import english_words, is_rare_word
from nld_dask.features import readings
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.features.ngrams import TokenFamily
from nld_dask.features.sequences import Sequences, count_ngrams, words_of
from nld_dask.syntax.needs import ENGLISH_TEXT, Needs

_SHORTEST, _LONGEST = 3, 25
_EDGE, _NOTHING = "#", "∅"
_LETTERS = tuple(ascii_lowercase)
_LETTERS_OR_NONE = ("", *_LETTERS)


class SpellingSlips(TokenFamily):
    """The one edit that leads from the commonest nearby dictionary word to a word as written.

    `confortable` gives `m → n`, `m → n / o_`, `m → n / _f` and `CONSONANT → CONSONANT`. One letter
    of context cannot name the word. Capitalised words, which are mostly names, are left alone.
    """

    needs: ClassVar[Needs] = ENGLISH_TEXT

    @property
    def needs_function_words(self) -> bool:
        return False

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        return words_of(documents)

    def count(self, documents: ParsedDocuments) -> Counts:
        words = self.tokens(documents)
        slips = [self._slips_in(word) for word in words.names]
        sizes = np.array([len(some) for some in slips], np.int64)
        symbols = positions_in(offsets_of(sizes)[words.symbols], sizes[words.symbols])
        bounds = offsets_of(sizes[words.symbols])[words.bounds]
        names = [slip for some in slips for slip in some]
        return count_ngrams(Sequences(symbols, names, bounds, words.starts), 1, 1, "")

    def places(self, tokens: Sequence[str], name: str) -> list[list[int]]:
        return [[at] for at, word in enumerate(tokens) if name in self._slips_in(word)]

    def remark(self, marked: str) -> str:
        """The word that a slip was taken to be a slip for."""
        if is_rare_word(marked):
            return f"“{marked}” is a real word, which this older model takes for a slip"
        intended = intended_word(marked)
        return f"“{marked}”, taken for “{intended}”" if intended else ""

    def describe(self, name: str) -> str:
        return readings.of_slip(name)

    def _slips_in(self, word: str) -> tuple[str, ...]:
        plain = word.isascii() and word.isalpha() and (word.islower() or word.isupper())
        if not plain or not _SHORTEST <= len(word) <= _LONGEST or word.lower() in english_words():
            return ()
        return () if self._is_rare_word(word) else _slips(word.lower())

    def _is_rare_word(self, word: str) -> bool:
        return is_rare_word(word)


class CommonWordSlips(SpellingSlips):
    """What a stored model reads if it learnt rare words and American spellings as slips."""

    def _is_rare_word(self, word: str) -> bool:
        return False


def intended_word(word: str) -> str | None:
    """The commonest dictionary word that lies one edit away."""
    word = word.lower()
    if not (correction := _likeliest_correction(word)):
        return None
    start, stop, meant = correction
    return word[:start] + meant + word[stop:]


def _likeliest_correction(word: str) -> tuple[int, int, str] | None:
    ranks = english_words()
    nearby = [
        (ranks[intended], start, stop, meant)
        for start, stop, options in _corrections(word)
        for head, tail in [(word[:start], word[stop:])]
        for meant in options
        if (intended := f"{head}{meant}{tail}") in ranks
    ]
    return min(nearby)[1:] if nearby else None


@lru_cache(maxsize=100_000)
def _slips(word: str) -> tuple[str, ...]:
    if not (correction := _likeliest_correction(word)):
        return ()
    start, stop, meant = correction
    written, padded = word[start:stop], _EDGE + word + _EDGE
    before, after = padded[start], padded[stop + 1]
    edit = f"{meant or _NOTHING} → {written or _NOTHING}"
    if len(meant) == 2:
        kind = "SWAPPED"
    elif meant + written == after:
        kind = "UNDOUBLED" if meant else "DOUBLED"
    else:
        kind = f"{_kind_of(meant)} → {_kind_of(written)}"
    return edit, f"{edit} / {before}_", f"{edit} / _{after}", kind


def _corrections(word: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Each span of the word that one slip could have made, with what may have been meant there."""
    for start in range(len(word) + 1):
        yield start, start, _LETTERS
        if start < len(word):
            yield start, start + 1, _LETTERS_OR_NONE
        if start + 1 < len(word):
            yield start, start + 2, (word[start + 1] + word[start],)


def _kind_of(letter: str) -> str:
    return _NOTHING if not letter else "VOWEL" if letter in "aeiou" else "CONSONANT"
