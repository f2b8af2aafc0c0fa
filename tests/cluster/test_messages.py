"""Settings, secrets and the log."""

import functools
import http.server
import re
import sys
import threading
from pathlib import Path

import pytest

from nld_dask.base.errors import redacted
from nld_dask.engine.cluster import safe_defaults
from tests.cluster.helpers import contents
from tests.corpora import QUICK_JOB, documents


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("sftp://me:p@ss@host/a@b", "sftp://***@host/a@b"),
        ("see https://token@host/x, then", "see https://***@host/x, then"),
        ("https://host/a.csv?sig=a%2F&se=1: gone", "https://host/a.csv?***: gone"),
        ("url='zip://a::https://host/b?key=k'", "url='zip://a::https://host/b?***'"),
        ("abfs://container@account.dfs.core.windows.net/a", None),
        ("tls://127.0.0.1:8786 or me:you@home", None),
        ("s3://bucket/why?.txt", None),
    ],
)
def test_a_url_loses_its_secrets_and_nothing_else(text, shown):
    assert redacted({"a": [text, 1]}) == {"a": [shown or text, 1]}


@pytest.mark.usefixtures("plain_figures")
def test_credentials_reach_neither_the_terminal_nor_the_log_nor_the_run(nld, tmp_path, monkeypatch):
    lines = [f"{name},{label},{' '.join(trees)}" for name, label, trees in documents()]
    (served := tmp_path / "served").mkdir()
    (served / "corpus.csv").write_text("\n".join(["id,label,tree", *lines]))
    Path("job.toml").write_text(QUICK_JOB)

    class Silent(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Silent, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        said = ""
        for name, status in (("corpus.csv", 0), ("missing.csv", 1)):
            url = f"http://me:hunter2@127.0.0.1:{server.server_port}/{name}?token=hunter2"
            command = "run", url, "--job", "job.toml", "-o", "run", "--log", "run/nld.log"
            monkeypatch.setattr(sys, "argv", ["nld", *command, "--set=cluster.options.a=hunter2"])
            said += "".join(nld(*command, "--workers", 1, status=status)[1:])
        server.shutdown()
    assert "http://***@127.0.0.1" in said
    assert "hunter2" not in said
    assert b"http://***@127.0.0.1" in contents("run")["run.json"]
    assert not [name for name, content in contents("run").items() if b"hunter2" in content]


def test_an_unforeseen_failure_is_one_line_and_its_traceback_is_logged(nld, tiny, monkeypatch):
    monkeypatch.setattr("nld_dask.corpus.reading.read_sources", lambda *_: 1 / 0)
    said = nld("check", tiny.corpus, "--quiet", "--log", "logs/nld.log", status=70).err
    assert re.fullmatch(r"nld: error: unexpected ZeroDivisionError in the read stage.*\n", said)
    lines = Path("logs/nld.log").read_text().splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT", line) for line in lines)
    assert any("Traceback" in line for line in lines)
    assert lines[-1].endswith("exit status 70")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('class = "subprocess.Popen"', "is not a Dask cluster class"),
        ('class = "SLURMCluster"', "give its full name"),
        ('class = "dask_jobqueue.absent.Cluster"', 'pip install ".[jobqueue]"'),
        ('class = "distributed.LocalCluster"\noptions = { security = 1 }', "did not start"),
        ('class = "a.B"\nworkers = 2', "give `scale`"),
        ('clas = "a.B"', "the nearest is 'class'"),
        ("scale = 2", "need a `class`"),
        ('tls_cert = "a.crt"', "needs both"),
        ('scheduler = "127.0.0.1:1"\ntls_ca_file = "a"\ntls_cert = "a"', "does not exist"),
        ('scheduler = "127.0.0.1:1"\ntls_ca_file = "j.toml"\ntls_cert = "j.toml"', "not a PEM"),
        ('scheduler = "http://127.0.0.1:1/status"', "looks like a dashboard"),
    ],
)
def test_a_bad_cluster_table_is_one_line(nld, tiny, table, message):
    Path("j.toml").write_text(f"[cluster]\n{table}")
    (line,) = nld("check", tiny.corpus, "--job", "j.toml", status=1).err.splitlines()
    assert message in line


def test_a_job_queue_gets_tls_and_a_private_dashboard_unless_told_otherwise():
    queue = type("SLURMCluster", (), {"__module__": "dask_jobqueue.slurm"})
    options = safe_defaults(queue, {"cores": 1, "scheduler_options": {"port": 9}})
    assert options["security"] is True
    assert options["scheduler_options"] == {"port": 9, "dashboard_address": "127.0.0.1:0"}
    assert safe_defaults(queue, {"security": False})["security"] is None
