"""N-grams of characters, of words, and of function words among tags."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from nld_dask.base.arrays import (
    Ints,
    Strings,
    as_column,
    as_strings,
    from_bytes,
    interned,
    offsets_of,
)
from nld_dask.base.errors import NldError
from nld_dask.base.scripts import MARKS, with_word_breaks
from nld_dask.features import readings
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.matches import CountedMatches, Excerpt, Matches, Span
from nld_dask.features.sequences import Sequences, count_ngrams, words_of
from nld_dask.syntax.needs import TEXT, TREES, Needs
from nld_dask.syntax.trees import MASK, NO_WORD, mask
from nld_dask.syntax.trees.forest import renamed
from nld_dask.syntax.trees.transforms import masked_word

VISIBLE_SPACE = "␣"
_IN_WORDS = frozenset(f"_{MARKS}")
OPENING, CLOSING, GAP = "<s>", "</s>", " … "

# Each ending is shared by hundreds of words. Arbitrary last letters could give a word away.
_ENDING = re.compile(
    r"""[a-z]{2,}?(
        s | es | ies | ed | ied | ted | ing | ings | ying | en | er | ers | est
      | ly | ely | ally | fully | y | ty | ry | ary | ory | le | ee | th
      | tion | tions | ation | ations | sion | ment | ments | ness | ity | ities
      | ance | ence | ant | ent | or | ors | ure | ures | ist | ism
      | able | ible | ful | less | ous | ive | al | ial | ual | ic | ical | ish
      | ate | ates | ated | ating | ise | ize
    )""",
    re.VERBOSE,
)


class Ngrams(Family):
    """Runs of consecutive symbols. A subclass defines `sequences`, which gives the symbols."""

    needs: ClassVar[Needs] = TEXT
    separator: ClassVar[str] = " "

    shortest: int = Field(default=1, ge=1, description="The fewest symbols in an n-gram.")
    longest: int = Field(default=3, ge=1, le=10, description="The most symbols in an n-gram.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest ({self.shortest}) is above longest ({self.longest})")
        return self

    @property
    def topic_blind(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        raise NotImplementedError

    def count(self, documents: ParsedDocuments) -> Counts:
        return count_ngrams(self.sequences(documents), self.shortest, self.longest, self.separator)

    def feature_named(self, typed: str) -> str:
        name = " ".join(typed.split())
        size = len(name.split() if self.separator else name)
        if self.shortest <= size <= self.longest:
            return name
        sizes = " to ".join(map(str, dict.fromkeys((self.shortest, self.longest))))
        unit = ("word" if self.separator else "character") + "s" * (self.longest > 1)
        setting = "longest" if size > self.longest else "shortest"
        raise NldError(
            f"{name[:80]!r} cannot match: this family counts runs of {sizes} {unit}, not {size}; "
            f"to look for it, search the corpus with --set features.FAMILY.{setting}={size}"
        )


class TextNgrams(Ngrams):
    """N-grams that are stretches of the text as written."""

    def pattern(self, name: str) -> str:
        """A regular expression that finds a feature where white space is single spaces."""
        raise NotImplementedError

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _TextMatches(documents, self, names)


class _TextMatches(CountedMatches):
    def __init__(self, documents: ParsedDocuments, family: TextNgrams, names: Sequence[str]):
        super().__init__(documents, family.transform, names)
        self._family = family

    def by_document(self) -> Ints:
        # An n-gram that straddles two sentences counts, though neither of them holds it.
        _, counts = self._family.transform(self._documents, as_strings(self._names))
        return np.asarray(counts.sum(axis=1).round(), np.int64)

    def excerpt(self, match: int) -> Excerpt:
        text = self._text(int(self.sentence[match]))
        pattern = self._family.pattern(self._names[self.feature[match]])
        # Looking ahead finds occurrences that overlap.
        for place in islice(re.finditer(f"(?=({pattern}))", text), self._ordinal[match], None):
            return Excerpt(text[: place.start(1)], [(place[1], "word")], text[place.end(1) :])
        return Excerpt(text, [], "")


class CharacterNgrams(TextNgrams):
    """Characters as written. Any run of white space is one space, shown as ␣."""

    separator: ClassVar[str] = ""
    cuts_words: ClassVar[bool] = True

    def feature_named(self, typed: str) -> str:
        return super().feature_named(re.sub(r"\s+", VISIBLE_SPACE, typed))

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        return _characters([VISIBLE_SPACE.join(text.split()) for text in _texts(documents)])

    def pattern(self, name: str) -> str:
        return re.escape(name).replace(VISIBLE_SPACE, f"[ {VISIBLE_SPACE}]")

    def describe(self, name: str) -> str:
        return readings.of_characters(name, VISIBLE_SPACE)


class WordNgrams(TextNgrams):
    """Runs of letters and digits, as a scikit-learn vectoriser finds them.

    In a script with no spaces, the units of `with_word_breaks` are the words.
    """

    lower_case: bool = Field(default=False, description="Ignore capitals.")
    min_letters: int = Field(default=2, ge=1, le=99, description="Shorter words are left out.")

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        # The spaces end each document's last word.
        texts = [f" {text.lower() if self.lower_case else text} " for text in _texts(documents)]
        texts = list(map(with_word_breaks, texts))
        characters = _characters(texts)
        is_letter = np.array(
            [sign.isalnum() or sign in _IN_WORDS for sign in characters.names], bool
        )
        cuts = np.flatnonzero(np.diff(is_letter.take(characters.symbols))) + 1
        is_unit = np.array([with_word_breaks(sign) != sign for sign in characters.names], bool)
        is_long = cuts[1::2] - cuts[::2] >= self.min_letters
        words = 2 * np.flatnonzero(is_long | is_unit[characters.symbols[cuts[::2]]])
        symbols, names = interned(_cut("".join(texts), cuts).take(as_column(words)))
        bounds = np.searchsorted(cuts[words], characters.bounds)
        return Sequences(symbols, names.to_pylist(), bounds, characters.starts)

    def pattern(self, name: str) -> str:
        if with_word_breaks(name) != name:
            return r"\W*".join(map(re.escape, name.split(self.separator)))
        left_out = rf"\W(?:\w{{0,{self.min_letters - 1}}}\W)*"
        words = left_out.join(map(re.escape, name.split(self.separator)))
        return rf"(?<![\w{MARKS}])(?{'i' * self.lower_case}:{words})(?![\w{MARKS}])"

    def describe(self, name: str) -> str:
        return f"“{name}”"


class TokenFamily(Family):
    """Features that lie in some tokens of one sentence."""

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        """What the family sees for each token of each sentence."""
        raise NotImplementedError

    def places(self, tokens: Sequence[str], name: str) -> list[list[int]]:
        """The tokens of each occurrence of a feature in one sentence."""
        raise NotImplementedError

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _TokenMatches(documents, self, names)


class _TokenMatches(CountedMatches):
    def __init__(self, documents: ParsedDocuments, family: TokenFamily, names: Sequence[str]):
        super().__init__(documents, family.transform, names)
        self._family, self._tokens = family, family.tokens(documents)

    def spans(self, match: int) -> list[Span]:
        sentence, name = int(self.sentence[match]), self._names[self.feature[match]]
        tokens, words = self._tokens.spelt(sentence), self._words(sentence)
        spans = []
        for at in self._family.places(tokens, name)[self._ordinal[match]]:
            # A tag stands for its word, as an open place of a fragment does.
            is_word = tokens[at] == masked_word(words[at], {tokens[at]})
            spans.append(Span(at, at + 1, "word" if is_word else "slot"))
        return spans


class SentenceNgrams(Ngrams, TokenFamily):
    """N-grams of tokens within a sentence, whose start and end are symbols too."""

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        return self.tokens(documents).between(OPENING, CLOSING)

    def places(self, tokens: Sequence[str], name: str) -> list[list[int]]:
        symbols, wanted = [OPENING, *tokens, CLOSING], name.split(self.separator)
        return [
            list(range(len(tokens))[max(first - 1, 0) : first - 1 + len(wanted)])
            for first in range(len(symbols))
            if symbols[first : first + len(wanted)] == wanted
        ]

    def describe(self, name: str) -> str:
        return readings.of_run(name.split(self.separator), (OPENING, CLOSING), has_tags=False)


class TokenNgrams(SentenceNgrams):
    """The trees' words and punctuation, in lower case."""

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        words = words_of(documents)
        return words._replace(names=[word.lower() for word in words.names])


