"""A Bayesian tree substitution grammar (Cohn and Blunsom 2010), learnt by a Markov chain."""

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Flags, Floats, Ints
from nld_dask.syntax.grammar import sampler
from nld_dask.syntax.grammar.chart import empty_chart
from nld_dask.syntax.grammar.parts import PartTable, copy_pairs, empty_parts, needed, steps_of
from nld_dask.syntax.grammar.table import grammar_table
from nld_dask.syntax.trees import Productions, derived, to_brackets
from nld_dask.syntax.trees.forest import parents_of

_SPARE_PAIRS, _NODES_A_PAIR = 4096, 16
_ROOM_A_NEEDED_PAIR, _MOST_PAIRS_A_NEEDED_ONE = 3, 2


class BayesianTsg:
    """The model over one forest: a Dirichlet process for each root label, on the forest's PCFG.

    A *sample* gives each tree a derivation, by flagging the nodes at which a fragment has its
    root. It is all the state that a chain has, so a chain resumes from it exactly.
    """

    def __init__(self, productions: Productions, alpha: float, stop: float) -> None:
        self._rules, self._largest_tree = productions.rules, productions.largest_tree
        label = self._rules.label[self._rules.starts[:-1]]
        probability = productions.counts / np.bincount(label, productions.counts)[label]
        end = productions.end
        self._trees = sampler.TreeArrays(
            productions.of_node, end, parents_of(end), productions.starts
        )
        self._prior = sampler.Prior(
            float(alpha), float(stop), probability, np.log(probability), label
        )

    def first_sample(self, seed: int, chain: int = 0) -> Flags:
        """A random sample. A chain that starts from depth-one fragments climbs far more slowly."""
        rng = np.random.default_rng([seed, chain])
        sample = rng.random(len(self._trees.end), np.float32) < self._prior.stop
        sample[self._trees.starts[:-1]] = True
        return sample

    def advance(
        self, sample: Flags, sweeps: range, seed: int, chain: int = 0
    ) -> tuple[Flags, list[float]]:
        """The sample after the given sweeps of a chain, and the log-likelihood after each."""
        work, chart = sampler.empty_workspace(self._largest_tree), empty_chart(self._largest_tree)
        state, trees, trace = self._state(sample), len(self._trees.starts) - 1, []
        for sweep in sweeps:
            rng = np.random.SeedSequence([seed, chain, sweep]).generate_state(1, np.uint64)
            tree, is_full = 0, False
            while tree < trees:
                state = self._tidied(state, is_full)
                tree = sampler.sweep(self._trees, self._prior, state, work, chart, rng, tree)
                is_full = tree < trees
            trace.append(self._log_likelihood(state))
        return state.fragment_at != sampler.INNER, trace

    def grammar(self, sample: Flags) -> pa.Table:
        """The sample's fragments, each with the number of times that the derivations use it."""
        parts = self._state(sample).parts
        used, uses = _used(parts)
        return grammar_table(to_brackets(derived(self._rules, *steps_of(parts, used))), uses)

    def _state(self, sample: Flags) -> sampler.State:
        """The counts that follow from a sample."""
        label_uses, label_tally = np.zeros((2, len(self._rules.labels)), np.int32)
        tables = self._empty_tables(len(sample) // _NODES_A_PAIR)
        state = sampler.State(np.zeros(len(sample), np.uint32), label_uses, label_tally, *tables)
        work, tree = sampler.empty_workspace(self._largest_tree), 0
        while True:
            tree = sampler.count_fragments(self._trees, sample, self._prior, state, work, tree)
            if tree == len(self._trees.starts) - 1:
                return state
            state = self._tidied(state, is_full=True)

    def _empty_tables(self, room: int) -> tuple[PartTable, Floats, Floats]:
        parts = empty_parts(len(self._rules), room + _SPARE_PAIRS + self._largest_tree)
        return parts, np.zeros(len(parts.records)), np.zeros(len(parts.records))

    def _tidied(self, state: sampler.State, is_full: bool) -> sampler.State:
        """The state, moved to a new table if the present one is full or mostly out of use."""
        old = state.parts
        pairs = old.pairs[: old.size[0]][needed(old)]
        if not is_full and old.size[0] <= _MOST_PAIRS_A_NEEDED_ONE * len(pairs):
            return state
        parts, base, log_base = self._empty_tables(_ROOM_A_NEEDED_PAIR * len(pairs))
        moved = np.arange(len(old.records), dtype=np.uint32)
        copy_pairs(old, pairs, parts, moved, state.fragment_at)
        used, uses = _used(old)
        places = moved[used]
        parts.records["uses"][places] = uses
        base[places], log_base[places] = state.base[used], state.log_base[used]
        return state._replace(parts=parts, base=base, log_base=log_base)

    def _log_likelihood(self, state: sampler.State) -> float:
        """The log probability of all the derivations, with the grammar integrated out."""
        from scipy.special import gammaln

        used, uses = _used(state.parts)
        base = state.base[used]
        fragments = state.log_base[used] + gammaln(uses + base) - gammaln(1 + base)
        labels = gammaln(state.label_uses + self._prior.alpha) - gammaln(self._prior.alpha)
        # Sorted, so that rounding does not depend on the table's layout.
        return float(np.sort(fragments).sum() - np.sort(labels).sum())


def _used(parts: PartTable) -> tuple[Ints, Ints]:
    used = np.flatnonzero(parts.records["uses"] > 0)
    return used, parts.records["uses"][used]
