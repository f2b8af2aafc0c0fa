"""Multinomial logistic regression with a Gaussian prior whose variance is the cost."""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.arrays import Floats
from nld_dask.learn.classifiers.gram import MOST_ROWS, gram
from nld_dask.learn.classifiers.linear import Linear, Problem, for_each_label


def fit(problem: Problem) -> Linear:
    matrix, (rows, features) = problem.matrix.whole(), problem.matrix.shape
    if rows > min(features, MOST_ROWS):
        return _regress(matrix, problem)
    # The best weights lie in the span of the rows, so fit there: the same optimum, from a few
    # hundred columns in place of a few hundred thousand.
    values, vectors = np.linalg.eigh(gram(matrix))
    spanned = values > 1e-7 * values[-1]
    lengths, vectors = np.sqrt(values[spanned]), vectors[:, spanned]
    coordinates = vectors * lengths
    # Centred columns converge sooner, and only the intercept differs.
    centre = coordinates.mean(axis=0)
    weights, intercept, _ = _regress(coordinates - centre, problem)
    return Linear(matrix.T @ (vectors / lengths @ weights), intercept - centre @ weights)


def _regress(matrix: csr_array | Floats, problem: Problem) -> Linear:
    from sklearn.linear_model import LogisticRegression

    # For two labels scikit-learn fits the difference of two weight vectors, of twice the variance.
    cost = problem.cost * (2 if problem.labels.max() == 1 else 1)
    class_weight = "balanced" if problem.balanced else None
    regression = LogisticRegression(C=cost, class_weight=class_weight, max_iter=2000)
    regression.fit(matrix, problem.labels)
    return for_each_label(regression.coef_, regression.intercept_)
