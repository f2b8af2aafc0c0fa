"""A concordance as tables: its lines, and its rates with the tests of `nld contrast`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.contrast.rates import Rates, compare_rates
from nld_dask.analyses.search.concordance import Concordance, View
from nld_dask.analyses.search.source import Source
from nld_dask.base.arrays import as_strings
from nld_dask.base.notes import Note

_MOST_TESTED = 200
_ALLOWED_FOR, _UNORDERED = ("label", "level", "topic"), ("label", "topic", "group")
_TESTS = ("rate_low", "rate_high", "ratio", "ratio_low", "ratio_high", "p_value", "q_value")
RATES = pa.schema(
    {
        "label": pa.string(),
        "held_out": pa.bool_(),
        "count": pa.int64(),
        "rate": pa.float64(),
        **dict.fromkeys(("users", "writers", "words"), pa.int64()),
        **dict.fromkeys(_TESTS, pa.float64()),
        **dict.fromkeys(("against", "allowed_for"), pa.string()),
    }
)
LINES = pa.schema(
    {
        **dict.fromkeys(("label", "text_id", "document"), pa.string()),
        "sentence": pa.int64(),
        **dict.fromkeys(("before", "match", "after", "level", "topic"), pa.string()),
    }
)


def line_table(source: Source, view: View, found: Concordance) -> pa.Table:
    """The column that the rates are split by comes last, if it is none of the usual ones."""
    lines, by = found.lines, source.column_named(view.by)

    def cells(column: str) -> list[str | None]:
        return [source.columns[column][line.document] for line in lines]

    columns = {name: cells(name) for name in ("label", "text_id", "level", "topic")} | {
        "document": [source.documents["id"][line.document].as_py() for line in lines],
        "sentence": [line.number for line in lines],
        "before": [line.excerpt.before for line in lines],
        "match": [line.excerpt.matched for line in lines],
        "after": [line.excerpt.after for line in lines],
    }
    table = pa.table(columns, LINES)
    if any(corrected := [line.corrected for line in lines]):
        table = table.append_column("corrected", pa.array(corrected, pa.string()))
    return table if by in LINES.names else table.append_column(by, pa.array(cells(by), pa.string()))


class Tested(NamedTuple):
    rates: list[pa.Table]
    """Each query's rates per 1,000 words, highest first."""
    notes: list[str]
    trends: dict[str, str]
    """If the column has numbers or levels, each query's trend in words."""


def rate_tables(
    source: Source, view: View, found: Sequence[Concordance], against: str | None = None
) -> Tested:
    """Count and test by a column. A test set has rows of its own, and is not tested."""
    (values, value), (units, unit) = source.values(view.by), source.values("unit")
    rows = np.flatnonzero(view.rows)
    is_held_out = np.array(source.documents["held_out"].to_pylist())
    strata, stratum = np.unique((2 * value + is_held_out)[rows], return_inverse=True)
    pairs, pair = np.unique(stratum * len(units) + unit[rows], return_inverse=True)
    words, writers = np.bincount(stratum, source.words[rows]), np.bincount(pairs // len(units))
    compared = _compared(source, view._replace(rows=view.rows & ~is_held_out), found, against)
    tests = {(row["feature"], row["label"]): row for row in compared.table.to_pylist()}
    tables = []
    for query, counts, *_ in found:
        totals = np.bincount(stratum, counts[rows])
        users = np.bincount(pairs // len(units), np.bincount(pair, counts[rows]) > 0)
        rates: list[dict[str, Any]] = []
        for at, code in enumerate(strata.tolist()):
            label, held_out = values[code // 2] or None, bool(code % 2)
            sizes = {"count": totals, "users": users, "writers": writers, "words": words}
            rates.append(
                ({} if held_out else tests.get((query.text, label), {}))
                | {"label": label, "held_out": held_out, "rate": 1000 * totals[at] / words[at]}
                | {name: int(column[at]) for name, column in sizes.items()}
            )
        rates.sort(key=lambda row: (row["held_out"], row["label"] is None, -row["rate"]))
        tables.append(pa.Table.from_pylist(rates, RATES))
    trend = compared.trend
    steps = trend.to_pylist() if trend and source.column_named(view.by) not in _UNORDERED else []
    trends = {
        row["feature"]: f"Each step up in {view.by} multiplies the rate by {row['ratio']:.2f} "
        f"({row['ratio_low']:.2f} to {row['ratio_high']:.2f}, q = {row['q_value']:.2g})."
        for row in steps
        if row["ratio"] is not None
    }
    return Tested(tables, [note.message for note in compared.notes], trends)


def _compared(
    source: Source, view: View, found: Sequence[Concordance], against: str | None
) -> Rates:
    by, rows = source.column_named(view.by), np.flatnonzero(view.rows)
    cells = {
        name: [source.columns[name][row] for row in rows.tolist()] for name in (*_ALLOWED_FOR, by)
    }
    values = cells.pop(by)
    if len(set(values)) > _MOST_TESTED:
        advice = f"{by} has over {_MOST_TESTED} values, so none is tested; choose some with --where"
        return Rates(RATES.empty_table(), [Note("notice", "untested", advice)])
    counts = {concordance.query.text: concordance.counts[rows] for concordance in found}
    units = source.values("unit")[1][rows].tolist()
    return compare_rates(
        counts,
        source.words[rows],
        units,
        values,
        cells,
        categorical=_UNORDERED,
        reference=against,
    )


def stacked(found: Sequence[Concordance], tables: Sequence[pa.Table]) -> pa.Table:
    """One table for all the queries. If there are several, the first column says which is which."""
    if len(tables) == 1:
        return tables[0]
    named = (
        table.add_column(0, "query", as_strings([concordance.query.text] * len(table)))
        for concordance, table in zip(found, tables, strict=True)
    )
    return pa.concat_tables(named, promote_options="default")
