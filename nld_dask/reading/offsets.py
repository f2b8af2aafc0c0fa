"""Where a cleaned text's sentences lie in the text as it was given.

Cleaning drops, joins and respells, so the two are aligned by their words and not by its rules. As
in patience diff, long runs of words that both have are matched first, and shorter ones between.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from nld_dask.base.arrays import Ints, offsets_of

# A word may be broken at a line's end, and cleaning may keep its hyphen or not.
_WORD = re.compile(r"[^\W_]+(?:(?:[-\xad\u2010](?:[ \t]*\r?\n\s*)?)[^\W_]+)*")
_NO_LETTER = re.compile(r"[\W_]+")
_MARKUP = re.compile(r"<[A-Za-z/!?][^<>]*>|&#?\w{1,10};")
_OPENING = frozenset("\"'`([{_*«‹“‘„‚¿¡’")
_CLOSING = re.compile(r"[^\w\s<]*")
_ROUNDS = ((6, True), (6, False), (3, True), (1, True), (1, False))
"""The length of the runs, and whether a run must be as frequent in one text as in the other."""


def sentence_offsets(sentences: Sequence[str], given: str | None) -> Ints:
    """The character at which each sentence starts, followed by the end of the last.

    With no given text, the sentences lie end to end.
    """
    if given is None or "".join(sentences) == given:
        return offsets_of([*map(len, sentences[:-1]), len(sentences[-1].rstrip())])
    found = list(_WORD.finditer(_MARKUP.sub(lambda it: " " * len(it[0]), given)))
    words = [_WORD.findall(sentence) for sentence in sentences]
    ours = [_key(word) for own in words for word in own]
    if not (found and ours):
        return np.append(np.zeros(len(sentences), np.int64), len(given))
    places = _places(ours, [_key(it[0]) for it in found])
    firsts = offsets_of(list(map(len, words)))[:-1].clip(max=len(ours) - 1)
    starts = [_with_opening(given, found[place].start()) for place in places[firsts].tolist()]
    closing = _CLOSING.match(given, found[places[-1]].end())
    assert closing is not None
    return np.array([*starts, closing.end()])


def _key(word: str) -> str:
    return (word if word.isalnum() else _NO_LETTER.sub("", word)).casefold()


def _with_opening(given: str, start: int) -> int:
    """A sentence starts with any quotation marks or brackets that touch its first word."""
    while start and given[start - 1] in _OPENING:
        start -= 1
    return start


def _places(ours: list[str], theirs: list[str]) -> Ints:
    """Each of our words' place among theirs. The places never fall."""
    places = np.full(len(ours), -1)
    for size, same_count in _ROUNDS:
        for first, stop, low, high in list(_gaps(places, len(theirs))):
            pairs = _rising(_pairs(ours[first:stop], theirs[low:high], size, same_count))
            our_next = their_next = 0
            for our, their in pairs:
                skipped = max(our_next - our, their_next - their, 0)
                for at in range(skipped, size):
                    places[first + our + at] = low + their + at
                our_next, their_next = our + size, their + size
    # A word with no match was respelt, and most likely stands just before the next that has one.
    for first, stop, low, high in list(_gaps(places, len(theirs))):
        start = low if stop == len(ours) else high - (stop - first)
        places[first:stop] = (start + np.arange(stop - first)).clip(low, max(high - 1, low))
    return places.clip(max=len(theirs) - 1)


def _gaps(places: Ints, size: int) -> Iterator[tuple[int, int, int, int]]:
    """Each run of our words with no match, and the run of theirs in which it must lie."""
    edges = np.flatnonzero(np.diff(np.r_[False, places < 0, False]))
    for first, stop in edges.reshape(-1, 2).tolist():
        low = int(places[first - 1]) + 1 if first else 0
        yield first, stop, low, int(places[stop]) if stop < len(places) else size


def _pairs(
    ours: list[str], theirs: list[str], size: int, same_count: bool
) -> list[tuple[int, int]]:
    """Each occurrence of a run of words in ours, with the same occurrence of it in theirs."""
    their_runs = _runs(theirs, size)
    return sorted(
        pair
        for run, own in _runs(ours, size).items()
        if run in their_runs and (len(own) == len(their_runs[run]) or not same_count)
        for pair in zip(own, their_runs[run], strict=False)
    )


def _runs(words: list[str], size: int) -> dict[tuple[str, ...], list[int]]:
    runs = defaultdict(list)
    for at, run in enumerate(zip(*(words[skip:] for skip in range(size)), strict=False)):
        runs[run].append(at)
    return runs


def _rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest series of the pairs in which the second number rises as the first does."""
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        lengths.append(length := bisect_left(ends, place))
        ends[length : length + 1] = [place]
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(chosen):
            chosen.append(pair)
    return chosen[::-1]
