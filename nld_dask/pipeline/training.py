"""`nld train`, and the steps that `nld run` shares with it."""

from collections import Counter

import pyarrow as pa

from nld_dask.corpus import Review
from nld_dask.errors import NldError
from nld_dask.learn import Model, load_model
from nld_dask.pipeline import folder
from nld_dask.pipeline.experiment import caps_reached, experiment
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.job_file import SAMPLE
from nld_dask.pipeline.partitions import parse_corpus
from nld_dask.pipeline.progress import log
from nld_dask.pipeline.reading import Listing, announce, list_corpus, log_rejections, read
from nld_dask.pipeline.recipe import recipe_of
from nld_dask.pipeline.runner import open_runner

SAMPLE_NOTE = (
    "the corpus is the bundled sample of model-written essays: "
    "it shows the workings, and its scores are no evidence of accuracy"
)


def listings_of(job: Job) -> list[Listing]:
    """The job's corpus, or else the bundled sample, and its test set."""
    path = job.corpus.path or SAMPLE
    listings = [list_corpus(path, job.corpus)]
    if job.test is not None:
        listings.append(list_corpus(job.test.path or path, job.test, is_test=True))
    return listings


def is_sample(job: Job) -> bool:
    return job.corpus.path in (None, SAMPLE)


def chosen_texts(review: Review, job: Job) -> tuple[pa.Table, list[str]]:
    """The texts that the job uses, and notes on the corpus. A corpus with errors is refused."""
    notes, texts = announce(review, labels=True), review.table
    require_parsable(texts, job)
    said = [SAMPLE_NOTE] * is_sample(job)
    labels = texts["label"].to_pylist()
    sizes = Counter(label for label in labels if label is not None)
    if job.largest_labels and len(sizes) > job.largest_labels:
        ranked = sorted(sizes, key=lambda label: (-sizes[label], label))
        left_out = set(ranked[job.largest_labels :])
        texts = texts.filter(pa.array([label not in left_out for label in labels]))
        said.append(
            f"only the {job.largest_labels} largest labels are used (`largest_labels`), "
            f"which leaves out {', '.join(sorted(left_out))}"
        )
    for note in said:
        log.info("%s", note)
    return texts, said + notes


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
        review = read(runner, listings, english=job.is_english)
        texts, _ = chosen_texts(review, job)
        log_rejections(review.rejections)
        texts = texts.filter(texts["label"].is_valid())
        corpus = parse_corpus(runner, texts, job.parser, job.pieces)
        for note in caps_reached(job, [job.final_system], corpus.documents):
            log.warning("%s", note)
        model = load_model(experiment(runner, corpus, job, recipe, {}).model)
    folder.claim(out, "model")
    with folder.locked(out):
        model.save(out)
    return model
