import numpy as np
import pytest

from nld_dask.stats.similarity import cohort_of, cosines, fit_shrinkage, normalised


@pytest.mark.parametrize("writers", [[2, 0, 0, 1, 2, 2, 5, 1], range(8), [0] * 8])
def test_shrinking_by_inner_products_equals_the_map_on_the_vectors(writers):
    vectors, writers = np.random.default_rng(0).normal(1, size=(12, 20)), np.array(writers)
    fitted = vectors[:8]
    residuals = fitted - np.array([fitted[writers == it].mean(axis=0) for it in writers])
    centred = vectors - fitted.mean(axis=0)
    penalty = 0.1 * np.square(centred[:8]).sum(axis=1).mean()
    expected = centred @ np.linalg.inv(np.eye(20) + residuals.T @ residuals / penalty) @ centred.T

    gram = vectors @ vectors.T
    shrinkage = fit_shrinkage(gram[:8, :8], writers, ridge=0.1)
    assert shrinkage.products(gram, gram[:, :8], gram[:, :8]) == pytest.approx(expected)


def test_a_text_of_no_length_has_a_cosine_of_zero():
    found = cosines(np.array([[6.0], [0.0]]), np.array([4.0, 0.0]), np.array([9.0]))
    assert found.tolist() == [[1], [0]]


def test_a_score_is_the_mean_of_its_two_z_scores():
    rows, columns = cohort_of(np.array([[0.0, 2.0]])), cohort_of(np.array([[-2.0, 2.0], [3, 5]]))
    assert normalised(np.array([[4.0, 4.0]]), rows, columns).tolist() == [[2.5, 1.5]]
