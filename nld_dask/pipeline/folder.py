"""Output folders: only our own are written to, and by one command at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from nld_dask import files
from nld_dask.corpus import OUTPUT_MARKER
from nld_dask.errors import NldError, Unavailable

_LOCK = ".lock"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", "lost+found", _LOCK)


def check_ours(url: str, kind: str) -> bool:
    """Refuse a folder that holds anything but our output of this kind. True if it is unused."""
    filesystem, path = files.locate(url)
    if files.exists(url) and filesystem.isfile(path):
        raise NldError(f"{url} is a file, and the {kind} needs a folder")
    names = files.names_in(url)
    if OUTPUT_MARKER not in names:
        if any(name not in _LITTER and not name.endswith(files.PARTIAL_SUFFIX) for name in names):
            raise NldError(f"{url} is not empty and nld did not make it; choose a new folder")
        return True
    found = files.read_bytes(files.join(url, OUTPUT_MARKER)).decode(errors="replace").strip()
    if found != kind:
        raise NldError(f"{url} holds a {found}, not a {kind}; choose another folder")
    return False


def claim(url: str, kind: str) -> None:
    """Mark a folder as our output of this kind, which also keeps it out of any corpus."""
    if check_ours(url, kind):
        files.write_bytes(files.join(url, OUTPUT_MARKER), f"{kind}\n".encode())


@contextmanager
def locked(url: str) -> Iterator[None]:
    """Hold a claimed folder. The lock dies with its process."""
    if not files.is_local(url):
        yield
        return
    lock = FileLock(files.join(files.absolute(url), _LOCK), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Unavailable(
            f"another run is writing to {url}; wait, or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()
