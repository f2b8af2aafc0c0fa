"""The tables of a verification."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.answers import Answers
from nld_dask.analyses.verify.case import (
    KNOWN,
    QUESTIONED,
    ROLES,
    SIDE_NAMES,
    SIDES,
    Case,
    Listings,
)
from nld_dask.analyses.verify.evidence import RatioEvidence
from nld_dask.analyses.verify.exhibits import cleaned_table, exhibit_table
from nld_dask.analyses.verify.guard import UNUSUAL_TYPICALITY
from nld_dask.analyses.verify.inquiry import Inquiry
from nld_dask.analyses.verify.ratios import (
    RatioCalibration,
    c_at_1,
    cautious_end,
    in_words,
    validate,
)
from nld_dask.analyses.verify.samples import Method
from nld_dask.base.arrays import Floats, as_column, numbers_in
from nld_dask.engine.storage.exports import in_counting_order
from nld_dask.reading import rejections_to_table

_FEATURES_A_SIDE = 100

VERDICTS = pa.schema(
    {"id": pa.string(), "label": pa.string(), "log10_lr": pa.float64()}
    | {"reason": pa.string(), "support": pa.string(), "bounded": pa.bool_(), "score": pa.float64()}
    | dict.fromkeys(("questioned_words", "known_words"), pa.int64())
    | dict.fromkeys(("questioned_typicality", "known_typicality"), pa.float64())
    | {"validation": pa.int64()}
    | dict.fromkeys(("cllr", "equal_error_rate", "log10_lr_low", "log10_lr_high"), pa.float64())
    | dict.fromkeys(("caution", "questioned_genre", "known_genre"), pa.string())
)
_OF_KNOWN_TEXTS = [*VERDICTS.names[:4], "questioned_words", "known_words", "questioned_typicality"]
EVIDENCE = pa.schema(
    dict.fromkeys(("id", "label", "family", "feature", "reading"), pa.string())
    | {"contribution": pa.float64()}
    | dict.fromkeys(
        ("known_count", "questioned_count", "reference_count", "reference_writers"), pa.int64()
    )
)


def tables_of(
    inquiry: Inquiry,
    listings: Listings,
    rows: Sequence[Mapping[str, Any]],
    calibrations: Sequence[RatioCalibration],
    evidence: Mapping[int, RatioEvidence],
) -> dict[str, pa.Table]:
    """All the tables by their names, given the `rows` of the verdicts."""
    verdicts, scores = in_counting_order(pa.Table.from_pylist(rows, VERDICTS)), {}
    if listings.truth:
        truths = [listings.truth.get(label) for label in verdicts["label"].to_pylist()]
        verdicts = verdicts.append_column("same_writer", pa.array(truths, pa.bool_()))
        if {True, False} <= set(truths):
            scores["scores"] = _pan_scores(verdicts.filter(verdicts["same_writer"].is_valid()))
    return scores | {
        "verdicts": verdicts,
        "validation": _validation_table(calibrations),
        "trials": _trial_table(calibrations),
        "evidence": _evidence_table(rows, evidence, inquiry.method),
        "known-texts": _known_text_table(inquiry.case, inquiry.checks),
        "exhibits": exhibit_table(inquiry, listings),
        "cleaned": cleaned_table(inquiry),
        "rejected": rejections_to_table(list(chain(*inquiry.case.rejections))),
    }


def verdict_rows(case: Case, answers: Answers) -> list[dict[str, Any]]:
    """A row for each of the case's pairs, and then for each question that lacks a text."""
    ids, suspects = map(list, case.members)
    rows = [
        {"id": ids[question], "label": suspects[suspect], **row}
        for (question, suspect), row in zip(case.pairs.tolist(), _rows_of(answers), strict=True)
    ]
    return rows + case.unanswerable


def _known_text_table(case: Case, checks: Answers) -> pa.Table:
    """Each known text that was questioned against its suspect's others, the lowest first."""
    ids = case.texts[KNOWN]["id"].to_pylist()
    suspect = {ids[row]: name for name, rows in case.members[KNOWN].items() for row in rows}
    rows = [
        {"id": text.id, "label": suspect[text.id], **row}
        for [text], row in zip(checks.sides[QUESTIONED], _rows_of(checks), strict=True)
    ]
    return pa.Table.from_pylist(rows, VERDICTS).select(_OF_KNOWN_TEXTS).sort_by("log10_lr")


