"""Samples for verification: which sentences each has, and its counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from nld_dask.analyses.classify.systems import Systems
from nld_dask.base.arrays import Ints, as_column, as_strings, numbers_in, offsets_of
from nld_dask.base.scripts import count_words
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import ParsedCorpus, as_documents
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import Counts, Family
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.ngrams import FunctionNgrams, TokenNgrams
from nld_dask.features.passages import sample_of_each
from nld_dask.features.recipe import Pieces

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
        Text(**rows[at], trees=trees, first=offsets[at] - offsets[first], genre=genres[at])
        for trees, _, first, stop in corpus.partitions
        for at in range(first, stop)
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


def rows_of_samples(cuts: Sequence[SampleCut]) -> list[Ints]:
    """The rows of each cut's samples, where the samples of all follow one another."""
    offsets = offsets_of([one.samples for one in cuts])
    return np.split(np.arange(offsets[-1]), offsets[1:-1])


class Samples(NamedTuple):
    sentences: Subcorpus
    """A document for each sentence of the samples."""
    starts: Ints
    """Where each sample starts among those."""
    words: Ints
    """Of each sentence."""


def load_samples(cuts: Sequence[SampleCut], function_words: Sequence[str]) -> Samples:
    """Read the sentences of some cuts' samples."""
    read = cache(Table.read)
    parts, sizes, lengths = [], [], []
    for texts, count, samples in cuts:
        table = pa.concat_tables(
            (read(text.trees).slice(text.first, text.sentences) for text in texts),
            promote_options="default",
        )
        words = np.array([count_words(sentence) for sentence in table["text"].to_pylist()])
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


class Method(NamedTuple):
    """The families that are counted in each sample, and their weights."""

    families: dict[str, Family]
    weights: Sequence[float]
    function_words: Sequence[str]
    register: Family
    """The single tokens by which registers are told apart. It is counted after the families."""

    def count_in(self, cuts: Sequence[SampleCut], trimmed_to: int = 0) -> Iterator[Counts]:
        """For each family, a row for each sample.

        With `trimmed_to`, a row follows for each one's first sentences, up to so many words.
        """
        sentences, starts, words = load_samples(cuts, self.function_words)
        if trimmed_to:
            before = offsets_of(words)
            stops = np.searchsorted(before, before[starts[:-1]] + trimmed_to, "right") - 1
            starts = np.sort(np.r_[starts, stops.clip(starts[:-1] + 1, starts[1:])])
        for family in (*self.families.values(), self.register):
            features, rows = family.count(replace(sentences.documents, starts=starts))
            if trimmed_to:
                rows = vstack([rows[::2] + rows[1::2], rows[::2]], "csr")
            yield Counts(features, rows)


def method_for(systems: Systems, corpus: Corpus) -> Method:
    """The method of some systems that are adapted to the corpus."""
    system, recipe = systems.final, corpus.recipe(systems.to_count(), Pieces())
    families = {name: recipe.features[name] for name in system.features}
    for name, family in families.items():
        # One content word that a topic repeats would pass for a habit through its ending.
        if "endings" in dict(family):
            families[name] = family.model_copy(update={"endings": False})
    has_tags = recipe.needs_trees and corpus.can_mask
    register = FunctionNgrams(longest=1, endings=False) if has_tags else TokenNgrams(longest=1)
    weights = [system.weights.get(name, 1.0) for name in families]
    return Method(families, weights, recipe.function_words, register)
