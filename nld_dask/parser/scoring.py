"""Labelled bracket F1, as evalb reckons it with Collins's settings."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from nld_dask.base.errors import NldError
from nld_dask.parser.bracketing import Bracket, Bracketing

_PUNCTUATION = {",", ".", ":", "``", "''"}
_SAME_AS = {"PRT": "ADVP"}


class BracketScore(NamedTuple):
    """Fractions, over all brackets or words of all sentences."""

    precision: float
    recall: float
    f1: float
    tag_accuracy: float


def bracket_score(gold: Iterable[Bracketing], predicted: Iterable[Bracketing]) -> BracketScore:
    """Score trees of the same tokens. Punctuation, by its gold tag, and the root do not count."""
    matched = wanted = given = words = right_tags = 0
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True), 1):
        if len(truth.words) != len(guess.words):
            raise NldError(f"Tree {number} has other tokens than its gold tree: parse gold tokens.")
        counts = [tag not in _PUNCTUATION for tag in truth.tags]
        place = list(accumulate(counts, initial=0))
        true_brackets, guessed_brackets = _counted(truth, place), _counted(guess, place)
        matched += (true_brackets & guessed_brackets).total()
        wanted += true_brackets.total()
        given += guessed_brackets.total()
        words += place[-1]
        right_tags += sum(
            c and a == b for c, a, b in zip(counts, truth.tags, guess.tags, strict=True)
        )
    return BracketScore(
        matched / max(given, 1),
        matched / max(wanted, 1),
        2 * matched / max(given + wanted, 1),
        right_tags / max(words, 1),
    )


def _counted(tree: Bracketing, place: list[int]) -> Counter[Bracket]:
    return Counter(
        Bracket(place[start], place[stop], _SAME_AS.get(label, label))
        for start, stop, label in tree.brackets
        if place[start] < place[stop]
    )
