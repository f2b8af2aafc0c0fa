"""The rows of `scores.csv`, from the long table of held-out predictions.

Documents of one unit succeed or fail together, so intervals resample whole units, and the paired
test swaps two systems' results unit by unit.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nld_dask.arrays import Floats, Ints
from nld_dask.learn.columns import numbered
from nld_dask.learn.dealing import commonest_label
from nld_dask.learn.held_out import calibration_error, rows_of
from nld_dask.learn.system import BASELINE_PREFIX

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
    }
)
_DRAWS, _DRAWS_AT_ONCE = 2000, 50
_TAILS, _Z = (0.025, 0.975), 1.96


class _Outcomes(NamedTuple):
    """One system's rows in one split, as numbers."""

    fold: Ints
    unit: Ints
    label: Ints
    predicted: Ints
    """A label that no test document has gets a number past the others."""

    def cells(self, labels: Ints, weights: Any = None) -> Floats:
        """Totals by fold and label."""
        shape = (self.fold.max() + 1, max(self.label.max(), self.predicted.max()) + 1)
        totals = np.bincount(self.fold * shape[1] + labels, weights, shape[0] * shape[1])
        return totals.reshape(shape).astype(float)


def score_table(held_out: pa.Table, seed: int = 0) -> pa.Table:
    """A row for each split and system, in order of appearance.

    Scores are means over the folds, `_sd` is their standard deviation, and `_low` and `_high` bound
    a 95% interval. `difference` is in balanced accuracy, from the split's best baseline.
    """
    scores = []
    for split in pc.unique(held_out["split"]).to_pylist():
        rows = held_out.filter(pc.equal(held_out["split"], split))
        scores += _score_split(rows, split, np.random.default_rng(seed % 2**64))
    rounded = [
        {key: round(value, 6) if isinstance(value, float) else value for key, value in row.items()}
        for row in scores
    ]
    return pa.Table.from_pylist(rounded, SCORES)


def _score_split(rows: pa.Table, split: str, random: np.random.Generator) -> list[dict[str, Any]]:
    systems = pc.unique(rows["system"]).to_pylist()
    # A unit's own name may depend on the order of files; its first id does not.
    units = rows.group_by("unit", use_threads=False).aggregate([("id", "min")]).sort_by("id_min")
    labels = pc.unique(rows["label"]).sort()
    scores, credit, weight = [], [], []
    for system in systems:
        own = rows_of(rows, system, split).sort_by([("fold", "ascending"), ("id", "ascending")])
        outcomes = _Outcomes(
            numbered(own["fold"])[1],
            pc.index_in(own["unit"], units["unit"].combine_chunks()).to_numpy(),
            pc.index_in(own["label"], labels).to_numpy(),
            pc.index_in(own["predicted"], labels).fill_null(len(labels)).to_numpy(),
        )
        scores.append({"system": system, "split": split, **_summary(own, outcomes)})
        for shares in _shares(outcomes):
            right = outcomes.label == outcomes.predicted
            credit.append(np.bincount(outcomes.unit, shares * right, len(units)))
            weight.append(np.bincount(outcomes.unit, shares, len(units)))
    strata = commonest_label(
        pc.index_in(rows["label"], labels).to_numpy(),
        pc.index_in(rows["unit"], units["unit"].combine_chunks()).to_numpy(),
    )
    credits, weights = np.array(credit, float).T, np.array(weight, float).T
    resampled = _resample(credits, weights, strata, random)
    for at, score in enumerate(scores):
        for column, name in enumerate(("accuracy", "balanced_accuracy"), 2 * at):
            bounds = _interval(score[name], resampled[:, column], score["documents"])
            score[f"{name}_low"], score[f"{name}_high"] = bounds
    _compare(scores, credits[:, 1::2], resampled[:, 1::2], random)
    return scores


