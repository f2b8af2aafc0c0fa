"""The files of results that a command writes: Parquet, lines, or CSV for spreadsheets."""

import csv
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec.compression import compr

from nld_dask.base import files
from nld_dask.base.arrays import as_strings, to_bytes
from nld_dask.base.errors import NldError
from nld_dask.engine.storage.folder import check_writable
from nld_dask.reading.formats import format_of

STANDARD_OUTPUT = ("-", "/dev/stdout")

_BYTES_IN_MEMORY = 64 << 20
_NOT_WRITTEN = re.compile(r"\.(xlsx?|ods|jsonl?|zip|tar|tgz|zst|toml)\Z", re.IGNORECASE)


def check_output(out: str | None) -> None:
    """Refuse, before any work, a file that cannot be written."""
    if out is None or out in STANDARD_OUTPUT:
        return
    if out.endswith("/") or files.is_folder(out):
        raise NldError(f"{out} is a folder; --out needs the name of a file")
    if suffix := _NOT_WRITTEN.search(out):
        raise NldError(f"nld writes no {suffix[0]} files; --help names the formats of --out")
    check_writable(out)


def in_counting_order(table: pa.Table) -> pa.Table:
    """Sorted by id, with 9 before 10, so that a table's numbered rows come out as they went in."""
    keys = [
        re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in table["id"].to_pylist()
    ]
    return table.take(pc.sort_indices(as_strings(keys)))


def export_table(out: str, table: pa.Table) -> None:
    """Write Parquet, or else CSV."""
    with _writing(out) as stream:
        stream.write(files.parquet_bytes(table) if _is_parquet(out) else csv_bytes(table))


def export_tables(out: str, tables: Iterable[pa.Table]) -> int:
    """Write some tables as one, in Parquet or else CSV. Returns the number of rows."""
    if _is_parquet(out):
        return export(out, tables, ())
    rows = 0
    with _writing(out) as stream:
        for at, table in enumerate(tables):
            stream.write(csv_bytes(table, header=at == 0))
            rows += len(table)
    return rows


def export(out: str, tables: Iterable[pa.Table], line: Sequence[str]) -> int:
    """Write Parquet, or else lines of some columns parted by tabs. Returns the number of rows."""
    rows, writer = 0, None
    with _writing(out) as stream, ExitStack() as writers:
        for table in tables:
            if _is_parquet(out):
                writer = writer or writers.enter_context(
                    pq.ParquetWriter(
                        stream, table.schema, compression="zstd", write_page_checksum=True
                    )
                )
                writer.write_table(table)
            elif len(table):
                stream.write(_lines(table.select(line)))
            rows += len(table)
    return rows


def _is_parquet(out: str) -> bool:
    return format_of(out).kind == "parquet"


@contextmanager
def _writing(out: str) -> Iterator[BinaryIO]:
    if out in STANDARD_OUTPUT:
        # What has been printed cannot be taken back, if the work fails or must begin again.
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as whole:
            yield cast(BinaryIO, whole)
            whole.seek(0)
            shutil.copyfileobj(whole, sys.stdout.buffer)
        sys.stdout.flush()
        return
    with files.writing(out) as file, compr[format_of(out).compression](file, mode="wb") as stream:
        yield stream


def _lines(table: pa.Table) -> memoryview:
    tab, newline, nothing = as_strings(["\t", "\n", ""])
    cells = pc.binary_join_element_wise(*map(as_strings, table.columns), tab)
    data, offsets = to_bytes(pc.binary_join_element_wise(cells, nothing, newline))
    return data[offsets[0] : offsets[-1]].data


# A spreadsheet runs a cell that opens like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)\s*[-=+@\t\r]")
_ROWS_AT_ONCE = 65536


def csv_bytes(table: pa.Table, *, header: bool = True) -> bytes:
    """A table as CSV in UTF-8. A cell that a spreadsheet would run gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(map(_inert, table.column_names))
    for batch in table.to_batches(_ROWS_AT_ONCE):
        writer.writerows(zip(*map(_cells, batch.columns), strict=True))
    return text.getvalue().encode()


def _cells(column: pa.Array) -> list[Any]:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    cells: list[Any] = column.to_pylist()
    return list(map(_inert, cells)) if kind in (pa.string(), pa.large_string()) else cells


def _inert(text: str | None) -> str | None:
    return f"'{text}" if text and _FORMULA.match(text) else text
