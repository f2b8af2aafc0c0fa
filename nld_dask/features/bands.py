"""Bands of documents: the unit in which a corpus of any size is counted, weighed and fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from nld_dask.base.arrays import (
    Floats,
    Ints,
    Strings,
    membership,
    offsets_of,
    rows_of_runs,
    run_of_each,
)
from nld_dask.base.planning import Call, Deferred, batches, task_size
from nld_dask.features.family import Counts, stack

_WORDS_A_BAND_OF_WRITERS = 1_000_000
_WAYS_A_ROUND = 4


class BandSource(Protocol):
    """A band whose counts need not be in memory yet."""

    @property
    def starts(self) -> Ints: ...

    def take(self, documents: Ints) -> "BandSource": ...

    def load(self) -> "Band": ...


@dataclass(frozen=True, eq=False)
class Band:
    """The counts of some families in some documents."""

    counts: Mapping[str, Counts]
    starts: Ints
    """Each document's first row, followed by the number of rows.

    A document has one row, or one for each sentence if the system votes.
    """

    def take(self, documents: Ints) -> "Band":
        rows, starts = rows_of_runs(self.starts, documents)
        return Band({family: counts.rows(rows) for family, counts in self.counts.items()}, starts)

    def load(self) -> "Band":
        return self


def half_of(family: str, half: int) -> str:
    """The name under which a band has a family's counts in one half of each document."""
    return f"{family}, half {half}"


def joined_bands(bands: list[Band]) -> Band:
    counts = {family: stack(band.counts[family] for band in bands) for family in bands[0].counts}
    return Band(counts, offsets_of(np.concatenate([np.diff(band.starts) for band in bands])))


def bounds_of(bands: Sequence[BandSource]) -> Ints:
    """Each band's first document, followed by the number of documents."""
    return offsets_of([len(band.starts) - 1 for band in bands])


def by_document(source: BandSource, family: str, features: Strings) -> csr_array:
    """A row for each document, even where the band has one for each sentence."""
    matrix = source.load().counts[family].aligned(features).matrix
    return membership(run_of_each(source.starts), len(source.starts) - 1) @ matrix


def stacked(matrices: list[csr_array]) -> csr_array:
    return matrices[0] if len(matrices) == 1 else vstack(matrices, "csr")


def stacked_by_columns(matrices: list[csr_array]) -> csc_array:
    """The matrices as one, stored so that a product with it reads the weights in order."""
    return stacked(matrices).tocsc()


class WriterBand(NamedTuple):
    """A matrix of counts that a call will give, with each row's writer and number of words."""

    matrix: Deferred[csr_array]
    writers: Ints
    words: Floats


def by_writer(call: Call, bands: Sequence[WriterBand]) -> list[WriterBand]:
    """The same counts with one row for each writer, in order of number, in bands of even size.

    A writer's documents may lie in any bands. They are brought together in rounds, each of which
    splits the writers a few ways, so that no call takes more than a few bands.
    """
    writers = np.concatenate([band.writers for band in bands])
    words = np.bincount(writers, np.concatenate([band.words for band in bands]))
    spans = list(batches(range(len(words)), words.tolist(), task_size(_WORDS_A_BAND_OF_WRITERS)))
    return list(_shuffled(call, bands, spans))


def _shuffled(
    call: Call, bands: Sequence[WriterBand], spans: Sequence[Sequence[int]]
) -> Iterator[WriterBand]:
    """A band for each span of writers."""
    step = -(-len(spans) // _WAYS_A_ROUND)
    for way in (spans[at : at + step] for at in range(0, len(spans), step)):
        first, last = way[0][0], way[-1][-1]
        if len(way) > 1:
            parts = _narrowed(call, bands, first, last, task_size(_WORDS_A_BAND_OF_WRITERS))
            yield from _shuffled(call, parts, way)
            continue
        # One span fits in a band, however many words its writers have.
        parts = _narrowed(call, bands, first, last, np.inf)
        while len(parts) > 1:
            parts = _narrowed(call, parts, first, last, np.inf)
        yield parts[0]


def _narrowed(
    call: Call, bands: Sequence[WriterBand], first: int, last: int, most_words: float
) -> list[WriterBand]:
    """The rows of a span of writers, summed by writer over a few bands at a time."""
    chosen = [np.flatnonzero((band.writers >= first) & (band.writers <= last)) for band in bands]
    parts = [(band, rows) for band, rows in zip(bands, chosen, strict=True) if len(rows)]
    fullness = [band.words[rows].sum() / most_words for band, rows in parts]
    narrowed = []
    for batch in batches(parts, [max(band, 1 / _WAYS_A_ROUND) for band in fullness], 1):
        of_row = np.concatenate([band.writers[rows] for band, rows in batch])
        writers, place = np.unique(of_row, return_inverse=True)
        words = np.bincount(place, np.concatenate([band.words[rows] for band, rows in batch]))
        matrix = call(
            _summed_rows, [band.matrix for band, _ in batch], [rows for _, rows in batch], place
        )
        narrowed.append(WriterBand(matrix, writers, words.astype(float)))
    return narrowed


def _summed_rows(matrices: list[csr_array], rows: list[Ints], groups: Ints) -> csr_array:
    chosen = stacked([matrix[kept] for matrix, kept in zip(matrices, rows, strict=True)])
    return membership(groups).astype(float) @ chosen
