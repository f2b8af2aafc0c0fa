"""`nld predict`: verdicts for new texts, and a page of their evidence."""

import pyarrow as pa

from nld_dask.errors import NldError
from nld_dask.features.recipe import Recipe
from nld_dask.learn import Model
from nld_dask.learn.verdicts import Question, answered
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.progress import log, log_notes
from nld_dask.pipeline.stages.passages import (
    PassageCut,
    no_passages,
    plan_passages,
    rows_by_partition,
)
from nld_dask.pipeline.stages.prediction import (
    find_model,
    gather_verdicts,
    no_verdicts,
    notes_on_training_texts,
    open_model,
    parse_for,
    plan_verdicts,
)
from nld_dask.pipeline.storage.exports import check_output
from nld_dask.pipeline.unused_settings import refuse_unused


def predict(
    url: str,
    texts: str,
    job: Job,
    store: str | None,
    *,
    cut: PassageCut | None,
    precision: float | None,
    explain: str | None,
    out: str = "-",
) -> pa.Table:
    """`out` is where the caller will put the verdicts, and so is no part of the texts."""
    check_output(out)
    source = find_model(url)
    model = open_model(source)
    _check_settings(job, model.recipe)
    _check_step(cut and cut.step, model.recipe.pieces.sentences)
    if precision is None and "evaluation.precision" in job.given:
        precision = job.evaluation.precision
    if explain is not None:
        _check_page(explain, model)
    question = Question(precision, job.closed_set)
    sentence = answered(model, question.is_closed(model))

    def work(runner: Runner) -> pa.Table:
        graph, outputs, has_offsets = runner.graph, [out, explain or out], bool(cut or explain)
        corpus, review = parse_for(runner, source, texts, job, outputs, keep_given=has_offsets)
        if cut is None:
            tables = plan_verdicts(graph, source, corpus, question)
        else:
            tables = plan_passages(graph, source, corpus, review, question, cut)
        runner.run(tables)
        parts = [table.read() for table in tables]
        if not parts:
            parts = [no_passages(model, question, cut) if cut else no_verdicts(model, question)]
        verdicts = gather_verdicts(parts, model, corpus, review)
        if explain is not None:
            from nld_dask.pipeline.commands.explain import write_page  # It is slow to import.

            places = list(rows_by_partition(graph, corpus, review))
            write_page(
                explain,
                model,
                corpus,
                places,
                verdicts,
                question,
                source=url,
                quotes=job.report.quotes,
            )
        return verdicts

    verdicts = with_runner(job.cluster, store, out, work)
    log_notes(notes_on_training_texts(verdicts))
    if model.fingerprints is None:
        log.warning(
            "warning: this model has no fingerprints, so it cannot tell if a text is one of its "
            "training texts or quotes one; train it again to have that checked"
        )
    if model.outsiders is None and not question.is_closed(model):
        log.warning("warning: %s", sentence)
    else:
        log.info("%s", sentence)
    return verdicts


def _check_settings(job: Job, recipe: Recipe) -> None:
    refuse_unused(job, "nld predict")
    if "pieces.sentences" in job.given and job.pieces.sentences != recipe.pieces.sentences:
        raise NldError(
            f"the model's probabilities hold for `pieces.sentences` = {recipe.pieces.sentences}, "
            "with which it was trained; leave the setting out, or train the model again with it"
        )
    if "language" in job.given and job.is_english != recipe.english:
        trained = "English" if recipe.english else "another language than English"
        raise NldError(
            f"the model was trained on {trained}, so `language` cannot be {job.language!r}"
        )


def _check_step(step: int | None, size: int) -> None:
    if step is not None and step > size:
        raise NldError(
            f"a step of {step} would skip sentences, since the model's pieces have {size}"
            if size
            else "the model was trained on whole texts, so it has no piece to move; "
            "leave out --step, or train it again with `pieces.sentences`"
        )


def _check_page(url: str, model: Model) -> None:
    """Refuse, before any work, a page that cannot be written."""
    if not url.lower().endswith((".html", ".htm")):
        raise NldError(f"--explain writes a web page, so its name must end in .html, not {url}")
    check_output(url)
    if not model.system.features:
        raise NldError("this model reads no features, so it has no evidence to explain")
