"""The features that each label over-uses and under-uses, after Swanson and Charniak (2013).

Each feature's rate in a label is tested against its rate elsewhere, allowing for level, topic and
the variation between writers. Features are ranked by that test, and one that mostly repeats a
better one is dropped.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveInt
from scipy.sparse import csc_array, csr_array

from nld_dask.analyses.contrast.contrasts import Study, contrasts_of, plain_usages
from nld_dask.analyses.contrast.rates import RATIOS, ratio_columns, trend_columns, usage_columns
from nld_dask.analyses.contrast.trends import ONE_STEP, TrendStudy, trends_of
from nld_dask.base.arrays import Flags, Floats, Ints, Strings, as_strings, indices_in, membership
from nld_dask.base.names import OTHERS
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.base.settings import Option, Settings
from nld_dask.features.bands import BandSource, bounds_of, by_document, stacked
from nld_dask.features.frequencies import common_features
from nld_dask.reading.options import Values
from nld_dask.stats.contrast import ALPHA, Contrast, Usage, q_values
from nld_dask.stats.repeats import without_repeats

POOLED = ""
"""The label of documents that count among the others, and get no rows of their own."""
TRANSFER = pa.schema(
    {
        **dict.fromkeys(("label", "against", "direction"), pa.string()),
        "rank": pa.int64(),
        "feature": pa.string(),
        **dict.fromkeys(("rate", "reference_rate", *RATIOS), pa.float64()),
        **dict.fromkeys(("count", "reference_count"), pa.int64()),
        **dict.fromkeys(("users", "writers", "reference_users", "reference_writers"), pa.int64()),
        **dict.fromkeys(("relevance", "p_value", "q_value"), pa.float64()),
        "significant": pa.bool_(),
        "similar": pa.int64(),
        "allowed_for": pa.string(),
    }
)
_REPLICATION = pa.schema(
    {"replication": pa.string(), **{f"test_{name}": pa.float64() for name in RATIOS}}
)
_CANDIDATES_A_ROW, _ALL_ROWS = 10, 10**9
_MOST_DOCUMENTS_CORRELATED = 4000


class Transfer(Settings):
    """A job's `[transfer]` table."""

    reference: Annotated[
        str | None,
        Option("Compare each label with this one, and not with all the rest.", "LABEL", "against"),
    ] = None
    allow_for: Annotated[
        Values,
        Option("Columns to allow for, besides level and topic, in testing what marks a label."),
    ] = ()
    ignore: Annotated[Values, Option("Columns not to allow for, such as level or topic.")] = ()
    categorical: Annotated[
        Values, Option("Columns whose numbers or levels are only names, and so are no trend.")
    ] = ()
    top: PositiveInt = Field(
        25, description="The most rows for each label, family and direction, but in a catalogue."
    )
    min_writers: PositiveInt = Field(
        5, description="The fewest units that must use a feature, other than a query, to test it."
    )
    false_discovery_rate: float = Field(
        0.05, gt=0, lt=1, description="The highest `q_value` that is `significant`."
    )
    redundancy: float = Field(
        0.7, gt=0, le=1, description="The correlation above which a feature repeats a better one."
    )


class _Correlated(NamedTuple):
    """The documents over which features are correlated: all, or evenly spaced ones."""

    matrix: csc_array
    labels: Ints
    words: Floats


class _Tests(NamedTuple):
    features: Ints
    ratios: Floats
    p_values: Floats
    columns: Callable[[Ints], dict[str, Any]]
    """Gives the other cells of some of the tests, which cost more."""


class _Findings(NamedTuple):
    """One label's rows, and the p-value of every feature that was tested for it."""

    rows: list[dict[str, Any]]
    p_values: Floats


