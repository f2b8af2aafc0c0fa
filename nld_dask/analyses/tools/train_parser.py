"""`nld train-parser`: a parser from the user's own treebanks."""

from functools import partial
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import out_option
from nld_dask.base.errors import Misuse
from nld_dask.base.settings import Input, Option, Output, Settings
from nld_dask.pages.terminal import say
from nld_dask.parser import training

_NETWORK = {"encoder", "layers", "heads", "neurons"}


class ParserTraining(Settings):
    treebanks: Annotated[tuple[str, ...], Input()]
    out: Annotated[str, Output(), out_option("Where to write the parser.", "FOLDER")] = Field(
        exclude=True
    )
    shares: Annotated[
        tuple[PositiveFloat, ...],
        Option(
            "How often to draw from each treebank, in order; by default its size.", "X", "share"
        ),
    ] = ()
    minutes: Annotated[PositiveFloat | None, Option("How long to train; 80 by default.")] = None
    steps: Annotated[
        PositiveInt | None, Option("A budget in place of minutes, for a repeatable result.")
    ] = None
    encoder: Annotated[
        str | None, Option("An uncased BERT: a folder or a Hugging Face name.", "NAME")
    ] = None
    layers: Annotated[PositiveInt | None, Option("The encoder's lower layers to use.")] = None
    heads: Annotated[PositiveInt | None, Option("The attention heads to keep, in all.")] = None
    neurons: Annotated[PositiveInt | None, Option("The feed-forward neurons to keep.")] = None
    checkpoint: Annotated[
        str | None, Option("By default checkpoint.pt in the output folder.", "FILE")
    ] = None
    threads: Annotated[PositiveInt, Option("The threads to train on; one by default.")] = 1
    seed: Annotated[NonNegativeInt, Option("The random seed; 0 by default.")] = 0


@command(ParserTraining, Argument("treebanks"))
def train_parser(settings: ParserTraining) -> Outcome:
    """TREEBANKS are files or folders. Run it again to resume after an interruption."""
    if settings.minutes and settings.steps:
        raise Misuse("give --minutes or --steps, not both")
    network = settings.model_dump(include=_NETWORK, exclude_none=True)
    training.train_parser(
        settings.treebanks,
        settings.out,
        shares=settings.shares or None,
        minutes=settings.minutes or training.DEFAULT_MINUTES,
        steps=settings.steps,
        seed=settings.seed,
        threads=settings.threads,
        settings=training.TrainingSettings(**network),
        checkpoint=settings.checkpoint,
    )
    return Outcome(lambda: None, partial(say, f"Wrote the parser to {settings.out}"))
