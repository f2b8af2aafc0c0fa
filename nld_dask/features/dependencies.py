"""The families that only dependency trees have: arcs, and morphology."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints, as_column, as_strings, indices_in, interned, run_of_each
from nld_dask.features import phrasing, readings
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.matches import Matches, Span
from nld_dask.features.ngrams import CLOSING, OPENING, SentenceNgrams, word_classes
from nld_dask.features.sequences import Sequences, count_ngrams
from nld_dask.syntax.needs import DEPENDENCIES, Needs
from nld_dask.syntax.trees.dependencies import NO_HEAD, Column, Words, words_in
from nld_dask.syntax.trees.tags import inflection
from nld_dask.syntax.trees.universal import TAGS, universal_meaning

LEFT, RIGHT, DIFFERS = "←", "→", "≠"
_AGREEING = ("Case", "Gender", "Number", "Person")
_MUST_AGREE = ("amod", "aux", "cop", "det", "nsubj")


class WordFeatures(NamedTuple):
    """Occurrences of features, each of which lies in a word and perhaps one other."""

    feature: Column
    word: Ints
    other: Ints


class WordFamily(Family):
    """Features of words and their heads. A subclass defines `occurrences`."""

    needs: ClassVar[Needs] = DEPENDENCIES

    def occurrences(self, documents: ParsedDocuments) -> Sequence[WordFeatures]:
        raise NotImplementedError

    def in_order(self, documents: ParsedDocuments) -> tuple[WordFeatures, Ints]:
        """All occurrences in the order of the text, and the sentence of each."""
        parts = self.occurrences(documents)
        names: list[str] = []
        indices = []
        for part in parts:
            indices.append(part.feature.codes.astype(np.int64) + len(names))
            names += list(part.feature.names)
        word, other = (np.concatenate([part[at] for part in parts]) for at in (1, 2))
        order = np.argsort(word, kind="stable")
        found = WordFeatures(
            Column(np.concatenate(indices)[order], names), word[order], other[order]
        )
        return found, run_of_each(_words(documents).bounds)[found.word]

    def count(self, documents: ParsedDocuments) -> Counts:
        (feature, _, _), sentence = self.in_order(documents)
        bounds = np.searchsorted(sentence, np.arange(len(documents.forest) + 1))
        return count_ngrams(Sequences(*feature, bounds, documents.starts), 1, 1, "")

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _ArcMatches(documents, self, names)

    def feature_named(self, typed: str) -> str:
        name = " ".join(typed.split())
        return name.replace(" <-", f" {LEFT}").replace("-> ", f"{RIGHT} ").replace("!=", DIFFERS)


class _ArcMatches(Matches):
    """The word, or the word and its head, in which a feature of a dependency tree lies."""

    def __init__(
        self, documents: ParsedDocuments, family: WordFamily, names: Sequence[str]
    ) -> None:
        super().__init__(documents)
        (features, word, other), sentence = family.in_order(documents)
        feature = indices_in(as_strings(features.names), as_strings(names))[features.codes]
        found, forest = np.flatnonzero(feature >= 0), documents.forest
        self.feature, self.sentence = feature[found], sentence[found]
        before = forest.word_offsets()[forest.starts[self.sentence]]
        self._tokens = np.column_stack([word[found], other[found]]) - before[:, None]

    def spans(self, match: int) -> list[Span]:
        return [Span(at, at + 1, "slot") for at in sorted(set(self._tokens[match].tolist()))]


class Arcs(WordFamily):
    """A head and its dependent, in the order of the text: `la ←det NOUN`, `VERB obj→ NOUN`.

    Each is a function word, or else a tag.
    """

    def occurrences(self, documents: ParsedDocuments) -> Sequence[WordFeatures]:
        words, classes = _words(documents), Column(*word_classes(documents, False)[:2])
        word = np.flatnonzero(words.head != NO_HEAD)
        head = words.head[word]
        side = Column((word > head).view(np.int8), [LEFT, RIGHT])
        index, rows = _combinations(
            _at(classes, word), _at(words.relation, word), _at(classes, head), side
        )
        names = [
            f"{dependent} {LEFT}{relation} {above}"
            if arrow == LEFT
            else f"{above} {relation}{RIGHT} {dependent}"
            for dependent, relation, above, arrow in rows
        ]
        return [WordFeatures(Column(index, names), word, head)]

    def words_in(self, name: str) -> list[str]:
        return [word for word in super().words_in(name) if word[0] != LEFT and word[-1] != RIGHT]

    def describe(self, name: str) -> str:
        if len(parts := name.split(" ")) != 3:
            return name
        is_before = parts[1].startswith(LEFT)
        dependent, relation, head = parts if is_before else parts[::-1]
        relation = relation.strip(LEFT + RIGHT)
        return (
            f"{_described(dependent)} as {universal_meaning(relation) or relation}, "
            f"{'before' if is_before else 'after'} its head, {_described(head)}"
        )


class Morphology(WordFamily):
    """Each word's tag with all its morphological features, and each failure of agreement.

    `det Gender: Masc ≠ Fem` is a masculine determiner whose noun is feminine.
    """

    @property
    def needs_function_words(self) -> bool:
        return False

    def occurrences(self, documents: ParsedDocuments) -> Sequence[WordFeatures]:
        words = _words(documents)
        every = np.arange(len(words.head))
        index, rows = _combinations(words.tag, words.morphology)
        bundles = Column(index, [" ".join(filter(None, row)) for row in rows])
        disagreements = [_disagreements(words, name) for name in _AGREEING]
        return [WordFeatures(bundles, every, every), *disagreements]

    def describe(self, name: str) -> str:
        first, _, rest = name.partition(" ")
        if DIFFERS in rest:
            category, dependent, _, head = rest.replace(":", "").split(" ")
            relation = universal_meaning(first) or first
            dependent, head = (inflection(f"{category}={value}") for value in (dependent, head))
            relation = phrasing.with_article(relation)
            return f"{relation} that is {dependent}, although its head is {head}"
        return _with_features(first, rest)


class MorphologyNgrams(SentenceNgrams):
    """Function words, and other words' tags with their features: `la NOUN|Gender=Masc`."""

    needs: ClassVar[Needs] = DEPENDENCIES

    @property
    def topic_blind(self) -> bool:
        return True

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        classes = word_classes(documents, False)
        index, rows = _combinations(Column(*classes[:2]), _words(documents).morphology)
        names = [
            f"{symbol}|{features}" if features and symbol in TAGS else symbol
            for symbol, features in rows
        ]
        return classes._replace(symbols=index, names=names)

    def describe(self, name: str) -> str:
        symbols = name.split(" ")
        parts = (symbol.partition("|") for symbol in symbols if symbol not in (OPENING, CLOSING))
        said = [_with_features(first, rest) for first, _, rest in parts]
        return readings.placed(said, symbols[0] == OPENING, symbols[-1] == CLOSING)


