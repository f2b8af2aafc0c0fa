"""The sentences that hold a fragment or another feature, and its rate in each label."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Ints, rows_of_runs, run_of_each, table_of
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.queries import Query
from nld_dask.features.matches import Excerpt
from nld_dask.stats.shuffles import seeded_ranks


class Subcorpus(NamedTuple):
    """Parsed documents, with what is needed to cite their sentences."""

    documents: ParsedDocuments
    about: pa.Table
    """Each document's row of `documents.parquet`."""
    numbers: Ints
    """Each sentence's number in its text."""
    is_whole: bool = True
    """False if sentences were left out at random to keep within a cap."""

    def take(self, rows: Ints) -> "Subcorpus":
        sentences, _ = rows_of_runs(self.documents.starts, rows)
        return Subcorpus(
            self.documents.take(rows), self.about.take(rows), self.numbers[sentences], self.is_whole
        )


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
        **dict.fromkeys(("before", "match", "after", "level", "topic"), pa.string()),
    }
)


class Line(NamedTuple):
    label: str | None
    text_id: str
    document: str
    sentence: int
    excerpt: Excerpt
    level: str | None
    topic: str | None


class Concordance(NamedTuple):
    query: Query | TregexQuery
    rates: pa.Table
    """With the schema `RATES`, highest first. Rates are per 1,000 words; writers are units."""
    lines: list[Line]

    def line_table(self) -> pa.Table:
        rows = [
            (*where, it.before, it.matched, it.after, level, topic)
            for *where, it, level, topic in self.lines
        ]
        return table_of(rows, LINES)


class _Stratum(NamedTuple):
    """The documents that one row of the rates sums up."""

    label: str | None
    held_out: bool


def concordance(
    query: Query | TregexQuery, parts: Iterable[Subcorpus], limit: int | None = None, seed: int = 0
) -> Concordance:
    """All the matches in order, or a seeded sample of `limit`, spread over labels and writers."""
    uses: dict[_Stratum, Counter[str]] = {}
    words: Counter[_Stratum] = Counter()
    lines: list[Line] = []
    candidates: list[_Candidate] = []
    for part in parts:
        matches, counts = query.find(part.documents)
        about = part.about.to_pylist()
        for row, count in zip(about, counts.tolist(), strict=True):
            stratum = _Stratum(row["label"], row["held_out"])
            uses.setdefault(stratum, Counter())[row["unit"]] += count
            words[stratum] += max(row["words"], 1)
        document = run_of_each(part.documents.starts)[matches.sentence]
        chosen: Iterable[int] = range(len(document))
        if limit is not None:
            candidates += (sampled := _candidates(document, about, limit, seed))
            chosen = [candidate.match for candidate in sampled]
        for match in chosen:
            row, number = about[document[match]], int(part.numbers[matches.sentence[match]])
            where = row["label"], row["text_id"], row["id"], number
            lines.append(Line(*where, matches.excerpt(match), row["level"], row["topic"]))
    rates = _rates(uses, words)
    if limit is not None:
        lines = _dealt([lines[at] for at in _sample(candidates, limit, seed)], rates, limit, seed)
    return Concordance(query, rates, lines)


def _rates(uses: Mapping[_Stratum, Counter[str]], words: Mapping[_Stratum, int]) -> pa.Table:
    """The table of rates, given the number of matches in each unit of each stratum."""
    rate = {stratum: 1000 * by_unit.total() / words[stratum] for stratum, by_unit in uses.items()}
    rows = []
    for stratum in sorted(
        uses, key=lambda it: (it.held_out, it.label is None, -rate[it], it.label)
    ):
        counts = list(uses[stratum].values())
        users = len(counts) - counts.count(0)
        rows.append((*stratum, sum(counts), rate[stratum], users, len(counts), words[stratum]))
    return table_of(rows, RATES)


