"""A search by a Tregex pattern: its matches, and hints on what the trees cannot have."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.matches import Matches, NodeMatches
from nld_dask.parser import tokenise
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import NO_WORD, Forest, unescape_token
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.universal import TOP, universal_meaning
from nld_dask.syntax.tregex import Pattern
from nld_dask.syntax.tregex.index import fitting
from nld_dask.syntax.tregex.program import Test

_CAPITALS = re.compile(r"(?<![\\[])[A-Z]{2}")


@dataclass
class Vocabulary:
    """What the searched trees are made of. Ready-made trees may have any labels and tokens."""

    tags: set[str] = field(default_factory=set)
    phrases: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The words, in lower case."""

    def add(self, forest: Forest) -> None:
        has_word = forest.word != NO_WORD
        self.tags.update(forest.labels[at] for at in np.unique(forest.label[has_word]))
        self.phrases.update(forest.labels[at] for at in np.unique(forest.label[~has_word]))
        self.words.update(map(str.lower, forest.words))

    @property
    def of_dependencies(self) -> bool:
        return TOP in self.phrases

    def has_label(self, label: str) -> bool:
        is_usual = universal_meaning(label) if self.of_dependencies else label in MEANINGS
        return bool(is_usual) or label in self.tags or label in self.phrases


class TregexQuery(NamedTuple):
    pattern: Pattern

    def __str__(self) -> str:
        return " ".join(self.pattern.text.split())

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        nodes = self.pattern.find(documents.forest).nodes
        matches = NodeMatches(documents, nodes, np.zeros(len(nodes), np.int64))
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


def hints_for_fragment(fragment: Fragment, known: Vocabulary) -> Iterator[Hint]:
    """The labels of a fragment that no such trees have."""
    labels = sorted(known.tags | known.phrases)
    for name, kind, _ in fragment.nodes:
        if kind in ("inner", "frontier") and not known.has_label(name):
            yield Hint(f"the trees have no label {name!r}{_advice(name, labels, known)}", True)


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
