"""Arrow columns from arrays and strings. `pa.array` and `pa.scalar` would import pandas."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.arrays import Floats, Ints, Strings, as_strings


def numbers(values: Ints | Floats) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def spaced(items: Strings, offsets: Ints) -> Strings:
    """Each run of items as one string, with spaces between them."""
    runs = pa.LargeListArray.from_arrays(numbers(offsets), items)
    return pc.binary_join(runs, as_strings([" "])[0])


def joined(*parts: str | Strings) -> Strings:
    """The parts end to end, row by row. A plain string is the same in every row."""
    columns = [as_strings([part])[0] if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*columns)
