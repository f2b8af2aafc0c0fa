"""Commands on dependency trees, and on text that no parser reads."""

import csv
import json
import random
from importlib.util import find_spec
from pathlib import Path

import pytest

from nld_dask.corpus import parsing
from tests.dependency_trees import EXAMPLE, essay, treebank

MODEL = "de_core_news_sm"
SMALL = "--workers", "1", "--set", "features.btsg.sweeps=3"
needs_spacy = pytest.mark.skipif(
    not (find_spec("spacy") and find_spec(MODEL)), reason=f"needs spaCy and its model {MODEL}"
)


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def learners(tmp_path):
    (tmp_path / "learners.conllu").write_text(treebank(), "utf-8")
    return "learners.conllu"


@pytest.fixture
def french(tmp_path, monkeypatch):
    """Two authors with a few habits each. Loading a parser fails the test."""
    monkeypatch.setattr(parsing, "load_parser", None)
    shared = [
        "le",
        "la",
        "un",
        "une",
        "maison",
        "jardin",
        "été",
        "porte",
        "regarde",
        "après",
        "déjà",
        "très",
        "où",
        "être",
    ]
    for label, habits in {"sand": ["cependant", "guère"], "zola": ["puis", "alors"]}.items():
        (tmp_path / "french" / label).mkdir(parents=True)
        for name in "abcde":
            rng = random.Random(label + name)
            lines = (" ".join(rng.choices(shared + habits * 2, k=9)).capitalize() for _ in range(8))
            (tmp_path / "french" / label / f"{label[0]}{name}x.txt").write_text(
                " ! ".join(lines), "utf-8"
            )
    return "french"


def test_a_run_on_conllu_takes_what_applies_and_its_model_predicts_and_explains(nld, learners):
    said = nld("run", learners, *SMALL, "--set", "evaluation.folds=2", "--out", "run").err
    assert "spelling is left out, since it needs English text" in said
    recipe = json.loads(Path("run/run.json").read_text("utf-8"))["recipe"]
    assert {"arcs", "morphology", "btsg"} <= recipe["features"].keys()
    assert "spelling" not in recipe["features"]
    assert float(rows("run/scores.csv")[0]["balanced_accuracy"]) > 0.9
    page = Path("run/report.html").read_text("utf-8")
    assert "reads no word tagged as a content word" in page
    assert "determiner" in page
    assert "Periodic" not in page

    Path("new.conllu").write_text(essay("de", "new"), "utf-8")
    nld("predict", "run", "new.conllu", "--out", "new.csv", "--explain", "new.html")
    assert rows("new.csv")[0]["label"] == "de"
    assert "<mark" in Path("new.html").read_text("utf-8")
    Path("penn.mrg").write_text("(ROOT (S (NP (PRP I)) (VP (VBD ran))))")
    assert "trained on dependency trees" in nld("predict", "run", "penn.mrg", status=1).err

    for corpus in ("run", learners):
        assert "oso" in nld("search", "(nsubj (det (DET la)) (amod ) (NOUN UNK))", corpus).out
        assert (
            "one" in nld("search", "det Gender: Fem != Masc", corpus, "--family", "morphology").out
        )
    assert "no label 'NP'" in nld("search", "(NP (DT ) (NN ))", "run", status=1).err


@pytest.mark.parametrize(
    ("family", "lack"), [("spelling", "English text"), ("style11", "trees with the Penn")]
)
def test_a_named_family_that_cannot_apply_is_an_error(nld, learners, family, lack):
    systems = f"systems=[{{name = 'mine', features = ['arcs', '{family}']}}]"
    said = nld("train", learners, "--set", systems, "--out", "model", status=1).err
    assert f"the family '{family}' needs {lack}" in said


def test_arcs_need_dependencies(nld, corpus):
    systems = "systems=[{name = 'mine', features = ['arcs']}]"
    said = nld("train", corpus, "--set", systems, "--out", "model", status=1).err
    assert "'arcs' needs dependency trees" in said


