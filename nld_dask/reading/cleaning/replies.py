"""The earlier messages that a reply or a forward carries, in any mail program's language."""

import re
from collections.abc import Iterator

from nld_dask.reading.cleaning.lines import ends_sentence
from nld_dask.reading.cleaning.tally import Removed

_FROM = (
    "From|Von|De|Da|Van|Från|Fra|Od|Lähettäjä|Feladó|Kimden|Dari|Từ|Από|От|Від|من|מאת|发件人"
    "|寄件者|差出人|보낸 ?사람"
)
_SUBJECT = (
    "Subject|Betreff|Objet|Asunto|Oggetto|Assunto|Onderwerp|Ämne|Emne|Temat|Předmět|Aihe|Tárgy"
    "|Konu|Θέμα|Тема|الموضوع|נושא|主题|主旨|件名|제목"
)


def _field(names: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t*]*(?:{names})\s?[:：]\*?\s*(.*)", re.MULTILINE)


SENDER = _field(_FROM)
_PARTY_FIELD, _SUBJECT_FIELD, _MAIL_FIELD = map(_field, (f"{_FROM}|To", _SUBJECT, "Sent|cc"))
_NAME = r"[ \t]*+\*?[^\W\d][\w -]{0,14}\s?[:：]"
# A value may be on the next line or be wrapped, and HTML leaves blank lines between the fields.
HEADERS = re.compile(
    rf"(?:{_NAME}(?:[ \t]*\n(?!{_NAME}))?.*\n(?:[ \t]+\S.*\n)*+"
    rf"(?:(?:(?:(?!{_NAME}).+\n){{1,3}}|\n{{1,3}})(?={_NAME}))?){{3,12}}+"
)
_ADDRESS, _TIME = re.compile(r"@(?<=\w@)\w"), re.compile(r":(?<=\d:)\d\d\b")


def are_headers(fields: str) -> bool:
    """Whether some fields are a message's, and not those of a memo or a timetable."""
    is_dated = _TIME.search(fields) and _SUBJECT_FIELD.search(fields)
    is_sent = is_dated or _ADDRESS.search(fields) or _MAIL_FIELD.search(fields)
    return bool(is_sent and _PARTY_FIELD.search(fields))


_A_MESSAGE = (
    "(?i:messag|mensa|appointment|nachricht|bericht|meddel|melding|viesti|wiadomo|сообщ|邮件|郵件"
    "|メッセージ|메시지|메일)"
)
_EARLIER = (
    "(?i:or[iy]gin|forward|reply|urspr|oorspr|weitergel|reenvi|transf|inoltr|encaminh|doorgest"
    "|исходн|пересыл|原始|转发|転送|元の|원본)"
)
_EARLIER_MESSAGE = re.compile(
    r"\n[ \t]*+(?:"
    r"[-_=]{2,}+ ?Forwarded (?:by|message from).*"
    r"|(?:[-_=]{2,}+ ?|(?:Begin|Anfang|Début|In[ií][cz]io) (?=.{0,40}:\s*\n))"
    rf"(?=.{{0,30}}{_A_MESSAGE})(?=.{{0,30}}{_EARLIER})(?:\w++ ?){{1,3}}[-_=:\s]*?(?=\n)"
    r"|.{0,60}<[^\s@<]++@[^\s>]++>[ \t]*\n[\d./-]{8,10} [\d:]{4,8}\b"  # Lotus Notes
    r"|(?:[-_=]{2}.*+\n\s*+|(?:.{1,60}\n\s*+|.{1,80} on )?[\d/]{8,10} [\d:]{4,8} [AP]M\s++)?"
    rf"(?=[ \t*]*(?:{_FROM}|{_SUBJECT}|To|Date|Sent)\s?[:：])"
    rf"(?P<headers>{HEADERS.pattern})"
    r")"
)
_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|écrit|escribió|scritto|escreveu|schreef|skrev|kirjoitti|napisał"
    r"|pisze|napsal|yazdı|пишет|написал)|写道|작성"
)
_YEAR = re.compile(r"(?<!\d)(?:199|20\d)\d(?!\d)|\d[./]\d\d?[./]\d\d\b")
_SENDERS_ADDRESS = re.compile(r"<\s*[^\s@<]{1,64}@\S{1,64}\s*>|\[mailto:")
_ON_A_DAY = re.compile(r"[-\s]*(?:On|Am|Le|El|Il|Em|Op|Den)\b")
_INTRODUCES = re.compile(r"(?:[:：]|(?<=wrote) ?-{2,})[ \t]*(?=\n)")
_LONGEST_ATTRIBUTION = 300
_QUOTED_LINES = re.compile(r"(?:\n[ \t]{0,4}>.*)+")
_OPENS_QUOTED = re.compile(r"\s*>")
_AMOUNT = re.compile(r"\s*> ?\d")


