"""How well `nld predict --segments` finds the joins in splices of held-out books.

    nld parse novels --max-sentences 3000 --out NOVELS.parquet
    nld parse novelists.csv --out NOVELISTS.parquet
    python -m benchmarks.segments NOVELS.parquet NOVELISTS.parquet [--splices 12] [--books 3 4]

Each model lacks one book by each of the five novelists. It reads those books unspliced, and splices
of four stretches from them, of 100 to 1,000 sentences each. With and without a reference of 15
other novelists, it also reads splices whose middle stretch is by a stranger to both.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import nld_dask
from benchmarks.timing import print_table
from nld_dask.base.names import NONE_OF_THESE

IN_BOTH = ("Dickens", "Hardy", "Lytton")
"""The novelists of `novelists.csv` who are among the five of `novels`, and so no strangers."""


def saved(table, path):
    table.to_parquet(path)
    return str(path)


def segmented(model, texts, folder):
    """The stretches of each text, which is a table of sentences."""
    numbered = [
        text[["text", "tree", "parser"]].assign(id=f"{at:03}", sentence=range(1, len(text) + 1))
        for at, text in enumerate(texts)
    ]
    corpus = saved(pd.concat(numbered), folder / "texts.parquet")
    found = nld_dask.predict(model, corpus, segments=True, workers=1)
    return [stretches for _, stretches in found.groupby("id")]


def stretch_of(book, random):
    length = min(random.integers(100, 1001), len(book))
    return book[(first := random.integers(len(book) - length + 1)) : first + length]


def scores_of(found, parts):
    """Each true join's distance from the nearest boundary, and how the rest came out."""
    sentences, joins = pd.concat(parts), np.cumsum(list(map(len, parts)))[:-1, None]
    starts = np.cumsum(sentences.text.str.len().to_numpy())
    first, low, high = (
        np.searchsorted(starts, found[name], "right")
        for name in ("start", "start_low", "start_high")
    )
    assert (first + 1 == found.first_sentence).all()
    sizes, truth = found.last_sentence - first, sentences.label.to_numpy()
    labels, decided = np.repeat(found.label, sizes), np.repeat(found.decided, sizes)
    return {
        "errors": abs(first - joins).min(axis=1),
        "held": ((low[1:] <= joins) & (joins <= high[1:])).any(axis=1),
        "widths": (high - low)[1:],
        "right": labels == truth,
        "strangers": (decided & (labels != NONE_OF_THESE))[truth == NONE_OF_THESE],
    }


def row_of(name, trials):
    every = {key: np.concatenate([trial[key] for trial in trials]) for key in trials[0]}
    errors, widths = every["errors"], every["widths"]
    shares = [f"{every[key].mean():.1%}" if len(every[key]) else "" for key in list(every)[-2:]]
    found = len(widths), every["held"].sum(), np.median(errors), np.median(widths)
    return [name, len(errors), *found, *shares]


def measure(novels, novelists, arguments, folder):
    random, trials, wholes = np.random.default_rng(arguments.seed), defaultdict(list), []
    others = [rows for label, rows in novelists.groupby("label") if label not in IN_BOTH]
    reference = saved(pd.concat(others[::2]), folder / "reference.parquet")
    strangers = [rows.assign(label=NONE_OF_THESE) for rows in others[1::2]]
    book_number = novels.groupby("label").id.transform(lambda ids: pd.factorize(ids)[0])
    plain, referenced = str(folder / "plain"), str(folder / "referenced")
    for number in arguments.books:
        training = saved(novels[book_number != number], folder / "training.parquet")
        for model, settings in ((plain, {}), (referenced, {"reference": reference})):
            nld_dask.train(training, out=model, store=str(folder / "store"), workers=1, **settings)
        books = [book for _, book in novels[book_number == number].groupby("id")]
        wholes += segmented(plain, books, folder)
        fours, threes = [], []
        for _ in range(arguments.splices):
            parts = [stretch_of(books[at], random) for at in random.permutation(len(books))[:4]]
            stranger = stretch_of(strangers[random.integers(len(strangers))], random)
            fours.append(parts)
            threes.append([parts[0], stranger, parts[1]])
        for name, model, splices in (
            ("four candidates", plain, fours[::3]),
            ("a stranger between, with a reference", referenced, threes),
            ("a stranger between, without", plain, threes),
        ):
            found = segmented(model, list(map(pd.concat, splices)), folder)
            trials[name] += map(scores_of, found, splices)
    header = ["Splices", "Joins", "Boundaries", "Joins in an interval", "Median error"]
    header += ["Median interval", "Sentences right", "Stranger's sentences decided"]
    print_table(header, [row_of(*named) for named in trials.items()])
    split = sum(found.label.nunique() > 1 for found in wholes)
    print(f"Of {len(wholes)} unspliced books, {split} get a second author.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("novels")
    parser.add_argument("novelists")
    parser.add_argument("--splices", type=int, default=12, help="with a stranger, for each model")
    parser.add_argument(
        "--books", type=int, nargs="+", default=[3, 4], help="the method was chosen on 0, 1 and 2"
    )
    parser.add_argument("--seed", type=int, default=1, help="the method was chosen with seed 0")
    arguments = parser.parse_args()
    novels, novelists = map(pd.read_parquet, (arguments.novels, arguments.novelists))
    with tempfile.TemporaryDirectory() as folder:
        measure(novels, novelists, arguments, Path(folder))


if __name__ == "__main__":
    main()
