"""From a document as it was saved to the author's paragraphs, one on each line."""

import html
import re
from collections.abc import Iterable
from itertools import pairwise

from nld_dask.corpus.gutenberg import book_blocks
from nld_dask.corpus.typography import standardise, visible

# A byte-order mark that was taken for text.
_MISREAD_MARK = re.compile("ï»¿|ÿþ|þÿ")
# ICLE's header names the writer's language. Its other tags stand for what the editors took out.
_ICLE_HEADER = re.compile(r"\s*<\s*ICLE-[^<>\n]*>")
_ICLE_TAG = re.compile(r"<(?:[R*?]|ICLE-[^<>\n]*)>")
_ILLUSTRATION = re.compile(r"\[Illustration\b[^\[\]]*\]")
# What web forms and forums leave in an export.
_HTML = re.compile(
    r"</?(?P<tag>br|p|div|span|font|a|b|i|u|em|strong)(?: [\w-]+=[^<>]*)? ?/?>"
    r"|&(?:amp|quot|apos|nbsp|[lg]t|[lr][sd]quo|[mn]dash|#\d{2,5}|#x[\da-f]{2,4});",
    re.IGNORECASE,
)

_ENDS_SENTENCE = re.compile(r"""[.!?:…]["'”’»)\]]*\Z""")
_WIDEST_WRAP = 160
_NARROWEST_WRAP = 30


def clean(text: str) -> str:
    """The paragraphs of plain text, without hard wraps or what an editor added."""
    text = visible(text[mark.end() :] if (mark := _MISREAD_MARK.match(text)) else text)
    if _ICLE_HEADER.match(text):
        text = _ICLE_TAG.sub("", text[text.index(">") + 1 :])
    if "[Illustration" in text:
        text = _ILLUSTRATION.sub("", text)
    if "<" in text or "&" in text:
        text = _HTML.sub(_without_html, text)
    paragraphs = book_blocks(text)
    if paragraphs is None:
        paragraphs = _unwrap([line.rstrip() for line in text.splitlines()])
    breaks_words = any(line.rstrip().endswith("-") for lines in paragraphs for line in lines[:-1])
    words = set(re.findall(r"\w+", text.lower()) if breaks_words else ())
    return _finish(_join(lines, words) for lines in paragraphs)


def clean_paragraphs(paragraphs: Iterable[str]) -> str:
    """The same for a format that marks its paragraphs."""
    return clean("\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs))


def _without_html(match: re.Match[str]) -> str:
    if match["tag"] is None:
        return html.unescape(match[0])
    return "\n" if match["tag"].lower() in ("br", "p", "div") else ""


def _finish(paragraphs: Iterable[str]) -> str:
    """Rows of stars and the like are dropped."""
    return "\n".join(text for text in map(standardise, paragraphs) if any(map(str.isalnum, text)))


def _unwrap(lines: list[str]) -> list[list[str]]:
    """Gather lines into paragraphs.

    A line goes on in the next if that continues its sentence in lower case, or if the text was
    wrapped and the next word would hardly have fitted. So `Dear Sir,` stays on its own.
    """
    width = _wrap_width(lines)
    paragraphs: list[list[str]] = []
    for previous, line in pairwise(["", *lines]):
        if not line:
            continue
        if previous and (
            (line.lstrip()[0].islower() and not _ends_sentence(previous))
            or (width and _is_full(previous, line, width) and not _starts_anew(previous, line))
        ):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _wrap_width(lines: list[str]) -> int | None:
    """The width at which the text was wrapped: most full lines then stop within a sentence."""
    lengths = sorted(len(line) for line in lines if line)
    if len(lengths) < 2:
        return None
    width = lengths[int(0.95 * len(lengths))]
    if not _NARROWEST_WRAP <= width <= _WIDEST_WRAP:
        return None
    full = [
        line for line, after in pairwise(lines) if line and after and _is_full(line, after, width)
    ]
    return width if 2 * sum(map(_ends_sentence, full)) <= len(full) else None


def _is_full(line: str, after: str, width: int) -> bool:
    needed = len(line) + 1 + len(after.split(maxsplit=1)[0])
    # Wrapping by eye or in a proportional font is ragged; a sentence's end needs better evidence.
    return needed > (0.9 if _ends_sentence(line) else 0.7) * width


def _starts_anew(previous: str, line: str) -> bool:
    return line[0].isspace() and not previous[0].isspace() and _ends_sentence(previous)


def _ends_sentence(line: str) -> bool:
    return _ENDS_SENTENCE.search(line[-6:]) is not None


def _join(lines: list[str], words: set[str]) -> str:
    """A hyphen at the end of a line goes if the text has the word without it elsewhere."""
    pieces = []
    for line, after in pairwise([*map(str.strip, lines), ""]):
        if line.endswith("-") and line[-2:-1].isalpha() and after[:1].isalpha():
            word = re.split(r"\W", line[-40:-1])[-1] + re.split(r"\W", after[:40])[0]
            pieces.append(line[:-1] if word.lower() in words else line)
        else:
            pieces.append(line + " ")
    return "".join(pieces)
