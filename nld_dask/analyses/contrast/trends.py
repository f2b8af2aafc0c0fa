"""The trend of each feature's rate over a number or a level, such as an examiner's mark.

It is a Poisson regression on that number and the covariates. The slope's variance is the largest
of Poisson's, the quasi-likelihood one and the sandwich over writers (Liang and Zeger 1986).
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from nld_dask.analyses.contrast.covariates import (
    LITTLE_EVIDENCE,
    MOST_CATEGORIES,
    Design,
    inseparable,
    numbers_of,
)
from nld_dask.analyses.contrast.regression import PoissonModel, blocks
from nld_dask.base.arrays import Floats, Ints, membership, numbered
from nld_dask.base.notes import Note
from nld_dask.base.planning import Call, Deferred, concatenated, reduced
from nld_dask.features.bands import stacked
from nld_dask.reading.typography import value_key
from nld_dask.reading.values import number_in
from nld_dask.stats.contrast import ALPHA

ONE_STEP = "one step lower"
"""What a trend's row is `against`."""
LEAST_WRITERS = 5
_CEFR = re.compile(r"([abc])(?:([12])(?:[-_. ]?(?:\d|i{1,3})| ?[-+])?)?")
_MOST_SHARES = 16


class Scale(NamedTuple):
    """The place of each text on an ordered scale, or NaN."""

    places: Floats
    names: dict[float, str]
    """What each place is called, if the scale is of levels."""


def scale_of(cells: Sequence[str | None], *, is_level: bool = False) -> Scale | None:
    """The cells as numbers or CEFR levels, if most are such. `B2+` and `B2.ii` count as B2.

    Bare letters may be anything, so they are levels only in a column of levels, or as A, B and C.
    """
    values = set(filter(None, cells))
    found = {value: match for value in values if (match := _CEFR.fullmatch(value_key(value)))}
    levels = {value: match[1] + match[2] for value, match in found.items() if match[2]}
    order = ["a1", "a2", "b1", "b2", "c1", "c2"]
    if not levels and (is_level or values - {"N"} == set("ABC")):
        levels, order = {value: match[1] for value, match in found.items()}, list("abc")
    place_of: Mapping[str, float | None] = {value: order.index(levels[value]) for value in levels}
    place_of = place_of or {value: number_in(value) for value in values}
    places = np.array([place_of.get(cell or "") for cell in cells], float)
    known = places[np.isfinite(places)]
    if len(np.unique(known)) < 2 or 2 * len(known) <= sum(map(bool, cells)):
        return None
    return Scale(places, {at: level.upper() for at, level in enumerate(order)} if levels else {})


class TrendStudy(NamedTuple):
    """The texts in which a trend is fitted. The arrays have an entry for each of `texts`."""

    texts: Ints
    design: Design
    """Its last column is the place on the scale, in standard deviations."""
    pattern: Ints
    writers: Ints
    words: Floats
    deviation: float
    """The places' standard deviation, in steps."""
    allowed_for: list[str]
    notes: list[Note]


def trend_study(
    places: Floats,
    documents: pa.Table,
    columns: Mapping[str, Sequence[str | None]],
    categorical: Collection[str],
) -> TrendStudy:
    """Plan a trend in documents with a `unit` and `words`, allowing for some columns.

    A column that leaves nothing of the scale is not allowed for. Texts outside a column's largest
    categories are left out, as they are between labels, and so are those with no place.
    """
    placed = texts = np.flatnonzero(np.isfinite(places))
    covariates, allowed_for, notes = np.ones((len(places), 1)), [], []
    for name, cells in columns.items():
        values, value = numbered([value_key(cell or "") for cell in cells])
        number = numbers_of(values, name not in categorical)[value]
        category = np.where(np.isfinite(number), len(values), value)
        sizes = np.bincount(category)
        largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_CATEGORIES)]
        wider = np.column_stack([covariates, category[:, None] == largest, _standard(number)])
        kept = texts[np.isin(category[texts], largest)]
        if _unexplained(places[kept], wider[kept]) < 1e-9:
            notes += inseparable(name, np.zeros(1, bool), [], "the scale")
        elif len(values) > 1:
            texts, covariates = kept, wider
            allowed_for.append(name)
    if _unexplained(places[texts], covariates[texts]) * len(texts) < LITTLE_EVIDENCE * len(placed):
        sentence = (
            "the columns that are allowed for leave under a quarter of the evidence on the trend "
            "(`transfer.ignore` leaves a column out)"
        )
        notes.append(Note("warning", "confounded", sentence, True))
    matrix = np.column_stack([covariates[texts], _standard(places[texts])])
    patterns, pattern = np.unique(
        matrix[:, np.ptp(matrix, axis=0) > 0], axis=0, return_inverse=True
    )
    words = np.maximum(documents["words"].to_numpy()[texts], 1).astype(float)
    cells_at = np.arange(len(patterns))
    design = Design(
        patterns, 0 * cells_at, cells_at, np.bincount(pattern, words).astype(float), None
    )
    writers, deviation = numbered(documents["unit"].take(texts))[1], places[texts].std()
    return TrendStudy(texts, design, pattern, writers, words, deviation, allowed_for, notes)


