"""The files under a URL: one file, or those in a folder or an archive."""

import errno
import os
import stat
import tarfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from nld_dask.base import files
from nld_dask.base.errors import NldError, may_pass
from nld_dask.reading import formats
from nld_dask.reading.opening import (
    READ_ERRORS,
    ZIP_ERRORS,
    File,
    decode,
    open_unpacked,
    reason_of,
    unreachable,
)
from nld_dask.reading.typography import tidy

OUTPUT_MARKER = ".nld"
"""The file that marks a folder as a run or a store, which is never part of a corpus."""
_BAD_LINK = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES)
_VERSION_KEYS = ("ETag", "etag", "generation", "LastModified", "last_modified", "Last-Modified")


def list_files(url: str) -> tuple[list[File], bool]:
    """The files, sorted by name and without litter; and whether the URL names just one."""
    try:
        top = file_at(url)
        if top is None:
            found = _folder(files.absolute(url))
        elif top.format.kind in formats.ARCHIVES:
            found = _without_top_folder(_visible(list(_bounded(_members(top), url))))
        else:
            return [top], True
    except NldError:
        raise
    except (*READ_ERRORS, *ZIP_ERRORS) as error:
        raise _unreadable(url, error) from error
    return sorted(found, key=lambda file: file.name), False


def _unreadable(url: str, error: Exception) -> NldError:
    url = getattr(error, "filename", None) or url
    if may_pass(error) or getattr(error, "errno", None) == errno.EIO:
        return unreachable(url, error)
    return NldError(f"cannot read {url}: {reason_of(error)}")


def files_at(url: str, found: Iterable[File]) -> list[File]:
    """The listed files that are the same file as the one at a URL, under any name or link."""
    if (info := files.info(url)) is None:
        return []
    return [
        file
        for file in found
        if file.size == info["size"]
        and file.archive is None
        and files.same_place(url, _url_of(file))
    ]


def _url_of(file: File) -> str:
    top = files.locate(file.root)[1]
    return (
        file.root if file.path == top else files.join(file.root, file.path[len(top) :].lstrip("/"))
    )


def file_at(url: str) -> File | None:
    """The file at a URL, or None for a folder."""
    if not url.strip():
        raise NldError("the path is empty")
    filesystem, path = files.locate(url)
    filesystem.invalidate_cache()
    try:
        info = files.info(url)
    except OSError as error:
        raise _unreadable(url, error) from error
    if info is None:
        raise NldError(f"no such file or folder: {url}")
    if info["type"] == "directory":
        return None
    local = isinstance(filesystem, LocalFileSystem)
    if local and info["type"] != "file":
        raise NldError(f"{url} is not a plain file; save its contents as one")
    name = (path.partition("?")[0] if url.startswith("http") else path).rpartition("/")[2]
    version = _local_version(Path(path).stat()) if local else _remote_version(info)
    return _file(files.absolute(url), path, name, info.get("size") or 0, version)


def _file(root: str, path: str, name: str, size: int, version: str) -> File:
    if not (name.isascii() and name.isprintable()):
        # Names that are not UTF-8 arrive with surrogates, and macOS decomposes accents.
        name = tidy(decode(name.encode(errors="surrogateescape")))
    return File(root, path, name, formats.format_of(name), size, version)


def _local_version(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}"


def _remote_version(info: dict[str, Any]) -> str:
    """What changes when the file does. With no such sign, the file always counts as new."""
    signs = [str(info[key]) for key in (*_VERSION_KEYS, "mtime", "created") if info.get(key)]
    return ":".join(signs) or uuid.uuid4().hex


def _folder(root: str) -> list[File]:
    filesystem, top = files.locate(root)
    if files.exists(files.join(root, OUTPUT_MARKER)):
        raise NldError(f"{root} is a run or a store, not a corpus")
    if isinstance(filesystem, LocalFileSystem):
        return list(_bounded(_walk(root, top, "", set()), root))
    found = (
        _file(root, info["name"], name, info.get("size") or 0, _remote_version(info))
        for name, info in files.files_under(root).items()
        if not info["name"].endswith("/")
    )
    return _visible(list(_bounded(found, root)))


def _walk(root: str, folder: str, prefix: str, seen: set[object]) -> Iterator[File]:
    """Unlike fsspec's walk, this follows links and keeps out of litter such as `.git`."""
    status = Path(folder).stat()
    # Some network and FUSE mounts give every folder the inode 0.
    identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)
    if identity in seen:
        return
    seen.add(identity)
    if prefix.count("/") > formats.MAX_FOLDER_DEPTH:
        raise NldError(f"{root} has folders more than {formats.MAX_FOLDER_DEPTH} deep")
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: (entry.is_symlink(), entry.name))
    if any(entry.name == OUTPUT_MARKER for entry in entries):
        return
    for entry in entries:
        if formats.is_litter(entry.name):
            continue
        name = prefix + entry.name
        try:
            status = entry.stat()
        except OSError as error:
            if error.errno not in _BAD_LINK:
                raise
            # Reading will report the broken link.
            yield _file(root, entry.path, name, 0, "broken")
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(root, entry.path, name + "/", seen)
        elif stat.S_ISREG(status.st_mode):
            yield _file(root, entry.path, name, status.st_size, _local_version(status))


def _members(archive: File) -> Iterator[File]:
    def member(name: str, size: int, position: int) -> File:
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        file = _file(archive.root, archive.path, "/".join(parts), size, archive.version)
        return file._replace(archive=archive.format, position=position)

    with open_unpacked(archive.root, archive.path, archive.format.compression) as stream:
        if archive.format.kind == "zip":
            with zipfile.ZipFile(stream) as package:
                for number, entry in enumerate(package.infolist()):
                    if not entry.filename.endswith(("/", "\\")):
                        yield member(entry.filename, entry.file_size, number)
        else:
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                for item in tar:
                    if item.isfile():
                        yield member(item.name, item.size, item.offset_data)
                    elif item.islnk():  # tar stores a second name for a file this way.
                        target = tar.getmember(item.linkname)
                        yield member(item.name, target.size, target.offset_data)


def _bounded(found: Iterator[File], url: str) -> Iterator[File]:
    unpacked = 0
    for count, file in enumerate(found, 1):
        unpacked += file.size if file.archive else 0
        if count > formats.MAX_FILES:
            raise NldError(f"{url} holds more than {formats.MAX_FILES:,} files; use tables")
        if unpacked > formats.MAX_ARCHIVE_BYTES:
            limit = formats.MAX_ARCHIVE_BYTES // formats.MEGABYTE
            raise NldError(
                f"{url} unpacks to more than {limit:,} MB; unpack it and name the folder"
            )
        yield file


def _visible(found: list[File]) -> list[File]:
    outputs = tuple(
        file.name.removesuffix(OUTPUT_MARKER)
        for file in found
        if file.name.rpartition("/")[2] == OUTPUT_MARKER
    )
    return [
        file
        for file in found
        if not file.name.startswith(outputs)
        and not any(map(formats.is_litter, file.name.split("/")))
    ]


def _without_top_folder(found: list[File]) -> list[File]:
    """An archive of a folder reads like the folder."""
    tops = {file.name.partition("/")[:2] for file in found}
    if len(tops) != 1 or not tops.pop()[1]:
        return found
    names = [file.name.partition("/")[2] for file in found]
    return [
        file._replace(name=name, format=formats.format_of(name))
        for file, name in zip(found, names, strict=True)
    ]
