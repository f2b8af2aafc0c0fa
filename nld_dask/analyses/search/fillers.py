"""The words that fill a query's matches, ranked by their attraction to it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Flags, Ints, Strings, as_column, interned, positions_in
from nld_dask.features.tokens import Extents

FillerKind = Literal["words", "lemmas"]


class Tally(NamedTuple):
    """How often each of a partition's words is in a match, and how often it occurs at all."""

    names: Strings
    inside: Ints
    everywhere: Ints


def tally_of(extents: Extents, sentences: Flags, kind: FillerKind, language: str) -> Tally:
    """Count in the chosen sentences. A token in two matches counts once."""
    tokens, first, stop = extents
    if (first[1:] < first[:-1]).any():
        order = np.argsort(first, kind="stable")
        first, stop = first[order], stop[order]
    first = np.maximum(first, np.maximum.accumulate(np.append(0, stop))[:-1])
    inside, everywhere = positions_in(first, np.maximum(stop - first, 0)), tokens.symbols
    if not sentences.all():
        is_chosen = np.repeat(sentences, np.diff(tokens.bounds))
        inside, everywhere = inside[is_chosen[inside]], everywhere[is_chosen]
    counts = (
        np.bincount(some, minlength=len(tokens.names))
        for some in (tokens.symbols[inside], everywhere)
    )
    names = tokens.lemmas(language) if kind == "lemmas" else tokens.names
    return Tally(names, *(count * tokens.is_word for count in counts))


def ranked(tallies: Sequence[Tally]) -> pa.Table:
    """Attraction is Dunning's log-likelihood ratio, below 0 for a word that the matches avoid."""
    from scipy.special import xlogy

    code, words = interned(pa.concat_arrays([tally.names for tally in tallies]))
    inside = np.bincount(code, np.concatenate([tally.inside for tally in tallies]))
    everywhere = np.bincount(code, np.concatenate([tally.everywhere for tally in tallies]))
    filled, size, used = inside.sum(), everywhere.sum(), np.flatnonzero(inside)
    inside, everywhere = inside[used], everywhere[used]
    cells = inside, filled - inside, everywhere - inside, size - filled - everywhere + inside
    margins = filled, size - filled, everywhere, size - everywhere
    ratio = sum(xlogy(n, n) for n in (*cells, size)) - sum(xlogy(n, n) for n in margins)
    expected = everywhere * filled / max(size, 1)
    table = {
        "filler": words.take(as_column(used)),
        "count": as_column(inside.astype(np.int64)),
        "in_corpus": as_column(everywhere.astype(np.int64)),
        "expected": as_column(expected),
        "attraction": as_column(np.round(2 * np.sign(inside - expected) * np.abs(ratio), 4)),
    }
    return pa.table(table).sort_by([("attraction", "descending"), ("filler", "ascending")])
