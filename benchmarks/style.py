"""The speed of the style measures beside plain recursion, and their agreement with labels."""

import gzip
from collections import Counter

import numpy as np

from benchmarks.timing import DATA, cpu_seconds, print_table
from nld_dask.analyses.style.measure import measure
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.feng import FENG_FAMILIES
from nld_dask.syntax.trees import from_brackets, function_words, to_nltk
from tests.style import oracle
from tests.style.labelled import labelled_and_found

DOCUMENT_SENTENCES = 50
ORACLE_TREES = 4000


def oracle_measures(trees):
    rows = []
    for sentence in map(oracle.sentence_node, trees):
        shape = [(sum(each) / len(each), max(each)) for each in oracle.topology(sentence).values()]
        kinds = oracle.type_i(sentence), oracle.type_ii(sentence), oracle.outline(sentence)
        rows.append((kinds, shape, oracle.rules(sentence)))
    return rows


def oracle_counts(trees, name):
    return Counter(feature for tree in trees for feature in oracle.features(tree[0], name))


def speed():
    with gzip.open(DATA / "fragments" / "words.mrg.gz", "rt", encoding="utf-8") as file:
        forest = from_brackets(file.read().splitlines())
    texts = [" ".join(tokens) + " " for tokens in forest.tokens()]
    ids = [str(tree // DOCUMENT_SENTENCES) for tree in range(len(forest))]
    starts = np.append(np.arange(0, len(forest), DOCUMENT_SENTENCES), len(forest))
    documents = ParsedDocuments(forest, starts, texts, function_words())
    trees = list(to_nltk(forest.take(range(ORACLE_TREES))))

    def row(name, seconds, oracle_seconds):
        rate, oracle_rate = len(forest) / seconds, len(trees) / oracle_seconds
        return name, f"{rate:,.0f}", f"{oracle_rate:,.0f}", f"{rate / oracle_rate:.0f}"

    seconds = cpu_seconds(measure, forest, texts, ids, repeats=5)
    rows = [row("all measures", seconds, cpu_seconds(oracle_measures, trees))]
    for name in "pr", "pr*", "syn_v+h*":
        seconds = cpu_seconds(FENG_FAMILIES[name].count, documents)
        rows.append(row(f"`{name}`", seconds, cpu_seconds(oracle_counts, trees, name)))
    print_table(["What", "Sentences a CPU-second", "Recursion over NLTK trees", "Ratio"], rows)


def agreement():
    rows = []
    for algorithm, pairs in labelled_and_found().items():
        for kind in dict.fromkeys(label for label, _ in pairs):
            found = Counter(answer for label, answer in pairs if label == kind)
            total, agreed = found.total(), found.pop(kind, 0)
            misses = ", ".join(f"{count} {answer}" for answer, count in found.most_common())
            rows.append((algorithm, kind, f"{agreed} of {total}", misses))
        agreed = sum(label == answer for label, answer in pairs)
        rows.append(
            (algorithm, "all", f"{agreed} of {len(pairs)}", f"{agreed / len(pairs):.1%} agree")
        )
    print_table(["Column", "Label", "Agreed", "The rest came out as"], rows)


def main():
    agreement()
    print()
    speed()


if __name__ == "__main__":
    main()
