"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.arrays import as_strings, to_bytes

# A spreadsheet runs a cell that opens like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)\s*[-=+@\t\r]")
_ROWS_AT_ONCE = 65536


def csv_bytes(table: pa.Table) -> bytes:
    """As the `csv` module writes it, in UTF-8. A cell that would be run gets an apostrophe.

    Arrow's own writer quotes every string, and spells numbers and truth values otherwise.
    """
    header = [as_strings([name]) for name in table.column_names]
    batches = [header, *(batch.columns for batch in table.to_batches(_ROWS_AT_ONCE))]
    blank = '""' if table.num_columns == 1 else ""  # Readers skip an empty line.
    return b"".join(joined([_cells(it, blank) for it in batch], ",", "\r\n") for batch in batches)


def joined(columns: list[pa.Array], between: str, after: str) -> memoryview:
    """The bytes of a line for each row."""
    separator, end, nothing = as_strings([between, after, ""])
    cells = pc.binary_join_element_wise(*map(as_strings, columns), separator)
    data, offsets = to_bytes(pc.binary_join_element_wise(cells, nothing, end))
    return data[offsets[0] : offsets[-1]].data


def _cells(column: pa.Array, blank: str) -> pa.Array:
    """Most columns have few distinct values, and each is spelt once."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    coded = column.dictionary_encode(null_encoding="encode")
    is_text = column.type in (pa.string(), pa.large_string())
    spell = _text_cell if is_text else str
    values = coded.dictionary.to_pylist()
    return as_strings([blank if it in (None, "") else spell(it) for it in values]).take(
        coded.indices
    )


def _text_cell(text: str) -> str:
    if _FORMULA.match(text):
        text = f"'{text}"
    if "," in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
