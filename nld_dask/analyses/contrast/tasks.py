"""A run's transfer stage: the features that each label over-uses and under-uses."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.contrast.contrasts import Study, study_of
from nld_dask.analyses.contrast.examples import with_examples
from nld_dask.analyses.contrast.ranking import POOLED, Transfer, replicated, transfer_tables
from nld_dask.base.arrays import Ints, as_strings, indices_in, values_in, with_column
from nld_dask.base.errors import NldError
from nld_dask.base.names import largest_labels
from nld_dask.base.notes import Note
from nld_dask.base.settings import unknown
from nld_dask.corpus.counting import Counting, FamilyTables, bands_of, count
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Family
from nld_dask.features.recipe import by_readability
from nld_dask.reading.columns import key_of
from nld_dask.syntax.needs import CorpusTraits

CONSTRUCTIONS = "constructions"
MOST_COMPARED = 200
"""Each label costs a test of every feature, so smaller ones are only pooled with the others."""
_USUAL_COLUMNS = ("level", "topic")
WORDS_A_SECOND = 1e6

NOT_AGAINST_REFERENCE = Note(
    "notice",
    "reference",
    'the reference only teaches "none of these", and transfer.csv compares the labels with each '
    "other; to compare them with a second corpus, such as native writers', use `nld contrast`",
)

_NP, _VP, _STOP = r"\(NP \)", r"\(VP \)", r"\(\. \.?\)"
_PREDICATE = rf"\(S\|<> (?:{_VP} {_STOP})?\)"
_AFTER_SUBJECT = rf"(?:{_VP}|{_VP} {_STOP}|{_PREDICATE})"
_PLAIN_SENTENCE = rf"\(S (?:{_NP} {_AFTER_SUBJECT})?\)"
_PLAIN_ENDING = rf"\(S\|<> {_NP} {_AFTER_SUBJECT}\)|{_PREDICATE}"
_AMID_ELLIPSES = r"\(\S+\|<> \(\S+ (?:UNK)?\) \(\S+\|<> \)\)"
SAYS_NOTHING = (
    rf"^(?:\(ROOT {_PLAIN_SENTENCE}\)|{_PLAIN_SENTENCE}|{_PLAIN_ENDING}|{_AMID_ELLIPSES})$"
)
"""Fragments of the plainest sentence, whose rates tell only its length, and lone labels."""


def check_transfer(settings: Transfer, texts: pa.Table) -> None:
    """Refuse a mistyped label or column before the work, and not after it."""
    labels = set(
        texts["label"].filter(pc.invert(texts["held_out"])).unique().drop_null().to_pylist()
    )
    if settings.reference not in (None, *labels):
        raise NldError(
            unknown("label in `transfer.reference`", str(settings.reference), sorted(labels))
        )
    known = [*_USUAL_COLUMNS, *settings.allow_for]
    for key, names in (("ignore", settings.ignore), ("categorical", settings.categorical)):
        if stray := [name for name in names if key_of(name) not in map(key_of, known)]:
            raise NldError(unknown(f"column in `transfer.{key}`", stray[0], known))
    for name in map(key_of, settings.allow_for):
        if name in ("label", "group"):
            raise NldError(f"`transfer.allow_for` cannot name the {name}, which every test uses")
        if name in _USUAL_COLUMNS and texts[name].null_count == len(texts):
            raise NldError(f"`transfer.allow_for` names the {name}, and no text has one")


def catalogues_of(
    families: Mapping[str, Family], traits: CorpusTraits
) -> dict[str, dict[str, Any]]:
    """The constructions that a run reports. It keeps their patterns, so that a search agrees."""
    family = families[CONSTRUCTIONS]
    is_reported = family.is_catalogue and not family.needs.unmet_by(traits)
    return {CONSTRUCTIONS: family.model_dump(mode="json")} if is_reported else {}


class Contrasted(NamedTuple):
    """The features from which a run's contrasts are drawn."""

    families: Mapping[str, Family]
    counts: FamilyTables
    """Those that the final system has counted."""
    by_sentence: bool
    catalogues: Mapping[str, Any]
    function_words: Sequence[str]


class TransferTables(NamedTuple):
    name: str
    family: Family
    findings: Table
    rates: Table
    """Each `feature` among the findings, with its `rates` in the labels that were asked for."""


