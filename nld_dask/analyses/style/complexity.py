"""`nld complexity`: L2SCA's table alone, without the other work of `nld style`."""

from functools import partial
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import (
    ParsingJob,
    out_option,
)
from nld_dask.analyses.style.measure import run_starts
from nld_dask.base.arrays import as_column, as_strings, indices_in, numbers_in
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.settings import Output
from nld_dask.corpus.intake import Corpus
from nld_dask.engine.progress import log_notes
from nld_dask.engine.storage.exports import check_output, export_table, in_counting_order
from nld_dask.engine.storage.store import Table, read_all
from nld_dask.pages.terminal import say_written
from nld_dask.reading.records import FIELDS
from nld_dask.syntax.measures.complexity import UNITS, complexity_table, unit_counts
from nld_dask.syntax.needs import ENGLISH_PENN, CorpusTraits
from nld_dask.syntax.trees import from_brackets

_STAGE = "complexity"
_WORDS_A_SECOND = 3e6
_ON_WORDS = Note(
    "notice",
    _STAGE,
    'W counts words as L2SCA does, so "don\'t" is two and a lone punctuation mark is none; '
    "`nld check` and `nld features` count what stands between spaces, and give another total",
)


class ComplexityJob(ParsingJob):
    out: Annotated[
        str | None, Output(), out_option("Write here, as CSV or Parquet.", "FILE.csv", "-")
    ] = Field(None, exclude=True)


@command(ComplexityJob, Argument("corpus"))
def complexity(job: ComplexityJob) -> Outcome:
    """These are L2SCA's units and indices. `nld style` gives them too, and also for each sentence,
    and for each label with intervals.
    """
    check_output(job.out)
    _require(CorpusTraits(english=job.tools.is_english))

    def work(corpus: Corpus) -> pa.Table:
        _require(corpus.traits)
        parsed = corpus.parse_whole(job.pieces.cap)
        counted = [
            corpus.runner.graph.table(
                _STAGE,
                _count,
                partition.trees,
                seconds=parsed.words_in(partition) / _WORDS_A_SECOND,
            )
            for partition in parsed.partitions
        ]
        corpus.runner.run(counted)
        units = read_all(counted)
        counts = {unit: numbers_in(units[unit]) for unit in UNITS}
        rows = indices_in(as_strings(units["id"]), as_strings(parsed.documents["id"]))
        texts = parsed.documents.select(["id", *FIELDS]).take(as_column(rows))
        return complexity_table(texts, counts, np.arange(len(texts) + 1))

    table = in_counting_order(job.on_corpus(work, job.out))
    log_notes([_ON_WORDS])
    if job.out is not None:
        export_table(job.out, table)
    return Outcome(table.to_pandas, partial(say_written, job.out, f"{len(table):,} texts"))


def _require(traits: CorpusTraits) -> None:
    if lacking := ENGLISH_PENN.unmet_by(traits):
        raise NldError(
            f"L2SCA needs {lacking}; `nld style` has measures for other corpora, and "
            "--language en says that masked trees are English"
        )


def _count(trees: Table) -> pa.Table:
    """The units of each document of a partition."""
    table = trees.read(["document", "tree"])
    ids = as_strings(table["document"])
    starts = run_starts(ids)[:-1]
    totals = {
        unit: as_column(np.add.reduceat(counts, starts))
        for unit, counts in unit_counts(from_brackets(table["tree"])).items()
    }
    return pa.table({"id": ids.take(as_column(starts)), **totals})
