"""The rows of an Excel workbook, as its owner sees them."""

import io
import re
import warnings
from bisect import bisect_left, bisect_right
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from nld_dask.corpus.columns import header_score
from nld_dask.corpus.formats import MAX_TABLE_BYTES
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.readers.headers import HEADER_ROWS, Row, under_header
from nld_dask.corpus.readers.office import open_package
from nld_dask.corpus.storage import ZIP_ERRORS, reason_of
from nld_dask.corpus.tables import Table, as_cell
from nld_dask.errors import NldError
from nld_dask.settings import unknown

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read(data: bytes, options: CorpusOptions) -> Table:
    """The sheet that was named, or else the visible one whose header is the most familiar."""
    open_package(data, MAX_TABLE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {
                sheet.title: _rows(sheet)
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


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size.
    every = ((line, list(map(_shown, row))) for line, row in enumerate(sheet.iter_rows(), 1))
    rows = [(line, row) for line, row in every if any(map(str.strip, row))]
    lines = [line for line, _ in rows]
    # A label merged down a column holds for each row. Read-only sheets do not list such ranges.
    with sheet._get_source() as source:
        ranges = [range_boundaries(area.decode()) for area in _MERGED.findall(source.read())]
    for column, top, _, bottom in ranges:
        covered = rows[bisect_left(lines, top) : bisect_right(lines, bottom)]
        for _, row in covered:
            row += [""] * (column - len(row))
            row[column - 1] = covered[0][1][column - 1]
    return [(line, row) for line, row in rows if any(map(str.strip, row))]


def _shown(cell: Any) -> str:
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return str(unescape(as_cell(cell.value)))
