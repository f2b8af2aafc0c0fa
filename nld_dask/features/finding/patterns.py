"""A search by a Tregex pattern: its matches, and hints on what the trees cannot have."""

import re
from collections.abc import Iterator

import numpy as np

from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.finding.query import Hint, Query, Vocabulary
from nld_dask.features.matches import Matches, NodeMatches
from nld_dask.parser import tokenise
from nld_dask.syntax.measures.constructions import with_abbreviations
from nld_dask.syntax.trees import unescape_token
from nld_dask.syntax.tregex import Pattern
from nld_dask.syntax.tregex.index import fitting
from nld_dask.syntax.tregex.program import Test

_CAPITALS = re.compile(r"(?<![\\[])[A-Z]{2}")


class TregexQuery(Query):
    kind = "tregex"

    def __init__(self, text: str, node: str | None = None) -> None:
        """Each match is the pattern's first node, or else the one with the name `node`."""
        self.text = " ".join(text.split())
        self._pattern = Pattern(with_abbreviations(text), node)

    def describe(self) -> str:
        return "a Tregex pattern"

    def find(self, documents: ParsedDocuments) -> Matches:
        nodes = self._pattern.find(documents.forest).nodes
        return NodeMatches(documents, nodes, np.zeros(len(nodes), np.int8))

    def hints(self, known: Vocabulary, is_found: bool) -> Iterator[Hint]:
        """A misspelt label in a negation or an alternative gives wrong matches, and not none."""
        tests, tags = self._pattern.program.tests, sorted(known.tags)
        # The catalogue's abbreviations rightly name labels that a corpus may lack.
        for test in tests:
            parents = None if test.parent is None else tests[test.parent].description
            may_be_word = test.may_be_word and (parents is None or bool(fitting(parents, tags)))
            yield from _of_test(test._replace(may_be_word=may_be_word), self.text, known)
        if not is_found:
            yield Hint("in Tregex, words match as they are spelt; {the} takes any case")


def _of_test(test: Test, typed: str, known: Vocabulary) -> Iterator[Hint]:
    plain, labels = test.description._replace(names=(), expressions=(), negated=False), known.labels
    for name in test.description.names:
        if name not in typed or fitting(plain._replace(names=(name,)), labels):
            continue
        if test.may_be_word and name.lower() in known.words:
            continue
        if known.has_label(name):
            yield Hint(f"no tree has the label {name!r}")
        elif not test.may_be_word or _looks_like_label(name, labels):
            yield known.lacking(name)
        elif len(parts := tokenise(unescape_token(name))) > 1:
            yield Hint(f"{name!r} is several tokens in a tree: {' '.join(parts)}", True)
    for expression in test.description.expressions:
        is_meant_for_labels = test.parent is None and _CAPITALS.search(expression)
        if test.may_be_word and not is_meant_for_labels:
            continue
        if not fitting(plain._replace(expressions=(expression,)), labels):
            yield Hint(f"no label of the trees fits /{expression}/")


def _looks_like_label(name: str, labels: list[str]) -> bool:
    return (name.isupper() and len(name) > 1) or ":" in name or name.upper() in labels
