"""Figures of how the labels write: their profiles and their fragments."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nld_dask.base.arrays import Floats
from nld_dask.base.names import natural_key
from nld_dask.pages.figures import (
    MARKERS,
    PALETTE,
    ROW,
    RULE,
    is_narrow,
    legend_below,
    named_panels,
    panel,
    room,
    short,
)
from nld_dask.syntax.notation.drawing import (
    COLOURS,
    FONT_SIZE,
    GREY,
    Geometry,
    drawable,
    is_tiny,
    lay_out,
)
from nld_dask.syntax.notation.fragment import Fragment

_VOICES = {"all": "all sentences", "mixed": "speech and narration mixed"}
_TREE_SCALE = 0.0082
"""Inches for each pixel of a tree's layout, at which its text is about eight points."""


def profiles(
    rows: Sequence[Mapping[str, Any]], titles: Mapping[str, str], scale: float, figure: Figure
) -> None:
    """A panel for each measure, with a dot and an interval for each label and voice.

    Labels are in order of sentence length. Texts that stand for themselves follow, in natural
    order, since they are often the chapters of a book or the numbers of a series.
    """
    by_length = sorted(rows, key=lambda row: (row["voice"] != rows[0]["voice"], -row["length"]))
    labels = list(dict.fromkeys(row["label"] for row in by_length if row["labelled"]))
    labels += sorted({row["label"] for row in rows}.difference(labels), key=natural_key)
    voices = list(dict.fromkeys(row["voice"] for row in rows))
    height = len(labels) * max(ROW if len(labels) < 25 else 0.135, 0.11 * len(voices))
    panels = named_panels(figure, labels, len(titles), (0.6, 3), max(height, 0.5))
    for axes, (measure, title) in zip(panels, titles.items(), strict=True):
        middle, low, high = (
            scale * np.array([row[measure + end] for row in rows], float)
            for end in ("", "_low", "_high")
        )
        for number, voice in enumerate(voices):
            in_voice = [at for at, row in enumerate(rows) if row["voice"] == voice]
            shift = 0.27 * (number - (len(voices) - 1) / 2)
            places = [labels.index(rows[at]["label"]) + shift for at in in_voice]
            colour = PALETTE[number]
            axes.hlines(places, low[in_voice], high[in_voice], colour, lw=1.1, alpha=0.55)
            axes.plot(
                middle[in_voice],
                places,
                MARKERS[number],
                ms=3.4,
                color=colour,
                label=_VOICES.get(voice, voice),
            )
        axes.set_title(title, size=7.5)
        axes.margins(x=0.08)
        _keep_readable(axes, middle, high - low)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.tick_params(labelsize=6.5)
    if len(voices) > 1:
        legend_below(figure, *panels[0].get_legend_handles_labels())


def _keep_readable(axes: Axes, values: Floats, widths: Floats) -> None:
    """Narrow the axis, or the wide interval of a label with few texts would hide the others."""
    if len(known := widths[widths > 0]):
        reach, (left, right) = 1.5 * np.median(known), axes.get_xlim()
        axes.set_xlim(max(left, values.min() - reach), min(right, values.max() + reach))


class Cell(NamedTuple):
    heading: str
    fragment: Fragment
    note: str


def fragments(rows: Sequence[Sequence[Cell]], figure: Figure) -> None:
    """A grid of trees, each with a heading above it and a note below."""
    step, top = room(figure) / max(3, *map(len, rows)), 0.0
    if is_narrow(figure):
        widest = max(lay_out(cell.fragment.shown).width for row in rows for cell in row)
        columns = 1 if 0.8 * _TREE_SCALE * widest > room(figure) / 2 - 0.1 else 2
        flat, step = [cell for row in rows for cell in row], room(figure) / columns
        rows = [flat[at : at + columns] for at in range(0, len(flat), columns)]
    axes = panel(figure, 0, 1, 1)  # An inch square, so that its units are inches.
    axes.set(xlim=(0, 1), ylim=(1, 0))
    axes.set_axis_off()
    for cells in rows:
        geometries = [lay_out(cell.fragment.shown) for cell in cells]
        scales = [min(_TREE_SCALE, (step - 0.1) / geometry.width) for geometry in geometries]
        height = 0.2 + max(
            tree.height * scale for tree, scale in zip(geometries, scales, strict=True)
        )
        axes.plot([0, room(figure)], [top, top], color=RULE, lw=0.6, clip_on=False)
        for at, (heading, fragment, note) in enumerate(cells):
            middle, scale = (at + 0.5) * step, scales[at]
            axes.text(at * step, top + 0.16, short(heading), weight="bold", size=7.5)
            _tree(axes, fragment, geometries[at], middle, top + 0.2, scale)
            axes.text(middle, top + height + 0.12, note, ha="center", size=6.5, color=GREY)
        top += height + 0.22


def _tree(
    axes: Axes, fragment: Fragment, geometry: Geometry, middle: float, top: float, scale: float
) -> None:
    origin = np.array([middle - geometry.width * scale / 2, top])
    lines = [origin + scale * np.array(points) for points, _ in geometry.lines]
    styles = [":" if dashed else "-" for _, dashed in geometry.lines]
    look: dict[str, Any] = {"colors": GREY, "linewidths": 0.6, "clip_on": False}
    axes.add_collection(LineCollection(lines, linestyles=styles, **look), autolim=False)
    for node, place in zip(fragment.shown, geometry.places, strict=True):
        x, y = origin + scale * np.array(place)
        look = {"color": COLOURS[node.kind], "size": 72 * FONT_SIZE * scale, "in_layout": False}
        if is_tiny(node):
            look |= {"weight": "bold"}
        style = "italic" if node.kind == "word" else "normal"
        axes.text(x, y, drawable(node.text), ha="center", style=style, **look)
