"""From a model's evidence to the rows of `predictions.csv`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.classify.learning import oddity
from nld_dask.analyses.classify.learning.model import Evidence, Model
from nld_dask.analyses.classify.learning.outsiders import PRIOR
from nld_dask.base.arrays import Flags, Floats, Ints, as_strings, interned, membership, with_column
from nld_dask.base.errors import NldError
from nld_dask.base.names import NONE_OF_THESE, PROBABILITY_PREFIX
from nld_dask.features.bands import Band

P_NONE, ODDITY = "p_none_of_these", "oddity"
CLOSED_SET, OPEN_SET = "closed set", "open set"

IN_TRAINING = "in the training texts"
TOO_SHORT = "too short"
UNLIKE = "unlike the training texts"
UNCALIBRATED = "not calibrated"
AT_CHANCE = "model not shown to beat chance"
TOO_CLOSE = "too close to call"
ON_PRIOR = "rests on the prior"
MAY_BE_OUTSIDER = "could be an outsider"
UNTESTED = "model not tested on outsiders"


class Question(NamedTuple):
    """What the user asks of a verdict. Whatever is None is left to the model."""

    precision: float | None = None
    closed_set: bool | None = None
    """True if the user vouches that each text has one of the model's labels."""

    def is_closed(self, model: Model) -> bool:
        return model.closed_set if self.closed_set is None else self.closed_set

    def precision_for(self, model: Model) -> float:
        return model.precision if self.precision is None else self.precision


def predict(
    model: Model,
    band: Band,
    text_ids: Sequence[str] | pa.Array,
    words: Ints,
    *,
    precision: float | None = None,
    closed_set: bool | None = None,
) -> pa.Table:
    """A verdict for each text, in order of appearance, from the counts of its pieces.

    The pieces of a text are not independent evidence: what misleads in one misleads in all. So a
    text gets the mean of their scores, by length, and is never surer than its surest piece.
    `agreement` is the share of its pieces that name the same label.
    """
    question = Question(precision, closed_set)
    evidence, ids = model.evidence(band, words), as_strings(text_ids)
    text, names = interned(ids)
    sizes = np.bincount(text)
    lengths = np.maximum(evidence.words, 1)
    shares = lengths / np.bincount(text, lengths)[text]
    pool = membership(text, len(sizes), shares)
    totals = np.bincount(text, evidence.words).astype(np.int64)
    pooled = Evidence(
        pool @ evidence.scores, pool @ evidence.familiarity, totals, pool @ evidence.oddity
    )
    agrees = evidence.scores.argmax(axis=1) == pooled.scores.argmax(axis=1)[text]
    table = verdicts(model, pooled, names, question).append_column("pieces", pa.array(sizes))
    return table.append_column("agreement", pa.array(np.bincount(text, agrees) / sizes))


