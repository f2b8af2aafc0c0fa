"""A file's bytes, unpacked within the limits, and bytes as text."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any, NamedTuple

from fsspec.implementations.local import LocalFileSystem

from nld_dask import files
from nld_dask.corpus.formats import MEGABYTE, Format, size_limit
from nld_dask.errors import NldError

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
"""What a missing, forbidden or damaged file raises."""
ZIP_ERRORS = (zipfile.BadZipFile, RuntimeError, ValueError)
"""What zipfile raises for a damaged or encrypted entry."""

_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_ZIP_HEADER = struct.Struct("<26xHH")
"""Before each entry's data: it ends in the lengths of two fields that follow it."""
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"

# It warns of empty files, and of lost characters, which a review reports with the file's name.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class UnreachableError(NldError):
    """The disk or the network failed. This is no fault of a file, so it must not be recorded."""


class Packing(NamedTuple):
    """What a zip archive's directory says of an entry. With it, no task reads that directory."""

    method: int
    size: int
    checksum: int
    is_encrypted: bool


class File(NamedTuple):
    root: str
    """The URL that was listed, which gives the file system."""
    path: str
    """The file, or the archive that holds it, on that file system."""
    name: str
    """Its path within the corpus."""
    format: Format
    size: int
    version: str
    archive: Format | None = None
    place: int = 0
    """Its offset in its archive."""
    packing: Packing | None = None


def decode(data: bytes) -> str:
    """Text from UTF-8, Windows-1252, or any encoding with a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    if data == codecs.BOM_UTF16_LE:  # Notepad's empty file, too short for the library's test.
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def plain_text(data: bytes) -> str:
    """A text file's contents, with Unix line ends."""
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")
    if text.count("\0") > 1 + len(text) // 1000:
        raise NldError("not text, or UTF-16 with no byte-order mark; save it as UTF-8")
    return text.replace("\0", "")


def reason_of(error: Exception) -> str:
    """An error's message on one line, without the absolute path that the system adds."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__


def too_large(limit: int) -> NldError:
    return NldError(f"larger than the limit of {limit // MEGABYTE:,} MB, unpacked; split it")


@contextmanager
def open_unpacked(root: str, path: str, compression: str | None) -> Iterator[IO[bytes]]:
    with files.locate(root)[0].open(path, "rb") as stream:
        yield _UNPACKERS[compression](stream) if compression else stream


def open_package(data: bytes, limit: int) -> zipfile.ZipFile:
    """An Office file, whose XML is within the limit. zipfile holds entries to their stated size."""
    try:
        package = zipfile.ZipFile(io.BytesIO(data))
    except ZIP_ERRORS:
        raise NldError("damaged, password-protected or in an older format; save it again") from None
    parts = [part for part in package.infolist() if "/media/" not in part.filename]
    if sum(part.file_size for part in parts) > limit:
        raise too_large(limit)
    return package


class Opener(ExitStack):
    """Reads files, and keeps their archives open. An archive is best read in order of place."""

    def __init__(self) -> None:
        super().__init__()
        self._locate = cache(files.locate)
        self._archives: dict[str, IO[bytes]] = {}

    def read(self, file: File, limit: int | None = None) -> bytes:
        limit = limit or size_limit(file.format.kind)
        if file.size > limit:
            raise too_large(limit)
        try:
            data = self._stored(file, limit)
        except OSError as error:
            is_local = isinstance(self._locate(file.root)[0], LocalFileSystem)
            if is_local and isinstance(error, PermissionError | FileNotFoundError):
                raise
            raise UnreachableError(f"cannot read {file.name}: {reason_of(error)}") from error
        if data.startswith(_LFS_POINTER):
            raise NldError("only a Git LFS pointer, not the data; run `git lfs pull`")
        if not file.format.compression:
            return data
        with _UNPACKERS[file.format.compression](io.BytesIO(data)) as stream:
            # Seeking measures the unpacked size without holding it.
            stream.seek(limit)
            if stream.read(1):
                raise too_large(limit)
            stream.seek(0)
            return bytes(stream.read())

    def _stored(self, file: File, limit: int) -> bytes:
        if file.archive is None:
            filesystem = self._locate(file.root)[0]
            if file.size:
                return bytes(filesystem.cat_file(file.path))
            with filesystem.open(file.path, "rb") as stream:  # A server need not state a size.
                data: bytes = stream.read(limit + 1)
            if len(data) > limit:
                raise too_large(limit)
            return data
        if file.path not in self._archives:
            opened = open_unpacked(file.root, file.path, file.archive.compression)
            self._archives[file.path] = self.enter_context(opened)
        archive = self._archives[file.path]
        archive.seek(file.place)
        return _unzip(archive, file, file.packing) if file.packing else archive.read(file.size)


def _unzip(archive: IO[bytes], file: File, packing: Packing) -> bytes:
    if packing.is_encrypted:
        raise NldError("encrypted; unpack the archive")
    entry = zipfile.ZipInfo(file.name)
    entry.compress_type, entry.compress_size = packing.method, packing.size
    entry.CRC, entry.file_size = packing.checksum, file.size
    try:
        archive.seek(sum(_ZIP_HEADER.unpack(archive.read(_ZIP_HEADER.size))), io.SEEK_CUR)
        return zipfile.ZipExtFile(archive, "r", entry).read(file.size)  # It checks the checksum.
    except (*ZIP_ERRORS, struct.error):
        raise NldError("damaged, or packed by a rare method, in its archive") from None
