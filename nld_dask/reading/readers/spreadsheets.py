"""Tables as people lay them out, with a header under any titles: CSV, TSV and Excel files."""

import csv
import io
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, pairwise, takewhile
from typing import Any

from nld_dask.base.errors import NldError
from nld_dask.base.settings import unknown
from nld_dask.reading.columns import header_score, key_of
from nld_dask.reading.formats import MAX_TABLE_BYTES
from nld_dask.reading.opening import (
    ZIP_ERRORS,
    File,
    Opener,
    decode,
    open_package,
    plain_text,
    reason_of,
)
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers import as_cell, encodable
from nld_dask.reading.records import CellTable

HEADER_ROWS = 30
"""How far down the header may be, under titles and notes."""

Row = tuple[int, list[str]]
"""A row's number and its cells, of which at least one is not blank."""

# What a spreadsheet shows for a formula that failed, such as a look-up of the label.
_FAILED_FORMULAS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NULL!", "#NUM!"})
# Qualtrics, SurveyMonkey and LimeSurvey fill these with numbers and dates.
_SURVEY_COLUMNS = {
    "responseid", "respondentid", "collectorid", "startdate", "enddate", "recordeddate",
    "datecreated", "datesubmitted", "datestarted", "submitdate", "ipaddress",
}  # fmt: skip


def under_header(rows: list[Row], options: CorpusOptions) -> CellTable:
    if not rows:
        raise NldError("empty")

    def likelihood(index: int) -> tuple[int, int]:
        score = header_score(rows[index][1], options)
        return score, 0 if score else sum(map(bool, rows[index][1]))

    top = max(range(min(len(rows), HEADER_ROWS)), key=likelihood)
    names = [name.strip() for name in rows[top][1]]
    while not names[-1]:
        names.pop()
    lines, kept, faults, misfits = [], [], [], {}
    more = _more_headers(names, [row for _, row in rows[top + 1 : top + 3]])
    for line, row in rows[top + 1 :]:
        if row in more:  # Joined files repeat these too.
            continue
        if any(map(str.strip, row[len(names) :])):
            faults.append((line, "more cells than the header; put quotes around the text"))
            misfits[line] = row
        elif [cell.strip() for cell in row[: len(names)]] != names:  # Joined files repeat it.
            lines.append(line)
            kept.append(row + [""] * (len(names) - len(row)))

    def cells(index: int) -> list[str]:
        return ["" if row[index] in _FAILED_FORMULAS else row[index] for row in kept]

    empty = _empty_lines([line for line, _ in rows[top:]])
    return CellTable(
        names, lines, cells, faults, (), misfits, empty, rows[top][0], more_headers=len(more)
    )


