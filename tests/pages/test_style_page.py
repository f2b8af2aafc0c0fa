import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from nld_dask.analyses.style.differences import clearest, differing
from nld_dask.analyses.style.figures import profiles
from nld_dask.analyses.style.map import DocumentMap, _names, draw_map
from nld_dask.analyses.style.statistics import Blocks, label_means
from tests.corpora import write_folders
from tests.pages.samples import MARKUP, soup
from tests.pages.test_pages import CONTENT_WORD, all_text, figure_text, sections

TOLD = "(ROOT (S (NP (PRP She)) (VP (VBD saw) (NP (NN {}))) (. .)))"
SPOKEN = (
    "(ROOT (S (`` ``) (S (NP (PRP I)) (VP (VBD saw) (NP (NN {})))) (, ,) ('' '')"
    " (NP (PRP she)) (VP (VBD said)) (. .)))"
)
PERIODIC = (
    "(ROOT (S (SBAR (IN If) (S (NP (PRP I)) (VP (VBD ran)))) (, ,) (NP (PRP she))"
    " (VP (VBD saw) (NP (NN {}))) (. .)))"
)


@pytest.fixture
def page_of(nld, tmp_path, plain_figures):
    """The style page of labels that each repeat some trees."""

    def call(habits, *options):
        for label, trees in habits.items():
            (folder := tmp_path / "corpus" / label).mkdir(parents=True, exist_ok=True)
            for text in range(6):
                own = [it.format(f"{label}{text}x{at}") for at, it in enumerate(trees * 10)]
                (folder / f"{text}.mrg").write_text("\n".join(own))
        nld("style", tmp_path / "corpus", "--out", tmp_path / "out", *options)
        return soup(tmp_path / "out" / "report.html")

    return call


@pytest.mark.usefixtures("plain_figures")
def test_style_writes_a_page_with_or_without_quotes(nld, corpus, tmp_path):
    nld("style", corpus, "--out", tmp_path)
    assert {"style", "map", "rules", "variation"} <= set(sections(tmp_path))
    assert soup(tmp_path / "report.html").select("#rules mark")
    nld("style", corpus, "--out", tmp_path, "--no-quotes", "--dialogue-apart")
    assert not CONTENT_WORD.search(all_text(tmp_path))
    assert "When the rain had stopped, we left." in all_text(tmp_path)
    nld("style", corpus / "unlabelled" / f"{MARKUP}0.mrg", "--out", tmp_path)
    assert "nothing to compare" in soup(tmp_path / "report.html").text
    assert not (tmp_path / "figures" / "map.svg").exists()


def test_speech_tags_do_not_pass_for_a_habit_of_syntax(page_of, tmp_path):
    habits = {"Talk": [TOLD, SPOKEN, SPOKEN], "Tell": [TOLD]}
    assert "In narration, no two labels" in page_of(habits).select_one(".lede").text
    assert pd.read_csv(tmp_path / "out" / "narration.csv").periodic.tolist() == [0, 0]
    assert "Shares are of all" not in page_of(habits, "--dialogue-apart").text
    assert not (tmp_path / "out" / "narration.csv").exists()


def test_a_label_with_hardly_any_narration_is_named_and_not_compared(page_of, tmp_path):
    page_of({"Talk": [SPOKEN], "Tell": [TOLD]})
    for text in "012345":
        with (tmp_path / "corpus" / "Talk" / f"{text}.mrg").open("a") as file:
            file.write("\n" + PERIODIC.format(text))
    said = page_of({}).select_one("#result").text
    assert "too little to compare" in said
    assert "That leaves out Talk" in said


@pytest.mark.usefixtures("plain_figures")
def test_one_text_for_each_label_gives_no_finding_about_the_labels(nld, tmp_path):
    for label, tree in ("Plain", TOLD), ("Grand", PERIODIC):
        (folder := tmp_path / "corpus" / label).mkdir(parents=True)
        (folder / "book.mrg").write_text("\n".join(tree.format(f"x{at}") for at in range(200)))
    nld("style", tmp_path / "corpus", "--out", tmp_path / "out")
    said = soup(tmp_path / "out" / "report.html").select_one("#result").text
    assert "too little to compare" in said
    assert "One text cannot show" in said


def test_each_claim_type_and_shape_has_a_sentence_that_shows_it(page_of):
    page = page_of({"Plain": [TOLD], "Grand": [TOLD, PERIODIC, PERIODIC, PERIODIC]})
    assert (
        "Periodic sentences make up 75% of Grand and 0% of Plain" in page.select_one(".lede").text
    )
    claims = {it.b.text: it for it in page.select("#result .measures li")}
    assert re.match("If I ran ?, she saw Grand", claims["Periodic:"].q.text)
    key = {it.b.text: it for it in page.select("#style .measures li")}
    assert key["Simple:"].q.text.startswith("She saw")
    assert key["Periodic:"].q.text != claims["Periodic:"].q.text
    # Its words lie 3, 3, 3, 4, 5, 5 and 2 steps below the top.
    assert f"is {25 / 7:.1f} in the tree above" in key["Leaf height:"].text
    (outline,) = page.select("#outlines .panel")[0].select(".card")
    assert "subordinate clause" in outline.select_one(".outline span").text
    assert "untested" not in outline.text


