"""Where to cut a sentence that is too long to parse in one go."""

from collections.abc import Sequence

from nld_dask.parser.encoding import MAX_WORDS

_AFTER = {".": 6, "!": 6, "?": 6, ";": 5, ":": 4, "...": 4, "…": 4, "—": 3, "--": 3, ",": 2}
_BEFORE = {"and", "but", "so", "or", "yet", "then", "because", "however"}
_SHORTEST = MAX_WORDS // 8


def best_cuts(tokens: Sequence[str]) -> list[int]:
    """The bounds of parts of at most `MAX_WORDS` tokens, from 0 to the sentence's length.

    Each cut is at the strongest punctuation in reach, and among equals nearest the middle.
    """
    cuts = [0]
    while len(tokens) - cuts[-1] > MAX_WORDS:
        middle = (cuts[-1] + len(tokens)) / 2
        reach = range(cuts[-1] + _SHORTEST, min(cuts[-1] + MAX_WORDS, len(tokens) - _SHORTEST) + 1)
        cuts.append(max((_strength(tokens, cut), -abs(cut - middle), cut) for cut in reach)[2])
    return [*cuts, len(tokens)]


def _strength(tokens: Sequence[str], cut: int) -> float:
    following = tokens[cut].lower()
    if following in _AFTER or following.startswith(("'", "n't", ")")):
        return -1
    return _AFTER.get(tokens[cut - 1], 0) + 0.9 * (following in _BEFORE)
