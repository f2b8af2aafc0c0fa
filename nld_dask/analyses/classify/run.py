"""`nld run`: the main job, from the users' files to a run's folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask import __version__
from nld_dask.analyses.classify.dealing import dealt_folds
from nld_dask.analyses.classify.experiment import (
    Experiment,
    Training,
    caps_reached,
    files_in,
    plan_experiment,
    redundancy_table,
    without_costly_baselines,
)
from nld_dask.analyses.classify.learning import Evaluation, Fold
from nld_dask.analyses.classify.learning.verdicts import Question, answered
from nld_dask.analyses.classify.prediction import (
    gather_verdicts,
    no_verdicts,
    notes_on_training_texts,
    open_model,
    plan_verdicts,
)
from nld_dask.analyses.classify.reference import notes_on_use, parse_reference
from nld_dask.analyses.classify.settings import RunJob
from nld_dask.analyses.classify.stored_run import Run
from nld_dask.analyses.classify.summary import show_run
from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.classify.training_corpus import TrainingCorpus, list_training_files
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.contrast.ranking import transfer_csv
from nld_dask.analyses.contrast.tasks import (
    NOT_AGAINST_REFERENCE,
    Contrasted,
    TransferTables,
    catalogues_of,
    check_transfer,
    plan_transfer,
)
from nld_dask.base import files
from nld_dask.base.arrays import values_in
from nld_dask.base.errors import NldError, Unavailable, redacted
from nld_dask.base.names import largest_labels
from nld_dask.base.notes import Note
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.corpus.reviewing import Review
from nld_dask.corpus.subcorpus import subcorpus_of
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.exports import csv_bytes
from nld_dask.engine.storage.record import (
    OWN_STORE,
    RECORD,
    checksum,
    is_intact,
    new_record,
    read_record,
)
from nld_dask.engine.storage.scratch import discard
from nld_dask.engine.storage.store import STORE_FORMAT, keep_for, read_all
from nld_dask.features.fragments import trace_table
from nld_dask.features.recipe import Recipe
from nld_dask.pages import MOST_LABELS
from nld_dask.pages.cards import Distinctive
from nld_dask.parser import parser_identity, parsing_stamp
from nld_dask.reading import read_text, rejections_to_table
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import function_words


@command(
    RunJob,
    Argument("corpus", required=False),
    usual=[
        "out",
        "label_column",
        "group_column",
        "test",
        "reference",
        "closed_set",
        "parser",
        "workers",
    ],
)
def run(job: RunJob) -> Outcome:
    """CORPUS is a table with a text and a label in each row, a folder with a folder for each label,
    or files with names such as Austen_Emma.txt. With none here or in the job, the bundled sample
    of model-written essays is used.

    Running it again into the same folder parses only what is new, and a run that fails leaves the
    last results in place.
    """
    record = _run(job, job.out, job.store and files.absolute(job.store))
    return Outcome(partial(Run, job.out, job.store), partial(show_run, record, job.out))


def _run(job: RunJob, out: str, store: str | None) -> dict[str, Any]:
    """Run a job into the folder `out`, unless nothing has changed, and return the record."""
    is_new = not files.exists(out)
    folder.check_ours(out, "run")
    chosen, sources = job.chosen_systems, list_training_files(job, job.transfer.allow_for)
    tools = job.tools.for_needs(trees=chosen.need_trees)
    catalogues = catalogues_of(job.families, CorpusTraits(tools.parser_gives, tools.is_english))
    job.refuse_idle_families([*chosen.in_use, *catalogues])
    key = files.digest(
        (__version__, STORE_FORMAT, parsing_stamp(parser_identity(tools.parser)), store),
        (_recorded_job(job, tools, chosen), catalogues, sources.stamps),
        # A job does not show its families' defaults, nor the words in its list.
        {name: job.family(name).model_dump(mode="json") for name in chosen.in_use},
        read_text(job.function_words) if job.function_words else sorted(function_words()),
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
            opened = sources.open(runner, tools, chosen)
            recipe = opened.corpus.recipe(opened.systems.to_count(), job.pieces.cut)
            _refuse_if_unevaluable(runner, opened.corpus.texts, job)
            check_transfer(job.transfer, opened.corpus.texts)
            accepted.append(True)
            record = new_record(key=key, store=store, sample=sources.is_sample)
            outputs = _results(job, opened, recipe, record)
            if store is not None:
                keep_for(out, store, record["tables"])
            return record, outputs

        record, outputs = with_runner(job.cluster, store or files.join(out, OWN_STORE), out, work)
        record["files"] = {name: checksum(content) for name, content in outputs.items()}
        outputs[RECORD] = files.json_bytes(record)
        folder.publish(lock, outputs, (earlier or {}).get("files", ()), job.inputs)
    return record


def _recorded_job(job: RunJob, tools: LanguageTools, systems: Systems) -> dict[str, Any]:
    """The settings as they were used. The cluster's change no result, and may hold secrets."""
    used = {
        "language": tools.language or tools.code,
        "parser": tools.parser,
        "pieces": job.pieces.cut.model_dump(),
        "systems": [system.model_dump(mode="json") for system in systems.every],
    }
    return dict(redacted(job.model_dump(mode="json", exclude={"cluster"}) | used))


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


