"""The outlines or rules that mark each label, and the test of whether they do so by chance."""

import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.analyses.style.statistics import Blocks, run_sums
from nld_dask.base.arrays import Floats, Ints
from nld_dask.features.passages import even_cuts
from nld_dask.stats.contrast import Contrast, Usage

FALSE_DISCOVERY_RATE = 0.05
LEAST_OCCURRENCES = 10
"""Rarer features are not tested. They could hardly pass, and would raise the bar for the rest."""
PASSAGE_SENTENCES = 50
_EXAMPLE_TOKENS = 15


class Marker(NamedTuple):
    label: int
    rank: int
    feature: int
    weight: float
    occurrences: int
    rate: float
    """The feature's share of all a text's occurrences of features, averaged over the label's."""
    rate_elsewhere: float
    groups: int
    """How many of the label's groups have it."""
    q_value: float
    """NaN where the label, or all the others together, have only one group."""
    example: int
    """A sentence of the label that has it."""


def markers(
    counts: csr_array, lengths: Ints, documents: Ints, groups: Blocks, top: int
) -> list[Marker]:
    """The `top` features of each label, from a row of counts and a length for each sentence.

    `documents` says where each document's sentences start. A marker must be commoner in its label
    than elsewhere, and, where the label has several groups, be found in at least two of them.
    Those that pass the test come first.
    """
    label_starts = groups.label_starts
    by_group = run_sums(counts, groups.starts)
    by_label = run_sums(by_group, groups.of_label)
    users = run_sums(by_group.sign(), groups.of_label)
    labels = np.flatnonzero(np.diff(by_label.indptr)).tolist()
    if len(labels) < 2:
        return []
    documents = np.unique(documents)
    by_text = run_sums(counts, documents)
    writers = Blocks(np.searchsorted(documents, groups.starts), groups.of_label)
    shares = run_sums(_shares(by_text), writers.label_starts)
    overall, by_feature = shares.sum(axis=0), counts.tocsc()
    found, q_values = [], q_values_of(by_text, writers)
    for label, weights in zip(labels, _weights(counts, documents, label_starts), strict=True):
        uses, used_by = by_label[[label]].toarray()[0], users[[label]].toarray()[0]
        share = shares[[label]].toarray()[0]
        rate, elsewhere = share / share.sum(), (overall - share) / (overall - share).sum()
        widespread = used_by >= min(2, groups.of_label[label + 1] - groups.of_label[label])
        passes = q_values[label] <= FALSE_DISCOVERY_RATE
        candidates = np.flatnonzero(widespread & (passes | (weights > 0)) & (rate > elsewhere))
        best = candidates[np.lexsort((-weights[candidates], ~passes[candidates]))[:top]]
        for rank, feature in enumerate(best, 1):
            holders = by_feature.indices[slice(*by_feature.indptr[feature : feature + 2])]
            holders = holders[slice(*np.searchsorted(holders, label_starts[label : label + 2]))]
            example = holders[np.argmin(abs(lengths[holders] - _EXAMPLE_TOKENS))]
            figures = weights[feature], int(uses[feature]), rate[feature], elsewhere[feature]
            evidence = int(used_by[feature]), q_values[label, feature], example
            found.append(Marker(label, rank, feature, *figures, *evidence))
    return found


def _shares(counts: csr_array) -> csr_array:
    """Each count as a share of its row, so that a long text counts for no more than a short one."""
    from sklearn.preprocessing import normalize

    return csr_array(normalize(counts, "l1") if counts.nnz else counts)


def q_values_of(by_text: csr_array, groups: Blocks) -> Floats:
    """For each label and feature, Benjamini and Hochberg's rate over all the tests made.

    Each label is set against all the others, by the mean of its texts' shares. `groups` are runs of
    texts here, and are the independent units.
    """
    from scipy.stats import false_discovery_control

    common = np.flatnonzero(by_text.sum(axis=0) >= LEAST_OCCURRENCES)
    sizes = by_text.sum(axis=1)
    shares = run_sums(_shares(by_text)[:, common], groups.starts)
    texts = run_sums(sizes > 0, groups.starts)
    inverse_sizes = run_sums((sizes > 0) / np.maximum(sizes, 1), groups.starts)
    everyone, p_values = _usage(shares, texts), {}
    for label, (first, stop) in enumerate(pairwise(groups.of_label)):
        inside = _usage(shares[first:stop], texts[first:stop])
        outside = everyone.plus(inside, -1)
        if min(inside.writers, outside.writers) > 1:
            # Texts all of the harmonic mean size would give shares with as much sampling noise.
            inverse = inverse_sizes[first:stop].sum()
            size = min(inside.words / inverse, outside.words / (inverse_sizes.sum() - inverse))
            sides = _as_counts(inside, size), _as_counts(outside, size)
            p_values[label] = Contrast(*sides, np.zeros(len(common)), 1).p_value()
    q_values = np.full((len(groups.of_label) - 1, by_text.shape[1]), np.nan)
    tested = np.array(list(p_values), int)
    q_values[tested] = 1
    if p_values and len(common):
        adjusted = false_discovery_control(np.concatenate(list(p_values.values())))
        q_values[np.ix_(tested, common)] = adjusted.reshape(len(p_values), -1)
    return q_values


def _usage(shares: csr_array, texts: Floats) -> Usage:
    """From each group's sum of its texts' shares of some features, and its number of texts."""
    sums = shares.sum(axis=0), shares.sign().sum(axis=0), shares.power(2).sum(axis=0)
    exposures = texts @ shares, texts.sum(), texts @ texts
    return Usage(*sums, *exposures, int(np.count_nonzero(texts)), texts.sum())


def _as_counts(shares: Usage, size: float) -> Usage:
    """The sums that these shares would give as counts in texts of one size."""
    return shares._replace(
        total=shares.total.clip(0) * size,
        squares=shares.squares * size**2,
        products=shares.products * size**2,
        exposure=shares.exposure * size,
        square_exposure=shares.square_exposure * size**2,
    )


def _weights(counts: csr_array, documents: Ints, label_starts: Ints) -> Floats:
    """A linear SVM's weights, a row for each label that has any feature.

    It is fitted to passages, because a label may have only one or two books. Every label has the
    same weight in all, which its texts share equally.
    """
    from sklearn.svm import LinearSVC

    pieces = -(-np.diff(documents) // PASSAGE_SENTENCES)
    starts = even_cuts(documents, pieces)
    passages = run_sums(counts, starts)
    kept = np.flatnonzero(np.diff(passages.indptr))
    labels = np.searchsorted(label_starts, starts[kept], "right")
    of_text = np.repeat(1 / pieces, pieces)[kept]
    balanced = of_text / np.bincount(labels, of_text)[labels] * len(kept) / len(set(labels))
    # Square roots give each passage unit length, and stop the commonest few from drowning the rest.
    roots = _shares(passages[kept]).sqrt().sorted_indices()
    roots.indices, roots.indptr = roots.indices.astype(np.int32), roots.indptr.astype(np.int32)
    with warnings.catch_warnings():
        # Where each text is its own label, scikit-learn suspects a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        # The primal solver draws no random numbers.
        weights: Floats = LinearSVC(dual=False).fit(roots, labels, balanced).coef_
    return np.vstack([-weights, weights]) if len(weights) == 1 else weights
