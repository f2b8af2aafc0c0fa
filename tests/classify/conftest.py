from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from nld_dask.analyses.classify.learning import System, fit_model
from nld_dask.base.arrays import as_strings
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts
from nld_dask.features.recipe import FAMILIES, Recipe

RECIPE = Recipe(features={"f": FAMILIES["cfg"]})


class Corpus(NamedTuple):
    counts: Counts
    documents: pa.Table

    def at(self, rows):
        rows = np.asarray(rows)
        return Corpus(self.counts.rows(rows), self.documents.take(rows))

    @property
    def band(self):
        return Band({"f": self.counts}, np.arange(len(self.documents) + 1))

    @property
    def words(self):
        return self.documents["words"].to_numpy()

    @property
    def labels(self):
        return np.array(self.documents["label"].to_pylist())

    def fit(self, calibrate=False, cuts=(), **settings):
        """A model of the documents, which are cut into bands at the rows `cuts`."""
        system = System(**{"name": "s", "features": ["f"], **settings})
        bands = [self.band.take(rows) for rows in np.split(np.arange(len(self.documents)), cuts)]
        return fit_model(now, system, RECIPE, bands, self.documents, calibrate=calibrate)


def make_corpus(
    units=(20, 20, 20), pieces=1, signal=0.3, quirk=0.2, features=200, seed=0, words=150
):
    """Zipfian counts in which each label, and each unit, has habits of its own."""
    random = np.random.default_rng(seed)
    rows, documents = [], []
    for label, count in enumerate(units):
        habit = signal * random.normal(size=features) - 0.7 * np.log(np.arange(features) + 1)
        for unit in range(count):
            rates = np.exp(habit + quirk * random.normal(size=features))
            for piece in range(pieces):
                rows.append(random.multinomial(150, rates / rates.sum()))
                name = f"L{label}-{unit}"
                documents.append(
                    {"id": f"{name}-{piece}", "label": f"L{label}", "unit": name, "words": words}
                )
    names = as_strings([f"w{feature:04}" for feature in range(features)])
    return Corpus(Counts(names, csr_array(np.float32(rows))), pa.Table.from_pylist(documents))


@pytest.fixture(scope="session")
def corpus_of():
    return make_corpus