def has_a_programs_lines(text: str) -> bool:
    """Whether a text has timed headers, or the line by which a program introduces a message."""
    found = _EARLIER_MESSAGE.finditer(text) if ":" in text or "--" in text else ()
    blocks = [earlier["headers"] for earlier in found]
    if any(not block or (_TIME.search(block) and are_headers(block)) for block in blocks):
        return True
    ends = [end.end() for end in _INTRODUCES.finditer(text)]
    return any(
        _is_a_programs(line) or (_WROTE.search(line) and _OPENS_QUOTED.match(text, end))
        for end in ends
        if (line := text[_attribution_start(text, end) : end])
    )


def split_reply(text: str) -> tuple[str, str]:
    """A body, which opens with a line end, and the earlier messages that follow it with no `>`."""
    start = min(_unquoted_messages(text), default=len(text))
    return text[:start], text[start:]


def signed_answers(earlier: str, name: str) -> list[str]:
    """What the sender typed into the message under a reply, after a tag such as `[Ann]` or `AL:`.

    Such a tag in any older message marks what they wrote in an earlier reply.
    """
    names = re.findall(r"[^\W\d_]{2,}", name.partition("(")[0])[:4]
    if not names or not earlier:
        return []
    initials = "".join(word[0] for word in names).upper()
    tag = "|".join([*names, *[initials, initials[::-1]] * (len(names) > 1)])
    signed = rf"[\[<(](?:{tag})(?![a-z])[^\[\]<>()\n]{{0,20}}[\])>]:?|(?:{tag})\d? ?(?::|[-=]+>)"
    _, _, body = earlier.lstrip("\n\t -_=").partition("\n\n")
    answers = rf"^[ \t*]*(?:{signed})[ \t]*(\S.*(?:\n[a-z].*)*)"
    return re.findall(answers, split_reply(f"\n{body}")[0], re.MULTILINE)


def without_quoted(text: str, removed: Removed) -> str:
    """The text without its lines under `>`, and those that introduce them."""
    kept, done = [], 0
    for quoted in _QUOTED_LINES.finditer(text):
        start = done + _introduction_start(text[done : quoted.start()])
        # A line may also start with the sign for "more than".
        is_amount = quoted[0].count("\n") == 1 and _AMOUNT.match(quoted[0])
        if text[start : quoted.start()].strip() or not is_amount:
            removed.count("quoted", text[start : quoted.end()])
            kept.append(text[done:start] + "\n")
            done = quoted.end()
    return "".join([*kept, text[done:]])


def _unquoted_messages(text: str) -> Iterator[int]:
    """Where an earlier message starts that has no `>`, and so runs to the end of the text."""
    for earlier in _EARLIER_MESSAGE.finditer(text):
        if earlier["headers"]:
            if are_headers(earlier["headers"]):
                yield earlier.start()
        elif not _OPENS_QUOTED.match(text, earlier.end()):
            yield earlier.start()
    for end in _INTRODUCES.finditer(text):
        start = _attribution_start(text, end.end())
        if _is_a_programs(text[start : end.end()]) and not _OPENS_QUOTED.match(text, end.end()):
            yield start


def _is_a_programs(line: str) -> bool:
    """Whether a line that ends in a colon must be a mail program's, and is no sentence."""
    is_dated = _YEAR.search(line) and (_TIME.search(line) or _ADDRESS.search(line))
    if _SENDERS_ADDRESS.search(line):
        return bool((is_dated and _TIME.search(line)) or _WROTE.search(line))
    return bool(is_dated and _ON_A_DAY.match(line) and _WROTE.search(line))


def _attribution_start(text: str, stop: int) -> int:
    """The start of the line that ends at `stop`, or of the one above if a date wraps from there."""
    floor = max(stop - _LONGEST_ATTRIBUTION, 0)
    start = text.rfind("\n", floor, stop)
    if start < 0:
        return stop
    earlier = text.rfind("\n", floor, start)
    above = text[earlier:start].strip() if earlier >= 0 else ""
    is_wrapped = _YEAR.search(above) and not _YEAR.search(text, start, stop)
    return earlier if is_wrapped and not ends_sentence(above) else start


def _introduction_start(above: str) -> int:
    """Where the line such as `On Monday, Ann wrote:` starts, if one ends the text over a quote."""
    text = above.rstrip()
    start = _attribution_start(text, len(text))
    line = text[start:]
    has_sign = _WROTE.search(line) or _ADDRESS.search(line) or _TIME.search(line)
    is_header = SENDER.match(line.lstrip()) and "<" in line
    is_introduction = (has_sign and line.endswith((":", "："))) or is_header
    return start if is_introduction or _EARLIER_MESSAGE.match(f"{line}\n") else len(text)
