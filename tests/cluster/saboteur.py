"""A Dask preload that strikes when a task has written a table and not yet put it in place.

SABOTAGE is `kill`, to die once in each stage, or the stage in which to stand still. Each strike
leaves a file, named after its stage, in the folder STRIKES.
"""

import os
import signal
import time
from pathlib import Path

from distributed.worker import thread_state


def dask_setup(worker):
    flush, sabotage = os.fsync, os.environ["SABOTAGE"]

    def strike(descriptor):
        flush(descriptor)
        stage = getattr(thread_state, "key", "").rpartition("-")[0]
        if not stage or sabotage not in ("kill", stage):
            return
        try:
            Path(os.environ["STRIKES"], stage).touch(exist_ok=False)
        except FileExistsError:
            return
        if sabotage == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600)

    os.fsync = strike
