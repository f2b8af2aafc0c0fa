"""`nld contrast`: what one corpus, label or level uses more and less than another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import pyarrow as pa
from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.contrast.evidence import EVIDENCE
from nld_dask.analyses.contrast.examples import EXAMPLE
from nld_dask.analyses.contrast.findings import (
    QUERIES,
    Contrasts,
    MeasuresAsCounts,
    Queries,
    Tested,
    plan_findings,
    rows_of,
)
from nld_dask.analyses.contrast.question import question_of
from nld_dask.analyses.contrast.ranking import TRANSFER, Transfer, transfer_csv
from nld_dask.analyses.contrast.rates import RATES, Row
from nld_dask.analyses.contrast.tasks import CONSTRUCTIONS
from nld_dask.analyses.job import CorpusSettings, FeatureJob, OutFolder, Report
from nld_dask.analyses.results import Results
from nld_dask.base.errors import NldError, redacted
from nld_dask.base.names import natural_key
from nld_dask.base.notes import Note
from nld_dask.base.settings import Option, Settings
from nld_dask.base.wording import counted, some
from nld_dask.corpus.counting import Counting, count
from nld_dask.corpus.induction import induce_grammars
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.reading import TEST_PREFIX, Listing, list_corpus, log_rejections
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import csv_bytes
from nld_dask.engine.storage.results import ResultFolder
from nld_dask.features.family import Family
from nld_dask.features.recipe import UNKNOWN_PARSER, Pieces, with_sizing
from nld_dask.pages.provenance import name_of
from nld_dask.pages.terminal import say, say_table
from nld_dask.reading import rejections_to_table
from nld_dask.reading.options import Values
from nld_dask.syntax.needs import require_of

_USUAL_FAMILIES = (CONSTRUCTIONS, "l2sca")
_NOTES_ON_LABELS = ("absent-label", "misspelt-label", "missing-label", "spelling", "joined-writers")
_SHARED_COLUMNS = ("id", "text", "corrected", "tree", "group", "topic", "level")
_SCOPE = pa.schema({"scope": pa.string(), "shared_with": pa.string(), "peer_ratio": pa.float64()})
_RATE_COLUMNS = ("label", "feature", "rate", "rate_low", "rate_high", "count", "users", "writers")


class ContrastResults(Results):
    folder = ResultFolder(
        kind="contrast",
        record="contrast.json",
        format="nld-contrast",
        format_version=1,
        optional_files=(),
        optional_figures=("forest", "trends-*"),
    )


class ContrastSettings(Settings):
    """A job's `[contrast]` table. The test's settings are those of `[transfer]`."""

    by: Annotated[
        str,
        Option(
            "The column to compare by; the label by default. Numbers and levels give a trend.",
            "COLUMN",
        ),
    ] = "label"
    query: Annotated[
        Values,
        Option(
            "Test what `nld search` finds for this, and no catalogue; repeat for more.",
            "QUERY",
            parse=list,
        ),
    ] = ()
    family: Annotated[
        Values,
        Option(
            "The feature families to test; constructions and l2sca by default, btsg for fragments."
        ),
    ] = ()


class ContrastJob(FeatureJob):
    out: OutFolder = None
    other: CorpusSettings | None = Field(None, description="A second corpus, and how it is read.")
    contrast: ContrastSettings = Field(default_factory=ContrastSettings)
    transfer: Transfer = Field(default_factory=Transfer)
    report: Report = Field(default_factory=Report)


@command(
    ContrastJob,
    Argument("corpus"),
    Argument("other", required=False),
    results=ContrastResults,
    usual=["out", "by", "query", "family", "against", "allow_for", "where", "store"],
)
def contrast(job: ContrastJob) -> Outcome:
    """Compares CORPUS with OTHER, or else the values of one column, and trains nothing. Each
    construction and index of complexity gets a ratio with its interval, allowing for
    writers, level and topic. The folder has a page, and figures, a table and methods for a paper.
    """
    from nld_dask.analyses.contrast.page import contrast_files  # It imports matplotlib.

    ContrastResults.check(job.out)
    if job.other and job.transfer.reference is not None:
        raise NldError("the second corpus is what the first is compared with; leave out --against")
    chosen, texts = job.contrast.family, job.contrast.query
    job.refuse_idle_families([*chosen, *_USUAL_FAMILIES])
    catalogues = tuple((name, each) for name, each in job.families.items() if each.is_catalogue)
    queries = Queries(texts=texts, catalogues=catalogues, language=job.tools.code)
    needs = [job.family(name).needs for name in chosen]
    needs += [query.needs for query in queries.read(None).values()]
    tools = job.tools.for_needs(trees={need.trees for need in needs} != {"none"})
    listings = _listings(job)

    def work(runner: Runner) -> Contrasts:
        return _contrasts(job, open_corpus(runner, listings, tools), queries)

    found = with_runner(job.cluster, job.store, job.out, work)
    record = ContrastResults.folder.new_record(
        job=redacted(job.model_dump(mode="json", exclude={"cluster"})),
        parsers=found.corpus.parsers,
        notes=list(map(str, found.notes)),
    )
    schema = pa.schema([*TRANSFER, *EXAMPLE, *EVIDENCE, *_SCOPE])
    rates = pa.schema([("family", pa.string()), *map(RATES.field, _RATE_COLUMNS)])
    tables = {
        "contrast.csv": transfer_csv(found.findings, schema),
        "rates.csv": pa.Table.from_pylist([row for row in found.rates if row["label"]], rates),
        "rejected.csv": found.rejected,
    }
    outputs = {name: csv_bytes(table) for name, table in tables.items()}
    pages, paper = contrast_files(found, record, job.source, quotes=job.report.quotes)
    results = ContrastResults.of(outputs | pages, record, job.inputs, job.out)
    return Outcome(results.for_python, partial(_show, paper.table, found.findings, job.out))


def _listings(job: ContrastJob) -> list[Listing]:
    """A second corpus of the same format has the first's columns, but none of its filters."""
    further = job.contrast.by, *job.transfer.allow_for
    first = job.listing(keep_columns=(*job.corpus.keep_columns, *further))
    if job.other is None:
        return [first]
    if job.other.path is None:
        raise NldError("`[other]` needs a `path`")
    is_alike = name_of(job.other.path).partition(".")[2] == name_of(job.source).partition(".")[2]
    columns = {f"{name}_column" for name in _SHARED_COLUMNS if is_alike}
    shared = job.corpus.model_dump(include=columns) | {"keep_columns": first.options.keep_columns}
    options = CorpusSettings.model_validate(shared | job.other.model_dump(exclude_unset=True))
    return [first, list_corpus(job.other.path, options, [job.out] if job.out else [], is_test=True)]