def _evaluation(job: RunJob) -> Evaluation:
    if job.test is None or "test" in job.evaluation.splits:
        return job.evaluation
    return job.evaluation.model_copy(update={"splits": ("test", *job.evaluation.splits)})


def _splits(
    runner: Runner, documents: pa.Table, job: RunJob
) -> tuple[dict[str, list[Fold]], dict[str, list[Note]]]:
    """The folds of each split that has any, and the notes on every split."""
    evaluation = _evaluation(job)
    made = {
        str(split): dealt_folds(runner, split, documents, evaluation, job.seed)
        for split in evaluation.splits
    }
    splits = {split: folds for split, (folds, _) in made.items() if folds}
    return splits, {split: notes for split, (_, notes) in made.items()}


def _refuse_if_unevaluable(runner: Runner, texts: pa.Table, job: RunJob) -> None:
    """Refuse a corpus that has too few units to evaluate.

    Cutting texts into pieces makes no new units, so this can be known before parsing.
    """
    splits, notes = _splits(runner, texts, job)
    if job.test is not None and "test" not in splits:
        why = "; ".join(note.message for note in notes["test"])
        raise NldError(f"the test set cannot be scored ({why})")
    if not splits:
        reasons = dict.fromkeys(note.message for of_split in notes.values() for note in of_split)
        raise NldError(
            f"nothing can be evaluated ({'; '.join(reasons) or 'the job names no split'}); "
            "if the labels are misread, give them with --pattern or --label-column; "
            "`nld train` and `nld predict` work without an evaluation"
        )


