"""Profiles, outlines and the map, which a run's page shares with that of `nld style`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines
from nld_dask.report import style_figures
from nld_dask.report.cards import showable
from nld_dask.report.document_map import MOST_RULES, map_of
from nld_dask.report.examples import EXAMPLE_CHARACTERS, Example, Examples
from nld_dask.report.excerpts import Excerpt
from nld_dask.report.figures import Plot, Section
from nld_dask.report.sample import Sample
from nld_dask.report.settings import MOST_LABELS
from nld_dask.style.summary import ALL_VOICES, StyleTables

TYPES = {
    "simple": "Simple",
    "complex": "Complex",
    "compound": "Compound",
    "complex_compound": "Complex-\ncompound",
    "loose": "Loose",
    "periodic": "Periodic",
}
_SHAPES = {
    "length": "Length\nin tokens",
    "leaf_height": "Leaf\nheight",
    "furcation_height": "Furcation\nheight",
    "level_width": "Level\nwidth",
    "horizontal_imbalance": "Horizontal\nimbalance",
    "vertical_imbalance": "Vertical\nimbalance",
}
_MOST_MARKERS, _MARKERS_A_LABEL = 300, 8


def style_section(
    tables: StyleTables, sample: Sample, labels: Sequence[str], quotes: bool
) -> Section:
    rows = [row for row in _of_labels(tables.labels, labels) if row["sentences"]]
    plots: dict[str, Plot] = {
        "sentence-types": partial(style_figures.profiles, rows, TYPES, 100),
        "tree-shapes": partial(style_figures.profiles, rows, _SHAPES, 1),
    }
    if found := map_of(sample.documents, sample.about["label"].to_pylist()):
        plots["map"] = partial(style_figures.document_map, found)
    outlines = markers_of(tables.outlines, "outline", Outlines(), sample, labels, quotes)
    values = {
        "profiles": rows,
        "types": TYPES,
        "outlines": outlines,
        "outline_tags": [
            tag for own in outlines.values() for row in own for tag in row["outline"].split()
        ],
        "map": found,
        "map_rules": MOST_RULES,
        "sampled": None if sample.is_whole else len(sample.numbers),
        "most_labels": MOST_LABELS,
    }
    return Section(values, plots)


def _of_labels(table: pa.Table, labels: Sequence[str]) -> list[dict[str, Any]]:
    wanted = pc.is_in(table["label"], pa.array(labels, table["label"].type))
    rows: list[dict[str, Any]] = table.filter(wanted).to_pylist()
    return rows


def markers_of(
    table: pa.Table, kind: str, family: Family, sample: Sample, labels: Sequence[str], quotes: bool
) -> dict[str, list[dict[str, Any]]]:
    """Each label's outlines or rules, with an example of each."""
    voices = max(pc.count_distinct(table["voice"]).as_py(), 1)
    most = min(_MARKERS_A_LABEL, max(_MOST_MARKERS // (len(labels) * voices), 1))
    rows = [
        row
        for row in _of_labels(table, labels)
        if row["rank"] <= most and showable(family, row[kind], frozenset(), quotes)
    ]
    names = list(dict.fromkeys(row[kind] for row in rows))
    examples = Examples(sample, family, names) if quotes and names else None
    found: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        text, row["example"] = row["example"], None
        if examples:
            # The sample knows no voices, so a voice keeps the table's own, unmarked example.
            marked = examples.of(row[kind], [row["label"]], 1) if row["voice"] == ALL_VOICES else []
            excerpt = Excerpt(text, [], "").clipped(EXAMPLE_CHARACTERS)
            plain = Example(excerpt, row["label"], row["document"], row["sentence"])
            row["example"] = marked[0] if marked else plain
        found.setdefault(row["label"], []).append(row)
    return found
