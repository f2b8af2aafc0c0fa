"""The counting stage: a table for each partition and family, read back as bands of documents.

A table has a row for each feature that occurs in its partition: the `feature`, the `rows` in which
it occurs, and its `counts` there.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array

from nld_dask.base.arrays import Flags, Ints, as_strings, offsets_of, rows_of_runs
from nld_dask.corpus.partitions import ParsedCorpus, load_documents
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts, Family, stack
from nld_dask.syntax.grammar.matcher import Matcher

_WORDS_A_SECOND = 500_000
_PARTITIONS_A_BAND = 4

FamilyTables = Mapping[str, Sequence[Table]]
"""The counts of each of some families, with a table for each partition."""


class Counting(NamedTuple):
    """What to count in every document, or in every sentence."""

    family: Family
    grammar: Table | None = None
    """The fragments of a family that is induced."""
    by_sentence: bool = False
    half: int | None = None
    """Count only in the first (0) or the second (1) half of each document."""


def count(
    graph: Graph,
    corpus: ParsedCorpus,
    kept: Sequence[str],
    wanted: Iterable[Counting],
    only: Flags | None = None,
) -> dict[Counting, list[Table]]:
    """The table of each partition, for each of some countings.

    A task loads its partition once for many. Those that need no grammar wait for none.
    Any documents but those of `only` are counted as if they had no sentences.
    """
    tables: dict[Counting, list[Table]] = {counting: [] for counting in wanted}
    plain = [counting for counting in tables if counting.grammar is None]
    induced = [counting for counting in tables if counting.grammar is not None]
    for countings in filter(None, (plain, induced)):
        for partition in corpus.partitions:
            chosen = None if only is None else only[partition.first : partition.stop]
            made = graph.tables(
                "count",
                _count,
                *(partition.trees, partition.documents, countings, kept, chosen),
                folders=["counts"] * len(countings),
                seconds=len(countings) * corpus.words_in(partition) / _WORDS_A_SECOND,
            )
            for counting, table in zip(countings, made, strict=True):
                tables[counting].append(table)
    return tables


def _count(
    trees: Table,
    about: Table,
    countings: Sequence[Counting],
    kept: Sequence[str],
    only: Flags | None,
) -> Iterator[pa.Table]:
    documents = load_documents(trees, about, kept)
    if only is not None:
        starts = offsets_of(np.diff(documents.starts) * only)
        documents = replace(documents.take(np.flatnonzero(only)), starts=starts)
    sentences, halves = documents.by_sentence(), cache(documents.halves)
    for family, grammar, by_sentence, half in countings:
        rows = sentences if by_sentence else documents if half is None else halves(half)
        if grammar:
            yield counts_table(family.match(rows, _matcher(grammar)))
        else:
            yield counts_table(family.count(rows))


@lru_cache(maxsize=8)
def _matcher(grammar: Table) -> Matcher:
    return Matcher(grammar.read(["fragment"])["fragment"])


def counts_table(counts: Counts) -> pa.Table:
    features, matrix = counts
    # In order of name, the columns of all partitions merge with no sorting of any row.
    occurs = np.flatnonzero(np.bincount(matrix.indices, minlength=len(features)))
    occurs = occurs[pc.sort_indices(features.take(occurs)).to_numpy()]
    by_feature = matrix.tocsc()[:, occurs]
    starts = by_feature.indptr.astype(np.int64)
    columns = {
        "feature": features.take(occurs),
        "rows": pa.LargeListArray.from_arrays(starts, by_feature.indices.astype(np.int32)),
        "counts": pa.LargeListArray.from_arrays(starts, by_feature.data),
    }
    return pa.table(columns)


@dataclass(frozen=True, eq=False)
class StoredBand:
    """Some documents of some partitions, whose counts are read only when they are needed."""

    tables: Mapping[str, Sequence[Table]]
    """For each family, the table of each partition."""
    bounds: Ints
    """Each partition's first row, followed by the number of rows."""
    rows: Ints
    """The rows of the documents, in rising order."""
    starts: Ints

    def take(self, documents: Ints) -> "StoredBand":
        places, starts = rows_of_runs(self.starts, documents)
        return replace(self, rows=self.rows[places], starts=starts)

    def load(self) -> Band:
        of_partition = np.split(self.rows, np.searchsorted(self.rows, self.bounds[1:-1]))
        parts = list(zip(self.bounds, np.diff(self.bounds), of_partition, strict=False))
        counts = {
            family: stack(
                read_counts(table, height, rows - first)
                for table, (first, height, rows) in zip(tables, parts, strict=True)
                if len(rows)
            )
            for family, tables in self.tables.items()
        }
        return Band(counts, self.starts)


def bands_of(
    corpus: ParsedCorpus,
    tables: Mapping[str, Sequence[Table]],
    documents: Ints,
    *,
    by_sentence: bool,
    partitions: int | None = None,
) -> list[StoredBand]:
    """The counts of some of a corpus's documents, in rising order, a few partitions to a band."""
    offsets = corpus.sentence_offsets if by_sentence else np.arange(len(corpus.documents) + 1)
    size, bands = partitions or _PARTITIONS_A_BAND, []
    for first in range(0, len(corpus.partitions), size):
        members = corpus.partitions[first : first + size]
        bounds = np.array([members[0].first, *(partition.stop for partition in members)])
        chosen = documents[slice(*np.searchsorted(documents, bounds[[0, -1]]))] - bounds[0]
        if len(chosen):
            local = offsets[bounds[0] : bounds[-1] + 1] - offsets[bounds[0]]
            of_band = {family: each[first : first + size] for family, each in tables.items()}
            bands.append(
                StoredBand(of_band, local[bounds - bounds[0]], *rows_of_runs(local, chosen))
            )
    return bands


def read_counts(stored: Table, height: int, rows: Ints) -> Counts:
    table = stored.read()
    places, counts = table["rows"].combine_chunks(), table["counts"].combine_chunks()
    starts = offsets_of(places.value_lengths().to_numpy()).astype(np.int32)
    arrays = counts.flatten().to_numpy(), places.flatten().to_numpy(), starts
    by_feature = csc_array(arrays, shape=(height, len(table)))
    by_feature = by_feature if len(rows) == height else by_feature[rows]
    occurs = np.flatnonzero(np.diff(by_feature.indptr))
    starts = np.append(by_feature.indptr[occurs], by_feature.indptr[-1:])
    kept = csc_array((by_feature.data, by_feature.indices, starts), shape=(len(rows), len(occurs)))
    return Counts(as_strings(table["feature"]).take(occurs), kept.tocsr())
