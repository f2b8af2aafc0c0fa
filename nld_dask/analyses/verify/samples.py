"""Samples for verification: which sentences each has, and its counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.case import Writer
from nld_dask.analyses.verify.trials import (
    MOST_REFERENCE_SAMPLES,
    MOST_SAMPLES,
    SAMPLE_WORDS,
    Population,
)
from nld_dask.base.arrays import Ints, as_column, as_strings, numbers_in, offsets_of
from nld_dask.base.planning import batches
from nld_dask.base.scripts import count_words
from nld_dask.corpus.counting import counts_table
from nld_dask.corpus.partitions import ParsedCorpus, as_documents
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, Family
from nld_dask.features.finding.concordance import Subcorpus
from nld_dask.features.passages import sample_of_each
from nld_dask.stats.shuffles import seeded_ranks

MOST_WRITERS, REFERENCE_SENTENCES_A_TEXT = 300, 500
_REFERENCE_WORDS, _WORDS_A_TEXT = 1_000_000, 10_000
_WORDS_A_SUSPECT = 200_000


class Text(NamedTuple):
    """A parsed text, whose sentences are some rows of a partition's trees."""

    id: str
    trees: Table
    first: int
    sentences: int
    words: int


def texts_of(corpus: ParsedCorpus) -> list[Text]:
    """The texts of a corpus, which must not have been cut into pieces."""
    rows = corpus.documents.select(["id", "sentences", "words"]).to_pylist()
    offsets = corpus.sentence_offsets.tolist()
    return [
        Text(row["id"], trees, offsets[at] - offsets[first], row["sentences"], row["words"])
        for trees, _, first, stop in corpus.partitions
        for at, row in enumerate(rows[first:stop], start=first)
    ]


class SampleCut(NamedTuple):
    """Some texts end to end, in `parts` even parts, of which `samples` evenly spread are kept."""

    texts: Sequence[Text]
    parts: int
    samples: int

    @property
    def sample_words(self) -> float:
        return words_in(self.texts) / self.parts


def words_in(texts: Sequence[Text]) -> int:
    return sum(text.words for text in texts)


def cut(texts: Sequence[Text], length: int, most: int = MOST_SAMPLES) -> SampleCut:
    """Cut some texts into samples of about `length` words."""
    parts = min(max(round(words_in(texts) / length), 1), sum(text.sentences for text in texts))
    return SampleCut(texts, parts, min(parts, most))


def enough_of(texts: Sequence[Text], seed: int) -> list[Text]:
    """All of a suspect's texts or, where they are far more than is needed, a seeded choice."""
    order = np.argsort(seeded_ranks([text.id for text in texts], seed)).tolist()
    chosen = next(batches(order, [texts[at].words for at in order], _WORDS_A_SUSPECT))
    return [texts[at] for at in sorted(chosen)]


def chosen_works(
    writers: Sequence[Writer], words: Sequence[int], least_words: int, seed: int
) -> list[list[list[int]]]:
    """The rows of each work of each writer that the reference is made of, within its limits."""
    pooled = [_long_enough(writer.works, words, least_words) for writer in writers]
    ranks = seeded_ranks([writer.names[0] for writer in writers], seed)
    order = sorted(range(len(writers)), key=lambda at: (-min(len(pooled[at]), 2), ranks[at]))
    chosen = [pooled[at] for at in sorted(order[:MOST_WRITERS]) if pooled[at]]
    return [_within(works, words, len(chosen)) for works in chosen]


def _long_enough(works: Sequence[list[int]], words: Sequence[int], least: int) -> list[list[int]]:
    """Works that are too short, such as messages, are joined until they are not."""
    sizes = [sum(words[row] for row in work) for work in works]
    short = [at for at, size in enumerate(sizes) if size < least]
    joined = [
        [row for at in own for row in works[at]]
        for own in batches(short, [sizes[at] for at in short], 2 * least)
        if sum(sizes[at] for at in own) >= least
    ]
    return [work for work, size in zip(works, sizes, strict=True) if size >= least] + joined


