"""The tables that stages leave for one another.

A table is named by a digest of all that it depends on. So a table that exists is right, and reruns,
resuming and added documents are one mechanism.
"""

from collections.abc import Iterable
from typing import Any

from nld_dask import __version__, files

STORE_FORMAT = 1
"""Part of every name. Raise it when a stage would give another table for the same inputs."""


class Store:
    def __init__(self, url: str) -> None:
        self.url = files.absolute(url)
        self.used: set[str] = set()
        """The tables that this command has asked for, as paths within the store."""

    def table(self, stage: str, *inputs: Any, suffix: str = ".parquet") -> str:
        """The URL of a stage's table for these inputs, among which other tables go by `name`."""
        name = files.digest(STORE_FORMAT, __version__, stage, inputs)
        return self.use(files.join(self.url, stage, name + suffix))

    def use(self, url: str) -> str:
        self.used.add(self.name(url))
        return url

    def name(self, url: str) -> str:
        """A table's path within the store, which stays the same when the store is moved."""
        return url.removeprefix(self.url.rstrip("/") + "/")

    def existing(self, urls: Iterable[str]) -> set[str]:
        """Which of some tables exist, by one listing of each stage."""
        folders = {url.rpartition("/")[0] for url in urls}
        return {files.join(folder, name) for folder in folders for name in files.names_in(folder)}
