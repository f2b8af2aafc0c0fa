"""How many outsiders' passages are decided, and how many of the candidates' own.

    python -m benchmarks.outsiders NOVELS.parquet NOVELISTS.parquet [--choices 30] [--seed 1]

The two files are what `nld parse` wrote for `novels` and `novelists.csv`. The features are counted
once, with a grammar from a tenth of the pieces of both, without their labels.
"""

import argparse

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy import DEFAULT, load_job, percent
from benchmarks.calibration import counted, occurring, pieces_of
from benchmarks.timing import print_table
from nld_dask.analyses.classify import learning as learn
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.recipe import Recipe

SHARED = ("Dickens", "Hardy", "Lytton")
"""The novelists of `novelists.csv` who are among the five of `novels`, and so no outsiders."""


def band_of(counts, documents):
    """The counts of some documents, whose index gives their rows."""
    own = {family: occurring(it.rows(documents.index)) for family, it in counts.items()}
    return Band(own, np.arange(len(documents) + 1))


def trained(counts, documents, reference):
    """A model of some documents, with others as a reference."""
    both = pd.concat([documents, reference.assign(unit=reference.label, label=None)])
    recipe = Recipe(features={name: load_job("default").family(name) for name in counts})
    about = pa.Table.from_pandas(both[["label", "unit", "words"]])
    bands = [band_of(counts, both)]
    return learn.fit_model(now, learn.System(**DEFAULT), recipe, bands, about, calibrate=True)


def trial(counts, candidates, others, book, random):
    """The verdicts of two models, which lack one book by each candidate."""
    numbers = candidates.groupby("label").unit.transform(lambda it: pd.factorize(it)[0])
    train, own = candidates[numbers != book], candidates[numbers == book]
    is_reference = others.label.isin(random.permutation(np.unique(others.label))[:15])
    for name, reference in (("no reference", others[:0]), ("15 others", others[is_reference])):
        model = trained(counts, train, reference)
        texts = pd.concat([own, others.drop(reference.index)])
        band = band_of(counts, texts)
        for question, closed_set in ((name, False), ("closed set", True))[: 2 - model.knows_none]:
            found = learn.predict(
                model, band, list(texts.id), texts.words.to_numpy(), closed_set=closed_set
            ).to_pandas()
            yield found.assign(
                truth=texts.label.to_numpy(), own=found.index < len(own), by=question
            )


def report(name, trials):
    rows = []
    found = pd.concat(it.assign(trial=at) for at, own in enumerate(trials) for it in own)
    for question, part in found.groupby("by", sort=False):
        own, others = part[part.own], part[~part.own]
        shares = others.groupby("trial").decided.mean()
        right = (own.label == own.truth)[own.decided].mean()
        none = [(it.reason == "none of these").mean() for it in (others, own)]
        figures = others.decided.mean(), shares.max(), own.decided.mean(), right, *none
        rows.append([name, question, *map(percent, figures)])
    return rows


def measure(counts, documents, choices, seed):
    random = np.random.default_rng(seed)
    novels, novelists = documents[documents.corpus == 0], documents[documents.corpus == 1]
    others = novelists[~novelists.label.isin(SHARED)]
    rows = report("novels", (trial(counts, novels, others, book, random) for book in range(5)))
    fives = [
        novelists.label.isin(random.permutation(np.unique(novelists.label))[:5])
        for _ in range(choices)
    ]
    trials = (
        trial(counts, novelists[five], novelists[~five], at % 3, random)
        for at, five in enumerate(fives)
    )
    rows += report("five of novelists.csv", trials)
    header = ["Candidates", "Outsiders from", "Outsiders decided", "Worst model", "Own decided"]
    print_table([*header, "Right", "Outsiders called none", "Own called none"], rows)


def both_counted(*parsed):
    tables = [pieces_of(path).assign(corpus=at) for at, path in enumerate(parsed)]
    table = pd.concat(tables, ignore_index=True)
    counts, documents = counted(table, grammar_from_every=10)
    return counts, documents.assign(corpus=table.drop_duplicates("id").corpus.to_numpy())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("novels")
    parser.add_argument("novelists")
    parser.add_argument("--choices", type=int, default=30, help="sets of five novelists")
    parser.add_argument("--seed", type=int, default=1, help="the method was chosen with seed 0")
    arguments = parser.parse_args()
    measure(*both_counted(arguments.novels, arguments.novelists), arguments.choices, arguments.seed)


if __name__ == "__main__":
    main()
