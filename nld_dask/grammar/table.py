"""A grammar as a table: fragments in disco-dop's notation, with their counts."""

import numpy as np
import pyarrow as pa

from nld_dask.arrays import Ints, Strings, as_column, interned, numbers_in

GRAMMAR = pa.schema({"fragment": pa.large_string(), "count": pa.int64()})


def grammar_table(fragments: Strings, counts: Ints) -> pa.Table:
    return pa.Table.from_arrays([fragments, as_column(counts.astype(np.int64))], schema=GRAMMAR)


def tallied(fragments: Strings, counts: Ints) -> pa.Table:
    """The grammar of some fragments that may repeat."""
    index, distinct = interned(fragments)
    return grammar_table(distinct, np.bincount(index, counts, len(distinct)))


def most_frequent(grammar: pa.Table, size: int | None = None) -> pa.Table:
    """The grammar by falling count, cut to a size. Ties go by the fragments' text."""
    if size is not None and size < len(grammar):  # Sorting text is slow, so first drop the rare.
        counts = numbers_in(grammar["count"])
        grammar = grammar.filter(as_column(counts >= np.partition(counts, -size)[-size]))
    return grammar.sort_by([("count", "descending"), ("fragment", "ascending")])[:size]
