from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from nld_dask.syntax.trees import (
    binarise,
    from_brackets,
    from_nltk,
    function_words,
    mask,
    productions_of,
    to_brackets,
    to_nltk,
    word_list,
)
from tests.random_trees import flat, trees


def test_masking_keeps_function_words_and_punctuation():
    words = ["The", "Paris", "n’t", "...", "-LRB-", "``", "1990", "€", "😀", "-ish"]
    forest = mask(from_nltk([Tree("S", [Tree("W", [word]) for word in words])]), function_words())
    assert forest.tokens() == [["the", "UNK", "n't", "...", "-LRB-", "``"] + ["UNK"] * 4]


def test_word_lists_as_people_type_them():
    assert word_list("# mine\r\nThe\r\n\r\n of , and # too\n") == {"the", "of", "and"}


@given(st.lists(trees(), max_size=4))
def test_binarising_agrees_with_nltk(originals):
    found = to_nltk(binarise(from_nltk(originals)))
    expected = [tree.copy(deep=True) for tree in originals]
    for tree in expected:
        tree.chomsky_normal_form(factor="right", horzMarkov=0)
    assert found == expected


@given(st.lists(trees(), max_size=4))
def test_productions_agree_with_nltk(originals):
    productions = productions_of(from_nltk(originals))
    names = productions.names.to_pylist()
    expected = [
        flat(Tree(node.label(), [c if isinstance(c, str) else Tree(c.label(), []) for c in node]))
        for tree in originals
        for node in tree.subtrees()
    ]
    assert [names[production] for production in productions.of_node] == expected
    assert len(set(names)) == len(names)


def test_taking_trees():
    forest = from_brackets(["(A (B b))", "(C c)", "(D (E ) (F f))"])
    assert to_brackets(forest.take([2, 0, 2])).to_pylist() == [
        "(D (E ) (F f))",
        "(A (B b))",
        "(D (E ) (F f))",
    ]
