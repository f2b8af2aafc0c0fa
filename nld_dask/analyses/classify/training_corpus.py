"""What `nld run` and `nld train` learn from: the corpus, any test set, and any reference."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from nld_dask.analyses.classify.memory import memory_needs
from nld_dask.analyses.classify.reference import accepted_reference
from nld_dask.analyses.classify.settings import TrainJob
from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.job import CorpusSettings
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.reading import SAMPLE, Listing, list_corpus
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.runner import Runner
from nld_dask.features.recipe import Pieces

_SAMPLE_NOTE = Note(
    "notice",
    "sample",
    "the corpus is the bundled sample of model-written essays: "
    "it shows the workings, and its scores are no evidence of accuracy",
)


class TrainingCorpus(NamedTuple):
    corpus: Corpus
    systems: Systems
    """As they are adapted to the corpus."""
    outsiders: pa.Table | None
    """The texts of any reference."""
    notes: list[Note]


class TrainingFiles(NamedTuple):
    listings: list[Listing]
    """The corpus, and then any test set."""
    reference: Listing | None
    is_sample: bool
    largest_labels: int | None
    pieces: Pieces

    @property
    def stamps(self) -> list[str]:
        return [listing.stamp for listing in (*self.listings, self.reference) if listing]

    def open(self, runner: Runner, tools: LanguageTools, systems: Systems) -> TrainingCorpus:
        """Read them. A corpus with errors is refused."""
        corpus = open_corpus(runner, self.listings, tools, largest_labels=self.largest_labels)
        notes = log_notes(corpus.accept(labels=True))
        if self.is_sample:
            log.info("%s", _SAMPLE_NOTE.message)
            notes = [_SAMPLE_NOTE, *notes]
        adapted, on_families = systems.adapted_to_corpus(corpus.traits)
        runner.require_memory(*memory_needs(adapted, corpus.texts, self.pieces))
        outsiders, on_outsiders = accepted_reference(corpus, self.listings, self.reference)
        return TrainingCorpus(corpus, adapted, outsiders, notes + on_families + on_outsiders)


def list_training_files(job: TrainJob, columns: Sequence[str] = ()) -> TrainingFiles:
    """The job's corpus, or else the bundled sample, with some further columns."""

    def listed(options: CorpusSettings, *, is_test: bool = False) -> Listing:
        keeping = options.model_copy(update={"keep_columns": (*options.keep_columns, *columns)})
        return list_corpus(options.path or SAMPLE, keeping, is_test=is_test)

    listings, reference = [listed(job.corpus)], None
    if job.test is not None:
        listings.append(listed(job.test.like(job.corpus, ["where"]), is_test=True))
    job.refuse_idle_reading(listings)
    if job.reference is not None:
        if job.chosen_systems.final.votes:
            raise NldError("a system whose sentences vote cannot learn from a reference")
        options = job.reference.like(job.corpus, ["where", "labels"])
        if options.path is None:
            raise NldError("`[reference]` needs a `path`")
        # It is read as a test set is, so that a review of both can tell the two apart.
        reference = list_corpus(options.path, options, is_test=True)
    is_sample = job.corpus.path in (None, SAMPLE)
    return TrainingFiles(listings, reference, is_sample, job.largest_labels, job.pieces.cut)
