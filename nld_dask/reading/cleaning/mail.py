"""Mail: the sender's own words, without headers, quoted and forwarded text or a signature."""

import re
from typing import Any, NamedTuple

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning.replies import HEADERS, SENDER_FIELD, are_headers, without_quoted
from nld_dask.reading.cleaning.signatures import without_signature, without_sure_signature
from nld_dask.reading.cleaning.tally import Removed
from nld_dask.reading.opening import decode
from nld_dask.reading.typography import visible


class Message(NamedTuple):
    address: str
    """The sender's, in lower case. A message that was saved as text may have none."""
    name: str
    headers: str
    body: str


ENVELOPE = r"From \S+ [^\n]*\d:\d\d[^\n]*\n"
"""The line that opens each message of an mbox file."""
_HEADERS = re.compile(rf"\s*(?:{ENVELOPE})?((?:[A-Za-z][\w-]{{0,60}}:.*\n(?:[ \t]+\S.*\n)*)++)")
_FIELD = re.compile(r"^[\w-]+(?=:)", re.MULTILINE)
_USUAL_FIELDS = {"to", "subject", "date", "sent", "message-id"}
# These tell real mail from an essay that is laid out as a memo.
_ADDRESS_OR_TIME = re.compile(r"\w@\w|\d:\d\d\b")


def is_message(text: str) -> bool:
    """Whether a text opens with the headers of a message."""
    return _has_standard_headers(text) or _shown_headers(text) is not None


def _shown_headers(text: str) -> re.Match[str] | None:
    """Headers as a mail program shows them: translated, or with each value on a line of its own."""
    start = len(text) - len(text.lstrip())
    blank = text.find("\n\n", start)  # The text under it may open like a field: `Note: …`.
    headers = HEADERS.match(text, start, blank + 1) or HEADERS.match(text, start)
    is_sound = headers and are_headers(headers[0]) and SENDER_FIELD.search(headers[0])
    return headers if is_sound else None


def _has_standard_headers(text: str) -> bool:
    if not (headers := _HEADERS.match(text)):
        return False
    fields = set(_FIELD.findall(headers[1].lower()))
    is_real = _ADDRESS_OR_TIME.search(headers[1]) or fields & {"sent", "message-id"}
    return bool("from" in fields and fields & _USUAL_FIELDS and is_real)


def saved_message(text: str) -> Message:
    """A message that is already text, whatever encoding its headers still name."""
    return parse_message(with_standard_headers(text).lstrip().encode(), is_utf8=True)


def with_standard_headers(text: str) -> str:
    """A saved message, with its headers in the form that the library reads."""
    headers = None if _has_standard_headers(text) else _shown_headers(text)
    if not headers or not (sender := SENDER_FIELD.search(headers[0])):
        return text
    others = " ".join(headers[0].replace(sender[0], "").split())
    return f"From: {sender[1]}\nComments: {others}\n\n{text[headers.end() :]}"


def parse_message(data: bytes, *, is_utf8: bool = False) -> Message:
    """A message's plain text, or else the text of its HTML. Attachments are not read."""
    from email import message_from_bytes, policy

    try:  # With `policy.default`, the library fails on some faulty headers.
        message = message_from_bytes(data.replace(b"\r\n", b"\n").lstrip())
        body = _body(message, is_utf8)
    except RecursionError:
        raise NldError("a message whose parts are nested too deeply") from None
    raw = [
        (field, decode(it.encode(errors="surrogateescape"))) for field, it in message.raw_items()
    ]
    sender = next((value for field, value in raw if field.lower() == "from"), "")
    addresses = _ADDRESS.findall(sender)  # Saved mail has forms that `email.utils` refuses.
    name = str(policy.default.header_factory("Comments", " ".join(sender.split())))
    name = re.split(r"[<\[]", name)[0].strip(' "')
    headers = " ".join(f"{field} {value}" for field, value in raw)
    return Message(addresses[-1].lower() if addresses else "", name, headers, body)


