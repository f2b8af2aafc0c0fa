"""A corpus as an object, which is read once and can be given to any command."""

import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import pandas as pd

from nld_dask.analyses.command import OpenCorpus, as_path
from nld_dask.analyses.export.features import feature_table
from nld_dask.analyses.export.parse import parse_corpus
from nld_dask.analyses.tools.check import Checked, check
from nld_dask.base import files
from nld_dask.corpus.reading import log_rejections
from nld_dask.engine.progress import log_notes


class Corpus(OpenCorpus):
    """A corpus that has been listed, read and reviewed, with the store that keeps its trees."""

    def __init__(self, source: Any, settings: dict[str, Any]) -> None:
        temporary_files = ExitStack()
        weakref.finalize(self, temporary_files.close)
        store = settings.get("store") or temporary_files.enter_context(files.temporary_folder())
        path = files.absolute(as_path("corpus", source, temporary_files))
        self.keywords = settings | {"corpus": path, "store": store}
        self._checked: Checked = check(**self.keywords)
        self._checked.review.raise_errors(labels=False)

    @property
    def texts(self) -> pd.DataFrame:
        """A row for each text, with its label, group, unit and length."""
        return self._checked.texts

    @property
    def notes(self) -> list[str]:
        return self._checked.notes

    def parse(self) -> "ParsedTexts":
        return ParsedTexts(self, parse_corpus(self))

    def __repr__(self) -> str:
        return f"<Corpus of {repr(self._checked).splitlines()[0]}>"


class ParsedTexts(OpenCorpus):
    """A corpus whose trees are in its store."""

    def __init__(self, corpus: Corpus, sentences: pd.DataFrame) -> None:
        self.corpus, self.keywords, self.sentences = corpus, corpus.keywords, sentences

    def count(self, families: Iterable[str], **settings: Any) -> dict[str, pd.DataFrame]:
        """The table of `nld features` for each of some families."""
        return {family: feature_table(self, family, **settings) for family in families}


def open_corpus(corpus: Any, **settings: Any) -> Corpus:
    """Read and review a path, a DataFrame or a list of texts. The settings are `nld check`'s.

    Without a `store`, its trees are kept in a temporary one for as long as the object lives.
    """
    return Corpus(corpus, settings)


def read_corpus(corpus: Any, **options: Any) -> pd.DataFrame:
    """A row for each document. Keep each `unit` on one side of a split, as `GroupKFold` does.

    The options are those of a job's `[corpus]` table. For a parsed corpus, `text` holds the trees.
    """
    checked: Checked = check(corpus, keep_texts=True, **{"workers": 1} | options)
    review = checked.review.without("not-english")
    review.raise_errors(labels=False)
    log_notes(review.relevant(labels=False))
    log_rejections(review.rejections)
    return checked.texts.drop(columns="words")
