"""`nld style`: a corpus in, tables of its style out."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask import files
from nld_dask.arrays import as_strings, with_column
from nld_dask.corpus import Review, rejections_to_table
from nld_dask.needs import Material
from nld_dask.notes import Note
from nld_dask.pipeline.commands.intake import reviewed, whole_texts
from nld_dask.pipeline.commands.suiting import for_corpus
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job, inputs_of
from nld_dask.pipeline.job_file import SAMPLE
from nld_dask.pipeline.progress import log_notes
from nld_dask.pipeline.stages.partitions import ParsedCorpus
from nld_dask.pipeline.stages.reading import list_corpus
from nld_dask.pipeline.stages.subcorpus import subcorpus_of
from nld_dask.pipeline.storage.exports import csv_bytes
from nld_dask.pipeline.storage.results import ResultFolder
from nld_dask.pipeline.storage.store import Table
from nld_dask.pipeline.unused_settings import refuse_unused
from nld_dask.report import MOST_LABELS
from nld_dask.report.label_names import LabelNames
from nld_dask.search.concordance import Subcorpus
from nld_dask.style.measure import Measures, left_out, measure
from nld_dask.style.summary import StyleSettings, StyleTables, summarise
from nld_dask.text.names import anonymous, largest_labels, natural_key
from nld_dask.trees import from_brackets

_FOLDER = ResultFolder(
    kind="style report",
    record="style.json",
    format="nld-style",
    format_version=3,
    optional_files=("complexity.csv", "narration.csv"),
    optional_figures=("map", "complexity", "sentence-types", "tree-shapes", "relations"),
)
_DECIMALS = 6
_WORDS_A_SECOND = 1e6


def style(
    texts: str, out: str, job: Job, settings: StyleSettings, store: str | None = None
) -> StyleTables:
    """Write a corpus's style tables to the folder `out`. Texts are not cut into pieces."""
    refuse_unused(job, "nld style")
    _FOLDER.check(out)

    def work(runner: Runner) -> tuple[Review, ParsedCorpus, StyleTables, Subcorpus]:
        review = reviewed(runner, list_corpus(texts, job.corpus), job)
        corpus = whole_texts(runner, review.table, job)
        fitting = for_corpus(job, review.table)
        measures = _measured(runner, corpus, fitting.material)
        tables = summarise(measures, _grouped(corpus.documents), settings)
        said = [*left_out(fitting.material), *tables.notes["note"].to_pylist()]
        tables = tables._replace(notes=pa.table({"note": as_strings(said)}))
        return review, corpus, tables, _subcorpus(corpus, fitting)

    review, corpus, tables, subcorpus = with_runner(job.cluster, store, out, work)
    own = [Note("notice", "style", note) for note in tables.notes["note"].to_pylist()]
    notes = review.relevant(labels=False) + corpus.notes + log_notes(own)
    tables = tables._replace(notes=pa.table({"note": as_strings([it.message for it in notes])}))
    record = _FOLDER.new_record(
        corpus=job.corpus.model_dump(mode="json"),
        settings=settings.model_dump(mode="json") | {"max_sentences": job.pieces.max_sentences},
        parsers=corpus.parsers,
    )
    named = tables._asdict() | {"rejected": rejections_to_table(review.rejections)}
    outputs = {f"{name}.csv": _csv(table) for name, table in named.items() if table.num_columns}
    outputs |= style_files(texts, job, tables, subcorpus, notes, named["rejected"], record)
    _FOLDER.publish(out, outputs, record, inputs_of(job, texts))
    return tables


def _measured(runner: Runner, corpus: ParsedCorpus, material: Material) -> list[Measures]:
    made = [
        runner.graph.tables(
            "style",
            _measure_trees,
            partition.trees,
            material,
            folders=("style", "style-rules"),
            seconds=corpus.words_in(partition) / _WORDS_A_SECOND,
        )
        for partition in corpus.partitions
    ]
    runner.run(sentences for sentences, _ in made)
    return [Measures(sentences.read(), rules.read()) for sentences, rules in made]


def _measure_trees(trees: Table, material: Material) -> tuple[pa.Table, pa.Table]:
    table = trees.read()
    measures = measure(from_brackets(table["tree"]), table["text"], table["document"], material)
    # The corpus's own numbers skip any tree that could not be read.
    return measures.sentences.append_column("sentence", table["sentence"]), measures.rules


def _grouped(documents: pa.Table) -> pa.Table:
    """Near-duplicates are no more independent than one writer's texts, so they share a group."""
    ids, units = as_strings(documents["id"]), as_strings(documents["unit"])
    group = pc.coalesce(as_strings(documents["group"]).take(pc.index_in(units, ids)), units)
    return documents.select(["id", "label", "topic", "level"]).append_column("group", group)


def _csv(table: pa.Table) -> bytes:
    return csv_bytes(pa.table(list(map(_plain, table.columns)), table.column_names))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE")  # R takes Python's True for text.
    return pc.round(column, _DECIMALS) if pa.types.is_floating(column.type) else column


def _subcorpus(corpus: ParsedCorpus, job: Job) -> Subcorpus:
    labels = largest_labels(corpus.documents["label"].drop_null().to_pylist(), MOST_LABELS)
    return subcorpus_of(corpus, labels, job.kept_words() if job.can_mask else (), job.seed)


def _with_names_numbered(
    tables: StyleTables, subcorpus: Subcorpus
) -> tuple[StyleTables, Subcorpus]:
    """Number the labels, and the texts that stand for themselves: either may be a name."""
    labels = tables.labels
    names = as_strings(pc.unique(labels["label"]))
    labelled = set(labels.filter(labels["labelled"])["label"].to_pylist())
    page_labels = LabelNames(labelled, quotes=False)
    shown = as_strings(
        [
            page_labels.of(it) if it in labelled else anonymous(at)
            for at, it in enumerate(names.to_pylist(), 1)
        ]
    )

    def renamed(table: pa.Table, name: str = "label") -> pa.Table:
        if name not in table.column_names:
            return table
        return with_column(table, name, shown.take(pc.index_in(as_strings(table[name]), names)))

    shown_tables = "labels", "narration", "outlines", "rules"
    changed = {name: renamed(getattr(tables, name)) for name in shown_tables}
    about = renamed(page_labels.in_table(subcorpus.about), "text_id")
    return tables._replace(**changed), subcorpus._replace(about=about)


def style_files(
    texts: str,
    job: Job,
    tables: StyleTables,
    subcorpus: Subcorpus,
    notes: list[Note],
    rejected: pa.Table,
    record: Mapping[str, Any],
) -> dict[str, bytes]:
    from nld_dask.report.style_page import style_report  # It imports matplotlib.

    if not job.report.quotes:
        tables, subcorpus = _with_names_numbered(tables, subcorpus)
    sampled = sorted(set(subcorpus.about["label"].drop_null().to_pylist()), key=natural_key)
    # Unlabelled texts stand for themselves, and fill whatever room the labels leave.
    rest = tables.labels.filter(pc.invert(tables.labels["labelled"]))["label"].to_pylist()
    labels = list(dict.fromkeys([*sampled, *rest]))[:MOST_LABELS]
    return style_report(
        tables,
        subcorpus,
        labels,
        notes,
        rejected,
        record,
        corpus=files.absolute(texts),
        is_sample=files.same_place(texts, SAMPLE),
        quotes=job.report.quotes,
    )
