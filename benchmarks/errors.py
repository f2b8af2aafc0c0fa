"""How well the kinds of edit agree with the types that an M2 file gives, sentence by sentence.

    python benchmarks/errors.py ABCN.dev.gold.bea19.m2

In Write & Improve's files people made the corrections, and the program ERRANT gave them types.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.errors import errors_in
from nld_dask.parser import load_parser, tokenise
from nld_dask.reading.readers.corrections import read_m2
from nld_dask.syntax.trees import from_brackets

TYPES = {
    "article": "DET",
    "preposition": "PREP",
    "agreement": "VERB:SVA",
    "tense": "VERB:TENSE",
    "noun number": "NOUN:NUM",
    "spelling": "SPELL",
}


def main(path):
    blocks = Path(path).read_text("utf-8").split("\n\n")
    read = [(block, read_m2(block.encode(), None)) for block in blocks]
    blocks, contents = zip(*(pair for pair in read if pair[1].text), strict=True)
    texts, corrected = [one.text for one in contents], [one.corrected for one in contents]
    forest = from_brackets(load_parser().parse([tokenise(text) for text in texts]))
    documents = ParsedDocuments(forest, np.array([0, len(texts)]), texts, frozenset(), corrected)
    errors = list(errors_in(documents))
    print("| Kind | Type | Marked | Precision | Recall |\n|---|---|---|---|---|")
    for kind, name in TYPES.items():
        found = Counter(error.sentence for error in errors if error.kind == kind)
        counts = (len(re.findall(rf"\|[MRU]:{name}\|", block)) for block in blocks)
        marked = Counter(dict(enumerate(counts)))
        both = (found & marked).total()
        shares = f"{both / found.total():.0%} | {both / marked.total():.0%}"
        print(f"| {kind} | {name} | {marked.total():,} | {shares} |")


if __name__ == "__main__":
    main(sys.argv[1])
