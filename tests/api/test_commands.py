import pandas as pd
import pytest

import nld_dask
from nld_dask import CfgFeatures, NldError
from tests.corpora import QUICK_JOB, documents, write_folders


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.toml").write_text(QUICK_JOB)
    return tmp_path / "job.toml"


def test_the_commands_as_functions(tmp_path, job):
    corpus = write_folders(tmp_path / "corpus", each=3)
    table = nld_dask.read_corpus(corpus, labels=["Terse", "Wordy"])
    assert table["label"].tolist() == ["Terse"] * 3 + ["Wordy"] * 3
    assert CfgFeatures().fit_transform(table["text"]).shape[0] == 6
    nld_dask.train(corpus, out=tmp_path / "model", job=job, seed=2)
    verdicts = nld_dask.predict(tmp_path / "model", corpus / "Terse")
    assert verdicts["label"].tolist() == ["Terse"] * 3


@pytest.mark.usefixtures("plain_figures")
def test_a_frame_with_its_own_columns_gives_what_its_file_gives(tmp_path, job):
    cells = [(label, " ".join(trees)) for _, label, trees in documents(each=4)]
    frame = pd.DataFrame(cells, columns=["Kind of writer", "tree"])
    frame.to_csv(tmp_path / "corpus.csv", index=False)
    (words := tmp_path / "words.txt").write_text("the of in")
    options = {"job": job, "label_column": "Kind of writer", "function_words": words, "workers": 1}
    of_file = nld_dask.run(tmp_path / "corpus.csv", out=tmp_path / "file", **options)
    of_frame = nld_dask.run(frame, out=tmp_path / "frame", **options)
    assert of_frame.scores.equals(of_file.scores)
    verdicts = nld_dask.predict(of_frame, frame, explain=tmp_path / "why.html")
    assert verdicts["label"].tolist() == frame["Kind of writer"].tolist()
    assert (tmp_path / "why.html").stat().st_size


def test_a_frame_keeps_its_ids_and_their_order():
    ids = [*range(1, 12), None]
    frame = pd.DataFrame({"id": ids, "text": [f"This is text {name}." for name in ids]})
    assert nld_dask.read_corpus(frame)["id"].tolist()[:11] == list(map(str, ids[:11]))


def test_texts_in_the_wrong_form():
    with pytest.raises(NldError, match="a path, a DataFrame or a list of strings"):
        nld_dask.predict("model", [1, 2])
    with pytest.raises(NldError, match="a list or a column"):
        nld_dask.parse(pd.DataFrame({"text": ["A text."]}))
    with pytest.raises(NldError, match="document 1 is nan"):
        nld_dask.parse(["A text.", float("nan")])
