"""What a book's layout puts between the sentences: page numbers, running heads and headings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nld_dask.reading.cleaning.lines import ends_sentence
from nld_dask.reading.cleaning.tally import Removed

PAGE_BREAK = "\ufdd2"
"""The line that stands for a form feed. Unicode keeps this character for a program's own use."""

_ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_ORNAMENT = r"[-–—=*_|~]{1,9}"
_PAGE_NUMBER = re.compile(
    rf"\s*(?:(?:{_ORNAMENT}|[\[(]) ?)?(?P<word>(?i:page|pg\.?|p\.|seite|p[aá]gina) ?)?"
    rf"(?P<number>\d{{1,4}}|{_ROMAN.lower()})(?: ?(?:of|von|sur|de|di|/) ?\d{{1,4}})?"
    rf"(?: ?(?:{_ORNAMENT}|[\])]))?(?: ?P ?a ?g ?e)?"
)
_SMALL_WORD = r"(?:a|an|and|at|by|de|for|from|in|of|on|or|the|to|with|et|al\.?)"
_TITLE = re.compile(rf"""\s*(?![a-z"'“‘])(?:(?:[^\sa-z]\S*+|{_SMALL_WORD})(?:\s++|\Z))++""")
_NUMBER_AT_EDGE = re.compile(
    r"\A\s*(?:\d+\b|[ivxl]{1,7}(?=\s\s|\s[A-Z]{2}))|\b\d+\Z|(?:(?<=\s\s)|(?<=[A-Z]{2}\s))[ivxl]{1,7}\Z"
)
_SET_OFF_NUMBER = re.compile(r"\A(?:\d{1,4}|[ivxl]{1,7})\s\s|\s\s(?:\d{1,4}|[ivxl]{1,7})\Z")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_LONGEST_HEAD = 120
_LINES_IN_A_HEAD = 2
_LONG_LINE = 40


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def is_title(line: str) -> bool:
    """Whether a line is short and in capitals or title case."""
    return len(line) <= _LONGEST_HEAD and _TITLE.fullmatch(line) is not None


def _may_be_a_head(line: str) -> bool:
    """A line of a sentence may hold only names, but then it tends to end as no title would."""
    words = line if line[-1].isdigit() else _NUMBER_AT_EDGE.sub("", line).rstrip() or line
    return is_title(words) and line[-1] not in ",;" and not words.rsplit(maxsplit=1)[-1].islower()


def _has_a_number_set_off(line: str) -> bool:
    """Whether a gap parts a number from the words of a line, as in a head of any case."""
    return len(line) <= _LONGEST_HEAD and _SET_OFF_NUMBER.search(line.strip()) is not None


def without_furniture(lines: list[str], removed: Removed) -> list[str]:
    """The lines without page numbers and running heads, or the blank lines around those."""
    titles = [at for at, line in enumerate(lines) if line and not line[0].islower()]
    titles = [at for at in titles if is_title(lines[at]) and _may_be_a_head(lines[at])]
    gapped = (at for at, line in enumerate(lines) if "  " in line)
    titles = sorted({*titles, *(at for at in gapped if _has_a_number_set_off(lines[at]))})
    breaks = {at for at, line in enumerate(lines) if line == PAGE_BREAK}
    breaks.update(_page_numbers(lines))
    breaks.update(_repeated_titles(lines, [at for at in titles if at not in breaks]))
    if not breaks:
        return lines
    is_shouted = "".join(line for at, line in enumerate(lines) if at not in breaks).isupper()
    furniture = set(breaks)
    for _ in range(_LINES_IN_A_HEAD):
        furniture.update(_heads(lines, furniture, is_shouted))
    kept: list[str] = []
    is_between_pages = False
    for at, line in enumerate(lines):
        if at in furniture:
            removed.count("pages", line)
            is_between_pages = True
            while kept and not kept[-1]:
                kept.pop()
        elif line or not is_between_pages:
            kept.append(line)
            is_between_pages = False
    return kept


