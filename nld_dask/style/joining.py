"""Joining columns of strings, without `pa.scalar`, which would import pandas."""

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.arrays import Ints, Strings, as_column, as_strings


def spaced(items: Strings, offsets: Ints) -> Strings:
    """Each run of items as one string, with spaces between them."""
    runs = pa.LargeListArray.from_arrays(as_column(offsets), items)
    return pc.binary_join(runs, as_strings([" "])[0])


def joined(*parts: str | Strings) -> Strings:
    """The parts end to end, row by row. A plain string is the same in every row."""
    columns = [as_strings([part])[0] if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*columns)
