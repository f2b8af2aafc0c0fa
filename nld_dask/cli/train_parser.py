"""`nld train-parser`."""

import logging
from typing import Any

import click

_COUNT = click.IntRange(min=1)
_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command("train-parser")
@click.argument("treebanks", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FOLDER", help="Where to write the parser.")
@click.option(
    "--share",
    "shares",
    type=_POSITIVE,
    multiple=True,
    help="How often to draw from each treebank: one for each, in order.  [default: its size]",
)
@click.option("--minutes", type=_POSITIVE, help="How long to train.  [default: 80]")
@click.option("--steps", type=_COUNT, help="A budget in place of minutes, for a repeatable result.")
@click.option("--encoder", metavar="NAME", help="An uncased BERT: a folder or a Hugging Face name.")
@click.option("--layers", type=_COUNT, help="How many of the encoder's lower layers to use.")
@click.option("--heads", type=_COUNT, help="The attention heads to keep, over all layers.")
@click.option("--neurons", type=_COUNT, help="The feed-forward neurons to keep, over all layers.")
@click.option("--checkpoint", metavar="FILE", help="[default: checkpoint.pt in the output folder]")
@click.option("--threads", type=_COUNT, default=1, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def train_parser(
    treebanks: tuple[str, ...],
    out: str,
    shares: tuple[float, ...],
    minutes: float | None,
    steps: int | None,
    checkpoint: str | None,
    threads: int,
    seed: int,
    **network: Any,
) -> None:
    """Train a parser on files or folders of Penn-style trees.

    Run the same command again to resume after an interruption.
    """
    from nld_dask.parser import training

    if minutes and steps:
        raise click.UsageError("Give --minutes or --steps, not both.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger(training.__name__).setLevel(logging.INFO)
    training.train_parser(
        treebanks,
        out,
        shares=shares or None,
        minutes=minutes or training.DEFAULT_MINUTES,
        steps=steps,
        seed=seed,
        threads=threads,
        recipe=training.Recipe(**{name: value for name, value in network.items() if value}),
        checkpoint=checkpoint,
    )
    click.echo(f"Wrote the parser to {out}")
