"""The time and size of a run's report as the corpus grows, and the time of a search."""

import gzip
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import DATA, NLD, command_cost, print_table
from nld_dask.analyses.classify import run as command
from nld_dask.analyses.classify.report import page as run_page
from nld_dask.analyses.job_file import load_job
from nld_dask.engine.graph import Task

SIZES = ((39_280, 2), (39_280, 14), (39_280, 50), (392_800, 14))
SENTENCES_A_TEXT = 40
FRAGMENT = "(NP (NP (DT the) (NN )) (PP (IN of) (NP )))"
JOB = {
    "systems": [{"name": "btsg", "features": ["btsg"]}],
    "features": {"btsg": {"sweeps": 3, "chains": 1, "max_trees": 10_000}},
    "evaluation": {"folds": 2},
    "cluster": {"workers": 1},
}


def write_corpus(path, size, labels):
    """Real trees, dealt so that the labels differ a little in the length of their sentences."""
    rng, rows = random.Random(0), []
    trees = gzip.decompress((DATA / "fragments" / "words.mrg.gz").read_bytes()).decode().split("\n")
    drawn = sorted(rng.choices(trees[:39_280], k=size), key=lambda it: len(it) * rng.random())
    for label in range(labels):
        own = drawn[label * size // labels : (label + 1) * size // labels]
        rng.shuffle(own)
        for at in range(0, len(own), SENTENCES_A_TEXT):
            text = "\n".join(own[at : at + SENTENCES_A_TEXT])
            rows.append({"id": str(len(rows)), "label": f"Label {label + 1:02}", "tree": text})
    pq.write_table(pa.Table.from_pylist(rows), path)


def timed(module, name, seconds, under=None):
    """Add each call's CPU time to `seconds`, under the function's name or what `under` gives."""
    function = getattr(module, name)

    def call(*arguments, **keywords):
        start = time.process_time()
        result = function(*arguments, **keywords)
        seconds[under(*arguments) if under else name] += time.process_time() - start
        return result

    return patch.object(module, name, call)


def measured(folder, size, labels):
    corpus, out, seconds = folder / "corpus.parquet", folder / "run", Counter()
    write_corpus(corpus, size, labels)
    with (
        timed(Task, "run", seconds, under=lambda task, *_: task.stage),
        timed(command, "subcorpus_of", seconds),
        timed(run_page, "run_report", seconds),
    ):
        command.run(load_job("default", JOB, {"corpus": {"path": str(corpus)}}), str(out))
    page = seconds["subcorpus_of"] + seconds["run_report"]
    megabytes = (out / "report.html").stat().st_size / 1e6
    search = command_cost(NLD, "search", FRAGMENT, out)
    return f"{size:,}", labels, page, megabytes, seconds["transfer"], search.cpu


def main():
    rows = []
    for size, labels in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measured(Path(folder), size, labels))
    print_table(["Trees", "Labels", "Page, s", "Page, MB", "`transfer.csv`, s", "Search, s"], rows)


if __name__ == "__main__":
    main()
