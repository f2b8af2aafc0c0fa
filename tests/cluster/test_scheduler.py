"""A scheduler and workers that others started, over TLS, with the data on an S3 server."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from distributed import Client, Security

from nld_dask import __version__
from nld_dask.base import files
from nld_dask.base.errors import Bug, Unavailable
from nld_dask.engine.runner import open_runner
from nld_dask.engine.settings import ClusterSettings
from nld_dask.engine.storage.store import Table
from tests.cluster import file_watch
from tests.cluster.helpers import REPOSITORY, contents, processes, results, wait_until
from tests.cluster.small_tasks import leave_out_the_report

HERE = "/proc/self/cwd"
"""A path that means another folder to each process, as a path does on each machine."""
needs_proc = pytest.mark.skipif(not Path(HERE).exists(), reason="needs Linux's /proc")

DASK = ("-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")


class Cluster(NamedTuple):
    address: str
    tls: tuple[str, ...]
    watcher: Client
    worker_folders: list[Path]
    scheduler: subprocess.Popen

    @property
    def arguments(self):
        return "--scheduler", self.address, *self.tls

    def settings(self, **more):
        tls = dict(zip(("tls_ca_file", "tls_cert", "tls_key"), self.tls[1::2], strict=True))
        return ClusterSettings(scheduler=self.address, **tls, **more)


def certificate(folder):
    subprocess.run([REPOSITORY / "deploy/certificate.sh", folder], check=True)
    cert, key = str(folder / "tls.crt"), str(folder / "tls.key")
    return "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key


@contextmanager
def started(start_process, tmp_path_factory):
    def start(role, *arguments):
        home = tmp_path_factory.mktemp(role)
        where = {"cwd": home, "HOME": str(home), "TMPDIR": str(home), "stderr": subprocess.DEVNULL}
        return start_process(*DASK, role, *arguments, *tls, *LOOPBACK, **where), home

    tls = certificate(tmp_path_factory.mktemp("tls"))
    scheduler, home = start("scheduler", "--port", 0, "--scheduler-file", "address.json")
    note = home / "address.json"
    wait_until(lambda: note.exists() and note.read_text().endswith("}"))
    address = json.loads(note.read_text())["address"]
    folders = [start("worker", address, "--nthreads", 2, "--no-nanny")[1] for _ in range(2)]
    security = Security(tls_ca_file=tls[1], tls_client_cert=tls[3], tls_client_key=tls[5])
    with Client(address, security=security, set_as_default=False, timeout=240) as watcher:
        watcher.wait_for_workers(2, timeout=240)
        yield Cluster(address, tls, watcher, folders, scheduler)


@pytest.fixture(scope="module")
def living_cluster(bucket, tmp_path_factory):
    """Gives the module's cluster, which is started again if a test has ended it."""
    clusters = []

    def living():
        if not clusters or clusters[-1].watcher.status != "running":
            stack.close()  # This ends what is left of the last one, even if it never came up.
            start = stack.enter_context(processes())
            clusters.append(stack.enter_context(started(start, tmp_path_factory)))
        return clusters[-1]

    with ExitStack() as stack:
        yield living


@pytest.fixture
def cluster(living_cluster):
    return living_cluster()


def one_line(result):
    *_, line = result.err.splitlines()
    assert line.startswith("nld: error: ")
    assert "Traceback" not in result.err
    return line


def tasks_held(cluster):
    return cluster.watcher.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


@pytest.fixture
def shared_files(cluster, tmp_path, tmp_path_factory, monkeypatch):
    """Gives the local paths by which the cluster may have exchanged data since the test began.

    That is whatever it changed outside its own folders, and whatever it read in another's: the
    client's home, temporary and working folders, the corpus and the job are all the suite's.
    """
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    suite, certificates = tmp_path_factory.getbasetemp(), Path(cluster.tls[1]).parent
    compiled = os.environ.get("NUMBA_CACHE_DIR")

    def everywhere(function):
        return [cluster.watcher.run_on_scheduler(function), *cluster.watcher.run(function).values()]

    def is_code(path):
        return "__pycache__" in path.parts or (compiled and path.is_relative_to(compiled))

    everywhere(file_watch.start)
    return lambda: {
        path
        for home, used in everywhere(file_watch.used)
        for path, is_changed in used
        if (is_changed or path.is_relative_to(suite))
        and not (path.is_relative_to(home) or path.parent == certificates or is_code(path))
    }


