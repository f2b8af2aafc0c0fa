"""`nld features`: one family's counts in each text, with its metadata, for R or a spreadsheet."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.export.delivery import Delivered, ExportedCorpus, deliver
from nld_dask.analyses.job import FeatureJob, out_option
from nld_dask.base.arrays import Ints, Strings, as_strings, indices_in, numbers_in, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.base.settings import Option, Output, Settings
from nld_dask.corpus.counting import Counting, StoredBand, bands_of, count
from nld_dask.corpus.induction import induce_grammars
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import ParsedCorpus, load_documents
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.exports import check_output, in_counting_order
from nld_dask.features.bands import by_document
from nld_dask.features.family import Family
from nld_dask.features.frequencies import common_features
from nld_dask.features.recipe import Pieces, Recipe, with_sizing
from nld_dask.pages.terminal import say_written
from nld_dask.syntax.needs import require_of

MOST_COLUMNS = 1000
"""A family with more features is written in long form, unless the wide one is asked for."""
_MOST_COLUMNS_ASKED = 16_000
"""A spreadsheet has little more than this."""
_CELLS_AT_ONCE = 2_000_000
_ABOUT = ("id", "label", "group", "unit", "topic", "level")
_LONG = ("feature", "value")


class FeatureSettings(Settings):
    """A job's `[feature_table]` table."""

    family: Annotated[
        str, Option("A feature family, such as constructions.", "NAME", required=True)
    ]
    form: Annotated[
        Literal["wide", "long"] | None,
        Option(
            "A column for each feature, or a row for each text and feature; "
            "by default long for over 1,000 features."
        ),
    ] = None
    min_texts: Annotated[PositiveInt, Option("Leave out the features that fewer texts have.")] = 1
    rates: Annotated[bool, Option("Give uses per 1,000 words in place of counts.")] = False


class FeatureTableJob(FeatureJob):
    corpus: ExportedCorpus = Field(default_factory=ExportedCorpus)
    out: Annotated[str | None, Output(), out_option("FILE.csv or FILE.parquet.", "FILE")] = Field(
        None, exclude=True
    )
    feature_table: FeatureSettings


@command(
    FeatureTableJob,
    Argument("corpus"),
    in_python=[Argument("corpus"), Argument("family")],
    usual=["family", "out", "rates", "form", "keep_columns", "store"],
)
def feature_table(job: FeatureTableJob) -> Outcome:
    """The table has each text's id, label, group, topic, level and length, ready for R or a
    spreadsheet. --keep-columns adds any other columns of the corpus.
    """
    check_output(job.out)
    settings = job.feature_table
    family, families = job.family(settings.family), with_sizing([settings.family], job.families)
    job.refuse_idle_families(families)
    if settings.rates and family.measures:
        raise NldError(f"{settings.family} has measures and not counts, so it has no rates")

    def work(source: Corpus) -> tuple[Delivered, str]:
        require_of(source.traits, settings.family, family.needs)
        adapted = family if source.traits.english else family.for_other_languages()
        whole = Pieces(sentences=0, max_sentences=job.pieces.cap)
        recipe = source.recipe(families | {settings.family: adapted}, whole)
        corpus = source.with_texts(in_counting_order(source.texts)).parse(whole)
        bands, features = _counted(source.runner, corpus, recipe, settings, job.seed)
        form = settings.form or ("wide" if len(features) <= MOST_COLUMNS else "long")
        if form == "wide" and len(features) > _MOST_COLUMNS_ASKED:
            raise NldError(
                f"{settings.family} has {len(features):,} features, and a wide table holds at most "
                f"{_MOST_COLUMNS_ASKED:,}; give --form long, or keep fewer with --min-texts"
            )
        parts = _parts(_about(corpus, source.texts), bands, features, family, settings, form)
        summary = f"{len(features):,} features of {len(corpus.documents):,} texts, in {form} form"
        return deliver(job.out, parts), summary

    table, summary = job.on_corpus(work, job.out, needs_trees=family.needs.trees != "none")
    return Outcome(table.for_python, partial(say_written, job.out, summary))


