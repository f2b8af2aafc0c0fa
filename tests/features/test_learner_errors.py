import csv
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nld_dask
from nld_dask.analyses.job_file import bundled_jobs
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.recipe import FAMILIES
from nld_dask.parser import load_parser, tokenise
from nld_dask.syntax.measures.edits import corrected_sentences, edits_between
from nld_dask.syntax.trees import from_brackets, function_words

FAMILY = FAMILIES["errors"]
VOCABULARY = "the a car cars go went in on , . She she"
WORDS = st.lists(st.sampled_from(VOCABULARY.split()), max_size=12)


def documents(written, corrected):
    forest = from_brackets(load_parser().parse([tokenise(written)]))
    return ParsedDocuments(forest, np.arange(2), [written], function_words(), [corrected])


@pytest.mark.parametrize(
    ("written", "corrected", "kind", "done"),
    [
        ("I bought car.", "I bought a car.", "ARTICLE", "MISSING a"),
        ("I like the music.", "I like music.", "ARTICLE", "UNNECESSARY the"),
        ("We came on July.", "We came in July.", "PREPOSITION", "on FOR in"),
        ("They wants cats.", "They want cats.", "AGREEMENT", "VBZ FOR BASE"),
        ("Yesterday we buy it.", "Yesterday we bought it.", "TENSE", "VBP FOR IRREGULAR"),
        ("I have two car.", "I have two cars.", "NOUN NUMBER", "NN FOR -S"),
        ("I go often there.", "I often go there.", "WORD ORDER", "MOVED often"),
        ("It is confortable.", "It is comfortable.", "SPELLING", "MISSPELT JJ"),
        ("I like Golf.", "I like golf.", "CAPITALS", "CAPITAL NNP"),
        ("I said the truth.", "I told the truth.", "WORD CHOICE", "VBD FOR WORD"),
    ],
)
def test_an_edit_is_named_by_its_kind_and_with_no_content_word(written, corrected, kind, done):
    names = FAMILY.count(documents(written, corrected)).features.to_pylist()
    assert {kind, done} <= set(names)
    named = {word for name in names for word in name.split() if word.islower() and len(word) > 1}
    assert named <= function_words()


def test_a_misspelling_gives_its_wrong_letter_in_context():
    names = FAMILY.count(documents("It is confortable.", "It is comfortable.")).features.to_pylist()
    slips = {name.removeprefix("LETTER n FOR m") for name in names if name.startswith("LETTER")}
    assert slips == {"", " AFTER o", " BEFORE f"}


@given(WORDS, WORDS)
def test_the_edits_turn_the_written_words_into_the_corrected_ones(written, corrected):
    words = list(written)
    for edit in edits_between(written, corrected):
        if edit.written:
            assert written[edit.at] == edit.written
            words.remove(edit.written)
        words += [edit.corrected] * bool(edit.corrected)
    assert sorted(words) == sorted(corrected)


@given(st.lists(WORDS.filter(bool), min_size=1, max_size=4), WORDS)
def test_a_correction_is_cut_into_sentences_with_nothing_lost(sentences, corrected):
    texts = [f"{' '.join(words)} " for words in sentences]
    parts = corrected_sentences(texts, "".join(texts), " ".join(corrected))
    assert (len(parts), "".join(parts)) == (len(texts), " ".join(corrected))


def test_insertions_go_to_their_sentence_and_text_beyond_a_cap_to_none():
    text, corrected = (
        "Dear Ann I came. Car broke. Go on.",
        "Dear Ann, I came. The car broke. Go on.",
    )
    parts = corrected_sentences(["Dear Ann ", "I came. ", "Car broke. "], text, corrected)
    assert parts == ["Dear Ann, ", "I came. ", "The car broke. "]


def test_an_error_is_found_where_it_was_made():
    matches = FAMILY.find(documents("We came on July.", "We came in July."), ["on FOR in"])
    assert [matches.excerpt(at).matched for at in range(len(matches.sentence))] == ["on"]


def write_essays(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "label", "text", "corrected"), *rows])
    return str(path)


@pytest.fixture
def essays(tmp_path):
    rows = []
    for number, noun in enumerate(["car", "house", "boat", "farm", "shop", "horse"]):
        right = f"She has a {noun}. They like the {noun}. We saw it in May {1990 + number}."
        rows.append((f"a{number}", "Articles", right.replace(" a ", " "), right))
        right = f"He sells a {noun}. You need the {noun}. I won it in June {1980 + number}."
        rows.append(
            (f"v{number}", "Verbs", right.replace("sells", "sell").replace("won", "win"), right)
        )
    return write_essays(tmp_path / "essays.csv", rows)


def test_rates_and_accuracy_by_label_survive_a_table_of_trees(essays, tmp_path):
    table = nld_dask.error_rates(essays, workers=1)
    found = {(row.label, row.measure): (row.count, row.out_of) for row in table.itertuples()}
    assert found["Articles", "article accuracy"] == (6, 12)
    assert found["Articles", "tense accuracy"] == (18, 18)
    assert found["Verbs", "agreement accuracy"] == (6, 12)
    assert found["Verbs", "tense accuracy"] == (6, 12)
    assert found["Verbs", "all errors per 1,000 words"] == (12, 84)
    assert ((table.low <= table.value) & (table.value <= table.high)).all()
    nld_dask.parse_corpus(essays, out=(trees := str(tmp_path / "trees.parquet")), workers=1)
    assert nld_dask.error_rates(trees, workers=1).equals(table)


def test_a_search_gives_the_correction_of_each_line(essays):
    lines = nld_dask.search(essays, "MISSING a", family="errors", workers=1).lines
    assert len(lines) == 6
    assert list(lines.corrected) == [f"She has a {noun}." for noun in lines.match]


def test_a_model_with_errors_refuses_a_text_without_its_correction(essays, tmp_path):
    (job := tmp_path / "job.toml").write_text('[[systems]]\nname = "e"\nfeatures = ["errors"]')
    nld_dask.train(essays, job=str(job), out=(model := str(tmp_path / "model")), workers=1)
    rows = [("new", "", "She has dog. " * 30, "She has a dog. " * 30)]
    rows.append(("uncorrected", "", "He sell a dog. " * 30, ""))
    verdicts = nld_dask.predict(model, write_essays(tmp_path / "new.csv", rows), workers=1)
    assert verdicts["label"][0] == "Articles"
    assert "a correction of every text" in verdicts["reason"][1]
    with pytest.raises(nld_dask.NldError, match="a correction of every text"):
        nld_dask.predict(model, write_essays(tmp_path / "more.csv", rows[1:]), workers=1)


def test_the_job_errors_is_the_default_with_that_family():
    (default, *baselines), (ours, *our_baselines) = (
        tomllib.loads(bundled_jobs()[name].read_text("utf-8"))["systems"]
        for name in ("default", "errors")
    )
    ours["features"].remove("errors")
    del ours["weights"]["errors"]
    assert (ours | {"name": "default"}, our_baselines) == (default, baselines)
