"""Joining columns of strings."""

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.arrays import Ints, Strings, as_column, as_strings


def spaced(items: Strings, offsets: Ints) -> Strings:
    """Each run of items as one string, with spaces between them."""
    runs = pa.LargeListArray.from_arrays(as_column(offsets), items)
    return pc.binary_join(runs, _scalar(" "))


def joined(*parts: str | Strings) -> Strings:
    """The parts end to end, row by row. A plain string is the same in every row."""
    columns = [_scalar(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*columns)


def _scalar(text: str) -> pa.Scalar:
    """`pa.scalar` would import pandas."""
    return as_strings([text])[0]
