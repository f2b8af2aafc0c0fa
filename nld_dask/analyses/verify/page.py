"""The page of `nld verify`: the ratios, their evidence, and how far the method can be trusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from nld_dask.analyses.verify.case import ONE_SUSPECT, REFERENCE, ROLES
from nld_dask.analyses.verify.evidence import RatioEvidence
from nld_dask.analyses.verify.habits import PairHabits
from nld_dask.analyses.verify.ratios import LEAST_SUPPORT, RatioCalibration, cautious_end
from nld_dask.analyses.verify.results import by_falling_ratio, odds
from nld_dask.base.names import anonymous
from nld_dask.base.notes import Note
from nld_dask.pages.figures import PALETTE, REFERENCE_LINE, Section, page_files, panel, room
from nld_dask.pages.label_names import LabelNames
from nld_dask.pages.provenance import name_of, provenance

_MOST_ROWS, _MOST_REASONS, _POINTS = 60, 8, 200
_ODDS = (1, 3, 10, 30, 100, 300)


class Explained(NamedTuple):
    verdict: Mapping[str, Any]
    evidence: RatioEvidence
    habits: PairHabits


def verification_files(
    tables: Mapping[str, pa.Table],
    explained: Sequence[Explained],
    calibrations: Sequence[RatioCalibration],
    record: Mapping[str, Any],
    notes: Sequence[Note],
    *,
    quotes: bool,
) -> dict[str, bytes]:
    """The page and its figures, from the command's tables."""
    verdicts, checks, scores = tables["verdicts"], tables["known-texts"], tables.get("scores")
    every_id = dict.fromkeys(verdicts["id"].to_pylist() + checks["id"].to_pylist())
    ids = {name: at for at, name in enumerate(every_id, start=1)}
    suspects = set(verdicts["label"].to_pylist()) - {ONE_SUSPECT}
    names = LabelNames(suspects, quotes=quotes, are_suspects=True)

    def shown(verdict: Mapping[str, Any]) -> dict[str, Any]:
        """An id may be a writer's name or a title, and a reason may end in one."""
        if quotes:
            return dict(verdict)
        reason = verdict["reason"] and _cause(verdict["reason"])
        label = ONE_SUSPECT if verdict["label"] == ONE_SUSPECT else names.of(verdict["label"])
        return {**verdict, "id": anonymous(ids[verdict["id"]]), "label": label, "reason": reason}

    pairs = [pair._replace(verdict=shown(pair.verdict)) for pair in explained]
    used = sorted({pair.verdict["validation"] for pair in explained})
    reasons = Counter(map(_cause, verdicts["reason"].drop_null().to_pylist()))
    ends = (verdicts[f"log10_lr_{end}"].drop_null().to_pylist() for end in ("low", "high"))
    ratios = np.array(list(map(cautious_end, *ends)))
    strays = [row for row in checks.to_pylist() if (row["log10_lr"] or 0) <= -LEAST_SUPPORT]
    exhibits = [row for row in tables["exhibits"].to_pylist() if row["id"]]
    left_out = [row for row in exhibits if row["reason"] and row["role"] != ROLES[REFERENCE]]
    values = {
        "unnamed": ONE_SUSPECT,
        "is_pooled": record["job"]["verification"]["pool"],
        "odds": odds,
        "checked": len(checks) - checks["log10_lr"].null_count,
        "strays": [shown(row) for row in strays[:_MOST_ROWS]],
        "stray_count": len(strays),
        "exhibits": Counter((row["role"], not row["reason"]) for row in exhibits),
        "left_out": left_out[:_MOST_REASONS] if quotes else [],
        "supports": {
            "same": int((ratios >= LEAST_SUPPORT).sum()),
            "other": int((ratios <= -LEAST_SUPPORT).sum()),
        },
        "verdicts": [shown(row) for row in by_falling_ratio(verdicts)[:_MOST_ROWS].to_pylist()],
        "total": len(verdicts),
        "refusals": reasons.most_common(_MOST_REASONS),
        "refused": reasons.total(),
        "pairs": {
            f"{at}. {pair.verdict['id']} · {pair.verdict['label']}": pair
            for at, pair in enumerate(pairs, 1)
        },
        "calibrations": {number: calibrations[number - 1] for number in used},
        "scores": scores and scores.to_pylist()[0],
        "reference": name_of(record["job"]["reference"]["path"]) if quotes else None,
    }
    plots = {f"tippett-{at}": partial(_tippett, calibrations[at - 1]) for at in used}
    closing = provenance(record, record["known"], notes, tables["rejected"], quotes=quotes)
    return page_files("verification.html", Section(values, plots), Section(closing, {}))


def _cause(reason: str) -> str:
    """A reason without its particulars, which follow a colon."""
    return reason.partition(": ")[0]


def _tippett(calibration: RatioCalibration, figure: Figure) -> None:
    axes, bound = panel(figure, 0, min(3.6, room(figure) - 0.3), 2.1), calibration.curve.bound
    steps = np.linspace(-1.08 * bound, 1.08 * bound, _POINTS)
    kinds = {"same writer": calibration.same, "different writers": ~calibration.same}
    for (name, kind), colour, line in zip(kinds.items(), PALETTE, ("-", "--"), strict=False):
        ratios = np.sort(calibration.ratios[kind])
        shares = 100 * (1 - np.searchsorted(ratios, steps) / len(ratios))
        axes.plot(steps, shares, line, color=colour, label=name)
    marks = [mark for mark in _ODDS if np.log10(mark) <= steps[-1]]
    ticks = [sign * np.log10(mark) for mark in marks for sign in (-1, 1)][1:]
    axes.set_xticks(ticks, list(map(odds, ticks)))
    axes.axvline(0, **REFERENCE_LINE)
    axes.set(
        xlabel="Likelihood ratio", ylabel="Trials with at least this ratio (%)", ylim=(-2, 102)
    )
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
