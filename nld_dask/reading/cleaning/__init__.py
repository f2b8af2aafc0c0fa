"""From a document as it was saved to the writer's own paragraphs, one on each line.

`clean` applies the rules in order: those for mail, then for lines and pages, and last for the
marks within paragraphs. The rules for single characters are in `corpus/typography.py`.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from nld_dask.reading.cleaning import gutenberg, lines, mail, marks, pages
from nld_dask.reading.cleaning.tally import Removed
from nld_dask.reading.typography import standardise, visible

__all__ = ["Removed", "clean", "clean_paragraphs"]

# A byte-order mark that was taken for text.
_MISREAD_MARK = re.compile("ï»¿|ÿþ|þÿ")


def clean(text: str, removed: Removed | None = None, *, is_markdown: bool = False) -> str:
    """The paragraphs of plain text, without hard wraps or anyone else's words.

    The words that are taken out are counted in `removed`.
    """
    if not text:
        return ""
    removed = Removed() if removed is None else removed
    text = _legible(text[mark.end() :] if (mark := _MISREAD_MARK.match(text)) else text)
    if ":" in text and mail.is_message(text):
        text = _legible(mail.own_words(mail.saved_message(text), removed))
    text = marks.without_tags(text, removed)
    body = gutenberg.body_of(text, removed)
    if body is not None:
        return _finish(gutenberg.prose(body, removed), removed)
    text = marks.without_layout(text, removed, is_markdown)
    if "\n" not in text:
        return _finish([text], removed)
    found = lines.single_spaced(pages.lines_of(mail.without_replies(text, removed)))
    return _finish(lines.unwrapped(pages.without_furniture(found, removed)), removed)


def clean_paragraphs(paragraphs: Iterable[str], removed: Removed | None = None) -> str:
    """`clean` for a format that marks its paragraphs, so that its lines' lengths mean nothing."""
    removed = Removed() if removed is None else removed
    legible = (_legible(text).replace(pages.PAGE_BREAK, "") for text in paragraphs)
    return _finish([marks.without_tags(text, removed) for text in legible], removed)


def _legible(text: str) -> str:
    """The text without what does not show, and with one kind of line end."""
    if text.replace("\n", "").isprintable():  # This is far quicker than looking for each.
        return unicodedata.normalize("NFC", text)
    text = lines.SOFT_BREAK.sub(lines.BREAK_SIGN, text.replace("\r\r\n", "\n"))
    return "\n".join(visible(text).replace("\f", f"\n{pages.PAGE_BREAK}\n").splitlines())


def _finish(paragraphs: Iterable[str], removed: Removed) -> str:
    """Paragraphs that may still hold line ends, as the lines of the cleaned text."""
    whole = marks.without_marks(lines.joined(paragraphs), removed)
    kept = pages.without_headings(whole.split("\n"), removed)
    standard = (standardise(text, after) for text, after in pairwise([*kept, ""]))
    # A paragraph with no word, such as a row of stars, would be a sentence.
    return "\n".join(text for text in standard if any(map(str.isalnum, text)))
