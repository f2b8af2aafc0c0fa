from typing import Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import say_written


@click.command()
@click.argument("texts")
@click.option(
    "--out",
    "-o",
    required=True,
    metavar="FILE",
    help="FILE.mrg has a tree a line. FILE.parquet also keeps ids, labels and groups.",
)
@click.option(
    "--tokenized",
    "--tokenised",
    is_flag=True,
    help="Each line is a sentence of space-separated tokens, and gives one tree.",
)
@options.max_sentences_option
@options.job_options
@options.compute_options
@options.parser_option
@options.corpus_options
def parse(texts: str, out: str, tokenized: bool, store: str | None, **shared: Any) -> None:
    """Parse texts into constituency trees."""
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.parse import parse_texts

    say_written(out, f"{parse_texts(texts, out, job, store, tokenized=tokenized):,} trees")
