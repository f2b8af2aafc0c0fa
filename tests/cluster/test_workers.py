"""Clusters whose workers come and go, differ, or have little memory."""

import json
import platform
import time
from pathlib import Path

import dask
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster, get_worker

from nld_dask.engine import progress
from nld_dask.engine.runner import open_runner
from nld_dask.engine.settings import ClusterSettings
from tests.cluster.helpers import JOB, wait_until

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


def slow_task(number):
    time.sleep(0.3)
    return pa.table({"worker": [get_worker().address]})


def test_an_adaptive_cluster_grows_and_shrinks_during_a_command(tmp_path, monkeypatch):
    started = []

    class Noted(LocalCluster):
        def __init__(self, **options):
            started.append(self)
            super().__init__(**options)

    monkeypatch.setattr("distributed.Noted", Noted, raising=False)
    options = {"processes": False, "n_workers": 0, "threads_per_worker": 1}
    settings = {"class": "distributed.Noted", "max_scale": 3, "options": options}
    with open_runner(ClusterSettings.model_validate(settings), str(tmp_path), None) as runner:
        tables = [runner.graph.table("count", slow_task, number) for number in range(60)]
        runner.run(tables)
        assert 1 < len({table.read()["worker"][0].as_py() for table in tables}) <= 3
        wait_until(lambda: len(started[0].workers) == 1)
        runner.run([last := runner.graph.table("count", slow_task, -1)])
        assert len(last.read()) == 1


def test_a_run_records_its_processors(tiny):
    [(kind, count)] = json.loads(Path(tiny.reference, "run.json").read_text())["processors"].items()
    assert (kind.split()[0], count) == (platform.machine(), 1)


@pytest.mark.parametrize(("stage", "warnings"), [("parse", 1), ("count", 0)])
def test_mixed_processors_matter_only_for_parsing(mixed, tmp_path, caplog, stage, warnings):
    with open_runner(ClusterSettings(scheduler=mixed), str(tmp_path), None) as runner:
        runner.run([runner.graph.table(stage, slow_task, number) for number in range(4)])
        assert list(runner.processors.values()) == [1, 1]
    assert sum("different processors" in message for message in caplog.messages) == warnings


@pytest.fixture(scope="module")
def mixed():
    """The address of two workers, one of which says that it has another processor."""

    def pretend():
        platform.machine = lambda: "another"

    with (
        LocalCluster(n_workers=2, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(progress.log, "propagate", True)
        client.run(pretend, workers=[min(client.nthreads())])
        yield cluster.scheduler_address


@pytest.mark.parametrize(("limit", "is_refused"), [("600MB", True), ("2GB", False)])
def test_too_little_memory_is_told_before_the_work(nld, tiny, small_tasks, limit, is_refused):
    Path("job.toml").write_text(
        f'{JOB}\n[cluster]\nclass = "distributed.LocalCluster"\n'
        "[cluster.options]\nprocesses = false\nn_workers = 1\nthreads_per_worker = 1\n"
        f'memory_limit = "{limit}"'
    )
    calm = {f"distributed.worker.memory.{step}": False for step in ("pause", "terminate", "spill")}
    with dask.config.set(calm):
        said = nld("run", tiny.corpus, "--job", "job.toml", "--out", "run", status=int(is_refused))
    assert ("needs a worker with about 0.7 GB, and one has 0.6 GB" in said.err) == is_refused
    assert ("parse:" in said.err) != is_refused
    assert "that much, or" not in said.err  # No smaller job would fit.
