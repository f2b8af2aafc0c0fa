"""The blocked sampler of Cohn and Blunsom (2010), with its Metropolis-Hastings step.

With a tree's own fragments taken out of the counts, the inside scores of node v are

    B(v) = P_cfg(v) · Π over children k of [s·A(k) + (1 - s)·B(k)]
    A(v) = [α·B(v) + Σ over fragments e that match at v of n_e · Π A(frontier)] / (n_c + α)

These underflow on long sentences, so only ratios are kept: B(v)/A(v), and Π A(children)/A(v), the
node's *factor*. Relative to Π A(children), a fragment's Π A(frontier) is the product of the factors
of its inner nodes. Odds beyond `GREATEST_WEIGHT` count as that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nld_dask.base.arrays import Flags, Floats, Ints
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.grammar.chart import CUT_ITEM, Chart, filled
from nld_dask.syntax.grammar.parts import FRONTIER, PartTable, has_room, paired

INNER = FRONTIER
"""In place of a fragment, at a node that is no fragment's root."""
GREATEST_WEIGHT, _LEAST_BASE = 1e250, 1e-150


class TreeArrays(NamedTuple):
    production: Ints
    end: Ints
    parent: Ints
    starts: Ints


class Prior(NamedTuple):
    alpha: float
    stop: float
    probability: Floats
    """Of each production, under the PCFG."""
    log_probability: Floats
    label: Ints
    """At the root of each production."""


class State(NamedTuple):
    """A sample, and the counts that follow from it."""

    fragment_at: Ints
    label_uses: Ints
    label_tally: Ints
    """Each label's uses within the derivation that is being scored; otherwise all zeros."""
    parts: PartTable
    base: Floats
    """α·P0 of each fragment."""
    log_base: Floats


class Derivation(NamedTuple):
    roots: Ints
    fragments: Ints


class Workspace(NamedTuple):
    """Working arrays for one tree. Nodes are numbered from its root."""

    production: Ints
    label: Ints
    end: Ints
    parent: Ints
    total: Floats
    """The numerator of A(v), relative to Π A(children)."""
    novel: Floats
    """The term α·B(v) of that total, which stands for a fragment drawn from the prior."""
    inner_odds: Floats
    """(1 - s)·B(v)/A(v). A fragment from the prior expands v with odds of this to `s`."""
    part: Ints
    """The part of a derivation's fragment that lies at v: `FRONTIER` if the next starts there."""
    members: Ints
    """The nodes of one fragment."""
    frozen: Ints
    """The uses that each of a derivation's fragments has in the other trees."""
    old: Derivation
    new: Derivation


def empty_workspace(nodes: int) -> Workspace:
    production, label, end, parent, part, members, frozen = np.zeros((7, nodes), np.uint32)
    total, novel, inner_odds = np.zeros((3, nodes))
    old, new = (Derivation(*np.zeros((2, nodes), np.uint32)) for _ in "on")
    return Workspace(
        production, label, end, parent, total, novel, inner_odds, part, members, frozen, old, new
    )


