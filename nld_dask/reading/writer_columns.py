"""The unused columns of a table that may hold its writers. The review judges their cells."""

import re
from collections.abc import Mapping

from nld_dask.reading.columns import header_words, keeps_to_labels, unused_columns
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import CLUE, CellTable
from nld_dask.reading.writer_names import NUMBER_WORDS, WRITER_WORDS

_LONGEST_NAME = 100
_NO_WRITER = re.compile(
    "(?:gender|sex|age|country|nationality|region|city|dialect|language|l|school|university"
    "|institution|class|course|cohort|teacher|rater|level|cefr|proficiency|grade|score|mark|band"
    "|prompt|topic|task|question|genre|date|time|year|month|term|semester|sitting|word|token"
    "|length|count|note|comment|split|fold|version|duration|minute|unnamed|index|row|line)s?"
)
_IDENTIFIES = re.compile("id|no|nr|number|code|name|surname|e?mail|initials|subject|person")
_CEFR_LEVEL = re.compile(r"[ABC][12]\+?")
_FEWEST_WRITERS = 4


def clue_columns(
    table: CellTable, columns: Mapping[str, int], options: CorpusOptions
) -> dict[str, int]:
    """Each such column, under `CLUE` and its header."""
    if "group" in columns or options.group_column is not None:
        return {}
    found = {}
    for index in unused_columns(table, columns):
        header = table.names[index]
        words = header_words(header)
        is_ruled_out = not says_writer(header) and any(map(_NO_WRITER.fullmatch, words))
        if index in table.bulky or is_ruled_out or not header.strip():
            continue
        cells = table.cells(index)
        values = set(filter(str.strip, cells))
        is_filled = 2 * sum(map(values.__contains__, cells)) > len(cells)
        if (
            not is_filled
            or max(map(len, values)) > _LONGEST_NAME
            or all(map(_CEFR_LEVEL.fullmatch, values))
        ):
            continue
        labels = table.cells(columns["label"]) if "label" in columns else []
        if len(set(labels)) > 1:
            are_codes = says_writer(header) and all(re.search(r"\d", value) for value in values)
            may_be_writers = are_codes or keeps_to_labels(cells, labels)
        else:  # Only the corpus's other tables can tell.
            may_be_writers = len(values) >= _FEWEST_WRITERS or identifies(header)
        if may_be_writers:
            found[CLUE + header] = index
    return found


def says_writer(header: str) -> bool:
    """`Course participant` may be a writer, but `Age of participant` is not."""
    nouns = [word for word in header_words(header) if word not in (*NUMBER_WORDS, "l", "name")]
    return bool(nouns) and nouns[-1] in WRITER_WORDS and "of" not in nouns and "(" not in header


def identifies(header: str) -> bool:
    return says_writer(header) or any(map(_IDENTIFIES.fullmatch, header_words(header)))
