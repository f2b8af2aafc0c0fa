"""Where features occur in sentences, and those sentences with the matching words marked."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from nld_dask.base.arrays import Ints, as_strings, indices_in, positions_in, run_of_each
from nld_dask.features.constructions import Constructions
from nld_dask.features.dependencies import WordFamily
from nld_dask.features.family import Family, ParsedDocuments
from nld_dask.features.feng import Outlines, TreePatterns
from nld_dask.features.fragments import View
from nld_dask.features.sequences import Sequences
from nld_dask.syntax.grammar.matcher import Matcher
from nld_dask.syntax.measures.sentences import sentence_nodes
from nld_dask.syntax.notation.fragment import MORE, Fragment
from nld_dask.syntax.trees import BINARISED, MASK, NO_WORD, Forest, unescape_token
from nld_dask.syntax.trees.alignment import places_of
from nld_dask.syntax.trees.transforms import masked_word

Mark = Literal["", "word", "slot"]
"""How a stretch of text is marked: not at all, as a word that the feature names, or as words that
fill one of its open places."""

_NEVER_CUT = 24


class Excerpt(NamedTuple):
    """A sentence, cut where a match begins and ends. With nothing marked, it is all `before`."""

    before: str
    match: list[tuple[str, Mark]]
    after: str

    @property
    def matched(self) -> str:
        return "".join(text for text, _ in self.match)

    def clipped(self, size: int) -> "Excerpt":
        """The excerpt with about this many characters at most in each of its three parts."""
        if not self.match:
            return self._replace(before=_start_of(self.before, 3 * size))
        long = [len(text) for text, _ in self.match if len(text) > _NEVER_CUT]
        room = max((size - len(self.matched) + sum(long)) // max(len(long), 1), _NEVER_CUT)
        fits = len(self.matched) <= size
        match = [(text if fits else _ends_of(text, room), mark) for text, mark in self.match]
        return Excerpt(_end_of(self.before, size), match, _start_of(self.after, size))


def _start_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size].rsplit(' ', 1)[0]} {MORE}"


def _end_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{MORE} {text[-size:].split(' ', 1)[-1]}"


def _ends_of(text: str, size: int) -> str:
    if len(text) <= size + 8:
        return text
    return _start_of(text, size // 2) + _end_of(text, size // 2).removeprefix(MORE)


@runtime_checkable
class TokenFamily(Protocol):
    """A family whose features lie in some tokens of one sentence."""

    def tokens(self, documents: ParsedDocuments) -> Sequences:
        """Each sentence, with the symbol that the family sees for each token."""

    def places(self, tokens: Sequence[str], name: str) -> list[list[int]]:
        """For each occurrence of a feature among those symbols, the tokens that it takes in."""


@runtime_checkable
class TextFamily(Protocol):
    """A family whose features are stretches of the text as written."""

    def pattern(self, name: str) -> str:
        """A regular expression that finds a feature where white space is single spaces."""


class Span(NamedTuple):
    """Tokens of a sentence, from `first` up to `stop`."""

    first: int
    stop: int
    mark: Mark


class Matches:
    """Each occurrence of some of a family's features, in the order of the sentences."""

    sentence: Ints
    feature: Ints

    def __init__(self, documents: ParsedDocuments) -> None:
        self._documents = documents

    def spans(self, match: int) -> list[Span]:
        """The tokens to mark. There are none if only the sentence of the match is known."""
        return []

    def by_document(self) -> Ints:
        """The number of matches in each document."""
        return np.diff(np.searchsorted(self.sentence, self._documents.starts))

    def excerpt(self, match: int) -> Excerpt:
        sentence = int(self.sentence[match])
        text, places = places_of(
            self._text(sentence), list(map(unescape_token, self._words(sentence)))
        )
        if not (spans := self.spans(match)):
            return Excerpt(text, [], "")
        parts: list[tuple[str, Mark]] = []
        start = cursor = places[spans[0].first][0]
        for first, stop, mark in spans:
            # The words of a multiword token share one place, which is marked once.
            begin, end = max(places[first][0], cursor), places[stop - 1][1]
            parts += [(text[cursor:begin], ""), (text[begin:end], mark)]
            cursor = end
        return Excerpt(text[:start], [part for part in parts if part[0]], text[cursor:])

    def _text(self, sentence: int) -> str:
        return " ".join(self._documents.texts[sentence].split())

    def _words(self, sentence: int) -> list[str]:
        forest = self._documents.forest
        own = forest.word[forest.starts[sentence] : forest.starts[sentence + 1]]
        return [forest.words[word] for word in own.tolist() if word != NO_WORD]


def _span_under(forest: Forest, node: int, sentence: int, mark: Mark) -> Span:
    root = forest.starts[sentence]
    words = forest.word[root : forest.end[node]].tolist()
    before = words[: node - root]
    return Span(len(before) - before.count(NO_WORD), len(words) - words.count(NO_WORD), mark)


class FragmentMatches(Matches):
    """Matches in binarised trees, which serve for all fragments since binarising keeps counts."""

    def __init__(
        self, documents: ParsedDocuments, fragments: Sequence[Fragment], kept: frozenset[str] | None
    ) -> None:
        """All words but those in `kept` are masked. If it is None, no word is."""
        super().__init__(documents)
        self._forest = View(kept is not None, True).of(documents.forest, kept or frozenset())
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
        forest, fragment = self._forest, int(self.feature[match])
        leaves = self._matcher.frontier_and_words(forest, int(self._node[match]), fragment)
        return [
            _span_under(forest, leaf, self.sentence[match], mark)
            for leaf, mark in zip(leaves, self._marks[fragment], strict=True)
            if mark
        ]


