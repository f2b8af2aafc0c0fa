"""Dependency trees as brackets, so that every grammar, the matcher and the search serve them.

A word becomes a node that is labelled with its relation. Its children are its dependents' nodes
and its own `(TAG word)`, in the order of the text:

    (ROOT (root (nsubj (PRON|Person=1 I)) (VERB|Tense=Past ran)))

What follows a tag's first bar is its annotation: the morphological features; for the first word of
a multiword token, `Token=` with its number of words and its form; and, for a word whose arc crosses
another and had to be lifted, `Head=` with the distance to its true head. Annotations are stored
with the trees, and `with_plain_tags` sets them aside before anything is counted.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

import numpy as np
import pyarrow.compute as pc

from nld_dask.base.arrays import (
    Flags,
    Ints,
    Strings,
    as_column,
    as_strings,
    interned,
    positions_in,
    run_of_each,
)
from nld_dask.base.jit import kernel
from nld_dask.syntax.trees.brackets import escape_token, to_brackets
from nld_dask.syntax.trees.forest import NO_NODE, NO_WORD, ROOT, Forest, renamed
from nld_dask.syntax.trees.universal import TAGS, TOP

NO_HEAD = -1
_TRUE_HEAD = re.compile(r"(?:^|\|)Head=([-+]\d{1,9})\Z")
_TOKEN = re.compile(r"(?:^|\|)Token=(\d{1,6}):([^|]+)")
_NOT_IN_A_TOKEN = re.compile(r"[\s()|%]")
_NOT_IN_A_RELATION = re.compile(r"[^\w:]")


class Column(NamedTuple):
    """A string for each word."""

    codes: Ints
    names: Sequence[str]

    def spelt(self) -> list[str]:
        return [self.names[at] for at in self.codes.tolist()]


class MultiwordToken(NamedTuple):
    """What is written for several words, as `du` is for `de le`."""

    first: int
    """The index of its first word."""
    size: int
    form: str


class Words(NamedTuple):
    """The words of some sentences, with their analysis."""

    form: Column
    tag: Column
    morphology: Column
    """As in CoNLL-U, but empty for none."""
    relation: Column
    head: Ints
    """An index into these words, or `NO_HEAD`. A head lies in the same sentence."""
    bounds: Ints
    """Where each sentence starts, followed by the number of words."""
    multiword_tokens: Sequence[MultiwordToken] = ()


@dataclass(frozen=True, eq=False)
class AnnotatedForest(Forest):
    """Dependency trees with plain tags. What followed each tag is kept beside them."""

    annotation: Column
    """For each node."""

    def subtrees(self, roots: Ints) -> Self:
        index = self.annotation.codes[positions_in(roots, self.end[roots] - roots)]
        return replace(super().subtrees(roots), annotation=self.annotation._replace(codes=index))


def has_dependencies(forest: Forest) -> bool:
    return TOP in forest.labels and any(label.partition("|")[0] in TAGS for label in forest.labels)


def with_plain_tags(forest: Forest) -> Forest:
    """Stored trees as families and searches see them. Constituency trees stay as they are."""
    if isinstance(forest, AnnotatedForest) or not has_dependencies(forest):
        return forest
    parts = [label.partition("|") for label in forest.labels]
    plain = [tag if tag in TAGS else tag + bar + rest for tag, bar, rest in parts]
    annotation = Column(*renamed(forest.label, [rest * (tag in TAGS) for tag, _, rest in parts]))
    label, labels = renamed(forest.label, plain)
    return AnnotatedForest(
        label, forest.word, forest.end, forest.starts, labels, forest.words, annotation
    )


def words_in(forest: Forest) -> Words:
    """The dependency trees that some brackets stand for, with crossing arcs as they were."""
    forest = with_plain_tags(forest)
    leaves, parents = np.flatnonzero(forest.word != NO_WORD), np.append(forest.parents(), NO_NODE)
    relation_nodes, bounds = parents[leaves], np.searchsorted(leaves, forest.starts)
    word_of_node = np.full(len(parents), NO_HEAD)
    word_of_node[relation_nodes] = np.arange(len(leaves))
    word_of_node[NO_NODE] = NO_HEAD
    index: Ints = np.zeros(len(leaves), np.int32)
    names = [""]
    if isinstance(forest, AnnotatedForest):
        index, names = forest.annotation.codes[leaves], list(forest.annotation.names)
    steps = [int(found[1]) if (found := _TRUE_HEAD.search(name)) else 0 for name in names]
    step, sentence = np.array(steps, np.int64)[index], run_of_each(bounds)
    true_head = np.arange(len(leaves)) + step
    is_lifted = (step != 0) & (bounds[sentence] <= true_head) & (true_head < bounds[sentence + 1])
    tokens = [_TOKEN.search(name) for name in names]
    firsts = np.flatnonzero(np.array(list(map(bool, tokens)), bool)[index])
    return Words(
        Column(forest.word[leaves], forest.words),
        Column(forest.label[leaves], forest.labels),
        Column(*renamed(index, [_features_in(name) for name in names])),
        Column(forest.label[relation_nodes], forest.labels),
        np.where(is_lifted, true_head, word_of_node[parents[relation_nodes]]),
        bounds,
        [
            MultiwordToken(first, int(token[1]), unquote(token[2]))
            for first, code in zip(firsts.tolist(), index[firsts].tolist(), strict=True)
            if (token := tokens[code])
        ],
    )


def _features_in(annotation: str) -> str:
    return _TOKEN.sub("", _TRUE_HEAD.sub("", annotation))


def in_a_cycle(head: Ints) -> Flags:
    """Which words are their own ancestors."""
    cyclic = np.ones(len(head), bool)
    cyclic[_dependents_first(head.astype(np.int64))] = False
    return cyclic


def brackets_of(words: Words) -> Strings:
    """Each sentence's tree as it is stored. No sentence may be empty or have a cycle."""
    head, count = words.head.astype(np.int64), len(words.head)
    order = _dependents_first(head)
    if len(order) < count:
        raise ValueError("the heads form a cycle")
    first, last = _projections(head, order)
    bounds, places = words.bounds.astype(np.int64), np.arange(count)
    node, leaf = _preorder(first, order, bounds)
    is_lifted = (head != NO_HEAD) & ((places < first[head]) | (places > last[head]))
    tags = _annotated_tags(words, np.where(is_lifted, head - places, 0))
    relations = [
        _NOT_IN_A_RELATION.sub("_", name.lower()) or "dep" for name in words.relation.names
    ]
    labels = [ROOT, TOP, *relations, *tags.names]

    starts = 2 * bounds + np.arange(len(bounds))
    label, end = np.zeros(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    word = np.full(starts[-1], NO_WORD, np.int32)
    label[node] = np.where(head == NO_HEAD, 1, 2 + words.relation.codes)
    label[leaf], word[leaf] = 2 + len(relations) + tags.codes, words.form.codes
    end[starts[:-1]], end[node], end[leaf] = starts[1:], leaf[last] + 1, leaf + 1
    return to_brackets(Forest(label, word, end, starts, labels, _escaped(words.form.names)))


def _annotated_tags(words: Words, steps: Ints) -> Column:
    tags, features = words.tag.names, words.morphology.names
    pairs = words.tag.codes.astype(np.int64) * len(features) + words.morphology.codes
    codes, distinct = interned(as_column(pairs))
    names = [
        escape_token(f"{tags[pair // len(features)]}|{features[pair % len(features)]}").rstrip("|")
        for pair in distinct.to_pylist()
    ]
    for first, size, form in words.multiword_tokens:
        escaped = _NOT_IN_A_TOKEN.sub(lambda sign: quote(sign[0]), form)
        names.append(f"{names[codes[first]]}|Token={size}:{escaped}")
        codes[first] = len(names) - 1
    for at in np.flatnonzero(steps).tolist():
        names.append(f"{names[codes[at]]}|Head={steps[at]:+}")
        codes[at] = len(names) - 1
    return Column(codes, names)


def _escaped(forms: Sequence[str]) -> Strings:
    """`escape_token` for each of many words, of which few need it."""
    strings = as_strings(forms)
    is_awkward = pc.match_substring_regex(strings, r"[()\t-\r ]")
    escaped = [escape_token(word) for word in strings.filter(is_awkward).to_pylist()]
    return pc.replace_with_mask(strings, is_awkward, as_strings(escaped))


def depths(head: Ints) -> Ints:
    """The number of arcs between each word and the head of its sentence."""
    head = head.astype(np.int64)
    return _depths(head, _dependents_first(head))


@kernel
def _depths(head: Ints, order: Ints) -> Ints:
    """Each word's depth, given an order in which dependents come before their heads."""
    depth = np.zeros(len(head), np.int64)
    for at in range(len(order) - 1, -1, -1):
        if head[order[at]] != NO_HEAD:
            depth[order[at]] = depth[head[order[at]]] + 1
    return depth


@kernel
def _dependents_first(head: Ints) -> Ints:
    """The words, each before its head. Those in a cycle are left out."""
    waiting, order = np.zeros(len(head), np.int64), np.empty(len(head), np.int64)
    for word in range(len(head)):
        if head[word] != NO_HEAD:
            waiting[head[word]] += 1
    done = 0
    for start in range(len(head)):
        word = start
        while word != NO_HEAD and waiting[word] == 0:
            order[done], waiting[word] = word, -1
            done += 1
            word = head[word]
            if word != NO_HEAD:
                waiting[word] -= 1
    return order[:done]


@kernel
def _projections(head: Ints, order: Ints) -> tuple[Ints, Ints]:
    """The first and last of the unbroken run of each word's descendants that lies around it.

    Two such runs nest or are apart, so they can be brackets. A word outside its head's run is
    thereby lifted to the nearest ancestor whose run holds it.
    """
    size = np.ones(len(head), np.int64)
    for word in order:
        if head[word] != NO_HEAD:
            size[head[word]] += size[word]
    # A word's descendants get the `size[word]` ranks from its own on.
    rank, next_rank, free = np.empty(len(head), np.int64), np.empty(len(head), np.int64), 0
    for at in range(len(order) - 1, -1, -1):
        word = order[at]
        if head[word] == NO_HEAD:
            rank[word] = free
            free += size[word]
        else:
            rank[word] = next_rank[head[word]]
            next_rank[head[word]] += size[word]
        next_rank[word] = rank[word] + 1
    first, last = np.empty(len(head), np.int64), np.empty(len(head), np.int64)
    for word in order:
        left = right = word
        while left > 0 and 0 < rank[left - 1] - rank[word] < size[word]:
            left = first[left - 1]
        while right + 1 < len(head) and 0 < rank[right + 1] - rank[word] < size[word]:
            right = last[right + 1]
        first[word], last[word] = left, right
    return first, last


@kernel
def _preorder(first: Ints, order: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """The index of each word's two nodes: that of its relation, and that of its tag."""
    opened = np.zeros(len(first), np.int64)
    for word in order:
        opened[first[word]] += 1
    leaf, size = np.empty(len(first), np.int64), 0
    for sentence in range(len(bounds) - 1):
        size += 1  # For ROOT.
        for word in range(bounds[sentence], bounds[sentence + 1]):
            leaf[word] = size + opened[word]
            size = leaf[word] + 1
    # Of the brackets that open before one word, the outermost comes first.
    node = np.empty(len(first), np.int64)
    for at in range(len(order) - 1, -1, -1):
        word = order[at]
        node[word] = leaf[first[word]] - opened[first[word]]
        opened[first[word]] -= 1
    return node, leaf
