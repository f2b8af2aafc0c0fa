"""The rows of `scores.csv`, from the long table of held-out predictions.

Each score is a weighted mean over documents, which come in units, and has a 95% interval.
Documents of one unit succeed or fail together, so the variance is taken between units, label by
label. A few units can also agree by luck, and then show no variance at all. So each bound allows
for one more unit, a heavy one, with the worst result for that bound, and is read from the beta
distribution that has the resulting mean and variance. For single documents of equal weight
this is close to Clopper and Pearson's interval.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from nld_dask.analyses.classify.learning.held_out import calibration_error, rows_of
from nld_dask.analyses.classify.learning.system import BASELINE_PREFIX
from nld_dask.base.arrays import Floats, Ints, numbered

SCORES = pa.schema(
    {
        "system": pa.string(),
        "split": pa.string(),
        **dict.fromkeys(("accuracy", "balanced_accuracy", "macro_f1", "features"), pa.float64()),
        **dict.fromkeys(
            ("accuracy_sd", "balanced_accuracy_sd", "macro_f1_sd", "features_sd"), pa.float64()
        ),
        **dict.fromkeys(("accuracy_low", "accuracy_high"), pa.float64()),
        **dict.fromkeys(("balanced_accuracy_low", "balanced_accuracy_high"), pa.float64()),
        "baseline": pa.string(),
        **dict.fromkeys(
            ("difference", "difference_low", "difference_high", "p_value"), pa.float64()
        ),
        **dict.fromkeys(("calibration_error", "decided", "decided_accuracy"), pa.float64()),
        **dict.fromkeys(("folds", "documents", "units", "labels"), pa.int64()),
        **dict.fromkeys(("macro_f1_low", "macro_f1_high", "training_documents"), pa.float64()),
    }
)
_LEAST_P_VALUE = 1e-6
"""Figures are rounded to six places, and a p-value must not read as zero."""

_TAIL = 0.025


class Score(NamedTuple):
    """A score between 0 and 1, and what its uncertainty is worked out from."""

    value: float
    residuals: Floats
    """How far each unit moves the score. The sum of their squares is its variance."""
    unit_weight: float
    """The share of the score that rests on one of its heavier units."""

    def interval(self) -> tuple[float, float]:
        return self._low(), 1 - self._complement()._low()

    def _complement(self) -> "Score":
        return self._replace(value=1 - self.value)

    def _low(self) -> float:
        return min(float(scipy.special.betaincinv(*self._with_a_failed_unit(), _TAIL)), self.value)

    def _p_value(self, null: float) -> float:
        """The two-sided level at which the interval would just reach `null`."""
        above = scipy.special.betainc(*self._with_a_failed_unit(), null)
        below = scipy.special.betainc(*self._complement()._with_a_failed_unit(), 1 - null)
        return min(2 * float(min(above, below)), 1.0)

    def _with_a_failed_unit(self) -> tuple[float, float]:
        """The two parameters of the beta distribution that gives the lower bound."""
        weight = self.unit_weight
        mean = max(self.value / (1 + weight), 1e-12)
        seen = float(self.residuals @ self.residuals) / (1 + weight)
        variance = (seen + (weight * mean) ** 2) / (1 + 2 * weight)
        size = max(mean * (1 - mean) / variance - 1, 1)
        return mean * size, (1 - mean) * size


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float
    """Under 0.05 exactly when the interval leaves out zero."""


def difference(first: Score, second: Score) -> Difference:
    """The first score less the second, paired unit by unit."""
    value = first.value - second.value
    # A difference lies between -1 and 1. Moved to between 0 and 1, it is a score like any other.
    moved = Score(
        (1 + value) / 2,
        (first.residuals - second.residuals) / 2,
        max(first.unit_weight, second.unit_weight),
    )
    low, high = moved.interval()
    return Difference(value, 2 * low - 1, 2 * high - 1, moved._p_value(0.5))


class Weights:
    """What each row counts for in a score. The shares sum to 1."""

    def __init__(self, shares: Floats, labels: Ints, units: Ints, unit_count: int) -> None:
        self.shares, self._labels, self._units = shares, labels, units
        self._unit_count = unit_count
        # Units count here as they do in the variance, so a few heavy ones decide where they
        # dominate the score, and not where they are lost among many.
        weights = np.bincount(units, shares)
        self._unit_weight = float(np.average(weights, weights=weights**2))
        self._in_label = shares / np.bincount(labels, shares)[labels]
        pairs = np.unique(labels.astype(np.int64) * unit_count + units, return_inverse=True)[1]
        leverage = np.bincount(pairs, self._in_label)[pairs]
        # This is one over the label's effective number of units. The fewer they are, the less their
        # own mean is trusted as their centre, and a lone unit is measured from the overall mean.
        self._pull = np.bincount(labels, self._in_label * leverage)[labels]
        trust = 1 - self._pull
        # A unit lies too near a centre that it helped to set, by this factor.
        self._shrinkage = np.sqrt(1 - 2 * trust * leverage + trust**2 * self._pull)

    def score(self, value: float, effects: Floats) -> Score:
        """A score that changes, to first order, as the weighted mean of the rows' `effects`."""
        by_label = np.bincount(self._labels, self._in_label * effects)[self._labels]
        centre = by_label + self._pull * (self.shares @ effects - by_label)
        moves = self.shares * (effects - centre) / self._shrinkage
        residuals = np.bincount(self._units, moves, self._unit_count).astype(float)
        return Score(value, residuals, self._unit_weight)


