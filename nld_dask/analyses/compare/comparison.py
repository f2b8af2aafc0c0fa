"""A finished comparison, its settings, and the tables that users get from it."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from nld_dask.analyses.compare.neighbours import NEIGHBOURS, Neighbours, nearest_in
from nld_dask.analyses.compare.support import FIRM
from nld_dask.analyses.compare.tree import Tree, tree_of
from nld_dask.base.arrays import Floats, Ints, as_strings
from nld_dask.base.settings import Option, Settings

MOST_RESAMPLED, MOST_IN_A_TABLE, MOST_IN_A_TREE, MOST_TEXTS = 1000, 2000, 10_000, 100_000
"""The most texts that get support; tables of distances; a tree and a map; anything at all."""
MAIN_MEASURE = "nld"
"""The name of the distance in `distances.py`, beside those of the Deltas."""


def _sets(values: Sequence[str]) -> list[list[str]]:
    """The ids in each `--why`. It is read as CSV, so an id in double quotes may hold a comma."""
    return list(csv.reader((" ".join(ids.splitlines()) for ids in values), skipinitialspace=True))


class CompareSettings(Settings):
    """A job's `[compare]` table."""

    by: Annotated[
        Literal["text", "group"],
        Option(
            "Compare each text, or each group's texts as one: a book's chapters, a writer's essays."
        ),
    ] = "text"
    clusters: Annotated[
        PositiveInt | None, Option("Cut the tree into N clusters; by default as many as stand out.")
    ] = None
    resamples: Annotated[
        int, Field(ge=0, le=10_000), Option("Resamples for the branches' support; 100 by default.")
    ] = 100
    delta_words: Annotated[
        int,
        Field(ge=1, le=5000),
        Option("The commonest words that the Deltas use; 1,000 by default."),
    ] = 1000
    why: Annotated[
        tuple[tuple[str, ...], ...],
        Option(
            "Also say what these texts have in common; repeat for more sets.", "ID,ID", parse=_sets
        ),
    ] = ()


@dataclass(frozen=True, eq=False)
class Clustering:
    tree: Tree
    count: int
    """The number of clusters that the tree is cut into."""
    points: Floats
    support: Floats | None
    """For each join, the share of the resamples in which a branch had just its texts."""

    @cached_property
    def tops(self) -> list[int]:
        return self.tree.tops(self.count)

    @cached_property
    def cluster(self) -> Ints:
        return self.tree.clusters(self.count)

    def support_of(self, node: int) -> float | None:
        """A branch's support, if known. A branch of one text, or of all, is in every tree."""
        if self.support is None or not self.tree.size <= node < 2 * self.tree.size - 2:
            return None
        return support_or_none(self.support[node - self.tree.size])

    def firm_branches(self) -> list[int]:
        """The outermost firm branches, steadiest first.

        A branch with over half of the texts is passed over, since it only sets the others apart.
        """
        tree, found = self.tree, []
        sizes, pending = tree.totals([1] * tree.size), [2 * tree.size - 2]
        while pending:
            node = pending.pop()
            if 2 * sizes[node] <= tree.size and (self.support_of(node) or 0) >= FIRM:
                found.append(node)
            elif node >= tree.size:
                pending += tree.children[node - tree.size].tolist()
        return sorted(found, key=lambda node: (-(self.support_of(node) or 0), node))


