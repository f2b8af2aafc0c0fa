"""Rates, ratios and tests from a few features' counts by text, on the spot or over bands."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nld_dask.analyses.contrast.contrasts import Study, contrasts_of, plain_usages, study_of
from nld_dask.analyses.contrast.trends import ONE_STEP, TrendStudy, scale_of, trend_study, trends_of
from nld_dask.base.arrays import Floats, Ints, Strings, as_strings
from nld_dask.base.names import OTHERS
from nld_dask.base.notes import Note
from nld_dask.base.planning import Call, Deferred, now
from nld_dask.stats.contrast import Contrast, Usage, q_values, rate_interval

Row = dict[str, Any]
RATIOS = ("ratio", "ratio_low", "ratio_high")
_USAGE = ("count", "users", "writers")
RATES = pa.schema(
    {
        **dict.fromkeys(("label", "against", "feature"), pa.string()),
        **dict.fromkeys(("rate", "rate_low", "rate_high", "reference_rate"), pa.float64()),
        **dict.fromkeys((*_USAGE, *(f"reference_{name}" for name in _USAGE)), pa.int64()),
        **dict.fromkeys((*RATIOS, "p_value", "q_value"), pa.float64()),
        "allowed_for": pa.string(),
    }
)


class Rates(NamedTuple):
    table: pa.Table
    """A row for each value and feature. The test's cells are empty where none can be made."""
    notes: list[Note]
    trend: pa.Table | None = None
    """Where the values are numbers or levels, a row for each feature with its trend."""


def compare_rates(
    counts: Mapping[str, ArrayLike],
    words: ArrayLike,
    units: Sequence[Any],
    by: Sequence[str | None],
    allow_for: Mapping[str, Sequence[str | None]] = {},
    *,
    categorical: Collection[str] = ("topic",),
    reference: str | None = None,
) -> Rates:
    """Compare each value of `by` with the others, or with `reference`, as `transfer.csv` does.

    Every array has an entry for each text. A unit is a writer. Texts with no value are left out.
    """
    texts = [text for text, value in enumerate(by) if value is not None]
    if not texts or not counts:
        return Rates(RATES.empty_table(), [])
    documents = pa.table({"label": by, "unit": units, "words": words}).take(texts)
    columns = {name: [cells[text] for text in texts] for name, cells in allow_for.items()}
    study = study_of(documents, reference, columns, categorical)
    matrix = csr_array(np.array(list(counts.values()), float).T[texts])
    features = as_strings(list(counts))
    table = rate_table(now, features, [matrix], np.array([0, len(texts)]), study)
    if (scale := scale_of([by[text] for text in texts])) is None:
        return Rates(table, study.covariates.notes)
    sloped = trend_study(scale.places, documents, columns, categorical)
    cells = trend_columns(trends_of(now, [matrix], sloped), sloped)
    trend = _with_q_values(_rows(None, ONE_STEP, sloped.allowed_for, features, cells))
    return Rates(table, study.covariates.notes, trend)


def rate_table(
    call: Call,
    features: Deferred[Strings],
    matrices: list[Deferred[csr_array]],
    bounds: Ints,
    study: Study,
) -> Deferred[pa.Table]:
    """The `RATES` of every label and feature, from the counts in some bands."""
    contrasts = contrasts_of(call, matrices, bounds, study)
    usages = plain_usages(call, matrices, bounds, study)
    against = OTHERS if study.reference is None else study.names[study.reference]
    parts = [
        call(_label_rows, label, against, allowed, features, *usages[label], contrasts.get(label))
        for label, allowed in zip(study.names, study.covariates.allowed_for, strict=True)
    ]
    return call(_with_q_values, *parts)


def _label_rows(
    label: str,
    against: str,
    allowed_for: Sequence[str],
    features: Strings,
    usage: Usage,
    other_usage: Usage,
    contrast: Contrast | None,
) -> list[Row]:
    low, high = 1000 * np.array(rate_interval(usage))
    cells = usage_columns(usage, other_usage) | {"rate_low": low, "rate_high": high}
    if contrast is not None:
        used = np.flatnonzero(contrast.target.total + contrast.other.total)
        tested = ratio_columns(contrast.of(used)) | {"p_value": contrast.of(used).p_value()}
        for name, values in tested.items():
            cells[name] = np.full(len(features), np.nan)
            cells[name][used] = values
    return _rows(label, against, allowed_for, features, cells)


def _rows(
    label: str | None, against: str, allowed_for: Sequence[str], features: Strings, cells: Row
) -> list[Row]:
    shared = {"label": label, "against": against, "allowed_for": ", ".join(allowed_for) or None}
    arrays = {name: pa.array(values, from_pandas=True) for name, values in cells.items()}
    return [shared | row for row in pa.table({"feature": features, **arrays}).to_pylist()]


def _with_q_values(*parts: list[Row]) -> pa.Table:
    rows = [row for part in parts for row in part]
    tested = [row for row in rows if row.get("p_value") is not None]
    p_values = np.array([row["p_value"] for row in tested])
    for row, q_value in zip(tested, q_values(p_values, p_values.copy()).tolist(), strict=True):
        row["q_value"] = q_value
    return pa.Table.from_pylist(rows, RATES)


def trend_columns(trends: Floats, study: TrendStudy) -> dict[str, Any]:
    """The cells that `trends_of` gives, by name."""
    *tests, uses, users = trends.T
    return dict(zip((*RATIOS, "p_value"), tests, strict=True)) | {
        "rate": 1000 * uses / study.words.sum(),
        "count": uses.round().astype(int),
        "users": users.astype(int),
        "writers": np.full(len(uses), study.writers.max() + 1),
    }


def ratio_columns(contrast: Contrast) -> dict[str, Any]:
    return dict(zip(RATIOS, (contrast.ratio(), *contrast.interval()), strict=True))


def usage_columns(usage: Usage, other_usage: Usage) -> dict[str, Any]:
    """Both sides' plain rates and counts. A side with no words has no rate."""
    columns = {}
    for prefix, side in (("", usage), ("reference_", other_usage)):
        columns[f"{prefix}rate"] = 1000 * side.total / (side.words or np.nan)
        columns[f"{prefix}count"] = side.total.round().astype(int)
        columns[f"{prefix}users"] = side.users
        columns[f"{prefix}writers"] = np.full(len(side.total), side.writers)
    return columns
