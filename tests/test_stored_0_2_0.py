"""What release 0.2.0 stored opens today. `stored/README.md` says how it was made."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import nld_dask
from tests.commands.conftest import nld  # noqa: F401
from tests.corpora import rows


@pytest.fixture
def released(nld, tmp_path):  # noqa: F811
    """Runs commands in a copy of what the release wrote."""
    shutil.copytree(Path(__file__).parent / "stored/0.2.0", tmp_path, dirs_exist_ok=True)
    return nld


def test_every_table_of_the_run_opens(released):
    run = nld_dask.open_run("run")
    for name in ("scores", "predictions", "transfer", "chains", "rejected"):
        assert len(getattr(run, name)) == len(rows(Path(f"run/{name}.csv")))
    assert (len(run.documents), len(run.held_out)) == (15, 12)
    assert set(run.fragments["family"]) == {"btsg"}


@pytest.mark.parametrize(("name", "options"), [("verdicts", []), ("closed", ["--closed-set"])])
def test_the_model_gives_the_released_verdicts_and_explains_them(released, name, options):
    outputs = "--out", "now.csv", "--explain", "why.html"
    assert "no fingerprints" in released("predict", "run", "parsed.parquet", *options, *outputs).err
    now, stored = pd.read_csv("now.csv"), pd.read_csv(f"{name}.csv")
    # Twelve units, of which eight have other labels, can show no higher ratio.
    stored["likelihood_ratio"] = stored["likelihood_ratio"].clip(upper=9)
    pd.testing.assert_frame_equal(now.iloc[:, : stored.shape[1]], stored, atol=1e-5)
    assert now["training_words"].isna().all()
    assert "essay-01" in Path("why.html").read_text("utf-8")


def test_the_run_gives_the_same_matches_even_after_a_clean(released):
    stored = pd.read_csv("matches.csv", keep_default_na=False)
    released("clean", "run")
    found = nld_dask.open_run("run").search("(NP (DT ) (NN ))").lines[stored.columns].fillna("")
    assert found.to_dict("list") == stored.to_dict("list")


def test_a_rerun_gives_a_model_that_knows_its_training_texts(released):
    quick = "--set", "systems=[{name='rules', features=['cfg']}]", "--set", "evaluation.folds=2"
    released("run", "essays.csv", "--out", "run", *quick)
    verdicts = nld_dask.predict("run", "essays.csv")
    is_labelled = pd.read_csv("essays.csv")["label"].notna()
    assert (verdicts["reason"] == "in the training texts").tolist() == is_labelled.tolist()


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("style", "style parsed.parquet"),
        ("comparison", "compare essays.csv"),
        ("verification", "verify known.csv questioned.csv --reference reference.csv"),
    ],
)
def test_tables_are_replaced_by_ones_with_all_their_columns(released, folder, command):
    earlier = {path: set(pd.read_csv(path).columns) for path in Path(folder).glob("*.csv")}
    released(*command.split(), "--out", folder, "--workers", 1)
    assert Path(folder, "report.html").exists()
    assert len(earlier) >= 4
    for path, columns in earlier.items():
        assert columns <= set(pd.read_csv(path).columns), path