@dataclass(frozen=True, eq=False)
class Comparison:
    about: pa.Table
    """Each text's `id`, `label`, `group`, `sentences` and `words`."""
    neighbours: Neighbours
    nearest_support: Floats | None
    clustering: Clustering | None
    squares: Mapping[str, Floats]
    """The table of distances of each measure, unless there are too many texts."""

    @cached_property
    def ids(self) -> list[str]:
        return list(self.about["id"].to_pylist())

    @cached_property
    def labels(self) -> list[str | None]:
        return list(self.about["label"].to_pylist())

    @cached_property
    def nearest(self) -> dict[str, Ints]:
        """Each text's nearest, by each measure."""
        others = {
            name: nearest_in(square)
            for name, square in self.squares.items()
            if name != MAIN_MEASURE
        }
        return {MAIN_MEASURE: self.neighbours.texts[:, 0]} | others

    def text_table(self) -> pa.Table:
        ids, clustering = self.about["id"], self.clustering
        columns = {
            "id": ids,
            "nearest": ids.take(self.nearest[MAIN_MEASURE]),
            "distance": _rounded(self.neighbours.distances[:, 0]),
            "cluster": pa.nulls(len(ids), pa.int64()),
        }
        if self.nearest_support is not None:
            columns["nearest_support"] = pa.array(_rounded(self.nearest_support), from_pandas=True)
        if clustering is not None:
            x, y = _rounded(clustering.points).T
            columns |= {"cluster": clustering.cluster + 1, "x": x, "y": y}
        columns |= {name: self.about[name] for name in ("label", "group", "sentences", "words")}
        for measure, nearest in self.nearest.items():
            if measure != MAIN_MEASURE:
                columns[f"nearest_by_{measure}"] = ids.take(nearest)
        return pa.table(columns)

    def distance_table(self, measure: str) -> pa.Table:
        columns = [self.about["id"], *map(pa.array, _rounded(self.squares[measure]))]
        return pa.table(columns, ["id", *self.ids])

    def edge_table(self) -> pa.Table:
        """The edges to neighbours, under Gephi's headers. As in stylo, nearer ones weigh more."""
        source, rank = np.nonzero(np.isfinite(self.neighbours.distances))
        return pa.table(
            {
                "Source": self.about["id"].take(source),
                "Target": self.about["id"].take(self.neighbours.texts[source, rank]),
                "Weight": NEIGHBOURS - rank,
                "rank": rank + 1,
                "distance": _rounded(self.neighbours.distances[source, rank]),
            }
        )

    def cluster_table(self) -> pa.Table | None:
        if (clustering := self.clustering) is None:
            return None
        rows = []
        for number, node in enumerate(clustering.tops, 1):
            texts = sorted(clustering.tree.below(node))
            label, count = self.commonest_label(texts)
            rows.append((number, len(texts), clustering.support_of(node), label, count))
        names = "cluster", "texts", "support", "commonest_label", "with_that_label"
        return pa.table(list(map(list, zip(*rows, strict=True))), names)

    def commonest_label(self, texts: Sequence[int]) -> tuple[str | None, int]:
        counts = Counter(filter(None, (self.labels[text] for text in texts)))
        return counts.most_common(1)[0] if counts else (None, 0)

    def score_table(self) -> pa.Table | None:
        """How well each measure agrees with the labels, if two texts share one and two differ."""
        sizes = Counter(filter(None, self.labels))
        if len(sizes) < 2 or max(sizes.values()) < 2:
            return None
        rows = [self._scores(measure, sizes) for measure in self.nearest]
        return pa.Table.from_pylist(rows)

    def _scores(self, measure: str, sizes: Counter[str]) -> dict[str, Any]:
        from sklearn.metrics import adjusted_rand_score

        labels, nearest = self.labels, self.nearest[measure]
        labelled = [text for text, label in enumerate(labels) if label]
        fellows = np.array([sizes[label] - 1 if label else 0 for label in labels])
        # A text cannot be scored if no other has its label, or if its nearest has none.
        scored = [text for text in labelled if fellows[text] and labels[nearest[text]]]

        def rand(cluster: Ints) -> float:
            found = adjusted_rand_score([labels[text] for text in labelled], cluster[labelled])
            return round(float(found), 4)

        clustering = self.clustering if measure == MAIN_MEASURE else None
        tree = clustering.tree if clustering else None
        if measure != MAIN_MEASURE:
            tree = tree_of(self.squares[measure])
        return {
            "measure": measure,
            "scored": len(scored),
            "nearest_has_label": sum(labels[nearest[text]] == labels[text] for text in scored),
            "by_chance": round(float(fellows[scored].sum()) / (len(labelled) - 1), 2),
            "adjusted_rand": clustering and rand(clustering.cluster),
            "adjusted_rand_cut_by_labels": tree and rand(tree.clusters(len(sizes))),
        }


@dataclass(frozen=True)
class TextSet:
    """Texts whose shared features are wanted."""

    kind: Literal["asked", "cluster", "pair"]
    number: int
    texts: tuple[int, ...]


def sets_to_explain(comparison: Comparison, asked: Sequence[Sequence[int]]) -> list[TextSet]:
    """The sets asked for, the largest clusters and, in a small corpus, each nearest pair."""
    sets = [TextSet("asked", at, tuple(sorted(texts))) for at, texts in enumerate(asked, 1)]
    size = len(comparison.ids)
    if (clustering := comparison.clustering) is not None:
        members = [sorted(clustering.tree.below(node)) for node in clustering.tops]
        largest = sorted(range(len(members)), key=lambda at: -len(members[at]))[:MOST_RESAMPLED]
        sets += [TextSet("cluster", at + 1, tuple(members[at])) for at in sorted(largest)]
    if size <= MOST_RESAMPLED:
        pairs = sorted(
            {tuple(sorted(pair)) for pair in enumerate(comparison.nearest[MAIN_MEASURE])}
        )
        sets += [TextSet("pair", at, tuple(map(int, pair))) for at, pair in enumerate(pairs, 1)]
    return [text_set for text_set in sets if len(text_set.texts) < size]


def shared_table(
    comparison: Comparison, sets: Sequence[TextSet], shared: pa.Table, descriptions: Sequence[str]
) -> pa.Table:
    """The shared features, under the names of their sets."""
    set_of_row = [sets[at] for at in shared["set"].to_pylist()]
    named = [
        ""
        if text_set.kind == "cluster"
        else " | ".join(comparison.ids[text] for text in text_set.texts)
        for text_set in set_of_row
    ]
    columns = {
        "kind": as_strings([text_set.kind for text_set in set_of_row]),
        "number": pa.array([text_set.number for text_set in set_of_row], pa.int64()),
        "ids": as_strings(named),
        "texts": pa.array([len(text_set.texts) for text_set in set_of_row], pa.int64()),
        **{name: shared[name] for name in ("family", "feature")},
        "reading": as_strings(descriptions),
        "direction": shared["direction"],
        **{name: _rounded(shared[name].to_numpy()) for name in ("rate", "rate_elsewhere")},
        **{name: shared[name] for name in ("agreeing", "strength")},
    }
    return pa.table(columns)


def support_or_none(support: float) -> float | None:
    """A support as a table or a page takes it. It is NaN for texts too short to resample."""
    return None if np.isnan(support) else float(support)


def _rounded(values: Floats) -> Floats:
    """To five decimals, which the order of sums cannot change, and with no negative zero."""
    return np.asarray(np.round(values.astype(float), 5) + 0.0)
