"""False discoveries, power and coverage of the test behind `transfer.csv`, in simulated corpora.

Each corpus has features of three kinds, with rates from 0.05 to 20 in 1,000 words: habits, whose
rate varies between writers as a gamma or a log-normal variable, and words that come in bursts.
Where labels have prompts or levels of their own, the rates are from 0.02 to 1.
"""

import sys
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from benchmarks.timing import print_table
from nld_dask.analyses.contrast.contrasts import contrasts_of, study_of
from nld_dask.analyses.contrast.trends import trend_study, trends_of
from nld_dask.base.arrays import membership
from nld_dask.base.planning import now

RATE = 0.05
PLANTED_SHARE, PLANTED_RATIO = 0.1, 2.5


class Corpus(NamedTuple):
    writers: tuple[int, ...]
    """In each label. The first label is the one that may differ."""
    words: int = 400
    texts_each: int = 1
    confound: str = ""
    """`topic` or `level`, which goes with the first label and changes most features' rates."""
    longer: float = 1
    """How many times longer the first label's texts are."""
    wilder: float = 1
    """How many times the variance of the first label's habits is."""
    is_allowed_for: bool = True
    apart: tuple[float, ...] = ()
    """For the first labels, the share of texts whose `confound` has a value of the label's own."""
    strays: int = 0
    """How many texts of the last label have each such value too."""
    reference: str | None = None
    trend: str = ""
    """A trend over the labels, as `steps`, or over each writer's texts in order, as `visits`."""


CORPORA = {
    "2 labels of 3 books": Corpus((3, 3), 50_000),
    "5 labels of 5 books": Corpus((5,) * 5, 50_000),
    "the same, one label's habits 3 times as variable": Corpus((5,) * 5, 50_000, wilder=3),
    "2 labels of 15 writers, with 3 texts each": Corpus((15, 15), texts_each=3),
    "the same, confounded by topic": Corpus((15, 15), texts_each=3, confound="topic"),
    "2 labels of 20 writers, confounded by level": Corpus((20, 20), confound="level"),
    "4 labels of 20 to 200 writers": Corpus((20, 50, 100, 200)),
    "the same, one label's texts 4 times as long": Corpus((20, 50, 100, 200), longer=4),
    "2 labels of 200 writers, confounded by level": Corpus((200, 200), confound="level"),
    "2 labels of 200 writers, confounded by topic": Corpus((200, 200), confound="topic"),
    "the same, with `ignore`": Corpus((200, 200), confound="topic", is_allowed_for=False),
}
_MANY, _FEW = (70,) * 14, (60,) * 4
APART = {
    "14 labels of 70 writers, a tenth of one on its own prompt": Corpus(_MANY, apart=(0.1,)),
    "the same, half of each of 7 labels": Corpus(_MANY, apart=(0.5,) * 7),
    "the same, with 2 stray texts on each such prompt": Corpus(_MANY, apart=(0.5,) * 7, strays=2),
    "4 labels of 60 writers, half of each on its own prompt": Corpus(_FEW, apart=(0.5,) * 4),
    "the same, against a reference": Corpus(_FEW, apart=(0.5,) * 4, reference="3"),
    "4 labels, 80% of two on their own prompts, 1 stray": Corpus(_FEW, apart=(0.8, 0.8), strays=1),
    "4 labels, one wholly on its own prompt": Corpus(_FEW, apart=(0, 1)),
    "2 labels of 20 writers, half on their own prompts": Corpus((20, 20), apart=(0.5, 0.5)),
    "4 labels, half of two at scores of their own": Corpus(
        _FEW, confound="level", apart=(0.5, 0.5)
    ),
    "4 labels, one wholly at scores of its own": Corpus(_FEW, confound="level", apart=(1,)),
}
TRENDS = {
    "3 levels of 4 writers": Corpus((4,) * 3, 5000, trend="steps"),
    "3 levels of 10 writers": Corpus((10,) * 3, trend="steps"),
    "the same, with 4 texts each": Corpus((10,) * 3, texts_each=4, trend="steps"),
    "the same, confounded by topic": Corpus((10,) * 3, 400, 4, "topic", trend="steps"),
    "6 levels of 10 to 200 writers": Corpus((10, 200, 100, 50, 20, 10), trend="steps"),
    "the same, the lowest 3 times as variable and 4 times as long": Corpus(
        (10, 200, 100, 50, 20, 10), wilder=3, longer=4, trend="steps"
    ),
    "5 levels of 100 writers, confounded by a number": Corpus(
        (100,) * 5, confound="level", trend="steps"
    ),
    "5 levels of 100 writers, confounded by topic": Corpus(
        (100,) * 5, confound="topic", trend="steps"
    ),
    "30 writers, each followed over 4 texts": Corpus((30,), texts_each=4, trend="visits"),
}


