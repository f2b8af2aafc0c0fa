"""A grammar as a table of fragments, in disco-dop's notation, with their counts.

The context-free grammar needs no induction and is made here. So is the measure of redundancy.
"""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Ints, Strings, as_column, interned, numbers_in
from nld_dask.syntax.trees import Productions

if TYPE_CHECKING:
    from scipy.sparse import csr_array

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


def cfg_rules(productions: Productions) -> pa.Table:
    """The context-free grammar of a forest: every fragment of depth one."""
    return grammar_table(productions.names, productions.counts)


def redundancy(sentences: "csr_array", block: int = 1024) -> float | None:
    """The mean, over pairs of fragments, of the normalised PMI of occurring in one sentence.

    This is Swanson and Charniak's (2012) measure of how much fragments repeat one another.
    `sentences` counts each fragment (column) in each sentence (row). A pair that never meets has
    -1, and one that is in every sentence has 1. With no pair there is no mean.
    Fragments are taken `block` at a time, which bounds the memory.
    """
    total, fragments = sentences.shape
    if fragments < 2:
        return None
    occurs = (sentences > 0).astype(np.int32)
    by_fragment = occurs.T.tocsr()
    log_share = np.log(np.maximum(np.diff(by_fragment.indptr), 1) / total)
    above_least = 0.0
    for first in range(0, fragments, block):
        together = (by_fragment[first : first + block] @ occurs).tocoo()
        once = together.row + first < together.col
        log_joint = np.log(together.data[once] / total)
        pmi = log_joint - log_share[together.row[once] + first] - log_share[together.col[once]]
        above_least += (
            1 + np.divide(pmi, -log_joint, np.ones(len(pmi)), where=log_joint < 0)
        ).sum()
    return float(above_least / (fragments * (fragments - 1) / 2) - 1)
