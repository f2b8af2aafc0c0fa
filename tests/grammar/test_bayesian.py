import itertools
import math
import random
from collections import Counter

import numba
import numpy as np
import pytest
from nltk import Tree

from nld_dask.syntax.grammar import sampler
from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.trees import from_brackets, from_nltk, productions_of
from tests.grammar import oracles
from tests.random_trees import random_tree

# A fragment can recur within the first tree, which is where the proposal is not the posterior.
TINY = [Tree.fromstring(tree) for tree in ["(A (A (A (B b)) (B b)))", "(A (A (B b)))"]]
ALPHA, STOP = 0.5, 0.4


def distance_from_posterior(sweeps=10_000):
    """The total variation between a chain's samples and the enumerated posterior."""
    forest = from_nltk(TINY)
    choices = [(True,) if root else (False, True) for root in forest.parents() < 0]
    posterior = {
        flags: oracles.derivations_probability(TINY, flags, ALPHA, STOP)[0]
        for flags in itertools.product(*choices)
    }
    model, seen = BayesianTsg(productions_of(forest), ALPHA, STOP), Counter()
    sample = model.first_sample(0)
    for sweep in range(sweeps):
        sample, _ = model.advance(sample, range(sweep, sweep + 1), seed=0)
        seen[tuple(sample.tolist())] += 1
    total = sum(posterior.values())
    return sum(abs(seen[flags] / sweeps - p / total) for flags, p in posterior.items()) / 2


def test_the_chain_samples_the_true_posterior():
    assert distance_from_posterior() < 0.05


def test_without_the_acceptance_step_it_does_not(monkeypatch):
    monkeypatch.setattr(sampler, "accepts", numba.njit(lambda log_ratio, rng: True))
    monkeypatch.setattr(sampler, "sweep", numba.njit(sampler.sweep.py_func))
    assert distance_from_posterior() > 0.1


def test_likelihood_and_grammar_agree_with_the_definition():
    rng = random.Random(0)
    trees = [random_tree(rng) for _ in range(15)]
    model = BayesianTsg(productions_of(from_nltk(trees)), 3, 0.6)
    sample, trace = model.advance(model.first_sample(0), range(20), seed=1)
    probability, grammar = oracles.derivations_probability(trees, sample, 3, 0.6)
    assert trace[-1] == pytest.approx(math.log(probability))
    assert oracles.as_dict(model.grammar(sample)) == grammar


def test_a_chain_depends_on_its_seed_and_not_on_where_it_pauses():
    rng = random.Random(1)
    # Enough novel fragments for the table to fill up and be rebuilt.
    model = BayesianTsg(
        productions_of(from_nltk([random_tree(rng, 6, "ABCD") for _ in range(400)])), 100, 0.3
    )
    first = model.first_sample(0)
    whole, trace = model.advance(first, range(30), seed=5)
    paused, early = model.advance(first, range(11), seed=5)
    resumed, late = model.advance(paused, range(11, 30), seed=5)
    assert (resumed == whole).all()
    assert early + late == trace
    assert (model.advance(first, range(30), seed=6)[0] != whole).any()
    assert (model.advance(first, range(30), seed=5, chain=1)[0] != whole).any()


def test_a_planted_phrase_is_learnt():
    idiom = "(PP (IN on) (NP (DT the) (JJ other) (NN hand)))"
    rng = random.Random(0)
    others = [
        f"(PP (IN i{rng.randrange(9)}) (NP (DT d{rng.randrange(9)}) (JJ j{n}) (NN n{n})))"
        for n in range(100)
    ]
    model = BayesianTsg(productions_of(from_brackets([idiom] * 40 + others)), 30, 0.5)
    sample, _ = model.advance(model.first_sample(0), range(300), seed=0)
    assert oracles.as_dict(model.grammar(sample))[idiom] > 25


@pytest.mark.parametrize("start", [True, False])
def test_huge_repeated_trees_stay_in_range(start):
    wide = "(S " + " ".join(f"(W w{n})" for n in range(1500)) + ")"
    deep = "".join(f"(A (W w{n}) " for n in range(600)) + "(W w)" + ")" * 600
    forest = from_brackets([wide, deep] * 3)
    model = BayesianTsg(productions_of(forest), 100, 0.5)
    sample, trace = model.advance((forest.parents() < 0) | start, range(10), seed=0)
    assert np.isfinite(trace).all()
    assert sample[forest.starts[:-1]].all()
    if not start:  # Whole trees that recur are far too likely to be given up.
        assert oracles.as_dict(model.grammar(sample)) == {wide: 3, deep: 3}


def test_a_table_that_has_no_room_for_the_first_tree_is_rebuilt(monkeypatch):
    def sweep(trees, prior, state, *rest):
        assert not any(state is seen for seen in full), "it would be tried for ever"
        if not full:
            full.append(state)
            return 0
        return working(trees, prior, state, *rest)

    model = BayesianTsg(productions_of(from_nltk(TINY)), ALPHA, STOP)
    expected = model.advance(model.first_sample(0), range(3), seed=0)[1]
    working, full = sampler.sweep, []
    monkeypatch.setattr(sampler, "sweep", sweep)
    assert model.advance(model.first_sample(0), range(3), seed=0)[1] == expected
