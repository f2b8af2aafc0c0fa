"""The tree and the map of a comparison."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nld_dask.analyses.compare.comparison import Clustering
from nld_dask.analyses.compare.support import FIRM
from nld_dask.base.arrays import Floats
from nld_dask.base.names import clip
from nld_dask.pages.figures import MARKERS, PALETTE, evenly_spaced, is_narrow, panel, short
from nld_dask.pages.figures import room as room_of
from nld_dask.syntax.notation.drawing import GREY, INK, drawable

MOST_LEAVES, MOST_POINTS = 300, 2000
LEAST_SUPPORT_SHOWN = 0.5

_ROW, _TREE_WIDTH, _LONGEST_NAME, _NAME_SIZE = 0.135, 3.0, 44, 7
_NARROW_TREE_WIDTH = 1.3
_FAINT, _WASH = "#aab1bb", "#f1f3f5"
_MAP_HEIGHT, _MAP_NAME_SIZE, _MOST_NAMES = 5.4, 6.5, 150
_REACHES = 0.02, 0.12, 0.22, 0.34
"""How far from its point a name may stand, in inches."""
_DIRECTIONS = (1, 0), (-1, 0), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7), (0, 1), (0, -1)
_MOST_LOOKS = len(PALETTE) * 6


class Leaf(NamedTuple):
    """A text, or in a large tree a branch that is not opened."""

    node: int
    name: str
    label: str | None
    cluster: int | None


def looks_of(labels: Sequence[str | None]) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each of the commonest labels, in alphabetical order."""
    commonest = sorted(name for name, _ in Counter(filter(None, labels)).most_common(_MOST_LOOKS))
    return {
        name: {
            "color": PALETTE[at % len(PALETTE)],
            "marker": MARKERS[(at + at // len(PALETTE)) % len(MARKERS)],
        }
        for at, name in enumerate(commonest)
    }


def dendrogram(
    clustering: Clustering, leaves: Sequence[Leaf], looks: dict[str, dict[str, Any]], figure: Figure
) -> None:
    tree = clustering.tree
    first = tree.size - len(leaves)
    edge, top = _range_of(tree.heights[first:])
    narrow = is_narrow(figure)
    width, row_height = (_NARROW_TREE_WIDTH, 1.2 * _ROW) if narrow else (_TREE_WIDTH, _ROW)
    axes = panel(figure, 0, width, max(len(leaves) * row_height, 0.6))
    places = {leaf.node: (edge, float(row)) for row, leaf in enumerate(leaves)}
    lines: dict[bool, list[list[tuple[float, float]]]] = {False: [], True: []}
    for join in range(first, tree.size - 1):
        x, children = max(tree.heights[join], edge), tree.children[join].tolist()
        rows = [places[child][1] for child in children]
        places[tree.size + join] = x, sum(rows) / 2
        lines[False].append([(x, rows[0]), (x, rows[1])])
        for child, row in zip(children, rows, strict=True):
            support = clustering.support_of(child) or 0
            lines[support >= FIRM].append([(x, row), places[child]])
            if support >= LEAST_SUPPORT_SHOWN:
                _write_support(axes, support, places[child], 6.5 if narrow else 5.5)
    plain = INK if clustering.support is None else _FAINT
    axes.add_collection(LineCollection(lines[False], colors=plain, linewidths=0.7, clip_on=False))
    axes.add_collection(LineCollection(lines[True], colors=INK, linewidths=1.5, clip_on=False))
    axes.set(xlim=(top, edge), ylim=(len(leaves) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("← Less alike" + ("\n" if narrow else " ") + "(distance by Ward’s linkage)")
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=4)
    _name_leaves(axes, leaves, looks, narrow)


def _range_of(heights: Floats) -> tuple[float, float]:
    """Most joins lie close together, so a few far lower ones, as of copies, go to the edge."""
    top = float(heights.max())
    usual = top - float(np.median(heights))
    low = max(float(heights.min()), top - 5 * usual)
    span = (top - low) or 0.1
    return max(low - 0.08 * span, 0), top + 0.04 * span


def _write_support(axes: Axes, support: float, place: tuple[float, float], size: float) -> None:
    look: dict[str, Any] = {"color": INK, "weight": "bold"} if support >= FIRM else {"color": GREY}
    text = f"{int(100 * support + 1e-6)}"
    axes.annotate(text, place, (-1, 1.6), textcoords="offset points", ha="right", size=size, **look)


def _name_leaves(
    axes: Axes, leaves: Sequence[Leaf], looks: dict[str, dict[str, Any]], narrow: bool
) -> None:
    """To the right of the tree: each leaf's marker and name, and its cluster's band and number."""
    place, inch = axes.get_yaxis_transform(), 1 / (_NARROW_TREE_WIDTH if narrow else _TREE_WIDTH)
    names = [
        drawable(clip(_with_label(leaf), 26) if narrow else _with_label(leaf)) for leaf in leaves
    ]
    stop = 1 + inch * ((0.35 if narrow else 0.85) + 0.056 * max(map(len, names)))
    for row, name in enumerate(names):
        axes.text(1 + 0.16 * inch, row, name, transform=place, va="center", size=_NAME_SIZE)
    for label, look in looks.items():
        if rows := [row for row, leaf in enumerate(leaves) if leaf.label == label]:
            x = [1 + 0.08 * inch] * len(rows)
            axes.plot(x, rows, ls="", ms=4.5, mew=0, transform=place, clip_on=False, **look)
    runs = groupby(enumerate(leaves), lambda leaf: leaf[1].cluster)
    for at, (cluster, run) in enumerate(runs):
        rows = [row for row, _ in run]
        if at % 2 == 0 and cluster is not None:
            band = rows[0] - 0.5, rows[-1] + 0.5, 1, stop
            axes.axhspan(*band, color=_WASH, lw=0, clip_on=False, zorder=0)
        if cluster is not None:
            look = {"ha": "right", "va": "center", "size": 6.5, "color": GREY}
            number = f"{cluster}" if narrow else f"Cluster {cluster}"
            axes.text(stop - 0.04 * inch, rows[0], number, transform=place, **look)


def _with_label(leaf: Leaf) -> str:
    name = clip(leaf.name, _LONGEST_NAME)
    if leaf.label is None or leaf.label.casefold() in name.casefold():
        return name
    return f"{name} ({short(leaf.label)})"


def text_map(
    points: Floats, names: Sequence[str], kinds: Sequence[str | None], figure: Figure
) -> None:
    """`kinds` colours the points."""
    rows = evenly_spaced(0, len(points), MOST_POINTS).tolist()
    # The units are inches, and alike on both axes.
    room = np.array([room_of(figure), min(_MAP_HEIGHT, room_of(figure))])
    axes, looks = panel(figure, 0, *room), looks_of(kinds)
    low, high = points[rows].min(axis=0), points[rows].max(axis=0)
    points = (points - (low + high) / 2) / max(((high - low) / (room - 0.7)).max(), 1e-9) + room / 2
    axes.set(xlim=(0, room[0]), ylim=(0, room[1]), xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=_FAINT)
    size = float(np.clip(45 / len(rows) ** 0.4, 2.4, 6))
    if rest := [row for row in rows if kinds[row] not in looks]:
        axes.plot(*points[rest].T, "o", ms=size, mfc="none", mec=GREY, mew=0.6)
    keys = []
    for kind, look in looks.items():
        of_kind = [row for row in rows if kinds[row] == kind]
        keys += axes.plot(*points[of_kind].T, ls="", ms=size, mew=0, alpha=0.85, **look)
    if keys:
        look = {"fontsize": 7, "markerscale": 5 / size, "handletextpad": 0.1, "columnspacing": 1}
        titles = list(map(short, looks))
        columns = int(room[0] / (0.4 + 0.058 * max(map(len, titles))))
        axes.legend(keys, titles, loc="upper left", bbox_to_anchor=(0, 0), ncols=columns, **look)
    _name_points(axes, points[rows], [short(names[row]) for row in rows], room, size / 144)


def _name_points(
    axes: Axes, points: Floats, names: Sequence[str], room: Floats, radius: float
) -> None:
    """From the outside in, each name takes the nearest free place by its point, or is left out.

    A name stands without a line to its point only if no other point is near enough to claim it.
    """
    height, named = _MAP_NAME_SIZE / 72 * 1.15, 0
    taken = np.hstack([points - radius, points + radius])
    order = np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")
    for row in order[: 2 * _MOST_NAMES]:
        half = np.array([len(names[row]) * _MAP_NAME_SIZE / 72 * 0.6, height]) / 2
        others = np.delete(taken, row, axis=0)
        for reach, direction in product(_REACHES, np.array(_DIRECTIONS)):
            side, has_line = np.sign(direction), reach > _REACHES[0]
            anchor = points[row] + direction * (radius + reach)
            box = np.r_[anchor + (side - 1) * half, anchor + (side + 1) * half]
            line = np.linspace(points[row] + direction * radius, anchor, 8)[1:]
            clear = box if has_line else box + radius * np.array([-1, -1, 1, 1])
            if (box[:2] < 0).any() or (box[2:] > room).any() or _overlaps(box, others):
                continue
            if _overlaps(clear, others[: len(points) - 1]) or _overlaps(np.c_[line, line], others):
                continue
            across = ("right", "center", "left")[int(side[0]) + 1]
            y = anchor[1] + side[1] * half[1]
            axes.text(anchor[0], y, names[row], ha=across, va="center", size=_MAP_NAME_SIZE)
            if has_line:
                axes.plot(*np.c_[points[row], anchor], color=_FAINT, lw=0.5, zorder=1)
            taken, named = np.vstack([taken, box, np.c_[line, line]]), named + 1
            break
        if named == _MOST_NAMES:
            return


def _overlaps(some: Floats, boxes: Floats) -> bool:
    """Each box is its lower left corner and then its upper right."""
    some = some.reshape(-1, 1, 4)
    return bool(((boxes[:, :2] < some[..., 2:]) & (boxes[:, 2:] > some[..., :2])).all(axis=2).any())
