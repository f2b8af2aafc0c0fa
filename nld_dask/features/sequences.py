"""Documents as sequences of named symbols: characters, words or classes of words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nld_dask.arrays import Ints, positions_in
from nld_dask.features.family import ParsedDocuments
from nld_dask.trees import NO_WORD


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
        own = self.symbols[self.bounds[sequence] : self.bounds[sequence + 1]]
        return [self.names[symbol] for symbol in own.tolist()]

    def between(self, opening: str, closing: str) -> "Sequences":
        """With a symbol before and after each sequence."""
        count = len(self.bounds) - 1
        places = np.column_stack([self.bounds[:-1], self.bounds[1:]]).ravel()
        marks = np.tile([len(self.names), len(self.names) + 1], count)
        names = [*self.names, opening, closing]
        bounds = self.bounds + 2 * np.arange(count + 1)
        return Sequences(np.insert(self.symbols, places, marks), names, bounds, self.starts)

    def pairs(self, gap: int) -> "Sequences":
        """As sequences of two: each pair that has from one to `gap` symbols between."""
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
