"""A text as its explanation shows it: sentences shaded by evidence, and its strongest passages."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nld_dask.analyses.classify.explanation.contributions import Explanation
from nld_dask.analyses.classify.explanation.reasons import FeatureNames
from nld_dask.base.arrays import Floats
from nld_dask.base.names import clip
from nld_dask.features.matches import Matches
from nld_dask.pages.page import signed

_LONG_TEXT, _PASSAGE, _PASSAGES_FOR, _PASSAGES_AGAINST = 50, 5, 3, 2
_LONGEST_OPENING, _LONGEST_SENTENCE, _LONGEST_READING = 500, 2000, 240
_REASONS_FOR, _REASONS_AGAINST, _MOST_MARKED = 3, 2, 8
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
    explanation: Explanation, names: FeatureNames, most_sentences: int, most_characters: int
) -> ShadedText:
    """A text's strongest passages, and as much of its opening as there is room for."""
    values, numbers = explanation.by_sentence, explanation.text.numbers
    texts = explanation.text.documents.texts
    starts = _strongest_starts(values) if len(values) > _LONG_TEXT else []
    in_passages = (row for start in starts for row in range(start, start + _PASSAGE))
    wanted = list(dict.fromkeys(chain(in_passages, range(min(len(values), _LONGEST_OPENING)))))
    sizes = np.cumsum([min(len(texts[row]), _LONGEST_SENTENCE) for row in wanted])
    rows = sorted(wanted[: min(most_sentences, int(np.searchsorted(sizes, most_characters)) + 1)])
    reasons = [list(_reasons_in(explanation, names, row)) for row in rows]
    columns = sorted({column for of_sentence in reasons for column, _ in of_sentence})
    index = {column: at for at, column in enumerate(columns)}
    marks = _Marks(explanation, names, rows, columns if names.quotes else [])
    deepest, sentences = np.quantile(abs(values), 0.95) or 1, []
    for at, row in enumerate(rows):
        text = " ".join(texts[row].split())
        text = text[:_LONGEST_SENTENCE] + "…" * (len(text) > _LONGEST_SENTENCE)
        side = clip(explanation.verdict["label" if values[row] >= 0 else "runner_up"], 30)
        sentences.append(
            {
                "number": numbers[row],
                "text": text if names.quotes else f"[{numbers[row]}]",
                "skipped": row - rows[at - 1] - 1 if at else row,
                "ends_paragraph": names.quotes and "\n" in texts[row][len(texts[row].rstrip()) :],
                "value": values[row],
                "shade": _DEEPEST_SHADE * min(abs(values[row]) / deepest, 1),
                "title": f"Sentence {numbers[row]}: {_signed_share(values[row])}, for {side}",
                "why": [
                    [_signed_share(share), index[column], marks.of(at, column)]
                    for column, share in reasons[at]
                ],
            }
        )
    passages = [
        Passage(
            int(numbers[start]),
            int(numbers[start + _PASSAGE - 1]),
            _signed_share(total := float(values[start : start + _PASSAGE].sum())),
            total > 0,
            " ".join("".join(texts[start : start + _PASSAGE]).split()) if names.quotes else "",
        )
        for start in starts
        if start in rows
    ]
    readings = [clip(names.reading(column), _LONGEST_READING) for column in columns]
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


def _reasons_in(
    explanation: Explanation, names: FeatureNames, row: int
) -> Iterator[tuple[int, float]]:
    """The columns and shares of a sentence's strongest features, those on its own side first."""
    entries = slice(*explanation.shares.indptr[row : row + 2])
    shares, columns = explanation.shares.data[entries], explanation.shares.indices[entries]
    leaning = shares if shares.sum() >= 0 else -shares
    order = np.argsort(-leaning, kind="stable")
    with_it, against = order[leaning[order] > 0], order[leaning[order] < 0][::-1]
    for at in (*with_it[:_REASONS_FOR], *against[:_REASONS_AGAINST]):
        if names.of(columns[at]):
            yield int(columns[at]), float(shares[at])


def _signed_share(value: float) -> str:
    """Small shares get more decimals, since in a long text every sentence's share is small."""
    return signed(value, 3 if abs(value) >= 0.005 else 5)


class _Marks:
    """Where the features in some columns lie in the sentences of some rows."""

    def __init__(
        self,
        explanation: Explanation,
        names: FeatureNames,
        rows: Sequence[int],
        columns: Sequence[int],
    ) -> None:
        sentences = explanation.text.documents.by_sentence().take(rows)
        self._found: dict[int, tuple[Matches, int]] = {}
        for name, family in names.families.items():
            if wanted := [column for column in columns if names.rows[column]["family"] == name]:
                matches = family.find(sentences, [names.rows[at]["feature"] for at in wanted])
                self._found |= {column: (matches, at) for at, column in enumerate(wanted)}

    def of(self, sentence: int, column: int) -> list[tuple[int, int]]:
        """Spans of characters, in the sentence with its white space made single spaces."""
        if column not in self._found:
            return []
        matches, feature = self._found[column]
        first, stop = np.searchsorted(matches.sentence, [sentence, sentence + 1])
        spans = set()
        for match in first + np.flatnonzero(matches.feature[first:stop] == feature)[:_MOST_MARKED]:
            excerpt = matches.excerpt(int(match))
            start = len(excerpt.before)
            for text, mark in excerpt.match:
                if mark and start + len(text) <= _LONGEST_SENTENCE:
                    spans.add((start, start + len(text)))
                start += len(text)
        return sorted(spans)
