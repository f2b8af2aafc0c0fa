import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning import System
from nld_dask.analyses.classify.learning.conjugate import ridge_over_bands
from nld_dask.analyses.classify.learning.linear import Problem
from nld_dask.analyses.classify.learning.ridge import exact_ridge
from nld_dask.base.planning import now
from nld_dask.features.bands import stacked_by_columns
from nld_dask.features.family import ParsedDocuments
from nld_dask.syntax.trees import from_brackets
from tests.corpora import load_job


def test_halves_share_out_the_sentences_and_a_single_sentence_has_none():
    texts = list("abcdef")
    forest = from_brackets([f"(S (NN {text}))" for text in texts])
    documents = ParsedDocuments(forest, np.array([0, 3, 4, 4, 6]), texts, frozenset())
    first, second = documents.halves(0), documents.halves(1)
    assert (first.forest.tokens(), first.starts.tolist()) == ([["a"], ["e"]], [0, 1, 1, 1, 2])
    assert (second.texts, second.starts.tolist()) == (["b", "c", "f"], [0, 2, 2, 2, 3])


def test_the_ridge_with_differences_equals_scikit_learns_on_shrunk_features():
    from sklearn.linear_model import Ridge

    rows, differences = np.random.default_rng(0).normal(size=(2, 24, 30))
    labels, units, cost = np.arange(24) % 3, np.arange(24) // 2, 2.0
    matrix = csr_array(np.vstack([rows, differences]))
    fit = exact_ridge(matrix, Problem(labels, units, np.full(3, 8), cost, True, 0))

    def expected(kept):
        spread = np.eye(30) + cost * differences[kept].T @ differences[kept]
        shrink = np.linalg.inv(sqrtm(spread).real)  # Older SciPy gives it a complex type.
        ridge = Ridge(1 / cost).fit(rows[kept] @ shrink, np.eye(3)[labels[kept]])
        return ridge.predict(rows @ shrink)

    assert np.allclose(rows @ (matrix.T @ fit.weights) + fit.intercept, expected(units >= 0))
    for unit in range(12):
        assert np.allclose(
            fit.held_out.scores[units == unit], expected(units != unit)[units == unit]
        )


def test_a_fit_over_bands_finds_the_exact_weights():
    rows, differences = np.float32(np.random.default_rng(0).normal(size=(2, 60, 30)) / 5)
    problem = Problem(np.arange(60) % 3, np.arange(60), np.full(3, 20), 1.0, True, 0)
    bounds = np.array([0, 7, 30, 41, 60])

    def banded(matrix):
        return [stacked_by_columns([csr_array(band)]) for band in np.split(matrix, bounds[1:-1])]

    matrix = csr_array(np.vstack([rows, differences]))
    exact = matrix.T @ exact_ridge(matrix, problem).weights
    found = ridge_over_bands(now, banded(rows), bounds, problem, banded(differences))
    assert np.allclose(found.weights, exact, atol=0.01)
    plain = ridge_over_bands(now, banded(rows), bounds, problem)
    assert not np.allclose(plain.weights, exact, atol=0.05)


@pytest.mark.parametrize("settings", [{"classifier": "svm"}, {"vote": "all"}])
def test_only_a_ridge_on_whole_documents_takes_the_setting(settings):
    with pytest.raises(ValueError, match="needs ridge-lda"):
        System(name="s", features=("f",), shrink_halves=0.25, **settings)


@pytest.mark.parametrize("name", ["cfg", *load_job("lexical").systems[0].features[1:]])
def test_families_count_the_empty_halves_of_single_sentences(name):
    forest = from_brackets(["(ROOT (S (NP (NNS Dogs)) (VP (VBP bark))))"] * 2)
    documents = ParsedDocuments(forest, np.arange(3), ["Dogs bark"] * 2, frozenset())
    matrix = load_job("lexical").family(name).count(documents.halves(1)).matrix
    assert (matrix.shape[0], matrix.nnz) == (2, 0)
