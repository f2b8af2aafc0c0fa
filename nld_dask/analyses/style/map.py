"""A map on which documents that are built alike lie close together."""

import math
import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from nld_dask.base.arrays import Floats
from nld_dask.base.names import natural_key, shortened
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.fragments import CfgRules
from nld_dask.pages.figures import PALETTE, RULE, SMALL, evenly_spaced, panel, room
from nld_dask.pages.maps import MOST_NAMES, MOST_POINTS, text_map
from nld_dask.syntax.notation.drawing import BLUE, drawable

MOST_RULES = 300
_FEWEST_POINTS, _BACKDROP_POINTS, _BACKDROP = 4, 2400, "#d3d7dc"
_LONGEST_NAME, _ROOM_FOR_NAMES = 18, 450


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
    rows = np.concatenate([side[evenly_spaced(0, len(side), MOST_POINTS)] for side in sides])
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
    if len(texts) > MOST_NAMES:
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
    titles = [
        f"{place} component ({share:.1%} of the variance)"
        for place, share in zip(("First", "Second"), found.variance, strict=True)
    ]
    labels = sorted(set(filter(None, found.labels)), key=natural_key)
    if len(labels) <= len(PALETTE):
        text_map(found.points, found.labels, found.names, figure, titles=titles)
        return
    top = _map_for_each_label(figure, found, labels) + 0.2
    if None in found.labels:
        kinds = [label and "labelled" for label in found.labels]
        looks = {"labelled": {"color": _BACKDROP, "marker": "o"}}
        text_map(found.points, kinds, found.names, figure, looks=looks, titles=titles, top=top)


def _map_for_each_label(figure: Figure, found: DocumentMap, labels: Sequence[str]) -> float:
    """Small maps, where colours are too few, and their height. For speed, all share one axes."""
    columns = min(math.ceil(len(labels) ** 0.5) + 1, int(room(figure) / 0.9))
    rows, side = math.ceil(len(labels) / columns), room(figure) / columns
    axes = panel(figure, 0, room(figure), side * rows)
    low, reach = found.points.min(axis=0), np.maximum(np.ptp(found.points, axis=0), 1e-9)
    places = 0.04 + (found.points - low) / reach * (0.86, 0.7)
    backdrop = places[:: math.ceil(len(found.points) * len(labels) / _BACKDROP_POINTS)]
    behind, in_front, frames = [], [], []
    for at, (label, name) in enumerate(shortened(labels, int(105 * side / SMALL)).items()):
        corner = np.array([at % columns, -(at // columns)])
        behind.append(corner + backdrop)
        in_front.append(corner + places[[other == label for other in found.labels]])
        frames.append(corner + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (0.94, 0.78))
        axes.text(corner[0], corner[1] + 0.82, drawable(name), size=SMALL)
    axes.add_collection(LineCollection(frames, colors=RULE, linewidths=0.6))
    axes.plot(*np.concatenate(behind).T, "o", ms=2.2, mew=0, color=_BACKDROP)
    axes.plot(*np.concatenate(in_front).T, "o", ms=2.4, mew=0, color=BLUE, alpha=0.8)
    axes.set(xlim=(-0.01, columns - 0.05), ylim=(0.98 - rows, 0.98))
    axes.set_axis_off()
    return side * rows
