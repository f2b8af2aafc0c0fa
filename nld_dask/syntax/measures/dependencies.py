"""The usual measures of dependency trees: distance, depth, direction and the shares of relations.

Punctuation is left out: it has no arc here, and it takes up no distance.
"""

import numpy as np

from nld_dask.base.arrays import Flags, Floats, Ints, run_of_each
from nld_dask.syntax.trees.dependencies import NO_HEAD, depths, words_in
from nld_dask.syntax.trees.forest import Forest
from nld_dask.syntax.trees.universal import RELATIONS, TOP

TREE_DEPTH = "tree_depth"
SHAPES = ("dependency_distance", "dependency_depth", TREE_DEPTH, "head_first")
OTHER = "other"
SHARED_OUT = (*(name for name in RELATIONS if name not in (TOP, "punct")), OTHER)
RELATION_SHARES = tuple(f"relation_{name}" for name in SHARED_OUT)
DEPENDENCY_MEASURES = (*SHAPES, *RELATION_SHARES)
OVER_ARCS = tuple(name for name in DEPENDENCY_MEASURES if name != TREE_DEPTH)
ARCS = "arcs"
"""The number of a sentence's arcs. In a text's or a label's mean, each arc counts once."""


def dependency_measures(forest: Forest) -> dict[str, Floats]:
    """Each sentence's number of arcs, its depth, and means and shares over its arcs, or else 0."""
    words, count = words_in(forest), len(forest)
    is_word = np.array([tag != "PUNCT" for tag in words.tag.names], bool)[words.tag.codes]
    place, dependents = np.cumsum(is_word), np.flatnonzero(is_word & (words.head != NO_HEAD))
    sentence = run_of_each(words.bounds)[dependents]
    head, depth = words.head[dependents], depths(words.head)[dependents]
    arcs = np.bincount(sentence, minlength=count).astype(np.float64)
    deepest = np.zeros(count)
    np.maximum.at(deepest, sentence, depth)

    def mean(values: Ints | Flags) -> Floats:
        return np.bincount(sentence, values, count) / np.maximum(arcs, 1)

    distance = np.maximum(abs(place[dependents] - place[head]), 1)
    shapes = mean(distance), mean(depth), deepest, mean(head < dependents)
    plain = [name.partition(":")[0] for name in words.relation.names]
    kinds = np.array(
        [SHARED_OUT.index(name if name in SHARED_OUT else OTHER) for name in plain], int
    )
    cells = sentence.astype(np.int64) * len(SHARED_OUT) + kinds[words.relation.codes[dependents]]
    counts = np.bincount(cells, minlength=count * len(SHARED_OUT)).reshape(count, len(SHARED_OUT))
    shares = counts.T / np.maximum(arcs, 1)
    return {ARCS: arcs, **dict(zip(DEPENDENCY_MEASURES, [*shapes, *shares], strict=True))}
