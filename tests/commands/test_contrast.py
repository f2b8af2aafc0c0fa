import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from lxml import etree

import nld_dask
from tests.commands.test_transfer import FORMS, JOB, NOUNS, essays
from tests.pages.samples import soup

PASSIVE, THERE = "passive without an agent", "existential there"
QUICK = {"workers": 1, "family": ["constructions"]}


@pytest.fixture(autouse=True)
def _no_figures(plain_figures):
    pass


def written(name, weights_of, count=40, **columns):
    """Texts of twelve sentences. `weights_of` a row gives those of passives and of `there`."""
    rng, rows = random.Random(name), []
    for number in range(count):
        row = {key: values[number % len(values)] for key, values in columns.items()}
        weights = weights_of(row)
        forms = rng.choices(list(FORMS.values()), [*weights, 12 - sum(weights)], k=12)
        trees = (f"(ROOT (S {form.format(*rng.sample(NOUNS, 2))} (. .)))" for form in forms)
        rows.append(row | {"id": f"{number}", "tree": " ".join(trees)})
    return pd.DataFrame(rows)


@pytest.fixture
def two(tmp_path):
    """All the learners use `there` more than natives do, and only the French use passives more."""
    labels = ["French", "Japanese", "Thai"]
    learners = written("l", lambda row: [5 if row["L1"] == "French" else 1, 5], 90, L1=labels)
    learners.to_csv(tmp_path / "learners.csv", index=False)
    written("n", lambda _: [1, 1]).to_parquet(tmp_path / "natives.parquet")
    return tmp_path / "learners.csv", tmp_path / "natives.parquet"


def test_the_rows_are_those_of_a_run(tmp_path):
    run = nld_dask.run(
        essays(0), out=tmp_path / "run", allow_for=["age"], **JOB | {"evaluation": {}}
    )
    ours = nld_dask.contrast(essays(0), allow_for=["age"], **QUICK).contrast
    theirs = run.transfer.query("family == 'constructions'")
    assert list(ours.columns[: len(theirs.columns)]) == list(theirs.columns)
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs.reset_index(drop=True))


def test_what_learners_share_is_told_from_what_marks_one_language(nld, two, tmp_path):
    families = "--family", "constructions,l2sca,2dop"
    result = nld(
        "contrast", *two, "--label-column", "L1", *families, "--out", "out", "--workers", 1
    )
    assert PASSIVE in result.out
    table = nld_dask.open_results(tmp_path / "out").contrast
    assert (table.label[0], set(table.against)) == ("learners", {"natives"})
    assert set(table.family) == {"constructions", "l2sca", "2dop"}
    rows = table.set_index(["label", "feature"]).sort_index()
    assert rows.scope["French", PASSIVE] == "specific"
    assert rows.loc["French", THERE][["scope", "shared_with"]].tolist() == [
        "shared",
        "Japanese, Thai",
    ]
    assert rows.ratio["Thai", PASSIVE] < 1.2
    page = soup(tmp_path / "out/report.html")
    assert "shared: may be the genre" in page.select_one("#family-1").text
    assert "Jarvis, S. (2000)" in (tmp_path / "out/methods.txt").read_text()


def test_a_trend_over_levels_is_the_factor_for_one_step():
    levels = {"A2": 1, "B1.i": 2, "B2+": 4, "C1": 8, "native": 1}
    corpus = written("t", lambda row: [levels[row["cefr"]], 2], 100, cefr=list(levels))
    result = nld_dask.contrast(corpus, by="level", **QUICK)
    rows = result.contrast.set_index("feature")
    assert rows.ratio_low[PASSIVE] < 1.9 < rows.ratio_high[PASSIVE]
    assert rows.significant[PASSIVE]
    assert not rows.significant[THERE]
    assert set(result.rates.label) == {"A2", "B1", "B2", "C1"}
    assert any("20 texts with no place on the scale" in note for note in result.notes)


def test_any_column_can_be_compared_by_as_names():
    corpus = written("t", lambda row: [row["Year"], 2], Year=[1, 6])
    table = nld_dask.contrast(corpus, by="year", categorical=["year"], **QUICK).contrast
    assert table.query("feature == @PASSIVE").direction.tolist() == ["under", "over"]


def test_an_index_is_compared_by_its_texts_means():
    corpus = written("t", lambda row: [1, 1] if row["label"] == "x" else [5, 5], label="xy")
    means = nld_dask.complexity(corpus, workers=1).groupby("label").MLS
    table = nld_dask.contrast(corpus, family=["l2sca"], workers=1).contrast
    row = table.set_index(["label", "feature"]).loc["y", "MLS"]
    assert (row.rate, row.reference_rate) == pytest.approx(means.mean()[["y", "x"]].tolist(), 1e-5)
    assert row.ratio == pytest.approx(row.rate / row.reference_rate, 1e-5)
    error = np.hypot(*(means.sem() / means.mean()))
    assert np.log(row.ratio_high / row.ratio) == pytest.approx(2.02 * error, 0.15)


def test_queries_replace_the_catalogue(nld, two, tmp_path):
    queries = "THERE is", "VP < VBN", "(VBP like)", PASSIVE, "never, written"
    options = [part for query in queries for part in ("--query", query)]
    result = nld("contrast", *two, *options, "--out", "out", "--workers", 1)
    assert "no match" in result.err
    rows = pd.read_csv(tmp_path / "out/contrast.csv").query("label == 'learners'")
    assert set(rows.family) == {"query"}
    text = "".join(pd.read_csv(two[0]).tree)
    expected = [text.count(word) for word in ("There", "stolen", "stolen", "like")]
    assert sorted(rows["count"]) == sorted(expected)


