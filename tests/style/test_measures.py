import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nld_dask.syntax.measures.sentences import TYPES_I, TYPES_II, outlines, sentence_types
from nld_dask.syntax.measures.topology import TOPOLOGY, topology
from nld_dask.syntax.trees import from_brackets, from_nltk
from tests.random_trees import subtrees, trees
from tests.style import oracle

CAME = "(S (NP (PRP I)) (VP (VBD came)))"
WHEN = "(SBAR (IN when) (S (NP (PRP it)) (VP (VBD rained))))"
CAME_WHEN = f"(S (NP (PRP I)) (VP (VBD came) {WHEN}))"
WHEN_CAME = f"(S {WHEN} (, ,) (NP (PRP I)) (VP (VBD came)))"


def described(forest):
    first, second = sentence_types(forest)
    names = [TYPES_I[kind] for kind in first], [TYPES_II[kind] for kind in second]
    return list(zip(*names, outlines(forest).to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (CAME, ("simple", "other", "NP VP")),
        (CAME_WHEN, ("complex", "loose", "NP VP")),
        (WHEN_CAME, ("complex", "periodic", "SBAR , NP VP")),
        (f"(S {CAME} (CC and) {CAME})", ("compound", "other", "S CC S")),
        (f"(S {CAME_WHEN} (CC and) {WHEN_CAME})", ("complex_compound", "loose", "S CC S")),
        (f"(S {WHEN_CAME} (CC and) {CAME})", ("complex_compound", "periodic", "S CC S")),
        (f"(S {CAME} (, ,) (NP (PRP she)) (VP (VBD said)))", ("compound", "periodic", "S , NP VP")),
        ("(NP (DT A) (NN dog))", ("other", "other", "DT NN")),
        ("(INTJ (UH Yes))", ("other", "other", "UH")),
        ("(UH Yes)", ("other", "other", "UH")),
        ("(NP (PRP I)) (VP (VBD came))", ("simple", "other", "NP VP")),
    ],
)
def test_types_and_outline_of_small_trees(tree, expected):
    assert described(from_brackets([f"(ROOT {tree})"])) == [expected]


def test_topology_of_a_small_tree():
    # Furcations: NP (heights 1 1, leaves 1 1), VP (1 2, 1 1) and S (2 3 1, 2 2 1).
    tree = "(ROOT (S (NP (DT The) (NN dog)) (VP (VBD bit) (NP (PRP me))) (. .)))"
    means, maxima = topology(from_brackets([tree]))
    horizontal, vertical = math.sqrt(2 / 3), math.sqrt(2 / 9)
    assert means[:, 0] == pytest.approx(
        [15 / 5, 9 / 3, 14 / 5, (horizontal + 0.5) / 3, vertical / 3]
    )
    assert maxima[:, 0] == pytest.approx([4, 4, 5, horizontal, vertical])


def test_a_tree_with_no_furcation_has_zeros():
    means, maxima = topology(from_brackets(["(ROOT (INTJ (UH Yes)))", "(ROOT (UH Yes))"]))
    assert means.T.tolist() == maxima.T.tolist() == [[2, 0, 1, 0, 0], [1, 0, 1, 0, 0]]


def test_depth_is_no_obstacle():
    depth = 20_000
    forest = from_brackets(["(ROOT " + "(S (NN a) " * depth + "(NN a)" + ")" * (depth + 1)])
    assert topology(forest).maxima[0, 0] == depth + 1
    assert described(forest) == [("compound", "other", "NN S")]


def test_no_trees():
    assert described(from_brackets([])) == []
    assert topology(from_brackets([])).means.shape == (5, 0)


@given(st.lists(trees() | subtrees(labels=("ROOT", "S", "VP", "SBAR")), min_size=1, max_size=4))
def test_measures_equal_the_oracle(given_trees):
    forest = from_nltk(given_trees)
    sentences = [oracle.sentence_node(tree) for tree in given_trees]
    assert described(forest) == [
        (oracle.type_i(node), oracle.type_ii(node), oracle.outline(node)) for node in sentences
    ]
    means, maxima = topology(forest)
    for tree, node in enumerate(sentences):
        values = [oracle.topology(node)[name] for name in TOPOLOGY]
        assert means[:, tree] == pytest.approx([sum(each) / len(each) for each in values])
        assert maxima[:, tree] == pytest.approx([max(each) for each in values])
