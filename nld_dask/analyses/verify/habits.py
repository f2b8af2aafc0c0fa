"""The habits that a verification's page shows: those that two sides share, and the differences."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from nld_dask.analyses.verify.evidence import SOURCES, RatioEvidence
from nld_dask.analyses.verify.samples import Method, load_samples
from nld_dask.base.arrays import Floats, as_column, numbers_in
from nld_dask.features.finding.habits import Habits, Row
from nld_dask.pages.cards import Card, card_of, showable
from nld_dask.stats.repeats import without_repeats

_SHARED, _AVOIDED, _DIFFERENT, _CANDIDATES = 8, 5, 6, 40
_SAME_COUNT = 0.1
_MARKED_RATIO = 2
"""A habit is shown only where one rate is at least this many times the other."""


class PairHabits(NamedTuple):
    shared: list[Card]
    """Both sides use these far more than the reference does."""
    avoided: list[Card]
    """Both sides use these far less than the reference does."""
    different: list[Card]
    """One side uses these far more than the other."""


def habits_of(evidence: RatioEvidence, method: Method, *, quotes: bool) -> PairHabits:
    features, families, kept = evidence.features, method.families, frozenset(method.function_words)
    *of_sides, usual = (
        numbers_in(features[f"{one}_count"]) / evidence.words[one] for one in SOURCES
    )
    (low, high), parts = np.sort(of_sides, axis=0), numbers_in(features["contribution"])

    def weightiest(weights: Floats) -> list[Row]:
        order = np.argsort(-weights, kind="stable")[: min(_CANDIDATES, (weights > 0).sum())]
        rows = features.take(as_column(order)).to_pylist()
        return [
            row for row in rows if showable(families[row["family"]], row["feature"], kept, quotes)
        ]

    shared = weightiest(parts * (low > _MARKED_RATIO * usual))
    avoided = weightiest(parts * (_MARKED_RATIO * high < usual))
    different = weightiest(-parts * (high > _MARKED_RATIO * low))
    sides = {
        side: Habits(
            load_samples([cut], method.function_words).sentences,
            families,
            shared + avoided + different,
        )
        for side, cut in evidence.cuts.items()
    }

    def repeats(later: Row, earlier: Row) -> bool:
        if any(row[f"{side}_count"] for row in (later, earlier) for side in sides):
            return any(habits.are_one(later, earlier) for habits in sides.values())
        # What neither side has can be told apart only by the reference's counts.
        gap = abs(later["reference_count"] - earlier["reference_count"])
        return bool(gap <= _SAME_COUNT * earlier["reference_count"])

    def distinct(rows: list[Row], most: int) -> list[Card]:
        return [
            card_of(row, families[row["family"]])
            | {"sides": {side: sides[side].examples(row, None, int(quotes)) for side in sides}}
            for row in islice(without_repeats(rows, repeats), most)
        ]

    return PairHabits(
        distinct(shared, _SHARED), distinct(avoided, _AVOIDED), distinct(different, _DIFFERENT)
    )
