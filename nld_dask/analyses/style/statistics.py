"""What is estimated for each label: means, ratios and syntactic variation.

A mean or a ratio is taken in each text, and a label's value is the mean of its texts' values. The
95% intervals come from a jackknife that treats a label's groups as its independent units.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.sparse import csr_array

from nld_dask.base.arrays import Flags, Floats, Ints, membership, offsets_of, run_of_each
from nld_dask.features.passages import even_cuts

PASSAGES_OF_A_LONE_TEXT = 10
_NORMAL_QUANTILE = 1.96
_ROUNDING = 1e-9


class Estimate(NamedTuple):
    """A value for each label and its interval; NaN where there is too little text for one."""

    value: Floats
    low: Floats
    high: Floats


class Blocks(NamedTuple):
    """Runs of sentences, such as writers' texts, that the jackknife leaves out in turn.

    Each label's blocks are adjacent.
    """

    starts: Ints
    """Block `b` has the sentences from `starts[b]` up to `starts[b + 1]`."""
    of_label: Ints
    """Label `l` has the blocks from `of_label[l]` up to `of_label[l + 1]`."""

    @property
    def label(self) -> Ints:
        return run_of_each(self.of_label)

    @property
    def label_starts(self) -> Ints:
        return self.starts[self.of_label]

    def merged(self, most: int) -> "Blocks":
        """Neighbouring blocks joined, so that no label has more than `most`."""
        parts = np.minimum(np.diff(self.of_label), most)
        return Blocks(self.starts[even_cuts(self.of_label, parts)], offsets_of(parts))

    def error(self, deviations: Floats) -> Floats:
        """Each label's standard error, from how far leaving out each block moves its estimate."""
        blocks = np.diff(self.of_label)
        variance = run_sums(deviations**2, self.of_label) * (blocks - 1) / np.maximum(blocks, 1)
        error: Floats = np.sqrt(variance)
        return error

    def quantile(self, weights: Ints | Floats) -> Floats:
        """Student's t for each label, given each block's weight; NaN with under two blocks.

        Blocks of uneven weight count as Kish's effective number, since a writer of twenty texts and
        two writers of one say little more than the first does.
        """
        squares = run_sums(weights**2.0, self.of_label)
        effective = run_sums(weights, self.of_label) ** 2 / np.where(squares > 0, squares, 1)
        freedom = np.where(np.diff(self.of_label) > 1, np.maximum(effective - 1, 1), np.nan)
        quantile: Floats = scipy.special.stdtrit(freedom, 0.975)
        return quantile


def blocks_of(groups: Blocks, texts: Ints) -> Blocks:
    """The groups, save that a label's only group is cut into texts, and its only text further.

    `texts` says where each text's sentences start, followed by the number of sentences.
    """
    texts = np.unique(texts)
    label = np.searchsorted(groups.label_starts, texts[:-1], "right") - 1
    is_alone = np.bincount(label)[label] == 1
    parts = np.where(is_alone, np.minimum(np.diff(texts), PASSAGES_OF_A_LONE_TEXT), 1)
    in_lone_group = np.repeat(np.diff(groups.of_label)[label] == 1, parts)
    starts = np.union1d(groups.starts, even_cuts(texts, parts)[:-1][in_lone_group])
    return Blocks(starts, np.searchsorted(starts, groups.label_starts))


