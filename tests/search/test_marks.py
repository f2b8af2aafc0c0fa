"""Which words of a sentence are marked as a feature's occurrence."""

import pytest

from nld_dask.features.recipe import FAMILIES
from tests.pages.samples import one_document

TREE = (
    "(ROOT (S (DT The) (NN information) (IN on) (DT the) (NN cat) (VBZ is) (RB not) (DT a)"
    " (JJ confortable) (NN banana) (. .)))"
)
TEXT = "The information on the cat\nis not a confortable banana. "


def marked(family, name):
    matches = FAMILIES[family].find(one_document([TREE], [TEXT]), [name])
    return [matches.excerpt(match) for match in range(len(matches.sentence))]


@pytest.mark.parametrize(
    ("family", "name", "expected"),
    [
        ("function-ngrams", "the NN", ["the cat"]),
        ("function-ngrams", "<s> the NN-ation", ["The information"]),
        ("function-ngrams", "NN", ["cat", "banana"]),
        ("function-ngrams", ". </s>", ["."]),
        ("function-pairs", "the … not", ["the cat is not"]),
        ("token-ngrams", "the", ["The", "the"]),
        ("spelling", "m → n", ["confortable"]),
        ("word-ngrams", "the", ["the"]),
        ("word-ngrams", "not confortable", ["not a confortable"]),
        ("words", "the", ["The", "the"]),
        ("char-ngrams", "t␣i", ["t i"]),
        ("char-ngrams", "ana", ["ana", "ana"]),
        ("syn_h", "DT → JJ", ["a confortable"]),
        ("syn_v+h*", '"the" → "cat"', ["the cat"]),
        ("pr^*", 'S ← VBZ → "is"', ["is"]),
        ("syn_0", "DT", ["The", "the", "a"]),
    ],
)
def test_what_is_marked_is_what_was_counted(family, name, expected):
    assert [excerpt.matched for excerpt in marked(family, name)] == expected


@pytest.mark.parametrize(
    "family", ["function-ngrams", "function-pairs", "token-ngrams", "word-ngrams", "char-4grams"]
)
def test_each_occurrence_has_a_place_of_its_own(family):
    for name in set(FAMILIES[family].fit(one_document([TREE], [TEXT])).to_pylist()) - {
        "<s>",
        "</s>",
    }:
        excerpts = marked(family, name)
        assert all(excerpt.match for excerpt in excerpts)
        assert len({(it.before, it.after) for it in excerpts}) == len(excerpts) > 0


def test_a_function_word_is_named_and_a_tag_is_a_place():
    (excerpt,) = marked("function-pairs", "the … is")
    assert excerpt.match == [("the", "word"), (" cat ", ""), ("is", "word")]
    (excerpt,) = marked("function-ngrams", "the NN-ation")
    assert excerpt.match == [("The", "word"), (" ", ""), ("information", "slot")]
