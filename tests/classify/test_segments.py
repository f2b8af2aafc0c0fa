import itertools

import numpy as np
import pytest

from nld_dask.analyses.classify.learning import segments
from nld_dask.features.passages import windows


def test_the_best_path_is_the_best_of_all_paths():
    random = np.random.default_rng(0)
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    for cost in (0, 0.5, 2, 50):
        scores = random.normal(size=(6, 3))
        totals = scores[np.arange(6), paths].sum(axis=1) - cost * (np.diff(paths) != 0).sum(axis=1)
        assert segments.best_path(scores, cost).tolist() == paths[totals.argmax()].tolist()


def test_a_boundary_s_interval_holds_it_nine_times_in_ten_whatever_the_slant():
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        change, shares = random.integers(150, 250), random.gamma(2, 0.01, 400)
        means = np.where(np.arange(400) < change, 8, -8) + random.uniform(-3, 3)
        leads = random.normal(means * shares, 3 * np.sqrt(shares))
        evidence = segments.SentenceEvidence(np.c_[leads, np.zeros(400)], shares, ("a", "b"))
        held.append(any(low <= change <= high for _, low, high in segments.boundaries(evidence)))
    assert np.mean(held) > 0.9


def test_an_outsider_s_edge_is_held_although_the_text_drifts():
    random, found = np.random.default_rng(1), []
    for _ in range(300):
        shares, is_outsider = random.gamma(2, 0.01, (600, 1)), np.arange(600)[:, None] >= 300
        chapters = np.repeat(random.normal(0, 1, (13, 3)), 50, axis=0)[random.integers(50) :][:600]
        means = np.where(is_outsider, [-2, -1, -3], [2, -4, -1]) + chapters
        scores = random.normal(means * shares, 2 * np.sqrt(shares))
        evidence = segments.SentenceEvidence(np.c_[scores, 0 * shares], shares[:, 0], tuple("abc-"))
        found.append(segments.boundaries(evidence, np.array([260]))[0])
    _, low, high = np.array(found).T
    assert np.mean((low <= 300) & (high >= 300)) > 0.9
    assert np.median(high - low) < 200


@pytest.mark.parametrize(
    ("count", "size", "step", "expected"),
    [
        (25, 10, None, [(0, 10), (10, 25)]),
        (25, 10, 4, [(0, 10), (4, 14), (8, 18), (12, 25)]),
        (7, 10, 4, [(0, 7)]),
        (25, 0, None, [(0, 25)]),
    ],
)
def test_windows_cover_the_text(count, size, step, expected):
    assert list(zip(*windows(np.array([0, count]), size, step), strict=True)) == expected
