import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nld_dask
from nld_dask import NldError
from nld_dask.pages import figures
from tests.corpora import rows

CHOICES = (
    "of in on at by with from for about after before under over near without",
    "very quite just even only also still often never perhaps indeed rather",
    "the a this that some every each another",
)


def text(writer, work, sentences=16):
    """Trees by a writer who favours some function words. `other` writes in another genre."""
    habits, rng = random.Random(writer), random.Random(f"{writer} {work}")
    kinds = [(it, [habits.random() ** 3 for _ in it]) for it in map(str.split, CHOICES)]

    def sentence():
        (of, to), (very, _), (the, this) = (rng.choices(*kind, k=2) for kind in kinds)
        a, b, c, d = (f"w{rng.randrange(10_000)}" for _ in range(4))
        if writer.startswith("other"):
            return f"(ROOT (SQ (MD can) (PRP you) (VB {a}) (NNS {b}) (CC or) (NNS {c}) (. ?)))"
        return (
            f"(ROOT (S (NP (DT {the}) (NN {a})) (VP (RB {very}) (VBD {b}) (PP (IN {of}) "
            f"(NP (DT {this}) (NN {c}))) (PP (IN {to}) (NP (NNS {d})))) (. .)))"
        )

    return "\n".join(sentence() for _ in range(sentences))


def write(folder, texts):
    for name, trees in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.mrg").write_text(trees)
    return folder


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    writers = [f"writer {letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    write(folder / "reference", {f"{it}/{work}": text(it, work) for it in writers for work in "xy"})
    known = {f"{it}/{work}": text(it, work) for it in ("Ann", "<b>Bob") for work in "xy"}
    known |= {"writer a/z": text("writer a", "z"), "Cy/x": text("writer b", "x")}
    write(folder / "known", known | {"Di/x": text("Di", "x", 5)})
    questioned = {
        "anns": text("Ann", "z"),
        "strangers": text("Eve", "z"),
        "quoting": text("Ann", "x").rsplit("\n", 11)[0] + "\n" + text("Eve", "y", 11),
        "borrowed": text("writer c", "y"),
        "brief": text("Ann", "brief", 5),
        "foreign": text("other", "z", 20),
        "empty": "",
    }
    write(folder / "questioned", questioned)
    return folder


def verify(case, known="known", questioned="questioned", reference="reference", **settings):
    sides = case / known, questioned and case / questioned
    options = {"store": case / "store", "workers": 1} | settings
    return nld_dask.verify(*sides, reference=case / reference, **options).set_index(["id", "label"])


@pytest.fixture(scope="module")
def verdicts(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "picture", lambda _: figures.Picture(b"<svg/>", b"%PDF", 1))
        return verify(case, out=case / "out")


def test_the_writer_gets_support_and_strangers_do_not(verdicts):
    assert len(verdicts) == 7 * 5
    assert verdicts.log10_lr["anns", "Ann"] > 0.5
    assert verdicts.log10_lr["anns", "<b>Bob"] < 0
    assert verdicts.log10_lr["strangers", "Ann"] < 0
    assert verdicts.log10_lr.abs().max() <= round(np.log10(24), 3)
    assert (verdicts.log10_lr.isna() == verdicts.reason.notna()).all()


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (("quoting", "Ann"), "overlaps a known one: Ann/x"),
        (("borrowed", "Ann"), "holds a copy of the questioned text: writer c/y"),
        (("anns", "Cy"), "holds a copy of a known text: writer b/x"),
        (("anns", "writer a"), "holds the suspect: writer a"),
        (("brief", "Ann"), "the questioned text is too short"),
        (("anns", "Di"), "the known text is too short"),
        (("foreign", "Ann"), "the reference is unlike the questioned text"),
        (("empty", "Ann"), "could not be read"),
    ],
)
def test_refusals(verdicts, pair, reason):
    assert reason in verdicts.reason[pair]


def test_an_overlap_refuses_only_its_own_pair(verdicts):
    assert pd.isna(verdicts.reason["quoting", "<b>Bob"])


