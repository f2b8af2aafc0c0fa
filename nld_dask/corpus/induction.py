"""The stages that make grammars: select the training trees, run a family's plan, gather its parts.

Training trees are stored as productions, masked and binarised already as far as is wanted, so that
they load at once. A row is a batch of trees: its `productions`, one a line; the production of each
of its `nodes`, by line; and the `sizes` of its trees. The last two are packed 32-bit numbers.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Ints, as_strings, from_bytes, interned, offsets_of, rows_of_runs
from nld_dask.corpus.forests import TreeRun, forests_of
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.fragments import (
    FragmentFamily,
    InducedGrammar,
    Step,
    TreeForm,
    induced_among,
)
from nld_dask.features.recipe import Recipe
from nld_dask.syntax.trees import (
    Forest,
    Productions,
    concatenate,
    derived,
    from_brackets,
    productions_of,
)
from nld_dask.syntax.trees.forest import require_room

_PARTITIONS_A_SELECTION, _TREES_SELECTED_A_SECOND = 8, 50_000


class TrainingTrees(NamedTuple):
    tables: tuple[Table, ...]
    trees: int


class Grammar(NamedTuple):
    table: Table
    """Its fragments, by falling count."""
    parts: list[Table]
    """The same before they were merged."""
    checkpoints: list[Table]
    """The last of each chain, which has its log-likelihood after every sweep."""


def induce_grammars(
    graph: Graph, corpus: ParsedCorpus, recipe: Recipe, names: Iterable[str], rows: Ints, seed: int
) -> dict[str, Grammar]:
    """The grammar of each of some families that is induced, from these documents alone."""
    grammars: dict[str, Grammar] = {}
    induced = induced_among(recipe.features)

    def grammar_of(name: str) -> None:
        if (family := induced.get(name)) and name not in grammars:
            sizing = None
            if family.sized_by is not None:
                grammar_of(family.sized_by)
                sizing = grammars[family.sized_by].table
            trees = _sampled_trees(graph, corpus, rows, family, recipe.function_words, seed)
            grammars[name] = induce(graph, family, trees, seed, sizing)

    for name in names:
        grammar_of(name)
    return grammars


def induce(
    graph: Graph,
    family: FragmentFamily,
    trees: TrainingTrees,
    seed: int,
    sizing: Table | None = None,
) -> Grammar:
    """A task for each step of the family's plan, and one that merges what they find."""
    parts, checkpoints = [], []
    for steps in family.plan(trees.trees, seed):
        tables: list[Table] = []
        for step in steps:
            folder = "fragments" if step is steps[-1] else "chains"
            arguments = step, trees.tables, tables[-1] if tables else None
            seconds = step.seconds(trees.trees)
            tables.append(graph.table("induce", _step, *arguments, folder=folder, seconds=seconds))
        parts.append(tables[-1])
        checkpoints += tables[-2:-1]
    table = graph.table("gather", _merge, family, parts, sizing, folder="grammars", seconds=0.3)
    return Grammar(table, parts, checkpoints)


def _step(step: Step, trees: tuple[Table, ...], previous: Table | None) -> pa.Table:
    return step.run(_load(trees), previous and previous.read())


def _merge(family: FragmentFamily, parts: Sequence[Table], sizing: Table | None) -> pa.Table:
    return family.merge([part.read() for part in parts], sizing and sizing.read())


def _sampled_trees(
    graph: Graph,
    corpus: ParsedCorpus,
    rows: Ints,
    family: InducedGrammar,
    function_words: Sequence[str],
    seed: int,
) -> TrainingTrees:
    """The family's sample of these documents' trees, with a few partitions to a task."""
    offsets = corpus.sentence_offsets
    sentences, _ = rows_of_runs(offsets, rows)
    sentences = sentences[family.sampled_trees(len(sentences), seed)]
    firsts = offsets[[partition.first for partition in corpus.partitions]]
    of_partition = np.split(sentences, np.searchsorted(sentences, firsts[1:]))
    chosen = [
        (partition.trees, rows_chosen - first)
        for partition, first, rows_chosen in zip(
            corpus.partitions, firsts, of_partition, strict=True
        )
        if len(rows_chosen)
    ]
    form, kept, tables = family.form, function_words if family.mask else (), []
    for at in range(0, len(chosen), _PARTITIONS_A_SELECTION):
        batch = chosen[at : at + _PARTITIONS_A_SELECTION]
        seconds = sum(len(trees) for _, trees in batch) / _TREES_SELECTED_A_SECOND
        tables.append(
            graph.table("select", _select, batch, form, kept, folder="training", seconds=seconds)
        )
    return TrainingTrees(tuple(tables), len(sentences))


def all_trees(
    graph: Graph, shares: Sequence[Sequence[TreeRun]], form: TreeForm, kept: Sequence[str]
) -> TrainingTrees:
    """Every tree of a corpus, to induce a grammar from."""
    sizes = [sum(run.trees for run in share) for share in shares]
    tables = [
        graph.table(
            "select",
            _of_share,
            share,
            form,
            kept,
            folder="training",
            seconds=size / _TREES_SELECTED_A_SECOND,
        )
        for share, size in zip(shares, sizes, strict=True)
    ]
    return TrainingTrees(tuple(tables), sum(sizes))


def _of_share(share: Sequence[TreeRun], form: TreeForm, kept: Sequence[str]) -> pa.Table:
    return _as_productions([concatenate(list(forests_of(share)))], form, kept)


def _select(chosen: Sequence[tuple[Table, Ints]], form: TreeForm, kept: Sequence[str]) -> pa.Table:
    forests = (from_brackets(table.read(["tree"])["tree"].take(rows)) for table, rows in chosen)
    return _as_productions(forests, form, kept)


def _as_productions(forests: Iterable[Forest], form: TreeForm, kept: Sequence[str]) -> pa.Table:
    batches = [productions_of(form.of(forest, frozenset(kept))) for forest in forests]
    columns = {
        "productions": as_strings(["\n".join(batch.names.to_pylist()) for batch in batches]),
        "nodes": _packed([batch.of_node for batch in batches]),
        "sizes": _packed([np.diff(batch.starts) for batch in batches]),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


@lru_cache(maxsize=1)
def _load(tables: tuple[Table, ...]) -> Productions:
    """The training trees, cached for the next step. A table's name stands for its content."""
    batches = pa.concat_tables(table.read() for table in tables)
    texts: list[str] = batches["productions"].to_pylist()
    names = [text.split("\n") if text else [] for text in texts]
    number, distinct = interned(as_strings([name for batch_names in names for name in batch_names]))
    starts = offsets_of(np.concatenate([_unpacked(cell) for cell in batches["sizes"]]))
    require_room(starts[-1])
    of_node, filled, named = np.empty(starts[-1], np.int32), 0, 0
    for batch_names, cell in zip(names, batches["nodes"], strict=True):
        nodes = _unpacked(cell)
        of_node[filled : filled + len(nodes)] = number[named : named + len(batch_names)][nodes]
        filled, named = filled + len(nodes), named + len(batch_names)
    del batches
    rules = from_brackets(distinct)
    return Productions(of_node, derived(rules, of_node, starts).end, starts, rules)


def _packed(arrays: Sequence[Ints]) -> pa.Array:
    data = np.concatenate(arrays, dtype="<i4").view(np.uint8)
    return from_bytes(data, 4 * offsets_of([len(array) for array in arrays])).view(
        pa.large_binary()
    )


def _unpacked(cell: pa.LargeBinaryScalar) -> Ints:
    return np.frombuffer(cell.as_buffer(), "<i4")
