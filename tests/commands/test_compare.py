"""`nld compare`, on small parsed corpora."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import nld_dask
from nld_dask.analyses.compare import comparison
from nld_dask.analyses.compare import figures as comparison_figures
from tests.corpora import documents, rows

QUICK = "--set", "features.btsg.sweeps=2", "--resamples", 10, "--workers", 1
KEYWORDS = {"features": {"btsg": {"sweeps": 2}}, "resamples": 10, "workers": 1}


def frame(each=3, sentences=60, **columns):
    made = documents(each=each, sentences=sentences)
    table = pd.DataFrame(made, columns=["id", "label", "tree"])
    return table.assign(tree=table["tree"].str.join("\n"), **columns)


@pytest.fixture
def compare(tmp_path, plain_figures):
    return lambda table, **more: nld_dask.compare(table, out=tmp_path / "out", **KEYWORDS | more)


def test_the_files_of_a_comparison(nld, tmp_path):
    frame().to_csv(tmp_path / "texts.csv", index=False)
    said = nld("compare", "texts.csv", "--out", "out", "--why", "Terse0, Terse2", *QUICK).out
    assert "the same label for 9 of 9" in said
    out, texts = tmp_path / "out", rows(tmp_path / "out/texts.csv")
    assert list(texts[0])[:4] == ["id", "nearest", "distance", "cluster"]
    assert len({(row["label"], row["cluster"]) for row in texts}) == 3

    for name in ("cosine-delta", "burrows-delta", "distances"):
        table = pd.read_csv(out / f"{name}.csv", index_col=0)
        assert list(table.index) == list(table) == [row["id"] for row in texts]
        assert (table.to_numpy() == table.to_numpy().T).all()
        assert not np.diag(table).any()
    assert list((table + 9 * np.eye(9)).idxmin()) == [row["nearest"] for row in texts]
    edges = rows(out / "edges.csv")
    assert [row["Target"] for row in edges if row["Weight"] == "3"] == [
        row["nearest"] for row in texts
    ]
    assert (out / "tree.nwk").read_text().count("Terse") == 3
    asked = [row for row in rows(out / "shared.csv") if row["ids"] == "Terse0 | Terse2"]
    assert any(row["direction"] == "less" and "(DT the)" in row["feature"] for row in asked)
    assert json.loads((out / "compare.json").read_text())["format_version"] == 1
    assert "Your set 1" in (out / "report.html").read_text()


def test_labels_and_the_layout_of_tasks_change_nothing(compare, monkeypatch):
    whole = compare(frame())
    monkeypatch.setenv("NLD_TASK_SIZE", "0.002")  # Several bands, and blocks of two texts.
    cut = compare(frame().drop(columns="label"))
    assert cut.scores is None
    assert cut.distances.to_numpy() == pytest.approx(whole.distances.to_numpy(), abs=1e-3)
    assert cut.edges["Target"].tolist() == whole.edges["Target"].tolist()
    assert cut.shared["feature"].tolist() == whole.shared["feature"].tolist()


def test_texts_are_read_whole_unless_a_cap_is_given(compare, tmp_path):
    (job := tmp_path / "job.toml").write_text('extends = "lexical"\n[pieces]\nmax_sentences = 5')
    table = frame(each=1, sentences=12)
    assert set(compare(table, job="lexical").texts["sentences"]) == {12}
    assert set(compare(table, job=job).texts["sentences"]) == {5}
    assert set(compare(table, job=job, max_sentences=7).texts["sentences"]) == {7}


def test_the_page_claims_clusters_only_where_there_are_some(compare, tmp_path):
    def lede():
        soup = BeautifulSoup((tmp_path / "out/report.html").read_text("utf-8"), "html.parser")
        return soup.select_one(".lede").text, soup.select("[aria-label='Firm sets'] td.text")

    compare(frame())
    said, firm = lede()
    assert "about 3 clusters" in said
    assert "Terse0, Terse1, Terse2" in [cell.text for cell in firm]
    assert set(compare(frame(each=8).query("label == 'Plain'")).texts["cluster"]) == {1}
    said, firm = lede()
    assert "no clusters that can be told from chance" in said
    assert not firm


def test_groups_are_compared_whole(compare):
    table = frame(each=4, sentences=30).assign(group=lambda table: table["label"] + ["A", "B"] * 6)
    texts = compare(table, by="group").texts
    assert texts["sentences"].tolist() == [60] * 6
    assert (texts["id"].str[:-1] == texts["nearest"].str[:-1]).all()


def test_a_job_without_a_parser_compares_any_language(tmp_path, plain_figures):
    starts = {"a": "Le chat dort sur", "b": "Der Hund liegt auf"}
    texts = {
        f"{name}{at}": " ".join(f"{start} {name}{at}{line} Sofas." for line in range(30))
        for name, start in starts.items()
        for at in range(3)
    }
    table = pd.DataFrame({"id": list(texts), "text": list(texts.values())})
    found = nld_dask.compare(table, out=tmp_path, job="text", resamples=0, workers=1).texts
    assert (found["id"].str[0] == found["nearest"].str[0]).all()


def test_two_texts_and_an_empty_one(compare, tmp_path):
    table = frame(each=1).assign(
        tree=lambda table: table["tree"].where(table["id"] != "Plain0", "")
    )
    texts = compare(table).texts.set_index("id")
    assert texts["nearest"].dropna().to_dict() == {"Terse0": "Wordy0", "Wordy0": "Terse0"}
    assert 0 < texts["distance"]["Terse0"] < 1
    assert texts["reason"].notna().to_dict() == {"Terse0": False, "Wordy0": False, "Plain0": True}
    assert "cannot be called alike" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("others", [0, 4])
def test_copies_are_at_no_distance(compare, others):
    table = frame(each=2, sentences=20)
    found = compare(
        pd.concat([table[:1].assign(id=name) for name in "abcd"] + [table[2 : 2 + others]])
    )
    assert not found.distances.loc[list("abcd"), list("abcd")].to_numpy().any()
    assert np.count_nonzero(found.distances) == (4 + others) * (3 + others) - 12
    assert found.texts.set_index("id")["cluster"][list("abcd")].nunique() == 1


def test_past_the_limits_only_neighbours_are_left(compare, monkeypatch, tmp_path):
    compare(frame(), resamples=0)
    for limit in ("MOST_RESAMPLED", "MOST_IN_A_TABLE", "MOST_IN_A_TREE"):
        monkeypatch.setattr(comparison, limit, 8)
    texts = compare(frame()).texts
    assert (texts["id"].str[:-1] == texts["nearest"].str[:-1]).all()
    written = {path.stem for path in (tmp_path / "out").rglob("*.*") if path.name != ".nld"}
    assert written == {"texts", "edges", "shared", "scores", "rejected", "compare", "report"}
    assert "only the neighbours are written" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (1, {}, "needs two texts"),
        (3, {"clusters": 4}, "3 texts cannot make 4 clusters"),
        (3, {"why": [["Terse0", "Wordy"]]}, "the nearest is 'Wordy0'"),
        (3, {"by": "group"}, "no document has a group"),
        (3, {"by": "book"}, "by: .* not 'book'"),
        (3, {"evaluation": {"folds": 3}}, "does not use the setting"),
    ],
)
def test_refusals_leave_no_folder(compare, tmp_path, size, options, message):
    with pytest.raises(nld_dask.NldError, match=message):
        compare(frame(each=1, sentences=3)[:size], **options)
    assert not (tmp_path / "out").exists()


def test_a_large_tree_is_drawn_by_its_main_branches(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison_figures, "MOST_LEAVES", 8)
    nld_dask.compare(frame(each=15, sentences=12), out=tmp_path, **KEYWORDS)
    assert " texts, 100% " in (tmp_path / "figures/tree.svg").read_text("utf-8")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Only the 40 main branches" in page
    assert " closest pairs" in page


def test_a_tall_tree_is_printed_in_parts_that_share_out_its_leaves(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison_figures, "LEAVES_A_PAGE", 4)
    table = frame(each=2, sentences=12)
    nld_dask.compare(table, out=tmp_path, **KEYWORDS)
    parts = [path.read_text("utf-8") for path in (tmp_path / "figures").glob("tree-*.svg")]
    assert len(parts) == -(-len(table) // 4) > 1
    assert all(sum(f">{name}" in part for part in parts) == 1 for name in table["id"])
    assert "part 2 of" in (tmp_path / "report.html").read_text("utf-8")


def test_names_stay_text_and_can_be_withheld(tmp_path):
    table = frame(each=2, sentences=20).assign(id=lambda table: "=<b>$canary$ " + table["id"])
    nld_dask.compare(table, out=tmp_path, report={"quotes": False}, **KEYWORDS)
    for name in ("report.html", "figures/tree.svg", "figures/map.svg"):
        text = (tmp_path / name).read_text("utf-8")
        assert "canary" not in text
        assert "Text 6" in text
    with (tmp_path / "distances.csv").open(encoding="utf-8") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
