"""Every text given to `nld predict` gets a row, and the same one alone as in a batch."""

import csv
import io
import shutil

import pytest

from tests.corpora import documents, rows, write_folders

GERMAN = "(ROOT (S (NP (DT der) (NN Hund)) (VP (VB sieht) (NP (DT einen) (NN Baum))) (. .)))\n" * 40


@pytest.fixture
def predict(nld, corpus, quick):
    nld("train", corpus, *quick, "--out", "model")
    return lambda *words: list(csv.DictReader(io.StringIO(nld("predict", "model", *words).out)))


def test_empty_texts_are_listed_with_no_label(predict, corpus, tmp_path):
    new = tmp_path / "new"
    new.mkdir()
    shutil.copy(corpus / "Terse/Terse0.mrg", new / "z.mrg")
    empty = {"a.txt": "", "b.txt": "*** ???", "c.mrg": "\n", "d.docx": "", "e.txt": " "}
    for name, text in empty.items():
        (new / name).write_text(text)
    batch = predict(new)
    assert [row["label"] for row in batch] == [""] * 5 + ["Terse"]
    assert {(row["decided"], row["reason"][:5]) for row in batch[:5]} == {("False", "empty")}
    assert [predict(path)[0] for path in sorted(new.iterdir())] == batch
    for texts in (new, new / "a.txt"):
        assert predict(texts, "--pieces", "--explain", "why.html")[0]["label"] == ""


def test_an_unreadable_text_is_listed_and_alone_is_an_error(nld, predict, corpus):
    (corpus / "Plain/Plain0.mrg").write_text("(ROOT (S (NP (DT the)")
    first = predict(corpus)[0]
    assert (first["id"], first["label"]) == ("Plain/Plain0", "")
    assert "cut off" in nld("predict", "model", corpus / "Plain/Plain0.mrg", status=1).err


def test_a_foreign_text_is_never_decided(nld, predict, corpus, quick, tmp_path):
    (corpus / "german.mrg").write_text(GERMAN)
    [alone] = predict(corpus / "german.mrg")
    assert (alone["decided"], alone["reason"]) == ("False", "not English")
    assert alone in predict(corpus)
    nld("run", corpus, *quick, "--out", "run")
    assert rows(tmp_path / "run/predictions.csv")[0]["reason"] == "not English"


def test_numbered_rows_come_out_in_their_order(nld, predict, tmp_path):
    trees = [trees[0] for _, _, trees in documents(each=4, seed=3)]
    (tmp_path / "new.csv").write_text("\n".join(["tree", *trees]))
    assert [row["id"] for row in predict("new.csv")] == [str(n) for n in range(1, 13)]
    assert nld("parse", "new.csv", "--out", "-").out.splitlines() == trees


def test_outputs_left_in_a_corpus_change_nothing(nld, predict, tmp_path):
    folder = write_folders(tmp_path / "new", each=2, seed=5)
    counts = nld("check", folder).out.split("\n\n")[:2]
    nld("search", "(PP (IN of) (NP ))", folder, "-n", "2", "--out", folder / "hits.csv")
    nld("parse", folder, "--out", folder / "trees.parquet")
    for _ in range(2):
        page = "--explain", folder / "why.html"
        assert (
            "not read" not in nld("predict", "model", folder, "--out", folder / "p.csv", *page).err
        )
    (folder / "why.html").unlink()
    assert nld("check", folder).out.split("\n\n")[:2] == counts
    first, second = (nld("parse", folder, "--out", folder / "all.mrg") for _ in range(2))
    assert first.out == second.out
    assert "other commands will read" in second.err


@pytest.mark.parametrize("inside", ["model", ""])
def test_a_model_in_a_zip_archive(nld, corpus, quick, tmp_path, inside):
    nld("train", corpus, *quick, "--out", "all/model")
    shutil.make_archive("packed", "zip", "all" if inside else "all/model")
    packed = f"zip://{inside}::{tmp_path}/packed.zip"
    assert nld("predict", packed, corpus).out == nld("predict", "all/model", corpus).out


def test_a_foreign_training_text_is_declined_as_a_training_text(nld, corpus, quick, tmp_path):
    (corpus / "Plain/german.mrg").write_text(GERMAN)
    nld("train", corpus, *quick, "--out", "model")
    texts = corpus / "Plain/german.mrg"
    done = nld("predict", "model", texts, "--out", "new.csv", "--explain", "why.html")
    assert rows(tmp_path / "new.csv")[0]["reason"] == "in the training texts"
    assert "reached without passages" not in done.err