def transfer_tables(
    call: Call,
    family: str,
    bands: Sequence[BandSource],
    study: Study,
    settings: Transfer,
    rated: Sequence[str] = (),
    left_out: str | None = None,
    is_catalogue: bool = False,
) -> tuple[Deferred[pa.Table], Deferred[pa.Table]]:
    """Two tables from some bands. Features that match the expression `left_out` are not tested.

    The first has the schema `TRANSFER`, which outputs.toml describes. A label has no rows
    unless it and the other side have two writers each. A catalogue's features are looked up by
    name, so every significant one has a row, however it ranks and whatever it resembles.

    The second has each `feature` found for one of the labels `rated`, and its `rates` in them all.
    """
    features, matrices = _counted(call, family, bands, settings, left_out)
    bounds = bounds_of(bands)
    contrasts = contrasts_of(call, matrices, bounds, study)
    usages = plain_usages(call, matrices, bounds, study)
    correlated = _spaced(call, matrices, bounds, study.labels, study.words)
    allowed_for = dict(zip(study.names, study.covariates.allowed_for, strict=True))
    shared = features, correlated, for_catalogue(settings) if is_catalogue else settings
    findings = [
        call(_findings, name, allowed_for[name], contrast, *usages[name], *shared)
        for name, contrast in contrasts.items()
        if name != POOLED
    ]
    table = call(_listed, findings, settings)
    found = call(features_found, table, rated)
    rates = [call(_rates, usages[name][0], features, found) for name in rated]
    return table, call(_rate_table, found, rates)


def trend_table(
    call: Call,
    family: str,
    bands: Sequence[BandSource],
    study: TrendStudy,
    settings: Transfer,
    column: str,
    left_out: str | None = None,
) -> Deferred[pa.Table]:
    """The features that rise (`over`) and fall (`under`) with a column, as a `TRANSFER` table."""
    features, matrices = _counted(call, family, bands, settings, left_out)
    bounds = bounds_of(bands)
    words = np.ones(bounds[-1])
    words[study.texts] = study.words
    correlated = _spaced(call, matrices, bounds, np.zeros(len(words), int), words)
    trends = trends_of(call, matrices, study)
    findings = call(_trend_findings, column, study, trends, features, correlated, settings)
    return call(_listed, [findings], settings)


def for_catalogue(settings: Transfer) -> Transfer:
    """The settings with which every feature gets a row, whatever it resembles."""
    return settings.model_copy(update={"redundancy": 1, "top": _ALL_ROWS})


def replicated(
    call: Call,
    table: Deferred[pa.Table],
    family: str,
    bands: Sequence[BandSource],
    test: Study | None,
) -> Deferred[pa.Table]:
    """The findings, with the result of each in a second corpus. With none, all are untested."""
    results = []
    if test is not None:
        features = call(features_found, table, test.names)
        matrices = [call(by_document, band, family, features) for band in bands]
        contrasts = contrasts_of(call, matrices, bounds_of(bands), test)
        results = [
            call(_retested, table, name, contrast, features) for name, contrast in contrasts.items()
        ]
    return call(_with_replication, table, results)


def with_columns(
    table: pa.Table,
    schema: pa.Schema,
    parts: Sequence[Mapping[int, Mapping[str, Any]]],
    default: Mapping[str, Any] = {},
) -> pa.Table:
    """The table with more columns, given their cells in some of its rows."""
    cells = {row: values for part in parts for row, values in part.items()}
    added = pa.Table.from_pylist([cells.get(row, default) for row in range(len(table))], schema)
    return pa.table([*table.columns, *added.columns], [*table.column_names, *schema.names])


def features_found(table: pa.Table, labels: Sequence[str] | None = None) -> Strings:
    rows = table if labels is None else table.filter(pc.is_in(table["label"], as_strings(labels)))
    return as_strings(pc.unique(rows["feature"]))


