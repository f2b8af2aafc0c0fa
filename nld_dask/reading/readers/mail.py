"""Mail: one message, or a mailbox of many. The sender is the label and the writer."""

import re

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind, Removed, clean_message
from nld_dask.reading.cleaning.mail import ENVELOPE, saved_message
from nld_dask.reading.messages import Message, parse_message
from nld_dask.reading.opening import plain_text
from nld_dask.reading.records import CLUE, SENDER, SENDERS_NAME, Content, Part

# `mailbox` needs a file on disk, and also cuts at a sentence that opens with `From`.
_ENVELOPE = re.compile(f"^{ENVELOPE}".encode(), re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def read_mail(data: bytes, kind: Kind | None) -> Content:
    # Each part of a message names its encoding, unless an editor has saved the file again.
    is_resaved = data.startswith(_BYTE_ORDER_MARKS) or b"\n" not in data
    data = plain_text(data).encode() if is_resaved else re.sub(rb"\r+\n", b"\n", data)
    envelopes = list(_ENVELOPE.finditer(data))
    if not envelopes or data[: envelopes[0].start()].strip():
        message = parse_message(data, is_utf8=is_resaved)
        if not message.headers:
            raise NldError("not a message, as it has no headers")
        return _content(message, kind)
    parts, line, counted = [], 1, 0
    stops = [*(envelope.start() for envelope in envelopes[1:]), len(data)]
    for number, (envelope, stop) in enumerate(zip(envelopes, stops, strict=True), 1):
        line, counted = line + data.count(b"\n", counted, envelope.start()), envelope.start()
        raw = _ESCAPED_FROM.sub(rb"\1", data[envelope.end() : stop])
        parts.append(
            Part(str(number), line, _content(parse_message(raw, is_utf8=is_resaved), kind))
        )
    return parts[0].content if len(parts) == 1 else Content("", parts=parts)


def read_saved_mail(text: str) -> Content:
    return _content(saved_message(text), "mail")


def _content(message: Message, kind: Kind | None) -> Content:
    removed = Removed()
    text = clean_message(message, removed, kind)
    fields = sent_by(message.address or message.name)
    name = {CLUE + SENDERS_NAME: message.name} if fields else {}
    return Content(text, fields | name, removed=removed.totals())


def sent_by(sender: str) -> dict[str, str]:
    return {"label": sender, "group": SENDER + sender} if sender else {}
