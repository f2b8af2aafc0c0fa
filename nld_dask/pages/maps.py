"""A map of texts: a point for each, with a look for its label and a name where there is room."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nld_dask.base.arrays import Floats
from nld_dask.base.names import natural_key
from nld_dask.pages.figures import (
    FAINT,
    MARKERS,
    PALETTE,
    SMALL,
    legend_below,
    panel,
    room,
    short_names,
)
from nld_dask.syntax.notation.drawing import INK

MOST_POINTS, MOST_NAMES = 2000, 150
_HEIGHT, _MOST_LOOKS = 5.4, len(PALETTE) * 6
_REACHES = 0.02, 0.12, 0.22, 0.34, 0.5
"""How far from its point a name may stand, in inches."""
_DIRECTIONS = (1, 0), (-1, 0), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7), (0, 1), (0, -1)

Looks = Mapping[str, Mapping[str, Any]]


def looks_of(labels: Sequence[str | None]) -> Looks:
    """A colour and a marker for each of the commonest labels, in natural order."""
    commonest = dict(Counter(filter(None, labels)).most_common(_MOST_LOOKS))
    return {
        name: {
            "color": PALETTE[at % len(PALETTE)],
            "marker": MARKERS[(at + at // len(PALETTE)) % len(MARKERS)],
        }
        for at, name in enumerate(sorted(commonest, key=natural_key))
    }


def text_map(
    points: Floats,
    labels: Sequence[str | None],
    names: Sequence[str],
    figure: Figure,
    *,
    looks: Looks | None = None,
    titles: Sequence[str] = ("", ""),
    top: float = 0,
) -> None:
    """`names` are those of the last points. A point whose label has no look is a ring."""
    # The units are inches, and alike on both axes.
    extent = np.array([room(figure) - 0.2, min(_HEIGHT, room(figure))])
    axes, looks = panel(figure, 0, extent[0], extent[1], top), looks or looks_of(labels)
    low, high = points.min(axis=0), points.max(axis=0)
    points = (points - (low + high) / 2) / max(((high - low) / (extent - 0.7)).max(), 1e-9)
    points += extent / 2
    axes.set(xlim=(0, extent[0]), ylim=(0, extent[1]), xticks=[], yticks=[])
    axes.set(xlabel=titles[0], ylabel=titles[1])
    axes.spines[:].set(visible=True, color=FAINT)
    size, keys = float(np.clip(45 / len(points) ** 0.4, 2.4, 6)), []
    for label, look in looks.items():
        with_label = points[[other == label for other in labels]]
        keys += axes.plot(*with_label.T, ls="", ms=size, mew=0, alpha=0.85, **look)
    captions = list(short_names(looks).values())
    if rest := [at for at, label in enumerate(labels) if label not in looks]:
        keys += axes.plot(*points[rest].T, "o", ms=size, mfc="none", mec=INK, mew=0.7)
        captions.append("other" if any(labels[at] for at in rest) else "no label")
    if names:
        _write_names(axes, points[-len(names) :], names, extent, size / 144)
    if looks:
        legend_below(figure, keys, captions, markerscale=5 / size)


def _write_names(
    axes: Axes, points: Floats, names: Sequence[str], extent: Floats, radius: float
) -> None:
    """From the outside in, each name takes the nearest free place by its point, or is left out.

    A name stands without a line to its point only if no other point is near enough to claim it.
    """
    height, named = SMALL / 72 * 1.15, 0
    taken = np.hstack([points - radius, points + radius])
    order = np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")
    for row in order[: 2 * MOST_NAMES]:
        half = np.array([len(names[row]) * SMALL / 72 * 0.6, height]) / 2
        others = np.delete(taken, row, axis=0)
        for reach, direction in product(_REACHES, np.array(_DIRECTIONS)):
            side, has_line = np.sign(direction), reach > _REACHES[0]
            anchor = points[row] + direction * (radius + reach)
            box = np.r_[anchor + (side - 1) * half, anchor + (side + 1) * half]
            line = np.linspace(points[row] + direction * radius, anchor, 8)[1:]
            clear = box if has_line else box + radius * np.array([-1, -1, 1, 1])
            if (box[:2] < 0).any() or (box[2:] > extent).any() or _overlaps(box, others):
                continue
            if _overlaps(clear, others[: len(points) - 1]) or _overlaps(np.c_[line, line], others):
                continue
            across = ("right", "center", "left")[int(side[0]) + 1]
            y = anchor[1] + side[1] * half[1]
            axes.text(anchor[0], y, names[row], ha=across, va="center", size=SMALL)
            if has_line:
                axes.plot(*np.c_[points[row], anchor], color=FAINT, lw=0.5, zorder=1)
            taken, named = np.vstack([taken, box, np.c_[line, line]]), named + 1
            break
        if named == MOST_NAMES:
            return


def _overlaps(some: Floats, boxes: Floats) -> bool:
    """Each box is its lower left corner and then its upper right."""
    some = some.reshape(-1, 1, 4)
    return bool(((boxes[:, :2] < some[..., 2:]) & (boxes[:, 2:] > some[..., :2])).all(axis=2).any())
