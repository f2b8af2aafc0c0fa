"""Words at the tags of a transcript, where spaces are often lost or added by mistake.

The reader of TEI leaves one of three marks at each tag, and spelling then decides.
"""

import re

from nld_dask.base.dictionary import english_words
from nld_dask.reading.cleaning.lines import spell_one_word

CONTINUED, LINE_END, TAG = "\ufdd3", "\ufdd4", "\ufdd5"
"""A break that the file says is within a word, any other break, and the edge of a phrase."""

_ACROSS_TAGS = re.compile(rf"\b\w++[.,]?(?:{TAG}++\w++)+")
_AFTER_A_STOP = re.compile(rf"[a-z]{{3}}{TAG}*+[.,](?={TAG}++[a-z])")
_SEAM = rf"(?: -)?[ \t\n]*+[{LINE_END}{TAG}][\s{LINE_END}{TAG}]*+"
_ACROSS_A_GAP = re.compile(
    rf"(?<![\w'’])(?<!\w{TAG})([A-Za-z][a-z]++){_SEAM}(?=([a-z][a-z{TAG}]++))"
)
# Some writers put the hyphen on the second line, or on both.
_HYPHEN_AT_A_BREAK = re.compile(
    rf"(?<=[a-z])(?:-?\s+-(?={CONTINUED})|-?[\s{TAG}]*+{LINE_END}[\s{LINE_END}]*+-(?=[a-z]))"
)
_BREAK_IN_A_WORD = re.compile(
    rf"(?<!\s)([-‐¬=\u00ad]?)\s*+{CONTINUED}[\s{CONTINUED}{LINE_END}]*(?:[-=](?=\w))?"
)


def whole_words(text: str) -> str:
    """The text without the marks. Clean-up decides whether a hyphen belongs to its word."""
    text = _HYPHEN_AT_A_BREAK.sub(f"-{CONTINUED}", _ACROSS_A_GAP.sub(_closed, text))
    text = _ACROSS_TAGS.sub(_parted, _AFTER_A_STOP.sub(r"\g<0> ", text)).replace(TAG, "")
    text = _BREAK_IN_A_WORD.sub(lambda match: match[1] and f"{match[1].replace('=', '-')}\n", text)
    return text.replace(CONTINUED, "").replace(LINE_END, "\n")


def _closed(gap: re.Match[str]) -> str:
    return gap[1] if spell_one_word(gap[1], gap[2].replace(TAG, "")) else gap[0]


def _parted(run: re.Match[str]) -> str:
    """Letters with tags between them are one word, unless spelling shows that a space was lost."""
    parts, known = [part for part in run[0].split(TAG) if part], english_words()
    if "".join(parts).lower() in known or parts[0] in ("Mc", "Mac"):
        return "".join(parts)
    if all(len(part) > 1 and part.lower() in known for part in parts):
        return " ".join(parts)
    return parts[0] + "".join(" " * part.istitle() + part for part in parts[1:])
