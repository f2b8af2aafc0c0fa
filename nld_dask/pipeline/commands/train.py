"""`nld train`, and the steps that `nld run` shares with it."""

import pyarrow as pa

from nld_dask.corpus import Review
from nld_dask.errors import NldError
from nld_dask.learn import Model, load_model
from nld_dask.pipeline.execution.runner import Runner, open_runner
from nld_dask.pipeline.progress import log
from nld_dask.pipeline.settings.job import Job
from nld_dask.pipeline.settings.job_file import SAMPLE
from nld_dask.pipeline.settings.recipe import recipe_of
from nld_dask.pipeline.stages.experiment import caps_reached, experiment
from nld_dask.pipeline.stages.partitions import parse_corpus
from nld_dask.pipeline.stages.reading import Listing, announce, list_corpus, log_rejections, read
from nld_dask.pipeline.storage import folder

SAMPLE_NOTE = (
    "the corpus is the bundled sample of model-written essays: "
    "it shows the workings, and its scores are no evidence of accuracy"
)


def listings_of(job: Job) -> list[Listing]:
    """The job's corpus, or else the bundled sample, and its test set."""
    path = job.corpus.path or SAMPLE
    listings = [list_corpus(path, job.corpus)]
    if job.test is not None:
        listings.append(list_corpus(job.test.path or path, job.test_options, is_test=True))
    return listings


def is_sample(job: Job) -> bool:
    return job.corpus.path in (None, SAMPLE)


def accepted_corpus(runner: Runner, listings: list[Listing], job: Job) -> tuple[Review, list[str]]:
    """The texts that the job uses, and notes on the corpus. A corpus with errors is refused."""
    review = read(runner, listings, english=job.is_english, largest_labels=job.largest_labels)
    notes = announce(review, labels=True)
    require_parsable(review.table, job)
    if is_sample(job):
        log.info("%s", SAMPLE_NOTE)
    return review, [SAMPLE_NOTE] * is_sample(job) + notes


def require_parsable(texts: pa.Table, job: Job) -> None:
    if not job.is_english and job.parser is None and texts["trees"].null_count:
        raise NldError(
            f"the bundled parser is for English; give text in {job.language!r} as bracketed trees, "
            "or name a parser for it with --parser"
        )


def train(job: Job, out: str, store: str | None = None) -> Model:
    """Train the job's final system on its whole corpus, and save it in the folder `out`."""
    folder.check_ours(out, "model")
    recipe, listings = recipe_of(job, [job.final_system]), listings_of(job)
    with open_runner(job.cluster, store, out) as runner:
        review, _ = accepted_corpus(runner, listings, job)
        log_rejections(review.rejections)
        texts = review.table.filter(review.table["label"].is_valid())
        corpus = parse_corpus(runner, texts, job.parser, job.pieces)
        for note in caps_reached(job, [job.final_system], corpus.documents):
            log.warning("warning: %s", note)
        model = load_model(experiment(runner, corpus, job, recipe, {}).model)
    folder.claim(out, "model")
    with folder.locked(out):
        model.save(out)
    return model
