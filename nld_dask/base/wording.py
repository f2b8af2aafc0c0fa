"""Counts, lists and tables as messages and pages write them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from nld_dask.base.errors import redacted

APOSTROPHE = re.compile(r"^'(?=\s*[-=+@])")
"""What our CSV files put before a cell that a spreadsheet would run."""

_EXAMPLES = 3


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], most: int = _EXAMPLES) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """Text on one line, with control characters escaped so that they cannot act on the terminal."""
    text = redacted(text)
    return "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in text)


def pairs_in(values: Iterable[str], form: str) -> list[tuple[str, str]]:
    """The two sides of each value such as `OLD=NEW`. `form` is what an error asks for."""
    parts = [value.partition("=") for value in values]
    if bad := [key for key, sign, _ in parts if not sign]:
        raise ValueError(f"{bad[0]!r} is not of the form {form}")
    return [(key.strip(), value) for key, _, value in parts]


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """The lines of a table, whose first few columns are set to the left and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = map(str.ljust, row[:left], widths), map(str.rjust, row[left:], widths[left:])
        yield "  ".join(chain(*cells)).rstrip()
