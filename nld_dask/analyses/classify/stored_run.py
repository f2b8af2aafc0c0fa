"""A finished run, as Python sees it."""

import os
from typing import Any

from nld_dask.analyses import load_command
from nld_dask.analyses.results import Tables
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.engine.storage.record import read_record

_OF_SOME_JOBS = ("transfer", "fragments", "chains", "redundancy")


class Run(Tables):
    """The results in a run's folder. Each is read when it is asked for."""

    def __init__(self, folder: str | os.PathLike[str], store: str | None = None) -> None:
        self.folder, self._store = files.absolute(os.fspath(folder)), store
        if not (record := read_record(self.folder)):
            raise NldError(f"{folder} holds no finished run; give the folder that `nld run` wrote")
        super().__init__(record, list(record["files"]), self._read_file)

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        sizes = f"{self.record['texts']:,} texts under {len(self.record['labels'])} labels"
        return f"<Run of {self.record['system']} on {sizes}>"

    def _repr_html_(self) -> str:
        columns = ["system", "split", "accuracy", "balanced_accuracy", "macro_f1", "features"]
        return str(
            self._table("scores.csv")[columns].to_html(index=False, float_format="{:.3f}".format)
        )

    def search(self, fragment: Any = None, **settings: Any) -> Any:
        """`nld search`, with every match unless there is a `limit`."""
        return load_command("search")(self, fragment, **{"store": self._store} | settings)

    def _read_file(self, name: str) -> bytes:
        return files.read_bytes(files.join(self.folder, name))

    def _refuse_unless_optional(self, name: str) -> None:
        if name in _OF_SOME_JOBS:
            raise NldError(f"this run's job made no table of {name}")
        super()._refuse_unless_optional(name)
