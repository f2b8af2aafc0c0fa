"""Books: the author's prose, without headings, notes or what Project Gutenberg adds."""

import re

from nld_dask.reading.cleaning.lines import (
    ends_sentence,
    is_title,
    lines_of,
    single_spaced,
    unwrapped,
)
from nld_dask.reading.cleaning.marks import RAISED
from nld_dask.reading.cleaning.pages import PAGE_BREAK, without_furniture
from nld_dask.reading.cleaning.tally import Removed

_PROJECT = r"\s+OF\s+(?:TH(?:E|IS)\s+)?(?:COPYRIGHTED\s+)?PROJECT\s+GUTENBERG"
# A long title takes the marker over several lines, and some markers have no stars after them.
_BOOK_START = re.compile(
    r"^[^\w\n\"“]{0,80}"
    rf"(?:(?-i:S)TART{_PROJECT}(?:[^*]{{0,200}}?(?<!\n)\n? *(?:\\?\* ?){{2,}}(?:$|(?<= ))|.*)"
    r"|END[* ]+THE SMALL PRINT.*)",
    re.MULTILINE | re.IGNORECASE,
)
_BOOK_END = re.compile(
    rf"\n[^\w\n\"“]{{0,80}}+(?:(?:(?-i:E|(?<=\*)e|(?<=\* )e)|(?-i:T)HE E)ND{_PROJECT}"
    r"|START: FULL LICENSE)",
    re.IGNORECASE,
)
# Footnotes, their marks, glosses and captions. Editions differ widely in how many they have.
_BRACKETED = re.compile(r"\[[^\[\]]{0,20000}+\]|\(\d{1,3}\)|\{\d{1,3}\}")
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:!?](?!\S))(?<=\w )")
_LINES_A_PARAGRAPH = 50
"""With more than this on average, a book does not mark paragraphs by blank lines."""

_CREDIT = re.compile(
    r"project gutenberg|\be-?(?:text|book)s?\b|transcriber['’s]* note|proofread|pgdp\.net"
    r"|\A(?:produced|prepared|transcribed|scanned) (?:by|from)\b|\A\((?:plate|illustration)\b"
)
_LONGEST_CREDIT = 600
# Searching for these strings before trying the pattern is many times faster.
_CREDIT_HINTS = ("gutenberg", "text", "book", "transcri", "proof", "pgdp", "ed by", "ed from", "(")
_NUMBER = r"(?:[IVXLC]+|\d+)\b"
_NUMBERED = re.compile(
    rf"(?i:chapter|book|part|volume|vol\.|phase|stave|note)\s+(?:{_NUMBER}|(?:[Tt]he )?[A-Z]\w+\b"
    rf"(?! [a-z]))|{_NUMBER}(?:\.(?: |\Z)|  )|\d+(?:--|—)"
)
_FINAL_PUNCTUATION = re.compile(r"""[-—.!?:;,]["'”’)*]*\Z""")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_OPENING_WORDS, _OPENING_SENTENCE_WORDS = 25, 15


def gutenberg_body(text: str, removed: Removed) -> str | None:
    """What lies between the marker lines; None if this is no Gutenberg file."""
    if "GUTENBERG" not in text and "utenberg" not in text:
        return None
    if "\n" not in text.strip():  # A table's cell may have lost its line ends.
        text = re.sub(r"\*\*\* ?(?:START|END) OF", r"\n\g<0>", text)
    start = _BOOK_START.search(text)
    first = start.end() if start else 0
    end = _BOOK_END.search(text, first)
    if not start and not end:
        return None
    stop = end.start() if end else len(text)
    removed.count("edition", f"{text[:first]} {text[stop:]}")
    return text[first:stop]


def gutenberg_prose(body: str, removed: Removed) -> list[str]:
    """The author's paragraphs, each still in its lines."""
    for _ in range(2):  # A note may hold a gloss.
        body = removed.cut("notes", _BRACKETED, body)
    lines = single_spaced(lines_of(_SPACE_BEFORE_STOP.sub("", body.replace("_", ""))))
    if PAGE_BREAK in body:
        lines = without_furniture(lines, removed, is_book=True)
    texts = [text.strip("\n") for text in "\n".join(lines).split("\n\n") if text.strip()]
    if len(lines) > _LINES_A_PARAGRAPH * len(texts) or len(texts) == 1:
        texts = unwrapped(lines)
    paragraphs = [text.split("\n") for text in texts]

    flush_left = 2 * sum(map(_is_indented, paragraphs)) < len(paragraphs)
    kept: list[str] = []
    opened = after_heading = False
    for lines in paragraphs:
        text = " ".join(map(str.strip, lines))
        is_epigraph = after_heading and flush_left and _is_indented(lines)
        is_heading = not is_epigraph and _is_heading(lines, text)
        after_heading = is_epigraph or is_heading
        if after_heading or _is_credit(text):
            removed.count("headings" if is_heading and opened else "edition", text)
            if not opened:  # Short lines before the first real paragraph are the title page.
                removed.count("edition", " ".join(kept))
                kept.clear()
            continue
        opened = opened or _opens_the_book(lines, text)
        kept.append("\n".join(lines))
    return kept


