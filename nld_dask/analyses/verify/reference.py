"""The reference: which of its texts are used, and how they are cut into samples."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from nld_dask.analyses.verify.case import Writer, grouped
from nld_dask.analyses.verify.samples import MOST_SAMPLES, SampleCut, Text, cut, words_in
from nld_dask.analyses.verify.trials import Genres, Population
from nld_dask.base.planning import batches
from nld_dask.stats.shuffles import seeded_ranks

MOST_WRITERS, SENTENCES_A_TEXT = 300, 500
_MOST_SAMPLES, _MOST_WORDS, _WORDS_A_TEXT = 1200, 1_000_000, 10_000


def chosen_works(
    writers: Sequence[Writer], words: Sequence[int], genres: Sequence[str], least: int, seed: int
) -> list[list[list[int]]]:
    """The rows of each work of each writer that the reference is made of, within its limits.

    A work has at least `least` words. One that has several genres is given once for each.
    """
    usable = [_long_enough(writer.works, words, genres, least) for writer in writers]
    ranks = seeded_ranks([writer.names[0] for writer in writers], seed)
    order = sorted(range(len(writers)), key=lambda at: (-min(len(usable[at]), 2), ranks[at]))
    chosen = [usable[at] for at in sorted(order[:MOST_WRITERS]) if usable[at]]
    return [_share(works, words, len(chosen)) for works in chosen]


def _long_enough(
    works: Sequence[list[int]], words: Sequence[int], genres: Sequence[str], least: int
) -> list[list[int]]:
    """A work of each genre in turn. Short ones, such as messages, are joined until they suffice."""
    by_genre = []
    for genre in sorted({genres[row] for work in works for row in work}):
        parts = [rows for work in works if (rows := [row for row in work if genres[row] == genre])]
        sizes = [sum(words[row] for row in part) for part in parts]
        short = [at for at, size in enumerate(sizes) if size < least]
        joined = [
            [row for at in batch for row in parts[at]]
            for batch in batches(short, [sizes[at] for at in short], 2 * least)
            if sum(sizes[at] for at in batch) >= least
        ]
        by_genre.append([parts[at] for at, size in enumerate(sizes) if size >= least] + joined)
    return [work for turn in zip_longest(*by_genre) for work in turn if work]


def _share(works: Sequence[list[int]], words: Sequence[int], writers: int) -> list[list[int]]:
    """One writer's share of the reference: a text of each work in turn."""
    works = works[: _MOST_SAMPLES // writers]
    turns = [row for turn in zip_longest(*works) for row in turn if row is not None]
    sizes = [min(words[row], _WORDS_A_TEXT) for row in turns]
    kept = {*turns[:2], *next(batches(turns, sizes, _MOST_WORDS / writers))}
    return [rows for work in works if (rows := [row for row in work if row in kept])]


class Work(NamedTuple):
    """The texts of one genre in one of the reference's works."""

    writer: int
    number: int
    """Parts of one work in different genres share this, and are never tried against each other."""
    texts: Sequence[Text]

    @property
    def genre(self) -> str:
        return self.texts[0].genre


class Reference(NamedTuple):
    works: Sequence[Work]
    least_writers: int

    def longest_sample(self, genres: Genres) -> int:
        """The most words that enough writers can give from two works in these genres, or 0.

        Enough is `least_writers`, and also half of those who have two such works.
        """
        lengths = []
        for rows in grouped(work.writer for work in self.works).values():
            known, questioned = (
                sorted(
                    (words_in(self.works[row].texts), self.works[row].number)
                    for row in rows
                    if self.works[row].genre == genre
                )[-2:]
                for genre in genres
            )
            pairs = [min(a, b) for a, one in known for b, other in questioned if one != other]
            lengths += sorted(pairs)[-1:]
        if len(lengths) < self.least_writers:
            return 0
        return sorted(lengths, reverse=True)[max(len(lengths) // 2, self.least_writers - 1)]

    def sampled(self, length: int) -> tuple[list[SampleCut], Population]:
        """Cut the works into samples of this length.

        Works that fall far short of one are left out, and then genres with too few writers.
        """
        works = [work for work in self.works if 2 * words_in(work.texts) >= length]
        writers = Counter(genre for genre, _ in {(work.genre, work.writer) for work in works})
        works = [work for work in works if writers[work.genre] >= self.least_writers]
        works.sort(key=lambda work: (work.writer, work.number))
        cuts = [cut(work.texts, length) for work in works]
        sizes, most = np.array([one.samples for one in cuts]), MOST_SAMPLES
        while most > 1 and sizes.clip(max=most).sum() > _MOST_SAMPLES:
            most -= 1
        rows = [
            (work.writer, work.number, one.sample_words, work.genre)
            for work, one in zip(works, cuts, strict=True)
        ]
        columns = (np.repeat(column, sizes.clip(max=most)) for column in zip(*rows, strict=True))
        return [one._replace(samples=min(one.samples, most)) for one in cuts], Population(*columns)
