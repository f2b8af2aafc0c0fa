"""Where features occur in sentences, and those sentences with the matching words marked."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from nld_dask.arrays import Ints, as_strings, interned, run_of_each
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.fragments import View
from nld_dask.features.ngrams import CLOSING, OPENING
from nld_dask.grammar.matcher import Matcher
from nld_dask.report.fragment import MORE, Fragment
from nld_dask.style.sentences import outlines, sentence_nodes
from nld_dask.style.traversal import Occurrences
from nld_dask.trees import BINARISED, MASK, NO_WORD, unescape_token

Mark = Literal["", "word", "slot"]
"""Outside the match, a word that the feature names, or words that fill one of its open places."""

_QUOTES = {"``": "\"“‘'«", "''": "\"”’'»", "`": "'‘\"", "'": "'’\""}
_BRACKETS = {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_NEVER_CUT = 24
_SPACE = re.compile(r"\s+")


class Span(NamedTuple):
    """Tokens of a sentence, from `first` up to `stop`."""

    first: int
    stop: int
    mark: Mark


class Excerpt(NamedTuple):
    """A sentence, cut where a match begins and ends. With nothing marked, it is all `before`."""

    before: str
    match: list[tuple[str, Mark]]
    after: str

    @property
    def matched(self) -> str:
        return "".join(text for text, _ in self.match)

    def clipped(self, size: int) -> "Excerpt":
        """With about this many characters at most in each of its three parts."""
        if not self.match:
            return self._replace(before=_start_of(self.before, 3 * size))
        long = [len(text) for text, _ in self.match if len(text) > _NEVER_CUT]
        room = max((size - len(self.matched) + sum(long)) // max(len(long), 1), _NEVER_CUT)
        fits = len(self.matched) <= size
        match = [(text if fits else _ends_of(text, room), mark) for text, mark in self.match]
        return Excerpt(_end_of(self.before, size), match, _start_of(self.after, size))


class Matches:
    """Each occurrence of some of a family's features, in the order of the sentences."""

    sentence: Ints
    feature: Ints

    def __init__(self, documents: ParsedDocuments) -> None:
        self._documents = documents

    def spans(self, match: int) -> list[Span]:
        raise NotImplementedError

    def excerpt(self, match: int) -> Excerpt:
        sentence = int(self.sentence[match])
        words = [word for word, _ in self._tagged(sentence)]
        text, places = _aligned(_SPACE.sub(" ", self._documents.texts[sentence]).strip(), words)
        if not (spans := self.spans(match)):
            return Excerpt(text, [], "")
        parts: list[tuple[str, Mark]] = []
        start = cursor = places[spans[0].first][0]
        for first, stop, mark in spans:
            begin, end = places[first][0], places[stop - 1][1]
            parts += [(text[cursor:begin], ""), (text[begin:end], mark)]
            cursor = end
        return Excerpt(text[:start], [part for part in parts if part[0]], text[cursor:])

    def _tagged(self, sentence: int) -> list[tuple[str, str]]:
        forest = self._documents.forest
        nodes = slice(*forest.starts[sentence : sentence + 2].tolist())
        pairs = zip(forest.word[nodes].tolist(), forest.label[nodes].tolist(), strict=True)
        return [(forest.words[word], forest.labels[tag]) for word, tag in pairs if word != NO_WORD]


class FragmentMatches(Matches):
    """Binarising changes no count, so binarised trees serve for fragments of either form."""

    def __init__(
        self, documents: ParsedDocuments, fragments: Sequence[Fragment], kept: frozenset[str] | None
    ) -> None:
        """Trees are masked unless `kept`, the words to keep, is none."""
        super().__init__(documents)
        self._forest = View(kept is not None, True).of(documents.forest, kept or frozenset())
        self._offsets = self._forest.word_offsets()
        self._matcher = Matcher([fragment.binarised for fragment in fragments])
        self._node, self.feature = self._matcher.occurrences(self._forest)
        self.sentence = np.searchsorted(self._forest.starts, self._node, "right") - 1
        own = self._matcher.fragments
        is_leaf = own.end == np.arange(1, len(own.end) + 1)
        self._marks: list[list[Mark]] = [[] for _ in fragments]
        for node, fragment in zip(
            np.flatnonzero(is_leaf), own.tree_of_nodes()[is_leaf], strict=True
        ):
            is_more = own.labels[own.label[node]].endswith(BINARISED)
            names_word = own.word[node] != NO_WORD and own.words[own.word[node]] != MASK
            self._marks[fragment].append("word" if names_word else "" if is_more else "slot")

    def spans(self, match: int) -> list[Span]:
        forest, offsets, fragment = self._forest, self._offsets, int(self.feature[match])
        leaves = self._matcher.frontier_and_words(forest, int(self._node[match]), fragment)
        base = int(offsets[forest.starts[self.sentence[match]]])
        return [
            Span(int(offsets[leaf]) - base, int(offsets[forest.end[leaf]]) - base, mark)
            for leaf, mark in zip(leaves, self._marks[fragment], strict=True)
            if mark
        ]


