"""The `nld` command. Each subcommand is made from its Python function when it is called."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence

import click

from nld_dask import __version__
from nld_dask.analyses import COMMANDS, load_command
from nld_dask.base.errors import NldError, explained
from nld_dask.base.wording import printable
from nld_dask.cli.process import Stop, allow_any_character


class _Commands(click.Group):
    """Imports only the command that is called, so that `nld --help` stays quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from nld_dask.cli.options import CommandLine

        return CommandLine(load_command(cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="nld")
def nld() -> None:
    """Tell a writer's native language, or who wrote a text, from its syntax.

    Start with `nld check TEXTS`, which shows how your files will be read.

    \b
    What marks each label?        nld run essays.csv --out model
    Whose is a new text?          nld predict model new.txt --explain why.html
    Did this suspect write it?    nld verify mail q.txt --reference others -o case
    How do two corpora differ?    nld contrast learners natives --out paper
    Which texts are alike?        nld compare novels --out alike
    """


def main(arguments: Sequence[str] | None = None) -> None:
    # Workers are the parallelism, and more threads would make sums depend on their number.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Imports make many objects and no garbage, and collecting would be a fifth of start-up.
    gc.set_threshold(700_000)
    atexit.register(gc.freeze)  # Nor is there any point in collecting at the exit.
    allow_any_character()
    stop, log = Stop(), logging.getLogger("nld_dask")
    try:
        exit_code = nld.main(arguments, prog_name="nld", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        exit_code = error.exit_code
    except (Exception, KeyboardInterrupt) as error:
        message, exit_code = _failure(error, stop)
        is_mistake = exit_code in (NldError.exit_code, click.UsageError.exit_code)
        log.debug("error: %s", message, exc_info=not (is_mistake or stop.signal))
        click.echo(f"nld: error: {printable(message)}", err=True)
    log.debug("exit status %d", exit_code)
    sys.exit(exit_code)


def _failure(error: BaseException, stop: Stop) -> tuple[str, int]:
    # A library that is interrupted may raise some other error in its place.
    if stop.signal or isinstance(error, click.Abort) or not isinstance(error, Exception):
        return "interrupted; finished tasks are kept in the store, if there is one", stop.exit_code
    if isinstance(error, click.ClickException):
        return " ".join(error.format_message().split()), error.exit_code
    fault = explained(error)
    return str(fault), fault.exit_code
