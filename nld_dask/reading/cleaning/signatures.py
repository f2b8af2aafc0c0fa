"""What a mail program, an employer or habit adds to every message."""

import re
from collections.abc import Sequence
from itertools import pairwise

from nld_dask.reading.cleaning.lines import ends_sentence
from nld_dask.reading.cleaning.pages import is_title
from nld_dask.reading.cleaning.tally import Removed

_SIGNATURE = re.compile(r"\n--(?P<space>[ \u00a0]?)\n(?P<lines>.*)", re.DOTALL)
_DEVICE = re.compile(
    r"\n(?:Get(?= Outlook for )|Sent (?:from|via|with|using)|Envoyé|Enviado|Inviato|Gesendet"
    r"|Von meinem|Verzonden|Verstuurd|Skickat|Sendt|Wysłane|Отправлено|发自)"
    r"(?: my)?(?: \S{1,15}){0,2}? ?\w{0,5}"
    r"(?:[Pp]hone|iPad|iPod|Android|Galaxy|Samsung|Huawei|BlackBerry|Outlook|Yahoo|Mail|Gmail"
    r"|[Mm]obile|[Tt]ablet|device).{0,45}(?=\n|\Z)"
)
_POSTSCRIPT = re.compile(r"\n(?=P\.? ?S\b)")
_LONGEST_SIGNATURE = 14
_WORDS_OF_PROSE = 7


def without_signature(text: str, sender: str, removed: Removed) -> str:
    """A message's body without notices, the closing and the name under it."""
    text = _without_notices(removed.cut("signatures", _DEVICE, text), removed)
    found = _SIGNATURE.search(text)
    # Two hyphens with no space after them may only part two matters.
    if found and (found["space"] or not _is_prose(found["lines"].lstrip().partition("\n")[0])):
        text = removed.cut("signatures", _SIGNATURE, text)
    text, *postscripts = _POSTSCRIPT.split(text)
    lines = [line.rstrip() for line in text.strip("\n").split("\n")]
    start = _sign_off(lines, set(_LETTERS.findall(sender.lower())))
    removed.count("signatures", " ".join(lines[start:]))
    return "\n\n".join(["\n".join(lines[:start]), *postscripts])


def without_sure_signature(text: str, removed: Removed) -> str:
    """The same for a text that need not be mail, in which only what must be mail is removed."""
    if "\nSent " in text or "Outlook" in text or "iPhone" in text:
        text = removed.cut("signatures", _DEVICE, text)
    if "\n--" in text and (signature := _SIGNATURE.search(text)):
        lines = signature[0].split("\n")
        if len(lines) <= _LONGEST_SIGNATURE and not any(map(_is_prose, lines)):
            text = removed.cut("signatures", _SIGNATURE, text)
    return text


def _phrases(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})".replace(" ", r"\s+"), re.IGNORECASE)


_SET_PHRASE = _phrases(
    r"if you are not (?:the|an) (?:intended|named|addressee)"
    r"|registered (?:office:|in England (?:and|&|no|number|with|under))"
    r"|(?:checked|scanned) for viruses|(?:environment|trees) before (?:printing|you print)"
    r"|to unsubscribe from this"
    r"|you (?:received|are receiving) this (?:message|e-?mail) because"
    r"|(?:e-?mail|message) (?:originated|was sent) (?:from )?outside"
)
_LEGAL_TERM = _phrases(
    r"this (?:e-?mail|message|communication|transmission)|confidential|privileged|addressee"
    r"|intended (?:solely|only|recipient|for)|in error|(?:notify|contact|inform) the sender"
    r"|prohibited|unauthori[sz]ed|disclaimer|liability|(?:views|opinions) (?:expressed|presented)"
)
_TERMS_OF_A_NOTICE = 3
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_PARAGRAPH = re.compile(r"^(?:[^\S\n]*+\S.*\n?)+", re.MULTILINE)
_LONG_LINE = 50


def _without_notices(text: str, removed: Removed) -> str:
    """A legal notice has a set phrase or several legal terms, or one if it follows a notice."""
    follows_notice = False

    def kept(match: re.Match[str]) -> str:
        nonlocal follows_notice
        paragraph = match[0]
        phrases, terms = (list(it.finditer(paragraph)) for it in (_SET_PHRASE, _LEGAL_TERM))
        start = _passage_start(paragraph, min((it.start() for it in phrases + terms), default=0))
        needed = 1 if follows_notice else _TERMS_OF_A_NOTICE
        is_legal = bool(phrases) or len({term[0].lower() for term in terms}) >= needed
        follows_notice = is_legal and not _FIRST_PERSON.search(paragraph, start)
        if not follows_notice:
            return paragraph
        removed.count("signatures", paragraph[start:])
        return paragraph[:start]

    return _PARAGRAPH.sub(kept, text)


