"""A job's `[cluster]` table, which says where the work runs."""

from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nld_dask.base.settings import Input, Option, Output, Settings

_BYTES_A_WORKER = 2 << 30
_SECONDS_IN_A_QUEUE = 1800

cluster_option = partial(Option, heading="Where the work runs")


class ClusterSettings(Settings):
    """`scheduler` goes before `class`, and that before `workers`."""

    workers: Annotated[
        PositiveInt | None,
        cluster_option("Worker processes; by default one for each core, and none for a small job."),
    ] = None
    scheduler: Annotated[
        str | None, cluster_option("A running Dask scheduler [DASK_SCHEDULER_ADDRESS].", "ADDRESS")
    ] = None
    manager: str | None = Field(
        None, alias="class", description="A class to start, such as dask_jobqueue.SLURMCluster."
    )
    options: dict[str, Any] = Field(default_factory=dict, description="That class's arguments.")
    scale: PositiveInt | None = Field(None, description="The workers to ask that class for.")
    max_scale: PositiveInt | None = Field(
        None, description="Grow to this many workers, and shrink to `scale`, as the work demands."
    )
    tls_ca_file: Annotated[
        str | None, Input(), cluster_option("A tls:// scheduler's certificate authority.", "FILE")
    ] = None
    tls_cert: Annotated[
        str | None, Input(), cluster_option("A certificate that it signed.", "FILE")
    ] = None
    tls_key: Annotated[
        str | None, Input(), cluster_option("Its key, unless the same file holds that.", "FILE")
    ] = None
    timeout: PositiveFloat = Field(30, description="Seconds to wait for the scheduler's answer.")
    worker_timeout: PositiveFloat | None = Field(
        None,
        description="Seconds to go on with no worker, or for a `class` to start; "
        "`timeout`, or 1,800 with a `class`.",
    )
    performance_report: Annotated[
        str | None,
        Output(),
        cluster_option("Save Dask's report on where the time went.", "FILE.html"),
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.manager is not None and self.workers is not None:
            raise ValueError("`workers` starts local processes; with a `class`, give `scale`")
        if "manager" not in self.model_fields_set and (
            self.options or self.scale or self.max_scale
        ):
            raise ValueError("`options`, `max_scale` and `scale` need a `class`")
        if self.max_scale is not None and self.max_scale < (self.scale or 1):
            raise ValueError("`max_scale` is less than `scale`")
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


class MemoryNeed(NamedTuple):
    """What a worker needs for a task that cannot be split."""

    size: float
    """In bytes, beyond what an idle worker takes."""
    task: str
    cure: str
    """What a user can do but give more."""


def default_workers() -> int:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER))
