"""A compiled pattern, and the nodes that it matches."""

from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Flags, Ints
from nld_dask.base.errors import NldError
from nld_dask.syntax.trees.forest import Forest
from nld_dask.syntax.tregex.function_tags import has_function_tags, needing_function_tags
from nld_dask.syntax.tregex.index import ForestIndex, index_of
from nld_dask.syntax.tregex.machine import SymbolTests, matching_nodes
from nld_dask.syntax.tregex.program import compile_pattern
from nld_dask.syntax.tregex.syntax import parse


class MatchedNodes(NamedTuple):
    """Matches in preorder. A word is given by its tag's node, which may so come twice."""

    nodes: Ints
    on_word: Flags


class Pattern:
    """A Tregex pattern. One that cannot be read raises an `NldError` that points at the place.

    Patterns share their work on a forest, so give them all the same `Forest` object.

    >>> from nld_dask.syntax.trees import from_brackets
    >>> forest = from_brackets(["(S (NP (NNS Dogs)) (VP (VBP like) (NP (DT the) (NN park))))"])
    >>> Pattern("NP !< DT").matches(forest).tolist()
    [1]
    """

    def __init__(self, text: str, node: str | None = None) -> None:
        """Given the name of a `node`, each match is given by that node in place of the first."""
        self.text = text
        self.program = compile_pattern(text, parse(text), node)
        self._needing_tags = next(needing_function_tags(self.program.tests), None)

    def __repr__(self) -> str:
        return f"Pattern({self.text!r})"

    def matches(self, forest: Forest) -> Ints:
        """The sorted distinct nodes at which the pattern's first node matches.

        A forest has no nodes for words, so a match on a word is given as the node of its tag.
        """
        nodes = self.find(forest).nodes
        return nodes[np.diff(nodes, prepend=-1) > 0]

    def find(self, forest: Forest) -> MatchedNodes:
        """Every match, where a word and its tag count apart, as they do in Tregex."""
        if self._needing_tags and not has_function_tags(forest):
            raise NldError(
                f"{self._needing_tags[:80]} asks for function tags or traces, which are dropped "
                "when trees are read; write the bare label and its place, as in `NP > S $++ VP` "
                "for a subject"
            )
        index, program = index_of(forest), self.program
        if program.needs_heads:
            index.require_heads()
        tables, sizes = self._tables(index), (program.registers, program.rows, program.reported)
        found = matching_nodes(program.code, index.links, index.starts, tables, *sizes)
        if found is None:
            raise NldError(
                f"the pattern {self.text[:80]!r} would take very long on these trees; give its "
                "named nodes labels, or closer relations than `..`, `,,`, `<<` and `:`"
            )
        if program.reported:
            found.sort()
        return MatchedNodes(index.origin[found], index.links.symbol[found] >= index.label_count)

    def _tables(self, index: ForestIndex) -> SymbolTests:
        program, symbols = self.program, len(index.symbols)
        accepted = np.empty((len(program.tests), symbols), bool)
        for row, test in enumerate(program.tests):
            tags = None if test.parent is None else accepted[test.parent, : index.label_count]
            if not test.may_be_word:
                tags = np.zeros(index.label_count, bool)
            accepted[row] = index.accepted(test.description, tags)
        strings = np.empty((len(program.strings), symbols), np.int32)
        for row, (description, group) in enumerate(program.strings):
            strings[row] = index.strings(description, group)
        return SymbolTests(accepted[program.anchors].max(axis=0), accepted, strings)
