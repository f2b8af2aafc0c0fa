"""What runs on a worker: the checks that it is fit for a job, and then the job's tasks."""

import asyncio
import ctypes
import hashlib
import os
import pickle
import platform
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache, partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from threadpoolctl import ThreadpoolController

from nld_dask import __version__
from nld_dask.base import files
from nld_dask.base.errors import Damaged, NldError, explained, redacted
from nld_dask.engine.graph import Task
from nld_dask.engine.storage.record import versions
from nld_dask.engine.storage.scratch import undone_if_discarded

_BYTES_COMPARED = 1 << 16
_VECTOR_INSTRUCTIONS = (
    "avx",
    "avx2",
    "avxvnni",
    "avx512f",
    "avx512vnni",
    "amx-int8",
    "dotprod",
    "i8mm",
)
_SHARE_IT = "put it on storage that the workers share"


class Input(NamedTuple):
    """A file that the workers will read, as the client sees it."""

    what: str
    root: str
    """A URL that gives the file system."""
    path: str
    signature: str


class Expectations(NamedTuple):
    """What a worker must have in common with the client."""

    code: str
    store: str
    lock: str
    """The name of the client's lock in the store, which no namesake of that store can hold."""
    inputs: tuple[Input, ...]


@cache
def code_identity() -> str:
    """The version, and a digest of the source: two checkouts of one version may differ."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    sources = [*package.rglob("*.py"), *package.glob("parser/weights/*.json")]
    for path in sorted(sources, key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} (source {digest.hexdigest()[:8]})"


def signature(root: str, path: str) -> str:
    """Enough to tell a file from a namesake on another disk."""
    filesystem = files.locate(root)[0]
    size = filesystem.size(path)
    head = filesystem.cat_file(path, start=0, end=min(size, _BYTES_COMPARED)) if size else b""
    written = int(Path(path).stat().st_mtime) if files.is_local(root) else None
    return files.digest(size, head[:_BYTES_COMPARED].hex(), written)


def processor() -> str:
    """This machine's kind of processor, by the instructions that decide how the parser rounds."""
    from llvmlite.binding import get_host_cpu_features

    try:
        features = get_host_cpu_features()
    except RuntimeError:
        features = {}
    return " ".join([platform.machine(), *filter(features.get, _VECTOR_INSTRUCTIONS)])


def one_thread() -> Any:
    """Limit BLAS and OpenMP. Used as a context manager, this lifts the limit afterwards."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """The libraries' thread pools. Finding them is slow, and only an import can add one."""
    return ThreadpoolController()


@cache
def _reuse_freed_memory() -> None:
    """Restore the thresholds for freeing memory that glibc would reach by itself.

    Dask has it hand back all freed memory, and fetching that again can be a third of a stage.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 64 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def _give_back_freed_memory() -> None:
    """Allocators keep hundreds of megabytes for later, which Dask counts against a worker."""
    from distributed import get_worker  # A command that needs no cluster starts sooner without.

    worker = get_worker()
    if worker.monitor.get_process_memory() > (worker.memory_manager.memory_limit or inf) / 2:
        pa.default_memory_pool().release_unused()
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)


async def check(expectations: Expectations) -> dict[str, str]:
    """Raise if this worker is unfit, and give its libraries' versions. Heartbeats go on."""
    return await asyncio.to_thread(_checked_versions, expectations)


def dask_graph(
    tasks: dict[str, Task], run: Callable[[Task, dict[str, Any]], Any]
) -> dict[str, tuple[Any, ...]]:
    """Some tasks in Dask's notation. Those that they need and that are not among them are done."""
    graph = {}
    for key, task in tasks.items():
        needs = tuple(need for need in task.needs if need in tasks)
        graph[key] = (partial(_with_results, run, task, needs), *needs)
    return graph


def _with_results(
    run: Callable[[Task, dict[str, Any]], Any], task: Task, needs: tuple[str, ...], *results: Any
) -> Any:
    return run(task, dict(zip(needs, results, strict=True)))


class _Held:
    """A task's result, with the size by which Dask decides what to spill and what to move."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)  # Copies no array.
        self.value, self._size = value, len(rest) + sum(buffer.raw().nbytes for buffer in buffers)

    def __sizeof__(self) -> int:
        # Dask would let results fill 60% of a worker, which leaves a small one no room for a task.
        return 2 * self._size


def perform(expectations: Expectations | None, task: Task, values: dict[str, Any]) -> Any:
    """Run a task on a worker of a cluster."""
    with _told_in_one_line(f"in the {task.stage} stage"):
        if expectations is not None:  # A worker may have joined after the others were checked.
            _check(expectations)
        # When a worker dies, Dask asks again for the tasks that led up to the one that was lost.
        if task.tables and all(files.exists(table.url) for table in task.tables):
            return None
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
        one_thread()  # Never lifted, since a task in another of this worker's threads relies on it.
        _reuse_freed_memory()
        values = {key: held and held.value for key, held in values.items()}
        # Local workers end before their command does.
        writing = partial(undone_if_discarded, expectations.store) if expectations else nullcontext
        result = task.run(values, writing)
        _give_back_freed_memory()
        return None if task.tables else _Held(result)


@contextmanager
def _told_in_one_line(where: str) -> Iterator[None]:
    """Turn any error into one of ours, without secrets.

    Dask logs what a task raises, and the client may be unable to unpickle a library's error.
    """
    try:
        yield
    except Exception as error:
        error.add_note(where)
        fault = explained(error)
        failure = type(fault)(redacted(str(fault)))
        if isinstance(fault, Damaged):
            failure = Damaged(str(failure), fault.url)
        failure.add_note(redacted("".join(traceback.format_exception(error))))
        raise failure from None


def _checked_versions(expectations: Expectations) -> dict[str, str]:
    with _told_in_one_line("in the check of a worker"):
        _check(expectations)
    return versions()


@lru_cache(maxsize=16)
def _check(expectations: Expectations) -> None:
    code, store, lock, inputs = expectations
    if code != code_identity():
        raise NldError(
            f"{_name()} has nld_dask {code_identity()} and this command has {code}; "
            "install the same on both, and restart the workers"
        )
    with _or_else(f"cannot reach the store {store}", f"with --out or --store, {_SHARE_IT}"):
        filesystem, path = files.locate(files.join(store, lock))
        filesystem.info(path)
    with _or_else(f"cannot write to the store {store}", "give the workers' account the right"):
        probe = files.join(store, files.partial_name())
        with undone_if_discarded(store, probe):
            files.write_bytes(probe, b"")
        files.remove(probe)
    for what, root, path, expected in inputs:
        with _or_else(f"cannot read the {what} ({path})", _SHARE_IT):
            found = signature(root, path)
        if found != expected:
            raise NldError(f"{_name()} finds another file at {path}, in the {what}; {_SHARE_IT}")


@contextmanager
def _or_else(problem: str, cure: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NldError(f"{_name()} {problem}, or has another of that name; {cure}") from None
    except Exception as error:
        fault = explained(error)
        raise type(fault)(f"{_name()} {problem}: {fault}") from error


def _name() -> str:
    return f"a worker on {socket.gethostname()}"
