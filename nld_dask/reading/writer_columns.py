"""Finding the writers in a column whose header is not one of the usual ones.

Missing that column would put a writer in both training and test data.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from nld_dask.reading.columns import header_words, keeps_to_labels, unused_columns
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import CellTable
from nld_dask.reading.typography import tidy, value_key
from nld_dask.reading.writer_names import NUMBER_WORDS, WRITER_WORDS, writer_key

_FEW_TEXTS = 4
"""With at most this many texts a value, on average, a column is no class or country."""
_LONGEST_NAME = 100
_NO_WRITER = re.compile(
    "(?:gender|sex|age|country|nationality|region|city|dialect|language|l|school|university"
    "|institution|class|course|cohort|teacher|rater|level|cefr|proficiency|grade|score|mark|band"
    "|prompt|topic|task|question|genre|date|time|year|month|term|semester|sitting|word|token"
    "|length|count|note|comment|split|fold|version)s?"
)
_IDENTIFIES = re.compile("id|no|nr|number|code|name|surname|e?mail|initials|subject|person")
_OF_A_LEARNER = re.compile("language|l|second|foreign|english|esl|efl|anon(?:ymi[sz]ed|ymous)?")
_ROW_NUMBERS = re.compile("unnamed|index|row|line")
_FEWEST_WRITERS = 4
_MOSTLY = 0.8


def find_writers(
    table: CellTable, columns: Mapping[str, int], options: CorpusOptions
) -> tuple[dict[str, int], list[str]]:
    """The columns, with a group if one clearly holds the writers, and the doubtful ones' names."""
    if not _may_hide_writers(table, columns, options):
        return dict(columns), []
    rows, labels = _labelled_rows(table, columns, options)
    has_labels = len(set(labels)) > 1

    def cells(index: int) -> list[str]:
        column = table.cells(index)
        return [column[row] for row in rows]

    unused = [index for index in unused_columns(table, columns) if index not in table.bulky]
    for index in unused:
        if _says_writer(table.names[index]) and _holds_names(cells(index), labels):
            return {**columns, "group": index}, []
    sizes = {
        index: size
        for index in unused
        if _may_name_writers(table.names[index], has_labels)
        and (size := _texts_per_value(cells(index), labels))
    }
    if sizes and has_labels:
        coarsest = max(sizes, key=sizes.__getitem__)
        # Rows that share an id would have been a group too.
        rivals = [*sizes, columns["id"]] if "id" in columns else sizes
        groups = cells(coarsest)
        if sizes[coarsest] <= _FEW_TEXTS and all(_lies_within(cells(at), groups) for at in rivals):
            return {**columns, "group": coarsest}, []
    return dict(columns), [table.names[index] for index in sizes]


def clue_columns(table: CellTable, columns: Mapping[str, int], options: CorpusOptions) -> list[int]:
    """Unused columns that only other tables can show to hold the writers.

    One table may not show it: with one task no writer repeats, and with one label there are no
    labels to compare the values with.
    """
    if not _may_hide_writers(table, columns, options):
        return []
    rows, labels = _labelled_rows(table, columns, options)
    fewest = _MOSTLY * len(rows)
    if len(set(labels)) < 2:
        fewest = min(fewest, _FEWEST_WRITERS - 1)
    found = []
    for index in unused_columns(table, columns):
        header = table.names[index]
        is_counter = not header.strip() or any(map(_ROW_NUMBERS.fullmatch, header_words(header)))
        may_be_writers = _says_writer(header) or _may_name_writers(header, True)
        if index in table.bulky or is_counter or not may_be_writers:
            continue
        cells = table.cells(index)
        is_short = all(len(cell) <= _LONGEST_NAME for cell in cells)
        if is_short and len({cells[row] for row in rows}) > fewest:
            found.append(index)
    return found


def _may_hide_writers(table: CellTable, columns: Mapping[str, int], options: CorpusOptions) -> bool:
    is_settled = "group" in columns or options.group_column is not None
    return not is_settled and bool(unused_columns(table, columns))


def _says_writer(header: str) -> bool:
    """Whether a header names a writer with a qualifier, such as `Language learner`."""
    words = set(header_words(header)) - NUMBER_WORDS - {"name", "s"}
    others = words - WRITER_WORDS
    is_qualified = bool(others) and all(map(_OF_A_LEARNER.fullmatch, others))
    return is_qualified and others != words


def _holds_names(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the cells are codes, which may recur across labels, or names, which may not."""
    names = set(map(writer_key, cells)) - {""}
    if len(names) < _FEWEST_WRITERS or max(map(len, names)) > _LONGEST_NAME:
        return False
    are_codes = all(re.search(r"\d", name) for name in names) and not all(map(_is_level, names))
    return are_codes or (len(names) > len(set(labels)) and keeps_to_labels(cells, labels))


def _is_level(name: str) -> bool:
    return re.fullmatch("[abc][12]", name) is not None


def _may_name_writers(header: str, has_labels: bool) -> bool:
    """Whether a header allows writers. With no labels to check cells by, it must suggest them."""
    words = header_words(header)
    # `Course participant` is a writer, but `Age of participant` is not.
    nouns = [word for word in words if word not in NUMBER_WORDS]
    if nouns and nouns[-1] in WRITER_WORDS and "of" not in words and "(" not in header:
        return True
    if any(map(_NO_WRITER.fullmatch, words)):
        return False
    return has_labels or any(map(_IDENTIFIES.fullmatch, words))


def _lies_within(cells: Sequence[str], groups: Sequence[str]) -> bool:
    """Whether the rows that share a value also share a group."""
    pairs = enumerate(zip(map(writer_key, cells), map(writer_key, groups), strict=True))
    cases = {(value, group or row) for row, (value, group) in pairs if value}
    return len(cases) == len({value for value, _ in cases})


def _labelled_rows(
    table: CellTable, columns: Mapping[str, int], options: CorpusOptions
) -> tuple[list[int], list[str]]:
    """A row of each labelled document, and its label. With no such column, all have one label."""
    count = len(table.lines)
    cells = table.cells(columns["label"]) if "label" in columns else ["all"] * count
    labels, missing = list(map(value_key, cells)), {"", *map(value_key, options.unlabelled)}
    ids = table.cells(columns["id"]) if {"tree", "id"} <= columns.keys() else [""] * count
    rows = {(ids[row] or row, it): row for row, it in enumerate(labels) if it not in missing}
    return list(rows.values()), [label for _, label in rows]


def _texts_per_value(cells: Sequence[str], labels: Sequence[str]) -> float | None:
    """None unless the cells look like writers: short, mostly filled, and repeated within labels."""
    if any(len(cell) > _LONGEST_NAME for cell in cells):
        return None
    values_of = defaultdict(list)
    for cell, label in zip(cells, labels, strict=True):
        if tidy(cell):
            values_of[label].append(writer_key(cell))
    filled = sum(map(len, values_of.values()))
    distinct = len({value for values in values_of.values() for value in values})
    # One value for each label, as a country's code often is, is only the label again.
    if not len(values_of) < distinct < filled or 2 * filled < len(cells):
        return None
    return filled / distinct if keeps_to_labels(cells, labels) else None
