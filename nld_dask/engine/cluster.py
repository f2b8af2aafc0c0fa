"""Joining the job's cluster, or starting one and making sure that it is shut down."""

import logging
import multiprocessing.resource_tracker
import pkgutil
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import dask
from distributed import Client, LocalCluster, Security, performance_report
from distributed.comm.core import FatalCommClosedError
from distributed.system import MEMORY_LIMIT
from distributed.versions import VersionMismatchWarning

from nld_dask.base import files
from nld_dask.base.errors import NldError, Unavailable, root_cause
from nld_dask.engine.progress import log
from nld_dask.engine.settings import ClusterSettings, default_workers

Answer = TypeVar("Answer")

_SECONDS_TO_LEAVE = 3


@contextmanager
def connected(settings: ClusterSettings) -> Iterator[Client]:
    with _dask_logs_diverted(), warnings.catch_warnings(), ExitStack() as stack:
        # The workers are compared with this process later, and any difference told in one line.
        warnings.simplefilter("ignore", VersionMismatchWarning)
        warnings.filterwarnings("ignore", "Sending large graph")
        if settings.scheduler is not None:
            client = _client(_address(settings), _security(settings), settings.timeout)
        else:
            cluster = (
                local_cluster(settings)
                if settings.manager is None
                else named_cluster(settings, _security(settings))
            )
            client = _client(stack.enter_context(cluster), None, settings.timeout)
        stack.callback(client.close)
        if settings.scheduler is None and _is_on_loopback(client.dashboard_link):
            log.info("Dask's dashboard is at %s", client.dashboard_link)
        with _reporting(client, settings.performance_report):
            yield client


def _is_on_loopback(link: str | None) -> bool:
    return urlsplit(link or "").hostname in ("127.0.0.1", "localhost")


@contextmanager
def _reporting(client: Client, url: str | None) -> Iterator[None]:
    """Write Dask's performance report of the work done in this block, if it ends well."""
    if url is None:
        yield
        return
    with files.temporary_folder() as folder:
        page = files.join(folder, "report.html")
        with client.as_current(), performance_report(page, stacklevel=0, mode="inline"):
            yield
        files.write_bytes(url, files.read_bytes(page))


class _ImpatientClient(Client):
    """A client that tries once, and briefly, to take leave of a scheduler that may be gone."""

    _has_left = False

    def close(self, timeout: Any = None) -> None:
        if not self._has_left:
            self._has_left = True
            with suppress(OSError):
                Client.close(self, timeout=_SECONDS_TO_LEAVE)


def _client(target: Any, security: Security | None, timeout: float) -> Client:
    address = target if isinstance(target, str) else target.scheduler_address
    join = partial(_ImpatientClient, timeout=timeout, security=security, set_as_default=False)
    try:
        # Dask tries to connect for `timeout`, and then says why it could not.
        return in_time(partial(join, target), timeout + _SECONDS_TO_LEAVE)
    except FatalCommClosedError as error:
        raise NldError(f"TLS with {address} failed: {root_cause(error)}") from error
    except OSError as error:
        check = "the certificate" if address.startswith("tls") else "whether it needs TLS"
        raise Unavailable(
            f"no scheduler answered at {address} within {timeout:g} s; "
            f"check the address, and {check}"
        ) from error
    except (ValueError, RuntimeError) as error:
        raise NldError(f"cannot use the scheduler at {address}: {root_cause(error)}") from error


def _address(settings: ClusterSettings) -> str:
    address = str(settings.scheduler).strip()
    has_tls = settings.tls_cert or dask.config.get("distributed.comm.tls.client.cert", None)
    if address.startswith("tls://") and not has_tls:
        raise NldError(f"{address} needs a certificate: give --tls-ca-file, --tls-cert, --tls-key")
    if address.startswith("tcp://") and settings.tls_cert:
        raise NldError(f"{address} is not encrypted; with a certificate, write tls://")
    if address.startswith("http"):
        raise NldError(f"{address} looks like a dashboard; a scheduler is at tcp://HOST:8786")
    return address if "://" in address else f"{'tls' if has_tls else 'tcp'}://{address}"


