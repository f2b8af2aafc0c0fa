import doctest
import itertools
import random
from xml.etree import ElementTree

import pytest

from nld_dask import Fragment, NldError
from nld_dask.features.fragment_matches import FragmentMatches
from nld_dask.syntax.grammar.doubledop import DoubleDop
from nld_dask.syntax.notation import fragment as module
from nld_dask.syntax.notation.drawing import lay_out
from nld_dask.syntax.trees import binarise, from_brackets, productions_of
from tests.corpora import sentence
from tests.pages.samples import MARKUP_WORD, one_document

RULE = "(NP (DT the) (JJ ) (NN ))"


@pytest.fixture(scope="module")
def trees():
    rng = random.Random(1)
    return [sentence(rng, "Wordy") for _ in range(25)]


def grammar(forest):
    return [
        row for table in DoubleDop(productions_of(forest)).fragments() for row in table.to_pylist()
    ]


def test_the_examples_in_the_documentation_run():
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("prepare", [binarise, lambda forest: forest])
def test_the_readable_form_of_any_fragment_finds_its_count(trees, prepare):
    rows = grammar(prepare(from_brackets(trees)))
    readable = [str(Fragment(row["fragment"])) for row in rows]
    assert not any("|<>" in text for text in readable)
    matches = FragmentMatches(one_document(trees), [Fragment(text) for text in readable], None)
    found = [matches.feature.tolist().count(at) for at in range(len(rows))]
    assert found == [row["count"] for row in rows]


@pytest.mark.parametrize(
    "pasted",
    [
        "(NP (DT the) (NP|<> (JJ ) (NN )))",
        "(NP(DT the)(JJ)(NN))",
        f"'{RULE}",
        f"'{RULE}'",
        f'"{RULE}"',
        f"“{RULE}”",
        f" {RULE}\t12\r\n",
        "(NP\n  (DT the)\xa0(JJ\xa0)\n  (NN ))",
    ],
)
def test_a_fragment_is_read_however_it_was_copied(pasted):
    assert str(Fragment(pasted)) == RULE


@pytest.mark.parametrize(
    ("typed", "binarised"),
    [
        ("(S (NP ) …)", "(S (NP ) (S|<> ))"),
        ("(S ... (CC and) ...)", "(S|<> (CC and) (S|<> ))"),
        ("(S (: ...) (: …))", "(S (: ...) (: …))"),
        ('"(S (`` "") (S ))"', '(S (`` ") (S ))'),
    ],
)
def test_an_ellipsis_is_a_mark_only_beside_brackets(typed, binarised):
    assert Fragment(typed).binarised == binarised


@pytest.mark.parametrize(
    "text",
    [
        "",
        "NP",
        "(NP )",
        "(NP (DT )",
        "(NP DT NN)",
        "(S … (VP ))",
        "(S (NP ) … (VP ))",
        "(A b) (A c)",
    ],
)
def test_a_bad_fragment_is_refused_with_an_example(text):
    with pytest.raises(NldError, match=r"(like|as in) \("):
        Fragment(text)


def test_a_drawing_is_well_formed_and_keeps_words_as_text():
    svg = Fragment(f"(NP (NN {MARKUP_WORD}) (-LRB- -LRB-) (NN a\x01) …)")._repr_svg_()
    texts = [it.text for it in ElementTree.fromstring(svg).findall("{*}text")]
    assert texts == ["NP", "NN", MARKUP_WORD, "-LRB-", "(", "NN", "a\ufffd", "…"]


def test_no_two_labels_of_a_drawing_overlap(trees):
    for tree in trees:
        nodes = Fragment(tree).shown
        places, _, width, _ = lay_out(nodes)
        boxes = sorted(
            (y, x - 4 * len(node.text), x + 4 * len(node.text))
            for node, (x, y) in zip(nodes, places, strict=True)
        )
        assert all(0 <= left < right <= width for _, left, right in boxes)
        assert all(a[0] != b[0] or a[2] < b[1] for a, b in itertools.pairwise(boxes))


def test_latex_keeps_its_triangles_and_escapes_special_characters():
    assert Fragment("(NP (PRP$ ) (NN 5%) …)").latex() == (
        "% It needs \\usepackage[linguistics]{forest}.\n"
        r"\begin{forest} [{NP} [{PRP\$} [\phantom{xx}, roof] ] [{NN} [{\itshape 5\%}]] "
        r"[{\dots}, edge=dotted]] \end{forest}"
    )


def test_marks_fall_on_the_text_as_written():
    tree = "(ROOT (S (`` ``) (NP (PRP He)) (VP (VBZ is) (RB n't) (NP (NN -LRB-a) (NN b)))))"
    documents = one_document([tree], ["\"He  isn't (a\nb\n"])
    excerpt = FragmentMatches(documents, [Fragment("(VP (VBZ is) (RB ) (NP ))")], None).excerpt(0)
    assert excerpt.before == '"He '
    assert excerpt.match == [("is", "word"), ("n't", "slot"), (" ", ""), ("(a b", "slot")]


def test_a_text_that_differs_from_its_tree_gives_way_to_the_tree():
    documents = one_document(["(S (NN colour) (VBZ fades))"], ["Color fades."])
    excerpt = FragmentMatches(documents, [Fragment("(VBZ fades)")], None).excerpt(0)
    assert (excerpt.before, excerpt.matched, excerpt.after) == ("colour ", "fades", "")
