"""Starting a Dask cluster, or joining one."""

import logging
import multiprocessing.resource_tracker
import pkgutil
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nld_dask.errors import NldError, Unavailable
from nld_dask.pipeline.progress import log
from nld_dask.settings import Settings

if TYPE_CHECKING:
    from distributed import Client, Security

_BYTES_A_WORKER = 2 << 30
_SECONDS_IN_A_QUEUE, _SECONDS_TO_LEAVE = 1800, 3
_LOOPBACK = "127.0.0.1"
_EXTRAS = {
    "dask_jobqueue": "jobqueue",
    "dask_kubernetes": "kubernetes",
    "dask_cloudprovider": "cloud",
    "coiled": "coiled",
}
_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    # A local worker's death is seen at once, and a laptop that sleeps has lost none.
    "distributed.scheduler.worker-ttl": None,
    # Otherwise a worker that is slow to restart, or dies twice in 15 s, is given up for good.
    "distributed.deploy.lost-worker-timeout": "1000 days",
}


class ClusterSettings(Settings):
    """A job's `[cluster]` table. `scheduler` goes before `class`, and that before `workers`."""

    workers: PositiveInt | None = Field(
        None,
        description="Worker processes to start; by default one a core, and none for small jobs.",
    )
    scheduler: str | None = Field(None, description="The address of a running scheduler.")
    manager: str | None = Field(
        None, alias="class", description="A class to start, such as dask_jobqueue.SLURMCluster."
    )
    options: dict[str, Any] = Field(default_factory=dict, description="That class's arguments.")
    scale: PositiveInt | None = Field(None, description="The workers to ask that class for.")
    tls_ca_file: str | None = Field(None, description="The cluster's certificate authority.")
    tls_cert: str | None = Field(None, description="A certificate that the authority signed.")
    tls_key: str | None = Field(None, description="Its key, unless the same file holds that.")
    timeout: PositiveFloat = Field(30, description="Seconds to wait for the scheduler's answer.")
    worker_timeout: PositiveFloat | None = Field(
        None, description="Seconds to go on with no worker; `timeout`, or 1,800 with a `class`."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.manager is not None and self.workers is not None:
            raise ValueError("`workers` starts local processes; with a `class`, give `scale`")
        if "manager" not in self.model_fields_set and (self.options or self.scale):
            raise ValueError("`options` and `scale` need a `class`")
        if (self.tls_ca_file or self.tls_cert or self.tls_key) and not (
            self.tls_ca_file and self.tls_cert
        ):
            raise ValueError("TLS needs both `tls_ca_file` and `tls_cert`")
        return self

    @property
    def is_remote(self) -> bool:
        """Whether workers may be on other machines."""
        return self.scheduler is not None or self.manager is not None

    @property
    def seconds_without_workers(self) -> float:
        is_queued = self.manager is not None and self.scheduler is None
        return self.worker_timeout or (_SECONDS_IN_A_QUEUE if is_queued else self.timeout)


def default_workers() -> int:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER))


@contextmanager
def connected(settings: ClusterSettings) -> Iterator["Client"]:
    """A client of the job's cluster. A cluster that is started here is always shut down."""
    import dask
    from distributed.versions import VersionMismatchWarning

    with ExitStack() as stack:
        stack.enter_context(_dask_logs_diverted())
        stack.enter_context(warnings.catch_warnings())
        # The workers are compared with this process later, and any difference told in one line.
        warnings.simplefilter("ignore", VersionMismatchWarning)
        warnings.filterwarnings("ignore", "Sending large graph")
        if settings.scheduler is not None:
            yield stack.enter_context(_client(_address(settings), _security(settings), settings))
            return
        if settings.manager is None:
            stack.enter_context(dask.config.set(_LOCAL_CONFIG))
            workers = settings.workers or default_workers()
            cluster = stack.enter_context(_running(partial(_local_cluster, workers)))
            log.info("started a LocalCluster of %d workers", workers)
        else:
            kind = cluster_class(settings.manager)
            cluster = stack.enter_context(_running(partial(_named_cluster, kind, settings)))
            if settings.scale is not None:
                cluster.scale(settings.scale)
            log.info("started a %s", settings.manager)
        yield stack.enter_context(_client(cluster, None, settings))


def _local_cluster(workers: int) -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        # Results lie in the store, so a paused worker would have nothing to spill.
        memory_limit=0,
        **safe_defaults(LocalCluster, {}),
    )


