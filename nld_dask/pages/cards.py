"""Each label's distinctive features, with their rates and the sentences that show them."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Floats
from nld_dask.base.names import shortened
from nld_dask.features.family import Family
from nld_dask.features.finding.examples import Example
from nld_dask.features.finding.habits import Habits, Row
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.syntax import trees
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees.transforms import masked_word, masks_by_tag

_MOST_CARDS, _MOST_NODES, _MOST_CHARACTERS = 200, 60, 600
_MOST_BARS, _HIGHEST_BARS, _LOWEST_BARS = 16, 7, 3
_EXAMPLES, _LONGEST_NAME = 3, 16


class Distinctive(NamedTuple):
    """The features of one family that labels over-use and under-use."""

    name: str
    family: Family
    transfer: pa.Table
    labels: Sequence[str]
    rates: Mapping[str, Floats]
    """For each feature, its rate in each of `labels`."""

    @property
    def noun(self) -> str:
        return self.family.noun


class Bar(NamedTuple):
    label: str
    name: str
    """The label, cut to fit."""
    rate: float
    share: float
    skipped: int
    """How many labels are left out just above it."""


Card = dict[str, Any]


def showable(family: Family, name: str, function_words: frozenset[str], quotes: bool) -> bool:
    """Whether a feature is small enough to draw and, without quotes, has only listed words."""
    if len(name) > _MOST_CHARACTERS or name.count("(") > _MOST_NODES:
        return False
    # A tagger takes some surnames for pronouns, so its word is not enough.
    by_tag = masks_by_tag(function_words)
    if quotes or (family.topic_blind and not (by_tag and family.needs_function_words)):
        return True
    listed = trees.function_words() if by_tag else function_words
    if family.names_fragments:
        return Fragment(name).survives_masking(listed)
    return family.topic_blind and all(
        word == masked_word(word, listed) for word in family.words_in(name)
    )


def fragment_of(family: Family, name: str) -> Fragment | None:
    """The tree to draw for a feature, if it is one."""
    return Fragment(name) if family.names_fragments else None


def card_of(row: Row, family: Family, examples: Sequence[Example] = ()) -> Card:
    """A row that names a feature, with all that a page shows of the feature."""
    return {
        **row,
        "reading": family.describe(row["feature"]),
        "is_named": family.noun == "construction",
        "fragment": fragment_of(family, row["feature"]),
        "examples": examples,
        "remark": family.remark(examples[0].excerpt.matched) if examples else "",
    }


def cards_of(
    distinctive: Distinctive, subcorpus: Subcorpus, quotes: bool
) -> dict[str, dict[str, list[Card]]]:
    """For each label, the cards of what it uses more (`over`) and less (`under`)."""
    family, labels = distinctive.family, distinctive.labels
    over = int(np.clip(_MOST_CARDS // len(labels), 3, 8))
    most = {"over": over, "under": math.ceil(over / 2)}
    lists = _candidates(distinctive, subcorpus.documents.function_words, quotes, most)
    habits = Habits(subcorpus, {distinctive.name: family}, chain(*lists.values()))
    cards: dict[str, dict[str, list[Card]]] = {}
    for (label, direction), rows in lists.items():
        # Each entry of a catalogue is a habit with a name of its own.
        for row in islice(rows if family.is_catalogue else habits.distinct(rows), most[direction]):
            # What a label lacks is shown in the texts that it is compared with.
            if direction == "over":
                sources = [label]
            elif row["against"] in labels:
                sources = [row["against"]]
            else:
                sources = [other for other in labels if other != label]
            card = card_of(row, family, habits.examples(row, sources, _EXAMPLES * quotes))
            bars = bars_of(labels, distinctive.rates[row["feature"]], {label, row["against"]})
            cards.setdefault(label, {}).setdefault(direction, []).append(card | {"bars": bars})
    return cards


def _candidates(
    distinctive: Distinctive, function_words: frozenset[str], quotes: bool, most: Mapping[str, int]
) -> dict[tuple[str, str], list[Row]]:
    """The first showable rows of each label and direction, with some to spare for repeats.

    A construction's name reads as a finding, so one that could be chance is not shown.
    """
    chosen: dict[tuple[str, str], list[Row]] = {}
    for row in distinctive.transfer.to_pylist():
        is_doubtful = distinctive.noun == "construction" and not row["significant"]
        if row["label"] in distinctive.labels and not is_doubtful:
            kept = chosen.setdefault((row["label"], row["direction"]), [])
            has_room = len(kept) < 2 * most[row["direction"]]
            if has_room and showable(distinctive.family, row["feature"], function_words, quotes):
                kept.append(row | {"family": distinctive.name})
    return chosen


def bars_of(
    labels: Sequence[str], rates: Floats, compared: set[str], *, by_rate: bool = True
) -> list[Bar]:
    """A bar for each label or, of many, for those at either end and those that are compared."""
    order = np.argsort(-rates, kind="stable").tolist() if by_rate else range(len(rates))
    bars, skipped = [], 0
    names = shortened(labels, _LONGEST_NAME)
    for rank, at in enumerate(order):
        at_an_end = rank < _HIGHEST_BARS or rank >= len(order) - _LOWEST_BARS
        if len(order) <= _MOST_BARS or at_an_end or labels[at] in compared:
            share = rates[at] / (rates.max() or 1)
            bars.append(Bar(labels[at], names[labels[at]], rates[at], share, skipped))
            skipped = 0
        else:
            skipped += 1
    return bars
