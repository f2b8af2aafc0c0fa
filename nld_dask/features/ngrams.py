"""N-grams of characters, of words, and of function words among tags."""

from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from nld_dask.arrays import Ints, Strings, as_column, from_bytes, interned, offsets_of
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.ngram_counts import Sequences, by_sentence, count_ngrams
from nld_dask.features.word_classes import word_classes
from nld_dask.trees import NO_WORD

_VISIBLE_SPACE = "␣"
OPENING, CLOSING = "<s>", "</s>"


class Ngrams(Family):
    """A subclass says what the symbols are."""

    separator: ClassVar[str] = " "

    shortest: int = Field(default=1, ge=1, description="The fewest symbols in an n-gram.")
    longest: int = Field(default=3, ge=1, le=10, description="The most symbols in an n-gram.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest ({self.shortest}) is above longest ({self.longest})")
        return self

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        raise NotImplementedError

    def count(self, documents: ParsedDocuments) -> Counts:
        return count_ngrams(self.sequences(documents), self.shortest, self.longest, self.separator)


class CharacterNgrams(Ngrams):
    """Characters as written. Any run of white space is one space, shown as ␣."""

    separator: ClassVar[str] = ""

    @property
    def topic_blind(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        return _characters([_VISIBLE_SPACE.join(text.split()) for text in _texts(documents)])


class WordNgrams(Ngrams):
    """Runs of letters and digits, as a scikit-learn vectoriser finds them."""

    lower_case: bool = Field(default=False, description="Ignore capitals.")
    min_letters: int = Field(default=2, ge=1, le=99, description="Shorter words are left out.")

    @property
    def topic_blind(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        # The spaces end each document's last word.
        texts = [f" {text.lower() if self.lower_case else text} " for text in _texts(documents)]
        characters = _characters(texts)
        is_letter = np.array([name.isalnum() or name == "_" for name in characters.names], bool)
        cuts = np.flatnonzero(np.diff(is_letter.take(characters.symbols))) + 1
        words = 2 * np.flatnonzero(cuts[1::2] - cuts[::2] >= self.min_letters)
        symbols, names = interned(_cut("".join(texts), cuts).take(as_column(words)))
        bounds = np.searchsorted(cuts[words], characters.bounds)
        return Sequences(symbols, names, bounds, characters.starts)


class TokenNgrams(Ngrams):
    """Within a sentence: the trees' words and punctuation, in lower case."""

    @property
    def topic_blind(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        forest = documents.forest
        names = [word.lower() for word in forest.words]
        tokens = by_sentence(documents, forest.word[forest.word != NO_WORD], names)
        return tokens.between(OPENING, CLOSING)


class FunctionNgrams(Ngrams):
    """Within a sentence: function words and punctuation, and the tags of all other words."""

    endings: bool = Field(default=True, description="Add a common ending to the tag: `NN-tion`.")

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        return word_classes(documents, self.endings).between(OPENING, CLOSING)


class FunctionPairs(Family):
    """Two function words or tags of a sentence with a few tokens between them: `not … but`."""

    endings: bool = Field(default=True, description="Add a common ending to the tag: `NN-tion`.")
    gap: int = Field(default=2, ge=1, le=10, description="The most tokens between the two.")

    def count(self, documents: ParsedDocuments) -> Counts:
        pairs = word_classes(documents, self.endings).pairs(self.gap)
        return count_ngrams(pairs, 2, 2, " … ")


def _texts(documents: ParsedDocuments) -> list[str]:
    bounds = pairwise(documents.starts.tolist())
    return ["".join(documents.texts[start:stop]) for start, stop in bounds]


def _characters(texts: list[str]) -> Sequences:
    """Each text as a document of one sequence."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
    used = np.bincount(codes) > 0
    names = [chr(code) for code in np.flatnonzero(used).tolist()]
    bounds = offsets_of([len(text) for text in texts])
    symbols = (np.cumsum(used, dtype=np.int32) - 1).take(codes)
    return Sequences(symbols, names, bounds, np.arange(len(bounds)))


def _cut(text: str, cuts: Ints) -> Strings:
    """The text from each of these characters on, up to the next of them."""
    data = np.frombuffer(text.encode(), np.uint8)
    first_bytes = np.flatnonzero(data & 0b11000000 != 0b10000000)
    return from_bytes(data, np.append(first_bytes[cuts], len(data)))


NGRAM_FAMILIES: dict[str, Family] = {
    "char-ngrams": CharacterNgrams(shortest=2, longest=5),
    "char-4grams": CharacterNgrams(shortest=4, longest=4),
    "word-ngrams": WordNgrams(longest=2),
    "words": WordNgrams(longest=1, lower_case=True, min_letters=1),
    "token-ngrams": TokenNgrams(longest=2),
    "function-ngrams": FunctionNgrams(),
    "function-pairs": FunctionPairs(),
}
