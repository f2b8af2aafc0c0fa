import json
import re
import shutil

import pyarrow.parquet as pq
import pytest

from nld_dask.analyses.classify.learning import load_model
from nld_dask.corpus.reading import SAMPLE
from tests.corpora import documents, rows, write_folders


def test_a_run_scores_trains_and_predicts(nld, corpus, quick, tmp_path):
    (corpus / "unknown").mkdir()
    (corpus / "unknown/who.mrg").write_text("\n".join(documents(["Wordy"], seed=9)[0][2]))
    (corpus / "Plain/empty.mrg").write_text("")
    result = nld("run", corpus, *quick, "--out", "run")
    btsg, majority = rows(tmp_path / "run/scores.csv")
    assert list(btsg)[:6] == [
        "system",
        "split",
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "features",
    ]
    assert float(btsg["accuracy"]) > 0.9
    assert float(majority["balanced_accuracy"]) == pytest.approx(1 / 3, abs=1e-5)
    [verdict] = rows(tmp_path / "run/predictions.csv")
    assert list(verdict)[:4] == ["id", "label", "probability", "decided"]
    assert verdict["label"] == "Wordy"
    assert [row["source"] for row in rows(tmp_path / "run/rejected.csv")] == ["Plain/empty.mrg"]
    assert "1 rejected" in result.out
    assert re.search(r"^unknown/who +Wordy +(yes|no: )", result.out, re.MULTILINE)
    assert {row["chain"] for row in rows(tmp_path / "run/chains.csv")} == {"1", "2"}

    nld("train", corpus, *quick, "--out", "model")
    for model in ("run", "run/model", "model"):
        nld("predict", model, corpus / "unknown/who.mrg", "--out", "again.csv")
        assert rows(tmp_path / "again.csv") == [verdict | {"id": "who"}]


def test_no_test_document_reaches_a_grammar(nld, corpus, quick, tmp_path):
    """Each document gets a tag of its own, which only its own trees can bring into a grammar."""
    for number, path in enumerate(sorted(corpus.glob("*/*.mrg"))):
        path.write_text(path.read_text().replace("(CC and)", f"(CC{number} and)"))
    nld("run", corpus, *quick, "--out", "run")
    ids = pq.read_table(tmp_path / "run/documents.parquet")["id"].to_pylist()
    held_out = pq.read_table(tmp_path / "run/held-out.parquet").to_pylist()
    expected = [set(ids) - {it["id"] for it in held_out if it["fold"] == fold} for fold in range(4)]
    found = []
    for path in (tmp_path / "run/tables/grammars").glob("*.parquet"):
        text = " ".join(pq.read_table(path)["fragment"].to_pylist())
        found.append({name for number, name in enumerate(ids) if f"(CC{number} " in text})
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))


def test_partitioning_changes_no_result(nld, corpus, quick, tmp_path, monkeypatch):
    nld("run", corpus, *quick, "--out", "whole")
    monkeypatch.setenv("NLD_TASK_SIZE", "0.0028")  # Partitions of 700 words.
    monkeypatch.setattr("nld_dask.corpus.reading.BYTES_A_TASK", 30_000)
    nld("run", corpus, *quick, "--out", "parts")
    assert len(json.loads((tmp_path / "parts/run.json").read_text())["partitions"]) > 3
    for name in ("scores.csv", "held-out.parquet", "chains.csv", "model/model.json"):
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


BANDED_JOB = """
[evaluation]
splits = ["grouped-80"]
folds = 2
[[systems]]
name = "ridge"
features = ["cfg", "function-ngrams", "style11"]
weighting = "even-tfidf"
min_df = 2
[[systems]]
name = "delta"
features = ["words"]
weighting = "zscore"
max_features = 20
classifier = "delta"
[[systems]]
name = "votes"
features = ["cfg"]
weighting = "binary"
classifier = "logistic"
vote = "all"
"""


@pytest.mark.parametrize("model", ["ridge", "votes"])
def test_counts_too_many_to_hold_give_the_same_results(nld, corpus, tmp_path, monkeypatch, model):
    (tmp_path / "job.toml").write_text(f"model = {model!r}\n{BANDED_JOB}")
    arguments = "run", corpus, "--job", "job.toml", "--workers", "1", "--out"
    monkeypatch.setattr("nld_dask.analyses.classify.learning.ridge.MOST_ROWS", 0)
    nld(*arguments, "held")
    monkeypatch.setenv("NLD_TASK_SIZE", "0.001")
    nld(*arguments, "banded")
    held, banded = (load_model(str(tmp_path / it)) for it in ("held", "banded"))
    assert banded.weight_table()["feature"] == held.weight_table()["feature"]
    assert banded.weights == pytest.approx(held.weights, rel=1e-2, abs=1e-2)
    held, banded = (pq.read_table(tmp_path / it / "held-out.parquet") for it in ("held", "banded"))
    assert banded.drop_columns("probability") == held.drop_columns("probability")


