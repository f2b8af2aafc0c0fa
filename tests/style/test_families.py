from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nld_dask.features.family import ParsedDocuments
from nld_dask.features.feng import FENG_FAMILIES, TreePatterns
from nld_dask.syntax.trees import from_brackets, from_nltk
from tests.random_trees import trees
from tests.style import oracle

PATTERNS = [name for name, family in FENG_FAMILIES.items() if isinstance(family, TreePatterns)]
TREE = "(ROOT (S (VP (VB Feed) (NP (PRP it)) (NP (NN hay)))))"
WITHOUT_WORDS = {
    "pr": "(S (VP )); (VP (VB ) (NP ) (NP )); (NP (PRP )); (NP (NN ))",
    "pr^": "S → VP; S ← VP → VB NP NP; VP ← NP → PRP; VP ← NP → NN",
    "syn_v": "S; S ← VP; S ← VP ← VB; S ← VP ← NP; S ← VP ← NP; VP ← NP ← PRP; VP ← NP ← NN",
    "syn_h": "VB → NP; NP → NP",
    "syn_0": "S; VP; VB; NP; PRP; NP; NN",
    "syn_down": "S → {VP}; VP → {NP VB}; NP → {PRP}; NP → {NN}",
    "syn_updown": "S → {VP}; S ← VP → {NP VB}; VP ← NP → {PRP}; VP ← NP → {NN}",
}
FROM_WORDS = {
    "pr": "(VB Feed); (PRP it); (NN hay)",
    "pr^": 'VP ← VB → "Feed"; NP ← PRP → "it"; NP ← NN → "hay"',
    "syn_v": 'VP ← VB ← "Feed"; NP ← PRP ← "it"; NP ← NN ← "hay"',
    "syn_h": '"Feed" → NP',
    "syn_0": '"Feed"; "it"; "hay"',
    "syn_down": 'VB → {"Feed"}; PRP → {"it"}; NN → {"hay"}',
    "syn_updown": 'VP ← VB → {"Feed"}; NP ← PRP → {"it"}; NP ← NN → {"hay"}',
}


def rows(family, forest, starts):
    documents = ParsedDocuments(forest, np.array(starts), [""] * len(forest), frozenset({"it"}))
    features, matrix = family.count(documents)
    names = features.to_pylist()
    assert len(set(names)) == len(names)
    assert matrix.dtype == np.float32
    return [
        {name: value for name, value in zip(names, row, strict=True) if value}
        for row in matrix.toarray().tolist()
    ]


@pytest.mark.parametrize("name", PATTERNS)
def test_each_set_on_a_small_tree(name):
    shape = name.removesuffix("*")
    shapes = ["syn_v", "syn_h"] if shape == "syn_v+h" else [shape]
    tables = [WITHOUT_WORDS, FROM_WORDS] if name.endswith("*") else [WITHOUT_WORDS]
    expected = "; ".join(table[shape] for table in tables for shape in shapes).split("; ")
    assert rows(FENG_FAMILIES[name], from_brackets([TREE]), [0, 1]) == [Counter(expected)]


@settings(max_examples=60)
@given(st.lists(st.lists(trees(words=("a", "NN", "é")), max_size=2), min_size=1, max_size=3))
def test_every_set_equals_the_oracle(documents):
    forest = from_nltk([tree for document in documents for tree in document])
    starts = np.cumsum([0, *map(len, documents)])
    for name in PATTERNS:
        assert rows(FENG_FAMILIES[name], forest, starts) == [
            Counter(feature for tree in document for feature in oracle.features(tree[0], name))
            for document in documents
        ]


@pytest.mark.parametrize("name", [name for name in PATTERNS if name.endswith("*")])
def test_masking_hides_content_words(name):
    masked = FENG_FAMILIES[name].model_copy(update={"mask": True})
    hidden = TREE.replace("Feed", "UNK").replace("hay", "UNK")
    expected = rows(FENG_FAMILIES[name], from_brackets([hidden]), [0, 1])
    assert rows(masked, from_brackets([TREE]), [0, 1]) == expected
    assert masked.topic_blind
    assert not FENG_FAMILIES[name].topic_blind


def test_only_plain_rules_are_fragments():
    assert [name for name, family in FENG_FAMILIES.items() if family.names_fragments] == [
        "pr",
        "pr*",
    ]


def test_style11_and_types_are_means_over_sentences():
    forest = from_brackets([TREE, "(ROOT (INTJ (UH Yes)))"])
    spread = (2 / 9) ** 0.5
    expected = {
        "simple": 1 / 2,
        "leaf_height": (11 / 3 + 2) / 2,
        "furcation_height": 3 / 2,
        "level_width": (10 / 5 + 1) / 2,
        "horizontal_imbalance": spread / 2,
    }
    assert rows(FENG_FAMILIES["style11"], forest, [0, 0, 2]) == [{}, pytest.approx(expected)]
    assert rows(FENG_FAMILIES["types"], forest, [0, 0, 2]) == [{}, {"simple": 0.5}]
