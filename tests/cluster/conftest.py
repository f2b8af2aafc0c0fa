import os
from typing import NamedTuple

import fsspec
import pytest

from nld_dask.analyses.classify.run import run
from nld_dask.engine.graph import Task
from tests.cluster.helpers import JOB, processes, write_corpus
from tests.cluster.small_tasks import shrink
from tests.commands.conftest import nld  # noqa: F401
from tests.corpora import perform


class Tiny(NamedTuple):
    corpus: str
    job: str
    reference: str
    """An undisturbed run, in one process."""

    def arguments(self, out):
        return "run", self.corpus, "--job", self.job, "--out", str(out)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "job.toml").write_text(JOB)
    tiny = Tiny(str(write_corpus(folder / "corpus")), str(folder / "job.toml"), str(folder / "run"))
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch)
        settings = {"corpus": {"path": tiny.corpus}, "cluster": {"workers": 1}}
        perform(run, tiny.reference, settings, job=tiny.job)
    return tiny


@pytest.fixture
def small_tasks(monkeypatch):
    shrink(monkeypatch)


@pytest.fixture
def performed(monkeypatch):
    """The stage and the table of all that this process runs."""
    done, run_task = [], Task.run

    def watched(task, *arguments):
        result = run_task(task, *arguments)
        done.extend((task.stage, table.url) for table in task.tables)
        return result

    monkeypatch.setattr(Task, "run", watched)
    return done


@pytest.fixture
def start():
    with processes() as start:
        yield start


@pytest.fixture(scope="module")
def bucket():
    """An S3 server on loopback, which this process and those that it starts are set to use."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy-id",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        name = f"nld-{server.get_host_and_port()[1]}"
        fsspec.filesystem("s3").mkdir(name)
        yield f"s3://{name}"
    server.stop()


@pytest.fixture
def on_s3(bucket, tmp_path):
    return f"{bucket}/{tmp_path.name}"


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("on_s3")
