"""One pass over a source for some queries: their counts, the lines to show, and their fillers."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from nld_dask.analyses.search.fillers import FillerKind, Tally, ranked, tally_of
from nld_dask.analyses.search.source import Source
from nld_dask.base.arrays import Flags, Ints, as_column, as_strings, offsets_of, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.query import Hint, Query
from nld_dask.features.matches import Excerpt
from nld_dask.features.tokens import Extents

Item = TypeVar("Item")
Order = Literal["random", "left", "match", "right"]

_SORTED_WORDS = 3


class View(NamedTuple):
    """What is wanted of a search."""

    rows: Flags
    """The documents to search."""
    limit: int | None = None
    sort: Order = "random"
    seed: int = 0
    context: int = 0
    by: str = "label"
    fillers: FillerKind | None = None
    node: str | None = None


class Line(NamedTuple):
    document: int
    """Its row among the source's documents."""
    sentence: int
    """The sentence's place in its partition."""
    number: int
    """The sentence's number in its text."""
    excerpt: Excerpt
    corrected: str | None = None
    """The sentence as it was corrected, in a corpus that says."""

    @property
    def correction(self) -> str | None:
        """The corrected sentence, if it differs."""
        whole = self.excerpt.before + self.excerpt.matched + self.excerpt.after
        return self.corrected if self.corrected and self.corrected not in whole else None


class Concordance(NamedTuple):
    query: Query
    counts: Ints
    """The matches in each document."""
    lines: list[Line]
    fillers: pa.Table | None
    hints: list[Hint]


@dataclass
class _Gathered:
    """What the pass has learnt of one query. A match is known by its document and its index."""

    query: Query
    filling: Query
    counts: list[Ints] = field(default_factory=list)
    bounds: list[Ints] = field(default_factory=list)
    """For each document, the index of its first match in the partition, and the index after."""
    leading: list[tuple[list[str], int, int]] = field(default_factory=list)
    """The matches that sort first in each partition, after their words."""
    tallies: list[Tally] = field(default_factory=list)


def concordances(
    source: Source, queries: Sequence[Query], view: View, check: Callable[[], None] = lambda: None
) -> list[Concordance]:
    """`check` is called between partitions, and may raise an error to stop the search."""
    if view.node is not None and any(query.kind != "tregex" for query in queries):
        raise NldError("only a Tregex pattern has named nodes, as in 'NP < JJ=adjective'")
    every = [
        _Gathered(query, query if view.node is None else TregexQuery(query.text, view.node))
        for query in queries
    ]
    for part in range(len(source.partitions)):
        for gathered in every:
            check()
            _gather(source, part, view, gathered)

    chosen = [_chosen(source, view, gathered) for gathered in every]
    wanted: dict[int, list[tuple[Query, int, int]]] = defaultdict(list)
    for query, matches in zip(queries, chosen, strict=True):
        for document, match in matches:
            wanted[source.part_of(document)].append((query, document, match))
    lines: dict[tuple[Query, int, int], Line] = {}
    for part in sorted(wanted, reverse=True):  # The last partitions are still in memory.
        check()
        lines |= {key: _line(source, part, *key, view.context) for key in wanted[part]}

    found = []
    for query, gathered, matches in zip(queries, every, chosen, strict=True):
        counts = np.concatenate(gathered.counts) * view.rows
        hints = list(dict.fromkeys(query.hints(source.vocabulary, bool(counts.any()))))
        if not counts.any() and (mistakes := [hint for hint in hints if hint.is_mistake]):
            raise NldError(f"{str(query)[:80]!r} cannot match: {mistakes[0].message}")
        fillers = ranked(gathered.tallies) if view.fillers else None
        shown = [lines[query, document, match] for document, match in matches]
        found.append(Concordance(query, counts, shown, fillers, hints))
    return found


def _gather(source: Source, part: int, view: View, gathered: _Gathered) -> None:
    partition, matches = source.partitions[part], source.matches(gathered.query, part)
    starts = source.part(part).documents.starts
    bounds = np.searchsorted(matches.sentence, starts.astype(matches.sentence.dtype))
    gathered.counts.append(matches.by_document())
    gathered.bounds.append(np.column_stack([bounds[:-1], bounds[1:]]))
    rows = view.rows[partition.first : partition.stop]
    if view.sort != "random" and view.limit != 0:
        document = run_of_each(bounds)
        kept = np.flatnonzero(rows[document])
        for words, match in _first_in_order(matches.extents(), matches.sentence, kept, view):
            gathered.leading.append((words, partition.first + int(document[match]), match))
    if view.fillers:
        if gathered.filling is not gathered.query:
            matches = gathered.filling.find(source.part(part).documents)
        sentences = np.repeat(rows, np.diff(starts))
        gathered.tallies.append(
            tally_of(matches.fillers(), sentences, view.fillers, source.language)
        )


