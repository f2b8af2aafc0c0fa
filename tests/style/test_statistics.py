import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array

from benchmarks.intervals import GROUP_SIZES, simulate_style
from nld_dask.analyses.style.markers import q_values_of
from nld_dask.analyses.style.statistics import (
    Blocks,
    blocks_of,
    label_means,
    label_ratios,
    variation,
)

ONE_LABEL = np.array([0, 4])


def equal_groups(labels, groups, sentences):
    return Blocks(np.arange(labels * groups + 1) * sentences, np.arange(labels + 1) * groups)


def lone_groups(*sizes):
    texts = np.cumsum([0, *sizes])
    return blocks_of(Blocks(texts, np.arange(len(sizes) + 1)), texts)


def test_texts_of_any_length_give_the_mean_of_their_means_and_its_standard_error():
    means, texts = np.array([8.0, 12, 17, 13]), np.array([0, 500, 503, 505, 545])
    value, low, high = label_means(
        np.repeat(means, np.diff(texts)), texts, Blocks(texts, ONE_LABEL)
    )
    factor = math.exp(stats.t.ppf(0.975, 3) * stats.sem(means) / 12.5)
    assert [*value, *low, *high] == pytest.approx([12.5, 12.5 / factor, 12.5 * factor])


def test_one_text_of_run_on_sentences_widens_the_interval_upwards():
    means, texts = np.array([10.0, 11, 12, 47]), np.arange(5)
    value, low, high = label_means(means, texts, Blocks(texts, ONE_LABEL))
    assert high / value > 1.1 * value / low


def test_a_text_with_nothing_to_divide_by_takes_no_part():
    texts = np.arange(5)
    counts, per = np.array([1, 12, 5, 2]), np.array([1, 4, 0, 1])
    assert label_ratios(counts, per, texts, Blocks(texts, ONE_LABEL)).value == pytest.approx([2])


def test_intervals_cover_the_mean_of_texts_where_long_sentences_make_short_texts():
    """Texts have about 200 words, and a writer has one text or several."""
    rng, labels, writers = np.random.default_rng(0), 400, 30
    texts_each = rng.geometric(0.5, labels * writers)
    habits = np.repeat(rng.lognormal(2.8, 0.35, len(texts_each)), texts_each)
    sizes = np.ceil(200 / habits).astype(int)
    texts = np.cumsum([0, *sizes])
    blocks = Blocks(texts[np.cumsum([0, *texts_each])], np.arange(labels + 1) * writers)
    _, low, high = label_means(rng.gamma(4, np.repeat(habits, sizes) / 4), texts, blocks)
    truth = math.exp(2.8 + 0.35**2 / 2)
    assert 0.93 <= np.mean((low < truth) & (truth < high)) < 0.99


def test_a_habit_of_long_texts_is_no_marker_where_the_means_of_texts_agree():
    """In one label the long texts use a rule more than the short ones do; in the other, less."""
    rng, sizes = np.random.default_rng(0), np.tile([400, 40], 100)
    shares = np.concatenate([np.tile([0.3, 0.1], 50), np.tile([0.1, 0.3], 50)])
    marked = 0
    for _ in range(40):
        uses = rng.binomial(sizes, shares)
        counts = csr_array(np.column_stack([uses, sizes - uses]).astype(float))
        marked += q_values_of(counts, equal_groups(2, 100, 1)).min() <= 0.05
    assert marked <= 2


def test_a_share_of_nothing_still_has_an_upper_bound():
    value, low, high = label_means(np.zeros(100, bool), np.arange(101), equal_groups(1, 100, 1))
    assert value == low == 0
    assert high == pytest.approx(stats.binomtest(0, 100).proportion_ci(method="wilson").high, 0.03)


