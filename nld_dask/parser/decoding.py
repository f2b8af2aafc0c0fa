"""From the network's scores to the brackets that are more likely than not.

Each span's probability comes from a conditional random field over n-ary trees.
A tree's score is the sum of its phrases' scores, as in Zhang, Zhou and Li (2020), "Fast and
Accurate Neural CRF Constituency Parsing", but trees are not binarised: each has one derivation.

    child    -> a word | a phrase
    phrase   -> a word | several
    several  -> child children
    children -> child | several
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nld_dask.base.arrays import Floats
from nld_dask.base.jit import helper, kernel
from nld_dask.parser.bracketing import Bracket, in_preorder
from nld_dask.parser.encoding import MAX_WORDS

# Terms this small change no digit that matters, and skipping them saves most calls of `exp`.
_NEGLIGIBLE_LOG = -18.0
_NEGLIGIBLE = 1e-8

THRESHOLD = 0.501
"""Two crossing spans cannot both be likelier than a half. The 0.001 allows for rounding."""


@helper
def _softplus(score: float) -> float:
    return max(score, 0.0) + math.log1p(math.exp(-abs(score)))


@helper
def _sum_over_splits(child: Floats, children: Floats, start: int, stop: int) -> float:
    best = -math.inf
    for split in range(start + 1, stop):
        best = max(best, child[start, split] + children[stop, split])
    total = 0.0
    for split in range(start + 1, stop):
        term = child[start, split] + children[stop, split] - best
        if term > _NEGLIGIBLE_LOG:
            total += math.exp(term)
    return best + math.log(total)


@kernel
def span_probabilities(scores: Floats, probabilities: Floats) -> float:
    """Fill in the chance that each `[start, stop]` is a phrase; return the log of the partition.

    The whole sentence is always a phrase. `children` is indexed `[stop, start]`, so that the
    loop over splits reads both tables along a row.
    """
    size = len(scores)
    length = size - 1
    tables = np.zeros((5, size, size))
    child, children, several = tables[0], tables[1], tables[2]
    for width in range(1, size):
        for start in range(size - width):
            stop = start + width
            score = float(scores[start, stop])
            if width > 1:
                several[start, stop] = _sum_over_splits(child, children, start, stop)
            children[stop, start] = several[start, stop] + _softplus(score)
            child[start, stop] = several[start, stop] + score if width > 1 else _softplus(score)

    as_child, as_children = tables[3], tables[4]
    as_child[0, length] = 1.0
    for width in range(length, 0, -1):
        for start in range(size - width):
            stop = start + width
            used = as_child[start, stop] + as_children[stop, start]
            certain = as_child[start, stop] if width > 1 or length == 1 else 0.0
            chance = 1.0 / (1.0 + math.exp(-float(scores[start, stop])))
            probabilities[start, stop] = certain + (used - certain) * chance
            if used < _NEGLIGIBLE:
                continue
            for split in range(start + 1, stop):
                term = child[start, split] + children[stop, split] - several[start, stop]
                if term > _NEGLIGIBLE_LOG:
                    share = used * math.exp(term)
                    as_child[start, split] += share
                    as_children[stop, split] += share
    return float(several[0, length] + scores[0, length])


class Decoder:
    def __init__(self, chains: Sequence[Sequence[str]], labeller: Mapping[str, Floats]) -> None:
        self._chains = chains
        self._weights, self._biases = labeller["weights"], labeller["biases"]
        gaps = np.arange(MAX_WORDS + 1)
        widths = (gaps - gaps[:, None]).clip(0, len(labeller["span_widths"]) - 1)
        self._span_widths = labeller["span_widths"][widths]
        self._label_widths = labeller["label_widths"][widths[0]]
        shared = [[len({*one} & {*other}) for other in chains] for one in chains]
        self._shared_labels = np.array(shared, np.float32)
        self._costs = THRESHOLD * self._shared_labels.diagonal()

    def brackets(self, spans: Floats, label_starts: Floats, label_stops: Floats) -> list[Bracket]:
        """The phrases of a sentence in preorder. The first covers all of it."""
        size = len(spans)
        chances = np.zeros((size, size), np.float32)
        span_probabilities(spans + self._span_widths[:size, :size], chances)
        starts, stops = np.nonzero(chances > THRESHOLD)
        hidden = label_starts[starts] + label_stops[stops] + self._label_widths[stops - starts]
        scores = np.maximum(hidden, 0) @ self._weights + self._biases
        labels = np.exp(scores - scores.max(1, keepdims=True))
        labels *= (chances[starts, stops] / labels.sum(1))[:, None]
        gains = labels @ self._shared_labels - self._costs
        kept = (gains.max(1) > 0) | (stops - starts == size - 1)
        columns = starts[kept], stops[kept], gains.argmax(1)[kept]
        chosen = zip(*(column.tolist() for column in columns), strict=True)
        return in_preorder(
            [Bracket(a, b, label) for a, b, chain in chosen for label in self._chains[chain]]
        )
