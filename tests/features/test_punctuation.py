import numpy as np

from nld_dask.features.family import ParsedDocuments
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.trees import from_brackets

FAMILY = FAMILIES["punctuation"]


def document(text):
    return ParsedDocuments(from_brackets(["(ROOT (X x))"]), np.arange(2), [text], frozenset())


def test_words_count_only_by_their_case_and_quotation_marks_not_by_their_shape():
    ours, theirs = map(FAMILY.count, map(document, ("“Émile ,go!” NOW 12\n", '"Bob ,stay!" I 3\n')))
    assert ours.features.equals(theirs.features)
    assert (ours.matrix != theirs.matrix).nnz == 0
    assert {'"C␣,', "X␣9¶"} <= set(ours.features.to_pylist())


def test_a_habit_is_marked_and_put_in_words():
    found = FAMILY.find(document("Well, it rained ,so we left. "), ["x␣,x"])
    assert found.excerpt(0).matched == "rained ,so"
    assert FAMILY.describe("␣,") == "a space, then a comma"
