from typing import Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import say_written


@click.command()
@click.argument("trees")
@click.option(
    "--method", required=True, type=click.Choice(["cfg", "2dop", "btsg"]), help="The grammar."
)
@click.option(
    "--out",
    "-o",
    required=True,
    metavar="FILE",
    help="FILE.tsv, in disco-dop's notation, or FILE.parquet.",
)
@click.option("--mask", is_flag=True, help="Replace content words by UNK first.")
@click.option("--binarise", "--binarize", is_flag=True, help="Binarise to the right first.")
@click.option(
    "--sweeps",
    type=click.IntRange(1),
    metavar="N",
    help="btsg: sweeps of each chain; 100 by default.",
)
@click.option(
    "--chains", type=click.IntRange(1), metavar="N", help="btsg: chains to pool; one by default."
)
@click.option("--alpha", type=float, help="btsg: the concentration; 100 by default.")
@click.option(
    "--stop", type=float, help="btsg: the prior chance of a frontier node; 0.5 by default."
)
@click.option(
    "--trace", metavar="FILE.csv", help="btsg: write the log-likelihood after each sweep."
)
@options.job_options
@options.seed_option
@options.compute_options
@options.function_words_option
@options.parser_option
@options.corpus_options
def fragments(
    trees: str,
    method: str,
    out: str,
    mask: bool,
    binarise: bool,
    trace: str | None,
    store: str | None,
    **shared: Any,
) -> None:
    """Extract a grammar of tree fragments, with counts.

    TREES is a file or folder of bracketed trees, or any corpus. For btsg a count is the number of
    uses in the last sample; otherwise it is the number of nodes at which the fragment matches.
    """
    sampler = {name: shared.pop(name) for name in ("sweeps", "chains", "alpha", "stop")}
    sampler = {name: value for name, value in sampler.items() if value is not None}
    if method != "btsg" and (sampler or trace):
        raise click.UsageError(f"--{next(iter(sampler), 'trace')} is only for --method btsg")
    settings = {
        "like": method,
        "mask": mask or bool(shared["function_words"]),
        "binarise": binarise,
    }
    job = options.uncapped_job_from(shared, features={"fragments": settings | sampler})
    from nld_dask.pipeline.commands.fragments import extract_fragments

    read, written = extract_fragments(trees, out, job, store, trace)
    say_written(out, f"{written:,} fragments from {read:,} trees")
