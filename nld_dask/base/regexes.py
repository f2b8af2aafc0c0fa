"""Users' regular expressions, compiled and run within limits on memory and time."""

import re
import time
from collections.abc import Sequence

import regex

from nld_dask.base.errors import NldError

_SECONDS_FOR_AN_EXPRESSION, _SECONDS_A_TEXT, _TEXTS_AT_ONCE = 2.0, 1e-4, 16
_FREE_SIZE, _SIZE_A_CHARACTER = 1000, 10
_PART = re.compile(
    r"(?P<ignored>\s|\(\?\#[^)]*\))|(?P<recursion>\(\?(?:R|[-+]?\d|&|P[>&]))"
    r"|(?:(?P<plus>\+)|[*?]|\{(?P<least>\d*)(?P<open>,\d*)?\})[?+]?(?P<repeat>)"
    r"|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|.",
    re.DOTALL,
)


def compile_bounded(expression: str) -> regex.Pattern[str]:
    """Compile an expression, or raise `regex.error` if it is faulty or would fill the memory."""
    try:
        if _unrolled_size(expression) > _FREE_SIZE + _SIZE_A_CHARACTER * len(expression):
            raise OverflowError
        return regex.compile(expression)
    except (RecursionError, OverflowError, ValueError):
        raise regex.error("the repeats or the nesting make it too large") from None


def _unrolled_size(expression: str) -> int:
    """The size of the compiled form, which has a copy of a part for each required repeat."""
    groups, last = [0], 0
    for part in _PART.finditer(expression):
        if part["recursion"]:
            raise regex.error("a group may not call itself or another", expression, part.start())
        if part["repeat"] is not None:
            copies = 2 if part["plus"] else int(part["least"] or 0) + bool(part["open"])
            groups[-1] += last * max(copies - 1, 0)
            last *= max(copies, 1)
        elif part[0] == "(":
            groups.append(0)
            last = 0
        elif not part["ignored"]:
            last = groups.pop() if part[0] == ")" and len(groups) > 1 else len(part[0])
            groups[-1] += last
    return sum(groups)


def search_each(
    pattern: regex.Pattern[str], texts: Sequence[str], as_written: str
) -> list[regex.Match[str] | None]:
    """Search each text. An expression that backtracks without end is refused."""
    started = time.thread_time()
    found: list[regex.Match[str] | None] = []
    try:
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            if time.thread_time() - started > _SECONDS_FOR_AN_EXPRESSION + first * _SECONDS_A_TEXT:
                raise TimeoutError
            found += [
                pattern.search(text, timeout=_SECONDS_FOR_AN_EXPRESSION)
                for text in texts[first : first + _TEXTS_AT_ONCE]
            ]
    except TimeoutError:
        raise NldError(
            f"the regular expression /{as_written[:80]}/ would take very long; "
            "avoid a repeat within a repeat, such as (a+)+"
        ) from None
    return found
