"""Writing a series of tables to one file, without holding them all."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec.compression import compr
from fsspec.utils import infer_compression

from nld_dask import files
from nld_dask.arrays import as_strings, to_bytes
from nld_dask.errors import NldError


def check_output(out: str, *inputs: str) -> None:
    """Refuse, before any work, a file that cannot or must not be written."""
    filesystem, path = files.locate(out)
    if filesystem.isdir(path):
        raise NldError(f"{out} is a folder; --out needs the name of a file")
    for source in inputs:
        if files.same_place(out, source):
            raise NldError(f"--out would overwrite the input {source}; choose another name")


def export(out: str, tables: Iterable[pa.Table], line: Sequence[str]) -> int:
    """Write Parquet, or else lines of some columns parted by tabs. Returns the number of rows."""
    rows, writer = 0, None
    with files.writing(out) as file:
        compression = infer_compression(out)
        stream = compr[compression](file, mode="wb") if compression else file
        for table in tables:
            if out.lower().endswith(".parquet"):
                writer = writer or pq.ParquetWriter(stream, table.schema, compression="zstd")
                writer.write_table(table)
            elif len(table):
                stream.write(_lines(table.select(line)))
            rows += len(table)
        if writer is not None:
            writer.close()
        stream.close()
    return rows


def _lines(table: pa.Table) -> memoryview:
    tab, newline, nothing = as_strings(["\t", "\n", ""])
    cells = pc.binary_join_element_wise(*map(as_strings, table.columns), tab)
    data, offsets = to_bytes(pc.binary_join_element_wise(cells, nothing, newline))
    return data[offsets[0] : offsets[-1]].data