class Outcomes(NamedTuple):
    """One system's rows in one split, as numbers."""

    fold: Ints
    unit: Ints
    label: Ints
    predicted: Ints
    """Labels that no test document has share a number past the others."""

    def cells(self, labels: Ints, weights: Any = None) -> Floats:
        """Totals by fold and label."""
        shape = (self.fold.max() + 1, max(self.label.max(), self.predicted.max()) + 1)
        totals = np.bincount(self.fold * shape[1] + labels, weights, shape[0] * shape[1])
        return totals.reshape(shape).astype(float)


class Measure(NamedTuple):
    score: Score
    by_fold: Floats


def score_table(
    held_out: pa.Table, training_sizes: Mapping[tuple[str, str], float] | None = None
) -> pa.Table:
    """A row for each split and system, in order of appearance.

    Scores are means over the folds, `_sd` is their standard deviation, and `_low` and `_high` bound
    a 95% interval. `difference` is in balanced accuracy, from the split's best baseline.
    `training_sizes` has the mean number of training documents for each system and split; without
    it, all are taken to have had the same.
    """
    scores = []
    for split in pc.unique(held_out["split"]).to_pylist():
        rows = held_out.filter(pc.equal(held_out["split"], split))
        scores += _score_split(rows, split, training_sizes or {})
    rounded = [
        {key: round(value, 6) if isinstance(value, float) else value for key, value in row.items()}
        for row in scores
    ]
    return pa.Table.from_pylist(rounded, SCORES)


def best_baseline(scores: Sequence[Mapping[str, Any]], split: str) -> Mapping[str, Any] | None:
    """The row of the baseline with the highest balanced accuracy in a split."""
    of_split = (row for row in scores if row["split"] == split)
    baselines = (row for row in of_split if row["system"].startswith(BASELINE_PREFIX))
    return max(baselines, key=lambda row: round(row["balanced_accuracy"], 6), default=None)


