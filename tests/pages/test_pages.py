import base64
import re
import shutil
from collections import Counter
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nld_dask import NldError, open_run
from nld_dask import pages as report
from nld_dask.analyses.classify.report import figures as run_figures
from nld_dask.analyses.classify.report.page import _mistakes
from nld_dask.analyses.classify.run import run
from nld_dask.base.names import shortened
from nld_dask.corpus import subcorpus
from nld_dask.pages.figures import picture
from nld_dask.pages.page import figures, probability
from nld_dask.pages.provenance import name_of
from tests.corpora import perform, write_folders
from tests.pages.samples import JOB, MARKUP_LABEL, soup

CONTENT_WORD = re.compile(r"zebra|\b[nv]\d{3,4}\b|<script>alert|&lt;script")


def sections(folder):
    return [section["id"] for section in soup(folder / "report.html").select("section")]


def all_text(folder):
    """The page and its figures, with the figures that the page embeds."""
    page = (folder / "report.html").read_text("utf-8")
    embedded = [base64.b64decode(it).decode() for it in re.findall(r'base64,([^"]+)', page)]
    saved = [path.read_text("utf-8") for path in (folder / "figures").glob("*.svg")]
    return "\n".join([re.sub(r'base64,[^"]+', "", page), *embedded, *saved])


def test_the_page_opens_with_the_result_beside_chance_and_the_baseline(finished):
    page, scores = soup(finished / "report.html"), open_run(finished).scores
    ours, baseline = (f"{share:.1%}" for share in scores["balanced_accuracy"])
    assert [it.text for it in page.select(".headline b")] == [ours, baseline, "33.3%"]
    assert "ahead of the best baseline" in page.select_one(".lede").text
    assert "model-written" not in page.text


@pytest.fixture
def capped(nld, corpus, tmp_path, plain_figures):
    """Runs with caps on the model and the baseline, and gives the scores, summary and page."""

    def call(ours, baseline):
        (tmp_path / "job.toml").write_text(
            "evaluation.folds = 2\nsystems = [\n"
            f'{{ name = "ours", features = ["pr"], max_documents = {ours} }},\n'
            f'{{ name = "baseline/x", features = ["words"], max_documents = {baseline} }}]'
        )
        said = nld("run", corpus, "--job", tmp_path / "job.toml", "--out", tmp_path / "run")
        scores = open_run(tmp_path / "run").scores.set_index("system")
        return scores, said, soup(tmp_path / "run" / "report.html")

    return call


def test_the_lead_over_a_capped_baseline_is_that_of_the_model_refitted_alike(capped):
    scores, said, page = capped(10_000, 6)
    refitted, lede = scores.loc["ours@6"], page.select_one(".lede").text
    assert scores.difference.notna().to_dict() == {
        "ours": False,
        "baseline/x": False,
        "ours@6": True,
    }
    terms = "with both classifiers fitted to the same 6 documents, "
    assert f"{terms}ours is {100 * refitted.difference:+.1f} balanced points" in said
    assert f"{terms}it gets {refitted.balanced_accuracy:.1%}" in lede
    shown = [f"{it:.1%}" for it in scores.balanced_accuracy[["ours", "ours@6", "baseline/x"]]]
    assert [it.text for it in page.select(".headline b")] == [*shown, "33.3%"]


def test_a_cap_that_is_not_reached_goes_unmentioned(capped):
    _, said, page = capped(10_000, 10_000)
    assert "from the best baseline, baseline/x (95% interval" in said
    assert "both trained" not in said + page.select_one(".lede").text


def test_no_lead_is_stated_where_no_fit_saw_the_baseline_s_documents(capped):
    _, said, page = capped(6, 10_000)
    assert "best baseline" not in said
    assert "and the model on 6, so no lead is stated" in page.select_one(".lede").text


def test_every_section_is_listed_and_every_figure_saved(finished):
    page = soup(finished / "report.html")
    assert sections(finished) == [link["href"][1:] for link in page.select("nav a")]
    assert {"verdicts", "calibration", "fragments", "map", "grammars"} < set(sections(finished))
    assert "Redundancy" in page.text
    for figure in page.select("figure"):
        saved = finished / "figures" / figure["id"].removeprefix("figure-")
        assert saved.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        embedded = base64.b64decode(figure.img["src"].partition(",")[2])
        assert saved.with_suffix(".svg").read_bytes() == embedded


def test_markup_stays_text_in_a_figure(finished):
    for name in ("confusion", "map", "fragments", "sentence-types"):
        assert MARKUP_LABEL in figure_text(finished, name)


def test_sections_appear_only_where_there_is_something_for_them(run_with):
    out = run_with(systems=[{"name": "ours", "features": ["style11"]}], redundancy=[])
    assert not {"fragments", "grammars"} & set(sections(out))
    assert set(open_run(out).transfer["family"]) == {"constructions"}
    out = run_with(model="baseline/majority")
    assert "cannot be told from chance" in soup(out / "report.html").text


