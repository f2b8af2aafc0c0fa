"""From the network's scores to the brackets that are more likely than not."""

from collections.abc import Mapping, Sequence

import numpy as np

from nld_dask.arrays import Floats
from nld_dask.parser.bracketing import Bracket, in_preorder
from nld_dask.parser.chart import span_probabilities
from nld_dask.parser.encoding import MAX_WORDS

THRESHOLD = 0.501
"""Two crossing spans cannot both be likelier than a half. The rest is a margin for rounding."""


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
