"""`nld features`: one family's counts in each text, with its metadata, for R or a spreadsheet."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt
from scipy.sparse import csr_array

from nld_dask.arrays import Ints, Strings, as_strings, indices_in, numbers_in, run_of_each
from nld_dask.errors import NldError
from nld_dask.features.constructions import Constructions
from nld_dask.features.family import Family
from nld_dask.features.recipe import FAMILIES, Recipe
from nld_dask.learn.bands import by_document
from nld_dask.learn.weighting import common_features
from nld_dask.pipeline.commands.intake import reviewed, whole_texts
from nld_dask.pipeline.commands.suiting import reading_only, suited
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.stages.counting import Counting, StoredBand, bands_of, count
from nld_dask.pipeline.stages.induction import induce_grammars
from nld_dask.pipeline.stages.partitions import ParsedCorpus, load_documents
from nld_dask.pipeline.stages.reading import list_corpus
from nld_dask.pipeline.storage.exports import check_output, export_tables, in_counting_order
from nld_dask.pipeline.unused_settings import refuse_idle_families, refuse_unused
from nld_dask.settings import Settings, unknown

Result = TypeVar("Result")

MOST_COLUMNS = 1000
"""A family with more features is written in long form, unless the wide one is asked for."""
_MOST_COLUMNS_ASKED = 16_000
"""A spreadsheet has little more than this."""
_CELLS_AT_ONCE = 2_000_000
_ABOUT = ("id", "label", "group", "unit", "topic", "level")
_LONG = ("feature", "value")


class FeatureSettings(Settings):
    family: str
    form: Literal["wide", "long"] | None = None
    """A column for each feature, or a row for each text and feature. By default, what fits."""
    min_texts: PositiveInt = 1
    """Features that fewer texts have are left out."""
    rates: bool = False
    """Whether counts are given per 1,000 words."""


class FeatureTable(NamedTuple):
    texts: int
    features: int
    form: str
    parts: Iterator[pa.Table]
    """The rows, a few texts at a time. They can be read only while the store is open."""


def write_features(
    texts: str, out: str, job: Job, settings: FeatureSettings, store: str | None = None
) -> FeatureTable:
    check_output(out)

    def write(table: FeatureTable) -> FeatureTable:
        export_tables(out, table.parts)
        return table

    return with_features(texts, job, settings, store, write, out)


def with_features(
    texts: str,
    job: Job,
    settings: FeatureSettings,
    store: str | None,
    use: Callable[[FeatureTable], Result],
    out: str | None = None,
) -> Result:
    """Count a family in whole texts, and hand the table to `use`."""
    refuse_unused(job, "nld features")
    if settings.family not in (known := FAMILIES | job.features):
        raise NldError(unknown("feature family", settings.family, known))
    job = reading_only(job, {settings.family: 1})
    refuse_idle_families(job)
    family = job.family(settings.family)
    if settings.rates and family.measures:
        raise NldError(f"{settings.family} has measures and not counts, so it has no rates")

    def work(runner: Runner) -> Result:
        review = reviewed(runner, list_corpus(texts, job.corpus, [out] if out else []), job)
        fitting, _ = suited(job, review.table)
        recipe = fitting.recipe(fitting.systems)
        corpus = whole_texts(runner, in_counting_order(review.table), fitting)
        bands, features = _counted(runner, corpus, recipe, settings, job.seed)
        form = settings.form or ("wide" if len(features) <= MOST_COLUMNS else "long")
        if form == "wide" and len(features) > _MOST_COLUMNS_ASKED:
            raise NldError(
                f"{settings.family} has {len(features):,} features, and a wide table holds at most "
                f"{_MOST_COLUMNS_ASKED:,}; give --form long, or keep fewer with --min-texts"
            )
        parts = _parts(_about(corpus, review.table), bands, features, family, settings, form)
        return use(FeatureTable(len(corpus.documents), len(features), form, parts))

    return with_runner(job.cluster, store, out, work)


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
    if (family.measures or isinstance(family, Constructions)) and settings.min_texts == 1:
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
        own, first = about[first : first + matrix.shape[0]], first + matrix.shape[0]
        if settings.rates:
            words = np.maximum(own["words"].to_numpy(), 1)
            matrix.data = matrix.data * 1000.0 / words[run_of_each(matrix.indptr)]
        is_counts = not (settings.rates or family.measures)
        matrix = matrix.astype(np.int64 if is_counts else float)
        matrix.data = matrix.data.round(6)
        if form == "long":
            yield _long(own, matrix, features)
            continue
        names = _distinct(features.to_pylist(), own.column_names, settings.family)
        step = _CELLS_AT_ONCE // max(len(names), 1)
        for at in range(0, len(own), step):
            columns = [*own[at : at + step].columns, *matrix[at : at + step].toarray("F").T]
            yield pa.table(columns, [*own.column_names, *names])


def _long(about: pa.Table, matrix: csr_array, features: Strings) -> pa.Table:
    """A text with no feature keeps a row, since a rate needs the words of every text."""
    empty = np.flatnonzero(np.diff(matrix.indptr) == 0)
    places = matrix.indptr[empty]
    rows = np.insert(run_of_each(matrix.indptr), places, empty)
    columns, values = np.insert(matrix.indices, places, -1), np.insert(matrix.data, places, 0)
    added = features.take(pa.array(columns, mask=columns < 0)), values
    return pa.table([*about.take(rows).columns, *added], [*about.column_names, *_LONG])
