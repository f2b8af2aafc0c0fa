"""A page without quotes is made from a corpus with a canary in every field."""

import csv
import re

import pytest

from nld_dask import open_run
from tests.commands import test_verify
from tests.pages.conftest import QUICK_COMPARISON
from tests.pages.samples import write_corpus
from tests.pages.test_pages import _recording

CANARY = re.compile("canary", re.IGNORECASE)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("canary")
    texts = sorted(write_corpus(folder / "texts").rglob("*.mrg"))
    labels = {
        name: f"writer{at}@canary.example"
        for at, name in enumerate(dict.fromkeys(it.parent.name for it in texts))
    } | {"unlabelled": ""}
    rows = [
        {
            "id": f"Canary essay {at}",
            "label": labels[path.parent.name],
            "Student (canary)": f"Canary {'abcdefghijklmnopqrstuvwxyz'[at % 26] * (at + 3)}",
            "topic": f"Canary title {labels[path.parent.name]}",
            "level": "Canary level",
            "parser": "Canary parser",
            "Canary remarks": "canary",
            "tree": path.read_text("utf-8"),
        }
        for at, path in enumerate(texts)
    ]
    first, *_, last = (row for row in rows if row["label"])
    shouted = {name: first[name].upper() for name in ("Student (canary)", "topic", "level")}
    rows += [
        first | shouted | {"id": "Canary copy"},
        last | {"id": "Canary under two labels", "label": first["label"]},
        first | {"id": "Canary short", "tree": "(ROOT (NP (NN canary)))"},
        first | {"id": "Canary broken", "label": "", "tree": "(ROOT (NP (NN canary canary"},
    ]
    with (path := folder / "canary.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def drawn(monkeypatch, plain_figures):
    calls = []
    monkeypatch.setattr("nld_dask.pages.figures.picture", _recording(calls))
    return calls


def leaks(page, drawn=()):
    return re.findall("(?i).{0,80}canary.{0,40}", page.read_text("utf-8") + repr(drawn))


def test_a_run_and_an_explanation_name_nobody(run_with, table, drawn, nld, tmp_path):
    corpus = {
        "path": str(table),
        "group_column": "Student (canary)",
        "where": {"Canary remarks": "canary"},
    }
    out = run_with(
        corpus=corpus, report={"quotes": False}, transfer={"reference": "writer0@canary.example"}
    )
    assert leaks(out / "report.html", drawn) == []
    assert "under more than one label" in (out / "report.html").read_text("utf-8")
    assert sum(bool(CANARY.search(note)) for note in open_run(out).record["notes"]) > 5

    for more in ([], ["--segments"]):
        nld("predict", out, table, "--no-quotes", "--explain", tmp_path / "why.html", *more)
        assert leaks(tmp_path / "why.html") == []
        assert "Label 1" in (tmp_path / "why.html").read_text("utf-8")


@pytest.mark.parametrize("labels", ["label", ""])
def test_a_style_page_names_nobody(table, drawn, nld, tmp_path, labels):
    nld("style", table, "--out", tmp_path, "--no-quotes", "--label-column", labels)
    assert leaks(tmp_path / "report.html", drawn) == []
    assert "Text " in (tmp_path / "report.html").read_text("utf-8")


def test_a_comparison_names_nobody(table, drawn, nld, tmp_path):
    nld("compare", table, "--out", tmp_path, "--no-quotes", *QUICK_COMPARISON)
    assert leaks(tmp_path / "report.html", drawn) == []
    assert "Label 1" in (tmp_path / "report.html").read_text("utf-8")


def test_a_verification_names_nobody(drawn, nld, tmp_path):
    def texts(folder, writers):
        named = {
            f"{writer}/canary {work}": test_verify.text(writer, work)
            for writer in writers
            for work in "xy"
        }
        return test_verify.write(tmp_path / folder, named)

    known = texts("canary known", ["Ann Canary", "Bob Canary", "Canary a"])
    reference = texts(
        "canary others", [f"Canary {letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    )
    asked = test_verify.write(tmp_path / "asked", {"canary": test_verify.text("Ann Canary", "z")})
    nld("verify", known, asked, "--reference", reference, "--out", tmp_path / "out", "--no-quotes")
    assert leaks(tmp_path / "out/report.html", drawn) == []
    assert "Suspect 1" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("labels", "are_shown"), [(["French", "Thai"], True), (["French", "Woolf"], False)]
)
def test_labels_stay_only_if_all_are_languages(drawn, nld, tmp_path, labels, are_shown):
    texts = {f"{label}/{work}": test_verify.text(label, work) for label in labels for work in "xy"}
    corpus = test_verify.write(tmp_path / "corpus", texts)
    nld("style", corpus, "--out", tmp_path / "out", "--no-quotes")
    assert ("French" in (tmp_path / "out/report.html").read_text("utf-8")) == are_shown


@pytest.mark.parametrize(
    "family",
    ["cfg", "arcs", "function-ngrams", "function-pairs", "function-rules", "morphology-ngrams"],
)
def test_a_surname_that_was_tagged_as_a_pronoun_is_not_shown(
    run_with, drawn, nld, tmp_path, family
):
    def sentence(subject, number):
        words = [(subject, "PRON", 2, "nsubj"), (f"vio{number}", "VERB", 0, "root")]
        words += [("a", "ADP", 4, "case"), (f"casa{number}", "NOUN", 2, "obl")]
        return "".join(
            f"{at}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
            for at, (word, tag, head, relation) in enumerate(words, 1)
        )

    for label, subject in {"one": "Canary", "other": "ella"}.items():
        (folder := tmp_path / "corpus" / label).mkdir(parents=True)
        for name in "abcdefgh":
            sentences = (sentence(subject, f"{label}{name}{at}") for at in range(12))
            (folder / f"{label}{name}.conllu").write_text("\n".join(sentences))
    settings = {"corpus": {"path": str(tmp_path / "corpus")}, "language": "es"}
    systems = [{"name": "tested", "features": [family]}]
    out = run_with(**settings, systems=systems, report={"quotes": False})
    assert "canary" in (out / "transfer.csv").read_text("utf-8")
    assert leaks(out / "report.html", drawn) == []
    nld("predict", out, tmp_path / "corpus", "--no-quotes", "--explain", tmp_path / "why.html")
    assert leaks(tmp_path / "why.html") == []
