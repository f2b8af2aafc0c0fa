"""Trees as their productions in preorder: the form in which grammars are induced and matched.

A production is a node's label with its children's labels, or with its word. A string of *steps*,
each a production or `CUT`, spells out a fragment, and with no cut, a whole tree.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nld_dask.base.arrays import Ints, Strings, interned_runs, offsets_of
from nld_dask.base.jit import kernel
from nld_dask.syntax.trees.brackets import to_brackets
from nld_dask.syntax.trees.forest import NO_WORD, Forest

CUT = -1
"""The step that leaves a node on the frontier."""


@dataclass(frozen=True, eq=False)
class Productions:
    """A forest's productions, numbered in order of first appearance."""

    of_node: Ints
    """Each node's production."""
    end: Ints
    starts: Ints
    """`end` and `starts` are those of the forest."""
    rules: Forest
    """Each production as a fragment of depth one."""

    @cached_property
    def names(self) -> Strings:
        """Each production in brackets, such as `(NP (DT ) (NN ))`."""
        return to_brackets(self.rules)

    @cached_property
    def counts(self) -> Ints:
        return _counts(self.of_node, len(self.rules))

    @cached_property
    def largest_tree(self) -> int:
        return int(np.diff(self.starts).max(initial=0))


def productions_of(forest: Forest) -> Productions:
    of_node, symbols, bounds = interned_runs(*_keys(forest.label, forest.word, forest.end))
    return Productions(of_node, forest.end, forest.starts, _rules(symbols, bounds, forest))


def derived(rules: Forest, steps: Ints, starts: Ints) -> Forest:
    """The trees or fragments that some strings of steps spell out."""
    label, word, end = (np.empty(len(steps), np.int32) for _ in range(3))
    _derive(rules.label, rules.word, rules.starts, steps, label, word, end)
    return replace(rules, label=label, word=word, end=end, starts=starts)


def _rules(symbols: Ints, bounds: Ints, forest: Forest) -> Forest:
    """The fragments of depth one that some of `_keys` stand for."""
    is_label = symbols >= 0
    labels_before = offsets_of(is_label.view(np.int8))
    label, starts = symbols[is_label], labels_before[bounds]
    word = np.full(len(label), NO_WORD, np.int32)
    word[labels_before[:-1][~is_label] - 1] = ~symbols[~is_label]
    end = np.arange(1, len(label) + 1, dtype=np.int32)
    end[starts[:-1]] = starts[1:]
    return replace(forest, label=label, word=word, end=end, starts=starts)


@kernel
def _keys(label: Ints, word: Ints, end: Ints) -> tuple[Ints, Ints]:
    """A string of numbers for each node's production, and each string's offset in bytes."""
    keys, offsets = np.empty(3 * len(label), np.int32), np.empty(len(label) + 1, np.int64)
    filled = offsets[0] = 0
    for node in range(len(label)):
        keys[filled] = label[node]
        filled += 1
        if word[node] != NO_WORD:
            keys[filled] = ~word[node]
            filled += 1
        child = node + 1
        while child < end[node]:
            keys[filled] = label[child]
            filled += 1
            child = end[child]
        offsets[node + 1] = 4 * filled
    return keys[:filled], offsets


@kernel
def _counts(of_node: Ints, productions: int) -> Ints:
    """As `np.bincount`, which would first copy every node to 64 bits."""
    counts = np.zeros(productions, np.int64)
    for production in of_node:
        counts[production] += 1
    return counts


@kernel
def _derive(
    rule_label: Ints,
    rule_word: Ints,
    rule_starts: Ints,
    steps: Ints,
    label: Ints,
    word: Ints,
    end: Ints,
) -> None:
    """Fill in the nodes that the steps spell out, last first, so that children precede parents."""
    for node in range(len(steps) - 1, -1, -1):
        past, word[node] = node + 1, NO_WORD
        if steps[node] != CUT:
            rule = rule_starts[steps[node]]
            label[node], word[node] = rule_label[rule], rule_word[rule]
            for child in range(rule + 1, rule_starts[steps[node] + 1]):
                label[past] = rule_label[child]
                past = end[past]
        end[node] = past
