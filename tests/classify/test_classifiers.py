from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from nld_dask.analyses.classify.learning import conjugate, ridge
from nld_dask.analyses.classify.learning.linear import Problem
from nld_dask.base.arrays import numbered
from nld_dask.base.planning import now
from nld_dask.features.bands import Band, stacked_by_columns
from nld_dask.stats.gram import gram


def scores(fitted, corpus):
    return fitted.evidence(corpus.band, corpus.words).scores


def problem_of(corpus, cost=2.0):
    matrix = TfidfTransformer().fit_transform(corpus.counts.matrix)
    labels, units = numbered(corpus.labels)[1], numbered(corpus.documents["unit"])[1]
    return csr_array(matrix), Problem(labels, units, np.bincount(labels), cost, True, 0)


def test_gram_equals_the_dense_product(corpus_of):
    matrix = corpus_of(features=3000).counts.matrix
    dense = matrix.toarray()
    assert np.allclose(gram(matrix), dense @ dense.T)
    assert np.allclose(gram(matrix[:7], matrix[3:]), dense[:7] @ dense[3:].T)


@pytest.mark.parametrize("features", [40, 400])
def test_logistic_equals_scikit_learn_on_binary_features(corpus_of, features):
    corpus = corpus_of(features=features)
    binary = np.float64(corpus.counts.matrix.toarray() > 0)
    oracle = LogisticRegression(C=1, tol=1e-8, max_iter=5000).fit(binary, corpus.labels)
    fitted = corpus.fit(classifier="logistic", weighting="binary")
    assert np.allclose(
        softmax(scores(fitted, corpus), axis=1), oracle.predict_proba(binary), atol=0.01
    )


def test_logistic_with_two_labels_is_at_the_multinomial_optimum(corpus_of):
    corpus = corpus_of(units=(20, 20), features=30)
    fitted = corpus.fit(classifier="logistic", weighting="binary", cost=0.5)
    errors = (corpus.labels[:, None] == fitted.labels) - softmax(scores(fitted, corpus), axis=1)
    gradient = (corpus.counts.matrix.toarray() > 0).T @ errors
    assert np.allclose(fitted.weights, 0.5 * gradient, atol=0.01)


@pytest.mark.parametrize("units", [(30, 10), (30, 10, 20)])
def test_svm_equals_the_usual_pipeline(corpus_of, units):
    corpus = corpus_of(units=units)
    matrix = TfidfTransformer(sublinear_tf=True).fit_transform(corpus.counts.matrix)
    oracle = LinearSVC(class_weight="balanced").fit(matrix, corpus.labels).decision_function(matrix)
    ours = scores(corpus.fit(classifier="svm"), corpus)
    assert np.allclose(ours if len(units) > 2 else ours[:, 1] - ours[:, 0], oracle, atol=0.02)


def test_delta_is_the_cosine_to_each_labels_mean(corpus_of):
    corpus = corpus_of(features=50)
    counts = corpus.counts.matrix.toarray()
    rates = counts / counts.sum(axis=1, keepdims=True)
    z = (rates - rates.mean(axis=0)) / rates.std(axis=0)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    means = [z[corpus.labels == label].mean(axis=0) for label in np.unique(corpus.labels)]
    fitted = corpus.fit(classifier="delta", weighting="zscore")
    assert np.allclose(scores(fitted, corpus), 1 - cdist(z, means, "cosine"), atol=1e-4)


def test_majority_needs_no_features(corpus_of):
    corpus = corpus_of(units=(3, 9, 4))
    fitted = corpus.fit(classifier="majority", features=[])
    assert set(
        fitted.evidence(Band({}, corpus.band.starts), corpus.words).scores.argmax(axis=1)
    ) == {1}


def test_ridge_holds_out_each_unit_as_a_refit_would(corpus_of):
    matrix, problem = problem_of(corpus_of(units=(3, 4, 2), pieces=3))
    by_row, intercept, held_out, _ = ridge.exact_ridge(matrix, problem)
    weights, dense, targets = matrix.T @ by_row, matrix.toarray(), problem.targets().toarray()
    oracle = Ridge(alpha=0.5).fit(dense, targets)
    assert np.allclose(dense @ weights + intercept, oracle.predict(dense), atol=1e-4)
    for unit in np.unique(problem.units):
        out = problem.units == unit
        refit = Ridge(alpha=0.5).fit(dense[~out], targets[~out])
        assert np.allclose(held_out.scores[out], refit.predict(dense[out]), atol=1e-4)


def over_bands(matrix, problem, bounds):
    bands = [stacked_by_columns([matrix[first:stop]]) for first, stop in pairwise(bounds)]
    return conjugate.ridge_over_bands(now, bands, np.array(bounds), problem)


@pytest.mark.parametrize("bounds", [[0, 150], [0, 1, 20, 70, 71, 100, 150]])
@pytest.mark.parametrize("columns", [6, 32])
def test_ridge_over_bands_agrees_with_the_exact_one(corpus_of, monkeypatch, bounds, columns):
    matrix, problem = problem_of(corpus_of(units=(60, 40, 50)))
    exact = ridge.exact_ridge(matrix, problem)
    monkeypatch.setattr(conjugate, "_COLUMNS_AT_ONCE", columns)
    iterative = over_bands(matrix, problem, bounds)
    assert np.allclose(iterative.weights, matrix.T @ exact.weights, atol=0.02)
    assert np.allclose(iterative.intercept, exact.intercept, atol=0.02)
    gap = np.abs(iterative.held_out.scores - exact.held_out.scores).mean()
    assert 0 < gap < 0.04


def test_ridge_over_bands_holds_out_each_part_as_a_refit_would(corpus_of, monkeypatch):
    matrix, problem = problem_of(corpus_of(units=(30, 10, 20), pieces=2))
    monkeypatch.setattr(conjugate, "MOST_HELD_OUT", 45)
    rows, found, parts = over_bands(matrix, problem, [0, 50, 120]).held_out
    dense, targets = matrix.toarray(), problem.targets().toarray()
    assert np.bincount(problem.labels[rows]).tolist() == [15, 15, 15]
    for part in np.unique(parts[rows]):
        refit, own = (
            Ridge(alpha=0.5).fit(dense[parts != part], targets[parts != part]),
            parts[rows] == part,
        )
        assert np.allclose(found[own], refit.predict(dense[rows[own]]), atol=1e-3)


def test_the_discriminant_gives_a_small_label_its_due(corpus_of):
    corpus = corpus_of(units=(300, 300, 120), signal=0.15)
    train = np.r_[0:200, 300:500, 600:620]
    test = corpus.at(np.setdiff1d(np.arange(720), train))
    predicted = scores(corpus.at(train).fit(), test).argmax(axis=1)
    plain = scores(corpus.at(train).fit(balanced=False), test).argmax(axis=1)
    small = test.labels == "L2"
    assert np.mean(predicted[small] == 2) > 0.4 > 2 * np.mean(plain[small] == 2)


@pytest.mark.parametrize("units", [(1, 1, 1), (2, 2, 2), (3, 3, 3), (1, 2, 5)])
@pytest.mark.parametrize("pieces", [1, 6])
def test_a_handful_of_units_is_never_turned_upside_down(corpus_of, units, pieces):
    corpus = corpus_of(units=units, pieces=pieces, signal=0.1, quirk=0.5)
    fitted = corpus.fit(cost=5)
    assert np.array_equal(np.take(fitted.labels, scores(fitted, corpus).argmax(1)), corpus.labels)
