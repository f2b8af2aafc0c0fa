"""`nld style`: a corpus in, tables of its style out."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import MaskingJob, OutFolder, Report
from nld_dask.analyses.results import Results
from nld_dask.analyses.style.measure import Measures, left_out, measure
from nld_dask.analyses.style.summary import StyleSettings, StyleTables, summarise
from nld_dask.base.arrays import as_strings
from nld_dask.base.names import largest_labels
from nld_dask.base.notes import Note
from nld_dask.base.wording import printable
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.corpus.subcorpus import subcorpus_of
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.exports import csv_bytes
from nld_dask.engine.storage.results import ResultFolder
from nld_dask.engine.storage.store import Table
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages import MOST_LABELS
from nld_dask.pages.terminal import say, say_table
from nld_dask.reading import rejections_to_table
from nld_dask.syntax.measures.sentences import SHARES
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import from_brackets

_MOST_STYLE_ROWS = 30
_SHOWN_MEASURES = {
    **dict.fromkeys(SHARES, ".1%"),
    **dict.fromkeys(("dependency_distance", "tree_depth"), ".2f"),
    "head_first": ".1%",
}
_DECIMALS = 6
_WORDS_A_SECOND = 1e6


class StyleResults(Results):
    folder = ResultFolder(
        kind="style report",
        record="style.json",
        format="nld-style",
        format_version=3,
        optional_files=("complexity.csv", "narration.csv"),
        optional_figures=("map", "complexity", "sentence-types", "tree-shapes", "relations"),
    )


class StyleJob(MaskingJob):
    out: OutFolder = None
    style: StyleSettings = Field(default_factory=StyleSettings)
    report: Report = Field(default_factory=Report)


@command(
    StyleJob,
    Argument("corpus"),
    results=StyleResults,
    usual=["out", "label_column", "group_column", "dialogue_apart", "parser", "store"],
)
def style(job: StyleJob) -> Outcome:
    """Gives sentence types, outlines, variation and tree shapes, by text and label. A text with no
    label stands for itself.
    """
    from nld_dask.analyses.style.page import style_files  # It imports matplotlib.

    settings = job.style
    StyleResults.check(job.out)

    def work(source: Corpus) -> tuple[Corpus, ParsedCorpus, StyleTables, Subcorpus]:
        corpus = source.parse_whole(job.pieces.cap)
        measures = _measured(source.runner, corpus, source.traits)
        tables = summarise(measures, _grouped(corpus.documents), settings)
        kept = source.kept_words() if source.can_mask else frozenset()
        labels = largest_labels(corpus.documents["label"].drop_null().to_pylist(), MOST_LABELS)
        return source, corpus, tables, subcorpus_of(corpus, labels, kept, job.seed)

    source, corpus, tables, subcorpus = job.on_corpus(work, job.out)
    review, said = source.review, [*left_out(source.traits), *tables.notes["note"].to_pylist()]
    notices = [Note("notice", "style", note) for note in said]
    notes = review.relevant(labels=False) + corpus.notes + log_notes(notices)
    tables = tables._replace(notes=pa.table({"note": as_strings([note.message for note in notes])}))
    record = StyleResults.folder.new_record(
        corpus=job.corpus.model_dump(mode="json", exclude={"path"}),
        settings=settings.model_dump(mode="json") | {"max_sentences": job.pieces.cap},
        parsers=corpus.parsers,
        notes=list(map(str, notes)),
    )
    named = tables._asdict() | {"rejected": rejections_to_table(review.rejections)}
    outputs = {f"{name}.csv": _csv(table) for name, table in named.items() if table.num_columns}
    outputs |= style_files(
        job.source, tables, subcorpus, notes, named["rejected"], record, quotes=job.report.quotes
    )
    results = StyleResults.of(outputs, record, job.inputs, job.out)
    return Outcome(results.for_python, partial(_show, tables, job.out))


def _show(tables: StyleTables, out: str | None) -> None:
    labels, total = tables.labels[:_MOST_STYLE_ROWS].to_pylist(), len(tables.labels)
    formats = {name: form for name, form in _SHOWN_MEASURES.items() if name in labels[0]}
    formats = formats or {"length": ".1f"}
    rows: list[tuple[str, ...]] = [("label", "voice", "sentences", *formats)]
    for row in labels:
        shares = [
            "" if row[column] is None else format(row[column], form)
            for column, form in formats.items()
        ]
        rows.append((printable(row["label"]), row["voice"], f"{row['sentences']:,}", *shares))
    say()
    say_table(rows, left=2)
    if total > len(labels):
        say(f"and {total - len(labels):,} more rows")
    say()
    say(f"Wrote {out}: {len(tables.sentences):,} sentences. Start with report.html.")


def _measured(runner: Runner, corpus: ParsedCorpus, traits: CorpusTraits) -> list[Measures]:
    made = [
        runner.graph.tables(
            "style",
            _measure_trees,
            partition.trees,
            traits,
            folders=("style", "style-rules"),
            seconds=corpus.words_in(partition) / _WORDS_A_SECOND,
        )
        for partition in corpus.partitions
    ]
    runner.run(sentences for sentences, _ in made)
    return [Measures(sentences.read(), rules.read()) for sentences, rules in made]


def _measure_trees(trees: Table, traits: CorpusTraits) -> tuple[pa.Table, pa.Table]:
    table = trees.read()
    measures = measure(from_brackets(table["tree"]), table["text"], table["document"], traits)
    # The corpus's own numbers skip any tree that could not be read.
    return measures.sentences.append_column("sentence", table["sentence"]), measures.rules


def _grouped(documents: pa.Table) -> pa.Table:
    """The documents with near-duplicates in one group, since they are not independent."""
    ids, units = as_strings(documents["id"]), as_strings(documents["unit"])
    group = pc.coalesce(as_strings(documents["group"]).take(pc.index_in(units, ids)), units)
    return documents.select(["id", "label", "topic", "level"]).append_column("group", group)


def _csv(table: pa.Table) -> bytes:
    return csv_bytes(pa.table(list(map(_plain, table.columns)), table.column_names))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE")  # R takes Python's True for text.
    return pc.round(column, _DECIMALS) if pa.types.is_floating(column.type) else column
