"""The long table of held-out predictions, and what it says about one system's errors and doubt."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.classify.learning.model import Model
from nld_dask.analyses.classify.learning.verdicts import TOO_CLOSE, Question, verdicts
from nld_dask.base.arrays import Floats, Ints, as_strings, numbered
from nld_dask.features.bands import BandSource

HELD_OUT = pa.schema(
    {
        "system": pa.string(),
        "split": pa.string(),
        "fold": pa.int32(),
        "id": pa.string(),
        "unit": pa.string(),
        "label": pa.string(),
        "predicted": pa.string(),
        "probability": pa.float64(),  # Null where the system was not calibrated.
        "decided": pa.bool_(),
        "reason": pa.string(),
        "words": pa.int64(),
        "features": pa.int64(),
        "labels": pa.int64(),  # How many the model chose among.
    }
)
_BINS = 10


def held_out_rows(
    model: Model, band: BandSource, documents: pa.Table, split: str, fold: int
) -> pa.Table:
    """The predictions for one fold's test documents (`id`, `label`, `unit`, `words`).

    Each has one of the model's labels, so the question is that of a closed set.
    """
    evidence = model.evidence(band, documents["words"].to_numpy())
    found = verdicts(model, evidence, as_strings(documents["id"]), Question(closed_set=True))
    constants = {
        "system": model.system.name,
        "split": split,
        "fold": fold,
        "features": model.feature_count,
        "labels": len(model.labels),
    }
    columns = {
        **{name: pa.repeat(value, len(documents)) for name, value in constants.items()},
        **{name: documents[name] for name in ("id", "unit", "label", "words")},
        **{name: found[name] for name in ("decided", "reason")},
        "predicted": found["label"],
        "probability": pc.if_else(found["calibrated"], found["probability"], None),
    }
    return pa.table(columns).select(HELD_OUT.names).cast(HELD_OUT)


def rows_of(held_out: pa.Table, system: str, split: str) -> pa.Table:
    """One system's rows for one split, which is what the functions below take."""
    chosen = pc.and_(pc.equal(held_out["system"], system), pc.equal(held_out["split"], split))
    return held_out.filter(chosen)


def confusion(rows: pa.Table) -> tuple[list[str], Ints]:
    """The labels, and how often each (row) was taken for each (column)."""
    from sklearn.metrics import confusion_matrix

    labels, numbers = numbered(
        pa.concat_arrays([as_strings(rows[side]) for side in ("label", "predicted")])
    )
    return labels, confusion_matrix(*numbers.reshape(2, -1), labels=np.arange(len(labels)))


def _graded(rows: pa.Table) -> tuple[pa.Table, Floats, Floats, Floats]:
    """The rows that have a probability; it; whether they are right; and their weights.

    Probabilities assume equal priors, so they are judged with each label weighing the same.
    """
    rows = rows.filter(rows["probability"].is_valid())
    label = numbered(rows["label"])[1]
    right = pc.equal(rows["label"], rows["predicted"]).to_numpy().astype(float)
    sizes = np.bincount(label)
    return rows, rows["probability"].to_numpy(), right, 1 / (sizes[label] * len(sizes))


def calibration_bins(rows: pa.Table) -> pa.Table:
    """For each tenth of probability: `documents`, their `share`, `probability` and `accuracy`."""
    _, probability, right, weights = _graded(rows)
    tenth = np.minimum(probability * _BINS, _BINS - 1).astype(int)
    filled, place = np.unique(tenth, return_inverse=True)
    share = np.bincount(place, weights)
    return pa.table(
        {
            "low": filled / _BINS,
            "high": (filled + 1) / _BINS,
            "documents": np.bincount(place),
            "share": share,
            "probability": np.bincount(place, weights * probability) / share,
            "accuracy": np.bincount(place, weights * right) / share,
        }
    )


def calibration_error(rows: pa.Table) -> float | None:
    """The mean gap between probability and accuracy; none for a system with no probabilities."""
    bins = calibration_bins(rows)
    gaps = np.abs(bins["probability"].to_numpy() - bins["accuracy"].to_numpy())
    return float(gaps @ bins["share"].to_numpy()) if len(bins) else None


def balanced_decisions(rows: pa.Table) -> tuple[float, float | None]:
    """The share decided and the share of those that are right, weighed as in `decision_curve`."""
    rows, _, right, weights = _graded(rows)
    weights = weights * rows["decided"].to_numpy()
    share = float(weights.sum())
    return share, float(weights @ right) / share if share else None


def decision_curve(rows: pa.Table) -> pa.Table:
    """For each `precision` that a user might ask for, the share `decided` and its `accuracy`."""
    rows, probability, right, weights = _graded(rows)
    eligible = pc.is_in(rows["reason"], pa.array(["", TOO_CLOSE])).to_numpy()
    precisions = np.array([*np.arange(20) / 20, 0.99])
    decided = eligible & (probability >= precisions[:, None])
    share, some = decided @ weights, decided.any(axis=1)
    return pa.table(
        {
            "precision": precisions[some],
            "documents": decided.sum(axis=1)[some],
            "decided": share[some],
            "accuracy": (decided @ (weights * right))[some] / share[some],
        }
    )
