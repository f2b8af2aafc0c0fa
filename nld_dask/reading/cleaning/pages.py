"""What a page's layout puts between the sentences: page numbers, and running heads and feet."""

import re
from collections import Counter
from collections.abc import Sequence

from nld_dask.reading.cleaning.lines import ends_sentence, is_title
from nld_dask.reading.cleaning.tally import Removed

PAGE_BREAK = "\ufdd2"
"""The line that stands for a form feed. Unicode keeps this character for a program's own use."""

_PAGE_NUMBER = re.compile(
    r"(?P<mark>[-–—=*_|~\[( ]*(?i:page|pg\.?|p\.|seite|p[aá]gina)?) ?"
    r"(?:\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i*))(?: ?(?:of|von|sur|de|di|/) ?\d{1,4})?"
    r"[-–—=*_|~\]) ]*"
)
_NUMBER_AT_EDGE = re.compile(r"\A\s*(?:\d{1,4}|[ivx]{1,6})\s|\s(?:\d{1,4}|[ivx]{1,6})\Z")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_LINES_IN_A_HEAD = 3


def without_furniture(lines: list[str], removed: Removed, *, is_book: bool) -> list[str]:
    """The lines without page numbers and running heads, or the blank lines around those.

    A form feed shows where a page ends, and so does a number that stands apart inside a sentence.
    In a book, any number on a line of its own does.
    """
    places = [at for at, line in enumerate(lines) if line]
    filled = [lines[at] for at in places]
    furniture = {at for at, line in enumerate(filled) if line == PAGE_BREAK}
    short = ((at, line) for at, line in enumerate(filled) if len(line.lstrip()) < 32)
    numbers = {at: found for at, line in short if (found := _PAGE_NUMBER.fullmatch(line))}
    if is_book:
        numbered = [at for at, line in enumerate(filled) if _is_numbered_title(line)]
        heads = {_wording(filled[at]) for at in numbered if _interrupts(filled, at, set())}
        furniture.update(numbers, (at for at in numbered if _wording(filled[at]) in heads))
    for at, number in numbers.items():
        is_apart = number["mark"].strip(" (") or not lines[places[at] - 1]
        if is_apart and (_interrupts(filled, at, furniture) or "page" in number["mark"].lower()):
            furniture.add(at)
    if not furniture:
        return lines
    pages = sum(at - 1 not in furniture for at in furniture)
    for _ in range(_LINES_IN_A_HEAD):
        furniture.update(_heads(filled, furniture, pages))
    gone = {places[at] for at in furniture}
    kept: list[str] = []
    is_between_pages = False
    for at, line in enumerate(lines):
        if at in gone:
            removed.count("pages", line)
            is_between_pages = True
            while kept and not kept[-1]:
                kept.pop()
        elif line or not is_between_pages:
            kept.append(line)
            is_between_pages = False
    return kept


def _heads(lines: Sequence[str], furniture: set[int], pages: int) -> list[int]:
    """The lines at pages' edges that are numbers, recur there, or are titles inside a sentence."""
    edges = {at + step for at in furniture for step in (-1, 1)} | {0, len(lines) - 1}
    edges -= furniture | {-1, len(lines)}
    counts = Counter(_wording(lines[at]) for at in edges)
    elsewhere = {line for at, line in enumerate(lines) if at not in edges}

    def is_head(at: int) -> bool:
        line, count = lines[at], counts[_wording(lines[at])]
        # A line such as "Professor Lindgren in" is the middle of a sentence.
        is_whole = line[-1].isalnum() and not line.split()[-1].islower()
        if (is_title(line) and is_whole) or _is_numbered_title(line):
            is_marked = _is_numbered_title(line) or (line.isupper() and line[-1].isalpha())
            return count > 1 or (is_marked and _interrupts(lines, at, furniture))
        return count >= max(0.9 * pages, 3) and line not in elsewhere

    return [at for at in edges if _PAGE_NUMBER.fullmatch(lines[at]) or is_head(at)]


def _is_numbered_title(line: str) -> bool:
    words = _NUMBER_AT_EDGE.sub("", line) if len(line) < 100 else line
    is_set_off = words != line and "  " in line.strip() and words != words.strip()
    return is_set_off or (words != line and is_title(words) and words.rstrip()[-1].isalpha())


def _wording(line: str) -> str:
    return _NOT_LETTERS.sub("", _NUMBER_AT_EDGE.sub("", line)).lower()


def _interrupts(lines: Sequence[str], at: int, furniture: set[int]) -> bool:
    """Whether a sentence runs on from the text above a line to the text below it."""
    near = [n for n in range(max(at - 9, 0), min(at + 9, len(lines))) if n not in furniture]
    above = next((lines[n] for n in reversed(near) if n < at), ".")
    below = next((lines[n] for n in near if n > at), ".")
    return below.lstrip()[0].islower() and not ends_sentence(above)
