"""Each text's nearest neighbours, from tiles of the table of distances."""

from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Floats, Ints

NEIGHBOURS = 3


class Neighbours(NamedTuple):
    """A row for each of some texts, from its nearest neighbour on. Ties go to the earlier text."""

    texts: Ints
    distances: Floats
    """Infinite where a text has fewer neighbours than there are columns."""


def nearest(distances: Floats, rows: Ints, columns: Ints) -> Neighbours:
    """The neighbours of the texts `rows` among the texts `columns`, both in rising order."""
    remaining = np.where(rows[:, None] == columns, np.inf, distances)
    every, texts, found = np.arange(len(rows)), [], []
    for _ in range(NEIGHBOURS):
        best = remaining.argmin(axis=1)
        texts.append(columns[best])
        found.append(remaining[every, best])
        remaining[every, best] = np.inf
    return Neighbours(np.column_stack(texts), np.column_stack(found))


def nearest_of_all(parts: list[Neighbours]) -> Neighbours:
    """The merge for the same texts' neighbours among different others."""
    texts, distances = (np.hstack(blocks) for blocks in zip(*parts, strict=True))
    order = np.lexsort((texts, distances))[:, :NEIGHBOURS]
    return Neighbours(*(np.take_along_axis(values, order, axis=1) for values in (texts, distances)))


def nearest_in(square: Floats) -> Ints:
    """Each text's nearest, from the whole table."""
    return np.asarray(np.where(np.eye(len(square), dtype=bool), np.inf, square).argmin(axis=1))
