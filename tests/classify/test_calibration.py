import json

import numpy as np
import pyarrow as pa
import pytest

from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.learning.model import model_files, save_model


def verdicts(fitted, corpus):
    ids = corpus.documents["id"]
    return learn.predict(fitted, corpus.band, ids, corpus.words, closed_set=True).to_pandas()


def few_books(corpus_of, authors, signal, seeds, **settings):
    """For each seed, a model of two books an author, tested on three more."""
    parts = []
    for seed in range(seeds):
        corpus = corpus_of((5,) * authors, 4, signal=signal, quirk=0.3, features=300, seed=seed)
        trained = np.arange(20 * authors) % 20 < 8
        train, test = corpus.at(np.flatnonzero(trained)), corpus.at(np.flatnonzero(~trained))
        fitted = train.fit(calibrate=True, cost=10, **settings)
        parts.append(learn.held_out_rows(fitted, test.band, test.documents, "test", seed))
    return pa.concat_tables(parts)


@pytest.mark.parametrize("authors", [2, 3])
def test_a_few_books_each_give_probabilities_that_mean_what_they_say(corpus_of, authors):
    rows = few_books(corpus_of, authors, signal=0.3, seeds=40)
    assert 0.7 < np.mean(rows["label"].to_numpy() == rows["predicted"].to_numpy()) < 0.95
    assert learn.calibration_error(rows) < 0.06


def test_a_few_books_each_do_not_flatten_another_classifier(corpus_of):
    rows = few_books(corpus_of, 2, signal=0.6, seeds=8, classifier="svm")
    assert np.median(rows["probability"]) > 0.8


@pytest.mark.parametrize("authors", [2, 3])
def test_a_few_books_with_labels_that_mean_nothing_are_left_undecided(corpus_of, authors):
    assert np.mean(few_books(corpus_of, authors, signal=0, seeds=30)["decided"]) < 0.05


@pytest.fixture(scope="module")
def noise(corpus_of):
    corpus = corpus_of(units=(400, 40), signal=0)
    return corpus.at(np.arange(0, 440, 2)), corpus.at(np.arange(1, 440, 2))


@pytest.mark.parametrize("classifier", ["ridge-lda", "logistic", "svm"])
def test_the_prior_is_in_the_probability_but_not_in_the_ratio_or_the_decision(noise, classifier):
    train, test = noise
    found = verdicts(train.fit(calibrate=True, classifier=classifier, balanced=False), test)
    assert found.p_L0.median() == pytest.approx(10 / 11, abs=0.03)
    assert found.likelihood_ratio.median() == pytest.approx(1, abs=0.3)
    assert not found.decided.any()


def test_the_ratio_is_the_same_under_either_prior(corpus_of, tmp_path):
    corpus = corpus_of(units=(200, 40), signal=0.15)
    train, test = corpus.at(np.arange(0, 240, 2)), corpus.at(np.arange(1, 240, 2))
    save_model(model_files(train.fit(balanced=False)), str(tmp_path))
    even, found = (
        verdicts(train.fit(), test),
        verdicts(learn.load_model(str(tmp_path)), test),
    )
    expected = np.where(found.label == even.label, even.likelihood_ratio, 1 / even.likelihood_ratio)
    assert np.allclose(found.likelihood_ratio, expected)
    assert found.decided.any()
    assert (found.likelihood_ratio[found.decided] >= 4).all()
    assert "rests on the prior" in set(found.reason)


def test_a_format_1_model_that_hides_its_prior_gives_no_ratio(noise, tmp_path):
    train, test = noise
    fitted, path = train.fit(balanced=False), tmp_path / "model.json"
    save_model(model_files(fitted), str(tmp_path))
    manifest = json.loads(path.read_text()) | {"format_version": 1}
    del manifest["calibration"]["log_prior"], manifest["calibration"]["beats_chance"]
    path.write_text(json.dumps(manifest))
    found = verdicts(learn.load_model(str(tmp_path)), test)
    kept = ["label", "probability", "p_L0", "p_L1"]
    assert found[kept].equals(verdicts(fitted, test)[kept])
    assert found.likelihood_ratio.isna().all()
    assert not found.decided.any()