def test_swanson_and_charniak(nld, tmp_path):
    corpus = write_folders(tmp_path / "corpus", each=8, sentences=6)
    settings = "--set", "features.btsg.sweeps=5", "--set", "evaluation.folds=2", "--workers", "1"
    result = nld("run", corpus, "--job", "swanson2012", *settings, "--out", "run")
    scores = {row["system"]: row for row in rows(tmp_path / "run/scores.csv")}
    voting = {f"{name}/vote-{vote}" for name in ("cfg", "2dop", "btsg") for vote in ("one", "all")}
    assert scores.keys() >= {"cfg", "2dop", "2dop-full", "btsg"} | voting
    assert scores["2dop"]["features"] == scores["btsg"]["features"]
    assert float(scores["2dop-full"]["features"]) > float(scores["2dop"]["features"])
    assert "6 training and 2 test documents" in result.err
    redundancy = rows(tmp_path / "run/redundancy.csv")
    assert [row["family"] for row in redundancy] == ["btsg", "2dop"]


def test_pieces_of_a_text_stay_on_one_side(nld, quick, tmp_path):
    corpus = write_folders(tmp_path / "corpus", each=3, sentences=47)
    pieces = "--set", "pieces.sentences=10", "--set", "pieces.max_sentences=45"
    result = nld("run", corpus, *quick, *pieces, "--out", "run")
    assert "leaves out 18 in 9 of the texts" in result.err
    table = pq.read_table(tmp_path / "run/documents.parquet")
    assert table["sentences"].to_pylist() == [10, 10, 10, 15] * 9
    held_out = pq.read_table(tmp_path / "run/held-out.parquet").to_pylist()
    assert len({(row["id"].split("#")[0], row["fold"]) for row in held_out}) == 9

    book = corpus / "Terse/Terse0.mrg"
    assert len(nld("predict", "run", book).out.splitlines()) == 1 + 1
    assert len(nld("predict", "run", book, "--pieces").out.splitlines()) == 1 + 4


def test_a_second_corpus_is_only_tested_on(nld, corpus, quick, tmp_path):
    other = write_folders(tmp_path / "other", each=2, seed=1)
    command = "run", corpus, *quick, "--test", other, "--out", "run"
    assert "may share a writer" in nld(*command, status=1).err, "both have a Plain0"
    nld(*command, "--group-column", "")
    nld("train", corpus, *quick, "--out", "model")
    score = rows(tmp_path / "run/scores.csv")[0]
    assert (score["split"], score["documents"]) == ("test", "6")
    assert nld("predict", "run", other).out == nld("predict", "model", other).out


def test_a_test_set_that_gives_no_score_is_refused(nld, corpus, quick, tmp_path):
    other = write_folders(tmp_path / "other", labels=["PL", "TE"], each=2, seed=1)
    said = nld("run", corpus, *quick, "--test", other, "--out", "run", status=1).err
    assert "training has nothing of their label: PL, TE" in said.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_the_sample_replaces_no_other_results(nld, corpus, quick, tmp_path):
    nld("run", corpus, *quick, "--out", "run", "--log", "nld.log")
    assert "27 texts" in (tmp_path / "nld.log").read_text()
    before = (tmp_path / "run/run.json").read_bytes()
    assert "no corpus is named" in nld("run", *quick, "--out", "run", status=1).err
    assert (tmp_path / "run/run.json").read_bytes() == before


def test_one_document_a_label_trains_but_is_not_evaluated(nld, quick, tmp_path):
    corpus = write_folders(tmp_path / "corpus", each=1)
    assert "Terse" in nld("run", corpus, *quick, "--out", "run", status=1).err.splitlines()[-1]
    assert not (tmp_path / "run").exists()
    assert "uncalibrated" in nld("train", corpus, *quick, "--out", "model").out
    nld("predict", "model", corpus, "--out", "verdicts.csv")
    verdicts = rows(tmp_path / "verdicts.csv")
    assert [row["label"] for row in verdicts] == ["Plain", "Terse", "Wordy"]
    assert {(row["calibrated"], row["decided"]) for row in verdicts} == {("False", "False")}


def test_raw_text_gets_the_same_verdict_alone_and_in_a_batch(nld, quick, tmp_path):
    result = nld("run", *quick, "--out", "run")
    assert "model-written" in result.out
    essay = rows(tmp_path / shutil.copy(SAMPLE, "essays.csv"))[3]
    (tmp_path / f"{essay['id']}.txt").write_text(essay["text"])
    alone = nld("predict", "run", f"{essay['id']}.txt").out.splitlines()
    batch = nld("predict", "run", "essays.csv", "--store", "run/tables").out.splitlines()
    assert alone[1] in batch[1:]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run/model").glob("*.json"))
    assert essay["text"][:30].encode() not in stored


def test_a_model_refuses_another_parser(nld, corpus, quick, tmp_path):
    nld("train", corpus, *quick, "--out", "model")
    (tmp_path / "new.txt").write_text("This is a text that no parser has seen.")
    assert "ready-made trees" in nld("predict", "model", "new.txt", status=1).err

    manifest = json.loads((tmp_path / "model/model.json").read_text())
    manifest["recipe"]["trees_by"] = ["0123abcd"]
    (tmp_path / "model/model.json").write_text(json.dumps(manifest))
    assert "0123abcd" in nld("predict", "model", "new.txt", status=1).err


def test_another_language_needs_its_own_function_words(nld, corpus, quick, tmp_path):
    arguments = "train", corpus, *quick, "--language", "de", "--out", "model"
    assert "--function-words" in nld(*arguments, status=1).err
    (tmp_path / "words.txt").write_text("Of\nin\n")
    nld(*arguments, "--function-words", "words.txt")
    [weights] = (tmp_path / "model").glob("weights-*")
    features = " ".join(pq.read_table(weights)["feature"].to_pylist())
    assert "(IN of)" in features
    assert "(DT the)" not in features
