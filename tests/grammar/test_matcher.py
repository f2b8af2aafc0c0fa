import random
from itertools import pairwise

import numpy as np
import pytest
from nltk import Tree

from nld_dask.base.errors import NldError
from nld_dask.syntax.grammar.matcher import Matcher
from nld_dask.syntax.grammar.table import cfg_rules
from nld_dask.syntax.trees import from_brackets, from_nltk, productions_of
from tests.grammar import oracles
from tests.random_trees import random_tree


@pytest.mark.parametrize("seed", range(5))
def test_counts_on_new_trees_agree_with_brute_force(seed):
    rng = random.Random(seed)
    fragments = list(oracles.doubledop([random_tree(rng) for _ in range(15)]))
    trees = [random_tree(rng, labels="ABC", words="xyz") for _ in range(12)]
    starts = [0, 5, 5, 12]
    expected = [
        [oracles.count(Tree.fromstring(fragment), trees[a:b]) for fragment in fragments]
        for a, b in pairwise(starts)
    ]
    assert (
        Matcher(fragments).count(from_nltk(trees), np.array(starts)).toarray().tolist() == expected
    )


def test_cfg_rules_and_their_counts():
    rules = cfg_rules(productions_of(from_brackets(["(S (A a) (A b))", "(S (A a) (A a))"])))
    assert oracles.as_dict(rules) == {"(S (A ) (A ))": 2, "(A a)": 3, "(A b)": 1}


def test_an_empty_grammar_has_no_columns():
    assert Matcher([]).count(from_brackets(["(A a)"]), np.array([0, 1])).shape == (1, 0)


@pytest.mark.parametrize("fragments", [["(A )"], ["(A a)", "(A  a )"], ["(A"]])
def test_a_bad_grammar_is_refused(fragments):
    with pytest.raises(NldError):
        Matcher(fragments)


def test_long_lists_of_matches_are_joined_whole():
    def chain(depth, bottom):
        return "(A " * depth + bottom + ")" * depth

    halves = [chain(depth, "(A )") for depth in range(30)]
    fragments = [f"(S {left} {right})" for left in halves for right in halves[::3]]
    forest = from_brackets([f"(S {chain(20, '(A a)')} {chain(25, '(A a)')})"])
    counts = Matcher(fragments).count(forest, np.array([0, 1]))
    assert set(counts.data) == {1}
    assert sorted(counts.indices) == [10 * left + right for left in range(21) for right in range(9)]