def test_a_rerun_elsewhere_gives_the_same_bytes(finished, corpus, tmp_path):
    shutil.copytree(finished / "tables", tmp_path / "run" / "tables")
    shutil.copy(finished / ".nld", tmp_path / "run")
    record = perform(run, str(tmp_path / "run"), JOB, {"corpus": {"path": str(corpus)}}).record
    assert record["files"] == open_run(finished).record["files"]
    assert str(corpus.parent) not in all_text(finished)


@pytest.mark.parametrize("features", [["btsg"], ["pr*"], ["word-ngrams"]], ids=str)
def test_without_quotes_no_content_word_is_shown(run_with, features, monkeypatch):
    drawn = []
    monkeypatch.setattr("nld_dask.pages.figures.picture", _recording(drawn))
    systems = [{"name": "ours", "features": features}]
    assert CONTENT_WORD.search(all_text(run_with(systems=systems)))
    drawn.clear()
    out = run_with(systems=systems, report={"quotes": False})
    assert not CONTENT_WORD.search(all_text(out) + repr(drawn))
    assert not soup(out / "report.html").select("q")
    assert ("fragments" in sections(out)) == (features != ["word-ngrams"])


def _recording(drawn):
    draw = report.figures.picture
    return lambda *arguments: drawn.append(arguments) or draw(*arguments)


def test_a_reference_label_is_what_the_others_are_compared_with(run_with):
    out = run_with(transfer={"reference": "Terse"})
    assert set(open_run(out).transfer["against"]) == {"Terse"}
    tabs = soup(out / "report.html").select("#fragments [role=tab]")
    assert [tab.text for tab in tabs] == [MARKUP_LABEL, "Wordy"]
    assert "only here" not in soup(out / "report.html").text.lower()
    with pytest.raises(NldError, match="nearest is 'Terse'"):
        run_with(transfer={"reference": "Tersy"})


def test_a_large_corpus_is_sampled_from_a_few_partitions(run_with, monkeypatch):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.0016")  # Partitions of 400 words.
    monkeypatch.setattr(subcorpus, "MOST_SENTENCES", 90)
    monkeypatch.setattr(subcorpus, "MOST_PARTITIONS", 4)
    monkeypatch.setattr("nld_dask.analyses.classify.run.MOST_LABELS", 2)
    samples = []

    def subcorpus_of(*arguments):
        samples.append(subcorpus.subcorpus_of(*arguments))
        return samples[-1]

    monkeypatch.setattr("nld_dask.analyses.classify.run.subcorpus_of", subcorpus_of)
    out = run_with(systems=[{"name": "ours", "features": ["cfg"]}], redundancy=[])
    about, text = samples[0].about, soup(out / "report.html").text
    assert len(open_run(out).record["partitions"]) > 8
    assert 0 < len(samples[0].numbers) <= 90
    assert set(about["label"].to_pylist()) == {MARKUP_LABEL, "Terse", None}
    assert len(set(about["text_id"].to_pylist())) <= 6
    assert "seeded sample" in text
    assert "the 2 largest labels" in text
    assert "Wordy" in soup(out / "report.html").select_one("#result details").text
    assert len(set(open_run(out).transfer["label"])) == 3


