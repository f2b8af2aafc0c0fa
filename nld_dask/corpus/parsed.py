"""Documents that come as bracketed trees."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from nld_dask.corpus.records import ParsedSentence

_OPENS_LIKE_A_TREE = re.compile(r"\s*\(\s*(?:[A-Z][^\s()]*\s*)?\(")
_PRETERMINAL = re.compile(r"\([^\s()]+ [^\s()]+\)")
_BRACKET_NAMES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}
_BATCH = 20_000


class Trees(NamedTuple):
    """What one file or cell holds."""

    sentences: list[ParsedSentence]
    problems: list[tuple[int, str]]
    """The line within it, and the reason."""


def looks_like_trees(text: str) -> bool:
    """Whether a `.txt` file holds a parser's output: over a third of it is tagged words."""
    start = text[:2000]
    if not _OPENS_LIKE_A_TREE.match(start):
        return False
    return 3 * sum(map(len, _PRETERMINAL.findall(start))) > len(" ".join(start.split()))


def read_trees(texts: Sequence[str]) -> list[Trees]:
    """The trees of each text, numbered from 1. Many short texts are read in one call."""
    return [
        trees
        for start in range(0, len(texts), _BATCH)
        for trees in _read_batch(texts[start : start + _BATCH])
    ]


def _read_batch(texts: Sequence[str]) -> list[Trees]:
    from nld_dask import trees  # It imports numba.

    treebank = trees.read_treebank("\n".join(texts))
    first_lines = list(accumulate((text.count("\n") + 1 for text in texts), initial=1))
    brackets = trees.to_brackets(treebank.forest).to_pylist()
    good = zip(brackets, treebank.forest.tokens(), strict=True)
    items: list[tuple[int, int, tuple[str, list[str]] | str]] = [
        *zip(treebank.lines.tolist(), treebank.numbers.tolist(), good, strict=True),
        *((problem.line, problem.number, problem.reason) for problem in treebank.problems),
    ]
    results = [Trees([], []) for _ in texts]
    first_numbers: dict[int, int] = {}
    for line, number, item in sorted(items, key=lambda item: item[:2]):
        index = bisect_right(first_lines, line) - 1
        if number:  # Text outside the trees has none.
            number -= first_numbers.setdefault(index, number) - 1
        if isinstance(item, str):
            results[index].problems.append((line - first_lines[index] + 1, item))
        else:
            tree, words = item
            text = " ".join(map(_BRACKET_NAMES.get, words, words)) + " "
            results[index].sentences.append(ParsedSentence(number, text, tree))
    return results


def text_of(sentences: Sequence[ParsedSentence]) -> str:
    return "\n".join(" ".join(sentence.text.split()) for sentence in sentences)
