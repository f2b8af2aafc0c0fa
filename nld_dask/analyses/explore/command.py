"""`nld explore`: a corpus's trees are held in memory, and searched from a page on this machine."""

import webbrowser
from contextlib import suppress
from typing import Annotated

import click
from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.explore.answers import Answers
from nld_dask.analyses.explore.server import Explorer
from nld_dask.analyses.job import FeatureJob
from nld_dask.analyses.search.source import on_source
from nld_dask.base.settings import Option
from nld_dask.engine.progress import log


class ExploreJob(FeatureJob):
    columns: Annotated[
        tuple[str, ...], Option("Further columns of the corpus to split and filter by.")
    ] = Field((), exclude=True)
    browser: Annotated[bool, Option("Only print the address.", opposite="no-browser")] = Field(
        True, exclude=True
    )
    port: Annotated[int, Option("Listen on this port; any free one by default.")] = Field(
        0, ge=0, lt=2**16, exclude=True
    )
    patience: Annotated[
        float, Option("Stop a query after this long; 10 by default.", "SECONDS")
    ] = Field(10, gt=0, exclude=True)


@command(ExploreJob, Argument("corpus"), usual=["columns", "browser", "port", "parser", "store"])
def explore(job: ExploreJob) -> Outcome:
    """It prints the page's address, and serves it until Ctrl-C. CORPUS may be a run's folder. In
    Python, it returns at once with an object that has the `address` and a method `close`.
    """
    answers = on_source(job, job.columns, lambda source: Answers(job, source), needs_trees=True)
    explorer = Explorer(answers, job.port, job.patience)
    if job.browser:
        webbrowser.open(explorer.address)

    def serve() -> None:
        with explorer, suppress(KeyboardInterrupt):
            click.echo(explorer.address)  # `say` would hide the token.
            log.info("the page is served at that address until you press Ctrl-C")
            explorer.wait()

    return Outcome(lambda: explorer, serve)
