"""Keys follow from arguments, and Dask is handed only what is missing."""

import logging
import time
from dataclasses import fields, is_dataclass, replace
from inspect import isfunction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pydantic import BaseModel

from nld_dask.engine import progress
from nld_dask.engine.graph import Graph, Located, Task, Value
from nld_dask.engine.runner import open_runner
from nld_dask.engine.settings import ClusterSettings
from nld_dask.engine.storage.store import Table
from tests.cluster.small_tasks import leave_out_the_report

JOB = """
redundancy = ["btsg"]
features.btsg = { sweeps = 2 }
features.2dop = { size = "btsg" }
evaluation = { folds = 2 }
systems = [
    { name = "a", features = ["btsg", "2dop", "style11"] },
    { name = "baseline/b", features = ["cfg"], classifier = "logistic", max_documents = 6 },
]
"""


def numbers(count):
    return pa.table({"n": list(range(count))})


def doubled(table):
    return pa.concat_tables([table.read()] * 2)


def both(table):
    return table.read(), table.read()


def size(table):
    return len(table.read())


def of_total(sizes):
    return numbers(sum(sizes))


def changed(value):
    """Copies of a value, each of which differs from it in one place."""
    if isinstance(value, Table):
        yield replace(value, name=f"x{value.name}")
    elif isinstance(value, Value):
        yield Value(f"x{value.key}")
    elif isinstance(value, Located):
        yield replace(value, digest=f"x{value.digest}")
    elif isinstance(value, BaseModel):
        for name, field in value:
            yield from (value.model_copy(update={name: it}) for it in changed(field))
    elif is_dataclass(value):
        for name in (field.name for field in fields(value)):
            yield from (replace(value, **{name: it}) for it in changed(getattr(value, name)))
    elif isinstance(value, dict):
        yield value | {"another": 1}
        for name, item in value.items():
            yield from (value | {name: it} for it in changed(item))
    elif isinstance(value, list | tuple):
        yield [*value, 1]
        for at in range(len(value)) if len(value) < 10 else (0, len(value) - 1):
            yield from ([*value[:at], it, *value[at + 1 :]] for it in changed(value[at]))
    elif isinstance(value, np.ndarray):
        yield np.append(value[:-1], ~value[-1:] if value.dtype == bool else value[-1:] + 1)
    elif isinstance(value, pa.Table):
        yield value.take(np.r_[0, : len(value) - 1] if len(value) > 1 else [0, 0])
    elif isinstance(value, range):
        yield range(value.start, value.stop + 1)
    elif isinstance(value, str | bytes):
        yield value + value[:1] if value else "x"
    else:
        assert value is None or isfunction(value) or isinstance(value, int | float | np.generic)
        yield numbers if value is None or isfunction(value) else value + 1


def test_changing_any_one_argument_of_any_task_changes_its_key(nld, corpus, monkeypatch):
    calls, run = {}, Task.run

    def noted(task, *rest):
        calls[task.function] = task.stage, task.function, task.arguments
        return run(task, *rest)

    leave_out_the_report(monkeypatch)
    Path("job.toml").write_text(JOB)
    Path("new.txt").write_text("It is the text that we have to parse .")
    with monkeypatch.context() as patch:
        patch.setattr(Task, "run", noted)
        nld("parse", "new.txt", "--out", "-")
        nld("parse", "new.txt", "--tokenized", "--out", "-")
        nld("fragments", corpus, "--method", "cfg", "--out", "-")
        patch.setenv("NLD_TASK_SIZE", "0.002")  # Partitions of 500 words.
        patch.setattr("nld_dask.analyses.classify.learning.ridge.MOST_ROWS", 8)
        nld("run", corpus, "--job", "job.toml", "--out", "run", "--workers", 1)
        nld("predict", "run", corpus, "--workers", 1)
    stages = {"read", "parse", "trees", "select", "induce", "gather", "count", "learn", "predict"}
    assert {stage for stage, *_ in calls.values()} >= stages | {"transfer"}

    def name(function, arguments, seconds=0):
        return Graph("store").table("stage", function, *arguments, seconds=seconds).name

    for _, function, arguments in calls.values():
        assert name(function, arguments, seconds=1) == (key := name(function, arguments))
        assert all(name(function, other) != key for other in changed(arguments))
        assert name(numbers, arguments) != key


def test_a_table_has_one_name_in_any_store_but_its_task_is_that_store_s_own():
    graphs = Graph("one"), Graph("other")
    tables = [
        it.table("b", of_total, [it.value("a", size, it.table("a", numbers, 2))]) for it in graphs
    ]
    assert tables[0].name == tables[1].name
    assert not graphs[0].pending(tables[:1]).keys() & graphs[1].pending(tables[1:]).keys()


@pytest.mark.parametrize("argument", [object(), np.array([None]), (lambda it: lambda: it)(1)])
def test_an_argument_that_a_key_would_miss_is_refused(argument):
    with pytest.raises(TypeError, match="cannot be derived"):
        Graph("store").table("a", numbers, argument)


def test_only_what_a_missing_table_needs_is_run(tmp_path):
    with open_runner(ClusterSettings(workers=1), str(tmp_path), None) as runner:
        graph = runner.graph
        first = graph.table("first", numbers, 3)
        left, right = graph.tables("pair", both, graph.table("twice", doubled, first), folders="aa")
        last = graph.table(
            "last", of_total, [graph.value("size", size, it) for it in (left, first)]
        )

        def stages():
            return [task.stage for task in graph.pending([last, left]).values()]

        assert stages() == ["first", "twice", "pair", "size", "size", "last"]
        runner.run([last])
        assert len(last.read()) == 9
        Path(first.url).unlink()
        assert stages() == []
        Path(right.url).unlink()
        assert stages() == ["pair"]


def test_a_long_task_shows_signs_of_life(monkeypatch, caplog):
    monkeypatch.setattr(progress.log, "propagate", True)
    with caplog.at_level(logging.INFO, "nld_dask"), progress.progress_of(["learn"], 0.01):
        deadline = time.monotonic() + 30
        while not caplog.messages and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "learn: 0 of 1 tasks" in caplog.messages[0]


def test_the_dashboard_is_on_loopback_and_the_performance_report_names_the_stages(nld, corpus):
    arguments = "--workers", 1, "--performance-report", "time.html"
    assert "dashboard is at http://127.0.0.1:" in nld("check", corpus, *arguments).err
    assert "read-" in Path("time.html").read_text()
