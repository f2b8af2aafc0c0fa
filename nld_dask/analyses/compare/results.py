"""A comparison as its users get it: in Python, and on the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from nld_dask.analyses.compare.comparison import MAIN_MEASURE
from nld_dask.analyses.compare.delta import DELTAS
from nld_dask.analyses.results import Results
from nld_dask.base.wording import printable
from nld_dask.engine.storage.results import ResultFolder
from nld_dask.pages.terminal import say, say_table

if TYPE_CHECKING:
    import pandas as pd

TREE = "tree.nwk"
DISTANCE_TABLES = {MAIN_MEASURE: "distances"} | {delta: delta.replace("_", "-") for delta in DELTAS}
_MOST_ROWS = 30


class ComparedTexts(Results):
    """A comparison's results. A table of distances has the texts' ids as index and columns."""

    folder = ResultFolder(
        kind="comparison",
        record="compare.json",
        format="nld-comparison",
        format_version=1,
        optional_files=(
            *(f"{name}.csv" for name in DISTANCE_TABLES.values()),
            "clusters.csv",
            "scores.csv",
            TREE,
        ),
        optional_figures=("tree", "map"),
    )

    @property
    def newick(self) -> str | None:
        return self._read(TREE).decode() if TREE in self._names else None

    def __repr__(self) -> str:
        return repr(self._table("texts.csv"))

    def _repr_html_(self) -> str:
        return str(self._table("texts.csv").to_html(index=False, max_rows=60))

    def _table(self, file: str) -> "pd.DataFrame":
        table = super()._table(file)
        if file.removesuffix(".csv") not in DISTANCE_TABLES.values():
            return table
        ids = table.iloc[:, 0].tolist()
        return table.iloc[:, 1:].astype(float).set_axis(ids, axis=0).set_axis(ids, axis=1)


def show_comparison(tables: Mapping[str, pa.Table], out: str | None) -> None:
    texts = tables["texts"]
    texts = texts.filter(texts["nearest"].is_valid())
    rows = [("text", "nearest", "distance", "support", "cluster")]
    for row in texts[:_MOST_ROWS].to_pylist():
        support = "" if row.get("nearest_support") is None else f"{row['nearest_support']:.0%}"
        names = printable(row["id"]), printable(row["nearest"])
        rows.append((*names, f"{row['distance']:.3f}", support, str(row["cluster"] or "")))
    say()
    say_table(rows, left=2)
    if len(texts) > _MOST_ROWS:
        say(f"and {len(texts) - _MOST_ROWS:,} more texts")
    say()
    if "scores" in tables and (scores := tables["scores"].to_pylist()[0])["scored"]:
        say(
            f"The nearest text has the same label for {scores['nearest_has_label']:,} of "
            f"{scores['scored']:,}; chance would give {scores['by_chance']:,.0f}."
        )
    say(f"Wrote {out}. Start with report.html.")
