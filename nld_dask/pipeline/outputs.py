"""The files of a run's folder, from what its stages left in the store."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from nld_dask import files
from nld_dask.corpus import Review, rejections_to_table
from nld_dask.learn import score_table
from nld_dask.pipeline.experiment import Outcome
from nld_dask.pipeline.induction import trace_table
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.partitions import ParsedCorpus
from nld_dask.pipeline.prediction import StoredModel
from nld_dask.pipeline.runner import Runner


def result_files(
    runner: Runner,
    job: Job,
    review: Review,
    corpus: ParsedCorpus,
    outcome: Outcome,
    model: StoredModel,
    verdicts: pa.Table,
    record: Mapping[str, Any],
) -> dict[str, bytes]:
    """Each file's path within the run's folder, and its content."""
    held_out, grammars = pa.concat_tables(outcome.held_out), outcome.grammars.items()
    tables = {
        "scores.csv": score_table(held_out, job.seed),
        "predictions.csv": verdicts,
        "rejected.csv": rejections_to_table(review.rejections),
        "redundancy.csv": outcome.redundancy,
        "chains.csv": _by_family({name: trace_table(it.checkpoints) for name, it in grammars}),
        "fragments.parquet": _by_family(
            {name: files.read_table(it.table) for name, it in grammars}
        ),
        "documents.parquet": corpus.documents,
        "held-out.parquet": held_out,
    }
    # The model's manifest follows its weights, so that a model on disk is always whole.
    names = sorted(files.names_in(model.url), key=lambda name: name.endswith(".json"))
    outputs = {
        f"model/{name}": files.read_bytes(files.join(model.url, name))
        for name in names
        if not name.startswith(".")
    }
    for name, table in tables.items():
        if table is not None:
            is_csv = name.endswith(".csv")
            outputs[name] = files.csv_text(table).encode() if is_csv else files.parquet_bytes(table)
    return outputs


def _by_family(tables: Mapping[str, pa.Table]) -> pa.Table | None:
    named = [
        table.add_column(0, "family", pa.repeat(family, len(table)))
        for family, table in tables.items()
        if len(table)
    ]
    return pa.concat_tables(named) if named else None
