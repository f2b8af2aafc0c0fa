"""References: outsiders' texts, for training a final model or for adapting a trained one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.classify.experiment import model_table, text_starts
from nld_dask.analyses.classify.learning import Evidence, Model
from nld_dask.analyses.classify.learning.new_genre import adapted_to_genre
from nld_dask.analyses.classify.learning.recognition import recognised
from nld_dask.analyses.classify.prediction import open_model, parse_for
from nld_dask.base.arrays import Flags, as_strings, joined, numbered, run_of_each, with_column
from nld_dask.base.errors import NldError
from nld_dask.base.names import NONE_OF_THESE
from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.findings import not_english
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.partitions import ParsedCorpus, load_documents
from nld_dask.corpus.reading import TEST_PREFIX, Listing, log_rejections, read
from nld_dask.engine.graph import Located
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.features.bands import stacked
from nld_dask.features.family import Counts
from nld_dask.features.recipe import UNKNOWN_PARSER, Pieces
from nld_dask.reading.writer_names import label_words, namesakes_of

LEAST_WRITERS, _FEW_WRITERS = 3, 10
_PREFIX = "reference/"


def accepted_reference(
    corpus: Corpus, listings: Sequence[Listing], listing: Listing | None
) -> tuple[pa.Table | None, list[Note]]:
    """The reference's texts by outsiders, with no label and each writer as a unit; and notes."""
    if listing is None:
        return None, []
    if NONE_OF_THESE in (" ".join(label_words(label)) for label in corpus.review.labels):
        raise NldError(f"with a reference, no label may be named {NONE_OF_THESE!r}; use --rename")
    reference = open_corpus(corpus.runner, [listing], corpus.tools)
    reference.accept(role="the reference", handled=["not-english"])
    review = reference.review
    log_rejections(review.rejections)
    texts = review.table
    unwanted = {
        **_by_candidates(texts, corpus.review.labels),
        "it shares a writer or much of its text with a text of the corpus": [
            name for other in listings for name in _linked(corpus.runner, other, listing)
        ],
        "it is not English": not_english(texts.to_pydict()) if corpus.traits.english else [],
    }
    return _usable(texts, unwanted)


def _by_candidates(texts: pa.Table, labels: Sequence[str]) -> dict[str, list[str]]:
    namesakes = namesakes_of(labels, texts["label"].drop_null().unique().to_pylist())
    rows = texts.select(["id", "label"]).to_pylist()
    ids = [row["id"] for row in rows if row["label"] in namesakes]
    return {"its label is like one of the corpus's": ids}


def _usable(texts: pa.Table, unwanted: Mapping[str, Sequence[str]]) -> tuple[pa.Table, list[Note]]:
    """The texts without those that are unwanted for some reason, with each writer as a unit."""
    notes = []
    for why, ids in unwanted.items():
        is_unwanted = pc.is_in(texts["id"], as_strings(ids))
        if lost := texts.filter(is_unwanted).select(["id", "label"]).to_pylist():
            names = dict.fromkeys(
                row["label"] or row["id"].removeprefix(TEST_PREFIX) for row in lost
            )
            sentence = f"the reference loses {counted(len(lost), 'text')}, each since {why}"
            notes.append(Note("warning", "reference", sentence, examples=some(names)))
        texts = texts.filter(pc.invert(is_unwanted))
    log_notes(notes)
    texts = _by_writer(texts)
    return texts, notes + log_notes(_of_size(len(texts["unit"].unique())))


def _linked(runner: Runner, corpus: Listing, reference: Listing) -> list[str]:
    """The ids of the reference's texts that are in one unit with a text of the corpus."""
    both = read(runner, [corpus._replace(is_test=False), reference]).table
    units = both.filter(pc.invert(both["held_out"]))["unit"].unique()
    linked = both.filter(pc.and_(both["held_out"], pc.is_in(both["unit"], units)))
    return list(linked["id"].to_pylist())


def _by_writer(texts: pa.Table) -> pa.Table:
    """A label is taken for a writer, unless one label such as `others` stands for them all."""
    has_writers = pc.count_distinct(texts["label"]).as_py() > 1
    writers = pc.coalesce(texts["label"], texts["unit"]) if has_writers else texts["unit"]
    texts = with_column(texts, "unit", joined(_PREFIX, as_strings(writers)))
    return with_column(texts, "label", pa.nulls(len(texts), texts["label"].type))


