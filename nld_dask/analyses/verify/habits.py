"""The habits that a verification's page shows: those that two sides share, and the differences."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from nld_dask.analyses.verify.evidence import SOURCES, RatioEvidence
from nld_dask.analyses.verify.samples import Method, load_samples
from nld_dask.base.arrays import Floats, as_column, numbers_in
from nld_dask.features.finding.examples import Example, Examples
from nld_dask.pages.cards import showable
from nld_dask.stats.repeats import in_same_places, without_repeats

_SHARED, _AVOIDED, _DIFFERENT, _CANDIDATES = 8, 5, 6, 40
_SAME_COUNT, _NESTED = 0.1, 5
_MARKED_RATIO = 2
"""A habit is shown only where one rate is at least this many times the other."""


class Habit(NamedTuple):
    row: Mapping[str, Any]
    """Its row of the evidence."""
    reading: str
    examples: Mapping[str, Example]
    """From each side that has one."""


class Habits(NamedTuple):
    shared: list[Habit]
    """Both sides use these far more than the reference does."""
    avoided: list[Habit]
    """Both sides use these far less than the reference does."""
    different: list[Habit]
    """One side uses these far more than the other."""


def habits_of(evidence: RatioEvidence, method: Method, *, quotes: bool) -> Habits:
    features, families, kept = evidence.features, method.families, frozenset(method.function_words)
    *of_sides, usual = (
        numbers_in(features[f"{one}_count"]) / evidence.words[one] for one in SOURCES
    )
    (low, high), parts = np.sort(of_sides, axis=0), numbers_in(features["contribution"])

    def weightiest(weights: Floats) -> list[dict[str, Any]]:
        order = np.argsort(-weights, kind="stable")[: min(_CANDIDATES, (weights > 0).sum())]
        rows = features.take(as_column(order)).to_pylist()
        return [
            row for row in rows if showable(families[row["family"]], row["feature"], kept, quotes)
        ]

    shared = weightiest(parts * (low > _MARKED_RATIO * usual))
    avoided = weightiest(parts * (_MARKED_RATIO * high < usual))
    different = weightiest(-parts * (high > _MARKED_RATIO * low))
    finders = {
        (name, side): Examples(sentences, family, names)
        for side, cut in evidence.cuts.items()
        for sentences in [load_samples([cut], method.function_words).sentences]
        for name, family in families.items()
        if (
            names := [
                row["feature"] for row in shared + avoided + different if row["family"] == name
            ]
        )
    }

    def distinct(rows: list[dict[str, Any]]) -> Iterator[Habit]:
        """The habits in order, less those that are another form of an earlier one."""
        places = [
            {
                (side, sentence)
                for side in evidence.cuts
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

        for at in without_repeats(range(len(rows)), repeats):
            family, name = rows[at]["family"], rows[at]["feature"]
            examples = {
                side: example
                for side in evidence.cuts
                for example in (finders[family, side].of(name, None, 1) if quotes else ())
            }
            yield Habit(rows[at], families[family].describe(name), examples)

    lists = (shared, _SHARED), (avoided, _AVOIDED), (different, _DIFFERENT)
    return Habits(*(list(islice(distinct(rows), most)) for rows, most in lists))


def _repeat(places: set[tuple[str, int]], earlier: set[tuple[str, int]]) -> bool:
    """A narrower or wider form of a habit lies in its sentences, or has them among its own."""
    shared, (fewer, more) = len(places & earlier), sorted((len(places), len(earlier)))
    is_nested = 0 < shared == fewer and more <= _NESTED * fewer
    return is_nested or in_same_places(places, earlier)
