"""Annotated text, which must not be parsed as if its codes were the writer's words."""

import re

from nld_dask.base.errors import NldError

_OPENING = 4000
_PROSE = re.compile(r"(?:[^\s_/@*]+ +){8}")
_CHAT = re.compile(
    r"\A(?:@.*\n)*?@(?:Begin|Participants:)|^\*[A-Z\d]{3}:\t.*\n[*%@]\w+:?\s", re.MULTILINE
)
_SUBTITLES = re.compile(
    r"\AWEBVTT|\A\[Script Info\]|^[\d:]+:\d\d[.,]\d+(?: --> |,)[\d:]+:\d\d[.,]\d", re.MULTILINE
)
_VERTICAL_LINE = re.compile(
    r"<[^<>]+>|[^\t ]+(?:\t[^\t ]+)+|(?![A-Z]{2})\S+ +(?:[A-Z]{2,5}[$\d]?|[.,:])(?: +\S+){0,2}"
)
_TAGGED_WORD = re.compile(r"\S+(?:_[A-Z]{1,5}[$\d]{0,3}|/[A-Za-z]{2,5}[$\d]?|[_/][.,:])")


def refuse_annotated(text: str) -> None:
    """Raise an error that names the format, if the text is in one."""
    opening = text[:_OPENING].replace("\r\n", "\n").lstrip()
    if _PROSE.match(opening):
        return
    words = opening.split(maxsplit=60)[:60]
    lines = [line.strip() for line in opening.split("\n")[:60] if line.strip()]
    columns = [line for line in lines if _VERTICAL_LINE.fullmatch(line)]
    if _CHAT.search(opening):
        name = "a CHAT transcript"
    elif _SUBTITLES.search(opening):
        name = "subtitles"
    elif len(columns) > 0.8 * len(lines) and sum(line[0] != "<" for line in columns) > 2:
        name = "vertical text, with a word and its tags on each line"
    elif len(words) > 2 and sum(map(bool, map(_TAGGED_WORD.fullmatch, words))) > 0.7 * len(words):
        name = "tagged text, as in word_TAG"
    else:
        return
    raise NldError(f"{name}, whose codes would be taken for words; give the words alone")
