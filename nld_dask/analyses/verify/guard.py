"""The guard against a reference that does not suit the case.

Where both texts differ from the reference in the same way, as two of another genre do, strangers
look like one writer. `benchmarks/verification_genres.py` fits and measures the constants.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from nld_dask.analyses.verify.space import LEAST_SAMPLES
from nld_dask.analyses.verify.trials import Names
from nld_dask.base.arrays import Flags, Floats
from nld_dask.stats.register import fit_register

LEAST_TYPICALITY = -3.5
"""A text below this gets no ratio."""
UNUSUAL_TYPICALITY = -1.5
"""A text below this gets a caution."""

_WEIGHTS, _MOST_DOUBT = np.array([-1.53, -0.57, -1.52, 3.09]), 4.06


def familiarity(counts: Sequence[csr_array], tokens: csr_array, genres: Names, size: int) -> Floats:
    """Coverage and nearness of register, for each sample after the reference's `size`.

    Coverage is the share of a sample's counts that the reference knows. `tokens` has the counts of
    single function words, tags and marks.
    """
    unknown, total, nearness = np.zeros((3, len(genres)))
    for family in counts:
        frequency = np.bincount(family[:size].indices, minlength=family.shape[1])
        unknown += family @ (frequency < LEAST_SAMPLES).astype(float)
        total += family.sum(axis=1, dtype=float)
    coverage = -np.sqrt(unknown / np.maximum(total, 1))
    for genre in np.unique(genres[size:]):
        rows = np.flatnonzero(genres == genre)
        nearness[rows] = -fit_register(tokens[rows[rows < size]]).distances(tokens[rows])
    return np.column_stack([coverage, nearness])[size:]


def signs_of_misfit(z_scores: Floats, excess: Floats) -> Floats:
    """For each pair, its sides' mean z-scores of familiarity, and then its score's `excess`.

    The excess is a z-score among the same-writer trials. It is capped, so that a very strong
    likeness between two usual texts is not held against them.
    """
    return np.column_stack([z_scores.mean(axis=1), excess.clip(-4, 1)])


def is_misfit(signs: Floats) -> Flags:
    """Whether each pair looks more like strangers of another genre than like one writer's texts."""
    return np.asarray(signs @ _WEIGHTS > _MOST_DOUBT)
