"""The commands as functions. Keywords are a job's settings, such as `cluster={"workers": 4}`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from nld_dask import corpus as corpora
from nld_dask.notebook.documents import parsed_text
from nld_dask.notebook.runs import Run
from nld_dask.pipeline.commands import train as training
from nld_dask.pipeline.commands.run import run as run_job
from nld_dask.pipeline.execution.runner import open_runner
from nld_dask.pipeline.settings.job import Job
from nld_dask.pipeline.settings.job_file import load_job
from nld_dask.pipeline.stages.prediction import open_model, parse_for, predict_corpus
from nld_dask.pipeline.stages.reading import announce, log_rejections
from nld_dask.trees import from_brackets, to_nltk

if TYPE_CHECKING:
    import pandas as pd
    from nltk import Tree

Path = str | os.PathLike[str]


def read_corpus(path: Path, **options: Any) -> "pd.DataFrame":
    """A row for each document. Keep each `unit` on one side of a split, as `GroupKFold` does.

    The options are those of a job's `[corpus]` table. For a parsed corpus, `text` holds the trees.
    """
    job = _job("default", path, {"corpus": options})
    reading = corpora.read_corpus(os.fspath(path), job.corpus)
    review = corpora.review(
        corpora.profile(reading.documents),
        reading.rejections,
        english=False,
        notices=reading.notices,
        options=job.corpus,
    )
    announce(review, labels=False)
    log_rejections(review.rejections)
    texts = {
        it.id: "\n".join(sentence.tree for sentence in it.trees) if it.trees else it.text
        for it in reading.documents
    }
    table = review.table.select(["id", "label", "group", "unit", "topic", "level"]).to_pandas()
    return table.assign(text=table["id"].map(texts))


def parse(texts: str | Iterable[str], parser: str | None = None) -> "list[Tree] | list[list[Tree]]":
    """The NLTK trees of a text, or of each of some texts."""
    if isinstance(texts, str):
        return to_nltk(from_brackets([tree for _, tree in parsed_text(texts, parser)]))
    return [parse(text, parser) for text in texts]


def run(
    corpus: Path | None = None,
    *,
    out: Path,
    job: Path = "default",
    store: Path | None = None,
    **settings: Any,
) -> Run:
    """`nld run`."""
    run_job(_job(job, corpus, settings), os.fspath(out), _optional(store))
    return Run(out, _optional(store))


def train(
    corpus: Path, *, out: Path, job: Path = "default", store: Path | None = None, **settings: Any
) -> None:
    """`nld train`."""
    training.train(_job(job, corpus, settings), os.fspath(out), _optional(store))


def predict(
    model: Path,
    texts: Path,
    *,
    pieces: bool = False,
    precision: float | None = None,
    store: Path | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """`nld predict`, on a file, a folder or a table."""
    job, stored = _job("default", None, settings), open_model(os.fspath(model))
    with open_runner(job.cluster, _optional(store), None) as runner:
        corpus = parse_for(runner, stored, os.fspath(texts), job)
        verdicts = predict_corpus(runner, stored, corpus, precision=precision, pieces=pieces)
    return verdicts.to_pandas()


def _job(job: Path, corpus: Path | None, settings: dict[str, Any]) -> Job:
    given = {} if corpus is None else {"corpus": {"path": os.fspath(corpus)}}
    return load_job(os.fspath(job), settings, given)


def _optional(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)
