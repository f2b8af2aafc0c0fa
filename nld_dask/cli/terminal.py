"""What commands print. Results go to standard output, and all else to standard error."""

import logging
import sys
from collections.abc import Sequence

import click


def printable(text: str) -> str:
    """One line, in which a user's label or file name cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Columns of text, of which the first few are set to the left and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        aligned = (c.ljust(w) if at < left else c.rjust(w) for at, (c, w) in enumerate(cells))
        say("  ".join(aligned).rstrip())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def start_logging(*, quiet: bool) -> None:
    log = logging.getLogger("nld_dask")
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)
