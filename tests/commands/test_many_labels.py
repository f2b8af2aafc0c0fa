import json

from tests.corpora import rows

JOB = """
model = "baseline/final"
systems = [
    { name = "baseline/final", features = ["cfg"], classifier = "svm" },
    { name = "baseline/costly", features = ["cfg"], classifier = "svm" },
    { name = "baseline/capped", features = ["cfg"], classifier = "svm", max_documents = 6 },
    { name = "mine", features = ["cfg"], classifier = "svm" },
]
evaluation.folds = 2
"""


def test_a_costly_baseline_is_left_out_with_a_note(nld, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.classify.learning.system.MOST_SVM_CELLS", 18)
    (tmp_path / "job.toml").write_text(JOB)
    result = nld("run", corpus, "--job", "job.toml", "--workers", "1", "--out", "run")
    scored = [row["system"] for row in rows(tmp_path / "run/scores.csv")]
    assert scored == ["baseline/final", "baseline/capped", "mine", "baseline/final@6"]
    notes = json.loads((tmp_path / "run/run.json").read_text())["notes"]
    assert sum("is left out" in note for note in notes) == 1
    assert "baseline/costly is left out" in result.err
