"""Choosing how much each feature family counts, from how well held-out units are told apart.

The loss is the log loss of a ridge's scores with each unit left out in turn, which have a closed
form, as has its gradient. A normal prior on the logarithm of each factor holds a small corpus near
the job's weights.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning.calibration import fit_inverse_temperature
from nld_dask.analyses.classify.learning.ridge import penalised_inverse
from nld_dask.analyses.classify.learning.weighting import Weighting
from nld_dask.base.arrays import Floats, Ints, membership, offsets_of
from nld_dask.features.bands import stacked
from nld_dask.stats.gram import gram

_PRIOR_SPREAD = 0.14
_MOST_STEPS = 4
_DIGITS = 2
"""The factors are rounded, so that the last bits of a sum cannot change a model."""
_UNITS_FOR_FULL_IDF = 50


def idf_power(support: Ints) -> float:
    """How far to favour rare features, given each label's number of units.

    Many writers can show that a rare feature belongs to their label. In a few texts it is noise,
    which drowns the steady habits.
    """
    return min(1.0, float(np.sqrt(support.mean() / _UNITS_FOR_FULL_IDF)))


def with_tuned_weights(
    weightings: Sequence[Weighting], bands: list[csr_array], labels: Ints, units: Ints, cost: float
) -> tuple[Weighting, ...]:
    """The weightings with the weights that suit some rows, which they have weighed."""
    matrix, bounds = stacked(bands).tocsc(), offsets_of([len(part.features) for part in weightings])
    grams = np.array([gram(matrix[:, first:stop].tocsr()) for first, stop in pairwise(bounds)])
    factors = best_factors(grams, labels, units, cost)
    return tuple(
        part._replace(weight=part.weight * float(factor))
        for part, factor in zip(weightings, factors, strict=True)
    )


def best_factors(grams: Floats, labels: Ints, units: Ints, cost: float) -> Floats:
    """What to multiply each family by, given the Gram matrix of each."""
    labels, units = (np.unique(values, return_inverse=True)[1] for values in (labels, units))
    # Units, and not their pieces, are the observations that outweigh the prior.
    observations = units.max() + 1

    def objective(deviations: Floats) -> tuple[float, Floats]:
        squares = np.exp(2 * _PRIOR_SPREAD * deviations)
        loss, by_product = held_out_loss(np.tensordot(squares, grams, 1), labels, units, cost)
        gradient = 2 * _PRIOR_SPREAD * squares * np.tensordot(grams, by_product)
        return (
            observations * loss + deviations @ deviations / 2,
            observations * gradient + deviations,
        )

    options = {"maxiter": _MOST_STEPS, "gtol": 0.2}
    found = scipy.optimize.minimize(
        objective, np.zeros(len(grams)), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(np.exp(_PRIOR_SPREAD * found.x).round(_DIGITS))


def held_out_loss(products: Floats, labels: Ints, units: Ints, cost: float) -> tuple[float, Floats]:
    """The balanced log loss at the best temperature, and its gradient by each inner product."""
    rows, targets = len(labels), membership(labels).T.toarray().astype(float)
    inverse = penalised_inverse(products, 1 / cost)
    sums = inverse.sum(axis=0)
    inverse -= np.outer(sums, sums / sums.sum())
    pairs = np.nonzero(np.equal.outer(units, units))
    solve = scipy.sparse.linalg.splu(scipy.sparse.csc_array((inverse[pairs], pairs))).solve
    coefficients = inverse @ targets
    errors = solve(coefficients)

    # As in the ridge itself, scores are centred on the labels' shares in the fit that gave them.
    kept = targets.sum(axis=0) - (membership(units) @ targets)[units]
    shares = kept / kept.sum(axis=1, keepdims=True)
    stretch = np.maximum(shares * (1 - shares), 1 / rows**2) ** -0.5
    scores = (targets - errors - shares) * stretch
    scores -= scores.mean(axis=1, keepdims=True)
    weights = 1 / (np.bincount(labels)[labels] * targets.shape[1])
    factor = fit_inverse_temperature(scores, scores[np.arange(rows), labels], weights)
    soft = (rows * targets + 2 / targets.shape[1]) / (rows + 2)
    logarithms = scipy.special.log_softmax(factor * scores, axis=1)

    by_error = solve(factor * weights[:, None] * (soft - np.exp(logarithms)) * stretch)
    by_block = csr_array(((by_error @ errors.T)[pairs], pairs))
    gradient = inverse @ (by_block @ inverse - by_error @ coefficients.T)
    return -float(weights @ (soft * logarithms).sum(axis=1)), gradient
