"""Cutting runs of sentences into passages: of a fixed size, or into a fixed number of even ones."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints, offsets_of, positions_in, run_of_each
from nld_dask.features.family import ParsedDocuments


class Passages(NamedTuple):
    """Runs of sentences, from `firsts` up to `stops`. They may overlap."""

    firsts: Ints
    stops: Ints

    @property
    def sentences(self) -> Ints:
        """The sentences of one passage after another."""
        return positions_in(self.firsts, self.stops - self.firsts)

    def of(self, text: ParsedDocuments) -> ParsedDocuments:
        """Each passage of a text as a separate document."""
        return text.passages(self.firsts, self.stops)


def windows(bounds: Ints, size: int, step: int | None = None) -> Passages:
    """Windows of `size` sentences between each two bounds, of which the last takes the rest.

    With no step they are the pieces, and a size of 0 leaves each run of sentences whole.
    """
    firsts: list[int] = []
    stops: list[int] = []
    for first, stop in pairwise(bounds.tolist()):
        starts = range(first, max(stop - size, first) + 1, step or size) if size else [first]
        firsts += starts
        stops += [*(start + size for start in starts[:-1]), stop]
    return Passages(np.array(firsts), np.array(stops))


def even_cuts(starts: Ints, parts: Ints) -> Ints:
    """Where the parts start if each run is cut into its number of `parts`, as equal as can be."""
    first_part = offsets_of(parts)
    run = run_of_each(first_part)
    part = np.arange(len(run)) - first_part[run]
    return np.append(starts[run] + part * np.diff(starts)[run] // parts[run], starts[-1])


def sample_of_each(words: Ints, count: int) -> Ints:
    """Deal sentences of these lengths, in order, into `count` even samples that all have some."""
    ends, places = np.cumsum(words), np.arange(len(words))
    sample = ((ends - words / 2) * count // (ends[-1] + 1)).astype(np.int64)
    # A very long sentence would otherwise skip a sample.
    sample = np.minimum.accumulate(np.minimum(sample - places, 0)) + places
    return np.asarray(np.maximum(sample, places + count - len(words)))
