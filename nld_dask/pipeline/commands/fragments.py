"""`nld fragments`: the grammar of a treebank, or of any corpus."""

from collections.abc import Sequence

import pyarrow as pa

from nld_dask import files
from nld_dask.corpus import Rejection, Source
from nld_dask.corpus.findings import of_rejections
from nld_dask.corpus.storage import READ_ERRORS, Opener, UnreachableError, plain_text, reason_of
from nld_dask.errors import NldError
from nld_dask.features.fragments import BayesianGrammar, FragmentFamily, View
from nld_dask.pipeline.commands.parse import reviewed, whole_texts
from nld_dask.pipeline.execution.runner import Runner, open_runner
from nld_dask.pipeline.execution.task import Task
from nld_dask.pipeline.settings.job import Job
from nld_dask.pipeline.settings.recipe import kept_words
from nld_dask.pipeline.stages.grammars import write_viewed
from nld_dask.pipeline.stages.induction import (
    TrainingTrees,
    gathering,
    induce,
    plan_induction,
    trace_table,
)
from nld_dask.pipeline.stages.partitions import warn_of_compiling
from nld_dask.pipeline.stages.reading import Listing, list_corpus, log_rejections, require_corpus
from nld_dask.pipeline.storage.exports import check_output, export, export_table
from nld_dask.trees import read_treebank, to_brackets


def extract_fragments(
    source: str, out: str, job: Job, store: str | None, trace: str | None
) -> tuple[int, int]:
    """Write the grammar of the job's family `fragments`. Returns how many trees and fragments."""
    family = job.family("fragments")
    assert isinstance(family, FragmentFamily)
    outputs = [out, trace] if trace else [out]
    for output in outputs:
        check_output(output, source)
    kept = sorted(kept_words(job)) if family.mask else []
    listing = list_corpus(source, job.corpus, outputs)
    with open_runner(job.cluster, store, out) as runner:
        if _is_plain_treebank(listing):
            trees = _treebank_trees(runner, listing, family.view, kept)
        else:
            corpus = whole_texts(runner, reviewed(runner, listing, job).table, job)
            tables = [partition.trees for partition in corpus.partitions]
            table = runner.store.table(
                "training", list(map(runner.store.name, tables)), family.view, kept
            )
            parts = [(it, None) for it in tables]
            runner.run("select", [Task(write_viewed, table, (parts, family.view, kept), 1)])
            trees = TrainingTrees(table, int(corpus.sentence_offsets()[-1]))
        induction = plan_induction(runner.store, family, trees, job.seed)
        induce(runner, [induction])
        tables = induction.parts
        if isinstance(family, BayesianGrammar) and family.chains > 1:
            runner.run("gather", [task := gathering(runner.store, induction)])
            tables = [task.output]
        fragments = export(out, map(files.read_table, tables), ["fragment", "count"])
        if trace is not None:
            export_table(trace, trace_table(induction.checkpoints))
        return trees.trees, fragments


def _is_plain_treebank(listing: Listing) -> bool:
    """Whether every tree is wanted, so that none needs to be made a sentence of a document."""
    chooses = listing.options.labels or listing.options.where
    return not chooses and all(source.file.format.kind == "trees" for source in listing.sources)


def _treebank_trees(
    runner: Runner, listing: Listing, view: View, kept: Sequence[str]
) -> TrainingTrees:
    warn_of_compiling()
    summary = runner.store.table("training", listing.stamp, view, kept, suffix=".json")
    table = runner.store.table("training", listing.stamp, view, kept)
    require_corpus(runner, listing)
    runner.run("read", [Task(_read_treebanks, summary, (table, listing.sources, view, kept), 1)])
    trees, lost = files.read_json(summary)
    rejections = [Rejection(*rejection) for rejection in lost]
    read = {"id": [""] * (len(listing.sources) if trees else 0), "trees": [trees]}
    for finding in of_rejections(read, rejections, listing.options.max_rejected):
        if finding.severity == "error":
            raise NldError(finding.message)
    log_rejections(rejections)
    return TrainingTrees(table, trees)


def _read_treebanks(
    output: str, table: str, sources: Sequence[Source], view: View, kept: Sequence[str]
) -> None:
    trees, lost = [], []
    for source in sources:
        try:
            with Opener() as opener:
                treebank = read_treebank(plain_text(opener.read(source.file)))
        except UnreachableError:
            raise
        except (NldError, *READ_ERRORS) as error:
            lost.append(Rejection(source.name, None, source.id, reason_of(error)))
            continue
        trees.append(to_brackets(view.of(treebank.forest, frozenset(kept))))
        lost += [
            Rejection(source.name, it.line, source.id, it.reason, "sentence")
            for it in treebank.problems
        ]
        if not treebank.problems and not len(treebank.forest):
            lost.append(Rejection(source.name, None, source.id, "empty: it has no trees"))
    files.write_table(table, pa.table({"tree": pa.chunked_array(trees, pa.large_string())}))
    files.write_json(output, [sum(map(len, trees)), lost])
