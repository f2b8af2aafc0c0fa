"""Other languages: the speed of the CoNLL-U reader and of the spaCy wrapper, and a learner subset.

python -m benchmarks.languages read FILE.conllu [COPIES]
python -m benchmarks.languages wrap CORPUS MODEL [TEXTS]
python -m benchmarks.languages subset COWSL2H/csv OUT.csv
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

from nld_dask.parser import spacy_models
from nld_dask.reading import CorpusOptions, read_corpus

LABELS, WRITERS, FEWEST_WORDS = ("English", "Spanish", "Mandarin"), 140, 100


def cpu_seconds(work):
    """The least of three, after a first call that loads what is needed."""
    work()
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read(path, copies="100"):
    """From a file on disk to documents with their trees."""
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.conllu")
        large.write_bytes(Path(path).read_bytes() * int(copies))
        sentences = sum(len(it.trees) for it in read_corpus(str(large)).documents)
        seconds = cpu_seconds(lambda: read_corpus(str(large)))
    print(f"{sentences:,} sentences, {sentences / seconds:,.0f} a CPU-second")


def wrap(corpus, model, count="40"):
    """Beside spaCy with the same components, on the same paragraphs in one call."""
    documents = read_corpus(corpus, CorpusOptions()).documents[: int(count)]
    parser = spacy_models.PREFIX + model
    language, identity = spacy_models.describe(parser)
    pipeline = spacy_models.load(parser, identity)
    passages = [
        it.rstrip() for one in documents for it in spacy_models.passages_of(one.text, language)
    ]
    own = cpu_seconds(lambda: list(pipeline.pipe(passages)))
    ours = cpu_seconds(lambda: spacy_models.parse_with_spacy([it.text for it in documents], parser))
    together = spacy_models.parse_with_spacy([it.text for it in documents], parser)
    apart = [spacy_models.parse_with_spacy([it.text], parser)[0] for it in documents]
    print("the same trees in any batch:", together == apart)
    words = sum(len(passage.split()) for passage in passages)
    print(
        f"{words:,} words: spaCy {own:.2f} s, with the wrapper {ours:.2f} s ({ours / own - 1:+.1%})"
    )


def subset(folder, out):
    """The first essay of 100 words or more by the first 140 writers of each of three languages."""
    chosen = {label: {} for label in LABELS}
    for path in sorted(Path(folder).glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                own = chosen.get(row["l1 language"])
                is_new = not any(row["id"] in others for others in chosen.values())
                is_long = len(row["essay"].split()) >= FEWEST_WORDS
                if own is not None and is_new and is_long and len(own) < WRITERS:
                    own[row["id"]] = row["prompt"], row["essay"]
    with Path(out).open("w", encoding="utf-8", newline="") as file:
        rows = [(name, label, *it) for label, own in chosen.items() for name, it in own.items()]
        csv.writer(file).writerows([("id", "label", "topic", "text"), *rows])
    print({label: len(own) for label, own in chosen.items()})


if __name__ == "__main__":
    {"read": read, "wrap": wrap, "subset": subset}[sys.argv[1]](*sys.argv[2:])