_ADDRESS = re.compile(r"\w[\w.+'=-]{0,63}@[\w.-]*\w")
# Mail programs name the first of each pair and write the second.
_WIDER_CHARSETS = {"iso-8859-1": "windows-1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}
_PACKINGS = ("base64", "quoted-printable")
_FLOWED_LINE = re.compile(r"^(?!>|-- $)(.*) \n(?![>\n]|-- \n)", re.MULTILINE)
_HTML_BLOCKS = ("p", "div", "li", "tr", "h1", "h2", "h3", "h4", "hr", "blockquote", "pre")
# An iPhone may put the whole text in a block that is named after the signature.
_SIGNATURE_BLOCK = re.compile("(?<!applemail)signature(?!.?prefix)")


def _body(part: Any, is_utf8: bool) -> str:
    """The text of a part. An enclosed message or a named file is someone else's."""
    if part.get_content_disposition() == "attachment":
        return ""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        parts = [it for it in part.get_payload() if not it.get_filename()]
        if part.get_content_subtype() != "alternative":  # A picture may cut the text in two.
            return "\n\n".join(filter(None, (_body(it, is_utf8) for it in parts)))
        parts.sort(key=lambda it: it.get_content_type() != "text/plain")
        return next(filter(str.strip, (_body(it, is_utf8) for it in parts)), "")
    if not part.get_content_type().startswith(("text/plain", "text/html", "multipart/")):
        return ""
    payload = part.get_payload(decode=True)
    is_packed = str(part.get("Content-Transfer-Encoding", "")).strip().lower() in _PACKINGS
    charset = "utf-8" if is_utf8 and not is_packed else part.get_content_charset()
    charset = _WIDER_CHARSETS.get(charset or "", charset)
    body = decode(payload if isinstance(payload, bytes) else b"", charset).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return _html_as_plain(body)
    if str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return _FLOWED_LINE.sub(rf"\1{space}", body)
    return body


def _html_as_plain(markup: str) -> str:
    """The text as a mail program would write it, with `>` before each quoted line."""
    from lxml import etree

    markup = visible(markup).replace("\f", " ").replace("\v", " ")
    root = etree.HTML(markup.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True))
    if root is None:
        return ""
    etree.strip_elements(root, "head", "style", "script", with_tail=False)
    preformatted = {inner for block in root.iter("pre") for inner in block.iter()}
    for element in list(root.iter()):
        if element not in preformatted:
            element.text = re.sub(r"\s+", " ", element.text or "")
        if element.getparent() not in preformatted:
            element.tail = re.sub(r"\s+", " ", element.tail or "")
        element.text, element.tail = element.text or "", element.tail or ""
        names = f"{element.get('class')} {element.get('id')}".lower()
        style = element.get("style", "").replace(" ", "").lower()
        # Gmail indents the sender's own text with a quotation that has no border.
        is_quoted = element.tag == "blockquote" and "40px;border:none" not in style
        if "display:none" in style:
            element.text = ""
            del element[:]
        elif is_quoted or "yahoo_quoted" in names:
            element.text = f"\n> {' '.join(' '.join(element.itertext()).split())}"
            del element[:]
        elif _SIGNATURE_BLOCK.search(names) and "".join(element.itertext()).strip():
            element.text = f"\n-- \n{element.text}"
        if element.tag in ("td", "th"):
            element.tail = f" {element.tail}"
        if element.tag == "br":
            element.tail = f"\n{element.tail}"
        elif element.tag in _HTML_BLOCKS:
            element.text, element.tail = f"\n{element.text}", f"\n{element.tail}"
    text = str(etree.tostring(root, method="text", encoding="unicode"))
    return re.sub(r"\n +", "\n", text)


# What a program writes for a link, a picture, an attachment, a cut or a cryptographic signature.
_ADDED = re.compile(
    r"(?<=\S)<(?:https?://|mailto:|tel:)[^\s<>]*>|\[(?:cid|image):[^\[\]\n]*\]|[\[<]snip\w*[\]>]"
    r"|<<[^<>\n]{1,100}\.\w{3,4}>>|^ - [^\n]{1,100}\.(?:docx?|xlsx?|pptx?|pdf)$"
    r"|^-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash:.*\n)?|^-----BEGIN PGP SIGNATURE-(?s:.*)",
    re.MULTILINE,
)
_OTHER_QUOTE_SIGN = re.compile(r"^(?:\|(?!.*\|)|[A-Z][A-Za-z]{0,9}>) ", re.MULTILINE)


def own_words(message: Message, removed: Removed) -> str:
    """What the sender wrote in this message, without the closing and the name under it."""
    removed.count("headers", message.headers)
    text = without_quoted("\n" + _OTHER_QUOTE_SIGN.sub("> ", message.body), removed)
    sender = f"{message.name} {message.address.partition('@')[0]}"
    return without_signature(removed.cut("markup", _ADDED, text), sender, removed)


def without_replies(text: str, removed: Removed) -> str:
    """The same for a text with no headers, in which only what must be mail is removed."""
    if ">" in text and not re.search(r"^[ \t]*[^>\s]", text, re.MULTILINE):
        return re.sub(r"^[ \t]*>[> ]*", "", text, flags=re.MULTILINE)  # It is all one quotation.
    if ">" in text or ":" in text or "--" in text:
        text = without_quoted(f"\n{text}", removed)
    return without_sure_signature(text, removed)
