"""What the texts of a cluster or a pair have in common: the features that all use more, or less.

A text's rate of a feature is a z-score among the texts. Its divisor includes the chance variation
of a text of that length, so that two uses in a short text do not stand out. A set of texts has the
mean of its z-scores less their standard error, which for a pair is the weaker of the two.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from nld_dask.analyses.compare.vectors import Block
from nld_dask.base.arrays import Floats, Ints, Strings, offsets_of, table_of
from nld_dask.base.planning import Call, Deferred, reduced, summed

SHARED = pa.schema(
    {
        "set": pa.int64(),
        **dict.fromkeys(("family", "feature", "direction"), pa.string()),
        **dict.fromkeys(("rate", "rate_elsewhere"), pa.float64()),
        "agreeing": pa.int64(),
        "strength": pa.float64(),
    }
)
_MOST = {"more": 5, "less": 3}
_CANDIDATES, _ALIKE = 40, 0.1


class _CorpusRates(NamedTuple):
    """How much each feature is used in the whole corpus."""

    counts: Floats
    rate: Floats
    variance: Floats


def shared_features(
    call: Call,
    family: str,
    features: Deferred[Strings],
    blocks: Sequence[Block],
    words: Floats,
    sets: Sequence[Ints],
) -> Deferred[pa.Table]:
    """A table with the schema `SHARED`, from blocks of counts. Rates are per 1,000 words.

    `agreeing` is how many of a set's texts lie on that side of the corpus's rate.
    """
    moments = reduced(
        call, summed, [call(_moments, block.matrix, words[block.texts]) for block in blocks]
    )
    corpus = call(_corpus_rates, moments, float(words.sum()))
    members, starts = np.concatenate(sets), offsets_of([len(texts) for texts in sets])
    sums = [
        call(_sums, block.matrix, block.texts, words[block.texts], corpus, members, starts)
        for block in blocks
    ]
    within = np.array([words[texts].sum() for texts in sets])
    sizes = np.diff(starts), within, words.sum() - within
    return call(_table, family, features, corpus, reduced(call, summed, sums), *sizes)


def _moments(counts: csr_array, words: Floats) -> Floats:
    values = counts.toarray().astype(float)
    return np.array([values.sum(axis=0), (np.square(values) / words[:, None]).sum(axis=0)])


def _corpus_rates(moments: Floats, words: float) -> _CorpusRates:
    rate = moments[0] / words
    return _CorpusRates(moments[0], rate, np.maximum(moments[1] / words - np.square(rate), 0))


def _sums(
    counts: csr_array, texts: Ints, words: Floats, corpus: _CorpusRates, members: Ints, starts: Ints
) -> Floats:
    values = counts.toarray()
    spread = np.sqrt(corpus.variance + (corpus.rate + 1 / words[:, None]) / words[:, None])
    scores = (values / words[:, None] - corpus.rate) / spread
    shape = len(starts) - 1, max(members.max(), texts[-1]) + 1
    sets = csr_array((np.ones(len(members)), members, starts), shape=shape)[:, texts]
    return np.array([sets @ matrix for matrix in (values, scores, np.square(scores), scores > 0)])


def _table(
    family: str,
    features: Strings,
    corpus: _CorpusRates,
    sums: Floats,
    sizes: Ints,
    words: Floats,
    words_elsewhere: Floats,
) -> pa.Table:
    rows = []
    for number in np.flatnonzero(words_elsewhere > 0).tolist():
        counts, total, squares, above = sums[:, number]
        size = sizes[number]
        mean = total / size
        error = np.sqrt(np.maximum(squares / size - np.square(mean), 0) / max(size - 1, 1))
        elsewhere = corpus.counts - counts
        rates = 1000 * counts / words[number], 1000 * elsewhere / words_elsewhere[number]
        for direction, sign, agreeing in (("more", 1, above), ("less", -1, size - above)):
            holds = (sign * (rates[0] - rates[1]) > 0) & (2 * agreeing > size)
            strength = np.round((sign * mean - error) * holds, 3)
            for at in _strongest(strength, counts, elsewhere)[: _MOST[direction]]:
                cells = number, family, features[at].as_py(), direction, rates[0][at], rates[1][at]
                rows.append((*cells, int(agreeing[at]), strength[at]))
    return table_of(rows, SHARED)


def _strongest(strength: Floats, counts: Floats, elsewhere: Floats) -> list[int]:
    """The strongest features, less any with nearly the counts of a stronger one."""
    order = np.argsort(-strength, kind="stable")[:_CANDIDATES]
    order = order[strength[order] > 0]
    both = np.column_stack([counts[order], elsewhere[order]])
    is_alike = (abs(both[:, None] - both) <= _ALIKE * both).all(axis=2)
    strongest: list[int] = order[~np.tril(is_alike, -1).any(axis=1)].tolist()
    return strongest