def _score_split(
    rows: pa.Table, split: str, training_sizes: Mapping[tuple[str, str], float]
) -> list[dict[str, Any]]:
    units, labels = pc.unique(rows["unit"]), pc.unique(rows["label"]).sort()
    scores, balanced = [], {}
    for system in pc.unique(rows["system"]).to_pylist():
        of_system = rows_of(rows, system, split).sort_by(
            [("fold", "ascending"), ("id", "ascending")]
        )
        outcomes = Outcomes(
            numbered(of_system["fold"])[1],
            pc.index_in(of_system["unit"], units).to_numpy(),
            pc.index_in(of_system["label"], labels).to_numpy(),
            pc.index_in(of_system["predicted"], labels).fill_null(len(labels)).to_numpy(),
        )
        row = {"system": system, "split": split, **_summary(of_system, outcomes)}
        row["training_documents"] = training_sizes.get((system, split))
        measured = measures(outcomes, len(units))
        for name, (score, by_fold) in measured.items():
            row[name], row[f"{name}_sd"] = score.value, _spread(by_fold)
            row[f"{name}_low"], row[f"{name}_high"] = score.interval()
        scores.append(row)
        balanced[system] = measured["balanced_accuracy"].score
    if best := best_baseline(scores, split):
        for row in scores:
            # A lead over a baseline that saw less would partly be a lead in data, and one over the
            # next best would flatter more still. So there is none.
            if row is not best and row["training_documents"] == best["training_documents"]:
                lead = difference(balanced[row["system"]], balanced[best["system"]])
                row["baseline"], row["difference"] = best["system"], lead.value
                row["difference_low"], row["difference_high"] = lead.low, lead.high
                row["p_value"] = max(lead.p_value, _LEAST_P_VALUE)
    return scores


def measures(outcomes: Outcomes, unit_count: int) -> dict[str, Measure]:
    """Accuracy, balanced accuracy and macro F1, each as a mean over the folds."""
    fold, unit, label, predicted = outcomes
    right = (label == predicted).astype(float)
    sizes, hits = outcomes.cells(label), outcomes.cells(label, right)
    present = sizes > 0
    # A rare label is missing from some folds. It must count for no less than the others.
    cell_shares = present / np.maximum(present.sum(axis=0), 1) / present.any(axis=0).sum()
    plain = Weights(1 / (sizes.sum(axis=1)[fold] * len(sizes)), label, unit, unit_count)
    even = Weights(cell_shares[fold, label] / sizes[fold, label], label, unit, unit_count)

    def macro(cells: Floats, effects: Floats, reach: float = 1) -> Measure:
        score = even.score(float(np.sum(cells * cell_shares)), effects)
        score = score._replace(unit_weight=score.unit_weight * reach)
        return Measure(score, cells.sum(axis=1) / present.sum(axis=1))

    # F1 is 2 * hits / mentions, and a row mentions both its label and the one predicted.
    mentions = np.maximum(sizes + outcomes.cells(predicted), 1)
    f1, slopes = 2 * hits / mentions, cell_shares / mentions
    label_f1 = f1.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    moves = (2 * right - label_f1[label]) * slopes[fold, label]
    moves -= label_f1[predicted] * slopes[fold, predicted]
    accuracy = hits.sum(axis=1) / sizes.sum(axis=1)
    return {
        "accuracy": Measure(plain.score(float(accuracy.mean()), right), accuracy),
        "balanced_accuracy": macro(hits / np.maximum(sizes, 1), right),
        # A unit that fails also takes up to a third as much from another label of its size.
        "macro_f1": macro(f1, moves / even.shares, reach=4 / 3),
    }


def _summary(rows: pa.Table, outcomes: Outcomes) -> dict[str, Any]:
    features = rows["features"].to_numpy()[np.unique(outcomes.fold, return_index=True)[1]]
    summary: dict[str, Any] = {
        "features": float(features.mean()),
        "features_sd": _spread(features),
        "calibration_error": calibration_error(rows),
        "folds": len(features),
        "documents": len(pc.unique(rows["id"])),
        "units": len(np.unique(outcomes.unit)),
        # The model may also name labels that the test set lacks, which lowers chance.
        "labels": max(len(np.unique(outcomes.label)), pc.max(rows["labels"]).as_py() or 0),
    }
    if summary["calibration_error"] is not None:
        decided = rows["decided"].to_numpy()
        right = (outcomes.label == outcomes.predicted)[decided]
        summary["decided"] = float(decided.mean())
        summary["decided_accuracy"] = float(right.mean()) if len(right) else None
    return summary


def _spread(by_fold: Floats) -> float | None:
    return float(by_fold.std(ddof=1)) if len(by_fold) > 1 else None