def set_apart(corpus, random, labels, features):
    """A column in which labels have values of their own, and its factor for each text and feature.

    A level that is a name, such as B2, is a category just as a prompt is.
    """
    shares = np.pad(corpus.apart, (0, len(corpus.writers) - len(corpus.apart)))
    is_apart = random.random(len(labels)) < shares[labels]
    value = random.integers(6, size=len(labels))
    if corpus.confound == "level":
        value = np.where(is_apart, np.where(labels % 2, value - 6, value + 6), value)
        factors = np.exp((value[:, None] - 2.5) * random.normal(0, 0.2, features))
        return {"level": list(map(str, value))}, factors
    value = np.where(is_apart, 6 + labels, value)
    strays = np.repeat(6 + np.arange(len(corpus.apart)), corpus.strays)
    value[len(value) - len(strays) :] = strays
    # Some features hardly depend on the prompt, and some are all but bound to one.
    spread = random.uniform(0, 2, features)
    factors = random.lognormal(0, spread, (value.max() + 1, features))
    return {"topic": list(map(str, value))}, factors[value]


def simulated(corpus, random, features, planted):
    """The documents, their columns, and the counts. The first `planted` features truly differ."""
    label = np.repeat(np.arange(len(corpus.writers)), corpus.writers)
    writer = np.repeat(np.arange(len(label)), corpus.texts_each)
    is_first = label[writer] == 0
    words = corpus.words * random.uniform(0.5, 1.5, len(writer))
    words = (words * np.where(is_first, corpus.longer, 1)).round()
    rates = np.exp(
        random.uniform(*np.log((2e-5, 1e-3) if corpus.apart else (5e-5, 2e-2)), features)
    )
    variance = np.exp(random.uniform(np.log(0.01), 0, features))
    variance = variance * np.where(label == 0, corpus.wilder, 1)[:, None]
    habits, spread = np.ones(variance.shape), np.log1p(variance[:, 1::3])
    habits[:, ::3] = random.gamma(1 / variance[:, ::3], variance[:, ::3])
    habits[:, 1::3] = random.lognormal(-spread / 2, spread**0.5)
    means = words[:, None] * rates * habits[writer]
    place = (
        np.arange(len(writer)) % corpus.texts_each if corpus.trend == "visits" else label[writer]
    )
    # A planted trend has the planted ratio between the ends of its scale.
    means[:, :planted] *= (
        PLANTED_RATIO ** (place / place.max() if corpus.trend else is_first)[:, None]
    )
    columns = {}
    if corpus.apart:
        columns, factors = set_apart(corpus, random, label[writer], features)
        means *= factors
    elif corpus.confound == "topic":
        # Each label has 80% of its texts on two of the four topics.
        half = (random.random(len(writer)) < 0.8) == is_first
        topic = 2 * half + random.integers(2, size=len(writer))
        means *= random.lognormal(0, 1, (4, features))[topic]
        columns["topic"] = list(map(str, topic))
    elif corpus.confound == "level":
        level = (5 * random.normal(1.5 * (label == 0))).round()[writer]
        means *= np.exp(level[:, None] / 5 * random.normal(0, 0.4, features))
        columns["level"] = list(map(str, level))
    # A burst has three uses on average.
    means[:, 2::3] /= 3
    counts = random.poisson(means)
    counts[:, 2::3] += random.poisson(2 * counts[:, 2::3])
    documents = pa.table({"label": label[writer].astype(str), "unit": writer, "words": words})
    documents = documents.append_column("place", pa.array(place, pa.float64()))
    return documents, columns if corpus.is_allowed_for else {}, counts


