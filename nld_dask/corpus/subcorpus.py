"""The subcorpus that a page or a search reads. For a page, its size and its cost are capped."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Ints, numbers_in, offsets_of, positions_in, values_in
from nld_dask.corpus.partitions import ParsedCorpus, Partition, as_documents, load_documents
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.stats.shuffles import seeded_ranks

MOST_SENTENCES, MOST_PARTITIONS = 40_000, 32
_LEAST_SENTENCES_A_DOCUMENT = 100


def load_subcorpus(
    partition: Partition, about: pa.Table, function_words: Sequence[str]
) -> Subcorpus:
    """A whole partition, given its rows of the corpus's documents."""
    numbers = numbers_in(partition.trees.read(["sentence"])[0])
    return Subcorpus(
        load_documents(partition.trees, partition.documents, function_words), about, numbers
    )


def subcorpus_of(
    corpus: ParsedCorpus, labels: Sequence[str], function_words: Iterable[str], seed: int
) -> Subcorpus:
    """The training documents of these labels and the unlabelled ones, or a seeded sample."""
    about, offsets = corpus.documents, corpus.sentence_offsets
    place = {label: at for at, label in enumerate([*labels, None])}
    stratum = np.array([place.get(label, -1) for label in values_in(about["label"])])
    stratum[about["held_out"].to_numpy() | (np.diff(offsets) == 0)] = -1
    strata = [np.flatnonzero(stratum == at) for at in place.values()]
    lengths = _sentences_taken(corpus, [rows for rows in strata if len(rows)], seed)

    rows, parts = np.flatnonzero(lengths), []
    for partition in corpus.partitions:
        inside = rows[(rows >= partition.first) & (rows < partition.stop)]
        if len(inside):
            sentences = positions_in(offsets[inside] - offsets[partition.first], lengths[inside])
            trees = partition.trees.read(["sentence", "text", "tree", "corrected"])
            parts.append(trees.take(sentences))
    table = pa.concat_tables(parts, promote_options="default")
    documents = as_documents(table, offsets_of(lengths[rows]), function_words)
    is_whole = len(table) == np.diff(offsets)[stratum >= 0].sum()
    return Subcorpus(documents, about.take(rows), table["sentence"].to_numpy(), bool(is_whole))


def _sentences_taken(corpus: ParsedCorpus, strata: Sequence[Ints], seed: int) -> Ints:
    """How many sentences to take from the start of each document, so that strata share the cap."""
    sizes, random = np.diff(corpus.sentence_offsets), np.random.default_rng(seed)
    stops = [partition.stop for partition in corpus.partitions]
    partition_of = np.searchsorted(stops, np.arange(len(sizes)), "right")
    taken, room = np.zeros(len(sizes), np.int64), MOST_SENTENCES
    # Small labels go first, and leave what they do not need to the others.
    for done, rows in enumerate(sorted(strata, key=lambda rows: sizes[rows].sum())):
        if len(stops) > MOST_PARTITIONS:
            drawn = random.permutation(np.unique(partition_of[rows]))
            rows = rows[
                np.isin(partition_of[rows], drawn[: max(MOST_PARTITIONS // len(strata), 1)])
            ]
        rows, share = _writers_in_turn(corpus.documents, rows, seed), room // (len(strata) - done)
        wanted = sizes[rows]
        if wanted.sum() > share:
            wanted = wanted.clip(max=max(share // len(rows), _LEAST_SENTENCES_A_DOCUMENT))
        fits = np.cumsum(wanted) <= share
        taken[rows[fits]] = wanted[fits]
        room -= int(wanted[fits].sum())
    return taken


def _writers_in_turn(about: pa.Table, rows: Ints, seed: int) -> Ints:
    """A seeded order in which no unit has a second document before all have had a first."""
    rows = rows[np.argsort(seeded_ranks(about["id"].take(rows).to_pylist(), seed))]
    seen: Counter[str] = Counter()
    turns = []
    for unit in about["unit"].take(rows).to_pylist():
        turns.append(seen[unit])
        seen[unit] += 1
    return rows[np.argsort(turns, kind="stable")]
