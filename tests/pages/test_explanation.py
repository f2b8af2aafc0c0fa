import json
import math
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from nld_dask import NldError
from nld_dask.analyses.classify.explanation.texts import explanation
from nld_dask.analyses.classify.learning.verdicts import Question
from nld_dask.analyses.classify.passages import (
    PassageCut,
    given_texts,
    plan_passages,
    rows_by_partition,
)
from nld_dask.analyses.classify.prediction import (
    find_model,
    gather_verdicts,
    open_model,
    parse_for,
    plan_verdicts,
)
from nld_dask.analyses.classify.train import train
from nld_dask.corpus.partitions import load_documents
from nld_dask.corpus.reading import list_corpus
from nld_dask.engine.runner import open_runner
from nld_dask.features.finding.habits import Habits
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.recipe import FAMILIES
from tests.corpora import load_job, perform, rows, write_folders
from tests.pages.samples import JOB, one_document, soup


def model_of(corpus, out, system):
    settings = {"corpus": {"path": str(corpus)}, "systems": [{"name": "ours", **system}]}
    training = {key: JOB[key] for key in ("features", "pieces", "cluster")}
    perform(train, str(out), training, settings)
    return out


def explained(model, texts, pieces=False):
    job, source = load_job("default", JOB), find_model(str(model))
    model = open_model(source)
    with open_runner(job.cluster, None, None) as runner:
        corpus, review = parse_for(runner, source, list_corpus(str(texts), job.corpus), None, 0)
        tables = plan_verdicts(runner.graph, source, corpus, Question())
        if pieces:
            tables = plan_passages(runner.graph, source, corpus, review, Question(), PassageCut())
        runner.run(tables)
        verdicts = gather_verdicts([it.read() for it in tables], model, corpus, review)
        assert load_documents(*corpus.partitions[0][:2], ()).starts[1] < 24, "texts have pieces"
        places = next(rows_by_partition(runner.graph, corpus, review))
        kept = model.recipe.function_words
        given = given_texts(corpus.partitions[0], corpus.documents, places, kept)
        parsed = {it.id: it.parsed for it in given}
        return model, [explanation(model, parsed[it["id"]], it) for it in verdicts[:3].to_pylist()]


@pytest.mark.parametrize("pieces", [False, True])
@pytest.mark.parametrize(
    ("system", "all_placed"),
    [
        ({"features": ["btsg", "function-ngrams"]}, True),
        ({"features": ["pr*", "style11", "char-4grams"], "classifier": "logistic"}, False),
        ({"features": ["words"], "weighting": "zscore", "classifier": "delta", "min_df": 3}, False),
    ],
    ids=["default", "measures", "delta"],
)
def test_contributions_add_up_to_the_verdict_s_odds(corpus, tmp_path, system, all_placed, pieces):
    model, found = explained(model_of(corpus, tmp_path / "model", system), corpus, pieces)
    assert len(found) == 3
    floor = model.calibration.smoothing / len(model.labels)
    for it in found:
        best, second = (it.verdict[f"p_{it.verdict[name]}"] for name in ("label", "runner_up"))
        odds = math.log((best - floor) / (second - floor))
        assert it.features["contribution"].to_numpy().sum() + it.constant == pytest.approx(
            odds, 1e-3
        )
        if all_placed:
            assert it.by_sentence.sum() + it.constant == pytest.approx(odds, 1e-3)


def test_the_evidence_lies_in_the_sentences_that_have_it(corpus, tmp_path):
    model = model_of(corpus, tmp_path / "model", {"features": ["cfg"]})
    bare, wordy = "(NP (NN a))", "(NP (NP (DT the) (NN a)) (PP (IN of) (NP (DT the) (NN b))))"
    trees = [f"(ROOT (S {it} (VP (MD would) (VB c) (RB not) {it})))" for it in (wordy, bare)]
    (tmp_path / "text.mrg").write_text("\n".join([trees[0]] * 20 + [trees[1]]))
    _, (found,) = explained(model, tmp_path / "text.mrg")
    assert found.verdict["label"] == "Wordy"
    assert np.all(found.by_sentence[:20] > max(found.by_sentence[20], 0))