def test_a_pair_alone_gets_the_same_result_and_one_suspect_needs_no_label(case, verdicts, nld):
    arguments = case / "known/Ann", case / "questioned/anns.mrg", "--reference", case / "reference"
    result = nld("verify", *arguments, "--store", case / "store", "--out", "out", "--no-quotes")
    (row,) = rows(Path("out/verdicts.csv"))
    assert float(row["score"]) == verdicts.score["anns", "Ann"]
    assert float(row["log10_lr"]) == verdicts.log10_lr["anns", "Ann"]
    assert "support for the same writer" in result.out
    page = Path("out/report.html").read_text()
    assert "Shared, and less common" in page
    assert "Avoided by both" in page
    assert re.search(r"\d comparisons \([\d.]+%\) of different writers got a ratio this high", page)
    assert not re.search(r"\bw\d+\b|anns", page)


def test_the_evidence_adds_up_to_the_ratio_and_names_no_content_word(case, verdicts):
    evidence = pd.read_csv(case / "out/evidence.csv")
    sums = evidence.groupby(["id", "label"]).contribution.sum()
    assert len(sums) == verdicts.log10_lr.count()
    assert sums.tolist() == pytest.approx(verdicts.log10_lr[sums.index].tolist(), abs=1e-3)
    unbounded = (
        evidence[evidence.reading != "the bound"].groupby(["id", "label"]).contribution.sum()
    )
    curves = pd.read_csv(case / "out/validation.csv", index_col="validation")
    own = verdicts.loc[sums.index].join(curves[["slope", "intercept"]], on="validation")
    assert unbounded.tolist() == pytest.approx(
        (own.slope * own.score + own.intercept).tolist(), 0.01
    )
    assert not evidence.feature.str.contains(r"w\d", na=False).any()


def test_the_page_has_the_hypotheses_marked_sentences_and_the_validation(case, verdicts):
    page = (case / "out/report.html").read_text()
    for part in ("Another writer.", "<mark", "Tippett plot", "Equal error rate", "&lt;b&gt;Bob"):
        assert part in page
    assert "<b>Bob" not in page
    same, other = (verdicts.support.str.endswith(it).sum() for it in ("same writer", "r writer"))
    assert f"same writer in {same}, for another writer in {other}," in page


def test_too_few_writers_with_two_works(case):
    found = verify(case, verification={"min_writers": 25})
    assert found.log10_lr.isna().all()
    assert "too few writers with two works each: 24" in found.reason["anns", "Ann"]


def test_each_message_of_a_mailbox_is_a_work(case):
    messages = (
        f"From {name}@example.org Mon Jan  3 10:00:00 2022\nFrom: {name}@example.org\n\n"
        + " ".join(f"It was the {name}{work}{n} of {work}{n}." for n in range(25))
        for name in ("ann", "bo", "cy")
        for work in "xy"
    )
    (case / "others.mbox").write_text("\n\n".join(messages))
    reason = verify(case, reference="others.mbox")["reason"]["anns", "Ann"]
    assert "with two works each: 3," in reason


def test_labels_dealt_at_random_support_nothing(case):
    mixed = {f"name {at}/{work}": text(f"{at}{work}", work) for at in range(16) for work in "xy"}
    write(case / "mixed", mixed)
    found = verify(case, "known/Ann", "questioned/anns.mrg", "mixed")
    assert "cannot be told apart" in found.reason.iloc[0]


def test_pans_problems_are_scored_and_a_reference_can_be_trimmed(case, plain_figures):
    problems = {"P1": ("Ann", "Ann"), "P2": ("Ann", "Eve"), "P3": ("writer a", "writer a")}
    for name, (known, unknown) in problems.items():
        write(case / "pan" / name, {"known01": text(known, "x"), "unknown": text(unknown, "z")})
    (case / "pan/truth.txt").write_bytes(b"\xef\xbb\xbfP1 Y\r\nP2 N\r\nP3 Y\r\n")
    settings = {"trim_reference": True, "explained": 0}
    found = verify(case, "pan", None, out=case / "pan-out", verification=settings)
    assert found.same_writer.tolist() == (found.log10_lr > 0).tolist() == [True, False, True]
    assert rows(case / "pan-out/scores.csv")[0]["auc"] == "1.0"
    assert (case / "pan-out/answers.txt").read_text().split()[::2] == list(problems)


def test_mistakes_are_named(case, nld):
    assert "needs a --reference" in nld("verify", "a", "b", "--out", "out", status=1).err
    with pytest.raises(NldError, match="holds no PAN problems"):
        verify(case, questioned=None)
    with pytest.raises(NldError, match="cannot read 'style11'"):
        verify(case, verification={"weights": {"style11": 1}})
