"""From the network's scores to the brackets with the most expected to be right."""

from collections.abc import Mapping, Sequence

import numpy as np

from nld_dask.arrays import Floats
from nld_dask.parser.bracketing import Bracket
from nld_dask.parser.chart import span_probabilities
from nld_dask.parser.encoding import MAX_WORDS

THRESHOLD = 0.4
"""A bracket raises the expected F1 when its probability is above half of that F1."""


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
        columns = gains.max(1), starts, stops, gains.argmax(1)
        candidates = sorted(
            zip(*(column.tolist() for column in columns), strict=True), reverse=True
        )

        chosen: list[tuple[int, int, int]] = []
        for gain, start, stop, chain in candidates:
            if stop - start == size - 1 or (gain > 0 and not _crosses(start, stop, chosen)):
                chosen.append((start, stop, chain))
        chosen.sort(key=lambda span: (span[0], -span[1]))
        return [Bracket(a, b, label) for a, b, chain in chosen for label in self._chains[chain]]


def _crosses(start: int, stop: int, spans: Sequence[tuple[int, int, int]]) -> bool:
    return stop - start > 1 and any(
        a < start < b < stop or start < a < stop < b for a, b, _ in spans
    )
