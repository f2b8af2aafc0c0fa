"""The page of `nld style`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.style import figures as style_figures
from nld_dask.analyses.style.section import labels_detailed, markers_of, style_section
from nld_dask.analyses.style.summary import StyleTables
from nld_dask.base.arrays import as_strings, with_column
from nld_dask.base.names import anonymous, natural_key
from nld_dask.base.notes import Note
from nld_dask.features.feng import TreePatterns
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages import MOST_LABELS
from nld_dask.pages.figures import Plot, Section, page_files
from nld_dask.pages.label_names import LabelNames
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


def style_files(
    corpus: str,
    tables: StyleTables,
    subcorpus: Subcorpus,
    notes: Sequence[Note],
    rejected: pa.Table,
    record: Mapping[str, Any],
    *,
    quotes: bool,
) -> dict[str, bytes]:
    """The page and its figures, by their paths in the folder."""
    if not quotes:
        tables, subcorpus = _with_names_numbered(tables, subcorpus)
    labelled = tables.labels["labelled"]
    texts = {name: name for name in tables.labels["label"].filter(pc.invert(labelled)).to_pylist()}
    sampled = sorted(set(subcorpus.about["label"].drop_null().to_pylist()), key=natural_key)
    # Unlabelled texts stand for themselves, and fill whatever room the labels leave.
    labels = list(dict.fromkeys([*sampled, *texts]))[:MOST_LABELS]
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


def _with_names_numbered(
    tables: StyleTables, subcorpus: Subcorpus
) -> tuple[StyleTables, Subcorpus]:
    """Number the labels, and the texts that stand for themselves: either may be a name."""
    labels = tables.labels
    names = as_strings(pc.unique(labels["label"]))
    labelled = set(labels.filter(labels["labelled"])["label"].to_pylist())
    page_labels = LabelNames(labelled, quotes=False)
    shown = as_strings(
        [
            page_labels.of(name) if name in labelled else anonymous(at)
            for at, name in enumerate(names.to_pylist(), 1)
        ]
    )

    def renamed(table: pa.Table, name: str = "label") -> pa.Table:
        if name not in table.column_names:
            return table
        return with_column(table, name, shown.take(pc.index_in(as_strings(table[name]), names)))

    shown_tables = "labels", "narration", "outlines", "rules"
    changed = {name: renamed(getattr(tables, name)) for name in shown_tables}
    about = renamed(page_labels.in_table(subcorpus.about), "text_id")
    return tables._replace(**changed), subcorpus._replace(about=about)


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
