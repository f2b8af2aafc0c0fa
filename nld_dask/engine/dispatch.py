"""Handing a graph to a cluster, and never waiting for ever."""

import pkgutil
import queue
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from math import ceil, inf
from typing import Any

from distributed import Client, Future, KilledWorker

from nld_dask import __version__
from nld_dask.base.errors import NldError, Unavailable
from nld_dask.engine import worker
from nld_dask.engine.cluster import in_time
from nld_dask.engine.graph import Task
from nld_dask.engine.progress import log
from nld_dask.engine.settings import ClusterSettings, MemoryNeed
from nld_dask.engine.storage.record import versions

_SECONDS_BETWEEN_LOOKS = 0.5
_BYTES_OF_AN_IDLE_WORKER = 0.6e9
_RESUME = "finished tasks are kept, so run it again"
_RESTART = "run it again, with --store if finished tasks are to outlast such a loss"


class Dispatcher:
    def __init__(self, client: Client, settings: ClusterSettings, *, is_kept: bool) -> None:
        self._advice = _RESUME if is_kept else _RESTART
        self._client, self._settings = client, settings
        self._address = client.scheduler.address if client.scheduler else ""
        self._expectations: worker.Expectations | None = None
        self._alone_since: float | None = None
        self._has_had_workers = False
        self._workers: dict[str, dict[str, Any]] = {}
        self._has_warned = False
        self.processors: dict[str, str] = {}
        """The kind of processor of each worker that has been seen at work, by its address."""

    def check(self, expectations: worker.Expectations) -> None:
        """Wait for a worker, and make sure that all those present can do the job."""
        is_first = self._expectations is None
        if expectations == self._expectations:
            return
        while not (workers := self._look()):
            time.sleep(_SECONDS_BETWEEN_LOOKS / 5)
        if is_first:
            self._check_installations()
        answers = self._ask_workers(worker.check, expectations).values()
        for answer in answers:
            if isinstance(answer, NldError):
                raise answer
        self._expectations = expectations
        if is_first:
            log.info("using the scheduler at %s; workers so far: %d", self._address, workers)
            _warn_of_differences([answer for answer in answers if isinstance(answer, dict)])

    def require_memory(self, needs: Iterable[MemoryNeed]) -> None:
        """Stop now, and not after hours, if Dask would kill a worker that runs one of these."""
        limit = min((about["memory_limit"] or inf for about in self._workers.values()), default=inf)
        for size, task, cure in sorted(needs, reverse=True):
            if (needed := size + _BYTES_OF_AN_IDLE_WORKER) > limit:
                otherwise = f", or {cure}" if limit > _BYTES_OF_AN_IDLE_WORKER else ""
                raise NldError(
                    f"{task} needs a worker with about {ceil(needed / 1e8) / 10} GB, and one has "
                    f"{limit / 1e9:.1f} GB; give each that much{otherwise}"
                )

    def run(self, tasks: dict[str, Task]) -> Generator[Task, None, None]:
        """Gives each task that stores tables, once they are written."""
        if self._client.status != "running":
            raise self._lost()
        graph = worker.dask_graph(tasks, partial(worker.perform, self._expectations))
        stored = [task for task in tasks.values() if task.tables]
        submitted = self._client.get(graph, [task.key for task in stored], sync=False)
        futures: dict[Future[None], Task] = dict(zip(submitted, stored, strict=True))
        parses = any(task.stage == "parse" for task in stored)
        ended: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        try:
            for future in futures:
                future.add_done_callback(ended.put)
            next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            while futures:
                with suppress(queue.Empty):
                    future = ended.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    self._raise_if_failed(future)
                    future.release()
                    yield futures.pop(future)
                if time.monotonic() > next_look or not futures:
                    self._look()
                    self._note_processors(parses=parses)
                    next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        finally:
            # Unlike cancelling, this waits for no answer. The scheduler drops what no one wants.
            for future in futures:
                future.release()

    def _note_processors(self, *, parses: bool) -> None:
        """Ask the workers that have joined since the last look."""
        new = [address for address in self._workers if address not in self.processors]
        if not self._settings.is_remote:
            self.processors |= dict.fromkeys(new, worker.processor())
        elif new:
            with suppress(OSError):  # One that is busy is asked again.
                ask = self._client.run
                self.processors |= self._in_time(
                    ask, worker.processor, workers=new, on_error="ignore"
                )
        kinds = sorted(set(self.processors.values()))
        if parses and len(kinds) > 1 and not self._has_warned:
            self._has_warned = True
            log.warning(
                "warning: the workers have different processors (%s), so a few trees depend on "
                "which worker parsed them; use one kind for results that must repeat",
                "; ".join(kinds),
            )

    def _raise_if_failed(self, future: "Future[None]") -> None:
        if future.status == "cancelled":
            raise self._lost()
        error = future.exception() if future.status == "error" else None
        if isinstance(error, KilledWorker):
            stage = str(error.task).rpartition("-")[0]
            raise NldError(
                f"a task of the {stage} stage killed {error.allowed_failures + 1} workers in turn, "
                "most likely for want of memory; give each more, or lower `max_trees`"
            ) from error
        if isinstance(error, NldError):
            raise error
        if isinstance(error, MemoryError):  # The scheduler found a task's inputs too large.
            raise NldError(
                "a task needs more memory than its worker has; give each more, or lower "
                "`max_features`"
            ) from error
        if error is not None:
            raise NldError(
                f"a worker could not start a task ({type(error).__name__}: {error}); "
                f"every worker needs nld_dask {__version__}"
            ) from error

    def _look(self) -> int:
        """The number of workers. It is an error to have had none for too long."""
        with self._answering():
            known = self._in_time(self._client.scheduler_info, n_workers=-1)
        if self._client.status != "running":
            raise self._lost()
        self._workers = known["workers"]
        if workers := sum(about["status"] == "running" for about in self._workers.values()):
            self._alone_since, self._has_had_workers = None, True
            return int(workers)
        self._alone_since = self._alone_since or time.monotonic()
        patience = self._settings.seconds_without_workers
        if time.monotonic() - self._alone_since > patience:
            raise Unavailable(
                f"the scheduler at {self._address} lost all its workers, or they paused for lack "
                f"of memory, and none came within {patience:g} s; {self._advice}"
                if self._has_had_workers
                else f"the scheduler at {self._address} had no worker within {patience:g} s; "
                "start some, or raise `cluster.worker_timeout`"
            )
        return 0

    def _check_installations(self) -> None:
        """Asked through the standard library, which is there even where this package is not."""
        question = pkgutil.resolve_name, "nld_dask:__version__"
        answers = {
            f"the worker at {at}": found for at, found in self._ask_workers(*question).items()
        }
        with self._answering():
            try:
                answer = self._in_time(self._client.run_on_scheduler, *question)
            except ImportError as error:
                answer = error
        for who, found in (answers | {f"the scheduler at {self._address}": answer}).items():
            if isinstance(found, str | ImportError | AttributeError) and found != __version__:
                has = f"nld_dask {found}" if isinstance(found, str) else "no nld_dask"
                raise NldError(
                    f"{who} has {has} and this command has {__version__}; "
                    "install the same on both, and restart it"
                )

    def _ask_workers(self, function: Callable[..., Any], argument: Any) -> dict[str, Any]:
        """Each worker's answer or error. One that has just died gives an error, and is no loss."""
        try:
            answers: dict[str, Any] = self._in_time(
                self._client.run, function, argument, on_error="return"
            )
        except TimeoutError as error:
            raise Unavailable(
                f"a worker did not finish its checks within {self._settings.timeout:g} s; "
                "it may be stuck, or cut off from the corpus or the store"
            ) from error
        except OSError as error:
            raise self._lost() from error
        return answers

    def _in_time(self, ask: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return in_time(partial(ask, *arguments, **options), self._settings.timeout)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> Unavailable:
        return Unavailable(f"the scheduler at {self._address} stopped answering; {self._advice}")


def _warn_of_differences(of_workers: Sequence[dict[str, str]]) -> None:
    here = versions()
    differences = {
        f"{name} {found} (here {here[name]})"
        for of_worker in of_workers
        for name, found in of_worker.items()
        if found != here[name]
    }
    if differences:
        log.warning(
            "warning: workers have %s, so some trees and scores may differ from a run here",
            ", ".join(sorted(differences)),
        )