def _passage_start(paragraph: str, at: int) -> int:
    """The start of the line that holds a place, or of the wrapped lines that lead into it."""
    *above, own = paragraph[:at].split("\n")
    start = at - len(own)
    while above and len(above[-1]) >= _LONG_LINE and not ends_sentence(above[-1].rstrip()):
        start -= len(above.pop()) + 1
    return start


_CLOSING = re.compile(
    r"(?:(?:with|all|the|my|very|best|kind(?:est)?|warm(?:est)?|many|yours|thanks?(?: you)?|and"
    r"|again|regards|wishes|cheers|sincerely|faithfully|truly|cordially|respectfully|warmly|love"
    r"|take care|talk soon|see you|thx|rgds|br|(?:mit )?(?:\w+en? )?gr(?:ü|ue)(?:ß|ss)en?"
    r"|cordialement|saludos|(?:cordiali )?saluti)\b[ ,&!.]*)+",
    re.IGNORECASE,
)
_CONTACT = re.compile(r"\w@\w|www\.|://|\d{3}[ .)-]+\d{3}")
_RULE = re.compile(r"[-_=*~]{3,}")
_LETTERS = re.compile(r"[^\W\d_]+")
_LONGEST_NAME = 4


def _sign_off(lines: Sequence[str], names: set[str]) -> int:
    """The first line of the closing formula, name and contact details at a message's end."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    for at, below in list(pairwise(filled))[1:][-_LONGEST_SIGNATURE:]:
        formula, name = lines[at].strip(), re.split(r"[|,]", lines[below])[0].strip()
        if not formula.endswith(",") or not _is_a_name(name):
            continue
        is_brief = len(formula.split()) <= _LONGEST_NAME and formula[0].isupper()
        is_own = is_brief and _stands_apart(lines, at) and _is_sender(name, names)
        if is_own or _CLOSING.fullmatch(formula):
            return at  # Whatever follows the name, such as a motto, was added to every message.
    start = signed = len(lines)
    is_unbroken = True  # All the lines below this one are surely part of the signature.
    for at in filled[:0:-1][:_LONGEST_SIGNATURE]:
        line = lines[at].strip()
        is_name, is_apart = _is_sender(line, names), _stands_apart(lines, at)
        closing = _CLOSING.match(line)
        rest = line[closing.end() :] if closing else line
        is_closing = bool(closing) and len(line.split()) <= 6 and (not rest or is_title(rest))
        if _is_prose(line) and not is_closing:
            break
        if is_name and not is_apart and _is_prose(f"{lines[at - 1]}."):
            break  # The name ends a wrapped sentence.
        if is_closing or is_name or _RULE.fullmatch(line):
            start, signed, is_unbroken = at, at, True
        elif _is_detail(line) and is_unbroken and not (ends_sentence(line) and is_apart):
            start = at if is_apart else start
        elif ends_sentence(line) and is_apart:
            break
        else:
            is_unbroken = False
    # What a colon announces is a list, and no signature.
    return signed if "".join(lines[:start]).endswith(":") else start


def _stands_apart(lines: Sequence[str], at: int) -> bool:
    return not lines[at - 1] or ends_sentence(lines[at - 1])


def _is_sender(line: str, names: set[str]) -> bool:
    words = _LETTERS.findall(line.lower())
    return 0 < len(words) <= _LONGEST_NAME and all(it in names or len(it) == 1 for it in words)


def _is_detail(line: str) -> bool:
    """Whether a line may be a post, an address or a number, and is no remark that holds one."""
    if _CONTACT.search(line):
        return sum(word.isalpha() and word.islower() for word in line.split()) < 3
    return not _LETTERS.search(line) or (is_title(line) and line[-1] not in "!?")


def _is_a_name(text: str) -> bool:
    return is_title(text) and text[-1].isalpha() and len(text.split()) <= _LONGEST_NAME


def _is_prose(line: str) -> bool:
    return len(line.split()) >= _WORDS_OF_PROSE and ends_sentence(line) and not is_title(line)
