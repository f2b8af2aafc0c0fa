"""Every command and every Python class, on a small and a large input, each beside a baseline.

The small input is the bundled sample, and the large one is the Federalist papers. The baselines:

- for reading, `pandas.read_csv` of the same file in a fresh process;
- for learning, a scikit-learn script with the usual n-gram SVM, in a fresh process;
- for trees, NLTK reading them and counting their productions.

`benchmarks.grammars` has disco-dop.
"""

import csv
import os
import sys
import tempfile
import tracemalloc
from collections import Counter
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
from nltk import Tree

import nld_dask
from benchmarks.timing import DATA, NLD, command_cost, cpu_seconds, print_table

FRAGMENT = "(PP (IN of) (NP ))"
READING = "import pandas, sys; pandas.read_csv(sys.argv[1])"
LEARNING = """
import pandas, sys
from sklearn.feature_extraction.text import TfidfVectorizer as Grams
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
table = pandas.read_csv(sys.argv[1]).dropna(subset="label")
usual = dict(lowercase=False, min_df=2, sublinear_tf=True)
words = Grams(ngram_range=(1, 2), **usual)
letters = Grams(analyzer="char", ngram_range=(2, 5), **usual)
model = make_pipeline(make_union(words, letters), LinearSVC(class_weight="balanced"))
model.fit(table.text, table.label)
if sys.argv[2:]:
    cross_val_score(model, table.text, table.label)
"""
TREES = """
import collections, nltk, sys
lines = open(sys.argv[1], encoding="utf-8")
collections.Counter(rule for line in lines for rule in nltk.Tree.fromstring(line).productions())
"""


def case_in(folder):
    """Two books' passages by one novelist, and twelve others as the reference, for any corpus."""
    books = pd.read_csv(DATA / "novelists.csv").drop_duplicates("group")
    for name, rows in {"known": books[:1], "asked": books[1:2], "others": books[3:39]}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder / "known.csv", folder / "asked.csv", "--reference", folder / "others.csv"


def command_rows(corpus, folder):
    """Commands that follow the first `run` reuse its trees, except `parse` and `predict`."""
    run, trees, essay = folder / "run", folder / "trees.mrg", folder / "essay.txt"
    with Path(corpus).open(encoding="utf-8", newline="") as file:
        essay.write_text(next(csv.DictReader(file))["text"], "utf-8")
    table, corrected = pd.read_csv(corpus), folder / "corrected.csv"
    table.assign(corrected=table.text.str.replace(" the ", " a ", n=5)).to_csv(corrected)
    store = "--store", run / "tables"
    reading, learning = (READING, corpus), (LEARNING, corpus)
    fragments = "fragments", trees, "--out", folder / "grammar.tsv", "--mask", "--method"
    commands = {
        "check": (("check", corpus), reading),
        "run": (("run", corpus, "--out", run), (*learning, "folds")),
        "run, unchanged": (("run", corpus, "--out", run), reading),
        "train, with stored trees": (
            ("train", corpus, *store, "--out", folder / "model", "--seed", 1),
            learning,
        ),
        "predict, one text": (("predict", run, essay), reading),
        "predict --explain, one text": (
            ("predict", run, essay, "--explain", folder / "why.html"),
            reading,
        ),
        "verify, one case": (("verify", *case_in(folder), "--out", folder / "case"), reading),
        "predict --segments, one text": (("predict", run, essay, "--segments"), reading),
        "parse": (("parse", corpus, "--out", trees), reading),
        "fragments cfg": ((*fragments, "cfg"), (TREES, trees)),
        "fragments 2dop": ((*fragments, "2dop"), (TREES, trees)),
        "fragments btsg": ((*fragments, "btsg"), (TREES, trees)),
        "style, with stored trees": (
            ("style", corpus, *store, "--out", folder / "style"),
            (TREES, trees),
        ),
        "complexity": (("complexity", trees), (TREES, trees)),
        "compare, with stored trees": (
            ("compare", corpus, *store, "--out", folder / "compare"),
            learning,
        ),
        "features, with stored trees": (
            ("features", corpus, *store, "--family", "constructions", "--out", folder / "f.csv"),
            (TREES, trees),
        ),
        "contrast, with stored trees": (
            ("contrast", corpus, *store, "--out", folder / "contrast"),
            (TREES, trees),
        ),
        "errors": (("errors", corrected, "--out", folder / "errors.csv"), reading),
        "search, words": (("search", "on the other hand", corpus), reading),
        "search": (("search", FRAGMENT, run), (TREES, trees)),
        "search --tregex": (("search", "--tregex", "NP < NN !< DT", run), (TREES, trees)),
        "clean": (("clean", run), reading),
    }
    baselines, rows = {}, {}
    for name, (command, baseline) in commands.items():
        cost = command_cost(NLD, *command, *(() if name == "clean" else ("--quiet",)))
        if baseline not in baselines:
            baselines[baseline] = command_cost(sys.executable, "-c", *baseline).wall
        rows[f"nld {name}"] = [cost.wall, round(cost.megabytes), baselines[baseline]]
    return rows


def start_explorer(run):
    with nld_dask.explore(run, browser=False):
        pass


def class_rows(folder):
    lines = (folder / "trees.mrg").read_text("utf-8").splitlines()
    documents = [lines[first : first + 20] for first in range(0, len(lines), 20)]
    baseline = cpu_seconds(
        lambda: Counter(rule for line in lines for rule in Tree.fromstring(line).productions())
    )
    run, essay = folder / "run", folder / "essay.txt"
    fresh = count()  # The trees of a text that was parsed before are remembered.
    transformers = "CfgFeatures", "DoubleDopFeatures", "BayesianTsgFeatures", "Features"
    calls = {
        f"{name}.fit_transform": partial(getattr(nld_dask, name)().fit_transform, documents)
        for name in transformers
    } | {
        "open_run, and its scores": lambda: nld_dask.open_run(run).scores,
        "Run.search": lambda: nld_dask.open_run(run).search(FRAGMENT),
        "explore, until it serves": partial(start_explorer, run),
        "Fragment, drawn": lambda: nld_dask.Fragment(max(lines, key=len))._repr_svg_(),
        "parse, one text": lambda: nld_dask.parse(f"{essay.read_text('utf-8')} {next(fresh)}."),
        "predict, one text": lambda: nld_dask.predict(run, essay),
    }
    rows = {}
    for name, call in calls.items():
        seconds = cpu_seconds(call, repeats=2)
        tracemalloc.start()
        call()
        rows[name] = [seconds, round(tracemalloc.get_traced_memory()[1] / 2**20), baseline]
        tracemalloc.stop()
    return rows


def main():
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch) / "small", Path(scratch) / "large"
        start = [["`nld --help`", min(command_cost(NLD, "--help").wall for _ in range(3))]]
        cold = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/kernels"}
        first = command_cost(NLD, "run", "--out", f"{scratch}/first", "--quiet", env=cold)
        print_table(["", "s"], [*start, ["the first `nld run`, compiling kernels", first.wall]])
        command_cost(NLD, "run", "--out", f"{scratch}/warm", "--quiet")
        results = []
        for corpus, folder in ((nld_dask.SAMPLE, small), (DATA / "federalist.csv", large)):
            folder.mkdir()
            results.append(command_rows(corpus, folder) | class_rows(folder))
    header = "", "small: s", "MB", "baseline s", "large: s", "MB", "baseline s"
    print_table(header, [[name, *row, *results[1][name]] for name, row in results[0].items()])


if __name__ == "__main__":
    main()
