import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from benchmarks.intervals import LARGE, NAMED, simulate_scores
from nld_dask.analyses.classify import learning as learn


def held_out(system, labels, predicted, units=None, folds=1, probability=None):
    rows = [
        {
            "system": system,
            "split": "s",
            "fold": n % folds,
            "id": f"d{n:04}",
            "unit": str(n if units is None else units[n]),
            "label": str(label),
            "predicted": str(guess),
            "probability": probability and probability[n],
            "decided": bool(probability) and probability[n] >= 0.8,
            "reason": "",
            "features": 10 + n % folds,
        }
        for n, (label, guess) in enumerate(zip(labels, predicted, strict=True))
    ]
    return pa.Table.from_pylist(rows, learn.HELD_OUT)


def evaluate(corpus, split="grouped-80", **settings):
    folds, _ = learn.make_folds(split, corpus.documents, learn.Evaluation())
    parts = []
    for number, (train, test) in enumerate(folds):
        fitted, tested = corpus.at(train).fit(**settings), corpus.at(test)
        parts.append(learn.held_out_rows(fitted, tested.band, tested.documents, split, number))
    return learn.score_table(pa.concat_tables(parts)).to_pylist()[0]


def test_scores_are_scikit_learns_means_over_folds():
    random = np.random.default_rng(0)
    labels = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    predicted = np.where(random.random(300) < 0.5, labels, random.choice(3, 300))
    rows = held_out("x", labels, predicted, folds=3)
    (score,) = learn.score_table(rows).to_pylist()
    oracles = {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "macro_f1": lambda *both: metrics.f1_score(*both, average="macro"),
    }
    for name, oracle in oracles.items():
        by_fold = [oracle(labels[fold::3], predicted[fold::3]) for fold in range(3)]
        assert score[name] == pytest.approx(np.mean(by_fold), abs=1e-6)
        assert score[f"{name}_sd"] == pytest.approx(np.std(by_fold, ddof=1), abs=1e-6)
    assert (score["features"], score["calibration_error"]) == (11, None)
    assert np.array_equal(learn.confusion(rows)[1], metrics.confusion_matrix(labels, predicted))
    assert learn.score_table(rows.take(random.permutation(300))).to_pylist() == [score]


def test_a_label_that_some_folds_lack_counts_in_full():
    rows = held_out("x", "aaaaaaaaab", "aaaaaaaaaa", folds=5)
    assert learn.score_table(rows)["balanced_accuracy"].to_pylist() == [0.5]


