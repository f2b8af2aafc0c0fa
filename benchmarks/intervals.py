"""How often the 95% intervals cover the truth, in seeded simulations.

    python -m benchmarks.intervals [--designs N] [--repeats N] [scores] [width] [style]

A design fixes the labels, units, pieces and folds. Each repeat draws new units, each with a skill
of its own, and the truth is what the score averages over such corpora.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from benchmarks.timing import print_table
from nld_dask.analyses.classify.learning.folds import deal
from nld_dask.analyses.classify.learning.scores import Outcomes, difference, measures
from nld_dask.analyses.style.statistics import Blocks, label_means, label_ratios, variation

SCORE_NAMES = ("accuracy", "balanced_accuracy", "macro_f1", "difference")


class Design(NamedTuple):
    units: tuple
    """The number of units of each label."""
    pieces: tuple
    """The fewest and the most pieces of a unit."""
    recall: float
    correlation: float
    """Between two pieces of one unit. Near 1, a unit is right or wrong as a whole."""
    label_spread: float = 0.0
    """The standard deviation of the labels' recalls, in log odds."""
    folds: int = 5
    agreement: float = 0.5
    """The share of units on which the baseline gives the system's answers."""


NAMED = {
    "two authors, two books of 60 pieces": Design((2, 2), (60, 60), 0.8, 0.3),
    "the same, where a book fails whole": Design((2, 2), (60, 60), 0.8, 0.95),
    "100, 100 and 5 essays": Design((100, 100, 5), (1, 1), 0.8, 0.5),
    "five authors, five books": Design((5,) * 5, (60, 60), 0.97, 0.2),
    "14 labels of two essays": Design((2,) * 14, (1, 1), 0.5, 0.5),
}
LARGE = {
    "14 labels of 88 essays": Design((88,) * 14, (1, 1), 0.5, 0.5, 0.5),
    "2 labels of 200 essays": Design((200,) * 2, (1, 1), 0.8, 0.5, 0.5),
    "14 labels of 200 essays": Design((200,) * 14, (1, 1), 0.5, 0.5, 0.5),
    "5 labels of 200 books, 1 to 60 pieces": Design((200,) * 5, (1, 60), 0.8, 0.2, 0.5),
}
GROUP_SIZES = {
    "2 short texts": [10] * 2,
    "2 books": [100] * 2,
    "a book and two short texts": [200, 10, 10],
    "5 books": [60] * 5,
    "a book and nine short texts": [200] + [10] * 9,
    "30 uneven texts": [3, 6, 30] * 10,
    "200 short texts": [3] * 200,
}


def random_design(random):
    labels = int(random.choice([2, 2, 3, 4, 5, 7, 10, 14]))
    sizes = np.exp(random.uniform(np.log(2), np.log(201), labels)).astype(int)
    shape = random.choice(["even", "uneven", "one large", "few"])
    if shape == "even":
        sizes[:] = sizes[0]
    elif shape == "one large":
        sizes = np.append(200, random.integers(2, 8, labels - 1))
    elif shape == "few":
        sizes = random.integers(2, 6, labels)
    return Design(
        tuple(sizes.tolist()),
        [(1, 1), (1, 5), (1, 60), (10, 10), (60, 60)][random.integers(5)],
        recall=random.choice([1 / labels, 0.5, 0.7, 0.85, 0.95, 0.99]),
        correlation=random.choice([0.01, 0.1, 0.3, 0.6, 0.95]),
        label_spread=random.choice([0, 0.5, 1.5]),
        folds=random.choice([1, 5]),
        agreement=random.choice([0, 0.5, 0.9]),
    )


def simulate_scores(design, repeats, random):
    """For each of `SCORE_NAMES`: its coverage, and its mean width over an ideal interval's."""
    count = len(design.units)
    label_of = np.repeat(np.arange(count), design.units)
    pieces = random.integers(design.pieces[0], design.pieces[1] + 1, len(label_of))
    unit = np.repeat(np.arange(len(label_of)), pieces)
    label = label_of[unit]
    fold = deal(label, unit, min(design.folds, int(np.median(design.units))))
    odds = design.recall / (1 - design.recall) * random.lognormal(0, design.label_spread, count)
    concentration = 1 / design.correlation - 1

    def predictions(odds):
        recall = (odds / (1 + odds))[label_of]
        skill = random.beta(recall * concentration, (1 - recall) * concentration)
        # A unit's mistakes all go to one label, which is the hard case for F1.
        mistaken_for = (label_of + random.integers(1, count, len(label_of))) % count
        return np.where(random.random(len(unit)) < skill[unit], label, mistaken_for[unit])

    found = []
    for _ in range(repeats):
        ours = predictions(odds)
        agrees = (random.random(len(label_of)) < design.agreement)[unit]
        theirs = np.where(agrees, ours, predictions(odds / 2))
        system, baseline = (
            measures(Outcomes(fold, unit, label, it), len(label_of)) for it in (ours, theirs)
        )
        lead = difference(system["balanced_accuracy"].score, baseline["balanced_accuracy"].score)
        assert (lead.p_value < 0.05) == (lead.low > 0 or lead.high < 0)
        found.append(
            [*((it.score.value, *it.score.interval()) for it in system.values()), lead[:3]]
        )
    return _coverage_and_width(*np.transpose(found, (2, 0, 1)))


