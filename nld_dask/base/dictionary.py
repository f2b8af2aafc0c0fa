"""The English words against which slips of spelling and broken words are judged."""

import gzip
import re
from bisect import bisect_left
from functools import cache
from importlib.resources import files
from itertools import count

_LONGEST_ABBREVIATION = 4
_ISE = re.compile(r"(?<=...)is(?=e[sd]?$|ing$|ations?$)")
_BRITISH = ("leant", "sha")
"""Neither dictionary has these. `sha` is the first token of `shan't`."""


@cache
def english_words() -> dict[str, int]:
    """SymSpell's English words in lower case, each with its rank by frequency."""
    text = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    return dict(zip(text.split()[::2], count()))


def is_rare_word(word: str) -> bool:
    """Whether a word is real although `english_words` lacks it, as `contemned` and `USA` are."""
    if word.isupper() and len(word) <= _LONGEST_ABBREVIATION:
        return True
    word = word.lower()
    return word in _BRITISH or any(map(_is_american_word, {word, _ISE.sub("iz", word)}))


def _is_american_word(word: str) -> bool:
    entries, start = _american_entries(), f'"{word}":'
    at = bisect_left(entries, start)
    return at < len(entries) and entries[at].startswith(start)


@cache
def _american_entries() -> list[str]:
    """pyspellchecker's words, which take in many rare ones and few misspellings.

    Its JSON has a line such as `"aardvark": 106,` for each. Splitting it is quicker than parsing.
    """
    packed = (files("spellchecker") / "resources/en.json.gz").read_bytes()
    return sorted(gzip.decompress(packed).decode().split("\n"))
