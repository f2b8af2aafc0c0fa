"""`nld run`: the main job, from the users' files to a run's folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask import __version__, files
from nld_dask.corpus import Review, rejections_to_table
from nld_dask.errors import NldError, Unavailable
from nld_dask.features.fragments import trace_table
from nld_dask.features.recipe import Recipe
from nld_dask.learn import Evaluation, Fold, make_folds, score_table
from nld_dask.learn.model import FORMAT_VERSION as MODEL_FORMAT
from nld_dask.learn.verdicts import Question, answered
from nld_dask.notes import Note
from nld_dask.parser import parser_identity, parsing_stamp
from nld_dask.pipeline.commands.intake import accepted_corpus, is_sample, listings_of
from nld_dask.pipeline.commands.suiting import suited, without_idle_parser
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job, inputs_of
from nld_dask.pipeline.progress import log, log_notes
from nld_dask.pipeline.stages.learning import (
    Experiment,
    caps_reached,
    files_in,
    plan_experiment,
    redundancy_table,
    without_costly_baselines,
)
from nld_dask.pipeline.stages.partitions import ParsedCorpus, parse_corpus
from nld_dask.pipeline.stages.prediction import (
    gather_verdicts,
    no_verdicts,
    notes_on_training_texts,
    open_model,
    plan_verdicts,
)
from nld_dask.pipeline.stages.reference import (
    accepted_reference,
    list_reference,
    notes_on_use,
    parse_reference,
)
from nld_dask.pipeline.stages.subcorpus import subcorpus_of
from nld_dask.pipeline.stages.transfer import (
    TransferTables,
    catalogues_of,
    check_transfer,
    plan_transfer,
)
from nld_dask.pipeline.storage import folder
from nld_dask.pipeline.storage.exports import csv_bytes
from nld_dask.pipeline.storage.record import (
    OWN_STORE,
    RECORD,
    checksum,
    is_intact,
    new_record,
    read_record,
)
from nld_dask.pipeline.storage.scratch import discard
from nld_dask.pipeline.storage.store import STORE_FORMAT, keep_for, read_all
from nld_dask.pipeline.unused_settings import refuse_idle_families
from nld_dask.report import MOST_LABELS
from nld_dask.report.cards import Distinctive
from nld_dask.text.names import largest_labels


def run(job: Job, out: str, store: str | None = None) -> dict[str, Any]:
    """Run a job into the folder `out`, unless nothing has changed, and return the record."""
    is_new = not files.exists(out)
    folder.check_ours(out, "run")
    job, listings = without_idle_parser(job), listings_of(job)
    refuse_idle_families(job, [*job.families_in_use, *catalogues_of(job)])
    others = list_reference(job)
    store = store and files.absolute(store)
    key = files.digest(
        (
            __version__,
            STORE_FORMAT,
            MODEL_FORMAT,
            parsing_stamp(parser_identity(job.parser)),
            store,
        ),
        (job.results_depend_on, job.families_digest, catalogues_of(job)),
        [listing.stamp for listing in (*listings, others) if listing],
    )
    folder.claim(out, "run")
    with _removed_if_refused(out, is_new) as accepted, folder.locked(out) as lock:
        earlier = read_record(out)
        if earlier and job.corpus.path is None and not earlier["sample"]:
            raise NldError(
                f"no corpus is named, and the sample's results would replace those in {out}; "
                "name the corpus, or choose another folder"
            )
        if earlier and earlier["key"] == key and is_intact(out, earlier, store):
            log.info("nothing has changed since the last run")
            return earlier

        def work(runner: Runner) -> tuple[dict[str, Any], dict[str, bytes]]:
            review, notes = accepted_corpus(runner, listings, job)
            fitting, on_families = suited(job, review.table)
            recipe = fitting.recipe(fitting.systems, fitting.redundancy)
            notes += on_families
            _refuse_if_unevaluable(review.table, job)
            check_transfer(job, review.table)
            outsiders, on_outsiders = accepted_reference(runner, others, listings, review, fitting)
            accepted.append(True)
            record = new_record(key=key, store=store, sample=is_sample(job))
            outputs = _results(
                runner, fitting, recipe, review, outsiders, notes + on_outsiders, record
            )
            if store is not None:
                keep_for(out, store, record["tables"])
            return record, outputs

        record, outputs = with_runner(job.cluster, store or files.join(out, OWN_STORE), out, work)
        record["files"] = {name: checksum(content) for name, content in outputs.items()}
        outputs[RECORD] = files.json_bytes(record)
        folder.publish(lock, outputs, (earlier or {}).get("files", ()), inputs_of(job))
    return record


@contextmanager
def _removed_if_refused(out: str, is_new: bool) -> Iterator[list[bool]]:
    """Leave no folder behind when the corpus is refused. Later, it holds work worth resuming."""
    accepted: list[bool] = []
    try:
        yield accepted
    except Unavailable:
        raise
    except NldError:
        if is_new and not accepted:
            discard(files.join(out, OWN_STORE))
            discard(out)
            files.remove_empty_folders(out)
        raise


def _evaluation(job: Job) -> Evaluation:
    if job.test is None or "test" in job.evaluation.splits:
        return job.evaluation
    return job.evaluation.model_copy(update={"splits": ("test", *job.evaluation.splits)})


def _splits(documents: pa.Table, job: Job) -> tuple[dict[str, list[Fold]], dict[str, list[Note]]]:
    """The folds of each split that has any, and the notes on every split."""
    evaluation = _evaluation(job)
    made = {str(it): make_folds(it, documents, evaluation, job.seed) for it in evaluation.splits}
    splits = {split: folds for split, (folds, _) in made.items() if folds}
    return splits, {split: notes for split, (_, notes) in made.items()}


def _refuse_if_unevaluable(texts: pa.Table, job: Job) -> None:
    """Cutting texts into pieces makes no new units, so this can be known before parsing."""
    splits, notes = _splits(texts, job)
    if job.test is not None and "test" not in splits:
        why = "; ".join(note.message for note in notes["test"])
        raise NldError(f"the test set cannot be scored ({why})")
    if not splits:
        reasons = dict.fromkeys(note.message for own in notes.values() for note in own)
        raise NldError(
            f"nothing can be evaluated ({'; '.join(reasons) or 'the job names no split'}); "
            "`nld train` and `nld predict` work without an evaluation"
        )


def _results(
    runner: Runner,
    job: Job,
    recipe: Recipe,
    review: Review,
    outsiders: pa.Table | None,
    notes: list[Note],
    record: dict[str, Any],
) -> dict[str, bytes]:
    """Do the work, and complete the record."""
    corpus = parse_corpus(runner, review.table, job.parser, job.pieces)
    reference = parse_reference(runner, outsiders, corpus, job)
    splits, by_split = _splits(corpus.documents, job)
    limits = [note.about(split) for split, own in by_split.items() for note in own]
    feasible, left_out = without_costly_baselines(job, corpus)
    limits += left_out + caps_reached(recipe, feasible.systems, corpus)
    notes = notes + corpus.notes + log_notes(limits)
    trained_on = corpus.documents["label"].take(corpus.training_rows).to_pylist()
    labels = largest_labels(trained_on, MOST_LABELS, job.transfer.reference)

    graph, question = runner.graph, Question()
    experiment = plan_experiment(graph, corpus, feasible, recipe, splits, reference)
    predicted = plan_verdicts(graph, experiment.model, corpus, question, only_unlabelled=True)
    kept = recipe.function_words
    transfer, confounds = plan_transfer(graph, job, corpus, experiment.counts, kept, labels)
    notes += log_notes(confounds)
    runner.run([*experiment.tables, *predicted, *(it.findings for it in transfer)])

    model = open_model(experiment.model)
    parts = [table.read() for table in predicted] or [no_verdicts(model, question)]
    verdicts = gather_verdicts(parts, model, corpus, review, only_unlabelled=True)
    notes += log_notes(notes_on_use(model, job) + notes_on_training_texts(verdicts))
    record |= {
        "notes": list(map(str, notes)),
        "job": job.results_depend_on,
        "recipe": recipe.model_dump(mode="json"),
        "catalogues": catalogues_of(job),
        "parsers": corpus.parsers,
        "system": job.final_system.name,
        "texts": len(review.table),
        "documents": len(corpus.documents),
        "sentences": int(corpus.sentence_offsets[-1]),
        "labels": list(model.labels),
        "question": answered(model, model.closed_set),
        "predicted": len(verdicts) - verdicts["label"].null_count,
        "rejected": len(review.rejections),
        "partitions": [
            it._asdict() | {"trees": it.trees.name, "documents": it.documents.name}
            for it in corpus.partitions
        ],
        "tables": sorted(graph.used),
    }
    return _result_files(job, review, corpus, experiment, transfer, labels, verdicts, notes, record)


def _result_files(
    job: Job,
    review: Review,
    corpus: ParsedCorpus,
    experiment: Experiment,
    transfer: Sequence[TransferTables],
    labels: list[str],
    verdicts: pa.Table,
    notes: list[Note],
    record: Mapping[str, Any],
) -> dict[str, bytes]:
    """Each file's path within the run's folder, and its content. The page details `labels`."""
    held_out, grammars = read_all(experiment.held_out), experiment.grammars.items()
    distinctive = [_distinctive(it, labels) for it in transfer]
    chains = {name: trace_table([it.read() for it in own.checkpoints]) for name, own in grammars}
    tables = {
        "scores.csv": score_table(held_out, experiment.training_sizes),
        "predictions.csv": verdicts,
        "rejected.csv": rejections_to_table(review.rejections),
        "transfer.csv": _transfer_rows(distinctive) if distinctive else None,
        "redundancy.csv": redundancy_table(experiment.redundancy),
        "chains.csv": _by_family(chains),
        "fragments.parquet": _by_family({name: it.table.read() for name, it in grammars}),
        "documents.parquet": corpus.documents,
        "held-out.parquet": held_out,
    }
    outputs = {f"model/{name}": content for name, content in files_in(experiment.model).items()}
    for name, table in tables.items():
        if table is not None:
            is_csv = name.endswith(".csv")
            outputs[name] = csv_bytes(table) if is_csv else files.parquet_bytes(table)

    log.info("writing the report")
    from nld_dask.report.run_page import RunResults, run_report  # It imports matplotlib.

    results = RunResults(
        record=record,
        notes=notes,
        documents=corpus.documents.take(corpus.training_rows),
        labels=labels,
        scores=tables["scores.csv"],
        held_out=held_out,
        verdicts=verdicts,
        rejected=tables["rejected.csv"],
        chains=tables["chains.csv"],
        redundancy=tables["redundancy.csv"],
        distinctive=distinctive,
        subcorpus=subcorpus_of(corpus, labels, record["recipe"]["function_words"], job.seed),
        topic_blind={
            system.name: all(job.family(name).topic_blind for name in system.features)
            for system in job.systems
            if system.features
        },
    )
    return outputs | run_report(results, quotes=job.report.quotes)


def _distinctive(tables: TransferTables, labels: Sequence[str]) -> Distinctive:
    rates = {row["feature"]: np.array(row["rates"]) for row in tables.rates.read().to_pylist()}
    return Distinctive(tables.name, tables.family, tables.findings.read(), labels, rates)


def _transfer_rows(families: Sequence[Distinctive]) -> pa.Table:
    """Label by label, with six significant digits, which do not depend on the order of sums."""
    rows = [
        {key: float(f"{it:.6g}") if isinstance(it, float) else it for key, it in row.items()}
        | {"family": own.name, "reading": own.family.reading(row["feature"])}
        for own in families
        for row in own.transfer.to_pylist()
    ]
    fields = list(families[0].transfer.schema)
    # Later columns follow those of the first release, which a script may take by position.
    place = families[0].transfer.column_names.index("similar") + 1
    fields[place:place] = [pa.field(name, pa.string()) for name in ("family", "reading")]
    return pa.Table.from_pylist(sorted(rows, key=lambda row: row["label"]), pa.schema(fields))


def _by_family(tables: Mapping[str, pa.Table]) -> pa.Table | None:
    named = [
        table.add_column(0, "family", pa.repeat(family, len(table)))
        for family, table in tables.items()
        if len(table)
    ]
    return pa.concat_tables(named) if named else None