def test_a_query_with_no_match_leaves_an_empty_table(two):
    assert nld_dask.contrast(*two, query="zebra", workers=1).contrast.empty


def test_one_word_or_prompt_that_supplies_a_finding_is_named():
    corpus = written(
        "t", lambda row: [9 * (row["topic"] == "p"), 1], 80, label="xy", topic="pqrqstuq"
    )
    rows = nld_dask.contrast(corpus, ignore=["topic"], **QUICK).contrast
    row = rows.query("label == 'x'").set_index("feature").loc[PASSIVE]
    assert (row.dominant_topic, row.dominant_topic_share) == ("p", 1)
    assert (row.dominant_word, row.fillers) == ("stolen", f"stolen ({row['count']})")
    assert rows.query("feature == @THERE").dominant_word.isna().all()


def test_labels_stay_text_in_the_papers_files(tmp_path):
    label = r"<b>\input{x} & 50%"
    corpus = written("t", lambda row: [1 + 6 * (row["label"] == label), 1], label=[label, "y"])
    nld_dask.contrast(corpus, out=tmp_path, **QUICK)
    latex = (tmp_path / "table.tex").read_text()
    assert r"\textless{}b\textgreater{}\textbackslash{}input\{x\} \& 50\%" in latex
    with zipfile.ZipFile(tmp_path / "table.docx") as word:
        parts = [etree.fromstring(word.read(name)) for name in word.namelist()]
    assert label in parts[-1].itertext()
    assert label in (tmp_path / "methods.txt").read_text()
    assert label in soup(tmp_path / "report.html").select_one(".lede").text


def test_a_page_without_quotes_has_no_word_or_name_of_the_corpus(two, tmp_path):
    nld_dask.contrast(*two, label_column="L1", out=tmp_path / "out", quotes=False, workers=1)
    for name in ("report.html", "methods.txt", "table.tex"):
        text = (tmp_path / "out" / name).read_text()
        assert not [word for word in ("stolen", "learners", "natives") if word in text]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"by": "mark"}, "'mark'"),
        ({"by": "topic"}, "nothing to compare"),
        ({"against": "xx"}, "the nearest is 'x'"),
        ({"labels": ["x", "z"]}, "no document has"),
        ({"allow_for": ["label"]}, "cannot be allowed for"),
        ({"group_column": "label", "label_column": "label"}, "two independent writers"),
        ({"family": ["passives"]}, "unknown feature family"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(settings, said):
    with pytest.raises(nld_dask.NldError, match=said):
        nld_dask.contrast(written("t", lambda _: [1, 1], label="xy"), **QUICK | settings)


@pytest.mark.parametrize("by", ["L1", "cefr", "topic"])
def test_a_column_is_known_by_its_header_too(by):
    columns = {"L1": "xy", "cefr": ["A2", "B1", "B2"], "topic": "pqrst"}
    table = nld_dask.contrast(
        written("t", lambda _: [2, 2], 60, **columns), by=by, **QUICK
    ).contrast
    assert set(table.label) == ({"cefr"} if by == "cefr" else set(columns[by]))
    assert set(table.allowed_for) == {
        {"L1": "level, topic", "cefr": "label, topic", "topic": "label, level"}[by]
    }


def test_plain_words_need_no_parser_in_any_language():
    rng = random.Random(0)
    texts = [
        " ".join(
            f"El {noun} {rng.choice(['sin embargo', 'no'])} come." for noun in rng.sample(NOUNS, 20)
        )
        for _ in range(12)
    ]
    corpus = pd.DataFrame({"text": texts, "label": list("xy") * 6})
    table = nld_dask.contrast(corpus, query="sin embargo", language="es", workers=1).contrast
    assert table["count"].sum() == "".join(texts).count("sin embargo")


@pytest.mark.parametrize(
    ("parser", "credit"),
    [
        ("Stanford", "by Stanford."),
        ("0123abcd", "by the package’s constituency parser (0123abcd)."),
    ],
)
def test_the_methods_credit_the_parser_that_made_the_trees(tmp_path, parser, credit):
    texts = written("p", lambda _: [2, 2], 12, label=["Thai", "Greek"], parser=[parser])
    nld_dask.contrast(texts, out=tmp_path / "out", **QUICK)
    assert credit in (tmp_path / "out/methods.txt").read_text("utf-8")


def test_too_few_texts_to_test_are_not_said_to_be_alike(tmp_path):
    texts = written("f", lambda _: [2, 2], 4, label=["Thai", "Greek"])
    result = nld_dask.contrast(texts, out=tmp_path / "out", **QUICK)
    assert result.contrast.empty
    assert any("transfer.min_writers" in note for note in result.notes)
    assert "Nothing could be tested" in soup(tmp_path / "out/report.html").select_one(".lede").text


def test_writers_who_are_known_by_the_texts_names_are_mentioned():
    texts = written("w", lambda _: [2, 2], 24, label=["Thai", "Greek"])
    texts["id"] = [f"S{101 + number % 12}_essay{1 + number // 12}" for number in range(24)]
    notes = nld_dask.contrast(texts, **QUICK).notes
    assert sum("are taken for the texts of 12 writers" in note for note in notes) == 1


def test_a_contrast_of_the_sample_says_that_a_model_wrote_it(tmp_path):
    nld_dask.contrast(nld_dask.SAMPLE, query=["the"], out=tmp_path / "out", workers=1)
    assert "model-written" in soup(tmp_path / "out/report.html").select_one(".caution").text
