"""A system: some feature families, a weighting and one of the linear classifiers here."""

import threading
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning.linear import MOST_ROWS, Linear, Problem
from nld_dask.analyses.classify.learning.ridge import ridge_lda
from nld_dask.base.arrays import Floats
from nld_dask.base.settings import Settings, unknown
from nld_dask.stats.gram import gram

# LIBLINEAR has one random generator for the whole process.
_ONE_SVM_AT_A_TIME = threading.Lock()
# LIBLINEAR's own default is 0.1. scikit-learn's 0.0001 takes twice as long for the same labels.
_SVM_TOLERANCE = 0.01

BASELINE_PREFIX = "baseline/"
MOST_SVM_CELLS = 1_000_000
"""The most documents times labels for a baseline's SVM, which is fitted anew for each label."""


def majority(matrix: csr_array, problem: Problem) -> Linear:
    """Always the largest label: the score to beat without reading anything."""
    return Linear(np.zeros((matrix.shape[1], len(problem.shares))), np.log(problem.shares))


def delta(matrix: csr_array, problem: Problem) -> Linear:
    """The nearest label by the cosine to its mean row. With `zscore` weighting: Cosine Delta."""
    sums = (matrix.T @ problem.targets()).toarray()
    lengths = np.maximum(np.linalg.norm(sums, axis=0), 1e-12)
    return Linear(sums / lengths, np.zeros(len(lengths)))


def svm(matrix: csr_array, problem: Problem) -> Linear:
    """LIBLINEAR's support vector machine, one label against the rest."""
    from sklearn.svm import LinearSVC

    machine = LinearSVC(
        C=problem.cost,
        class_weight="balanced" if problem.balanced else None,
        tol=_SVM_TOLERANCE,
        random_state=problem.seed % 2**32,
    )
    with _ONE_SVM_AT_A_TIME:
        machine.fit(matrix, problem.labels)
    return _for_each_label(machine.coef_, machine.intercept_)


def logistic(matrix: csr_array, problem: Problem) -> Linear:
    """Multinomial logistic regression with a Gaussian prior whose variance is the cost."""
    rows, features = matrix.shape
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
    weights, intercept, *_ = _regress(coordinates - centre, problem)
    return Linear(matrix.T @ (vectors / lengths @ weights), intercept - centre @ weights)


def _regress(matrix: csr_array | Floats, problem: Problem) -> Linear:
    from sklearn.linear_model import LogisticRegression

    # For two labels scikit-learn fits the difference of two weight vectors, of twice the variance.
    cost = problem.cost * (2 if problem.labels.max() == 1 else 1)
    class_weight = "balanced" if problem.balanced else None
    regression = LogisticRegression(C=cost, class_weight=class_weight, max_iter=2000)
    regression.fit(matrix, problem.labels)
    return _for_each_label(regression.coef_, regression.intercept_)


def _for_each_label(weights: Floats, intercept: Floats) -> Linear:
    """Give each label a column. For two labels, scikit-learn has only their difference."""
    if len(intercept) == 1:
        weights, intercept = np.vstack([-weights, weights]) / 2, np.r_[-intercept, intercept] / 2
    return Linear(weights.T, intercept)


CLASSIFIERS: dict[str, Callable[[csr_array, Problem], Linear]] = {
    "delta": delta,
    "logistic": logistic,
    "majority": majority,
    "ridge-lda": ridge_lda,
    "svm": svm,
}


class System(Settings):
    """An entry of a job's `[[systems]]`."""

    name: str = Field(
        min_length=1, description="Its name in `scores.csv`. A baseline's starts with `baseline/`."
    )
    features: tuple[str, ...] = Field((), description="The names of its feature families.")
    weighting: Literal["binary", "frequency", "tfidf", "even-tfidf", "zscore"] = Field(
        "tfidf", description="How counts become values."
    )
    weights: dict[str, PositiveFloat] = Field(
        default_factory=dict, description="A factor for each family that should not count for 1."
    )
    tune: bool = Field(
        False, description="Let the training side adjust those, and the weight of rare features."
    )
    min_df: PositiveInt = Field(1, description="The fewest training pieces that have a feature.")
    max_features: PositiveInt | None = Field(
        None, description="Keep only this many of each family's features, the most frequent."
    )
    classifier: str = Field("ridge-lda", description=f"One of {', '.join(CLASSIFIERS)}.")
    cost: PositiveFloat = Field(
        1.0, description="scikit-learn's `C`; for the ridge, one over the penalty."
    )
    shrink_halves: NonNegativeFloat = Field(
        0.0, description="How hard the ridge works to score the two halves of a piece alike."
    )
    balanced: bool = Field(
        True, description="Take all labels as equally likely beforehand, whatever their sizes."
    )
    vote: Literal["none", "one", "all"] = Field(
        "none", description="Classify sentences, and sum their labels (one) or probabilities (all)."
    )
    max_documents: PositiveInt | None = Field(
        None, description="Train on a seeded sample of at most this many pieces."
    )

    @property
    def votes(self) -> bool:
        return self.vote != "none"

    @property
    def main_family(self) -> str:
        """The first of the families with the most weight. A text's register is read from it."""
        return max(self.features, key=lambda name: self.weights.get(name, 1))

    @property
    def rows_a_document(self) -> int:
        """In the ridge, the difference between a document's halves is a second row."""
        return 2 if self.shrink_halves else 1

    def is_too_costly(self, documents: int, labels: int) -> bool:
        """Whether this is a baseline that would take far longer than the system that it serves."""
        is_svm_baseline = self.classifier == "svm" and self.name.startswith(BASELINE_PREFIX)
        cells = min(documents, self.max_documents or documents) * labels
        return is_svm_baseline and cells > MOST_SVM_CELLS

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.classifier not in CLASSIFIERS:
            raise ValueError(unknown("classifier", self.classifier, CLASSIFIERS))
        if not self.features and self.classifier != "majority":
            raise ValueError(f"system {self.name!r} needs at least one family in `features`")
        for setting in ("shrink_halves", "tune"):
            if getattr(self, setting) and (self.classifier != "ridge-lda" or self.votes):
                raise ValueError(f"`{setting}` in {self.name!r} needs ridge-lda, and no `vote`")
        if len(set(self.features)) < len(self.features):
            raise ValueError(f"system {self.name!r} names a family twice in `features`")
        for family in self.weights:
            if family not in self.features:
                raise ValueError(unknown("family in `weights`", family, self.features))
        return self