@helper
def _uniform(rng: Ints) -> float:
    """The next number of a SplitMix64 stream, in [0, 1)."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (rng[0] ^ (rng[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@helper
def _load(trees: TreeArrays, root: int, size: int, prior: Prior, work: Workspace) -> None:
    for node in range(size):
        work.production[node] = trees.production[root + node]
        work.label[node] = prior.label[work.production[node]]
        work.end[node] = trees.end[root + node] - root
        work.parent[node] = trees.parent[root + node] - root


@helper
def _fragment(root: int, prior: Prior, state: State, work: Workspace) -> Any:
    """The fragment from `root` down to the `FRONTIER` nodes, entered in the table if it is new."""
    cursor, cuts, expands = root + 1, 0, 0
    log_rules = prior.log_probability[work.production[root]]
    work.part[root] = work.production[root] + 1
    while cursor < work.end[root]:
        work.members[cuts + expands] = cursor
        if work.part[cursor] == FRONTIER:
            cursor, cuts = work.end[cursor], cuts + 1
        else:
            work.part[cursor] = work.production[cursor] + 1
            log_rules += prior.log_probability[work.production[cursor]]
            cursor, expands = cursor + 1, expands + 1
    for index in range(cuts + expands - 1, -1, -1):
        node, parent = work.members[index], work.parent[work.members[index]]
        work.part[parent] = paired(state.parts, work.part[parent], work.part[node])
    fragment = work.part[root]
    if state.base[fragment] == 0:
        log_shape = cuts * math.log(prior.stop) + expands * math.log(1 - prior.stop)
        state.log_base[fragment] = math.log(prior.alpha) + log_rules + log_shape
        state.base[fragment] = max(math.exp(state.log_base[fragment]), _LEAST_BASE)
    return fragment


@helper
def _change_uses(state: State, fragment: int, label: int, change: int) -> None:
    state.parts.records[fragment]["uses"] += change
    state.label_uses[label] += change


@kernel
def count_fragments(
    trees: TreeArrays, sample: Flags, prior: Prior, state: State, work: Workspace, first: int
) -> int:
    """Count in the fragments of each tree from `first` on. Returns the first that has no room."""
    for index in range(first, len(trees.starts) - 1):
        root, size = trees.starts[index], trees.starts[index + 1] - trees.starts[index]
        if not has_room(state.parts, size):
            return index
        _load(trees, root, size, prior, work)
        for node in range(size):
            work.part[node] = not sample[root + node]
        for node in range(size):
            if sample[root + node]:
                state.fragment_at[root + node] = fragment = _fragment(node, prior, state, work)
                _change_uses(state, fragment, work.label[node], 1)
    return len(trees.starts) - 1


@helper
def _inside(
    size: int, prior: Prior, state: State, work: Workspace, chart: Chart, weights: Floats
) -> None:
    """Compute the inside scores B(v) and A(v), as ratios, for a tree whose chart is filled.

    An item's weight is the product of the factors of the nodes that it expands, below its root.
    Only whole fragments have uses, so the other items add nothing to a node's total.
    """
    for at in range(size):
        work.novel[at] = prior.alpha * prior.probability[work.production[at]]
        work.total[at] = state.parts.records[work.production[at] + np.uint64(1)]["uses"]
        weights[1 + at] = 1.0
    first = np.uint64(1 + size)
    for signed in range(size - 1, -1, -1):
        node = np.uint64(signed)
        work.novel[node] = novel = max(work.novel[node], 1 / GREATEST_WEIGHT)
        work.total[node] += novel
        factor = (state.label_uses[work.label[node]] + prior.alpha) / work.total[node]
        work.inner_odds[node] = novel * factor * ((1 - prior.stop) / prior.alpha)
        if signed == 0:
            break
        parent, stop, total = work.parent[node], np.uint64(chart.nodes[node]["joined"]), 0.0
        for index in range(first, stop):
            item = chart.items[index]
            below = min(weights[item["child"]] * factor, GREATEST_WEIGHT)
            below = 1.0 if item["child"] == CUT_ITEM else below
            weights[index] = min(weights[item["rest"]] * below, GREATEST_WEIGHT)
            total += state.parts.records[item["part"]]["uses"] * weights[index]
        odds = prior.stop + work.inner_odds[node]
        work.novel[parent] = min(work.novel[parent] * odds, GREATEST_WEIGHT)
        work.total[parent], first = total, stop


@helper
def _draw_fragment(
    node: int, prior: Prior, state: State, work: Workspace, chart: Chart, weights: Floats, rng: Ints
) -> Any:
    """A fragment to start at a node: one that is in use, or one from the prior."""
    records, first, stop = (
        state.parts.records,
        chart.nodes[node]["first"],
        chart.nodes[node]["stop"],
    )
    if work.end[node] == node + 1 and records[chart.items[first]["part"]]["uses"] > 0:
        return chart.items[first]["part"]  # A preterminal has one fragment, however it is drawn.
    left = _uniform(rng) * work.total[node] - work.novel[node]
    if left >= 0:
        for index in range(first, stop):
            left -= records[chart.items[index]["part"]]["uses"] * weights[index]
            if left < 0:
                return chart.items[index]["part"]
    cursor = node + 1
    while cursor < work.end[node]:
        is_cut = _uniform(rng) * (prior.stop + work.inner_odds[cursor]) < prior.stop
        work.part[cursor] = not is_cut
        cursor = work.end[cursor] if is_cut else cursor + 1
    return _fragment(node, prior, state, work)


@helper
def _propose(
    size: int, prior: Prior, state: State, work: Workspace, chart: Chart, weights: Floats, rng: Ints
) -> int:
    """Draw a derivation top-down from the inside scores, and return its number of fragments."""
    work.part[0], count = FRONTIER, 0
    for node in range(size):
        part = work.part[node]
        if part == FRONTIER:
            part = _draw_fragment(node, prior, state, work, chart, weights, rng)
            work.new.roots[count], work.new.fragments[count] = node, part
            count += 1
        child = node + 1
        while child < work.end[node]:
            record = state.parts.records[part]
            work.part[child], part, child = record["child"], record["rest"], work.end[child]
    return count


@helper
def _log_excess(
    derivation: Derivation, count: int, alpha: float, state: State, work: Workspace
) -> float:
    """log P/Q for a derivation: P adds its fragments to the counts one by one, and Q does not."""
    records, log_excess, above, below = state.parts.records, 0.0, 1.0, 1.0
    for index in range(count):
        work.frozen[index] = records[derivation.fragments[index]]["uses"]
    for index in range(count):
        fragment, label = derivation.fragments[index], work.label[derivation.roots[index]]
        if records[fragment]["uses"] != work.frozen[index]:
            above *= records[fragment]["uses"] + state.base[fragment]
            below *= work.frozen[index] + state.base[fragment]
        above *= state.label_uses[label] + alpha
        below *= state.label_uses[label] + alpha + state.label_tally[label]
        records[fragment]["uses"] += 1
        state.label_tally[label] += 1
        if not (1e-100 < above < 1e100 and 1e-100 < below < 1e100):
            log_excess, above, below = log_excess + math.log(above) - math.log(below), 1.0, 1.0
    for index in range(count):
        records[derivation.fragments[index]]["uses"] = work.frozen[index]
        state.label_tally[work.label[derivation.roots[index]]] = 0
    return log_excess + math.log(above / below)


@helper
def accepts(log_ratio: float, rng: Ints) -> bool:
    """The Metropolis-Hastings step, given log [P(new)·Q(old)] / [P(old)·Q(new)]."""
    return _uniform(rng) < math.exp(min(log_ratio, 0.0))


@helper
def _count_in(derivation: Derivation, count: int, root: int, label: Ints, state: State) -> None:
    for position in range(count):
        node, fragment = derivation.roots[position], derivation.fragments[position]
        state.fragment_at[root + node] = fragment
        _change_uses(state, fragment, label[node], 1)


@helper
def _count_out(root: int, size: int, state: State, work: Workspace) -> int:
    """Move a tree's derivation from the state to `work.old`, and return its number of fragments."""
    count = 0
    for node in range(size):
        fragment, state.fragment_at[root + node] = state.fragment_at[root + node], INNER
        work.old.roots[count], work.old.fragments[count] = node, fragment
        count += fragment != INNER
    for position in range(count):
        _change_uses(state, work.old.fragments[position], work.label[work.old.roots[position]], -1)
    return count


@kernel
def sweep(
    trees: TreeArrays,
    prior: Prior,
    state: State,
    work: Workspace,
    chart: Chart,
    rng: Ints,
    first: int,
) -> int:
    """Resample each tree from `first` on. Returns the first for which the table has no room."""
    weights = np.empty(len(chart.items))
    for index in range(first, len(trees.starts) - 1):
        root, size = trees.starts[index], trees.starts[index + 1] - trees.starts[index]
        if not has_room(state.parts, size):
            return index
        _load(trees, root, size, prior, work)
        chart = filled(state.parts, chart, trees.production, trees.parent, root, size)
        if len(weights) < len(chart.items):
            weights = np.empty(len(chart.items))
        old_count = _count_out(root, size, state, work)
        _inside(size, prior, state, work, chart, weights)
        new_count = _propose(size, prior, state, work, chart, weights, rng)
        log_ratio = _log_excess(work.new, new_count, prior.alpha, state, work)
        log_ratio -= _log_excess(work.old, old_count, prior.alpha, state, work)
        kept, count = (work.new, new_count) if accepts(log_ratio, rng) else (work.old, old_count)
        _count_in(kept, count, root, work.label, state)
    return len(trees.starts) - 1
