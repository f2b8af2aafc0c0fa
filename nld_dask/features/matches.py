"""Where features occur in sentences, and those sentences with the matching words marked."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Ints, Strings, as_strings, positions_in, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.tokens import Extents, tree_tokens
from nld_dask.syntax.grammar.matcher import Matcher
from nld_dask.syntax.notation.fragment import MORE, Fragment
from nld_dask.syntax.trees import BINARISED, MASK, NO_WORD, Forest, binarise, mask, unescape_token
from nld_dask.syntax.trees.alignment import Place, places_of
from nld_dask.syntax.trees.transforms import masked_word

Mark = Literal["", "word", "slot"]
"""How a stretch of text is marked: not at all, as a word that the feature names, or as words that
fill one of its open places."""

Transform = Callable[[ParsedDocuments, Strings], tuple[Strings, csr_array]]
"""A family's way to count some of its features."""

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
        return marked(text, places, self.spans(match))

    def extents(self) -> Extents:
        """The tokens of every match, from its first marked one to its last."""
        tokens, every = tree_tokens(self._documents), map(self.spans, range(len(self.sentence)))
        ends = [(spans[0].first, spans[-1].stop) for spans in every if spans]
        if len(ends) < len(self.sentence):
            raise NldError("these features lie in no whole words; search for plain words instead")
        first, stop = np.array(ends, np.int64).reshape(-1, 2).T + tokens.bounds[self.sentence]
        return Extents(tokens, first, stop)

    def fillers(self) -> Extents:
        """The tokens in the open places of the matches or, if there are none, in the whole."""
        return self.extents()

    def _text(self, sentence: int) -> str:
        return " ".join(self._documents.texts[sentence].split())

    def _words(self, sentence: int) -> list[str]:
        forest = self._documents.forest
        words = forest.word[forest.starts[sentence] : forest.starts[sentence + 1]]
        return [forest.words[word] for word in words.tolist() if word != NO_WORD]


def marked(text: str, places: Sequence[Place], spans: Sequence[Span]) -> Excerpt:
    """A sentence with some of its tokens marked, given the place of each token in it."""
    if not spans:
        return Excerpt(text, [], "")
    parts: list[tuple[str, Mark]] = []
    start = cursor = places[spans[0].first][0]
    for first, stop, mark in spans:
        # The words of a multiword token share one place, which is marked once.
        begin, end = max(places[first][0], cursor), places[stop - 1][1]
        parts += [(text[cursor:begin], ""), (text[begin:end], mark)]
        cursor = end
    return Excerpt(text[:start], [part for part in parts if part[0]], text[cursor:])


def runs_holding(positions: Ints, starts: Ints) -> Ints:
    """The run, such as a tree, in which each position lies. The runs' order must be theirs."""
    return run_of_each(np.searchsorted(positions, starts.astype(positions.dtype)))


def words_under(documents: ParsedDocuments, firsts: Ints, lasts: Ints) -> Extents:
    """The tokens from the start of each of some nodes to the end of another."""
    forest = documents.forest
    before = np.zeros(len(forest.word) + 1, np.int32)
    np.cumsum(forest.word != NO_WORD, out=before[1:])
    return Extents(tree_tokens(documents), before.take(firsts), before.take(forest.end.take(lasts)))


def span_under(forest: Forest, node: int, sentence: int, mark: Mark) -> Span:
    root = forest.starts[sentence]
    words = forest.word[root : forest.end[node]].tolist()
    before = words[: node - root]
    return Span(len(before) - before.count(NO_WORD), len(words) - words.count(NO_WORD), mark)


class FragmentMatches(Matches):
    """Matches in binarised trees, which serve for all fragments since binarising keeps counts."""

    def __init__(
        self,
        documents: ParsedDocuments,
        fragments: Sequence[Fragment],
        kept: frozenset[str] | None,
    ) -> None:
        """All words but those in `kept` are masked. If it is None, no word is."""
        super().__init__(documents)
        self._forest = binarise(documents.forest if kept is None else mask(documents.forest, kept))
        self._matcher = Matcher([fragment.binarised for fragment in fragments])
        self._node, self.feature = self._matcher.occurrences(self._forest)
        self.sentence = np.searchsorted(self._forest.starts, self._node, "right") - 1
        wanted = self._matcher.fragments
        is_leaf = wanted.end == np.arange(1, len(wanted.end) + 1)
        self._marks: list[list[Mark]] = [[] for _ in fragments]
        for node, fragment in zip(
            np.flatnonzero(is_leaf), wanted.tree_of_nodes()[is_leaf], strict=True
        ):
            is_more = wanted.labels[wanted.label[node]].endswith(BINARISED)
            names_word = wanted.word[node] != NO_WORD and wanted.words[wanted.word[node]] != MASK
            self._marks[fragment].append("word" if names_word else "" if is_more else "slot")

    @classmethod
    def of(
        cls, documents: ParsedDocuments, names: Sequence[str], is_masked: bool
    ) -> "FragmentMatches":
        """The matches of a family's features."""
        kept = documents.function_words if is_masked else None
        return cls(documents, [Fragment(name) for name in names], kept)

    def spans(self, match: int) -> list[Span]:
        forest, fragment = self._forest, int(self.feature[match])
        leaves = self._matcher.frontier_and_words(forest, int(self._node[match]), fragment)
        return [
            span_under(forest, leaf, self.sentence[match], mark)
            for leaf, mark in zip(leaves, self._marks[fragment], strict=True)
            if mark
        ]


