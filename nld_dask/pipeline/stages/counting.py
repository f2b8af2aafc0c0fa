"""The counting stage: a table for each partition and family, reduced to sparse matrices."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array

from nld_dask import files
from nld_dask.arrays import Ints, as_strings, offsets_of, positions_in
from nld_dask.features.family import Counts, Family, ParsedDocuments, stack
from nld_dask.features.fragments import FragmentFamily
from nld_dask.grammar.matcher import Matcher
from nld_dask.pipeline.execution.runner import Runner
from nld_dask.pipeline.execution.task import Task
from nld_dask.pipeline.stages.partitions import ParsedCorpus, Partition, load_documents

_WORDS_A_SECOND = 500_000
_PARTITIONS_A_BAND = 8


class Counting(NamedTuple):
    """What to count in every document, or in every sentence."""

    family: Family
    grammar: str | None = None
    """The table of fragments, for a family that is induced."""
    by_sentence: bool = False


class CountTables(NamedTuple):
    """Where the counts of one `Counting` lie. Each table has a row for each feature that occurs
    in its partition: the `feature`, the `rows` in which it occurs, and its `counts` there.
    """

    tables: tuple[str, ...]
    bounds: tuple[int, ...]
    """The first row of each partition, followed by the number of rows."""

    def read(self, rows: Ints) -> Counts:
        """The counts of some rows, which are in rising order."""
        cuts = np.searchsorted(rows, self.bounds)
        return stack(
            _read(table, self.bounds[at + 1] - first, rows[cuts[at] : cuts[at + 1]] - first)
            for at, (table, first) in enumerate(zip(self.tables, self.bounds, strict=False))
            if cuts[at] < cuts[at + 1]
        )


class StoredCounts(NamedTuple):
    """Some rows of some tables, in rising order, read a few partitions at a time as needed."""

    tables: CountTables
    chosen: Ints

    def rows(self, rows: Ints) -> "StoredCounts":
        return StoredCounts(self.tables, self.chosen[rows])

    def bands(self) -> Iterator[Counts]:
        cuts = np.searchsorted(self.chosen, self.tables.bounds[::_PARTITIONS_A_BAND])
        return (self.tables.read(rows) for rows in np.split(self.chosen, cuts) if len(rows))


def sentences_of(documents: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    """The rows of some documents' sentences, and where each document starts among them."""
    lengths = np.diff(offsets)[documents]
    return positions_in(offsets[documents], lengths), offsets_of(lengths)


def count(
    runner: Runner, corpus: ParsedCorpus, kept: Sequence[str], wanted: Iterable[Counting]
) -> dict[Counting, CountTables]:
    store, offsets, tables = runner.store, corpus.sentence_offsets(), {}
    bounds = [0, *(partition.stop for partition in corpus.partitions)]
    series: list[list[Task]] = [[] for _ in corpus.partitions]
    for counting in dict.fromkeys(wanted):
        family = counting.family
        key = files.digest(
            type(family).__name__,
            family.model_dump(mode="json"),
            counting.grammar and store.name(counting.grammar),
            counting.by_sentence,
            kept,
        )
        for tasks, partition in zip(series, corpus.partitions, strict=True):
            output = store.table("counts", store.name(partition.trees), key)
            seconds = corpus.words_in(partition) / _WORDS_A_SECOND
            tasks.append(Task(_count, output, (partition, counting, tuple(kept)), seconds))
        rows = offsets[bounds].tolist() if counting.by_sentence else bounds
        tables[counting] = CountTables(tuple(tasks[-1].output for tasks in series), tuple(rows))
    runner.run_together("count", series)
    return tables


@lru_cache(maxsize=1)
def _documents(partition: Partition, kept: tuple[str, ...]) -> ParsedDocuments:
    return load_documents(partition, kept)


@lru_cache(maxsize=8)
def _matcher(grammar: str) -> Matcher:
    return Matcher(files.read_table(grammar, ["fragment"])["fragment"])


def _count(output: str, partition: Partition, counting: Counting, kept: tuple[str, ...]) -> None:
    documents, family = _documents(partition, kept), counting.family
    documents = documents.by_sentence() if counting.by_sentence else documents
    if counting.grammar and isinstance(family, FragmentFamily):
        features, matrix = family.match(documents, _matcher(counting.grammar))
    else:
        features, matrix = family.count(documents)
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
    files.write_table(output, pa.table(columns))


def _read(url: str, height: int, rows: Ints) -> Counts:
    table = files.read_table(url)
    places, counts = table["rows"].combine_chunks(), table["counts"].combine_chunks()
    starts = offsets_of(places.value_lengths().to_numpy()).astype(np.int32)
    arrays = counts.flatten().to_numpy(), places.flatten().to_numpy(), starts
    by_feature = csc_array(arrays, shape=(height, len(table)))
    by_feature = by_feature if len(rows) == height else by_feature[rows]
    occurs = np.flatnonzero(np.diff(by_feature.indptr))
    starts = np.append(by_feature.indptr[occurs], by_feature.indptr[-1:])
    kept = csc_array((by_feature.data, by_feature.indices, starts), shape=(len(rows), len(occurs)))
    return Counts(as_strings(table["feature"]).take(occurs), kept.tocsr())
