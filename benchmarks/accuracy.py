"""The accuracy of whole runs: on FCE, COWS-L2H, the novels and the Federalist.

    python -m benchmarks.accuracy CORPORA [--store URL] [PART ...]

CORPORA is the folder that `benchmarks.genres` describes. Nothing of it is kept but in the store.
COWS-L2H needs spaCy's `es_core_news_md`.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import nld_dask
from benchmarks.timing import DATA, print_table

SEEDS = (0, 5, 6)
"""The recipes were chosen on other fold seeds."""


def load_job(job):
    return nld_dask.run.load(job, {"out": "unused"})


def systems_of(job):
    return {system.name: system.model_dump() for system in load_job(job).systems}


SYSTEMS = systems_of("errors") | systems_of("lexical") | systems_of("default")
DEFAULT, LEXICAL = SYSTEMS["default"], SYSTEMS["lexical"]
NGRAMS, SVM = SYSTEMS["baseline/ngram-ridge-lda"], SYSTEMS["baseline/ngram-svm"]


def percent(share):
    return "" if pd.isna(share) else f"{100 * share:.1f}"


def show(run, title):
    columns = {
        "Balanced": "balanced_accuracy",
        "From": "balanced_accuracy_low",
        "To": "balanced_accuracy_high",
        "Lead": "difference",
        "Lead from": "difference_low",
        "Lead to": "difference_high",
        "Calibration error": "calibration_error",
        "Decided": "decided",
        "Right, of those": "decided_accuracy",
    }
    scores = run.scores.set_index("system")[list(columns.values())]
    print_table(
        [title, *columns], [[name, *map(percent, row)] for name, *row in scores.itertuples()]
    )
    print(flush=True)


def fce(run, corpora):
    systems = [DEFAULT, LEXICAL, SYSTEMS["default+errors"], NGRAMS, SVM]
    for seed in SEEDS:
        show(run(corpora / "fce", systems=systems, largest_labels=14, seed=seed), f"Seed {seed}")


def topics(run, corpora):
    """FCE-14, tested on exams whose prompts training has not seen."""
    settings = {"systems": [DEFAULT, NGRAMS, SVM], "evaluation": {"splits": ["topics"]}}
    show(run(corpora / "fce", largest_labels=14, **settings), "New prompts")


def cows(run, corpora):
    settings = {"parser": "spacy:es_core_news_md", "labels": ["English", "Spanish", "Mandarin"]}
    show(run(corpora / "cowsl2h/csv", **settings), "COWS-L2H")


def novels(run, _corpora):
    show(run(DATA / "novels"), "Novels")


def federalist(run, _corpora):
    found = run(DATA / "federalist.csv")
    show(found, "Federalist")
    print(found.predictions[["id", "label", "probability", "decided", "reason"]].to_string())


PARTS = {part.__name__: part for part in (fce, topics, cows, novels, federalist)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--store", help="keeps trees, grammars and fits for the next time")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_intermixed_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        store = arguments.store or f"{folder}/store"
        run = partial(
            nld_dask.run, out=f"{folder}/run", store=store, cluster={"workers": 1}, closed_set=True
        )
        for name in arguments.parts or PARTS:
            PARTS[name](run, arguments.corpora)


if __name__ == "__main__":
    main()