class FunctionNgrams(SentenceNgrams):
    """Function words and punctuation, and the tags of all other words."""

    needs: ClassVar[Needs] = TREES
    endings: bool = Field(default=True, description="Add a common ending to the tag: `NN-tion`.")

    @property
    def topic_blind(self) -> bool:
        return True

    def for_other_languages(self) -> Self:
        return self.model_copy(update={"endings": False})

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        return word_classes(documents, self.endings)

    def describe(self, name: str) -> str:
        symbols, edges = name.split(self.separator), (OPENING, CLOSING)
        return readings.of_run(symbols, edges, has_tags=True, has_endings=self.endings)


class FunctionPairs(TokenFamily):
    """Two function words or tags of a sentence with a few tokens between them: `not … but`."""

    endings: bool = Field(default=True, description="Add a common ending to the tag: `NN-tion`.")
    gap: int = Field(default=2, ge=1, le=10, description="The most tokens between the two.")

    def for_other_languages(self) -> Self:
        return self.model_copy(update={"endings": False})

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        return word_classes(documents, self.endings)

    def count(self, documents: ParsedDocuments) -> Counts:
        return count_ngrams(self.tokens(documents).pairs(self.gap), 2, 2, GAP)

    def feature_named(self, typed: str) -> str:
        return super().feature_named(typed).replace(" ... ", GAP, 1)

    def places(self, tokens: Sequence[str], name: str) -> list[list[int]]:
        return [
            [first, second]
            for first in range(len(tokens))
            for second in range(first + 2, min(first + self.gap + 2, len(tokens)))
            if tokens[first] + GAP + tokens[second] == name
        ]

    def describe(self, name: str) -> str:
        first, _, second = name.partition(GAP)
        return readings.of_pair(first, second, self.gap, has_endings=self.endings)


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


@lru_cache(maxsize=100_000)
def _ending(word: str) -> str:
    """The longest listed ending. A capitalised word has none, since it may name a nation."""
    found = _ENDING.fullmatch(word.lower() if word.isupper() else word)
    return f"-{found[1]}" if found else ""


@lru_cache(maxsize=1)
def word_classes(documents: ParsedDocuments, endings: bool) -> Sequences:
    """Each token as a function word, a mark or a tag. Cached, since two families count them."""
    forest, words = documents.forest, words_of(documents)
    masked = mask(forest, documents.function_words)
    word, shown = masked.word[masked.word != NO_WORD], masked.words
    is_masked = np.array([name == MASK for name in shown], bool)[word]
    tail, tails = renamed(words.symbols, [_ending(word) if endings else "" for word in words.names])
    tag = forest.label[forest.word != NO_WORD].astype(np.int64)
    classes = [label + ending for label in forest.labels for ending in tails]
    symbols = np.where(is_masked, tag * len(tails) + tail, len(classes) + word)
    return words._replace(symbols=symbols, names=[*classes, *shown])
