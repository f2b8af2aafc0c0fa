import csv
import json

import pytest

from nld_dask.cli import main
from nld_dask.features.feng import FENG_FAMILIES
from tests.corpora import load_job

pytestmark = pytest.mark.usefixtures("plain_figures")

CLAUSE = "(S (NP (PRP I)) (VP (VBD came)))"
SIMPLE = "(ROOT (S (NP (PRP We)) (VP (VBD saw) (NP (DT the) (NN {}))) (. .)))"
PERIODIC = f"(ROOT (S (SBAR (IN If) {CLAUSE}) (NP (DT the) (NN {{}})) (VP (VBD fell)) (. .)))"
COMPOUND = f"(ROOT (S {CLAUSE} (CC and) (S (NP (DT the) (NN {{}})) (VP (VBD fell))) (. .)))"
BOOKS, SENTENCES = 5, 12


def nld(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code or 0


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def shelf(tmp_path):
    """Two authors' books as trees. Every second sentence is of the author's own kind."""
    for author, habit in ("Ash", PERIODIC), ("Birch", COMPOUND):
        (tmp_path / "shelf" / author).mkdir(parents=True)
        for book in range(BOOKS):
            nouns = (f"{author}{'abcde'[book]}{'x' * line}" for line in range(SENTENCES))
            trees = [(SIMPLE, habit)[line % 2].format(noun) for line, noun in enumerate(nouns)]
            (tmp_path / "shelf" / author / f"{book}.mrg").write_text("\n".join(trees))
    return tmp_path / "shelf"


def test_tables_from_trees(shelf, tmp_path, capsys):
    out = tmp_path / "out"
    assert nld("style", shelf, "--out", out) == 0
    assert "120 sentences" in capsys.readouterr().out
    labels = table(out / "labels.csv")
    assert [(row["label"], row["groups"], row["periodic"], row["compound"]) for row in labels] == [
        ("Ash", "5", "0.5", "0.0"),
        ("Birch", "5", "0.0", "0.5"),
    ]
    assert [row["outline"] for row in table(out / "outlines.csv")] == ["SBAR NP VP .", "S CC S ."]
    assert len(table(out / "documents.csv")) == 2 * BOOKS
    assert json.loads((out / "style.json").read_text())["format_version"] == 3


def test_a_cap_is_only_on_request_and_is_noted(tmp_path):
    book, out = tmp_path / "book.mrg", tmp_path / "out"
    book.write_text("\n".join(SIMPLE.format(f"n{line}") for line in range(3001)))
    assert nld("style", book, "--out", out) == 0
    assert len(table(out / "sentences.csv")) == 3001
    assert nld("style", book, "--out", out, "--max-sentences", 7) == 0
    assert len(table(out / "sentences.csv")) == 7
    assert "leaves out 2,994" in (out / "notes.csv").read_text()


def test_a_copy_of_a_book_is_no_new_evidence(shelf, tmp_path):
    (shelf / "Ash" / "copy.mrg").write_text((shelf / "Ash" / "0.mrg").read_text())
    assert nld("style", shelf, "--out", tmp_path / "out") == 0
    ash = table(tmp_path / "out" / "labels.csv")[0]
    assert (ash["documents"], ash["groups"]) == ("6", "5")


def test_a_broken_tree_is_listed_and_keeps_its_number(shelf, tmp_path):
    trees = [SIMPLE.format("cat"), "(ROOT (S (NP (PRP We)", SIMPLE.format("dog")]
    (shelf / "Ash" / "0.mrg").write_text("\n".join(trees))
    assert nld("style", shelf, "--out", tmp_path / "out") == 0
    assert [row["sentence"] for row in table(tmp_path / "out" / "sentences.csv")[:2]] == ["1", "3"]
    assert len(table(tmp_path / "out" / "rejected.csv")) == 1


def test_raw_unlabelled_text_with_dialogue_apart(tmp_path):
    text = "The wind dropped.\n\n“We shall be late. The tide has turned.”\n\n“I know,” she said.\n"
    (tmp_path / "story.txt").write_text(text, encoding="utf-8")
    assert nld("style", tmp_path / "story.txt", "--out", tmp_path / "out", "--dialogue-apart") == 0
    labels = table(tmp_path / "out" / "labels.csv")
    assert [(row["voice"], row["sentences"]) for row in labels] == [
        ("narration", "1"),
        ("dialogue", "2"),
        ("mixed", "1"),
    ]
    assert (labels[0]["simple"], labels[0]["labelled"]) == ("1.0", "FALSE")


def test_a_users_folder_is_left_alone(shelf, capsys):
    assert nld("style", shelf, "--out", shelf) != 0
    assert "not empty" in capsys.readouterr().err
    assert sorted(path.name for path in shelf.iterdir()) == ["Ash", "Birch"]


def test_the_job_has_every_set_with_and_without_style11():
    systems = {system.name: system.features for system in load_job("feng2012").systems}
    for name, family in FENG_FAMILIES.items():
        assert systems[name] == (name,)
        assert family.measures or systems[f"{name}+style11"] == (name, "style11")


def test_the_job_tells_authors_apart_by_their_syntax(shelf, tmp_path):
    smaller = ["--set", "pieces.sentences=6", "--set", "evaluation.splits=['grouped-80']"]
    out = tmp_path / "run"
    assert nld("run", shelf, "--job", "feng2012", "--out", out, "--workers", 1, *smaller) == 0
    accuracy = {row["system"]: float(row["accuracy"]) for row in table(out / "scores.csv")}
    assert len(accuracy) == len(load_job("feng2012").systems)
    assert accuracy.pop("baseline/majority") == 0.5
    assert set(accuracy.values()) == {1}


def test_each_text_and_sentence_carries_its_level_and_topic(tmp_path):
    corpus, out = tmp_path / "essays.csv", tmp_path / "out"
    lines = [f"e{n},B{n},T{n},{SIMPLE.format('cat')}" for n in (2, 1)]
    corpus.write_text("\n".join(["id,level,prompt,tree", *lines]))
    assert nld("style", corpus, "--out", out) == 0
    for name in ("sentences.csv", "documents.csv", "complexity.csv"):
        assert [(row["level"], row["topic"]) for row in table(out / name)] == [
            ("B1", "T1"),
            ("B2", "T2"),
        ]
