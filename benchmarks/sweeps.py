"""What the default system loses when its grammar is sampled for fewer sweeps.

    python -m benchmarks.sweeps TREES.parquet...

Each file is what `nld parse` wrote of a labelled corpus. The figures are balanced accuracies in
five grouped folds, and a last row has their means.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.timing import print_table
from nld_dask.analyses.classify.learning import fit_model, held_out_rows, make_folds, score_table
from nld_dask.analyses.classify.learning.folds import Evaluation
from nld_dask.analyses.classify.run import run
from nld_dask.analyses.classify.training_corpus import list_training_files
from nld_dask.base.arrays import as_strings, offsets_of
from nld_dask.base.planning import now
from nld_dask.corpus.partitions import as_documents
from nld_dask.engine.runner import open_runner
from nld_dask.features.bands import Band
from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.trees import productions_of

SWEEPS = 2, 4, 8, 16, 40


def opened(path):
    """The default system, its recipe, and a corpus's documents: as a table, and as trees."""
    job = run.load(
        "default", {"corpus": {"path": path}, "out": "unused", "cluster": {"workers": 1}}
    )
    with open_runner(job.cluster, None, None) as runner:
        tools = job.tools.for_needs(trees=True)
        source, systems, *_ = list_training_files(job, ()).open(runner, tools, job.chosen_systems)
        recipe = source.recipe(systems.to_count(), job.pieces.cut).only(systems.final.features)
        corpus = source.parse(recipe.pieces)
        trees = pa.concat_tables(partition.trees.read() for partition in corpus.partitions)
    starts = offsets_of(corpus.documents["sentences"].to_numpy())
    parsed = as_documents(trees, starts, recipe.function_words)
    return systems.final, recipe, corpus.documents, parsed


def grammars(family, parsed):
    """One chain's fragments after each number of sweeps."""
    trees = productions_of(family.form.of(parsed.forest, parsed.function_words))
    model = BayesianTsg(trees, family.alpha, family.stop)
    sample = model.first_sample(0)
    for first, stop in zip((0, *SWEEPS), SWEEPS, strict=False):
        sample, _ = model.advance(sample, range(first, stop), 0)
        yield as_strings(model.grammar(sample)["fragment"])


def accuracies(path):
    system, recipe, documents, parsed = opened(path)
    families = dict(recipe.features)
    btsg = families.pop("btsg")
    counts = {name: family.count(parsed) for name, family in families.items()}
    held_out = [[] for _ in SWEEPS]
    for fold, (train, test) in enumerate(make_folds("grouped-80", documents, Evaluation())[0]):
        for rows, fragments in zip(held_out, grammars(btsg, parsed.take(train)), strict=True):
            counts["btsg"] = btsg.transform(parsed, fragments)
            band = Band(counts, np.arange(len(parsed) + 1))
            model = fit_model(now, system, recipe, [band.take(train)], documents.take(train))
            rows.append(held_out_rows(model, band.take(test), documents.take(test), "folds", fold))
    tables = (score_table(pa.concat_tables(rows)) for rows in held_out)
    return [100 * table["balanced_accuracy"][0].as_py() for table in tables]


def main():
    found = {Path(path).stem: accuracies(path) for path in sys.argv[1:]}
    found["mean"] = np.mean(list(found.values()), axis=0).tolist()
    print_table(["corpus", *map(str, SWEEPS)], [[name, *row] for name, row in found.items()])


if __name__ == "__main__":
    main()
