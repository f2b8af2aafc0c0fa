import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError
from scipy.sparse import csr_array, hstack
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer

from nld_dask.analyses.classify.learning import System, fit_model
from nld_dask.analyses.classify.learning.system import CLASSIFIERS
from nld_dask.analyses.classify.learning.weighting import fit_weighting, weigh
from nld_dask.base.arrays import as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts
from nld_dask.features.recipe import FAMILIES, Recipe
from nld_dask.stats.shuffles import sample_rows


def counts_of(names, rows):
    return Counts(as_strings(names), csr_array(np.float32(rows)))


def recipe_of(families, measures=()):
    measure = next(family for family in FAMILIES.values() if family.measures)
    return Recipe(features={it: measure if it in measures else FAMILIES["cfg"] for it in families})


def weighted(counts, measures=(), **settings):
    system = System(name="s", features=list(counts), **settings)
    band = Band(counts, np.arange(next(iter(counts.values())).matrix.shape[0] + 1))
    return weigh(fit_weighting(now, system, recipe_of(counts, measures), [band]), band).toarray()


def test_tfidf_equals_scikit_learn_for_each_family(corpus_of):
    first, second = corpus_of(features=900).counts, corpus_of(seed=1).counts
    oracles = [
        TfidfTransformer(sublinear_tf=True).fit_transform(matrix[:, (matrix > 0).sum(axis=0) >= 3])
        for matrix in (first.matrix, second.matrix)
    ]
    ours = weighted({"a": first, "b": second}, min_df=3, weights={"b": 0.5})
    assert np.allclose(ours, hstack([oracles[0], 0.5 * oracles[1]]).toarray(), atol=1e-6)


def test_weightings_by_hand():
    counts = {"f": counts_of(["c", "b", "a"], [[3, 1, 0], [0, 0, 0], [1, 0, 1]])}
    assert weighted(counts, weighting="binary").tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 1]]
    assert weighted(counts, weighting="frequency")[0].tolist() == [0.75, 0.25, 0]
    # Of two features that are equally frequent, the first by name is kept.
    assert weighted(counts, weighting="binary", max_features=2).tolist() == [[1, 0], [0, 0], [1, 1]]


def test_a_feature_that_comes_in_bursts_counts_for_less():
    counts = {"f": counts_of(["even", "bursty"], [[1, 1], [1, 19], *[[0, 0]] * 8])}
    even, bursty = weighted(counts, weighting="even-tfidf")[0]
    assert bursty / even == pytest.approx(2 / (10 * (1 - np.exp(-2))))


def test_measures_are_standardised_and_a_constant_one_is_harmless():
    values = weighted({"m": counts_of(["a", "b"], [[10, 7], [30, 7]])}, measures={"m"})
    assert np.allclose(values * 2**0.5, [[-1, 0], [1, 0]])


@pytest.mark.parametrize("weighting", ["binary", "frequency", "tfidf", "even-tfidf", "zscore"])
def test_features_that_training_lacks_change_nothing(corpus_of, weighting):
    corpus = corpus_of()
    names, matrix = corpus.counts.features.to_pylist(), corpus.counts.matrix.toarray()
    wider = corpus._replace(counts=counts_of(["new", *names], np.c_[np.zeros(60), matrix]))
    shuffled = counts_of([*names[::-1], "new"], np.c_[matrix[:, ::-1], np.full(60, 99)])
    expected = corpus.fit(weighting=weighting).probabilities(corpus.band, corpus.words)
    fitted = wider.fit(weighting=weighting)
    assert "new" not in fitted.features("f").to_pylist()
    assert np.allclose(
        fitted.probabilities(corpus._replace(counts=shuffled).band, corpus.words),
        expected,
        atol=1e-6,
    )


def test_contributions_sum_to_the_log_odds(corpus_of):
    corpus = corpus_of()
    fitted, text, words = corpus.fit(), corpus.at([3, 4]), np.array([300, 100])
    table, constant = fitted.contributions(text.band, "L0", "L2", words)
    scores = np.average(fitted.evidence(text.band, words).scores, axis=0, weights=words)
    odds = softmax(fitted.calibration.inverse_temperature * scores[None], axis=1)[0]
    parts = table["contribution"].to_pylist()
    assert sum(parts) + constant == pytest.approx(np.log(odds[0] / odds[2]), rel=1e-4)
    assert parts == sorted(parts, reverse=True)
    assert len(parts) == np.count_nonzero(text.counts.matrix.sum(axis=0))


def test_vote_one_counts_sentences_and_vote_all_weighs_them():
    names = ["weak a", "strong b", "plain"]
    a = [[1, 0, 0]] * 22 + [[0, 0, 1]] * 18
    b = [[1, 0, 0]] * 18 + [[0, 1, 0]] * 20 + [[0, 0, 1]] * 2
    band = Band({"f": counts_of(names, a + b)}, np.arange(0, 81, 10))
    bands = [band.take(np.arange(3)), band.take(np.arange(3, 8))]
    documents = pa.table({"label": list("aaaabbbb"), "unit": range(8), "words": [9] * 8})
    test = Band({"f": counts_of(names, [[1, 0, 0], [1, 0, 0], [0, 1, 0]])}, np.array([0, 3]))
    for vote, winner in (("one", 0), ("all", 1)):
        system = System(name="s", features=["f"], classifier="logistic", vote=vote)
        fitted = fit_model(now, system, recipe_of("f"), bands, documents, calibrate=True)
        assert fitted.evidence(test, [9]).scores.argmax() == winner


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("shape", [((1, 1), 1), ((1, 3), 1), ((1, 1), 4), ((2, 2, 1), 2)])
@pytest.mark.parametrize("min_df", [1, 99])
def test_tiny_corpora_give_finite_probabilities(corpus_of, classifier, shape, min_df):
    corpus = corpus_of(*shape)
    fitted = corpus.fit(classifier=classifier, calibrate=True, min_df=min_df)
    assert np.allclose(fitted.probabilities(corpus.band, corpus.words).sum(axis=1), 1)


def test_calibration_stops_the_largest_label_from_taking_all(corpus_of):
    corpus = corpus_of(units=(50, 40), signal=0.5, features=2000)
    train, small = corpus.at(np.arange(56)), corpus.at(np.arange(56, 90))
    plain, levelled = (
        train.fit(calibrate, classifier="svm").probabilities(small.band, small.words).argmax(1)
        for calibrate in (False, True)
    )
    assert plain.mean() < 0.2 < 0.7 < levelled.mean()


def test_one_label_is_refused(corpus_of):
    with pytest.raises(NldError, match="at least two labels"):
        corpus_of(units=(5,)).fit()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["f"], "classifier": "svn"}, "nearest is 'svm'"),
        ({}, "at least one family"),
        ({"features": ["cfg"], "weights": {"cgf": 2}}, "nearest is 'cfg'"),
    ],
)
def test_wrong_settings_name_the_cause(settings, message):
    with pytest.raises(ValidationError, match=message):
        System(name="s", **settings)


def test_a_sample_keeps_small_labels_whole_in_any_order():
    ids, labels = np.array([f"d{n}" for n in range(100)]), np.array(["a"] * 95 + ["b"] * 5)
    rows = sample_rows(ids, labels, 30, seed=1)
    assert sorted(labels[rows]) == ["a"] * 25 + ["b"] * 5
    assert set(ids[::-1][sample_rows(ids[::-1], labels[::-1], 30, seed=1)]) == set(ids[rows])
    assert set(sample_rows(ids, labels, 30, seed=2)) != set(rows)
