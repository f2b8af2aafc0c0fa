"""The trees that a grammar is induced from, stored as productions so that they load at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask import files
from nld_dask.arrays import Ints, as_strings, from_bytes, interned, offsets_of
from nld_dask.features.fragments import View
from nld_dask.trees import Forest, Productions, derived, from_brackets, productions_of
from nld_dask.trees.forest import require_room


class TrainingTrees(NamedTuple):
    """Tables of trees that are masked and binarised already, as far as is wanted.

    A row is a batch of trees: its `productions`, one a line; the production of each of its `nodes`,
    by line; and the `sizes` of its trees. The last two are packed 32-bit numbers.
    """

    tables: tuple[str, ...]
    trees: int


def write_selection(
    output: str, parts: Sequence[tuple[str, Ints | None]], view: View, kept: Sequence[str]
) -> None:
    """Write some rows, or all, of each partition's table of trees."""
    columns = ((files.read_table(table, ["tree"])["tree"], rows) for table, rows in parts)
    forests = (
        from_brackets(trees if rows is None else trees.take(rows)) for trees, rows in columns
    )
    write_forests(output, forests, view, kept)


def write_forests(output: str, forests: Iterable[Forest], view: View, kept: Sequence[str]) -> None:
    batches = [productions_of(view.of(forest, frozenset(kept))) for forest in forests]
    columns = {
        "productions": as_strings(["\n".join(it.names.to_pylist()) for it in batches]),
        "nodes": _packed([it.of_node for it in batches]),
        "sizes": _packed([np.diff(it.starts) for it in batches]),
    }
    files.write_table(output, pa.Table.from_arrays(list(columns.values()), list(columns)))


def load(trees: TrainingTrees) -> Productions:
    batches = pa.concat_tables(map(files.read_table, trees.tables))
    texts: list[str] = batches["productions"].to_pylist()
    names = [text.split("\n") if text else [] for text in texts]
    number, distinct = interned(as_strings([name for own in names for name in own]))
    starts = offsets_of(np.concatenate([_unpacked(cell) for cell in batches["sizes"]]))
    require_room(starts[-1])
    of_node, filled, named = np.empty(starts[-1], np.int32), 0, 0
    for own, cell in zip(names, batches["nodes"], strict=True):
        nodes = _unpacked(cell)
        of_node[filled : filled + len(nodes)] = number[named : named + len(own)][nodes]
        filled, named = filled + len(nodes), named + len(own)
    del batches
    rules = from_brackets(distinct)
    return Productions(of_node, derived(rules, of_node, starts).end, starts, rules)


def _packed(arrays: Sequence[Ints]) -> pa.Array:
    data = np.concatenate(arrays, dtype="<i4").view(np.uint8)
    return from_bytes(data, 4 * offsets_of([len(it) for it in arrays])).view(pa.large_binary())


def _unpacked(cell: pa.LargeBinaryScalar) -> Ints:
    return np.frombuffer(cell.as_buffer(), "<i4")
