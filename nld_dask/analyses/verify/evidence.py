"""The evidence behind some pairs' ratios: what each feature adds."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.verify.answers import SIDES, Answers
from nld_dask.analyses.verify.samples import count_samples
from nld_dask.analyses.verify.scoring import Method, score_all
from nld_dask.analyses.verify.space import RatioEvidence
from nld_dask.analyses.verify.trials import PairScores
from nld_dask.base.arrays import Ints, as_column, as_strings, membership


def evidence_of(answers: Answers, pairs: Ints, method: Method) -> dict[int, RatioEvidence]:
    """The evidence behind each of a few pairs, all of which must have a ratio."""
    found: dict[int, RatioEvidence] = {}
    for length in np.unique(answers.lengths[pairs]).tolist():
        own = pairs[answers.lengths[pairs] == length]
        found |= dict(zip(own.tolist(), _of_one_length(answers, own, method), strict=True))
    return {pair: found[pair] for pair in pairs.tolist()}


def _of_one_length(answers: Answers, pairs: Ints, method: Method) -> Iterator[RatioEvidence]:
    sampled = answers.sampled[answers.lengths[pairs[0]]]
    population = sampled.population
    questioned, known = (answers.cuts(pairs, side) for side in SIDES)
    cuts = list(known.values()), list(questioned.values())
    counts = count_samples([*cuts[0], *cuts[1]], method.families, method.function_words)
    (space, stacked), known_rows, questioned_rows, scores = score_all(sampled, [counts], *cuts)
    matrix: csr_array = hstack([it.matrix for it in stacked], "csr")
    by_writer = membership(population.writers) @ matrix[: len(population.writers)]
    features = {
        "family": as_strings(method.names).take(
            as_column(np.repeat(np.arange(len(stacked)), [len(it.features) for it in stacked]))
        ),
        "feature": pa.concat_arrays([it.features for it in stacked]),
        "reference_writers": as_column(np.bincount(by_writer.indices, minlength=matrix.shape[1])),
        "reference_count": as_column(by_writer.sum(axis=0).astype(np.int64)),
    }
    at_zero, at_one = (
        PairScores(np.full_like(scores.likeness, it), *scores[1:]).normalised for it in (0, 1)
    )
    for pair in pairs.tolist():
        text, suspect = answers.pairs[pair].tolist()
        row, column = list(known).index(suspect), list(questioned).index(text)
        sides = known_rows[row], questioned_rows[column]
        curve = answers.calibrations[answers.calibration[pair]].curve
        scale = curve.slope * (at_one - at_zero)[row, column]
        own = {
            "known_count": matrix[sides[0]].sum(axis=0).astype(np.int64),
            "questioned_count": matrix[sides[1]].sum(axis=0).astype(np.int64),
            "contribution": scale * space.contributions(*sides),
        }
        table = pa.table(features | {name: as_column(it) for name, it in own.items()})
        words = [it.samples * it.sample_words for it in (known[suspect], questioned[text])]
        yield RatioEvidence(
            table.filter(as_column(own["contribution"] != 0)),
            float(curve.unbounded(at_zero)[row, column]),
            round(words[0]),
            round(words[1]),
            round(population.words.sum()),
            len(np.unique(population.writers)),
        )
