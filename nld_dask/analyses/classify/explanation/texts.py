"""`nld predict --explain`: the texts behind the first verdicts, gathered for their page."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.doubts import Accuracy
from nld_dask.analyses.classify.explanation.contributions import Explanation, explain
from nld_dask.analyses.classify.explanation.page import MOST_TEXTS, explanation_page
from nld_dask.analyses.classify.explanation.rolling import MOST_PLOTS, Mark, RollingText
from nld_dask.analyses.classify.learning import Model
from nld_dask.analyses.classify.learning.recognition import (
    recognised,
    without_sentences,
    word_counts,
)
from nld_dask.analyses.classify.learning.segments import piece_size, sentence_evidence
from nld_dask.analyses.classify.learning.verdicts import IN_TRAINING, Question, answered
from nld_dask.analyses.classify.passages import GivenText, given_texts
from nld_dask.analyses.classify.report.page import SPLITS
from nld_dask.base import files
from nld_dask.base.arrays import Ints, with_column
from nld_dask.corpus.parsing import TextRow
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.progress import log
from nld_dask.engine.storage.record import RECORD
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.passages import windows
from nld_dask.reading import plays


def write_page(
    url: str,
    model: Model,
    corpus: ParsedCorpus,
    places: Sequence[Sequence[TextRow]],
    verdicts: pa.Table,
    question: Question,
    *,
    source: str,
    quotes: bool,
) -> None:
    """Write the page to `url`. `places` says where reading left each partition's texts."""
    with_unread, verdicts = verdicts, verdicts.filter(verdicts["label"].is_valid())
    first, ids = verdicts[:MOST_TEXTS].to_pylist(), np.array(verdicts["id"].to_pylist(), object)
    wanted = dict.fromkeys([*(row["id"] for row in first), *list(dict.fromkeys(ids))[:MOST_PLOTS]])
    texts = {text.id: text for text in _texts(model, corpus, places, wanted)}
    found = [explanation(model, texts[verdict["id"]].parsed, verdict) for verdict in first]
    long = [name for name in wanted if len(texts[name].parsed.numbers) >= 2 * piece_size(model)]
    stretches = verdicts if "start_low" in verdicts.column_names else None
    plots = [
        _rolling_text(model, texts[name], question, stretches and stretches.filter(ids == name))
        for name in long[:MOST_PLOTS]
    ]
    page = explanation_page(
        found,
        model,
        plots=plots,
        verdicts=with_unread,
        source=source,
        accuracy=accuracy_of(model, source),
        long_texts=long,
        question=answered(model, question.is_closed(model)),
        precision=question.precision_for(model),
        quotes=quotes,
    )
    files.write_bytes(url, page)
    if len(found) < len(verdicts):
        log.warning("warning: %s explains only the first %d verdicts", url, len(found))


def accuracy_of(model: Model, source: str) -> Accuracy | None:
    """A run's headline figure, so that the two pages agree; else what the model itself recorded."""
    scores = files.join(source, "scores.csv")
    if files.exists(files.join(source, RECORD)) and files.exists(scores):
        rows = csv.DictReader(io.StringIO(files.read_bytes(scores).decode("utf-8-sig", "replace")))
        by_passage = {
            row.get("split"): row.get("balanced_accuracy") or ""
            for row in rows
            if row.get("system") == model.system.name
        }
        for split, method in SPLITS.items():
            # A spreadsheet may have saved the table again, with numbers in another form.
            with suppress(KeyError, ValueError):
                return Accuracy(float(by_passage[split]), method)
    if model.calibration.accuracy is None:
        return None
    return Accuracy(model.calibration.accuracy, "holding out each group or text while it trained")


def _texts(
    model: Model,
    corpus: ParsedCorpus,
    places: Sequence[Sequence[TextRow]],
    wanted: Mapping[str, None],
) -> Iterator[GivenText]:
    for partition, text_places in zip(corpus.partitions, places, strict=True):
        about = corpus.documents_in(partition)
        if not wanted.keys().isdisjoint(about["text_id"].to_pylist()):
            texts = given_texts(partition, about, text_places, model.recipe.function_words)
            yield from (text for text in texts if text.id in wanted)


def explanation(model: Model, text: Subcorpus, verdict: Mapping[str, Any]) -> Explanation:
    """Take apart a verdict on a whole text, or on a passage of it."""
    pieces, numbers = text.documents, text.numbers
    is_known = recognised(model, pieces.texts, pieces.starts[[0, -1]])
    if "first_sentence" in verdict:
        ends = np.searchsorted(text.numbers, [verdict["first_sentence"], verdict["last_sentence"]])
        first, stop = int(ends[0]), int(ends[1]) + 1
        pieces = windows(np.array([first, stop]), model.recipe.pieces.sentences).of(text.documents)
        numbers, is_known = numbers[first:stop], is_known[first:stop]
    if verdict["reason"] != IN_TRAINING:
        (pieces, _), numbers = without_sentences(pieces, is_known), numbers[~is_known]
    about = text.about.take(np.zeros(len(pieces), int))
    text = Subcorpus(pieces, with_column(about, "words", pa.array(word_counts(pieces))), numbers)
    # For a stretch by none of the labels, it is the nearest that is weighed against the next.
    return explain(model, text, {**verdict, "label": verdict.get("nearest", verdict["label"])})


def _rolling_text(
    model: Model, text: GivenText, question: Question, stretches: pa.Table | None
) -> RollingText:
    offsets = text.offsets()
    documents = replace(text.parsed.documents, starts=np.array([0, len(offsets) - 1]))
    evidence = sentence_evidence(model, documents, question)
    evidence.scores[recognised(model, documents.texts, documents.starts)] = 0
    return RollingText(
        name=text.id,
        sentences=documents.texts,
        numbers=text.parsed.numbers,
        offsets=offsets,
        evidence=evidence,
        window=piece_size(model),
        stretches=stretches.to_pylist() if stretches else [],
        marks=list(_marks(text.given or "", offsets)),
    )


def _marks(given: str, offsets: Ints) -> Iterator[Mark]:
    """The divisions of a play in which any sentence starts."""
    for division in plays.divisions(given):
        first, stop = np.searchsorted(offsets[:-1], [division.start, division.stop]).tolist()
        if first < stop:
            yield Mark(division.kind, division.name, first, stop)
