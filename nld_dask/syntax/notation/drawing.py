"""Laying a small tree out, and drawing it as SVG. Lengths are in pixels, downwards from the top."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from nld_dask.syntax.notation.arcs import (
    Kind,
    Node,
    children_of,
    heads_of,
    is_of_dependencies,
    is_relation,
)
from nld_dask.syntax.trees.tags import meaning_of

FONT_SIZE = 13
SANS = "Inter, 'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif"
INK, GREY, BLUE, ORANGE = "#1c2128", "#69717d", "#0065a3", "#b34d00"
COLOURS: dict[Kind, str] = {
    "inner": INK,
    "frontier": INK,
    "word": BLUE,
    "masked": GREY,
    "more": GREY,
}
_ROW, _LEVEL, _GAP, _MARGIN = 35, 24, 13, 4
_NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Geometry(NamedTuple):
    places: list[tuple[float, float]]
    """The middle of each node's baseline."""
    lines: list[tuple[list[tuple[float, float]], bool]]
    """The points of each line, and whether it is dashed."""
    width: float
    height: float


def drawable(text: str) -> str:
    """The text less the control characters that XML forbids."""
    return _NOT_XML.sub("\ufffd", text)


def is_tiny(node: Node) -> bool:
    """Whether it is a stop or a quotation mark, which is easily missed among the lines."""
    return set(node.text) <= set(".,:;'`\"")


def lay_out(nodes: Sequence[Node]) -> Geometry:
    return _as_arcs(nodes) if is_of_dependencies(nodes) else _as_branches(nodes)


def _as_branches(nodes: Sequence[Node]) -> Geometry:
    """Each subtree has a box of its own, and a parent stands midway over its children."""
    children = children_of(nodes)
    width, middle, shift = [0.0] * len(nodes), [0.0] * len(nodes), [0.0] * len(nodes)
    for at in reversed(range(len(nodes))):
        half, below = _width(nodes[at].text) / 2, 0.0
        for child in children[at]:
            shift[child], below = below, below + width[child]
        outer = [shift[child] + middle[child] for child in children[at][:1] + children[at][-1:]]
        centre = sum(outer) / 2
        middle[at] = max(centre, half)
        width[at] = middle[at] + max(below - centre, half)
        for child in children[at]:
            shift[child] += middle[child] - centre
    places = [(middle[0], float(_MARGIN + FONT_SIZE))]
    lines = []
    for at, node in enumerate(nodes[1:], 1):
        above_x, above_y = places[node.parent]
        x, y = above_x + shift[at], above_y + _ROW
        places.append((x, y))
        lines.append(([(above_x, above_y + 5), (x, y - FONT_SIZE)], node.kind == "more"))
        if node.kind == "frontier":
            lines.append((_triangle(x, y + 5), False))
    lowest = max(
        y + 12 * (node.kind == "frontier") for node, (_, y) in zip(nodes, places, strict=True)
    )
    return Geometry(places, lines, width[0], lowest + 2 * _MARGIN)


def _triangle(x: float, top: float) -> list[tuple[float, float]]:
    return [(x, top), (x + 8, top + 9), (x - 8, top + 9), (x, top)]


def _as_arcs(nodes: Sequence[Node]) -> Geometry:
    """The words stand in a row, and an arrow with a relation's name leads to each from its head."""
    children, heads = children_of(nodes), heads_of(nodes)
    # A relation's name stands over its own word, so a word's column must be as wide.
    width = [_width(node.text) for node in nodes]
    for at, node in enumerate(nodes):
        column = node.parent if node.kind in ("word", "masked") else heads[at]
        width[column] = max(width[column], width[at])
    across, right = [0.0] * len(nodes), 0.0
    for at, node in enumerate(nodes):
        if heads[at] == at and node.kind not in ("word", "masked"):
            across[at], right = right + width[at] / 2, right + width[at]
    # An arc passes over those of its head's nearer dependents, and over all that is below them.
    level = [0] * len(nodes)
    for at in reversed(range(len(nodes))):
        relations = [child for child in children[at] if is_relation(nodes[child])]
        for side in (
            [c for c in relations if c < heads[at]][::-1],
            [c for c in relations if c >= heads[at]],
        ):
            for nearer, child in pairwise(side):
                level[child] = max(level[child], level[nearer] + 1)
        if is_relation(nodes[at]) or at == 0:
            level[at] = 1 + max((level[child] for child in relations), default=0)
    floor = float(_MARGIN + FONT_SIZE + level[0] * _LEVEL)
    places, lines = [], []
    for at, node in enumerate(nodes):
        x, y = across[heads[at]], floor - level[at] * _LEVEL + 4
        if node.kind in ("word", "masked"):
            places.append((across[node.parent], floor + 2.6 * FONT_SIZE))
        else:
            places.append((x, y - 4 if level[at] else floor + 1.2 * FONT_SIZE))
        if is_relation(node):
            head = across[heads[node.parent]] if at else x
            start = head + 5 * ((x > head) - (x < head))
            arc = [(start, floor), (start, y), (x, y)] if head != x else [(x, y)]
            is_among_more = bool(at) and nodes[heads[node.parent]].kind == "more"
            lines.append(([*arc, (x, floor)], is_among_more))
            lines.append(([(x - 3, floor - 6), (x, floor), (x + 3, floor - 6)], False))
            if node.kind == "frontier":
                lines.append((_triangle(x, floor + 5), False))
    return Geometry(places, lines, right, max(floor + 16, *(y for _, y in places)) + 2 * _MARGIN)


def tree_svg(nodes: Sequence[Node], name: str) -> str:
    """A drawing that needs no style sheet, so that it looks the same in a page and on its own."""
    places, lines, width, height = lay_out(nodes)
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" '
        f'aria-label="{escape(drawable(name))}" font-family="{SANS}" font-size="{FONT_SIZE}" '
        f'text-anchor="middle" fill="{INK}">'
    ]
    for dashed in sorted({dashed for _, dashed in lines}):
        of_kind = (points for points, is_dashed in lines if is_dashed == dashed)
        path = "".join("M" + " ".join(f"{x:.1f},{y:.0f}" for x, y in points) for points in of_kind)
        dashes = ' stroke-dasharray="2 3"' * dashed
        parts.append(f'<path d="{path}" fill="none" stroke="{GREY}"{dashes}/>')
    of_dependencies = is_of_dependencies(nodes)
    for node, (x, y) in zip(nodes, places, strict=True):
        look = "" if COLOURS[node.kind] == INK else f' fill="{COLOURS[node.kind]}"'
        look += ' font-style="italic" font-weight="600"' * (node.kind == "word")
        if is_tiny(node):
            look += ' font-size="19"' + ' dy="7"' * (node.text[0] not in ".,:;")
        meaning = node.kind in ("inner", "frontier") and meaning_of(
            node.text, of_dependencies=of_dependencies
        )
        content = escape(drawable(node.text)) + (f"<title>{meaning}</title>" if meaning else "")
        parts.append(f'<text x="{x:.1f}" y="{y:.0f}"{look}>{content}</text>')
    return "".join(parts) + "</svg>"


def _width(text: str) -> float:
    """The room that a text needs. It is a generous guess, since the reader's font is unknown."""
    ems = sum(
        1.0 if c in "MWmw…" or unicodedata.east_asian_width(c) in "WF" else 0.72 - c.islower() / 8
        for c in text
    )
    return max(ems * FONT_SIZE, 14) + _GAP
