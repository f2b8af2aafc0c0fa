"""Figures of how well a system does, and of how its grammars were learnt."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from nld_dask.analyses.classify.learning.system import BASELINE_PREFIX
from nld_dask.base.arrays import Floats, Ints
from nld_dask.pages.figures import (
    FULL_WIDTH,
    PALETTE,
    REFERENCE_LINE,
    ROW,
    RULE,
    SMALL,
    evenly_spaced,
    is_narrow,
    named_panels,
    names_width,
    panel,
    room,
    short,
    short_names,
)
from nld_dask.syntax.notation.drawing import BLUE, GREY, INK, ORANGE

MOST_NUMBERED = 20
"""Up to this many labels, a confusion matrix has room for its numbers."""
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f4f8fb", "#6fb0d8", "#00456f"])
# On a linear scale, rare mistakes would be too pale to see.
_SCALE = PowerNorm(0.6, 0, 100)
_MOST_POINTS = 250


def scores(rows: Sequence[Mapping[str, Any]], final: str, figure: Figure) -> None:
    systems = list(dict.fromkeys(row["system"] for row in rows))
    splits = list(dict.fromkeys(row["split"] for row in rows))
    height = len(systems) * (ROW if len(systems) > 6 else 0.27)
    panels = named_panels(figure, systems, len(splits), (1, 2.7), height)
    for axes, split in zip(panels, splits, strict=True):
        of_split = [row for row in rows if row["split"] == split]
        places = [systems.index(row["system"]) for row in of_split]
        middle, low, high = (
            [100 * row[f"balanced_accuracy{end}"] for row in of_split]
            for end in ("", "_low", "_high")
        )
        colours = [
            BLUE if name == final else GREY if name.startswith(BASELINE_PREFIX) else INK
            for name in (row["system"] for row in of_split)
        ]
        axes.hlines(places, low, high, colours, lw=1.4)
        axes.scatter(middle, places, 22, colours, linewidths=0, zorder=3, clip_on=False)
        axes.axvline(100 / of_split[0]["labels"], **REFERENCE_LINE)
        axes.set(xlim=(0, 100), title=split if len(splits) > 1 else "")
        axes.set_xticks(range(0, 101, 20 if len(splits) == 1 else 25))
        axes.set_xlabel("Balanced accuracy (%)" if len(splits) < 4 else "Balanced acc. (%)")


def confusion(labels: Sequence[str], counts: Ints, totals: Ints, figure: Figure) -> None:
    shares = 100 * counts / np.maximum(totals, 1)[:, None]
    order = _alike_together(shares)
    labels, shares, size = [labels[at] for at in order], shares[np.ix_(order, order)], len(labels)
    side = min(0.75 * size, max(2.2, 0.3 * size), FULL_WIDTH - names_width(labels))
    # On a phone, a matrix of many labels scrolls, since smaller cells could not be read.
    side = min(side, max(room(figure) - names_width(labels), 0.16 * size, 1.2))
    cell = side / size
    axes = panel(figure, 0, side, side)
    rows, columns = np.nonzero(shares)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.48
    squares = np.column_stack([columns, rows])[:, None] + corners
    colours = _SHADES(_SCALE(shares[rows, columns]))
    axes.add_collection(PolyCollection(list(squares), facecolors=colours, linewidths=0))
    font = min(8, 72 * cell * 0.85)
    for row, column in zip(rows, columns, strict=True) if size <= MOST_NUMBERED else ():
        share = shares[row, column]
        axes.text(
            int(column),
            int(row),
            "<1" if share <= 0.5 else ">99" if 99.5 <= share < 100 else f"{share:.0f}",
            color="white" if share > 50 else INK,
            size=min(SMALL, font),
            ha="center",
            va="center_baseline",
            in_layout=False,
        )
    names = list(short_names(labels).values())
    slanted = names_width(names) - 0.15 > cell
    slant: dict[str, Any] = {"rotation": 45 if cell > 0.17 else 90, "rotation_mode": "anchor"}
    slant |= {"ha": "right", "va": "center"}
    axes.set_xticks(range(size), names, size=font, **(slant if slanted else {}))
    axes.set_yticks(range(size), names, size=font)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    axes.set(xlabel="Predicted label", ylabel="True label")
    axes.tick_params(length=0, pad=5)
    axes.spines[:].set(visible=True, color=RULE)
    if size > MOST_NUMBERED:
        bar = panel(figure, side - 2, 2, 0.08, top=-0.2)
        ticks, shades = [0, 10, 25, 50, 100], ScalarMappable(_SCALE, _SHADES)
        figure.colorbar(shades, bar, location="top", ticks=ticks, format=PercentFormatter())


def _alike_together(shares: Floats) -> list[int]:
    """An order in which labels that are mistaken for each other are neighbours."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(shares) < 4:
        return list(range(len(shares)))
    distances = 200 - (shares + shares.T)[np.triu_indices(len(shares), 1)]
    order: list[int] = leaves_list(linkage(distances, "average", optimal_ordering=True)).tolist()
    return order


