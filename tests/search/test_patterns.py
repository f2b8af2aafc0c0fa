import csv

import pytest

from nld_dask import NldError, search_corpus
from nld_dask.cli import main
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.query import Vocabulary
from nld_dask.syntax.trees import from_brackets

BARE = "(ROOT (S (NP (PRP I)) (VP (VBD saw) (NP (NN museum)) (PP (IN in) (NP (NN city)))) (. .)))"
FULL = "(ROOT (S (NP (PRP We)) (VP (VBD saw) (NP (DT the) (NN museum))) (. .)))"


def nld(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code or 0


@pytest.fixture
def essays(tmp_path):
    with (tmp_path / "essays.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ("id", "label", "level", "topic", "tree"),
                ("a", "Polish", "B1", "travel", f"{FULL}\n{BARE}"),
                ("b", "Dutch", "C1", "art", FULL),
            ]
        )
    return tmp_path / "essays.csv"


def test_a_row_for_each_node_with_level_and_topic(essays, tmp_path):
    out = tmp_path / "lines.csv"
    assert nld("search", essays, "--tregex", "NP < NN !< DT", "--out", out) == 0
    assert out.read_text().splitlines() == [
        "label,text_id,document,sentence,before,match,after,level,topic",
        "Polish,a,a,2,I saw ,museum, in city .,B1,travel",
        "Polish,a,a,2,I saw museum in ,city, .,B1,travel",
    ]


def test_a_match_on_a_word_marks_it(essays, capsys):
    assert nld("search", "--tregex", "museum , the", essays) == 0
    assert capsys.readouterr().out.count("the [museum] .") == 2


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--tregex", "NP < < DT"], 1, "character 6 (NP < ▶< DT)"),
        (["--tregex", "NP < DET"], 1, "no label 'DET'; the nearest is 'DT'"),
        (["--tregex", "NP !< DET"], 0, "warning: the trees have no label 'DET'"),
        (["--tregex", "NP < JJ"], 0, "warning: no tree has the label 'JJ'"),
        (["--tregex", "/SBJ/"], 1, "asks for function tags"),
        (["--tregex", "NP", "--family", "pr"], 1, "leave out --family"),
        ([], 2, "give a query"),
    ],
)
def test_mistakes_are_named(essays, capsys, arguments, status, said):
    assert nld("search", *arguments, essays) == status
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("@NP < (NN < zebra) << I", None),
        ("NN < /ing$/", None),
        ("NP-SBJ < PRP", "so write 'NP'"),
        ("vp < VBD", "write 'VP'"),
        ("NP < the", "a word lies under its tag"),
        ("VP << don't", "several tokens in a tree: do n't"),
        ("S < /-SBJ$/", "no label of the trees fits"),
        ("/-SB$/", "no label of the trees fits"),
        ("VP <+(VPP) NN", "the nearest is 'VP'"),
    ],
)
def test_hints(text, advice):
    known = Vocabulary()
    known.add(from_brackets([BARE, FULL]))
    hints = TregexQuery(text).hints(known, is_found=True)
    assert [advice in hint.message for hint in hints] == [True] * (advice is not None)


def test_from_python(essays):
    found = search_corpus(essays, tregex="NP < NN !< DT", labels=["Polish"])
    assert found.lines[["match", "level"]].values.tolist() == [["museum", "B1"], ["city", "B1"]]
    assert found.rates["count"].tolist() == [2]
    assert "<mark>museum</mark>" in found._repr_html_()
    with pytest.raises(NldError, match="give a query"):
        search_corpus(essays)
