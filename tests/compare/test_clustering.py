"""The distances, the tree and its support, on counts drawn from known styles."""

import re
from itertools import compress

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from nld_dask.analyses.compare.cut import best_cut, firm_cut
from nld_dask.analyses.compare.delta import deltas
from nld_dask.analyses.compare.distances import Background, Products, distances
from nld_dask.analyses.compare.neighbours import nearest, nearest_in, nearest_of_all
from nld_dask.analyses.compare.shared import shared_features
from nld_dask.analyses.compare.support import (
    FEATURE_BUCKETS,
    FIRM,
    gram_of_feature_bucket,
    recurrences,
)
from nld_dask.analyses.compare.tree import map_of, newick, tree_of
from nld_dask.analyses.compare.vectors import (
    Block,
    PassageIndex,
    part_counts,
    parts_of,
    scales_of,
    text_counts,
    vectors_of,
)
from nld_dask.base.arrays import as_strings
from nld_dask.base.planning import now

FEATURES = 400


def corpus(authors, lengths, seed=0, apart=0.3):
    """A row for each passage. Text `t` is by `authors[t]`, and has `lengths[t]` passages."""
    random = np.random.default_rng(seed)
    styles = np.exp(apart * random.normal(size=(max(authors) + 1, FEATURES)))
    text = np.repeat(np.arange(len(lengths)), lengths)
    counts = random.poisson(styles[np.array(authors)[text]] * 8 / np.arange(5, FEATURES + 5) ** 0.6)
    words = np.full(len(text), 100.0)
    return csr_array(counts.astype(np.float32)), PassageIndex(text, words, np.array([0, len(text)]))


def compared(rows, passages, sample=None):
    sample = np.arange(passages.text.max() + 1) if sample is None else sample
    parts, part = parts_of(passages, sample)
    counts = part_counts(now, [rows], passages, part)
    scales = scales_of(counts, parts, [FEATURES], [1])
    grams = [
        gram_of_feature_bucket(vectors_of(counts, parts.words, scales), bucket, 0)
        for bucket in range(FEATURE_BUCKETS)
    ]
    background = Background(sum(grams).astype(float), parts.owner, parts.means())
    return (counts, scales), parts, grams, background


def square_of(rows, passages):
    background = compared(rows, passages)[-1]
    return distances(background.plain, background.placed, background.placed)


def support_of(rows, passages):
    _, parts, grams, background = compared(rows, passages)
    square = distances(background.plain, background.placed, background.placed)
    tree = tree_of(square)
    return tree, recurrences(grams, parts, tree, nearest_in(square), range(30), 0)[tree.size :] / 30


def test_authors_are_found_across_lengths():
    authors, lengths = np.repeat(range(5), 4), [3, 6, 30, 100] * 5
    square = square_of(*corpus(authors, lengths))
    tree = tree_of(square)
    assert adjusted_rand_score(authors, tree.clusters(best_cut(tree, square))) == 1


