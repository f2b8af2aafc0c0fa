"""What a command says while it works: bars on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("nld_dask")

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def stage_progress(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call when a task is done."""
    # A log file lowers the level further, and needs lines.
    wants_bar = sys.stderr.isatty() and log.getEffectiveLevel() == logging.INFO
    log.debug("%s: starting", stage)
    with (_bar if wants_bar else _lines)(stage, tasks) as advance:
        yield advance


@contextmanager
def _bar(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(f"{stage:<10}", *columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(stage, total=tasks)
        yield lambda: bar.advance(task)


@contextmanager
def _lines(stage: str, tasks: int) -> Iterator[Callable[[], None]]:
    start = last_line = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, last_line
        done, now = done + 1, time.monotonic()
        is_slow = now - last_line > _SECONDS_BETWEEN_LINES
        if is_slow or done == tasks:
            # One quick task is no news, except in a log file.
            level = logging.INFO if is_slow or tasks > 1 else logging.DEBUG
            log.log(level, "%s: %d of %d tasks in %.1f s", stage, done, tasks, now - start)
            last_line = now

    yield advance
