"""Array types, and the few operations on them that every layer needs."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Strings: TypeAlias = pa.LargeStringArray


def offsets_of(lengths: Ints | Sequence[int]) -> Ints:
    """Where each of a series of runs starts, followed by their total length."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def run_of_each(offsets: Ints) -> Ints:
    """The number of the run that each position lies in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def positions_in(starts: Ints, lengths: Ints) -> Ints:
    """The positions of the given runs, one run after another."""
    offsets = offsets_of(lengths)
    positions: Ints = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return positions


def rows_of_runs(offsets: Ints, runs: Ints | Sequence[int]) -> tuple[Ints, Ints]:
    """The positions of some of a series of runs, and where each of those runs starts among them."""
    lengths = np.diff(offsets)[runs]
    return positions_in(offsets[runs], lengths), offsets_of(lengths)


def membership(
    groups: Ints, count: int | None = None, weights: Floats | None = None
) -> "csr_array":
    """A row of weights for each group's members. `membership(groups) @ rows` sums by group."""
    from scipy.sparse import csr_array

    shape = int(groups.max(initial=-1)) + 1 if count is None else count, len(groups)
    values = np.ones(len(groups), np.float32) if weights is None else weights
    return csr_array((values, (groups, np.arange(len(groups)))), shape=shape)


def as_strings(strings: Sequence[str] | pa.Array | pa.ChunkedArray) -> Strings:
    """Any column of strings as one Arrow array."""
    if isinstance(strings, pa.ChunkedArray):
        return _combined(strings.cast(pa.large_string()))
    if isinstance(strings, pa.Array):
        return strings.cast(pa.large_string())
    encoded = [string.encode() for string in strings]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    return from_bytes(data, offsets_of([len(string) for string in encoded]))


def _combined(column: pa.ChunkedArray) -> pa.Array:
    # Arrow imports pandas to combine no chunks, which doubles the time of a short command.
    return column.combine_chunks() if column.num_chunks else pa.nulls(0, column.type)


def to_bytes(strings: Sequence[str] | pa.Array | pa.ChunkedArray) -> tuple[Bytes, Ints]:
    """The UTF-8 bytes of some strings and each one's offset, as read-only input for a kernel."""
    array = as_strings(strings)
    _, offset_buffer, data_buffer = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset : array.offset + len(array) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    # Numba compiles a kernel again for each mix of writable and read-only arguments.
    data.flags.writeable = offsets.flags.writeable = False
    return data, offsets


def from_bytes(data: Bytes, offsets: Ints) -> Strings:
    """The inverse of `to_bytes`, with no copy."""
    offset_buffer = pa.py_buffer(np.ascontiguousarray(offsets, np.int64))
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, offset_buffer, pa.py_buffer(data))


def interned(strings: pa.Array) -> tuple[Ints, pa.Array]:
    """Each string's index among the distinct strings, which are in order of first appearance."""
    encoded = strings.dictionary_encode()
    return numbers_in(encoded.indices), encoded.dictionary


def interned_in_order(strings: Strings) -> tuple[Ints, Strings]:
    """Each string's index among the distinct strings, which are sorted."""
    index, distinct = interned(strings)
    order = pc.sort_indices(distinct)
    return np.argsort(numbers_in(order)).astype(np.int32)[index], distinct.take(order)


def interned_runs(numbers: Ints, byte_offsets: Ints) -> tuple[Ints, Ints, Ints]:
    """Each run's index among the distinct runs of 32-bit numbers, then those and their offsets."""
    # Arrow compares the bytes of strings, and never reads them as text.
    index, distinct = interned(from_bytes(numbers.view(np.uint8), byte_offsets))
    data, starts = to_bytes(distinct)
    return index, data[: starts[-1]].view(np.int32), starts // 4


def numbered(values: Any) -> tuple[list[Any], Ints]:
    """The sorted distinct values of any column, and each item's place among them."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if len(values) and values.type in (pa.string(), pa.large_string()):
            found = pc.unique(values).sort()  # Only these become Python objects.
            return found.to_pylist(), numbers_in(pc.index_in(values, found)).astype(np.int64)
        values = values.to_pylist()
    distinct = sorted(set(values))
    place = {value: index for index, value in enumerate(distinct)}
    return distinct, np.array([place[item] for item in values], np.int64)


def values_in(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """A column as a list, with one Python object for all the values that are equal or empty."""
    if column.type.num_fields:
        return [cell or () for cell in column.to_pylist()]
    whole = _combined(column) if isinstance(column, pa.ChunkedArray) else column
    encoded = whole.dictionary_encode(null_encoding="encode")
    return list(np.fromiter(encoded.dictionary.to_pylist(), object)[numbers_in(encoded.indices)])


def table_of(rows: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """A table from rows whose cells are in the order of the schema."""
    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    return pa.Table.from_arrays(list(map(_column_of, columns, schema.types)), schema=schema)


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The table with one of its columns replaced."""
    return table.set_column(table.column_names.index(name), name, column)


def indices_in(strings: Strings, known: Strings) -> Ints:
    """Each string's index in `known`, or -1."""
    return np.array(pc.index_in(strings, known).fill_null(-1), np.int32)


def spaced(items: Strings, offsets: Ints) -> Strings:
    """Each run of items as one string, with spaces between them."""
    runs = pa.LargeListArray.from_arrays(as_column(offsets), items)
    return pc.binary_join(runs, _scalar(" "))


def joined(*parts: str | Strings) -> Strings:
    """The parts end to end, row by row. A plain string is the same in every row."""
    columns = [_scalar(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*columns)


def _scalar(text: str) -> pa.Scalar:
    """A string as an Arrow scalar. `pa.scalar` would import pandas."""
    return as_strings([text])[0]


# `pa.array` and `to_numpy` import pandas, which would be a fifth of a short command's time.


def as_column(numbers: Ints | Floats | Flags) -> pa.Array:
    if numbers.dtype == bool:
        return as_column(numbers.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def _column_of(cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Python's values as a column. A struct's value is a tuple, and a map's is a list of pairs."""
    is_valid = np.array([cell is not None for cell in cells], bool)
    # Arrow 19 aborts on a map whose entries have flags of validity, even if all are set.
    buffers, children = [None if is_valid.all() else as_column(is_valid).buffers()[1]], None
    if pa.types.is_primitive(kind):
        numbers = np.array([cell or 0 for cell in cells], bool if kind == pa.bool_() else str(kind))
        buffers.append(as_column(numbers).buffers()[1])
    elif pa.types.is_struct(kind):
        children = [
            _column_of([cell[at] for cell in cells], field.type) for at, field in enumerate(kind)
        ]
    else:
        runs = [cell.encode() if isinstance(cell, str) else cell or b"" for cell in cells]
        offsets = offsets_of(list(map(len, runs)))
        is_large = str(kind).startswith("large_")
        buffers.append(pa.py_buffer(offsets if is_large else offsets.astype(np.int32)))
        if kind.num_fields:
            children = [_column_of([item for run in runs for item in run], kind.field(0).type)]
        else:
            buffers.append(pa.py_buffer(b"".join(runs)))
    return pa.Array.from_buffers(kind, len(cells), buffers, children=children)


def numbers_in(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A copy of a column of numbers that has no nulls."""
    whole = _combined(column) if isinstance(column, pa.ChunkedArray) else column
    return np.from_dlpack(whole).copy()