def _results(
    job: RunJob, opened: TrainingCorpus, recipe: Recipe, record: dict[str, Any]
) -> dict[str, bytes]:
    """Do the work, and complete the record."""
    source, systems, outsiders, notes = opened
    runner, review, corpus = source.runner, source.review, source.parse(recipe.pieces)
    reference = parse_reference(source, outsiders, corpus, recipe.pieces)
    splits, by_split = _splits(runner, corpus.documents, job)
    limits = [note.about(split) for split, of_split in by_split.items() for note in of_split]
    feasible, left_out = without_costly_baselines(systems, corpus)
    limits += left_out + caps_reached(recipe, feasible.every, corpus)
    notes = notes + corpus.notes + log_notes(limits)
    trained_on = values_in(corpus.documents["label"].take(corpus.training_rows))
    labels = largest_labels(trained_on, MOST_LABELS, job.transfer.reference)

    graph, question = runner.graph, Question()
    training = Training(job.seed, job.evaluation.precision, bool(job.closed_set))
    experiment = plan_experiment(graph, corpus, feasible, recipe, training, splits, reference)
    predicted = plan_verdicts(graph, experiment.model, corpus, question, only_unlabelled=True)
    catalogues = catalogues_of(job.families, source.traits)
    contrasted = Contrasted(
        systems.families, experiment.counts, systems.final.votes, catalogues, recipe.function_words
    )
    transfer, confounds = plan_transfer(
        graph,
        corpus,
        contrasted,
        job.transfer,
        labels,
        replicates=job.test is not None,
        quotes=job.report.quotes,
    )
    notes += log_notes(confounds + [NOT_AGAINST_REFERENCE] * (reference is not None))
    runner.run([*experiment.tables, *predicted, *(family.findings for family in transfer)])

    model = open_model(experiment.model)
    parts = [table.read() for table in predicted] or [no_verdicts(model, question)]
    verdicts = gather_verdicts(parts, model, corpus, review, only_unlabelled=True)
    notes += log_notes(notes_on_use(model, has_reference=reference is not None))
    notes += log_notes(notes_on_training_texts(verdicts))
    record |= {
        "notes": list(map(str, notes)),
        "job": _recorded_job(job, source.tools, systems),
        "recipe": recipe.model_dump(mode="json"),
        "catalogues": catalogues,
        "parsers": corpus.parsers,
        "processors": runner.processors,
        "system": systems.final.name,
        "texts": len(review.table),
        "documents": len(corpus.documents),
        "sentences": int(corpus.sentence_offsets[-1]),
        "labels": list(model.labels),
        "question": answered(model, model.closed_set),
        "predicted": len(verdicts) - verdicts["label"].null_count,
        "rejected": len(review.rejections),
        "partitions": [
            partition._asdict()
            | {"trees": partition.trees.name, "documents": partition.documents.name}
            for partition in corpus.partitions
        ],
        "tables": sorted(graph.used),
    }
    return _result_files(
        job, systems, review, corpus, experiment, transfer, labels, verdicts, notes, record
    )


def _result_files(
    job: RunJob,
    systems: Systems,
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
    distinctive = [_distinctive(tables, labels) for tables in transfer]
    chains = {
        name: trace_table([table.read() for table in grammar.checkpoints])
        for name, grammar in grammars
    }
    tables = {
        "scores.csv": experiment.scores.read(),
        "predictions.csv": verdicts,
        "rejected.csv": rejections_to_table(review.rejections),
        "transfer.csv": _transfer_rows(distinctive) if distinctive else None,
        "redundancy.csv": redundancy_table(experiment.redundancy),
        "chains.csv": _by_family(chains),
        "fragments.parquet": _by_family({name: grammar.table.read() for name, grammar in grammars}),
        "documents.parquet": corpus.documents,
        "held-out.parquet": held_out,
    }
    outputs = {f"model/{name}": content for name, content in files_in(experiment.model).items()}
    for name, table in tables.items():
        if table is not None:
            is_csv = name.endswith(".csv")
            outputs[name] = csv_bytes(table) if is_csv else files.parquet_bytes(table)

    log.info("writing the report")
    # The page is slow to import.
    from nld_dask.analyses.classify.report.page import RunResults, run_report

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
            system.name: all(systems.families[name].topic_blind for name in system.features)
            for system in systems.every
            if system.features
        },
    )
    return outputs | run_report(results, quotes=job.report.quotes)


def _distinctive(tables: TransferTables, labels: Sequence[str]) -> Distinctive:
    rates = {row["feature"]: np.array(row["rates"]) for row in tables.rates.read().to_pylist()}
    return Distinctive(tables.name, tables.family, tables.findings.read(), labels, rates)


def _transfer_rows(families: Sequence[Distinctive]) -> pa.Table:
    rows = [
        row
        | {"family": found.name, "reading": found.family.describe(row["feature"])}
        | {"feature": found.family.written(row["feature"])}
        for found in families
        for row in found.transfer.to_pylist()
    ]
    return transfer_csv(sorted(rows, key=lambda row: row["label"]), families[0].transfer.schema)


def _by_family(tables: Mapping[str, pa.Table]) -> pa.Table | None:
    named = [
        table.add_column(0, "family", pa.repeat(family, len(table)))
        for family, table in tables.items()
        if len(table)
    ]
    return pa.concat_tables(named) if named else None
