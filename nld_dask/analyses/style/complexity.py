"""`nld complexity`: L2SCA's table alone, without the other work of `nld style`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import OutTable, ParsingJob
from nld_dask.base.arrays import as_column, numbers_in, offsets_of
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.corpus.forests import TreeRun, forests_of
from nld_dask.corpus.intake import Corpus
from nld_dask.engine.progress import log_notes
from nld_dask.engine.storage.exports import check_output, export_table, in_counting_order
from nld_dask.engine.storage.store import read_all
from nld_dask.pages.terminal import say_written
from nld_dask.reading.records import FIELDS
from nld_dask.syntax.measures.complexity import UNITS, complexity_table, unit_counts
from nld_dask.syntax.needs import ENGLISH_PENN, CorpusTraits

_STAGE = "complexity"
_TREES_A_SECOND = 200_000
_ON_WORDS = Note(
    "notice",
    _STAGE,
    'W counts words as L2SCA does, so "don\'t" is two and a lone punctuation mark is none; '
    "`nld check` and `nld features` count what stands between spaces, and give another total",
)


class ComplexityJob(ParsingJob):
    out: OutTable = None


@command(ComplexityJob, Argument("corpus"), usual=["out", "label_column", "store"])
def complexity(job: ComplexityJob) -> Outcome:
    """These are L2SCA's units and indices. `nld style` gives them too, and also for each sentence,
    and for each label with intervals.
    """
    check_output(job.out)
    _require(CorpusTraits(english=job.tools.is_english))

    def work(corpus: Corpus) -> pa.Table:
        _require(corpus.traits)
        shares, texts = corpus.tree_shares(job.pieces.cap), corpus.texts.select(["id", *FIELDS])
        counted = [
            corpus.runner.graph.table(
                _STAGE, _count, share, seconds=sum(run.trees for run in share) / _TREES_A_SECOND
            )
            for share in shares
        ]
        corpus.runner.run(counted)
        units = read_all(counted)
        counts = {unit: numbers_in(units[unit]) for unit in UNITS}
        text_of_run = [run.text for share in shares for run in share]
        return complexity_table(texts, counts, np.searchsorted(text_of_run, range(len(texts) + 1)))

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


def _count(share: Sequence[TreeRun]) -> pa.Table:
    """The units of each run of trees."""
    counts = [unit_counts(forest) for forest in forests_of(share)]
    starts = offsets_of([run.trees for run in share])[:-1]
    of_trees = {unit: np.concatenate([part[unit] for part in counts]) for unit in UNITS}
    return pa.table({unit: as_column(np.add.reduceat(of_trees[unit], starts)) for unit in UNITS})
