"""How many clusters `nld compare` finds, in corpora with known authors and with no structure.

    python -m benchmarks.cuts NOVELISTS.parquet [--seed 3]

The file is what `nld parse` wrote for `novelists.csv`. Its sentences are counted once, and put
together into many corpora. A corpus with no structure has sentences dealt at random from all books.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.metrics import adjusted_rand_score

import nld_dask
from benchmarks.timing import print_table
from nld_dask.analyses.compare.cut import best_cut, firm_cut
from nld_dask.analyses.compare.distances import Background, distances
from nld_dask.analyses.compare.neighbours import nearest_in
from nld_dask.analyses.compare.support import FEATURE_BUCKETS, gram_of_feature_bucket, recurrences
from nld_dask.analyses.compare.tree import tree_of
from nld_dask.analyses.compare.vectors import Parts, scales_of, vectors_of
from nld_dask.base.arrays import membership, offsets_of
from nld_dask.features.family import ParsedDocuments
from nld_dask.syntax.trees import from_brackets, function_words

AUTHORS = (2, 2, 12), (3, 2, 12), (2, 3, 12), (4, 3, 8), (10, 3, 6), (33, 3, 1)
"""Authors, books by each, and corpora."""
DEALT = ([100] * 4, 20), ([100] * 10, 20), ([5, 15, 50, 150] * 10, 20), ([30] * 300, 2)
"""The sentences of each text, and corpora."""
RESAMPLES, MOST_RESAMPLED = 30, 12


class Sentences:
    def __init__(self, parsed):
        self.table = pd.read_parquet(parsed)
        self.words = self.table.text.str.split().str.len().clip(1).to_numpy()
        forest, starts = from_brackets(self.table.tree.tolist()), np.arange(len(self.table) + 1)
        sentences = ParsedDocuments(forest, starts, self.table.text.tolist(), function_words())
        job = nld_dask.run.load("default", {"out": "unused"})
        system, matrices = job.systems[0], []
        for family in map(job.family, system.features):
            if family.is_induced:
                grammar = family.fit(sentences.take(starts[:-1:4]))
                matrix = family.transform(sentences, grammar).matrix
            else:
                matrix = family.count(sentences).matrix
            matrices.append(matrix[:, matrix.count_nonzero(axis=0) > 1])
        self.counts = hstack(matrices, "csr", np.float32)
        self.widths = np.array([it.shape[1] for it in matrices])
        self.weights = [system.weights.get(name, 1) for name in system.features]

    def clusters(self, texts):
        """Each text is some rows. To save time it has at most eight parts."""
        rows, size = np.concatenate(texts), len(texts)
        each = np.clip([len(it) // 5 for it in texts], 1, np.clip(1000 // size, 1, 8))
        spans = zip(offsets_of(each), each, map(len, texts), strict=False)
        part = np.concatenate([first + np.arange(of) * count // of for first, count, of in spans])
        parts = Parts(np.repeat(range(size), each), np.bincount(part, self.words[rows]))
        counts = csr_array(membership(part) @ self.counts[rows])
        scales = scales_of(counts, parts, self.widths, self.weights)
        vectors = vectors_of(counts, parts.words, scales)
        grams = [gram_of_feature_bucket(vectors, bucket, 0) for bucket in range(FEATURE_BUCKETS)]
        background = Background(sum(grams).astype(float), parts.owner, parts.means())
        square = distances(background.plain, background.placed, background.placed)
        tree = tree_of(square)
        if (count := best_cut(tree, square)) == 1 and size <= MOST_RESAMPLED:
            found = recurrences(grams, parts, tree, nearest_in(square), range(RESAMPLES), 0)
            count = firm_cut(tree, found[size:] / RESAMPLES)
        return tree.clusters(count)


def row(name, found, truth):
    counts = np.array([it.max() + 1 for it in found])
    rand = np.mean([adjusted_rand_score(truth, it) for it in found])
    return [name, len(truth), len(found), int((counts > 1).sum()), np.median(counts), float(rand)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("novelists")
    parser.add_argument("--seed", type=int, default=3, help="the rule was chosen with others")
    arguments = parser.parse_args()
    sentences, random, rows = (
        Sentences(arguments.novelists),
        np.random.default_rng(arguments.seed),
        [],
    )
    by_label = sentences.table.groupby("label")
    books = [[it.index.to_numpy() for _, it in own.groupby("group")] for _, own in by_label]
    for authors, each, corpora in AUTHORS:
        chosen = [random.permutation(len(books))[:authors] for _ in range(corpora)]
        texts = [[book for at in own for book in books[at][:each]] for own in chosen]
        found = list(map(sentences.clusters, texts))
        rows.append(
            row(f"{each} books by each of {authors}", found, np.repeat(range(authors), each))
        )
    for lengths, corpora in DEALT:
        orders = [random.permutation(len(sentences.table)) for _ in range(corpora)]
        found = [sentences.clusters(np.split(it, np.cumsum(lengths))[:-1]) for it in orders]
        rows.append(row("dealt at random", found, [0] * len(lengths)))
    print_table(["Corpus", "Texts", "Corpora", "With clusters", "Median", "Adjusted Rand"], rows)


if __name__ == "__main__":
    main()
