"""A vector for each text: its rate of each feature, times a scale that is the same for all texts.

A rate has the same expected value in a short text as in a long one. The logarithms and unit lengths
that suit a classifier do not, and with them texts would cluster by length.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from nld_dask.analyses.compare.distances import FEWEST_TO_CENTRE
from nld_dask.base.arrays import Floats, Ints, membership, offsets_of
from nld_dask.base.planning import Call, Deferred
from nld_dask.features.bands import WriterBand, by_writer
from nld_dask.stats.evenness import evenness

_MOST_PARTS, _MOST_PARTS_A_TEXT = 2000, 16
# Bands of writers are cut by their words. These limits keep a block to 20 to 1,000 texts.
_LEAST_COST, _MOST_COST = 1000, 50_000

# At 0.5 all features would have equal chance variation. A higher power favours the rarer ones,
# which say more of the writer and less of the matter, down to this share of a family's counts.
_POWER, _RARE = 0.75, 3e-5


class PassageIndex(NamedTuple):
    """The passages of all texts, in the order of the bands."""

    text: Ints
    words: Floats
    bounds: Ints
    """Each band's first passage, followed by the number of passages."""

    def totals(self, values: Floats | Ints) -> Floats:
        """The sum of some values for each text."""
        return np.bincount(self.text, values).astype(float)


class Block(NamedTuple):
    """A matrix that a call will give, with a row for each of some consecutive texts."""

    matrix: Deferred[csr_array]
    texts: Ints


class Parts(NamedTuple):
    """Some texts, each cut into a few runs of passages, between which its style varies."""

    owner: Ints
    """Each part's place among those texts, in rising order."""
    words: Floats

    def take(self, rows: Ints) -> "Parts":
        return Parts(self.owner[rows], self.words[rows])

    def means(self) -> csr_array:
        """The weights that make each text's vector of its parts' vectors."""
        shares = self.words / np.bincount(self.owner, self.words)[self.owner]
        return membership(self.owner, weights=shares)


def parts_of(passages: PassageIndex, texts: Ints) -> tuple[Parts, Ints]:
    """The parts of these texts, which are in rising order, and each passage's part or -1."""
    rows = np.flatnonzero(np.isin(passages.text, texts))
    rows = rows[np.argsort(passages.text[rows], kind="stable")]
    owner = np.searchsorted(texts, passages.text[rows])
    sizes = np.bincount(owner)
    counts = np.minimum(sizes, min(_MOST_PARTS // len(texts), _MOST_PARTS_A_TEXT))
    place = np.arange(len(rows)) - offsets_of(sizes)[owner]
    part = np.full(len(passages.text), -1)
    part[rows] = offsets_of(counts)[owner] + place * counts[owner] // sizes[owner]
    words = np.bincount(part[rows], passages.words[rows]).astype(float)
    return Parts(np.repeat(np.arange(len(texts)), counts), words), part


def scales_of(counts: csr_array, parts: Parts, widths: Ints, weights: Sequence[float]) -> Floats:
    """Each feature's scale, from the parts' counts. Families of these widths lie side by side.

    A feature that keeps to fewer texts or parts than chance would put it in, as names and topics
    do, counts for less. A family's chance variation is then made proportional to its weight.
    """
    by_text = membership(parts.owner) @ counts
    rates = counts.sum(axis=0, dtype=float) / parts.words.sum()
    scales = _evenness(counts, parts.words)
    scales *= _evenness(by_text, np.bincount(parts.owner, parts.words).astype(float))
    if by_text.shape[0] >= FEWEST_TO_CENTRE:  # What one text alone has can join it to no other.
        scales *= np.bincount(by_text.indices, minlength=len(rates)) > 1
    for (first, stop), weight in zip(pairwise(offsets_of(widths)), weights, strict=True):
        scale, rate = scales[first:stop], rates[first:stop]
        if scale.any():
            scale *= (rate / rate.sum() + _RARE) ** -_POWER
            scale *= weight / np.sqrt(rate @ np.square(scale))
    return scales


def _evenness(counts: csr_array, words: Floats) -> Floats:
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    return evenness(frequency, counts.sum(axis=0, dtype=float), len(words), words)


def vectors_of(counts: csr_array, words: Floats, scales: Floats) -> csr_array:
    used = np.flatnonzero(scales)
    by_row, by_column = (
        diags_array(factors.astype(np.float32)) for factors in (1 / words, scales[used])
    )
    return csr_array(by_row @ counts[:, used].astype(np.float32) @ by_column)


def text_counts(
    call: Call, matrices: Sequence[Deferred[csr_array]], passages: PassageIndex
) -> list[Block]:
    """Each text's counts, summed over its passages, which may lie in any of the bands' matrices."""
    cost = passages.totals(passages.words).clip(_LEAST_COST, _MOST_COST)
    costs = (cost / np.bincount(passages.text))[passages.text]
    bands = _summed_by_band(call, matrices, passages.bounds, passages.text, costs)
    return [Block(band.matrix, band.writers) for band in by_writer(call, list(bands))]


def part_counts(
    call: Call, matrices: Sequence[Deferred[csr_array]], passages: PassageIndex, part: Ints
) -> Deferred[csr_array]:
    """One matrix, with a row for each part."""
    bands = _summed_by_band(call, matrices, passages.bounds, part, np.zeros(len(part)))
    [whole] = by_writer(call, list(bands))
    return whole.matrix


def _summed_by_band(
    call: Call, matrices: Sequence[Deferred[csr_array]], bounds: Ints, group: Ints, costs: Floats
) -> Iterator[WriterBand]:
    for matrix, (first, stop) in zip(matrices, pairwise(bounds), strict=True):
        rows = first + np.flatnonzero(group[first:stop] >= 0)
        if len(rows):
            groups, place = np.unique(group[rows], return_inverse=True)
            summed = call(_sums, matrix, rows - first, place)
            yield WriterBand(summed, groups, np.bincount(place, costs[rows]).astype(float))


def _sums(matrix: csr_array, rows: Ints, groups: Ints) -> csr_array:
    return membership(groups) @ matrix[rows]
