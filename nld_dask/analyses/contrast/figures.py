"""The figures of `nld contrast`: a forest plot of ratios, and a panel for each trend."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nld_dask.analyses.contrast.rates import RATIOS, Row
from nld_dask.base.arrays import Floats, Ints
from nld_dask.base.names import clip
from nld_dask.pages.figures import (
    MARKERS,
    PALETTE,
    REFERENCE_LINE,
    ROW,
    is_narrow,
    legend_below,
    name_rows,
    panel,
    room,
    short,
)
from nld_dask.syntax.notation.drawing import GREY, drawable

_WIDEST_RATIO = 64


def forest(rows: Sequence[Row], axis_name: str, figure: Figure) -> None:
    """Each row's ratio and interval, on the line that its `name` gives and in its `series`."""
    names = list(dict.fromkeys(row["name"] for row in rows))
    series = list(dict.fromkeys(row["series"] for row in rows))
    ratios = np.array([[row[key] for key in RATIOS] for row in rows]).clip(
        1 / _WIDEST_RATIO, _WIDEST_RATIO
    )
    width, letters = (1.7, 24) if is_narrow(figure) else (3.4, 50)
    wrapped = [_wrapped(name, letters) for name in names]
    height = max(ROW * (1.6 if "\n" in "".join(wrapped) else 1), 0.07 + 0.075 * len(series))
    axes = panel(figure, 0, width, height * len(names))
    name_rows(axes, names, shown=False)
    axes.set_yticks(range(len(names)), wrapped, linespacing=0.95)
    axes.tick_params("y", length=0)
    axes.axvline(1, **REFERENCE_LINE)
    for row, (ratio, low, high) in zip(rows, ratios, strict=True):
        number = series.index(row["series"])
        line = names.index(row["name"]) + 0.62 * ((number + 0.5) / len(series) - 0.5)
        colour = PALETTE[number]
        axes.plot([low, high], [line, line], color=colour, lw=1.1, solid_capstyle="butt")
        for end, arrow in ((low, "<"), (high, ">")):
            if not 1 / _WIDEST_RATIO < end < _WIDEST_RATIO:
                axes.plot(end, line, arrow, color=colour, ms=2.5)
        face = colour if row["significant"] else "white"
        axes.plot(ratio, line, MARKERS[number], color=colour, mfc=face, mew=0.8, ms=3.6)
    ends = np.log([min(ratios.min(), 1), max(ratios.max(), 1)])
    limits = np.exp(ends + np.array([-1, 1]) * (0.04 * np.ptp(ends) + 1e-4))
    axes.set(xscale="log", xlim=limits, xlabel=_wrapped(axis_name, letters + 8))
    if is_close := np.ptp(ends) < 1.4:
        ticks = np.array(
            MaxNLocator(round(width * 2), steps=[1, 2, 5, 10]).tick_values(*limits), float
        )
    else:
        ticks = (2.0 if np.ptp(ends) < 1.5 * width else 4.0) ** np.arange(-6, 7)
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    axes.set_xticks(
        ticks, [f"{at:.4g}" if is_close or at >= 1 else f"1/{1 / at:g}" for at in ticks]
    )
    axes.minorticks_off()
    if len(series) > 1:
        keys = [Line2D([], [], color=PALETTE[at], marker=MARKERS[at]) for at in range(len(series))]
        legend_below(figure, keys, list(map(short, series)))


class Steps(NamedTuple):
    """The steps of a scale, in order."""

    names: list[str]
    places: Floats
    words: Floats
    texts: Ints


def trends(rows: Sequence[Row], steps: Steps, column: str, figure: Figure) -> None:
    """For each row, the plain rates of its `steps`, and its trend drawn through their mean."""
    across = 2 if is_narrow(figure) else 4
    stride, line = room(figure) / across, np.linspace(steps.places[0], steps.places[-1], 30)
    for number, row in enumerate(rows):
        down, along = divmod(number, across)
        axes = panel(figure, along * stride, stride - 0.5, 0.85, down * 1.65)
        rate, low, high = (
            np.array([step[key] for step in row["steps"]], float)
            for key in ("rate", "rate_low", "rate_high")
        )
        axes.vlines(steps.places, low, high, GREY, lw=0.8)
        axes.plot(steps.places, rate, "o", color=GREY, ms=2.8)
        colour = PALETTE[0 if row["direction"] == "over" else 6]
        slope, middle = np.log(row["ratio"]), steps.places.mean()
        weights = steps.texts if row["count"] is None else steps.words
        level = rate @ weights / (np.exp(slope * (steps.places - middle)) @ weights)
        style = "-" if row["significant"] else ":"
        axes.plot(line, level * np.exp(slope * (line - middle)), style, color=colour)
        axes.set_title(_wrapped(row["name"], 24), loc="left", fontsize=7.5, x=-0.12, pad=13)
        factor = f"×{row['ratios'][0]} a step"
        axes.annotate(
            factor, (-0.12, 1), (0, 4), "axes fraction", "offset points", color=colour, size=7
        )
        if all(name[0].isalpha() for name in steps.names):
            axes.set_xticks(steps.places, steps.names)
        axes.locator_params("y", nbins=3)
        axes.tick_params(labelsize=7)
        if number + across >= len(rows):
            axes.set_xlabel(short(column), size=7)


def _wrapped(name: str, letters: int) -> str:
    return "\n".join(map(drawable, textwrap.wrap(clip(name, 2 * letters - 4), letters)))