def test_style_measures_dependencies_and_gives_no_sentence_types(nld, learners):
    printed = nld("style", learners, "--out", "style").out
    german, spanish = rows("style/labels.csv")
    assert float(german["head_first"]) < 0.1 < 0.2 < float(spanish["head_first"])
    assert float(german["relation_amod"]) == pytest.approx(1 / 3, abs=1e-5)
    assert "periodic" not in german
    assert "periodic" not in printed.lower()


def test_parse_writes_conllu_that_reads_back_the_same(nld, learners, corpus):
    nld("parse", learners, "--out", "again.conllu")
    nld("parse", "again.conllu", "--out", "twice.conllu")
    again = Path("again.conllu").read_text("utf-8")
    assert again == Path("twice.conllu").read_text("utf-8")
    assert "# newdoc id = de-0a\n# label = de\n# group = de0\n" in again
    assert "dependency trees" in nld("parse", corpus, "--out", "no.conllu", status=1).err


def test_sentence_ids_have_no_slash_or_space_and_stay_distinct(nld):
    Path("texts/de").mkdir(parents=True)
    for name in ("a b", "a_b"):
        Path(f"texts/de/{name}.conllu").write_text(EXAMPLE.replace("cane", name[:2] + "x"), "utf-8")
    nld("parse", "texts", "--out", "all.conllu")
    lines = Path("all.conllu").read_text("utf-8").splitlines()
    assert [line for line in lines if "sent_id" in line] == [
        "# sent_id = de%2Fa%20b-1",
        "# sent_id = de%2Fa_b-1",
    ]


def test_a_job_that_needs_no_trees_runs_in_any_language_with_no_parser(nld, french):
    nld("run", french, "--job", "text", "--set", "evaluation.folds=2", "--out", "run")
    assert float(rows("run/scores.csv")[0]["balanced_accuracy"]) == 1
    assert "Periodic" not in Path("run/report.html").read_text("utf-8")
    nld("predict", "run", "french/zola/zax.txt", "--out", "new.csv", "--explain", "new.html")
    assert rows("new.csv")[0]["label"] == "zola"
    assert "guère" in nld("search", "guère", "run").out
    assert "no trees" in nld("search", "(NP (DT ) (NN ))", "run", status=1).err


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "--parser spacy:MODEL, or --job text"),
        (["--language", "fr"], "python -m spacy download fr_core_news_md"),
        (["--parser", "spacy:xx_no_model"], "python -m spacy download xx_no_model"),
    ],
)
def test_text_in_another_language_gets_the_command_that_mends_it(nld, french, options, advice):
    assert advice in nld("run", french, *options, "--out", "run", status=1).err


@needs_spacy
def test_spacy_parses_raw_text_and_is_known_by_name_and_version(nld):
    text = "Das Haus ist groß. Mein Bruder wohnt darin.\n»Kommst du morgen?«, fragte Anna.\n"
    Path("uno.txt").write_text(text * 3, "utf-8")
    nld("parse", "uno.txt", "--parser", f"spacy:{MODEL}", "--out", "uno.conllu")
    written = Path("uno.conllu").read_text("utf-8")
    assert f"# parser = spacy:{MODEL}-3." in written
    assert "# text = Das Haus ist groß.\n1\tDas\t_\tDET\t_\tCase=Nom|Definite=Def" in written
    arguments = "uno.txt", "--parser", f"spacy:{MODEL}", "--language", "fr", "--out", "uno.mrg"
    assert "is for 'de'" in nld("parse", *arguments, status=1).err


