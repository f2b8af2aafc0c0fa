import pandas as pd
import pytest
from click.testing import CliRunner

import nld_dask
from nld_dask.cli import nld

PLAIN = "(ROOT (S (NP (DT The) (NN level)) (VP (VBZ rises)) (. .)))"
PASSIVE = "(ROOT (S (NP (PRP It)) (VP (VBD was) (VP (VBN stolen))) (. .)))"
TEXTS = pd.DataFrame(
    {
        "id": ["t2", "t10", "t1"],
        "label": ["a", "b", None],
        "level": [20, 31, 40],
        "Age": [17, None, 30],
        "tree": [f"{PLAIN} {PLAIN}", f"{PASSIVE} {PLAIN}", PASSIVE],
    }
)
ABOUT = ["id", "label", "group", "unit", "topic", "level"]


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.000016")  # Partitions of 4 words.
    TEXTS.to_csv(tmp_path / "texts.csv", index=False)

    def call(*options, out="out.csv"):
        arguments = ["features", tmp_path / "texts.csv", "--out", tmp_path / out, "-q", *options]
        result = CliRunner().invoke(nld, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return (pd.read_csv if out.endswith("csv") else pd.read_parquet)(tmp_path / out)

    return call


def test_each_text_has_its_metadata_and_every_construction(written):
    table = written("--family", "constructions", "--keep-columns", "age").set_index("id")
    assert list(table.reset_index())[:9] == [*ABOUT, "age", "sentences", "words"]
    assert table["passive without an agent"].to_dict() == {"t1": 1, "t2": 0, "t10": 1}
    assert table["it-cleft"].sum() == 0
    assert (table.level.tolist(), table.age.dropna().tolist()) == ([40, 20, 31], [30, 17])


@pytest.mark.parametrize("family", ["cfg", "2dop", "word-ngrams", "style11"])
def test_both_forms_hold_the_transformers_counts(written, family):
    wide = written("--family", family, out="out.parquet").set_index("id").iloc[:, 7:]
    long = written("--family", family, "--form", "long")
    wide = wide.rename(columns={"word-ngrams:level": "level"})
    assert long.set_index(["id", "feature"]).value.to_dict() == pytest.approx(
        {key: value for key, value in wide.stack().items() if value}
    )
    transformer = nld_dask.Features(family)
    counts = transformer.fit_transform(TEXTS.tree).toarray()
    names = transformer.get_feature_names_out()
    assert wide.loc[TEXTS.id, names].to_numpy() == pytest.approx(counts, abs=1e-5)


def test_comparisons_of_one_column_must_all_hold(written):
    table = written("--family", "cfg", "--where", "level>20", "--where", "level<=31")
    assert table.id.tolist() == ["t10"]


def test_rates_and_a_text_with_no_feature():
    table = nld_dask.feature_table(TEXTS, "word-ngrams", form="long", rates=True).set_index("id")
    assert table[table.feature == "level"].value.to_dict() == {"t2": 250, "t10": 125}
    table = nld_dask.feature_table(TEXTS, "constructions", form="long", min_texts=4)
    assert (table.id.tolist(), table.feature.count()) == (["t1", "t2", "t10"], 0)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"family": "construction"}, "nearest is 'constructions'"),
        ({"family": "style11", "rates": True}, "no rates"),
        ({"family": "cfg", "form": "tall"}, "'wide' or 'long'"),
        ({"family": "cfg", "keep_columns": ["sex"]}, "'sex'"),
    ],
)
def test_a_mistake_is_named(settings, said):
    with pytest.raises(nld_dask.NldError, match=said):
        nld_dask.feature_table(TEXTS, **settings)


def test_a_text_has_the_words_that_the_check_gives_it(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    (corpus / "a.txt").write_text("I don't like the well-known film.It was Anna's, and I left.")
    said = CliRunner().invoke(nld, ["check", str(corpus)]).output
    arguments = ["features", str(corpus), "--family", "words", "--out", str(tmp_path / "out.csv")]
    assert CliRunner().invoke(nld, arguments).exit_code == 0
    assert "1 document, 0 labels, 11 words" in said
    assert pd.read_csv(tmp_path / "out.csv")["words"].tolist() == [11]
