"""The tasks of `nld compare`: vectors by block of texts, distances by pair of blocks, the tree."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.classify.learning import System
from nld_dask.analyses.classify.learning.weighting import Weighting, fit_weighting
from nld_dask.analyses.compare import comparison as limits
from nld_dask.analyses.compare.comparison import (
    MAIN_MEASURE,
    Clustering,
    CompareSettings,
    Comparison,
)
from nld_dask.analyses.compare.cut import best_cut, firm_cut
from nld_dask.analyses.compare.delta import DELTAS, deltas
from nld_dask.analyses.compare.distances import (
    FEWEST_TO_CENTRE,
    Background,
    Placed,
    Products,
    distances,
)
from nld_dask.analyses.compare.neighbours import NEIGHBOURS, Neighbours, nearest, nearest_of_all
from nld_dask.analyses.compare.shared import shared_features
from nld_dask.analyses.compare.support import FEATURE_BUCKETS, gram_of_feature_bucket, recurrences
from nld_dask.analyses.compare.tree import Tree, map_of, tree_of
from nld_dask.analyses.compare.vectors import (
    Block,
    Parts,
    PassageIndex,
    part_counts,
    parts_of,
    scales_of,
    text_counts,
    vectors_of,
)
from nld_dask.base.arrays import Floats, Ints, Strings, numbers_in
from nld_dask.base.planning import Deferred, reduced, summed
from nld_dask.corpus.counting import Counting, StoredBand, bands_of, count
from nld_dask.corpus.induction import induce_grammars
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.bands import bounds_of, stacked
from nld_dask.features.recipe import FAMILIES, Recipe
from nld_dask.stats.gram import gram
from nld_dask.stats.shuffles import seeded_ranks

_STAGE = "compare"
_DELTA_FAMILY = "delta words"
_RESAMPLES_A_TASK, _FEATURES_EXPLAINED, _FEATURES_A_FAMILY = 10, 1500, 100_000
_WORDS_A_SECOND = 200_000


class ComparisonTables(NamedTuple):
    """The stored results of a comparison. Each is absent if there are too many texts for it."""

    neighbours: Table
    joins: Table | None = None
    places: Table | None = None
    support: Table | None = None
    distances: Table | None = None
    deltas: Table | None = None


class Comparer:
    """Lays out the comparison of a corpus that is cut into passages. No task sees a label."""

    def __init__(
        self,
        graph: Graph,
        corpus: ParsedCorpus,
        recipe: Recipe,
        text: Ints,
        ids: Sequence[str],
        seed: int,
    ) -> None:
        """Plan to count the recipe's families. `text` has each passage's place in `ids`."""
        self._graph, self._corpus, self._ids, self._seed = graph, corpus, ids, seed
        self._call = partial(graph.value, _STAGE)
        self._rows = np.arange(len(text))
        self._families = dict(recipe.features)
        if len(ids) <= limits.MOST_IN_A_TABLE:
            self._families[_DELTA_FAMILY] = FAMILIES["words"]
        grammars = induce_grammars(graph, corpus, recipe, recipe.features, self._rows, seed)
        countings = {
            name: Counting(family, grammars[name].table if name in grammars else None)
            for name, family in self._families.items()
        }
        counted = count(graph, corpus, recipe.function_words, countings.values())
        self._counts = {name: counted[counting] for name, counting in countings.items()}
        self.count_tables = [table for tables in counted.values() for table in tables]
        words = np.maximum(numbers_in(corpus.documents["words"]), 1).astype(float)
        self._passages = PassageIndex(text, words, bounds_of(self._bands([])))
        self._words = self._passages.totals(words)
        self._seconds = float(words.sum()) / _WORDS_A_SECOND

    def compare(self, system: System, settings: CompareSettings) -> ComparisonTables:
        call, size = self._call, len(self._ids)
        features = self._commonest(system.features, system.max_features or _FEATURES_A_FAMILY)
        counts = [call(_counts_of, features, band) for band in self._bands(system.features)]
        sample = np.flatnonzero(seeded_ranks(self._ids, self._seed) < limits.MOST_RESAMPLED)
        parts, part = parts_of(self._passages, sample)
        in_parts = part_counts(call, counts, self._passages, part)
        scales = call(_scales, in_parts, parts, features, system.weights)
        of_parts = call(vectors_of, in_parts, parts.words, scales)
        grams = [
            call(gram_of_feature_bucket, of_parts, bucket, self._seed)
            for bucket in range(FEATURE_BUCKETS)
        ]
        background = call(_background, reduced(call, summed, grams), parts)

        blocks = [
            Block(call(vectors_of, matrix, self._words[texts], scales), texts)
            for matrix, texts in text_counts(call, counts, self._passages)
        ]
        placed = [call(_place, background, of_parts, sample, *block) for block in blocks]
        tiles, found = self._tiles(blocks, placed)
        tables = ComparisonTables(self._table(_neighbour_table, found))
        if size > limits.MOST_IN_A_TREE:
            return tables
        square = call(_assembled, tiles, [len(block.texts) for block in blocks])
        joins, places = self._graph.tables(
            _STAGE, _clustered, square, settings.clusters, folders=[_STAGE] * 2
        )
        tables = tables._replace(joins=joins, places=places)
        if size <= limits.MOST_IN_A_TABLE:
            tables = tables._replace(
                distances=self._table(_distance_table, square),
                deltas=self._deltas(settings.delta_words),
            )
        if FEWEST_TO_CENTRE <= size <= limits.MOST_RESAMPLED and settings.resamples:
            every, inputs = range(settings.resamples), (grams, parts, joins, tables.neighbours)
            recurring = [
                call(_recurrences, *inputs, every[first : first + _RESAMPLES_A_TASK], self._seed)
                for first in every[::_RESAMPLES_A_TASK]
            ]
            support = self._table(_support_table, reduced(call, summed, recurring), len(every))
            tables = tables._replace(support=support)
        return tables

    def explain(self, families: Sequence[str], sets: Sequence[Ints]) -> list[Table]:
        """For each family, the features that each set of texts shares."""
        call, tables = self._call, []
        for family in families:
            features = self._commonest([family], _FEATURES_EXPLAINED)
            counts = [call(_counts_of, features, band) for band in self._bands([family])]
            blocks, names = text_counts(call, counts, self._passages), call(_names, features)
            found = shared_features(call, family, names, blocks, self._words, sets)
            tables.append(self._graph.table("explain", _stored, found, folder=_STAGE))
        return tables

    def _tiles(
        self, blocks: Sequence[Block], placed: Sequence[Deferred[Floats]]
    ) -> tuple[Sequence[Deferred[Floats]], list[Deferred[Neighbours]]]:
        """The distances between each pair of blocks, and each block's nearest neighbours."""
        call, tiles = self._call, []
        found: list[list[Deferred[Neighbours]]] = [[] for _ in blocks]
        for row, column in combinations_with_replacement(range(len(blocks)), 2):
            one, other = blocks[row], blocks[column]
            if row == column:
                tiles.append(call(_distances_within, one.matrix, placed[row]))
            else:
                sides = one.matrix, other.matrix, placed[row], placed[column]
                tiles.append(call(_distances_between, *sides))
                found[column].append(call(_nearest_by_column, tiles[-1], one.texts, other.texts))
            found[row].append(call(nearest, tiles[-1], one.texts, other.texts))
        return tiles, [reduced(call, nearest_of_all, candidates) for candidates in found]

    def _deltas(self, words: int) -> Table:
        features = self._commonest([_DELTA_FAMILY], words)
        counts = [self._call(_word_counts, features, band) for band in self._bands([_DELTA_FAMILY])]
        blocks = text_counts(self._call, counts, self._passages)
        return self._table(_delta_table, [block.matrix for block in blocks])

    def _commonest(self, families: Sequence[str], most: int) -> Deferred[tuple[Weighting, ...]]:
        """A `Weighting` for each family, of which only the features are used."""
        system = System(name=_STAGE, features=(*families,), weighting="binary", max_features=most)
        recipe = Recipe(features={name: self._families[name] for name in families})
        return fit_weighting(self._call, system, recipe, self._bands(families))

    def _bands(self, families: Sequence[str]) -> list[StoredBand]:
        tables = {family: self._counts[family] for family in families}
        return bands_of(self._corpus, tables, self._rows, by_sentence=False)

    def _table(self, function: Callable[..., pa.Table], *arguments: object) -> Table:
        return self._graph.table(_STAGE, function, *arguments, seconds=self._seconds)


