"""Patterns that ask for function tags or traces, which are dropped when a treebank is read."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from nld_dask.base.regexes import search_each
from nld_dask.syntax.trees.forest import ROOT, Forest
from nld_dask.syntax.trees.tags import PHRASES
from nld_dask.syntax.tregex.java import compile_java
from nld_dask.syntax.tregex.program import Test

_PHRASES = sorted(PHRASES - {ROOT, "X"})
_PHRASE = "|".join(_PHRASES)
_TAGS = "BNF|CLF|CLR|DIR|DTV|EXT|HLN|IMP|LGS|LOC|MNR|NOM|PRD|PUT|SBJ|SEZ|TMP|TPC|TTL|VOC"
_TRACE = "-NONE-"
_TAGGED_LABEL = re.compile(rf"(?:{_PHRASE})(?:[-=](?:{_TAGS}|ADV|PRP|\d+))+|{_TRACE}")
# ADV and PRP are parts of speech too, so they count only after a hyphen.
_MENTION = re.compile(
    rf"(?<![A-Za-z])(?:(?:{_TAGS}|NONE|(?<=-)ADV|(?<=-)PRP)(?![A-Za-z])|(?:{_PHRASE})\\?[-=])"
)


def has_function_tags(forest: Forest) -> bool:
    return any(_TAGGED_LABEL.fullmatch(forest.labels[at]) for at in np.unique(forest.label))


def needing_function_tags(tests: Sequence[Test]) -> Iterator[str]:
    """The names and expressions whose matches depend on function tags or traces."""
    for test in tests:
        if test.parent is None or not _takes_only_tags(tests[test.parent]):
            yield from filter(_TAGGED_LABEL.fullmatch, test.description.names)
            yield from (f"/{text}/" for text in test.description.expressions if _needs_tags(text))


def _takes_only_tags(test: Test) -> bool:
    """True if a node's child can only be a word, which may be spelt like a function tag."""
    names, expressions, negated, _ = test.description
    is_named = bool(names) and not expressions and not negated
    return is_named and {ROOT, *_PHRASES}.isdisjoint(names)


def _needs_tags(expression: str) -> bool:
    """Whether an expression mentions a tag, and takes some label with a tag but not without."""
    if not _MENTION.search(expression):
        return False
    pattern = compile_java(expression)
    endings = [*(f"-{tag}" for tag in f"{_TAGS}|ADV|PRP|1|SBJ-1".split("|")), "=1"]
    labels = [_TRACE, *_PHRASES, *(phrase + ending for phrase in _PHRASES for ending in endings)]
    found = search_each(pattern, labels, expression)
    taken = {label for label, match in zip(labels, found, strict=True) if match}
    return any(re.split("[-=]", label)[0] not in taken for label in taken)
