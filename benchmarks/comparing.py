"""How well `nld compare` finds authors, what its support is worth, and what a large corpus costs.

    python -m benchmarks.comparing authors CORPUS [OPTION...]
    python -m benchmarks.comparing lengths PARSED.parquet [OPTION...]
    python -m benchmarks.comparing cost CORPUS [OPTION...]

The options are those of `nld compare`. `lengths` takes labelled books as `nld parse` writes them.
"""

import re
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import NLD, command_cost, print_table
from nld_dask.analyses.compare.support import FIRM

LENGTHS = 20, 60, 200, 600


def compare(corpus, out, options):
    cost = command_cost(NLD, "compare", corpus, "--out", out, "--quiet", *options)
    return pd.read_csv(out / "texts.csv", index_col="id").dropna(subset="nearest"), cost


def firm_branches(out):
    """The ids under each branch whose support is firm."""
    unclosed, tree = [[]], (out / "tree.nwk").read_text("utf-8")
    for token in re.findall(r"'(?:[^']|'')*'|:[-\d.]+|\)\d*|\(|[^(),:;\n]+", tree):
        if token == "(":
            unclosed.append([])
        elif token[0] == ")":
            texts = unclosed.pop()
            unclosed[-1] += texts
            if int(token[1:] or 0) >= 100 * FIRM:
                yield texts
        elif token[0] != ":":
            unclosed[-1].append(token[1:-1].replace("''", "'") if token[0] == "'" else token)


def authors(corpus, out, options):
    texts, _ = compare(corpus, out, options)
    scores = pd.read_csv(out / "scores.csv")
    print_table(list(scores), scores.to_numpy().tolist())
    branches, steady = list(firm_branches(out)), texts[texts["nearest_support"] >= FIRM]
    pairs = {
        "alone on a firm branch": {frozenset(it) for it in branches if len(it) == 2},
        "on any firm branch": {frozenset(two) for it in branches for two in combinations(it, 2)},
        "a text and its firm nearest": set(map(frozenset, steady["nearest"].items())),
    }
    same = {
        name: sum(texts["label"][list(it)].nunique() == 1 for it in pairs[name]) for name in pairs
    }
    print_table(["Pairs", "All", "By one author"], [[it, len(pairs[it]), same[it]] for it in pairs])
    print(f"{texts['cluster'].nunique()} clusters, {texts['label'].nunique()} labels")


def lengths(parsed, out, options):
    """Each book is cut to one of `LENGTHS`. Then one book's sentences are dealt at random."""
    sentences = pd.read_parquet(parsed, columns=["id", "label", "text", "tree"])
    books = [book for _, book in sentences.groupby(["label", "id"])]
    cut = [book[100 : 100 + LENGTHS[at % len(LENGTHS)]] for at, book in enumerate(books)]
    sizes = np.tile([5, 15, 50, 150], 10)
    longest = max(books, key=len)
    dealt = longest.sample(sizes.sum(), random_state=0).assign(id=np.repeat(range(40), sizes))
    rows = []
    for name, table in (("books", pd.concat(cut)), ("one book, dealt", dealt)):
        table.astype(str).to_parquet(out.with_suffix(".parquet"))
        texts, _ = compare(out.with_suffix(".parquet"), out, ["--group-column", "", *options])
        size, near = texts["sentences"], texts.loc[texts["nearest"]]
        by_chance = (size.map(size.value_counts()) - 1).sum() / (len(texts) - 1)
        same = [(texts[it] == near[it].to_numpy()).sum() for it in ("label", "sentences")]
        rand = [adjusted_rand_score(texts[it], texts["cluster"]) for it in ("label", "sentences")]
        rows.append([name, len(texts), *same, by_chance, *rand, len(list(firm_branches(out)))])
    nearest = "Nearest: same author", "same length", "by chance"
    print_table(["", "Texts", *nearest, "Rand: author", "length", "Firm branches"], rows)


def cost(corpus, out, options):
    texts, spent = compare(corpus, out, options)
    page = (out / "report.html").stat().st_size / 2**20
    row = [len(texts), spent.wall, spent.cpu, round(spent.megabytes), page]
    print_table(["Texts", "Wall seconds", "CPU seconds", "Peak MB", "Page MB"], [row])


def main(what, corpus, *options):
    with tempfile.TemporaryDirectory() as scratch:
        {it.__name__: it for it in (authors, lengths, cost)}[what](
            corpus, Path(scratch) / "out", options
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