def test_intervals_widen_when_documents_fail_together():
    labels = np.repeat([0, 1], 200)
    predicted = np.where(np.arange(400) // 40 % 5 == 0, 1 - labels, labels)
    alone, together = (
        learn.score_table(held_out("x", labels, predicted, units)).to_pylist()[0]
        for units in (None, np.arange(400) // 40)
    )
    assert (alone["accuracy_low"], alone["accuracy_high"]) == pytest.approx((0.76, 0.84), abs=0.01)
    assert together["accuracy_low"] < 0.6


def test_single_documents_get_about_clopper_and_pearsons_interval():
    labels = np.arange(200) % 2
    for wrong in (0, 10, 100):
        predicted = np.where(np.arange(200) < wrong, 1 - labels, labels)
        (score,) = learn.score_table(held_out("x", labels, predicted)).to_pylist()
        bounds = score["accuracy_low"], score["accuracy_high"]
        assert bounds == pytest.approx(binomtest(200 - wrong, 200).proportion_ci(), abs=0.002)


def test_many_pieces_of_four_books_are_no_surer_than_four_books():
    labels, books = np.arange(240) // 120, np.arange(240) // 60
    systems = {"ours": labels, "baseline/wrong": 1 - labels}
    rows = pa.concat_tables(held_out(name, labels, it, books) for name, it in systems.items())
    score, _ = learn.score_table(rows).to_pylist()
    assert score["balanced_accuracy_low"] == pytest.approx(0.025**0.25, abs=1e-4)
    assert score["p_value"] == pytest.approx(binomtest(4, 4).pvalue)
    assert score["difference_low"] < 0


@pytest.mark.parametrize("name", NAMED)
def test_intervals_cover_the_truth(name):
    """The simulation also checks that no p-value contradicts its interval."""
    coverage, _ = simulate_scores(NAMED[name], 200, np.random.default_rng(0))
    assert coverage.min() >= 0.92


def test_intervals_on_a_large_corpus_are_not_needlessly_wide():
    coverage, width = simulate_scores(
        LARGE["14 labels of 88 essays"], 200, np.random.default_rng(0)
    )
    assert coverage.min() >= 0.92
    assert width.max() < 1.2


@pytest.mark.parametrize(
    ("sizes", "against"),
    [
        ({}, "baseline/strong"),
        ({"baseline/strong": 50}, None),
        ({"ours": 50}, None),
        ({"baseline/weak": 50}, "baseline/strong"),
        ({"ours": 50, "baseline/strong": 50}, "baseline/strong"),
    ],
)
def test_a_lead_is_only_over_the_strongest_baseline_on_the_same_data(sizes, against):
    systems = {"ours": "aabb", "baseline/weak": "aaaa", "baseline/strong": "aaab"}
    rows = pa.concat_tables(held_out(name, "aabb", guess) for name, guess in systems.items())
    score = learn.score_table(rows, {(it, "s"): sizes.get(it, 80) for it in systems}).to_pylist()[0]
    assert (score["baseline"], score["difference"]) == (against, against and 0.25)


def test_a_perfect_score_on_a_few_documents_claims_no_certainty():
    assert learn.score_table(held_out("x", "aabb", "aabb"))["accuracy_low"][0].as_py() < 0.6


def test_the_paired_test_is_mcnemars_against_the_best_baseline():
    labels = np.arange(200) % 2
    ours, theirs = labels.copy(), labels.copy()
    ours[:8], theirs[8:26] = 1 - ours[:8], 1 - theirs[8:26]
    systems = {"ours": ours, "baseline/majority": labels * 0, "baseline/svm": theirs}
    rows = pa.concat_tables(held_out(name, labels, guess) for name, guess in systems.items())
    score, _, best = learn.score_table(rows).to_pylist()
    assert (score["baseline"], best["baseline"]) == ("baseline/svm", None)
    assert score["difference_low"] < score["difference"] == 0.05 < score["difference_high"]
    assert score["p_value"] == pytest.approx(binomtest(8, 26).pvalue, abs=0.02)


def test_calibration_and_the_decision_curve_by_hand():
    rows = held_out("x", "abab", "abaa", probability=[0.95, 0.95, 0.65, 0.65])
    assert learn.calibration_error(rows) == pytest.approx((0.05 + 0.15) / 2)
    curve = {row["precision"]: row for row in learn.decision_curve(rows).to_pylist()}
    assert (curve[0.5]["decided"], curve[0.5]["accuracy"]) == (1, 0.75)
    assert (curve[0.9]["decided"], curve[0.9]["accuracy"]) == (0.5, 1)


@pytest.mark.parametrize("settings", [{}, {"classifier": "svm", "calibrate": True}])
def test_probabilities_mean_what_they_say(corpus_of, settings):
    score = evaluate(corpus_of(units=(300, 200, 100), signal=0.12), **settings)
    assert 0.5 < score["balanced_accuracy"] < 0.9
    assert score["calibration_error"] < 0.06
    assert score["decided_accuracy"] > 0.8


def test_labels_that_mean_nothing_score_at_chance_unless_books_are_split(corpus_of):
    corpus = corpus_of(units=(10, 10, 10, 10), pieces=8, signal=0, quirk=0.6)
    grouped = evaluate(corpus)
    assert grouped["accuracy"] < 0.35
    assert grouped["decided"] < 0.02
    assert evaluate(corpus, "random-80")["accuracy"] > 0.5
