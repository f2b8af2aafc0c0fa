"""CSV, TSV, workbooks, JSON and Parquet as columns of strings."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import dropwhile, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nld_dask.corpus.columns import HEADER_ROWS, Row, Table, as_cell, header_score
from nld_dask.corpus.formats import MAX_TABLE_BYTES
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.storage import plain_text, reason_of, too_large
from nld_dask.errors import NldError

MAX_ROWS = 20_000_000

_BAD_QUOTE = 'a quotation mark is not closed, or one inside a cell is not doubled ("")'
# What a spreadsheet shows for a formula that failed, such as a look-up of the label.
_FAILED_FORMULAS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NULL!", "#NUM!"})
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_table(
    data: bytes, kind: str, options: CorpusOptions, header: Sequence[str] | None = None
) -> Table:
    """`header` gives the names for a CSV file that has none."""
    if not data:
        raise NldError("empty")
    if kind == "parquet":
        return _parquet(data)
    if kind == "xlsx":
        from nld_dask.corpus.workbooks import best_sheet  # It imports openpyxl.

        return _under_header(best_sheet(data, options), options)
    text = plain_text(data)
    if not text.strip():
        raise NldError("empty")
    if kind == "csv":
        return _delimited(text, options, header)
    return _json(text)


def _delimited(text: str, options: CorpusOptions, header: Sequence[str] | None) -> Table:
    csv.field_size_limit(MAX_TABLE_BYTES)
    lines = [line + "\n" for line in text.split("\n")]

    def score(delimiter: str) -> tuple[int, int]:
        top = [row for _, row in islice(_records(lines[:200], delimiter, []), HEADER_ROWS)]
        return max(((header_score(row, options), len(row)) for row in top), default=(0, 0))

    delimiter = max(",;\t|", key=score)
    faults: list[tuple[int, str]] = []
    rows = _one_a_line(lines) if delimiter == "\t" else None
    rows = rows or list(_records(lines, delimiter, faults))
    if faults and any("\n" in cell for _, row in rows for cell in row):
        # Cells run over lines here, so there is no telling where the next row starts.
        raise NldError(f"line {faults[0][0]}: {_BAD_QUOTE}")
    table = _under_header([(0, list(header)), *rows] if header else rows, options)
    table.faults += faults
    return table


def _records(lines: list[str], delimiter: str, faults: list[tuple[int, str]]) -> Iterator[Row]:
    """The rows that hold anything. After a faulty one, reading goes on at its second line."""
    start = 0
    while start < len(lines):
        offset = start
        rest = (lines[index] for index in range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield start + 1, row
                start = offset + reader.line_num
        except csv.Error:
            start += 1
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
    return rows


def _under_header(rows: list[Row], options: CorpusOptions) -> Table:
    if not rows:
        raise NldError("empty")

    def likelihood(index: int) -> tuple[int, int]:
        score = header_score(rows[index][1], options)
        return score, 0 if score else sum(map(bool, rows[index][1]))

    top = max(range(min(len(rows), HEADER_ROWS)), key=likelihood)
    names = [name.strip() for name in rows[top][1]]
    while not names[-1]:
        names.pop()
    lines, kept, faults = [], [], []
    for line, row in rows[top + 1 :]:
        if any(map(str.strip, row[len(names) :])):
            faults.append((line, "more cells than the header; put quotes around the text"))
        elif [cell.strip() for cell in row[: len(names)]] != names:  # Joined files repeat it.
            lines.append(line)
            kept.append(row + [""] * (len(names) - len(row)))

    def cells(index: int) -> list[str]:
        return ["" if row[index] in _FAILED_FORMULAS else row[index] for row in kept]

    return Table(names, lines, cells, faults)


def _json(text: str) -> Table:
    """One object on each line, or an array of objects."""

    def parse(source: str) -> Any:
        try:
            return json.loads(source.rstrip().removesuffix(","), parse_int=str, strict=False)
        except (ValueError, RecursionError) as error:
            return error

    if text.lstrip().startswith("["):
        whole = parse(text)
        if isinstance(whole, Exception):
            raise NldError(f"not valid JSON: {reason_of(whole)}")
        items = list(enumerate(whole, 1))
    else:
        items = [(at, parse(line)) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
    records = {at: item for at, item in items if isinstance(item, dict)}
    if not records:
        raise NldError("neither a JSON object on each line nor an array of objects")
    names = list(dict.fromkeys(name for record in records.values() for name in record))

    def cells(index: int) -> list[str]:
        # JSON can spell half of a surrogate pair, which no file can hold.
        strings = (as_cell(record.get(names[index])) for record in records.values())
        return [string.encode(errors="ignore").decode() for string in strings]

    return Table(
        names,
        list(records),
        cells,
        [(at, "not a valid JSON object") for at, _ in items if at not in records],
    )


def _parquet(data: bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
    except pa.ArrowException as error:
        raise NldError(f"not a readable Parquet file: {reason_of(error)}") from error
    if file.metadata.num_rows > MAX_ROWS:
        raise NldError(f"more than the limit of {MAX_ROWS:,} rows; split it")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > MAX_TABLE_BYTES:
        raise too_large(MAX_TABLE_BYTES)
    names = file.schema_arrow.names

    @cache
    def cells(index: int) -> list[str]:
        column: list[str] = []
        size = 0
        try:
            for batch in file.iter_batches(256, columns=[names[index]], use_threads=False):
                size += batch.nbytes  # The stated size counts a repeated value once.
                if size > MAX_TABLE_BYTES:
                    raise too_large(MAX_TABLE_BYTES)
                column += map(as_cell, batch.column(0).to_pylist())
        except pa.ArrowException as error:
            raise NldError(f"a damaged Parquet file: {reason_of(error)}") from error
        return column

    return Table(names, range(1, file.metadata.num_rows + 1), cells)
