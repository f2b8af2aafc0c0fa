"""One style of quotes, dashes and spaces, so that an edition or a keyboard tells nothing."""

import re
import unicodedata
from functools import lru_cache

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
_CONTROLS = "".join(
    map(chr, [*range(9), *range(0x0E, 0x20), *range(0x7F, 0x85), *range(0x86, 0xA0)])
)
# A joiner before a picture holds one emoji together. Persian and Indic scripts spell with joiners.
_UNSEEN = re.compile(
    f"[{_INVISIBLE}{_CONTROLS}\ud800-\udfff](?!(?<=\u200d)[\u2600-\u27bf\U0001f000-\U0001faff])"
    "(?<![\u0600-\u0dff][\u200c\u200d])"
)

_PLAIN = {
    **{chr(wide): chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys("‘’‚‛′´`ʼ‹›＇", "'"),
    **dict.fromkeys("“”„‟″«»「」『』", '"'),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("―⸺⸻", "—"),
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĳĲ"},
    # The long s, the round r and the insular letters are old shapes, and no spellings.
    **dict(zip("ſẜẝꝛꝚꝺꝼᵹꞃꞅꞇ", "sssrRdfgrst", strict=True)),
    "⸗": "-",
    # Full-width punctuation carries its own space.
    **{wide: f"{narrow} " for wide, narrow in zip("，、。；：！？", ",,.;:!?", strict=True)},
    "…": "...",
}
# The last are mathematics' alphabets, which people use as bold and italic type.
_FANCY = re.compile(f"[{''.join(_PLAIN)}\U0001d400-\U0001d7ff]")
# German turns its guillemets inwards, so there the spaces lie outside the quotation.
_SPACED_GUILLEMET = re.compile(r"(?<=«)(?<![\w.,!?]«) | (?=»(?!\w))")
_AFTER_CHINESE = re.compile("[\u3041-\u30fc\u3400-\u9fff]")
_DASH = re.compile(r" ?(?:[-—]{2,}|—|(?<!\S)-(?!\S))(?: ?(?:[-—]{2,}|—))* ?")
_SPACED_DOTS = re.compile(r" ?\.(?: \.){2,}")
_ITALICS = re.compile(r"(?<!\w)_(?=[^\s_])([^_]+)_(?!\w)")

_ELISION = (
    r"(?:(?i:tis|tisn|twas|twasn|twere|twill|twould|twouldn|twixt|tween|em|ee|un|uns|im|er|ere|ave"
    r"|cause|cos|til|bout|gainst|neath|mongst)|t|ad|ud|s|d|ll|m|n|re|ve|\d\ds?)\b"
)
_DOUBLED = re.compile(rf"''(?!{_ELISION})")
_ELIDED_START = re.compile(_ELISION)
_BROKEN_OFF = re.compile(r"""(?<=\w)-(?=["'](?!\S))""")
_ELIDED_END = re.compile(r"\b(?:\w+in|o|a|an|wi|th|tho|thro|ha|i|t)\Z", re.IGNORECASE)
_NEGATIVE = "(?i:do|does|did|is|are|was|were|ai|has|have|had|ca|wo|could|would|should|must|need)n"
_SPACED_APOSTROPHE = re.compile(
    rf"\b(?:({_NEGATIVE})(?: ' ?|' )(?=t\b)|(\w++)(?: ?' | '(?=d))(?=(?:s|m|d|re|ve|ll)[ ,.!?]))"
)
_BESIDE_A_CLITIC = re.compile(r"'(?:(?<= ')[td]| (?:[tsmd]|re|ve|ll))\b")
# After a quoted word or title comes a function word or a verb of saying, and not a noun.
_POSSESSIVE = re.compile(
    r"(?<=[sS])' (?!(?:a|an|the|and|or|but|as|at|by|for|from|in|of|on|to|with|that|which|who|when"
    r"|if|is|was|are|were|has|had|would|will|I|he|she|it|we|you|they|said|says|asked|cried"
    r"|replied|means|meant)\b)\w"
)
_OUTSIDE_A_WORD = re.compile(r"'(?:(?<!\w')|(?!\w))")


def visible(text: str) -> str:
    """The text in NFC, without control characters and others that do not show."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)  # A terminal's colours.
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text))


def tidy(value: str) -> str:
    """A label, id or the like, without the stray spaces that nobody sees in a spreadsheet."""
    return " ".join(visible(value).split())


@lru_cache(maxsize=4096)
def value_key(value: str) -> str:
    """Values that differ only in case, spacing, width, a final stop or `.0` are one value."""
    key = unicodedata.normalize("NFKC", tidy(value)).casefold()
    return key.removesuffix(".0") if key.removesuffix(".0").isdecimal() else key.removesuffix(".")


def standardise(paragraph: str, following: str = "") -> str:
    """A paragraph with `"` for every quotation mark, `'` for apostrophes and `—` for dashes.

    The `following` paragraph tells whether a speech may run on, and so stay open.
    """
    if "«" in paragraph:
        paragraph = _SPACED_GUILLEMET.sub("", " ".join(paragraph.split()))
    if not paragraph.isascii() or "`" in paragraph:
        paragraph = _FANCY.sub(_plain_form, paragraph)
    is_untidy = "  " in paragraph or not paragraph.isprintable()
    paragraph = " ".join(paragraph.split()) if is_untidy else paragraph.strip()
    if "_" in paragraph:
        paragraph = _ITALICS.sub(r"\1", paragraph)
    has_hyphen = "-" in paragraph
    if "—" in paragraph or (has_hyphen and ("--" in paragraph or " - " in f" {paragraph} ")):
        paragraph = _DASH.sub("—", paragraph)
    if has_hyphen and ('-"' in paragraph or "-'" in paragraph):
        paragraph = _BROKEN_OFF.sub("—", paragraph)
    if ". ." in paragraph:
        paragraph = _SPACED_DOTS.sub("...", paragraph)
    if "'" in paragraph:
        if _BESIDE_A_CLITIC.search(paragraph):
            paragraph = _SPACED_APOSTROPHE.sub(r"\1\2'", paragraph)
        paragraph = _DOUBLED.sub('"', paragraph) if "''" in paragraph else paragraph
        paragraph = _double_quotes(paragraph, following.lstrip().startswith(("'", "‘", "`")))
    return paragraph


def _plain_form(match: re.Match[str]) -> str:
    if match[0] in "，、。；：！？" and _AFTER_CHINESE.search(
        match.string[max(match.start() - 3, 0) : match.start()]
    ):
        return match[0]  # Chinese and Japanese keep their own punctuation.
    return _PLAIN.get(match[0]) or unicodedata.normalize("NFKC", match[0])


def _double_quotes(text: str, may_run_on: bool) -> str:
    """Turn the single marks that open or close a quotation into double ones.

    A mark after punctuation closes one. A mark after a letter (`boys'`) closes one only if a
    quotation is open and nothing surer closes it. A mark before a word (`'em`) opens one unless
    the word is a known elision, or is in lower case and lies in a quotation or is never closed.
    A speech that may run on is not closed by what looks like a possessive before its noun.
    """
    quotes: list[int] = []
    opener: int | None = None
    closer: int | None = None

    def settle() -> None:
        if opener is not None and closer is not None:
            quotes.extend((opener, closer))
        elif opener is not None and (opener == 0 or not text[opener + 1].islower()):
            quotes.append(opener)

    for match in _OUTSIDE_A_WORD.finditer(text):
        at = match.start()
        before, after = text[at - 1] if at else " ", text[at + 1 : at + 2] or " "
        if before.isalnum():
            word = text[max(at - 20, 0) : at]
            is_speech = opener is not None and text[opener + 1].isupper()
            if may_run_on and is_speech and _POSSESSIVE.match(text, at):
                continue
            if closer is None or (text[closer - 1] == "s" and not _ELIDED_END.search(word)):
                closer = at if opener is not None else None
        elif after.isalnum() or (before in " ([" and after != " "):
            is_inside = opener is not None and closer is None and text[opener + 1].isupper()
            if before != "." and not (is_inside and after.islower()) and not _is_elision(text, at):
                settle()
                opener, closer = at, None
        elif before != " ":
            quotes.extend([at] if opener is None else [opener, at])
            opener = closer = None
    settle()
    if not quotes:
        return text
    characters = list(text)
    for at in quotes:
        characters[at] = '"'
    return "".join(characters)


def _is_elision(text: str, at: int) -> bool:
    return _ELIDED_START.match(text, at + 1) is not None
