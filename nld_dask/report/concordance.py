"""The sentences that hold a fragment or another feature, and its rate in each label."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.arrays import Ints, as_strings, run_of_each
from nld_dask.features.family import Family, ParsedDocuments
from nld_dask.report.fragment import Fragment
from nld_dask.report.matches import Excerpt, FragmentMatches, Matches, matches_of
from nld_dask.trees import MASK
from nld_dask.trees.transforms import masked_word

RATES = pa.schema(
    {
        "label": pa.string(),
        "held_out": pa.bool_(),
        "count": pa.int64(),
        "rate": pa.float64(),
        **dict.fromkeys(("users", "writers", "words"), pa.int64()),
    }
)
LINES = pa.schema(
    {
        **dict.fromkeys(("label", "text_id", "document"), pa.string()),
        "sentence": pa.int64(),
        **dict.fromkeys(("before", "match", "after"), pa.string()),
    }
)
# Our CSV files put an apostrophe before a cell that a spreadsheet would run.
APOSTROPHE = re.compile(r"^'(?=\s*[-=+@])")


class FragmentQuery(NamedTuple):
    fragment: Fragment
    kept: frozenset[str] | None
    """The words that masking keeps, or none to search the trees as they are."""

    @classmethod
    def of(cls, fragment: Fragment, function_words: frozenset[str], mask: bool) -> "FragmentQuery":
        """`mask` settles it where the fragment could be from either kind of tree."""
        if MASK in fragment.words:
            named = {word.lower() for word in fragment.words if word != MASK}
            unmasked = {word for word in named if masked_word(word, function_words) == MASK}
            lowered = Fragment(_lowered(fragment.binarised))
            return cls(lowered, function_words | unmasked)
        is_masked = mask and fragment.words and fragment.survives_masking(function_words)
        return cls(fragment, function_words if is_masked else None)

    def __str__(self) -> str:
        return str(self.fragment)

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        matches = FragmentMatches(documents, [self.fragment], self.kept)
        return matches, np.diff(np.searchsorted(matches.sentence, documents.starts))


class FeatureQuery(NamedTuple):
    name: str
    family: Family

    def __str__(self) -> str:
        return self.name

    def find(self, documents: ParsedDocuments) -> tuple[Matches, Ints]:
        # An n-gram that straddles two sentences counts, though neither of them holds it.
        counts = self.family.transform(documents, as_strings([self.name])).matrix
        totals = counts.toarray()[:, 0].round().astype(np.int64)
        return matches_of(documents, self.family, [self.name]), totals


Query = FragmentQuery | FeatureQuery


class Part(NamedTuple):
    """Some documents of a corpus."""

    documents: ParsedDocuments
    about: pa.Table
    """Each one's `id`, `text_id`, `label`, `unit`, `held_out` and `words`."""
    numbers: Ints
    """Each sentence's number in its text."""


class Line(NamedTuple):
    label: str | None
    text_id: str
    document: str
    sentence: int
    excerpt: Excerpt


class Concordance(NamedTuple):
    query: Query
    rates: pa.Table
    """With the schema `RATES`, highest first. Rates are per 1,000 words; writers are units."""
    lines: list[Line]

    def line_table(self) -> pa.Table:
        rows = [
            (*line[:4], it.before, it.matched, it.after) for line in self.lines for it in line[4:]
        ]
        return pa.Table.from_pylist(
            [dict(zip(LINES.names, row, strict=True)) for row in rows], LINES
        )


def as_pasted(text: str) -> str:
    return APOSTROPHE.sub("", text.strip())


def concordance(query: Query, parts: Iterable[Part], limit: int | None = None) -> Concordance:
    """All the matches in order, or at most `limit` of them, spread over labels and texts."""
    totals: dict[tuple[str | None, bool], Counter[str]] = {}
    words: Counter[tuple[str | None, bool]] = Counter()
    ranked: list[tuple[int, Line]] = []
    for part in parts:
        matches, counts = query.find(part.documents)
        about = part.about.to_pylist()
        for row, count in zip(about, counts.tolist(), strict=True):
            key = row["label"], row["held_out"]
            totals.setdefault(key, Counter())[row["unit"]] += count
            words[key] += max(row["words"], 1)
        document = run_of_each(part.documents.starts)[matches.sentence]
        for turn, match in _chosen(document, about, limit):
            row, number = about[document[match]], int(part.numbers[matches.sentence[match]])
            line = Line(row["label"], row["text_id"], row["id"], number, matches.excerpt(match))
            ranked.append((turn, line))
    rows = [
        (*key, it.total(), 1000 * it.total() / words[key], len(+it), len(it), words[key])
        for key, it in totals.items()
    ]
    rows.sort(key=lambda row: (row[1], row[0] is None, -row[3], row[0] or ""))
    rates = pa.Table.from_pylist([dict(zip(RATES.names, row, strict=True)) for row in rows], RATES)
    lines = [line for _, line in ranked] if limit is None else _spread(ranked, rates, limit)
    return Concordance(query, rates, lines)


def _chosen(
    document: Ints, about: Sequence[Mapping[str, Any]], limit: int | None
) -> list[tuple[int, int]]:
    """Up to `limit` matches of each label, each with its turn: its place among its text's."""
    if limit is None:
        return [(0, match) for match in range(len(document))]
    text = np.cumsum([0, *(a["text_id"] != b["text_id"] for a, b in pairwise(about))])[document]
    turns = np.arange(len(text)) - np.searchsorted(text, text)
    chosen: list[tuple[int, int]] = []
    taken: Counter[str | None] = Counter()
    early = np.flatnonzero(turns < limit)
    for match in early[np.argsort(turns[early], kind="stable")].tolist():
        taken[label := about[document[match]]["label"]] += 1
        if taken[label] <= limit:
            chosen.append((int(turns[match]), match))
    return chosen


def _spread(ranked: Sequence[tuple[int, Line]], rates: pa.Table, limit: int) -> list[Line]:
    """Each label has a line in turn, starting with the one whose rate is highest."""
    order = list(dict.fromkeys(rates["label"].to_pylist()))
    by_label: dict[str | None, list[Line]] = {label: [] for label in order}
    for _, line in sorted(ranked, key=lambda item: item[0]):
        by_label[line.label].append(line)
    dealt = [line for turn in zip_longest(*by_label.values()) for line in turn if line][:limit]
    return sorted(dealt, key=lambda line: order.index(line.label))


def _lowered(brackets: str) -> str:
    """Masking lower-cases the words that it keeps."""
    return re.sub(
        r" [^\s()]+\)", lambda it: it[0] if it[0] == f" {MASK})" else it[0].lower(), brackets
    )
