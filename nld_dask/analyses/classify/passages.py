"""Verdicts on the parts of a text: its pieces, moving windows, or its stretches by each label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.learning import Model, segments
from nld_dask.analyses.classify.learning.verdicts import Question
from nld_dask.analyses.classify.prediction import ModelSource, one_word, open_model
from nld_dask.base import files
from nld_dask.base.arrays import Ints, as_strings, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.corpus.parsing import TextRow, rows_at, text_rows
from nld_dask.corpus.partitions import ParsedCorpus, Partition
from nld_dask.corpus.reviewing import Review
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.storage.store import Table
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.reading.offsets import sentence_offsets
from nld_dask.reading.opening import decode

_WORDS_A_SECOND = 40_000
_OPENING_WORDS, _OPENING_CHARACTERS = 12, 200


class PassageCut(NamedTuple):
    """How to cut each text: into stretches by label, or into windows."""

    segments: bool = False
    step: int | None = None
    """The sentences from one window's start to the next. With none, the windows are the pieces."""


def cut_of(*, pieces: bool, step: int | None, segments: bool) -> PassageCut | None:
    """None for a verdict on each whole text."""
    if segments and (pieces or step is not None):
        raise NldError("--segments finds its own boundaries; give it without --pieces and --step")
    return PassageCut(segments, step) if segments or pieces or step else None


class GivenText(NamedTuple):
    """A text as it was parsed, beside the text as it was given."""

    id: str
    parsed: Subcorpus
    given: str | None
    """None where a file has no characters to count, as with Word or trees."""

    def offsets(self) -> Ints:
        return sentence_offsets(self.parsed.documents.texts, self.given)


def plan_passages(
    graph: Graph,
    model: ModelSource,
    corpus: ParsedCorpus,
    review: Review,
    question: Question,
    cut: PassageCut,
) -> list[Table]:
    """For each partition, a verdict for each passage of each text."""
    tables, overlap = [], 1 + 25 / (cut.step or np.inf)
    for partition, places in zip(
        corpus.partitions, rows_by_partition(graph, corpus, review), strict=True
    ):
        # Two files may clean to the same text, so a text's digest cannot stand for its file.
        given = Located(files.digest([(place.table.name, place.row) for place in places]), places)
        arguments = model, partition.trees, partition.documents, given, question, cut
        seconds = overlap * corpus.words_in(partition) / _WORDS_A_SECOND
        tables.append(
            graph.table("predict", _judge_passages, *arguments, folder="verdicts", seconds=seconds)
        )
    return tables


def rows_by_partition(
    graph: Graph, corpus: ParsedCorpus, review: Review
) -> Iterator[list[TextRow]]:
    """For each partition, where reading left its texts."""
    places = dict(zip(review.table["id"].to_pylist(), text_rows(graph, review.table), strict=True))
    for partition in corpus.partitions:
        ids = corpus.documents_in(partition)["text_id"].unique()
        yield [places[name] for name in ids.to_pylist()]


def given_texts(
    partition: Partition, about: pa.Table, places: Sequence[TextRow], kept: Sequence[str]
) -> Iterator[GivenText]:
    part = load_subcorpus(partition, about, kept)
    for rows, given in zip(_rows_by_text(about), _given(places), strict=True):
        text = part.take(rows)
        yield GivenText(text.about["text_id"][0].as_py(), text, given)


def _rows_by_text(about: pa.Table) -> list[Ints]:
    return np.split(np.arange(len(about)), np.flatnonzero(about["piece"].to_numpy() == 1)[1:])


def _given(places: Sequence[TextRow]) -> Iterator[str | None]:
    for row in rows_at(places, ["given"]):
        data = row["given"][0].as_py()
        yield None if data is None else decode(data)


def _judge_passages(
    source: ModelSource,
    trees: Table,
    documents: Table,
    places: Located[list[TextRow]],
    question: Question,
    cut: PassageCut,
) -> pa.Table:
    model, about = open_model(source), documents.read()
    partition = Partition(trees, documents, 0, len(about))
    pieces, _, numbers, _ = load_subcorpus(partition, about, model.recipe.function_words)
    firsts = [rows[0] for rows in _rows_by_text(about)]
    whole = replace(pieces, starts=pieces.starts[[*firsts, -1]])
    texts = Subcorpus(whole, about.take(firsts), numbers)
    return _verdicts(model, texts, list(_given(places.place)), question, cut)


def no_passages(model: Model, question: Question, cut: PassageCut) -> pa.Table:
    """The columns alone."""
    word = Subcorpus(one_word(), pa.table({"text_id": [""]}), np.ones(1, np.int64))
    return _verdicts(model, word, [None], question, cut)[:0]


def _verdicts(
    model: Model, texts: Subcorpus, given: Sequence[str | None], question: Question, cut: PassageCut
) -> pa.Table:
    """Each document of `texts` is a whole text."""
    documents, sentences = texts.documents, texts.documents.texts
    offsets = [
        sentence_offsets(sentences[first:stop], text)
        for (first, stop), text in zip(pairwise(documents.starts.tolist()), given, strict=True)
    ]
    starts = np.concatenate([of_text[:-1] for of_text in offsets])
    ends, doubts = np.concatenate([of_text[1:] for of_text in offsets]), {}
    if cut.segments:
        table, (firsts, stops), intervals = segments.stretches(model, documents, question)
        doubts = {"start_low": starts[intervals[:, 0]], "start_high": starts[intervals[:, 1]]}
    else:
        table, (firsts, stops) = segments.window_verdicts(model, documents, question, cut.step)
    openings = [
        " ".join(" ".join(sentences[first:stop][:_OPENING_WORDS]).split()[:_OPENING_WORDS])
        for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True)
    ]
    name = {"id": as_strings(texts.about["text_id"]).take(run_of_each(documents.starts)[firsts])}
    span = {"start": starts[firsts], "stop": ends[stops - 1]}
    verdict = {column: table[column] for column in table.column_names[1:]}
    rest = {
        **doubts,
        "first_sentence": texts.numbers[firsts],
        "last_sentence": texts.numbers[stops - 1],
        "opening": as_strings([opening[:_OPENING_CHARACTERS] for opening in openings]),
    }
    return pa.table(name | (span | verdict if cut.segments else verdict | span) | rest)