class NodeMatches(Matches):
    """The words under some nodes, which are in order. `~node` is a node and its next sister."""

    def __init__(self, documents: ParsedDocuments, nodes: Ints, feature: Ints) -> None:
        super().__init__(documents)
        self._nodes, self.feature = nodes, feature
        self._firsts = np.where(nodes < 0, ~nodes, nodes)
        self.sentence = runs_holding(self._firsts, documents.forest.starts)

    def extents(self) -> Extents:
        lasts = np.where(self._nodes < 0, self._documents.forest.end[self._firsts], self._nodes)
        return words_under(self._documents, self._firsts, lasts)

    def spans(self, match: int) -> list[Span]:
        forest, at = self._documents.forest, int(self._nodes[match])
        nodes = [at] if at >= 0 else [~at, forest.end[~at]]
        return [span_under(forest, node, self.sentence[match], self._mark(node)) for node in nodes]

    def _mark(self, node: int) -> Mark:
        return "slot"


class CountedMatches(Matches):
    """Matches found by counting each sentence. Subclasses also locate them within the sentence."""

    def __init__(
        self, documents: ParsedDocuments, transform: Transform, names: Sequence[str]
    ) -> None:
        super().__init__(documents)
        self._transform, self._names = transform, names
        _, counts = transform(documents.by_sentence(), as_strings(names))
        times = counts.data.round().astype(np.int64)
        self.sentence = np.repeat(run_of_each(counts.indptr), times)
        self.feature = np.repeat(counts.indices, times)
        self._ordinal = positions_in(np.zeros_like(times), times)


class TokenMatches(CountedMatches):
    """Features that lie in some tokens of one sentence.

    `symbols` gives what the family sees for each token of a sentence. Given those and a
    feature, `places` gives the tokens of each occurrence.
    """

    def __init__(
        self,
        documents: ParsedDocuments,
        transform: Transform,
        names: Sequence[str],
        symbols: Callable[[int], list[str]],
        places: Callable[[Sequence[str], str], list[list[int]]],
    ) -> None:
        super().__init__(documents, transform, names)
        self._symbols, self._places = symbols, places

    def spans(self, match: int) -> list[Span]:
        sentence, name = int(self.sentence[match]), self._names[self.feature[match]]
        tokens, words = self._symbols(sentence), self._words(sentence)
        # A tag stands for its word, as an open place of a fragment does.
        return [
            Span(
                at, at + 1, "word" if tokens[at] == masked_word(words[at], {tokens[at]}) else "slot"
            )
            for at in self._places(tokens, name)[self._ordinal[match]]
        ]


class TextMatches(CountedMatches):
    """Features that are stretches of the text as written.

    `pattern` gives a regular expression that finds a feature where white space is single spaces.
    """

    def __init__(
        self,
        documents: ParsedDocuments,
        transform: Transform,
        names: Sequence[str],
        pattern: Callable[[str], str],
    ) -> None:
        super().__init__(documents, transform, names)
        self._pattern = pattern

    def by_document(self) -> Ints:
        # An n-gram that straddles two sentences counts, though neither of them holds it.
        _, counts = self._transform(self._documents, as_strings(self._names))
        return np.asarray(counts.sum(axis=1).round(), np.int64)

    def excerpt(self, match: int) -> Excerpt:
        text = self._text(int(self.sentence[match]))
        # Looking ahead finds occurrences that overlap.
        found = re.finditer(f"(?=({self._pattern(self._names[self.feature[match]])}))", text)
        for place in islice(found, self._ordinal[match], None):
            return Excerpt(text[: place.start(1)], [(place[1], "word")], text[place.end(1) :])
        return Excerpt(text, [], "")
