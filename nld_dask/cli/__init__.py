"""The `nld` command: arguments in, one call, a summary out.

Commands import what they need when they run, so that `nld --help` is quick.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence

import click

from nld_dask import __version__
from nld_dask.cli.check import check
from nld_dask.cli.fragments import fragments
from nld_dask.cli.parse import parse
from nld_dask.cli.predict import predict
from nld_dask.cli.run import run
from nld_dask.cli.style import style
from nld_dask.cli.terminal import printable
from nld_dask.cli.train import train
from nld_dask.errors import NldError

IO_ERROR, INTERRUPTED = 74, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="nld")
def nld() -> None:
    """Tell a writer's native language, or who wrote a text, from its syntax."""


for command in (
    run,
    train,
    predict,
    parse,
    fragments,
    style,
    check,
):
    nld.add_command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    # Workers are the parallelism, and more threads would make sums depend on their number.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Imports make many objects and no garbage, and collecting would be a fifth of start-up.
    gc.set_threshold(200_000)
    # A scheduler that ends the job gets the same tidy exit as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(nld.main(arguments, prog_name="nld", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except click.Abort:
        _fail("interrupted; finished stages are kept in the store, if there is one", INTERRUPTED)
    except NldError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error), IO_ERROR)
    except MemoryError:
        _fail("out of memory; use fewer workers, or a lower `max_trees`", 1)


def _fail(message: str, exit_code: int) -> None:
    click.echo(f"nld: error: {printable(message)}", err=True)
    sys.exit(exit_code)
