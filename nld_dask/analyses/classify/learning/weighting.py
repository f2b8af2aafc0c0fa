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

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning.system import System
from nld_dask.base.arrays import Floats, Ints, Strings, indices_in, offsets_of
from nld_dask.base.errors import NldError
from nld_dask.base.jit import kernel
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.features.bands import BandSource, half_of
from nld_dask.features.family import Counts
from nld_dask.features.frequencies import Totals, all_totals
from nld_dask.features.recipe import Recipe
from nld_dask.stats.evenness import evenness
from nld_dask.stats.gram import compressed

MEASURES = "measures"
STANDARDISED = ("zscore", MEASURES)
_MOST_STANDARDISED = 5000
# Standardised measures are clipped, so that one outlier cannot outweigh the rest of a document.
_LARGEST_MEASURE = 5.0
# Unit-length vectors of counts differ from their mean by far less than 1. At full length a few
# measures would outweigh them.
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


class _Scheme(NamedTuple):
    """What a system asks of one family. Systems that ask the same share their tasks."""

    family: str
    method: str
    weight: float
    min_df: int
    max_features: int | None
    idf_power: float = 1.0


class _Moments(NamedTuple):
    rows: int
    mean: Floats
    squares: Floats
    """The sum of the squared distances from the mean."""


def fit_weighting(
    call: Call, system: System, recipe: Recipe, bands: Sequence[BandSource], idf_power: float = 1.0
) -> Deferred[tuple[Weighting, ...]]:
    """A `Weighting` for each of the system's families, from the training rows in some bands."""
    measures = [family for family in system.features if recipe.features[family].measures]
    schemes = []
    for family in system.features:
        weight = system.weights.get(family, 1.0)
        if family in measures:
            weight *= _MEASURES_BESIDE_COUNTS if len(measures) < len(system.features) else 1
            schemes.append(_Scheme(family, MEASURES, weight, 1, None))
        else:
            limits = system.min_df, system.max_features, idf_power
            schemes.append(_Scheme(family, system.weighting, weight, *limits))
    totals = all_totals(call, system.features, bands)
    weightings = call(_weightings, schemes, totals, len(bands) > 1)
    if not any(scheme.method in STANDARDISED for scheme in schemes):
        return weightings
    moments = reduced(call, _pooled, [call(_moments, weightings, band) for band in bands])
    return call(_standardised, weightings, moments)


def _weightings(
    schemes: Sequence[_Scheme], totals: Sequence[Totals], is_merged: bool
) -> tuple[Weighting, ...]:
    return tuple(_weighting(*pair, is_merged) for pair in zip(schemes, totals, strict=True))


def _weighting(scheme: _Scheme, totals: Totals, is_merged: bool) -> Weighting:
    rows, features, frequency, total = totals
    kept = np.flatnonzero(frequency >= scheme.min_df)
    if scheme.max_features and len(kept) > scheme.max_features:
        ranking = pa.table({"total": total[kept], "name": features.take(kept)})
        order = pc.sort_indices(ranking, [("total", "descending"), ("name", "ascending")])
        kept = np.sort(kept[order.to_numpy()[: scheme.max_features]])
    if is_merged:  # Merging loses the order by name that a single band has.
        kept = kept[pc.sort_indices(features.take(kept)).to_numpy()]
    if scheme.method in STANDARDISED and len(kept) > _MOST_STANDARDISED:
        raise NldError(
            f"a system would standardise {len(kept):,} features of {scheme.family!r}; "
            f"set its `max_features` to {_MOST_STANDARDISED:,} or fewer"
        )
    scale = np.ones(len(kept))
    if scheme.method in ("tfidf", "even-tfidf"):
        scale = (np.log((1 + rows) / (1 + frequency[kept])) + 1) ** scheme.idf_power
    if scheme.method == "even-tfidf":
        scale *= evenness(frequency[kept], total[kept], rows)
    weight = scheme.weight / (max(len(kept), 1) ** 0.5 if scheme.method == MEASURES else 1)
    centre, scale = np.array([np.zeros(len(kept)), scale], np.float32)
    return Weighting(scheme.family, scheme.method, weight, features.take(kept), centre, scale)


def _moments(weightings: Sequence[Weighting], source: BandSource) -> dict[str, _Moments]:
    band, moments = source.load(), {}
    for family, method, _, features, *_ in weightings:
        if method in STANDARDISED:
            values = _dense(band.counts[family].aligned(features).matrix, method)
            mean = values.mean(axis=0, dtype=float)
            moments[family] = _Moments(len(values), mean, np.square(values - mean).sum(axis=0))
    return moments


def _pooled(bands: list[dict[str, _Moments]]) -> dict[str, _Moments]:
    pooled = {}
    for family in bands[0]:
        rows, means, squares = map(np.array, zip(*(band[family] for band in bands), strict=True))
        mean = rows @ means / rows.sum()
        between = rows @ np.square(means - mean)
        pooled[family] = _Moments(int(rows.sum()), mean, squares.sum(axis=0) + between)
    return pooled


def _standardised(
    weightings: Sequence[Weighting], moments: dict[str, _Moments]
) -> tuple[Weighting, ...]:
    def standardised(weighting: Weighting) -> Weighting:
        rows, mean, squares = moments[weighting.family]
        spread = np.sqrt(squares / rows)
        scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-9)
        return weighting._replace(centre=mean.astype(np.float32), scale=scale.astype(np.float32))

    return tuple(standardised(part) if part.family in moments else part for part in weightings)


def weigh(weightings: Sequence[Weighting], source: BandSource) -> csr_array:
    """The weighted features of all the families, side by side."""
    band, rows = source.load(), int(source.starts[-1])
    sources = [_source(weighting, band.counts[weighting.family]) for weighting in weightings]
    lengths = np.zeros(rows, np.int64)
    for weighting, (matrix, column) in zip(weightings, sources, strict=True):
        if matrix.shape[0] != rows:
            raise ValueError(f"{weighting.family!r} has {matrix.shape[0]} rows, not {rows}")
        _add_row_lengths(*compressed(matrix), column, lengths)
    starts = offsets_of(lengths)
    # Each family is written straight into the result, to spare a copy.
    indices, data = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    cursors, width = starts[:-1].copy(), 0
    for weighting, (matrix, column) in zip(weightings, sources, strict=True):
        form = _FORMS[weighting.method]
        scale = np.ones_like(weighting.scale) if form.scaled else weighting.scale
        target = (cursors, indices, data, width)
        _write_rows(*compressed(matrix), column, scale, form, weighting.weight, target)
        width += len(weighting.features)
    narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    weighted = csr_array((data, indices, narrow), shape=(rows, width))
    weighted.sort_indices()
    return weighted


def differences_of_halves(
    weightings: Sequence[Weighting], source: BandSource, factor: float
) -> csr_array:
    """Each document's first half less its second, each weighted as a document, times a factor."""
    band = source.load()
    first, second = (
        weigh([part._replace(family=half_of(part.family, half)) for part in weightings], band)
        for half in (0, 1)
    )
    return (first - second) * np.float32(factor)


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
    if weighting.method not in STANDARDISED:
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