def _scales(
    counts: csr_array, parts: Parts, chosen: Sequence[Weighting], weights: dict[str, float]
) -> Floats:
    widths = np.array([len(weighting.features) for weighting in chosen])
    return scales_of(
        counts, parts, widths, [weights.get(weighting.family, 1) for weighting in chosen]
    )


def _background(products: Floats, parts: Parts) -> Background:
    return Background(products.astype(float), parts.owner, parts.means())


def _place(
    background: Background, parts: csr_array, sample: Ints, matrix: csr_array, texts: Ints
) -> Placed:
    squares = matrix.astype(float).power(2).sum(axis=1)
    place = np.where(np.isin(texts, sample), np.searchsorted(sample, texts), -1)
    return background.place(Products(gram(matrix, parts), squares, place))


def _distances_within(matrix: csr_array, placed: Placed) -> Floats:
    tile = np.triu(distances(gram(matrix), placed, placed), 1)
    return tile + tile.T


def _distances_between(one: csr_array, other: csr_array, rows: Placed, columns: Placed) -> Floats:
    return distances(gram(one, other), rows, columns)


def _nearest_by_column(tile: Floats, rows: Ints, columns: Ints) -> Neighbours:
    return nearest(tile.T, columns, rows)


def _assembled(tiles: list[Floats], sizes: Sequence[int]) -> Floats:
    square, stops = np.empty((sum(sizes), sum(sizes)), np.float32), np.cumsum(sizes)
    spans = [slice(stop - size, stop) for stop, size in zip(stops, sizes, strict=True)]
    for tile, (rows, columns) in zip(tiles, combinations_with_replacement(spans, 2), strict=True):
        square[rows, columns], square[columns, rows] = tile, tile.T
    return square


