"""Calibration with few candidates of three books each: disjoint sets of the 33 novelists.

    python -m benchmarks.calibration [--parsed FILE.parquet] [--seeds 0 1 ...] [--classifier svm]

A seed deals the novelists into sets, and each set's books into the folds of `grouped-80`. The
features are counted once, so the grammar comes from every second piece, without the labels.
"""

import argparse
import subprocess
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy import DEFAULT, load_job, percent
from benchmarks.timing import DATA, NLD, print_table
from nld_dask.analyses.classify import learning as learn
from nld_dask.base.arrays import offsets_of
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.features.recipe import Recipe
from nld_dask.syntax.trees import from_brackets, function_words

SEEDS = range(3)
"""The method was chosen on other pairings and folds, those of seeds 100 to 107."""


def pieces_of(parsed):
    """The sentences that `nld parse` wrote, each with the id of its piece in the default job."""
    table, pieces = pd.read_parquet(parsed), load_job("default").pieces
    table = table[table.groupby("id").cumcount() < pieces.cap].copy()
    table["group"] = table.group.fillna(table.id)
    texts, size = table.groupby("id"), pieces.sentences
    last = np.maximum(texts.id.transform("size") // size - 1, 0)
    table["id"] += "#" + np.minimum(texts.cumcount() // size, last).astype(str)
    table["words"] = table.text.str.split().str.len()
    return table


def counted(table, grammar_from_every=2):
    """The default job's counts and documents."""
    job, pieces = load_job("default"), table.groupby("id", sort=False)
    documents = pieces.agg(
        label=("label", "first"), unit=("group", "first"), words=("words", "sum")
    )
    forest, starts = from_brackets(table.tree.tolist()), offsets_of(pieces.size().to_numpy())
    trees = ParsedDocuments(forest, starts, table.text.tolist(), function_words())
    counts = {name: job.family(name).count(trees) for name in DEFAULT["features"] if name != "btsg"}
    grammar = job.family("btsg").fit(trees.take(np.arange(0, len(trees), grammar_from_every)))
    return counts | {"btsg": job.family("btsg").transform(trees, grammar)}, documents.reset_index()


def held_out(system, counts, documents, seed):
    """The held-out predictions for some documents, whose index gives their rows in the counts."""
    table = pa.Table.from_pandas(documents[["id", "label", "unit", "words"]])
    counts = {family: occurring(it.rows(documents.index)) for family, it in counts.items()}
    band = Band(counts, np.arange(len(table) + 1))
    recipe = Recipe(features={name: load_job("default").family(name) for name in counts})
    for number, fold in enumerate(
        learn.make_folds("grouped-80", table, learn.Evaluation(), seed)[0]
    ):
        train, test = map(band.take, fold)
        about = table.take(fold.train)
        model = learn.fit_model(now, system, recipe, [train], about, seed, calibrate=True)
        yield learn.held_out_rows(model, test, table.take(fold.test), "grouped-80", number)


def occurring(counts):
    kept = np.unique(counts.matrix.indices)
    return Counts(counts.features.take(kept), counts.matrix[:, kept])


def pooled(system, counts, documents, size, seed, at_random):
    """The held-out predictions of all the disjoint sets of `size` labels that one seed deals."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.unique(documents.label))
    if at_random:
        books = documents.drop_duplicates("unit")
        dealt = dict(zip(books.unit, random.permutation(books.label), strict=True))
        documents = documents.assign(label=documents.unit.map(dealt))
    return pa.concat_tables(
        rows
        for chosen in labels[: len(labels) // size * size].reshape(-1, size)
        for rows in held_out(system, counts, documents[documents.label.isin(chosen)], seed)
    )


def report(system, counts, documents, seeds):
    rows = []
    for at_random in (False, True):
        for size in (2, 3):
            tables = [pooled(system, counts, documents, size, seed, at_random) for seed in seeds]
            every = pa.concat_tables(tables)
            found = every.to_pandas().assign(right=lambda it: it.label == it.predicted)
            rows.append(
                [
                    f"{size}, dealt at random" if at_random else size,
                    percent(found.groupby("label").right.mean().mean()),
                    percent(learn.calibration_error(every)),
                    ", ".join(percent(learn.calibration_error(table)) for table in tables),
                    percent(found.decided.mean()),
                    percent(found.right[found.decided].mean()),
                ]
            )
    print_table(
        ["Candidates", "Balanced", "Calibration error", "By seed", "Decided", "Right"], rows
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parsed", help="novelists.csv from `nld parse`, to spare parsing")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--classifier", default=DEFAULT["classifier"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parsed = arguments.parsed or f"{folder}/novelists.parquet"
        if not arguments.parsed:
            subprocess.run([NLD, "parse", DATA / "novelists.csv", "--out", parsed], check=True)
        system = learn.System(**DEFAULT | {"classifier": arguments.classifier})
        report(system, *counted(pieces_of(parsed)), arguments.seeds)


if __name__ == "__main__":
    main()
