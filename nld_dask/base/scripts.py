"""Words in scripts that put no spaces between them, or that write vowels as combining marks."""

import re
import unicodedata
from collections.abc import Sequence

MARKS = "".join(
    chr(code) for code in range(0x0590, 0x1CFF) if unicodedata.category(chr(code)).startswith("M")
)
"""The vowel signs and the like of Hebrew, Arabic and the scripts of South and South-East Asia.
They are parts of words, though Python counts none of them as a letter."""

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA, _KATAKANA = "\u3041-\u3096", "\u30a1-\u30fa\u30fc\uff66-\uff9f"
_SOUTH_EAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
UNSPACED = f"{_HAN}{_HIRAGANA}{_KATAKANA}{_SOUTH_EAST_ASIAN}"
"""The letters of Chinese, Japanese, Thai, Lao, Burmese and Khmer, for a character class."""

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_UNIT = re.compile(
    f"[{_HAN}]|[{_HIRAGANA}]+|[{_KATAKANA}]+"
    f"|[{_SOUTH_EAST_ASIAN}]+?(?:[{MARKS}]+|(?![{_SOUTH_EAST_ASIAN}]))"
)


def with_word_breaks(text: str) -> str:
    """The text with spaces around the units that stand in for words where a script has no spaces.

    A unit is a Chinese character, a run of one kind of kana, or South-East Asian letters up to a
    vowel or tone mark. No dictionary is needed, and a passage has the same units wherever it lies.

    >>> with_word_breaks("私はコーヒーを飲む").split()
    ['私', 'は', 'コーヒー', 'を', '飲', 'む']
    """
    if text.isascii() or not _HAS_UNSPACED.search(text):
        return text
    return _UNIT.sub(r" \g<0> ", text)


def count_words(text: str) -> int:
    """The runs between spaces. Punctuation between two units of an unspaced script is no word."""
    if (spaced := with_word_breaks(text)) is text:
        return len(text.split())
    return _unspaced_words(spaced)


def words_in_each(parts: Sequence[str]) -> list[int]:
    """What each part adds to `count_words` of a text that has them all, with spaces between."""
    if _HAS_UNSPACED.search("".join(parts)):
        return [_unspaced_words(with_word_breaks(part)) for part in parts]
    return [len(part.split()) for part in parts]


def _unspaced_words(spaced: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in spaced.split())
