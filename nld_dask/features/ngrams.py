"""N-grams of characters, of words, and of function words among tags."""

import re
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from nld_dask.arrays import as_strings, interned, offsets_of
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.ngram_counts import Sequences, count_ngrams
from nld_dask.trees import MASK, NO_WORD, mask

VISIBLE_SPACE = "␣"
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
        return characters_of([VISIBLE_SPACE.join(text.split()) for text in texts_of(documents)])


class WordNgrams(Ngrams):
    """Runs of letters and digits, as a scikit-learn vectoriser finds them."""

    lower_case: bool = Field(default=False, description="Ignore capitals.")
    min_letters: int = Field(default=2, ge=1, le=99, description="Shorter words are left out.")

    @property
    def topic_blind(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        word = re.compile(rf"\w{{{self.min_letters},}}")
        texts = [word.findall(t.lower() if self.lower_case else t) for t in texts_of(documents)]
        symbols, names = interned(as_strings([word for words in texts for word in words]))
        bounds = offsets_of([len(words) for words in texts])
        return Sequences(symbols, names, bounds, np.arange(len(bounds)))


class FunctionNgrams(Ngrams):
    """Within a sentence: function words and punctuation as they are, and other words' tags."""

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        forest = mask(documents.forest, documents.function_words)
        leaves = forest.word != NO_WORD
        word, tag = forest.word[leaves], forest.label[leaves]
        masked = np.array([name == MASK for name in forest.words], bool)[word]
        symbols = np.where(masked, len(forest.words) + tag, word)
        bounds = forest.word_offsets()[forest.starts]
        names = [*forest.words, *forest.labels]
        return Sequences(symbols, names, bounds, documents.starts).between(OPENING, CLOSING)


def texts_of(documents: ParsedDocuments) -> list[str]:
    bounds = pairwise(documents.starts.tolist())
    return ["".join(documents.texts[start:stop]) for start, stop in bounds]


def characters_of(texts: list[str]) -> Sequences:
    """Each text as a document of one sequence."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
    used = np.bincount(codes) > 0
    names = [chr(code) for code in np.flatnonzero(used).tolist()]
    bounds = offsets_of([len(text) for text in texts])
    return Sequences(offsets_of(used.view(np.int8))[codes], names, bounds, np.arange(len(bounds)))


NGRAM_FAMILIES: dict[str, Family] = {
    "char-ngrams": CharacterNgrams(shortest=2, longest=5),
    "char-4grams": CharacterNgrams(shortest=4, longest=4),
    "word-ngrams": WordNgrams(longest=2),
    "words": WordNgrams(longest=1, lower_case=True, min_letters=1),
    "function-ngrams": FunctionNgrams(),
}