def _neighbour_table(blocks: list[Neighbours]) -> pa.Table:
    texts, found = (np.concatenate(arrays).ravel() for arrays in zip(*blocks, strict=True))
    return pa.table({"text": texts, "distance": found})


def _neighbours_in(stored: Table) -> Neighbours:
    return Neighbours(
        *(numbers_in(column).reshape(-1, NEIGHBOURS) for column in stored.read().columns)
    )


def _clustered(square: Floats, clusters: int | None) -> Iterator[pa.Table]:
    tree = tree_of(square)
    left, right = tree.children.T
    is_made = np.arange(tree.size - 1) < tree.size - (clusters or best_cut(tree, square))
    yield pa.table({"left": left, "right": right, "height": tree.heights, "in_cluster": is_made})
    yield pa.table(dict(zip("xy", map_of(square).T, strict=True)))


def _tree_in(joins: pa.Table) -> Tree:
    left, right, heights = (numbers_in(joins[name]) for name in ("left", "right", "height"))
    return Tree(np.column_stack([left, right]), heights)


def _recurrences(
    grams: list[Floats], parts: Parts, joins: Table, neighbours: Table, resamples: range, seed: int
) -> Floats:
    found = _tree_in(joins.read()), _neighbours_in(neighbours).texts[:, 0]
    return recurrences(grams, parts, *found, resamples, seed)


def _support_table(counts: Floats, resamples: int) -> pa.Table:
    return pa.table({"support": counts / resamples})


def _distance_table(square: Floats) -> pa.Table:
    return pa.table({MAIN_MEASURE: square.ravel()})


def _names(chosen: Sequence[Weighting]) -> Strings:
    return chosen[0].features


def _counts_of(chosen: Sequence[Weighting], band: StoredBand) -> csr_array:
    counts = band.load().counts
    return hstack(
        [counts[weighting.family].aligned(weighting.features).matrix for weighting in chosen], "csr"
    )


def _word_counts(chosen: Sequence[Weighting], band: StoredBand) -> csr_array:
    """The counts of the Deltas' words, and a last column with the count of all words."""
    counts = band.load().counts[_DELTA_FAMILY]
    totals = csr_array(counts.matrix.sum(axis=1)[:, None])
    return hstack([counts.aligned(_names(chosen)).matrix, totals], "csr")


def _delta_table(blocks: list[csr_array]) -> pa.Table:
    counts = stacked(blocks).astype(float)
    found = deltas(counts[:, :-1], counts[:, [-1]].toarray().ravel())
    return pa.table({name: found[name].astype(np.float32).ravel() for name in DELTAS})


def _stored(table: pa.Table) -> pa.Table:
    """The task that puts a value in the store."""
    return table


def read_comparison(
    tables: ComparisonTables, about: pa.Table, settings: CompareSettings
) -> Comparison:
    size, clustering, of_texts, of_joins = len(about), None, None, None
    squares: dict[str, Floats] = {}
    if tables.support:
        of_texts, of_joins = np.split(numbers_in(tables.support.read()[0]), [size])
    if tables.joins and tables.places:
        joins = tables.joins.read()
        points = np.column_stack([numbers_in(column) for column in tables.places.read().columns])
        tree, clusters = _tree_in(joins), size - sum(joins["in_cluster"].to_pylist())
        if clusters == 1 and settings.clusters is None and of_joins is not None:
            clusters = firm_cut(tree, of_joins)
        clustering = Clustering(tree, clusters, points, of_joins)
    for stored in filter(None, (tables.distances, tables.deltas)):
        table = stored.read()
        squares |= {
            name: numbers_in(table[name]).reshape(size, size) for name in table.column_names
        }
    return Comparison(about, _neighbours_in(tables.neighbours), of_texts, clustering, squares)
