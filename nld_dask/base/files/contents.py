"""Reading and writing bytes, JSON and Parquet tables. A file is written whole or not at all.

Kernels check no bounds, so a damaged table must not be read as if it were sound. Parquet's own
checksums leave out the footer and the headers of pages, so `write_table` adds one of the whole
file, the *seal*. It lies just before the footer, where other readers of Parquet never look.
"""

import errno
import hashlib
import io
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from nld_dask.base.errors import Damaged
from nld_dask.base.files.private import create_file, keep_permissions, make_folder, temporary_folder
from nld_dask.base.files.urls import absolute, canonical, is_local, join, locate, remove

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")

_BULKY_ROW = 10_000
_MARK = b"nld-crc32"
_SEAL_BYTES = len(_MARK) + 4


def digest(*parts: Any) -> str:
    """A name for some JSON-like values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def read_bytes(url: str) -> bytes:
    filesystem, path = locate(url)
    data: bytes = filesystem.cat_file(path)
    return data


def partial_name(target: str = "") -> str:
    """A new name for a half-written file. Its first half is a digest of the file's final name."""
    return f"{_partial_prefix(target)}{uuid.uuid4().hex[:16]}.partial"


def _partial_prefix(target: str) -> str:
    return f".{digest(target)[:16]}"


def is_partial(name: str) -> bool:
    return _PARTIAL.fullmatch(name) is not None


def partials_in(folder: str, pattern: str) -> list[Path]:
    """The half-written files at a glob pattern within a folder. An object store never has any."""
    found = Path(absolute(folder)).glob(f"{pattern}.partial") if is_local(folder) else ()
    return [path for path in found if is_partial(path.name)]


def remove_partials_of(url: str) -> None:
    """Delete the half-written copies of a file that killed commands left. None may be in use."""
    if is_local(url):
        target = Path(canonical(url))
        for partial in partials_in(str(target.parent), f"{_partial_prefix(target.name)}*"):
            with suppress(PermissionError):  # It is another user's, in a folder such as /tmp.
                partial.unlink(missing_ok=True)


@contextmanager
def writing(url: str) -> Iterator[BinaryIO]:
    """A file that appears at the URL only once the block has ended well.

    fsspec's own files would commit their partial bytes when the block raises.
    """
    with _partial_for(url) as partial, _filling(partial) as file:
        yield file


def write_bytes(url: str, data: bytes) -> None:
    _write_together({url: data})


def publish(folder: str, contents: Mapping[str, bytes], earlier: Iterable[str] = ()) -> None:
    """Replace a folder's `earlier` files with new ones, both given by their paths within it.

    On a disk, all are written in full before any is put in place. They appear in order, so a
    manifest that comes last names only files that are there.
    """
    _write_together({join(folder, name): data for name, data in contents.items()})
    for name in earlier:
        if name not in contents and ".." not in name.split("/"):
            remove(join(folder, name))


def _write_together(contents: Mapping[str, bytes]) -> None:
    if all(map(is_local, contents)):
        with ExitStack() as unfinished:
            for url, data in reversed(list(contents.items())):
                with _filling(unfinished.enter_context(_partial_for(url))) as file:
                    file.write(data)
        return
    for url, data in contents.items():
        filesystem, path = locate(url)
        filesystem.pipe_file(path, data)


@contextmanager
def _partial_for(url: str) -> Iterator[Path]:
    """A place to write, whose content goes to the URL if the block ends well."""
    filesystem, path = locate(url)
    local, target = is_local(url), Path(path)
    is_stream = local and (target.is_char_device() or target.is_fifo())  # As /dev/stdout is.
    with ExitStack() as cleanup:
        if local and not is_stream:
            target = target.resolve()
            make_folder(target.parent)
            partial = target.with_name(partial_name(target.name))
        else:
            partial = Path(cleanup.enter_context(temporary_folder()), partial_name())
        try:
            create_file(partial)
            cleanup.callback(partial.unlink, missing_ok=True)
            yield partial
            if is_stream:
                with partial.open("rb") as source, target.open("wb") as stream:
                    shutil.copyfileobj(source, stream)
            elif local:
                keep_permissions(target, partial)
                partial.replace(target)
            else:
                filesystem.put_file(str(partial), path)
        except OSError as error:
            if error.filename == str(partial) or (error.errno in NO_ROOM and not error.filename):
                error.filename = str(target if local else partial.parent)
            raise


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
    """A table in batches of rows. An empty table gives one empty batch, which has its schema."""
    with _parquet_file(url) as parquet:
        if not parquet.metadata.num_rows:
            yield parquet.read()
        for batch in parquet.iter_batches(use_threads=False):
            yield pa.Table.from_batches([batch])


def check_table(url: str) -> None:
    """Raise `Damaged` now, if reading the table would."""
    for _ in read_batches(url):
        pass


@contextmanager
def _parquet_file(url: str) -> Iterator[pq.ParquetFile]:
    try:
        data = read_bytes(url)
    except FileNotFoundError:
        raise Damaged(f"{url} is missing", url) from None
    footer = _footer_start(data)
    seal = footer - _SEAL_BYTES
    # A run's own tables, and those of earlier releases, have only the checksums of their pages.
    is_sealed = seal >= 0 and data.startswith(_MARK, seal)
    if is_sealed and data[seal:footer] != _seal(memoryview(data)[:seal], memoryview(data)[footer:]):
        raise Damaged(f"{url} fails its checksum", url)
    try:
        source = pa.BufferReader(data)
        yield pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=not is_sealed)
    except MemoryError:
        raise
    except (OSError, ValueError, pa.ArrowException) as error:  # The bytes are at fault.
        raise Damaged(f"{url} is damaged or cut short", url) from error


def parquet_bytes(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    # Long cells of bytes are written once and soon read, so they get the least work.
    is_bulk = len(table) and sum(
        column.nbytes for column in table.columns if column.type == pa.large_binary()
    ) > max(table.nbytes / 2, _BULKY_ROW * len(table))
    pq.write_table(
        table,
        sink,
        compression="lz4" if is_bulk else "zstd",
        use_dictionary=not is_bulk,
        write_statistics=not is_bulk,
        write_page_checksum=True,
    )
    return sink.getvalue()


def write_table(url: str, table: pa.Table) -> None:
    data = parquet_bytes(table)
    footer = _footer_start(data)
    before, after = memoryview(data)[:footer], memoryview(data)[footer:]
    write_bytes(url, b"".join([before, _seal(before, after), after]))


def _footer_start(parquet: bytes) -> int:
    """Where the footer starts. After it come its length and four magic bytes."""
    return len(parquet) - 8 - int.from_bytes(parquet[-8:-4], "little")


def _seal(before: memoryview, after: memoryview) -> bytes:
    return _MARK + zlib.crc32(after, zlib.crc32(before)).to_bytes(4, "little")
