"""Clocks and tables for the benchmarks."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

DATA = Path(os.environ.get("NLD_BENCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
NLD = Path(sys.executable).with_name("nld")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak resident memory of all its processes together."""


def cpu_seconds(function, *arguments, repeats=3):
    """The least CPU time of a few calls, so that compiling and cold caches are left out."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def command_cost(*command, env=None):
    """What a whole command costs, start-up included."""
    start = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, env=env)
    peak, finished = [0], threading.Event()
    watcher = threading.Thread(target=_watch_memory, args=(process.pid, peak, finished))
    watcher.start()
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    finished.set()
    watcher.join()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak[0] / 2**20)


def _watch_memory(pid, peak, finished):
    while not finished.wait(0.05):
        with contextlib.suppress(psutil.Error):
            family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
            peak[0] = max(peak[0], sum(process.memory_info().rss for process in family))


def print_table(header, rows):
    """Print rows as Markdown, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
