"""Large parsed corpora, sampled from five grammars, each learnt on a fifth of some novelists.

    python -m benchmarks.synthetic NOVELISTS.parquet FOLDER

The input is what `nld parse` wrote. A corpus is named DOCUMENTSxSENTENCES.parquet, and its trees
are distinct even when masked.
"""

import random
import re
import sys
from itertools import accumulate, cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.trees import from_brackets, function_words, mask, productions_of, to_brackets

SHAPES = (10_000, 10), (100_000, 10), (100_000, 1), (1_000_000, 1)
LABELS, TREES_A_ROUND = 5, 1000
FRONTIER = re.compile(r"\((\S+) \)")
MOST_FRAGMENTS = 250


class Author:
    def __init__(self, trees, seed):
        model = BayesianTsg(productions_of(from_brackets(trees)), alpha=100, stop=0.5)
        sample, _ = model.advance(model.first_sample(seed), range(30), seed)
        by_root = {}
        for row in model.grammar(sample).to_pylist():
            root = row["fragment"][1:].partition(" ")[0]
            # Text and frontier labels alternate; reversed, they go straight onto a stack.
            parts = FRONTIER.split(row["fragment"])
            parts = [(part,) if at % 2 else part for at, part in enumerate(parts)][::-1]
            by_root.setdefault(root, []).append((parts, row["count"]))
        rng = random.Random(seed)
        self.draws = {root: _draws(rng, options) for root, options in by_root.items()}

    def tree(self):
        while True:
            pending, text, used = [("ROOT",)], [], 0
            while pending and used < MOST_FRAGMENTS:
                item = pending.pop()
                if type(item) is str:
                    text.append(item)
                else:
                    pending += next(self.draws[item[0]])
                    used += 1
            if not pending:
                return "".join(text)


def _draws(rng, options):
    fragments, counts = zip(*options, strict=True)
    totals = list(accumulate(counts))
    while True:
        yield from rng.choices(fragments, cum_weights=totals, k=1024)


def distinct_trees(authors, count):
    """Trees from each author in turn, a round at a time."""
    seen, trees = set(), []
    for author in islice(cycle(authors), count // TREES_A_ROUND):
        stop = len(trees) + TREES_A_ROUND
        while len(trees) < stop:
            drawn = [author.tree() for _ in range(stop - len(trees) + 50)]
            masked = to_brackets(mask(from_brackets(drawn), function_words())).to_pylist()
            for tree, key in zip(drawn, masked, strict=True):
                if key not in seen and len(trees) < stop:
                    seen.add(key)
                    trees.append(tree)
    return trees


def main():
    table, folder = pq.read_table(sys.argv[1], columns=["label", "tree"]), Path(sys.argv[2])
    names = pc.unique(table["label"]).sort()
    fifths = pc.index_in(table["label"], names).to_numpy() % LABELS
    authors = [Author(table["tree"].filter(fifths == label), label) for label in range(LABELS)]
    trees = distinct_trees(authors, max(documents * size for documents, size in SHAPES))
    folder.mkdir(parents=True, exist_ok=True)
    for documents, size in SHAPES:
        rows = np.arange(documents * size)
        columns = {
            "id": [f"{number:06}" for number in rows // size],
            "label": [f"author {number}" for number in rows // TREES_A_ROUND % LABELS],
            "tree": trees[: len(rows)],
        }
        pq.write_table(pa.table(columns), folder / f"{documents}x{size}.parquet")


if __name__ == "__main__":
    main()
