"""What a mail program, a list, an employer or habit adds to every message."""

import re
from collections.abc import Sequence

from nld_dask.reading.cleaning.lines import ends_sentence, is_title, lines_of
from nld_dask.reading.cleaning.tally import Removed

_SIGNATURE = re.compile(r"\n--[ \u00a0]\n.*", re.DOTALL)
_DEVICE = re.compile(
    r"\n(?:Get(?= Outlook for )|Sent (?:from|via|with|using)|Envoyé|Enviado|Inviato|Gesendet"
    r"|Von meinem|Verzonden|Verstuurd|Skickat|Sendt|Wysłane|Отправлено|发自)"
    r"(?: my)?(?: \S{1,15}){0,2}? ?\w{0,5}"
    r"(?:[Pp]hone|iPad|iPod|Android|Galaxy|Samsung|Huawei|BlackBerry|Outlook|Yahoo|Mail|Gmail"
    r"|[Mm]obile|[Tt]ablet|device).{0,45}(?=\n|\Z)"
)
_NOTICE = re.compile(
    r"if you are not (?:the|an) (?:intended|named|addressee)|to unsubscribe\b|/listinfo/"
    r"|registered (?:office:|in England (?:and|&|no|number|with|under))|do you yahoo!"
    r"|this (?:e-?mail|communication) is confidential\.|legal entity:|subject to the disclaimer"
    r"|(?:checked|scanned) for viruses|(?:environment|trees) before (?:printing|you print)"
    r"|you (?:received|are receiving) this (?:message|e-?mail) because"
    r"|(?:e-?mail|message) (?:originated|was sent) (?:from )?outside"
    r"|(?:e-?mail|message|communication|transmission)\b[^.]{0,80}\b(?:is|are|contains?|be)"
    r" (?:\w+ ){0,2}(?:confidential|privileged)\b(?s:.{0,400}?)(?:intended|in error|prohibited)"
    r"".replace(" ", r"\s+"),
    re.IGNORECASE,
)
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.MULTILINE)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b(?!\.\w)")
_POSTSCRIPT = re.compile(r"\n(?=(?i:p\.? ?s)\b)")
_CLOSING = re.compile(
    r"(?:(?:with|all|the|my|very|best|kind(?:est)?|warm(?:est)?|many|yours|thanks?(?: you)?|and"
    r"|again|regards|wishes|cheers|sincerely|faithfully|truly|cordially|respectfully|warmly|love"
    r"|take care|talk soon|see you|thx|rgds|br|(?:mit )?(?:\w+en? )?gr(?:ü|ue)(?:ß|ss)en?"
    r"|cordialement|(?:un )?saludos?|(?:cordiali )?saluti)\b[ ,&!./]*)+",
    re.IGNORECASE,
)
_CONTACT = re.compile(r"\w(?:@| at \w+\.)\w|www\.|://|\d{3}[ .)-]+\d{3}")
_RULE = re.compile(r"[-_=*~#]{2,}")
_LETTERS, _DIGIT = re.compile(r"[^\W\d_]+"), re.compile(r"\d")
_PERSONAL = re.compile(r"\b(?:i|you|your|we|me|my|is|are|will|not|don't)\b(?![.@]\w)|[?!]\Z", re.I)
_LONGEST_SIGNATURE, _LONGEST_NAME, _FULL_LINE = 20, 4, 50


def without_signature(text: str, names: set[str], removed: Removed) -> str:
    """A message's body without notices, the closing, or the sender's `names` under it."""
    text = removed.cut("signatures", _SIGNATURE, removed.cut("signatures", _DEVICE, text))
    text = _PARAGRAPH.sub(lambda paragraph: _without_notice(paragraph[0], removed), text)
    text, *postscripts = _POSTSCRIPT.split(text)
    lines = lines_of(text.strip("\n"))
    start = _sign_off(lines, names)
    removed.count("signatures", " ".join(lines[start:]))
    return "\n\n".join(["\n".join(lines[:start]), *postscripts])


def _without_notice(paragraph: str, removed: Removed) -> str:
    """A notice has a set phrase and no first person, and runs to the end of its paragraph."""
    if not (notice := _NOTICE.search(paragraph)):
        return paragraph
    above = paragraph[: notice.start()].split("\n")[:-1]
    while above and not ends_sentence(above[-1].rstrip()) and not _CLOSING.match(above[-1]):
        above.pop()
    kept = "".join(f"{line}\n" for line in above)
    if _FIRST_PERSON.search(paragraph, len(kept)):
        return paragraph
    removed.count("signatures", paragraph, kept)
    return kept


def _sign_off(lines: Sequence[str], names: set[str]) -> int:
    """The line of the closing, the sender's name or a rule, under which nothing more is said."""
    start = len(lines)
    filled = [at for at, line in enumerate(lines) if line]
    for at in filled[:0:-1][:_LONGEST_SIGNATURE]:
        line, above = lines[at].strip(), lines[at - 1]
        closing = _CLOSING.match(line)
        rest = line[closing.end() :] if closing else line
        words = _LETTERS.findall(rest.partition("|")[0].lower())
        is_name = len(words) <= _LONGEST_NAME and all(
            word in names or (len(word) == 1 and not _DIGIT.search(rest)) for word in words
        )
        is_name = is_name and not re.match("I [a-z]", rest)  # "I will" is not Will's name.
        is_cut = len(above) >= _FULL_LINE and not ends_sentence(above) and _says_something(above)
        if is_cut and not (closing and line[0].isupper()):
            break  # This line ends a wrapped sentence.
        if not rest and line[-1] in ".!" and line.lower().startswith(("thank", "see", "take")):
            break  # This is a sentence.
        is_signed = is_name or (len(words) <= 2 and is_title(rest) and not _says_something(rest))
        is_formula = line[-1] == "," and len(words) <= 2 and not any(lines[at + 1 : start])
        if _RULE.fullmatch(line) or is_formula or (is_signed if closing else is_name and words):
            start = at
        elif _says_something(line):
            break
    return start


def _says_something(line: str) -> bool:
    """Whether a line may be a remark, and is no name, post, address or number."""
    words = [word for word in line.rstrip(".").split() if word.isalpha()]
    small = sum(map(str.islower, words))
    if _PERSONAL.search(line):
        return True
    is_post = line[0].isupper() and not ends_sentence(line) and re.search(r" of |[,|&]", line)
    return small > 2 * bool(is_post or _CONTACT.search(line)) and 2 * small >= len(words)
