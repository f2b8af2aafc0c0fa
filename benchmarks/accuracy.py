"""The accuracy of the `default` and `lexical` jobs on FCE and the novels, and how much they decide.

    python -m benchmarks.accuracy --fce FCE_FOLDER [--store URL] [PART ...]

FCE is not part of the project, and nothing of it is kept but in the store.
"""

import argparse
import logging
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import nld_dask
from benchmarks import accuracy_swaps
from benchmarks.timing import DATA, print_table
from nld_dask.analyses.classify import learning as learn
from nld_dask.base import files
from nld_dask.base.planning import now
from nld_dask.corpus.partitions import load_documents
from nld_dask.engine.storage.store import Table
from nld_dask.features.bands import Band
from nld_dask.features.family import stack

SEEDS = (0, 5, 6)
"""The recipes were chosen on fold seeds 1 to 4."""
IN_PROCESS = {"workers": 1}


def load_job(job):
    return nld_dask.run.load(job, {"out": "unused"})


def systems_of(job):
    return {system.name: system.model_dump() for system in load_job(job).systems}


SYSTEMS = systems_of("feng2012") | systems_of("lexical") | systems_of("default")
DEFAULT, SVM = SYSTEMS["default"], SYSTEMS["baseline/ngram-svm"]
NGRAMS = SYSTEMS["baseline/ngram-ridge-lda"]


class Bench:
    def __init__(self, fce, folder, store):
        self.fce, self.folder, self.store = fce, Path(folder), store or f"{folder}/store"
        self.options = {"store": self.store, "cluster": IN_PROCESS, "closed_set": True}
        self.fce_run, self.novels_run = cache(self._fce_run), cache(self._novels_run)

    def run(self, name, corpus, systems, **settings):
        out = self.folder / name
        return nld_dask.run(corpus, out=out, systems=systems, **self.options, **settings)

    def _fce_run(self, seed):
        systems = [
            *(DEFAULT, SYSTEMS["lexical"], SVM, NGRAMS, SYSTEMS["baseline/majority"]),
        ]
        return self.run(f"fce-{seed}", self.fce, systems, seed=seed, largest_labels=14)

    def _novels_run(self):
        names = "default lexical baseline/ngram-svm baseline/char-svm baseline/cosine-delta"
        systems = [*(SYSTEMS[name] for name in names.split()), NGRAMS]
        evaluation = {"splits": ["grouped-80", "grouped-20"]}
        return self.run("novels", DATA / "novels", systems, evaluation=evaluation, seed=SEEDS[0])

    def essays(self):
        """The scripts of FCE-14, with their raw text."""
        essays = nld_dask.read_corpus(self.fce)
        essays = essays[essays.label.isin(self.fce_run(SEEDS[0]).record["labels"])]
        return essays.sort_values("id", ignore_index=True)

    def csv(self, name, table):
        path = self.folder / f"{name}.csv"
        table[[column for column in ("id", "label", "text") if column in table]].to_csv(
            path, index=False
        )
        return path


def percent(share):
    return "" if pd.isna(share) else f"{100 * share:.1f}"


def with_interval(row):
    bounds = row.balanced_accuracy_low, row.balanced_accuracy_high
    return f"{percent(row.balanced_accuracy)} ({'–'.join(map(percent, bounds))})"


def fce(bench):
    scores = [bench.fce_run(seed).scores.set_index("system") for seed in SEEDS]
    every = pd.concat(scores).groupby("system")
    header = ["System", "Accuracy", "Balanced", *(f"Seed {seed}" for seed in SEEDS)]
    rows = [
        [
            name,
            percent(every.accuracy.mean()[name]),
            percent(every.balanced_accuracy.mean()[name]),
            *(with_interval(table.loc[name]) for table in scores),
            f"{every.p_value.max()[name]:.4f}",
            f"{every.calibration_error.mean()[name]:.3f}",
        ]
        for name in scores[0].index
    ]
    print_table([*header, "Largest p", "Calibration error"], rows)


def topics(bench):
    """FCE-14, tested on exams whose prompts training has not seen."""
    settings = {"largest_labels": 14, "evaluation": {"splits": ["topics"]}}
    rows = []
    for seed in SEEDS:
        run = bench.run(f"topics-{seed}", bench.fce, [DEFAULT, SVM, NGRAMS], seed=seed, **settings)
        for row in run.scores.itertuples():
            lead = map(percent, (row.difference, row.difference_low, row.difference_high))
            rows.append([row.system, seed, with_interval(row), *lead, f"{row.p_value:.4f}"])
    print_table(["System", "Seed", "Balanced", "Lead", "From", "To", "p"], sorted(rows))


def novels(bench):
    rows = [
        [row.system, row.split, with_interval(row), row.p_value, f"{row.calibration_error:.3f}"]
        for row in bench.novels_run().scores.itertuples()
    ]
    print_table(["System", "Split", "Balanced", "p", "Calibration error"], rows)