def run_sums(rows: Any, starts: Ints) -> Any:
    """The sum of each run of a vector's values or a sparse matrix's rows, in double precision."""
    return membership(run_of_each(starts), len(starts) - 1, np.ones(starts[-1])) @ rows


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def label_means(values: Floats | Flags, texts: Ints, blocks: Blocks) -> Estimate:
    """The mean of each label's texts' means. Flags give a share, with Wilson's interval."""
    mean = _mean_of_texts(values, np.ones(len(values)), texts, blocks)
    if values.dtype != np.bool_:
        return mean.on_log_scale(np.sqrt(mean.variance) / np.where(mean.value > 0, mean.value, 1))
    # Wilson's interval, with the effective number of sentences in place of their count.
    share = mean.value.clip(0, 1)
    spread = share * (1 - share)
    sentences = np.where(spread > _ROUNDING, spread / mean.variance, np.inf)
    shrinkage = mean.quantile**2 / np.minimum(sentences, mean.sentences)
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * spread + shrinkage**2 / 4) / (1 + shrinkage)
    return Estimate(share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1))


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def label_ratios(counts: Ints | Floats, per: Ints, texts: Ints, blocks: Blocks) -> Estimate:
    """The mean over each label's texts of one total over another, such as clauses per T-unit.

    Where every sentence has the same ratio, nothing shows how it varies, and there is no interval.
    """
    mean = _mean_of_texts(counts, per, texts, blocks)
    error = np.sqrt(mean.variance) / mean.value
    return mean.on_log_scale(np.where(error > _ROUNDING, error, np.nan))


class _Mean(NamedTuple):
    value: Floats
    variance: Floats
    skewness: Floats
    """That of the estimate, as the jackknife shows it."""
    quantile: Floats
    sentences: Floats
    """How many sentences of equal weight would say as much as the label's do."""

    def on_log_scale(self, relative_error: Floats) -> Estimate:
        """The interval, widened on the side of the long tail, such as texts of run-on sentences.

        The widening is the first Cornish-Fisher term for a studentised mean.
        """
        shift = self.skewness * (2 * _NORMAL_QUANTILE**2 + 1) / 6
        below, above = self.quantile - shift.clip(max=0), self.quantile + shift.clip(min=0)
        low, high = np.exp(-below * relative_error), np.exp(above * relative_error)
        return Estimate(self.value, self.value * low, self.value * high)


def _mean_of_texts(
    values: Ints | Floats | Flags, per: Ints | Floats, texts: Ints, blocks: Blocks
) -> _Mean:
    """The mean of texts' ratios of two totals. A text with nothing to divide by takes no part."""
    # With these weights every text's divisor is 1, so a ratio of totals is a mean over texts.
    divisors = run_sums(per, texts)
    weights = np.repeat(np.where(divisors > 0, 1 / divisors, 0), np.diff(texts))
    weighted, shares = values * weights, per * weights
    sums, sizes = run_sums(weighted, blocks.starts), run_sums(shares, blocks.starts)
    totals, counts = run_sums(sums, blocks.of_label), run_sums(sizes, blocks.of_label)
    mean, label = totals / counts, blocks.label
    influence = mean[label] - (totals[label] - sums) / (counts[label] - sizes)
    squares, cubes = (run_sums(influence**power, blocks.of_label) for power in (2, 3))
    skewness = np.where(squares > _ROUNDING**2, cubes / squares**1.5, 0)
    residuals = weighted - np.repeat(mean, np.diff(blocks.label_starts)) * shares
    # A few groups can agree by luck, so the variance is at least that of independent sentences.
    independent = run_sums(residuals**2, blocks.label_starts) / counts**2
    variance = np.maximum(blocks.error(influence) ** 2, independent)
    sentences = counts**2 / run_sums(shares**2, blocks.label_starts)
    return _Mean(mean, variance, skewness, blocks.quantile(sizes), sentences)


# Each block of the jackknife costs a pass over its label's rules.
_MOST_BLOCKS = 20


class Variation(NamedTuple):
    distinct_rules: Estimate
    coverage: Estimate
    deviation: Estimate


class _RuleSums(NamedTuple):
    """Sums over sets of sentences, a set to a row."""

    sentences: Floats
    squares: Floats
    """The sum over sentences and rules of the squared count."""
    counts: csr_array
    holders: csr_array
    """The number of sentences that have each rule."""

    def summed(self, starts: Ints) -> "_RuleSums":
        return _RuleSums(*(run_sums(column, starts) for column in self))

    def less(self, rows: Ints, parts: "_RuleSums") -> "_RuleSums":
        """These rows, each with one of the parts taken out."""
        return _RuleSums(*(whole[rows] - part for whole, part in zip(self, parts, strict=True)))


