"""Kinds of spelling error, which reflect a first language's sounds and script but no topic."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase
from typing import ClassVar, NamedTuple

import numpy as np

from nld_dask.base.arrays import offsets_of, positions_in
from nld_dask.base.dictionary import english_words, is_rare_word
from nld_dask.features import readings
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.features.ngrams import TokenFamily
from nld_dask.features.respelling import cost, likeliest_word
from nld_dask.features.sequences import Sequences, count_ngrams, words_of
from nld_dask.syntax.needs import ENGLISH_TEXT, Needs

_SHORTEST, _LONGEST = 3, 25
_EDGE, _NOTHING = "#", "∅"
_LETTERS = tuple(ascii_lowercase)
_LETTERS_OR_NONE = ("", *_LETTERS)


class Correction(NamedTuple):
    """A dictionary word, and its letters that stand in place of a span of the written word."""

    word: str
    start: int
    stop: int
    meant: str


class Misspellings(TokenFamily):
    """The one edit that leads from the likeliest dictionary word to a word as written.

    `confortable` gives `m → n`, `m → n / o_`, `m → n / _f` and `CONSONANT → CONSONANT`. One letter
    of context cannot name the word. Capitalised words, which are mostly names, are left alone.
    """

    needs: ClassVar[Needs] = ENGLISH_TEXT
    knows_rare_words: ClassVar[bool] = True
    weighs_slips: ClassVar[bool] = True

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
        """The word that was meant, if that is clear. The slip that was counted may not fit it."""
        if is_rare_word(marked):
            return f"“{marked}” is a real word, which this older model takes for a slip"
        if not (likeliest := likeliest_word(marked)):
            return ""
        if (counted := correction(marked.lower(), self.weighs_slips)) and counted.word == likeliest:
            return f"“{marked}”, taken for “{likeliest}”"
        return f"“{marked}” is probably “{likeliest}”, but the model counted it as another slip"

    def describe(self, name: str) -> str:
        return readings.of_slip(name)

    def _slips_in(self, word: str) -> tuple[str, ...]:
        plain = word.isascii() and word.isalpha() and (word.islower() or word.isupper())
        if not plain or not _SHORTEST <= len(word) <= _LONGEST or word.lower() in english_words():
            return ()
        is_word = self.knows_rare_words and is_rare_word(word)
        return () if is_word else _slips(word.lower(), self.weighs_slips)


class CommonestWordSlips(Misspellings):
    """What a stored model reads if it took the commonest nearby word for the one that was meant."""

    weighs_slips: ClassVar[bool] = False


class CommonWordSlips(CommonestWordSlips):
    """What a stored model reads if it also learnt rare words and American spellings as slips."""

    knows_rare_words: ClassVar[bool] = False


def correction(word: str, weighs_slips: bool = True) -> Correction | None:
    """The likeliest dictionary word that lies one slip away, or else simply the commonest."""
    ranks = english_words()
    nearby = [
        Correction(intended, start, stop, meant)
        for start, stop, options in _slips_possible(word, weighs_slips)
        for head, tail in [(word[:start], word[stop:])]
        for meant in options
        if (intended := f"{head}{meant}{tail}") in ranks
    ]
    return min(
        nearby,
        key=lambda near: cost(near.word, word) if weighs_slips else ranks[near.word],
        default=None,
    )


@lru_cache(maxsize=100_000)
def _slips(word: str, weighs_slips: bool) -> tuple[str, ...]:
    if not (found := correction(word, weighs_slips)):
        return ()
    _, start, stop, meant = found
    written, padded = word[start:stop], _EDGE + word + _EDGE
    before, after = padded[start], padded[stop + 1]
    edit = f"{meant or _NOTHING} → {written or _NOTHING}"
    if len(meant) == 2 and not written:
        return ("HAPLOGRAPHY",)  # Its letters would all but name the word.
    if len(meant) == 2:
        kind = "SWAPPED"
    elif meant + written == after:
        kind = "UNDOUBLED" if meant else "DOUBLED"
    else:
        kind = f"{_kind_of(meant)} → {_kind_of(written)}"
    return edit, f"{edit} / {before}_", f"{edit} / _{after}", kind


def _slips_possible(word: str, with_pairs: bool) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Each span of the word that one slip could have made, with what may have been meant there."""
    for start in range(len(word) + 1):
        yield start, start, _LETTERS
        if start < len(word):
            yield start, start + 1, _LETTERS_OR_NONE
        if len(pair := word[start : start + 2]) == 2:
            yield start, start + 2, (pair[::-1],)
            yield start, start, (pair,) * with_pairs


def _kind_of(letter: str) -> str:
    return _NOTHING if not letter else "VOWEL" if letter in "aeiou" else "CONSONANT"