def plan_transfer(
    graph: Graph,
    corpus: ParsedCorpus,
    contrasted: Contrasted,
    settings: Transfer,
    labels: Sequence[str],
    *,
    replicates: bool,
    quotes: bool,
) -> tuple[list[TransferTables], list[Note]]:
    """The named constructions and the final system's most readable family, with notes on the test.

    The findings are from all the training documents, with rates in these labels.
    """
    rows, call = corpus.training_rows, partial(graph.value, "transfer")
    trained_on = values_in(corpus.documents["label"].take(rows))
    compared = [*largest_labels(trained_on, MOST_COMPARED, settings.reference), *labels]
    study, test_rows = _study(settings, corpus, rows, compared), _test_rows(corpus)
    tested = corpus.documents["label"].take(test_rows).to_pylist()
    can_retest = tested and settings.reference in (None, *tested)
    test = _study(settings, corpus, test_rows, compared) if can_retest else None
    of_text, kept = np.full(len(corpus.documents), None), contrasted.function_words
    of_text[rows] = np.array(study.names, object)[study.labels]
    seconds, planned = study.words.sum() / WORDS_A_SECOND, []
    for name, (tables, by_sentence) in _counted(graph, corpus, contrasted).items():
        family, bands = contrasted.families[name], partial(bands_of, corpus, {name: tables})
        training = bands(rows, by_sentence=by_sentence)
        left_out = SAYS_NOTHING if family.names_fragments else None
        table, rates = transfer_tables(
            call, name, training, study, settings, labels, left_out, name == CONSTRUCTIONS
        )
        if replicates:
            table = replicated(call, table, name, bands(test_rows, by_sentence=by_sentence), test)
        if quotes:
            table = with_examples(call, table, corpus, list(of_text), training, name, family, kept)
        stored = graph.tables(
            "transfer", as_tables, table, rates, folders=("transfer", "rates"), seconds=seconds
        )
        planned.append(TransferTables(name, family, *stored))
    return planned, study.covariates.notes if planned else []


def _counted(
    graph: Graph, corpus: ParsedCorpus, contrasted: Contrasted
) -> dict[str, tuple[Sequence[Table], bool]]:
    """The tables of each family to test, and whether they have a row for each sentence."""
    families, counts, by_sentence, catalogues, kept = contrasted
    readable = by_readability({name: families[name] for name in counts if name != CONSTRUCTIONS})
    chosen = {
        name: (counts[name], by_sentence)
        for name in (CONSTRUCTIONS, *readable[:1])
        if name in counts
    }
    if catalogues and CONSTRUCTIONS not in chosen:
        (tables,) = count(graph, corpus, kept, [Counting(families[CONSTRUCTIONS])]).values()
        return {CONSTRUCTIONS: (tables, False)} | chosen
    return chosen


def _test_rows(corpus: ParsedCorpus) -> Ints:
    """The test documents that have a known label, and a writer who is not in the training side."""
    documents, trained = (
        corpus.documents,
        corpus.documents.select(["label", "unit"]).take(corpus.training_rows),
    )
    is_known_label, is_known_unit = (
        indices_in(as_strings(documents[name]), as_strings(trained[name])) >= 0
        for name in ("label", "unit")
    )
    return np.flatnonzero(documents["held_out"].to_numpy() & is_known_label & ~is_known_unit)


def _study(settings: Transfer, corpus: ParsedCorpus, rows: Ints, compared: Sequence[str]) -> Study:
    about = corpus.documents.select(["label", "unit", "words"]).take(rows)
    is_compared = pc.is_in(about["label"], as_strings(compared))
    about = with_column(about, "label", pc.if_else(is_compared, about["label"], POOLED))
    wanted = set(map(key_of, (*_USUAL_COLUMNS, *settings.allow_for)))
    wanted -= set(map(key_of, settings.ignore))
    every = {name: corpus.documents[name] for name in _USUAL_COLUMNS} | dict(corpus.further)
    columns = {name: values_in(every[name].take(rows)) for name in every if key_of(name) in wanted}
    as_names = set(map(key_of, ("topic", *settings.categorical)))
    categorical = [name for name in columns if key_of(name) in as_names]
    return study_of(about, settings.reference, columns, categorical)


def as_tables(*tables: pa.Table) -> Sequence[pa.Table]:
    return tables