def _security(settings: ClusterSettings) -> Security | None:
    if settings.tls_cert is None:
        return None
    for path in filter(None, (settings.tls_ca_file, settings.tls_cert, settings.tls_key)):
        if not Path(path).is_file():
            raise NldError(f"the TLS file {path} does not exist")
    roles = ("client", "scheduler", "worker")
    security = Security(
        require_encryption=True,
        tls_ca_file=settings.tls_ca_file,
        **{f"tls_{role}_cert": settings.tls_cert for role in roles},
        **{f"tls_{role}_key": settings.tls_key for role in roles},
    )
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise NldError(f"the TLS files are not a PEM certificate and its key: {error}") from None
    return security


class _IntoOurLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.debug("%s: %s", record.name, record.getMessage())


@contextmanager
def _dask_logs_diverted() -> Iterator[None]:
    """Send Dask's warnings to the log file. What matters among them becomes our own error."""
    # Dask gives some loggers below its own, such as the client's, a handler each.
    below = [
        name for name in list(logging.root.manager.loggerDict) if name.startswith("distributed.")
    ]
    with ExitStack() as restore:
        for logger in map(logging.getLogger, ("distributed", *below, "tornado", "asyncio")):
            restore.callback(setattr, logger, "handlers", logger.handlers)
            restore.callback(setattr, logger, "propagate", logger.propagate)
            logger.handlers, logger.propagate = [_IntoOurLog(logging.WARNING)], False
        yield


_LOOPBACK = "127.0.0.1"
_SECONDS_FOR_LOCAL = 1800
"""A busy laptop is slow to start processes, and the timeouts of a job are not meant for it."""
_LEAST_SECONDS_TO_CLOSE = 60
_EXTRAS = {
    "dask_jobqueue": "jobqueue",
    "dask_kubernetes": "kubernetes",
    "dask_cloudprovider": "cloud",
    "coiled": "coiled",
}
_LOCAL_CONFIG = {
    # A death counts against every task that waits on the worker, and some wait through many stages.
    "distributed.scheduler.allowed-failures": 9,
    "distributed.worker.profile.enabled": False,
    # A worker's share of the memory tells it when to spill. One large task may still take more.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.terminate": False,
    # A local worker's death is seen at once, and a laptop that sleeps has lost none.
    "distributed.scheduler.worker-ttl": None,
    # Otherwise a worker that is slow to restart, or dies twice in 15 s, is given up for good.
    "distributed.deploy.lost-worker-timeout": "1000 days",
}


@contextmanager
def local_cluster(settings: ClusterSettings) -> Iterator[Any]:
    workers = settings.workers or default_workers()
    options = safe_defaults(LocalCluster, {"n_workers": workers, "threads_per_worker": 1})
    start = partial(LocalCluster, memory_limit=MEMORY_LIMIT // workers, **options)
    with (
        files.temporary_folder() as spills,
        dask.config.set(_LOCAL_CONFIG | {"temporary-directory": spills}),
        _running(start, "LocalCluster", _SECONDS_FOR_LOCAL) as cluster,
    ):
        log.info("started a LocalCluster of %d workers", workers)
        yield cluster


@contextmanager
def named_cluster(settings: ClusterSettings, security: Security | None) -> Iterator[Any]:
    kind = _cluster_class(str(settings.manager))
    options = ({"security": security} if security else {}) | settings.options

    def start() -> Any:
        try:
            return kind(**safe_defaults(kind, options))
        except Exception as error:
            failure = NldError if isinstance(error, TypeError | ValueError) else Unavailable
            raise failure(f"{settings.manager} did not start: {root_cause(error)}") from error

    seconds = settings.seconds_without_workers
    with _running(start, str(settings.manager), seconds) as cluster:
        if settings.scale or settings.max_scale:
            _started(_in_thread(partial(_scale, cluster, settings)), str(settings.manager), seconds)
        log.info("started a %s", settings.manager)
        yield cluster


def _scale(cluster: Any, settings: ClusterSettings) -> None:
    if settings.max_scale is None:
        cluster.scale(settings.scale)
    else:  # One worker is always there, to be checked before any task asks for more.
        cluster.adapt(minimum=settings.scale or 1, maximum=settings.max_scale)


def _cluster_class(name: str) -> type:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        extra = _EXTRAS.get(name.partition(".")[0]) if isinstance(error, ImportError) else None
        cure = (
            f'install it with `pip install ".[{extra}]"` in the checkout'
            if extra
            else "give its full name, as in dask_jobqueue.SLURMCluster"
        )
        raise NldError(f"cannot load the cluster class {name} ({error}); {cure}") from None
    # Importing dask-jobqueue makes Ctrl-C exit with the status of success.
    if signal.getsignal(signal.SIGINT) != on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)
    if not (isinstance(kind, type) and hasattr(kind, "scale") and hasattr(kind, "close")):
        raise NldError(f"{name} is not a Dask cluster class")
    return kind


