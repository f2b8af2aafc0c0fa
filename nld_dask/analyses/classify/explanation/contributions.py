"""A verdict's score, taken apart by feature and by sentence."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.classify.learning import Model
from nld_dask.base.arrays import Floats, as_strings
from nld_dask.features.finding.subcorpus import Subcorpus


class Explanation(NamedTuple):
    """A verdict's score, taken apart in two ways.

    It is the constant plus the features' contributions. It is also the constant plus the
    sentences' shares plus `unplaced`.
    """

    verdict: Mapping[str, Any]
    """The text's row of the predictions."""
    text: Subcorpus
    features: pa.Table
    """Each one's `family`, `feature`, `count` and `contribution`, from strongest for to against."""
    shares: csr_array
    """What each feature (column) contributes in each sentence (row)."""
    constant: float

    @property
    def score(self) -> float:
        """The natural log odds of the verdict's label against the runner-up."""
        return float(self.features["contribution"].to_numpy().sum()) + self.constant

    @property
    def by_sentence(self) -> Floats:
        sums: Floats = self.shares.sum(axis=1)
        return sums

    @property
    def unplaced(self) -> float:
        """The part of the score that lies in no one sentence: means, absences, crossing n-grams."""
        return self.score - self.constant - float(self.by_sentence.sum())


def explain(model: Model, text: Subcorpus, verdict: Mapping[str, Any]) -> Explanation:
    """Take a verdict apart. A feature's contribution is shared equally among its occurrences."""
    band, words = model.count(text.documents), text.about["words"].to_numpy()
    table, constant = model.contributions(band, verdict["label"], verdict["runner_up"], words)
    sentences, counts, places = text.documents.by_sentence(), [], []
    for name, family in model.recipe.features.items():
        of_family = np.flatnonzero(pc.equal(table["family"], name).to_numpy())
        matrix = csr_array((len(sentences), len(of_family)))
        if len(of_family) and not family.measures:
            matrix = family.transform(
                sentences, as_strings(table["feature"].take(of_family))
            ).matrix
        counts.append(matrix)
        places.append(of_family)
    matrix = hstack(counts, "csc", float)[:, np.argsort(np.concatenate(places))].tocsr()
    totals = matrix.sum(axis=0)
    matrix.data *= (table["contribution"].to_numpy() / np.maximum(totals, 1))[matrix.indices]
    table = table.append_column("count", pa.array(totals.round().astype(np.int64)))
    return Explanation(verdict, text, table, matrix, constant)
