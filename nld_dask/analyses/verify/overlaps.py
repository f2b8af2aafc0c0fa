"""Which texts of a case quote or copy one another, found in tasks over batches of texts."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.arrays import as_column
from nld_dask.base.planning import batches
from nld_dask.corpus.overlap import Overlap, overlapping
from nld_dask.corpus.parsing import TextRow, stored_rows, texts_at
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table

_WORDS_A_BATCH, _WORDS_A_SECOND = 2_000_000, 2e6


class _Batch(NamedTuple):
    first: int
    """The row of its first text."""
    texts: Located[list[list[TextRow]]]
    words: int


def overlaps(
    runner: Runner, *searches: tuple[pa.Table, pa.Table, Overlap]
) -> list[list[tuple[int, int]]]:
    """For each search in two reviews' texts, the pairs of rows that overlap."""
    planned = [list(_planned(runner.graph, *search)) for search in searches]
    runner.run(table for parts in planned for *_, table in parts)
    return [
        [
            (left + pair["left"], right + pair["right"])
            for left, right, table in parts
            for pair in table.read().to_pylist()
        ]
        for parts in planned
    ]


def _planned(
    graph: Graph, lefts: pa.Table, rights: pa.Table, overlap: Overlap
) -> Iterator[tuple[int, int, Table]]:
    """For each pair of batches, their first rows and the table of their overlaps."""
    for left, right in product(_batches(graph, lefts), _batches(graph, rights)):
        seconds = (left.words + right.words) / _WORDS_A_SECOND
        table = graph.table("overlap", _overlap, left.texts, right.texts, overlap, seconds=seconds)
        yield left.first, right.first, table


def _batches(graph: Graph, texts: pa.Table) -> Iterator[_Batch]:
    for rows in batches(range(len(texts)), texts["words"].to_pylist(), _WORDS_A_BATCH):
        batch = texts.slice(rows[0], len(rows))
        located = Located(files.digest(batch["digest"].to_pylist()), stored_rows(graph, batch))
        yield _Batch(rows[0], located, sum(batch["words"].to_pylist()))


def _overlap(
    left: Located[list[list[TextRow]]], right: Located[list[list[TextRow]]], overlap: Overlap
) -> pa.Table:
    texts = [list(texts_at(side.place)) for side in (left, right)]
    found = overlapping(texts[0], texts[1], overlap)
    return pa.table(list(map(as_column, found)), ["left", "right"])
