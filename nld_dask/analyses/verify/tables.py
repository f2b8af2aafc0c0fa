"""The tables of a verification."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.answers import QUESTIONED, SIDE_NAMES, SIDES, Answers
from nld_dask.analyses.verify.case import ROLES, Case
from nld_dask.analyses.verify.evidence import RatioEvidence
from nld_dask.analyses.verify.guard import UNUSUAL_TYPICALITY
from nld_dask.analyses.verify.inquiry import Inquiry
from nld_dask.analyses.verify.ratios import (
    RatioCalibration,
    c_at_1,
    cautious_end,
    in_words,
    validate,
)
from nld_dask.analyses.verify.scoring import Method
from nld_dask.base.arrays import Floats, as_column, numbers_in

_FEATURES_A_SIDE = 100

VERDICTS = pa.schema(
    {
        "id": pa.string(),
        "label": pa.string(),
        "log10_lr": pa.float64(),
        "reason": pa.string(),
        "support": pa.string(),
        "bounded": pa.bool_(),
        "score": pa.float64(),
        "questioned_words": pa.int64(),
        "known_words": pa.int64(),
        "questioned_typicality": pa.float64(),
        "known_typicality": pa.float64(),
        "validation": pa.int64(),
        "cllr": pa.float64(),
        "equal_error_rate": pa.float64(),
        "log10_lr_low": pa.float64(),
        "log10_lr_high": pa.float64(),
        "caution": pa.string(),
        "questioned_genre": pa.string(),
        "known_genre": pa.string(),
    }
)
KNOWN_TEXTS = pa.schema(
    VERDICTS.field(name)
    for name in (
        "id",
        "label",
        "log10_lr",
        "reason",
        "questioned_words",
        "known_words",
        "questioned_typicality",
    )
)
EVIDENCE = pa.schema(
    dict.fromkeys(("id", "label", "family", "feature", "reading"), pa.string())
    | {"contribution": pa.float64()}
    | dict.fromkeys(
        ("known_count", "questioned_count", "reference_count", "reference_writers"), pa.int64()
    )
)


def verdict_rows(case: Case, answers: Answers) -> list[dict[str, Any]]:
    """A row for each of the case's pairs, and then for each question that lacks a text."""
    ids, suspects = list(case.questions), list(case.suspects)
    rows = [
        {"id": ids[question], "label": suspects[suspect], **row}
        for (question, suspect), row in zip(case.pairs.tolist(), _rows_of(answers), strict=True)
    ]
    names = "id", "label", "reason"
    return rows + [dict(zip(names, row, strict=True)) for row in case.unanswerable]


def known_text_table(inquiry: Inquiry) -> pa.Table:
    """Each known text that was questioned against its suspect's others, the lowest first."""
    ids = inquiry.case.known["id"].to_pylist()
    suspect = {ids[row]: name for name, rows in inquiry.case.suspects.items() for row in rows}
    rows = [
        {"id": text.id, "label": suspect[text.id], **row}
        for [text], row in zip(
            inquiry.checks.sides[QUESTIONED], _rows_of(inquiry.checks), strict=True
        )
    ]
    return pa.Table.from_pylist(rows, KNOWN_TEXTS).sort_by("log10_lr")


def _rows_of(answers: Answers) -> Iterator[dict[str, Any]]:
    words, genres = (
        [answers.words(side).tolist() for side in SIDES],
        [answers.genres(side) for side in SIDES],
    )
    numbers = (
        np.column_stack([answers.ratios, answers.lows, answers.highs, answers.scores]).round(3) + 0
    )
    typicality = (answers.typicality.round(2) + 0).tolist()
    for at, (ratio, low, high, score) in enumerate(numbers.tolist()):
        row: dict[str, Any] = {"reason": answers.reasons[at]}
        number = int(answers.calibration[at])
        for side in SIDES:
            row[f"{ROLES[side]}_words"], row[f"{ROLES[side]}_genre"] = (
                words[side][at] or None,
                genres[side][at] or None,
            )
            row[f"{ROLES[side]}_typicality"] = typicality[at][side] if number >= 0 else None
        if row["reason"] is None:
            calibration = answers.calibrations[number]
            cllr, errors = _rounded(
                [calibration.validation.cllr, calibration.validation.equal_error_rate]
            )
            row |= {"log10_lr": ratio, "log10_lr_low": low, "log10_lr_high": high, "score": score}
            row |= {
                "support": in_words(cautious_end(low, high)),
                "caution": _caution(*typicality[at]),
            }
            row |= {"bounded": bool(abs(answers.ratios[at]) == calibration.curve.bound)}
            row |= {"validation": number + 1, "cllr": cllr, "equal_error_rate": errors}
        yield row


