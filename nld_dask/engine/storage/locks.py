"""Locks on folders, on disk and on object stores. None outlives a killed holder for long.

Each holder has a file of its own in the folder. It makes that file and then looks for rivals, so of
two that start together at least one sees the other. That needs no atomic step from the storage.

A holder keeps changing its file, so a lock is a lease, which lapses when the file stands still.
Where a disk has `flock`, the operating system tells at once whether the holder lives.
"""

import os
import random
import re
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from nld_dask.base import files
from nld_dask.base.errors import Unavailable
from nld_dask.engine.progress import log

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
    watched = []
    for url in locks:
        if (is_locked := _is_locked(url) if files.is_local(url) else None) is None:
            watched.append(url)
        elif is_locked:
            return True
    return _any_renewed(watched)


@contextmanager
def _file_lock(url: str) -> Iterator[None]:
    """The file is empty if the operating system locks it, and so frees it when the process dies."""
    path = Path(files.absolute(url))
    files.make_folder(path.parent)
    files.create_file(path)  # In a team's folder, any member can then test the lock.
    with ExitStack() as held:
        with path.open("ab+") as file:
            if not (can_lock := _can_lock(file.fileno())):
                file.write(b"lease")
        if can_lock:
            held.enter_context(FileLock(path))
        held.callback(_forget, url)  # Windows deletes it on release, and not before.
        # Even a locked file is renewed, for a host that mounts the disk without `flock`.
        held.enter_context(_renewing(lambda: os.utime(path)))
        yield


def _can_lock(descriptor: int) -> bool:
    """Without `flock`, filelock would fall back to a lock that only the holder's host can free."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return True


def _is_locked(url: str) -> bool | None:
    """None if the operating system cannot tell, as for a lease or for another user's lock."""
    path = Path(files.absolute(url))
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size or not _can_lock(file.fileno()):
                return None
        with FileLock(path, timeout=0), suppress(OSError):
            path.unlink()
    except Timeout:
        return True
    except PermissionError:
        return None
    except FileNotFoundError:
        pass
    return False


@contextmanager
def _lease(url: str) -> Iterator[None]:
    """An object whose content keeps changing for as long as this process lives."""

    def renew() -> None:
        if files.exists(url):
            files.write_bytes(url, uuid.uuid4().hex.encode())

    files.write_bytes(url, b"new")
    try:
        with _renewing(renew):
            yield
    finally:
        _forget(url)


@contextmanager
def _renewing(renew: Callable[[], None]) -> Iterator[None]:
    released = threading.Event()

    def keep_renewing() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # The storage may answer again before the lease runs out.
                renew()

    thread = threading.Thread(target=keep_renewing, name="nld-lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        released.set()
        thread.join(LEASE_SECONDS)


def _forget(url: str) -> None:
    with suppress(Exception):  # It lapses anyway, and this must not hide what ended the command.
        files.remove(url)


def _any_renewed(leases: Sequence[str]) -> bool:
    """Watching for a change, unlike reading a date, needs no two clocks to agree."""
    first, start, has_said = _states(leases), time.monotonic(), False
    while first and (waited := time.monotonic() - start) < LEASE_SECONDS:
        if waited > 2 * RENEWAL_SECONDS and not has_said:
            log.info("waiting up to %g s for the lock of a killed run to lapse", LEASE_SECONDS)
            has_said = True
        time.sleep(RENEWAL_SECONDS / 4)
        now = _states(list(first))
        if any(state != first[url] for url, state in now.items()):
            return True
        first = now
    for url in first:
        files.remove(url)
    return False


def _states(leases: Sequence[str]) -> dict[str, int | bytes]:
    """What a renewal changes, for each lease that still exists."""
    states: dict[str, int | bytes] = {}
    for url in leases:
        with suppress(FileNotFoundError):
            if files.is_local(url):
                states[url] = Path(files.absolute(url)).stat().st_mtime_ns
            else:
                states[url] = files.read_bytes(url)
    return states
