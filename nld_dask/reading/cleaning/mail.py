"""Mail: the sender's words, without headers, quoted and forwarded text or a signature."""

import re

from nld_dask.reading.cleaning import replies
from nld_dask.reading.cleaning.signatures import without_signature
from nld_dask.reading.cleaning.tally import Removed
from nld_dask.reading.messages import Message, parse_message

ENVELOPE = r"(?:From [^\n]*|={73})\n(?=[\w-]+:)"
"""The line that opens each message of an mbox file, or of a LISTSERV archive."""
_HEADERS = re.compile(
    rf"\s*(?P<envelope>{ENVELOPE})?(?:[A-Za-z][\w-]{{0,60}}:.*\n(?:[ \t]+\S.*\n)*)++"
)
_SENDER = re.compile(r"^from:", re.MULTILINE | re.IGNORECASE)
_NEVER_TYPED = re.compile(
    r"^(?:message-id|mime-version|return-path|content-type):", re.MULTILINE | re.IGNORECASE
)
# What a program writes for a link, a picture, an attachment, a cut or a cryptographic signature.
_ADDED = re.compile(
    r"(?<=\S)<(?:https?://|mailto:|tel:|\w+/(?=[\w/-]+\.\w))[^\s<>]*>|\[(?:cid|image):[^\[\]\n]*\]"
    r"|[\[<]snip\w*[\]>]|\[https?://[^\s\[\]]*\.(?:png|gif|jpe?g)\]"
    r"|<<[^<>\n]{1,100}\.\w{3,4}>>|^ - [^\n]{1,100}\.(?:docx?|xlsx?|pptx?|pdf)$"
    r"|^-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash:.*\n)?|^-----BEGIN PGP SIGNATURE-(?s:.*)"
    r"|\[[^\[\]]{0,200}Description (?:automatically )?generated[\w ]*\]"
    r"|^-+ next part -+$(?s:.*)|^An? [\w -]{0,30} was scrubbed\.\.\.(?:\n.+)*",
    re.MULTILINE,
)
_OTHER_QUOTE_SIGN = re.compile(
    r"^(?:\|(?!.*\|) | {0,4}[A-Z][A-Za-z]{0,9}> |\[\.\.\.\]$)", re.MULTILINE
)


def is_raw_mail(text: str) -> bool:
    """Whether a text opens as a mailbox does, or with headers that nobody types."""
    headers = _HEADERS.match(text)
    if not headers or not _SENDER.search(headers[0]):
        return False
    return bool(headers["envelope"] or _NEVER_TYPED.search(headers[0]))


def opens_with_sender(text: str) -> bool:
    return re.match(r"\s*From:.*\w@\w.*\n[\w-]+:", text) is not None


def has_a_programs_marks(text: str) -> bool:
    return is_raw_mail(text) or replies.has_a_programs_lines(f"\n{text}")


def saved_message(text: str) -> Message:
    """A message that is already text. Its headers may be missing, or as a program shows them."""
    standard = _HEADERS.match(text)
    if is_raw_mail(text) or (standard and opens_with_sender(text)):
        return parse_message(text.encode(), is_utf8=True)
    text = text.lstrip()
    blank = text.find("\n\n")  # The text under it may open like a field: `Note: …`.
    shown = replies.HEADERS.match(text, 0, blank + 1) or replies.HEADERS.match(text)
    if shown and replies.are_headers(shown[0]) and (sender := replies.SENDER.search(shown[0])):
        message = parse_message(f"From: {sender[1]}\n\n".encode())
        return message._replace(headers=shown[0], body=text[shown.end() :])
    return Message("", "", "", text)


def senders_words(message: Message, removed: Removed) -> str:
    """What the sender wrote in this message, without the closing and the name under it."""
    names = re.findall(r"[^\W\d_]+", f"{message.name} {message.address.partition('@')[0]}".lower())
    text, earlier = replies.split_reply("\n" + _OTHER_QUOTE_SIGN.sub("> ", message.body))
    answers = "\n\n".join(replies.signed_answers(earlier, message.name))
    removed.count("quoted", earlier, answers)
    text = removed.cut("markup", _ADDED, replies.without_quoted(text, removed))
    return f"{without_signature(text, set(names), removed)}\n\n{answers}"