def safe_defaults(kind: type, options: dict[str, Any]) -> dict[str, Any]:
    """A cluster class's options, closed to strangers, who could otherwise run code on it."""
    dashboard = {"dashboard_address": f"{_LOOPBACK}:0"}
    if issubclass(kind, LocalCluster):
        host = {} if "interface" in options else {"host": _LOOPBACK}
        if options.get("processes") is False:  # Dask's choice would be one that takes no host.
            host["protocol"] = "tls" if options.get("security") else "tcp"
        return host | dashboard | {"silence_logs": logging.CRITICAL} | options
    if any(base.__module__.startswith("dask_jobqueue.") for base in kind.__mro__):
        defaults = {"security": True, "shared_temp_directory": str(Path.cwd())}
        scheduler = dashboard | options.get("scheduler_options", {})
        # dask-jobqueue takes `False` for a Security object.
        plain = {"security": None} if options.get("security") is False else {}
        return defaults | options | plain | {"scheduler_options": scheduler}
    return options


@contextmanager
def _running(start: Callable[[], Any], name: str, seconds: float) -> Iterator[Any]:
    """Start a cluster in a thread, so that an interrupt cannot leave it half started."""
    deadline, starting = time.monotonic() + seconds, _in_thread(start)
    try:
        yield _started(starting, name, seconds)
    finally:
        wait([starting], max(deadline - time.monotonic(), 0))
        # One that is late is closed when it has started, if this process is still there.
        starting.add_done_callback(partial(_close, max(seconds, _LEAST_SECONDS_TO_CLOSE)))


def _started(step: Future[Any], name: str, seconds: float) -> Any:
    if not wait([step], seconds).done:
        raise Unavailable(
            f"{name} did not start within {seconds:g} s; check that it left no machines or jobs "
            "running, and raise `cluster.worker_timeout` if it needs longer"
        )
    return step.result()


def in_time(call: Callable[[], Answer], seconds: float) -> Answer:
    """The result of a call that may never return, or else `TimeoutError`."""
    return _in_thread(call).result(seconds)


def _in_thread(call: Callable[[], Answer]) -> Future[Answer]:
    """Call in a thread which, unlike an executor's, does not keep the process from ending."""
    future: Future[Answer] = Future()

    def work() -> None:
        try:
            _block_interrupts()
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="nld-cluster", daemon=True).start()
    return future


def _block_interrupts() -> None:
    """Leave Ctrl-C, which goes to every process, to the client. Workers inherit this mask."""
    if hasattr(signal, "pthread_sigmask"):
        multiprocessing.resource_tracker.ensure_running()  # Starting that clears the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _close(seconds: float, starting: Future[Any]) -> None:
    if starting.exception() is None:
        try:
            in_time(starting.result().close, seconds)
        except Exception as error:
            log.warning("warning: the cluster may not have shut down: %s", root_cause(error))
