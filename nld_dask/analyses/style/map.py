"""A map on which documents that are built alike lie close together."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from nld_dask.base.arrays import Floats
from nld_dask.base.names import natural_key, shortened
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.fragments import CfgRules
from nld_dask.pages.figures import (
    MARKERS,
    PALETTE,
    RULE,
    evenly_spaced,
    is_narrow,
    legend_below,
    panel,
    room,
    short_names,
)
from nld_dask.syntax.notation.drawing import BLUE, GREY, drawable

MOST_RULES = 300
_MOST_POINTS, _FEWEST_POINTS, _BACKDROP_POINTS = 2000, 4, 2400
_MOST_NAMED, _LONGEST_NAME, _ROOM_FOR_NAMES = 150, 18, 450
_NAME_SIZE, _BACKDROP = 6.5, "#d3d7dc"


class DocumentMap(NamedTuple):
    points: Floats
    """One for each labelled document, and then one for each unlabelled text."""
    labels: list[str | None]
    variance: Floats
    """The share that each of the two components accounts for."""
    names: list[str]
    """What to write beside each unlabelled text. It is empty if they are too many."""
    shared: str
    """The start of all their names, which the map leaves out to make room."""
    is_numbered: bool
    """True if the names had no room, so that each text has its place in the page's table."""

    def of(self, label: str | None) -> Floats:
        return self.points[[name == label for name in self.labels]]


def document_map(subcorpus: Subcorpus, texts: Mapping[str, str]) -> DocumentMap | None:
    """Principal components of the commonest rules of masked trees, weighted as in Cosine Delta.

    The labels play no part in placing the points, so the map cannot flatter a model. `texts` has
    the name to show for each unlabelled text's id.
    """
    labels, ids = (
        np.array(subcorpus.about[column].to_pylist(), object) for column in ("label", "text_id")
    )
    unlabelled = subcorpus.about["label"].is_null().to_numpy()
    sides = [np.flatnonzero(side) for side in (~unlabelled, unlabelled) if side.any()]
    rows = np.concatenate([side[evenly_spaced(0, len(side), _MOST_POINTS)] for side in sides])
    if len(rows) < _FEWEST_POINTS:
        return None
    counts = CfgRules(binarise=False).count(subcorpus.documents).matrix[rows]
    commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_RULES]
    values = np.sqrt(counts[:, commonest].toarray() / counts.sum(axis=1)[:, None], dtype=float)
    if values.shape[1] < 2:
        return None
    values = normalize(StandardScaler().fit_transform(values))
    with np.errstate(invalid="ignore"):  # Identical documents have no variance to share out.
        pca = PCA(2, svd_solver="covariance_eigh").fit(values)
    if pca.singular_values_[1] < 1e-3:
        return None
    points = pca.transform(values)
    # Fixing each component's sign and rounding it gives the same figure on every machine.
    points = (points * np.where((points**3).sum(axis=0) < 0, -1, 1)).round(4)
    labels, ids, unlabelled = labels[rows], ids[rows], unlabelled[rows]
    mapped = list(dict.fromkeys(ids[unlabelled]))
    middles = [points[unlabelled & (ids == text)].mean(axis=0) for text in mapped]
    return DocumentMap(
        np.vstack([points[~unlabelled], *middles]),
        [*labels[~unlabelled], *[None] * len(mapped)],
        pca.explained_variance_ratio_,
        *_names(mapped, texts),
    )


def _names(mapped: Sequence[str], texts: Mapping[str, str]) -> tuple[list[str], str, bool]:
    if len(texts) > _MOST_NAMED:
        return [], "", False
    start = re.sub(r"[0-9]+$", "", commonprefix(list(texts.values())))  # noqa: RUF071
    for shared in ("", start):
        ends = {text: name.removeprefix(shared) or name for text, name in texts.items()}
        cut = shortened(ends.values(), _LONGEST_NAME)
        if sum(map(len, cut.values())) <= _ROOM_FOR_NAMES:
            return [drawable(cut.get(ends.get(text, ""), "")) for text in mapped], shared, False
    numbers = {text: str(number) for number, text in enumerate(texts, 1)}
    return [numbers.get(text, "") for text in mapped], "", True


def draw_map(found: DocumentMap, figure: Figure) -> None:
    labels = sorted({label for label in found.labels if label is not None}, key=natural_key)
    if len(labels) <= len(PALETTE):
        _one_map(figure, found, labels, 0)
        return
    top = _map_for_each_label(figure, found, labels)
    if None in found.labels:
        _one_map(figure, found, [], top + 0.2)