def _named_cluster(kind: type, settings: ClusterSettings) -> Any:
    security = _security(settings)
    options = ({"security": security} if security else {}) | settings.options
    try:
        return kind(**safe_defaults(kind, options))
    except Exception as error:
        failure = NldError if isinstance(error, TypeError | ValueError) else Unavailable
        raise failure(f"{settings.manager} did not start: {_one_line(error)}") from error


def cluster_class(name: str) -> type:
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
    """Whoever reaches a scheduler can run code on it, and these classes let anyone by default."""
    from distributed import LocalCluster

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
def _running(start: Callable[[], Any]) -> Iterator[Any]:
    """Start a cluster in a thread, so that an interrupt cannot leave it half started."""
    with ThreadPoolExecutor(1, initializer=_block_interrupts) as pool:
        starting: Future[Any] = pool.submit(start)
        try:
            yield starting.result()
        finally:
            if starting.exception() is None:
                _close(starting.result())


def _block_interrupts() -> None:
    """Ctrl-C goes to every process. Local workers inherit this mask, and leave it to the client."""
    if hasattr(signal, "pthread_sigmask"):
        multiprocessing.resource_tracker.ensure_running()  # Starting that clears the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _close(cluster: Any) -> None:
    try:
        cluster.close()
    except Exception as error:
        log.warning("warning: the cluster may not have shut down: %s", _one_line(error))


def _address(settings: ClusterSettings) -> str:
    import dask

    address = str(settings.scheduler).strip()
    has_tls = settings.tls_cert or dask.config.get("distributed.comm.tls.client.cert", None)
    if address.startswith("tls://") and not has_tls:
        raise NldError(f"{address} needs a certificate: give --tls-ca-file, --tls-cert, --tls-key")
    if address.startswith("tcp://") and settings.tls_cert:
        raise NldError(f"{address} is not encrypted; with a certificate, write tls://")
    if address.startswith("http"):
        raise NldError(f"{address} looks like a dashboard; a scheduler is at tcp://HOST:8786")
    return address if "://" in address else f"{'tls' if has_tls else 'tcp'}://{address}"


def _security(settings: ClusterSettings) -> "Security | None":
    from distributed import Security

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


@contextmanager
def _client(target: Any, security: Any, settings: ClusterSettings) -> Iterator["Client"]:
    from distributed import Client
    from distributed.comm.core import FatalCommClosedError

    class Impatient(Client):
        def start(self, **options: Any) -> None:
            # Dask's own timeout covers the connection, and not the greeting that must follow it.
            try:
                super().start(callback_timeout=settings.timeout, **options)
            except BaseException:
                self.leave()
                raise

        def leave(self) -> None:
            with suppress(OSError):
                self.close(timeout=_SECONDS_TO_LEAVE)

        def __del__(self) -> None:
            """It has left already, or the scheduler would not let it."""

    address = target if isinstance(target, str) else target.scheduler_address
    try:
        client = Impatient(
            target, timeout=settings.timeout, security=security, set_as_default=False
        )
    except FatalCommClosedError as error:
        raise NldError(f"TLS with {address} failed: {_one_line(error)}") from error
    except OSError as error:
        check = "the certificate" if address.startswith("tls") else "whether it needs TLS"
        raise Unavailable(
            f"no scheduler answered at {address} within {settings.timeout:g} s; "
            f"check the address, and {check}"
        ) from error
    except (ValueError, RuntimeError) as error:
        raise NldError(f"cannot use the scheduler at {address}: {_one_line(error)}") from error
    try:
        yield client
    finally:
        client.leave()


class _IntoOurLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.debug("%s: %s", record.name, record.getMessage())


@contextmanager
def _dask_logs_diverted() -> Iterator[None]:
    """Dask's warnings belong in a log file. What matters among them becomes our own error."""
    with ExitStack() as restore:
        for logger in map(logging.getLogger, ("distributed", "tornado", "asyncio")):
            restore.callback(setattr, logger, "handlers", logger.handlers)
            restore.callback(setattr, logger, "propagate", logger.propagate)
            logger.handlers, logger.propagate = [_IntoOurLog(logging.WARNING)], False
        yield


def _one_line(error: BaseException) -> str:
    while error.__cause__ is not None:  # Dask wraps the reason in "failed to start".
        error = error.__cause__
    return " ".join(str(error).split()) or type(error).__name__