def _rows_of(answers: Answers) -> Iterator[dict[str, Any]]:
    words = [answers.words(side).tolist() for side in SIDES]
    genres = [answers.genres(side) for side in SIDES]
    numbers = np.column_stack([answers.ratios, answers.lows, answers.highs, answers.scores])
    typicality = (answers.typicality.round(2) + 0).tolist()
    for at, (ratio, low, high, score) in enumerate((numbers.round(3) + 0).tolist()):
        row: dict[str, Any] = {"reason": answers.reasons[at]}
        number = int(answers.calibration[at])
        for side in SIDES:
            row[f"{ROLES[side]}_words"] = words[side][at] or None
            row[f"{ROLES[side]}_genre"] = genres[side][at] or None
            row[f"{ROLES[side]}_typicality"] = typicality[at][side] if number >= 0 else None
        if row["reason"] is None:
            found = answers.calibrations[number]
            row |= {"log10_lr": ratio, "log10_lr_low": low, "log10_lr_high": high, "score": score}
            row |= {"support": in_words(cautious_end(low, high)), "validation": number + 1}
            row |= {"caution": _caution(typicality[at]), "cllr": round(found.validation.cllr, 3)}
            row["equal_error_rate"] = round(found.validation.equal_error_rate, 3)
            row["bounded"] = bool(abs(answers.ratios[at]) == found.curve.bound)
        yield row


def _caution(typicality: list[float]) -> str | None:
    name = SIDE_NAMES[typicality.index(min(typicality))]
    caution = f"{name} is unusual for the reference, as a disguised one would be, "
    caution += "so the trials may not hold for it"
    return caution if min(typicality) < UNUSUAL_TYPICALITY else None


def _rounded(values: Mapping[str, float], decimals: int) -> dict[str, float]:
    return {name: round(value, decimals) + 0 for name, value in values.items()}


def _validation_table(calibrations: Sequence[RatioCalibration]) -> pa.Table:
    rows = [
        {"validation": number, "writers": found.writers}
        | {"known_words": found.known_words, "questioned_words": found.questioned_words}
        | _rounded(found.validation._asdict(), 4)
        | _rounded(found.curve._asdict(), 6)
        | {"known_genre": found.genres.known, "questioned_genre": found.genres.questioned}
        for number, found in enumerate(calibrations, start=1)
    ]
    return pa.Table.from_pylist(rows) if rows else pa.table({"validation": as_column(np.zeros(0))})


def _trial_table(calibrations: Sequence[RatioCalibration]) -> pa.Table:
    """Each of the reference's trials, with its ratio by a curve fitted without its writers."""
    sizes = [len(calibration.same) for calibration in calibrations]
    same = np.concatenate([np.zeros(0, bool), *(calibration.same for calibration in calibrations)])
    ratios = np.concatenate([np.zeros(0), *(calibration.ratios for calibration in calibrations)])
    numbers = np.repeat(np.arange(1, len(sizes) + 1), sizes)
    columns = {"validation": numbers, "same_writer": same, "log10_lr": ratios.round(3)}
    return pa.table({name: as_column(column) for name, column in columns.items()})


def _evidence_table(
    verdicts: Sequence[Mapping[str, Any]], evidence: Mapping[int, RatioEvidence], method: Method
) -> pa.Table:
    """Each pair's strongest features, and rows for the rest, so that they sum to its ratio."""
    families, rows = method.families, []
    for pair, (features, baseline, *_) in evidence.items():
        parts, verdict = numbers_in(features["contribution"]), verdicts[pair]
        order = np.argsort(-parts, kind="stable")
        ends = np.r_[order[:_FEATURES_A_SIDE], order[_FEATURES_A_SIDE:][-_FEATURES_A_SIDE:]]
        listed = features.take(as_column(ends)).to_pylist()
        for row in listed:
            row["reading"] = families[row["family"]].describe(row["feature"])
            row["feature"] = families[row["family"]].written(row["feature"])
        rest = {
            "all other features": parts.sum() - parts[ends].sum(),
            "the baseline": baseline,
            "the bound": (verdict["log10_lr"] - baseline - parts.sum()) * verdict["bounded"],
        }
        listed += [
            {"reading": name, "contribution": value} for name, value in rest.items() if value
        ]
        for row in listed:
            row |= {"id": verdict["id"], "label": verdict["label"]}
            rows.append(row | {"contribution": round(float(row["contribution"]), 6)})
    return pa.Table.from_pylist(rows, EVIDENCE)


def _ratios_or_zero(verdicts: pa.Table) -> Floats:
    return np.array([ratio or 0.0 for ratio in verdicts["log10_lr"].to_pylist()])


def pan_answers(verdicts: pa.Table) -> bytes:
    """PAN's evaluators want a number from 0 to 1 for each problem, and 0.5 for no answer."""
    scores = 1 / (1 + 10 ** -_ratios_or_zero(verdicts))
    problems = zip(verdicts["label"].to_pylist(), scores.tolist(), strict=True)
    return "".join(f"{problem} {score:.5f}\n" for problem, score in problems).encode()


def _pan_scores(scored: pa.Table) -> pa.Table:
    """A problem that was refused counts as a ratio of 1."""
    same, ratios = np.array(scored["same_writer"].to_pylist(), bool), _ratios_or_zero(scored)
    validation, accuracy = validate(ratios, same), c_at_1(ratios, same)
    row = {"problems": len(scored), "refused": scored["log10_lr"].null_count}
    row |= validation._asdict() | {"c_at_1": accuracy, "pan_score": validation.auc * accuracy}
    return pa.Table.from_pylist([_rounded(row, 4)])
