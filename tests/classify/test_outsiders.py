import json

import numpy as np
import pyarrow as pa
import pytest

from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.learning import outsiders, ridge
from nld_dask.analyses.classify.learning.linear import NO_FOLD, Problem
from nld_dask.analyses.classify.learning.model import model_files, save_model

OWN, TEXTS = 5, 16


def verdicts(model, corpus, **question):
    ids = corpus.documents["id"]
    return learn.predict(model, corpus.band, ids, corpus.words, **question).to_pandas()


def as_reference(corpus, first):
    """The labels from this row on become a reference's writers."""
    table = corpus.documents.to_pandas()
    table.loc[first:, "unit"], table.loc[first:, "label"] = table.label[first:], None
    return corpus._replace(documents=pa.Table.from_pandas(table))


def parts(corpus_of, seed, reference, labels=OWN):
    """The training texts, new texts of the same labels, and texts by 20 outsiders."""
    corpus = corpus_of((TEXTS,) * (labels + 35), signal=0.55, seed=seed)
    writer, is_new = np.arange(len(corpus.words)) // TEXTS, np.arange(len(corpus.words)) % 2 == 1
    train = corpus.at(np.flatnonzero(~is_new & (writer < labels + 15 * reference)))
    own, others = is_new & (writer < labels), is_new & (writer >= labels + 15)
    train = as_reference(train, labels * TEXTS // 2) if reference else train
    return train, corpus.at(np.flatnonzero(own)), corpus.at(np.flatnonzero(others))


@pytest.mark.parametrize("classifier", ["ridge-lda", "svm"])
@pytest.mark.parametrize(("labels", "reference"), [(3, False), (5, False), (2, True), (5, True)])
def test_few_outsiders_are_decided_and_most_own_texts_are(corpus_of, classifier, labels, reference):
    shares = []
    for seed in range(3):
        train, own, others = parts(corpus_of, seed, reference, labels)
        model = train.fit(calibrate=True, classifier=classifier)
        assert model.knows_none == reference
        shares.append([verdicts(model, it).decided.mean() for it in (own, others)])
    kept, let_through = np.mean(shares, axis=0)
    assert kept > 0.5
    assert let_through < 0.12


def test_none_of_these_has_a_probability_that_a_closed_set_takes_away(corpus_of, tmp_path):
    train, own, others = parts(corpus_of, 0, reference=True)
    save_model(model_files(train.fit()), str(tmp_path))
    model = learn.load_model(str(tmp_path))
    found, closed = verdicts(model, others), verdicts(model, others, closed_set=True)
    assert np.allclose(found.filter(regex="^p_").sum(axis=1), 1)
    assert found.p_none_of_these.median() > 0.5 > 0.1 > verdicts(model, own).p_none_of_these.mean()
    assert found.reason.mode()[0] == "none of these"
    assert (set(found.question), set(closed.question)) == ({"open set"}, {"closed set"})
    assert "p_none_of_these" not in closed
    assert closed.label.equals(found.label)
    assert np.allclose(closed.probability * (1 - found.p_none_of_these), found.probability)


def test_a_reference_of_another_kind_does_not_lower_the_bar(corpus_of):
    train, _, others = parts(corpus_of, 0, reference=True)
    matrix, first = train.counts.matrix.toarray(), OWN * TEXTS // 2
    matrix[first:] = matrix[first:, ::-1]
    counts = train.counts._replace(matrix=type(train.counts.matrix)(matrix))
    model = train._replace(counts=counts).fit()
    assert not model.knows_none
    assert verdicts(model, others).decided.mean() < 0.15


def test_two_labels_or_an_old_model_decide_only_in_a_closed_set(corpus_of, tmp_path):
    (pair, own, _), (five, _, _) = parts(corpus_of, 0, False, 2), parts(corpus_of, 0, False)
    save_model(model_files(five.fit(calibrate=True)), str(tmp_path))
    manifest = json.loads((tmp_path / "model.json").read_text()) | {"format_version": 1}
    del manifest["outsiders"], manifest["closed_set"]
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    for model in (pair.fit(calibrate=True), learn.load_model(str(tmp_path))):
        found, closed = verdicts(model, own), verdicts(model, own, closed_set=True)
        assert closed.decided.mean() > 0.5
        assert set(found.reason[closed.decided]) == {"model not tested on outsiders"}
        assert not found.decided.any()
        assert found.probability.equals(closed.probability)


def test_the_closed_form_is_a_fit_without_the_labels(corpus_of):
    corpus = corpus_of((6,) * 7)
    matrix, labels = corpus.counts.matrix / 20, np.repeat(np.arange(7), 6)
    folds = outsiders.label_folds(np.arange(7), has_reference=False)
    problem = Problem(labels, np.arange(42), np.full(7, 6), 1.0, True, 0, folds)
    found = ridge.exact_ridge(matrix, problem).left_out
    from sklearn.linear_model import Ridge

    for fold in range(5):
        out, rows = folds[labels] == fold, matrix.toarray().astype(float)
        expected = Ridge().fit(rows[~out], np.eye(7)[labels[~out]]).predict(rows[out])
        assert np.allclose(found.scores[out], expected, atol=1e-4)


@pytest.mark.parametrize("reference", [False, True])
def test_bands_give_about_the_same_bar(corpus_of, monkeypatch, reference):
    train, own, others = parts(corpus_of, 1, reference)
    exact = train.fit(calibrate=True)
    monkeypatch.setattr("nld_dask.analyses.classify.learning.ridge.MOST_ROWS", 10)
    banded = train.fit(calibrate=True, cuts=[10, 30])
    assert banded.outsiders.source == exact.outsiders.source
    for texts in (own, others):
        assert np.mean(verdicts(banded, texts).decided == verdicts(exact, texts).decided) > 0.85


@pytest.mark.parametrize(("labels", "fits"), [(3, 3), (14, 5), (50, 3), (1000, 1)])
def test_the_fits_that_leave_labels_out_do_not_grow_with_the_labels(labels, fits):
    folds = outsiders.label_folds(np.arange(labels), has_reference=False)
    assert len(set(folds) - {NO_FOLD}) == fits
