"""How unusual a text is beside a model's training texts.

A classifier names the nearest label, however far the text is from them all. A text of another
genre, or one written in disguise, is far by one of two measures: its distance from the training
texts' register, and its cosine with their mean. Its oddity is the larger of their z-scores.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from scipy.sparse import csr_array

from nld_dask.base.arrays import Floats, Ints, as_strings, membership, run_of_each
from nld_dask.features.bands import BandSource, by_document
from nld_dask.features.family import Counts
from nld_dask.stats.register import LengthNorm, Register, fit_length_norm, fit_register

UNUSUAL, UNLIKE = 1.5, 2.0
"""Above the first, a text is decided only in a closed set. Above the second, never."""

_FOLDS, _LEAST_UNITS, _LEAST_MARKERS = 5, 5, 10


class Oddity(NamedTuple):
    """The register of some texts, and how far from it their held-out units lay."""

    family: str
    markers: list[str]
    register: Register
    norm: LengthNorm
    units: int

    def z_scores(self, band: BandSource, familiarity: Floats, words: Ints) -> Floats:
        """Each document's oddity among held-out texts of its length."""
        distances = self.register.distances(
            by_document(band, self.family, as_strings(self.markers))
        )
        found = self.norm.z_scores(np.c_[distances, -familiarity], np.maximum(words, 1)).max(axis=1)
        # Few units show their spread only roughly, so Student's t gives the tail.
        tails = scipy.special.stdtr(self.units - 2, -abs(found) / np.sqrt(1 + 3 / self.units))
        return np.asarray(-np.sign(found) * scipy.special.ndtri(np.maximum(tails, 1e-300)))

    def as_json(self) -> dict[str, Any]:
        parts = {"register": self.register, "norm": self.norm}
        lists = {name: [np.asarray(part).tolist() for part in parts[name]] for name in parts}
        return self._asdict() | lists

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        register = Register(*map(np.array, stored["register"]))
        norm = LengthNorm(*map(np.array, stored["norm"]))
        return cls(stored["family"], stored["markers"], register, norm, stored["units"])


def document_means(values: Floats, starts: Ints) -> Floats:
    """Each document's mean over its rows, of which it has several where its sentences vote."""
    document = run_of_each(starts)
    means: Floats = membership(document, len(starts) - 1, 1 / np.diff(starts)[document]) @ values
    return means


def familiarity(matrix: csr_array, mean: Floats, starts: Ints) -> Floats:
    """For each document, the mean cosine between its weighted rows and a mean row."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1), dtype=float) * np.linalg.norm(mean)
    return document_means(matrix @ mean / np.maximum(lengths, 1e-12), starts)


def held_out_familiarity(matrix: csr_array, starts: Ints, units: Ints) -> Floats:
    """Each document's familiarity to the documents in the other folds of units."""
    fold = np.unique(units, return_inverse=True)[1] % _FOLDS
    sums = (membership(fold[run_of_each(starts)]) @ matrix).toarray()
    by_fold = [familiarity(matrix, others, starts) for others in sums.sum(axis=0) - sums]
    return np.asarray(np.choose(fold, by_fold))


def least_familiarity(cosines: Floats) -> float:
    """A limit far below the usual cosines. Unlike `Oddity`, it needs only a few units."""
    low, middle = np.quantile(cosines, [0.05, 0.5])
    return float(min(0.8 * middle, middle - 2.5 * (middle - low)))


def fit_oddity(
    family: str, candidates: Counts, familiarity: Floats, units: Ints, words: Ints
) -> Oddity | None:
    """Fit to some texts' counts of a family and held-out familiarity. None if they are few."""
    (features, counts), units = candidates, np.unique(units, return_inverse=True)[1]
    if units.max() + 1 < _LEAST_UNITS or len(np.unique(counts.indices)) < _LEAST_MARKERS:
        return None
    # Rates are taken among the markers alone, which every text has the same chance to use.
    columns = fit_register(counts).columns
    counts, distances = counts[:, columns], np.empty(len(units))
    for fold in range(_FOLDS):
        is_out = units % _FOLDS == fold
        if not counts[~is_out].nnz:
            return None
        distances[is_out] = fit_register(counts[~is_out]).distances(counts[is_out])
    norm = fit_length_norm(np.c_[distances, -familiarity], np.maximum(words, 1))
    markers = features.take(columns).to_pylist()
    return Oddity(family, markers, fit_register(counts), norm, int(units.max()) + 1)