def test_the_page_s_sum_adds_up_and_the_verdicts_are_unchanged(nld, corpus, finished, tmp_path):
    texts, page = corpus / "unlabelled", tmp_path / "why.html"
    assert nld("predict", finished, texts, "--explain", page) == nld("predict", finished, texts)
    cells = soup(page).select(".sum tbody td:last-child")
    *parts, total = (float(cell.text.replace("−", "-")) for cell in cells)
    assert len(parts) == 3
    assert sum(parts) == pytest.approx(total, abs=0.002)
    assert len(soup(page).select(".sentence")) == 24
    assert soup(page).select(".card.over svg")


def test_one_colon_is_one_reason_and_a_phrase_does_not_repeat_its_preposition():
    greeting = "(ROOT (NP (NNP Dear) (NNP Sir) (: :)))"
    pleading = "(ROOT (S (PP (IN {}) (NP (NN {}))) (NP (PRP we)) (VP (VBD won))))"
    trees = [greeting, pleading.format("in", "fact"), *[pleading.format("at", "last")] * 11]
    about = pa.table({"label": ["a"], "text_id": ["a"]})
    text = Subcorpus(one_document(trees), about, np.arange(len(trees)))
    named = [
        ("btsg", "(NP (NNP ) (NP|<> (NNP ) (: )))"),
        ("btsg", "(: :)"),
        ("token-ngrams", ": </s>"),
        ("btsg", "(PP (IN ) (NP ))"),
        ("btsg", "(PP (IN in) (NP ))"),
    ]
    ranked = [{"family": family, "feature": feature} for family, feature in named]
    assert list(Habits(text, FAMILIES, ranked).distinct(ranked)) == [ranked[0], *ranked[3:]]


def test_a_long_phrase_repeats_the_word_that_opens_it():
    took = "(VP (VBD took) (NP (DT the) (JJ old) (JJ red) (NN cart)) (ADVP (RB home)))"
    trees = [f"(ROOT (S (NP (PRP He)) (VP {took} (CC and) (VP (VBD left)))))"]
    text = Subcorpus(one_document(trees), pa.table({"text_id": ["a"]}), np.arange(1))
    fragments = "(VP (VP (VBD ) (VP|<> )) (VP|<> ))", "(VP (VP ) (VP|<> ))"
    ranked = [{"family": "btsg", "feature": fragment} for fragment in fragments]
    assert list(Habits(text, FAMILIES, ranked).distinct(ranked)) == ranked[:1]


def test_a_sentence_gives_the_same_words_one_reason(nld, corpus, tmp_path):
    model = model_of(corpus, tmp_path / "model", {"features": ["function-ngrams"]})
    nld("predict", model, corpus / "unlabelled", "--explain", tmp_path / "why.html")
    for sentence in soup(tmp_path / "why.html").select(".sentence"):
        reasons = json.loads(sentence["data-why"])
        for sign in "+−":
            marks = [set(map(tuple, spans)) for share, _, spans in reasons if share[0] == sign]
            assert not any(one <= other for one, other in permutations(marks, 2))


def test_a_text_that_is_too_short_gets_the_length_needed_and_no_numbers(nld, finished, tmp_path):
    (tmp_path / "yes.mrg").write_text("(ROOT (S (NP (PRP She)) (VP (VBD said))))")
    nld("predict", finished, tmp_path / "yes.mrg", "--explain", tmp_path / "why.html")
    page, model = soup(tmp_path / "why.html"), open_model(find_model(str(finished)))
    lede = page.select_one(".lede.undecided").text
    assert f"at least {model.least_words} words, and the text has 2" in lede
    assert "%" not in lede
    assert "times" not in lede
    assert not page.select(".headline")
    assert f"Model {finished.name}" in page.select_one(".facts").text


def test_the_strongest_reasons_are_in_words_and_name_a_slip_once(nld, tmp_path):
    tree = "(ROOT (S (NP (NNP {})) (VP (VBD {}) (NP (DT the) (NN {})) (PP (IN to) (NP (PRP me))))))"
    slips = {"Slips": ("mentionned", "problme"), "Right": ("mentioned", "problem")}
    for label, words in slips.items():
        (folder := tmp_path / "corpus" / label).mkdir(parents=True)
        for text in range(4):
            trees = [tree.format(f"{label}{text}x{at}", *words) for at in range(12)]
            (folder / f"{text}.mrg").write_text("\n".join(trees))
    model = model_of(tmp_path / "corpus", tmp_path / "model", {"features": ["spelling"]})
    (tmp_path / "text.mrg").write_text(tree.format("Ann", *slips["Slips"]))
    nld("predict", model, tmp_path / "text.mrg", "--explain", tmp_path / "why.html")
    listed = soup(tmp_path / "why.html").select(".strongest li")
    assert sorted(it.mark.text for it in listed) == ["mentionned", "problme"]
    assert not any("→" in it.b.text or it.b.text.isupper() for it in listed)
    page = soup(tmp_path / "why.html")
    assert "“mentionned”, taken for “mentioned”" in page.select_one(".strongest").text
    assert "100.0%" in page.select_one(".accuracy").text
    sentence = page.select_one(".sentence")
    marked = [[sentence.text[a:b] for a, b in it[2]] for it in json.loads(sentence["data-why"])]
    assert sorted(marked) == [["mentionned"], ["problme"]]


