"""Counting the n-grams of any sequences of named symbols."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from nld_dask.arrays import Ints, Strings, as_column, as_strings, interned, offsets_of
from nld_dask.features.family import Counts


class Sequences(NamedTuple):
    symbols: Ints
    """Indices into `names`, one sequence after another."""
    names: Sequence[str] | Strings
    """Symbols with the same name are the same symbol."""
    bounds: Ints
    """Where each sequence starts, then the end. No n-gram crosses a bound."""
    starts: Ints
    """Each document's first sequence, then the number of sequences."""

    def between(self, opening: str, closing: str) -> "Sequences":
        """With a symbol before and after each sequence."""
        count = len(self.bounds) - 1
        places = np.column_stack([self.bounds[:-1], self.bounds[1:]]).ravel()
        marks = np.tile([len(self.names), len(self.names) + 1], count)
        names = pa.concat_arrays([as_strings(self.names), as_strings([opening, closing])])
        bounds = self.bounds + 2 * np.arange(count + 1)
        return Sequences(np.insert(self.symbols, places, marks), names, bounds, self.starts)

    def pairs(self, gap: int) -> "Sequences":
        """As sequences of two: each pair that has from one to `gap` symbols between."""
        room = np.repeat(self.bounds[1:], np.diff(self.bounds)) - np.arange(len(self.symbols))
        first, between = np.nonzero(room[:, None] > np.arange(2, gap + 2))
        symbols = self.symbols[np.column_stack([first, first + between + 2]).ravel()]
        starts = np.searchsorted(first, self.bounds[self.starts])
        return Sequences(symbols, self.names, 2 * np.arange(len(first) + 1), starts)


def count_ngrams(sequences: Sequences, shortest: int, longest: int, separator: str) -> Counts:
    """An n-gram is an (n - 1)-gram and one symbol more, so each order numbers pairs of numbers."""
    same, symbol_names = interned(as_strings(sequences.names))
    symbols, width = same[sequences.symbols], max(len(symbol_names), 1)
    lengths = np.diff(sequences.bounds)
    places = np.arange(len(symbols))
    room = np.repeat(sequences.bounds[1:], lengths) - places
    grams, names = symbols, symbol_names
    parts = []
    for order in range(1, longest + 1):
        if order > 1:
            fits = room >= order
            places, room = places[fits], room[fits]
            pairs = grams[fits].astype(np.int64) * width + symbols[places + order - 1]
            grams, distinct = interned(as_column(pairs))
            first, last = np.divmod(np.from_dlpack(distinct).astype(np.int64), width)
            halves = names.take(as_column(first)), symbol_names.take(as_column(last))
            names = pc.binary_join_element_wise(*halves, as_strings([separator])[0])
        if order >= shortest:
            offsets = offsets_of(np.maximum(lengths - order + 1, 0))[sequences.starts]
            parts.append(_tallied(grams, names, offsets))
    matrix = hstack([part.matrix for part in parts], "csc").tocsr()
    return Counts(pa.concat_arrays([part.features for part in parts]), matrix)


def _tallied(grams: Ints, names: Strings, offsets: Ints) -> Counts:
    ones, shape = np.ones(len(grams), np.float32), (len(offsets) - 1, len(names))
    # Turning the matrix round brings repeats together in linear time, with no sort.
    columns = csr_array((ones, grams, offsets.astype(np.int32)), shape=shape).tocsc()
    columns.sum_duplicates()
    used = np.flatnonzero(np.diff(columns.indptr))
    if len(used) == len(names):
        return Counts(names, columns)
    return Counts(names.take(as_column(used)), columns[:, used])