class FeatureMatches(Matches):
    """Any family counts by sentence. A feature that spells out words and tags is marked, too."""

    def __init__(self, documents: ParsedDocuments, family: Family, names: Sequence[str]) -> None:
        super().__init__(documents)
        self._names = names
        counts = family.transform(documents.by_sentence(), as_strings(names)).matrix
        times = counts.data.round().astype(np.int64)
        self.sentence = np.repeat(run_of_each(counts.indptr), times)
        self.feature = np.repeat(counts.indices, times)
        self._ordinal = np.arange(times.sum()) - np.repeat(times.cumsum() - times, times)

    def spans(self, match: int) -> list[Span]:
        tokens = [(OPENING, ""), *self._tagged(int(self.sentence[match])), (CLOSING, "")]
        symbols = self._names[self.feature[match]].split(" ")
        found = [
            [
                Span(at - 1, at, "slot" if symbol == tokens[at][1] != tokens[at][0] else "word")
                for at, symbol in enumerate(symbols, first)
                if tokens[at][1]
            ]
            for first in range(len(tokens) - len(symbols) + 1)
            if all(
                symbol in (word, word.lower(), tag)
                for symbol, (word, tag) in zip(symbols, tokens[first:], strict=False)
            )
        ]
        return found[min(self._ordinal[match], len(found) - 1)] if found else []


class Outlines(Family):
    """Each sentence's outline, so that it can be searched for like any feature."""

    def count(self, documents: ParsedDocuments) -> Counts:
        outline, names = interned(outlines(documents.forest))
        each = Occurrences(names, outline, np.arange(len(outline) + 1))
        return Counts(names, each.counts(documents.starts))


class OutlineMatches(FeatureMatches):
    def spans(self, match: int) -> list[Span]:
        tree = self._documents.forest.take([int(self.sentence[match])])
        offsets, children = tree.word_offsets(), tree.parents() == sentence_nodes(tree)[0]
        firsts, stops = offsets[:-1][children].tolist(), offsets[tree.end[children]].tolist()
        return [Span(first, stop, "slot") for first, stop in zip(firsts, stops, strict=True)]


def matches_of(documents: ParsedDocuments, family: Family, names: Sequence[str]) -> Matches:
    if isinstance(family, Outlines):
        return OutlineMatches(documents, family, names)
    if not family.names_fragments:
        return FeatureMatches(documents, family, names)
    kept = documents.function_words if family.topic_blind else None
    return FragmentMatches(documents, [Fragment(name) for name in names], kept)


def _aligned(text: str, words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text and each word's place in it; or the words alone, if another tool respelt them."""
    spelt = [_BRACKETS.get(word) or unescape_token(word).replace("\xa0", " ") for word in words]
    places, cursor = [], 0
    for word in spelt:
        cursor += text.startswith(" ", cursor)
        if text.startswith(word, cursor):
            places.append((cursor, cursor := cursor + len(word)))
        elif cursor < len(text) and text[cursor] in _QUOTES.get(word, ""):
            places.append((cursor, cursor := cursor + 1))
        else:
            ends = np.cumsum([len(word) + 1 for word in spelt]).tolist()
            return " ".join(spelt), list(zip([0, *ends], [end - 1 for end in ends], strict=False))
    return text, places


def _start_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size].rsplit(' ', 1)[0]} {MORE}"


def _end_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{MORE} {text[-size:].split(' ', 1)[-1]}"


def _ends_of(text: str, size: int) -> str:
    if len(text) <= size + 8:
        return text
    return _start_of(text, size // 2) + _end_of(text, size // 2).removeprefix(MORE)
