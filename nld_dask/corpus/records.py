"""The records that reading gives, and their Arrow tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.arrays import offsets_of


class ParsedSentence(NamedTuple):
    number: int
    """Its place in its document. A sentence that was lost leaves a gap."""
    text: str
    """As the input gave it, or else the tree's words and a trailing space."""
    tree: str
    """Normalised, in brackets, on one line."""


class Document(NamedTuple):
    id: str
    """Unique, and the same wherever the corpus lies."""
    text: str
    """Cleaned, with a paragraph on each line; for parsed input, a sentence on each line."""
    label: str | None = None
    group: str | None = None
    topic: str | None = None
    level: str | None = None
    source: str = ""
    """The file, as a path within the corpus."""
    line: int = 1
    trees: Sequence[ParsedSentence] | None = None
    parser: str | None = None
    """The parser that made `trees`, where the input records it."""


class Rejection(NamedTuple):
    source: str
    line: int | None
    id: str | None
    reason: str
    lost: str = "document"
    """`document` or `sentence`."""


class Notice(NamedTuple):
    """A choice that reading made. A review adds up the notices that have the same message."""

    source: str
    message: str
    times: int = 1


@dataclass
class Reading:
    documents: list[Document] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


FIELDS = ("label", "group", "topic", "level")
"""What a corpus may know about a document."""

_SENTENCE = pa.struct(
    [("number", pa.int64()), ("text", pa.large_string()), ("tree", pa.large_string())]
)
DOCUMENT_SCHEMA = pa.schema(
    [
        ("id", pa.large_string()),
        ("text", pa.large_string()),
        *((name, pa.large_string()) for name in FIELDS),
        ("source", pa.large_string()),
        ("line", pa.int64()),
        ("trees", pa.large_list(_SENTENCE)),
        ("parser", pa.large_string()),
    ]
)
REJECTION_SCHEMA = pa.schema(
    [
        ("source", pa.large_string()),
        ("line", pa.int64()),
        ("id", pa.large_string()),
        ("reason", pa.large_string()),
        ("lost", pa.large_string()),
    ]
)
NOTICE_SCHEMA = pa.schema(
    [("source", pa.large_string()), ("message", pa.large_string()), ("times", pa.int64())]
)


def table_of(rows: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """The schema may have flags, 64-bit numbers, and large strings, bytes and lists of structs."""
    return pa.Table.from_arrays(_columns(rows, schema), schema=schema)


def _columns(rows: Iterable[Sequence[Any]], fields: pa.Schema | pa.StructType) -> list[pa.Array]:
    columns = list(zip(*rows, strict=True)) or [()] * len(fields)
    return [_column(cells, field.type) for cells, field in zip(columns, fields, strict=True)]


def _column(cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """What `pa.array` gives, which would import pandas and slow down a single prediction."""
    buffers: list[Any] = [
        np.packbits([cell is not None for cell in cells] or [False], bitorder="little")
    ]
    children = None
    if kind in (pa.int64(), pa.float64()):
        buffers.append(
            np.array([cell or 0 for cell in cells], "i8" if kind == pa.int64() else "f8")
        )
    elif kind == pa.bool_():
        buffers.append(np.packbits(np.array(cells, bool), bitorder="little"))
    else:
        parts: list[Any] = [
            cell.encode() if isinstance(cell, str) else cell or b"" for cell in cells
        ]
        buffers.append(offsets_of([len(part) for part in parts]))
        if pa.types.is_large_list(kind):
            members = _columns(chain.from_iterable(parts), kind.value_type)
            children = [pa.StructArray.from_arrays(members, fields=list(kind.value_type))]
        else:
            buffers.append(np.frombuffer(b"".join(parts), np.uint8))
    return pa.Array.from_buffers(
        kind, len(cells), list(map(pa.py_buffer, buffers)), children=children
    )


def documents_to_table(documents: Iterable[Document]) -> pa.Table:
    return table_of(documents, DOCUMENT_SCHEMA)


def documents_from_table(table: pa.Table) -> list[Document]:
    rows = table.select(DOCUMENT_SCHEMA.names).to_pylist()
    for row in rows:
        if row["trees"] is not None:
            row["trees"] = [ParsedSentence(**sentence) for sentence in row["trees"]]
    return [Document(**row) for row in rows]


def rejections_to_table(rejections: Iterable[Rejection]) -> pa.Table:
    return table_of(rejections, REJECTION_SCHEMA)


def rejections_from_table(table: pa.Table) -> list[Rejection]:
    return [Rejection(**row) for row in table.select(REJECTION_SCHEMA.names).to_pylist()]


def notices_to_table(notices: Iterable[Notice]) -> pa.Table:
    return table_of(notices, NOTICE_SCHEMA)


def notices_from_table(table: pa.Table) -> list[Notice]:
    return [Notice(**row) for row in table.select(NOTICE_SCHEMA.names).to_pylist()]
