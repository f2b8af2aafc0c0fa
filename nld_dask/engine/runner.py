"""Running a command's graph with Dask, in this process or on a cluster."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nld_dask.base import files
from nld_dask.engine import worker
from nld_dask.engine.graph import Graph, Task
from nld_dask.engine.progress import progress_of
from nld_dask.engine.settings import ClusterSettings, MemoryNeed
from nld_dask.engine.storage.exports import STANDARD_OUTPUT
from nld_dask.engine.storage.locks import Lock
from nld_dask.engine.storage.scratch import scratch_store
from nld_dask.engine.storage.store import Result, Table, held_store, retry_on_damaged_table
from nld_dask.engine.worker import Expectations, Input, code_identity, signature

if TYPE_CHECKING:
    from nld_dask.engine.dispatch import Dispatcher

_WORTH_A_CLUSTER = 8.0
"""The seconds of work that repay starting processes."""
_MEMORY = "memory://"
"""Files that no other process can see."""


class Runner:
    def __init__(
        self, lock: Lock, cluster: ClusterSettings, resources: ExitStack, *, is_kept: bool
    ) -> None:
        """`is_kept` is false if the store is thrown away afterwards."""
        self._is_kept = is_kept
        self.graph = Graph(lock.folder)
        self._lock, self._cluster, self._resources = lock, cluster, resources
        self._dispatcher: Dispatcher | None = None
        self._inputs: dict[Input, None] = {}
        self._memory_needs: list[MemoryNeed] = []
        self._in_memory = lock.folder.startswith(_MEMORY)

    def require(self, what: str, root: str, paths: Iterable[str] | None = None) -> None:
        """Have workers show, before their next task, that they see the same files as the client.

        That is the file at the URL `root`, or else some paths on its file system.
        """
        self._in_memory |= root.startswith(_MEMORY)
        if self._cluster.is_remote:
            for path in [files.locate(root)[1]] if paths is None else paths:
                with suppress(OSError):  # Whatever reads the file will report it.
                    self._inputs[Input(what, root, path, signature(root, path))] = None

    def require_memory(self, *needs: MemoryNeed) -> None:
        """Refuse to start the next tasks if a worker's limit is too low for any of these.

        Workers that nld starts on this machine are not checked, since they may exceed their share.
        """
        self._memory_needs += needs

    @property
    def processors(self) -> dict[str, int]:
        """How many workers had each kind of processor. With none, this process did the work."""
        kinds = self._dispatcher.processors.values() if self._dispatcher else ()
        return dict(sorted(Counter(kinds or [worker.processor()]).items()))

    def run(self, wanted: Iterable[Table], *, here: bool = False) -> None:
        """Make the tables that do not exist yet. `here` keeps the work in this process."""
        deque(self.as_made(list(wanted), here=here), maxlen=0)

    def as_made(
        self, wanted: Sequence[Table], *, here: bool = False
    ) -> Generator[Table, None, None]:
        """Hand Dask all that the tables need, and give them in order while the rest are made."""
        tasks, waiting = self.graph.pending(wanted), deque(wanted)
        stored = [task for task in tasks.values() if task.tables]
        missing = {table for task in stored for table in task.tables}
        dispatcher = None if here or not tasks else self._dispatcher_for(tasks)
        with progress_of([task.stage for task in stored]) as advance:
            if dispatcher is not None:
                with closing(dispatcher.run(tasks)) as finished:
                    for task in finished:
                        advance(task.stage)
                        missing.difference_update(task.tables)
                        while waiting and waiting[0] not in missing:
                            yield waiting.popleft()
            elif tasks:
                from dask.local import get_sync

                graph = worker.dask_graph(tasks, partial(_run_here, advance))
                get_sync(graph, [task.key for task in stored])
        yield from waiting

    def _dispatcher_for(self, tasks: dict[str, Task]) -> "Dispatcher | None":
        cluster = self._cluster
        if self._in_memory and not cluster.is_remote:
            return None
        if cluster.is_remote or cluster.performance_report:
            wanted = True
        elif cluster.workers is not None:
            wanted = cluster.workers > 1
        else:
            # A cluster cannot shorten the longest task.
            wanted = sum(sorted(task.seconds for task in tasks.values())[:-1]) > _WORTH_A_CLUSTER
        if wanted and self._dispatcher is None:
            from nld_dask.engine.cluster import connected
            from nld_dask.engine.dispatch import Dispatcher

            self._dispatcher = Dispatcher(
                self._resources.enter_context(connected(cluster)), cluster, is_kept=self._is_kept
            )
        if self._dispatcher is not None and cluster.is_remote:
            self._dispatcher.check(Expectations(code_identity(), *self._lock, tuple(self._inputs)))
            self._dispatcher.require_memory(self._memory_needs)
            self._make_folders(tasks.values())
        return self._dispatcher

    def _make_folders(self, tasks: Iterable[Task]) -> None:
        """Make the tables' folders first, or NFS would remember here that they were missing."""
        if files.is_local(self.graph.store):
            for folder in {Path(table.url).parent for task in tasks for table in task.tables}:
                files.make_folder(folder)


def with_runner(
    cluster: ClusterSettings, store: str | None, out: str | None, work: Callable[[Runner], Result]
) -> Result:
    """Do a command's work, which begins again if it meets a damaged table in the store."""
    with open_runner(cluster, store, out) as runner:
        return retry_on_damaged_table(runner.graph.store, lambda: work(runner))


@contextmanager
def open_runner(cluster: ClusterSettings, store: str | None, out: str | None) -> Iterator[Runner]:
    """A runner on the given store, or else on one that is thrown away afterwards."""
    beside = out if cluster.is_remote and out not in STANDARD_OUTPUT else None
    held = scratch_store(beside) if store is None else held_store(store)
    with held as lock, ExitStack() as resources:
        yield Runner(lock, cluster, resources, is_kept=store is not None)


def _run_here(advance: Callable[[str], None], task: Task, values: dict[str, Any]) -> Any:
    try:
        with worker.one_thread():
            result = task.run(values)
    except Exception as error:
        error.add_note(f"in the {task.stage} stage")
        raise
    if task.tables:
        advance(task.stage)
    return result
