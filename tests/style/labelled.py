"""Model-written sentences, model-labelled by school grammar before any parser saw them.

Only finite clauses count. A sentence is periodic if a subordinate clause comes before its first
main verb, and loose if one comes only after it.
"""

import csv
from pathlib import Path

from nld_dask.analyses.style.measure import measure
from nld_dask.parser import load_parser, tokenise
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import from_brackets


def labelled_and_found():
    """For each of the two types, every sentence's label beside the type found for it."""
    with Path(__file__).with_name("labelled_sentences.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    texts = [row["sentence"] for row in rows]
    forest = from_brackets(load_parser().parse([tokenise(text) for text in texts]))
    found = measure(forest, texts, texts, CorpusTraits()).sentences.to_pylist()
    return {
        kind: [(row[kind], answer[kind]) for row, answer in zip(rows, found, strict=True)]
        for kind in ("type_i", "type_ii")
    }
