"""The task that deals a corpus's documents into the folds of a split."""

import json

import pyarrow as pa

from nld_dask.analyses.classify.learning import Evaluation, Fold, Split, make_folds
from nld_dask.base.arrays import as_strings, numbers_in
from nld_dask.base.notes import Note
from nld_dask.engine.runner import Runner

_FOLDS = pa.schema(dict.fromkeys(Fold._fields, pa.large_list(pa.int64())))


def dealt_folds(
    runner: Runner, split: Split, documents: pa.Table, evaluation: Evaluation, seed: int
) -> tuple[list[Fold], list[Note]]:
    """What `make_folds` gives, by way of a worker and the store."""
    columns = {name: as_strings(documents[name]) for name in ("id", "label", "unit", "topic")}
    arguments = split, pa.table(columns | {"held_out": documents["held_out"]}), evaluation, seed
    folds, notes = runner.graph.tables("deal", _deal, *arguments, folders=("folds", "findings"))
    runner.run([folds, notes])
    sides = ([numbers_in(rows.values) for rows in side] for side in folds.read().columns)
    return list(map(Fold, *sides)), [Note(*note) for note in json.loads(notes.read()[0][0].as_py())]


def _deal(
    split: Split, documents: pa.Table, evaluation: Evaluation, seed: int
) -> tuple[pa.Table, pa.Table]:
    folds, notes = make_folds(split, documents, evaluation, seed)
    table = pa.Table.from_pylist([fold._asdict() for fold in folds], _FOLDS)
    return table, pa.table({"json": [json.dumps(notes)]})
