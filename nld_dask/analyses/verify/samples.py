"""Samples for verification: which sentences each has, and its counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Ints, as_column, as_strings, numbers_in, offsets_of
from nld_dask.base.scripts import count_words
from nld_dask.corpus.counting import counts_table
from nld_dask.corpus.partitions import ParsedCorpus, as_documents
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, Family
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.passages import sample_of_each

SAMPLE_WORDS = np.array([60, 100, 135, 180, 250, 350, 500, 700, 1000])
MOST_SAMPLES = 24
"""Of one suspect or one questioned text. A longer one gives so many, evenly spread."""

_BREAK = re.compile(r"\s*\n\s*")


class Text(NamedTuple):
    """A parsed text, whose sentences are some rows of a partition's trees."""

    id: str
    trees: Table
    first: int
    sentences: int
    words: int
    genre: str
    """Empty where genres are not given."""


def texts_of(corpus: ParsedCorpus, genres: Sequence[str]) -> list[Text]:
    """The texts of a corpus, which must not have been cut into pieces."""
    rows = corpus.documents.select(["id", "sentences", "words"]).to_pylist()
    offsets = corpus.sentence_offsets.tolist()
    return [
        Text(
            row["id"],
            trees,
            offsets[at] - offsets[first],
            row["sentences"],
            row["words"],
            genres[at],
        )
        for trees, _, first, stop in corpus.partitions
        for at, row in enumerate(rows[first:stop], start=first)
    ]


def words_in(texts: Sequence[Text]) -> int:
    return sum(text.words for text in texts)


def length_within(words: Ints) -> Ints:
    """The longest length of sample that each of some numbers of words can fill."""
    return np.asarray(SAMPLE_WORDS[np.searchsorted(SAMPLE_WORDS[1:], words, "right")])


def nearest_length(words: int) -> int:
    return int(SAMPLE_WORDS[np.argmin(abs(np.log(SAMPLE_WORDS / words)))])


class SampleCut(NamedTuple):
    """Some texts end to end, in `parts` even parts, of which `samples` evenly spread are kept."""

    texts: Sequence[Text]
    parts: int
    samples: int

    @property
    def sample_words(self) -> float:
        return words_in(self.texts) / self.parts

    @property
    def genre(self) -> str:
        return self.texts[0].genre


def cut(texts: Sequence[Text], length: int) -> SampleCut:
    """Cut some texts of one genre into samples of about `length` words."""
    parts = min(max(round(words_in(texts) / length), 1), sum(text.sentences for text in texts))
    return SampleCut(texts, parts, min(parts, MOST_SAMPLES))


def rows_of_samples(cuts: Sequence[SampleCut], first: int = 0) -> list[Ints]:
    """The rows of each cut's samples, where the samples of all follow one another."""
    offsets = first + offsets_of([one.samples for one in cuts])
    return np.split(np.arange(first, offsets[-1]), offsets[1:-1] - first)


class Samples(NamedTuple):
    sentences: Subcorpus
    """A document for each sentence of the samples."""
    starts: Ints
    """Where each sample starts among those."""
    words: Ints
    """Of each sentence."""


def load_samples(cuts: Sequence[SampleCut], function_words: Sequence[str]) -> Samples:
    """Read the sentences of some cuts' samples."""

    @cache
    def read(trees: Table) -> pa.Table:
        return trees.read()

    @cache
    def words_of(text: Text) -> Ints:
        sentences = read(text.trees)["text"].slice(text.first, text.sentences).to_pylist()
        return np.array([count_words(sentence) for sentence in sentences])

    parts, sizes, lengths = [], [], []
    for texts, count, samples in cuts:
        table = pa.concat_tables(
            (read(text.trees).slice(text.first, text.sentences) for text in texts),
            promote_options="default",
        )
        words = np.concatenate([words_of(text) for text in texts])
        part = sample_of_each(words, count)
        kept = (2 * np.arange(samples) + 1) * count // (2 * samples)
        is_kept = np.isin(part, kept)
        lengths.append(words[is_kept])
        parts.append(table.filter(as_column(is_kept)))
        sizes.append(np.bincount(part[is_kept])[kept])
    table = pa.concat_tables(parts, promote_options="default")  # Only some may be corrected.
    sentences = as_documents(table, np.arange(len(table) + 1), function_words)
    # Ready-made trees come with their sentences' line breaks.
    sentences = replace(sentences, texts=[_BREAK.sub(" ", text) for text in sentences.texts])
    ids, starts = as_strings(table["document"]), offsets_of(np.concatenate(sizes))
    about = pa.table({"text_id": ids, "unit": ids, "label": ids})
    subcorpus = Subcorpus(sentences, about, numbers_in(table["sentence"]))
    return Samples(subcorpus, starts, np.concatenate(lengths))


def count_samples(
    cuts: Sequence[SampleCut], families: Sequence[Family], function_words: Sequence[str]
) -> list[Counts]:
    """For each family, a row for each sample."""
    sentences, starts, _ = load_samples(cuts, function_words)
    samples = replace(sentences.documents, starts=starts)
    return [family.count(samples) for family in families]


def count_tables(
    cuts: Sequence[SampleCut], families: Sequence[Family], function_words: Sequence[str]
) -> Iterator[pa.Table]:
    return map(counts_table, count_samples(cuts, families, function_words))


def count_whole_and_trimmed(
    cuts: Sequence[SampleCut], families: Sequence[Family], function_words: Sequence[str], most: int
) -> Iterator[pa.Table]:
    """Two tables for each family: the samples, and their first sentences up to `most` words."""
    sentences, starts, words = load_samples(cuts, function_words)
    before = offsets_of(words)
    stops = np.searchsorted(before, before[starts[:-1]] + most, "right") - 1
    bounds = np.sort(np.r_[starts, stops.clip(starts[:-1] + 1, starts[1:])])
    heads_and_tails = replace(sentences.documents, starts=bounds)
    for family in families:
        features, matrix = family.count(heads_and_tails)
        yield counts_table(Counts(features, matrix[::2] + matrix[1::2]))
        yield counts_table(Counts(features, matrix[::2]))
