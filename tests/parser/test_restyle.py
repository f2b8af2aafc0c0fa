from random import Random

import pytest

from nld_dask.parser.bracketing import bracketings
from nld_dask.parser.training import noise
from nld_dask.parser.training.restyle import restyle
from nld_dask.syntax.trees import from_brackets, read_treebank


def tree(text):
    return next(bracketings(read_treebank(f"(ROOT {text})").forest))


@pytest.mark.parametrize(
    ("modern", "classic"),
    [
        (
            "(NP (DT a) (NML (NN gene) (NN map)) (NN site))",
            "(NP (DT a) (NN gene) (NN map) (NN site))",
        ),
        (
            "(NP (DT a) (ADJP (NN sun) (HYPH -) (VBN dried)) (NN fig))",
            "(NP (DT a) (JJ sun-dried) (NN fig))",
        ),
        ("(NP (AFX ex) (HYPH -) (NNS wives))", "(NP (NNS ex-wives))"),
        (
            "(NP (NML (NP (NN face)) (HYPH -) (PP (IN to) (HYPH -) (NP (NN face)))) (NN talk))",
            "(NP (JJ face-to-face) (NN talk))",
        ),
        ("(HEADING (PP (IN to) (NP (PRP me))))", "(PP (TO to) (NP (PRP me)))"),
        (
            "(S (EDITED (NP (PRP I))) (NP (PRP we)) (VP (VBD won)) (SU /))",
            "(S (NP (PRP we)) (VP (VBD won)))",
        ),
        (
            "(SBAR (NP-SBJ (WP who)) (S (VP (VBD won) (. .))))",
            "(SBAR (WHNP (WP who)) (S (VP (VBD won))) (. .))",
        ),
        (
            "(NP (NN tin) (PRN (: --) (NP (NN Sn)) (: --)))",
            "(NP (NP (NN tin)) (PRN (: --) (NP (NN Sn)) (: --)))",
        ),
    ],
)
def test_restyling(modern, classic):
    assert restyle(tree(modern)).text() == f"(ROOT {classic})"
    assert restyle(tree(classic)) == tree(classic)


def test_a_tree_of_nothing_but_markup_is_left_out():
    assert restyle(tree("(CODE <TURN>)")) is None


CLEAN = [
    tree("(S (NP (DT The) (NN woman)) (VP (VBZ reads) (NP (NNS books))) (. .))"),
    tree("(S (CC But) (NP (NNP Tom)) (VP (VBD left) (, ,) (S (VP (VBG smiling)))) (. !))"),
    tree("(S (CC But))"),
    tree("(NP (DT A) (. .))"),
]


def test_noisy_trees_are_trees():
    random = Random(0)
    noisy = [noise.noisy(random.choice(CLEAN), random.choice(CLEAN), random) for _ in range(2000)]
    assert list(bracketings(from_brackets([tree.text() for tree in noisy]))) == noisy
    assert all(tree.brackets[0][:2] == (0, len(tree.words)) for tree in noisy)
    assert {tree.brackets[0].label for tree in noisy} == {"S", "SINV", "NP"}


def test_a_run_on_has_both_sentences_as_clauses():
    joined = noise.run_on(CLEAN[0], CLEAN[1], Random(1))
    assert joined.text() == (
        "(ROOT (S (S (NP (DT The) (NN woman)) (VP (VBZ reads) (NP (NNS books)))) (, ,) (CC but)"
        " (S (NP (NNP Tom)) (VP (VBD left) (, ,) (S (VP (VBG smiling))))) (. !)))"
    )