def test_intervals_hold_their_level_when_books_differ():
    rng = np.random.default_rng(0)
    authors, books, sentences = 1000, 5, 200
    shares = np.repeat(rng.beta(6, 14, authors * books), sentences)
    blocks = equal_groups(authors, books, sentences)
    for values in rng.random(len(shares)) < shares, rng.normal(shares, 0.5):
        _, low, high = label_means(values, blocks.starts, blocks)
        assert 0.93 < np.mean((low < 0.3) & (high > 0.3)) < 0.98


@pytest.mark.parametrize("name", ["2 short texts", "a book and two short texts"])
def test_intervals_hold_their_level_for_few_and_uneven_groups(name):
    coverage = simulate_style(GROUP_SIZES[name], 0.4, 500, np.random.default_rng(0))
    assert min(coverage.values()) >= 0.92


def test_a_lone_group_is_cut_into_texts_and_a_lone_text_into_passages():
    groups = Blocks(np.array([0, 20, 23, 30, 40, 60]), np.array([0, 1, 1, 2, 4, 5]))
    blocks = blocks_of(groups, np.array([0, 20, 20, 23, 25, 30, 40, 45, 60]))
    assert blocks.starts.tolist() == [*range(0, 20, 2), 20, 21, 22, 23, 30, 40, 45, 60]
    assert blocks.of_label.tolist() == [0, 10, 10, 13, 15, 17]


def test_variation_of_labels_of_equal_size_is_as_the_paper_defines_it():
    rules = csr_array(np.array([[2.0, 1, 0, 0], [3, 0, 0, 0], [1, 0, 1, 0], [0, 0, 1, 3]]))
    result = variation(rules, lone_groups(2, 2), 2)
    assert result.distinct_rules.value == pytest.approx([2, 3])
    assert result.coverage.value == pytest.approx([2 / 4, 3 / 4])
    assert result.deviation.value == pytest.approx([2, math.sqrt(2 / 3)])


SENTENCES = st.lists(st.lists(st.integers(0, 2), min_size=4, max_size=4), min_size=2, max_size=5)


@settings(max_examples=50)
@given(SENTENCES, SENTENCES)
def test_variation_is_the_mean_over_every_possible_sample(first, second):
    result = variation(
        csr_array(np.array(first + second, float)), lone_groups(*map(len, [first, second])), 2
    )
    samples = [np.sum(list(itertools.combinations(label, 2)), axis=1) for label in (first, second)]
    together = np.mean([np.count_nonzero(a + b) for a, b in itertools.product(*samples)])
    for label, counts in enumerate(samples):
        distinct = np.count_nonzero(counts, axis=1).mean()
        assert result.distinct_rules.value[label] == pytest.approx(distinct)
        assert result.coverage.value[label] == pytest.approx(distinct and distinct / together)
        deviation = counts[counts > 0].std() if distinct else 0
        assert result.deviation.value[label] == pytest.approx(deviation, abs=1e-6)
    for value, low, high in result:
        assert np.all((low <= value) & (value <= high))


def test_more_text_of_the_same_kind_is_not_more_varied():
    rng = np.random.default_rng(0)
    rules = csr_array(rng.poisson(3 / np.arange(1, 2001), (3300, 2000)).astype(float))
    groups = Blocks(
        np.append(np.arange(0, 300, 10), np.arange(300, 3301, 100)), np.array([0, 30, 60])
    )
    for value, low, high in variation(rules, groups, 300):
        assert value[0] == pytest.approx(value[1], 0.05)
        assert low[0] < value[1] < high[0]


def test_intervals_of_variation_hold_their_level_when_books_differ():
    rng = np.random.default_rng(0)
    authors, books, sentences, rules = 300, 5, 20, 200
    rates = rng.lognormal(0, 0.3, (authors * books, rules)) * 2 / np.arange(1, rules + 1)
    counts = csr_array(rng.poisson(np.repeat(rates, sentences, axis=0)).astype(float))
    for value, low, high in variation(counts, equal_groups(authors, books, sentences), 100):
        assert np.mean((low < value.mean()) & (high > value.mean())) > 0.92
        assert np.mean(high - low) < 10 * value.std()
