"""Marks that are no words of the writer's: markup, notes and placeholders.

Each rule first looks for a character that it needs, which spares most texts its pattern.
"""

import html
import re
from html.entities import html5

from nld_dask.reading.cleaning.tally import Removed

ANONYMOUS = "Anon"
"""The name in place of every placeholder, so that a scheme of anonymising tells nothing."""

# ICLE's header names the writer's language. Its other tags stand for what the editors took out.
_ICLE_TAG = re.compile(r" ?<(?:\s*ICLE[^<>\n]{0,40}>|[*?R]>|\*|R(?![\w@]|\.\w))")
_EDITORS_REMARK = re.compile(
    r"\[(?:Illustration\b[^\[\]]*|(?i:illegible|inaudible|unintelligible|unclear)[\d: ]*)\]"
)
# What web forms and forums leave in an export.
_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|blockquote"
_HTML = re.compile(
    rf"</?(?:(?P<block>{_BLOCKS})|span|font|a|b|i|u|em|strong|mark|su[bp]|img)"
    r"(?: [\w-]+=[^<>]*)? ?/?>|(?P<entity>&(?:[a-z]{2,8}|#\d{2,5}|#x[\da-f]{2,4});)",
    re.IGNORECASE,
)
_RAISED_IN_HTML = re.compile(r"<sup>\[?\d{1,3}\]?</sup>")
_FORUM_TAG = re.compile(
    r"\[(b|i|u|url|color|size)(?:=[^\[\]]*)?\]([^\[]{0,2000})\[/\1\]", re.IGNORECASE
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹†‡"
_NOTE_SIGN = rf"\[(?:\^\w{{1,20}}|\d{{1,3}})\]|[{_RAISED}]++"
_NOTE_TEXT = re.compile(
    r"^(?:(?i:(?:foot|end)?notes):?\n+)?"
    rf" ?({_NOTE_SIGN}):? ?\S.*(?:\n(?![\[{_RAISED}])[^\n]+)*",
    re.MULTILINE,
)
_OPENS_WITH_A_SIGN = re.compile(rf"\n ?[\[{_RAISED}]")
_NOTE_MARKER = re.compile(rf"(?<=[^\n ]) ?({_NOTE_SIGN})")


def without_tags(text: str, removed: Removed) -> str:
    if "<" in text or "&" in text:
        text = removed.cut("notes", _RAISED_IN_HTML, text)
        text = _HTML.sub(lambda match: _without_html(match, removed), text)
    if "<" in text:
        text = removed.cut("markup", _ICLE_TAG, text)
    if "[" not in text:
        return text
    return removed.cut("edition", _EDITORS_REMARK, removed.cut("markup", _FORUM_TAG, text, r"\2"))


def _without_html(match: re.Match[str], removed: Removed) -> str:
    if match["entity"]:
        return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])
    removed.count("markup", match[0])
    return "\n" if match["block"] else ""


_SURELY_MARKDOWN = re.compile(
    r"^#{1,6} [^\s\d]|^#{2,6} \d|^```|\]\((?:https?:|www\.)"
    r"|(?<![\w*])\*\*\w[^*]{0,300}(?<! )\*\*(?!\*)",
    re.MULTILINE,
)
_NOT_PROSE = re.compile(
    r"\A---\n(?:\w+:.*\n)(?:.*\n){0,50}?---$"  # Front matter.
    r"|^ {0,3}(```|~~~)[^`\n]*\n(?:(?!```|~~~).*\n){0,2000}? {0,3}\1.*"
    r"|^ {0,3}\[[^\]\n^]{1,80}\]: +\S+(?: +\".*\")? *$"  # The address of a link.
    r"|^\|.*\| *$|^ {0,3}(?:[-=*_] ?){3,}$|<!--[^<>]*-->",
    re.MULTILINE,
)
_TITLE_LINE = re.compile(r"^ {0,3}#{1,6} +(.*?)(?: #+)?$", re.MULTILINE)
_LIST_ITEM = re.compile(r"^ *(?:[-*+]|\d{1,2}[.)]) +(?:\[[ xX]\] )?(?=\S)", re.MULTILINE)
_CODE = re.compile(r"(?<![\w`])`([^`\n]{1,200})`(?![\w`])")
_REFERENCE_LINK = re.compile(r"(?<![\w\]])\[([^\[\]\d][^\[\]]{0,200})\]\[[^\[\]^]{0,40}\]")
_ESCAPE = re.compile(r"\\([-\\`*_{}\[\]()#+.!>|~])|\\$", re.MULTILINE)
_BULLET = re.compile(r"^[ \t]*[•◦▪‣●■\uf0b7][ \t]*", re.MULTILINE)


