from itertools import product

import numpy as np
import pytest

from nld_dask.base.errors import NldError
from nld_dask.parser.bracketing import bracketings
from nld_dask.parser.decoding import Decoder, span_probabilities
from nld_dask.parser.scoring import bracket_score
from nld_dask.syntax.trees import from_brackets


def all_trees(length):
    """Every set of spans that holds the whole sentence and no crossing pair."""
    spans = [(a, b) for a in range(length) for b in range(a + 1, length + 1) if b - a < length]
    for flags in product([False, True], repeat=len(spans)):
        tree = [span for span, flag in zip(spans, flags, strict=True) if flag]
        if not any(a < c < b < d for a, b in tree for c, d in tree):
            yield [(0, length), *tree]


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_probabilities_are_those_of_enumerating_every_tree(length):
    scores = np.random.default_rng(length).normal(0, 3, (length + 1,) * 2).astype(np.float32)
    expected = np.zeros(scores.shape)
    for tree in all_trees(length):
        spans = tuple(zip(*tree, strict=True))
        expected[spans] += np.exp(scores[spans].sum(dtype=float))
    found = np.zeros_like(scores)
    assert span_probabilities(scores, found) == pytest.approx(np.log(expected[0, length]), 1e-5)
    assert found == pytest.approx(expected / expected[0, length], abs=1e-5)


def test_extreme_scores_do_not_overflow():
    scores = np.random.default_rng(0).normal(0, 1000, (121, 121)).astype(np.float32)
    found = np.zeros_like(scores)
    assert np.isfinite(span_probabilities(scores, found))
    assert found.min() >= 0
    assert found.max() == pytest.approx(1)


def test_of_two_likely_spans_that_cross_the_likelier_is_kept():
    zeros = np.zeros((4, 1), np.float32)
    labeller = {"span_widths": zeros[:, 0], "label_widths": zeros}
    decoder = Decoder([["S", "VP"]], {**labeller, "weights": zeros[:1], "biases": zeros[0]})
    scores = np.full((4, 4), -20, np.float32)
    scores[0, 2], scores[1, 3] = 10, 10.1
    brackets = decoder.brackets(scores, zeros, zeros)
    assert brackets == [(0, 3, "S"), (0, 3, "VP"), (1, 3, "S"), (1, 3, "VP")]
    scores[1, 3] = 10
    assert decoder.brackets(scores, zeros, zeros) == brackets[:2]


def trees(*texts):
    return list(bracketings(from_brackets(texts)))


def test_scoring_ignores_punctuation_and_takes_a_particle_for_an_adverb():
    gold = trees("(ROOT (S (NP (PRP I)) (VP (VBD gave) (PRT (RP up))) (. .)))")
    guess = trees("(ROOT (S (NP (NP (PRP I))) (VP (VBD gave) (ADVP (RB up) (NN .)))))")
    assert bracket_score(gold, guess) == pytest.approx((4 / 5, 1, 8 / 9, 2 / 3))


def test_scoring_refuses_other_tokens():
    with pytest.raises(NldError, match="Tree 1 has other tokens"):
        bracket_score(trees("(ROOT (NN a))"), trees("(ROOT (NP (NN a) (NN b)))"))
