"""Where the words of a tree lie in its sentence as it was written."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from nld_dask.base.scripts import MARKS

Place = tuple[int, int]

_QUOTES = {"``": "\"“‘'«", "''": "\"”’'»", "`": "'‘\"", "'": "'’\""}
_LETTERS = re.compile(rf"[\w{MARKS}]+['’]?")
_MOST_WORDS_A_TOKEN, _MOST_TRIES_A_WORD = 4, 20


def places_of(text: str, words: Sequence[str]) -> tuple[str, list[Place]]:
    """A text whose spaces are single, and where each word starts and ends in it.

    The words of a multiword token, such as `de` and `le` in `du`, all have that token's place. If
    another tool has respelt the words, the text is replaced by the words with spaces between.

    >>> places_of("au lit", ["à", "le", "lit"])
    ('au lit', [(0, 2), (0, 2), (3, 6)])
    """
    places: list[Place] = []
    # A search with backtracking, since `de` also matches the start of `del`.
    choices = [(0, _candidates(text, 0, words, 0))]
    for _ in range(_MOST_TRIES_A_WORD * len(words)):
        done, candidates = choices[-1]
        if candidate := next(candidates, None):
            places[done:] = candidate
            if len(places) < len(words):
                choices.append((len(places), _candidates(text, places[-1][1], words, len(places))))
            elif places[-1][1] == len(text) or len(set(places)) == len(places):
                return text, places
        elif choices.pop() and not choices:
            break
    ends = list(accumulate(len(word) + 1 for word in words))
    return " ".join(words), list(zip([0, *ends], [end - 1 for end in ends], strict=False))


def _candidates(text: str, cursor: int, words: Sequence[str], at: int) -> Iterator[list[Place]]:
    """The places that the next word may have, or the next few as one token; the likeliest first."""
    cursor += text.startswith(" ", cursor)
    if text.startswith(words[at], cursor):
        yield [(cursor, cursor + len(words[at]))]
    elif cursor < len(text) and text[cursor] in _QUOTES.get(words[at], ""):
        yield [(cursor, cursor + 1)]
    starts_token = not text[cursor - 1 : cursor].isalnum()
    if starts_token and (token := _LETTERS.match(text, cursor)):
        ends = dict.fromkeys([token.end(), cursor + len(token[0].rstrip("'’"))])
        for count in range(2, min(_MOST_WORDS_A_TOKEN, len(words) - at) + 1):
            if all(map(_LETTERS.search, words[at : at + count])):
                yield from ([(cursor, end)] * count for end in ends)
