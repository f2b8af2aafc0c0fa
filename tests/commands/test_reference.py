"""`--reference` and `--closed-set`, from the command line to the files."""

import csv
import io
import shutil

import pytest

import nld_dask
from tests.corpora import rows, write_folders

TWO = "--labels", "Terse,Wordy"


@pytest.fixture
def others(tmp_path):
    """Any label but `Terse` and `Wordy` writes as `Plain` does."""
    return write_folders(tmp_path / "others", labels=("Ann", "Bo", "Cy", "Di"), each=3, seed=2)


def table(result):
    return list(csv.DictReader(io.StringIO(result.out)))


def test_a_run_with_a_reference(nld, corpus, others, quick, tmp_path):
    shutil.copy(corpus / "Plain/Plain0.mrg", corpus / "stranger.mrg")
    shutil.copytree(corpus / "Terse", others / "Mr Terse")
    shutil.copy(corpus / "Wordy/Wordy1.mrg", others / "Ann/copy.mrg")
    done = nld("run", corpus, *quick, *TWO, "--reference", others, "--out", "run")
    assert "like one of the corpus's: Mr Terse" in done.err
    assert "with a text of the corpus: Ann" in done.err
    assert "use `nld contrast`" in done.err
    [verdict] = rows(tmp_path / "run/predictions.csv")
    assert (verdict["decided"], verdict["question"]) == ("False", "open set")
    assert float(verdict["p_none_of_these"]) > 0.2
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert all("Open set" in it and "one of these" in it for it in (done.out, page))

    nld("run", corpus, *quick, *TWO, "--out", "plain")
    assert rows(tmp_path / "plain/scores.csv") == rows(tmp_path / "run/scores.csv")
    assert len(nld_dask.open_run(tmp_path / "run").documents) == 19
    nld("predict", "run", corpus / "stranger.mrg", "--explain", "why.html")
    assert "none of these" in (tmp_path / "why.html").read_text("utf-8")


def test_two_labels_are_decided_only_on_the_users_word(nld, corpus, quick, tmp_path):
    assert "--closed-set" in nld("train", corpus, *quick, *TWO, "--out", "open").out
    texts = write_folders(tmp_path / "new", seed=1) / "Terse"
    unsure, sure = nld("predict", "open", texts), nld("predict", "open", texts, "--closed-set")
    assert "nothing is decided" in unsure.err
    assert {row["decided"] for row in table(unsure)} == {"False"}
    assert ("True", "closed set") in {(row["decided"], row["question"]) for row in table(sure)}

    nld("train", corpus, *quick, *TWO, "--set", "closed_set=true", "--out", "closed")
    assert nld("predict", "closed", texts).out == sure.out
    assert nld("predict", "closed", texts, "--open-set").out == unsure.out


def test_a_reference_with_too_few_outsiders_is_refused(nld, corpus, quick, tmp_path):
    arguments = corpus, *quick, "--reference", corpus, "--out", "run"
    assert "0 writers from outside the corpus" in nld("run", *arguments, status=1).err
    assert not (tmp_path / "run").exists()


def test_a_sender_in_the_corpus_is_no_outsider_in_a_reference_of_mail(nld, tmp_path):
    senders = {"mail/Greek": "ab", "mail/Thai": "cd", "others": "aefgh"}
    for folder, names in senders.items():
        (tmp_path / folder).mkdir(parents=True)
        for name in names:
            body = " ".join(f"It was the {name}{len(folder)}x{n} of all." for n in range(8))
            (tmp_path / folder / f"{name}.eml").write_text(f"From: {name}@example.org\n\n{body}")
    done = nld("train", "mail", "--job", "text", "--reference", "others", "--out", "model")
    assert "with a text of the corpus: a@example.org" in done.err
    assert "4 writers from outside the corpus" in done.err


def test_a_reference_adapts_a_trained_model(nld, corpus, others, quick, tmp_path):
    nld("train", corpus, *quick, *TWO, "--out", "model")
    shutil.copytree(corpus / "Terse", others / "Mr Terse")
    texts = write_folders(tmp_path / "new", seed=1) / "Terse"
    done = nld("predict", "model", texts, "--reference", others, "--explain", "why.html")
    assert "like one of the corpus's: Mr Terse" in done.err
    page = (tmp_path / "why.html").read_text("utf-8")
    assert "s 4 writers" in page
    assert "right in testing, before it was adapted" in page
    assert "its accuracy here is not known" in page
    assert {row["label"] for row in table(done) if row["decided"] == "True"} == {"Terse"}


def test_training_texts_are_no_reference_for_a_trained_model(nld, corpus, quick, tmp_path):
    nld("train", corpus, *quick, "--out", "model")
    for label, name in {"Plain": "Ann", "Terse": "Bo", "Wordy": "Cy"}.items():
        shutil.copytree(corpus / label, tmp_path / "others" / name)
    refused = nld("predict", "model", corpus, "--reference", "others", status=1)
    assert "the model's training texts" in refused.err


def test_an_undecided_text_shows_no_high_probability(nld, corpus, quick, tmp_path):
    shutil.copy(write_folders(tmp_path / "new", seed=1) / "Terse/Terse0.mrg", corpus / "new.mrg")
    done = nld("run", corpus, *quick, *TWO, "--out", "run")
    [verdict] = rows(tmp_path / "run/predictions.csv")
    assert (verdict["decided"], float(verdict["probability"]) > 0.8) == ("False", True)
    [line] = [line for line in done.out.splitlines() if verdict["reason"] in line]
    assert "0." not in line
    nld("predict", "run", corpus / "new.mrg", "--explain", "why.html")
    assert "so none is shown" in (tmp_path / "why.html").read_text("utf-8")
