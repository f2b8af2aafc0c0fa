"""One message of mail: its sender, and its body as plain text."""

import re
from typing import Any, NamedTuple

import webencodings

from nld_dask.base.errors import NldError
from nld_dask.reading.opening import decode


class Message(NamedTuple):
    address: str
    """The sender's, in lower case. A message that was saved as text may have none."""
    name: str
    headers: str
    body: str


# Saved mail has forms that `email.utils` refuses, and lists' archives spell `@` as ` at `.
_ADDRESS = re.compile(r"(\w[\w.+'=-]{0,63})(?:@| at (?=[\w-]+\.\w))([\w.-]*\w)")
# The WHATWG gives these names to Microsoft's larger sets, and Python to the older ones.
_WIDER_CODECS = {"gbk": "gb18030", "euc-kr": "cp949", "shift_jis": "cp932"}
_FLOWED_LINE = re.compile(r"^(?!>|-- $)(.*) \n(?![>\n]|-- \n)", re.MULTILINE)


def parse_message(data: bytes, *, is_utf8: bool = False) -> Message:
    """Attachments are not read. `is_utf8` overrules the charset of a message saved as text."""
    from email import message_from_bytes, policy

    try:  # With `policy.default`, the library fails on some faulty headers.
        message = message_from_bytes(data.lstrip())
        body = _body(message, is_utf8)
    except RecursionError:
        raise NldError("a message whose parts are nested too deeply") from None
    fields = [
        (field.lower(), " ".join(decode(value.encode(errors="surrogateescape")).split()))
        for field, value in message.raw_items()
    ]
    values = dict(fields[::-1])
    sender = str(policy.default.header_factory("Comments", values.get("from", "")))
    name, address = _ADDRESS.sub("", re.split(r"[<\[]", sender)[0]), _address(sender)
    name, via, _ = name.partition(" via ")
    if via:  # A list has put its address in place of the sender's.
        stated = (values.get(field, "") for field in ("x-original-from", "reply-to"))
        lists = ("", address, _address(values.get("to", "")))
        address = next((found for found in map(_address, stated) if found not in lists), "")
    return Message(address, name.strip(" \"'()"), " ".join(map(" ".join, fields)), body)


def _address(field: str) -> str:
    return "@".join([(), *_ADDRESS.findall(field)][-1]).lower()


def _body(part: Any, is_utf8: bool) -> str:
    """The text of a part. An enclosed message or a named file is someone else's."""
    if part.get_content_disposition() == "attachment":
        return ""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        parts = [inner for inner in part.get_payload() if not inner.get_filename()]
        if part.get_content_subtype() != "alternative":  # A picture may cut the text in two.
            return "\n\n".join(filter(None, (_body(inner, is_utf8) for inner in parts)))
        parts.sort(key=lambda inner: inner.get_content_type() != "text/plain")
        return next(filter(str.strip, (_body(inner, is_utf8) for inner in parts)), "")
    if not part.get_content_type().startswith(("text/plain", "text/html", "multipart/")):
        return ""
    packing = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
    charset = part.get_content_charset("us-ascii")
    if charset == "us-ascii" or (is_utf8 and packing not in ("base64", "quoted-printable")):
        charset = None
    elif encoding := webencodings.lookup(charset):
        charset = _WIDER_CODECS.get(encoding.name, encoding.codec_info.name)
    body = decode(part.get_payload(decode=True) or b"", charset).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        from nld_dask.reading.html import mail_as_plain  # lxml is slow to import.

        return mail_as_plain(body)
    if str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return _FLOWED_LINE.sub(rf"\1{space}", body)
    return body
