"""Each mistake gets one line that names its cause, and leaves nothing behind."""

import os
import shlex

import pytest

from tests.corpora import write_folders

JOBS = {
    "key.toml": "[evaluation]\nfold = 3",
    "family.toml": '[[systems]]\nname = "a"\nfeatures = ["btgs"]',
    "setting.toml": "[features.btsg]\nsweps = 3",
    "value.toml": "[features.btsg]\nsweeps = 0",
    "syntax.toml": "seed =",
    "loop.toml": 'extends = "loop.toml"',
}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run nowhere --out out", "nowhere"),
        ("train nowhere --out out", "nowhere"),
        ("parse nowhere.txt --out out", "nowhere.txt"),
        ("parse nowhere.txt --tokenized --out out", "nowhere.txt"),
        ("fragments nowhere.mrg --method cfg --out out", "nowhere.mrg"),
        ("predict nowhere corpus --out out", "nowhere"),
        ("predict corpus corpus --out out", "model.json"),
        ("fragments cut.mrg --method 2dop --out out", "cut.mrg:1"),
        ("run cut.mrg --out out", "cut.mrg:1"),
        ("run lone --out out", "only one label"),
        ("train lone --out out", "only one label"),
        ("run corpus --out corpus", "not empty"),
        ("run corpus --out cut.mrg", "is a file"),
        ("fragments cut.mrg --method cfg --out cut.mrg", "overwrite"),
        ("fragments cut.mrg --method cfg --out corpus", "is a folder"),
        ("fragments cut.mrg --method cfg --sweeps 3 --out out", "only for --method btsg"),
        ("fragments cut.mrg --method btsg --stop 1 --out out", "stop"),
        ("run corpus --out out --job swanson", "'swanson2012'"),
        ("run corpus --out out --job key.toml", "the nearest is 'folds'"),
        ("run corpus --out out --job family.toml", "the nearest is 'btsg'"),
        ("run corpus --out out --job setting.toml", "the nearest is 'sweeps'"),
        ("run corpus --out out --job value.toml", "features.btsg.sweeps"),
        ("run corpus --out out --job syntax.toml", "line 1"),
        ("run corpus --out out --job loop.toml", "extends itself"),
        ("run corpus --out out --set features.2dop.size=-5", "features.2dop.size"),
        ("run corpus --out out --set seed", "KEY=VALUE"),
        ("run corpus --out out --function-words nowhere.txt", "nowhere.txt"),
        ("run corpus --out out --wokers 2", "--workers"),
        ("run '' --out out", "path is empty"),
        ("train '' --out out", "path is empty"),
        ("check ''", "path is empty"),
        ("run corpus --test '' --out out", "path is empty"),
        ("run nowhere://corpus --out out", "nowhere"),
    ],
)
def test_a_mistake(nld, corpus, tmp_path, command, cause):
    write_folders(tmp_path / "lone", labels=["Plain"], each=3)
    for name, text in (JOBS | {"cut.mrg": "(ROOT (S (NP (DT the)"}).items():
        (tmp_path / name).write_text(text + "\n")
    before = set(tmp_path.rglob("*"))
    status = 2 if cause.startswith(("only for", "KEY", "--")) else 1
    result = nld(*shlex.split(command), status=status)
    [line] = [line for line in result.err.splitlines() if not line.startswith("read: ")]
    assert line.startswith("nld: error: ")
    assert cause in line
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("command", ["train", "parse", "predict model"])
def test_a_place_that_cannot_be_written_is_found_before_any_work(nld, corpus, monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    monkeypatch.setattr("nld_dask.reading.read_sources", None)
    said = nld(*command.split(), corpus, "--out", "new/out", status=74).err
    assert said == "nld: error: Permission denied: new/out\n"
