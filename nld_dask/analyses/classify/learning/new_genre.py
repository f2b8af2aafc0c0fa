"""A trained model, adapted to another genre by some strangers' texts of that genre.

A change of genre moves each label's score by its own amount, and the label that gains most takes
nearly every text. Standardising each label's score over the strangers undoes that. It is a linear
map, so the result is a model like any other.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nld_dask.analyses.classify.learning import outsiders
from nld_dask.analyses.classify.learning.model import Evidence, Model
from nld_dask.base.arrays import Ints
from nld_dask.features.family import Counts

_SAME_GENRE = 0.5
"""The strangers are of the training genre if their median oddity is under this."""
_SIGNAL_KEPT = 0.6
"""The share of a label's lead that is left in another genre."""


def adapted_to_genre(
    model: Model, strangers: Evidence, markers: Sequence[Counts], writers: Ints
) -> Model:
    """`strangers` is what the model finds in the texts, and `markers` are their counts."""
    scores = model.without_prior(strangers.scores)
    prior = (strangers.scores - scores)[0]
    # What all labels share says nothing, and would swell every label's spread.
    scores = scores - scores.mean(axis=1, keepdims=True)
    mean, spread = outsiders.Trial(scores, writers).standard()
    scale = spread.mean() / spread
    weights = (model.weights - model.weights.mean(axis=1, keepdims=True)) * scale
    intercept = model.intercept - prior
    intercept = (intercept - intercept.mean() - mean) * scale

    is_same_genre = np.median(strangers.oddity) < _SAME_GENRE
    kept = 1.0 if is_same_genre else _SIGNAL_KEPT
    adapted = replace(
        model,
        weights=np.asarray(kept * weights, np.float32),
        intercept=kept * intercept + prior,
        calibration=model.calibration._replace(least_score=[-1e30] * len(model.labels)),
        outsiders=outsiders.bar_of_strangers(
            outsiders.Trial(kept * (scores - mean) * scale, writers)
        ),
    )
    return adapted.with_usual_texts(markers, strangers.familiarity, writers, strangers.words)