def _one_map(figure: Figure, found: DocumentMap, coloured: Sequence[str], top: float) -> None:
    """Draw every label on one map. Those that get no colour are grey."""
    width = min(4.6 if coloured else 6, room(figure) - 0.2)
    height = max(3.3, 0.7 * width)
    axes = panel(figure, 0, width, height, top)
    size, shown = float(np.clip(260 / len(found.points) ** 0.5, 7, 30)), short_names(coloured)
    keys, names = [], [shown[label] for label in coloured]
    for label, colour, marker in zip(coloured, PALETTE, MARKERS, strict=False):
        look: dict[str, Any] = {"color": colour, "marker": marker, "linewidths": 0, "alpha": 0.8}
        x, y = found.of(label).T
        keys.append(axes.scatter(x, y, size, **look))
    texts = found.of(None)
    if not coloured:
        x, y = found.points[: len(found.points) - len(texts)].T
        axes.scatter(x, y, size, color=_BACKDROP, linewidths=0)
    if len(texts):
        look = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.8}
        keys.append(axes.scatter(texts[:, 0], texts[:, 1], min(1.2 * size, 22), **look))
        names.append("no label")
    first, second = (f"{share:.1%} of the variance" for share in found.variance)
    axes.set(xticks=[], yticks=[], xlabel=f"First component ({first})")
    axes.set_ylabel(f"Second component ({second})")
    axes.margins(0.08)
    if found.names:
        _write_names(axes, texts, found.names, 72 * np.array([width, height]))
    scale = (30 / size) ** 0.5
    if coloured and is_narrow(figure):
        legend_below(figure, keys, names, markerscale=scale)
    elif coloured:
        axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1, 1), markerscale=scale)


def _write_names(axes: Axes, points: Floats, names: Sequence[str], extent: Floats) -> None:
    """Put each name at the nearest place that covers no other name or point, in points."""
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    places = (points - low) / (high - low) * extent
    middles, halves = places, np.full(places.shape, 2.6)
    turns = np.array([0, 4, 2, 6, 1, 3, 5, 7]) * np.pi / 4
    reach, turn = np.array(list(product((3.5, 9, 16, 24, 34), turns))).T
    directions = np.column_stack([np.cos(turn), np.sin(turn)])
    for name, point, place in zip(names, points, places, strict=True):
        half = _NAME_SIZE * np.array([0.32 * len(name), 0.55])
        offsets = directions * reach[:, None] + directions.round() * half
        tried = place + offsets
        covered = (abs(tried[:, None] - middles) < halves + half).all(axis=2).sum(axis=1)
        outside = ((tried < half) | (tried > extent - half)).any(axis=1)
        best = int(np.argmin(covered + 2 * outside))
        middles, halves = np.vstack([middles, tried[best]]), np.vstack([halves, half])
        line = {"arrowstyle": "-", "lw": 0.4, "color": GREY, "shrinkA": 0, "shrinkB": 2.5}
        look: dict[str, Any] = {"size": _NAME_SIZE, "ha": "center", "va": "center_baseline"}
        look |= (
            {"arrowprops": line, "bbox": {"pad": 0, "lw": 0, "fill": False}} if best >= 8 else {}
        )
        axes.annotate(name, tuple(point), tuple(offsets[best]), textcoords="offset points", **look)


def _map_for_each_label(figure: Figure, found: DocumentMap, labels: Sequence[str]) -> float:
    """Small maps, where colours are too few, and their height. For speed, all share one axes."""
    columns = min(math.ceil(len(labels) ** 0.5) + 1, int(room(figure) / 0.9))
    rows, side = math.ceil(len(labels) / columns), room(figure) / columns
    axes = panel(figure, 0, room(figure), side * rows)
    low, reach = found.points.min(axis=0), np.maximum(np.ptp(found.points, axis=0), 1e-9)
    backdrop = found.points[:: math.ceil(len(found.points) * len(labels) / _BACKDROP_POINTS)]
    behind, in_front, frames = [], [], []
    for at, (label, name) in enumerate(shortened(labels, int(105 * side / _NAME_SIZE)).items()):
        corner = np.array([at % columns, -(at // columns)])
        behind.append(corner + 0.04 + (backdrop - low) / reach * (0.86, 0.7))
        in_front.append(corner + 0.04 + (found.of(label) - low) / reach * (0.86, 0.7))
        frames.append(corner + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (0.94, 0.78))
        axes.text(corner[0], corner[1] + 0.82, drawable(name), size=min(8, 105 * side / len(name)))
    axes.add_collection(LineCollection(frames, colors=RULE, linewidths=0.6))
    axes.plot(*np.concatenate(behind).T, "o", ms=2.2, mew=0, color=_BACKDROP)
    axes.plot(*np.concatenate(in_front).T, "o", ms=2.4, mew=0, color=BLUE, alpha=0.8)
    axes.set(xlim=(-0.01, columns - 0.05), ylim=(0.98 - rows, 0.98))
    axes.set_axis_off()
    return side * rows
