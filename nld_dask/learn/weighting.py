"""From counts to the values that a classifier sees.

Each family is weighted on its own, over the features that the training rows have, so a feature that
only a test document has changes nothing.

- `binary`: 1 where the feature occurs.
- `frequency`: the count over the family's total in the document.
- `tfidf`: (1 + log count) times the smoothed inverse document frequency, scaled to unit length.
- `even-tfidf`: the same, with less weight on features that come in bursts, as names and topics do.
- `zscore`: the standardised frequency, scaled to unit length, as in Cosine Delta.

A family of measures is standardised, whatever the weighting.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nld_dask.arrays import Floats, Ints, Strings, indices_in, interned, numbers_in, offsets_of
from nld_dask.errors import NldError
from nld_dask.features.family import Counts
from nld_dask.jit import kernel
from nld_dask.learn.banded import Banded
from nld_dask.learn.columns import table_of, taken
from nld_dask.learn.system import System


class CountSource(Protocol):
    """Counts, which may be too many to hold at once."""

    def rows(self, rows: Ints, /) -> "CountSource": ...

    def bands(self) -> Iterator[Counts]:
        """At least one run of rows, in order. Each may have features of its own."""


Blocks = Mapping[str, CountSource]
"""The counts of each family, for the same rows and in the same bands."""

MEASURES = "measures"
_STANDARDISED = ("zscore", MEASURES)
_MOST_STANDARDISED = 5000
# One freak sentence must not outweigh everything else in a document.
_LARGEST_MEASURE = 5.0
# Unit-length vectors of counts differ from their mean by far less than 1. At full length a few
# measures would drown them.
_MEASURES_BESIDE_COUNTS = 0.15


class Weighting(NamedTuple):
    """What was learnt about one family."""

    family: str
    method: str
    weight: float
    features: Strings
    centre: Floats
    """What is taken from each feature before scaling; zero unless it is standardised."""
    scale: Floats


def fit_weighting(
    system: System, blocks: Blocks, measures: Collection[str] = ()
) -> tuple[Weighting, ...]:
    """Choose and scale each of the system's families' features, from training rows."""
    return tuple(_fit(system, family, blocks[family], measures) for family in system.features)


def _fit(system: System, family: str, counts: CountSource, measures: Collection[str]) -> Weighting:
    rows, features, frequency, total = _totals(counts)
    weight = system.weights.get(family, 1.0)
    method = MEASURES if family in measures else system.weighting
    kept = np.flatnonzero(frequency >= (1 if method == MEASURES else system.min_df))
    if method != MEASURES and system.max_features and len(kept) > system.max_features:
        ranking = table_of({"rarity": -total[kept], "name": taken(features, kept)})
        order = pc.sort_indices(ranking, [("rarity", "ascending"), ("name", "ascending")])
        kept = np.sort(kept[numbers_in(order)[: system.max_features]])
    features, scale = taken(features, kept), np.ones(len(kept))
    centre: Floats = np.zeros(len(kept))
    if method in ("tfidf", "even-tfidf"):
        scale = np.log((1 + rows) / (1 + frequency[kept])) + 1
    if method == "even-tfidf":
        rows_if_random = -rows * np.expm1(-total[kept] / rows)
        scale *= np.minimum(frequency[kept] / rows_if_random, 1)
    elif method in _STANDARDISED:
        if len(kept) > _MOST_STANDARDISED:
            raise NldError(
                f"system {system.name!r} would standardise {len(kept):,} features of {family!r}; "
                f"set `max_features` to {_MOST_STANDARDISED:,} or fewer"
            )
        centre, spread = _mean_and_spread(counts, features, method, rows)
        scale = np.divide(1, spread, out=np.zeros(len(kept)), where=spread > 1e-9)
    if method == MEASURES:
        beside_counts = any(other not in measures for other in system.features)
        weight *= (_MEASURES_BESIDE_COUNTS if beside_counts else 1) / max(len(kept), 1) ** 0.5
    return Weighting(family, method, weight, features, *np.array([centre, scale], np.float32))


def _totals(counts: CountSource) -> tuple[int, Strings, Ints, Floats]:
    """The number of rows; the features; and in how many rows, and how often, each occurs."""
    totals = (
        (matrix.shape[0], features, *_column_totals(*_arrays(matrix)[1:], len(features)))
        for features, matrix in counts.bands()
    )
    rows, features, frequency, total = next(totals)
    is_merged = False
    for more_rows, more_features, more_frequency, more_total in totals:
        column, features = interned(pa.concat_arrays([features, more_features]))
        frequency = np.bincount(column, np.r_[frequency, more_frequency]).astype(np.int64)
        total = np.bincount(column, np.r_[total, more_total]).astype(float)
        rows, is_merged = rows + more_rows, True
    if not is_merged:
        return rows, features, frequency, total
    order = numbers_in(pc.sort_indices(features))  # As one band of all the rows would have them.
    return rows, taken(features, order), frequency[order], total[order]


def _mean_and_spread(
    counts: CountSource, features: Strings, method: str, rows: int
) -> tuple[Floats, Floats]:
    def values() -> Iterator[Floats]:
        return (_dense(band.aligned(features).matrix, method) for band in counts.bands())

    mean = np.sum([band.sum(axis=0, dtype=float) for band in values()], axis=0) / rows
    squares = np.sum([np.square(band - mean).sum(axis=0) for band in values()], axis=0)
    return mean, np.sqrt(squares / rows)


def weigh(weightings: Sequence[Weighting], blocks: Blocks, rows: int | None = None) -> Banded:
    """The weighted features of all the families, side by side. With none, `rows` is needed."""
    if not weightings:
        return Banded([csr_array((rows, 0), dtype=np.float32)])
    bands = zip(*(blocks[weighting.family].bands() for weighting in weightings), strict=True)
    weighted = Banded(_weigh_band(weightings, band) for band in bands)
    if rows not in (None, weighted.shape[0]):
        raise ValueError(f"the counts have {weighted.shape[0]} rows, not {rows}")
    return weighted


def _weigh_band(weightings: Sequence[Weighting], band: Sequence[Counts]) -> csr_array:
    sources, rows = list(map(_source, weightings, band)), band[0].matrix.shape[0]
    lengths = np.zeros(rows, np.int64)
    for weighting, (matrix, column) in zip(weightings, sources, strict=True):
        if matrix.shape[0] != rows:
            raise ValueError(f"{weighting.family!r} has {matrix.shape[0]} rows, not {rows}")
        _add_row_lengths(*_arrays(matrix), column, lengths)
    starts = offsets_of(lengths)
    # Each family is written straight into the result, to spare a copy.
    indices, data = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    cursors, width = starts[:-1].copy(), 0
    for weighting, (matrix, column) in zip(weightings, sources, strict=True):
        form = _FORMS[weighting.method]
        scale = np.ones_like(weighting.scale) if form.scaled else weighting.scale
        target = (cursors, indices, data, width)
        _write_rows(*_arrays(matrix), column, scale, form, weighting.weight, target)
        width += len(weighting.features)
    narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    weighted = csr_array((data, indices, narrow), shape=(rows, width))
    weighted.sort_indices()
    return weighted


class _Form(NamedTuple):
    binary: bool = False
    logarithm: bool = False
    norm: int = 0
    """Divide a row by its sum (1), its length (2) or nothing (0)."""
    scaled: bool = False
    """Whether `_source` has applied the scale already."""


_FORMS = {
    "binary": _Form(binary=True),
    "frequency": _Form(norm=1),
    "tfidf": _Form(logarithm=True, norm=2),
    "even-tfidf": _Form(logarithm=True, norm=2),
    "zscore": _Form(norm=2, scaled=True),
    MEASURES: _Form(scaled=True),
}


def _source(weighting: Weighting, counts: Counts) -> tuple[csr_array, Ints]:
    """A matrix, and the weighting's feature for each of its columns, or -1."""
    if weighting.method not in _STANDARDISED:
        return counts.matrix, indices_in(counts.features, weighting.features)
    values = _dense(counts.aligned(weighting.features).matrix, weighting.method)
    values = (values - weighting.centre) * weighting.scale
    if weighting.method == MEASURES:
        values = values.clip(-_LARGEST_MEASURE, _LARGEST_MEASURE)
    return csr_array(values), np.arange(len(weighting.features), dtype=np.int32)


