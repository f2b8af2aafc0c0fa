"""Clocks and tables for the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("NLD_BENCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
NLD = Path(sys.executable).with_name("nld")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak resident memory of the largest process."""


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
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    wall = time.perf_counter() - start
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_table(header, rows):
    """Print rows as Markdown, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
