"""`nld complexity`: L2SCA's table alone, without the other work of `nld style`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from nld_dask import corpus
from nld_dask.arrays import Strings, as_column, as_strings, indices_in, numbers_in
from nld_dask.corpus.records import FIELDS
from nld_dask.corpus.typography import tidy, value_key
from nld_dask.errors import NldError
from nld_dask.needs import ENGLISH_PENN, Material
from nld_dask.notes import Note
from nld_dask.pipeline.commands.intake import reviewed, whole_texts
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.progress import log_notes
from nld_dask.pipeline.stages.reading import Listing, list_corpus
from nld_dask.pipeline.stages.treebanks import is_plain_treebank, over_treebanks
from nld_dask.pipeline.storage.exports import in_counting_order
from nld_dask.pipeline.storage.store import Table, read_all
from nld_dask.pipeline.unused_settings import refuse_idle_reading, refuse_unused
from nld_dask.planning import batches
from nld_dask.style.complexity import UNITS, complexity_table, unit_counts
from nld_dask.style.measure import kind_of, run_starts
from nld_dask.trees import Forest, concatenate, from_brackets

_STAGE = "complexity"
_WORDS_A_SECOND = 3e6
_NODES_AT_ONCE = 100_000
_ON_WORDS = Note(
    "notice",
    _STAGE,
    'W counts words as L2SCA does, so "don\'t" is two and a lone punctuation mark is none; '
    "`nld check` and `nld features` count what stands between spaces, and give another total",
)


def complexity(url: str, job: Job, store: str | None = None, out: str | None = None) -> pa.Table:
    """A row for each text, with what is known of it, its units and its indices."""
    refuse_unused(job, "nld complexity")
    _require(Material(english=job.is_english))
    listing = list_corpus(url, job.corpus)

    def work(runner: Runner) -> pa.Table:
        is_direct = is_plain_treebank(listing) and not _alters_texts(listing, job)
        texts, counted = (_of_treebanks if is_direct else _of_corpus)(runner, listing, job)
        parts = read_all(counted)
        # A short stretch of Penn trees may lack the labels by which they are known.
        kinds = set(parts["kind"].to_pylist())
        _require(Material(min(kinds, key=("dependencies", "penn", "phrases").index)))
        return _summed(texts.select(["id", *FIELDS]), parts)

    table = in_counting_order(with_runner(job.cluster, store, out, work))
    log_notes([_ON_WORDS])
    return table


def _require(material: Material) -> None:
    if lacking := ENGLISH_PENN.unmet_by(material):
        raise NldError(f"L2SCA needs {lacking}; `nld style` has measures for other corpora")


def _alters_texts(listing: Listing, job: Job) -> bool:
    """True if reading would cut a text short, or change its label."""
    labels = {value_key(it.fields.get("label", "")) for it in listing.sources} - {""}
    loses_label = not labels.isdisjoint(map(value_key, job.corpus.unlabelled))
    return bool(job.pieces.max_sentences or job.corpus.rename or loses_label)


def _of_treebanks(runner: Runner, listing: Listing, job: Job) -> tuple[pa.Table, Sequence[Table]]:
    refuse_idle_reading(job, listing.sources)
    counted, _ = over_treebanks(runner, listing, _STAGE, _STAGE, _count_parts)
    # A review of the files' names and metadata alone settles their labels and groups.
    profiles = corpus.profile(map(_without_text, listing.sources))
    return corpus.review(profiles, english=False, options=listing.options).table, counted


def _without_text(source: corpus.Source) -> corpus.Document:
    label, group, topic, level = (tidy(source.fields.get(name, "")) or None for name in FIELDS)
    return corpus.Document(source.id, "", label, group, topic, level, source.name)


def _of_corpus(runner: Runner, listing: Listing, job: Job) -> tuple[pa.Table, Sequence[Table]]:
    parsed = whole_texts(runner, reviewed(runner, listing, job).table, job)
    counted = [
        runner.graph.table(
            _STAGE, _count_partition, it.trees, seconds=parsed.words_in(it) / _WORDS_A_SECOND
        )
        for it in parsed.partitions
    ]
    runner.run(counted)
    return parsed.documents, counted


def _count_parts(forests: Sequence[Forest], ids: Sequence[str]) -> pa.Table:
    """Small files are counted together, since each call has a fixed cost."""
    tables = []
    for batch in batches(range(len(ids)), [len(it.end) for it in forests], _NODES_AT_ONCE):
        of_tree = np.repeat(batch, [len(forests[at]) for at in batch])
        forest = concatenate([forests[at] for at in batch])
        tables.append(_count(forest, as_strings(ids).take(as_column(of_tree))))
    return pa.concat_tables(tables)


def _count_partition(trees: Table) -> pa.Table:
    table = trees.read(["document", "tree"])
    return _count(from_brackets(table["tree"]), as_strings(table["document"]))


def _count(forest: Forest, ids: Strings) -> pa.Table:
    """The units of each run of trees that have the same id."""
    starts = run_starts(ids)[:-1]
    totals = {
        unit: as_column(np.add.reduceat(counts, starts))
        for unit, counts in unit_counts(forest).items()
    }
    kind = as_strings([kind_of(forest)] * len(starts))
    return pa.table({"id": ids.take(as_column(starts)), "kind": kind, **totals})


def _summed(texts: pa.Table, parts: pa.Table) -> pa.Table:
    """A large file is counted in several parts. A text with no readable tree has none."""
    text = indices_in(as_strings(parts["id"]), as_strings(texts["id"]))
    order = np.argsort(text)
    counted, firsts = np.unique(text[order], return_index=True)
    counts = {unit: numbers_in(parts[unit])[order] for unit in UNITS}
    return complexity_table(texts.take(as_column(counted)), counts, np.append(firsts, len(text)))
