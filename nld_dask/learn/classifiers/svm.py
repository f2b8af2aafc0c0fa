"""LIBLINEAR's support vector machine, one label against the rest."""

import threading

from nld_dask.learn.classifiers.linear import Linear, Problem, for_each_label

# LIBLINEAR has one random generator for the whole process.
_ONE_AT_A_TIME = threading.Lock()
# LIBLINEAR's own default is 0.1. scikit-learn's 0.0001 takes twice as long for the same labels.
_TOLERANCE = 0.01


def fit(problem: Problem) -> Linear:
    from sklearn.svm import LinearSVC

    machine = LinearSVC(
        C=problem.cost,
        class_weight="balanced" if problem.balanced else None,
        tol=_TOLERANCE,
        random_state=problem.seed % 2**32,
    )
    with _ONE_AT_A_TIME:
        machine.fit(problem.matrix.whole(), problem.labels)
    return for_each_label(machine.coef_, machine.intercept_)
