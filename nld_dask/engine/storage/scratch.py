"""Stores that are thrown away when their command ends, with the sentences that they hold.

A scheduler's workers outlive the command, and Dask cannot stop a task that has begun. So the
command removes the store's marker first and its tables after. A task looks for the marker once it
has written, and deletes its table if the marker has gone. One of the two always sees the table.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nld_dask.base import files
from nld_dask.base.errors import NldError, Unavailable
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.locks import Lock, holding, is_lock
from nld_dask.engine.storage.store import is_table
from nld_dask.reading import OUTPUT_MARKER

KIND = "temporary store"
_SUFFIX = ".nld-tables"


@contextmanager
def scratch_store(beside: str | None) -> Iterator[Lock]:
    """A store that is thrown away afterwards: beside an output, or else among temporary files."""
    with ExitStack() as stack:
        if beside is None:
            url = stack.enter_context(files.temporary_folder())
        else:
            # Under a fixed name, what a killed command left is taken up and removed by the next.
            url = files.absolute(beside).rstrip("/") + _SUFFIX
            if files.exists(url) and not is_scratch(url):
                raise NldError(
                    f"{url} exists, and this command needs that name for its temporary tables; "
                    "move it, choose another --out, or give --store"
                )
        busy = f"another command is writing to {beside}; wait, or choose another name"
        yield stack.enter_context(discarded_after(url, busy))


def is_scratch(url: str) -> bool:
    """Whether a folder is a temporary store, or what is left of one that has lost its marker."""
    if not files.is_folder(url):
        return False
    if (kind := folder.kind_of(url)) is not None:
        return kind == KIND
    names = files.files_under(url)
    return url.endswith(_SUFFIX) and all(_is_disposable(name) or is_lock(name) for name in names)


@contextmanager
def discarded_after(url: str, busy: str) -> Iterator[Lock]:
    """Hold a temporary store, and then discard it. `busy` is the error if it is in use."""
    with ExitStack() as after_release, holding(url, sole=True, busy=busy) as lock:
        after_release.callback(files.remove_empty_folders, url)
        try:
            folder.mark(url, KIND)
            yield lock
        finally:
            discard(url)


def discard(url: str) -> None:
    """Delete a store's marker and tables. Any other file in it stays."""
    files.remove(files.join(url, OUTPUT_MARKER))
    for name in filter(_is_disposable, files.files_under(url)):
        files.remove(files.join(url, name))


def _is_disposable(name: str) -> bool:
    return is_table(name) or files.is_partial(name.rpartition("/")[2])


@contextmanager
def undone_if_discarded(store: str, url: str) -> Iterator[None]:
    """Let a worker write one file in a store, and leave nothing if the store is discarded."""
    marker = files.join(store, OUTPUT_MARKER)
    if not files.exists(marker):
        raise Unavailable(f"the store {store} was deleted")
    try:
        yield
    finally:
        if not files.exists(marker):
            files.remove(url)
            files.remove_empty_folders(store)
