"""How often the fragments of any grammar occur in a forest."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import Ints, Strings, as_strings, indices_in
from nld_dask.base.errors import NldError
from nld_dask.base.jit import grown, kernel
from nld_dask.syntax.grammar.chart import Chart, empty_chart, filled
from nld_dask.syntax.grammar.parts import FRONTIER, PartTable, empty_parts, has_room, paired
from nld_dask.syntax.trees import Forest, Productions, from_brackets, productions_of
from nld_dask.syntax.trees.forest import NO_NODE

_PAIRS_A_FRAGMENT = 3


class Matcher:
    """Finds distinct fragments, given in bracket notation, wherever they match."""

    def __init__(self, fragments: Strings | Sequence[str]) -> None:
        self.names = as_strings(fragments)
        self.fragments = from_brackets(self.names)
        is_frontier = self.fragments.is_frontier()
        if is_frontier[self.fragments.starts[:-1]].any():
            raise NldError("a fragment needs a word or a child under its root, as in (NP (DT ))")
        productions = productions_of(self.fragments)
        self._productions = productions.names
        parents, room = self.fragments.parents(), _PAIRS_A_FRAGMENT * len(self.fragments) + 1
        while True:
            # One more production, never used, stands for those that no fragment has.
            self._parts = empty_parts(len(productions.names) + 1, min(room, len(parents) + 1))
            part = np.where(is_frontier, FRONTIER, productions.of_node + 1).astype(np.uint32)
            if _insert(self._parts, part, parents):
                break
            room *= 3
        # Each fragment's column, from 1, stands in place of its uses, so one look-up gives both.
        columns = self._parts.records["uses"]
        columns[part[self.fragments.starts[:-1]]] = np.arange(1, len(self.fragments) + 1)
        if np.count_nonzero(columns) < len(self.fragments):
            raise NldError("a grammar lists the same fragment twice")

    def count(
        self, forest: Forest, starts: Ints, productions: Productions | None = None
    ) -> csr_array:
        """Each fragment's count in each run of trees, from `starts[d]` up to `starts[d + 1]`."""
        bounds, productions = forest.starts[starts], productions or productions_of(forest)
        numbers = indices_in(productions.names, self._productions)
        numbers[numbers < 0] = len(self._productions)
        width, chart = len(self.fragments), empty_chart(productions.largest_tree)
        counts, columns, row_starts = _count(
            self._parts,
            width,
            numbers[productions.of_node],
            forest.parents(),
            forest.end,
            bounds,
            chart,
        )
        if len(columns) < 2**31:
            row_starts = row_starts.astype(np.int32)
        return csr_array((counts.astype(np.float32), columns, row_starts), (len(bounds) - 1, width))


@kernel
def _insert(parts: PartTable, part: Ints, parent: Ints) -> bool:
    """Grow each node's part from its production, in the table. False if that runs out of room."""
    for node in range(len(part) - 1, -1, -1):
        if not has_room(parts, 1):
            return False
        if parent[node] != NO_NODE:
            part[parent[node]] = paired(parts, part[parent[node]], part[node])
    return True


@kernel
def _count(
    parts: PartTable,
    width: int,
    production: Ints,
    parent: Ints,
    end: Ints,
    bounds: Ints,
    chart: Chart,
) -> tuple[Ints, Ints, Ints]:
    """The arrays of a sparse matrix with a row of counts for each run of nodes in `bounds`."""
    tally = np.zeros(width + 1, np.int32)
    root = stop = bounds[0]
    counts, columns = np.empty(64, np.int32), np.empty(64, np.int32)
    row_starts, size = np.zeros(len(bounds), np.int64), 0
    for row in range(len(bounds) - 1):
        if size + width >= len(columns):
            counts, columns = grown(counts, size + width + 1), grown(columns, size + width + 1)
        tally[0] = 1  # Parts that are no fragments are tallied here, and never listed.
        for node in range(bounds[row], bounds[row + 1]):
            if node == stop:
                root, stop = node, int(np.int64(end[node]))
                chart = filled(parts, chart, production, parent, root, stop - root)
            for index in range(chart.nodes[node - root]["first"], chart.nodes[node - root]["stop"]):
                column = np.uint32(parts.records[chart.items[index]["part"]]["uses"])
                columns[size] = column - 1
                size += tally[column] == 0
                tally[column] += 1
        for entry in range(row_starts[row], size):
            counts[entry], tally[columns[entry] + 1] = tally[columns[entry] + 1], 0
        row_starts[row + 1] = size
    return counts[:size], columns[:size], row_starts