def verdicts(model: Model, evidence: Evidence, ids: pa.Array, question: Question) -> pa.Table:
    """A verdict for each row of the evidence."""
    precision = question.precision_for(model)
    if not 0 <= precision <= 1:
        raise NldError(f"the precision must lie between 0 and 1, such as 0.9, not {precision}")
    is_open, scores = not question.is_closed(model), model.without_prior(evidence.scores)
    gives_none = is_open and model.knows_none
    none, is_doubtful = np.zeros(len(scores)), np.zeros(len(scores), bool)
    if is_open and model.outsiders is not None:
        is_doubtful = model.outsiders.fit(scores) <= model.outsiders.least_fit
        is_doubtful |= evidence.oddity > oddity.UNUSUAL
        if gives_none:
            # Like a label, "none of these" is never certain and never impossible.
            smoothing = model.calibration.smoothing
            none = (1 - smoothing) * model.outsiders.probability(scores) + smoothing * PRIOR
    probabilities = model.calibration.probabilities(evidence.scores) * (1 - none)[:, None]
    likelihoods = model.calibration.probabilities(scores)
    best, second = np.argsort(-evidence.scores, axis=1, kind="stable")[:, :2].T
    rows, labels = np.arange(len(best)), as_strings(model.labels)
    top = probabilities[rows, best]
    calibrated = np.array(model.calibration.calibrated)[best]
    # A verdict's reason is the first of these that holds.
    doubts = {
        TOO_SHORT: evidence.words < max(model.least_words, 1),
        NONE_OF_THESE: (none > 0.5) & calibrated & model.calibration.beats_chance,
        UNLIKE: _unlike(model, evidence, best),
        UNCALIBRATED: ~calibrated,
        AT_CHANCE: np.full(len(best), not model.calibration.beats_chance),
        TOO_CLOSE: top < precision * (1 - none),
        ON_PRIOR: likelihoods[rows, best] < precision,
        MAY_BE_OUTSIDER: is_doubtful | (top < precision),
        UNTESTED: np.full(len(best), is_open and model.outsiders is None),
    }
    ratio = likelihoods[rows, best] / np.maximum(likelihoods[rows, second], 1e-12)
    if highest := model.calibration.highest_ratio:
        ratio = ratio.clip(1 / highest, highest)
    reason = np.select(list(doubts.values()), range(1, len(doubts) + 1), 0)
    return pa.table(
        {
            "id": ids,
            "label": labels.take(best),
            "probability": top,
            "decided": reason == 0,
            **{
                PROBABILITY_PREFIX + label: probabilities[:, at]
                for at, label in enumerate(model.labels)
            },
            **({P_NONE: none} if gives_none else {}),
            "reason": as_strings(["", *doubts]).take(reason),
            "runner_up": labels.take(second),
            "likelihood_ratio": pa.array(ratio, mask=np.full(len(best), not model.knows_prior)),
            "calibrated": calibrated,
            "words": evidence.words.astype(np.int64),
            "question": as_strings([OPEN_SET if is_open else CLOSED_SET] * len(best)),
            ODDITY: pa.array(evidence.oddity.round(2), from_pandas=True),
        }
    )


def _unlike(model: Model, evidence: Evidence, best: Ints) -> Flags:
    """Whether a text is of another kind than the corpus, or fits even its best label badly."""
    lead: Floats = evidence.scores.max(axis=1) - evidence.scores.mean(axis=1)
    weak = lead < np.array(model.calibration.least_score)[best]
    is_strange = evidence.familiarity < model.least_familiarity
    unlike: Flags = weak | is_strange | (evidence.oddity > oddity.UNLIKE)
    return unlike


def declined(table: pa.Table, is_declined: pa.Array, reason: str) -> pa.Table:
    """The verdicts, with some left undecided for a reason that replaces any other."""
    for name, value in (("decided", False), ("reason", reason)):
        table = with_column(table, name, pc.if_else(is_declined, value, table[name]))
    return table


def answered(model: Model, is_closed: bool) -> str:
    """Which question the verdicts answer. It names no label, so any page may show it."""
    count, outsiders = len(model.labels), model.outsiders
    if is_closed:
        return (
            f"Closed set: the verdicts take your word that each text has one of the {count:,} "
            "labels. A text by anyone else would be given to one of them too."
        )
    opening = f"Open set: a text may have none of the {count:,} labels."
    if outsiders is None:
        remedy = "train it with --reference" if count == 2 else "train it again"
        return (
            f"{opening} This model has not been tested on outsiders, so nothing is decided. If "
            f"every text has one of the labels, give --closed-set; if not, {remedy}."
        )
    who = {
        "reference": f"the reference's {outsiders.number:,} writers, each held out in turn",
        "labels": f"{outsiders.number:,} labels that were left out of training in turn",
        "strangers": f"the reference's {outsiders.number:,} writers",
    }[outsiders.source]
    rule = (
        f"{opening} It is decided only if it fits one of them better than nine in ten texts by "
        f"outsiders did: {who}."
    )
    if outsiders.kept is None:
        return rule
    return f"{rule} Of the labels' own held-out texts, {outsiders.kept:.0%} fit that well."
