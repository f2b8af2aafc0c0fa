"""Text files, which hold prose or bracketed trees."""

import re
from collections import Counter

from nld_dask.reading.cleaning import Removed, clean
from nld_dask.reading.cleaning.mail import is_message
from nld_dask.reading.opening import plain_text
from nld_dask.reading.readers.mail import read_saved_mail
from nld_dask.reading.records import Content, Part
from nld_dask.reading.treebanks import looks_like_trees, read_trees, text_of

# In LOCNESS a hyphen may be the byte 0x1E, as Word once saved one that must not break.
_ESSAY_HEADER = re.compile(r"<\s*ICLE[-\x1e‑ ]+([^<>\n]{1,40})>")


def read_plain(data: bytes) -> Content:
    text = plain_text(data)
    if looks_like_trees(text):
        return content_of(text)
    if is_message(text):
        return read_saved_mail(text)
    headers = list(_ESSAY_HEADER.finditer(text)) if "ICLE" in text else []
    return _essays(text, headers) if len(headers) > 1 else _prose(text)


def may_hold_labels(data: bytes) -> bool:
    """Whether `read_plain` could find a label in the file itself: a sender, or an essay's code."""
    text = plain_text(data)
    return "ICLE" in text or is_message(text)


def read_markdown(data: bytes) -> Content:
    return _prose(plain_text(data), is_markdown=True)


def _prose(text: str, *, is_markdown: bool = False) -> Content:
    removed = Removed()
    return Content(clean(text, removed, is_markdown=is_markdown), removed=removed.totals())


def _essays(text: str, headers: list[re.Match[str]]) -> Content:
    """A file of LOCNESS or ICLE with many essays, each under a code such as `US-MRQ-0001.1`."""
    preamble = _prose(text[: headers[0].start()])
    parts = [Part("preamble", 1, preamble)] if preamble.text else []
    seen, line, counted = Counter[str](), 1, 0
    stops = [*(header.start() for header in headers[1:]), len(text)]
    for header, stop in zip(headers, stops, strict=True):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        code = re.sub(r"[^\w.]+", "-", header[1].strip())
        seen[code] += 1
        fields = {"label": code.partition("-")[0], "group": code}
        content = _prose(text[header.start() : stop])._replace(fields=fields)
        parts.append(Part(code if seen[code] == 1 else f"{code}#{seen[code]}", line, content))
    return Content("", parts=parts)


def read_treebank(data: bytes) -> Content:
    text = plain_text(data)
    return content_of(text) if text.strip() else Content("")


def content_of(brackets: str) -> Content:
    sentences, problems = read_trees([brackets])[0]
    return Content(text_of(sentences), trees=sentences, faults=problems)