def _standard(numbers: Floats) -> Floats:
    """Numbers in standard deviations from their mean, with 0 for a blank."""
    known = numbers[np.isfinite(numbers)]
    return np.nan_to_num((numbers - known.mean()) / (known.std() or 1) if len(known) else numbers)


def _unexplained(places: Floats, covariates: Floats) -> float:
    """The share of the places' variance that the covariates leave."""
    if len(np.unique(places)) < 2:
        return 0
    places = _standard(places)
    return float(np.var(places - covariates @ np.linalg.lstsq(covariates, places)[0]))


def trends_of(
    call: Call, matrices: list[Deferred[csr_array]], study: TrendStudy
) -> Deferred[Floats]:
    """For each feature: the factor for one step, its interval, its p-value, its uses and its users.

    A writer's texts may lie in any band, so each call takes all the texts and a share of features.
    """
    shares, parts = min(len(matrices), _MOST_SHARES), []
    for share in range(shares):
        columns = [call(_share, matrix, share, shares) for matrix in matrices]
        parts.append(call(_trends, reduced(call, stacked, columns), study))
    return reduced(call, concatenated, parts)


def _share(matrix: csr_array, share: int, shares: int) -> csr_array:
    return matrix[:, matrix.shape[1] * share // shares : matrix.shape[1] * (share + 1) // shares]


def _trends(matrix: csr_array, study: TrendStudy) -> Floats:
    counts, model = matrix[study.texts].tocsc().astype(float), PoissonModel(study.design)
    results = np.full((counts.shape[1], 6), np.nan)
    results[:, 4] = counts.sum(axis=0)
    results[:, 5] = (membership(study.writers) @ counts > 0).sum(axis=0)
    used = np.flatnonzero(results[:, 4] * (study.writers.max() + 1 >= LEAST_WRITERS))
    for block in blocks(len(used), len(study.texts) + study.design.patterns.shape[1] ** 2):
        features = used[block]
        results[features, :4] = _test(
            counts[:, features].toarray(), results[features, 5], model, study
        )
    return results


def _test(counts: Floats, users: Floats, model: PoissonModel, study: TrendStudy) -> Floats:
    """Wald's test of the slope. `counts` has a row for each text and a column for each feature."""
    from scipy.special import stdtr, stdtrit

    patterns, total, by_writer = (
        study.design.patterns,
        counts.sum(axis=0),
        membership(study.writers),
    )
    sums = (membership(study.pattern) @ counts).T @ patterns
    effects, state = model.maximise(total[:, None], sums)
    factors = np.exp(patterns @ effects.T) * total / state.exposures[:, 0]
    expected = study.words[:, None] * factors[study.pattern]
    residuals = counts - expected
    # How far one more use in a text would move the slope.
    row = np.linalg.solve(state.information, np.eye(patterns.shape[1])[-1])
    influence = (patterns @ row.T - (state.means[..., 0] * row).sum(axis=1))[study.pattern]
    poisson = row[:, -1]
    information = by_writer @ (influence**2 * expected)
    leverage = (information / information.sum(axis=0).clip(1e-300)).clip(1e-12, 0.9)
    sandwich = (((by_writer @ (influence * residuals)) / (1 - leverage)) ** 2).sum(axis=0)
    # Fitting the covariates shrinks the residuals, and costs degrees of freedom.
    freedom = max(1 - model.rank / len(counts), 1e-6)
    dispersion = (residuals**2).sum(axis=0) / total
    variance = np.maximum(poisson, np.maximum(poisson * dispersion, sandwich) / freedom)
    degrees = (freedom * np.minimum(1 / (leverage**2).sum(axis=0), users - 1)).clip(1)
    slope, error = effects[:, -1] / study.deviation, np.sqrt(variance) / study.deviation
    reach = error * -stdtrit(degrees, ALPHA / 2)
    with np.errstate(over="ignore"):
        ratios = np.exp([slope, slope - reach, slope + reach])
    return np.column_stack([*ratios, 2 * stdtr(degrees, -abs(slope) / error)])
