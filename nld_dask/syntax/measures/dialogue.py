"""Telling dialogue from narration by double quotation marks."""

from collections.abc import Sequence

import numpy as np

from nld_dask.base.arrays import Bytes, Ints, Strings, to_bytes
from nld_dask.base.jit import helper, kernel

VOICES = ("narration", "dialogue", "mixed")
_NARRATION, _DIALOGUE, _MIXED = range(len(VOICES))
_NO_MARK, _OPENS, _CLOSES, _EITHER = range(4)

_LONGEST_UNCLOSED = 15
"""The most sentences that a quotation may run over if one of its two marks is missing."""

_SPACE, _NEWLINE, _QUOTE, _BACKTICK, _APOSTROPHE = b" \n\"`'"
_STOPS = tuple(b".,;!?")
_DASHES_AND_QUOTES, _SECOND_BYTE, _LEFT_QUOTE = "“".encode()
_RIGHT_QUOTE = "”".encode()[-1]
# A byte that starts a letter or a digit. Beyond ASCII, only the symbols at U+2000 are left out.
_IS_LETTER = np.array(
    [
        bytes([byte]).isalnum() or (byte >= 0xC3 and byte != _DASHES_AND_QUOTES)
        for byte in range(256)
    ]
)


def voices(texts: Sequence[str] | Strings, starts: Ints) -> Ints:
    """An index into `VOICES` for each sentence. Document `d` starts at sentence `starts[d]`.

    A quotation runs over sentences until its closing mark or the end of its paragraph. But one
    stray mark must not turn a text without paragraphs into dialogue, so a long quotation that is
    never closed ends with its first sentence.
    """
    return _voices(*to_bytes(texts), starts)


@kernel
def _voices(text: Bytes, offsets: Ints, starts: Ints) -> Ints:
    """Give each sentence a voice by the share of its letters that lie within quotation marks."""
    found = np.empty(len(offsets) - 1, np.int8)
    for document in range(len(starts) - 1):
        first, last = starts[document], starts[document + 1]
        quoted = _starts_quoted(text, offsets, first, last)
        for sentence in range(first, last):
            start, end = offsets[sentence], offsets[sentence + 1]
            letters = spoken = 0
            has_mark = False
            for at in range(start, end):
                if _IS_LETTER[text[at]]:
                    letters += 1
                    spoken += quoted
                elif text[at] == _NEWLINE:
                    quoted = False
                elif text[at] != _SPACE:
                    mark = _mark(text, at, start, end)
                    if mark != _NO_MARK:
                        quoted = not quoted if mark == _EITHER else mark == _OPENS
                        has_mark = True
            if quoted and has_mark:
                quoted = _runs_on(text, offsets, sentence + 1, last)
            found[sentence] = (_DIALOGUE if spoken == letters else _MIXED) if spoken else _NARRATION
    return found


@helper
def _runs_on(text: Bytes, offsets: Ints, first: int, last: int) -> bool:
    """Whether a quotation that is open before the sentence `first` goes on into it.

    It does if it is short, if it is closed, or if the next paragraph opens it again.
    """
    for sentence in range(first, last):
        is_short = sentence - first < _LONGEST_UNCLOSED
        for at in range(offsets[sentence], offsets[sentence + 1]):
            if text[at] == _NEWLINE:
                return is_short or (sentence + 1 < last and _opens(text, offsets, sentence + 1))
            mark = _mark(text, at, offsets[sentence], offsets[sentence + 1])
            if mark != _NO_MARK:
                return is_short or mark != _OPENS
    return last - first <= _LONGEST_UNCLOSED


@helper
def _opens(text: Bytes, offsets: Ints, sentence: int) -> bool:
    start, end = offsets[sentence], offsets[sentence + 1]
    return bool(start < end and _mark(text, start, start, end) == _OPENS)


@helper
def _starts_quoted(text: Bytes, offsets: Ints, first: int, last: int) -> bool:
    """Whether the first paragraph's first mark closes, as in an excerpt cut in mid-speech."""
    for sentence in range(first, min(last, first + _LONGEST_UNCLOSED)):
        for at in range(offsets[sentence], offsets[sentence + 1]):
            mark = _mark(text, at, offsets[sentence], offsets[sentence + 1])
            if mark != _NO_MARK or text[at] == _NEWLINE:
                inches = at > offsets[sentence] and ord("0") <= text[at - 1] <= ord("9")
                return mark == _CLOSES and not inches
    return False


@helper
def _mark(text: Bytes, at: int, start: int, end: int) -> int:
    before = text[at - 1] if at > start else _SPACE
    after = text[at + 1] if at + 1 < end else _SPACE
    if text[at] == _QUOTE:
        opens = _IS_LETTER[after] or (before <= _SPACE < after)
        closes = _IS_LETTER[before] or before in _STOPS or (after <= _SPACE < before)
        return _EITHER if opens == closes else _OPENS if opens else _CLOSES
    if text[at] == _DASHES_AND_QUOTES and after == _SECOND_BYTE:
        last = text[at + 2]
        return _OPENS if last == _LEFT_QUOTE else _CLOSES if last == _RIGHT_QUOTE else _NO_MARK
    if text[at] == after:  # Treebanks write quotation marks as `` and ''.
        return _OPENS if after == _BACKTICK else _CLOSES if after == _APOSTROPHE else _NO_MARK
    return _NO_MARK
