"""Project Gutenberg's files: the author's prose, without what the edition adds."""

import re

from nld_dask.reading.cleaning.lines import ends_sentence, single_spaced, unwrapped
from nld_dask.reading.cleaning.pages import PAGE_BREAK, lines_of, without_furniture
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
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_LONGEST_NOTE = 20_000
_NOTE_MARK = re.compile(r"[({]\d{1,3}[)}]")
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


def body_of(text: str, removed: Removed) -> str | None:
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


def prose(body: str, removed: Removed) -> list[str]:
    """The author's paragraphs, each still in its lines."""

    def without_note(note: re.Match[str]) -> str:
        if len(note[0]) > _LONGEST_NOTE:
            return note[0]
        removed.count("notes", note[0])
        return ""

    for _ in range(2):  # A note may hold a gloss.
        body = _BRACKETED.sub(without_note, body)
    body = _SPACE_BEFORE_STOP.sub("", removed.cut("notes", _NOTE_MARK, body).replace("_", ""))
    lines = single_spaced(lines_of(body))
    if PAGE_BREAK in body:
        lines = without_furniture(lines, removed)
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
    is_title = 3 * sum(word[0].isupper() for word in words) > 2 * len(words)
    is_by_line = text.lower().startswith(("by ", "--", "—"))
    return (
        is_title and (is_by_line or not _FINAL_PUNCTUATION.search(text[-5:]))
    ) or text.lower() == "by"
