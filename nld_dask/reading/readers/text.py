"""Text files, which hold prose or bracketed trees."""

import re
from collections import Counter

from nld_dask.reading.annotated import refuse_annotated
from nld_dask.reading.cleaning import Kind, Removed, clean
from nld_dask.reading.cleaning.mail import is_raw_mail
from nld_dask.reading.opening import plain_text
from nld_dask.reading.readers.chats import is_chat, read_chat
from nld_dask.reading.readers.mail import read_mail, read_saved_mail
from nld_dask.reading.records import Content, Part
from nld_dask.reading.treebanks import looks_like_trees, read_trees, text_of
from nld_dask.reading.typography import visible

# In LOCNESS a hyphen may be the byte 0x1E, as Word once saved one that must not break.
_ESSAY_HEADER = re.compile(r"<\s*ICLE[-\x1e‑ ]+([^<>\n]{1,40})>")
# Front matter, comments, and notes and their markers.
_BEYOND_COMMONMARK = re.compile(
    r"\A--- *\n\w+:.*\n(?:.*\n){0,50}?--- *$|<!--[^<>]*-->|^\[\^\w+\]:.*|\[\^\w+\]|\^\[[^\[\]]*\]",
    re.MULTILINE,
)


def read_plain(data: bytes, kind: Kind | None) -> Content:
    text = plain_text(data)
    if looks_like_trees(text):
        return content_of(text)
    if is_raw_mail(text):
        return read_mail(data, kind)
    if is_chat(text):
        return read_chat(text)
    headers = list(_ESSAY_HEADER.finditer(text)) if "ICLE" in text else []
    return _essays(text, headers) if len(headers) > 1 else read_prose(text, kind)


def is_prose(text: str) -> bool:
    """Whether a text file holds one text, and no trees, chat or series of essays."""
    return not (looks_like_trees(text) or is_chat(text) or "ICLE" in text or "\n1\t" in text)


def read_markdown(data: bytes, kind: Kind | None) -> Content:
    from markdown_it import MarkdownIt

    from nld_dask.reading.html import parse_html, shown_text

    text, removed = visible(plain_text(data)).replace("\u00a0", " "), Removed()
    refuse_annotated(text)
    # An indented paragraph is no code, and `<CITY>` is no tag.
    renderer = MarkdownIt("js-default", {"breaks": True}).disable("code")
    root = parse_html(renderer.render(removed.cut("markup", _BEYOND_COMMONMARK, text)))
    for element in list(root.iter("pre", "table")):
        removed.count("markup", shown_text(element))
        element.clear(keep_tail=True)
    return Content(clean(shown_text(root), removed, kind), removed=removed.totals())


def read_prose(text: str, kind: Kind | None = None) -> Content:
    refuse_annotated(text)
    if kind == "mail":
        return read_saved_mail(text)
    removed = Removed()
    return Content(clean(text, removed, kind), removed=removed.totals())


def _essays(text: str, headers: list[re.Match[str]]) -> Content:
    """A file of LOCNESS or ICLE with many essays, each under a code such as `US-MRQ-0001.1`."""
    preamble = read_prose(text[: headers[0].start()])
    parts = [Part("preamble", 1, preamble)] if preamble.text else []
    seen, line, counted = Counter[str](), 1, 0
    stops = [*(header.start() for header in headers[1:]), len(text)]
    for header, stop in zip(headers, stops, strict=True):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        code = re.sub(r"[^\w.]+", "-", header[1].strip())
        seen[code] += 1
        fields = {"label": code.partition("-")[0], "group": code}
        content = read_prose(text[header.start() : stop])._replace(fields=fields)
        parts.append(Part(code if seen[code] == 1 else f"{code}#{seen[code]}", line, content))
    return Content("", parts=parts)


def read_treebank(data: bytes, kind: Kind | None) -> Content:
    text = plain_text(data)
    return content_of(text) if text.strip() else Content("")


def content_of(brackets: str) -> Content:
    sentences, problems = read_trees([brackets])[0]
    return Content(text_of(sentences), trees=sentences, faults=problems)
