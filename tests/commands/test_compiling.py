"""A wait for the compiler is explained, and no other start mentions it."""

import os
import subprocess
import sys

SCRIPT = """
import logging, sys
import numpy as np
from numba.core import caching

def refuse(_):
    raise PermissionError

if sys.argv[1] == "read-only":
    caching._CacheLocator.ensure_cache_path = refuse

from nld_dask.base.jit import grown
from nld_dask.corpus.partitions import warn_of_compiling

logging.basicConfig(level="INFO", format="%(message)s", stream=sys.stdout)
warn_of_compiling()
for dtype in sys.argv[2:]:
    print(dtype)
    grown(np.zeros(1, dtype), 2)
"""


def said(cache, *arguments):
    """The lines of a process that calls one kernel with arrays of some types."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def test_a_kernel_that_the_cache_lacks_is_announced(tmp_path):
    _, notice = said(tmp_path, "writable", "int8")
    assert "later runs start faster" in notice
    assert said(tmp_path, "writable", "int8", "int16") == ["int8", "int16", notice]


def test_with_nowhere_to_cache_no_faster_start_is_promised(tmp_path):
    _, warning = said(tmp_path, "read-only", "int8")
    assert "at every start" in warning
    assert "NUMBA_CACHE_DIR" in warning
