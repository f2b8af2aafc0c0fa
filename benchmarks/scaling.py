"""How each stage grows with its input, and what a second worker gives.

    python -m benchmarks.scaling FOLDER [stages] [parsing] [million] [workers]

FOLDER keeps the corpora between calls. Making them parses the novels, unless it has
`novels.parquet` already.
"""

import json
import multiprocessing
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.synthetic import write_corpora
from benchmarks.timing import DATA, NLD, command_cost, print_table

SMALL, LARGE, MILLION = 40_000, 400_000, 1_000_000


def _stage_costs(arguments):
    """In a fresh process: each stage's CPU seconds, peak megabytes and longest task."""
    from nld_dask.cli import main
    from nld_dask.engine.graph import Task

    costs, peak, process, run = {}, [0], psutil.Process(), Task.run

    def watch():
        while True:
            peak[0] = max(peak[0], process.memory_info().rss)
            time.sleep(0.02)

    def measured(task, values):
        peak[0], start = process.memory_info().rss, time.process_time()
        result, took = run(task, values), time.process_time() - start
        seconds, megabytes, longest = costs.get(task.stage, (0, 0, 0))
        costs[task.stage] = seconds + took, max(megabytes, peak[0] / 2**20), max(longest, took)
        return result

    threading.Thread(target=watch, daemon=True).start()
    Task.run = measured
    try:
        main([*map(str, arguments), "--workers", "1", "--quiet"])
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"nld {arguments} failed") from None
    rest = time.process_time() - sum(cost[0] for cost in costs.values())
    return costs | {"between stages": (rest, 0, 0)}


def stage_costs(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_stage_costs, arguments).result()


def print_growth(small, large):
    rows = [
        [stage, a[0], b[0], b[0] / a[0], round(a[1]), round(b[1]), b[2]]
        for stage, a, b in ((stage, small[stage], large[stage]) for stage in small)
    ]
    header = "stage", "CPU s", "at ten times", "ratio", "MB", "at ten times", "longest task s"
    print_table(header, rows)


def occurrences(grammar):
    return pc.sum(pq.read_table(grammar, columns=["count"])["count"]).as_py()


def stages(folder, scratch):
    """The default job's stages; then a chain that sees all the trees, and DoubleDOP."""
    print_growth(
        *(
            stage_costs("train", folder / f"{size}.parquet", "--out", scratch / f"{size}")
            for size in (SMALL, LARGE)
        )
    )
    chain = "--method", "btsg", "--out", scratch / "chain.parquet", "--sweeps", 20
    print_growth(*(stage_costs("fragments", folder / f"{n}.mrg", *chain) for n in (SMALL, LARGE)))
    costs, counted, out = [], [], scratch / "grammar.parquet"
    for size in (SMALL, LARGE):
        costs.append(
            stage_costs("fragments", folder / f"{size}.mrg", "--method", "2dop", "--out", out)
        )
        counted.append(occurrences(out))
    print_growth(*costs)
    rates = [cost["induce"][0] / count * 1e9 for cost, count in zip(costs, counted, strict=True)]
    print_table(["occurrences", "at ten times", "ns each", "at ten times"], [[*counted, *rates]])


def _raw_texts(folder, scratch, sentences):
    texts = pq.read_table(folder / "novels.parquet", columns=["text"])["text"].to_pylist()
    step, path = len(texts) // sentences, scratch / f"{sentences}.jsonl"
    chosen = texts[::step][:sentences]
    rows = ({"text": "\n".join(chosen[at : at + 20])} for at in range(0, sentences, 20))
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def parsing(folder, scratch):
    out = "--out", scratch / "trees.mrg"
    print_growth(
        *(stage_costs("parse", _raw_texts(folder, scratch, n), *out) for n in (2000, 20_000))
    )


def million(folder, scratch):
    out = scratch / "grammar.parquet"
    command = NLD, "fragments", folder / f"{MILLION}.mrg", "--method", "2dop", "--out", out
    costs = [command_cost(*command, "--workers", workers) for workers in (1, 2)]
    sizes = [pq.read_metadata(out).num_rows, occurrences(out)]
    rows = [[n, *sizes, it.wall, round(it.megabytes)] for n, it in enumerate(costs, start=1)]
    print_table(["workers", "fragments", "occurrences", "wall s", "MB"], rows)


def workers(folder, scratch):
    chains = "--method", "btsg", "--chains", 2, "--sweeps", 6
    commands = {
        "parsing 20,000 sentences": ("parse", _raw_texts(folder, scratch, 20_000)),
        "two chains on a million trees": ("fragments", folder / f"{MILLION}.mrg", *chains),
    }
    for name, command in commands.items():
        one, two = (
            command_cost(NLD, *command, "--out", scratch / "out.parquet", "--workers", n)
            for n in (1, 2)
        )
        row = [name, one.wall, two.wall, one.wall / two.wall, round(two.megabytes)]
        print_table(["command", "one worker s", "two workers s", "ratio", "MB"], [row])


PARTS = {part.__name__: part for part in (stages, parsing, million, workers)}


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "novels.parquet").exists():
        command_cost(
            NLD,
            "parse",
            DATA / "novels",
            "--max-sentences",
            3000,
            "--out",
            folder / "novels.parquet",
        )
    if not (folder / f"{MILLION}.parquet").exists():
        write_corpora(folder / "novels.parquet", folder, (SMALL, MILLION // 10, LARGE, MILLION))
    for name in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            PARTS[name](folder, Path(scratch))


if __name__ == "__main__":
    main()