def _first_in_order(
    extents: Extents, sentence: Ints, kept: Ints, view: View
) -> Iterator[tuple[list[str], int]]:
    """The matches that sort first, with the words that they sort by, the nearest first."""
    tokens, first, stop = extents
    start, step = {"left": (first - 1, -1), "match": (first, 1), "right": (stop, 1)}[view.sort]
    keys: list[Ints] = []
    # Each word narrows down the matches that can still be among the first.
    rank = np.zeros(len(kept), np.int64)
    for distance in range(_SORTED_WORDS):
        at, row = start[kept] + step * distance, sentence[kept]
        is_there = (at >= tokens.bounds[row]) & (at < tokens.bounds[1:][row])
        symbol = np.where(is_there, tokens.symbols.take(at, mode="clip").astype(np.int64) + 1, 0)
        rank, keys = rank * (len(tokens.names) + 1) + symbol, [*keys, symbol]
        if view.limit is not None and len(kept) > view.limit:
            is_early = rank <= np.partition(rank, view.limit)[view.limit]
            kept, rank, keys = kept[is_early], rank[is_early], [key[is_early] for key in keys]
    order = np.argsort(rank, kind="stable")[: view.limit]
    names = pa.concat_arrays([as_strings([""]), tokens.names])
    words = [names.take(as_column(key[order])).to_pylist() for key in keys]
    return zip(map(list, zip(*words, strict=True)), kept[order].tolist(), strict=True)


def _chosen(source: Source, view: View, gathered: _Gathered) -> list[tuple[int, int]]:
    """The matches to show: the first when sorted, all in the corpus's order, or a sample."""
    if view.sort != "random" or view.limit == 0:
        return [(document, match) for _, document, match in sorted(gathered.leading)[: view.limit]]
    bounds = np.concatenate(gathered.bounds)
    sizes = (bounds[:, 1] - bounds[:, 0]) * view.rows
    if view.limit is None:
        found = np.flatnonzero(sizes).tolist()
        return [(document, match) for document in found for match in range(*bounds[document])]
    before, starts = offsets_of(sizes), source.text_starts

    def shuffled(text: int) -> Iterator[tuple[int, int]]:
        numbers = range(before[starts[text]], before[starts[text + 1]])
        random = Random(f"{view.seed} {source.columns['text_id'][starts[text]]}")
        for number in random.sample(numbers, len(numbers)):
            document = int(np.searchsorted(before, number, "right")) - 1
            yield document, int(bounds[document, 0] + number - before[document])

    # Labels take turns, and so do a label's writers and a writer's texts.
    order = source.shuffled_texts(view.seed)
    order = order[np.diff(before[starts])[order] > 0]
    label, unit = source.values(view.by)[1], source.values("unit")[1][starts[:-1]]
    of_labels = (
        _in_turn(_in_turn(map(shuffled, texts.tolist())) for texts in _groups(of_label, unit))
        for of_label in _groups(order, label[starts[:-1]])
    )
    return sorted(islice(_in_turn(of_labels), view.limit), key=lambda match: label[match[0]])


def _groups(rows: Ints, codes: Ints) -> Iterator[Ints]:
    """The rows that have each code, in order of the codes' first rows."""
    codes = codes[rows]
    for first in np.sort(np.unique(codes, return_index=True)[1]):
        yield rows[codes == codes[first]]


def _in_turn(iterators: Iterable[Iterator[Item]]) -> Iterator[Item]:
    """An item of each in turn, until all are spent. None is started before its turn."""
    fresh, waiting = iter(iterators), deque[Iterator[Item]]()
    while items := next(fresh, None) or (waiting.popleft() if waiting else None):
        for item in islice(items, 1):
            yield item
            waiting.append(items)


def _line(source: Source, part: int, query: Query, document: int, match: int, context: int) -> Line:
    matches, subcorpus = source.matches(query, part), source.part(part)
    sentence, excerpt = int(matches.sentence[match]), matches.excerpt(match)
    if context:
        before, after = (" ".join(side).split() for side in around(source, part, sentence, context))
        excerpt = Excerpt(
            " ".join([*before, excerpt.before]), excerpt.match, " ".join([excerpt.after, *after])
        )
    corrected = subcorpus.documents.corrected[sentence] if subcorpus.documents.corrected else None
    corrected = corrected and " ".join(corrected.split())
    return Line(document, sentence, int(subcorpus.numbers[sentence]), excerpt, corrected)


def around(source: Source, part: int, sentence: int, most: int) -> tuple[list[str], list[str]]:
    """The sentences before and after one, within its text."""
    subcorpus = source.part(part)
    texts, numbers = subcorpus.documents.texts, subcorpus.numbers
    first = stop = sentence
    while sentence - first < most and first and numbers[first - 1] < numbers[first]:
        first -= 1
    while stop - sentence < most and stop + 1 < len(texts) and numbers[stop] < numbers[stop + 1]:
        stop += 1
    return list(texts[first:sentence]), list(texts[sentence + 1 : stop + 1])