@needs_spacy
def test_the_trees_are_spacys_own_and_a_cap_only_cuts_them_short():
    from nld_dask.parser import spacy_models
    from nld_dask.syntax.trees import from_brackets
    from nld_dask.syntax.trees.dependencies import words_in

    parser, text = (
        f"spacy:{MODEL}",
        "Ich habe das Buch gelesen, das du mir (gestern) gabst. Es ist gut.",
    )
    pairs, total = parsing.parse_text(text, parser)
    document = spacy_models.load(parser, spacy_models.describe(parser).identity)(text)
    words = words_in(from_brackets([tree for _, tree in pairs]))
    assert words.head.tolist() == [it.head.i if it.head != it else -1 for it in document]
    assert words.morphology.spelt() == [str(it.morph) for it in document]
    assert "".join(sentence for sentence, _ in pairs) == text + "\n"
    assert parsing.parse_text(text, parser, 1) == (pairs[:1], total)
    together = spacy_models.parse_with_spacy([text, "", text], parser)
    assert together == [(pairs, total), ([], 0), (pairs, total)]


def test_features_compare_and_tregex_follow_on_dependencies(nld, learners):
    nld("features", learners, "--family", "arcs", "--out", "arcs.csv")
    assert sum(float(row["NOUN ←nsubj VERB"]) for row in rows("arcs.csv")) == 240
    said = nld("features", learners, "--family", "constructions", "--out", "no.csv", status=1).err
    assert "needs English text and trees with the Penn" in said
    nld("search", "--tregex", "amod $+ NOUN", learners, "--out", "lines.csv")
    assert all(row["match"].endswith("oso") for row in rows("lines.csv"))
    assert 100 < len(rows("lines.csv")) < 140
    nld("compare", learners, *SMALL, "--out", "compared")
    assert all(row["id"][:2] == row["nearest"][:2] for row in rows("compared/texts.csv"))


def test_features_and_compare_follow_with_no_parser(nld, french):
    nld("features", french, "--family", "words", "--out", "words.csv")
    assert {float(row["guère"]) > 0 for row in rows("words.csv") if row["label"] == "zola"} == {
        False
    }
    nld("compare", french, "--job", "text", "--out", "compared")
    assert all(row["id"][:4] == row["nearest"][:4] for row in rows("compared/texts.csv"))


def test_verify_follows_on_dependencies(nld):
    def works(writer, count):
        label = "de" if writer % 2 else "es"
        return "".join(
            f"# newdoc id = {writer}{work}\n# author = w{writer}\n"
            + essay(label, (writer, work), 40)
            for work in "ab"[:count]
        )

    Path("reference.conllu").write_text("".join(works(it, 2) for it in range(14)), "utf-8")
    Path("known.conllu").write_text(works(21, 1), "utf-8")
    Path("asked.conllu").write_text(essay("de", "asked", 40), "utf-8")
    nld(
        "verify", "known.conllu", "asked.conllu", "--reference", "reference.conllu", "--out", "case"
    )
    assert rows("case/verdicts.csv")[0]["score"]
    assert "morphology-ngrams" in Path("case/verification.json").read_text("utf-8")


def test_passages_of_a_script_with_no_spaces_are_as_long_as_their_text(nld, tmp_path):
    def chinese(label, seed):
        rng = random.Random(seed)
        letters = "我你他們天地山水" + {"a": "之乎", "b": "的了"}[label] * 2
        return "".join("".join(rng.choices(letters, k=12)) + "。" for _ in range(8))

    lines = [f"{label},{chinese(label, f'{label}{at}')}" for label in "ab" for at in range(5)]
    (tmp_path / "zh.csv").write_text("\n".join(["label,text", *lines]), "utf-8")
    (tmp_path / "new.txt").write_text(chinese("a", 0), "utf-8")
    nld("train", "zh.csv", "--job", "text", "--language", "zh", "--closed-set", "--out", "model")
    for cut in ([], ["--pieces"], ["--segments"]):
        nld("predict", "model", "new.txt", *cut, "--out", "new.csv")
        [verdict] = rows("new.csv")
        assert verdict["words"] == "96"
        assert verdict["reason"] != "too short"