def _caution(*typicality: float) -> str | None:
    name = SIDE_NAMES[int(np.argmin(typicality))]
    caution = f"{name} is unusual for the reference, as a disguised one would be, "
    caution += "so the trials may not hold for it"
    return caution if min(typicality) < UNUSUAL_TYPICALITY else None


def _rounded(values: Sequence[float], decimals: int = 3) -> list[float]:
    return [round(value, decimals) + 0 for value in values]


def validation_table(calibrations: Sequence[RatioCalibration]) -> pa.Table:
    rows = [
        {"validation": number, "writers": found.writers}
        | {"known_words": found.known_words, "questioned_words": found.questioned_words}
        | dict(zip(found.validation._fields, _rounded(found.validation, 4), strict=True))
        | dict(zip(found.curve._fields, _rounded(found.curve, 6), strict=True))
        | {"known_genre": found.genres.known, "questioned_genre": found.genres.questioned}
        for number, found in enumerate(calibrations, start=1)
    ]
    return pa.Table.from_pylist(rows) if rows else pa.table({"validation": as_column(np.zeros(0))})


def trial_table(calibrations: Sequence[RatioCalibration]) -> pa.Table:
    """Each of the reference's trials, with its ratio by a curve fitted without its writers."""
    sizes = [len(calibration.same) for calibration in calibrations]
    same = np.concatenate([np.zeros(0, bool), *(calibration.same for calibration in calibrations)])
    ratios = np.concatenate([np.zeros(0), *(calibration.ratios for calibration in calibrations)])
    numbers = np.repeat(np.arange(1, len(sizes) + 1), sizes)
    columns = {"validation": numbers, "same_writer": same, "log10_lr": ratios.round(3)}
    return pa.table({name: as_column(column) for name, column in columns.items()})


def evidence_table(
    verdicts: Sequence[Mapping[str, Any]], evidence: Mapping[int, RatioEvidence], method: Method
) -> pa.Table:
    """Each pair's strongest features, and rows for the rest, so that they sum to its ratio."""
    families, rows = method.named_families, []
    for pair, (features, baseline, *_) in evidence.items():
        parts, verdict = numbers_in(features["contribution"]), verdicts[pair]
        order = np.argsort(-parts, kind="stable")
        ends = np.r_[order[:_FEATURES_A_SIDE], order[_FEATURES_A_SIDE:][-_FEATURES_A_SIDE:]]
        listed = features.take(as_column(ends)).to_pylist()
        for row in listed:
            row["reading"] = families[row["family"]].describe(row["feature"])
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


def pan_scores(verdicts: pa.Table) -> pa.Table | None:
    """A problem that was refused counts as a ratio of 1. Scoring needs both kinds of problem."""
    scored = verdicts.filter(verdicts["same_writer"].is_valid())
    same, ratios = np.array(scored["same_writer"].to_pylist(), bool), _ratios_or_zero(scored)
    if same.all() or not same.any():
        return None
    validation, accuracy = validate(ratios, same), c_at_1(ratios, same)
    row = {"problems": len(scored), "refused": scored["log10_lr"].null_count}
    row |= validation._asdict() | {"c_at_1": accuracy, "pan_score": validation.auc * accuracy}
    return pa.Table.from_pylist([dict(zip(row, _rounded(list(row.values()), 4), strict=True))])
