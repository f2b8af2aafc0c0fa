"""What a page may say of a verdict that is not decided, or that is unusual."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nld_dask.analyses.classify.learning import Model, verdicts
from nld_dask.analyses.classify.learning.oddity import UNUSUAL
from nld_dask.base.names import NONE_OF_THESE

_WITH_PROBABILITIES = (NONE_OF_THESE, verdicts.TOO_CLOSE)


class Accuracy(NamedTuple):
    balanced: float
    method: str
    """How it was measured, in words that follow "by"."""


def has_probabilities(verdict: Mapping[str, Any]) -> bool:
    """False where a high probability would stand beside a verdict that it does not support."""
    return bool(verdict["decided"]) or verdict["reason"] in _WITH_PROBABILITIES


def what_is_lacking(verdict: Mapping[str, Any], model: Model, precision: float) -> str:
    """What an undecided text would need in order to be decided. It names no label."""
    least, needed = f"{100 * precision:g}%", max(model.least_words, 1)
    return {
        verdicts.IN_TRAINING: "The model learnt from this text, or from much of it, and so would "
        "only repeat the label that it was taught.",
        verdicts.TOO_SHORT: f"This model needs at least {needed:,} words, and the text has "
        f"{verdict['words']:,}.",
        verdicts.UNLIKE: "The text is of another kind than those that the model learnt from, or "
        "fits no label as well as that label’s own texts do.",
        verdicts.UNCALIBRATED: "The model could not be tested on new texts of the nearest label.",
        verdicts.AT_CHANCE: "In testing, this model did not clearly do better than guessing.",
        verdicts.TOO_CLOSE: f"To be decided, one label needs at least {least} of the probability "
        "that the labels share.",
        verdicts.ON_PRIOR: f"The nearest label reaches the {least} needed only because it was "
        "common in training.",
        verdicts.MAY_BE_OUTSIDER: f"To be decided, a text must reach {least}, be usual for the "
        "training texts, and fit its label better than nine in ten texts with none of the "
        "labels did.",
        verdicts.UNTESTED: "Nothing is decided unless you vouch that the text has one of the "
        "labels.",
    }.get(verdict["reason"], "")


def is_unusual(verdict: Mapping[str, Any]) -> bool:
    """Whether to say that a text is unusual for the training texts, where its reason does not."""
    oddity = float(verdict.get(verdicts.ODDITY) or 0)
    return oddity > UNUSUAL and verdict["reason"] not in (verdicts.UNLIKE, verdicts.IN_TRAINING)
