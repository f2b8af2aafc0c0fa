"""Train a parser on treebanks. This needs the `train` extra; parsing does not."""

from collections.abc import Sequence
from dataclasses import asdict

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.parser.folder import check_folder
from nld_dask.parser.training.settings import TrainingSettings

__all__ = ["CHECKPOINT", "DEFAULT_MINUTES", "TrainingSettings", "train_parser"]

CHECKPOINT = "checkpoint.pt"
DEFAULT_MINUTES = 80.0


def train_parser(
    treebanks: Sequence[str],
    out: str,
    *,
    shares: Sequence[float] | None = None,
    minutes: float = DEFAULT_MINUTES,
    steps: int | None = None,
    seed: int = 0,
    threads: int = 1,
    settings: TrainingSettings | None = None,
    checkpoint: str | None = None,
) -> None:
    """Train on files or folders of bracketed trees, and write a parser to the folder `out`.

    `shares` says how often to draw from each treebank; by default, in proportion to its size.
    With `steps` as the budget in place of `minutes`, the seed fixes the result. A run that was
    stopped resumes from `checkpoint`, by default in `out`, which is deleted at the end.
    """
    check_folder(out)
    try:
        import torch

        from nld_dask.parser.training.examples import ExampleStream, read_trees
        from nld_dask.parser.training.export import export
        from nld_dask.parser.training.loop import TrainingLoop
        from nld_dask.parser.training.network import pretrained_vocabulary
    except ModuleNotFoundError as error:
        raise NldError(
            f'training a parser needs {error.name}: run `pip install ".[train]"` in the checkout'
        ) from None
    if isinstance(treebanks, str) or not treebanks:
        raise NldError("Give a list of one or more treebanks to train on.")
    if shares is not None and (len(shares) != len(treebanks) or min(shares) <= 0):
        raise NldError(f"Give a share above 0 for each of the {len(treebanks)} treebanks, or none.")
    if minutes <= 0 or (steps is not None and steps <= 0):
        raise NldError("The budget of minutes or steps must be above 0.")

    settings = settings or TrainingSettings()
    checkpoint = checkpoint or files.join(out, CHECKPOINT)
    trees = [read_trees(url) for url in treebanks]
    shares = shares or [len(treebank) for treebank in trees]
    examples = ExampleStream(trees, shares, pretrained_vocabulary(settings.encoder))
    identity = files.digest(trees, [float(share) for share in shares], seed, asdict(settings))
    torch.set_num_threads(threads)
    network, progress = TrainingLoop(
        examples, settings, seed, minutes, steps, checkpoint, identity
    ).run()
    record = {
        **asdict(settings),
        "trees": [len(treebank) for treebank in trees],
        "shares": list(shares),
        "seed": seed,
        "steps": progress.steps,
    }
    export(network, examples.vocabulary, examples.tags, examples.chains, out, record)
    files.remove(checkpoint)
