"""Marks that are no words of the writer's: markup, editors' tags and placeholders.

Each rule first looks for a character that it needs, which spares most texts its pattern.
"""

import html
import re
from html.entities import html5

from nld_dask.reading.cleaning.tally import Removed

ANONYMOUS = "Anon"
"""The name in place of every placeholder, so that a scheme of anonymising tells nothing."""

# ICLE's header names the writer's language. Its other tags stand for what the editors took out.
_ICLE_TAG = re.compile(
    r"(?: (?!<[^<>]{1,6}>\w))?"
    r"<(?:\s*ICLE[^<>\n]{0,40}>|(?:[*?R]|/?quote|figure|graph|chart)>|\*|R(?![\w@]|\.\w))"
)
_DOUBTFUL_WORD = re.compile(r"<\?([\w -]{1,40})\??>")
_EDITORS_REMARK = re.compile(
    r"\[(?:Illustration\b[^\[\]]*|(?i:illegible|inaudible|unintelligible|unclear)[\d: ]*)\]"
)
# What web forms and forums leave in an export.
_HTML = re.compile(
    r"<sup>\[?\d{1,3}\]?</sup>|(?P<entity>&(?:[a-z]{2,8}|#\d{2,5}|#x[\da-f]{2,4});)"
    r"|</?(?:(?P<block>br|p|div|li|ul|ol|h[1-6]|blockquote)|span|font|a|b|i|u|em|strong|mark|su[bp]"
    r"|img)(?: [\w-]+=[^<>]*)? ?/?>",
    re.IGNORECASE,
)
_FORUM_TAG = re.compile(r"(?i)\[(b|i|u|url|color|size)(?:=[^\[\]]*)?\]([^\[]{0,2000})\[/\1\]")


def without_tags(text: str, removed: Removed) -> str:
    if "<" in text or "&" in text:
        text = _HTML.sub(lambda match: _without_html(match, removed), text)
        text = _DOUBTFUL_WORD.sub(r"\1", removed.cut("markup", _ICLE_TAG, text))
    if "[" not in text:
        return text
    return removed.cut("edition", _EDITORS_REMARK, removed.cut("markup", _FORUM_TAG, text, r"\2"))


def _without_html(match: re.Match[str], removed: Removed) -> str:
    if match["entity"]:
        return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])
    removed.count("markup", match[0])
    return "\n" if match["block"] else ""


_TITLE_LINE = re.compile(r"^(?:# (?!\d)|#{2,6} )(.*?)(?: #+)?$", re.MULTILINE)
_DASHED_ITEM = re.compile(r"^ *(?:[-*+] +(?=\S)|(?=\d\d?[.)] ))", re.MULTILINE)
_BULLET = re.compile(r"^[ \t]*[•◦▪‣●■\uf0b7][ \t]*", re.MULTILINE)


def without_bullets(text: str) -> str:
    """Each item of a list and each Markdown title as a paragraph, without its sign."""
    if "**" in text or ("# " in text and _TITLE_LINE.search(text)):
        text = _DASHED_ITEM.sub("\n", _TITLE_LINE.sub(r"\n\1\n", text))
    return text if text.isascii() else _BULLET.sub("\n", text)


_ADDRESS = r"\((?:[^\s()]|\([^\s()]*\)){1,2000}+(?: \"[^\"\n]*\")?\)"
_LINK = re.compile(rf"(?:!\[[^\[\]]*|\[([^\[\]]{{1,500}}))\](?=\([^\s()]*[./#]){_ADDRESS}")
_BARE_LINK = re.compile(r"<((?:https?://|mailto:)[^\s<>]+)>")
_EMPHASIS = re.compile(
    r"(?<![\w*~])(\*{1,3}|__|~~)(?![\s*_~])([^*\n]{1,500}?)(?<![\s_~])\1(?![\w*])"
)
_STAR = re.compile(r"\*(?<=[a-z.,;:!?\"”’]\*)(?<!\b\w\*)(?![\w*])")
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹†‡"
_RAISED_NOTE = re.compile(
    rf"[⁽{RAISED}](?:(?<=[^\W\d_]{{3}}.)|(?<=[.,;:!?\"”’)].))[{RAISED}˒⁻]*+⁾?(?![^\W\d_])"
)

_DETAIL = (
    "(?:name|surname|person|city|town|state|country|place|location|address|school|university"
    "|company|organi[sz]ation|institution|teacher|student|friend|participant|email|phone|number"
    "|date|age|birth|url|user(?:name)?|redacted|removed|anonymi[sz]ed|anon)"
)
_PRIVATE = (
    r"(?i:(?:(?:first|last|full|my|your|her|his|[a-z]+['’]s)[ _-]?)?"
    rf"(?:{_DETAIL}(?: of |[ _-])?){{1,3}}(?:\d{{1,3}}|[a-z])?)|[A-Z]{{3,20}}_[A-Z\d_]{{1,30}}"
)
# Other marks also serve for emphasis or asides, so the word must be in capitals.
_SHOUTED = rf"(?:(?:FIRST|LAST|FULL)_?)?(?:{_DETAIL.upper()}_?){{1,3}}\d{{0,3}}"
_PLACEHOLDERS = {
    "*_$": rf"(\*\*?|__|\$){_SHOUTED}\1",
    "[<{⟨【": rf"(?:\[\[?|<<?|\$?\{{\{{?|[⟨【]) ?(?:{_PRIVATE}) ?(?:\]\]?|/?>>?|\}}\}}?|[⟩】])",
    "#%": rf"(?<!\d)([#%])(?:{_PRIVATE})\1",
    "(": rf"\({_SHOUTED}\)",
    "@": rf"@(?<![\w@]@)(?:[A-Z]{{2,}}_?\d{{1,3}}|(?i:{_DETAIL})\d{{1,3}}|USER|user)(?![\w@]|\.\w)",
    "_": rf"\b(?:ANON_[A-Z]+_\d+|(?i:generic_{_DETAIL})|(?=[A-Z]+_\w){_SHOUTED})(?![\w@]|\.\w)",
    "█": "█+(?: █+)*",
}
"""Each pattern, under the characters of which it needs one."""


def without_marks(text: str, removed: Removed) -> str:
    """Whole paragraphs, one on each line, without the marks that lie among their words."""
    if "](" in text:
        text = removed.cut("markup", _LINK, text, r"\1")
    if "<" in text:
        text = _BARE_LINK.sub(r"\1", text)
    for signs, pattern in _PLACEHOLDERS.items():
        if any(map(text.__contains__, signs)):
            text = removed.cut("placeholders", re.compile(pattern), text, ANONYMOUS)
    if "*" in text or "~" in text or "__" in text:
        text = _STAR.sub("", _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text)))  # They may nest.
    return text if text.isascii() else removed.cut("notes", _RAISED_NOTE, text)
