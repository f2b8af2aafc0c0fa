"""A cluster that never comes, or goes away, ends the command in time and with one line.

The commands have processes of their own, since Dask logs to the real standard error.
"""

import json

import pytest

from nld_dask.base.errors import Unavailable
from nld_dask.engine.cluster import connected
from nld_dask.engine.settings import ClusterSettings
from tests.cluster.helpers import wait_until


@pytest.fixture
def check(tmp_path):
    (tmp_path / "essay.txt").write_text("It is a text.")
    return "-m", "nld_dask", "check", tmp_path / "essay.txt", "--quiet"


def test_a_class_that_never_starts(start, check):
    settings = "cluster.class=tests.cluster.stuck.NeverStarts", "cluster.worker_timeout=0.2"
    command = start(*check, *(f"--set={setting}" for setting in settings))
    [line] = command.communicate(timeout=120)[1].splitlines()
    assert "NeverStarts did not start within 0.2 s" in line
    assert command.returncode == 75


def test_a_class_that_never_scales_is_closed(monkeypatch):
    closed, name = [], "tests.cluster.stuck.NeverScales"
    monkeypatch.setattr(f"{name}.close", lambda _: closed.append(True))
    settings = ClusterSettings.model_validate({"class": name, "scale": 1, "worker_timeout": 0.3})
    with pytest.raises(Unavailable, match="did not start within"), connected(settings):
        pass
    assert closed


def test_a_lost_scheduler(start, check, tmp_path):
    note, log = tmp_path / "scheduler.json", tmp_path / "scheduler.log"
    with log.open("w") as file:
        where = "--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0"
        scheduler = start("-m", "dask", "scheduler", *where, "--scheduler-file", note, stderr=file)
    wait_until(lambda: note.exists() and note.read_text().endswith("}"))
    address = json.loads(note.read_text())["address"]
    command = start(*check, "--scheduler", address)
    wait_until(lambda: "Starting established connection" in log.read_text())
    scheduler.kill()
    [line] = command.communicate(timeout=120)[1].splitlines()
    assert line.startswith("nld: error: ")
    assert address in line
    assert command.returncode == 75
