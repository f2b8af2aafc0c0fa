import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning import load_model, predict
from nld_dask.analyses.classify.learning.model import model_files, save_model
from nld_dask.base import files
from nld_dask.base.errors import NldError


@pytest.fixture(scope="module")
def corpus(corpus_of):
    return corpus_of(units=(30, 30, 30), pieces=2)


@pytest.fixture(scope="module")
def fitted(corpus):
    return replace(corpus.fit(calibrate=True), closed_set=True)


def save(model, url):
    save_model(model_files(model), url)


def verdicts(fitted, corpus, ids="id", **options):
    ids = corpus.documents[ids]
    return predict(fitted, corpus.band, ids, corpus.words, **options).to_pylist()


def test_the_columns_of_a_verdict(fitted, corpus):
    row = verdicts(fitted, corpus)[0]
    assert list(row)[:7] == ["id", "label", "probability", "decided", "p_L0", "p_L1", "p_L2"]
    assert (row["label"], row["decided"], row["calibrated"]) == ("L0", True, True)
    assert row["p_L0"] + row["p_L1"] + row["p_L2"] == pytest.approx(1)
    ratio = min(row["p_L0"] / row[f"p_{row['runner_up']}"], fitted.calibration.highest_ratio)
    assert row["likelihood_ratio"] == pytest.approx(ratio)


def test_a_text_gets_the_same_verdict_alone_as_in_a_batch(fitted, corpus):
    assert verdicts(fitted, corpus.at([70, 71]), "unit") == [verdicts(fitted, corpus, "unit")[35]]


def test_repeating_a_piece_adds_no_confidence(fitted, corpus):
    (once,), (often,) = (verdicts(fitted, corpus.at([5] * times)) for times in (1, 20))
    assert often["probability"] == pytest.approx(once["probability"])
    assert (often["pieces"], often["words"]) == (20, 3000)


def test_agreement_is_the_share_of_pieces_with_the_text_s_label(fitted, corpus):
    mixed, ids = corpus.at([0, 170, 1, 170, 2]), ["x", "y", "x", "x", "x"]
    whole = predict(fitted, mixed.band, ids, mixed.words).to_pylist()
    assert [(row["label"], row["agreement"]) for row in whole] == [("L0", 0.75), ("L2", 1)]


def test_each_reason_not_to_decide(fitted, corpus, corpus_of):
    text = corpus.at([0])
    assert predict(fitted, text.band, ["x"], [20])["reason"].to_pylist() == ["too short"]
    assert verdicts(fitted, text, precision=0.9999)[0]["reason"] == "too close to call"
    rare = np.float32([np.arange(200) > 180])
    odd = text._replace(counts=text.counts._replace(matrix=csr_array(rare)))
    assert verdicts(fitted, odd)[0]["reason"] == "unlike the training texts"
    books = corpus_of(units=(1, 1), pieces=10)
    row = verdicts(books.fit(), books)[0]
    assert (row["label"], row["calibrated"], row["reason"]) == ("L0", False, "not calibrated")
    with pytest.raises(NldError, match="between 0 and 1"):
        verdicts(fitted, text, precision=90)


def test_a_label_that_training_lacks_is_mostly_left_undecided(corpus_of):
    corpus = corpus_of(units=(40,) * 6, signal=0.5)
    rows = verdicts(corpus.at(np.arange(200)).fit(calibrate=True), corpus.at(np.arange(200, 240)))
    assert np.mean([row["decided"] for row in rows]) < 0.1


def test_no_texts_give_no_rows(fitted, corpus):
    assert verdicts(fitted, corpus.at(np.zeros(0, int))) == []


@pytest.mark.parametrize(
    "settings", [{}, {"weighting": "zscore"}, {"classifier": "majority", "features": []}]
)
def test_a_saved_model_gives_the_same_verdicts(corpus, settings, tmp_path):
    fitted = corpus.fit(**settings)
    recipe = fitted.recipe.model_copy(update={"function_words": ("é",)})
    for url in (str(tmp_path), f"memory://{tmp_path.name}"):
        save(replace(fitted, recipe=recipe, precision=0.9), files.join(url, "model"))
        model = load_model(url)
        assert (model.recipe, model.precision) == (recipe, 0.9)
        assert verdicts(model, corpus, precision=fitted.precision) == verdicts(fitted, corpus)


def test_weights_that_are_stored_in_parts_come_back_whole(fitted, tmp_path):
    save_model(model_files(fitted, weights_a_row_group=100), str(tmp_path))
    assert pq.read_metadata(next(tmp_path.glob("*.parquet"))).num_row_groups == 7
    assert load_model(str(tmp_path)).weight_table().equals(fitted.weight_table())


def test_the_old_model_stays_whole_until_the_new_is_complete(fitted, corpus, tmp_path, monkeypatch):
    written = []

    def full_disk(descriptor):
        if written:  # There is room for the weights, and not for the manifest.
            raise OSError("no space left")
        written.append(descriptor)

    save(fitted, str(tmp_path))
    newer = corpus.fit(cost=3)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        with pytest.raises(OSError, match="no space"):
            save(newer, str(tmp_path))
    assert verdicts(load_model(str(tmp_path)), corpus) == verdicts(fitted, corpus)
    save(newer, str(tmp_path))
    assert load_model(str(tmp_path)).system.cost == 3
    assert len(list(tmp_path.iterdir())) == 2


def test_wrong_folders_are_named(fitted, tmp_path):
    url, manifest = str(tmp_path), tmp_path / "model.json"
    for folder, message in ((f"{url}/none", "does not exist"), (url, "has no model.json")):
        with pytest.raises(NldError, match=message):
            load_model(folder)
    manifest.write_text('{"layers": 12}')
    for action in (load_model, partial(save, fitted)):
        with pytest.raises(NldError, match="not the manifest"):
            action(url)
    manifest.unlink()
    save(fitted, url)
    next(tmp_path.glob("*.parquet")).write_bytes(b"cut off")
    with pytest.raises(NldError, match="damaged"):
        load_model(url)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(NldError, match="format version 99"):
        load_model(url)


def test_predicting_does_not_import_scikit_learn(fitted, tmp_path):
    save(fitted, str(tmp_path))
    script = """
import sys, numpy, scipy.sparse
from nld_dask.analyses.classify import learning as learn
from nld_dask.base import arrays
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts
counts = Counts(arrays.as_strings(["w0001", "x"]), scipy.sparse.csr_array(numpy.float32([[1, 2]])))
band = Band({"f": counts}, numpy.arange(2))
learn.predict(learn.load_model(sys.argv[1]), band, ["a"], [5]).to_pylist()
print({"sklearn", "scipy.stats"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed == "set()\n"
