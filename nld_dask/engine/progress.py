"""What a command says while it works: bars on a terminal, plain lines in a log."""

import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from nld_dask.base.notes import Note

log = logging.getLogger("nld_dask")


def log_notes(notes: list[Note]) -> list[Note]:
    for note in notes:
        (log.info if note.severity == "notice" else log.warning)("%s", note)
    return notes


@contextmanager
def progress_of(
    stages: Sequence[str], seconds_between_lines: float = 15
) -> Iterator[Callable[[str], None]]:
    """Takes the stage of each task, and gives the function to call with that of a finished one."""
    totals = Counter(stages)
    # A log file lowers the level further, and needs lines.
    wants_bars = bool(totals) and sys.stderr.isatty() and log.getEffectiveLevel() == logging.INFO
    for stage in totals:
        log.debug("%s: starting", stage)
    with _bars(totals) if wants_bars else _lines(totals, seconds_between_lines) as advance:
        yield advance


@contextmanager
def _bars(totals: Counter[str]) -> Iterator[Callable[[str], None]]:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        "{task.description:<10}", *columns, console=Console(stderr=True)
    ) as bars:
        bar_of = {stage: bars.add_task(stage, total=total) for stage, total in totals.items()}
        yield lambda stage: bars.advance(bar_of[stage])


@contextmanager
def _lines(totals: Counter[str], interval: float) -> Iterator[Callable[[str], None]]:
    """A line as each stage ends, and a sign of life at intervals, however long a task takes."""
    start, done, ended = time.monotonic(), Counter[str](), threading.Event()

    def state(stage: str) -> str:
        return f"{stage}: {done[stage]} of {totals[stage]} tasks"

    def advance(stage: str) -> None:
        done[stage] += 1
        if done[stage] == totals[stage]:
            # One quick task is no news, except in a log file.
            level = logging.INFO if totals[stage] > 1 else logging.DEBUG
            log.log(level, "%s after %.1f s", state(stage), time.monotonic() - start)

    def show_life() -> None:
        while not ended.wait(interval):
            if unfinished := [state(stage) for stage in totals if done[stage] < totals[stage]]:
                log.info("working for %.0f s; %s", time.monotonic() - start, ", ".join(unfinished))

    threading.Thread(target=show_life, name="nld-progress", daemon=True).start()
    try:
        yield advance
    finally:
        ended.set()