def _opens_the_book(lines: list[str], text: str) -> bool:
    is_sentence = ends_sentence(text) and not _is_indented(lines)
    return len(text.split()) >= (_OPENING_SENTENCE_WORDS if is_sentence else _OPENING_WORDS)


def _is_credit(text: str) -> bool:
    text = text[:_LONGEST_CREDIT].lower()
    return any(map(text.__contains__, _CREDIT_HINTS)) and _CREDIT.search(text) is not None


def _is_indented(lines: list[str]) -> bool:
    return all(line.startswith("  ") for line in lines)


def _is_heading(lines: list[str], text: str) -> bool:
    """Whether a paragraph is a title, a by-line, a chapter heading or a list of contents."""
    if text.startswith(tuple("\"'“‘")):
        return False
    if text.upper() == text:
        return True
    numbered = sum(_NUMBERED.match(line.strip()) is not None for line in lines)
    if (_NUMBERED.match(text) and len(lines) <= 2) or (numbered > 2 and 3 * numbered > len(lines)):
        return True
    if len(lines) > 2 and _FINAL_PUNCTUATION.search(text[-5:]):
        return False
    words = _LONG_WORD.findall(text)
    is_capitalised = 3 * sum(word[0].isupper() for word in words) > 2 * len(words)
    is_by_line = text.lower().startswith(("by ", "--", "—"))
    return (
        is_capitalised and (is_by_line or not _FINAL_PUNCTUATION.search(text[-5:]))
    ) or text.lower() == "by"


_NOTE = re.compile(
    rf"^(?:(?i:(?:foot|end)?notes):?\n+)? ?(?:\[\d{{1,3}}\]|[{RAISED}]+) ?[A-Z].*(?:\n.+)*",
    re.MULTILINE,
)
_NOTE_MARKER = re.compile(
    r" ?\[(?:\d{1,3}(?: ?[-–,] ?\d{1,3})*|[*†‡]+|(?i:note|pg|page) \d+|Footnote\b[^\[\]]*)\]"
    r"| ?\{\d{1,3}\}|\[(?<=[\w.,;:!?\"”’]\[)(?:[a-z]|[ivx]+)\](?!\w)"
    r"|\d(?<=[a-z]{4}\.\d)\d{0,2}(?= [A-Z]|\n|\Z)"  # A raised number that was copied as plain text.
)
_HINT_OF_A_MARKER = re.compile(r"\[|\{|\.\d")
_ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_NUMBER_WORD = (
    "(?i:(?:twent|thirt|fort|fift|sixt|sevent|eight|ninet)(?:y|ieth)|one|two|three|four|five|six"
    "|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen(?:th)?|first"
    "|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th|last)"
)
_DIVISION = "(?:C(?i:hapter|hap\\.|anto)|B(?i:ook)|P(?i:art)|V(?i:olume|ol\\.)|S(?i:tave)|LETTER)"
_HEADING = re.compile(
    rf"\s*(?:{_DIVISION}\s+(?:\d{{1,3}}|(?i:{_ROMAN})|(?i:the\s+)?{_NUMBER_WORD}"
    rf"(?:[- ]{_NUMBER_WORD})?)\b|{_ROMAN}(?=\.?\s*\Z)|(?:PRO|EPI)LOGUE\b)"
    r"[-.:—–\s]*(?P<title>.{0,150})"
)


def without_notes(text: str, removed: Removed) -> str:
    """The text without the paragraphs that open with a note's marker."""
    return removed.cut("notes", _NOTE, text)


def without_apparatus(text: str, removed: Removed) -> list[str]:
    """The paragraphs without notes' markers, chapters' numbers and the titles under those."""
    kept, awaits_title = [], False
    if _HINT_OF_A_MARKER.search(text):
        text = removed.cut("notes", _NOTE_MARKER, text)
    for paragraph in filter(None, text.split("\n")):
        heading = _HEADING.fullmatch(paragraph)
        title = heading["title"] if heading else paragraph.strip()
        is_name = is_title(title) and (bool(heading) or title.isupper() or title[-1].isalnum())
        if (heading and not title) or (is_name and (heading or awaits_title)):
            removed.count("headings", paragraph)
        else:
            kept.append(paragraph)
        awaits_title = bool(heading and not title)
    return kept
