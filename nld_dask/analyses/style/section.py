"""The sections on style that the page of a run and that of `nld style` share."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.style import figures as style_figures
from nld_dask.analyses.style.differences import StyleDifference, clearest, differing
from nld_dask.analyses.style.key import Sentences, shape_key, type_key
from nld_dask.analyses.style.map import MOST_RULES, document_map, draw_map
from nld_dask.analyses.style.markers import FALSE_DISCOVERY_RATE, LEAST_OCCURRENCES
from nld_dask.analyses.style.summary import ALL_VOICES, StyleTables
from nld_dask.base.arrays import as_strings, with_column
from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines
from nld_dask.features.finding.examples import EXAMPLE_CHARACTERS, Example, Examples
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.matches import Excerpt
from nld_dask.pages import MOST_LISTED
from nld_dask.pages.cards import fragment_of, showable
from nld_dask.pages.figures import Plot, Section
from nld_dask.syntax.measures.dependencies import RELATION_SHARES
from nld_dask.syntax.trees.tags import meaning_of
from nld_dask.syntax.trees.universal import universal_meaning

TYPES = {
    "simple": "Simple",
    "complex": "Complex",
    "compound": "Compound",
    "complex_compound": "Complex-compound",
    "loose": "Loose",
    "periodic": "Periodic",
}
_SHAPES = {
    "length": "Sentence length",
    "leaf_height": "Leaf height",
    "furcation_height": "Furcation height",
    "level_width": "Level width",
    "horizontal_imbalance": "Horizontal imbalance",
    "vertical_imbalance": "Vertical imbalance",
}
_DEPENDENCY_SHAPES = {
    "length": "Sentence length",
    "dependency_distance": "Distance from word to head",
    "dependency_depth": "Depth of a word",
    "tree_depth": "Depth of a tree",
    "head_first": "Share of words after their head",
}
_MOST_RELATIONS = 6
_LEAST_COMPARED = 10
"""With fewer sentences, a narrow interval is too often luck."""
_MOST_MARKERS, _MARKERS_A_LABEL = 300, 6
_MOST_TEXTS_DETAILED, _MOST_DRAWN_TWICE = 12, 24

Row = dict[str, Any]


def style_section(
    tables: StyleTables,
    subcorpus: Subcorpus,
    labels: Sequence[str],
    texts: Mapping[str, str],
    quotes: bool,
) -> Section:
    """`texts` has the name to show for each unlabelled text's id, in the page's order."""
    rows, narration = (_measured(table, labels) for table in (tables.labels, tables.narration))
    unnarrated = _unnarrated(rows, narration) if len(tables.narration) else []
    narration = [row for row in narration if row["label"] not in unnarrated]
    types = {name: title for name, title in TYPES.items() if name in tables.labels.column_names}
    of_dependencies = "head_first" in tables.labels.column_names
    shapes = _DEPENDENCY_SHAPES if of_dependencies else _SHAPES
    draws_all = len(narration) <= _MOST_DRAWN_TWICE
    plots = _profile_plots(narration + rows * draws_all, types, shapes)
    if found := document_map(subcorpus, texts):
        plots["map"] = partial(draw_map, found)
    compared = _compared(narration if tables.narration.num_columns else rows, rows)
    sentences = Sentences(tables.sentences) if quotes else None
    detailed = labels_detailed(rows)
    values = {
        "profiles": rows,
        "draws_all": draws_all,
        "listed": tables.labels.to_pylist()[:MOST_LISTED],
        "narration": tables.narration[:MOST_LISTED].to_pylist(),
        "unnarrated": unnarrated,
        "least_compared": _LEAST_COMPARED,
        "compared": len({row["label"] for row in compared}),
        "of_one_text": _of_one_text(rows),
        "differences": [(pair, _showing(pair, sentences)) for pair in clearest(compared)],
        "columns": _columns(narration or rows, compared, [*types, *shapes]),
        "types": types,
        "shapes": shapes,
        "type_key": type_key(types, sentences),
        "shape_key": None if of_dependencies else shape_key(shapes, sentences),
        "outlines": markers_of(tables.outlines, "outline", Outlines(), subcorpus, detailed, quotes),
        "map": found,
        "map_rules": MOST_RULES,
        "sampled": None if subcorpus.is_whole else len(subcorpus.numbers),
    }
    return Section(values, plots)


def _columns(rows: Sequence[Row], compared: Sequence[Row], measures: Sequence[str]) -> list[Row]:
    """Rows for the reader to choose a pair from. Each says which others differ, in what."""
    column = {(row["label"], row["voice"]): at for at, row in enumerate(rows)}
    apart: list[dict[str, list[int]]] = [{name: [] for name in measures} for _ in rows]
    for measure, low, high, *_ in differing(compared, measures):
        lower, higher = (column[row["label"], row["voice"]] for row in (low, high))
        apart[higher][measure].append(lower)
    return [row | {"above": apart[at], "is_tested": row in compared} for at, row in enumerate(rows)]


def _measured(table: pa.Table, labels: Sequence[str]) -> list[Row]:
    """The rows of these labels that have any sentence."""
    return [row for row in _of_labels(table, labels) if row["sentences"]] if len(table) else []


def labels_detailed(rows: Sequence[Row]) -> list[str]:
    """The labels that get a panel of their own. Many unlabelled texts get only an overview."""
    is_few = len({row["label"] for row in rows if not row["labelled"]}) <= _MOST_TEXTS_DETAILED
    return list(dict.fromkeys(row["label"] for row in rows if row["labelled"] or is_few))


def _compared(rows: list[Row], all_rows: Sequence[Row]) -> list[Row]:
    """The rows that the headline may set against one another.

    With two labels or more, a disputed text is not set against its own author. Nor does a label of
    one text take part, since nothing shows how its texts vary.
    """
    if len({row["label"] for row in all_rows if row["labelled"]}) > 1:
        rows = [row for row in rows if row["labelled"] and row["documents"] > 1]
    return [row for row in rows if row["sentences"] >= _LEAST_COMPARED]


def _of_one_text(rows: Sequence[Row]) -> list[str]:
    """The labels that have only one text."""
    labels = dict.fromkeys(row["label"] for row in rows if row["labelled"])
    with_more = {row["label"] for row in rows if row["documents"] > 1}
    return [label for label in labels if label not in with_more]


def _unnarrated(rows: Sequence[Row], narration: Sequence[Row]) -> list[str]:
    """Labels with hardly any narration."""
    narrated = {row["label"]: row["sentences"] for row in narration}
    return [
        row["label"]
        for row in rows
        if narrated.get(row["label"], 0) < min(_LEAST_COMPARED, row["sentences"] / 2)
    ]


def _profile_plots(
    rows: Sequence[Row], types: Mapping[str, str], shapes: Mapping[str, str]
) -> dict[str, Plot]:
    plots: dict[str, Plot] = {}
    if types:
        plots["sentence-types"] = partial(style_figures.profiles, rows, types, 100)
    # Sentences of one word have no arcs to measure.
    if drawn := [row for row in rows if all(row[name] is not None for name in shapes)]:
        plots["tree-shapes"] = partial(style_figures.profiles, drawn, shapes, 1)
        if shapes is _DEPENDENCY_SHAPES:
            plots["relations"] = partial(style_figures.profiles, drawn, _relations(drawn), 100)
    return plots


def _showing(difference: StyleDifference, sentences: Sentences | None) -> list[tuple[str, Example]]:
    """Sentences that show a difference, each with its label."""
    measure, low, high, *_ = difference
    if sentences and measure == "length":
        found = [(row["label"], sentences.of_length(row)) for row in (low, high)]
    elif sentences and measure in TYPES:
        found = [(high["label"], sentences.of_type(measure, high))]
    else:
        found = []
    return [(label, example) for label, example in found if example]


def _relations(rows: Sequence[Row]) -> dict[str, str]:
    """The titles of the relations whose shares differ most between labels, or else the largest."""

    def spread(name: str) -> tuple[float, float]:
        shares = [row[name] for row in rows]
        return max(shares) - min(shares), max(shares)

    titles = {}
    for name in sorted(RELATION_SHARES, key=spread, reverse=True)[:_MOST_RELATIONS]:
        meaning = universal_meaning(name.removeprefix("relation_")) or "other relations"
        titles[name] = meaning.capitalize()
    return titles


def _of_labels(table: pa.Table, labels: Sequence[str]) -> list[Row]:
    wanted = pc.is_in(table["label"], pa.array(labels, table["label"].type))
    rows: list[Row] = table.filter(wanted).to_pylist()
    return rows


def markers_of(
    table: pa.Table,
    kind: str,
    family: Family,
    subcorpus: Subcorpus,
    labels: Sequence[str],
    quotes: bool,
) -> dict[str, list[Row]]:
    """Each label's outlines or rules that pass the test or, if it cannot be made, are not rare."""
    voices = max(pc.count_distinct(table["voice"]).as_py(), 1)
    most = min(_MARKERS_A_LABEL, max(_MOST_MARKERS // max(len(labels) * voices, 1), 1))
    candidates = _of_labels(table, labels)
    rows = [
        row
        for row in candidates
        if row["rank"] <= most
        and _is_evident(row)
        and showable(family, row[kind], frozenset(), quotes)
    ]
    names = list(dict.fromkeys(row[kind] for row in rows))
    examples = Examples(_texts_as_labels(subcorpus), family, names) if quotes and names else None
    found: dict[str, list[Row]] = {row["label"]: [] for row in candidates}
    for row in rows:
        row["fragment"] = fragment_of(family, row[kind])
        row["parts"] = [] if row["fragment"] else _parts(row[kind])
        row["reading"] = family.describe(row[kind])
        row["example"] = examples and _marked(row, row[kind], examples)
        found[row["label"]].append(row)
    return found


def _is_evident(marker: Row) -> bool:
    if marker["q_value"] is None:
        return bool(marker["occurrences"] >= LEAST_OCCURRENCES)
    return bool(marker["q_value"] <= FALSE_DISCOVERY_RATE)


def _parts(outline: str) -> list[tuple[str, str | None]]:
    tags = outline.split()
    of_dependencies = any(map(str.islower, tags))
    return [(tag, meaning_of(tag, of_dependencies=of_dependencies)) for tag in tags]


def _texts_as_labels(subcorpus: Subcorpus) -> Subcorpus:
    about = subcorpus.about
    named = pc.coalesce(as_strings(about["label"]), as_strings(about["text_id"]))
    return subcorpus._replace(about=with_column(about, "label", named))


def _marked(marker: Row, name: str, examples: Examples) -> Example:
    """The example of a row's outline. One for a single voice is the table's, unmarked."""
    if marker["voice"] == ALL_VOICES and (found := examples.of(name, [marker["label"]], 1)):
        return found[0]
    excerpt = Excerpt(marker["example"], [], "").clipped(EXAMPLE_CHARACTERS)
    return Example(excerpt, marker["label"], marker["document"], marker["sentence"])
