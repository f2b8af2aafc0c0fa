"""Mail: one message, or an mbox file of many. The sender is the label and the writer."""

import re

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Removed, clean
from nld_dask.reading.cleaning.mail import (
    ENVELOPE,
    Message,
    own_words,
    parse_message,
    with_standard_headers,
)
from nld_dask.reading.opening import plain_text
from nld_dask.reading.records import SENDER, Content, Part

_ENVELOPE = re.compile(rf"^{ENVELOPE}(?=[\w-]+:)".encode(), re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def read_mail(data: bytes) -> Content:
    # Each part of a message names its own encoding, unless an editor has saved the file again.
    if data.startswith(_BYTE_ORDER_MARKS) or b"\n" not in data:
        return read_saved_mail(plain_text(data))
    return _content(data, is_utf8=False)


def read_saved_mail(text: str) -> Content:
    return _content(with_standard_headers(text).encode(), is_utf8=True)


def _content(data: bytes, *, is_utf8: bool) -> Content:
    data = re.sub(rb"\r+\n", b"\n", data) if b"\r" in data else data
    envelopes = list(_ENVELOPE.finditer(data))
    if not envelopes or data[: envelopes[0].start()].strip():
        message = parse_message(data, is_utf8=is_utf8)
        if not message.headers:
            raise NldError("not a message, as it has no headers; if it is text, name it .txt")
        return _own_content(message)
    parts, line, counted = [], 1, 0
    stops = [*(envelope.start() for envelope in envelopes[1:]), len(data)]
    for number, (envelope, stop) in enumerate(zip(envelopes, stops, strict=True), 1):
        line, counted = line + data.count(b"\n", counted, envelope.start()), envelope.start()
        message = parse_message(
            _ESCAPED_FROM.sub(rb"\1", data[envelope.end() : stop]), is_utf8=is_utf8
        )
        parts.append(Part(str(number), line, _own_content(message)))
    return parts[0].content if len(parts) == 1 else Content("", parts=parts)


def _own_content(message: Message) -> Content:
    removed = Removed()
    text = clean(own_words(message, removed), removed)
    sender = message.address or message.name
    fields = {"label": sender, "group": SENDER + sender} if sender else {}
    return Content(text, fields, removed=removed.totals())
