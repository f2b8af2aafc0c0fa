"""Figures of how the labels write: their profiles and their fragments."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nld_dask.base.arrays import Floats
from nld_dask.base.names import natural_key
from nld_dask.pages.figures import (
    MARKERS,
    PALETTE,
    ROW,
    RULE,
    SMALL,
    legend_below,
    named_panels,
    panel,
    room,
)
from nld_dask.syntax.notation.drawing import (
    COLOURS,
    FONT_SIZE,
    GREY,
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
        axes.set_title(fill(title, 12), size=SMALL)
        axes.margins(x=0.08)
        _keep_readable(axes, middle, high - low)
        axes.xaxis.set_major_locator(
            MaxNLocator("auto" if len(titles) < 4 else 2, steps=[1, 2, 5, 10])
        )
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


def fragments(cells: Sequence[Cell], figure: Figure) -> None:
    """Trees at one scale, as many to a line as fit, each under a heading and a note."""
    axes = panel(figure, 0, 1, 1)  # An inch square, so that its units are inches.
    axes.set(xlim=(0, 1), ylim=(1, 0))
    axes.set_axis_off()
    left = top = bottom = 0.0
    for heading, fragment, note in cells:
        places, lines, width, height = lay_out(fragment.shown)
        scale = min(_TREE_SCALE, room(figure) / width)
        step = max(scale * width, 0.065 * len(heading), 0.06 * len(note)) + 0.15
        if left and left + step > room(figure) + 0.15:
            left, top = 0, bottom + 0.1
        axes.plot([left, left + step - 0.15], [top, top], color=RULE, lw=0.6, clip_on=False)
        axes.text(left, top + 0.15, heading, weight="bold", size=SMALL)
        axes.text(left, top + 0.29, note, size=SMALL, color=GREY)
        origin = np.array([left, top + 0.36])
        for points, is_dashed in lines:
            x, y = (origin + scale * np.array(points)).T
            axes.plot(x, y, ":" if is_dashed else "-", color=GREY, lw=0.6, clip_on=False)
        for node, place in zip(fragment.shown, places, strict=True):
            x, y = origin + scale * np.array(place)
            look: dict[str, Any] = {"color": COLOURS[node.kind], "size": 72 * FONT_SIZE * scale}
            look |= {"weight": "bold" if is_tiny(node) else "normal", "ha": "center"}
            style = "italic" if node.kind == "word" else "normal"
            axes.text(x, y, drawable(node.text), style=style, **look)
        left, bottom = left + step, max(bottom, origin[1] + scale * height)
