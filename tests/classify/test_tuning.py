import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import nld_dask
from nld_dask.analyses.classify.learning import System, fit_model
from nld_dask.analyses.classify.learning.family_weights import held_out_loss
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts
from nld_dask.features.recipe import FAMILIES, Recipe
from tests.corpora import documents, write_folders


def test_the_gradient_is_that_of_the_loss():
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [12, 8, 6])
    rows = random.normal(size=(26, 40)) + random.normal(size=(3, 40))[labels] / 2
    other = random.normal(size=(26, 5))
    products, change, units = rows @ rows.T / 40, other @ other.T, np.arange(26) // 2
    _, gradient = held_out_loss(products.copy(), labels, units, 10)
    up, down = (held_out_loss(products + h * change, labels, units, 10)[0] for h in (1e-6, -1e-6))
    assert (gradient * change).sum() == pytest.approx((up - down) / 2e-6, rel=1e-3)


def tuned_weights(corpus, other, cuts=()):
    system = System(name="s", features=("f", "other"), tune=True)
    recipe = Recipe(features=dict.fromkeys(system.features, FAMILIES["cfg"]))
    band = Band({"f": corpus.counts, "other": other}, corpus.band.starts)
    bands = [band.take(rows) for rows in np.split(np.arange(len(corpus.words)), cuts)]
    model = fit_model(now, system, recipe, bands, corpus.documents)
    return [weighting.weight for weighting in model.weightings]


def test_noise_loses_weight_and_the_more_so_the_more_units_show_it(corpus_of):
    shares = []
    for units in (3, 60):
        noise = corpus_of((units,) * 4, signal=0, seed=1).counts
        useful, useless = tuned_weights(corpus_of((units,) * 4), noise)
        shares.append(useless / useful)
    assert shares[1] < 0.7 < shares[0] < 1.1


def test_a_family_that_tells_only_units_apart_gains_no_weight(corpus_of):
    corpus = corpus_of((10, 10, 10), pieces=4)
    quirks = corpus_of((10, 10, 10), pieces=4, signal=0, quirk=1, seed=1).counts
    useful, useless = tuned_weights(corpus, quirks)
    assert useless < useful


def test_a_sample_of_a_large_corpus_does_not_depend_on_its_bands(corpus_of):
    corpus, noise = (corpus_of((200, 40), 3, signal, seed=1) for signal in (0.2, 0))
    assert tuned_weights(corpus, noise.counts, [100, 610]) == tuned_weights(corpus, noise.counts)


def test_a_family_with_no_features_is_harmless(corpus_of):
    corpus = corpus_of((5, 5))
    empty = Counts(corpus.counts.features, csr_array(corpus.counts.matrix.shape, dtype=np.float32))
    assert tuned_weights(corpus, empty)[1] == 1


def test_a_label_with_few_pieces_is_still_found(corpus_of):
    corpus = corpus_of((24,) * 6, signal=0.4)
    label, place = np.divmod(np.arange(144), 24)
    model = corpus.at(np.flatnonzero(place < np.where(label, 14, 3))).fit(cost=10)
    new = corpus.at(np.arange(4, 24))
    assert (model.probabilities(new.band, new.words).argmax(axis=1) == 0).mean() > 0.7


def test_no_test_document_has_a_part_in_the_weights(tmp_path, plain_figures):
    """So changing one moves no probability in its own fold, and does in the others."""
    corpus = write_folders(tmp_path / "corpus", sentences=2)
    tuned = {"name": "tuned", "features": ["function-ngrams", "syn_v+h"], "tune": True}
    job = {"systems": [tuned], "evaluation": {"folds": 3}, "cluster": {"workers": 1}}

    def held_out(out):
        nld_dask.run(corpus, out=tmp_path / out, **job)
        return pd.read_parquet(tmp_path / out / "held-out.parquet").set_index("id")

    before = held_out("before")
    [(_, _, trees)] = documents(["Wordy"], each=1, sentences=40, seed=1)
    (corpus / "Terse/Terse0.mrg").write_text("\n".join(trees))
    changed = next(name for name in before.index if "Terse0" in name)
    is_moved = (held_out("after").probability - before.probability).drop(changed).abs() > 1e-6
    is_beside = before.fold.drop(changed) == before.fold[changed]
    assert not is_moved[is_beside].any()
    assert is_moved[~is_beside].any()
