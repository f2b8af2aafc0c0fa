import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss, roc_auc_score

from nld_dask.analyses.verify.guard import is_misfit, signs_of_misfit
from nld_dask.analyses.verify.ratios import (
    RatioCalibration,
    RatioCurve,
    c_at_1,
    calibrate,
    fit_curve,
    in_words,
    validate,
)
from nld_dask.analyses.verify.trials import (
    Design,
    Genres,
    Population,
    Trials,
    held_out_folds,
    samples_in_trials,
    trials_of,
)
from nld_dask.features.passages import sample_of_each


def normal_scores(count, seed=0):
    """Their true natural log ratio is 2 × score − 2, whatever the share of each kind."""
    same = np.arange(count) % 10 == 0
    return np.random.default_rng(seed).normal(2 * same), same


def test_the_curve_finds_the_true_ratio_and_is_bounded_by_the_writers():
    curve = fit_curve(*normal_scores(50_000), writers=100)
    assert np.log(10) * np.array(curve[:2]) == pytest.approx([2, -2], abs=0.06)
    assert curve.ratios(np.array([-50.0, 50])).tolist() == [-2, 2]


def test_scores_that_part_perfectly_or_the_wrong_way_give_sane_curves():
    scores, same = np.array([-2.0, -1, 1, 2]), np.array([False, False, True, True])
    assert 0 < fit_curve(scores, same, 20).slope < 1
    assert fit_curve(-scores, same, 20)[:2] == (0, 0)


def test_a_trial_is_not_calibrated_on_its_own_fold():
    scores, same = normal_scores(4000)
    folds = np.arange(4000) // 1000
    flipped = np.where(folds == 0, ~same, same)
    writers = np.arange(4000) // 20
    trials = [Trials(scores, truth, writers, folds) for truth in (same, flipped)]
    ratios = [calibrate(one, None, 0, 0).ratios[:1000] for one in trials]
    assert ratios[0].tolist() == ratios[1].tolist()


def test_the_validation_agrees_with_scikit_learn():
    scores, same = normal_scores(20_000)
    ratios = ((2 * scores - 2) / np.log(10)).clip(-1.5, 1.5).round(2)
    found, weights = validate(ratios, same), np.where(same, 9, 1)
    best = IsotonicRegression().fit_transform(ratios, same, sample_weight=weights)
    costs = [log_loss(same, it, sample_weight=weights) for it in (1 / (1 + 10**-ratios), best)]
    assert [found.cllr, found.least_cllr] == pytest.approx(costs / np.log(2))
    assert found.auc == pytest.approx(roc_auc_score(same, ratios))
    assert found.equal_error_rate == pytest.approx(0.1587, abs=0.01)
    assert found.misleading_different_10 == pytest.approx(np.mean(ratios[~same] >= 1))
    assert validate(0 * ratios, same)[2:6] == pytest.approx((1, 1, 0.5, 0.5))


def test_an_unanswered_problem_earns_the_overall_accuracy():
    assert c_at_1(np.array([1.0, -1, 1, 0]), np.array([True, False, False, True])) == 0.625


def test_the_verbal_scale():
    assert in_words(0.3) == "no support either way"
    assert in_words(0.999) == "weak support for the same writer"
    assert in_words(-1) == "moderate support for another writer"


@given(st.lists(st.integers(0, 2000), min_size=1, max_size=30), st.integers(1, 30))
def test_samples_follow_one_another_and_none_is_empty(words, count):
    count = min(count, len(words))
    samples = sample_of_each(np.array(words), count)
    assert samples.tolist() == sorted(samples)
    assert set(samples) == set(range(count))


def test_trials_are_never_longer_than_the_case_or_the_reference_allows():
    assert samples_in_trials(np.array([1, 5, 7, 24]), 9).tolist() == [1, 4, 6, 8]


def test_trials_compare_different_works_of_writers_who_were_held_out():
    population = Population(
        np.arange(96) // 6, np.arange(96) // 2, np.full(96, 500.0), np.full(96, "")
    )
    by_writer, by_work = (np.equal.outer(it, it) for it in population[:2])
    noise = np.random.default_rng(0).normal(0, 0.01, (96, 96))
    cosines = noise + 0.5 * by_writer + 1000 * by_work
    folds = held_out_folds(population, seed=0)
    assert all(not by_writer[np.ix_(held, ~held)].any() for held in folds)
    assert np.sum(folds, axis=0).tolist() == [3] * 96
    assert population.longest_trials(Genres("", ""), 12) == (4, 2)

    rows = [(held, np.c_[cosines[held][:, ~held], cosines[held][:, held]]) for held in folds]
    trials = trials_of(population, rows, Design(Genres("", ""), 4, 2))
    assert trials.scores[~trials.same].max() < 10 < trials.scores[trials.same].min()
    assert trials.scores.max() < 200
    assert set(trials.writers[trials.same]) == set(range(16))


def test_misleading_trials_are_counted_on_the_ratios_own_side_and_at_the_bound():
    bound = np.log10(24)
    ratios, same = np.array([bound, 0.5, -1, 1, -0.2, -bound, 0.3]), np.arange(7) >= 3
    calibration = RatioCalibration(None, 0, 0, 24, None, None, None, ratios, same)
    assert calibration.as_misleading(0.5) == (2, 3)
    assert calibration.as_misleading(round(bound, 3)) == (1, 3)
    assert calibration.as_misleading(-0.1) == (2, 4)


def test_the_guard_doubts_a_high_score_only_between_unfamiliar_texts():
    usual, unfamiliar, mixed = [0, 0, 0], [-1, -1, -1], [-1.5, 3, -1.5]
    z_scores = np.array([[sides] * 2 for sides in (usual, unfamiliar, mixed)], float)
    assert is_misfit(signs_of_misfit(z_scores, np.full(3, 5))).tolist() == [False, True, True]
    assert not is_misfit(signs_of_misfit(z_scores, np.full(3, -1))).any()


def test_the_interval_holds_the_ratio_of_the_whole_population_nine_times_in_ten():
    """Each quarter of a reference moves a score by its own noise, and the true score is 0."""
    quarters = np.random.default_rng(0).normal(size=(4, 20_000))
    without_each = (quarters.sum(axis=0) - quarters) / 3
    curve = RatioCurve(0.5, 0, 9)
    calibration = RatioCalibration(None, 0, 0, 48, curve, [curve] * 4, None, None, None)
    low, high = calibration.interval(quarters.mean(axis=0), without_each)
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.9, abs=0.01)
