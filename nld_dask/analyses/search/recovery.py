"""A finished run's trees, made again where its store has lost them, so that it stays searchable."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base import files
from nld_dask.base.arrays import as_strings
from nld_dask.base.errors import Damaged, NldError
from nld_dask.base.migrations import current_profiles
from nld_dask.corpus.partitions import Partition, parse_corpus
from nld_dask.corpus.reading import PROFILES, TEXTS, read_profiles
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.features.recipe import Pieces

_COMPARED = ["id", "sentences", "words", "parser"]


class Unrecoverable(NldError):
    """The store has lost the texts too, or they now give other trees than the run's."""


def trees_again(runner: Runner, run: str, record: Mapping[str, Any]) -> list[Partition]:
    """A finished run's trees, made again from the texts in its store, without the corpus."""
    documents = files.read_table(files.join(run, "documents.parquet"))
    pieces = Pieces.model_validate(record["recipe"]["pieces"])
    try:
        texts = _texts(runner, documents, record)
        corpus = parse_corpus(runner, texts, record["job"]["parser"], pieces)
    except Damaged as error:
        if error.url.split("/")[-2] in (TEXTS, PROFILES):  # Only the corpus could restore them.
            raise Unrecoverable(str(error)) from error
        raise
    if corpus.documents.select(_COMPARED).to_pydict() != documents.select(_COMPARED).to_pydict():
        raise Unrecoverable("the texts now give other trees")
    return corpus.partitions


def _texts(runner: Runner, documents: pa.Table, record: Mapping[str, Any]) -> pa.Table:
    """The rows that the run's review had: each text's profile, and what the review added to it."""
    names = [name for name in record["tables"] if name.startswith(f"{PROFILES}/")]
    if not names:
        raise Unrecoverable("the run does not name its texts")
    profiles = current_profiles(read_profiles([Table(runner.graph.store, name) for name in names]))
    firsts = documents.filter(pc.equal(documents["piece"], 1))
    rows = pc.index_in(as_strings(firsts["text_id"]), as_strings(profiles["id"]))
    if rows.null_count:
        raise Unrecoverable("the store lacks some of the texts")
    texts = profiles.take(rows)
    for name in firsts.column_names:
        if name not in texts.column_names:
            texts = texts.append_column(name, firsts[name])
    return texts
