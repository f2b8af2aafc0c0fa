import gzip
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from nld_dask.syntax.grammar.doubledop import DoubleDop
from nld_dask.syntax.trees import from_brackets, from_nltk, productions_of, read_treebank
from tests.grammar import oracles
from tests.random_trees import random_tree, trees


def grammar(forest, shares=1):
    search = DoubleDop(productions_of(forest))
    parts = [part for share in range(shares) for part in search.fragments(share, shares)]
    return oracles.as_dict(pa.concat_tables(parts))


def test_two_trees_worked_out_by_hand():
    forest = from_brackets(
        ["(S (NP (DT the) (NN cat)) (VB sat))", "(S (NP (DT the) (NN dog)) (VB sat))"]
    )
    assert grammar(forest) == {"(S (NP (DT the) (NN )) (VB sat))": 2}


@given(st.lists(trees(labels="AB"), max_size=6), st.integers(1, 4))
def test_small_forests_agree_with_brute_force(originals, shares):
    assert grammar(from_nltk(originals), shares) == oracles.doubledop(originals)


@pytest.mark.parametrize("seed", range(12))
def test_larger_forests_with_copies_agree_with_brute_force(seed):
    rng = random.Random(seed)
    originals = rng.choices([random_tree(rng) for _ in range(rng.choice([3, 20, 60]))], k=60)
    assert grammar(from_nltk(originals), 1 + seed % 5) == oracles.doubledop(originals)


@pytest.mark.parametrize(("width", "copies"), [(5, 60), (70, 14)])
def test_near_copies_agree_with_brute_force(width, copies):
    """Probes rarely find a witness here, and some pairs differ at more cuts than have a bit."""
    rng = random.Random(width)
    rows = [["B"] * width]
    for _ in range(copies):
        rows.append(["A"] * width)
        for _ in range(rng.choice([0, 1, 1, 2])):
            rows[-1][rng.randrange(width)] = rng.choice("xyz")
    originals = [Tree("S", [Tree("W", [word]) for word in row]) for row in rows]
    assert grammar(from_nltk(originals)) == oracles.doubledop(originals)


def test_very_deep_trees():
    deep = "(S " + "(A " * 600 + "(B b)" + ")" * 601
    found = grammar(from_brackets([deep, deep]))
    assert found[deep] == 2
    assert len(found) == 599  # That, and a chain of each length from 1 to 598.


@pytest.mark.parametrize("name", ["masked", "words"])
def test_the_same_grammar_as_disco_dop(shared, name):
    with gzip.open(shared / f"fragments/{name}.mrg.gz", "rt") as file:
        forest = read_treebank("".join(next(file) for _ in range(1000))).forest
    with gzip.open(shared / f"fragments/{name}-first-1000.expected.tsv.gz", "rt") as file:
        expected = {line.split("\t")[0]: int(line.split("\t")[1]) for line in file}
    assert grammar(forest) == grammar(forest, 7) == expected
