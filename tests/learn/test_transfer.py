import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import power_divergence

from nld_dask.arrays import as_strings
from nld_dask.errors import NldError
from nld_dask.features.family import Counts
from nld_dask.learn import Transfer, transfer_table

LABELS = np.repeat(["a", "b", "native"], [40, 100, 100])


def rows_for(columns, labels=LABELS, units=None, words=None, **settings):
    matrix = csr_array(np.float32(list(columns.values())).T)
    units = np.arange(len(labels)) if units is None else units
    words = np.full(len(labels), 500) if words is None else words
    counts = Counts(as_strings(list(columns)), matrix)
    return transfer_table(counts, labels, units, words, Transfer(**settings)).to_pylist()


def found(rows):
    return {(row["label"], row["direction"], row["feature"]) for row in rows if row["significant"]}


def test_an_even_feature_gets_the_plain_log_likelihood_ratio():
    over, under = rows_for({"f": [2] * 10 + [1] * 30}, np.repeat(["a", "b"], [10, 30]))
    oracle = power_divergence([20, 30], [12.5, 37.5], lambda_="log-likelihood")
    assert (over["relevance"], over["p_value"]) == pytest.approx(tuple(oracle))
    assert (over["rate"], over["reference_rate"], over["users"], over["writers"]) == (4, 2, 10, 10)
    assert over["ratio_low"] < over["ratio"] == pytest.approx(2, abs=0.05)
    assert (over["direction"], under["direction"]) == ("over", "under")


def test_a_planted_feature_is_found_once_and_one_writers_habit_is_not():
    random = np.random.default_rng(0)
    planted = random.poisson(np.where(LABELS == "a", 3, 1))
    pet = random.poisson(0.05, 240) + 60 * (np.arange(240) == 0)
    noise = {f"noise{n}": random.poisson(1, 240) for n in range(50)}
    rows = rows_for({"planted again": planted, "planted": planted, "pet": pet, **noise})
    assert {row for row in found(rows) if row[0] == "a"} == {("a", "over", "planted")}
    assert rows[0]["similar"] == 1


def test_a_reference_label_replaces_the_others():
    learners = {"f": np.random.default_rng(0).poisson(np.where(LABELS == "native", 3, 1))}
    assert found(rows_for(learners, reference="native")) == {(x, "under", "f") for x in "ab"}
    with pytest.raises(NldError, match="nearest is 'native'"):
        rows_for(learners, reference="Native")


def test_many_pieces_of_one_book_are_one_witness():
    feature = {"f": np.random.default_rng(0).poisson(np.where(LABELS == "a", 3, 1))}
    assert found(rows_for(feature))
    assert not found(rows_for(feature, units=np.arange(240) // 40))


def test_chance_differences_are_seldom_reported():
    runs_with_a_discovery = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        words = random.integers(200, 600, 240) * np.where(LABELS == "a", 3, 1)
        habits = random.gamma(1, size=(400, 240)) * np.geomspace(1e-4, 0.05, 400)[:, None]
        columns = {f"f{n}": row for n, row in enumerate(random.poisson(habits * words))}
        runs_with_a_discovery += bool(found(rows_for(columns, words=words, top=2)))
    assert runs_with_a_discovery <= 2


def test_too_few_writers_give_no_rows():
    assert rows_for({"f": [1, 2]}, ["a", "b"]) == []


def test_a_label_with_one_writer_has_no_rows():
    labels = np.repeat(["a", "b", "typo"], [20, 20, 2])
    columns, units = {"f": [1] * 20 + [3] * 20 + [30] * 2}, np.arange(42).clip(max=40)
    assert {row["label"] for row in rows_for(columns, labels, units)} == {"a", "b"}
    assert rows_for(columns, labels, units, reference="typo") == []
