"""The page of `nld style`, whose sections on style a run's page has too."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.features.family import Family
from nld_dask.features.feng import TreePatterns
from nld_dask.report import style_figures
from nld_dask.report.cards import EXAMPLE_CHARACTERS, Example, Examples, Sample, showable
from nld_dask.report.document_map import MOST_RULES, map_of
from nld_dask.report.figures import Picture, picture
from nld_dask.report.fragment import Fragment
from nld_dask.report.matches import Excerpt, Outlines
from nld_dask.report.page import glossary, render
from nld_dask.report.provenance import name_of, provenance
from nld_dask.report.settings import MOST_LABELS
from nld_dask.style.summary import ALL_VOICES, StyleTables

PAGE = "report.html"

TYPES = {
    "simple": "Simple",
    "complex": "Complex",
    "compound": "Compound",
    "complex_compound": "Complex-\ncompound",
    "loose": "Loose",
    "periodic": "Periodic",
}
SHAPES = {
    "length": "Length\nin tokens",
    "leaf_height": "Leaf\nheight",
    "furcation_height": "Furcation\nheight",
    "level_width": "Level\nwidth",
    "horizontal_imbalance": "Horizontal\nimbalance",
    "vertical_imbalance": "Vertical\nimbalance",
}
_MOST_MARKERS, _MARKERS_A_LABEL = 300, 8


def style_report(
    tables: StyleTables,
    sample: Sample,
    labels: Sequence[str],
    rejected: pa.Table,
    record: Mapping[str, Any],
    *,
    corpus: str,
    is_sample: bool,
    quotes: bool,
) -> dict[str, bytes]:
    """The page and its figures, by their paths in the folder. It details these labels."""
    values, pictures = style_sections(tables, sample, labels, quotes)
    rules = _markers(tables.rules, "rule", TreePatterns(), sample, labels, quotes)
    rows = [row for own in rules.values() for row in own]
    for row in rows:
        row["fragment"] = Fragment(row["rule"])
    page = render(
        "style.html",
        **values,
        **provenance(record, tables.notes["note"].to_pylist(), rejected),
        pictures=pictures,
        quotes=quotes,
        corpus=name_of(corpus),
        is_sample=is_sample,
        variation=[row for row in values["profiles"] if row["coverage"] is not None],
        rules=rules,
        glossary=glossary((row["fragment"] for row in rows), values["outline_tags"]),
        sentences=len(tables.sentences),
        texts=pc.count_distinct(tables.documents["document"]).as_py(),
        label_count=pc.count_distinct(tables.labels["label"]).as_py(),
        contrasts=_contrasts(values["profiles"]),
    )
    return files_of(page, pictures)


def style_sections(
    tables: StyleTables, sample: Sample, labels: Sequence[str], quotes: bool
) -> tuple[dict[str, Any], dict[str, Picture]]:
    rows = [row for row in _of_labels(tables.labels, labels) if row["sentences"]]
    pictures = {
        "sentence-types": picture(style_figures.profiles, rows, TYPES, 100),
        "tree-shapes": picture(style_figures.profiles, rows, SHAPES, 1),
    }
    if found := map_of(sample.documents, sample.about["label"].to_pylist()):
        pictures["map"] = picture(style_figures.document_map, found)
    outlines = _markers(tables.outlines, "outline", Outlines(), sample, labels, quotes)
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
    return values, pictures


def files_of(page: bytes, pictures: Mapping[str, Picture]) -> dict[str, bytes]:
    files = {PAGE: page}
    for name, (svg, pdf, _) in pictures.items():
        files |= {f"figures/{name}.svg": svg, f"figures/{name}.pdf": pdf}
    return files


def _of_labels(table: pa.Table, labels: Sequence[str]) -> list[dict[str, Any]]:
    wanted = pc.is_in(table["label"], pa.array(labels, table["label"].type))
    rows: list[dict[str, Any]] = table.filter(wanted).to_pylist()
    return rows


def _markers(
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


def _contrasts(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The measures whose highest and lowest labels lie furthest apart, beyond both intervals."""
    found = []
    for measure in ("length", *TYPES):
        own = [it for it in rows if it["voice"] == rows[0]["voice"]]
        own = [it for it in own if it[f"{measure}_low"] is not None]
        if len(own) > 1:
            low, *_, high = sorted(own, key=lambda row: row[measure])
            if (gap := high[f"{measure}_low"] - low[f"{measure}_high"]) > 0:
                found.append(
                    {"measure": measure, "low": low, "high": high, "gap": gap / high[measure]}
                )
    return sorted(found, key=lambda contrast: -contrast["gap"])[:3]
