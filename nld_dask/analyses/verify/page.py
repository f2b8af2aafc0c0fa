"""The page of `nld verify`: the ratios, their evidence, and how far the method can be trusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from nld_dask.analyses.verify.habits import Habits
from nld_dask.analyses.verify.ratios import LEAST_SUPPORT, RatioCalibration
from nld_dask.analyses.verify.space import RatioEvidence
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
    habits: Habits


def verification_files(
    tables: Mapping[str, pa.Table | None],
    explained: Sequence[Explained],
    calibrations: Sequence[RatioCalibration],
    record: Mapping[str, Any],
    notes: Sequence[Note],
    *,
    quotes: bool,
    unnamed: str,
) -> dict[str, bytes]:
    """`tables` has the `verdicts`, what was `rejected`, and any `scores`.

    `unnamed` is the label of a lone suspect who was given none.
    """
    verdicts, scores = tables["verdicts"], tables["scores"]
    assert verdicts is not None
    ids = {name: at for at, name in enumerate(verdicts["id"].unique().to_pylist(), start=1)}
    suspects = set(verdicts["label"].to_pylist()) - {unnamed}
    names = LabelNames(suspects, quotes=quotes, are_suspects=True)

    def shown(verdict: Mapping[str, Any]) -> dict[str, Any]:
        """An id may be a writer's name or a title, and a reason may end in one."""
        if quotes:
            return dict(verdict)
        reason = verdict["reason"] and _cause(verdict["reason"])
        label = unnamed if verdict["label"] == unnamed else names.of(verdict["label"])
        return {**verdict, "id": anonymous(ids[verdict["id"]]), "label": label, "reason": reason}

    ranked = verdicts.sort_by([("log10_lr", "descending"), ("score", "descending")])
    pairs = [it._replace(verdict=shown(it.verdict)) for it in explained]
    used = sorted({it.verdict["validation"] for it in explained})
    reasons = Counter(map(_cause, verdicts["reason"].drop_null().to_pylist()))
    ratios = np.array(verdicts["log10_lr"].drop_null().to_pylist())
    values = {
        "unnamed": unnamed,
        "supports": {
            "same": int((ratios >= LEAST_SUPPORT).sum()),
            "other": int((ratios <= -LEAST_SUPPORT).sum()),
        },
        "misleading": {
            (number, ratio): calibrations[number - 1].as_misleading(ratio)
            for number, ratio in (
                (it.verdict["validation"], it.verdict["log10_lr"]) for it in pairs
            )
        },
        "verdicts": [shown(row) for row in ranked[:_MOST_ROWS].to_pylist()],
        "total": len(verdicts),
        "refusals": reasons.most_common(_MOST_REASONS),
        "refused": reasons.total(),
        "pairs": {
            f"{at}. {it.verdict['id']} · {it.verdict['label']}": it
            for at, it in enumerate(pairs, 1)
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
    odds = [it for it in _ODDS if np.log10(it) <= steps[-1]]
    ticks = {-np.log10(it): f"1/{it}" for it in odds[1:]} | {np.log10(it): f"{it}" for it in odds}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.axvline(0, **REFERENCE_LINE)
    axes.set(
        xlabel="Likelihood ratio", ylabel="Trials with at least this ratio (%)", ylim=(-2, 102)
    )
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
