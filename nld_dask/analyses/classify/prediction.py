"""Verdicts for new texts, from a stored model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.classify.experiment import files_in, text_starts
from nld_dask.analyses.classify.learning import Model, load_model
from nld_dask.analyses.classify.learning.model import MANIFEST, model_folder, model_from
from nld_dask.analyses.classify.learning.recognition import TRAINING_WORDS, judge, recognised
from nld_dask.analyses.classify.learning.verdicts import IN_TRAINING, ODDITY, Question, declined
from nld_dask.base import files
from nld_dask.base.arrays import Ints, as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.intake import open_corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.partitions import ParsedCorpus, load_documents
from nld_dask.corpus.reading import Listing, log_rejections
from nld_dask.corpus.reviewing import Review
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.exports import in_counting_order
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.recipe import UNKNOWN_PARSER, Recipe
from nld_dask.parser import parser_identity, plain
from nld_dask.reading import Rejection
from nld_dask.reading.records import EMPTY
from nld_dask.syntax.needs import CORRECTIONS
from nld_dask.syntax.trees import from_brackets

NOT_ENGLISH = "not English"
_WORDS_A_SECOND = 100_000

ModelSource = Located[str] | Table
"""A model as a task's argument: its folder, or the table in which a run's own task left it."""

_UNCORRECTED = f"the model reads errors, so it needs {CORRECTIONS}"


def find_model(url: str) -> Located[str]:
    """The model in a model's folder or a run's. Its manifest has a digest of its weights."""
    url = files.absolute(url)
    manifest = files.read_bytes(files.join(model_folder(url), MANIFEST))
    return Located(files.digest(manifest.hex()), url)


@lru_cache(maxsize=1)
def open_model(source: ModelSource) -> Model:
    return model_from(files_in(source)) if isinstance(source, Table) else load_model(source.place)


def parse_for(
    runner: Runner, model: Located[str], listing: Listing, parser: str | None, max_sentences: int
) -> tuple[ParsedCorpus, Review]:
    """Read and parse new texts as the model's training texts were, but whole.

    A text that can have no verdict becomes a rejection, whatever the rest of the batch is like.
    """
    runner.require("model", files.join(model_folder(model.place), MANIFEST))
    recipe = open_model(model).recipe
    parser = parser or recipe.parser
    language = plain.ENGLISH if recipe.english else plain.UNDETERMINED
    if parser is None and _takes_any_trees(recipe):  # It needs no parser.
        parser = plain.PREFIX + language
    # Whether a text suits the model's language and parser is judged text by text.
    opened = open_corpus(runner, [listing], LanguageTools(plain.ENGLISH, parser))
    review, handled = opened.review, ["rejected", "not-english"]
    unread = [item for item in review.rejections if _has_row(item)]
    if len(unread) > 1 or [item.reason for item in unread] == [EMPTY]:
        handled.append("nothing-read")
    log_notes(opened.accept(handled=handled))
    review = _without_other_parsers(review, recipe, parser)
    log_rejections(review.rejections)
    corpus = ParsedCorpus(review.table, [], [])
    if len(review.table):
        pieces = recipe.pieces.model_copy(update={"max_sentences": max_sentences})
        corpus = opened.with_texts(review.table).parse(pieces)
    if recipe.english and corpus.not_english:
        log.warning("warning: left undecided, as %s: %s", NOT_ENGLISH, some(corpus.not_english))
    return corpus, review


def _has_row(item: Rejection) -> bool:
    return item.lost != "sentence" and item.id is not None


def plan_verdicts(
    graph: Graph,
    model: ModelSource,
    corpus: ParsedCorpus,
    question: Question,
    *,
    only_unlabelled: bool = False,
) -> list[Table]:
    """For each partition, a verdict for each text."""
    wanted, tables = corpus.documents["label"].is_null().to_numpy() | (not only_unlabelled), []
    for partition in corpus.partitions:
        if len(rows := np.flatnonzero(wanted[partition.first : partition.stop])):
            arguments = model, partition.trees, partition.documents, rows, question
            seconds = corpus.words_in(partition) / _WORDS_A_SECOND
            tables.append(
                graph.table("predict", _judge_texts, *arguments, folder="verdicts", seconds=seconds)
            )
    return tables


def gather_verdicts(
    parts: Sequence[pa.Table],
    model: Model,
    corpus: ParsedCorpus,
    review: Review,
    *,
    only_unlabelled: bool = False,
) -> pa.Table:
    """The planned verdicts, with those that only the review can give, in the order of the input."""
    verdicts = pa.concat_tables(parts)
    # These columns come last, since a script may take the others by position.
    last = [TRAINING_WORDS, ODDITY]
    verdicts = verdicts.select([name for name in verdicts.column_names if name not in last] + last)
    if model.recipe.english:
        is_foreign = pc.is_in(verdicts["id"], as_strings(corpus.not_english))
        # Only its reason shows that a training text was scored whole, so that reason stays.
        is_new = pc.not_equal(verdicts["reason"], IN_TRAINING)
        verdicts = declined(verdicts, pc.and_(is_foreign, is_new), NOT_ENGLISH)
    unread = [
        rejection
        for rejection in review.rejections
        if _has_row(rejection) and (rejection.unlabelled or not only_unlabelled)
    ]
    return _as_given(verdicts, review.table, unread)


def notes_on_training_texts(verdicts: pa.Table) -> list[Note]:
    """What became of the verdicts on texts in which the model recognised its training texts."""
    rows = verdicts.filter(pc.field(TRAINING_WORDS) > 0).select(["id", "reason"]).to_pylist()
    outcomes = {
        True: "left undecided, as wholly or largely in the training texts",
        False: "reached without passages that are in the training texts",
    }
    notes = []
    for is_declined, outcome in outcomes.items():
        if ids := [row["id"] for row in rows if (row["reason"] == IN_TRAINING) == is_declined]:
            message = f"{counted(len(ids), 'verdict')} {outcome} (see `{TRAINING_WORDS}`)"
            notes.append(
                Note("warning", "training-texts", message, examples=some(dict.fromkeys(ids)))
            )
    return notes


def _as_given(verdicts: pa.Table, texts: pa.Table, unread: Sequence[Rejection]) -> pa.Table:
    """Add a row for each unread text. Files go in order of id, and a table's rows as given."""
    rows = [
        {"id": rejection.id, "decided": False, "reason": rejection.reason} for rejection in unread
    ]
    judged = texts.take(pc.index_in(as_strings(verdicts["id"]), as_strings(texts["id"])))
    sources = judged["source"].to_pylist() + [rejection.source for rejection in unread]
    lines = judged["line"].to_pylist() + [rejection.line or 0 for rejection in unread]
    verdicts = pa.concat_tables([verdicts, pa.Table.from_pylist(rows, verdicts.schema)])
    by_id = in_counting_order(pa.table({"id": verdicts["id"], "source": as_strings(sources)}))
    rank = {source: at for at, source in enumerate(dict.fromkeys(by_id["source"].to_pylist()))}
    return verdicts.take(np.lexsort((lines, [rank[source] for source in sources])))


