"""The outlines or rules that mark each label, by the weights of a linear SVM."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.arrays import Floats, Ints
from nld_dask.style.intervals import Blocks, even_cuts, row_sums

PASSAGE_SENTENCES = 50
_EXAMPLE_TOKENS = 15


class Marker(NamedTuple):
    label: int
    rank: int
    feature: int
    weight: float
    occurrences: int
    rate: float
    """The feature's share of all the label's occurrences of features."""
    rate_elsewhere: float
    groups: int
    """How many of the label's groups have it."""
    example: int
    """A sentence of the label that has it."""


def markers(
    counts: csr_array, lengths: Ints, documents: Ints, groups: Blocks, top: int
) -> list[Marker]:
    """The `top` features of each label, from a row of counts and a length for each sentence.

    `documents` says where each document's sentences start. A marker must be commoner in its label
    than elsewhere, and, where the label has several groups, be found in at least two of them.
    """
    label_starts = groups.label_starts
    by_group = row_sums(counts, groups.starts)
    by_label = row_sums(by_group, groups.of_label)
    users = row_sums(by_group.sign(), groups.of_label)
    labels = np.flatnonzero(np.diff(by_label.indptr)).tolist()
    if len(labels) < 2:
        return []
    overall, by_feature = by_label.sum(axis=0), counts.tocsc()
    found = []
    for label, weights in zip(labels, _weights(counts, documents, label_starts), strict=True):
        own, used_by = by_label[[label]].toarray()[0], users[[label]].toarray()[0]
        rate, elsewhere = own / own.sum(), (overall - own) / (overall - own).sum()
        widespread = used_by >= min(2, groups.of_label[label + 1] - groups.of_label[label])
        candidates = np.flatnonzero(widespread & (weights > 0) & (rate > elsewhere))
        best = candidates[np.argsort(-weights[candidates], kind="stable")[:top]]
        for rank, feature in enumerate(best, 1):
            holders = by_feature.indices[slice(*by_feature.indptr[feature : feature + 2])]
            holders = holders[slice(*np.searchsorted(holders, label_starts[label : label + 2]))]
            example = holders[np.argmin(abs(lengths[holders] - _EXAMPLE_TOKENS))]
            figures = weights[feature], int(own[feature]), rate[feature], elsewhere[feature]
            found.append(Marker(label, rank, feature, *figures, int(used_by[feature]), example))
    return found


def _weights(counts: csr_array, documents: Ints, label_starts: Ints) -> Floats:
    """A row for each label that has any feature. The SVM sees passages, since books are few."""
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    pieces = -(-np.diff(documents) // PASSAGE_SENTENCES)
    starts = even_cuts(documents, pieces).starts
    passages = row_sums(counts, starts)
    kept = np.flatnonzero(np.diff(passages.indptr))
    labels = np.searchsorted(label_starts, starts[kept], "right")
    # Square roots give each passage unit length, and stop the commonest few from drowning the rest.
    roots = normalize(passages[kept], "l1").sqrt().sorted_indices()
    roots.indices, roots.indptr = roots.indices.astype(np.int32), roots.indptr.astype(np.int32)
    with warnings.catch_warnings():
        # Where each text is its own label, scikit-learn suspects a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        # The primal solver draws no random numbers.
        weights: Floats = LinearSVC(class_weight="balanced", dual=False).fit(roots, labels).coef_
    return np.vstack([-weights, weights]) if len(weights) == 1 else weights
