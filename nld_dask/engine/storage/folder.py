"""Output folders: only our own are written to, and by one command at a time."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.engine.storage.locks import Lock, holding, is_lock
from nld_dask.engine.storage.overwriting import refuse_replacing
from nld_dask.engine.storage.record import OWN_STORE
from nld_dask.reading import OUTPUT_MARKER

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", "lost+found")


def kind_of(url: str) -> str | None:
    """What a folder of ours holds; none for any other."""
    marker = files.join(url, OUTPUT_MARKER)
    if not files.exists(marker):
        return None
    return files.read_bytes(marker).decode(errors="replace").strip()


def check_writable(url: str) -> None:
    """Find out now, and not after hours of work, that the result has nowhere to go."""
    if files.is_local(url):
        path = Path(files.absolute(url))
        nearest = next(place for place in (path, *path.parents) if files.exists(str(place)))
        if not os.access(nearest, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), url)


def check_ours(url: str, kind: str) -> bool:
    """Refuse a folder that holds anything but our output of this kind. True if it is unused."""
    if not url.strip():
        raise NldError(f"the path of the {kind} is empty")
    if files.is_file(url):
        raise NldError(f"{url} is a file, and the {kind} needs a folder")
    check_writable(url)
    names = files.names_in(url)
    if OUTPUT_MARKER not in names:
        if not all(map(_is_harmless, names)):
            raise NldError(f"{url} is not empty and nld did not make it; choose a new folder")
        return True
    if (found := kind_of(url)) != kind:
        raise NldError(f"{url} holds a {found}, not a {kind}; choose another folder")
    return False


def _is_harmless(name: str) -> bool:
    """`--log` may have opened its file there already."""
    return name in _LITTER or name.endswith(".log") or is_lock(name) or files.is_partial(name)


def claim(url: str, kind: str) -> None:
    """Mark a folder as our output of this kind, which also keeps it out of any corpus."""
    if check_ours(url, kind):
        mark(url, kind)


def mark(url: str, kind: str) -> None:
    files.write_bytes(files.join(url, OUTPUT_MARKER), f"{kind}\n".encode())


@contextmanager
def locked(url: str) -> Iterator[Lock]:
    """Hold a claimed folder, and leave it free of what killed commands had half written."""
    busy = f"another run is writing to {url}; wait, or choose another folder"
    with holding(url, sole=True, busy=busy) as lock:
        # Others may be writing to the run's own store, which has its own locks.
        abandoned = [
            partial
            for partial in files.partials_in(url, "*") + files.partials_in(url, "*/*")
            if partial.parent != Path(files.absolute(url), OWN_STORE)
        ]
        try:
            yield lock
        finally:
            for partial in abandoned:
                partial.unlink(missing_ok=True)


def publish(
    lock: Lock, contents: Mapping[str, bytes], earlier: Iterable[str], inputs: Sequence[str]
) -> None:
    """Replace the `earlier` results in a held folder, unless the command has read one of them."""
    earlier = list(earlier)
    refuse_replacing([files.join(lock.folder, name) for name in (*contents, *earlier)], inputs)
    lock.confirm()
    files.publish(lock.folder, contents, earlier)
