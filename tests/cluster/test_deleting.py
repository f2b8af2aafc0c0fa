"""nld deletes only what it made, and leaves no sentences in a store that it has thrown away."""

import os
import socket
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

from nld_dask.analyses.job import ClusterSettings
from nld_dask.base import files
from nld_dask.base.errors import NldError, Unavailable
from nld_dask.engine.runner import open_runner
from nld_dask.engine.storage.store import held_store
from nld_dask.parser.training import train_parser
from tests.cluster.helpers import contents, wait_until

TABLE = f"trees/{'0' * 24}.parquet"
LIKE_A_TABLE = f"French/{'5f' * 12}.txt"


@pytest.fixture
def cluster():
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as started:
        yield started


def on(cluster, **settings):
    return ClusterSettings(scheduler=cluster.scheduler_address, **settings)


def write(folder, *names):
    for name in names:
        files.write_bytes(f"{folder}/{name}", b"An essay.")


@pytest.mark.parametrize("name", ["French/essay.txt", LIKE_A_TABLE, "notes.log"])
def test_a_folder_with_the_temporary_stores_name_is_left_alone(cluster, folder, name):
    write(f"{folder}/out.nld-tables", name)
    with pytest.raises(NldError, match="move it"), open_runner(on(cluster), None, f"{folder}/out"):
        pass
    assert list(files.files_under(folder)) == [f"out.nld-tables/{name}"]


def test_a_kept_store_with_that_name_is_left_alone(cluster, tmp_path):
    with held_store(store := str(tmp_path / "out.nld-tables")):
        write(store, TABLE)
    with pytest.raises(NldError), open_runner(on(cluster), None, str(tmp_path / "out")):
        pass
    assert TABLE in contents(store)


def test_what_was_put_in_a_temporary_store_stays(cluster, folder):
    with open_runner(on(cluster), None, f"{folder}/out") as runner:
        write(runner.graph.store, TABLE, "mine.txt")
    assert list(files.files_under(folder)) == ["out.nld-tables/mine.txt"]


def sentence(text):
    return pa.table({"text": [text]})


def slow_sentences(signals):
    Path(signals, "begun").touch()
    wait_until(Path(signals, "ended").exists, 30)
    return sentence("A writer's sentence.")


def interrupting(signals):
    wait_until(Path(signals, "begun").exists, 30)
    raise NldError("stopped")


@pytest.mark.parametrize("has_out", [True, False])
def test_a_task_that_outlives_its_command_leaves_nothing(
    cluster, folder, tmp_path_factory, monkeypatch, has_out
):
    signals, temporary = (str(tmp_path_factory.mktemp(name)) for name in ("signals", "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", temporary)
    cluster.scale(2)
    cluster.wait_for_workers(2)
    with open_runner(on(cluster), None, f"{folder}/out" if has_out else None) as runner:
        tables = [runner.graph.table("trees", it, signals) for it in (slow_sentences, interrupting)]
        with pytest.raises(NldError, match="stopped"):
            runner.run(tables)
    Path(signals, "ended").touch()
    with Client(cluster, set_as_default=False) as client:
        wait_until(lambda: not any(client.run(running_tasks).values()), 30)
    assert files.names_in(folder) == []
    assert list(Path(temporary).glob("nld-*")) == []


def running_tasks(dask_worker):
    return dask_worker.state.executing_count


def test_lost_workers_bring_no_promise_that_is_not_kept(cluster, tmp_path):
    def message(store):
        cluster.scale(1)
        with open_runner(on(cluster, worker_timeout=0.5), store, str(tmp_path / "out")) as runner:
            runner.run([runner.graph.table("trees", sentence, "First.")])
            cluster.scale(0)
            wait_until(lambda: not cluster.workers)
            with pytest.raises(Unavailable, match="lost all its workers") as failure:
                runner.run([runner.graph.table("trees", sentence, "Second.")])
        return str(failure.value)

    assert "are kept" not in message(None)
    assert "are kept" in message(str(tmp_path / "store"))
    assert [path.parts[-3] for path in tmp_path.rglob("*.parquet")] == ["store"]


@pytest.mark.parametrize("marker", [None, b"temporary store\n"])
def test_clean_deletes_what_a_killed_command_left(nld, folder, marker):
    write(left := f"{folder}/out.nld-tables", TABLE)
    if marker:
        files.write_bytes(f"{left}/.nld", marker)
    nld("clean", left, "--dry-run")
    assert TABLE in files.files_under(left)
    nld("clean", left)
    assert not files.exists(left)


def test_clean_spares_a_text_that_is_named_by_a_digest(nld, tmp_path):
    with held_store(store := str(tmp_path / "store")):
        write(store, TABLE, LIKE_A_TABLE)
    nld("clean", store, "--all")
    assert set(contents(store)) == {".nld", LIKE_A_TABLE}


def test_an_output_that_is_reached_through_a_missing_folder_is_seen_to_exist(nld, tmp_path):
    write(tmp_path, "theses/mine.txt", "corpus/only.txt")
    nld("run", tmp_path / "corpus", "--out", tmp_path / "new/../theses", "--workers", 1, status=1)
    assert list(contents(tmp_path / "theses")) == ["mine.txt"]


@pytest.mark.parametrize("name", ["nld-notes", "nld-projects"])
def test_the_sweep_of_temporary_folders_spares_a_users(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    write(tmp_path / name, "thesis.txt")
    (host := tmp_path / name / "host").write_text(f"not {socket.gethostname()}")
    os.utime(host, (long_ago := time.time() - 10**8, long_ago))
    files.remove_abandoned_folders()
    assert set(contents(tmp_path / name)) == {"host", "thesis.txt"}


def test_a_new_parser_replaces_no_file_of_the_users(tmp_path):
    write(tmp_path, "vocabulary.txt")
    with pytest.raises(NldError, match=r"vocabulary\.txt would be replaced"):
        train_parser([str(tmp_path / "no treebank")], str(tmp_path))
