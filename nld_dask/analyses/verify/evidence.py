"""The evidence behind some pairs' ratios: what each feature adds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.verify.answers import Answers
from nld_dask.analyses.verify.case import SIDES
from nld_dask.analyses.verify.samples import Method, SampleCut, rows_of_samples
from nld_dask.analyses.verify.trials import Genres, scores_of
from nld_dask.base.arrays import Ints, as_column, as_strings, membership, numbers_in

SOURCES = "known", "questioned", "reference"


class RatioEvidence(NamedTuple):
    """A pair's log10 ratio, before it is bounded, is the baseline plus the contributions."""

    features: pa.Table
    """Each one's `family`, `feature` and `contribution`; its `known_count`, `questioned_count`
    and `reference_count`; and how many `reference_writers` use it."""
    baseline: float
    """The log10 ratio of two texts whose departures from the reference's mean are unrelated."""
    words: dict[str, int]
    """Of each source. The reference's words and counts are those of the pair's genres."""
    reference_writers: int
    cuts: dict[str, SampleCut]
    """The samples of the known and of the questioned side."""

    def sums(self) -> dict[tuple[bool, bool], tuple[int, float]]:
        """The features and their total, by whether the known and the questioned text have them."""
        known, questioned, parts = (
            numbers_in(self.features[name])
            for name in ("known_count", "questioned_count", "contribution")
        )
        return {
            (in_known, in_questioned): (int(has.sum()), float(parts[has].sum()))
            for in_known in (True, False)
            for in_questioned in (True, False)
            for has in [((known > 0) == in_known) & ((questioned > 0) == in_questioned)]
        }


def evidence_of(answers: Answers, most: int, method: Method) -> dict[int, RatioEvidence]:
    """The evidence behind the pairs with the highest ratios, and then the highest scores."""
    order = np.lexsort((-answers.scores, -answers.ratios))
    pairs = order[answers.open[order]][:most]
    found: dict[int, RatioEvidence] = {}
    for length in np.unique(answers.lengths[pairs]).tolist():
        alike = pairs[answers.lengths[pairs] == length]
        found |= dict(zip(alike.tolist(), _of_one_length(answers, alike, method), strict=True))
    return {pair: found[pair] for pair in pairs.tolist()}


def _of_one_length(answers: Answers, pairs: Ints, method: Method) -> Iterator[RatioEvidence]:
    sampled = answers.sampled[answers.lengths[pairs[0]]]
    population, size = sampled.population, len(sampled.population.words)
    texts, suspects = (answers.cuts(pairs, side) for side in SIDES)
    cuts = [*texts.values(), *suspects.values()]
    counts = sampled.followed_by(list(method.count_in(cuts)))
    space, rows = sampled.space_of_case(counts, cuts), rows_of_samples(cuts)
    matrix: csr_array = hstack(space.counts, "csr")
    family = np.repeat(np.arange(len(space.counts)), [one.shape[1] for one in space.counts])
    names = {
        "family": as_strings(list(method.families)).take(as_column(family)),
        "feature": pa.concat_arrays([one.features for one in counts[:-1]]),
    }
    for pair in pairs.tolist():
        text, suspect = answers.pairs[pair].tolist()
        places = len(texts) + list(suspects).index(suspect), list(texts).index(text)
        known, questioned = (rows[at] for at in places)
        genres = Genres(*(cuts[at].genre for at in places))
        scores = scores_of(space.cosines, [known], [questioned], space.cohort, genres)
        # The ratio is a straight line in the likeness, which is a sum over the features.
        curve = answers.calibrations[answers.calibration[pair]].curve
        line = scores._replace(likeness=np.array([[0.0, 1.0]])).normalised
        at_zero, at_one = curve.unbounded(line[0]).tolist()
        parts = (at_one - at_zero) * space.contributions(known, questioned)
        alike = np.flatnonzero(np.isin(population.genres, genres))
        by_writer = membership(population.writers[alike]) @ matrix[alike]
        columns = {
            "reference_writers": np.bincount(by_writer.indices, minlength=matrix.shape[1]),
            "reference_count": by_writer.sum(axis=0).astype(np.int64),
            "known_count": matrix[size + known].sum(axis=0).astype(np.int64),
            "questioned_count": matrix[size + questioned].sum(axis=0).astype(np.int64),
            "contribution": parts,
        }
        table = pa.table(names | {name: as_column(column) for name, column in columns.items()})
        words = [cuts[at].samples * cuts[at].sample_words for at in places]
        yield RatioEvidence(
            table.filter(as_column(parts != 0)),
            at_zero,
            dict(zip(SOURCES, map(round, [*words, population.words[alike].sum()]), strict=True)),
            len(np.unique(population.writers[alike])),
            {"known": cuts[places[0]], "questioned": cuts[places[1]]},
        )
