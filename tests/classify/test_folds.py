from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nld_dask.analyses.classify.learning import HELD_OUT, Evaluation, make_folds, score_table
from nld_dask.base.errors import NldError


def table(units, pieces=1):
    rows = [
        {"id": f"{label}{unit}-{piece}", "label": label, "unit": f"{label}{unit}"}
        | {"topic": f"t{piece}", "held_out": False}
        for label, count in units.items()
        for unit in range(count)
        for piece in range(pieces)
    ]
    return pa.Table.from_pylist(rows)


def values(documents, rows, column):
    return documents[column].take(rows).to_pylist()


def folds_of(split, documents, seed=0, **settings):
    folds, notes = make_folds(split, documents, Evaluation(**settings), seed)
    return folds, [note.message for note in notes]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(0, 14), st.integers(0, 3)),
        max_size=50,
    ),
    st.sampled_from(["grouped-80", "grouped-20", "subsample", "test", "topics"]),
)
def test_units_stay_on_one_side_whatever_the_order_of_rows(rows, split):
    rows = [*rows, ("a", 0, 0), ("b", 1, 1), ("a", 2, 3)]
    records = [
        {"id": f"d{n}", "label": label, "unit": unit, "topic": f"t{topic}", "held_out": topic == 3}
        for n, (label, unit, topic) in enumerate(rows)
    ]
    documents = pa.Table.from_pylist(records)
    turned = pa.Table.from_pylist([row | {"unit": -row["unit"]} for row in records[::-1]])
    (folds, notes), (others, other_notes) = folds_of(split, documents), folds_of(split, turned)
    assert notes == other_notes
    assert folds or "no score" in notes[-1]
    for (train, test), other in zip(folds, others, strict=True):
        assert not set(values(documents, train, "unit")) & set(values(documents, test, "unit"))
        assert set(values(documents, test, "label")) <= set(values(documents, train, "label"))
        assert None not in values(documents, train, "label")
        assert not any(values(documents, train, "held_out"))
        assert set(values(documents, train, "id")) == set(values(turned, other.train, "id"))
        assert set(values(documents, test, "id")) == set(values(turned, other.test, "id"))


def test_five_folds_are_stratified_and_turn_round():
    documents = table({"a": 10, "b": 5}, pieces=3)
    folds, notes = folds_of("grouped-80", documents)
    assert not notes
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(45))
    for fold, turned in zip(folds, folds_of("grouped-20", documents)[0], strict=True):
        assert Counter(values(documents, fold.test, "label")) == {"a": 6, "b": 3}
        assert np.array_equal(fold.test, turned.train)
    assert not np.array_equal(folds[0].test, folds_of("grouped-80", documents, seed=1)[0][0].test)


def test_random_folds_say_that_they_flatter():
    documents = table({"a": 1, "b": 1}, pieces=10)
    folds, notes = folds_of("random-80", documents)
    assert [len(fold.test) for fold in folds] == [4] * 5
    assert "flatters" in notes[0]


def test_one_book_an_author_gets_no_grouped_score():
    folds, notes = folds_of("grouped-80", table({"a": 1, "b": 1}, pieces=10))
    assert not folds
    assert "a, b" in notes[0]


def test_a_label_with_one_unit_is_left_out_and_named():
    documents = table({"a": 3, "b": 3, "lone": 1}, pieces=2)
    folds, notes = folds_of("grouped-80", documents)
    assert "lone" in notes[0]
    assert "3 folds" in notes[1]
    assert all("lone" not in values(documents, np.r_[fold], "label") for fold in folds)


@pytest.mark.parametrize(("smallest", "train", "test"), [(100, 70, 25), (76, 56, 20)])
def test_subsamples_keep_the_ratio(smallest, train, test):
    documents = table({"a": 150, "b": smallest})
    folds, notes = folds_of("subsample", documents)
    assert len({tuple(fold.test) for fold in folds}) == 5
    assert bool(notes) == (smallest < 95)
    for fold in folds:
        assert Counter(values(documents, fold.train, "label")) == {"a": train, "b": train}
        assert Counter(values(documents, fold.test, "label")) == {"a": test, "b": test}


def test_other_ids_give_other_subsamples_but_favour_no_document():
    documents = table({"a": 20, "b": 20})
    settings = {"folds": 200, "train_per_label": 10, "test_per_label": 5}
    renamed = documents.set_column(0, "id", pa.array([str(row) for row in range(40)]))
    first, second = (
        np.concatenate([fold.test for fold in folds_of("subsample", it, **settings)[0]])
        for it in (documents, renamed)
    )
    assert not np.array_equal(first, second)
    for tested in (first, second):
        assert np.bincount(tested) == pytest.approx(np.full(40, 50), abs=20)


def test_a_fixed_test_set_drops_the_training_rows_of_its_units():
    documents = table({"a": 2, "b": 2}, pieces=2)
    with pytest.raises(NldError, match="test documents"):
        folds_of("test", documents)
    held_out = pa.array([True, False, False, False, True, True, False, False])
    (fold,), notes = folds_of("test", documents.set_column(4, "held_out", held_out))
    assert (fold.train.tolist(), fold.test.tolist()) == ([2, 3, 6, 7], [0, 4, 5])
    assert "1 training documents" in notes[0]


def test_topics_are_held_out_when_every_writer_has_both():
    documents = table({"a": 10, "b": 10}, pieces=2)
    folds, _ = folds_of("topics", documents)
    assert [(len(fold.train), len(fold.test)) for fold in folds] == [(10, 10)] * 2
    for train, test in folds:
        assert not set(values(documents, train, "topic")) & set(values(documents, test, "topic"))
    with pytest.raises(NldError, match="two topics"):
        folds_of("topics", documents.drop_columns("topic"))


@pytest.mark.parametrize(
    ("units", "pieces", "expected"),
    [
        ({"a": 26_000, "b": 26_000}, 1, 1),
        ({"a": 13_000, "b": 13_000}, 1, 2),
        ({"a": 50_000, "b": 2000}, 1, 5),
        ({"a": 2600, "b": 2600}, 10, 5),
    ],
)
def test_folds_stop_once_any_accuracy_is_known_to_a_point(units, pieces, expected):
    documents = table(units, pieces)
    folds, notes = folds_of("grouped-80", documents)
    assert len(folds) == expected
    assert len(notes) == (expected < 5)
    for note in notes:
        assert f"only {expected} of 5 folds" in note
        # Guessing gives the widest interval.
        rows = documents.take(np.concatenate([fold.test for fold in folds]))
        guesses = np.random.default_rng(0).choice(list(units), len(rows))
        same = {"system": "s", "split": "s", "fold": 1, "features": 1}
        columns = {name: pa.repeat(same.get(name), len(rows)) for name in HELD_OUT.names}
        columns |= {name: rows[name] for name in ("id", "unit", "label")} | {"predicted": guesses}
        [score] = score_table(pa.table(columns).cast(HELD_OUT)).to_pylist()
        assert score["balanced_accuracy_high"] - score["balanced_accuracy_low"] < 0.02


def test_a_fold_is_tested_only_as_far_as_that_needs():
    documents = table({"a": 50_000, "b": 50_000})
    [(train, test)], [note] = folds_of("grouped-80", documents)
    assert len(train) == 80_000
    assert 9800 < len(test) < 12_500
    assert not set(train) & set(test)
    assert f"{len(test):,} test documents" in note


def test_folds_that_are_asked_for_are_all_run():
    folds, notes = folds_of("grouped-80", table({"a": 13_000, "b": 13_000}), folds=5)
    assert (len(folds), notes) == (5, [])
