"""Where a cleaned text's sentences lie in the text as it was given.

Cleaning drops, joins and respells, so the two are aligned by their words and not by its rules.
Runs of words are aligned first, and single words between those, so that a common word does not find
its match in a passage that was removed.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from nld_dask.base.arrays import Ints, offsets_of

# A word may be broken at a line's end, and cleaning may keep its hyphen or not.
_WORD = re.compile(r"[^\W_]+(?:(?:[-\xad\u2010](?:[ \t]*\r?\n\s*)?)[^\W_]+)*")
_NO_LETTER = re.compile(r"[\W_]+")
_MARKUP = re.compile(r"<[A-Za-z/!?][^<>]*>|&#?\w{1,10};")
_OPENING = frozenset("\"'`([{_*«‹“‘„‚¿¡’")
_CLOSING = re.compile(r"[^\w\s<]*")
_RUN_LENGTHS = (6, 3, 1)


def sentence_offsets(sentences: Sequence[str], given: str | None) -> Ints:
    """The character at which each sentence starts, followed by the end of the last.

    With no given text, the sentences lie end to end.
    """
    if given is None or "".join(sentences) == given:
        return offsets_of([*map(len, sentences[:-1]), len(sentences[-1].rstrip())])
    found = list(_WORD.finditer(_MARKUP.sub(lambda tag: " " * len(tag[0]), given)))
    words = [_WORD.findall(sentence) for sentence in sentences]
    ours = [_key(word) for sentence in words for word in sentence]
    if not (found and ours):
        return np.append(np.zeros(len(sentences), np.int64), len(given))
    places = _places(ours, [_key(word[0]) for word in found])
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
    for length in _RUN_LENGTHS:
        for first, stop, low, high in list(_gaps(places, len(theirs))):
            our_next = their_next = 0
            for our, their, count in _common_runs(ours[first:stop], theirs[low:high], length):
                overlap = max(our_next - our, their_next - their, 0)
                matched = np.arange(overlap, count)
                places[first + our + matched] = low + their + matched
                our_next, their_next = our + count, their + count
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


def _common_runs(ours: list[str], theirs: list[str], length: int) -> Iterator[tuple[int, int, int]]:
    """Where each shared run of `length` words or more starts in both texts, and its size."""
    # Of equal matches rapidfuzz takes the last. Our text may be cut short, so it needs the first.
    our_runs, their_runs = (
        list(zip(*(words[skip:] for skip in range(length)), strict=False))[::-1]
        for words in (ours, theirs)
    )
    edits = Levenshtein.editops(our_runs, their_runs, score_hint=0)
    for our, their, count in reversed(edits.as_matching_blocks()[:-1]):
        yield len(our_runs) - our - count, len(their_runs) - their - count, count + length - 1
