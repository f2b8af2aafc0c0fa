"""How often the style page names a difference between labels that differ only by chance.

python -m benchmarks.style_claims
"""

import numpy as np
from scipy.sparse import csr_array

from nld_dask.analyses.style.differences import clearest
from nld_dask.analyses.style.markers import FALSE_DISCOVERY_RATE, q_values_of
from nld_dask.analyses.style.statistics import Blocks, blocks_of, label_means
from nld_dask.base.arrays import offsets_of
from nld_dask.syntax.measures.sentences import SHARES

# Each design has a number of labels, of groups in a label, and of sentences in a group.
DESIGNS = (2, 2, 1000), (2, 5, 1000), (5, 5, 300), (14, 40, 27), (60, 1, 60)
REPEATS = 200


def any_marker(labels, sizes, random):
    """Each group has its own taste among 200 outlines, whose frequencies follow Zipf's law."""
    tastes = random.gamma(4, 1 / 4, (len(sizes), 200)) / np.arange(1, 201) ** 1.3
    counts = random.multinomial(sizes, tastes / tastes.sum(axis=1, keepdims=True))
    of_label = np.linspace(0, len(sizes), labels + 1).astype(int)
    groups = Blocks(np.arange(len(sizes) + 1), of_label)
    return (q_values_of(csr_array(counts.astype(float)), groups) <= FALSE_DISCOVERY_RATE).any()


def any_headline(labels, sizes, random):
    """Whether the headline names a pair, and whether any two intervals fail to overlap."""
    groups, parted = len(sizes) // labels, False
    texts = offsets_of(sizes)
    blocks = blocks_of(Blocks(texts, np.arange(labels + 1) * groups), texts)
    totals = np.diff(blocks.label_starts)
    about = {"voice": "all", "groups": groups, "documents": groups}
    rows = [about | {"sentences": total} for total in totals]
    for measure in ("length", *SHARES):
        # A lone text's own habit is what its interval describes, so lone texts must be alike.
        habits = random.gamma(30, 1 / 30, len(sizes)) if groups > 1 else np.ones(labels)
        habits = np.repeat(habits, sizes)
        is_length = measure == "length"
        values = (
            random.gamma(3, 6 * habits) if is_length else random.random(len(habits)) < habits / 5
        )
        estimate = label_means(values, texts, blocks)
        parted |= estimate.low.max() > estimate.high.min()
        for row, value, low, high in zip(rows, *estimate, strict=True):
            row |= {measure: value, f"{measure}_low": low, f"{measure}_high": high}
    return bool(clearest(rows)), parted


def main():
    random = np.random.default_rng(0)
    print("labels  groups  a marker  a headline  intervals apart")
    for labels, groups, sentences in DESIGNS:
        found = []
        for _ in range(REPEATS):
            sizes = (sentences * random.lognormal(0, 0.4, labels * groups)).astype(int) + 10
            found.append((any_marker(labels, sizes, random), *any_headline(labels, sizes, random)))
        print("{:6} {:7} {:9.1%} {:11.1%} {:16.1%}".format(labels, groups, *np.mean(found, axis=0)))


if __name__ == "__main__":
    main()
