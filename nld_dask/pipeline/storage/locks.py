"""Locks on folders, on disk and on object stores. None outlives a killed holder for long.

Each holder has a file of its own in the folder. It makes that file and then looks for rivals, so of
two that start together at least one sees the other. That needs no atomic step from the storage.
"""

import random
import re
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from nld_dask import files
from nld_dask.errors import Unavailable
from nld_dask.pipeline.progress import log

RENEWAL_SECONDS, LEASE_SECONDS = 2.0, 30.0

_NAME = re.compile(r"\.[0-9a-f]{32}\.(sole|shared)\.lock")


class Lock(NamedTuple):
    folder: str
    name: str

    @property
    def url(self) -> str:
        return files.join(self.folder, self.name)

    def rivals(self) -> list[str]:
        """The files of the locks that this one excludes, whether or not their holders live."""
        return [
            files.join(self.folder, name)
            for name in files.names_in(self.folder)
            if is_lock(name) and name != self.name and "sole" in name + self.name
        ]

    def is_held(self) -> bool:
        return files.exists(self.url) and not self.rivals()

    def confirm(self) -> None:
        """A holder that was suspended, or cut off, for longer than a lease may have lost it."""
        if not files.exists(self.url) or _any_live(self.rivals()):
            raise Unavailable(f"another run took over {self.folder} while this one stood still")


def is_lock(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


@contextmanager
def holding(folder: str, *, sole: bool, busy: str) -> Iterator[Lock]:
    """Hold a folder alone, or beside other sharers. `busy` is the error if it cannot be had."""
    while True:
        lock = Lock(folder, f".{uuid.uuid4().hex}.{'sole' if sole else 'shared'}.lock")
        if _any_live(lock.rivals()):
            raise Unavailable(busy)
        with (_file_lock if files.is_local(folder) else _lease)(lock.url):
            if lock.is_held():
                yield lock
                return
        time.sleep(random.uniform(0, 0.5))


def is_alone(lock: Lock) -> bool:
    """Whether a folder has no other holder of either kind."""
    others = [name for name in files.names_in(lock.folder) if is_lock(name) and name != lock.name]
    return not _any_live([files.join(lock.folder, name) for name in others])


def _any_live(locks: Sequence[str]) -> bool:
    """Whether any of some locks has a living holder. If none has, their files are deleted."""
    if not locks:
        return False
    return any(map(_is_locked, locks)) if files.is_local(locks[0]) else _any_renewed(locks)


@contextmanager
def _file_lock(url: str) -> Iterator[None]:
    """The operating system releases this when the process dies."""
    path = Path(files.absolute(url))
    with FileLock(path):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes it on release, and not before.
                path.unlink()


def _is_locked(url: str) -> bool:
    path = Path(files.absolute(url))
    try:
        with FileLock(path, timeout=0), suppress(OSError):
            path.unlink()
    except (Timeout, PermissionError):  # Another user's lock cannot be tested, so it stands.
        return True
    return False


@contextmanager
def _lease(url: str) -> Iterator[None]:
    """A file whose content keeps changing for as long as this process lives."""
    released = threading.Event()

    def renew() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # The storage may answer again before the lease runs out.
                if not files.exists(url):
                    return
                files.write_bytes(url, uuid.uuid4().hex.encode())

    files.write_bytes(url, b"new")
    renewing = threading.Thread(target=renew, name="nld-lease", daemon=True)
    with ExitStack() as cleanup:
        cleanup.callback(_forget, url)
        renewing.start()
        cleanup.callback(renewing.join, LEASE_SECONDS)
        cleanup.callback(released.set)
        yield


def _forget(url: str) -> None:
    with suppress(Exception):  # It lapses anyway, and this must not hide what ended the command.
        files.remove(url)


def _any_renewed(leases: Sequence[str]) -> bool:
    """Watching for a change, unlike reading a date, needs no two clocks to agree."""
    first, start, has_said = _contents(leases), time.monotonic(), False
    while first and (waited := time.monotonic() - start) < LEASE_SECONDS:
        if waited > 2 * RENEWAL_SECONDS and not has_said:
            log.info("waiting up to %g s for the lock of a killed run to lapse", LEASE_SECONDS)
            has_said = True
        time.sleep(RENEWAL_SECONDS / 4)
        now = _contents(list(first))
        if any(content != first[url] for url, content in now.items()):
            return True
        first = now
    for url in first:
        files.remove(url)
    return False


def _contents(urls: Sequence[str]) -> dict[str, bytes]:
    contents = {}
    for url in urls:
        with suppress(FileNotFoundError):
            contents[url] = files.read_bytes(url)
    return contents
