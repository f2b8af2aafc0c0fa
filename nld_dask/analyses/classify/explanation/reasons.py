"""The features that count most in a verdict, in words and with examples."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from scipy.sparse import csc_array

from nld_dask.analyses.classify.explanation.contributions import Explanation
from nld_dask.features.family import Family
from nld_dask.features.finding.examples import Example, Examples
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.matches import Excerpt
from nld_dask.pages.cards import fragment_of, showable
from nld_dask.stats.repeats import in_same_places, without_repeats
from nld_dask.syntax.notation.fragment import Fragment

_STRONGEST, _STRONGEST_CANDIDATES, _OCCURRENCES_COMPARED = 5, 60, 8
_MOST_CANDIDATES = 200


class Reason(NamedTuple):
    family: str
    feature: str
    reading: str
    times: int
    is_scarce: bool
    """True if it counts because the text has less of it than the training texts have."""
    contribution: float
    fragment: Fragment | None
    examples: list[Example]
    remark: str
    """What there is to say of the word in the first example."""


class FeatureNames:
    """The features of an explanation as a page writes them."""

    def __init__(
        self, explanation: Explanation, families: Mapping[str, Family], quotes: bool
    ) -> None:
        self.rows = explanation.features.to_pylist()
        self.families, self.quotes = families, quotes
        self._kept = explanation.text.documents.function_words
        self._written: dict[int, str | None] = {}
        self._readings: dict[int, str] = {}

    def of(self, column: int) -> str | None:
        """The name of the feature in a column, or None if it may not be shown."""
        if column not in self._written:
            family, name = self.families[self.rows[column]["family"]], self.rows[column]["feature"]
            self._written[column] = None
            if showable(family, name, self._kept, self.quotes):
                self._written[column] = str(Fragment(name)) if family.names_fragments else name
        return self._written[column]

    def reading(self, column: int) -> str:
        if column not in self._readings:
            family, name = self.families[self.rows[column]["family"]], self.rows[column]["feature"]
            self._readings[column] = family.describe(name)
        return self._readings[column]

    def reason(self, column: int, examples: list[Example]) -> Reason:
        row = self.rows[column]
        family, name = row["family"], row["feature"]
        return Reason(
            family,
            name,
            self.reading(column),
            row["count"],
            row["value"] < 0,
            row["contribution"],
            fragment_of(self.families[family], name),
            examples if self.quotes else [],
            self.remark(column, examples[0].excerpt.matched) if self.quotes and examples else "",
        )

    def remark(self, column: int, marked: str) -> str:
        return self.families[self.rows[column]["family"]].remark(marked)

    def finders(self, text: Subcorpus, columns: Iterable[int]) -> dict[str, Examples]:
        """For each family whose features lie in sentences, the examples of those in `columns`."""
        features: dict[str, list[str]] = {}
        for column in columns:
            features.setdefault(self.rows[column]["family"], []).append(
                self.rows[column]["feature"]
            )
        return {
            name: Examples(text, self.families[name], names)
            for name, names in features.items()
            if not self.families[name].measures
        }


def reasons_by_side(
    explanation: Explanation, names: FeatureNames, most: int, *, drawn: bool
) -> dict[str, list[Reason]]:
    """The strongest features for and against the verdict: fragments if `drawn`, else the rest."""
    rows, families = names.rows, names.families
    wanted = [at for at, row in enumerate(rows) if families[row["family"]].names_fragments == drawn]
    sides = {
        "over": [at for at in wanted[:_MOST_CANDIDATES] if rows[at]["contribution"] > 0],
        "under": [
            at for at in wanted[: -_MOST_CANDIDATES - 1 : -1] if rows[at]["contribution"] < 0
        ],
    }
    by_feature = explanation.shares.tocsc()
    chosen = {
        side: _without_repeats(filter(names.of, some), by_feature, most)
        for side, some in sides.items()
    }
    quoted = (at for some in chosen.values() for at in some if names.quotes)
    finders = names.finders(explanation.text, quoted)

    def reason(column: int) -> Reason:
        finder, name = finders.get(rows[column]["family"]), rows[column]["feature"]
        return names.reason(column, finder.of(name, None, 2 if drawn else 1) if finder else [])

    return {side: [reason(at) for at in some] for side, some in chosen.items() if some}


def strongest_reasons(explanation: Explanation, names: FeatureNames) -> list[Reason]:
    """The strongest features of any family for the verdict, each resting on words of its own.

    One misspelt word is several features, and would otherwise fill the list.
    """
    rows = names.rows[:_MOST_CANDIDATES]
    shown = (at for at, row in enumerate(rows) if row["contribution"] > 0 and names.of(at))
    columns = _without_repeats(shown, explanation.shares.tocsc(), _STRONGEST_CANDIDATES)
    finders = names.finders(explanation.text, columns)
    reasons: list[Reason] = []
    seen: set[str] = set()
    for column in columns:
        finder, name = finders.get(rows[column]["family"]), rows[column]["feature"]
        examples = finder.of(name, None, _OCCURRENCES_COMPARED) if finder else []
        fresh = [example for example in examples if _marked_words(example.excerpt) not in seen]
        if 2 * len(fresh) >= len(examples):
            reasons.append(names.reason(column, fresh[:1]))
            seen.update(
                _marked_words(example.excerpt) for example in examples if example.excerpt.match
            )
        if len(reasons) == _STRONGEST:
            break
    return reasons


def _marked_words(excerpt: Excerpt) -> str:
    """The words of a match, whole even if it takes in only some of their letters."""
    matched = excerpt.matched
    head = re.split(r"\W", excerpt.before)[-1] if matched[:1].isalnum() else ""
    tail = re.split(r"\W", excerpt.after)[0] if matched[-1:].isalnum() else ""
    words = f"{head}{matched}{tail}".strip().lower()
    return " ".join(re.findall(r"\w+", words)) or words


def _without_repeats(columns: Iterable[int], shares: csc_array, most: int) -> list[int]:
    """The first features, less any that lies in much the same sentences as an earlier one."""

    @cache
    def places(column: int) -> set[int]:
        return set(shares.indices[slice(*shares.indptr[column : column + 2])].tolist())

    def repeats(column: int, earlier: int) -> bool:
        # Two features that share a single sentence need have nothing else in common.
        return len(places(column)) > 1 and in_same_places(places(column), places(earlier))

    return list(islice(without_repeats(columns, repeats), most))