class _Candidate(NamedTuple):
    """A match that may be among the lines shown."""

    turn: int
    """How many other matches of its text would be shown before it."""
    text_id: str
    unit: str
    label: str | None
    match: int


def _candidates(
    document: Ints, about: Sequence[Mapping[str, Any]], limit: int, seed: int
) -> list[_Candidate]:
    """Up to `limit` matches of each label, given the document of each of a part's matches."""
    is_new_text = [a["text_id"] != b["text_id"] for a, b in itertools.pairwise(about)]
    text = np.cumsum([0, *is_new_text])[document]
    _, firsts, counts = np.unique(text, return_index=True, return_counts=True)
    rows = [about[at] for at in document[firsts]]
    texts_of_unit = Counter((row["label"], row["unit"]) for row in rows)
    units_of_label = Counter(label for label, _ in texts_of_unit)
    candidates = []
    for row, first, count in zip(rows, firsts.tolist(), counts.tolist(), strict=True):
        # Every other writer, and every other text of this one, comes before a text's second match.
        others = units_of_label[row["label"]] + texts_of_unit[row["label"], row["unit"]] - 2
        wanted = min(count, max(limit - others, 1))
        drawn = _drawn(count, wanted, f"{seed} {row['text_id']}")
        candidates += [
            _Candidate(turn, row["text_id"], row["unit"], row["label"], first + at)
            for turn, at in enumerate(drawn)
        ]
    return [candidates[at] for at in _sample(candidates, limit, seed)]


def _drawn(count: int, wanted: int, seed: str) -> list[int]:
    """The start of a seeded shuffle of `range(count)`, which is the same however much is wanted."""
    random, drawn = Random(seed), dict[int, None]()
    while len(drawn) < wanted:
        drawn[random.randrange(count)] = None
    return list(drawn)


def _sample(candidates: Sequence[_Candidate], limit: int, seed: int) -> list[int]:
    """The places of up to `limit` candidates of each label, in the order in which to show them.

    Writers take turns in a seeded order, and so do each writer's texts. A sample of the samples of
    a corpus's parts is the sample of the whole, so the partitioning leaves no trace.
    """
    text_ranks = _ranks([candidate.text_id for candidate in candidates], f"texts {seed}")
    unit_ranks = _ranks([candidate.unit for candidate in candidates], f"units {seed}")
    turns_in_text = np.array([candidate.turn for candidate in candidates])
    order = np.lexsort((text_ranks, turns_in_text)).tolist()
    turns = _turns((candidates[at].label, candidates[at].unit) for at in order)
    order = [order[at] for at in np.lexsort((unit_ranks[order], np.array(turns)))]
    places = _turns(candidates[at].label for at in order)
    return [at for at, place in zip(order, places, strict=True) if place < limit]


def _ranks(names: Sequence[str], seed: str) -> Ints:
    """The place of each name in a shuffle of the distinct names."""
    distinct, of_name = np.unique(np.array(names, object), return_inverse=True)
    return seeded_ranks(distinct.tolist(), seed)[of_name]


def _turns(keys: Iterable[Hashable]) -> list[int]:
    """How many times each key has come before."""
    counters: defaultdict[Hashable, Iterator[int]] = defaultdict(itertools.count)
    return [next(counters[key]) for key in keys]


def _dealt(lines: Sequence[Line], rates: pa.Table, limit: int, seed: int) -> list[Line]:
    """Choose `limit` lines, one from each label in a seeded turn, and order them by rate."""
    order = list(dict.fromkeys(rates["label"].to_pylist()))
    shuffled = np.argsort(seeded_ranks(order, f"labels {seed}"))
    by_label: dict[str | None, list[Line]] = {order[at]: [] for at in shuffled}
    for line in lines:
        by_label[line.label].append(line)
    turns = itertools.zip_longest(*by_label.values())
    dealt = [line for turn in turns for line in turn if line][:limit]
    return sorted(dealt, key=lambda line: order.index(line.label))
