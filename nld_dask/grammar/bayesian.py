"""A Bayesian tree substitution grammar (Cohn and Blunsom 2010), learnt by a Markov chain."""

import numpy as np
import pyarrow as pa
from scipy.special import gammaln

from nld_dask.arrays import Flags, offsets_of
from nld_dask.grammar import sampler
from nld_dask.grammar.table import tallied
from nld_dask.trees import Forest, productions_of, to_brackets

_SPARE_STATES = 4096


class BayesianTsg:
    """The model over one forest: a Dirichlet process for each root label, on the forest's PCFG.

    A *sample* gives each tree a derivation, by flagging the nodes at which a fragment has its
    root. It is all the state that a chain has, so a chain resumes from it exactly.
    """

    def __init__(self, forest: Forest, alpha: float, stop: float) -> None:
        productions = productions_of(forest)
        frequency = np.bincount(productions.of_node)
        probability = frequency / np.bincount(forest.label)[forest.label[productions.examples]]
        self._forest = forest
        self._trees = sampler.Trees(productions.of_node, forest.label, forest.end, forest.starts)
        self._prior = sampler.Prior(float(alpha), float(stop), probability, np.log(probability))
        self._largest_tree = int(np.diff(forest.starts).max(initial=0))

    def first_sample(self, seed: int, chain: int = 0) -> Flags:
        """Cuts at random. A chain that starts from depth-one fragments climbs far more slowly."""
        rng = np.random.default_rng([seed, chain])
        sample = rng.random(len(self._forest.end), np.float32) < self._prior.stop
        sample[self._forest.starts[:-1]] = True
        return sample

    def advance(
        self, sample: Flags, sweeps: range, seed: int, chain: int = 0
    ) -> tuple[Flags, list[float]]:
        """The sample after the given sweeps of a chain, and the log-likelihood after each."""
        sample, trace = sample.copy(), []
        work = sampler.empty_workspace(self._largest_tree)
        state = self._state(sample, _SPARE_STATES)
        for sweep in sweeps:
            rng = np.random.SeedSequence([seed, chain, sweep]).generate_state(1, np.uint64)
            tree = 0
            while (tree := sampler.sweep(self._trees, self._prior, state, work, rng, tree)) < len(
                self._forest
            ):
                # The trie is full, mostly of dead fragments.
                state = self._state(sample, 4 * int(np.count_nonzero(state.trie.states["live"])))
            trace.append(self._log_likelihood(state))
        return sample, trace

    def grammar(self, sample: Flags) -> pa.Table:
        """The sample's fragments, each with the number of times that the derivations use it."""
        state = self._state(sample, _SPARE_STATES)
        roots = np.flatnonzero(sample)
        _, first, uses = np.unique(state.fragment_at[roots], return_index=True, return_counts=True)
        steps, sizes = sampler.steps_of(self._forest.end, sample, roots[first])
        return tallied(to_brackets(self._forest.fragments(steps, offsets_of(sizes))), uses)

    def _state(self, sample: Flags, room: int) -> sampler.State:
        room += _SPARE_STATES + 2 * self._largest_tree
        while True:
            state = sampler.empty_state(sample, self._prior, len(self._forest.labels), room)
            if sampler.seat_all(self._trees, self._prior, state):
                return state
            room *= 4

    def _log_likelihood(self, state: sampler.State) -> float:
        """The log probability of all the derivations, with the grammar integrated out."""
        used = np.flatnonzero(state.uses)
        base = state.base[used]
        fragments = state.log_base[used] + gammaln(state.uses[used] + base) - gammaln(1 + base)
        labels = gammaln(state.label_uses + self._prior.alpha) - gammaln(self._prior.alpha)
        # Sorted, so that rounding does not depend on the trie's layout.
        return float(np.sort(fragments).sum() - labels.sum())
