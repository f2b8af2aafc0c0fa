"""Hashes by which a model knows its training texts, and passages of them, without their words.

A text's fingerprints are the least hash in each window of its runs of words (winnowing: Schleimer,
Wilkerson and Aiken 2003), and one hash of all its words. Two texts that share a whole window share
its fingerprint, so the fingerprints of a copied passage cover it without a gap.
"""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib.stride_tricks import sliding_window_view

from nld_dask.base.arrays import Flags, Ints, as_column, numbers_in, offsets_of
from nld_dask.corpus.overlap import RUN
from nld_dask.corpus.profiles import words_in
from nld_dask.corpus.units import runs_in_order

# Stored models depend on these two, and on how `words_in` and `runs_in_order` hash a run.
_WINDOW = 7
"""Of so many runs in a row one is kept, which comes to a quarter of all runs."""
_HASH_BYTES = 5

_STOCK_UNITS = 3
"""Wording that so many units share is a stock phrase or a prompt, and belongs to none of them."""
_PASSAGE_WORDS = 30
"""The words that a passage's fingerprints must cover, unless they cover half of a shorter text."""
_LONGEST_GAP = 24
"""A passage goes on over so many unmatched words, since a quotation may be corrected or cut."""
_WORDS_OF_A_SENTENCE = 4
"""A passage must take so many to take a longer sentence, since a few may match by chance."""
_UNIT_BITS = 63 - 8 * _HASH_BYTES
"""While hashes are counted, each has the number of its text's unit in its lowest bits."""


class _Text(NamedTuple):
    word_starts: Ints
    """The first word of each sentence, followed by the number of words."""
    places: Ints
    """The first word of each run that is a fingerprint."""
    hashes: Ints
    """The hash of each of those runs, and last that of the whole text."""


def held_runs(sentences: Sequence[str], starts: Ints, units: Ints) -> Ints:
    """The fingerprints of training texts, given the sentence at which each starts, and its unit."""
    hashes = [text.hashes for text in _texts(sentences, starts)]
    holders = np.repeat(units % 2**_UNIT_BITS, list(map(len, hashes)))
    held: Ints = np.concatenate(hashes) << _UNIT_BITS | holders
    return held


@dataclass(frozen=True, eq=False)
class Fingerprints:
    file: bytes
    """A Parquet table of sorted hashes. Only a process that looks for passages unpacks it."""

    @classmethod
    def of(cls, parts: Sequence[Ints]) -> Self:
        """The fingerprints of a whole corpus, from its `held_runs`, less its stock phrases."""
        held = np.sort(np.concatenate(parts))
        held = held[np.append(True, held[1:] != held[:-1])] >> _UNIT_BITS
        hashes, holders = np.unique(held, return_counts=True)
        hashes = hashes[holders < _STOCK_UNITS]
        table, sink = pa.table({"hash": as_column(hashes)}), io.BytesIO()
        pq.write_table(table, sink, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
        return cls(sink.getvalue())

    def find(self, sentences: Sequence[str], starts: Ints) -> Flags:
        """Whether each sentence of some texts has part of a passage of the training texts."""
        found = np.zeros(len(sentences), bool)
        for (first, stop), text in zip(pairwise(starts), _texts(sentences, starts), strict=True):
            is_held = self._holds(text.hashes)
            is_copied = np.zeros(text.word_starts[-1], np.int64)
            for start, end in _passages(text.places[is_held[:-1]], len(is_copied)):
                is_copied[start:end] = 1
            copied = np.diff(offsets_of(is_copied)[text.word_starts])
            needed = np.diff(text.word_starts).clip(1, _WORDS_OF_A_SENTENCE)
            found[first:stop] = is_held[-1] | (copied >= needed)
        return found

    @cached_property
    def _hashes(self) -> Ints:
        return numbers_in(pq.ParquetFile(pa.BufferReader(self.file)).read(use_threads=False)[0])

    def _holds(self, hashes: Ints) -> Flags:
        return self._hashes.searchsorted(hashes) < self._hashes.searchsorted(hashes, "right")


def _texts(sentences: Sequence[str], starts: Ints) -> Iterator[_Text]:
    for first, stop in pairwise(starts.tolist()):
        by_sentence = list(map(words_in, sentences[first:stop]))
        words = list(chain.from_iterable(by_sentence))
        runs = (runs_in_order(words, RUN) >> np.uint64(64 - 8 * _HASH_BYTES)).astype(np.int64)
        whole = hashlib.sha256(b" ".join(words)).digest()[:_HASH_BYTES]
        places = _winnowed(runs)
        hashes = np.append(runs[places], int.from_bytes(whole, "big"))
        yield _Text(offsets_of(list(map(len, by_sentence))), places, hashes)


def _winnowed(runs: Ints) -> Ints:
    """The places of the runs that are least in any window."""
    if not len(runs):
        return np.zeros(0, np.int64)
    windows = sliding_window_view(runs, min(_WINDOW, len(runs)))
    return np.unique(windows.argmin(axis=1) + np.arange(len(windows)))


def _passages(places: Ints, text_words: int) -> Iterator[tuple[int, int]]:
    """The first word and the end of each chain of matched runs that covers enough words."""
    for matched in np.split(places, np.flatnonzero(np.diff(places) > RUN + _LONGEST_GAP) + 1):
        covered = RUN + np.minimum(np.diff(matched), RUN).sum()
        if len(matched) and covered >= min(_PASSAGE_WORDS, text_words / 2):
            yield matched[0], matched[-1] + RUN