def outcome(corpus, random, features, planted):
    """The share of discoveries that are false, and the power and coverage for the planted ones.

    With none planted, the second and last figure is the share of intervals that hold 1.
    A planted feature also differs between each other label and the rest, so that is not false.
    A label that shares no prompt with another is said not to allow for it, and is not judged.
    """
    from scipy.stats import false_discovery_control

    documents, columns, counts = simulated(corpus, random, features, planted)
    study = study_of(documents, corpus.reference, columns, ["topic"])
    used = membership(study.writers) @ counts > 0
    tested = np.flatnonzero(used.sum(axis=0) >= 5)
    matrix, bounds = csr_array(np.float32(counts[:, tested])), np.array([0, len(counts)])
    contrasts = contrasts_of(now, [matrix], bounds, study)
    allowed_for = dict(zip(study.names, study.covariates.allowed_for, strict=True))
    p_values, is_planted, is_first = [], [], []
    for label, contrast in contrasts.items():
        if len(allowed_for[label]) == len(columns):
            common = np.flatnonzero(contrast.target.users + contrast.other.users >= 5)
            p_values += contrast.of(common).p_value().tolist()
            is_planted += (tested[common] < planted).tolist()
            is_first += [label == "0"] * len(common)
    p_values, is_planted, is_first = map(np.array, (p_values, is_planted, is_first))
    found = false_discovery_control(p_values) <= RATE
    differs = is_planted & (is_first | (corpus.reference is None))
    false = found[~differs].sum() / max(found.sum(), 1)
    if not planted:
        # An interval holds 1 just where the test does not reject.
        return false, np.mean(p_values >= RATE)
    first = contrasts["0"]
    is_common = first.target.users + first.other.users >= 5
    low, high = first.of(np.flatnonzero(is_common & (tested < planted))).interval()
    power = found[is_planted & is_first].sum() / np.sum(tested < planted)
    return false, power, np.mean((low < PLANTED_RATIO) & (high > PLANTED_RATIO))


def trend_outcome(corpus, random, features, planted):
    """The same figures for the test of a trend."""
    from scipy.stats import false_discovery_control

    documents, columns, counts = simulated(corpus, random, features, planted)
    places = documents["place"].to_numpy()
    study = trend_study(places, documents, columns, ["topic"])
    _, low, high, p_values, _, users = trends_of(now, [csr_array(counts)], study).T
    tested = np.flatnonzero(users >= 5)
    found, is_planted = false_discovery_control(p_values[tested]) <= RATE, tested < planted
    false = found[~is_planted].sum() / max(found.sum(), 1)
    if not planted:
        return false, np.mean(p_values[tested] >= RATE)
    ratio = PLANTED_RATIO ** (1 / places.max())
    holds = (low < ratio) & (high > ratio)
    return false, found[is_planted].mean(), holds[tested[is_planted]].mean()


def measured(corpus, repeats, features=500, seed=0):
    random = np.random.default_rng(seed)
    measure = trend_outcome if corpus.trend else outcome
    null, mixed = (
        np.mean([measure(corpus, random, features, planted) for _ in range(repeats)], axis=0)
        for planted in (0, int(PLANTED_SHARE * features))
    )
    return [100 * share for share in (*null, *mixed)]


def main(repeats=100, which="labels"):
    header = "Corpus", "Any finding, %", "Hold 1, %", "False, %", "Found, %", "Covered, %"
    corpora = {"labels": CORPORA | APART, "trends": TRENDS}[which]
    rows = [[name, *measured(corpus, int(repeats))] for name, corpus in corpora.items()]
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
