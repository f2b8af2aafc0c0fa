"""The evidence behind some pairs' ratios: what each feature adds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.verify.answers import SIDES, Answers
from nld_dask.analyses.verify.samples import count_samples, rows_of_samples
from nld_dask.analyses.verify.scoring import Method, place_case
from nld_dask.analyses.verify.trials import Genres, scores_of
from nld_dask.base.arrays import Ints, as_column, as_strings, membership, numbers_in


class RatioEvidence(NamedTuple):
    """A pair's log10 ratio, before it is bounded, is the baseline plus the contributions."""

    features: pa.Table
    """Each one's `family`, `feature` and `contribution`; its `known_count`, `questioned_count`
    and `reference_count`; and how many `reference_writers` use it."""
    baseline: float
    """The log10 ratio of two texts whose departures from the reference's mean are unrelated."""
    known_words: int
    questioned_words: int
    reference_words: int
    """This and the reference's counts are those of the pair's genres."""
    reference_writers: int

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


def evidence_of(answers: Answers, pairs: Ints, method: Method) -> dict[int, RatioEvidence]:
    """The evidence behind each of a few pairs, all of which must have a ratio."""
    found: dict[int, RatioEvidence] = {}
    for length in np.unique(answers.lengths[pairs]).tolist():
        alike = pairs[answers.lengths[pairs] == length]
        found |= dict(zip(alike.tolist(), _of_one_length(answers, alike, method), strict=True))
    return {pair: found[pair] for pair in pairs.tolist()}


def _of_one_length(answers: Answers, pairs: Ints, method: Method) -> Iterator[RatioEvidence]:
    sampled = answers.sampled[answers.lengths[pairs[0]]]
    population, size = sampled.population, sampled.counts.samples
    texts, suspects = (answers.cuts(pairs, side) for side in SIDES)
    cuts = [*texts.values(), *suspects.values()]
    counts = sampled.followed_by(count_samples(cuts, method.to_count, method.function_words))
    placed, rows = place_case(sampled, counts, cuts, np.ones(size, bool)), rows_of_samples(cuts)
    matrix: csr_array = hstack(placed.matrices, "csr")
    widths = [family.shape[1] for family in placed.matrices]
    names = {
        "family": as_strings(method.names).take(
            as_column(np.repeat(np.arange(len(widths)), widths))
        ),
        "feature": pa.concat_arrays([family.features for family in counts[:-1]]),
    }
    for pair in pairs.tolist():
        text, suspect = answers.pairs[pair].tolist()
        places = len(texts) + list(suspects).index(suspect), list(texts).index(text)
        (known, questioned), genres = (
            (rows[at] for at in places),
            Genres(*(cuts[at].genre for at in places)),
        )
        scores = scores_of(placed.space.cosines, [known], [questioned], placed.cohort, genres)
        at_zero, at_one = (
            scores._replace(likeness=np.full((1, 1), end)).normalised for end in (0, 1)
        )
        curve = answers.calibrations[answers.calibration[pair]].curve
        alike = np.flatnonzero(np.isin(population.genres, genres))
        by_writer = membership(population.writers[alike]) @ matrix[alike]
        parts = (
            curve.slope * (at_one - at_zero).item() * placed.space.contributions(known, questioned)
        )
        columns = {
            "reference_writers": np.bincount(by_writer.indices, minlength=matrix.shape[1]),
            "reference_count": by_writer.sum(axis=0).astype(np.int64),
            "known_count": matrix[size + known].sum(axis=0).astype(np.int64),
            "questioned_count": matrix[size + questioned].sum(axis=0).astype(np.int64),
            "contribution": parts,
        }
        table = pa.table(names | {name: as_column(column) for name, column in columns.items()})
        known_words, questioned_words = (
            round(cuts[at].samples * cuts[at].sample_words) for at in places
        )
        yield RatioEvidence(
            table.filter(as_column(parts != 0)),
            curve.unbounded(at_zero).item(),
            known_words,
            questioned_words,
            round(population.words[alike].sum()),
            len(np.unique(population.writers[alike])),
        )
