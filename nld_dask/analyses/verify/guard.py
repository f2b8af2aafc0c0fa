"""The guard against a reference that does not suit the case.

Where both texts differ from the reference in the same way, as two of another genre do, strangers
look like one writer. `benchmarks/verification_genres.py` fits and measures the constants.
"""

import numpy as np

from nld_dask.base.arrays import Flags, Floats

LEAST_TYPICALITY = -3.5
"""A text below this gets no ratio."""
UNUSUAL_TYPICALITY = -1.5
"""A text below this gets a caution."""

_WEIGHTS, _MOST_DOUBT = np.array([1.7, 2.9]), 4.56


def signs_of_misfit(z_scores: Floats, excess: Floats) -> Floats:
    """For each pair, how far its sides fall short in familiarity, and then its score's `excess`.

    Only shortfalls are summed, since being very familiar in one way makes up for nothing. The
    excess is a z-score among the same-writer trials. It is capped, so that a very strong likeness
    between two usual texts is not held against them.
    """
    shortfall = -z_scores.mean(axis=1).clip(max=0).sum(axis=1)
    return np.column_stack([shortfall, excess.clip(-4, 1)])


def is_misfit(signs: Floats) -> Flags:
    """Whether each pair looks more like strangers of another genre than like one writer's texts."""
    return np.asarray(signs @ _WEIGHTS > _MOST_DOUBT)
