"""Always the largest label: the score to beat without reading anything."""

import numpy as np

from nld_dask.learn.classifiers.linear import Linear, Problem


def fit(problem: Problem) -> Linear:
    shares = problem.targets().mean(axis=0)
    return Linear(np.zeros((problem.matrix.shape[1], len(shares))), np.log(shares))
