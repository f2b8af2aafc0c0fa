"""What a search found, as its users get it: in Python, and on the terminal."""

import shutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from nld_dask.base.wording import printable
from nld_dask.engine.storage.exports import STANDARD_OUTPUT
from nld_dask.features.finding.concordance import Concordance, Line
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.queries import FragmentQuery
from nld_dask.pages.terminal import say, say_table, say_written
from nld_dask.syntax.notation.fragment import Fragment

if TYPE_CHECKING:
    import pandas as pd

LINES_SHOWN = 20
_MOST_RATES, _LONGEST_SOURCE, _NARROWEST = 60, 32, 100
_NO_LABEL = "(no label)"


@dataclass(frozen=True, repr=False)
class Found:
    """What a search found. In a notebook it shows the tree, the rates and some lines."""

    fragment: Fragment | None
    rates: "pd.DataFrame"
    """For each label: the `count`, its `rate` per 1,000 words, and `users` among its `writers`."""
    lines: "pd.DataFrame"
    """For each match: where it is, and the text `before`, in the `match` and `after`."""
    _concordance: Concordance

    def __repr__(self) -> str:
        return f"{self._concordance.query}\n{self.rates}"

    def _repr_html_(self) -> str:
        from nld_dask.pages.page import render  # Jinja is slow to import.

        lines = self._concordance.lines
        shown = lines[:: max(len(lines) // LINES_SHOWN, 1)][:LINES_SHOWN]
        return render(
            "found.html", found=self._concordance, fragment=self.fragment, lines=shown
        ).decode()


def found_of(found: Concordance) -> Found:
    drawn = found.query.fragment if isinstance(found.query, FragmentQuery) else None
    return Found(drawn, found.rates.to_pandas(), found.line_table().to_pandas(), found)


def show_matches(found: Concordance, out: str | None) -> None:
    total = sum(found.rates["count"].to_pylist())
    if out not in STANDARD_OUTPUT:
        _show_rates(found)
    if out is not None:
        say_written(out, f"{len(found.lines):,} of {total:,} matches")
    elif found.lines:
        _show_lines(found.lines)
        if len(found.lines) < total:
            shown = f"A sample of {len(found.lines):,} of {total:,} matches"
            say(f"{shown}; --limit N shows more, and --out all.")
    elif not total and isinstance(found.query, TregexQuery):
        say("No sentence has it. Words match as they are spelt; /(?i)^the$/ takes any case.")
    elif not total and isinstance(found.query, FragmentQuery):
        say("No sentence has it. Give all of a node's children, or put ... for two or more.")
    elif not total:
        say("No sentence has it.")


def _show_rates(found: Concordance) -> None:
    rates = found.rates.to_pylist()
    rows = [("label", "count", "per 1,000 words", "groups or texts")]
    for row in rates[:_MOST_RATES]:
        label = printable(row["label"] or _NO_LABEL) + " (test set)" * row["held_out"]
        users = f"{row['users']:,} of {row['writers']:,}"
        rows.append((label, f"{row['count']:,}", f"{row['rate']:.2f}", users))
    say(str(found.query))
    say()
    say_table(rows)
    if len(rates) > _MOST_RATES:
        say(f"and {len(rates) - _MOST_RATES:,} more labels; choose some with --labels")
    say()


def _show_lines(lines: list[Line]) -> None:
    """Print a concordance with its matches aligned, and in brackets in case there is no colour."""
    from rich.cells import cell_len, set_cell_size

    sources = [printable(f"{line.text_id}:{line.sentence}")[-_LONGEST_SOURCE:] for line in lines]
    margin = max(map(cell_len, sources))
    room = max(shutil.get_terminal_size().columns, _NARROWEST) - margin - 5
    left = room * 2 // 5
    for at, (line, source) in enumerate(zip(lines, sources, strict=True)):
        if at == 0 or line.label != lines[at - 1].label:
            click.secho(printable(line.label or _NO_LABEL), bold=True)
        excerpt = line.excerpt.clipped(room - left)
        text = printable(excerpt.before)
        if excerpt.match:
            match = "".join(
                click.style(printable(part), fg="blue", bold=mark == "word")
                if mark
                else printable(part)
                for part, mark in excerpt.match
            )
            after = printable(excerpt.after)[: max(room - left - len(excerpt.matched) - 2, 0)]
            text = f"{set_cell_size(text[::-1], left)[::-1]}[{match}]{after}"
        click.echo(f"  {click.style(set_cell_size(source, margin), dim=True)}  {text}")
    say()
