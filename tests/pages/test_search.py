import shutil
from itertools import product

import pandas as pd
import pytest

from nld_dask import Fragment, NldError, open_run, search_corpus
from nld_dask.features.finding.queries import as_pasted
from tests.corpora import rows
from tests.pages.samples import MARKUP_LABEL, MARKUP_WORD, soup


def family(row):
    """Plain words are read as words, unless their family is named."""
    return row.family if row.family == "word-ngrams" else None


def assert_agrees(run, table):
    assert len(table)
    for row in table.itertuples():
        rates = (
            run.search(row.feature, family=family(row), limit=0)
            .rates.set_index("label")
            .loc[row.label]
        )
        assert (rates["count"], rates.users, rates.writers) == (row.count, row.users, row.writers)
        assert rates.rate == pytest.approx(row.rate, 1e-5)


def test_a_row_of_the_transfer_table_gives_its_own_counts(finished):
    run = open_run(finished)
    assert_agrees(run, run.transfer.query("rank <= 3"))


@pytest.mark.parametrize(
    "system",
    [
        {"features": ["pr*"]},
        {"features": ["cfg"], "vote": "all", "classifier": "logistic"},
        {"features": ["char-4grams", "word-ngrams"]},
        {"features": ["syn_v", "style11"]},
    ],
    ids=str,
)
def test_counts_agree_for_other_families(run_with, system):
    run = open_run(run_with(systems=[{"name": "ours", **system}], redundancy=[]))
    assert "char-4grams" not in set(run.transfer["family"])
    assert_agrees(run, run.transfer.query("rank <= 2"))
    # Only a run that masks ignores capitals.
    found = run.search("(DT the)").lines["match"]
    assert set(found) == ({"the"} if system["features"] == ["pr*"] else {"the", "The"})


def test_what_the_report_shows_gives_the_report_s_rates(finished):
    run, cards = open_run(finished), soup(finished / "report.html").select("#fragments .card")
    assert any("…" in card.select_one(".notation code").text for card in cards)
    for card in cards:
        notation = card.select_one(".notation code").text
        rates = run.search(notation, limit=0).rates.set_index("label")["rate"]
        for row in card.select(".bars tr"):
            shown = float(row.select("td")[-1].text)
            assert rates[row.th.get("title", row.th.text)] == pytest.approx(shown, rel=0.05)


def test_an_outline_can_be_searched_for(finished):
    found = open_run(finished).search("NP VP CC NN NN .")
    assert len(found.lines) == 19 * 24
    assert set(found.lines["before"]) == {""}


def test_a_mask_and_a_content_word_can_be_mixed(finished):
    found = open_run(finished).search("(S … (NN zebraTerse) (NN UNK) (. .))")
    assert found.rates.query("count > 0")[["label", "count"]].values.tolist() == [["Terse", 6 * 24]]


def test_a_corpus_gives_the_counts_of_its_run(nld, corpus, finished):
    fragment = "(NP (NP (DT the) (NN UNK)) (PP ))"
    assert nld("search", fragment, corpus, "-n", 6) == nld("search", fragment, finished, "-n", 6)


def test_a_limit_is_spread_over_labels_and_texts(finished):
    lines = open_run(finished).search("(MD would)", labels=["Terse", "Wordy"], limit=8).lines
    assert lines["label"].value_counts().to_dict() == {"Terse": 4, "Wordy": 4}
    assert lines["text_id"].is_unique


def write_writers(folder, labels):
    """Forty writers of two texts each, in which all ten sentences match."""
    tree = "(ROOT (S (NP (NN {})) (VP (MD would))))\n"
    for writer, text in product(range(40), "ab"):
        path = folder / f"L{writer % labels:02}" / f"w{writer:02}" / f"{text}.mrg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(tree.format(f"x{writer}{text}{at}") for at in range(10)))
    return folder


@pytest.mark.parametrize("labels", [2, 40])
def test_the_lines_are_a_seeded_sample_of_writers_and_sentences(tmp_path, labels):
    corpus = write_writers(tmp_path / "corpus", labels)
    first, again, other = (
        search_corpus(corpus, "(MD would)", limit=20, seed=seed).lines for seed in (0, 0, 1)
    )
    writers = first["text_id"].str.extract(r"w(\d\d)")[0].astype(int)
    assert writers.nunique() == 20
    assert 5 <= (writers >= 20).sum() <= 15
    assert first["sentence"].nunique() > 5
    assert first.equals(again)
    assert set(first["text_id"]) != set(other["text_id"])


