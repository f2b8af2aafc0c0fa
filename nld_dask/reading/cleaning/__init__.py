"""From a document as it was saved to the writer's paragraphs, one on each line.

Every kind of text has its lines joined and its markup and typography made plain, which takes no
word of the writer's. Only mail and books have rules that remove passages.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

from nld_dask.reading.cleaning import books, lines, mail, marks, pages
from nld_dask.reading.cleaning.tally import Removed
from nld_dask.reading.messages import Message
from nld_dask.reading.typography import standardise, visible

__all__ = ["Kind", "Removed", "clean", "clean_message", "clean_paragraphs"]

Kind = Literal["essay", "mail", "book"]

# A byte-order mark that was taken for text.
_MISREAD_MARK = re.compile("ï»¿|ÿþ|þÿ")


def clean(text: str, removed: Removed | None = None, kind: Kind | None = None) -> str:
    """The paragraphs of plain text. The words that are taken out are counted in `removed`.

    With no `kind`, the text is an essay unless it has Project Gutenberg's markers.
    """
    removed = Removed() if removed is None else removed
    text = _legible(text[mark.end() :] if (mark := _MISREAD_MARK.match(text)) else text)
    if kind == "mail":
        return clean_message(mail.saved_message(text), removed)
    text = marks.without_tags(text, removed)
    if kind != "essay" and (body := books.gutenberg_body(text, removed)) is not None:
        return _finish(books.gutenberg_prose(body, removed), removed, "book")
    text = marks.without_bullets(text)
    if kind == "book":
        text = books.without_notes(text, removed)
    found = lines.single_spaced(lines.lines_of(text))
    found = pages.without_furniture(found, removed, is_book=kind == "book")
    return _finish(lines.unwrapped(found), removed, kind)


def clean_message(message: Message, removed: Removed, kind: Kind | None = None) -> str:
    removed.count("headers", message.headers)
    if kind not in (None, "mail"):
        return clean(message.body, removed, kind)
    text = mail.senders_words(message._replace(body=_legible(message.body)), removed)
    return clean(text, removed, "essay")


def clean_paragraphs(paragraphs: Iterable[str], removed: Removed, kind: Kind | None = None) -> str:
    """`clean` for a format that marks its paragraphs, so that its lines' lengths mean nothing."""
    legible = (_legible(text).replace(pages.PAGE_BREAK, "") for text in paragraphs)
    return _finish([marks.without_tags(text, removed) for text in legible], removed, kind)


def _legible(text: str) -> str:
    """The text without what does not show, and with one kind of line end."""
    if text.replace("\n", "").isprintable():  # This is far quicker than looking for each.
        return unicodedata.normalize("NFC", text)
    text = lines.SOFT_BREAK.sub(lines.BREAK_SIGN, text.replace("\r\r\n", "\n"))
    text = text.replace("\x1e", "-")  # Word's hyphen that must not break.
    return "\n".join(visible(text).replace("\f", f"\n{pages.PAGE_BREAK}\n").splitlines())


def _finish(paragraphs: Iterable[str], removed: Removed, kind: Kind | None) -> str:
    """Paragraphs that may still hold line ends, as the lines of the cleaned text."""
    whole = marks.without_marks(lines.joined(paragraphs), removed)
    kept = books.without_apparatus(whole, removed) if kind == "book" else whole.split("\n")
    standard = (standardise(text, after) for text, after in pairwise([*kept, ""]))
    # A paragraph with no word, such as a row of stars, would be a sentence.
    return "\n".join(text for text in standard if any(map(str.isalnum, text)))
