"""How well `nld predict --segments` finds the joins in splices of held-out books.

    python -m benchmarks.segments NOVELS.parquet NOVELISTS.parquet [--splices 12] [--folds 3 4]

Each of five models lacks one book by each of the five novelists, as in `benchmarks.outsiders`. It
reads those books unspliced, and splices of four stretches from them of 100 to 1,000 sentences. A
model with a reference also reads splices in which one stretch is by an outsider.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.accuracy import percent
from benchmarks.calibration import pieces_of
from benchmarks.outsiders import SHARED, both_counted, trained
from benchmarks.timing import print_table
from nld_dask.analyses.classify.learning.segments import stretches
from nld_dask.analyses.classify.learning.verdicts import Question
from nld_dask.base.arrays import offsets_of
from nld_dask.base.names import NONE_OF_THESE
from nld_dask.features.family import ParsedDocuments
from nld_dask.syntax.trees import from_brackets, function_words


def segmented(model, texts):
    """The stretches of each text. One call serves all, since each looks up the model's features."""
    sentences, starts = pd.concat(texts), offsets_of(list(map(len, texts)))
    forest = from_brackets(sentences.tree.tolist())
    parsed = ParsedDocuments(forest, starts, sentences.text.tolist(), function_words())
    verdicts, (firsts, stops), intervals = stretches(model, parsed, Question())
    text = np.searchsorted(starts, firsts, "right") - 1
    places = np.c_[firsts, stops, intervals] - starts[text, None]
    found = verdicts.to_pandas()
    found[["first", "stop", "low", "high"]] = places
    return [own for _, own in found.groupby(text)]


def stretch_of(book, random):
    length = min(random.integers(100, 1001), len(book))
    return book[(first := random.integers(len(book) - length + 1)) : first + length]


def scored(model, splices):
    found = segmented(model, list(map(pd.concat, splices)))
    return list(map(scores_of, found, splices))


def scores_of(found, parts):
    """Each true boundary's distance from the nearest found, and how the rest came out."""
    sentences, joins = pd.concat(parts), np.cumsum(list(map(len, parts)))[:-1, None]
    given = found[1:]
    holds = (given.low.to_numpy() <= joins) & (joins <= given.high.to_numpy())
    labels = np.repeat(found.label.to_numpy(), found.stop - found["first"])
    is_outsider = (sentences.label == NONE_OF_THESE).to_numpy()
    return {
        "errors": abs(found["first"].to_numpy() - joins).min(axis=1),
        "holding": holds.any(axis=0),
        "held": holds.any(axis=1),
        "widths": (given.high - given.low).to_numpy(),
        "right": labels == sentences.label.to_numpy(),
        "outsiders": labels[is_outsider] == NONE_OF_THESE,
    }


def report(name, trials):
    every = {key: np.concatenate([trial[key] for trial in trials]) for key in trials[0]}
    errors, widths = every["errors"], every["widths"]
    sizes = np.median(errors), np.quantile(errors, 0.9), np.median(widths)
    shares = [every[key] for key in ("holding", "held", "right", "outsiders")]
    shares = [percent(it.mean() if len(it) else None) for it in shares]
    return [name, len(errors), len(widths), *map(float, sizes), *shares]


def measure(models, novels, outsiders, splices, seed):
    """`models` gives each fold, with a model that has no reference and one that has."""
    random, plain, mixed, wholes = np.random.default_rng(seed), [], [], []
    number = novels.groupby("label").group.transform(lambda it: pd.factorize(it)[0])
    strangers = [own.assign(label=NONE_OF_THESE) for _, own in outsiders.groupby("label")]
    for fold, (model, with_reference) in models:
        books = [book for _, book in novels[number == fold].groupby("group")]
        wholes += segmented(model, books)
        fours, threes = [], []
        for _ in range(splices):
            parts = [stretch_of(books[at], random) for at in random.permutation(len(books))[:4]]
            stranger = stretch_of(strangers[random.integers(len(strangers))], random)
            fours.append(parts)
            threes += [[parts[0], stranger, parts[1]]]
        plain += scored(model, fours[::3])
        mixed += scored(with_reference, threes)
    header = ["Splices", "Joins", "Found", "Median error", "Ninth decile", "Median interval"]
    rows = [report("of the five", plain), report("with an outsider", mixed)]
    header += ["Intervals with a join", "Joins in an interval"]
    print_table([*header, "Sentences right", "Outsider's called none"], rows)
    split = sum(it.label.nunique() > 1 for it in wholes)
    decided = sum(it.label[it.decided].nunique() > 1 for it in wholes)
    print(f"Of {len(wholes)} unspliced books, {split} get a second author, {decided} decided.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("novels")
    parser.add_argument("novelists")
    parser.add_argument("--splices", type=int, default=12, help="with an outsider, for each model")
    parser.add_argument(
        "--folds", type=int, nargs="+", default=[3, 4], help="the method was chosen on 0, 1 and 2"
    )
    parser.add_argument("--seed", type=int, default=1, help="the method was chosen with seed 0")
    arguments = parser.parse_args()
    counts, documents = both_counted(arguments.novels, arguments.novelists)
    measure(*prepared(counts, documents, arguments), arguments.splices, arguments.seed)


def prepared(counts, documents, arguments):
    """The models, the novels' sentences, and those of the novelists outside the reference."""
    own, others = documents[documents.corpus == 0], documents[documents.corpus == 1]
    writers = np.unique(others.label[~others.label.isin(SHARED)])
    reference, novelists = others[others.label.isin(writers[::2])], pieces_of(arguments.novelists)
    number = own.groupby("label").unit.transform(lambda it: pd.factorize(it)[0])
    models = (
        (fold, [trained(counts, own[number != fold], it) for it in (reference[:0], reference)])
        for fold in arguments.folds
    )
    return models, pieces_of(arguments.novels), novelists[novelists.label.isin(writers[1::2])]


if __name__ == "__main__":
    main()
