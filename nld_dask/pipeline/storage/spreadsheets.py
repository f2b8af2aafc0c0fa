"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from typing import Any

import pyarrow as pa

# A spreadsheet runs a cell that opens like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)\s*[-=+@\t\r]")
_ROWS_AT_ONCE = 65536


def csv_bytes(table: pa.Table) -> bytes:
    """In UTF-8. A cell that would be run gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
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
