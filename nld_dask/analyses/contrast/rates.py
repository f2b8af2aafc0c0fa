"""Rates, ratios and tests from a few features' counts by text, computed on the spot."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nld_dask.analyses.contrast.contrasts import contrasts_of, plain_usages, study_of
from nld_dask.base.names import OTHERS
from nld_dask.base.notes import Note
from nld_dask.base.planning import now
from nld_dask.stats.contrast import Contrast, Usage, rate_interval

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
    from scipy.stats import false_discovery_control

    texts = np.flatnonzero([value is not None for value in by])
    if not len(texts) or not counts:
        return Rates(RATES.empty_table(), [])
    documents = pa.table({"label": by, "unit": units, "words": words}).take(texts)
    columns = {name: [cells[text] for text in texts] for name, cells in allow_for.items()}
    study = study_of(documents, reference, columns, categorical)
    matrix = csr_array(np.array(list(counts.values()), float).T[texts])
    whole = now, [matrix], np.array([0, len(texts)]), study
    contrasts, rows = contrasts_of(*whole), []
    for (label, sides), allowed in zip(
        plain_usages(*whole).items(), study.covariates.allowed_for, strict=True
    ):
        low, high = 1000 * np.array(rate_interval(sides[0]))
        cells = usage_columns(*sides) | {"rate_low": low, "rate_high": high}
        if contrast := contrasts.get(label):
            used = np.flatnonzero(contrast.target.total + contrast.other.total)
            tested = ratio_columns(contrast.of(used)) | {"p_value": contrast.of(used).p_value()}
            for name, values in tested.items():
                cells[name] = np.full(len(counts), np.nan)
                cells[name][used] = values
        about = {"label": label, "against": reference or OTHERS}
        about |= {"allowed_for": ", ".join(allowed)} if allowed else {}
        arrays = {name: pa.array(values, from_pandas=True) for name, values in cells.items()}
        rows += [about | row for row in pa.table({"feature": list(counts), **arrays}).to_pylist()]
    tests = [row for row in rows if row.get("p_value") is not None]
    for row, q_value in zip(
        tests, false_discovery_control([row["p_value"] for row in tests]), strict=True
    ):
        row["q_value"] = q_value
    return Rates(pa.Table.from_pylist(rows, RATES), study.covariates.notes)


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
