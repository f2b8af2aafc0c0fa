"""What each sentence type and measure of shape means, and sentences that show them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import Flags, Ints
from nld_dask.features.finding.examples import EXAMPLE_CHARACTERS, Example
from nld_dask.features.matches import Excerpt
from nld_dask.features.readings import of_measure
from nld_dask.syntax.measures.sentences import TYPES_II
from nld_dask.syntax.measures.topology import TOPOLOGY, topology
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import from_brackets


class _Plainest(NamedTuple):
    """A made-up sentence of some type, and what real ones as plain as it have in common."""

    sentence: str
    outline: str
    other_type: str
    clauses: int


_TYPES = {
    "simple": _Plainest("The dog slept by the fire.", "NP VP .", "other", 1),
    "complex": _Plainest("The dog slept because it was tired.", "NP VP .", "loose", 2),
    "compound": _Plainest("The dog slept, and the cat watched.", "S , CC S .", "other", 2),
    "complex_compound": _Plainest(
        "The dog slept, and the cat watched until it woke.", "S , CC S .", "other", 3
    ),
    "loose": _Plainest("We left when the rain had stopped.", "NP VP .", "complex", 2),
    "periodic": _Plainest("When the rain had stopped, we left.", "SBAR , NP VP .", "complex", 2),
}
_COUNTED = {
    "leaf_height": "the steps from the top of the tree down to a word, averaged over the words",
    "furcation_height": "the steps from a fork down to its deepest word, averaged over the forks",
    "level_width": "the labels and words in a row of the tree, averaged over the rows",
    "horizontal_imbalance": "the standard deviation of the heights of a fork’s branches, "
    "averaged over the forks",
    "vertical_imbalance": "the standard deviation of the numbers of words in a fork’s branches, "
    "averaged over the forks",
}
WORKED_TREE = (
    "(S (NP (DT The) (NN dog)) (VP (VBD slept) (PP (IN by) (NP (DT the) (NN fire)))) (. .))"
)
_EASY_TOKENS, _CANDIDATES = 16, 200


class Sentences:
    """Chooses examples from a style table's sentences, and none of them twice while it can."""

    def __init__(self, table: pa.Table) -> None:
        self._table, self._length = table, table["length"].to_numpy()
        self._used: Flags = np.zeros(len(table), bool)
        # Speech with its tag is a poor example of anything, and capitals are hard to read.
        self._awkward = ~self._is("voice", "narration") | pc.utf8_is_upper(table["text"]).to_numpy()

    def of_type(self, kind: str, row: Mapping[str, Any] | None = None) -> Example | None:
        """A plain sentence of this type, from anywhere or from a row of the table of labels."""
        made_up, outline, other, clauses = _TYPES[kind]
        scheme, rest = ("type_ii", "type_i") if kind in TYPES_II else ("type_i", "type_ii")
        odd = [~self._is("outline", outline), ~self._is(rest, other)]
        if "C" in self._table.column_names:  # L2SCA counts the clauses of English only.
            odd.append(~self._is("C", clauses))
        tokens = len(made_up.split()) + 4
        found = self._ranked(self._is(scheme, kind) & self._within(row), tokens, *odd)
        return self._example(found[0]) if len(found) else None

    def of_length(self, row: Mapping[str, Any]) -> Example | None:
        """A sentence of about the mean length of a row of the table of labels."""
        found = self._ranked(self._within(row), round(row["length"]))
        return self._example(found[0]) if len(found) else None

    def low_and_high(self, measure: str) -> list[tuple[float, Example]]:
        """Two sentences of much the same length, since every measure of shape grows with length."""
        found = self._ranked(self._within(None), _EASY_TOKENS)[:_CANDIDATES]
        values = self._table[measure].to_numpy()[found]
        # The very ends are often the parser's mistakes.
        order, margin = np.argsort(values, kind="stable"), len(found) // 20
        low, high = order[margin], order[-1 - margin]
        if values[low] == values[high]:
            return []
        return [(values[at], self._example(found[at])) for at in (low, high)]

    def _is(self, column: str, value: str | int) -> Flags:
        flags: Flags = pc.equal(self._table[column], value).fill_null(False).to_numpy()
        return flags

    def _within(self, row: Mapping[str, Any] | None) -> Flags:
        if row is None:
            return np.ones(len(self._table), bool)
        in_label = self._is("label" if row["labelled"] else "document", row["label"])
        return in_label if row["voice"] == "all" else in_label & self._is("voice", row["voice"])

    def _ranked(self, wanted: Flags, tokens: int, *faults: Flags) -> Ints:
        rows = np.flatnonzero(wanted)
        keys = self._used, self._awkward, *faults, abs(self._length - tokens)
        return rows[np.lexsort([key[rows] for key in reversed(keys)])]

    def _example(self, at: int) -> Example:
        self._used[at], row = True, self._table.slice(at, 1).to_pylist()[0]
        excerpt = Excerpt(row["text"], [], "").clipped(EXAMPLE_CHARACTERS)
        return Example(excerpt, row["label"], row["document"], row["sentence"])


def type_key(titles: Mapping[str, str], sentences: Sentences | None) -> list[dict[str, Any]]:
    return [
        {
            "title": title,
            "reading": of_measure(kind).removeprefix("the share of "),
            "made_up": _TYPES[kind].sentence,
            "example": sentences and sentences.of_type(kind),
        }
        for kind, title in titles.items()
    ]


def shape_key(titles: Mapping[str, str], sentences: Sentences | None) -> dict[str, Any]:
    """Each measure with its value in one small tree, which the page draws."""
    worked = topology(from_brackets([WORKED_TREE])).means[:, 0]
    measures = [
        {
            "title": titles[name],
            "reading": of_measure(name),
            "counted": _COUNTED[name],
            "worked": value,
            "examples": sentences.low_and_high(name) if sentences else [],
        }
        for name, value in zip(TOPOLOGY, worked, strict=True)
    ]
    return {"tree": Fragment(WORKED_TREE), "measures": measures}
