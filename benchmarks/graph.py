"""Every task of a run: the longest, the largest, and all the work against the critical path.

    python -m benchmarks.graph RECORDS.jsonl [CORPUS AND OTHER ARGUMENTS OF nld run]

With a corpus, this runs the job and records its tasks, on two workers that have 2 GB each (or
WORKER_MEMORY) and Dask's default settings. Without, it reads the records. Times are CPU seconds.
A task's memory is the most by which its worker's resident size, which Dask watches, grew during
it. The client's memory includes the scheduler's. The run goes to the new folder RECORDS.run, and a
picture of its tasks to RECORDS.png.
"""

import json
import os
import resource
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import psutil

from benchmarks.timing import print_table

PHASES = {"read": 0, "review": 1, "deal": 2, "parse": 3, "copy": 3, "trees": 3}
"""The client waits after each of these, and then hands over all the rest."""
COLOURED = {
    "read": ("read", "review", "deal"),
    "parse": ("parse", "copy", "trees"),
    "induce": ("select", "induce", "gather"),
    "count": ("count",),
    "learn and test": ("learn", "score", "predict"),
    "contrast": ("transfer",),
}
MEMORY = os.environ.get("WORKER_MEMORY", "2GB")
CLUSTER = (
    "--set=cluster.class=distributed.LocalCluster",
    f'--set=cluster.options={{n_workers = 2, threads_per_worker = 1, memory_limit = "{MEMORY}"}}',
)


def dask_setup(worker):
    """Dask calls this in each worker."""
    from nld_dask.engine.graph import Task

    run, process, peak = Task.run, psutil.Process(), [0]

    def megabytes():
        return process.memory_info().rss / 2**20

    def watch():
        while True:
            peak[0] = max(peak[0], megabytes())
            time.sleep(0.02)

    def recorded(task, *arguments):
        peak[0] = before = megabytes()
        start, began = time.thread_time(), time.time()
        result = run(task, *arguments)
        record = {
            "key": task.key,
            "stage": task.stage,
            "function": task.function.__qualname__,
            "needs": task.needs,
            "seconds": time.thread_time() - start,
            "span": [began, time.time()],
            "megabytes": peak[0] - before,
            "worker": peak[0],
            "process": process.pid,
        }
        with Path(os.environ["NLD_TASK_RECORDS"]).open("a") as file:
            print(json.dumps(record), file=file)
        return result

    threading.Thread(target=watch, daemon=True).start()
    Task.run = recorded


def critical_path(tasks):
    """Tasks are recorded as they end, so each comes after those that it needs."""
    longest = defaultdict(float)
    ends = defaultdict(lambda: defaultdict(float))
    for task in tasks:
        phase = PHASES.get(task["stage"], 4)
        before = max((ends[phase][need] for need in task["needs"]), default=0)
        ends[phase][task["key"]] = before + task["seconds"]
        longest[phase] = max(longest[phase], before + task["seconds"])
    return sum(longest.values())


def summary(tasks):
    seconds = [task["seconds"] for task in tasks]
    return [len(tasks), sum(seconds), max(seconds), round(max(task["megabytes"] for task in tasks))]


def run_job(records, arguments):
    """This process is the client."""
    records.write_text("")
    os.environ["NLD_TASK_RECORDS"] = str(records)
    os.environ["DASK_DISTRIBUTED__WORKER__PRELOAD"] = "['benchmarks.graph']"
    from nld_dask.cli import main as nld

    try:
        nld(["run", *CLUSTER, "--out", str(records.with_suffix(".run")), *arguments])
    except SystemExit as stop:
        if stop.code:
            raise
    client, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = time.thread_time()
    row = [workers.ru_utime + workers.ru_stime, time.process_time() - seconds, seconds]
    header = "workers' CPU s", "scheduler's", "client's", "client's MB"
    print_table(header, [[*row, client.ru_maxrss >> 10]])


def draw(tasks, path):
    """A row for each worker, and a bar for each task."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.6), layout="constrained")
    axes, start = figure.subplots(), min(task["span"][0] for task in tasks)
    workers = list(dict.fromkeys(task["process"] for task in tasks))
    for colour, (name, stages) in enumerate(COLOURED.items()):
        drawn = [task for task in tasks if task["stage"] in stages]
        axes.barh(
            [workers.index(task["process"]) + 1 for task in drawn],
            [(task["span"][1] - task["span"][0]) / 60 for task in drawn],
            left=[(task["span"][0] - start) / 60 for task in drawn],
            color=f"C{colour}",
            edgecolor="white",
            linewidth=0.3,
            label=name,
        )
    axes.set(xlabel="Minutes", ylabel="Worker", yticks=range(1, len(workers) + 1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURED), frameon=False)
    figure.savefig(path, dpi=120)


def main():
    records = Path(sys.argv[1]).resolve()
    if sys.argv[2:]:
        run_job(records, sys.argv[2:])
    tasks, kinds = list(map(json.loads, records.read_text().splitlines())), defaultdict(list)
    draw(tasks, records.with_suffix(".png"))
    for task in tasks:
        kinds[task["stage"], task["function"]].append(task)
    rows = [[*kind, *summary(of_kind)] for kind, of_kind in kinds.items()]
    header = "stage", "function", "tasks", "CPU s", "longest s", "largest MB"
    print_table(header, [*rows, ["all", "", *summary(tasks)]])
    work, path = summary(tasks)[1], critical_path(tasks)
    row = [work, path, work / path, round(max(task["worker"] for task in tasks))]
    row.append(len({task["process"] for task in tasks}))
    print_table(["work s", "critical path s", "ratio", "a worker's peak MB", "workers"], [row])


if __name__ == "__main__":
    main()
