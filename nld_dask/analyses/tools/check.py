"""`nld check`: the review of a corpus, and its texts as the parser will see them."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import click
import pyarrow as pa
from pydantic import Field

from nld_dask.analyses.classify.systems import SystemsJob
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import LargestLabels
from nld_dask.base.arrays import as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.settings import Option, unknown
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.parsing import sentences_at, stored_rows, texts_at
from nld_dask.corpus.reviewing import Review
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import in_counting_order
from nld_dask.parser.plain import plain_sentences, respaced
from nld_dask.reading import rejections_to_table

if TYPE_CHECKING:
    import pandas as pd

_ABOUT = ("id", "label", "group", "unit", "topic", "level", "words")


class CheckJob(SystemsJob):
    show: Annotated[
        tuple[str, ...],
        Option(
            "Print only this text, as the parser will see it: a sentence on each line.",
            "ID",
            parse=list,
        ),
    ] = Field((), exclude=True)
    keep_texts: bool = Field(False, exclude=True, description="Give Python every cleaned text.")
    largest_labels: LargestLabels = None


@dataclass(frozen=True, repr=False)
class Checked:
    review: Review
    shown: list[str]
    """The texts that were asked for, with a sentence on each line."""
    _texts: pa.Table

    @property
    def texts(self) -> "pd.DataFrame":
        return in_counting_order(self._texts).to_pandas()

    @property
    def rejected(self) -> "pd.DataFrame":
        return rejections_to_table(self.review.rejections).to_pandas()

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        return {"texts": self.texts, "rejected": self.rejected}

    @property
    def notes(self) -> list[str]:
        """Each starts with `error`, `warning` or `notice`."""
        return list(map(str, self.review.findings))

    def __repr__(self) -> str:
        return self.review.render()


@command(
    CheckJob,
    Argument("corpus"),
    usual=["show", "text_column", "label_column", "group_column", "pattern", "kind", "language"],
)
def check(job: CheckJob) -> Outcome:
    """The exit status is 1 if it finds an error. A corpus with fewer than two labels passes with a
    warning, since only `nld run` and `nld train` need them.
    """
    used = (
        "corpus",
        "cluster",
        "store",
        "language",
        "parser",
        "largest_labels",
        "show",
        "keep_texts",
    )
    job.refuse_all_but(used, "nld check")
    tools, listing = job.tools.for_needs(trees=job.chosen_systems.need_trees), job.listing()

    def work(runner: Runner) -> Checked:
        corpus = open_corpus(runner, [listing], tools, largest_labels=job.largest_labels)
        texts = corpus.texts.select(_ABOUT)
        if job.keep_texts:
            texts = texts.append_column("text", _texts_or_trees(corpus))
        review = corpus.review.only_warning_of("no-labels", "one-label")
        return Checked(review, [_in_sentences(corpus, name) for name in job.show], texts)

    checked = with_runner(job.cluster, job.store, None, work)
    return Outcome(lambda: checked, partial(_show, checked))


def _show(checked: Checked) -> None:
    if checked.shown:
        click.echo("\n\n\n".join(checked.shown))
    else:
        click.echo(checked.review.render())
        checked.review.raise_errors(labels=bool(checked.review.labels))


def _texts_or_trees(corpus: Corpus) -> pa.Array:
    places = stored_rows(corpus.runner.graph, corpus.texts)
    trees = (
        "\n".join(parsed.field("tree").to_pylist()) if parsed else ""
        for parsed, _ in sentences_at(places)
    )
    return as_strings([tree or text for tree, text in zip(trees, texts_at(places), strict=True)])


def _in_sentences(corpus: Corpus, name: str) -> str:
    ids, language = corpus.texts["id"].to_pylist(), corpus.tools.code
    if name not in ids:
        reason = next((item.reason for item in corpus.review.rejections if item.id == name), None)
        raise NldError(f"{name} was not read: {reason}" if reason else unknown("id", name, ids))
    row = corpus.texts.slice(ids.index(name), 1)
    text = next(texts_at(stored_rows(corpus.runner.graph, row)))
    if not row["trees"].null_count:
        return text
    lines = respaced(text, language).split("\n")
    paragraphs = (map(str.strip, plain_sentences(line, language)) for line in lines)
    return "\n\n".join(map("\n".join, paragraphs))
