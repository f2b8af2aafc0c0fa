import numpy as np
import pytest
from scipy.sparse import csr_array

from nld_dask.stats.register import fit_length_norm, fit_register

RANDOM = np.random.default_rng(0)
RATES = RANDOM.dirichlet(np.full(80, 2))


def texts(rates, words):
    return csr_array(RANDOM.multinomial(words, rates))


def z_scores(rates, words):
    register = fit_register(texts(RATES, np.full(200, 500)))
    lengths = RANDOM.integers(200, 1000, 300)
    norm = fit_length_norm(register.distances(texts(RATES, lengths)), lengths)
    lengths = np.full(200, words)
    return norm.z_scores(register.distances(texts(rates, lengths)), lengths)


@pytest.mark.parametrize("words", [250, 900])
def test_texts_of_the_same_register_are_usual_at_any_length(words):
    assert abs(z_scores(RATES, words).mean()) < 0.5


def test_texts_of_another_register_are_far():
    assert z_scores(RANDOM.dirichlet(RATES * 200), 500).min() > 3


def test_a_reference_that_never_varies_gives_finite_distances():
    counts = csr_array(np.tile([3, 0, 5], (4, 1)))
    assert np.isfinite(fit_register(counts).distances(csr_array([[3, 0, 5], [0, 0, 0]]))).all()
