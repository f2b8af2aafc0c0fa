"""Verdicts are laid beside their table, so each row keeps its place and its id."""

import csv
import io
import shutil

import pandas as pd
import pytest

import nld_dask
from nld_dask import NldError
from nld_dask.reading import CorpusOptions, read_corpus
from tests.corpora import QUICK_JOB, documents, rows, write_folders

TEXTS = [" ".join(trees) for _, _, trees in documents(each=1, sentences=60, seed=3)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (job := folder / "job.toml").write_text(QUICK_JOB)
    corpus = write_folders(folder / "corpus")
    nld_dask.train(corpus, out=folder / "model", job=job, max_sentences=20, workers=1)
    return folder / "model"


@pytest.fixture
def predict(nld, model):
    def call(*words):
        return list(csv.DictReader(io.StringIO(nld("predict", model, *words, "--workers", 1).out)))

    return call


def judged(verdicts):
    return [(row["id"], bool(row["label"])) for row in verdicts]


@pytest.mark.parametrize(
    ("content", "read", "lost"),
    [
        ("text\nOne\n\nThree\n", ["1", "3"], ["2"]),
        ('text\n""\nTwo\n""\n', ["2"], ["1", "3"]),
        ("My class\n\ntext,age\nOne,1\n,\nThree,3\n,\n", ["1", "3"], ["2"]),
        ("text,age\nOne,1\nTwo, stray,2\nThree,3\n", ["1", "3"], ["2"]),
        ('text,age\nOne,1\n"Two" open,2\nThree,3\n', ["1", "3"], ["2"]),
        ("text,age\n\nOne,1\n\nTwo,2\n\n", ["1", "2"], []),
        ("id,text\nb,One\nc,Two, stray\n\na,Four\n", ["b", "a"], ["unnamed 3", "c"]),
        ("text,id\nOne,b\nTwo, stray,c\n", ["b"], ["c"]),
    ],
)
def test_a_row_that_gives_no_text_keeps_its_id(tmp_path, content, read, lost):
    (tmp_path / "a.csv").write_text(content)
    reading = read_corpus(str(tmp_path / "a.csv"), CorpusOptions(every_row=True))
    assert [it.id for it in reading.documents] == read
    assert [it.id for it in reading.rejections] == lost


def test_the_rows_of_a_table_keep_their_places(predict, model, tmp_path):
    lines = ["tree,age", f"{TEXTS[0]},1", ",", f"{TEXTS[1]}, stray,3", f"{TEXTS[2]},4"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    assert judged(predict("new.csv")) == [("1", True), ("2", False), ("3", False), ("4", True)]

    frame = pd.DataFrame({"id": ["z", "m", "a"], "tree": [TEXTS[0], None, TEXTS[1]]})
    found = nld_dask.predict(model, frame, workers=1)
    assert found["id"].tolist() == ["z", "m", "a"]
    assert found["label"].notna().tolist() == [True, False, True]


def test_a_run_s_unlabelled_rows_keep_their_places(nld, quick, tmp_path):
    lines = [f"{label},{' '.join(trees)}" for _, label, trees in documents(each=3)]
    lines += [f",{TEXTS[0]}", ",", f",{TEXTS[1]}, stray", "?,", f",{TEXTS[2]}", "Terse,"]
    (tmp_path / "all.csv").write_text("\n".join(["label,tree", *lines]))
    nld("run", "all.csv", *quick, "--out", "run")
    expected = [("10", True), ("11", False), ("12", False), ("13", False), ("14", True)]
    assert judged(rows(tmp_path / "run/predictions.csv")) == expected


def test_a_verdict_does_not_depend_on_the_batch(predict, tmp_path):
    folder = write_folders(tmp_path / "new", labels=["Terse"], each=8, seed=4) / "Terse"
    alone = predict(folder)
    for number in range(5):
        (folder / f"empty{number}.txt").write_text("")
    (folder / "scan.pdf").write_bytes(b"%PDF-1.4\n")
    (folder / "raw.txt").write_text("This model takes only trees.")
    batch = predict(folder)
    assert [row for row in batch if row["label"]] == alone
    assert (len(alone), len(batch)) == (8, 15)
    assert all(row["reason"] for row in batch if not row["label"])

    shutil.copytree(folder, tmp_path / "none", ignore=shutil.ignore_patterns("*.mrg", "raw.txt"))
    assert [row["label"] for row in predict("none")] == [""] * 6


def test_a_text_is_read_whole_unless_a_cap_is_given(predict, tmp_path):
    (tmp_path / "long.mrg").write_text("(ROOT (S (NN a) (VB b)))\n" * 3100)
    assert predict("long.mrg")[0]["pieces"] == "62"
    assert predict("long.mrg", "--set", "pieces.max_sentences=100")[0]["pieces"] == "2"
    assert predict("long.mrg", "--max-sentences", 150)[0]["pieces"] == "3"


def test_a_precision_in_the_settings_is_honoured(predict, tmp_path):
    new = write_folders(tmp_path / "new", each=2, seed=1)
    by_option = predict(new, "--precision", 1)
    assert predict(new, "--set", "evaluation.precision=1") == by_option != predict(new)


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("predict MODEL corpus", "pieces.sentences=10"),
        ("predict MODEL corpus", "features.btsg.sweeps=5"),
        ("predict MODEL corpus", "language=de"),
        ("predict MODEL corpus", "corpus.path=other"),
        ("predict MODEL corpus", "corpus.sheet=Essays"),
        ("run corpus -o out", "corpus.group_column=student"),
        ("check corpus", "test.path=other"),
        ("parse corpus -o a.mrg", "pieces.sentences=10"),
        ("parse corpus -o a.mrg --tokenized", "pieces.max_sentences=10"),
        ("style corpus -o out", "largest_labels=2"),
        ("complexity corpus", "seed=2"),
        ("run corpus -o out", "verification.min_words=200"),
        ("fragments corpus -o a.tsv --method btsg", "features.btsg.sweeps=5"),
        ("train corpus -o out", "evaluation.folds=2"),
        ("run corpus -o out", "features.2dop.size=5"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(nld, model, corpus, command, setting):
    words = [model if word == "MODEL" else word for word in command.split()]
    assert f"`{setting.partition('=')[0]}`" in nld(*words, "--set", setting, status=1).err


def test_so_is_a_keyword(model, corpus):
    with pytest.raises(NldError, match="does not use the setting `seed`"):
        nld_dask.predict(model, corpus, seed=3)