def decided(bench):
    runs = {"FCE-14": [bench.fce_run(seed) for seed in SEEDS], "novels": [bench.novels_run()]}
    precisions, rows = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95), []
    for corpus, own in runs.items():
        held_out = pa.Table.from_pandas(pd.concat(run.held_out for run in own))
        for system in ("default", "lexical"):
            curve = learn.decision_curve(learn.rows_of(held_out, system, "grouped-80"))
            cells = {
                row["precision"]: f"{percent(row['decided'])} / {percent(row['accuracy'])}"
                for row in curve.to_pylist()
            }
            rows.append([f"{corpus}, {system}", *(cells.get(at, "") for at in precisions)])
    print_table(["Decided / right, at precision", *map(str, precisions)], rows)


def chance(bench):
    essays = bench.essays()
    dealt = essays.assign(label=np.random.default_rng(0).permutation(essays.label))
    run = bench.run("chance", bench.csv("chance", dealt), [DEFAULT, SYSTEMS["lexical"]])
    rows = [
        [row.system, with_interval(row), percent(1 / row.labels), percent(row.decided)]
        for row in run.scores.itertuples()
    ]
    print_table(["Labels dealt at random", "Balanced", "Chance", "Decided"], rows)


def strangers(bench):
    """Texts of a label that training lacks. The grammar has seen them, but not their label."""
    runs, rows = {"FCE-14": bench.fce_run(SEEDS[0]), "novels": bench.novels_run()}, []
    for name, run in runs.items():
        documents, model = run.documents, learn.load_model(run.folder)
        band = counted(run, bench.store, model)
        verdicts = pd.concat(
            _predict_rest(model.recipe, band, documents, (documents.label != label).to_numpy())
            for label in run.record["labels"]
        )
        rows.append([f"{name}, each label left out in turn", *_undecided(verdicts)])
    for name, texts in (("FCE-14", DATA / "novels"), ("novels", bench.fce)):
        verdicts = nld_dask.predict(runs[name].folder, texts, pieces=True, **bench.options)
        rows.append([f"{name}, given the other corpus", *_undecided(verdicts)])
    print_table(["Model", "Documents", "Undecided", "Called unlike"], rows)


def counted(run, store, model):
    """The counts of a model's features in all the documents of its run."""
    parts = []
    for entry in run.record["partitions"]:
        tables = Table(store, entry["trees"]), Table(store, entry["documents"])
        parts.append(model.count(load_documents(*tables, model.recipe.function_words)).counts)
    counts = {family: stack([part[family] for part in parts]) for family in parts[0]}
    return Band(counts, np.arange(len(run.documents) + 1))


def _predict_rest(recipe, band, documents, training):
    train, test = band.take(np.flatnonzero(training)), band.take(np.flatnonzero(~training))
    about, rest = pa.Table.from_pandas(documents[training]), documents[~training]
    model = learn.fit_model(now, learn.System(**DEFAULT), recipe, [train], about)
    return learn.predict(
        model, test, list(rest.id), rest.words.to_numpy(), closed_set=True
    ).to_pandas()


def _undecided(verdicts):
    unlike = verdicts.reason == learn.verdicts.UNLIKE
    return len(verdicts), percent(1 - verdicts.decided.mean()), percent(unlike.mean())


def swaps(bench):
    """One fold's models, given its test scripts with words swapped in the raw text."""
    essays = bench.essays()
    table = pa.Table.from_pandas(essays[["id", "label", "unit"]])
    (train, test), *_ = learn.make_folds("grouped-80", table, learn.Evaluation(), SEEDS[0])[0]
    test = essays.iloc[test]
    versions = {"as written": list(test.text), **accuracy_swaps.swapped(list(test.text))}
    training, rows = bench.csv("training", essays.iloc[train]), []
    for number, system in enumerate((DEFAULT, SYSTEMS["lexical"], SVM)):
        model, verdicts = bench.folder / f"model-{number}", {}
        nld_dask.train(training, out=model, systems=[system], **bench.options)
        for name, texts in versions.items():
            path = bench.csv(name, test[["id"]].assign(text=texts))
            found = nld_dask.predict(model, path, **bench.options)
            verdicts[name] = found.set_index("id").loc[test.id]
        before = verdicts.pop("as written")
        for name, after in verdicts.items():
            touched = test.text.to_numpy() != np.array(versions[name])
            changed = (after.label != before.label)[touched]
            sure = before.decided[touched]
            right = ((it.label.to_numpy() == test.label)[touched].mean() for it in (before, after))
            counts = f"{changed.sum()} of {touched.sum()}", f"{changed[sure].sum()} of {sure.sum()}"
            rows.append([name, system["name"], *counts, " → ".join(map(percent, right))])
    header = ["Swapped", "System", "Verdicts changed", "Of those decided", "Accuracy"]
    print_table(header, sorted(rows, key=lambda row: row[0]))


PARTS = {part.__name__: part for part in (fce, topics, novels, decided, chance, strangers, swaps)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fce", required=True, help="the folder of FCE's released data set")
    parser.add_argument("--store", help="keeps trees, grammars and fits for the next time")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.fce, folder, arguments.store and files.absolute(arguments.store))
        for name in arguments.parts or PARTS:
            PARTS[name](bench)
            print()


if __name__ == "__main__":
    main()
