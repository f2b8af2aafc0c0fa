"""Searching many labels and words with a pattern's regular expressions, quickly and safely."""

import re
from collections.abc import Sequence
from functools import lru_cache

import regex

from nld_dask.base.regexes import search_each
from nld_dask.syntax.tregex.java import compile_java

_REMEMBERED_EXPRESSIONS, _REMEMBERED_TEXTS = 512, 50_000

_LETTER = r"""(?:[\w'!"%,/:;<=>@`-]|\\[^\w\s]|\['’\])"""
_WORD_LIST = re.compile(rf"\(\?i\)\^\(\?:({_LETTER}+(?:\|{_LETTER}+)*)\)\$", re.ASCII)
_ASCII_TWINS = str.maketrans("’İıſ\N{KELVIN SIGN}", "'iisk")
"""The only characters beyond ASCII that a list of ASCII words can match."""


def is_found_in(expression: str, texts: Sequence[str]) -> list[bool]:
    """Whether each text has a match. Answers are kept, since forests share most of their words."""
    known = _answers(expression)
    new = [text for text in texts if text not in known]
    found = {
        text: match is not None
        for text, match in zip(new, matches_in(expression, new), strict=True)
    }
    if len(known) + len(found) <= _REMEMBERED_TEXTS:
        known.update(found)
    return [found[text] if text in found else known[text] for text in texts]


@lru_cache(maxsize=_REMEMBERED_EXPRESSIONS)
def _answers(expression: str) -> dict[str, bool]:
    return {}


def matches_in(expression: str, texts: Sequence[str]) -> list[regex.Match[str] | None]:
    return search_each(compile_java(expression), texts, expression)


@lru_cache(maxsize=1024)
def listed_words(expression: str) -> list[str] | None:
    """The folded words of an expression such as `(?i)^(?:so|yet)$`, or None for any other kind.

    Catalogues write their lists of words so. Such a list matches only texts that fold to these.
    """
    if (found := _WORD_LIST.fullmatch(expression)) is None:
        return None
    words = re.findall(f"{_LETTER}+", found[1].replace("['’]", "'"))
    return [ascii_folded(re.sub(r"\\(.)", r"\1", word)) for word in words]


def ascii_folded(text: str) -> str:
    return (text if text.isascii() else text.translate(_ASCII_TWINS)).lower()