def test_every_line_can_be_written_out(nld, finished, tmp_path):
    said = nld("search", "(NN zebraWordy)", finished, "--out", tmp_path / "lines.csv")
    lines = rows(tmp_path / "lines.csv")
    assert "168 of 168 matches" in said
    assert {(line["label"], line["match"]) for line in lines} == {
        ("Wordy", "zebraWordy"),
        ("", "zebraWordy"),
    }
    assert [int(line["sentence"]) for line in lines[:24]] == list(range(1, 25))


def test_only_the_apostrophe_of_our_csv_files_is_dropped():
    assert [as_pasted(text) for text in ("'-LRB- NN", "'s NN")] == ["-LRB- NN", "'s NN"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["(DT the)", "--labels", "Wrdy"], "nearest is 'Wordy'"),
        (["(DT the)", "--family", "btgs"], "nearest is 'btsg'"),
        (["loose", "--family", "style11"], "measures whole documents"),
        (["(DT the)", "--where", "a=b"], "a run keeps only"),
    ],
)
def test_mistakes_are_named(nld, finished, arguments, message):
    with pytest.raises(NldError, match=message):
        nld("search", arguments[0], finished, *arguments[1:])


@pytest.mark.parametrize(
    ("query", "family", "reason"),
    [
        ("on the other hand", "word-ngrams", "1 to 2 words, not 4"),
        ("the", "char-4grams", "4 characters, not 3"),
        ("(NP-SBJ (DT ) (NN ))", None, "write 'NP'"),
    ],
)
def test_a_query_that_cannot_match_says_why(finished, query, family, reason):
    with pytest.raises(NldError, match=f"cannot match: .*{reason}"):
        open_run(finished).search(query, family=family)


@pytest.mark.parametrize(
    ("query", "family", "is_there"),
    [
        ("f th", "char-4grams", True),
        (" of ", "char-4grams", True),
        ("S <- NP -> DT NN", "pr^", True),
        ("purple cow", "word-ngrams", False),
        ("<s> whereas NN-tion", "function-ngrams", False),
        ("not ... but", "function-pairs", False),
        ("m -> n / _f", "spelling", False),
        ("(WHNP (WDT which))", None, False),
    ],
)
def test_a_query_that_could_match_is_counted(finished, query, family, is_there):
    assert open_run(finished).search(query, family=family).rates["count"].any() == is_there


def test_a_model_has_no_trees_to_search(nld, finished):
    with pytest.raises(NldError, match="keeps no trees"):
        nld("search", "(DT the)", finished / "model")


def test_a_moved_run_is_searched_and_lost_trees_are_named(finished, tmp_path):
    run = open_run(shutil.copytree(finished, tmp_path / "moved"))
    assert len(run.search("(MD would)", limit=1).lines) == 1
    shutil.rmtree(tmp_path / "moved" / "tables")
    with pytest.raises(NldError, match="no longer in its store"):
        run.search("(MD would)")


def test_a_run_s_results_are_data_frames(finished, tmp_path):
    run = open_run(finished)
    names = "scores predictions held_out transfer documents fragments chains redundancy rejected"
    for name in names.split():
        assert isinstance(table := getattr(run, name), pd.DataFrame)
        assert len(table)
    assert run.predictions["label"].tolist() == ["Wordy"]
    assert "baseline/majority" in run._repr_html_()
    with pytest.raises(NldError, match="no finished run"):
        open_run(tmp_path)


def test_a_search_shows_itself_with_markup_as_text(finished, tmp_path):
    found = open_run(finished).search(Fragment(f"(NN {MARKUP_WORD})"))
    (tmp_path / "found.html").write_text(found._repr_html_(), "utf-8")
    page = soup(tmp_path / "found.html")
    assert page.svg
    assert not page.select("script, b")
    assert MARKUP_LABEL in page.text
    assert page.mark.text == MARKUP_WORD
