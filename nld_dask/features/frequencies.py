"""How widely and how often each feature occurs, summed over bands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Floats, Ints, Strings, interned
from nld_dask.base.jit import kernel
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.features.bands import BandSource
from nld_dask.stats.gram import compressed

MOST_FEATURES = 500_000


class Totals(NamedTuple):
    """In how many of some rows, and how often, each of a family's features occurs."""

    rows: int
    features: Strings
    frequency: Ints
    total: Floats


def common_features(
    call: Call, family: str, bands: Sequence[BandSource], least: int
) -> Deferred[Strings]:
    """The features of a family that occur in at least so many rows."""
    return call(_common, all_totals(call, [family], bands, bounded=False), least)


def _common(totals: list[Totals], least: int) -> Strings:
    return totals[0].features.filter(totals[0].frequency >= least)


def all_totals(
    call: Call, families: Sequence[str], bands: Sequence[BandSource], *, bounded: bool = True
) -> Deferred[list[Totals]]:
    """Each family's totals. If `bounded`, every merge keeps only its `MOST_FEATURES` commonest.

    That bounds the memory of a merge and of a fit. A feature that is dropped in one part of the
    corpus and kept in another is then counted too seldom.
    """
    merge = _commonest_merged if bounded else _merged
    return reduced(call, merge, [call(_totals, families, band) for band in bands])


def _totals(families: Sequence[str], source: BandSource) -> list[Totals]:
    band = source.load()
    return [
        Totals(matrix.shape[0], features, *_column_totals(*compressed(matrix)[1:], len(features)))
        for features, matrix in (band.counts[family] for family in families)
    ]


def _merged(bands: list[list[Totals]]) -> list[Totals]:
    merged = []
    for parts in zip(*bands, strict=True):
        column, features = interned(pa.concat_arrays([part.features for part in parts]))
        frequency = np.bincount(column, np.concatenate([part.frequency for part in parts]))
        total = np.bincount(column, np.concatenate([part.total for part in parts]))
        rows = sum(part.rows for part in parts)
        merged.append(Totals(rows, features, frequency.astype(np.int64), total.astype(float)))
    return merged


def _commonest_merged(bands: list[list[Totals]]) -> list[Totals]:
    merged = []
    for rows, features, frequency, total in _merged(bands):
        kept = np.sort(np.argsort(-frequency, kind="stable")[:MOST_FEATURES])
        merged.append(Totals(rows, features.take(kept), frequency[kept], total[kept]))
    return merged


@kernel
def _column_totals(indices: Ints, data: Floats, width: int) -> tuple[Ints, Floats]:
    frequency, total = np.zeros(width, np.int64), np.zeros(width, np.float64)
    for entry in range(len(indices)):
        frequency[indices[entry]] += data[entry] != 0
        total[indices[entry]] += data[entry]
    return frequency, total
