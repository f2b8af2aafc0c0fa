"""A tree as tagged words and labelled spans: the form that the parser learns and predicts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nld_dask.syntax.trees import NO_WORD, ROOT, Forest, escape_token


class Bracket(NamedTuple):
    start: int
    stop: int
    label: str


class Bracketing(NamedTuple):
    words: Sequence[str]
    tags: Sequence[str]
    brackets: Sequence[Bracket]
    """The phrases under the root, in preorder."""

    def chains(self) -> dict[tuple[int, int], tuple[str, ...]]:
        """The labels of each span, outermost first."""
        chains: dict[tuple[int, int], tuple[str, ...]] = {}
        for start, stop, label in self.brackets:
            chains[start, stop] = (*chains.get((start, stop), ()), label)
        return chains

    def text(self) -> str:
        """The tree on one line, under ROOT."""
        pieces = [f"({t} {escape_token(w)})" for w, t in zip(self.words, self.tags, strict=True)]
        for start, stop, label in reversed(self.brackets):
            pieces[start] = f"({label} {pieces[start]}"
            pieces[stop - 1] += ")"
        return f"({ROOT} {' '.join(pieces)})"


def in_preorder(brackets: Sequence[Bracket]) -> list[Bracket]:
    """Brackets sorted outermost first. Those of one span keep their order."""
    return sorted(brackets, key=lambda bracket: (bracket.start, -bracket.stop))


def shifted(brackets: Sequence[Bracket], by: int) -> list[Bracket]:
    return [Bracket(start + by, stop + by, label) for start, stop, label in brackets]


def bracketings(forest: Forest) -> Iterator[Bracketing]:
    """Each tree of a forest, less its root node."""
    offsets = forest.word_offsets()
    starts, stops = offsets.tolist(), offsets[forest.end].tolist()
    labels = [forest.labels[label] for label in forest.label.tolist()]
    is_tag = (forest.word != NO_WORD).tolist()
    for tree, words in enumerate(forest.tokens()):
        nodes = range(forest.starts[tree], forest.starts[tree + 1])
        first = starts[nodes[0]]
        yield Bracketing(
            words,
            [labels[node] for node in nodes if is_tag[node]],
            [
                Bracket(starts[node] - first, stops[node] - first, labels[node])
                for node in nodes[1:]
                if not is_tag[node]
            ],
        )