def _within(works: Sequence[list[int]], words: Sequence[int], writers: int) -> list[list[int]]:
    """One writer's share of the reference: a text of each work in turn."""
    works = works[: MOST_REFERENCE_SAMPLES // writers]
    turns = [row for turn in zip_longest(*works) for row in turn if row is not None]
    sizes = [min(words[row], _WORDS_A_TEXT) for row in turns]
    kept = {*turns[:2], *next(batches(turns, sizes, _REFERENCE_WORDS / writers))}
    return [own for work in works if (own := [row for row in work if row in kept])]


class Reference(NamedTuple):
    writers: list[list[list[Text]]]
    """The texts of each work of each writer."""

    def longest_sample(self, least_writers: int) -> float:
        """The longest sample that each of two works can fill for enough writers.

        Enough is `least_writers`, and also half of those who have two works.
        """
        seconds = [sorted(map(words_in, works))[-2] for works in self.writers if len(works) > 1]
        return sorted(seconds, reverse=True)[max(len(seconds) // 2, least_writers - 1)]

    def sampled(self, length: int) -> tuple[list[SampleCut], Population]:
        """Cut the works into samples of this length, leaving out any that fall far short of one."""
        works = [
            (writer, cut(work, length))
            for writer, own in enumerate(self.writers)
            for work in own
            if 2 * words_in(work) >= length or length == SAMPLE_WORDS[0]
        ]
        most = MOST_SAMPLES
        while most > 1 and sum(min(it.samples, most) for _, it in works) > MOST_REFERENCE_SAMPLES:
            most -= 1
        cuts = [it._replace(samples=min(it.samples, most)) for _, it in works]
        columns = (
            [writer for writer, _ in works],
            range(len(cuts)),
            [it.sample_words for it in cuts],
        )
        return cuts, Population(*(np.repeat(it, [own.samples for own in cuts]) for it in columns))


def rows_of_samples(cuts: Sequence[SampleCut], first: int = 0) -> list[Ints]:
    """The rows of each cut's samples, where the samples of all follow one another."""
    offsets = first + offsets_of([it.samples for it in cuts])
    return np.split(np.arange(first, offsets[-1]), offsets[1:-1] - first)


def load_samples(
    cuts: Sequence[SampleCut], function_words: Sequence[str]
) -> tuple[Subcorpus, Ints]:
    """A document for each sentence of the samples, and where each sample starts among them."""
    read, parts, sizes = cache(Table.read), [], []
    for texts, count, samples in cuts:
        table = pa.concat_tables(
            (read(it.trees).slice(it.first, it.sentences) for it in texts),
            promote_options="default",
        )
        words = np.array([count_words(sentence) for sentence in table["text"].to_pylist()])
        part = sample_of_each(words, count)
        kept = (2 * np.arange(samples) + 1) * count // (2 * samples)
        parts.append(table.filter(as_column(np.isin(part, kept))))
        sizes.append(np.bincount(part)[kept])
    table = pa.concat_tables(parts, promote_options="default")  # Only some may be corrected.
    sentences = as_documents(table, np.arange(len(table) + 1), function_words)
    ids, starts = as_strings(table["document"]), offsets_of(np.concatenate(sizes))
    about = pa.table({"text_id": ids, "unit": ids, "label": ids})
    return Subcorpus(sentences, about, numbers_in(table["sentence"])), starts


def count_samples(
    cuts: Sequence[SampleCut], families: Sequence[Family], function_words: Sequence[str]
) -> list[Counts]:
    """For each family, a row for each sample."""
    sentences, starts = load_samples(cuts, function_words)
    samples = replace(sentences.documents, starts=starts)
    return [family.count(samples) for family in families]


def count_tables(
    cuts: Sequence[SampleCut], families: Sequence[Family], function_words: Sequence[str]
) -> Iterator[pa.Table]:
    return map(counts_table, count_samples(cuts, families, function_words))
