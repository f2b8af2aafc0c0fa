"""Columns that name the writers under a header that we do not know.

Missing one would put a writer on both sides of a split, so its cells are looked at.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from nld_dask.corpus.columns import keeps_to_labels, unused_columns
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.tables import Table
from nld_dask.corpus.typography import tidy, value_key

_FEW_TEXTS = 4
"""For each value, on average: too few for a class or a country, and no loss to a split."""
_LONGEST_NAME = 100
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NO_WRITER = re.compile(
    "(?:gender|sex|age|country|nationality|region|city|dialect|language|l|school|university"
    "|institution|class|course|cohort|teacher|rater|level|cefr|proficiency|grade|score|mark|band"
    "|prompt|topic|task|question|genre|date|time|year|month|term|semester|sitting|word|token"
    "|length|count|note|comment|split|fold|version)s?"
)
_IDENTIFIES = re.compile("id|no|nr|number|code|name|surname|e?mail|initials|subject|person")


def find_writers(
    table: Table, columns: Mapping[str, int], options: CorpusOptions
) -> tuple[dict[str, int], list[str]]:
    """The columns, with a group if one is plain to see; and the names of any that are in doubt."""
    if "group" in columns or options.group_column is not None:
        return dict(columns), []
    rows, labels = _labelled_rows(table, columns, options)
    has_labels = len(set(labels)) > 1

    def cells(index: int) -> list[str]:
        column = table.cells(index)
        return [column[row] for row in rows]

    sizes = {
        index: size
        for index in unused_columns(table, columns)
        if index not in table.bulky
        and _may_name_writers(table.names[index], has_labels)
        and (size := _texts_a_value(cells(index), labels))
    }
    if sizes and has_labels:
        coarsest = max(sizes, key=sizes.__getitem__)
        # Rows that share an id would have been a group too.
        rivals = [*sizes, columns["id"]] if "id" in columns else sizes
        groups = cells(coarsest)
        if sizes[coarsest] <= _FEW_TEXTS and all(_lies_within(cells(at), groups) for at in rivals):
            return {**columns, "group": coarsest}, []
    return dict(columns), [table.names[index] for index in sizes]


def _may_name_writers(header: str, has_labels: bool) -> bool:
    """Where the paths give the labels, only its header tells a writer from any other repeat."""
    words = [word.lower() for word in _WORD.findall(header)]
    if any(map(_NO_WRITER.fullmatch, words)):
        return False
    return has_labels or any(map(_IDENTIFIES.fullmatch, words))


def _lies_within(cells: Sequence[str], groups: Sequence[str]) -> bool:
    """Whether the rows that share a value also share a group."""
    pairs = enumerate(zip(map(value_key, cells), map(value_key, groups), strict=True))
    cases = {(value, group or row) for row, (value, group) in pairs if value}
    return len(cases) == len({value for value, _ in cases})


def _labelled_rows(
    table: Table, columns: Mapping[str, int], options: CorpusOptions
) -> tuple[list[int], list[str]]:
    """A row of each labelled document, and its label. With no such column, all have one label."""
    count = len(table.lines)
    cells = table.cells(columns["label"]) if "label" in columns else ["all"] * count
    labels, missing = list(map(value_key, cells)), {"", *map(value_key, options.unlabelled)}
    ids = table.cells(columns["id"]) if {"tree", "id"} <= columns.keys() else [""] * count
    rows = {(ids[row] or row, it): row for row, it in enumerate(labels) if it not in missing}
    return list(rows.values()), [label for _, label in rows]


def _texts_a_value(cells: Sequence[str], labels: Sequence[str]) -> float | None:
    """None unless the cells look like writers: short, mostly filled, and repeated within labels."""
    if any(len(cell) > _LONGEST_NAME for cell in cells):
        return None
    values_of = defaultdict(list)
    for cell, label in zip(cells, labels, strict=True):
        if tidy(cell):
            values_of[label].append(value_key(cell))
    filled = sum(map(len, values_of.values()))
    distinct = len({value for values in values_of.values() for value in values})
    # One value for each label, as a country's code often is, is only the label again.
    if not len(values_of) < distinct < filled or 2 * filled < len(cells):
        return None
    return filled / distinct if keeps_to_labels(cells, labels) else None