def _page_numbers(lines: Sequence[str]) -> Iterator[int]:
    """A number alone on a line, unless it may be the end of a paragraph, such as a year."""
    found = {
        at: match
        for at, line in enumerate(lines)
        if line and len(line.lstrip()) < 32 and (match := _PAGE_NUMBER.fullmatch(line))
    }
    numbers = {match["number"] for match in found.values()}
    values = {int(number) for number in numbers if number.isdecimal()}
    for at, match in found.items():
        number, ends_page = match["number"], PAGE_BREAK in lines[at + 1 : at + 3]
        if number == "i" and "ii" not in numbers and not ends_page:
            continue  # It may be the pronoun.
        is_in_series = number.isdecimal() and not values.isdisjoint(
            (int(number) - 1, int(number) + 1)
        )
        is_bare = not match["word"] and lines[at].strip().startswith((number, "("))
        may_be_text = at and lines[at - 1] not in ("", PAGE_BREAK) and is_bare
        if may_be_text and len(lines[at - 1]) >= _LONG_LINE and any(lines[at + 1 : at + 2]):
            may_be_text = not _cuts_a_sentence(lines, at)  # Wrapping leaves no line so short.
        if not may_be_text or is_in_series or ends_page:
            yield at


def _wording(line: str) -> str:
    return _NOT_LETTERS.sub("", _NUMBER_AT_EDGE.sub("", line)).lower()


def _repeated_titles(lines: Sequence[str], titles: Sequence[int]) -> Iterator[int]:
    """Running heads that show where pages end, as they cut a sentence and recur or stand out."""
    places = defaultdict(list)
    for at in titles:
        places[_wording(lines[at])].append(at)
    for wording, own in places.items():
        numbers = {match[0] for at in own if (match := _NUMBER_AT_EDGE.search(lines[at]))}
        is_likely = len(own) > 2 or len(numbers) > 1 or _stands_out(lines, own[0])
        if wording and is_likely and any(_cuts_a_sentence(lines, at) for at in own):
            # A name that happens to fill a narrow line has neither a number nor space around it.
            yield from (
                at for at in own if len(numbers) > 1 or "" in lines[max(at - 1, 0) : at + 2]
            )


def _stands_out(lines: Sequence[str], at: int) -> bool:
    """Whether a line in capitals or with a number has blank lines around it, in wrapped text."""
    is_marked = lines[at].isupper() or _NUMBER_AT_EDGE.search(lines[at]) is not None
    if at < 2 or not is_marked or lines[at - 1] or any(lines[at + 1 : at + 2]):
        return False
    above = lines[next(_filled(lines, at, -1), at)]
    return lines[at][-1].isalnum() and above[-1].islower() and len(above.split()) > 3


def _cuts_a_sentence(lines: Sequence[str], at: int) -> bool:
    above, below = (next(_filled(lines, at, step), None) for step in (-1, 1))
    if above is None or below is None:
        return False
    return lines[below].lstrip()[0].islower() and lines[above][-1] not in ".!?:"


def _filled(lines: Sequence[str], start: int, step: int) -> Iterator[int]:
    """The lines that are not blank, going up or down from one."""
    return (at for at in range(start + step, len(lines) if step > 0 else -1, step) if lines[at])


def _heads(lines: Sequence[str], furniture: set[int], is_shouted: bool) -> list[int]:
    """The lines next to known furniture that recur there, or that are titles on their own."""
    nearest = (next(_filled(lines, at, step), at) for at in furniture for step in (-1, 1))
    edges = {at for at in nearest if len(lines[at].strip()) <= _LONGEST_HEAD} - furniture
    # The first page has no break above it, and the last may have none below.
    outer = {next(_filled(lines, -1, 1)), next(_filled(lines, len(lines), -1))} - furniture
    counts = Counter(_wording(lines[at]) for at in edges)
    outer = {at for at in outer - edges if counts[_wording(lines[at])]}
    counts.update(_wording(lines[at]) for at in outer)
    width = max(map(len, lines))
    elsewhere = {
        line.strip() for at, line in enumerate(lines) if at not in edges and at not in outer
    }
    pages = sum(at - 1 not in furniture and at - 2 not in furniture for at in furniture)

    copies = Counter(filter(None, lines))
    twins = {at for at, line in enumerate(lines) if copies[line] > 1} - furniture
    recurring = {at for at in edges | outer if counts[_wording(lines[at])] > 1}
    inserted = {
        _wording(lines[at]) for at in recurring if _is_inserted(lines, at, furniture, twins)
    }

    crowded = {at for at in edges | outer if not _is_apart(lines, at, furniture)}
    sometimes_crowded = {_wording(lines[at]) for at in crowded}

    def is_head(at: int) -> bool:
        line, count = lines[at].strip(), counts[_wording(lines[at])]
        is_apart = at not in crowded
        if _may_be_a_head(line) and not is_shouted:
            is_marked = is_apart or line.isupper() or _NUMBER_AT_EDGE.search(line) is not None
            is_alone = at in edges and is_marked and line[-1].isalnum()
            return is_alone or (count > 1 and " " in line and (is_apart or line not in elsewhere))
        if count < 2 or line in elsewhere or 3 * count <= pages:
            return False
        if _wording(line) in inserted:
            return True
        # Prose that recurs by chance looks like prose, and does so on few pages.
        is_full = len(" ".join(line.split())) >= 0.7 * width
        if is_full or line[0].islower() or ends_sentence(line):
            return _wording(line) not in sometimes_crowded and count >= max(pages, 3)
        return _wording(line) not in sometimes_crowded or count > 2

    return list(filter(is_head, edges | outer))


