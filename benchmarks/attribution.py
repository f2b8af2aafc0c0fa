"""Attribution on the suite of genres: accuracy, outsiders, disguise, other genres and machines.

    python -m benchmarks.attribution GENRES PARSED [PART ...]

GENRES is the folder that `benchmarks.genres` wrote, and PARSED has `nld parse`'s NAME.parquet for
each table, with the writer as the label and the work as the group. Each corpus is counted once,
with a grammar from every second piece, without the labels. Weights come from each training side.
"""

import argparse
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy import DEFAULT, NGRAMS, SVM, load_job, percent
from benchmarks.genres import AUTHORS
from benchmarks.timing import print_table
from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.learning.new_genre import adapted_to_genre
from nld_dask.base.arrays import offsets_of
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.features.recipe import Recipe
from nld_dask.syntax.trees import from_brackets, function_words

SEED = 7
"""The constants were chosen with other seeds."""
CMCC = tuple(name for name in AUTHORS if name.startswith("cmcc"))
JOB = load_job("default")


def pieces_of(parsed):
    """The sentences that `nld parse` wrote, each with the id of its piece in the default job."""
    table = pd.read_parquet(parsed)
    table["group"] = table.group.fillna(table.id)
    texts, size = table.groupby("id"), JOB.pieces.sentences
    last = np.maximum(texts.id.transform("size") // size - 1, 0)
    table["id"] += "#" + np.minimum(texts.cumcount() // size, last).astype(str)
    return table.assign(words=table.text.str.split().str.len())


def occurring(counts):
    kept = np.unique(counts.matrix.indices)
    return Counts(counts.features.take(kept), counts.matrix[:, kept])


class Counted:
    """Some genres' pieces. A table of them has each one's row in the counts as its index."""

    def __init__(self, genres, parsed, names):
        sentences, about = [], []
        for name in names:
            sentences.append(pieces_of(parsed / f"{name}.parquet").assign(corpus=name))
            about.append(pd.read_csv(genres / f"{name}.csv", dtype=str).assign(corpus=name))
        table = pd.concat(sentences)
        grouped = table.groupby(["corpus", "id"], sort=False)
        pieces = grouped.agg(
            label=("label", "first"), unit=("group", "first"), words=("words", "sum")
        )
        pieces = pieces.reset_index().assign(text=lambda rows: rows.id.str.rpartition("#")[0])
        roles = pd.concat(about).set_index(["corpus", "id"])[["role", "subject"]]
        self.pieces = pieces.join(roles, on=["corpus", "text"])
        forest, starts = from_brackets(table.tree.tolist()), offsets_of(grouped.size().to_numpy())
        self._trees = ParsedDocuments(forest, starts, table.text.tolist(), function_words())
        self._counts = cache(self._count)

    def _count(self, name):
        family, trees = JOB.family(name), self._trees
        if not family.is_induced:
            return family.count(trees)
        return family.transform(trees, family.fit(trees.take(np.arange(0, len(trees), 2))))

    def band(self, pieces, families):
        counts = {name: occurring(self._counts(name).rows(pieces.index)) for name in families}
        return Band(counts, np.arange(len(pieces) + 1))

    def train(self, pieces, reference=None, system=DEFAULT, *, calibrate=True):
        if reference is not None:
            pieces = pd.concat([pieces, reference.assign(unit=reference.label, label=None)])
        system = learn.System(**system)
        recipe = Recipe(features={name: JOB.family(name) for name in system.features})
        bands, about = [self.band(pieces, system.features)], pa.Table.from_pandas(pieces)
        return learn.fit_model(now, system, recipe, bands, about, calibrate=calibrate)

    def held_out(self, pieces, system=DEFAULT):
        table, folds = pa.Table.from_pandas(pieces), []
        for train, test in learn.make_folds("grouped-80", table, learn.Evaluation(), 0)[0]:
            model = self.train(pieces.iloc[train], system=system, calibrate=False)
            band = self.band(pieces.iloc[test], system["features"])
            folds.append(learn.held_out_rows(model, band, table.take(test), "grouped-80", 0))
        return pa.concat_tables(folds).to_pandas()

    def evidence(self, model, pieces):
        return model.evidence(self.band(pieces, model.system.features), pieces.words.to_numpy())

    def verdicts(self, model, pieces, *, closed_set=False):
        evidence, question = self.evidence(model, pieces), learn.verdicts.Question(None, closed_set)
        found = learn.verdicts.verdicts(model, evidence, pa.array(pieces.id), question).to_pandas()
        return found.assign(
            is_right=found.label == pieces.label.to_numpy(),
            right=lambda rows: rows.decided & rows.is_right,
            wrong=lambda rows: rows.decided & ~rows.is_right,
            fit=model.outsiders.fit(evidence.scores) if model.outsiders else np.nan,
        )


def ordinary(pieces):
    pieces = pieces[(pieces.role == "ordinary") & pieces.label.notna()]
    return pieces[pieces.groupby("label").unit.transform("nunique") > 1]


def balanced(held_out):
    return (held_out.label == held_out.predicted).groupby(held_out.label).mean().mean()


def calibration_error(tables):
    """Pooled, since in a corpus of 126 texts chance alone gives an error of several points."""
    apart = (
        table.assign(label=table.label + f"/{at}", predicted=table.predicted + f"/{at}")
        for at, table in enumerate(tables)
    )
    return learn.calibration_error(pa.Table.from_pandas(pd.concat(apart)))


def accuracy(load, systems=(DEFAULT, NGRAMS, SVM)):
    found = [
        [load(name).held_out(ordinary(load(name).pieces), system) for name in AUTHORS]
        for system in systems
    ]
    rows = [[name, *map(balanced, tables)] for name, *tables in zip(AUTHORS, *found, strict=True)]
    show(["Corpus", *(system["name"] for system in systems)], rows)
    print("Calibration errors:", *(percent(calibration_error(tables)) for tables in found))


def few(load, system=DEFAULT):
    """Disjoint pairs and triples of the novelists, so that training has two books by each."""
    counted, random, rows = load("novelists"), np.random.default_rng(SEED), []
    pieces = counted.pieces
    for size in (2, 3):
        orders = [random.permutation(pieces.label.unique()) for _ in range(3)]
        sets = np.concatenate([order[: len(order) // size * size] for order in orders])
        tables = [
            counted.held_out(pieces[pieces.label.isin(writers)], system)
            for writers in sets.reshape(-1, size)
        ]
        found = pd.concat(tables, ignore_index=True)
        right = (found.label == found.predicted)[found.decided].mean()
        shares = balanced(found), calibration_error(tables), found.decided.mean(), right
        rows.append([size, *map(percent, shares)])
    print_table(["Candidates", "Balanced", "Calibration error", "Decided", "Right"], rows)


def outsiders(load):
    """Ten candidates with up to four works each. The other writers are a reference or outsiders."""
    rows, random = [], np.random.default_rng(SEED)
    for name in (name for name in AUTHORS if name != "federalist"):
        counted, trials = load(name), []
        pieces = ordinary(counted.pieces)
        for _ in range(12):
            writers = random.permutation(pieces.label.unique())
            cuts = 10, 10 + min(20, (len(writers) - 10) * 6 // 10)
            known, reference, others = (
                pieces[pieces.label.isin(part)] for part in np.split(writers, cuts)
            )
            known = known.sample(frac=1, random_state=random)
            work = known.groupby("label").unit.transform(lambda units: pd.factorize(units)[0])
            is_new = (work > 3) | (work == work.groupby(known.label).transform("max"))
            model = counted.train(known[~is_new].groupby("label").head(8), reference[:160])
            new, strangers = (counted.verdicts(model, part) for part in (known[is_new], others))
            at_best = new.is_right & (new.fit > strangers.fit.quantile(0.92))
            trials.append([new.right.mean(), strangers.decided.mean(), at_best.mean()])
        rows.append([name, *np.mean(trials, axis=0)])
    show(["Corpus", "Rightly decided", "Outsiders decided", "Right, with 8% let through"], rows)


def disguise(load):
    """Twenty of Brennan-Greenstadt's writers, with the other 25 as the reference."""
    counted, random, found = load("brennan-greenstadt"), np.random.default_rng(SEED), {}
    pieces = counted.pieces
    for _ in range(8):
        is_known = pieces.label.isin(random.permutation(pieces.label.unique())[:20])
        is_plain = pieces.role == "ordinary"
        for name, reference in {"none": None, "25 writers": pieces[~is_known & is_plain]}.items():
            model = counted.train(pieces[is_known & is_plain], reference)
            found.setdefault(name, []).append(
                counted.verdicts(model, pieces[is_known & ~is_plain]).wrong.mean()
            )
    rows = [
        [name, percent(np.mean(shares)), percent(max(shares))] for name, shares in found.items()
    ]
    print_table(["Reference", "Decided for a wrong writer", "Worst of 8 choices"], rows)


def genres(load):
    """Trained on three subjects of one of CMCC's genres, and tested on the rest of each other."""
    counted, random, found = load(*CMCC), np.random.default_rng(SEED), {}
    pieces = counted.pieces
    for known_genre, size in product(CMCC, (10, 21)):
        is_known = pieces.label.isin(random.permutation(pieces.label.unique())[:size])
        is_seen = pieces.subject.isin(random.permutation(pieces.subject.unique())[:3])
        model = counted.train(pieces[(pieces.corpus == known_genre) & is_known & is_seen])
        for genre in set(CMCC) - {known_genre}:
            # CMCC has only 21 writers, so for all of them their other subjects stand in.
            others = pieces[(pieces.corpus == genre) & (~is_known if size < 21 else is_seen)]
            markers = [model.markers(counted.band(others, model.system.features))]
            writers = pd.factorize(others.label)[0]
            adapted = adapted_to_genre(model, counted.evidence(model, others), markers, writers)
            texts = pieces[(pieces.corpus == genre) & is_known & ~is_seen]
            for name, chosen in {"without": model, "with": adapted}.items():
                verdicts = counted.verdicts(chosen, texts, closed_set=True)
                found.setdefault((size, name), []).append(verdicts)
    columns = ["is_right", "probability", "right", "wrong"]
    rows = [[*key, *map(percent, pd.concat(parts)[columns].mean())] for key, parts in found.items()]
    header = ["Accuracy", "Mean probability", "Rightly decided", "Wrongly decided"]
    print_table(["Candidates", "Reference", *header], rows)


def machines(load):
    """A model of pupils against ChatGPT, given other people's texts in a closed set."""
    people = "federalist", "peps", "novelists", "pan-essays", "brennan-greenstadt", "cmcc-essays"
    counted = load("outfox-pupils", "outfox-chatgpt", *people)
    pieces = counted.pieces
    essays = pieces[~pieces.corpus.isin(people)]
    model, rows = counted.train(essays.assign(label=essays.corpus, unit=essays.subject)), []
    for name in people:
        found = counted.verdicts(model, pieces[pieces.corpus == name], closed_set=True)
        is_accused = found.label == "outfox-chatgpt"
        rows.append(
            [
                name,
                (is_accused & (found.probability > 0.8)).mean(),
                (is_accused & found.decided).mean(),
            ]
        )
    show(["People's texts", "Over 80% for the machine", "Decided for it"], rows)


def show(header, rows):
    mean = ["mean", *np.mean([row[1:] for row in rows], axis=0)]
    print_table(header, [[name, *map(percent, shares)] for name, *shares in [*rows, mean]])


PARTS = {part.__name__: part for part in (accuracy, few, outsiders, disguise, genres, machines)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("genres", type=Path)
    parser.add_argument("parsed", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    load = cache(lambda *names: Counted(arguments.genres, arguments.parsed, names))
    for name in arguments.parts or PARTS:
        PARTS[name](load)
        print(flush=True)


if __name__ == "__main__":
    main()
