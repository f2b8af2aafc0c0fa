"""How much wording two texts share, counted exactly and pair by pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints, offsets_of
from nld_dask.corpus.profiles import words_in
from nld_dask.corpus.units import hashed_runs

RUN = 8
"""Two texts hardly ever share a run of this many words unless one quotes the other, or a third."""


class Overlap(NamedTuple):
    """Texts overlap if they share `least` runs that are a `share` of the shorter's, or `ample`."""

    least: int
    share: float
    ample: int


PASSAGE = Overlap(15, 0.05, 100)
COPY = Overlap(40, 0.25, 500)


def overlapping(left: Sequence[str], right: Sequence[str], overlap: Overlap) -> tuple[Ints, Ints]:
    """The indices of the pairs of a left and a right text that overlap."""
    from scipy.sparse import csr_array

    runs = [hashed_runs(words_in(text), RUN) for text in (*left, *right)]
    sizes = np.array([len(of_text) for of_text in runs])
    distinct, columns = np.unique(np.concatenate(runs), return_inverse=True)
    shape = len(runs), len(distinct)
    holders = csr_array((np.ones(len(columns), np.int32), columns, offsets_of(sizes)), shape=shape)
    shared = (holders[: len(left)] @ holders[len(left) :].T).tocoo()
    shorter = np.minimum(sizes[shared.row], sizes[len(left) + shared.col])
    found = shared.data >= np.clip(overlap.share * shorter, overlap.least, overlap.ample)
    return shared.row[found], shared.col[found]
