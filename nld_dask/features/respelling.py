"""Which word a misspelt one was meant to be.

A noisy channel, after Kernighan, Church and Gale (1990): a word is likely if it is common and the
slips that lead from it are common. Costs are natural logarithms of odds. They were chosen on the
corrections of Write & Improve, and `benchmarks.slips` tests them on FCE's.
"""

import math
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from nld_dask.base.dictionary import english_words

_VOWELS = frozenset("aeiouy")
_DOUBLING, _SWAP, _OMISSION, _VOWEL, _CONSONANT = 2, 3, 4, 5, 6
_FIRST_LETTER, _LEAST_LEAD = 1, 1


@lru_cache(maxsize=1000)
def likeliest_word(written: str) -> str | None:
    """None if no word is within two slips, or if another is nearly as likely."""
    written, words = written.lower(), list(english_words())
    nearby = process.extract(written, words, scorer=OSA.distance, score_cutoff=2, limit=None)
    costs = sorted((cost(word, written), word) for word, *_ in nearby)
    is_close = len(costs) > 1 and costs[1][0] - costs[0][0] < _LEAST_LEAD
    return costs[0][1] if costs and not is_close else None


def cost(meant: str, written: str) -> float:
    """How unlikely it is that a dictionary word was meant. By Zipf's law, a rank gives its odds."""
    total = math.log(english_words()[meant] + 100) + _FIRST_LETTER * (meant[0] != written[0])
    for at in range(len(meant) - 1):
        pair, rest = meant[at : at + 2], meant[at + 2 :]
        if written == meant[:at] + pair[::-1] + rest:
            return total + _SWAP
        if rest.startswith(pair) and written == meant[:at] + rest:
            return total + _DOUBLING
    for edit in Levenshtein.editops(meant, written):
        kind, source, target = edit.tag, edit.src_pos, edit.dest_pos
        word, at = (meant, source) if kind == "delete" else (written, target)
        if kind != "replace" and word[at] * 2 in word[max(at - 1, 0) : at + 2]:
            total += _DOUBLING
        elif kind == "delete":
            total += _OMISSION
        else:
            letters = {word[at], meant[source]} if kind == "replace" else {word[at]}
            total += _VOWEL if letters <= _VOWELS else _CONSONANT
    return total
