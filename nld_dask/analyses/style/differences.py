"""The clearest differences in style between two labels, which head a page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from nld_dask.analyses.style.markers import FALSE_DISCOVERY_RATE
from nld_dask.analyses.style.statistics import PASSAGES_OF_A_LONE_TEXT
from nld_dask.base.arrays import Floats
from nld_dask.syntax.measures.sentences import SHARES

_MOST = 3
_MEASURES = ("length", *SHARES, "dependency_distance")

Row = Mapping[str, Any]


class StyleDifference(NamedTuple):
    measure: str
    low: Row
    high: Row
    gap: float
    """The room between the two intervals, as a share of the higher mean."""
    p_value: float


def clearest(profiles: Sequence[Row]) -> list[StyleDifference]:
    """For a few measures, the two labels whose intervals lie furthest apart.

    Among many labels some intervals part by chance, so a pair must also pass a test that allows
    for all the pairs and measures. They come from the first voice in which any does.
    """
    from scipy.stats import false_discovery_control

    for voice in dict.fromkeys(row["voice"] for row in profiles):
        rows = [row for row in profiles if row["voice"] == voice]
        pairs = [
            pair for measure in _MEASURES if measure in rows[0] for pair in _pairs(rows, measure)
        ]
        q_values = false_discovery_control([pair.p_value for pair in pairs])
        best: dict[str, StyleDifference] = {}
        for at in sorted(range(len(pairs)), key=lambda at: -pairs[at].gap):
            if pairs[at].gap > 0 and q_values[at] <= FALSE_DISCOVERY_RATE:
                best.setdefault(pairs[at].measure, pairs[at])
        if best:
            return list(best.values())[:_MOST]
    return []


def _pairs(rows: Sequence[Row], measure: str) -> list[StyleDifference]:
    """Welch's test of each pair, with standard errors taken from the intervals' facing halves."""
    rows = [row for row in rows if row[f"{measure}_low"] is not None]
    rows.sort(key=lambda row: row[measure])

    def column(name: str) -> Floats:
        return np.array([row[name] for row in rows], float)

    mean, floor, ceiling = (column(measure + end) for end in ("", "_low", "_high"))
    passages = np.minimum(column("sentences"), PASSAGES_OF_A_LONE_TEXT)
    groups, texts = column("groups"), column("documents")
    degrees = np.select([groups > 1, texts > 1], [groups, texts], passages) - 1
    quantile, (low, high) = scipy.special.stdtrit(degrees, 0.975), np.triu_indices(len(rows), 1)
    above = np.maximum(((ceiling - mean) / quantile)[low] ** 2, 1e-18)
    below = np.maximum(((mean - floor) / quantile)[high] ** 2, 1e-18)
    together = (above + below) ** 2 / (above**2 / degrees[low] + below**2 / degrees[high])
    p_values = 2 * scipy.special.stdtr(together, (mean[low] - mean[high]) / np.sqrt(above + below))
    gaps = (floor[high] - ceiling[low]) / np.maximum(mean[high], 1e-9)
    return [
        StyleDifference(measure, rows[one], rows[other], gap, p_value)
        for one, other, gap, p_value in zip(low, high, gaps, p_values, strict=True)
    ]
