"""The `nld` command with tasks so small that a tiny corpus gives several in every stage."""

import sys
from types import SimpleNamespace

import pytest

from nld_dask.cli import main


def leave_out_the_report(patch):
    """The client draws it, whatever the cluster, and that takes longer than a tiny job."""
    page = SimpleNamespace(RunResults=dict, run_report=lambda *_, **__: {})
    patch.setitem(sys.modules, "nld_dask.analyses.classify.report.page", page)


def shrink(patch):
    leave_out_the_report(patch)
    patch.setenv("NLD_TASK_SIZE", "0.0007")
    patch.setattr("nld_dask.corpus.reading.BYTES_A_TASK", 30_000)


if __name__ == "__main__":
    shrink(pytest.MonkeyPatch())
    main()