def calibration(bins: pa.Table, figure: Figure) -> None:
    axes = panel(figure, 0, 2.4, 2.2)
    stated, right, share = (
        bins[column].to_numpy() for column in ("probability", "accuracy", "share")
    )
    axes.plot([0, 1], [0, 1], label="perfect", **REFERENCE_LINE)
    axes.plot(stated, right, color=BLUE, lw=0.8, clip_on=False, label="this model")
    axes.scatter(stated, right, 10 + 170 * share, BLUE, edgecolors="white", clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Stated probability", ylabel="Share that is right")
    _finish_shares(axes)


def decisions(
    curve: pa.Table, precision: float, reached: tuple[float, float | None], figure: Figure
) -> None:
    """`reached` is the share decided at this precision, and the share of those that are right."""
    axes = panel(figure, 0, 2.4, 2.2)
    asked = curve["precision"].to_numpy()
    for name, text, colour, line in (
        ("accuracy", "right, of those decided", BLUE, "-"),
        ("decided", "decided", ORANGE, (0, (4, 1.5))),
    ):
        axes.plot(asked, curve[name].to_numpy(), color=colour, ls=line, label=text, clip_on=False)
    for share, colour, side in zip(reached, (ORANGE, BLUE), (-1, 1), strict=True):
        if share is not None:
            axes.plot(precision, share, "o", color=colour, clip_on=False)
            # The two curves often meet, so each figure keeps to its own side of the line.
            offset = 4 * side, 7 if share < 0.1 else -8
            look: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center"}
            look |= {"color": colour, "size": SMALL, "textcoords": "offset points"}
            axes.annotate(f"{share:.1%}", (precision, share), offset, **look)
    axes.axvline(precision, color=GREY, lw=0.7, ls=(0, (1, 2)))
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Least probability asked for")
    axes.set_ylabel("Share of documents")
    _finish_shares(axes)


def _finish_shares(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1.04, 1.01), ncols=2, fontsize=SMALL)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid()


def chains(traces: Mapping[str, Sequence[Floats]], figure: Figure) -> None:
    """For each family, the whole run beside its second half, where any drift shows."""
    for row, (family, chains) in enumerate(traces.items()):
        for column, first in enumerate((0, len(chains[0]) // 2)):
            across, down = (0, 2 * row + column) if is_narrow(figure) else (column, row)
            axes = panel(figure, 3.25 * across, 2.5, 1.4, top=2.1 * down)
            for chain, trace in enumerate(chains):
                sweeps = evenly_spaced(first, len(trace), _MOST_POINTS)
                dot = "o" if len(sweeps) == 1 else ""
                colour = PALETTE[chain % len(PALETTE)]
                axes.plot(sweeps + 1, trace[sweeps], color=colour, lw=0.9, marker=dot)
            axes.set(
                xlabel="Sweep", title=f"{short(family)}: {('all sweeps', 'second half')[column]}"
            )
            axes.set_ylabel("" if across else "Log-likelihood")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(4))
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(axis="y")
