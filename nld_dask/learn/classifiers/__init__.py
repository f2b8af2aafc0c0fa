"""Linear classifiers. Each is a module with one function, `fit(problem) -> Linear`."""

from collections.abc import Callable

from nld_dask.learn.classifiers import delta, logistic, majority, ridge_lda, svm
from nld_dask.learn.classifiers.linear import Linear, Problem

CLASSIFIERS: dict[str, Callable[[Problem], Linear]] = {
    "delta": delta.fit,
    "logistic": logistic.fit,
    "majority": majority.fit,
    "ridge-lda": ridge_lda.fit,
    "svm": svm.fit,
}
