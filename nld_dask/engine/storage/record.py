"""`run.json`: what a run was given, what it wrote, and where its tables lie."""

import hashlib
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from nld_dask import __version__
from nld_dask.base import files
from nld_dask.base.errors import NldError, redacted
from nld_dask.base.migrations import current_run

RECORD = "run.json"
FORMAT, FORMAT_VERSION = "nld-run", 2
OWN_STORE = "tables"
"""The store's folder within a run, unless the run is given another."""
PARTITION = ("trees", "documents")
"""The keys under which the record names the tables of a partition."""

_LIBRARIES = ("dask", "numba", "numpy", "onnxruntime", "pyarrow", "scikit-learn", "scipy")


def versions() -> dict[str, str]:
    base = {"nld_dask": __version__, "python": platform.python_version()}
    return base | {library: version(library) for library in _LIBRARIES}


def new_record(**entries: Any) -> dict[str, Any]:
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "versions": versions()}
    return head | dict(redacted(entries))


def read_record(run: str) -> dict[str, Any] | None:
    """The record of the last run that was completed in a folder."""
    if not files.exists(files.join(run, RECORD)):
        return None
    try:
        record: dict[str, Any] = files.read_json(files.join(run, RECORD))
        found = record["format"], record["format_version"]
    except (ValueError, KeyError, TypeError):
        return None
    if found[0] != FORMAT or found[1] not in range(1, FORMAT_VERSION + 1):
        raise NldError(
            f"the run in {run} has format {found[1]}, which is too new; upgrade nld_dask"
        )
    return current_run(record)


def store_of(run: str, record: Mapping[str, Any]) -> str:
    return str(record["store"] or files.join(files.absolute(run), OWN_STORE))


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _has_trees(store: str, record: Mapping[str, Any]) -> bool:
    tables = {partition[key] for partition in record["partitions"] for key in PARTITION}
    stages = {table.partition("/")[0] for table in tables}
    return tables <= {
        f"{stage}/{name}" for stage in stages for name in files.names_in(files.join(store, stage))
    }


def is_intact(run: str, record: Mapping[str, Any], store: str | None) -> bool:
    """Whether every file that the run wrote is still as it wrote it, and its trees are there."""
    store = store or store_of(run, record)  # The record's lacks any password.
    try:
        return all(
            checksum(files.read_bytes(files.join(run, name))) == expected
            for name, expected in record["files"].items()
        ) and _has_trees(store, record)
    except FileNotFoundError:
        return False
