"""Opening the folder that a command wrote."""

import os
from typing import Any

from nld_dask.analyses import COMMANDS, load_command
from nld_dask.analyses.classify.stored_run import Run
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.engine.storage.folder import kind_of


def open_run(folder: str | os.PathLike[str], store: str | None = None) -> Run:
    """The run in a folder. `store` is needed only to search a run whose store has moved."""
    return Run(folder, store)


def open_results(folder: str | os.PathLike[str]) -> Any:
    """What the command that wrote a folder returned."""
    url = files.absolute(os.fspath(folder))
    if (kind := kind_of(url)) == "run":
        return open_run(url)
    for name in COMMANDS:
        if (results := load_command(name).results) and results.folder.kind == kind:
            return results.open(url).for_python()
    raise NldError(f"{folder} holds no results of nld's")
