"""What the files in deploy/ promise. docs/clusters.md says how else they were checked."""

import subprocess
import sys

import yaml

from nld_dask.analyses import COMMANDS
from nld_dask.cli import nld as command_line
from tests.cluster.helpers import REPOSITORY
from tests.corpora import load_job

DEPLOY = REPOSITORY / "deploy"


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def commands():
    job, nightly = read("kubernetes/daskjob.yaml")["spec"], read("kubernetes/cronjob.yaml")["spec"]
    pods = job["job"], *job["cluster"]["spec"].values(), nightly["jobTemplate"]["spec"]["template"]
    services = read("compose.yaml")["services"].values()
    return [pod["spec"]["containers"][0]["args"] for pod in pods] + [
        service["command"] for service in services
    ]


def test_every_command_parses_and_keeps_its_dashboard_on_loopback():
    from distributed.cli import dask_scheduler, dask_worker

    known = {
        "scheduler": dask_scheduler.main,
        "worker": dask_worker.main,
    }
    known |= {name: command_line.get_command(None, name) for name in COMMANDS}
    for program, name, *arguments in commands():
        if program != "nld-certificate":
            given = known[name].make_context(name, arguments).params
            assert program == "nld" or given["dashboard_address"].startswith("127.0.0.1:")


def test_no_scheduler_is_exposed():
    compose = read("compose.yaml")
    assert compose["networks"]["default"]["internal"]
    assert not any("ports" in service for service in compose["services"].values())
    scheduler = read("kubernetes/daskjob.yaml")["spec"]["cluster"]["spec"]["scheduler"]
    assert scheduler["service"]["type"] == "ClusterIP"
    assert read("tls.yaml")["distributed"]["comm"]["require-encryption"]
    options = load_job(str(DEPLOY / "ec2.toml")).cluster.options
    assert options["use_private_ip"]
    assert options["security_groups"]
    assert load_job(str(DEPLOY / "jobqueue.toml")).cluster.scale


def test_machines_on_ec2_do_not_outlive_a_killed_client():
    from dask.utils import parse_timedelta
    from distributed import Nanny, Scheduler
    from distributed.cli import dask_scheduler
    from distributed.utils import cli_keywords

    options = load_job(str(DEPLOY / "ec2.toml")).cluster.options
    # dask-cloudprovider joins these words into a shell command, and quotes none.
    command = " ".join(cli_keywords(options["scheduler_options"], cls=Scheduler))
    given = dask_scheduler.main.make_context("scheduler", command.split()).params
    assert 0 < parse_timedelta(given["idle_timeout"]) <= 3600
    assert "--death-timeout" in cli_keywords(options["worker_options"], cls=Nanny)
    assert options["auto_shutdown"]


def test_the_scheduled_target_passes_paths_as_they_are(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    (tmp_path / "bin/nld").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >> "$0.calls"\n')
    (tmp_path / "bin/nld").chmod(0o755)
    (tmp_path / "installed").touch()
    variables = f"VENV={tmp_path}", "CORPUS=my `corpus`", "OUT=a b", "SCHEDULER=tls://host:1"
    make = ["make", "-s", "-C", REPOSITORY, "scheduled", *variables, "ARGS=", "EXTRAS="]
    assert subprocess.run(make, capture_output=True, check=True).stdout == b""
    assert (tmp_path / "bin/nld.calls").read_text().splitlines() == [
        *("run", "my `corpus`", "--job", "default", "--out", "a b", "--scheduler", "tls://host:1"),
        *("--log", "runs/nld.log", "--quiet", "clean", "a b"),
    ]
