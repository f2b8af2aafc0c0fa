"""A search for a run of words, with wildcards, lemmas and tags.

Words alone are looked for in the text as written, so that counts are those of a regular expression.
A query with a tag is matched against the trees' tokens, among which `don't` is `do` and `n't`.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from nld_dask.base.arrays import Flags, Ints, as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.scripts import with_word_breaks
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.finding.query import Hint, Query, Vocabulary
from nld_dask.features.matches import Excerpt, Mark, Matches, Span, marked, runs_holding
from nld_dask.features.tokens import (
    LETTERS,
    Extents,
    Tokens,
    flags_in,
    split_written,
    tree_tokens,
    written_tokens,
)
from nld_dask.parser import tokenise
from nld_dask.syntax.needs import TEXT, TREES
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.transforms import folded
from nld_dask.syntax.trees.universal import TAGS

_MOST_WORDS, _SHORTEST_NAMED = 50, 4
_TAGGED = re.compile(r"(.*)_([A-Z][A-Z$*|]*)")
_PIECE = re.compile(rf"\{{[^{{}}]+\}}|[{LETTERS}*]+|\S")
_LEMMA = re.compile(r"\{([^{}]+)\}")


class _Place(NamedTuple):
    """What one token may be. An empty list allows anything."""

    forms: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @property
    def openness(self) -> int:
        """2 if it names no word, 1 if it allows several, and 0 if only one."""
        if self.forms in ((), ("*",)):
            return 2
        return int(len(self.forms) > 1 or "*" in self.forms[0] or bool(_LEMMA.match(self.forms[0])))


class WordQuery(Query):
    kind = "words"

    def __init__(self, text: str, language: str, constructions: Sequence[str] = ()) -> None:
        """In double quotes, nothing is a bare tag, and none of the `constructions` is suggested."""
        self.text, self._language = " ".join(text.split()), language
        quoted = re.fullmatch(r'["“](.+)["”]', self.text)
        self._constructions = () if quoted else constructions
        typed = _LEMMA.sub(_one_lemma_each, quoted[1] if quoted else self.text).split()
        # IN MY OPINION has no tag.
        is_shouted = self.text.isupper() and any(
            word.isalpha() and len(word) > 1 and not _is_tag(word) for word in typed
        )
        places = [_place(word, bare_tags=not (quoted or is_shouted)) for word in typed]
        self._in_trees = any(place.tags or "n't" in map(folded, place.forms) for place in places)
        self.needs = TREES if self._in_trees else TEXT
        self._places = [token for place in places for token in self._tokens_of(place)]
        if not 0 < len(self._places) <= _MOST_WORDS:
            raise NldError(f"a query of words must have from 1 to {_MOST_WORDS} of them")

    def _split(self, form: str) -> list[str]:
        if not self._in_trees:
            return _PIECE.findall(with_word_breaks(form))
        return [form] if re.search(r"[*{]|^n't$", folded(form)) else tokenise(form)

    def _tokens_of(self, place: _Place) -> list[_Place]:
        split = list(map(self._split, place.forms))
        if all(len(tokens) == 1 for tokens in split):
            return [place._replace(forms=tuple(map(folded, place.forms)))]
        if len(split) > 1 or place.tags:
            several = next(" ".join(tokens) for tokens in split if len(tokens) != 1)
            raise NldError(
                f"only one token can have a tag or alternatives, and {several!r} is more"
            )
        return [_Place((folded(token),)) for token in split[0]]

    def describe(self) -> str:
        return "words and tags, in any case" if self._in_trees else "words, in any case"

    def find(self, documents: ParsedDocuments) -> Matches:
        tokens = tree_tokens(documents) if self._in_trees else written_tokens(documents)
        room = max(len(tokens.symbols) - len(self._places) + 1, 0)
        first: Ints | None = None
        for offset, place in enumerate(self._places):
            at = slice(room) if first is None else first + offset
            fits = self._names_fitting(place, tokens).take(tokens.symbols[at])
            if place.tags and tokens.tags is not None:
                labels = [_fits(label, place.tags) for label in documents.forest.labels]
                fits &= np.array(labels, bool).take(tokens.tags[at])
            first = np.flatnonzero(fits) if first is None else first[fits]
        assert first is not None
        return _WordMatches(documents, tokens, first, [place.openness for place in self._places])

    def _names_fitting(self, place: _Place, tokens: Tokens) -> Flags:
        fits = np.full(len(tokens.names), not place.forms)
        words = [_LEMMA.sub(r"\1", form) for form in place.forms]
        if lemmas := [form[1:-1] for form in place.forms if _LEMMA.fullmatch(form)]:
            fits |= flags_in(pc.is_in(tokens.lemmas(self._language), as_strings(lemmas)))
        for word in filter(lambda word: "*" in word, words):
            like = re.sub(r"\*+", "%", re.sub(r"[%_\\]", r"\\\g<0>", word))
            fits |= tokens.is_word & flags_in(pc.match_like(tokens.names, like))
        exact = [word for word in words if "*" not in word]
        fits |= flags_in(pc.is_in(tokens.names, as_strings(exact)))
        return fits

    def hints(self, known: Vocabulary, is_found: bool) -> Iterator[Hint]:
        for tag in (tag for place in self._places for tag in place.tags):
            is_used = any(fnmatchcase(label, tag) for label in known.tags)
            if tag in known.phrases and not is_used:
                yield Hint(f"{tag} labels a phrase, which only a fragment or Tregex can name", True)
            elif not (is_used or known.has_label(tag)):
                yield known.lacking(tag)
        if names := self._constructions_meant():
            yield Hint("this was read as words; you may mean a construction", instead=names)
        elif not is_found and re.search(r" (?:…|\.\.\.) ", self.text):
            yield Hint("an ellipsis is no gap here; put a * for each word between")
        elif not is_found and (respelt := self._respelt(known)) != self.text:
            yield Hint("no sentence has it; you may mean other words", instead=(respelt,))

    def _constructions_meant(self) -> tuple[str, ...]:
        text, names = self.text.lower(), self._constructions
        if len(text) >= _SHORTEST_NAMED:
            stem = re.escape(text.removesuffix("s"))
            if having := [name for name in names if re.match(rf"(\S+ )?{stem}s?\b", name.lower())]:
                return tuple(having[:5])
        return tuple(difflib.get_close_matches(text, names, n=1, cutoff=0.8))

    def _respelt(self, known: Vocabulary) -> str:
        def nearest(word: re.Match[str]) -> str:
            if (typed := word[0].lower()) in known.words or _is_tag(word[0]):
                return word[0]
            alike = sorted(other for other in known.words if other[0] == typed[0])
            return next(iter(difflib.get_close_matches(typed, alike, n=1, cutoff=0.75)), word[0])

        return re.sub(r"(?<![^\s|{\"])[^\W\d_]+(?![^\s|}_\"])", nearest, self.text)


class _WordMatches(Matches):
    def __init__(
        self, documents: ParsedDocuments, tokens: Tokens, first: Ints, openness: Sequence[int]
    ) -> None:
        super().__init__(documents)
        sentence = runs_holding(first, tokens.bounds)
        is_within = first + len(openness) <= tokens.bounds[1:][sentence]
        self.sentence, self._first = sentence[is_within], first[is_within]
        self.feature = np.zeros(len(self.sentence), np.int8)
        self._tokens, self._slots = tokens, np.flatnonzero(np.equal(openness, max(openness)))
        self._marks: list[Mark] = ["slot" if is_open else "word" for is_open in openness]

    def spans(self, match: int) -> list[Span]:
        first = int(self._first[match] - self._tokens.bounds[self.sentence[match]])
        return [Span(at, at + 1, mark) for at, mark in enumerate(self._marks, first)]

    def excerpt(self, match: int) -> Excerpt:
        if self._tokens.tags is not None:
            return super().excerpt(match)
        text, places, stop = self._text(int(self.sentence[match])), [], 0
        for token in split_written(text):
            stop = text.index(token, stop) + len(token)
            places.append((stop - len(token), stop))
        return marked(text, places, self.spans(match))

    def extents(self) -> Extents:
        return Extents(self._tokens, self._first, self._first + len(self._marks))

    def fillers(self) -> Extents:
        """The most open places, so that `look* forward to *` gives only what follows."""
        first = (self._first[:, None] + self._slots).ravel()
        return Extents(self._tokens, first, first + 1)


def _place(word: str, bare_tags: bool) -> _Place:
    if tagged := _TAGGED.fullmatch(word):
        return _Place(_alternatives(tagged[1]), _alternatives(tagged[2]))
    if bare_tags and all(map(_is_tag, _alternatives(word))):
        return _Place((), _alternatives(word))
    return _Place(_alternatives(word))


def _one_lemma_each(listed: re.Match[str]) -> str:
    return "|".join(f"{{{lemma}}}" for lemma in listed[1].replace("|", " ").split())


def _alternatives(word: str) -> tuple[str, ...]:
    return tuple(filter(None, word.split("|"))) or ((word,) if word else ())


def _is_tag(word: str) -> bool:
    is_like_one = re.fullmatch(r"[A-Z][A-Z$*]+", word)
    return bool(is_like_one) and any(fnmatchcase(tag, word) for tag in (*MEANINGS, *TAGS))


def _fits(label: str, tags: Sequence[str]) -> bool:
    return any(fnmatchcase(label, tag) for tag in tags)