def test_a_stored_run_gives_its_accuracy_and_its_bare_model_says_that_it_has_none(nld, tmp_path):
    run, page = Path(__file__).parents[1] / "stored/run-1", tmp_path / "why.html"
    texts = write_folders(tmp_path / "texts", each=1, sentences=4, seed=1)
    nld("predict", run, texts, "--explain", page)
    row = next(it for it in rows(run / "scores.csv") if it["split"] == "grouped-80")
    assert f"{float(row['balanced_accuracy']):.1%} right" in soup(page).select_one(".facts").text
    nld("predict", run / "model", texts, "--explain", page)
    assert "accuracy not known" in soup(page).select_one(".facts").text


def test_a_long_text_shows_its_strongest_passage_however_late(nld, corpus, tmp_path):
    model = model_of(corpus, tmp_path / "model", {"features": ["cfg"]})
    wordy = "(NP (NP (DT the) (NN a)) (PP (IN of) (NP (DT the) (NN b))))"
    verb = f"(VP (MD would) (VB c) (RB not) {wordy})"
    trees = [f"(ROOT (S {wordy} {it}))" for it in [verb] * 570 + [verb * 4] * 5 + [verb] * 20]
    (tmp_path / "text.mrg").write_text("\n".join(trees))
    nld("predict", model, tmp_path / "text.mrg", "--explain", tmp_path / "why.html")
    page = soup(tmp_path / "why.html")
    links = page.select(".passages a")
    assert links[0].text == "Sentences 571–575"
    assert all(page.select_one(link["href"]) for link in links)


def test_many_long_texts_share_a_capped_page(nld, corpus, finished, tmp_path, monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.classify.explanation.texts.MOST_TEXTS", 2)
    monkeypatch.setattr("nld_dask.analyses.classify.explanation.shading.MOST_SENTENCES", 10)
    nld("predict", finished, corpus, "--explain", tmp_path / "why.html")
    page = soup(tmp_path / "why.html")
    assert len(page.select(".sentence")) == 10
    assert "explains 2 of 19 verdicts · 1 text not read" in page.text
    assert (len(page.select(".verdicts tbody tr")), len(page.select(".verdicts a"))) == (20, 2)
    assert "not read: " in page.select_one(".verdicts").text
    assert "Of its 24 sentences, 5 are shown" in page.text


def test_a_voting_model_says_what_its_sum_is_and_can_keep_quiet(nld, corpus, tmp_path):
    system = {"features": ["pr*", "words"], "vote": "one", "classifier": "logistic"}
    model, page = model_of(corpus, tmp_path / "model", system), tmp_path / "why.html"
    nld("predict", model, corpus / "unlabelled", "--explain", page)
    assert "votes are no sum" in page.read_text("utf-8")
    assert "zebra" in page.read_text("utf-8")
    nld("predict", model, corpus / "unlabelled", "--explain", page, "--no-quotes")
    assert "zebra" not in page.read_text("utf-8")


def test_a_page_with_no_verdict_says_so(nld, finished, tmp_path):
    (tmp_path / "empty.mrg").write_text("")
    nld("predict", finished, tmp_path / "empty.mrg", "--explain", tmp_path / "why.html")
    assert "no verdict to explain" in soup(tmp_path / "why.html").text


def test_the_page_replaces_no_other_kind_of_file(nld, corpus, finished, tmp_path):
    with pytest.raises(NldError, match=r"must end in \.html"):
        nld("predict", finished, corpus, "--explain", tmp_path / "essay.txt")
    with pytest.raises(NldError, match="would overwrite"):
        nld("predict", finished, corpus, "--explain", finished / "report.html")