def transfer_csv(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    """Rows with their `family` and `reading`, in six digits, which no order of sums can change."""
    rounded = [
        {
            key: float(f"{cell:.6g}") if isinstance(cell, float) else cell
            for key, cell in row.items()
        }
        for row in rows
    ]
    # Later columns follow those of the first release, which a script may take by position.
    fields = [field for field in schema if field.name != "excerpt"]
    place = schema.names.index("similar") + 1
    fields[place:place] = [pa.field(name, pa.string()) for name in ("family", "reading")]
    return pa.Table.from_pylist(rounded, pa.schema(fields))


def _counted(
    call: Call, family: str, bands: Sequence[BandSource], settings: Transfer, left_out: str | None
) -> tuple[Deferred[Strings], list[Deferred[csr_array]]]:
    features = call(_without, common_features(call, family, bands, settings.min_writers), left_out)
    return features, [call(by_document, band, family, features) for band in bands]


def _spaced(
    call: Call, matrices: list[Deferred[csr_array]], bounds: Ints, labels: Ints, words: Floats
) -> Deferred[_Correlated]:
    step = -(-len(labels) // _MOST_DOCUMENTS_CORRELATED)
    spaced = [
        call(_every, step, matrix, -first % step)
        for matrix, first in zip(matrices, bounds[:-1], strict=True)
    ]
    return call(_correlated, reduced(call, stacked, spaced), labels[::step], words[::step])


def _without(features: Strings, pattern: str | None) -> Strings:
    if pattern is None:
        return features
    return features.filter(pc.invert(pc.match_substring_regex(features, pattern)))


def _every(step: int, matrix: csr_array, first: int) -> csr_array:
    return matrix[first::step]


def _correlated(matrix: csr_array, labels: Ints, words: Floats) -> _Correlated:
    return _Correlated(matrix.tocsc(), np.unique(labels, return_inverse=True)[1], words)


def _findings(
    label: str,
    allowed_for: Sequence[str],
    contrast: Contrast,
    usage: Usage,
    other_usage: Usage,
    features: Strings,
    correlated: _Correlated,
    settings: Transfer,
) -> _Findings:
    tested = np.flatnonzero(contrast.target.users + contrast.other.users >= settings.min_writers)
    contrast = contrast.of(tested)

    def columns(chosen: Ints) -> dict[str, Any]:
        sides = usage.of(tested[chosen]), other_usage.of(tested[chosen])
        return ratio_columns(contrast.of(chosen)) | usage_columns(*sides)

    against = settings.reference or OTHERS
    shared = {"label": label, "against": against, "allowed_for": ", ".join(allowed_for) or None}
    tests = _Tests(tested, contrast.ratio(), contrast.p_value(), columns)
    return _best(tests, shared, features, correlated, settings)


def _trend_findings(
    column: str,
    study: TrendStudy,
    trends: Floats,
    features: Strings,
    correlated: _Correlated,
    settings: Transfer,
) -> _Findings:
    every = trend_columns(trends, study)
    tested = np.flatnonzero((every["users"] >= settings.min_writers) & np.isfinite(every["ratio"]))

    def columns(chosen: Ints) -> dict[str, Any]:
        return {name: values[tested[chosen]] for name, values in every.items()}

    allowed_for = ", ".join(study.allowed_for) or None
    shared = {"label": column, "against": ONE_STEP, "allowed_for": allowed_for}
    tests = _Tests(tested, every["ratio"][tested], every["p_value"][tested], columns)
    return _best(tests, shared, features, correlated, settings)


def _best(
    tests: _Tests,
    shared: dict[str, Any],
    features: Strings,
    correlated: _Correlated,
    settings: Transfer,
) -> _Findings:
    """The best rows in each direction. Only a catalogue lists a ratio of exactly 1."""
    from scipy.special import ndtri

    (tested, ratios, p_values, columns_of), rows = tests, []
    # Features differ in degrees of freedom, so each gets the χ² that has its p-value.
    relevance = ndtri(p_values.clip(1e-300) / 2) ** 2
    is_under = ratios < 1 - 1e-9
    is_over = ~is_under if settings.top == _ALL_ROWS else ratios > 1 + 1e-9
    for direction, chosen in (("over", is_over), ("under", is_under)):
        ranked = _ranked(features, tested, relevance, chosen, settings.top)
        kept = _without_redundant(_correlations(correlated, tested[ranked]), settings)
        best = ranked[list(kept)]
        columns = columns_of(best) | {
            "rank": np.arange(1, len(best) + 1),
            "feature": features.take(tested[best]),
            "relevance": relevance[best],
            "p_value": p_values[best],
            "similar": list(kept.values()),
        }
        rows += [shared | {"direction": direction} | row for row in pa.table(columns).to_pylist()]
    return _Findings(rows, p_values)


def _listed(findings: list[_Findings], settings: Transfer) -> pa.Table:
    """The top rows and the significant ones, with their q-values."""
    rows = [row for found in findings for row in found.rows]
    tested = np.concatenate([np.zeros(0), *(found.p_values for found in findings)])
    rates = q_values(np.array([row["p_value"] for row in rows]), tested)
    for row, q_value in zip(rows, rates.tolist(), strict=True):
        # However lenient the rate, a row whose interval includes 1 is no finding.
        is_found = q_value <= settings.false_discovery_rate and row["p_value"] < ALPHA
        row.update(q_value=q_value, significant=is_found)
    listed = [row for row in rows if row["significant"] or row["rank"] <= settings.top]
    return pa.Table.from_pylist(listed, TRANSFER)


def _rates(usage: Usage, features: Strings, wanted: Strings) -> Floats:
    rates: Floats = 1000 * usage.total[indices_in(wanted, features)] / usage.words
    return rates


def _rate_table(found: Strings, rates: list[Floats]) -> pa.Table:
    return pa.table({"feature": found, "rates": np.transpose(rates).tolist()})


def _retested(
    table: pa.Table, label: str, contrast: Contrast, features: Strings
) -> dict[int, dict[str, Any]]:
    """The result for each of a label's rows whose feature occurs in the test."""
    rows = np.flatnonzero(pc.equal(table["label"], label).to_numpy())
    columns = indices_in(as_strings(table["feature"]).take(rows), features)
    occurs = (contrast.target.total + contrast.other.total)[columns] > 0
    contrast, results = contrast.of(columns[occurs]), {}
    ratios = np.column_stack([contrast.ratio(), *contrast.interval()]).tolist()
    for row, (ratio, low, high) in zip(rows[occurs].tolist(), ratios, strict=True):
        agrees = (low > 1) == (table["direction"][row].as_py() == "over")
        verdict = "unclear" if low <= 1 <= high else "holds" if agrees else "reversed"
        results[row] = dict(zip(_REPLICATION.names, (verdict, ratio, low, high), strict=True))
    return results


def _with_replication(table: pa.Table, results: list[dict[int, dict[str, Any]]]) -> pa.Table:
    return with_columns(table, _REPLICATION, results, {"replication": "untested"})


def _ranked(features: Strings, tested: Ints, relevance: Floats, chosen: Flags, top: int) -> Ints:
    """The most relevant of the chosen. Of equals, the shortest name comes first."""
    places = np.flatnonzero(chosen)
    relevance = relevance[places].round(6)
    limit = top * _CANDIDATES_A_ROW
    near = relevance >= np.sort(relevance)[-limit:].min(initial=np.inf)
    names = features.take(tested[places[near]]).to_pylist()
    keys = zip(-relevance[near], map(len, names), names, places[near], strict=True)
    return np.array([key[-1] for key in sorted(keys)[:limit]], np.int64)


def _correlations(documents: _Correlated, features: Ints) -> Floats:
    """The features' correlations over documents, once length and label are allowed for."""
    matrix, labels, words = documents
    values = matrix[:, features].toarray("C")
    shares = (words / np.bincount(labels, words)[labels]).astype(np.float32)
    values -= shares[:, None] * (membership(labels) @ values)[labels]
    values /= np.sqrt(words, dtype=np.float32)[:, None]
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-9)
    correlations: Floats = values.T @ values
    return correlations


def _without_redundant(correlations: Floats, settings: Transfer) -> dict[int, int]:
    """The candidates to keep, each with the number of later ones that it stands for."""
    is_redundant = np.minimum(correlations, 1) > settings.redundancy
    kept = list(islice(without_repeats(range(len(correlations)), is_redundant.item), settings.top))
    twins = np.tril(is_redundant, -1)[:, kept]
    return dict(zip(kept, (twins & (twins.cumsum(axis=1) == 1)).sum(axis=0).tolist(), strict=True))
