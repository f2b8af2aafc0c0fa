"""The author's own paragraphs in a Project Gutenberg file."""

import re

_START = re.compile(
    r"^(?:\*{3} ?START OF (?:TH(?:E|IS) )?PROJECT GUTENBERG[^*]{0,300}\*{3}"
    r"|\*END\*? ?THE SMALL PRINT.*)",
    re.MULTILINE | re.IGNORECASE,
)
_END = re.compile(
    r"\n[ *]{0,8}END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG|\n\*{3} ?START: FULL LICENSE",
    re.IGNORECASE,
)
# Footnotes, their marks, glosses and captions. Editions differ widely in how many they have.
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_LONGEST_NOTE = 20_000
_NOTE_MARK = re.compile(r"[({]\d{1,3}[)}]")
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")

_CREDIT = re.compile(
    r"project gutenberg|\be-?(?:text|book)s?\b|transcriber['’s]* note|proofread|pgdp\.net"
    r"|\A(?:produced|prepared|transcribed|scanned) (?:by|from)\b|\A\((?:plate|illustration)\b"
)
_LONGEST_CREDIT = 600
# Searching for these first is many times faster.
_CREDIT_HINTS = ("gutenberg", "text", "book", "transcri", "proof", "pgdp", "ed by", "ed from", "(")
_NUMBER = r"(?:[IVXLC]+|\d+)\b"
_NUMBERED = re.compile(
    rf"(?i:chapter|book|part|volume|vol\.|phase|stave|note)\s+(?:{_NUMBER}|(?:[Tt]he )?[A-Z]\w+\b"
    rf"(?! [a-z]))|{_NUMBER}(?:\.(?: |\Z)|  )|\d+(?:--|—)"
)
_SENTENCE_END = re.compile(r"""[-—.!?:;,]["'”’)*]*\Z""")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_OPENING_WORDS = 25


def book_blocks(text: str) -> list[list[str]] | None:
    """The lines of each paragraph of the book; None if this is no Gutenberg file."""
    if "GUTENBERG" not in text and "Gutenberg" not in text:
        return None
    start = _START.search(text)
    end = _END.search(text, start.end() if start else 0)
    if not start and not end:
        return None
    body = text[start.end() if start else 0 : end.start() if end else None]
    for _ in range(2):  # A note may hold a gloss.
        body = _BRACKETED.sub(lambda note: note[0] * (len(note[0]) > _LONGEST_NOTE), body)
    body = _NOTE_MARK.sub("", body).replace("_", "")
    body = re.sub(r" (?=[,.;:!?](?!\S))(?<=\w )", "", body)
    blocks = [block.strip("\n").splitlines() for block in _BLANK_LINES.split(body) if block.strip()]
    return _prose(blocks)


def _prose(blocks: list[list[str]]) -> list[list[str]]:
    flush_left = 2 * sum(map(_is_indented, blocks)) < len(blocks)
    kept: list[list[str]] = []
    opened = after_heading = False
    for lines in blocks:
        text = " ".join(line.strip() for line in lines)
        is_epigraph = after_heading and flush_left and _is_indented(lines)
        after_heading = is_epigraph or _is_heading(lines, text)
        if after_heading or _is_credit(text):
            if not opened:  # Short lines before the first real paragraph are the title page.
                kept.clear()
            continue
        opened = opened or len(text.split()) >= _OPENING_WORDS
        kept.append(lines)
    return kept


def _is_credit(text: str) -> bool:
    text = text[:_LONGEST_CREDIT].lower()
    return any(map(text.__contains__, _CREDIT_HINTS)) and _CREDIT.search(text) is not None


def _is_indented(lines: list[str]) -> bool:
    return all(line.startswith("  ") for line in lines)


def _is_heading(lines: list[str], text: str) -> bool:
    """Whether a block is a title, a by-line, a chapter heading or a list of contents."""
    if text.startswith(tuple("\"'“‘")):
        return False
    if text.upper() == text:
        return True
    numbered = sum(_NUMBERED.match(line.strip()) is not None for line in lines)
    if (_NUMBERED.match(text) and len(lines) <= 2) or (numbered > 2 and 3 * numbered > len(lines)):
        return True
    if len(lines) > 2 and _SENTENCE_END.search(text[-5:]):
        return False
    words = _LONG_WORD.findall(text)
    is_title = 3 * sum(word[0].isupper() for word in words) > 2 * len(words)
    is_by_line = text.lower().startswith(("by ", "--", "—"))
    return (
        is_title and (is_by_line or not _SENTENCE_END.search(text[-5:]))
    ) or text.lower() == "by"
