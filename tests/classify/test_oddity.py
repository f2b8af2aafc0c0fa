import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array, vstack

from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.learning.model import model_files, model_from
from nld_dask.analyses.classify.learning.new_genre import adapted_to_genre
from nld_dask.features.family import Counts

LABELS, TEXTS = 5, 30


def verdicts(model, corpus, **question):
    ids = corpus.documents["id"]
    return learn.predict(model, corpus.band, ids, corpus.words, **question).to_pandas()


def in_another_genre(corpus):
    """The same writers, where each feature is more or less common by its own factor."""
    factors = np.exp(0.8 * np.random.default_rng(7).normal(size=200))
    rates = corpus.counts.matrix.toarray() * factors
    counts = np.random.default_rng(8).poisson(150 * rates / rates.sum(axis=1, keepdims=True))
    return corpus._replace(counts=Counts(corpus.counts.features, csr_array(np.float32(counts))))


@pytest.fixture(scope="module")
def case(corpus_of):
    """A model, new texts by its labels, and texts by 20 strangers."""
    corpus = corpus_of((TEXTS,) * (LABELS + 20), signal=0.5)
    writer, place = np.divmod(np.arange(len(corpus.words)), TEXTS)
    parts = (writer < LABELS) & (place < 10), (writer < LABELS) & (place >= 10), writer >= LABELS
    train, new, strangers = (corpus.at(np.flatnonzero(part)) for part in parts)
    return train.fit(calibrate=True), new, strangers


def adapted(model, strangers):
    evidence = model.evidence(strangers.band, strangers.words)
    writers = np.arange(len(strangers.words)) // TEXTS
    return adapted_to_genre(model, evidence, [model.markers(strangers.band)], writers)


def test_few_new_texts_of_the_training_genre_are_odd(case):
    model, new, _ = case
    assert (verdicts(model, new).oddity > 2).mean() < 0.08


def test_another_genre_is_undecided_in_a_closed_set_too(case):
    model, new, _ = case
    found = verdicts(model, in_another_genre(new), closed_set=True)
    assert (found.reason == "unlike the training texts").mean() > 0.9


def test_a_stored_model_gives_the_same_oddity(case):
    model, new, _ = case
    assert verdicts(model_from(model_files(model)), new).oddity.equals(verdicts(model, new).oddity)


def test_too_few_units_give_no_oddity(corpus_of):
    corpus = corpus_of((2, 2), pieces=5)
    assert verdicts(corpus.fit(), corpus).oddity.isna().all()


def test_strangers_of_the_new_genre_make_it_usual_and_labels_more_often_right(case):
    model, new, strangers = case
    new = in_another_genre(new)
    before, after = (
        verdicts(one, new) for one in (model, adapted(model, in_another_genre(strangers)))
    )
    assert (after.label == new.labels).mean() > (before.label == new.labels).mean()
    assert (after.oddity > 2).mean() < 0.1


def test_an_adapted_model_decides_few_new_strangers(case):
    model, _, strangers = case
    seen, unseen = map(in_another_genre(strangers).at, np.split(np.arange(20 * TEXTS), 2))
    assert verdicts(adapted(model, seen), unseen).decided.mean() < 0.12


def test_no_ratio_exceeds_the_units_of_other_labels(case):
    model, new, _ = case
    assert verdicts(model, new).likelihood_ratio.max() == 4 * 10 + 1


def test_a_reference_of_another_genre_makes_that_genre_no_more_usual(case, corpus_of):
    corpus = corpus_of((TEXTS,) * (LABELS + 20), signal=0.5)
    writer, place = np.divmod(np.arange(len(corpus.words)), TEXTS)
    own, others = corpus.counts.matrix, in_another_genre(corpus).counts.matrix
    matrix = vstack([own[: LABELS * TEXTS], others[LABELS * TEXTS :]], "csr")
    table = corpus.documents.to_pandas()
    table.loc[writer >= LABELS, "label"] = None
    mixed = corpus._replace(
        counts=corpus.counts._replace(matrix=matrix), documents=pa.Table.from_pandas(table)
    )
    model, new = mixed.at(np.flatnonzero(place < 10)).fit(), case[1]
    assert (verdicts(model, new).oddity > 2).mean() < 0.08
    assert (verdicts(model, in_another_genre(new)).oddity > 2).mean() > 0.9


@pytest.mark.parametrize(
    "settings", [{"vote": "all"}, {"weighting": "zscore", "classifier": "delta"}]
)
def test_models_that_vote_or_standardise_know_another_genre_too(corpus_of, settings):
    corpus = corpus_of((40,) * 5, signal=0.5)
    train, new = (corpus.at(np.arange(first, 200, 2)) for first in (0, 1))
    model = train.fit(**settings)
    assert (verdicts(model, new).oddity > 2).mean() < 0.08
    assert (verdicts(model, in_another_genre(new)).oddity > 2).mean() > 0.8
