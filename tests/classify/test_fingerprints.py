"""Which sentences a model's fingerprints recognise."""

import io
import random

import numpy as np
import pyarrow.parquet as pq
import pytest

from nld_dask.analyses.classify.learning.fingerprints import Fingerprints, held_runs
from nld_dask.base.arrays import offsets_of


def text(seed, sentences=20):
    """Sentences of ten words, which no other seed gives."""
    rng = random.Random(seed)
    return [" ".join(f"w{rng.randrange(9999)}" for _ in range(10)) + ". " for _ in range(sentences)]


def runs_of(texts, units):
    sentences = [sentence for own in texts for sentence in own]
    return held_runs(sentences, offsets_of(list(map(len, texts))), np.array(units))


def found(training, new, units=None):
    fingerprints = Fingerprints.of([runs_of(training, units or range(len(training)))])
    return np.flatnonzero(fingerprints.find(new, np.array([0, len(new)]))).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_a_passage_of_fifty_words_is_found_and_nothing_beside_it(seed):
    new = text(-1 - seed - 100)
    new[7:7] = text(seed)[3:8]
    assert found([text(seed), text(50)], new) == [7, 8, 9, 10, 11]


def test_one_shared_sentence_is_no_passage():
    assert found([text(1)], [*text(2), text(1)[4], *text(3)]) == []


def test_case_punctuation_and_a_few_corrections_hide_nothing():
    copy = [sentence.upper().replace(" ", ", ") for sentence in text(1)]
    copy[::4] = ["corrected " + sentence for sentence in copy[::4]]
    assert found([text(1)], copy) == list(range(20))


@pytest.mark.parametrize("short", ["See you soon.", text(1)[0]])
def test_a_short_training_text_is_found(short):
    assert found([[short], text(2)], [short]) == [0]


def test_a_prompt_that_three_writers_copied_belongs_to_none():
    prompt = text(0, sentences=6)
    training = [prompt + text(seed) for seed in (1, 2, 3)]
    assert found(training, prompt + text(4)) == []
    assert found(training, training[0]) == list(range(26))
    assert found(training, prompt + text(4), units=[0, 0, 0]) == list(range(6))


def test_partitions_do_not_change_the_fingerprints():
    texts, units = [text(0, 6) + text(seed) for seed in range(1, 5)], [0, 1, 1, 2]
    parts = [runs_of(texts[2:], units[2:]), runs_of(texts[:2], units[:2])]
    assert Fingerprints.of(parts).file == Fingerprints.of([runs_of(texts, units)]).file


def test_the_hashes_stay_those_that_stored_models_hold():
    sentence = "Nobody in the village could remember when the old mill had last turned its wheel."
    file = Fingerprints.of([runs_of([[sentence]], [0])]).file
    assert pq.read_table(io.BytesIO(file))["hash"].to_pylist() == [17830718081, 582357826435]
