"""What a release stored opens in every later one. `stored/README.md` says how it was made."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import nld_dask
from nld_dask.analyses import load_command
from nld_dask.analyses.classify.learning import model
from nld_dask.engine.storage import record, store
from nld_dask.parser import folder as parser_folder
from nld_dask.parser import load_parser, parser_identity
from tests.commands.conftest import nld  # noqa: F401
from tests.conftest import REPOSITORY
from tests.corpora import rows, write_folders

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def released(nld, tmp_path):  # noqa: F811
    """Runs commands in a copy of what release 0.1.0 wrote."""
    shutil.copytree(STORED / "0.1.0", tmp_path, dirs_exist_ok=True)
    return nld


def assert_same_verdicts(found, stored):
    assert found["label"].tolist() == stored["label"].tolist()
    for column in ("probability", *stored.filter(like="p_").columns):
        assert found[column].tolist() == pytest.approx(stored[column].tolist(), abs=1e-5)


def version_in(path):
    return json.loads(Path(path).read_text())["format_version"]


def test_the_first_stored_run_opens_and_its_model_gives_the_same_verdicts(tmp_path):
    run = nld_dask.open_run(STORED / "run-1")
    assert run.scores["system"].tolist() == ["default", "baseline/ngram-svm", "baseline/majority"]
    assert len(run.documents) == 12
    assert len(run.held_out) == 3 * 9

    # The run's corpus had these three texts without their labels.
    texts = write_folders(tmp_path, each=1, sentences=4, seed=1)
    assert_same_verdicts(nld_dask.predict(run, texts), run.predictions)


def test_every_table_of_a_released_run_opens(released):
    run = nld_dask.open_run("run")
    for name in ("scores", "predictions", "transfer", "chains", "rejected"):
        assert len(getattr(run, name)) == len(rows(Path(f"run/{name}.csv")))
    assert (len(run.documents), len(run.held_out)) == (15, 12)
    assert set(run.fragments["family"]) == {"btsg", "2dop"}


def test_a_released_model_of_every_family_gives_the_same_verdicts_and_explains_them(released):
    released("predict", "run", "parsed.parquet", "--out", "now.csv", "--explain", "why.html")
    assert_same_verdicts(pd.read_csv("now.csv"), pd.read_csv("verdicts.csv"))
    assert "essay-01" in Path("why.html").read_text("utf-8")
    released("predict", "run", "parsed.parquet", "--out", "closed.csv", "--closed-set")
    assert pd.read_csv("closed.csv")["decided"].equals(pd.read_csv("verdicts.csv")["decided"])


def test_a_released_model_takes_raw_text_with_the_bundled_parser(released):
    # Another processor may tip a close parse, and with it a probability.
    labels = nld_dask.predict("run", "essays.csv").set_index("id")["label"]
    known = pd.read_csv("essays.csv", index_col="id")["label"].dropna()
    assert labels[known.index].tolist() == known.tolist()


def test_a_released_run_gives_the_same_matches_even_after_a_clean(released):
    stored = pd.read_csv("matches.csv", keep_default_na=False)
    released("clean", "run")
    run = nld_dask.open_run("run")
    found = run.search("(NP (DT ) (NN ))").lines[stored.columns].fillna("")
    assert found.to_dict("list") == stored.to_dict("list")
    assert len(run.search(tregex="NP <1 DT <2 NN !<3 __").lines) == len(stored) > 0


def test_a_released_run_is_replaced_by_a_rerun(released):
    quick = "--set", "systems=[{name='rules', features=['cfg']}]", "--set", "evaluation.folds=2"
    released("run", "essays.csv", "--out", "run", *quick)
    assert version_in("run/run.json") == record.FORMAT_VERSION
    assert not Path("run/chains.csv").exists()
    assert len(list(Path("run/model").glob("weights-*"))) == 1
    released("clean", "run")
    assert len(list(Path("run/tables/trees").iterdir())) == 1
    assert len(nld_dask.open_run("run").search("(NP (DT ) (NN ))").lines)


def test_released_style_tables_are_replaced_by_ones_with_all_their_columns(released):
    earlier = {path: pd.read_csv(path) for path in Path("style").glob("*.csv")}
    released("style", "parsed.parquet", "--out", "style")
    assert version_in("style/style.json") == load_command("style").results.folder.format_version
    for path, table in earlier.items():
        assert set(table.columns) <= set(pd.read_csv(path).columns), path
    stored = earlier[Path("style/sentences.csv")]
    pd.testing.assert_frame_equal(pd.read_csv("style/sentences.csv")[stored.columns], stored)


def test_a_released_parser_keeps_its_identity_and_its_trees():
    url = str(STORED / "0.1.0/parser")
    assert parser_identity(url) == "88de0de7d084ae134f43b8f2"
    assert load_parser(url).parse([["the", "dog", "saw", "a", "dog", "."]]) == [
        "(ROOT (S (NP (DT the) (NN dog)) (VP (VBD saw) (NP (DT a) (NN dog))) (. .)))"
    ]


@pytest.mark.parametrize("name", ["run/run.json", "run/model/model.json"])
def test_a_newer_version_is_refused(released, name):
    Path(name).write_text(json.dumps(json.loads(Path(name).read_text()) | {"format_version": 99}))
    with pytest.raises(nld_dask.NldError, match=r"99.*upgrade nld_dask"):
        nld_dask.predict(nld_dask.open_run("run"), "parsed.parquet")


def test_the_manual_gives_the_version_of_each_format():
    manual = (REPOSITORY / "docs/formats.md").read_text("utf-8")
    listed = {name: int(it) for name, it in re.findall(r"^\| ([a-z ]+) \| (\d+) \|", manual, re.M)}
    del listed["parser checkpoint"]  # Its module needs PyTorch.
    assert listed == {
        "model": model.FORMAT_VERSION,
        "run": record.FORMAT_VERSION,
        "style tables": load_command("style").results.folder.format_version,
        "verification tables": load_command("verify").results.folder.format_version,
        "comparison": load_command("compare").results.folder.format_version,
        "contrast": load_command("contrast").results.folder.format_version,
        "parser": parser_folder.FORMAT,
        "store": store.STORE_FORMAT,
    }
