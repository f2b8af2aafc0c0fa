"""The forms that paths, outputs and shared options take."""

import csv
import gzip
import shutil
import subprocess
import sys

import click
import fsspec
import pyarrow.parquet as pq
import pytest

from nld_dask import cli
from tests.corpora import documents, rows, write_folders


def test_the_forms_of_out(nld, corpus, tmp_path):
    search = "search", "(PP (IN of) (NP ))", corpus, "--out"
    for name in ("a.csv", "a.csv.gz", "a.PARQUET"):
        nld(*search, name)
    plain = (tmp_path / "a.csv").read_bytes()
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == plain
    assert len(pq.read_table(tmp_path / "a.PARQUET")) == len(rows(tmp_path / "a.csv"))
    assert nld(*search, "-").out == nld(*search, "/dev/stdout").out == plain.decode()
    assert ".xlsx" in nld(*search, "a.xlsx", status=1).err
    assert "is a folder" in nld(*search, "new/", status=1).err


def test_trees_in_a_text_column_are_read_as_trees(nld, tmp_path):
    trees = documents(each=1, sentences=3)[0][2]
    (tmp_path / "trees.csv").write_text("\n".join(["text", *trees]))
    assert nld("parse", "trees.csv", "--out", "-").out.splitlines() == trees


def test_a_folder_within_an_archive(nld, corpus, tmp_path):
    shutil.make_archive("all", "zip", tmp_path, "corpus")
    assert nld("check", "zip://corpus::all.zip").out == nld("check", corpus).out


def test_files_in_memory_need_no_workers(nld, corpus):
    memory = fsspec.filesystem("memory")
    memory.put(str(corpus), "/in-memory", recursive=True)
    try:
        assert "27 documents" in nld("check", "memory://in-memory", "--workers", "2").out
    finally:
        memory.rm("/in-memory", recursive=True)


def test_the_test_set_is_read_as_the_corpus_is(nld, quick, tmp_path):
    for name, seed in (("train.csv", 0), ("test.csv", 1)):
        with (tmp_path / name).open("w", newline="") as file:
            cells = [
                ("x", label, " ".join(trees)) for _, label, trees in documents(each=3, seed=seed)
            ]
            csv.writer(file).writerows([("class", "kind", "tree"), *cells])
    chosen = "--label-column", "kind", "--labels", "Plain,Terse"
    result = nld("run", "train.csv", "--test", "test.csv", *chosen, *quick, "--out", "run")
    score = rows(tmp_path / "run/scores.csv")[0]
    assert (score["split"], score["documents"]) == ("test", "6")
    assert "3 test documents left out by `labels`: 'Wordy' (3)" in result.err
    assert "cannot be scored" not in result.err


def test_a_test_label_under_another_name(nld, corpus, quick, tmp_path):
    other = write_folders(tmp_path / "other", each=2, seed=1)
    for number, path in enumerate(sorted(other.glob("*/*"))):
        path.rename(path.with_stem(f"{100 + number}"))
    (other / "Wordy").rename(other / "Prolix")
    run = "run", corpus, "--test", other, "--labels", "Plain,Terse,Wordy", *quick, "--out", "run"
    assert "--rename OLD=NEW: 'Prolix' (2)" in nld(*run).err
    assert rows(tmp_path / "run/scores.csv")[0]["documents"] == "4"
    assert "Guessing would get 33.3%" in (tmp_path / "run/report.html").read_text()
    assert "cannot be scored" not in nld(*run, "--rename", "Prolix=Wordy").err
    assert rows(tmp_path / "run/scores.csv")[0]["documents"] == "6"


def test_labels_that_are_left_out_get_no_warning(nld, corpus, quick):
    write_folders(corpus, labels=["Rare"], each=1, seed=7)
    assert "books or documents: 'Rare'" in nld("check", corpus).out
    result = nld("train", corpus, *quick, "--set", "largest_labels=3", "--out", "model")
    [line] = [line for line in result.err.splitlines() if "Rare" in line]
    assert "leaves out 1: Rare" in line
    assert "3 labels" in result.out


def test_a_log_may_lie_in_the_new_folder(nld, corpus, quick, tmp_path):
    nld("train", corpus, *quick, "--out", "model", "--log", "model/training.log")
    assert "exit status 0" in (tmp_path / "model/training.log").read_text()


def test_a_log_on_standard_error_overwrites_nothing(tmp_path):
    command = sys.executable, "-m", "nld_dask", "check", "nowhere", "--log", "/dev/stderr"
    with (tmp_path / "errors").open("w") as errors:
        subprocess.run(command, stderr=errors, cwd=tmp_path, check=False)
    first, *rest = (tmp_path / "errors").read_text().splitlines()
    assert first.endswith("check nowhere --log /dev/stderr")
    assert "nld: error: no such file or folder: " in rest[-2]


def test_a_log_has_every_stage_and_no_traceback_for_a_mistake(nld, corpus, tmp_path):
    said = nld("check", corpus, "--labels", "Absent", "-q", "--log", "nld.log", status=1).err
    assert len(said.splitlines()) == 1
    logged = (tmp_path / "nld.log").read_text()
    assert "read: starting" in logged
    assert "Traceback" not in logged


def test_the_help_cuts_no_command_short(nld):
    assert "..." not in nld("--help").out.partition("Commands:")[2]


def test_blank_lines_of_tokens_keep_their_place_to_the_end(nld, tmp_path):
    (tmp_path / "in.txt").write_text("\nHe left .\n\n\n")
    trees = nld("parse", "in.txt", "--tokenized", "--out", "-").out.splitlines()
    assert [tree == "(ROOT)" for tree in trees] == [True, False, True, True]


def test_every_option_that_takes_one_value_refuses_a_second(nld):
    for name, command in cli.nld.commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                said = nld(name, option.opts[0], "1", option.opts[-1], "2", status=2).err
                assert "takes one value, and is given 2 times" in said


def test_a_label_cannot_be_renamed_twice(nld, corpus):
    said = nld("check", corpus, "--rename", "a=b", "--rename", "a=c", status=2).err
    assert "two new names" in said


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(?P<label>(a|aa)+)$", "very long"), ("(?P<label>((a{999}){999}){999})", "too large")],
)
def test_a_pattern_for_paths_that_would_never_end_is_refused(nld, tmp_path, pattern, reason):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / f"{'a' * 100}.txt").write_text("One.")
    assert reason in nld("check", "texts", "--pattern", pattern, status=1).err