def without_layout(text: str, removed: Removed, is_markdown: bool) -> str:
    """The text without the markup that has lines of its own or makes new ones."""
    if not is_markdown and ("#" in text or "*" in text or "]" in text or "`" in text):
        is_markdown = _SURELY_MARKDOWN.search(text) is not None
    if is_markdown:
        text = _TITLE_LINE.sub(r"\n\1\n", removed.cut("markup", _NOT_PROSE, text))
        text = removed.cut("markup", _LIST_ITEM, text, "\n")
        text = removed.cut("markup", _REFERENCE_LINK, _CODE.sub(r"\1", text), r"\1")
        text = _ESCAPE.sub(r"\1", text)
    if not text.isascii() and any(map(text.__contains__, "•◦▪‣●■\uf0b7")):
        text = _BULLET.sub("\n", text)
    if ("[" in text or not text.isascii()) and _OPENS_WITH_A_SIGN.search(text):
        text = _without_notes(text, removed)
    return text


def _without_notes(text: str, removed: Removed) -> str:
    """A paragraph that opens with a note's marker is a note, if the text refers to it."""
    first_marker = {marker[1]: marker.start() for marker in [*_NOTE_MARKER.finditer(text)][::-1]}

    def replace(note: re.Match[str]) -> str:
        # `[1] shows that…` is a sentence about a source.
        is_subject = note[1][1:2].isdigit() and re.match(
            r" (?!see )[a-z]+ ", note[0].partition("]")[2]
        )
        if is_subject or first_marker.get(note[1], len(text)) > note.start():
            return note[0]
        removed.count("notes", note[0])
        return ""

    return _NOTE_TEXT.sub(replace, text)


_ADDRESS = r"\((?:[^\s()]|\([^\s()]*\)){1,2000}+(?: \"[^\"\n]*\")?\)"
_IMAGE = re.compile(rf"!\[[^\[\]\n]*\]{_ADDRESS}")
_LINK = re.compile(rf"\[([^\[\]]{{1,500}})\](?=\([^\s()]*[./#]){_ADDRESS}")
_BARE_LINK = re.compile(r"<((?:https?://|mailto:)[^\s<>]+)>")
_EMPHASIS = re.compile(
    r"(?<![\w*~])(\*{1,3}|__|~~)(?![\s*_~])([^*\n]{1,500}?)(?<![\s_~])\1(?![\w*])"
)

_BRACKETED_NOTE = re.compile(
    r" ?\[(?<!\b[a-z]\[)(?:\d{1,3}(?: ?[-–,] ?\d{1,3})*|\^\w{1,20}|[*†‡]+"
    r"|(?i:note|nb|fn|pg|page) \d+|[a-z]+ needed|Footnote\b[^\[\]]*)\]"
    r"|(?<=[\w.,;:!?\"”’])\[(?:[a-z]|[ivx]+)\](?!\w)"
)
_INLINE_NOTE = re.compile(r"\^\[[^\[\]]*\]")
_BRACED_NOTE = re.compile(r" ?\{\d{1,3}\}")
_ATTACHED_NOTE = re.compile(r"\((?<=[a-z]{3}\()\d{1,2}\)(?!.{0,200} \(\d\))")
_RAISED_NOTE = re.compile(
    rf"[⁽^{_RAISED}](?:(?<=[^\W\d_]{{3}}[^^])|(?<=[.,;:!?\"”’)].))"
    rf"(?:(?<=\^)\d{{1,3}}\b|(?<!\^)[{_RAISED}]*(?:[,˒⁻][{_RAISED}]+)*⁾?)(?![^\W\d_])"
)
_STAR = re.compile(r"\*(?<=[a-z.,;:!?\"”’]\*)(?<!\b\w\*)(?![\w*])")
# A raised number that was copied as plain text.
_LOWERED_NOTE = re.compile(r"(\.(?<=[a-z]{4}\.)[\"”’]?)(?:\d{1,3}|\(\d{1,3}\))(?= +[A-Z]|\n|\Z)")
_STOP_AND_DIGIT = re.compile(r"\.[\"”’]?\(?\d")