@np.errstate(invalid="ignore", divide="ignore")
def variation(rules: csr_array, blocks: Blocks, size: int) -> Variation:
    """What a sample of `size` of each label's sentences shows; NaN for a label that has fewer.

    This is the syntactic variation of Feng et al. (2012). Nothing is drawn at random: the moments
    of a sample without replacement are known exactly, as in the rarefaction of species counts.
    `rules` has a row of counts for each sentence.
    """
    blocks = blocks.merged(_MOST_BLOCKS)
    sentences = _RuleSums(np.ones(rules.shape[0]), rules.power(2).sum(axis=1), rules, rules.sign())
    parts = sentences.summed(blocks.starts)
    labels = parts.summed(blocks.of_label)
    sizes = np.where(labels.sentences >= size, size, np.nan)
    distinct, deviation = _expected(labels, sizes)

    # What is left without a block can be under `size`, so the error is taken as a proportion.
    rests = labels.less(blocks.label, parts)
    smaller = sizes.copy()
    np.minimum.at(smaller, blocks.label, rests.sentences)
    distinct_without, deviation_without = _expected(rests, smaller[blocks.label])
    # A few blocks can have the same number of rules by luck, so the error is at least one rule.
    distinct_rules = _estimate(distinct, distinct_without, blocks, 1 / np.maximum(distinct, 1))

    missed_by_all = np.ones(rules.shape[1])
    np.multiply.at(
        missed_by_all, labels.holders.indices, np.nan_to_num(_miss(labels, sizes), nan=1)
    )
    together = max((1 - missed_by_all).sum(), np.finfo(float).tiny)
    coverage = Estimate(*(np.minimum(bound / together, 1) for bound in distinct_rules))
    return Variation(distinct_rules, coverage, _estimate(deviation, deviation_without, blocks))


def _miss(sums: _RuleSums, sizes: Floats) -> Floats:
    """For each entry of `holders`, the hypergeometric chance that a sample lacks that rule."""
    row = run_of_each(sums.holders.indptr)

    def log_ways(sentences: Floats, size: Floats) -> Floats:
        unchosen = scipy.special.gammaln(np.maximum(sentences - size + 1, 0))
        ways: Floats = scipy.special.gammaln(sentences + 1) - unchosen
        return ways

    others = sums.sentences[row] - sums.holders.data
    return np.exp(log_ways(others, sizes[row]) - log_ways(sums.sentences, sizes)[row])


def _expected(sums: _RuleSums, sizes: Floats) -> tuple[Floats, Floats]:
    """The number of distinct rules in a sample, and the standard deviation of their counts."""
    distinct = run_sums(1 - _miss(sums, sizes), sums.holders.indptr)
    has_one = sizes / sums.sentences
    has_two = has_one * (sizes - 1) / np.maximum(sums.sentences - 1, 1)
    across_sentences = sums.counts.power(2).sum(axis=1) - sums.squares
    mean = has_one * sums.counts.sum(axis=1) / distinct
    mean_square = (has_one * sums.squares + has_two * across_sentences) / distinct
    deviation = np.where(distinct == 0, 0, np.sqrt(np.maximum(mean_square - mean**2, 0)))
    return np.where(sizes > 0, distinct, np.nan), np.where(sizes > 0, deviation, np.nan)


def _estimate(
    value: Floats, without_block: Floats, blocks: Blocks, least_error: Floats | float = 0
) -> Estimate:
    mean = (run_sums(without_block, blocks.of_label) / np.diff(blocks.of_label))[blocks.label]
    error = blocks.error(np.where(mean > 0, without_block / mean - 1, 0))
    factor = np.exp(blocks.quantile(np.diff(blocks.starts)) * np.maximum(error, least_error))
    return Estimate(value, value / factor, value * factor)
