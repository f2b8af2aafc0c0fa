"""Large parsed corpora, sampled from a grammar learnt on each author's novels."""

import random
import re
from itertools import accumulate, cycle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.trees import from_brackets, function_words, mask, productions_of, to_brackets

SENTENCES_A_DOCUMENT = 10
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


def write_corpora(novels, folder, sizes):
    """For each size, `N.parquet` (labelled documents) and `N.mrg` (the same trees, masked).

    The trees are distinct even when masked. `novels` is what `nld parse` wrote.
    """
    table = pq.read_table(novels, columns=["label", "tree"])
    labels = sorted(set(table["label"].to_pylist()))
    authors = [
        Author(table.filter(pc.equal(table["label"], label))["tree"], seed)
        for seed, label in enumerate(labels)
    ]
    seen, trees, owners, per_round = {}, [], [], 100 * SENTENCES_A_DOCUMENT
    for owner in cycle(range(len(labels))):
        if len(trees) >= max(sizes):
            break
        stop = len(trees) + per_round
        while len(trees) < stop:
            drawn = [authors[owner].tree() for _ in range(per_round * 3 // 2)]
            masked = to_brackets(mask(from_brackets(drawn), function_words())).to_pylist()
            for tree, key in zip(drawn, masked, strict=True):
                if key not in seen and len(trees) < stop:
                    seen[key] = None
                    trees.append(tree)
        owners += [labels[owner]] * per_round
    masked = list(seen)
    for size in sizes:
        (folder / f"{size}.mrg").write_text("\n".join(masked[:size]) + "\n", "utf-8")
        ids = [f"{number:06}" for number in np.arange(size) // SENTENCES_A_DOCUMENT]
        columns = {"id": ids, "label": owners[:size], "tree": trees[:size]}
        pq.write_table(pa.table(columns), folder / f"{size}.parquet")