def _of_size(writers: int) -> list[Note]:
    has = f"the reference has {counted(writers, 'writer')} from outside the corpus"
    if writers < LEAST_WRITERS:
        raise NldError(f"{has}, and needs at least {LEAST_WRITERS}; {_FEW_WRITERS} or more is best")
    sentence = f"{has}; with fewer than {_FEW_WRITERS}, new outsiders are decided more often"
    return [Note("warning", "reference", sentence)] * (writers < _FEW_WRITERS)


class _Strangers(NamedTuple):
    """What a model finds in the pieces of a reference that one partition holds."""

    evidence: Evidence
    markers: Counts
    is_recognised: Flags


def adapted_to_reference(
    runner: Runner, source: Located[str], listing: Listing, parser: str | None, max_sentences: int
) -> Table:
    """A trained model, adapted to the genre of some other people's texts."""
    graph, model = runner.graph, open_model(source)
    corpus, review = parse_for(runner, source, listing, parser, max_sentences)
    foreign = {"it is not English": corpus.not_english if model.recipe.english else []}
    texts, _ = _usable(review.table, _by_candidates(review.table, model.labels) | foreign)
    rows = pc.index_in(as_strings(corpus.documents["text_id"]), as_strings(texts["id"]))
    writers = texts["unit"].take(rows).to_pylist()
    parts = [
        graph.value("predict", _strangers_in, source, partition.trees, partition.documents)
        for partition in corpus.partitions
    ]
    table = graph.table("predict", _adapted, source, parts, writers, folder="models", seconds=2)
    runner.run([table])
    return table


def _strangers_in(source: Located[str], trees: Table, about: Table) -> _Strangers:
    model, documents = open_model(source), about.read()
    pieces = load_documents(trees, about, model.recipe.function_words)
    band, is_known = model.count(pieces), recognised(model, pieces.texts, text_starts(documents))
    known = np.bincount(run_of_each(pieces.starts), is_known, len(pieces))
    evidence = model.evidence(band, documents["words"].to_numpy())
    return _Strangers(evidence, model.markers(band), 2 * known >= np.diff(pieces.starts))


def _adapted(source: Located[str], parts: list[_Strangers], writers: list[str | None]) -> pa.Table:
    """The adapted model. Pieces of training texts, and those with no writer, are left out."""
    is_new = ~np.concatenate([part.is_recognised for part in parts])
    rows = np.flatnonzero(is_new & [writer is not None for writer in writers])
    names, numbers = numbered([str(writers[row]) for row in rows])
    if len(names) < LEAST_WRITERS:
        raise NldError(
            "the reference is largely made of the model's training texts; give other people's "
            "texts of the questioned genre"
        )
    columns = zip(*(part.evidence for part in parts), strict=True)
    evidence = Evidence(*(np.concatenate(column)[rows] for column in columns))
    counts = stacked([part.markers.matrix for part in parts])[rows]
    markers = Counts(parts[0].markers.features, counts)
    return model_table(adapted_to_genre(open_model(source), evidence, [markers], numbers))


def parse_reference(
    corpus: Corpus, texts: pa.Table | None, parsed: ParsedCorpus, pieces: Pieces
) -> ParsedCorpus | None:
    if texts is None:
        return None
    reference = corpus.with_texts(texts).parse(pieces)
    ours, theirs = set(parsed.parsers), set(reference.parsers)
    if not theirs <= ours and UNKNOWN_PARSER not in ours | theirs:
        raise NldError(
            "the reference's trees and the corpus's were made by different parsers, whose habits "
            "a model would take for the writers'; give both as raw text"
        )
    return reference


def notes_on_use(model: Model, *, has_reference: bool) -> list[Note]:
    """A warning where the model could not learn "none of these" from its reference."""
    sentence = (
        'the model does not give "none of these": its reference is so unlike the corpus that most '
        "outsiders of the corpus's own kind would pass for a label; give texts of the same genre, "
        "period and length"
    )
    is_unused = has_reference and not model.knows_none
    return [Note("warning", "reference", sentence)] * is_unused