def noisy_table(groups, apart, seed):
    """Distances between points in many dimensions, around a centre for each group."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(len(groups), 600))
    points += apart * random.normal(size=(max(groups) + 1, 600))[groups]
    return squareform(pdist(points, "cosine")).astype(np.float32)


@pytest.mark.parametrize(("groups", "each"), [(2, 4), (10, 3), (40, 3), (5, 120)])
def test_the_cut_finds_few_clusters_or_many(groups, each):
    square = noisy_table(np.repeat(range(groups), each), 0.3 if each > 100 else 0.7, 0)
    assert best_cut(tree_of(square), square) == groups


@pytest.mark.parametrize(("size", "tables"), [(4, 20), (8, 60), (40, 20), (600, 1)])
def test_texts_with_no_structure_are_seldom_cut(size, tables):
    squares = [noisy_table([0] * size, 0, seed) for seed in range(tables)]
    assert np.mean([best_cut(tree_of(square), square) > 1 for square in squares]) <= 0.1


def test_three_texts_are_too_few_to_form_clusters():
    square = noisy_table([0, 0, 1], 0.7, 0)
    assert best_cut(tree_of(square), square) == 1


def test_a_few_texts_are_cut_at_their_firm_branches():
    tree, support = support_of(*corpus([0, 0, 1, 1], [16] * 4, apart=0.5))
    assert adjusted_rand_score([0, 0, 1, 1], tree.clusters(firm_cut(tree, support))) == 1
    assert firm_cut(*support_of(*corpus([0] * 4, [16] * 4))) == 1


def test_texts_of_one_style_do_not_cluster_by_length():
    is_long, alike = np.arange(24) % 2 == 0, []
    for seed in range(6):
        square = square_of(*corpus([0] * 24, np.where(is_long, 60, 2), seed))
        alike += list(is_long[nearest_in(square)] == is_long)
    assert np.mean(alike) == pytest.approx(11 / 23, abs=0.12)


def test_branches_are_firm_between_authors_and_not_by_chance():
    tree, support = support_of(*corpus(np.repeat(range(4), 3), [16] * 12, apart=0.5))
    firm = set(compress(tree.branches()[12:], support >= FIRM))
    assert firm >= {0b111 << first for first in (0, 3, 6, 9)}
    chance = [support_of(*corpus([0] * 12, [16] * 12, seed))[1][:-1] for seed in range(4)]
    assert np.max(chance) < FIRM


def test_texts_of_one_passage_give_a_branch_no_support():
    tree, support = support_of(*corpus([0, 0, 1, 1, 2, 2], [1, 1, 8, 8, 8, 8], apart=1))
    of_branch = dict(zip(tree.branches()[6:], support, strict=True))
    assert np.isnan(of_branch[0b11])
    assert of_branch[0b1100] >= FIRM


def test_texts_outside_the_reference_are_placed_like_those_in_it():
    authors = np.tile(range(4), 12)
    rows, passages = corpus(authors, [8] * 48, apart=0.2)
    (counts, scales), parts, _, background = compared(rows, passages, np.arange(24))
    [block] = text_counts(now, [rows], passages)
    texts = vectors_of(block.matrix, passages.totals(passages.words), scales).toarray()
    plain, place = texts @ texts.T, np.where(block.texts < 24, block.texts, -1)
    with_parts = texts @ vectors_of(counts, parts.words, scales).T
    placed = background.place(Products(with_parts, plain.diagonal(), place))
    square = distances(plain, placed, placed)
    inside = distances(background.plain, background.placed, background.placed)
    assert square[:24, :24] == pytest.approx(inside, abs=1e-3)
    assert (authors[nearest_in(square)] == authors).mean() > 0.9
    assert np.median(square[24:, 24:]) == pytest.approx(np.median(inside), abs=0.03)


def test_bands_do_not_change_a_texts_counts():
    rows, passages = corpus([0, 1, 2], [4, 7, 5])
    scattered = passages._replace(text=np.random.default_rng(0).permutation(passages.text))
    cut = scattered._replace(bounds=np.array([0, 3, 9, 16]))
    [block] = text_counts(now, [rows[:3], rows[3:9], rows[9:]], cut)
    sums = [rows.toarray()[cut.text == text].sum(axis=0) for text in range(3)]
    assert block.matrix.toarray() == pytest.approx(np.array(sums))


@pytest.fixture
def square():
    return squareform(pdist(np.random.default_rng(1).normal(size=(17, 2)))).astype(np.float32)


def test_neighbours_from_tiles_are_those_of_the_whole(square):
    square, texts = square.round(1), np.arange(17)
    tiles = [nearest(square[:, block], texts, block) for block in np.split(texts, [1, 9])[::-1]]
    ranked = np.argsort(square + 99 * np.eye(17), axis=1, kind="stable")[:, :3]
    assert (nearest_of_all(tiles).texts == ranked).all()


def test_cuts_agree_with_scipy(square):
    tree, joins = tree_of(square), linkage(squareform(square), "ward")
    for count in range(2, 17):
        cluster = tree.clusters(count)
        assert adjusted_rand_score(cluster, fcluster(joins, count, "maxclust")) == 1


def test_the_map_gives_back_a_plane(square):
    assert squareform(pdist(map_of(square**2))) == pytest.approx(square, abs=1e-3)


def test_newick_quotes_an_underscore_which_readers_would_take_for_a_space():
    written = newick(tree_of(1 - np.eye(2)), ["Austen_Emma", "b"], None)
    assert written == "('Austen_Emma':0.500000,b:0.500000);\n"


def test_newick_has_the_trees_paths_and_quotes_names(square):
    names = ["O'Brien (1), x:y;", "a b", *(f"text_{at}" for at in range(15))]
    written = newick(tree_of(square), names, np.full(16, 0.97))
    open_, paths = [[]], np.zeros((17, 17))
    for token in re.findall(r"'(?:[^']|'')*'|:[\d.]+|\)\d*|[^(),:;]+|\(", written.strip()):
        if token == "(":
            open_.append([])
        elif token[0] == ")":
            children = open_.pop()
            open_[-1].append([text for child in children for text in child])
        elif token[0] == ":":
            inside = np.isin(range(17), open_[-1][-1])
            paths += float(token[1:]) * (inside[:, None] != inside)
        else:
            open_[-1].append([names.index(token.strip("'").replace("''", "'"))])
    expected = squareform(cophenet(linkage(squareform(square), "ward")))
    assert paths == pytest.approx(expected, abs=1e-4)
    assert written.count(")97:") == 15


def test_the_deltas_follow_their_definitions():
    counts = np.random.default_rng(2).poisson(20, (6, 9)).astype(float)
    tokens = counts.sum(axis=1) + np.arange(6) * 40
    rates = counts / tokens[:, None]
    scores = (rates - rates.mean(axis=0)) / rates.std(axis=0, ddof=1)
    found = deltas(csr_array(counts), tokens)
    assert found["burrows_delta"][1, 4] == pytest.approx(abs(scores[1] - scores[4]).mean())
    assert found["cosine_delta"] == pytest.approx(squareform(pdist(scores, "cosine")))


def test_a_shared_habit_is_one_that_every_member_has():
    counts = np.full((10, 4), 50.0)
    counts[:2] = [[90, 400, 10, 50], [90, 50, 10, 50]]
    blocks = [Block(csr_array(counts[block]), block) for block in np.split(np.arange(10), [1, 6])]
    names = as_strings(["both", "one", "neither", "usual"])
    table = shared_features(now, "family", names, blocks, np.full(10, 2000.0), [np.array([0, 1])])
    columns = ["feature", "direction", "rate", "rate_elsewhere", "agreeing"]
    rows = [tuple(row.values()) for row in table.select(columns).to_pylist()]
    assert rows == [("both", "more", 45, 25, 2), ("neither", "less", 5, 25, 2)]
