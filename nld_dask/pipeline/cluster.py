"""Starting a Dask cluster, or joining one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from nld_dask.errors import Unavailable
from nld_dask.pipeline.progress import log
from nld_dask.settings import Settings

if TYPE_CHECKING:
    from distributed import Client

_BYTES_A_WORKER = 2 << 30


class ClusterSettings(Settings):
    """A job's `[cluster]` table."""

    workers: PositiveInt | None = Field(
        None,
        description="Worker processes to start; by default one a core, and none for small jobs.",
    )
    scheduler: str | None = Field(None, description="The address of a running scheduler.")
    timeout: PositiveFloat = Field(
        30, description="Seconds to wait for the scheduler and a worker."
    )

    @property
    def is_remote(self) -> bool:
        """Whether workers may be on other machines."""
        return self.scheduler is not None


def default_workers() -> int:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER))


@contextmanager
def connected(settings: ClusterSettings) -> Iterator["Client"]:
    """A client with at least one worker. A cluster that is started here is always shut down."""
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        if settings.scheduler is None:
            workers = settings.workers or default_workers()
            cluster = stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    # Whoever reaches a scheduler can run code on it.
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    # Results lie in the store, so a paused worker would have nothing to spill.
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                )
            )
            log.info("started a LocalCluster of %d workers", workers)
        address = settings.scheduler or cluster
        try:
            client = stack.enter_context(
                Client(address, timeout=settings.timeout, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=settings.timeout)
        except OSError as error:
            raise Unavailable(
                f"no scheduler with a worker at {address} within {settings.timeout:g} s"
            ) from error
        yield client