_DETAIL = (
    "(?:name|surname|person|city|town|state|country|place|location|address|school|university"
    "|company|organi[sz]ation|institution|teacher|student|friend|participant|email|phone|number"
    "|date|age|birth|url|user(?:name)?|redacted|removed|anonymi[sz]ed|anon)"
)
_PRIVATE = (
    r"(?i:(?:(?:first|last|full|my|your|her|his|[a-z]+['’]s)[ _-]?)?"
    rf"(?:{_DETAIL}(?: of |[ _-])?){{1,3}}(?:\d{{1,3}}|[a-z])?)"
)
# Other marks also serve for emphasis or asides, so the word must be a detail's, in capitals.
_SHOUTED = rf"(?:(?:FIRST|LAST|FULL)_?)?(?:{_DETAIL.upper()}_?){{1,3}}\d{{0,3}}"
_SHOUTED_STAND_INS = {
    "*": re.compile(rf"\*\*?{_SHOUTED}\*\*?"),
    "_": re.compile(rf"__{_SHOUTED}__"),
    "$": re.compile(rf"\${_SHOUTED}\$"),
    "(": re.compile(rf"\({_SHOUTED}\)"),
}
_CAPITALS = r"(?!SIC\b)[A-Z]{3,}(?:[ _:-]?[A-Z\d]{1,20}){0,3}+"
_STAND_IN = re.compile(rf"{_PRIVATE}|{_CAPITALS}")
_INSIDE = r"([\w '’:-]{2,60})"
# A pattern is searched for many times faster if each alternative opens with one fixed character.
_ENCLOSED = re.compile(
    rf"\[\[?{_INSIDE}\]\]?|<<?{_INSIDE}/?>>?|\{{\{{?{_INSIDE}\}}\}}?|\$\{{{_INSIDE}\}}"
    rf"|⟨{_INSIDE}⟩|【{_INSIDE}】|#(\w{{3,40}})#|%(?<!\d%)(\w{{3,40}})%"
)
_NUMBERED_STAND_IN = re.compile(
    rf"(?:@(?<![\w@]@)(?:[A-Z]{{2,}}_?\d{{1,3}}|(?i:{_DETAIL})\d{{1,3}}|USER|user)|ANON_[A-Z]+_\d+"
    rf"|\b(?=[A-Z]+_\w){_SHOUTED})(?![\w@]|\.\w)"
)
_JOINED_CAPITALS = re.compile(r"_(?<=[A-Z]{3}_)[A-Z\d]")
_BLACKED_OUT = re.compile("█+(?: █+)*")
_PLACEHOLDER_HINTS = "[<{@#%_⟨【"


def without_marks(text: str, removed: Removed) -> str:
    """Whole paragraphs, one on each line, without the marks that lie among their words."""
    if "]" in text and "](" in text:
        text = removed.cut("markup", _LINK, removed.cut("markup", _IMAGE, text), r"\1")
    if "<" in text:
        text = _BARE_LINK.sub(r"\1", text)
    for mark, pattern in _SHOUTED_STAND_INS.items():
        text = removed.cut("placeholders", pattern, text, ANONYMOUS) if mark in text else text
    if "█" in text:
        text = _BLACKED_OUT.sub(ANONYMOUS, text)
    if "*" in text or "~" in text or ("_" in text and "__" in text):
        text, count = _EMPHASIS.subn(r"\2", text)
        if count:  # Bold may hold italics.
            text = _EMPHASIS.sub(r"\2", text)
        text = _STAR.sub("", text)
    if "[" in text:
        text = removed.cut("notes", _BRACKETED_NOTE, removed.cut("notes", _INLINE_NOTE, text))
    if "(" in text:
        text = removed.cut("notes", _ATTACHED_NOTE, text)
    if "{" in text:
        text = removed.cut("notes", _BRACED_NOTE, text)
    if "^" in text or (not text.isascii() and any(map(text.__contains__, _RAISED))):
        text = removed.cut("notes", _RAISED_NOTE, text)
    if _STOP_AND_DIGIT.search(text):
        text = removed.cut("notes", _LOWERED_NOTE, text, r"\1")
    if any(map(text.__contains__, _PLACEHOLDER_HINTS)):
        text = _ENCLOSED.sub(lambda match: _named(match, removed), text)
        if "@" in text or ("_" in text and _JOINED_CAPITALS.search(text)):
            text = removed.cut("placeholders", _NUMBERED_STAND_IN, text, ANONYMOUS)
    return text


def _named(match: re.Match[str], removed: Removed) -> str:
    if not _STAND_IN.fullmatch(match[match.lastindex or 0].strip()):
        return match[0]
    removed.count("placeholders", match[0])
    return ANONYMOUS