def _without_other_parsers(review: Review, recipe: Recipe, parser: str | None) -> Review:
    """Parsers differ in their habits, and a model would take another's for the writer's.

    Likewise, a model that reads errors would take a text with no correction for a faultless one.
    """
    if _takes_any_trees(recipe):
        return review
    rows = review.table.select(["id", "source", "line", "trees", "parser", "kind"]).to_pylist()
    given = {row["parser"] for row in rows if row["trees"] is not None}
    of_trees = {name: _why_not_trees(name, recipe) for name in given}
    of_raw = _why_not_raw(recipe, parser) if review.table["trees"].null_count else None
    reasons = [
        of_raw
        if row["trees"] is None
        else _why_not_kind(row["kind"], recipe) or of_trees[row["parser"]]
        for row in rows
    ]
    if any(family.needs.corrected for family in recipe.features.values()):
        lacking = review.table["correction"].is_null().to_pylist()
        reasons = [
            _UNCORRECTED if lacks else why for why, lacks in zip(reasons, lacking, strict=True)
        ]
    lost = [
        Rejection(row["source"], row["line"], row["id"], reason)
        for row, reason in zip(rows, reasons, strict=True)
        if reason
    ]
    if lost and len(lost) == len(rows):
        raise NldError(lost[0].reason)
    if UNKNOWN_PARSER not in recipe.trees_by and given & {None, UNKNOWN_PARSER}:
        log.warning("warning: verdicts hold only if the model's parser made these trees")
    table = review.table.filter(np.array([not reason for reason in reasons], bool))
    return replace(review, table=table, rejections=review.rejections + lost)


def _takes_any_trees(recipe: Recipe) -> bool:
    """Whether a model reads only the text, and learnt from text that no other tool had spaced."""
    return not recipe.needs_trees and UNKNOWN_PARSER not in recipe.trees_by


def _why_not_kind(kind: str, recipe: Recipe) -> str | None:
    if not recipe.needs_trees or (kind == "dependencies") == recipe.dependencies:
        return None
    wanted = "dependency" if recipe.dependencies else "phrase-structure"
    return f"the model was trained on {wanted} trees, and these are of the other kind"


def _why_not_raw(recipe: Recipe, parser: str | None) -> str | None:
    if parser_identity(parser) in recipe.trees_by:
        return None
    if recipe.trees_by == (UNKNOWN_PARSER,):
        return (
            "the model was trained on ready-made trees, so it needs trees from the same parser "
            "and not raw text; to predict raw text, train on raw text or `nld parse`'s Parquet"
        )
    return (
        f"the model's training trees were made by parser {', '.join(recipe.trees_by)}, not "
        f"{parser_identity(parser)}; name that parser with --parser, or train the model again"
    )


def _why_not_trees(parser: str | None, recipe: Recipe) -> str | None:
    if UNKNOWN_PARSER in recipe.trees_by or parser in (None, UNKNOWN_PARSER, *recipe.trees_by):
        return None
    return (
        f"these trees were made by parser {parser} and the model's by "
        f"{', '.join(recipe.trees_by)}; give the raw text, or train the model again"
    )


def _judge_texts(
    source: ModelSource,
    trees: Table,
    about: Table,
    rows: Ints,
    question: Question,
) -> pa.Table:
    model, chosen = open_model(source), about.read().take(rows)
    pieces = load_documents(trees, about, model.recipe.function_words).take(rows)
    is_known = recognised(model, pieces.texts, text_starts(chosen))
    return judge(model, pieces, is_known, chosen["text_id"], question)


def one_word() -> ParsedDocuments:
    """A text from whose verdict an empty table can take its columns."""
    forest = from_brackets(["(ROOT (DT a))"])
    return ParsedDocuments(forest, np.arange(2), ["a"], frozenset(), corrected=["a"])


def no_verdicts(model: Model, question: Question) -> pa.Table:
    return judge(model, one_word(), np.zeros(1, bool), [""], question)[:0]