DEPENDENCY_FAMILIES: dict[str, Family] = {
    "arcs": Arcs(),
    "morphology": Morphology(),
    "morphology-ngrams": MorphologyNgrams(longest=2),
}


@lru_cache(maxsize=1)
def _words(documents: ParsedDocuments) -> Words:
    return words_in(documents.forest)


def _with_features(symbol: str, features: str) -> str:
    listed = ", ".join(map(inflection, features.split("|")))
    return _described(symbol) + (f" ({listed})" if features else "")


def _described(symbol: str) -> str:
    return phrasing.with_article(TAGS[symbol]) if symbol in TAGS else phrasing.word(symbol)


def _combinations(*columns: Column) -> tuple[Ints, list[tuple[str, ...]]]:
    """The distinct rows of some columns, and each row's index among them."""
    codes: Ints = np.zeros(len(columns[0].codes), np.int32)
    for column in columns:
        codes, _ = interned(as_column(codes.astype(np.int64) * len(column.names) + column.codes))
    firsts = np.unique(codes, return_index=True)[1]
    return codes, list(zip(*(_at(column, firsts).spelt() for column in columns), strict=True))


def _at(column: Column, words: Ints) -> Column:
    return Column(column.codes[words], column.names)


def _disagreements(words: Words, category: str) -> WordFeatures:
    values = [
        dict(pair.partition("=")[::2] for pair in name.split("|")).get(category, "")
        for name in words.morphology.names
    ]
    distinct = ["", *sorted(set(values) - {""})]
    value = np.array(list(map(distinct.index, values)), np.int64)[words.morphology.codes]
    agrees = np.array(
        [name.partition(":")[0] in _MUST_AGREE for name in words.relation.names], bool
    )
    word = np.flatnonzero(agrees[words.relation.codes] & (words.head != NO_HEAD) & (value > 0))
    of_head = value[words.head[word]]
    word = word[(of_head > 0) & (of_head != value[word])]
    below, above = (Column(value[at], distinct) for at in (word, words.head[word]))
    index, rows = _combinations(_at(words.relation, word), below, above)
    names = [f"{relation} {category}: {one} {DIFFERS} {other}" for relation, one, other in rows]
    return WordFeatures(Column(index, names), word, words.head[word])