def test_a_rare_outline_is_not_said_to_mark_a_label(page_of, tmp_path):
    page_of({"One": [TOLD], "Two": [TOLD]})
    for text in "01":
        with (tmp_path / "corpus" / "One" / f"{text}.mrg").open("a") as file:
            file.write("\n" + PERIODIC.format(text))
    page = page_of({})
    assert pd.read_csv(tmp_path / "out" / "outlines.csv").q_value.min() > 0.05
    assert not page.select("#outlines .card")
    assert "None is shown to be commoner" in page.select_one("#outlines").text


def test_many_unlabelled_texts_get_one_overview_in_natural_order(nld, tmp_path, monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.style.page.MOST_LABELS", 14)
    made = write_folders(tmp_path / "made", labels=["a"], each=16, sentences=8)
    (folder := tmp_path / "texts").mkdir()
    for number, path in enumerate(sorted(made.rglob("*.mrg")), 1):
        path.rename(folder / f"ch{number}.mrg")
    (folder / "blank.mrg").write_text("")
    nld("style", folder, "--out", out := tmp_path / "out")
    page, names = soup(out / "report.html"), [f"ch{number}" for number in range(1, 17)]
    assert [it.text for it in page.select("#texts tbody th")] == names
    assert [it for it in figure_text(out, "tree-shapes") if it in names] == names[:14]
    assert set(figure_text(out, "map")) >= set(names)
    assert "14 of the 16 texts" in page.select_one("#result").text
    assert "blank" in page.select_one("#result .caution").text
    assert not page.select(".panel")


def profile(label, length, margin, voice="all"):
    about = {"label": label, "labelled": True, "voice": voice, "groups": 30, "sentences": 900}
    about |= {"documents": 30}
    return about | {"length": length, "length_low": length - margin, "length_high": length + margin}


def test_labels_that_differ_are_named_though_the_extremes_overlap():
    rows = [profile(label, 10, 1, "narration") for label in "ab"]
    assert clearest(rows) == []
    rows += [profile("a", 10, 1, "dialogue"), profile("b", 20, 1, "dialogue")]
    (found,) = clearest([*rows, profile("c", 25, 20, "dialogue")])
    assert (found.low, found.high) == (rows[2], rows[3])


def test_among_many_labels_that_are_alike_the_headline_seldom_names_any():
    random, labels, groups, size = np.random.default_rng(0), 30, 20, 10
    blocks = Blocks(np.arange(labels * groups + 1) * size, np.arange(labels + 1) * groups)
    named = parted = 0
    for _ in range(60):
        lengths = random.poisson(np.repeat(random.gamma(20, 1, labels * groups), size))
        mean, low, high = label_means(lengths.astype(float), blocks.starts, blocks)
        rows = [profile(at, mean[at], high[at] - mean[at]) | {"groups": 20} for at in range(labels)]
        named, parted = named + bool(clearest(rows)), parted + (low.max() > high.min())
    assert named <= 6 < 15 <= parted


def test_a_pair_differs_only_within_a_voice_and_where_its_intervals_part():
    rows = [profile("a", 10, 1), profile("b", 11, 1), profile("c", 20, 1)]
    pairs = differing([*rows, profile("a", 50, 1, "dialogue")], ["length"])
    assert [pair.low["label"] + pair.high["label"] for pair in pairs] == ["ac", "bc"]


def test_one_wide_interval_does_not_flatten_the_profiles():
    rows, figure = [profile("a", 50, 1), profile("b", 54, 2), profile("c", 52, 50)], Figure()
    profiles(rows, {"length": "Length"}, 1, figure)
    left, right = figure.axes[0].get_xlim()
    assert 40 < left < 49 < 56 < right < 65


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["Letter to Ann", "Will"], ["Letter to Ann", "Will"]),
        ([f"Federalist no. {at}" for at in range(10, 50)], [str(at) for at in range(10, 50)]),
        ([f"{at} is a long title" for at in range(10, 50)], [str(at) for at in range(1, 41)]),
    ],
    ids=["names", "without their shared start", "numbers"],
)
def test_texts_are_named_on_a_map_of_many_labels(names, shown):
    labels = [f"L{at}" for at in range(9)] + [None] * len(names)
    points = np.random.default_rng(0).random((len(labels), 2))
    found = DocumentMap(
        points, labels, np.array([0.2, 0.1]), *_names(names, {it: it for it in names})
    )
    draw_map(found, figure := Figure())
    assert sorted(text.get_text() for text in figure.axes[-1].texts) == sorted(shown)
