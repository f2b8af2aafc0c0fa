"""Where features occur in sentences, and those sentences with the matching words marked."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Ints, Strings, as_strings, positions_in, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.tokens import Extents, tree_tokens
from nld_dask.syntax.notation.fragment import MORE
from nld_dask.syntax.trees import NO_WORD, Forest, unescape_token
from nld_dask.syntax.trees.alignment import Place, places_of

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
        self._names = names
        _, counts = transform(documents.by_sentence(), as_strings(names))
        times = counts.data.round().astype(np.int64)
        self.sentence = np.repeat(run_of_each(counts.indptr), times)
        self.feature = np.repeat(counts.indices, times)
        self._ordinal = positions_in(np.zeros_like(times), times)
        """How many matches of the same feature come before each one in its sentence."""