def _summary(rows: pa.Table, outcomes: _Outcomes) -> dict[str, Any]:
    sizes = outcomes.cells(outcomes.label)
    hits = outcomes.cells(outcomes.label, outcomes.label == outcomes.predicted)
    present = sizes > 0
    f1 = 2 * hits / np.maximum(sizes + outcomes.cells(outcomes.predicted), 1)
    summary: dict[str, Any] = {}
    for name, cells in (("balanced_accuracy", hits / np.maximum(sizes, 1)), ("macro_f1", f1)):
        # A rare label is missing from some folds. It must count for no less than the others.
        tested = present.any(axis=0)
        summary[name] = float(np.mean(cells.sum(axis=0)[tested] / present.sum(axis=0)[tested]))
        summary[f"{name}_sd"] = _spread(cells.sum(axis=1) / present.sum(axis=1))
    features = rows["features"].to_numpy()[np.unique(outcomes.fold, return_index=True)[1]]
    for name, by_fold in (("accuracy", hits.sum(1) / sizes.sum(1)), ("features", features)):
        summary[name], summary[f"{name}_sd"] = float(by_fold.mean()), _spread(by_fold)
    summary["calibration_error"] = calibration_error(rows)
    if summary["calibration_error"] is not None:
        decided = rows["decided"].to_numpy()
        right = (outcomes.label == outcomes.predicted)[decided]
        summary["decided"] = float(decided.mean())
        summary["decided_accuracy"] = float(right.mean()) if len(right) else None
    return summary | {
        "folds": len(sizes),
        "documents": len(pc.unique(rows["id"])),
        "units": len(np.unique(outcomes.unit)),
        "labels": len(np.unique(outcomes.label)),
    }


def _spread(by_fold: Floats) -> float | None:
    return float(by_fold.std(ddof=1)) if len(by_fold) > 1 else None


def _shares(outcomes: _Outcomes) -> tuple[Floats, Floats]:
    """What each row counts for in the accuracy, and in the balanced accuracy."""
    sizes = outcomes.cells(outcomes.label)
    folds_with = (sizes > 0).sum(axis=0)
    cell = sizes[outcomes.fold, outcomes.label] * folds_with[outcomes.label]
    plain = sizes.sum(axis=1)[outcomes.fold] * len(sizes)
    return 1 / plain, 1 / (cell * np.count_nonzero(folds_with))


def _resample(credit: Floats, weight: Floats, strata: Ints, random: np.random.Generator) -> Floats:
    """Each column's score in each resample of the units, which are drawn label by label."""
    credits, weights = np.zeros((2, _DRAWS, credit.shape[1]))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        # Drawing one unit fewer makes up for the bootstrap's low variance in a small sample.
        size, drawn = len(members), max(len(members) - 1, 1)
        both = np.hstack([credit[members], weight[members]]) * size / drawn
        for draws in _batches():
            picks = random.integers(size, size=_DRAWS_AT_ONCE * drawn, dtype=np.int32)
            bounds = np.arange(_DRAWS_AT_ONCE + 1, dtype=np.int32) * drawn
            counts = csr_array((np.ones(len(picks)), picks, bounds), shape=(_DRAWS_AT_ONCE, size))
            more_credit, more_weight = np.hsplit(counts @ both, 2)
            credits[draws] += more_credit
            weights[draws] += more_weight
    resampled: Floats = credits / np.maximum(weights, 1e-12)
    return resampled


def _batches() -> Iterator[slice]:
    return (slice(start, start + _DRAWS_AT_ONCE) for start in range(0, _DRAWS, _DRAWS_AT_ONCE))


def _interval(score: float, resampled: Floats, documents: int) -> tuple[float, float]:
    """The percentile interval, but no narrower than Wilson's for independent documents.

    Resampling a few perfect results would otherwise claim certainty.
    """
    low, high = np.quantile(resampled, _TAILS)
    centre = score * documents + _Z**2 / 2
    reach = _Z * np.sqrt(max(documents * score * (1 - score), 0) + _Z**2 / 4)
    total = documents + _Z**2
    return float(min(low, (centre - reach) / total)), float(max(high, (centre + reach) / total))


def _compare(
    scores: list[dict[str, Any]], credit: Floats, resampled: Floats, random: np.random.Generator
) -> None:
    """Add each system's lead over the best baseline, and a two-sided permutation test of it."""
    baselines = [at for at, row in enumerate(scores) if row["system"].startswith(BASELINE_PREFIX)]
    if not baselines:
        return
    best = max(baselines, key=lambda at: scores[at]["balanced_accuracy"])
    leads = credit - credit[:, [best]]
    lead, as_large = leads.sum(axis=0), np.zeros(len(scores))
    for _ in _batches():
        signs = random.integers(2, size=(_DRAWS_AT_ONCE, len(leads)), dtype=np.int8) * 2 - 1
        as_large += (np.abs(signs.astype(float) @ leads) >= np.abs(lead) - 1e-12).sum(axis=0)
    for at, score in enumerate(scores):
        if at != best:
            low, high = np.quantile(resampled[:, at] - resampled[:, best], _TAILS)
            score["baseline"], score["difference"] = scores[best]["system"], float(lead[at])
            score["difference_low"], score["difference_high"] = float(low), float(high)
            score["p_value"] = float((as_large[at] + 1) / (_DRAWS + 1))
