"""The folder of tables that tasks leave for one another.

It is a cache: a table that is damaged or missing is made again.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.errors import Damaged, NldError, StorageFault, redacted
from nld_dask.engine.progress import log
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.locks import Lock, holding, is_alone

STORE_FORMAT = 5
"""Part of every name. Raise it when a stage would give another table for the same inputs."""

KIND = "store"
RUNS = "runs"
"""The folder in which each run that shares a store lists the tables that it needs."""
CLEARING = ".clearing"
"""Lists what `nld clean` is deleting. While it exists, a table may have lost its companions."""

_TABLE = re.compile(r"[\w-]+/[0-9a-f]{24}(?![0-9a-f])")


def stem_of(name: str) -> str | None:
    """The stage and digest in a path within a store, which all the parts of a table share."""
    return found[0] if (found := _TABLE.match(name)) else None


def is_table(name: str) -> bool:
    """Whether a path within a store is a table's. Users' files may have digests for names too."""
    return stem_of(name) is not None and name.endswith(".parquet")


@dataclass(frozen=True)
class Table:
    """A table in a store, which may not have been made yet."""

    store: str
    name: str
    """Its path within the store, which stays the same when the store is moved."""

    @property
    def url(self) -> str:
        return files.join(self.store, self.name)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return files.read_table(self.url, columns)

    def write(self, table: pa.Table) -> None:
        files.write_table(self.url, table)


def read_all(tables: Iterable[Table]) -> pa.Table:
    return pa.concat_tables(table.read() for table in tables)


def keep_for(run: str, store: str, tables: Iterable[str]) -> None:
    """Tell `nld clean` that a run needs these tables of a store, in place of its last ones."""
    run = redacted(files.absolute(run).rstrip("/"))
    entry = {"format_version": STORE_FORMAT, "run": run, "tables": sorted(tables)}
    files.write_json(files.join(store, RUNS, f"{files.digest(run)}.json"), entry)


@contextmanager
def held_store(url: str) -> Iterator[Lock]:
    """Use a store, which other commands may be using too, but not clearing."""
    url = files.absolute(url) if url.strip() else url
    folder.claim(url, KIND)
    if files.is_local(url):
        files.close_folder(Path(url))  # Its user may have made it, or an earlier release.
    files.remove_abandoned_folders()
    with holding(url, sole=False, busy=f"`nld clean` is clearing {url}; try again") as lock:
        if files.exists(files.join(url, CLEARING)):
            raise NldError(f"`nld clean` was interrupted in {url}; run it again first")
        try:
            yield lock
        finally:
            _sweep(lock)


def _sweep(lock: Lock) -> None:
    """Delete what killed workers had half written."""
    with suppress(OSError):
        # Listed first: if no one else is here afterwards, their writers have all gone.
        partials = files.partials_in(lock.folder, "**/*")
        if files.is_local(lock.folder) and is_alone(lock):
            for partial in partials:
                partial.unlink(missing_ok=True)


Result = TypeVar("Result")

_MOST_REMAKES = 3
"""More than one, since a command that shares the store may be mending the same table."""


def retry_on_damaged_table(store: str, work: Callable[[], Result]) -> Result:
    """Do some work. If it meets a damaged table of the store, delete that and do the work again.

    All else that the work had made is still in the store, so only that table is paid for twice.
    The work must not have given out any part of its result by then.
    """
    remakes: Counter[str] = Counter()
    searched: set[str] = set()
    with _not_repeating() as begin_again:
        while True:
            try:
                return work()
            except Damaged as error:
                name = error.url.removeprefix(files.join(store, ""))
                if name == error.url or not is_table(name):
                    raise  # It is no table of this store, and so no cache.
                if remakes[name] == _MOST_REMAKES:
                    message = f"{error}, each time that it is made again; check the storage"
                    raise StorageFault(message) from error
                log.warning("warning: %s; making it again", error)
            files.remove(files.join(store, name))
            folder = name.partition("/")[0]
            # A power cut can damage thousands, and beginning again for each would take too long.
            if folder not in searched and any(
                remade.startswith(f"{folder}/") for remade in remakes
            ):
                searched.add(folder)
                _delete_damaged(store, folder)
            remakes[name] += 1
            begin_again()


def _delete_damaged(store: str, stage: str) -> None:
    names = (f"{stage}/{name}" for name in files.names_in(files.join(store, stage)))
    for name in filter(is_table, names):
        try:
            files.check_table(files.join(store, name))
        except Damaged:
            files.remove(files.join(store, name))


@contextmanager
def _not_repeating() -> Iterator[Callable[[], None]]:
    """Gives a function, after a call of which nothing that was logged before it is said again."""
    said: set[str] = set()
    earlier: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        if record.levelno < logging.INFO:
            return True
        said.add(record.getMessage())
        return record.getMessage() not in earlier

    log.addFilter(is_news)
    try:
        yield lambda: earlier.update(said)
    finally:
        log.removeFilter(is_news)
