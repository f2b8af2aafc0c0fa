import numpy as np
import pytest
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning import conjugate, training
from nld_dask.features.bands import WriterBand, by_writer

CUTS = [1, 20, 45, 46, 70, 100]


@pytest.fixture
def iterating(monkeypatch):
    """Solve every ridge regression over bands, however small."""
    monkeypatch.setattr(training, "is_exact", lambda *_: False)


def assert_bands_change_nothing(corpus, **settings):
    one, several = (corpus.fit(True, cuts, **settings) for cuts in ([], CUTS))
    assert several.features("f").equals(one.features("f"))
    found, expected = (it.probabilities(corpus.band, corpus.words) for it in (several, one))
    assert np.allclose(found, expected, atol=1e-3)
    assert np.allclose(several.mean, one.mean, atol=1e-6)
    assert several.least_familiarity == pytest.approx(one.least_familiarity, abs=1e-5)
    assert np.allclose(several.calibration.least_score, one.calibration.least_score, atol=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"weighting": "even-tfidf", "min_df": 8},
        {"weighting": "zscore", "classifier": "delta", "max_features": 50},
        {"classifier": "svm", "balanced": False},
    ],
)
def test_a_fit_over_several_bands_equals_a_fit_over_one(corpus_of, settings):
    assert_bands_change_nothing(corpus_of((30, 10, 20), 2, 0.15, features=600), **settings)


def test_an_iterated_fit_over_several_bands_equals_one_over_one(corpus_of, iterating):
    # Thin bands would be joined.
    assert_bands_change_nothing(corpus_of((30, 10, 20), 2, 0.15, features=600, words=75_000))


def test_a_sample_of_the_held_out_rows_gives_much_the_same_model(corpus_of, iterating, monkeypatch):
    """Labels take turns in the sample, so it does not show how many rows of each were left out."""
    corpus = corpus_of((700, 70), signal=0.2)
    whole = corpus.fit()
    monkeypatch.setattr(conjugate, "MOST_HELD_OUT", 300)
    found, expected = (it.probabilities(corpus.band, corpus.words) for it in (corpus.fit(), whole))
    assert np.abs(found - expected).mean() < 0.02


@pytest.mark.parametrize("shape", [((1, 1), 1), ((1, 3), 1), ((1, 1), 4), ((2, 2, 1), 2)])
@pytest.mark.parametrize("min_df", [1, 99])
def test_iterating_on_few_rows_gives_finite_probabilities(corpus_of, iterating, shape, min_df):
    corpus = corpus_of(*shape)
    fitted = corpus.fit(cuts=[1], min_df=min_df)
    assert np.allclose(fitted.probabilities(corpus.band, corpus.words).sum(axis=1), 1)


@pytest.mark.parametrize("writers", [1, 7, 400])
@pytest.mark.parametrize("spread", [np.sort, np.asarray])
def test_writers_are_gathered_whole_by_calls_of_bounded_size(monkeypatch, writers, spread):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.00002")  # 20 words a band.
    random, heights = np.random.default_rng(0), []
    writer, counts = spread(random.permutation(800) % writers), random.poisson(1, (800, 3))

    def call(function, matrices, *rest):
        heights.append(sum(matrix.shape[0] for matrix in matrices))
        return function(matrices, *rest)

    parts = np.split(np.arange(800), 40)
    bands = by_writer(
        call, [WriterBand(csr_array(counts[at]), writer[at], np.ones(20)) for at in parts]
    )
    expected = [counts[writer == it].sum(axis=0) for it in range(writers)]
    assert np.array_equal(np.vstack([band.matrix.toarray() for band in bands]), expected)
    assert np.array_equal(np.concatenate([band.writers for band in bands]), np.arange(writers))
    assert np.array_equal(np.concatenate([band.words for band in bands]), np.bincount(writer))
    assert max(heights) <= 8 * 20
    assert len(heights) < 8 * 40