def _coverage_and_width(value, low, high):
    truth = value.mean(axis=0)
    coverage = np.mean((low <= truth + 1e-9) & (truth - 1e-9 <= high), axis=0)
    return coverage, np.mean(high - low, axis=0) / np.maximum(3.92 * value.std(axis=0), 1e-12)


def simulate_style(sentences, spread, repeats, random):
    """The coverage of each kind of interval in the style tables.

    Each repeat is a label, whose groups are texts of these numbers of sentences. The groups' rates
    differ by `spread` on a log scale.
    """
    sizes, groups = np.tile(sentences, repeats), len(sentences)
    blocks = Blocks(np.append(0, np.cumsum(sizes)), np.arange(repeats + 1) * groups)

    def factors():
        return np.repeat(random.lognormal(0, spread, len(sizes)), sizes)

    def flags(odds):
        odds = odds * factors()
        return random.random(len(odds)) < odds / (1 + odds)

    # Rules follow a power law, and groups differ in how often they reach for a rare one.
    reach = factors()
    row = np.repeat(np.arange(len(reach)), random.poisson(3 * factors() ** 0.5))
    rule = np.minimum(reach[row] * random.pareto(0.7, len(row)), 5000).astype(int)
    rules = csr_array((np.ones(len(row)), (row, rule)), shape=(len(reach), 5001))
    varied = variation(rules, blocks, sum(sentences))
    clauses, units = 1 + random.poisson(0.5 * factors()), (blocks.starts, blocks)
    estimates = {
        "mean": label_means(random.gamma(3, 6 * factors()), *units),
        "common share": label_means(flags(0.5), *units),
        "rare share": label_means(flags(0.03), *units),
        "common ratio": label_ratios(clauses + random.poisson(factors()), clauses, *units),
        "rare ratio": label_ratios(random.poisson(0.15 * clauses * factors()), clauses, *units),
        "distinct rules": varied.distinct_rules,
        "deviation": varied.deviation,
    }
    return {name: _coverage_and_width(*estimate)[0] for name, estimate in estimates.items()}


def _percents(shares):
    return [f"{100 * share:.1f}" for share in shares]


def scores(arguments):
    random = np.random.default_rng(0)
    designs = [*NAMED.values(), *(random_design(random) for _ in range(arguments.designs))]
    found = np.array([simulate_scores(it, arguments.repeats, random)[0] for it in designs])
    rows = [[name, *_percents(row)] for name, row in zip(NAMED, found, strict=False)]
    rows.append([f"the least of {len(found)} designs", *_percents(found.min(axis=0))])
    rows.append(["their median", *_percents(np.median(found, axis=0))])
    print_table(["Coverage, %", *SCORE_NAMES], rows)
    for design, row in zip(designs, found, strict=True):
        if row.min() < 0.92:
            print("Under 92%:", design, *_percents(row))


def width(arguments):
    random = np.random.default_rng(0)
    rows = [
        [name, *simulate_scores(design, arguments.repeats, random)[1].tolist()]
        for name, design in LARGE.items()
    ]
    print_table(["Width over the ideal", *SCORE_NAMES], rows)


def style(arguments):
    random, rows = np.random.default_rng(0), []
    for name, sentences in GROUP_SIZES.items():
        for spread in (0.1, 0.4):
            found = simulate_style(sentences, spread, 2 * arguments.repeats, random)
            rows.append([name, spread, *_percents(found.values())])
    print_table(["Coverage, %", "Spread", *found], rows)


PARTS = {part.__name__: part for part in (scores, width, style)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--designs", type=int, default=60, help="random designs to try")
    parser.add_argument("--repeats", type=int, default=500, help="corpora to draw for each")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments)
        print()


if __name__ == "__main__":
    main()
