"""The tree of a comparison."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nld_dask.analyses.compare.comparison import Clustering
from nld_dask.analyses.compare.support import FIRM
from nld_dask.base.arrays import Floats
from nld_dask.base.names import clip
from nld_dask.pages.figures import FAINT, SMALL, is_narrow, panel
from nld_dask.pages.maps import Looks
from nld_dask.syntax.notation.drawing import GREY, INK, drawable

MOST_LEAVES, LEAVES_A_PAGE = 300, 52
LEAST_SUPPORT_SHOWN = 0.5

_ROW, _TREE_WIDTH, _NARROW_TREE_WIDTH = 0.155, 3.0, 1.3
_WASH = "#f1f3f5"


class Leaf(NamedTuple):
    """A text, or in a large tree a branch that is not opened."""

    node: int
    name: str
    label: str | None
    cluster: int | None


def dendrogram(
    clustering: Clustering, leaves: Sequence[Leaf], looks: Looks, part: slice, figure: Figure
) -> None:
    """The tree beside a `part` of its leaves. Branches that lead to the others run off the edge."""
    tree = clustering.tree
    first = tree.size - len(leaves)
    edge, top = _range_of(tree.heights[first:])
    narrow = is_narrow(figure)
    places = {leaf.node: (edge, float(row - part.start)) for row, leaf in enumerate(leaves)}
    leaves, width = leaves[part], _NARROW_TREE_WIDTH if narrow else _TREE_WIDTH
    axes = panel(figure, 0, width, max(len(leaves) * _ROW, 0.6))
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
                _write_support(axes, support, places[child])
    plain = INK if clustering.support is None else FAINT
    axes.add_collection(LineCollection(lines[False], colors=plain, linewidths=0.7))
    axes.add_collection(LineCollection(lines[True], colors=INK, linewidths=1.5))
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


def _write_support(axes: Axes, support: float, place: tuple[float, float]) -> None:
    look: dict[str, Any] = {"color": INK, "weight": "bold"} if support >= FIRM else {"color": GREY}
    text = f"{int(100 * support + 1e-6)}"
    axes.annotate(
        text, place, (-1, 1.6), textcoords="offset points", ha="right", size=SMALL, **look
    )


def _name_leaves(axes: Axes, leaves: Sequence[Leaf], looks: Looks, narrow: bool) -> None:
    """To the right of the tree: each leaf's marker and name, and its cluster's band and number."""
    place, inch = axes.get_yaxis_transform(), 1 / (_NARROW_TREE_WIDTH if narrow else _TREE_WIDTH)
    names = [drawable(_with_label(leaf, 24 if narrow else 42)) for leaf in leaves]
    stop = 1 + inch * ((0.35 if narrow else 0.85) + 0.06 * max(map(len, names)))
    for row, name in enumerate(names):
        axes.text(1 + 0.16 * inch, row, name, transform=place, va="center", size=SMALL)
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
            look = {"ha": "right", "va": "center", "size": SMALL, "color": GREY}
            number = f"{cluster}" if narrow else f"Cluster {cluster}"
            axes.text(stop - 0.04 * inch, rows[0], number, transform=place, **look)


def _with_label(leaf: Leaf, most: int) -> str:
    if leaf.label is None or leaf.label.casefold() in clip(leaf.name, most).casefold():
        return clip(leaf.name, most)
    label = clip(leaf.label, most // 2)
    return f"{clip(leaf.name, most - len(label) - 3)} ({label})"
