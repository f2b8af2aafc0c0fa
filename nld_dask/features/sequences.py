"""Documents as sequences of named symbols, such as characters or words, and their n-grams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, hstack

from nld_dask.base.arrays import (
    Floats,
    Ints,
    as_column,
    as_strings,
    interned_in_order,
    joined,
    positions_in,
    run_of_each,
)
from nld_dask.base.jit import kernel
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.syntax.trees import NO_WORD


class Sequences(NamedTuple):
    symbols: Ints
    """Indices into `names`, one sequence after another."""
    names: Sequence[str]
    """Symbols with the same name are the same symbol."""
    bounds: Ints
    """Where each sequence starts, then the end. No n-gram crosses a bound."""
    starts: Ints
    """Each document's first sequence, then the number of sequences."""

    def spelt(self, sequence: int) -> list[str]:
        symbols = self.symbols[self.bounds[sequence] : self.bounds[sequence + 1]]
        return [self.names[symbol] for symbol in symbols.tolist()]

    def between(self, opening: str, closing: str) -> "Sequences":
        """With a symbol before and after each sequence."""
        count = len(self.bounds) - 1
        places = np.column_stack([self.bounds[:-1], self.bounds[1:]]).ravel()
        marks = np.tile([len(self.names), len(self.names) + 1], count)
        names = [*self.names, opening, closing]
        bounds = self.bounds + 2 * np.arange(count + 1)
        return Sequences(np.insert(self.symbols, places, marks), names, bounds, self.starts)

    def pairs(self, gap: int) -> "Sequences":
        """A sequence for each pair of symbols that has from one to `gap` others between them."""
        room = np.repeat(self.bounds[1:], np.diff(self.bounds)) - np.arange(len(self.symbols))
        partners = np.clip(room - 2, 0, gap)
        first = np.repeat(np.arange(len(room)), partners)
        second = positions_in(np.arange(len(room)) + 2, partners)
        symbols = self.symbols[np.column_stack([first, second]).ravel()]
        starts = np.searchsorted(first, self.bounds[self.starts])
        return Sequences(symbols, self.names, 2 * np.arange(len(first) + 1), starts)


def words_of(documents: ParsedDocuments) -> Sequences:
    """A sequence for each sentence: the tokens of its tree."""
    forest = documents.forest
    leaves = np.flatnonzero(forest.word != NO_WORD)
    bounds = np.searchsorted(leaves, forest.starts)
    return Sequences(forest.word[leaves], forest.words, bounds, documents.starts)


class _NgramPlaces(NamedTuple):
    """Where each n-gram of one length occurs. An n-gram is a symbol before a shorter n-gram."""

    head: Ints
    """Each n-gram's first symbol."""
    tail: Ints
    """The rest of it, as an index among the shorter n-grams."""
    places: Ints
    """N-gram `g` starts at `places[starts[g]:starts[g + 1]]`, which are in rising order."""
    starts: Ints


def count_ngrams(sequences: Sequences, shortest: int, longest: int, separator: str) -> Counts:
    """Count each n-gram in each document.

    The positions are radix-sorted, one symbol at a time, so that each n-gram's lie together.
    """
    # With the symbols numbered in order of name, the features need little sorting later.
    ranks, symbol_names = interned_in_order(as_strings(sequences.names))
    edge = len(symbol_names)
    symbols = np.insert(ranks.take(sequences.symbols), sequences.bounds[:-1], edge)
    document = run_of_each(sequences.bounds[sequences.starts] + sequences.starts)
    # The sort starts from the empty n-gram, which occurs after every symbol.
    places: Ints = np.arange(1, len(symbols) + 1, dtype=np.int32)
    starts = np.array([0, len(symbols)])
    names, features, columns = as_strings([]), [], []
    for length in range(1, longest + 1):
        head, tail, places, starts = _lengthened(symbols, edge, places, starts)
        heads = symbol_names.take(as_column(head))
        names = joined(heads, separator, names.take(as_column(tail))) if length > 1 else heads
        if length >= shortest:
            shape = len(sequences.starts) - 1, len(names)
            columns.append(csc_array(_tallied(document, places, starts), shape=shape))
            features.append(names)
    return Counts(pa.concat_arrays(features), hstack(columns, "csc").tocsr())


@kernel
def _lengthened(symbols: Ints, edge: int, places: Ints, starts: Ints) -> _NgramPlaces:
    """A stable counting sort of some n-grams' places by the symbol before, unless that is the edge.

    The places of each longer n-gram then lie together, and are still in rising order.
    """
    before, cursor = np.empty(len(places), np.int32), np.zeros(edge + 2, np.int64)
    for at in range(len(places)):
        before[at] = symbols[places[at] - 1]
        cursor[before[at] + 1] += 1
    for symbol in range(edge):
        cursor[symbol + 1] += cursor[symbol]
    moved, rest = np.empty(len(places), np.int32), np.empty(len(places), np.int32)
    for gram in range(len(starts) - 1):
        for at in range(starts[gram], starts[gram + 1]):
            slot = cursor[before[at]]
            cursor[before[at]] += 1
            moved[slot], rest[slot] = places[at] - 1, gram
    head, tail = np.empty(len(places), np.int32), np.empty(len(places), np.int32)
    firsts = np.empty(len(places) + 1, np.int64)
    found = slot = 0
    for symbol in range(edge):
        while slot < cursor[symbol]:
            head[found], tail[found], firsts[found] = symbol, rest[slot], slot
            while slot < cursor[symbol] and rest[slot] == tail[found]:
                slot += 1
            found += 1
    firsts[found] = slot
    return _NgramPlaces(head[:found], tail[:found], moved[:slot], firsts[: found + 1])


@kernel
def _tallied(document: Ints, places: Ints, starts: Ints) -> tuple[Floats, Ints, Ints]:
    """The arrays of a sparse matrix that has a column for each n-gram."""
    counts, rows = np.zeros(len(places), np.float32), np.empty(len(places), np.int32)
    columns = np.zeros(len(starts), np.int32)
    entry = -1
    for gram in range(len(starts) - 1):
        previous = -1
        for at in range(starts[gram], starts[gram + 1]):
            row = document[places[at]]
            entry += row != previous
            rows[entry] = previous = row
            counts[entry] += 1
        columns[gram + 1] = entry + 1
    return counts[: entry + 1], rows[: entry + 1], columns