def _counted(
    runner: Runner, corpus: ParsedCorpus, recipe: Recipe, settings: FeatureSettings, seed: int
) -> tuple[list[StoredBand], Strings]:
    """The counts, and the features to write. A grammar is induced from all the texts."""
    graph, name, rows = runner.graph, settings.family, np.arange(len(corpus.documents))
    family = recipe.features[name]
    grammar = induce_grammars(graph, corpus, recipe, [name], rows, seed=seed).get(name)
    counting = Counting(family, grammar.table if grammar else None)
    tables = count(graph, corpus, recipe.function_words, [counting])[counting]
    bands = bands_of(corpus, {name: tables}, rows, by_sentence=False, partitions=1)
    common = common_features(partial(graph.value, "count"), name, bands, settings.min_texts)
    names = graph.table("count", _in_order, common)
    runner.run([*tables, names])
    if (family.measures or family.is_catalogue) and settings.min_texts == 1:
        # These have the same columns for every corpus, and in an order of their own.
        trees, about, *_ = corpus.partitions[0]
        first = load_documents(trees, about, recipe.function_words).take([0])
        return bands, family.count(first).features
    return bands, as_strings(names.read()["feature"])


def _in_order(features: Strings) -> pa.Table:
    return pa.table({"feature": features.sort()})


def _about(corpus: ParsedCorpus, texts: pa.Table) -> pa.Table:
    """Each text's metadata and length. A kept column gives way to our own names."""
    lengths = pa.table({"sentences": corpus.documents["sentences"], "words": _words(corpus, texts)})
    about = corpus.documents.select(_ABOUT)
    names = _distinct(list(corpus.further), [*_ABOUT, *lengths.column_names, *_LONG], "corpus")
    columns = [*about.columns, *corpus.further.values(), *lengths.columns]
    return pa.table(columns, [*_ABOUT, *names, *lengths.column_names])


def _words(corpus: ParsedCorpus, texts: pa.Table) -> Ints:
    """The words that `nld check` gives each text or, if it was cut short, those that were used."""
    documents = corpus.documents
    rows = indices_in(as_strings(documents["text_id"]), as_strings(texts["id"]))
    is_cut = numbers_in(documents["sentences_unused"]) > 0
    return np.where(is_cut, numbers_in(documents["words"]), numbers_in(texts["words"])[rows])


def _distinct(names: Sequence[str], taken: Sequence[str], prefix: str) -> list[str]:
    return [f"{prefix}:{name}" if name in taken else name for name in names]


def _parts(
    about: pa.Table,
    bands: Sequence[StoredBand],
    features: Strings,
    family: Family,
    settings: FeatureSettings,
    form: str,
) -> Iterator[pa.Table]:
    first = 0
    for band in bands:
        matrix = by_document(band, settings.family, features).sorted_indices()
        texts, first = about[first : first + matrix.shape[0]], first + matrix.shape[0]
        if settings.rates:
            words = np.maximum(texts["words"].to_numpy(), 1)
            matrix.data = matrix.data * 1000.0 / words[run_of_each(matrix.indptr)]
        is_counts = not (settings.rates or family.measures)
        matrix = matrix.astype(np.int64 if is_counts else float)
        matrix.data = matrix.data.round(6)
        if form == "long":
            yield _long(texts, matrix, features)
            continue
        names = _distinct(features.to_pylist(), texts.column_names, settings.family)
        step = _CELLS_AT_ONCE // max(len(names), 1)
        for at in range(0, len(texts), step):
            columns = [*texts[at : at + step].columns, *matrix[at : at + step].toarray("F").T]
            yield pa.table(columns, [*texts.column_names, *names])


def _long(about: pa.Table, matrix: csr_array, features: Strings) -> pa.Table:
    """A row for each text and feature. A text with none keeps a row, since rates need its words."""
    empty = np.flatnonzero(np.diff(matrix.indptr) == 0)
    places = matrix.indptr[empty]
    rows = np.insert(run_of_each(matrix.indptr), places, empty)
    columns, values = np.insert(matrix.indices, places, -1), np.insert(matrix.data, places, 0)
    added = features.take(pa.array(columns, mask=columns < 0)), values
    return pa.table([*about.take(rows).columns, *added], [*about.column_names, *_LONG])
