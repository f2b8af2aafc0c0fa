"""A corpus's trees in shares of about equal size, for work that needs neither words nor pieces."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.planning import batches
from nld_dask.corpus.findings import of_unused_sentences
from nld_dask.corpus.parsing import TextRow, parse, rows_at, stored_rows
from nld_dask.corpus.partitions import warn_of_compiling
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.reading.treebanks import FOREST_COLUMNS, forest_in
from nld_dask.syntax.trees import Forest, concatenate, from_brackets

_TREES_A_SHARE = 20_000
_TREES_A_FOREST = 2000
"""Enough to repay a kernel's call, and few enough to stay in the processor's cache."""


class TreeRun(NamedTuple):
    """The first trees at some place in the store, all of which are of one text."""

    place: TextRow
    trees: int
    text: int
    """The text's row in the corpus."""


def tree_shares(
    runner: Runner, texts: pa.Table, parser: str | None, cap: int
) -> list[Sequence[TreeRun]]:
    """Parse what is raw, and deal all the trees out in order. A long treebank has many shares."""
    warn_of_compiling()
    places = stored_rows(runner.graph, parse(runner, texts, parser, cap))
    rows = texts.select(["trees", "stored_parts"]).to_pylist()
    raw = [parts[0] for row, parts in zip(rows, places, strict=True) if row["trees"] is None]
    if raw:
        runner.run(dict.fromkeys(place.table for place in raw))
    parsed = (row["sentences"][0].as_py() for row in rows_at(raw, ["sentences"]))
    runs, unused = [], []
    for text, (row, parts) in enumerate(zip(rows, places, strict=True)):
        total = next(parsed) if row["trees"] is None else row["trees"]
        left = min(total, cap or total)
        unused.append(total - left)
        sizes = [part["trees"] for part in row["stored_parts"]] or [total]
        for place, size in zip(parts, sizes, strict=True):
            if trees := min(size, left):
                runs.append(TreeRun(place, trees, text))
                left -= trees
    log_notes(of_unused_sentences(np.array(unused), cap))
    return list(batches(runs, [run.trees for run in runs], _TREES_A_SHARE))


def forests_of(share: Sequence[TreeRun]) -> Iterator[Forest]:
    """A share's trees, in order."""
    rows = rows_at([run.place for run in share], ["trees", *FOREST_COLUMNS])
    sizes = [run.trees for run in share]
    for batch in batches(list(zip(rows, sizes, strict=True)), sizes, _TREES_A_FOREST):
        forests = []
        for in_brackets, runs in groupby(batch, lambda run: "trees" in run[0].column_names):
            if in_brackets:
                trees = [row["trees"][0].values.field("tree")[:size] for row, size in runs]
                forests.append(from_brackets(pa.concat_arrays(trees)))
            else:
                forests += [_first_trees(forest_in(row), size) for row, size in runs]
        yield concatenate(forests)


def _first_trees(forest: Forest, count: int) -> Forest:
    return forest if count == len(forest) else forest.take(np.arange(count))
