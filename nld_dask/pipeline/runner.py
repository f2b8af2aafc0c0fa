"""Running a stage's tasks, here or on a cluster, less those whose tables already exist."""

import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from threadpoolctl import threadpool_limits

from nld_dask import files
from nld_dask.errors import NldError
from nld_dask.pipeline.cluster import ClusterSettings, connected
from nld_dask.pipeline.folder import claim
from nld_dask.pipeline.progress import stage_progress
from nld_dask.pipeline.store import Store

if TYPE_CHECKING:
    from distributed import Client

_WORTH_A_CLUSTER = 8.0
"""The seconds of work in one stage that repay starting processes."""


class Task(NamedTuple):
    """A call of `function(output, *arguments)`, which writes `output` last and may run twice."""

    function: Callable[..., None]
    output: str
    arguments: tuple[Any, ...]
    seconds: float
    """A rough guess at its cost. It decides where and when the task runs, and nothing else."""


class Runner:
    def __init__(self, store: Store, cluster: ClusterSettings, resources: ExitStack) -> None:
        self.store = store
        self._cluster, self._resources = cluster, resources
        self._client: Client | None = None

    def run(self, stage: str, tasks: Iterable[Task]) -> None:
        self.run_series(stage, ([task] for task in tasks))

    def run_together(self, stage: str, bundles: Iterable[Sequence[Task]]) -> None:
        """Run each bundle's tasks in one go, so that they can share what they load."""
        bundles = list(bundles)
        done = self.store.existing(task.output for tasks in bundles for task in tasks)
        missing = ([task for task in tasks if task.output not in done] for tasks in bundles)
        self.run(stage, (Task(_bundle, it[-1].output, (it,), _seconds(it)) for it in missing if it))

    def run_series(self, stage: str, series: Iterable[Sequence[Task]]) -> None:
        """Run each series in order, from after the last of its tasks that is done."""
        distinct = {tasks[-1].output: tasks for tasks in series}.values()
        done = self.store.existing(task.output for tasks in distinct for task in tasks)
        pending = [rest for tasks in distinct if (rest := _unfinished(tasks, done))]
        if not pending:
            return
        client = self._client_for(pending)
        with stage_progress(stage, sum(map(len, pending))) as advance:
            if client is None:
                for task in (task for tasks in pending for task in tasks):
                    _perform(task)
                    advance()
            else:
                _submit(client, stage, pending, advance)

    def _client_for(self, pending: list[Sequence[Task]]) -> "Client | None":
        if self._cluster.is_remote or self._cluster.workers is not None:
            wanted = self._cluster.is_remote or self._cluster.workers != 1
        else:
            wanted = len(pending) > 1 and sum(map(_seconds, pending)) > _WORTH_A_CLUSTER
        if wanted and self._client is None:
            self._client = self._resources.enter_context(connected(self._cluster))
        return self._client


@contextmanager
def open_runner(cluster: ClusterSettings, store: str | None, out: str | None) -> Iterator[Runner]:
    """A runner on the given store, or else on one that is thrown away afterwards."""
    with ExitStack() as resources:
        if store is not None:
            claim(store, "store")
        elif not cluster.is_remote:
            store = resources.enter_context(tempfile.TemporaryDirectory(prefix="nld-"))
        elif out is not None:
            store = f"{out.rstrip('/')}.{uuid.uuid4().hex}{files.PARTIAL_SUFFIX}"
            resources.callback(files.remove_folder, store)
        else:
            raise NldError("workers on a cluster need a place to write: give --store URL")
        yield Runner(Store(store), cluster, resources)


def _unfinished(tasks: Sequence[Task], done: set[str]) -> Sequence[Task]:
    finished = max((at + 1 for at, task in enumerate(tasks) if task.output in done), default=0)
    return tasks[finished:]


def _seconds(tasks: Sequence[Task]) -> float:
    return sum(task.seconds for task in tasks)


def _bundle(_: str, tasks: Sequence[Task]) -> None:
    for task in tasks:
        task.function(task.output, *task.arguments)


def _perform(task: Task) -> None:
    with threadpool_limits(1):
        task.function(task.output, *task.arguments)


class _Call(NamedTuple):
    """Hides a task's arguments from Dask, which would search them for keys and futures."""

    task: Task

    def run(self, _previous: None) -> None:
        # When a worker dies, Dask asks again for the tasks that led up to the one that was lost.
        if not files.exists(self.task.output):
            _perform(self.task)


def _submit(
    client: "Client", stage: str, pending: list[Sequence[Task]], advance: Callable[[], None]
) -> None:
    from distributed import KilledWorker, as_completed

    futures = []
    for tasks in pending:
        previous = None
        for index, task in enumerate(tasks):
            key = f"{stage}-{uuid.uuid4().hex}"
            # The longest series go first, so that no worker is left alone with one at the end.
            priority = _seconds(tasks[index:])
            previous = client.submit(_Call(task).run, previous, key=key, priority=priority)
            futures.append(previous)
    try:
        for future in as_completed(futures, loop=client.loop):
            future.result()
            advance()
    except KilledWorker as error:
        raise NldError(
            f"a task of the {stage} stage killed several workers, which may need more memory"
        ) from error
    finally:
        client.cancel(futures)
