"""Between numpy and Arrow. `pa.array` and `to_numpy` import pandas, which takes half a second."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nld_dask.arrays import Ints, Strings, as_column, as_strings


def table_of(columns: Mapping[str, NDArray[Any] | Sequence[str] | pa.Array]) -> pa.Table:
    """A table from columns of numbers, flags or strings."""
    return pa.table(
        {
            name: as_column(values) if isinstance(values, np.ndarray) else as_strings(values)
            for name, values in columns.items()
        }
    )


def taken(names: Strings, positions: Ints) -> Strings:
    return names.take(as_column(positions))


def numbered(values: Any) -> tuple[list[Any], Ints]:
    """The sorted distinct values of any column, and each item's place among them."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    items = items.to_pylist() if isinstance(items, pa.Array | pa.ChunkedArray) else items
    distinct = sorted(set(items))
    place = {value: index for index, value in enumerate(distinct)}
    return distinct, np.array([place[item] for item in items], np.int64)
