"""Documents as points on a plane. The labels play no part, so the map cannot flatter a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nld_dask.arrays import Floats
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.fragments import CfgRules

MOST_RULES = 300
_MOST_POINTS, _FEWEST_POINTS = 2000, 4


class DocumentMap(NamedTuple):
    points: Floats
    labels: list[str | None]
    variance: Floats
    """The share that each of the two components accounts for."""

    def of(self, label: str | None) -> Floats:
        return self.points[[own == label for own in self.labels]]


def map_of(documents: ParsedDocuments, labels: Sequence[str | None]) -> DocumentMap | None:
    """Principal components of the commonest rules of masked trees, weighted as in Cosine Delta."""
    rows = np.unique(np.linspace(0, len(labels) - 1, _MOST_POINTS).astype(int))
    if len(rows) < _FEWEST_POINTS:
        return None
    counts = CfgRules(binarise=False).count(documents).matrix[rows]
    commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_RULES]
    values = np.sqrt(counts[:, commonest].toarray() / counts.sum(axis=1)[:, None], dtype=float)
    values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-6)
    values -= values.mean(axis=0)
    variances, vectors = np.linalg.eigh(values.T @ values)
    if len(variances) < 2 or variances[-2] < 1e-6:
        return None
    points = values @ vectors[:, :-3:-1]
    # A component's sign is arbitrary, and so are its last digits.
    points = (points * np.where((points**3).sum(axis=0) < 0, -1, 1)).round(4)
    return DocumentMap(points, [labels[row] for row in rows], variances[:-3:-1] / variances.sum())