def _more_headers(names: list[str], below: list[list[str]]) -> list[list[str]]:
    """The rows of questions and of codes that survey programs put under the header."""
    for count, row in enumerate(below, 1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return below[:count]
    first = below[0] if below else []
    automatic = [at for at, name in enumerate(names) if key_of(name) in _SURVEY_COLUMNS]
    has_digits = [
        re.search(r"\d", "".join(row[at] for at in automatic if at < len(row))) for row in below
    ]
    restates = any(key_of(names[at]) == key_of(first[at]) for at in automatic if at < len(first))
    is_no_response = len(automatic) > 1 and not any(has_digits[:1]) and any(has_digits[1:])
    is_old_qualtrics = (names[0], *first[:1]) == ("V1", "ResponseID")
    is_header = restates or is_no_response or is_old_qualtrics or "Open-Ended Response" in first
    return [first] if is_header and [cell.strip() for cell in first[: len(names)]] != names else []


def _empty_lines(filled: list[int]) -> list[int]:
    """The empty rows. Some programs end every line twice, and those blank lines are no rows."""
    gaps = [later - earlier for earlier, later in pairwise(filled)]
    step = 2 if len(gaps) > 1 and not any(gap % 2 for gap in gaps) else 1
    return [line for a, b in pairwise(filled) for line in range(a + step, b, step)]


_BAD_QUOTE = 'a quotation mark is not closed, or one inside a cell is not doubled ("")'
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_delimited(data: bytes, options: CorpusOptions, header: Sequence[str] = ()) -> CellTable:
    """`header` gives the names for a file that has none."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    lines = [line + "\n" for line in plain_text(data).split("\n")]

    def score(delimiter: str) -> tuple[int, int]:
        top = [row for _, row in islice(_records(lines[:200], delimiter, []), HEADER_ROWS)]
        return max(((header_score(row, options), len(row)) for row in top), default=(0, 0))

    delimiter = max(",;\t|", key=score)
    faults: list[tuple[int, str]] = []
    rows = _one_a_line(lines) if delimiter == "\t" else None
    rows = rows or list(_records(_with_own_ends(lines, data), delimiter, faults))
    if faults and any("\n" in cell for _, row in rows for cell in row):
        # Cells run over lines here, so there is no telling where the next row starts.
        raise NldError(f"line {faults[0][0]}: {_BAD_QUOTE}")
    table = under_header([(0, list(header)), *rows] if header else rows, options)
    table.faults += faults
    table.misfits |= {line: lines[line - 1].strip().split(delimiter) for line, _ in faults}
    table.empty = [line for line in table.empty if line not in table.misfits]
    # A program writes a lone empty cell in quotes, which tells it from the end of the file.
    ending = takewhile(lambda line: line == '""', filter(None, map(str.strip, reversed(lines))))
    last = max([rows[-1][0], *table.misfits])
    table.empty += [last + count for count, _ in enumerate(ending, 1)]
    return table


def _with_own_ends(lines: list[str], data: bytes) -> list[str]:
    """A Windows line end inside a cell stays two characters, which offsets count."""
    if b"\r" not in data:
        return lines
    ends = [*re.findall("\r\n?|\n", decode(data)), "\n"]
    return [
        line[:-1] + end if end == "\r\n" else line for line, end in zip(lines, ends, strict=False)
    ]


def _records(lines: list[str], delimiter: str, faults: list[tuple[int, str]]) -> Iterator[Row]:
    """The rows that hold anything. After a faulty one, reading goes on at its second line.

    Rows are numbered as a spreadsheet would. A fault has its line, for a text editor.
    """
    start = number = 0
    while start < len(lines):
        offset = start
        rest = (lines[index] for index in range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                number += 1
                if any(map(str.strip, row)):
                    yield number, row
                start = offset + reader.line_num
        except csv.Error:
            start, number = start + 1, number + 1
            faults.append((start, _BAD_QUOTE))


def _one_a_line(lines: list[str]) -> list[Row] | None:
    """Tab-separated rows, if each line is one. A text may then open with a quotation mark."""
    rows = [(at, line[:-1].split("\t")) for at, line in enumerate(lines, 1) if line.strip()]
    widths = dropwhile(lambda width: width == 1, (len(row) for _, row in rows))  # Titles.
    if len(set(widths)) > 1:
        return None
    for _, row in rows:
        for index, cell in enumerate(row):
            if _WHOLLY_QUOTED.fullmatch(cell):
                row[index] = cell[1:-1].replace('""', '"')
    return [(at, row) for at, row in rows if any(map(str.strip, row))]


_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_workbook(data: bytes, options: CorpusOptions) -> CellTable:
    """The sheet that was named, or else the visible one whose header is the most familiar."""
    from openpyxl.reader.excel import ExcelReader  # It is slow to import.

    open_package(data, MAX_TABLE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            book, paths = (
                reader.wb,
                {tab.name: link.target for tab, link in reader.parser.find_sheets()},
            )
            sheets = {
                sheet.title: _sheet_rows(sheet, reader.archive.read(paths[sheet.title]))
                for sheet in book.worksheets
                if sheet.title == options.sheet
                or (options.sheet is None and sheet.sheet_state == "visible")
            }
    except (*ZIP_ERRORS, LookupError, TypeError, SyntaxError) as error:
        raise NldError(f"a damaged workbook ({reason_of(error)}); save it again") from error
    if not sheets:
        raise NldError(unknown("sheet", options.sheet or "", book.sheetnames))
    scores = {
        title: max((header_score(row, options) for _, row in rows[:HEADER_ROWS]), default=-1)
        for title, rows in sheets.items()
    }
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]] > 0:
        raise NldError(f"the sheets {best[0]!r} and {best[1]!r} both hold a table; set `sheet`")
    return under_header(sheets[best[0]], options)


def _sheet_rows(sheet: Any, xml: bytes) -> list[Row]:
    from openpyxl.utils import range_boundaries

    rows = [(line, row) for line, row in _filled_rows(sheet) if any(map(str.strip, row))]
    lines = [line for line, _ in rows]
    # A label merged down a column holds for each row. Read-only sheets do not list such ranges.
    ranges = [range_boundaries(area.decode()) for area in _MERGED.findall(xml)]
    for column, top, _, bottom in ranges:
        covered = rows[bisect_left(lines, top) : bisect_right(lines, bottom)]
        for _, row in covered if covered and column <= len(covered[0][1]) else ():
            row += [""] * (column - len(row))
            row[column - 1] = covered[0][1][column - 1]
    return [(line, row) for line, row in rows if any(map(str.strip, row))]


def _filled_rows(sheet: Any) -> Iterator[Row]:
    """Each row up to its last value."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Many programs state them wrongly.
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        filled = [cell for cell in cells if cell.value not in (None, "")]
        row = [""] * max((cell.column for cell in filled), default=0)
        for cell in filled:
            row[cell.column - 1] = encodable(unescape(_shown(cell)))
        yield line, row


def _shown(cell: Any) -> str:
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return as_cell(cell.value)


_LONGEST_TITLE = 200


def is_table(data: bytes, options: CorpusOptions, delimiter: str = "\t") -> bool:
    """Whether a text file is a table: a row of columns' names comes before any prose."""
    if delimiter.encode() not in data:
        return False
    named = {key_of(name) for name in (options.text_column, options.tree_column) if name}
    lines = filter(str.strip, plain_text(data).split("\n"))
    for line, below in pairwise(islice(lines, HEADER_ROWS + 1)):
        cells = line.strip().split(delimiter)
        if max(map(len, cells)) > _LONGEST_TITLE:
            break
        is_prose = delimiter != "\t" and f"{delimiter} " in line
        if is_prose or len(cells) < 2 or delimiter not in below:
            continue
        if header_score(cells, options) > 1 or named.intersection(map(key_of, cells)):
            return True
    return False


def as_table(file: File) -> File:
    """A text file as one of delimited rows. Any other file stays as it is."""
    if file.format.kind != "text":
        return file
    return file._replace(format=file.format._replace(kind="csv"))


def by_content(file: File, options: CorpusOptions) -> File:
    """The file, as a table if it is one."""
    with Opener() as opener:
        data = opener.glance(file).encode() if file.format.kind == "text" else b""
    return as_table(file) if any(is_table(data, options, mark) for mark in "\t,;") else file
