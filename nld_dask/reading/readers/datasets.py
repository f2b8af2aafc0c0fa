"""Tables as programs write them, with named fields: JSON, JSON Lines and Parquet files."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nld_dask.base.arrays import Strings, as_strings
from nld_dask.base.errors import NldError
from nld_dask.reading.formats import MAX_TABLE_BYTES
from nld_dask.reading.opening import plain_text, reason_of, too_large
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers import as_cell, encodable
from nld_dask.reading.readers.corrections import add_corrected_text
from nld_dask.reading.records import CellTable


def read_json(data: bytes, options: CorpusOptions) -> CellTable:
    items = _numbered_items(plain_text(data))
    records = {at: item for at, item in items if isinstance(item, dict)}
    if not records:
        raise NldError("neither a JSON object on each line nor an array of objects")
    for record in records.values():
        add_corrected_text(record)
    names = list(dict.fromkeys(name for record in records.values() for name in record))

    def cells(index: int) -> list[str]:
        return [encodable(as_cell(record.get(names[index]))) for record in records.values()]

    faults = [(at, "not a valid JSON object") for at, _ in items if at not in records]
    return CellTable(names, list(records), cells, faults)


def _numbered_items(text: str) -> list[tuple[int, Any]]:
    if not text.strip():
        raise NldError("empty")
    whole = _parsed(text)
    if isinstance(whole, list):
        return list(enumerate(whole, 1))
    if text.lstrip().startswith("["):
        raise NldError(f"not valid JSON: {reason_of(whole)}")
    if isinstance(whole, dict) and (records := _transposed(whole)):
        return list(enumerate(records, 1))
    return [(at, _parsed(line)) for at, line in enumerate(text.split("\n"), 1) if line.strip()]


def _parsed(source: str) -> Any:
    """The value, or else the error."""
    try:
        return json.loads(source.rstrip().removesuffix(","), parse_int=str, strict=False)
    except (ValueError, RecursionError) as error:
        return error


def _transposed(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows, if each value is a column: a list, or the object that pandas writes by default."""
    columns = [
        dict(enumerate(column)) if isinstance(column, list) else column for column in whole.values()
    ]
    if not all(
        isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns
    ):
        return []
    rows = columns[0] if columns else ()
    return [
        {name: column[row] for name, column in zip(whole, columns, strict=True)} for row in rows
    ]


MAX_ROWS = 20_000_000
_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError)
_BYTES = (pa.binary(), pa.large_binary())


def read_parquet(data: bytes, options: CorpusOptions) -> CellTable:
    try:
        file = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        schema = file.schema_arrow
    except _DAMAGE as error:
        raise NldError(f"not a readable Parquet file: {reason_of(error)}") from error
    if file.metadata.num_rows > MAX_ROWS:
        raise NldError(f"more than the limit of {MAX_ROWS:,} rows; split it")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > MAX_TABLE_BYTES:
        raise too_large(MAX_TABLE_BYTES)
    names = schema.names

    def stream(index: int) -> Iterator[Strings]:
        rows = size = 0
        try:
            for batch in file.iter_batches(256, columns=[names[index]], use_threads=False):
                rows += len(batch)
                size += batch.nbytes  # The stated size counts a repeated value once.
                if size > MAX_TABLE_BYTES:
                    raise too_large(MAX_TABLE_BYTES)
                yield _as_cells(batch.column(0))
        except _DAMAGE as error:
            raise NldError(f"a damaged Parquet file: {reason_of(error)}") from error
        if rows != file.metadata.num_rows:
            raise NldError(f"a damaged Parquet file: the column {names[index]!r} lacks some rows")

    @cache
    def cells(index: int) -> list[str]:
        return [cell for batch in stream(index) for cell in batch.to_pylist()]

    kinds = enumerate(schema.types)
    bulky = {at for at, kind in kinds if pa.types.is_nested(kind) or kind in _BYTES}
    return CellTable(names, range(1, file.metadata.num_rows + 1), cells, bulky=bulky, stream=stream)


def _as_cells(column: pa.Array) -> Strings:
    if column.type not in (pa.string(), pa.large_string()) or column.null_count:
        return as_strings(list(map(as_cell, column.to_pylist())))
    column.validate(full=True)  # Parquet's reader does not check that strings are UTF-8.
    return as_strings(column)
