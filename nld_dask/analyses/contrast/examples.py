"""A sentence for each row of the transfer table, however rare its feature or small its label.

The counts say which document has the most uses, so only those documents' trees are searched.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.contrast.ranking import with_columns
from nld_dask.base.arrays import Ints, as_strings, interned
from nld_dask.base.names import OTHERS
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.corpus.partitions import ParsedCorpus, Partition
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.features.bands import BandSource, bounds_of, by_document
from nld_dask.features.family import Family
from nld_dask.features.finding.examples import Examples
from nld_dask.features.matches import Excerpt

_COLUMNS = pa.schema(
    {"example": pa.string(), "example_id": pa.string(), "example_sentence": pa.int64()}
)
_NOWHERE = -1

_Cells = dict[int, dict[str, Any]]
"""The added cells of some rows."""


def with_examples(
    call: Call,
    table: Deferred[pa.Table],
    corpus: ParsedCorpus,
    bands: Sequence[BandSource],
    name: str,
    family: Family,
    kept: Sequence[str],
) -> Deferred[pa.Table]:
    """The findings with their examples. The bands are those of the training documents."""
    about, parts = corpus.documents.select(["text_id", "label", "unit"]), []
    for band, (first, stop) in zip(bands, pairwise(bounds_of(bands)), strict=True):
        rows = corpus.training_rows[first:stop]
        parts.append(call(_fullest, table, band, name, rows, about["label"].take(rows).to_pylist()))
    fullest = reduced(call, _fullest_of_all, parts)
    cells = [
        call(
            _examples,
            table,
            fullest,
            partition,
            about[partition.first : partition.stop],
            family,
            kept,
        )
        for partition in corpus.partitions
    ]
    return call(_with_cells, table, cells)


def _shows(row: Mapping[str, Any], label: str) -> bool:
    """Whether a label's texts illustrate a row. What a label lacks is shown in the other side's."""
    if row["direction"] == "over":
        return bool(label == row["label"])
    return bool(label != row["label"] if row["against"] == OTHERS else label == row["against"])


def _fullest(
    table: pa.Table, band: BandSource, family: str, documents: Ints, labels: list[str]
) -> Ints:
    """For each row of the table, the most uses in a document of the band, and that document."""
    column_of, features = interned(as_strings(table["feature"]))
    matrix = by_document(band, family, features).tocsc().sorted_indices()
    label_of, distinct = interned(as_strings(labels))
    names, best = distinct.to_pylist(), np.full((len(table), 2), _NOWHERE)
    rows = table.select(["label", "against", "direction"]).to_pylist()
    for at, (row, column) in enumerate(zip(rows, column_of, strict=True)):
        entries = slice(*matrix.indptr[column : column + 2])
        is_source = np.array([_shows(row, name) for name in names])
        uses = matrix.data[entries] * is_source[label_of[matrix.indices[entries]]]
        if uses.any():
            best[at] = uses.max(), documents[matrix.indices[entries][uses.argmax()]]
    return best


def _fullest_of_all(parts: list[Ints]) -> Ints:
    every = np.stack(parts)
    best: Ints = every[every[:, :, 0].argmax(axis=0), np.arange(every.shape[1])]
    return best


def _examples(
    table: pa.Table,
    fullest: Ints,
    partition: Partition,
    about: pa.Table,
    family: Family,
    kept: Sequence[str],
) -> _Cells:
    document, rows_of = fullest[:, 1] - partition.first, defaultdict(list)
    rows = np.flatnonzero((document >= 0) & (document < len(about)))
    if not len(rows):
        return {}
    for row, feature in zip(rows.tolist(), table["feature"].take(rows).to_pylist(), strict=True):
        rows_of[feature].append(row)
    chosen = np.unique(document[rows])
    examples = Examples(load_subcorpus(partition, about, kept).take(chosen), family, list(rows_of))
    cells = {}
    for feature, feature_rows in rows_of.items():
        for row in feature_rows:
            if found := examples.within(feature, int(np.searchsorted(chosen, document[row]))):
                values = _in_brackets(found.excerpt), found.document, found.sentence
                cells[row] = dict(zip(_COLUMNS.names, values, strict=True))
    return cells


def _in_brackets(excerpt: Excerpt) -> str:
    match = f"[{excerpt.matched}]" if excerpt.match else ""
    return excerpt.before + match + excerpt.after


def _with_cells(table: pa.Table, parts: list[_Cells]) -> pa.Table:
    return with_columns(table, _COLUMNS, parts)
