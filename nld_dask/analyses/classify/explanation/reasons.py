"""The features that count most in a verdict, in words and with examples."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from nld_dask.analyses.classify.explanation.contributions import Explanation
from nld_dask.features.family import Family
from nld_dask.features.finding.habits import Habits, Row
from nld_dask.pages.cards import card_of, showable

_STRONGEST, _OTHERS_A_SIDE = 5, 8
_CANDIDATES_EACH, _MOST_CANDIDATES = 8, 200


def reasons_of(
    explanation: Explanation, families: Mapping[str, Family], trees: int, quotes: bool
) -> dict[str, Any]:
    """The `strongest` reasons for the verdict, and for each side its `trees` and its `others`."""
    rows, kept = explanation.features.to_pylist(), explanation.text.documents.function_words
    sides = {
        "over": [row for row in rows if row["contribution"] > 0],
        "under": [row for row in rows[::-1] if row["contribution"] < 0],
    }

    def distinct(ranked: Sequence[Row], most: int, examples: int) -> list[dict[str, Any]]:
        shown = (
            row
            for row in ranked[:_MOST_CANDIDATES]
            if showable(families[row["family"]], row["feature"], kept, quotes)
        )
        candidates = list(islice(shown, _CANDIDATES_EACH * most))
        habits = Habits(explanation.text, families, candidates)
        return [
            card_of(row, families[row["family"]], habits.examples(row, None, examples * quotes))
            for row in islice(habits.distinct(candidates), most)
        ]

    reasons: dict[str, Any] = {"strongest": distinct(sides["over"], _STRONGEST, 1)}
    for kind, most, examples in ("trees", trees, 2), ("others", _OTHERS_A_SIDE, 1):
        wanted = {name for name in families if families[name].names_fragments == (kind == "trees")}
        reasons[kind] = {
            side: cards
            for side, ranked in sides.items()
            if (
                cards := distinct(
                    [row for row in ranked if row["family"] in wanted], most, examples
                )
            )
        }
    return reasons
