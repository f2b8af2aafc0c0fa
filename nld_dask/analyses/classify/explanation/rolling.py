"""The evidence along a whole text, as in rolling stylometry, for the head of an explanation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nld_dask.analyses.classify.doubts import has_probabilities
from nld_dask.analyses.classify.learning.segments import SentenceEvidence
from nld_dask.base.arrays import Floats, Ints
from nld_dask.base.names import NONE_OF_THESE
from nld_dask.features.passages import even_cuts

MOST_PLOTS = 12
# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
_NONE, _OTHER = "#3d444d", "#aab1bb"
_DASHES = ("", "7 3", "2 3", "9 3 2 3", "4 4", "1 4")
_WIDTH, _HEIGHT, _MOST_POINTS = 1000, 100, 400
_MOST_PASSAGES, _MOST_CHARACTERS, _MOST_SPEAKERS, _MOST_STRETCHES = 120, 900_000, 6, 200
_MOST_TOLD = 5
"""The most stretches that the opening sentence goes through."""


class Mark(NamedTuple):
    """An act, a scene or a speech, from sentence `first` up to `stop`."""

    kind: str
    name: str
    first: int
    stop: int


class RollingText(NamedTuple):
    name: str
    sentences: Sequence[str]
    numbers: Ints
    offsets: Ints
    """Where each sentence starts in the text as it was given, followed by the last one's end."""
    evidence: SentenceEvidence
    window: int
    stretches: Sequence[Mapping[str, Any]]
    """Its rows of `--segments`, if they were asked for."""
    marks: Sequence[Mark]


def rolling_plot(text: RollingText, plots: int, quotes: bool) -> dict[str, Any]:
    """What the template draws. The `plots` share a page's room. Places are in percent."""
    count, labels = len(text.sentences), text.evidence.labels
    centres = np.unique(np.linspace(0, count, _MOST_POINTS).round().astype(int))
    leads = _rolling(text, centres)
    wins = np.bincount(leads.argmax(axis=1), minlength=len(labels))
    named = np.isin(labels, [row["label"] for row in text.stretches])
    order = np.lexsort((-leads.mean(axis=0), -wins, ~named)).tolist()
    drawn = [at for at in order if labels[at] != NONE_OF_THESE][: len(_COLOURS)]
    colours = {labels[at]: colour for at, colour in zip(drawn, _COLOURS, strict=False)}
    if NONE_OF_THESE in labels:
        drawn, colours[NONE_OF_THESE] = [*drawn, labels.index(NONE_OF_THESE)], _NONE
    low, high = min(leads[:, drawn].min(), -1), max(leads[:, drawn].max(), 1)
    heights = _HEIGHT * (0.97 - 0.94 * (np.c_[leads, np.zeros(len(leads))] - low) / (high - low))
    places = _WIDTH * centres / count
    lines = [
        {
            "label": labels[at],
            "colour": colours[labels[at]],
            "dashes": dashes,
            "points": " ".join(map("{:.0f},{:.1f}".format, places, heights[:, at])),
        }
        for at, dashes in zip(drawn, _DASHES, strict=False)
    ]
    return {
        "name": text.name,
        "sentences": count,
        "window": min(text.window, count),
        "labels": len(labels),
        "lines": lines,
        "has_blanks": not text.evidence.scores.any(axis=1).all(),
        "low": low,
        "high": high,
        "zero": heights[0, -1],
        "stretches": [_stretch(text, row, colours) for row in text.stretches[:_MOST_STRETCHES]],
        "all_stretches": len(text.stretches),
        "most_told": _MOST_TOLD,
        "none": NONE_OF_THESE,
        "passages": _passages(text, _MOST_CHARACTERS // plots, quotes),
        "lanes": _lanes(text.marks, count, quotes),
    }


def _rolling(text: RollingText, centres: Ints) -> Floats:
    """For a window about each centre, each label's log odds against the labels' mean."""
    scores, shares, labels = text.evidence
    scores = scores - scores[:, : len(labels) - (NONE_OF_THESE in labels)].mean(axis=1)[:, None]
    sums = np.cumsum(np.vstack([np.zeros(len(labels) + 1), np.c_[scores, shares]]), axis=0)
    firsts = (centres - text.window // 2).clip(0, max(len(scores) - text.window, 0))
    within = sums[np.minimum(firsts + text.window, len(scores))] - sums[firsts]
    return np.asarray(within[:, :-1] / within[:, -1:])


def _span(first: int, stop: int, count: int) -> dict[str, float]:
    return {"left": round(100 * first / count, 2), "width": round(100 * (stop - first) / count, 2)}


def _passage_bounds(count: int, window: int) -> Ints:
    return even_cuts(np.array([0, count]), np.clip([2 * count // window], 1, _MOST_PASSAGES))


def _stretch(
    text: RollingText, row: Mapping[str, Any], colours: Mapping[str, str]
) -> dict[str, Any]:
    count = len(text.sentences)
    first, last = np.searchsorted(text.numbers, [row["first_sentence"], row["last_sentence"]])
    low, high = np.searchsorted(text.offsets[:-1], [row["start_low"], row["start_high"]])
    return {
        "row": row,
        "colour": colours.get(row["label"], _OTHER),
        "has_probabilities": has_probabilities(row),
        "doubt": _span(low, high, count) if first else None,
        "between": (text.numbers[low], text.numbers[high]),
        "passage": int(np.searchsorted(_passage_bounds(count, text.window), first, "right")),
        **_span(first, last + 1, count),
    }


def _passages(text: RollingText, room: int, quotes: bool) -> list[dict[str, Any]]:
    """The parts of the text that a click can lead to. Each may show only its opening."""
    count, passages = len(text.sentences), []
    bounds = _passage_bounds(count, text.window)
    leads, most = _rolling(text, (bounds[:-1] + bounds[1:]) // 2), room // (len(bounds) - 1)
    changes = {row["first_sentence"]: row["label"] for row in text.stretches[1:]}
    for at, (first, stop) in enumerate(pairwise(bounds.tolist())):
        parts, used = [], 0
        for number, sentence in zip(
            text.numbers[first:stop], text.sentences[first:stop], strict=True
        ):
            # The first words after a change are shown even where the room is used up.
            if quotes and (used < most or number in changes):
                parts.append(
                    {"text": sentence[:most], "change": changes.get(number), "gap": used >= most}
                )
            used += len(sentence)
        passages.append(
            {
                "numbers": (text.numbers[first], text.numbers[stop - 1]),
                "offsets": (text.offsets[first], text.offsets[stop]),
                "leader": text.evidence.labels[leads[at].argmax()],
                "where": [
                    mark
                    for mark in text.marks
                    if mark.kind == "scene" and mark.first <= first < mark.stop
                ],
                "parts": parts,
                "is_cut": used > most,
                **_span(first, stop, count),
            }
        )
    return passages


def _lanes(marks: Sequence[Mark], count: int, quotes: bool) -> list[dict[str, Any]]:
    """A row for the acts, one for the scenes, and one for each of the main speakers."""
    lanes = []
    for kind in ("act", "scene"):
        of_kind = [mark for mark in marks if mark.kind == kind]
        spans = [
            {"name": mark.name if quotes else at, **_span(mark.first, mark.stop, count)}
            for at, mark in enumerate(of_kind, 1)
        ]
        lanes += [{"title": f"{kind.title()}s", "kind": "parts", "spans": spans}] * bool(of_kind)
    speeches, sizes = [mark for mark in marks if mark.kind == "speaker"], Counter[str]()
    for speech in speeches:
        sizes[speech.name] += speech.stop - speech.first
    for at, (name, _) in enumerate(sizes.most_common(_MOST_SPEAKERS), 1):
        spans = [
            {"name": "", **_span(speech.first, speech.stop, count)}
            for speech in speeches
            if speech.name == name
        ]
        lanes.append(
            {"title": name if quotes else f"Speaker {at}", "kind": "speeches", "spans": spans}
        )
    return lanes
