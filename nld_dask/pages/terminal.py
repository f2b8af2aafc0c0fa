"""Printing a command's summary. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

import click

from nld_dask.base.wording import printable
from nld_dask.engine.storage.exports import STANDARD_OUTPUT


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_written(out: str | None, what: str) -> None:
    """Say what was written, unless it went to standard output, where this would corrupt it."""
    if out not in STANDARD_OUTPUT:
        say(f"Wrote {out}: {what}.")


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Columns of text, of which the first few are set to the left and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        aligned = (c.ljust(w) if at < left else c.rjust(w) for at, (c, w) in enumerate(cells))
        say("  ".join(aligned).rstrip())
