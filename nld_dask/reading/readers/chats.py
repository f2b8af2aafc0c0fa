"""WhatsApp's exports, from Android and from iPhones: one text for each sender."""

import re
from collections import defaultdict

from nld_dask.reading.cleaning import Removed, clean_paragraphs
from nld_dask.reading.readers.mail import sent_by
from nld_dask.reading.records import Content, Part
from nld_dask.reading.typography import visible

_DATE = r"\d{1,4}[-./] ?\d\d?[-./] ?\d{1,4}\.?,?"
_TIME = rf"{_DATE} (?:\w\w )?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[\w.\s]{{2,6}}?)?"
_STAMP = re.compile(
    rf"^\u200e?(?:\[{_TIME}\]|{_TIME} [-–]) (?:([^:\n\"“]{{1,60}}): )?", re.MULTILINE
)
# An iPhone puts a left-to-right mark before each notice, in any language.
_NOTICE = re.compile(
    r"(?:\A.*\.\w{3,4} • )?\u200e.*|<[^<>\n]{1,60}>$|\A\S+\.\w{3,4} \([^()\n]+\)$"
    r"|\A(?:null|(?:live )?location(?::.*| shared)"
    r"|This message was deleted|You deleted this message|Missed (?:voice|video) call)\.?$",
    re.MULTILINE,
)


def _plain(text: str) -> str:
    """Single spaces, and nothing invisible but the mark of a notice."""
    text = "\u200e".join(map(visible, text.split("\u200e")))
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def is_chat(text: str) -> bool:
    """Whether a text opens with a stamp, and most of its stamps have a sender."""
    if not _STAMP.match(_plain(text[:200])):
        return False
    senders = _STAMP.findall(_plain(text[:100_000]))
    return 2 * sum(map(bool, senders)) > len(senders) > 1


def read_chat(text: str) -> Content:
    text = _plain(text)
    messages, first_lines = defaultdict(list), dict[str, int]()
    stamps = list(_STAMP.finditer(text))
    for stamp, stop in zip(stamps, [*(later.start() for later in stamps[1:]), None], strict=True):
        if sender := (stamp[1] or "").strip("~ \u200e"):
            if sender not in messages:
                first_lines[sender] = 1 + text.count("\n", 0, stamp.start())
            messages[sender].append((stamp[0], text[stamp.end() : stop]))
    parts = []
    for sender, sent in messages.items():
        removed = Removed()
        removed.count("headers", " ".join(head for head, _ in sent))
        lines = "\n".join(removed.cut("markup", _NOTICE, body) for _, body in sent).split("\n")
        content = Content(
            clean_paragraphs(lines, removed), sent_by(sender), removed=removed.totals()
        )
        parts.append(Part(sender, first_lines[sender], content))
    return Content("", notices=["a WhatsApp chat, read as one text for each sender"], parts=parts)
