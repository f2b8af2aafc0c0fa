"""How often fingerprints find a training text's passage, and how often they find one in new texts.

    python -m benchmarks.fingerprints CORPUS.csv ...

Each table has a column `text`, and may have `group`. Each fifth of its units is new in turn. A
quotation is a run of words from a training text, put in the middle of a new text.
"""

import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from nld_dask.analyses.classify.learning.fingerprints import Fingerprints, held_runs
from nld_dask.base.arrays import numbered, offsets_of
from nld_dask.corpus.profiles import words_in
from nld_dask.corpus.units import components, near_duplicates, signature
from nld_dask.parser.sentences import split_sentences

FOLDS, QUOTED_WORDS, TRIALS = 5, (30, 50, 150), 60


def units_of(table):
    """Texts of one group, and near-duplicates, are one unit."""
    words = list(map(words_in, table.text))
    pairs = near_duplicates(list(map(signature, words)), list(map(len, words)))
    for rows in table.groupby("group").indices.values() if "group" in table else ():
        pairs += [(rows[0], row) for row in rows]
    return numbered(components(len(table), pairs))[1]


def is_found(fingerprints, sentences):
    return fingerprints.find(sentences, np.array([0, len(sentences)]))


def measured(path):
    table = pd.read_csv(path).dropna(subset="text").reset_index()
    texts, units = list(map(split_sentences, table.text)), units_of(table)
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS
    rng, counts = random.Random(0), Counter()
    for fold in range(FOLDS):
        taught, new = (
            [texts[at] for at in np.flatnonzero(rows)] for rows in (folds != fold, folds == fold)
        )
        sentences, starts = (
            [it for text in taught for it in text],
            offsets_of(list(map(len, taught))),
        )
        fingerprints = Fingerprints.of([held_runs(sentences, starts, units[folds != fold])])
        counts.update(bytes=len(fingerprints.file), words=len(" ".join(sentences).split()))
        for text in new:
            lengths = np.array([len(sentence.split()) for sentence in text])
            known = lengths @ is_found(fingerprints, text)
            counts["declined" if known >= lengths.sum() / 2 else "trimmed"] += bool(known)
        long = [
            words for text in taught if len(words := " ".join(text).split()) >= max(QUOTED_WORDS)
        ]
        for length in QUOTED_WORDS * TRIALS:
            words, text = rng.choice(long), rng.choice(new)
            first, middle = rng.randint(0, len(words) - length), len(text) // 2
            quoting = [*text[:middle], " ".join(words[first : first + length]), *text[middle:]]
            counts[length] += is_found(fingerprints, quoting)[middle]
    found = [f"{100 * counts[length] / (FOLDS * TRIALS):.1f}" for length in QUOTED_WORDS]
    size = f"{counts['bytes'] / counts['words']:.2f}"
    return Path(path).stem, len(texts), counts["declined"], counts["trimmed"], *found, size


if __name__ == "__main__":
    quoted = [f"% found of {length} words" for length in QUOTED_WORDS]
    header = "corpus", "texts", "declined", "trimmed", *quoted, "bytes a word"
    print_table(header, list(map(measured, sys.argv[1:])))
