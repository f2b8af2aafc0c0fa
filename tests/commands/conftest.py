import os
import re
import signal
from typing import NamedTuple

import pytest

from nld_dask.cli import main
from tests.corpora import QUICK_JOB, write_folders


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def nld(capsys, monkeypatch, tmp_path, plain_figures):
    """Runs the command in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # Whichever test is the first to need a kernel gets this line.
        err = re.sub(r".*kernels are compiling.*\n", "", err)
        result = Result(stop.value.code or 0, out, err)
        assert result.status == status, result.err
        return result

    return call


@pytest.fixture
def corpus(tmp_path):
    return write_folders(tmp_path / "corpus")


@pytest.fixture
def quick(tmp_path):
    """The arguments for a quick job in this process."""
    (tmp_path / "quick.toml").write_text(QUICK_JOB)
    return "--job", "quick.toml", "--workers", "1"
