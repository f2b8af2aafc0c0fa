"""The page of `nld style`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.style import figures as style_figures
from nld_dask.analyses.style.section import labels_detailed, markers_of, style_section
from nld_dask.analyses.style.summary import StyleTables
from nld_dask.base.notes import Note
from nld_dask.features.feng import TreePatterns
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages.figures import Plot, Section, page_files
from nld_dask.pages.provenance import provenance
from nld_dask.syntax.measures.complexity import INDICES, describe_index

_DRAWN_INDICES = {
    "MLS": "Words per sentence",
    "MLT": "Words per T-unit",
    "MLC": "Words per clause",
    "DC/C": "Dependent clauses per clause",
    "CP/C": "Coordinate phrases per clause",
    "CN/C": "Complex nominals per clause",
}


def style_report(
    tables: StyleTables,
    subcorpus: Subcorpus,
    labels: Sequence[str],
    notes: Sequence[Note],
    rejected: pa.Table,
    record: Mapping[str, Any],
    *,
    corpus: str,
    quotes: bool,
) -> dict[str, bytes]:
    """The page and its figures, by their paths in the folder. Its figures show `labels`."""
    labelled = tables.labels["labelled"]
    texts = {name: name for name in tables.labels["label"].filter(pc.invert(labelled)).to_pylist()}
    style = style_section(tables, subcorpus, labels, texts, quotes)
    profiles = style.values["profiles"]
    detailed = labels_detailed(profiles)
    values = provenance(record, corpus, notes, rejected, quotes=quotes) | {
        "variation": [row for row in profiles if row["coverage"] is not None],
        "rules": markers_of(tables.rules, "rule", TreePatterns(), subcorpus, detailed, quotes),
        "sentences": len(tables.sentences),
        "texts": pc.count_distinct(tables.documents["document"]).as_py(),
        "label_count": pc.count_distinct(tables.labels["label"].filter(labelled)).as_py(),
        "unlabelled": len(texts),
        "drawn": len(labels),
        "is_overview": len(detailed) < len({row["label"] for row in profiles}),
    }
    return page_files("style.html", style, _complexity(profiles, detailed), Section(values, {}))


def _complexity(profiles: Sequence[Mapping[str, Any]], detailed: Sequence[str]) -> Section:
    profiles = [row for row in profiles if row.keys() >= INDICES.keys()]
    by_label: dict[str, list[Mapping[str, Any]]] = {}
    for row in profiles:
        if row["label"] in detailed:
            by_label.setdefault(row["label"], []).append(row)
    # A label with no clause at all has nothing to draw.
    drawn = [row for row in profiles if all(row[index] is not None for index in _DRAWN_INDICES)]
    plots: dict[str, Plot] = {}
    if drawn:
        plots["complexity"] = partial(style_figures.profiles, drawn, _DRAWN_INDICES, 1)
    indices = {index: describe_index(index) for index in INDICES}
    return Section({"complexity": by_label, "indices": indices}, plots)
