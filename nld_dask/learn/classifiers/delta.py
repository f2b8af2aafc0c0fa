"""The nearest label by the cosine to its mean row. With `zscore` weighting: Cosine Delta."""

import numpy as np

from nld_dask.learn.classifiers.linear import Linear, Problem


def fit(problem: Problem) -> Linear:
    sums = problem.matrix.sum_of_rows(problem.targets())
    lengths = np.maximum(np.linalg.norm(sums, axis=0), 1e-12)
    return Linear(sums / lengths, np.zeros(len(lengths)))
