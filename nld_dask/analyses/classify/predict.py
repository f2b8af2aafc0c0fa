"""`nld predict`: verdicts for new texts, and a page of their evidence."""

from functools import partial
from typing import Annotated

import pyarrow as pa
from pydantic import Field, PositiveInt

from nld_dask.analyses.classify.learning import Model
from nld_dask.analyses.classify.learning.verdicts import Question, answered
from nld_dask.analyses.classify.passages import (
    cut_of,
    no_passages,
    plan_passages,
    rows_by_partition,
)
from nld_dask.analyses.classify.prediction import (
    ModelSource,
    find_model,
    gather_verdicts,
    no_verdicts,
    notes_on_training_texts,
    open_model,
    parse_for,
    plan_verdicts,
)
from nld_dask.analyses.classify.reference import adapted_to_reference
from nld_dask.analyses.classify.settings import ClosedSet
from nld_dask.analyses.classify.summary import show_predictions
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import CorpusSettings, ParsingJob, Report, out_option
from nld_dask.base.errors import NldError
from nld_dask.base.settings import Input, Option, Output, Settings
from nld_dask.corpus.reading import Listing, list_corpus
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import check_output, export_table
from nld_dask.features.recipe import Recipe


class Threshold(Settings):
    """A job's `[evaluation]` table, as far as it concerns a trained model."""

    precision: Annotated[
        float | None,
        Field(ge=0, le=1),
        Option("The least probability at which a text is decided; by default the model's.", "P"),
    ] = None


class PredictJob(ParsingJob):
    model_folder: Annotated[str, Input()] = Field(exclude=True)
    out: Annotated[
        str | None, Output(), out_option("Write here, and not to standard output.", "FILE.csv", "-")
    ] = Field(None, exclude=True)
    explain: Annotated[
        str | None, Output(), Option("Also write a page of each verdict's evidence.", "FILE.html")
    ] = Field(None, exclude=True)
    by_pieces: Annotated[
        bool, Option("Give a verdict for each piece of a long text.", name="pieces")
    ] = False
    step: Annotated[
        PositiveInt | None, Option("As --pieces, with a piece that moves N sentences at a time.")
    ] = None
    segments: Annotated[bool, Option("Find where the label changes within each text.")] = False
    closed_set: ClosedSet = None
    reference: Annotated[
        CorpusSettings | None,
        Option("Other people's texts of the questioned genre, to adapt the model to.", "CORPUS"),
    ] = None
    evaluation: Threshold = Field(default_factory=Threshold)
    report: Report = Field(default_factory=Report)

    def reference_listing(self) -> Listing | None:
        """The reference in a job's file served for training, and is no part of a case."""
        if self.reference is None or "reference.path" not in self.given:
            return None
        options = self.reference.like(self.corpus, ["where", "labels"])
        return list_corpus(str(options.path), options)


@command(
    PredictJob,
    Argument("model", "model_folder"),
    Argument("texts", "corpus"),
    usual=["out", "explain", "closed_set", "reference", "pieces", "segments"],
)
def predict(job: PredictJob) -> Outcome:
    """MODEL is a model's folder or a run's. TEXTS is a file, a folder or a table."""
    url, out, explain = job.model_folder, job.out, job.explain
    cut = cut_of(pieces=job.by_pieces, step=job.step, segments=job.segments)
    check_output(out)
    trained = find_model(url)
    model = open_model(trained)
    _check_language(job, model.recipe)
    _check_step(cut and cut.step, model.recipe.pieces.sentences)
    if explain is not None:
        _check_page(explain, model)
    question = Question(job.evaluation.precision, job.closed_set)
    reference = job.reference_listing()
    if reference and (model.system.votes or not model.system.features):
        raise NldError("a model that reads no features, or votes, cannot use a reference")
    kind = job.corpus.kind or ("mail" if model.recipe.mail else None)
    listing = job.listing(every_row=True, kind=kind)._replace(keeps_given=bool(cut or explain))

    def work(runner: Runner) -> tuple[pa.Table, Model]:
        graph = runner.graph
        source: ModelSource = trained
        if reference is not None:
            source = adapted_to_reference(runner, trained, reference, job.parser, job.pieces.cap)
        model = open_model(source)
        corpus, review = parse_for(runner, trained, listing, job.parser, job.pieces.cap)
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
            # The page is slow to import.
            from nld_dask.analyses.classify.explanation.texts import write_page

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
        return verdicts, model

    verdicts, model = with_runner(job.cluster, job.store, out, work)
    sentence = answered(model, question.is_closed(model))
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
    if out is not None:
        export_table(out, verdicts)
    return Outcome(verdicts.to_pandas, partial(show_predictions, verdicts, out))


def _check_language(job: PredictJob, recipe: Recipe) -> None:
    if job.language is not None and job.tools.is_english != recipe.english:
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