def _dense(matrix: csr_array, method: str) -> Floats:
    values: Floats = matrix.toarray()
    if method != MEASURES:
        values /= np.maximum(values.sum(axis=1, keepdims=True), 1)
    return values


def _arrays(matrix: csr_array) -> tuple[Ints, Ints, Floats]:
    """A matrix's arrays in the one form that the kernels are compiled for."""
    return (
        np.require(matrix.indptr, np.int64, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, np.float32, ["C", "W"]),
    )


@kernel
def _column_totals(indices: Ints, data: Floats, width: int) -> tuple[Ints, Floats]:
    frequency, total = np.zeros(width, np.int64), np.zeros(width, np.float64)
    for entry in range(len(indices)):
        frequency[indices[entry]] += data[entry] != 0
        total[indices[entry]] += data[entry]
    return frequency, total


@kernel
def _add_row_lengths(
    starts: Ints, indices: Ints, data: Floats, column: Ints, lengths: Ints
) -> None:
    for row in range(len(lengths)):
        for entry in range(starts[row], starts[row + 1]):
            lengths[row] += column[indices[entry]] >= 0 and data[entry] != 0


@kernel
def _write_rows(
    starts: Ints,
    indices: Ints,
    data: Floats,
    column: Ints,
    scale: Floats,
    form: _Form,
    weight: float,
    target: tuple[Ints, Ints, Floats, int],
) -> None:
    cursors, new_indices, new_data, first_column = target
    for row in range(len(cursors)):
        cursor, size = cursors[row], 0.0
        for entry in range(starts[row], starts[row + 1]):
            feature, value = column[indices[entry]], np.float64(data[entry])
            if feature < 0 or value == 0:
                continue
            if form.binary:
                value = np.float64(1)
            elif form.logarithm and value > 1:
                value = 1 + np.log(value)
            value *= scale[feature]
            size += value * value if form.norm == 2 else value
            new_indices[cursor], new_data[cursor] = first_column + feature, value
            cursor += 1
        factor = weight
        if form.norm and size > 0:
            factor /= np.sqrt(size) if form.norm == 2 else size
        for entry in range(cursors[row], cursor):
            new_data[entry] *= factor
        cursors[row] = cursor
