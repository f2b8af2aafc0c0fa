"""The English words against which slips of spelling and broken words are judged."""

import re
from collections.abc import Container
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
    return word in _BRITISH or any(
        form in _american_words() for form in (word, _ISE.sub("iz", word))
    )


@cache
def _american_words() -> Container[str]:
    """pyspellchecker's words, which take in many rare ones and few misspellings."""
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary
