"""A text as its explanation shows it: sentences shaded by evidence, and its strongest passages."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from nld_dask.analyses.classify.explanation.contributions import Explanation
from nld_dask.base.arrays import Floats
from nld_dask.base.names import clip
from nld_dask.features.family import Family
from nld_dask.features.finding.habits import Characters, Habits
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages.cards import showable
from nld_dask.pages.page import signed

MOST_SENTENCES, _MOST_CHARACTERS = 3000, 400_000
_LONG_TEXT, _PASSAGE, _PASSAGES_FOR, _PASSAGES_AGAINST = 50, 5, 3, 2
_LONGEST_OPENING, _LONGEST_SENTENCE, _LONGEST_READING = 500, 2000, 240
_REASONS_FOR, _REASONS_AGAINST, _CANDIDATES = 3, 2, 8
_DEEPEST_SHADE = 0.55


class Passage(NamedTuple):
    first: int
    last: int
    """The numbers of its first and last sentences."""
    value: str
    is_for: bool
    opening: str


class ShadedText(NamedTuple):
    sentences: list[dict[str, Any]]
    passages: list[Passage]
    readings: list[str]
    """The sentences' reasons refer to these by index, since most recur."""


def shaded_text(
    explanation: Explanation, families: Mapping[str, Family], sharing: int, quotes: bool
) -> ShadedText:
    """A text's strongest passages, and its opening. So many texts are `sharing` the page's room."""
    most_sentences, most_characters = MOST_SENTENCES // sharing, _MOST_CHARACTERS // sharing
    values, numbers = explanation.by_sentence, explanation.text.numbers
    texts = explanation.text.documents.texts
    starts = _strongest_starts(values) if len(values) > _LONG_TEXT else []
    in_passages = (row for start in starts for row in range(start, start + _PASSAGE))
    wanted = list(dict.fromkeys(chain(in_passages, range(min(len(values), _LONGEST_OPENING)))))
    sizes = np.cumsum([min(len(texts[row]), _LONGEST_SENTENCE) for row in wanted])
    rows = sorted(wanted[: min(most_sentences, int(np.searchsorted(sizes, most_characters)) + 1)])
    reasons, readings = _reasons(explanation, families, rows, quotes)
    deepest, sentences = np.quantile(abs(values), 0.95) or 1, []
    for at, row in enumerate(rows):
        text = " ".join(texts[row].split())
        text = text[:_LONGEST_SENTENCE] + "…" * (len(text) > _LONGEST_SENTENCE)
        side = clip(explanation.verdict["label" if values[row] >= 0 else "runner_up"], 30)
        sentences.append(
            {
                "number": numbers[row],
                "text": text if quotes else f"[{numbers[row]}]",
                "skipped": row - rows[at - 1] - 1 if at else row,
                "ends_paragraph": quotes and "\n" in texts[row][len(texts[row].rstrip()) :],
                "value": values[row],
                "shade": _DEEPEST_SHADE * min(abs(values[row]) / deepest, 1),
                "title": f"Sentence {numbers[row]}: {_signed_share(values[row])}, for {side}",
                "why": reasons[at],
            }
        )
    passages = [
        Passage(
            int(numbers[start]),
            int(numbers[start + _PASSAGE - 1]),
            _signed_share(total := float(values[start : start + _PASSAGE].sum())),
            total > 0,
            " ".join("".join(texts[start : start + _PASSAGE]).split()) if quotes else "",
        )
        for start in starts
        if start in rows
    ]
    return ShadedText(sentences, passages, readings)


def _strongest_starts(values: Floats) -> list[int]:
    """Where the strongest passages for the verdict start, and then those against. None overlap."""
    sums, starts = np.convolve(values, np.ones(_PASSAGE), "valid"), []
    for sign in [1] * _PASSAGES_FOR + [-1] * _PASSAGES_AGAINST:
        start = int(np.argmax(sign * sums))
        if sign * sums[start] > 0:
            starts.append(start)
            sums[max(start - _PASSAGE + 1, 0) : start + _PASSAGE] = 0
    return starts


def _reasons(
    explanation: Explanation, families: Mapping[str, Family], sentences: list[int], quotes: bool
) -> tuple[list[list[Any]], list[str]]:
    """Each sentence's strongest features, as a share, an index into the readings, and marks."""
    rows, (documents, about, numbers, _) = explanation.features.to_pylist(), explanation.text
    sides = [list(_sides(explanation, sentence)) for sentence in sentences]
    shown = {
        at: rows[at]
        for at in sorted({column for side in chain(*sides) for column, _ in side})
        if showable(
            families[rows[at]["family"]], rows[at]["feature"], documents.function_words, quotes
        )
    }
    each = documents.by_sentence().take(sentences)
    subcorpus = Subcorpus(each, about.take([0] * len(sentences)), numbers[sentences])
    habits, readings = Habits(subcorpus, families, shown.values()), dict[str, int]()

    def distinct(sentence: int, side: list[tuple[int, float]]) -> Iterator[Any]:
        """Of features that rest mostly on the same words, only the strongest."""
        seen: list[set[Characters]] = []
        for row, share in ((shown[column], share) for column, share in side if column in shown):
            use = row["family"], row["feature"], sentence
            (_, spans), places = habits.marks(*use), habits.places(*use)
            if not any(2 * len(places & other) > min(len(places), len(other)) for other in seen):
                seen += [places] if spans else []
                is_named = families[row["family"]].is_catalogue
                reading = row["feature"] if is_named else habits.reading(row)
                index = readings.setdefault(clip(reading, _LONGEST_READING), len(readings))
                spans = [span for span in spans if quotes and span[1] <= _LONGEST_SENTENCE]
                yield _signed_share(share), index, spans

    reasons = [
        [
            *islice(distinct(at, with_it), _REASONS_FOR),
            *islice(distinct(at, against), _REASONS_AGAINST),
        ]
        for at, (with_it, against) in enumerate(sides)
    ]
    return reasons, list(readings)


def _sides(explanation: Explanation, sentence: int) -> Iterator[list[tuple[int, float]]]:
    """The columns and shares of a sentence's strongest features: on its own side, then against."""
    entries = slice(*explanation.shares.indptr[sentence : sentence + 2])
    shares, columns = explanation.shares.data[entries], explanation.shares.indices[entries]
    for sign in (1, -1) if shares.sum() >= 0 else (-1, 1):
        order = np.argsort(-sign * shares, kind="stable")[:_CANDIDATES]
        yield [(columns[at], shares[at]) for at in order if sign * shares[at] > 0]


def _signed_share(value: float) -> str:
    """Small shares get more decimals, since in a long text every sentence's share is small."""
    return signed(value, 3 if abs(value) >= 0.005 else 5)
