"""A search by a Tregex pattern: its matches, and hints on what the trees cannot have."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.finding.impossible import Vocabulary
from nld_dask.features.finding.matches import Matches, Span
from nld_dask.parser import tokenise
from nld_dask.syntax.trees import unescape_token
from nld_dask.syntax.tregex import Pattern
from nld_dask.syntax.tregex.index import fitting
from nld_dask.syntax.tregex.program import Test

_CAPITALS = re.compile(r"(?<![\\[])[A-Z]{2}")


class NodeMatches(Matches):
    """The words under each of some nodes, which are in order."""

    def __init__(self, documents: ParsedDocuments, nodes: Ints) -> None:
        super().__init__(documents)
        forest, words_before = documents.forest, documents.forest.word_offsets()
        self.sentence = np.searchsorted(forest.starts, nodes, "right") - 1
        self.feature = np.zeros(len(nodes), np.int64)
        in_earlier_trees = words_before[forest.starts[self.sentence]]
        self._first = words_before[nodes] - in_earlier_trees
        self._stop = words_before[forest.end[nodes]] - in_earlier_trees

    def spans(self, match: int) -> list[Span]:
        return [Span(int(self._first[match]), int(self._stop[match]), "slot")]


class TregexQuery(NamedTuple):
    pattern: Pattern

    def __str__(self) -> str:
        return " ".join(self.pattern.text.split())

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        matches = NodeMatches(documents, self.pattern.find(documents.forest).nodes)
        return matches, matches.by_document()


class Hint(NamedTuple):
    message: str
    is_mistake: bool
    """False for what another corpus of such trees could well have."""


def hints_for(pattern: Pattern, known: Vocabulary) -> list[Hint]:
    """What a pattern names that none of the searched trees has. A missing word is no mistake."""
    tests, hints = pattern.program.tests, list[Hint]()
    labels, tags = sorted(known.tags | known.phrases), sorted(known.tags)
    for test in tests:
        parents = None if test.parent is None else tests[test.parent].description
        may_be_word = test.may_be_word and (parents is None or bool(fitting(parents, tags)))
        hints += _of_test(test._replace(may_be_word=may_be_word), labels, known)
    return list(dict.fromkeys(hints))


def _of_test(test: Test, labels: list[str], known: Vocabulary) -> Iterator[Hint]:
    plain = test.description._replace(names=(), expressions=(), negated=False)
    for name in test.description.names:
        if fitting(plain._replace(names=(name,)), labels):
            continue
        if test.may_be_word and name.lower() in known.words:
            continue
        if known.has_label(name):
            yield Hint(f"no tree has the label {name!r}", is_mistake=False)
        elif not test.may_be_word or _looks_like_label(name, labels):
            yield Hint(f"the trees have no label {name!r}{_advice(name, labels, known)}", True)
        elif len(parts := tokenise(unescape_token(name))) > 1:
            yield Hint(f"{name!r} is several tokens in a tree: {' '.join(parts)}", True)
    for expression in test.description.expressions:
        is_meant_for_labels = test.parent is None and _CAPITALS.search(expression)
        if test.may_be_word and not is_meant_for_labels:
            continue
        if not fitting(plain._replace(expressions=(expression,)), labels):
            yield Hint(f"no label of the trees fits /{expression}/", is_mistake=False)


def _looks_like_label(name: str, labels: list[str]) -> bool:
    return (name.isupper() and len(name) > 1) or ":" in name or name.upper() in labels


def _advice(name: str, labels: list[str], known: Vocabulary) -> str:
    if (category := name.partition("-")[0]) in labels:
        return f"; function tags are dropped when trees are read, so write {category!r}"
    if name.upper() in labels:
        return f"; write {name.upper()!r}"
    if name.lower() in known.words and not name.isupper():
        return f"; a word lies under its tag, as in `NP < (__ < {name})` or `NP << {name}`"
    nearest = difflib.get_close_matches(name, labels, n=1, cutoff=0.3)
    return f"; the nearest is {nearest[0]!r}" if nearest else ""