def _contrasts(job: ContrastJob, source: Corpus, queries: Queries) -> Contrasts:
    source = _accepted(source)
    paths = [job.source, job.other.path or ""] if job.other else [job.source]
    names = [name_of(path).partition(".")[0] or name_of(path) for path in paths]
    question, notes = question_of(source.texts, job.contrast.by, job.transfer, names)
    families = _families(job, source)
    induced = with_sizing([name for name in families if name != QUERIES], job.families)
    recipe = source.recipe(induced, Pieces(sentences=0, max_sentences=job.pieces.cap))
    kept, graph = recipe.function_words, source.runner.graph
    asked = queries.read(frozenset(kept))
    for name, query in asked.items():
        require_of(source.traits, name, query.needs)
        families[QUERIES] = queries
    notes = log_notes(source.accept() + notes)
    corpus = source.parse(recipe.pieces)
    if len(corpus.parsers) > 1:
        sentence = "the trees are by different parsers, whose habits may pass for the writers'"
        if UNKNOWN_PARSER not in corpus.parsers:
            raise NldError(f"{sentence}; give all the texts unparsed")
        notes += log_notes([Note("warning", "parsers", sentence)])
    grammars = induce_grammars(graph, corpus, recipe, induced, question.rows, job.seed)
    countings = {
        name: Counting(
            MeasuresAsCounts(family=family) if family.measures else family,
            grammars[name].table if name in grammars else None,
        )
        for name, family in families.items()
    }
    counts, planned = count(graph, corpus, kept, countings.values()), {}
    for name, family in families.items():
        is_catalogue = name == QUERIES or family.is_catalogue or family.measures
        tested = Tested(name, family, counts[countings[name]], is_catalogue)
        planned[name], confounds = plan_findings(
            graph, corpus, tested, question, job.transfer, kept
        )
        notes += log_notes([note for note in confounds if note not in notes])
    source.runner.run([tables.findings for tables in planned.values()])

    findings, rates = [], []
    for name, family in families.items():
        rows, by_label = rows_of(planned[name], family, question, job.transfer.false_discovery_rate)
        rates += [row | {"family": name} for row in by_label]
        for row in rows:
            feature = row["feature"]
            reading = asked[feature].describe() if name == QUERIES else family.describe(feature)
            if job.other and row.get("example_id"):
                row["example_id"] = row["example_id"].removeprefix(TEST_PREFIX)
            findings.append(row | {"family": name, "reading": reading})
    findings.sort(key=lambda row: (row["label"] != question.whole, natural_key(row["label"])))
    if unmatched := asked.keys() - {row["feature"] for row in findings}:
        sentence = "a query has no match in the texts that are compared, and so no row"
        notes += log_notes(
            [Note("warning", "no-match", sentence, examples=some(sorted(unmatched)))]
        )
    if not findings and families.keys() - {QUERIES}:
        sentence = (
            f"nothing was tested, since a test needs a feature that {job.transfer.min_writers} "
            "independent writers or texts use (`transfer.min_writers`)"
        )
        notes += log_notes([Note("warning", "untested", sentence)])
    rejected = rejections_to_table(source.review.rejections)
    notes += corpus.notes
    return Contrasts(question, corpus, families, findings, rates, notes, rejected, frozenset(kept))


def _accepted(source: Corpus) -> Corpus:
    """The corpus, with those findings on its labels that concern more than a classifier."""
    findings = [
        note._replace(about_labels=False) if note.kind in _NOTES_ON_LABELS else note
        for note in source.review.findings
    ]
    source = replace(source, review=replace(source.review, findings=findings))
    source.accept()
    log_rejections(source.review.rejections)
    return source


def _families(job: ContrastJob, source: Corpus) -> dict[str, Family]:
    """The families that are named or, with no query, those of the usual ones that can apply."""
    traits, names = source.traits, job.contrast.family
    if not names and not job.contrast.query:
        usable = (name for name in _USUAL_FAMILIES if not job.family(name).needs.unmet_by(traits))
        names = tuple(usable) or ("btsg",)
    families = {}
    for name in names:
        require_of(traits, name, (family := job.family(name)).needs)
        families[name] = family if traits.english else family.for_other_languages()
    return families


def _show(leading: Sequence[Sequence[str]], findings: Sequence[Row], out: str | None) -> None:
    if len(leading) > 1:
        say()
        say_table(leading, left=2)
    significant = counted(sum(row["significant"] for row in findings), "significant finding")
    say()
    say(f"Wrote {out}: {significant}. Start with report.html.")