def test_labels_past_the_limit_still_count_among_the_others(run_with, finished, monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.classify.run.MOST_LABELS", 1)
    monkeypatch.setattr("nld_dask.analyses.contrast.tasks.MOST_COMPARED", 1)
    found, columns = open_run(run_with()).transfer, ["label", "feature", "count", "reference_count"]
    assert set(found["label"]) == {MARKUP_LABEL}
    assert found[columns].iloc[0].equals(open_run(finished).transfer[columns].iloc[0])


def test_fifty_labels_fit_the_page(tmp_path):
    labels = [f"Language {number}" for number in range(50)]
    corpus = write_folders(tmp_path / "corpus", labels=labels, each=2, sentences=4)
    systems = [{"name": "ours", "features": ["cfg"]}]
    settings = {"corpus": {"path": str(corpus)}, "systems": systems, "redundancy": []}
    perform(run, str(tmp_path / "run"), JOB, settings)
    assert (tmp_path / "run" / "report.html").stat().st_size < 3e6
    assert len(soup(tmp_path / "run" / "report.html").select("#fragments [role=tab]")) == 50
    for name in ("confusion", "map"):
        assert "Language 49" in (tmp_path / "run" / "figures" / f"{name}.svg").read_text("utf-8")


def test_the_sample_s_page_says_that_it_is_model_written(run_with, corpus, monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.classify.training_corpus.SAMPLE", str(corpus))
    assert "model-written" in soup(run_with() / "report.html").select_one("#result").text


def figure_text(folder, name):
    tree = ElementTree.parse(folder / "figures" / f"{name}.svg")
    return [text.text for text in tree.findall(".//{*}text")]


def test_the_answers_come_before_the_workings(finished):
    order = ["result", "verdicts", "constructions", "fragments", "errors", "scores"]
    assert sections(finished)[:6] == order
    page = soup(finished / "report.html")
    assert "could not be used" in page.select_one("#result .caution").text
    assert "Swanson" in page.select_one(".references").text


def test_the_overview_has_each_label_s_surest_constructions(finished):
    transfer = open_run(finished).transfer.query("family == 'constructions' and significant")
    rows = soup(finished / "report.html").select("#constructions .overview tbody tr")
    assert {row.th.text for row in rows} == set(transfer.label)
    for row in rows:
        for cell, direction in zip(row.select("td"), ("over", "under"), strict=True):
            own = transfer[(transfer.label == row.th.text) & (transfer.direction == direction)]
            assert cell.text.startswith(own.feature.iloc[0]) if len(own) else not cell.text


def test_every_tag_is_explained_under_its_tree(finished):
    trees = soup(finished / "report.html").select(".tree")
    assert len(trees) > 10
    for tree in trees:
        drawn = {it.contents[0] for it in tree.select("svg text:not([font-style])")}
        assert drawn <= {it.text for it in tree.select(".symbols b")}


def verdict_row(folder):
    headings, cells = map(soup(folder / "report.html").select, ("#verdicts th", "#verdicts td"))
    return {heading.text: cell.text for heading, cell in zip(headings, cells, strict=True)}


def test_a_disputed_text_has_the_probabilities_of_all_three_candidates(run_with):
    out = run_with(closed_set=True)
    verdict, row = open_run(out).predictions.iloc[0], verdict_row(out)
    for label in (MARKUP_LABEL, "Terse", "Wordy"):
        assert row[label] == probability(verdict[f"p_{label}"])


def test_a_possible_outsider_has_no_probability_but_is_named_on_the_map(finished):
    row = verdict_row(finished)
    assert (row["Decided"], row["Wordy"]) == ("no: could be an outsider", "")
    assert shortened([row["Text"]], 18)[row["Text"]] in figure_text(finished, "map")


def test_no_table_for_people_shows_a_node_that_binarising_added(finished, pages):
    assert any("…" in name for name in open_run(finished).transfer.feature)
    for path in [*finished.glob("*.csv"), *pages.glob("*/*.csv"), *pages.glob("*.html")]:
        assert not re.search(r"\|(<>|&lt;&gt;)", path.read_text("utf-8")), path


def test_the_share_decided_is_the_same_in_the_headline_and_the_figure(finished):
    stated = re.search(r"on (\S+%) of the test documents, and (\S+%)", all_text(finished)).groups()
    rows = open_run(finished).held_out.query("system == 'ours'")
    assert stated[0] == f"{rows.groupby('label').decided.mean().mean():.1%}"
    assert Counter(figure_text(finished, "decisions")) >= Counter(stated)


def mistakes(pairs, *, one_unit=False):
    """Each label is right 100 times, and is taken for another as often as `pairs` says."""
    outcomes = list(Counter({"aa": 100, "bb": 100, "cc": 100} | pairs).elements())
    label, predicted = zip(*outcomes, strict=True)
    ids = list(map(str, range(len(outcomes))))
    columns = {"label": label, "predicted": predicted, "text_id": ids, "words": [1] * len(ids)}
    rows = pa.table(columns | {"unit": label if one_unit else ids})
    values = _mistakes(SimpleNamespace(labels=list("abc"), documents=rows), rows).values
    confused = [one + other for one, other, *_ in values["confused"]]
    return confused, values["by_label"][0]["taken_for"]


def test_the_most_confused_are_named_with_their_near_ties():
    assert mistakes({"ab": 20, "ac": 18}) == (["ab", "ac"], ["b", "c"])
    assert mistakes({"ab": 20, "ac": 4}) == (["ab"], ["b"])


def test_nothing_is_most_confused_on_one_text_or_one_writer():
    assert mistakes({}) == mistakes({"ab": 1}) == mistakes({"ab": 9}, one_unit=True) == ([], [])


@given(st.lists(st.text("ab ", max_size=40), max_size=12), st.integers(12, 26))
def test_names_that_are_cut_stay_distinct(middles, size):
    names = {f"{'x' * 20}{it}{'y' * 20}" for it in middles} | set(middles)
    cut = shortened(sorted(names), size)
    assert len(set(cut.values())) == len(names)
    assert all(len(it) <= size for it in cut.values())


def test_long_labels_stay_distinct_in_a_figure():
    labels = [f"Learners of English from {it} in their first year" for it in ("Chad", "Peru")]
    svg = picture(partial(run_figures.confusion, labels, np.eye(2), np.ones(2))).svg
    assert svg.count(b"Chad") == svg.count(b"Peru") == 2


def test_numbers_neither_claim_certainty_nor_use_exponents():
    assert list(map(probability, (1, 0.996, 0.5, 0.004, 0))) == [
        "over 99.9%",
        "99.6%",
        "50%",
        "0.4%",
        "under 0.1%",
    ]
    assert figures(float("inf")) == "∞"
    assert list(map(figures, (0, 1e-9, 0.0123, 1.26, 9.96, 12345.6))) == [
        "0",
        "0",
        "0.012",
        "1.3",
        "10",
        "12,346",
    ]


@pytest.mark.parametrize(
    "path",
    ["/home/me/essays/", r"C:\me\essays", "s3://key:secret@essays", "https://a/essays?key=1"],
)
def test_a_page_names_a_corpus_but_not_its_place(path):
    assert name_of(path) == "essays"