def _is_apart(lines: Sequence[str], at: int, furniture: set[int]) -> bool:
    return all(n in furniture or not "".join(lines[n : n + 1]) for n in (at - 1, at + 1))


def _is_inserted(lines: Sequence[str], at: int, furniture: set[int], twins: set[int]) -> bool:
    """Whether a gap where no paragraph can end parts a line, or a pair of them, from the page.

    `twins` are the lines that occur more than once.
    """
    for step in (-1, 1):
        outside = next(_filled(lines, at, -step), None)
        if outside is not None and outside not in furniture:
            continue  # The page's text lies on the other side.
        edge = at + step if at + step in twins else at
        other = next(_filled(lines, edge, step), None)
        if other is not None and other not in furniture and abs(other - edge) > 1:
            above, below = (lines[it] for it in sorted((edge, other)))
            if not ends_sentence(above) or below.lstrip()[0].islower():
                return True
    return False


_NUMBER_WORD = (
    "(?i:(?:twent|thirt|fort|fift|sixt|sevent|eight|ninet)(?:y|ieth)|one|two|three|four|five|six"
    "|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen(?:th)?|first"
    "|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th|last)"
)
_DIVISION = "(?:C(?i:hapter|hap\\.|anto)|B(?i:ook)|P(?i:art)|V(?i:olume|ol\\.)|S(?i:tave)|LETTER)"
_HEADING = re.compile(
    rf"\s*(?:{_DIVISION}\s+(?:\d{{1,3}}|{_ROMAN}|{_ROMAN.lower()}"
    rf"|(?i:the\s+)?{_NUMBER_WORD}(?:[- ]{_NUMBER_WORD})?)\b|{_ROMAN}(?=\.\s*\Z|(?<!\b[ILC])\s*\Z)"
    r"|(?:PRO|EPI)LOGUE\b)"
    r"(?P<mark>\s*[-.:—–]*)\s*(?P<title>.*)"
)
_RUN_IN_HEADING = re.compile(rf"\bCHAPTER\s+(?:\d{{1,3}}|{_ROMAN})\b\.?\s+(?=[\"“‘']?[A-Z][a-z ])")
_HEADING_STARTS = tuple("CBPVSIXLE \t")


def without_headings(paragraphs: Sequence[str], removed: Removed) -> list[str]:
    """The paragraphs without the numbered headings of chapters, and the titles under those."""
    kept, awaits_title = [], False
    filled = list(filter(None, paragraphs))
    for number, text in enumerate(filled, 1):
        heading = len(text) < 200 and text.startswith(_HEADING_STARTS) and _HEADING.fullmatch(text)
        # At the end of a letter, `XXX` is no chapter's number.
        is_kisses = number == len(filled) and not text.strip("X ")
        if heading and not is_kisses and _names_a_chapter(heading["title"], heading["mark"]):
            removed.count("headings", text)
            awaits_title = not heading["title"]
            continue
        if awaits_title and is_title(text) and (text.isupper() or text.rstrip()[-1].isalnum()):
            removed.count("headings", text)
        else:
            has_heading = "CHAPTER" in text
            kept.append(removed.cut("headings", _RUN_IN_HEADING, text) if has_heading else text)
        awaits_title = False
    return kept


def _names_a_chapter(title: str, mark: str) -> bool:
    """Whether what follows `Chapter 2` is its title, and not the rest of a sentence."""
    is_fragment = bool(mark.strip()) and title[:1].isupper() and not ends_sentence(title.rstrip())
    return not title or is_fragment or is_title(title)