class PatternMatches(Matches):
    """The words under the node, or the two neighbours, at which a traversal meets a feature."""

    def __init__(
        self, documents: ParsedDocuments, family: TreePatterns, names: Sequence[str]
    ) -> None:
        super().__init__(documents)
        occurrences, met_at = family.traverse(documents)
        feature = indices_in(occurrences.names, as_strings(names))[occurrences.features]
        found = np.flatnonzero(feature >= 0)
        self.feature, self._met_at = feature[found], met_at[found]
        self.sentence = np.searchsorted(occurrences.starts, found, "right") - 1

    def spans(self, match: int) -> list[Span]:
        forest, at = self._documents.forest, int(self._met_at[match])
        nodes = [at] if at >= 0 else [~at, forest.end[~at]]
        return [_span_under(forest, node, self.sentence[match], "slot") for node in nodes]


class WordMatches(Matches):
    """The word, or the word and its head, in which a feature of a dependency tree lies."""

    def __init__(
        self, documents: ParsedDocuments, family: WordFamily, names: Sequence[str]
    ) -> None:
        super().__init__(documents)
        (seen, word, other), sentence = family.in_order(documents)
        feature = indices_in(as_strings(seen.names), as_strings(names))[seen.codes]
        found, forest = np.flatnonzero(feature >= 0), documents.forest
        self.feature, self.sentence = feature[found], sentence[found]
        before = forest.word_offsets()[forest.starts[self.sentence]]
        self._tokens = np.column_stack([word[found], other[found]]) - before[:, None]

    def spans(self, match: int) -> list[Span]:
        return [Span(at, at + 1, "slot") for at in sorted(set(self._tokens[match].tolist()))]


class ConstructionMatches(Matches):
    """The words under each node that a construction's pattern matches."""

    def __init__(
        self, documents: ParsedDocuments, family: Constructions, names: Sequence[str]
    ) -> None:
        super().__init__(documents)
        self._node, self.feature = family.occurrences(documents.forest, names)
        self.sentence = np.searchsorted(documents.forest.starts, self._node, "right") - 1

    def spans(self, match: int) -> list[Span]:
        forest, node = self._documents.forest, int(self._node[match])
        mark: Mark = "slot" if forest.word[node] == NO_WORD else "word"
        return [_span_under(forest, node, self.sentence[match], mark)]


class FeatureMatches(Matches):
    """Matches found by counting each sentence. Subclasses also locate them within the sentence."""

    def __init__(self, documents: ParsedDocuments, family: Family, names: Sequence[str]) -> None:
        super().__init__(documents)
        self._names = names
        counts = family.transform(documents.by_sentence(), as_strings(names)).matrix
        times = counts.data.round().astype(np.int64)
        self.sentence = np.repeat(run_of_each(counts.indptr), times)
        self.feature = np.repeat(counts.indices, times)
        self._ordinal = positions_in(np.zeros_like(times), times)


class TokenMatches(FeatureMatches):
    def __init__(self, documents: ParsedDocuments, family: Family, names: Sequence[str]) -> None:
        super().__init__(documents, family, names)
        assert isinstance(family, TokenFamily)
        self._places, self._tokens = family.places, family.tokens(documents)

    def spans(self, match: int) -> list[Span]:
        sentence, name = int(self.sentence[match]), self._names[self.feature[match]]
        tokens, words = self._tokens.spelt(sentence), self._words(sentence)
        # A tag stands for its word, as an open place of a fragment does.
        return [
            Span(
                at, at + 1, "word" if tokens[at] == masked_word(words[at], {tokens[at]}) else "slot"
            )
            for at in self._places(tokens, name)[self._ordinal[match]]
        ]


class TextMatches(FeatureMatches):
    def __init__(self, documents: ParsedDocuments, family: Family, names: Sequence[str]) -> None:
        super().__init__(documents, family, names)
        assert isinstance(family, TextFamily)
        self._pattern = family.pattern

    def excerpt(self, match: int) -> Excerpt:
        text = self._text(int(self.sentence[match]))
        # Looking ahead finds occurrences that overlap.
        found = re.finditer(f"(?=({self._pattern(self._names[self.feature[match]])}))", text)
        for own in islice(found, self._ordinal[match], None):
            return Excerpt(text[: own.start(1)], [(own[1], "word")], text[own.end(1) :])
        return Excerpt(text, [], "")


class OutlineMatches(FeatureMatches):
    def spans(self, match: int) -> list[Span]:
        tree = self._documents.forest.take([int(self.sentence[match])])
        children = np.flatnonzero(tree.parents() == sentence_nodes(tree)[0])
        return [_span_under(tree, child, 0, "slot") for child in children.tolist()]


def matches_of(documents: ParsedDocuments, family: Family, names: Sequence[str]) -> Matches:
    if family.names_fragments:
        kept = documents.function_words if family.topic_blind else None
        return FragmentMatches(documents, [Fragment(name) for name in names], kept)
    if isinstance(family, TreePatterns):
        return PatternMatches(documents, family, names)
    if isinstance(family, WordFamily):
        return WordMatches(documents, family, names)
    if isinstance(family, Constructions):
        return ConstructionMatches(documents, family, names)
    if isinstance(family, Outlines):
        return OutlineMatches(documents, family, names)
    if isinstance(family, TokenFamily):
        return TokenMatches(documents, family, names)
    if isinstance(family, TextFamily):
        return TextMatches(documents, family, names)
    return FeatureMatches(documents, family, names)
