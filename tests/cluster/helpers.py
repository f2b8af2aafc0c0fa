"""A tiny job on raw text, and ways to look at what it leaves."""

import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nld_dask.base import files
from nld_dask.corpus.reading import SAMPLE

REPOSITORY = Path(__file__).parents[2]
NLD = ("-m", "tests.cluster.small_tasks")

JOB = """
[features.btsg]
sweeps = 6
chains = 2

[evaluation]
splits = ["grouped-80"]
folds = 2

[[systems]]
name = "fragments"
features = ["btsg", "2dop"]
"""


def write_corpus(folder):
    """The openings of six of the sample's essays for each label."""
    with Path(SAMPLE).open(encoding="utf-8", newline="") as file:
        essays = sorted(csv.DictReader(file), key=lambda row: row["label"])[::2]
    for essay in essays:
        path = folder / essay["label"] / f"{essay['id']}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(". ".join(essay["text"].split(". ")[:5]), encoding="utf-8")
    return folder


def results(run):
    """The content of a run's tables and model."""
    names = files.read_json(f"{run}/run.json")["files"]
    return {name: files.read_bytes(f"{run}/{name}") for name in names}


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def litter(folder):
    return [path for path in Path(folder).rglob(".*") if path.suffix in (".partial", ".lock")]


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


@contextmanager
def processes():
    """Gives a function that starts processes, and afterwards ends them all."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def start(*arguments, cwd=REPOSITORY, stderr=subprocess.PIPE, **variables):
        """Start Python in a process group of its own, as a shell does."""
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(REPOSITORY), **variables},
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            text=True,
            start_new_session=True,
            # A suite that runs in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        stack.callback(end, process)
        return process

    with ExitStack() as stack:
        yield start
