"""Which pairs of labels differ in style, and the clearest differences, which head a page."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import scipy

from nld_dask.analyses.style.markers import FALSE_DISCOVERY_RATE
from nld_dask.analyses.style.statistics import PASSAGES_OF_A_LONE_TEXT
from nld_dask.base.arrays import Floats
from nld_dask.syntax.measures.sentences import SHARES

_MOST = 3
_HEADLINE = ("length", *SHARES, "dependency_distance")

Row = Mapping[str, Any]


class StyleDifference(NamedTuple):
    measure: str
    low: Row
    high: Row
    gap: float
    """The room between the two intervals, as a share of the higher mean."""
    p_value: float


def clearest(profiles: Sequence[Row]) -> list[StyleDifference]:
    """For a few measures, the pair that is furthest apart, in the first voice in which any is."""
    pairs, best = differing(profiles, _HEADLINE), dict[str, StyleDifference]()
    for pair in sorted(pairs, key=lambda pair: -pair.gap):
        if pair.low["voice"] == pairs[0].low["voice"]:
            best.setdefault(pair.measure, pair)
    return list(best.values())[:_MOST]


def differing(profiles: Sequence[Row], measures: Sequence[str]) -> list[StyleDifference]:
    """The pairs of one voice whose intervals are apart, voice by voice.

    Among many labels some intervals part by chance, so a pair must also pass a test that allows
    for all the pairs and measures. Those of the headline are tested apart from the rest, so that a
    pair has one verdict on the whole page.
    """
    from scipy.stats import false_discovery_control

    found = []
    for voice in dict.fromkeys(row["voice"] for row in profiles):
        rows = [row for row in profiles if row["voice"] == voice]
        for family in (_HEADLINE, [name for name in measures if name not in _HEADLINE]):
            pairs = [pair for name in family if name in rows[0] for pair in _pairs(rows, name)]
            q_values = false_discovery_control([pair.p_value for pair in pairs])
            passing = compress(pairs, q_values <= FALSE_DISCOVERY_RATE)
            found += [pair for pair in passing if pair.gap > 0 and pair.measure in measures]
    return found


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
