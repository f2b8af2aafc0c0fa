"""`nld predict --segments`, `--pieces` and `--step`, and the plot along a text."""

import csv
import random

import numpy as np
import pytest
from bs4 import BeautifulSoup

import nld_dask
from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.learning.segments import sentence_evidence
from nld_dask.analyses.classify.learning.verdicts import Question
from nld_dask.base.errors import NldError
from nld_dask.features.family import ParsedDocuments
from nld_dask.syntax.trees import from_brackets, function_words
from tests.corpora import sentence, write_folders

SETTINGS = {"pieces": {"sentences": 12}, "workers": 1}
RULES = [{"name": "rules", "features": ["cfg", "style11"], "cost": 10}]


def trees_by(*stretches):
    generator = random.Random(1)
    return [sentence(generator, label) for label, count in stretches for _ in range(count)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model of three labels, and one of two with `Plain` writers as its reference."""
    folder = tmp_path_factory.mktemp("passages")
    corpus = write_folders(folder / "corpus", each=12)
    others = write_folders(folder / "others", labels=("Ann", "Bo", "Cy", "Di"), each=4, seed=2)
    nld_dask.train(corpus, out=folder / "three", systems=RULES, **SETTINGS)
    two = {"labels": ["Terse", "Wordy"], "reference": others}
    nld_dask.train(corpus, out=folder / "two", systems=RULES, **two, **SETTINGS)
    (folder / "new").mkdir()
    spliced = trees_by(("Terse", 120), ("Plain", 160), ("Wordy", 120))
    (folder / "new/spliced.mrg").write_text("\n".join(spliced))
    (folder / "new/whole.mrg").write_text("\n".join(trees_by(("Wordy", 100))))
    (folder / "new/empty.mrg").write_text("")
    return folder


@pytest.mark.parametrize(("model", "middle"), [("three", "Plain"), ("two", "none of these")])
def test_a_splice_is_found_and_a_whole_text_is_left_whole(folder, tmp_path, model, middle):
    page = tmp_path / "why.html"
    found = nld_dask.predict(folder / model, folder / "new", segments=True, explain=page)
    assert list(found)[:5] == ["id", "start", "stop", "label", "probability"]
    assert found.label.fillna("").tolist() == ["", "Terse", middle, "Wordy", "Wordy"]
    own = found[found.id == "spliced"]
    assert own.first_sentence.tolist() == pytest.approx([1, 121, 281], abs=6)
    assert own.start[1:].tolist() == own.stop[:-1].tolist()
    assert (own.start_low <= own.start).all()
    assert (own.start <= own.start_high).all()

    soup = BeautifulSoup(page.read_text("utf-8"), "lxml")
    assert soup.select_one("main h2").text == "Along the whole text"
    assert len(soup.select(".stretches span")) == 4
    said = " ".join(soup.text.split())
    opening = "like Terse" if own.decided.iloc[0] else "undecided, though nearest to Terse"
    assert f"The style changes twice. The opening is {opening}." in said
    assert "No change of hand was found." in said
    links = [link["href"] for link in soup.select(".track a, [aria-label=Stretches] td a")]
    assert links
    assert all(soup.find(id=link[1:]).select(".words") for link in links)
    nld_dask.predict(
        folder / model, folder / "new", segments=True, explain=page, report={"quotes": False}
    )
    assert "spliced" not in page.read_text("utf-8")
    assert 'class="words"' not in page.read_text("utf-8")


def test_a_piece_s_sentences_add_up_to_its_scores(folder):
    model, trees = learn.load_model(str(folder / "three")), trees_by(("Plain", 24))
    text = ParsedDocuments(from_brackets(trees), np.arange(0, 25, 12), trees, function_words())
    scores = (
        model.evidence(model.count(text), np.ones(2)).scores * model.calibration.inverse_temperature
    )
    shared = sentence_evidence(model, text, Question()).scores
    assert np.allclose(shared.reshape(2, 12, 3).sum(axis=1), scores, atol=1e-3)


def test_a_moving_window_passes_through_the_pieces(folder):
    arguments = folder / "three", folder / "new/spliced.mrg"
    pieces, moving = nld_dask.predict(*arguments, pieces=True), nld_dask.predict(*arguments, step=4)
    assert moving.first_sentence.tolist() == list(range(1, 390, 4))
    same = ["start", "stop", "label", "probability", "opening"]
    assert moving[same][:45:3].values.tolist() == pieces[same][:15].values.tolist()
    for wrong in ({"step": 13}, {"step": 0}, {"pieces": True, "segments": True}):
        with pytest.raises(NldError, match="step"):
            nld_dask.predict(*arguments, **wrong)


def test_offsets_are_of_the_file_the_cell_or_the_play_as_given(tmp_path):
    lines = [f"“Line {at} is   what\r\nwe would say.”" for at in range(12)]
    prose = "\r\n\r\n".join(lines)
    speeches = "".join(f'<sp who="#{"ab"[at % 2]}"><p>{it}</p></sp>' for at, it in enumerate(lines))
    play = f'<TEI><text><body><div type="act" n="7">{speeches}</div></body></text></TEI>'
    (tmp_path / "prose.txt").write_bytes(prose.encode("utf-16"))
    (tmp_path / "play.xml").write_bytes(play.encode())
    with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], [prose]])
    corpus = nld_dask.read_corpus(nld_dask.SAMPLE).groupby("label").head(2)[["label", "text"]]
    model, page = tmp_path / "model", tmp_path / "why.html"
    nld_dask.train(corpus, out=model, systems=RULES, pieces={"sentences": 3}, workers=1)
    for name, given in (("prose.txt", prose), ("table.csv", prose), ("play.xml", play)):
        found = nld_dask.predict(model, tmp_path / name, pieces=True, explain=page)
        assert found.start.tolist() == [given.index(it) for it in lines[::3]]
        assert given[: found.stop.iloc[-1]].endswith(lines[-1])
    lanes = BeautifulSoup(page.read_text("utf-8"), "lxml").select(".lane")
    assert [len(lane.select("span")) for lane in lanes] == [1, 6, 6]
    found = nld_dask.predict(model, tmp_path / "play.xml", pieces=True, speakers=["b"])
    assert found.start.tolist() == [play.index(it) for it in lines[1::6]]
