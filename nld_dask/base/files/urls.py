"""URLs and local paths: the file systems behind them, and what is found there.

A failure to look is raised, and never taken to mean that nothing is there. fsspec's `exists`,
`isfile`, `isdir`, `walk`, `find` and `glob` swallow errors, so nld uses the functions here.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from nld_dask.base.errors import NldError, has_bucket_login, http_status

OBJECT_STORES = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
"""The extra that installs each protocol's library."""

_FIRST_LINK = re.compile(r"\w+://[^:\[]*(?=::)")

Info = dict[str, Any]

_NOT_FOUND = (404, 410)


def locate(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a URL or a local path, and the path within it."""
    if has_bucket_login(url):
        # The library would take the login for the bucket's name, and quote it in its error.
        raise NldError(
            f"cannot use {url}: a bucket's URL takes no keys; set them in the environment"
        )
    # Workers write all the time, and a remembered listing would deny that their files exist.
    # Other file systems than these would hand the option on to a client that does not take it.
    extra = OBJECT_STORES.get(url.partition("://")[0]) if "://" in url else None
    try:
        filesystem, path = fsspec.url_to_fs(url, **({"use_listings_cache": False} if extra else {}))
    except ImportError as error:
        cure = f'run `pip install ".[{extra}]"` in the checkout' if extra else error
        raise NldError(f"{url} needs another package: {cure}") from None
    except ValueError as error:
        raise NldError(f"cannot use {url}: {error}") from None
    before, turn, _ = f"{path}/".rpartition("/../")
    if turn and isinstance(filesystem, LocalFileSystem) and not Path(before).is_dir():
        # `new/../texts` would seem not to exist, and would be `texts` once `new` had been made.
        path = Path(path).resolve().as_posix()
    filesystem.invalidate_cache()
    return filesystem, path


def is_local(url: str) -> bool:
    return isinstance(locate(url)[0], LocalFileSystem)


def absolute(url: str) -> str:
    """A form of the URL that means the same in any working directory."""
    return locate(url)[1] if is_local(url) else url


def canonical(url: str) -> str:
    """One spelling for a place, with links followed."""
    filesystem, path = locate(url)
    if isinstance(filesystem, LocalFileSystem):
        return Path(os.path.realpath(path)).as_posix()
    return url if "::" in url else str(filesystem.unstrip_protocol(path)).rstrip("/")


def same_place(one: str, other: str) -> bool:
    """Whether two URLs name one file or folder, which need not exist."""
    if is_local(one) and is_local(other):
        # Inodes also tell of hard links, and of names that differ only in case.
        with suppress(FileNotFoundError, NotADirectoryError):
            first, second = Path(absolute(one)).stat(), Path(absolute(other)).stat()
            if first.st_ino and os.path.samestat(first, second):
                return True
    return canonical(one) == canonical(other)


def is_within(url: str, folder: str) -> bool:
    return canonical(url).startswith(canonical(folder).rstrip("/") + "/")


def join(url: str, *names: str) -> str:
    """The URL of something in a folder. In `zip://model::a.zip`, the folder is the first link."""
    folder = match[0] if (match := _FIRST_LINK.match(url)) else url
    base = folder[:-1] if folder.endswith("://") and names else folder.rstrip("/")
    return "/".join([base, *names]) + url.removeprefix(folder)


def info(url: str) -> Info | None:
    """fsspec's description of a file or a folder; none if it does not exist."""
    filesystem, path = locate(url)
    try:
        return dict(filesystem.info(path))
    except (FileNotFoundError, NotADirectoryError) as error:
        # Over HTTP, fsspec reports every failure as a missing file, with the real one as its cause.
        cause = error.__cause__
        if cause and path.startswith(("http:", "https:")) and http_status(cause) not in _NOT_FOUND:
            raise cause from None
        return None


def exists(url: str) -> bool:
    return info(url) is not None


def is_folder(url: str) -> bool:
    return (info(url) or {}).get("type") == "directory"


def is_file(url: str) -> bool:
    return (info(url) or {}).get("type") == "file"


def names_in(url: str) -> list[str]:
    """The sorted names of what a folder holds; none if it does not exist."""
    if not exists(url):
        return []
    filesystem, path = locate(url)
    # An object store's console makes a folder as an empty object, which is then listed within it.
    found = {name.rstrip("/") for name in filesystem.ls(path, detail=False)} - {path.rstrip("/")}
    return sorted(name.rpartition("/")[2] for name in found)


def files_under(url: str) -> dict[str, Info]:
    """The files at any depth in a folder, by their sorted paths within it. No link is followed."""
    filesystem, top = locate(url)
    if url.partition("://")[0] in OBJECT_STORES:
        found = filesystem.find(top, detail=True)  # Their own `find` is one listing, and raises.
    else:
        found, waiting = {}, [top] if exists(url) else []
        while waiting:
            folder = waiting.pop()
            for entry in _entries(filesystem, folder):
                if entry["type"] != "directory":
                    found[entry["name"]] = entry
                elif entry["name"].rstrip("/") != folder.rstrip("/"):
                    waiting.append(entry["name"])
    start = len(top.rstrip("/"))
    return {path[start:].lstrip("/"): found[path] for path in sorted(found)}


def _entries(filesystem: fsspec.AbstractFileSystem, folder: str) -> list[Info]:
    try:
        return list(filesystem.ls(folder, detail=True))
    except FileNotFoundError:  # Another process has deleted it since it was seen.
        return []


def remove(url: str) -> None:
    """Delete a file, if it is there."""
    if exists(url):
        filesystem, path = locate(url)
        with suppress(FileNotFoundError):
            filesystem.rm_file(path)


def remove_empty_folders(url: str) -> None:
    """Delete a folder and those in it, save any that holds a file. No link is followed."""
    if is_local(url):
        for folder, _, _ in os.walk(absolute(url), topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()


def full_path(path: str, folder: str = ".") -> str:
    """The absolute form of a path that a user gave, which may be relative to a folder."""
    # An unset shell variable would otherwise stand for the working folder, or for the default.
    if not path.strip():
        raise NldError("a path is empty; name a file or a folder, or . for this one")
    is_full = "://" in path or Path(path).expanduser().is_absolute()
    return absolute(path if is_full else join(folder, path))


def is_stream(url: str) -> bool:
    """True for a device such as `/dev/null` or a terminal, where writing overwrites nothing."""
    return (info(url) or {}).get("type") == "other"
