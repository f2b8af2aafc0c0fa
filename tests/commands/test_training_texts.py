"""A verdict never rests on the texts that the model learnt from, and says what it left out."""

import json
from pathlib import Path

import pandas as pd
import pytest

import nld_dask
from tests.corpora import documents, rows

DECLINED = "in the training texts"
TAUGHT = {name: trees for name, _, trees in documents()}
NEW = {name: trees for name, _, trees in documents(each=1, sentences=14, seed=9)}


@pytest.fixture
def model(nld, corpus, quick):
    nld("train", corpus, *quick, "--closed-set", "--out", "model")
    return "model"


def written(**texts):
    Path("new").mkdir(exist_ok=True)
    for name, trees in texts.items():
        Path(f"new/{name}.mrg").write_text("\n".join(trees))
    return "new"


def quoting(trees, quoted):
    return [*trees[:5], *quoted, *trees[5:]]


def test_training_texts_are_declined(nld, model, corpus):
    err = nld("predict", model, corpus, "--out", "all.csv", "--explain", "why.html").err
    verdicts = pd.read_csv("all.csv")
    assert set(verdicts["reason"]) == {DECLINED}
    assert not verdicts["decided"].any()
    assert verdicts["training_words"].equals(verdicts["words"])
    assert "27 verdicts left undecided, as wholly or largely in the training texts" in err
    assert f"Undecided: {DECLINED}." in Path("why.html").read_text("utf-8")


def test_a_text_gets_the_verdict_that_it_would_without_its_quotation(model):
    texts = written(alone=NEW["Terse0"], quoting=quoting(NEW["Terse0"], TAUGHT["Wordy3"][2:8]))
    verdicts = nld_dask.predict(model, texts).set_index("id")
    alone, with_quotation = verdicts.drop(columns="training_words").to_dict("records")
    assert with_quotation == alone
    assert (alone["label"], alone["decided"]) == ("Terse", True)
    assert verdicts["training_words"]["alone"] == 0 < verdicts["training_words"]["quoting"]


def test_the_terminal_and_the_page_say_what_was_left_out(nld, model):
    texts = written(alone=NEW["Terse0"], quoting=quoting(NEW["Terse0"], TAUGHT["Wordy3"][2:8]))
    err = nld("predict", model, texts, "--out", "new.csv", "--explain", "why.html").err
    words = rows(Path("new.csv"))[1]["training_words"]
    assert "without passages that are in the training texts (see `training_words`): quoting" in err
    page = Path("why.html").read_text("utf-8")
    assert page.count(f"{words} words left out") == 1
    assert page.count(f"without {words} words from the training texts") == 1


def test_pieces_and_stretches_of_a_training_text_are_declined(nld, corpus, quick):
    nld("train", corpus, *quick, "--closed-set", "--set", "pieces.sentences=6", "--out", "cut")
    texts = written(joined=NEW["Terse0"][:12] + TAUGHT["Wordy3"] + TAUGHT["Wordy4"])
    pieces = nld_dask.predict("cut", texts, pieces=True, explain="pieces.html")
    assert (pieces["reason"] == DECLINED).tolist() == [False] * 2 + [True] * 4
    stretches = nld_dask.predict("cut", texts, segments=True, explain="stretches.html")
    assert stretches["reason"].iloc[-1] == DECLINED
    assert "Wordy" not in set(stretches["label"][stretches["decided"]])


def test_a_run_checks_its_unlabelled_texts(nld, corpus, quick):
    (corpus / "copy.mrg").write_text("\n".join(TAUGHT["Plain1"][1:]))
    (corpus / "quoting.mrg").write_text("\n".join(quoting(NEW["Terse0"], TAUGHT["Wordy3"][:4])))
    out = nld("run", corpus, *quick, "--out", "run").out
    copy, quoter = rows(Path("run/predictions.csv"))
    assert (copy["reason"], quoter["label"]) == (DECLINED, "Terse")
    assert f"without {quoter['training_words']} words from the training texts" in out


def test_a_model_without_its_fingerprints_says_that_nothing_is_checked(nld, model, corpus):
    manifest = json.loads(Path("model/model.json").read_text())
    Path("model", manifest["fingerprints"]).unlink()
    assert "damaged" in nld("predict", model, corpus, status=1).err
    Path("model/model.json").write_text(json.dumps(manifest | {"fingerprints": None}))
    assert "has no fingerprints" in nld("predict", model, corpus, "--out", "all.csv").err
    assert {row["training_words"] for row in rows(Path("all.csv"))} == {""}


def test_training_again_leaves_no_fingerprints_of_the_earlier_texts(nld, model, corpus, quick):
    [earlier] = Path(model).glob("fingerprints-*")
    (corpus / "Plain/Plain0.mrg").unlink()
    nld("train", corpus, *quick, "--out", model)
    [later] = Path(model).glob("fingerprints-*")
    assert later != earlier


def test_verdicts_are_not_written_over_the_fingerprints(nld, model, corpus):
    [table] = Path(model).glob("fingerprints-*")
    content = table.read_bytes()
    nld("predict", model, corpus, "--out", table, status=1)
    assert table.read_bytes() == content
