"""The distance between two texts, as seen against a background: a sample of the corpus.

1. The directions in which the parts of one text differ, such as dialogue and narration, are shrunk.
2. What all texts share is taken out, by Székely and Rizzo's U-centring. Subtracting the mean would
   not do: it holds the noise of the short texts, which the long ones would then have in common.
3. The cosine of two texts is set against each one's cosines with the background. That evens out the
   small cosines of a short text and the large ones of a long text.

All three need only inner products, so a resampled corpus goes through the same functions.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats, Ints
from nld_dask.stats.similarity import (
    Cohort,
    Shrinkage,
    cohort_of,
    cosines,
    fit_shrinkage,
    normalised,
)

FEWEST_TO_CENTRE = 4
"""U-centring leaves nothing of fewer texts, so their distance is 1 less their plain cosine."""

_SAME = 1e-5
"""Texts are the same if their squared distance is below this share of their squared lengths."""
_LARGEST_COSINE = 1 - 1e-9
_TRIMMED = 0.05
_PRIOR_TEXTS = 5


class Products(NamedTuple):
    """What is known of some texts before they are compared with each other."""

    with_parts: Floats
    """Each one's inner products with the parts of the background's texts."""
    squares: Floats
    in_background: Ints
    """Each one's place among the background's texts, or -1."""


class Centred(NamedTuple):
    """Some texts after the first two steps."""

    plain_squares: Floats
    along: Floats
    """How far each reaches in the directions that are shrunk."""
    offset: Floats
    """What centring takes from each of a text's inner products."""
    squares: Floats


class Placed(NamedTuple):
    """Some texts, ready to be compared with any others."""

    centred: Centred
    cohort: Cohort
    scale: float
    """The usual spread of a cohort, which brings z-scores back to the scale of cosines."""


class Background:
    """Texts against which all others are centred and normalised."""

    def __init__(self, gram: Floats, owner: Ints, means: csr_array) -> None:
        """`gram` has the inner products of the texts' parts, and `means` makes texts of those."""
        self._means, self._size = means, means.shape[0]
        self._shrinkage: Shrinkage | None = None
        if len(owner) > self._size >= FEWEST_TO_CENTRE:
            self._shrinkage = fit_shrinkage(gram, owner)
        with_parts = means @ gram
        self.plain: Floats = means @ with_parts.T
        """The texts' inner products."""
        products = Products(with_parts, self.plain.diagonal(), np.arange(self._size))
        self._along = self._along_of(products)
        shrunk = self.plain - self._along @ self._along.T
        self._mean = shrunk.mean()
        self._mean_of_pairs = (shrunk.sum() - shrunk.trace()) / (self._size * (self._size - 1))
        self._centred = self._centre(products, self._along, shrunk)
        cohort = self._cohort(products, self._centred, shrunk)
        self._spread = float(np.mean(cohort.spread))
        self.placed = self._steadied(self._centred, cohort)

    def place(self, texts: Products) -> Placed:
        along = self._along_of(texts)
        shrunk = (self._means @ texts.with_parts.T).T - along @ self._along.T
        centred = self._centre(texts, along, shrunk)
        return self._steadied(centred, self._cohort(texts, centred, shrunk))

    def _along_of(self, texts: Products) -> Floats:
        if self._shrinkage is None:
            return np.zeros((len(texts.squares), 0))
        return self._shrinkage.along(texts.with_parts)

    def _centre(self, texts: Products, along: Floats, shrunk: Floats) -> Centred:
        squares = texts.squares - np.square(along).sum(axis=1)
        if self._size < FEWEST_TO_CENTRE:
            return Centred(texts.squares, along, np.zeros(len(squares)), squares)
        size, total = self._size, shrunk.sum(axis=1)
        offset = np.where(
            texts.in_background < 0,
            total / size - self._mean_of_pairs / 2,
            (total - squares - size * self._mean_of_pairs / 2) / (size - 2),
        )
        # The unbiased length of a text near the centre can be negative; that from the mean cannot.
        from_mean = squares - 2 * total / size + self._mean
        return Centred(texts.squares, along, offset, np.maximum(squares - 2 * offset, from_mean))

    def _cohort(self, texts: Products, centred: Centred, shrunk: Floats) -> Cohort:
        scores = _scores(shrunk, centred, self._centred)
        # A text's own score is put last, and dropped. So is the highest of a text outside the
        # background. The highest of the rest are capped, since they may be copies or its author's.
        inside = np.flatnonzero(texts.in_background >= 0)
        scores[inside, texts.in_background[inside]] = np.inf
        scores = np.sort(scores, axis=1)[:, :-1]
        capped = min(int(np.ceil(_TRIMMED * scores.shape[1])), scores.shape[1] - 1)
        return cohort_of(np.minimum(scores, scores[:, [-1 - capped]]))

    def _steadied(self, centred: Centred, cohort: Cohort) -> Placed:
        """Draw each text's cohort toward the usual one, since a few scores say little."""
        trust = 0 if self._size < FEWEST_TO_CENTRE else self._size / (self._size + _PRIOR_TEXTS)
        spread = trust * cohort.spread + (1 - trust) * self._spread
        return Placed(centred, Cohort(trust * cohort.mean, spread), self._spread)


def _scores(shrunk: Floats, rows: Centred, columns: Centred) -> Floats:
    """-log(1 - cosine), which is the cosine for most pairs, and grows without end for copies."""
    centred = shrunk - rows.offset[:, None] - columns.offset
    cosine = cosines(centred, rows.squares, columns.squares)
    return np.asarray(-np.log1p(-cosine.clip(-1, _LARGEST_COSINE)))


def distances(plain: Floats, rows: Placed, columns: Placed) -> Floats:
    """The distances that these inner products give. Copies are at 0, and strangers at about 1."""
    left, right = rows.centred, columns.centred
    scores = _scores(plain - left.along @ right.along.T, left, right)
    found = np.exp(-rows.scale * normalised(scores, rows.cohort, columns.cohort))
    lengths = left.plain_squares[:, None] + right.plain_squares
    return np.where(lengths - 2 * plain < _SAME * lengths, 0, found).astype(np.float32)
