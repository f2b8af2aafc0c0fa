"""The grammar of each induced family for each training side, from that side's trees alone."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nld_dask import files
from nld_dask.arrays import Ints, positions_in
from nld_dask.features.fragments import InducedGrammar
from nld_dask.pipeline.execution.runner import Runner
from nld_dask.pipeline.execution.task import Task
from nld_dask.pipeline.settings.recipe import Recipe
from nld_dask.pipeline.stages.induction import gathering, plan_induction
from nld_dask.pipeline.stages.partitions import ParsedCorpus
from nld_dask.pipeline.stages.training_trees import TrainingTrees, write_selection
from nld_dask.pipeline.storage.store import Store

_TREES_A_SECOND = 50_000


class Side(NamedTuple):
    """The rows that a fold, or the final model, trains on, and the families that it needs."""

    rows: Ints
    families: Sequence[str]


class Grammar(NamedTuple):
    table: str
    checkpoints: list[str]


def rows_digest(rows: Ints) -> str:
    return hashlib.sha256(rows.astype("<i8").tobytes()).hexdigest()


def induce_grammars(
    runner: Runner, corpus: ParsedCorpus, recipe: Recipe, sides: Sequence[Side], seed: int
) -> list[dict[str, Grammar]]:
    """For each side, the grammar of each of its families that is induced."""
    store, selections, inductions = runner.store, [], {}
    families = {name: recipe.family(name) for name in recipe.features}
    induced = {name: it for name, it in families.items() if isinstance(it, InducedGrammar)}
    sizes = {name: getattr(family, "size", None) for name, family in induced.items()}
    for index, side in enumerate(sides):
        for name in _with_yardsticks(side.families, sizes):
            task, trees = _selection(store, corpus, side.rows, induced[name], recipe, seed)
            selections.append(task)
            inductions[index, name] = plan_induction(store, induced[name], trees, seed)
    runner.run("select", selections)
    runner.run_series("induce", (tasks for it in inductions.values() for tasks in it.series))

    grammars: list[dict[str, Grammar]] = [{} for _ in sides]
    for by_yardstick in (False, True):
        tasks = []
        for (index, name), induction in inductions.items():
            if isinstance(size := sizes[name], str) == by_yardstick:
                if isinstance(size, str):
                    size = len(files.read_table(grammars[index][size].table, ["count"]))
                tasks.append(gathering(store, induction, size))
                grammars[index][name] = Grammar(tasks[-1].output, induction.checkpoints)
        runner.run("gather", tasks)
    return grammars


def _with_yardsticks(names: Sequence[str], sizes: Mapping[str, int | str | None]) -> Iterator[str]:
    """The induced families among these, and those whose sizes they take."""
    for name in names:
        if name in sizes:
            yield name
            if isinstance(size := sizes[name], str):
                yield size


def _selection(
    store: Store,
    corpus: ParsedCorpus,
    rows: Ints,
    family: InducedGrammar,
    recipe: Recipe,
    seed: int,
) -> tuple[Task, TrainingTrees]:
    offsets = corpus.sentence_offsets()
    sentences = positions_in(offsets[rows], np.diff(offsets)[rows])
    sentences = sentences[family.sampled_trees(len(sentences), seed)]
    parts = []
    for partition in corpus.partitions:
        first, stop = np.searchsorted(sentences, offsets[[partition.first, partition.stop]])
        if first < stop:
            parts.append((partition.trees, sentences[first:stop] - offsets[partition.first]))
    kept = recipe.function_words if family.mask else ()
    key = [(store.name(table), rows_digest(chosen)) for table, chosen in parts]
    output = store.table("training", key, family.view, kept)
    task = Task(
        write_selection, output, (parts, family.view, kept), len(sentences) / _TREES_A_SECOND
    )
    return task, TrainingTrees((output,), len(sentences))