def test_a_run_over_tls_and_s3_shares_no_folder_and_equals_the_laptop_run(
    cluster, bucket, tiny, nld, shared_files, monkeypatch
):
    leave_out_the_report(monkeypatch)
    assert cluster.address.startswith("tls://")
    for name, content in contents(tiny.corpus).items():
        files.write_bytes(f"{bucket}/corpus/{name}", content)
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.address)
    command = "run", f"{bucket}/corpus", "--job", tiny.job, "--out", f"{bucket}/run", *cluster.tls

    assert "workers so far: 2" in nld(*command).err
    assert results(f"{bucket}/run") == results(tiny.reference)
    assert b"dummy-" not in files.read_bytes(f"{bucket}/run/run.json")
    assert not any(Path.cwd().iterdir())
    assert not [path for home in cluster.worker_folders for path in home.rglob("*.parquet")]
    wait_until(lambda: not tasks_held(cluster), 30)
    assert "nothing has changed" in nld(*command).err

    # The client has listed these folders before, and must see what workers add to them.
    files.write_bytes(f"{bucket}/new/essay.txt", b"I am agree with it, since it is the true.")
    nld("predict", f"{bucket}/run", f"{bucket}/new", "--out", f"{bucket}/a.csv", *cluster.tls)
    nld("predict", tiny.reference, f"{bucket}/new", "--out", "b.csv", "--workers", 1)
    assert files.read_bytes(f"{bucket}/a.csv") == Path("b.csv").read_bytes()
    assert files.names_in(bucket) == ["a.csv", "corpus", "new", "run"]

    assert "Deleted 0 files" in nld("clean", f"{bucket}/run").out
    nld("clean", f"{bucket}/run", "--all")
    assert files.names_in(f"{bucket}/run/tables") == [".nld"]

    assert not shared_files()
    nld("check", tiny.corpus, *cluster.tls)  # A corpus on disk, which the watch must notice.
    assert shared_files() >= set(Path(tiny.corpus).glob("*/*.txt"))


@needs_proc
def test_a_namesake_of_the_store_is_refused(cluster, tiny, nld, request):
    for home in cluster.worker_folders:
        request.addfinalizer(
            partial(shutil.rmtree, shutil.copytree(tiny.reference, home / "namesake"))
        )
    result = nld(*tiny.arguments(f"{HERE}/namesake"), *cluster.arguments, status=1)
    assert "cannot reach the store" in one_line(result)
    assert not Path("namesake").exists()


@needs_proc
def test_a_corpus_that_workers_lack_or_see_otherwise_is_refused(cluster, nld):
    Path("essay.txt").write_text("The client has this text.")
    command = "parse", f"{HERE}/essay.txt", "--out", "trees.mrg", *cluster.arguments
    assert "cannot read the corpus" in one_line(nld(*command, status=1))
    for home in cluster.worker_folders:
        (home / "essay.txt").write_text("The worker has that text.")
    assert "finds another file" in one_line(nld(*command, status=1))
    assert [path.name for path in Path.cwd().iterdir()] == ["essay.txt"]


@needs_proc
def test_a_model_or_parser_that_workers_lack_is_refused(cluster, tiny, nld):
    Path("model").symlink_to(Path(tiny.reference, "model"))
    Path("parser").symlink_to(REPOSITORY / "nld_dask/parser/weights")
    result = nld("predict", f"{HERE}/model", tiny.corpus, *cluster.arguments, status=1)
    assert "cannot read the model" in one_line(result)
    command = "parse", tiny.corpus, "--out", "trees.mrg", "--parser", f"{HERE}/parser"
    assert "cannot read the parser" in one_line(nld(*command, *cluster.arguments, status=1))


