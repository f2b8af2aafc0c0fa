"""Printing a command's summary. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

import click

from nld_dask.base.wording import aligned, printable
from nld_dask.engine.storage.exports import STANDARD_OUTPUT


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_written(out: str | None, what: str) -> None:
    """Say what was written, unless it went to standard output, where this would corrupt it."""
    if out not in STANDARD_OUTPUT:
        say(f"Wrote {out}: {what}.")


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    for line in aligned(rows, left):
        say(line)
