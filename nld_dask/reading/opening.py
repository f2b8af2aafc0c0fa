"""A corpus's files as bytes and as text, from a folder or an archive, within the size limits."""

import codecs
import io
import logging
import lzma
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from typing import IO, NamedTuple

from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem

from nld_dask.base import files
from nld_dask.base.errors import NldError, StorageFault, Unavailable, may_pass
from nld_dask.reading.formats import MEGABYTE, Format, size_limit

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
"""What a missing, forbidden or damaged file raises."""
ZIP_ERRORS = (zipfile.BadZipFile, RuntimeError, ValueError)
"""What zipfile raises for a damaged or encrypted entry."""

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"

# bs4 warns of empty files and lost characters, which a review reports with the file's name.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class UnreachableError(StorageFault):
    """The disk or the network failed. This is no fault of a file, so it must not be recorded."""


class _UnreachableForNowError(UnreachableError, Unavailable):
    exit_code = Unavailable.exit_code


def unreachable(url: str, error: Exception) -> UnreachableError:
    kind = _UnreachableForNowError if may_pass(error) else UnreachableError
    return kind(f"cannot read {url}: {reason_of(error)}")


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
    position: int = 0
    """Its offset in a tar archive, or its number in a zip archive."""


def decode(data: bytes, stated: str | None = None) -> str:
    """Text from a stated encoding, UTF-8, Windows-1252, or any encoding with a byte-order mark."""
    if stated is None:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    from bs4.dammit import UnicodeDammit  # It is slow to import, and most files are UTF-8.

    if data in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):  # UnicodeDammit misses a lone mark.
        return ""
    encodings = [*filter(None, [stated]), "utf-8", "windows-1252"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def plain_text(data: bytes) -> str:
    """A text file's contents, with Unix line ends."""
    text = decode(data)
    if "\r" in text:  # A file that went through Windows twice has CR CR LF.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\0\x1a")
    if text.count("\0") > 1 + len(text) // 1000:
        raise NldError("not text, or UTF-16 with no byte-order mark; save it as UTF-8")
    return text.replace("\0", "")


def reason_of(error: Exception) -> str:
    """An error's message on one line, without the absolute path that the system adds."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__


@contextmanager
def naming_in_errors(name: str) -> Iterator[None]:
    """Put a name before any fault of a file. A failure of the storage names the file already."""
    try:
        yield
    except UnreachableError:
        raise
    except (NldError, *READ_ERRORS) as error:
        raise NldError(f"{name}: {reason_of(error)}") from error


def too_large(limit: int) -> NldError:
    return NldError(f"larger than the limit of {limit // MEGABYTE:,} MB, unpacked; split it")


@contextmanager
def open_unpacked(root: str, path: str, compression: str | None) -> Iterator[IO[bytes]]:
    with files.locate(root)[0].open(path, "rb") as stream:
        yield compr[compression](stream, mode="rb")


class Opener(ExitStack):
    """Reads files, and keeps their archives open. An archive is best read in order of position."""

    def __init__(self) -> None:
        super().__init__()
        self._locate = cache(files.locate)
        self._tars: dict[str, IO[bytes]] = {}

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
            raise unreachable(file.name, error) from error
        if data.startswith(_LFS_POINTER):
            raise NldError("only a Git LFS pointer, not the data; run `git lfs pull`")
        if not file.format.compression:
            return data
        with compr[file.format.compression](io.BytesIO(data), mode="rb") as stream:
            # Seeking measures the unpacked size without holding it.
            stream.seek(limit)
            if stream.read(1):
                raise too_large(limit)
            stream.seek(0)
            return bytes(stream.read())

    def glance(self, file: File, size: int | None = None) -> str:
        """A text file's opening, or nothing if it is faulty, which reading it will report."""
        try:
            return plain_text(self.read(file)[:size])
        except UnreachableError:
            raise
        except (NldError, *READ_ERRORS):
            return ""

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
        if file.archive.kind == "zip":
            return _unzipped(file, file.archive)
        if file.path not in self._tars:
            opened = open_unpacked(file.root, file.path, file.archive.compression)
            self._tars[file.path] = self.enter_context(opened)
        self._tars[file.path].seek(file.position)
        return self._tars[file.path].read(file.size)


def _unzipped(file: File, archive: Format) -> bytes:
    package = _zip_at(file.root, file.path, archive.compression, file.version)
    try:
        with package.open(package.infolist()[file.position]) as entry:
            return entry.read(file.size)
    except ZIP_ERRORS:
        raise NldError("damaged, encrypted or packed by a rare method, in its archive") from None


@lru_cache(maxsize=1)
def _zip_at(root: str, path: str, compression: str | None, version: str) -> zipfile.ZipFile:
    """The open archive. It is kept between tasks, so that each need not read its directory."""
    with ExitStack() as opened:
        try:
            package = zipfile.ZipFile(opened.enter_context(open_unpacked(root, path, compression)))
        except zipfile.BadZipFile as error:  # It was listed, so zipfile is hiding an OSError.
            raise unreachable(path, error) from error
        weakref.finalize(package, opened.pop_all().close)
    return package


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