def test_a_worker_of_another_version_is_refused(cluster, tiny, nld, monkeypatch):
    one = list(cluster.watcher.nthreads())[:1]

    def install(version):
        __import__("nld_dask").__version__ = version

    cluster.watcher.run(install, "0.0.1", workers=one)
    try:
        line = one_line(nld("check", tiny.corpus, *cluster.arguments, status=1))
    finally:
        cluster.watcher.run(install, __version__, workers=one)
    assert f"{one[0]} has nld_dask 0.0.1 and this command has {__version__}" in line

    monkeypatch.setattr("nld_dask.engine.runner.code_identity", lambda: "another checkout")
    assert "another checkout" in one_line(nld("check", tiny.corpus, *cluster.arguments, status=1))


def test_a_wrong_or_missing_certificate_is_refused(cluster, tiny, nld, tmp_path):
    command = "check", tiny.corpus, "--scheduler", cluster.address, "--set", "cluster.timeout=1"
    assert "needs a certificate" in one_line(nld(*command, status=1))
    assert "TLS with" in one_line(nld(*command, *certificate(tmp_path), status=1))


def test_a_failing_task_is_one_line_and_leaves_no_futures(cluster, tmp_path):
    def fail():
        raise KeyError("sftp://me:hunter2@example.invalid/x")

    with open_runner(cluster.settings(), str(tmp_path), None) as runner:
        second = runner.graph.table("test", Table.read, runner.graph.table("test", fail))
        with pytest.raises(Bug, match="unexpected KeyError in the test stage") as failure:
            runner.run([second])
        wait_until(lambda: not tasks_held(cluster), 30)
    assert "\n" not in str(failure.value)
    assert "in fail" in failure.value.__notes__[0]
    assert "hunter2" not in f"{failure.value}{failure.value.__notes__}"
    assert "hunter2" not in str(cluster.watcher.get_worker_logs())


def test_losing_the_workers_and_then_the_scheduler(cluster, tiny, nld, tmp_path):
    def die():
        os._exit(1)

    with open_runner(cluster.settings(worker_timeout=1), str(tmp_path / "store"), None) as runner:
        doomed = [runner.graph.table("test", die)]
        with pytest.raises(Unavailable, match=r"lost all its workers.*within 1 s"):
            runner.run(doomed)
    brief = "--set", "cluster.worker_timeout=0.2"
    result = nld("check", tiny.corpus, *cluster.arguments, *brief, status=75)
    assert "had no worker within 0.2 s" in one_line(result)

    settings = cluster.settings(timeout=2, worker_timeout=60)
    with open_runner(settings, str(tmp_path / "store"), None) as runner:
        killer = threading.Thread(target=kill_when_joined, args=(cluster,))
        killer.start()
        with pytest.raises(Unavailable, match="stopped answering"):
            runner.run([runner.graph.table("test", die)])
        killer.join()


def kill_when_joined(cluster):
    def clients(dask_scheduler):
        return sum("Client" in name for name in dask_scheduler.clients)

    wait_until(lambda: cluster.watcher.run_on_scheduler(clients) > 1, 60)
    cluster.watcher.close()
    cluster.scheduler.kill()


def test_an_unreachable_scheduler_is_an_error_in_time(tiny, nld):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        command = *tiny.arguments("run"), "--scheduler", address, "--set", "cluster.timeout=0.5"
        assert f"at tcp://{address} within 0.5 s" in one_line(nld(*command, status=75))


def test_a_job_names_a_cluster_class_with_options_and_scale(tiny, nld, monkeypatch):
    from distributed import LocalCluster

    started = []

    class Noted(LocalCluster):
        def __init__(self, **options):
            started.append((self, options))
            super().__init__(**options)

    monkeypatch.setattr(sys.modules["distributed"], "Noted", Noted, raising=False)
    Path("job.toml").write_text(
        '[cluster]\nclass = "distributed.Noted"\nscale = 1\n'
        "options = { processes = false, n_workers = 0, threads_per_worker = 1 }\n"
    )
    assert "workers so far: 1" in nld("check", tiny.corpus, "--job", "job.toml").err
    ((cluster, options),) = started
    assert cluster.status.name == "closed"
    assert options["dashboard_address"] == "127.0.0.1:0"
    nld("check", tiny.corpus, "--job", "job.toml", "--workers", 1)
    assert len(started) == 1
