"""The numbers and letters of a list that runs on within a paragraph."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BULLETS = {"•", "◦", "▪", "‣", "⁃", "●", "■"}
_SENTENCE_ENDS = {".", "!", "?"}
_BEFORE_A_LIST = {":", ";", ",", "—", "--", "(", *_SENTENCE_ENDS, *_BULLETS}
_CONJUNCTIONS = {"and", "or"}
_COUNTER = re.compile(r"\d{1,2}|[a-h]|i{1,3}|iv|vi{0,2}")
# Letters and Roman numerals count in ranges of their own.
_VALUES = {letter: 200 + at for at, letter in enumerate("abcdefgh")}
_VALUES |= {"i": 301, "ii": 302, "iii": 303, "iv": 304, "v": 305, "vi": 306, "vii": 307}
_LONGEST_ITEM = 200


class Items(NamedTuple):
    """The places of a list's markers among a paragraph's tokens."""

    stops: set[int]
    """The full stops that belong to an item's number, and so end no sentence."""
    openings: set[int]
    """The first token of each item that is a sentence of its own."""


class _ItemMarker(NamedTuple):
    place: int
    value: int
    """The number, or else a value from `_VALUES`."""
    closing: tuple[str, ...]
    """The stop, the bracket or both."""
    word: str
    """The item's first token."""


def find_items(tokens: Sequence[str]) -> Items:
    """Find the lists in a paragraph: two or more markers of one form that count upwards.

    It opens after punctuation or with items in lower case, unlike `in room 1. He was in room 2.`
    """
    items = Items(set(), set())
    for markers in _series(tokens):
        head = markers[0]
        before = tokens[head.place - 1] if head.place else "."
        is_first = head.value in (1, _VALUES["a"], _VALUES["i"])
        if len(markers) == 1:
            is_list = before in _BULLETS or (before == ":" and is_first and head.word.islower())
        elif is_first and before not in _BEFORE_A_LIST:
            is_list = head.word.islower() and tokens[markers[-1].place - 1] in {",", *_CONJUNCTIONS}
        else:
            is_list = is_first or not head.place or before in _BULLETS
        if not is_list:
            continue
        items.stops.update(marker.place + 1 for marker in markers)
        for marker in markers[1:] if before in _SENTENCE_ENDS | _BULLETS else ():
            previous = tokens[marker.place - 1]
            if marker.word[0].isupper() and previous not in {",", ";", "(", *_CONJUNCTIONS}:
                items.openings.add(marker.place - (previous in _BULLETS))
    return items


def _series(tokens: Sequence[str]) -> list[list[_ItemMarker]]:
    awaiting: dict[tuple[int, tuple[str, ...]], list[_ItemMarker]] = {}
    found: list[list[_ItemMarker]] = []
    for marker in _markers(tokens):
        series = awaiting.pop((marker.value, marker.closing), [])
        if not series or marker.place - series[-1].place > _LONGEST_ITEM:
            found.append(series := [])
        series.append(marker)
        awaiting[marker.value + 1, marker.closing] = series
    return found


def _markers(tokens: Sequence[str]) -> Iterator[_ItemMarker]:
    for place in [at for at, token in enumerate(tokens[1:-1]) if token in (".", ")")]:
        if _COUNTER.fullmatch(counter := tokens[place]):
            size = 2 if tuple(tokens[place + 1 : place + 3]) == (".", ")") else 1
            if place + size + 1 < len(tokens):
                value = int(counter) if counter.isdecimal() else _VALUES[counter]
                closing = tuple(tokens[place + 1 : place + size + 1])
                yield _ItemMarker(place, value, closing, tokens[place + size + 1])
