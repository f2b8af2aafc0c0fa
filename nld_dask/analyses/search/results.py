"""What a search found, as its users get it: in Python, and on the terminal."""

import shutil
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click
import pyarrow as pa

from nld_dask.analyses.search.concordance import Concordance, Line, View
from nld_dask.analyses.search.source import Source
from nld_dask.analyses.search.tables import Tested, line_table, rate_tables, stacked
from nld_dask.base.errors import NldError
from nld_dask.base.names import OTHERS
from nld_dask.base.wording import counted, printable
from nld_dask.engine.progress import log
from nld_dask.engine.storage.exports import STANDARD_OUTPUT
from nld_dask.pages.terminal import say, say_table, say_written

if TYPE_CHECKING:
    import pandas as pd

LINES_SHOWN = 20
_MOST_RATES, _LONGEST_SOURCE, _NARROWEST = 60, 32, 100


class Found:
    """What a search found. With several queries, each table starts with a column `query`."""

    def __init__(
        self, source: Source, view: View, found: Sequence[Concordance], against: str | None = None
    ) -> None:
        self.source, self.view, self.concordances, self._against = source, view, found, against
        self.fragment = found[0].query.fragment

    @cached_property
    def tested(self) -> Tested:
        return rate_tables(self.source, self.view, self.concordances, self._against)

    def table(self, name: str) -> pa.Table:
        if name == "rates":
            return stacked(self.concordances, self.tested.rates)
        if name == "fillers" and self.view.fillers is None:
            raise NldError('to list the fillers, search with fillers="words" or fillers="lemmas"')
        tables = [
            found.fillers if name == "fillers" else line_table(self.source, self.view, found)
            for found in self.concordances
        ]
        return stacked(self.concordances, tables)

    @cached_property
    def rates(self) -> "pd.DataFrame":
        """For each label: the `count`, its `rate` per 1,000 words, and its `ratio` to the rest."""
        return self.table("rates").to_pandas()

    @cached_property
    def lines(self) -> "pd.DataFrame":
        """For each match: where it is, and the text `before`, in the `match` and `after`."""
        return self.table("lines").to_pandas()

    @cached_property
    def fillers(self) -> "pd.DataFrame":
        """The words or lemmas in the matches, by falling `attraction`."""
        return self.table("fillers").to_pandas()

    def value_of(self, line: Line) -> str:
        """A line's label, or whatever else the rates are split by."""
        values, codes = self.source.values(self.view.by)
        return values[codes[line.document]] or f"(no {self.view.by})"

    def __repr__(self) -> str:
        return "\n".join([*(found.query.text for found in self.concordances), str(self.rates)])

    def _repr_html_(self) -> str:
        from nld_dask.pages.page import render  # Jinja is slow to import.

        return "".join(
            render(
                "found.html",
                query=query,
                rates=rates[:_MOST_RATES].to_pylist(),
                lines=lines[:: max(len(lines) // LINES_SHOWN, 1)][:LINES_SHOWN],
                search=self,
            ).decode()
            for (query, _, lines, *_), rates in zip(
                self.concordances, self.tested.rates, strict=True
            )
        )


def show_found(search: Found, out: str | None = None, written: int = 0) -> None:
    if out in STANDARD_OUTPUT:
        return
    tables, notes, trends = search.tested
    for note in notes:
        log.warning("warning: %s", note)
    for found, rates in zip(search.concordances, tables, strict=True):
        say(f"{found.query}  ({found.query.describe().rstrip('.')})")
        _show_rates(search.view.by, rates.to_pylist())
        if found.query.text in trends:
            say(trends[found.query.text])
            say()
        if found.fillers and out is None:
            _show_fillers(found.fillers[:LINES_SHOWN].to_pylist())
        if found.lines and out is None:
            _show_lines(search, found.lines)
        if not (total := found.counts.sum()):
            say("No sentence has it.")
        elif out is None and 0 < len(found.lines) < total:
            some = "A sample of" if search.view.sort == "random" else "The first"
            shown = f"{some} {len(found.lines):,} of {total:,} matches"
            say(f"{shown}; --limit N shows more, and --out all.")
    if out is not None:
        total = sum(found.counts.sum() for found in search.concordances)
        is_of_lines = written == sum(len(found.lines) for found in search.concordances)
        say_written(
            out, f"{written:,} of {total:,} matches" if is_of_lines else counted(written, "row")
        )


def _show_rates(by: str, rates: list[dict[str, Any]]) -> None:
    rows = [(by, "count", "per 1,000 words", "groups or texts", "ratio", "95% interval", "q")]
    for row in rates[:_MOST_RATES]:
        label = printable(row["label"] or f"(no {by})") + " (test set)" * row["held_out"]
        users, test = f"{row['users']:,} of {row['writers']:,}", ("", "", "")
        if row["ratio"] is not None:
            interval = f"{row['ratio_low']:.2f} to {row['ratio_high']:.2f}"
            q_value = "<0.001" if row["q_value"] < 0.001 else f"{row['q_value']:.3f}"
            test = f"{row['ratio']:.2f}", interval, q_value
        rows.append((label, f"{row['count']:,}", f"{row['rate']:.2f}", users, *test))
    tested = [row for row in rates if row["ratio"] is not None]
    say()
    say_table(rows if tested else [row[:4] for row in rows])
    if len(rates) > _MOST_RATES:
        say(f"and {len(rates) - _MOST_RATES:,} more; choose some with --labels or --where")
    if tested:
        say(meaning_of_ratios(tested))
    say()


def meaning_of_ratios(tested: Sequence[dict[str, Any]]) -> str:
    always = [set((row["allowed_for"] or "").split(", ")) - {""} for row in tested]
    allowed = ", ".join(["writer", *sorted(set.intersection(*always))])
    against = "the rest" if tested[0]["against"] == OTHERS else tested[0]["against"]
    return f"Each ratio is against {against}, and allows for: {allowed}."


def _show_fillers(fillers: list[dict[str, Any]]) -> None:
    rows = [("filler", "count", "in the corpus", "attraction")]
    for row in fillers:
        counts = f"{row['count']:,}", f"{row['in_corpus']:,}"
        rows.append((printable(row["filler"]), *counts, f"{row['attraction']:,.1f}"))
    say_table(rows)
    say()


def _show_lines(search: Found, lines: list[Line]) -> None:
    """Print a concordance with its matches aligned, and in brackets in case there is no colour."""
    from rich.cells import cell_len, set_cell_size

    ids = search.source.columns["text_id"]
    sources = [
        printable(f"{ids[line.document]}:{line.number}")[-_LONGEST_SOURCE:] for line in lines
    ]
    margin = max(map(cell_len, sources))
    room = max(shutil.get_terminal_size().columns, _NARROWEST) - margin - 5
    left = room * 2 // 5
    for at, (line, source) in enumerate(zip(lines, sources, strict=True)):
        value, is_sample = search.value_of(line), search.view.sort == "random"
        if is_sample and (at == 0 or value != search.value_of(lines[at - 1])):
            click.secho(printable(value), bold=True)
        excerpt = line.excerpt if search.view.context else line.excerpt.clipped(room - left)
        text = printable(excerpt.before)
        if excerpt.match:
            match = "".join(
                click.style(printable(part), fg="blue", bold=mark == "word")
                if mark
                else printable(part)
                for part, mark in excerpt.match
            )
            after = printable(excerpt.after)
            if not search.view.context:
                after = after[: max(room - left - len(excerpt.matched) - 2, 0)]
                text = set_cell_size(text[::-1], left)[::-1]
            text = f"{text}[{match}]{after}"
        click.echo(f"  {click.style(set_cell_size(source, margin), dim=True)}  {text}")
        if line.correction:
            start = 0 if search.view.context else len(line.excerpt.before) - left
            shown = " " * (1 - start) + printable(line.correction)[max(start, 0) :]
            click.secho(f"  {'corrected':>{margin}}  {shown[:room]}", dim=True)
    say()
