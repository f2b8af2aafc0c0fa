"""The habits that a verification's page shows: those that two sides share, and the differences."""

from collections.abc import Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from nld_dask.analyses.verify.evidence import RatioEvidence
from nld_dask.base.arrays import Floats, Ints, as_column, numbers_in
from nld_dask.features.family import Family
from nld_dask.features.finding.examples import Example, Examples
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages.cards import showable
from nld_dask.stats.repeats import in_same_places, without_repeats

_SHARED, _AVOIDED, _DIFFERENT, _CANDIDATES = 8, 5, 6, 40
_SAME_COUNT = 0.1
_MARKED_RATIO = 2
"""A habit is shown only where one rate is at least this many times the other."""
_NESTED = 5
_SIDES = "known", "questioned", "reference"


class Habit(NamedTuple):
    row: Mapping[str, Any]
    """Its row of the evidence."""
    reading: str
    rates: Mapping[str, float]
    """Uses in 1,000 words, on each side and in the reference."""
    examples: Mapping[str, Example]
    """From each side that has one."""


class Habits(NamedTuple):
    shared: list[Habit]
    """Both sides use these far more than the reference does."""
    avoided: list[Habit]
    """Both sides use these far less than the reference does."""
    different: list[Habit]
    """One side uses these far more than the other."""


def habits_of(
    evidence: RatioEvidence,
    families: Mapping[str, Family],
    known: Subcorpus,
    questioned: Subcorpus,
    *,
    quotes: bool,
) -> Habits:
    features, kept = evidence.features, known.documents.function_words
    words = evidence.known_words, evidence.questioned_words, evidence.reference_words
    rates = {
        side: 1000 * numbers_in(features[f"{side}_count"]) / size
        for side, size in zip(_SIDES, words, strict=True)
    }
    low, high = np.sort([rates["known"], rates["questioned"]], axis=0)
    parts = numbers_in(features["contribution"])
    candidates = [
        [
            row | {"at": at}
            for at, row in zip(
                rows.tolist(), features.take(as_column(rows)).to_pylist(), strict=True
            )
            if showable(families[row["family"]], row["feature"], kept, quotes)
        ]
        for rows in (
            _largest(parts * (low > _MARKED_RATIO * rates["reference"])),
            _largest(parts * (_MARKED_RATIO * high < rates["reference"])),
            _largest(-parts * (high > _MARKED_RATIO * low)),
        )
    ]
    finders = {
        (name, side): Examples(text, family, names)
        for name, family in families.items()
        if (names := [row["feature"] for row in chain(*candidates) if row["family"] == name])
        for side, text in (("known", known), ("questioned", questioned))
    }

    def chosen(rows: list[dict[str, Any]], most: int) -> list[Habit]:
        """The first, less those that are another form of an earlier one."""
        places = [
            {
                (side, sentence)
                for side in _SIDES[:2]
                for sentence in finders[row["family"], side].sentences(row["feature"]).tolist()
            }
            for row in rows
        ]
        counts = [row["reference_count"] for row in rows]

        def repeats(later: int, earlier: int) -> bool:
            if places[later] or places[earlier]:
                return _repeat(places[later], places[earlier])
            # What neither side has can be told apart only by the reference's counts.
            return bool(abs(counts[later] - counts[earlier]) <= _SAME_COUNT * counts[earlier])

        habits = []
        for at in islice(without_repeats(range(len(rows)), repeats), most):
            row = rows[at]
            family, name = row["family"], row["feature"]
            examples = {
                side: example
                for side in _SIDES[:2] * quotes
                for example in finders[family, side].of(name, None, 1)
            }
            of_sides = {side: float(rate[row["at"]]) for side, rate in rates.items()}
            habits.append(Habit(row, families[family].describe(name), of_sides, examples))
        return habits

    return Habits(*map(chosen, candidates, (_SHARED, _AVOIDED, _DIFFERENT)))


def _largest(values: Floats) -> Ints:
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:_CANDIDATES]]


def _repeat(places: set[tuple[str, int]], earlier: set[tuple[str, int]]) -> bool:
    """A narrower or wider form of a habit lies in its sentences, or has them among its own."""
    shared, (fewer, more) = len(places & earlier), sorted((len(places), len(earlier)))
    is_nested = 0 < shared == fewer and more <= _NESTED * fewer
    return is_nested or in_same_places(places, earlier)
