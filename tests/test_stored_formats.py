"""A run that a release stored opens in every later one. Never make `stored/` again: add to it."""

from pathlib import Path

import pytest

import nld_dask
from tests.corpora import rows, write_folders

STORED = sorted((Path(__file__).parent / "stored").glob("run-*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_and_its_model_gives_the_same_verdicts(folder, tmp_path):
    run = nld_dask.open_run(folder)
    assert run.scores["system"].tolist() == ["default", "baseline/ngram-svm", "baseline/majority"]
    assert len(run.documents) == 12
    assert len(run.held_out) == 3 * 9

    # The run's corpus had these three texts without their labels.
    texts = write_folders(tmp_path, each=1, sentences=4, seed=1)
    found = nld_dask.predict(folder, texts)
    stored = rows(folder / "predictions.csv")
    assert found["label"].tolist() == [row["label"] for row in stored]
    for column in ("probability", "p_Plain", "p_Terse", "p_Wordy"):
        expected = [float(row[column]) for row in stored]
        assert found[column].tolist() == pytest.approx(expected, abs=1e-5)
