"""What a classifier takes and what it gives."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats, Ints, membership

MOST_ROWS = 4000
"""Work with the Gram matrix grows with the cube of the rows, so more rows take another path."""
NO_FOLD = -1


class Problem(NamedTuple):
    """All that a classifier is given but the matrix of weighted features."""

    labels: Ints
    """Each row's label. Every number up to the largest occurs."""
    units: Ints
    """Rows with the same number are held out together. The numbers are in a seeded order."""
    support: Ints
    """For each label, how many independent units it has."""
    cost: float
    balanced: bool
    seed: int
    label_folds: Ints | None = None
    """For each label, the fit that is to leave it out, or `NO_FOLD`."""

    @property
    def shares(self) -> Floats:
        """Each label's share of the rows."""
        return np.bincount(self.labels) / len(self.labels)

    def targets(self) -> csr_array:
        """A column for each label, with 1 in its rows."""
        return membership(self.labels).T


class HeldOut(NamedTuple):
    """The scores of some training rows, from fits that saw nothing of their units."""

    rows: Ints
    scores: Floats
    parts: Ints
    """For every training row, scored or not, the number of the fit that left it out."""


class Linear(NamedTuple):
    """Scores, a column for each label, are `matrix @ weights + intercept`."""

    weights: Floats
    intercept: Floats
    held_out: HeldOut | None = None
    """Scores with each unit held out, from a classifier that gets them at no further cost."""
    left_out: HeldOut | None = None
    """Likewise, the scores of rows from the fits that left out their labels."""


def with_last_fit(parts: Ints) -> Ints:
    """The rows that no fit leaves out get the number after the last fit's."""
    return np.where(parts == NO_FOLD, parts.max() + 1, parts)
