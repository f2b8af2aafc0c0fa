"""Reading and writing whole files at any fsspec URL. A file is written whole or not at all."""

import errno
import hashlib
import io
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from nld_dask.errors import NldError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")
_FIRST_LINK = re.compile(r"\w+://[^:\[]*(?=::)")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}


def locate(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a URL or a local path, and the path within it."""
    try:
        filesystem, path = fsspec.url_to_fs(url)
    except ImportError as error:
        extra = _EXTRAS.get(url.partition(":")[0])
        cure = f'run `pip install ".[{extra}]"` in the checkout' if extra else error
        raise NldError(f"{url} needs another package: {cure}") from None
    except ValueError as error:
        raise NldError(f"cannot use {url}: {error}") from None
    # Workers write all the time, and a remembered listing would deny that their files exist.
    # The constructor's option would not do, since some file systems hand it on to their client.
    filesystem.dircache.use_listings_cache = False
    filesystem.dircache.clear()  # Other code in this process may have filled it.
    return filesystem, path


def is_local(url: str) -> bool:
    return isinstance(locate(url)[0], LocalFileSystem)


def absolute(url: str) -> str:
    """A form of the URL that means the same in any working directory."""
    return locate(url)[1] if is_local(url) else url


def same_place(one: str, other: str) -> bool:
    if is_local(one) and is_local(other):
        return Path(absolute(one)).resolve() == Path(absolute(other)).resolve()
    return one == other


def join(url: str, *names: str) -> str:
    """The URL of something in a folder. In `zip://model::a.zip`, the folder is the first link."""
    folder = match[0] if (match := _FIRST_LINK.match(url)) else url
    base = folder[:-1] if folder.endswith("://") and names else folder.rstrip("/")
    return "/".join([base, *names]) + url.removeprefix(folder)


def exists(url: str) -> bool:
    filesystem, path = locate(url)
    return bool(filesystem.exists(path))


def names_in(url: str) -> list[str]:
    """The sorted names of what a folder holds; none if it does not exist."""
    if not exists(url):
        return []
    filesystem, path = locate(url)
    # An object store's console makes a folder as an empty object, which is then listed within it.
    found = {name.rstrip("/") for name in filesystem.ls(path, detail=False)} - {path.rstrip("/")}
    return sorted(name.rpartition("/")[2] for name in found)


def remove(url: str) -> None:
    """Delete a file, if it is there."""
    if exists(url):
        filesystem, path = locate(url)
        filesystem.rm_file(path)


def remove_folder(url: str) -> None:
    """Delete a folder and all in it. Unlike fsspec's `rm`, this reads no pattern into the name."""
    filesystem, path = locate(url)
    if is_local(url):
        shutil.rmtree(path, ignore_errors=True)
        return
    for file in filesystem.find(path):
        filesystem.rm_file(file)


def digest(*parts: Any) -> str:
    """A name for some JSON-like values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def read_bytes(url: str) -> bytes:
    filesystem, path = locate(url)
    data: bytes = filesystem.cat_file(path)
    return data


def partial_name() -> str:
    return f".{uuid.uuid4().hex}.partial"


def is_partial(name: str) -> bool:
    return _PARTIAL.fullmatch(name) is not None


def partials_in(folder: str, pattern: str) -> list[Path]:
    """The half-written files at a glob pattern within a folder. An object store never has any."""
    found = Path(absolute(folder)).glob(f"{pattern}.partial") if is_local(folder) else ()
    return [path for path in found if is_partial(path.name)]


@contextmanager
def writing(url: str) -> Iterator[BinaryIO]:
    """A file that appears at the URL only once the block has ended well.

    fsspec's own files would commit their partial bytes when the block raises.
    """
    with _partial_for(url) as partial, _filling(partial) as file:
        yield file


def write_bytes(url: str, data: bytes) -> None:
    if is_local(url):
        write_together({url: data})
    else:
        filesystem, path = locate(url)
        filesystem.pipe_file(path, data)


def write_together(contents: Mapping[str, bytes]) -> None:
    """Write every file in full, and only then put them in place, in order."""
    with ExitStack() as unfinished:
        for url, data in reversed(list(contents.items())):
            with _filling(unfinished.enter_context(_partial_for(url))) as file:
                file.write(data)


@contextmanager
def _partial_for(url: str) -> Iterator[Path]:
    """A place to write, whose content goes to the URL if the block ends well."""
    filesystem, path = locate(url)
    local, target = is_local(url), Path(path)
    is_stream = local and (target.is_char_device() or target.is_fifo())  # As /dev/stdout is.
    if local and not is_stream:
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(partial_name())
    else:
        partial = Path(tempfile.gettempdir(), partial_name())
        partial.touch(0o600)
    try:
        yield partial
        if is_stream:
            with partial.open("rb") as source, target.open("wb") as stream:
                shutil.copyfileobj(source, stream)
        elif local:
            partial.replace(target)
        else:
            filesystem.put_file(str(partial), path)
    except OSError as error:
        if error.filename == str(partial) or (error.errno in NO_ROOM and not error.filename):
            error.filename = str(target if local else partial.parent)
        raise
    finally:
        if partial.exists():
            partial.unlink(missing_ok=True)


@contextmanager
def _filling(partial: Path) -> Iterator[BinaryIO]:
    with partial.open("wb") as file:
        yield file
    # Otherwise a power cut could leave the file with its final name and without its bytes.
    with partial.open("ab") as written:
        os.fsync(written.fileno())


def read_json(url: str) -> Any:
    return json.loads(read_bytes(url))


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def write_json(url: str, value: Any) -> None:
    write_bytes(url, json_bytes(value))


def read_table(url: str, columns: Sequence[str] | None = None) -> pa.Table:
    with _parquet_file(url) as parquet:
        return parquet.read(columns, use_threads=False)


def read_batches(url: str) -> Iterator[pa.Table]:
    """A large table a few rows at a time; an empty one as it is."""
    with _parquet_file(url) as parquet:
        if not parquet.metadata.num_rows:
            yield parquet.read()
        for batch in parquet.iter_batches(use_threads=False):
            yield pa.Table.from_batches([batch])


@contextmanager
def _parquet_file(url: str) -> Iterator[pq.ParquetFile]:
    filesystem, path = locate(url)
    with filesystem.open(path, "rb") as file:
        try:
            yield pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        except OSError as error:
            if "checksum" not in str(error):
                raise
            raise OSError(errno.EIO, "a table fails its checksum; delete it", url) from error


def parquet_bytes(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    # Kernels check no bounds, so a damaged table must not be read as if it were sound.
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue()


def write_table(url: str, table: pa.Table) -> None:
    write_bytes(url, parquet_bytes(table))
