"""What every kind of query gives: its matches, and hints on what the corpus cannot have."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.matches import Matches
from nld_dask.syntax.needs import TREES, Needs
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import NO_WORD, Forest
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.universal import TOP, universal_meaning


class Hint(NamedTuple):
    message: str
    is_mistake: bool = False
    """False for what another corpus of the kind could well have."""
    instead: tuple[str, ...] = ()
    """Queries that may have been meant."""


@dataclass
class Vocabulary:
    """What the searched trees are made of. Ready-made trees may have any labels and tokens."""

    tags: set[str] = field(default_factory=set)
    phrases: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The words, in lower case."""

    def add(self, forest: Forest) -> None:
        has_word = forest.word != NO_WORD
        for known, nodes in (self.tags, has_word), (self.phrases, ~has_word):
            known.update(compress(forest.labels, np.bincount(forest.label[nodes])))
        self.words.update(map(str.lower, forest.words))

    @property
    def labels(self) -> list[str]:
        return sorted(self.tags | self.phrases)

    def has_label(self, label: str) -> bool:
        is_usual = universal_meaning(label) if TOP in self.phrases else label in MEANINGS
        return bool(is_usual) or label in self.tags or label in self.phrases

    def lacking(self, label: str) -> Hint:
        """What to say of a label that such trees never have."""
        labels, advice = self.labels, ""
        if (category := label.partition("-")[0]) in labels:
            advice = f"; function tags are dropped when trees are read, so write {category!r}"
        elif label.upper() in labels:
            advice = f"; write {label.upper()!r}"
        elif label.lower() in self.words and not label.isupper():
            advice = f"; a word lies under its tag, as in `NP < (__ < {label})` or `NP << {label}`"
        elif nearest := difflib.get_close_matches(label, labels, n=1, cutoff=0.3):
            advice = f"; the nearest is {nearest[0]!r}"
        return Hint(f"the trees have no label {label!r}{advice}", is_mistake=True)


class Query:
    """Something to look for. As a string, it is the text that finds the same again."""

    text: str
    kind: str
    needs: Needs = TREES
    fragment: Fragment | None = None
    """The tree to draw for it, if any."""

    def __str__(self) -> str:
        return self.text

    def describe(self) -> str:
        """How the text was understood, in words."""
        raise NotImplementedError

    def find(self, documents: ParsedDocuments) -> Matches:
        raise NotImplementedError

    def hints(self, known: Vocabulary, is_found: bool) -> Iterable[Hint]:
        """What may be wrong with the query, given whether the corpus has any match."""
        return ()
