"""Every task of a run: the longest, the largest, and all the work against the critical path.

    python -m benchmarks.graph RECORDS.jsonl [CORPUS AND OTHER ARGUMENTS OF nld run]

With a corpus, this runs the job and records its tasks, on two workers that have 2 GB each and
Dask's default settings. Without, it reads the records. Times are CPU seconds. A task's memory is
the most by which its worker's resident size, which Dask watches, grew during it.
The run goes to the folder RECORDS.run, which should be new.
"""

import json
import os
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import psutil

from benchmarks.timing import NLD, command_cost, print_table

PHASES = {"read": 0, "parse": 1, "copy": 1, "trees": 1}
"""The client waits after reading, and after cutting trees into documents."""
CLUSTER = (
    "--set=cluster.class=distributed.LocalCluster",
    '--set=cluster.options={n_workers = 2, threads_per_worker = 1, memory_limit = "2GB"}',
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
        start = time.thread_time()
        result = run(task, *arguments)
        record = {
            "key": task.key,
            "stage": task.stage,
            "function": task.function.__qualname__,
            "needs": task.needs,
            "seconds": time.thread_time() - start,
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
        phase = PHASES.get(task["stage"], 2)
        before = max((ends[phase][need] for need in task["needs"]), default=0)
        ends[phase][task["key"]] = before + task["seconds"]
        longest[phase] = max(longest[phase], before + task["seconds"])
    return sum(longest.values())


def summary(tasks):
    seconds = [task["seconds"] for task in tasks]
    return [len(tasks), sum(seconds), max(seconds), round(max(task["megabytes"] for task in tasks))]


def main():
    records = Path(sys.argv[1]).resolve()
    if sys.argv[2:]:
        records.write_text("")
        env = os.environ | {
            "NLD_TASK_RECORDS": str(records),
            "DASK_DISTRIBUTED__WORKER__PRELOAD": "['benchmarks.graph']",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        command = NLD, "run", *CLUSTER, "--out", records.with_suffix(".run"), *sys.argv[2:]
        print_table(["wall s", "CPU s", "MB"], [command_cost(*command, env=env)])
    tasks, kinds = list(map(json.loads, records.read_text().splitlines())), defaultdict(list)
    for task in tasks:
        kinds[task["stage"], task["function"]].append(task)
    rows = [[*kind, *summary(of_kind)] for kind, of_kind in kinds.items()]
    header = "stage", "function", "tasks", "CPU s", "longest s", "largest MB"
    print_table(header, [*rows, ["all", "", *summary(tasks)]])
    work, path = summary(tasks)[1], critical_path(tasks)
    row = [work, path, work / path, round(max(task["worker"] for task in tasks))]
    row.append(len({task["process"] for task in tasks}) - 2)
    print_table(["work s", "critical path s", "ratio", "a worker's peak MB", "restarts"], [row])


if __name__ == "__main__":
    main()
