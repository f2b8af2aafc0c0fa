"""The readers, which turn one file's bytes into a `Content` or a `CellTable`.

`formats.py` names the reader for each suffix.
"""

import math
from functools import cache
from importlib import import_module
from typing import Any

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind
from nld_dask.reading.formats import DOCUMENTS, TABLES, Reader
from nld_dask.reading.opening import decode
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import CellTable, Content


def read_content(data: bytes, format: str, kind: Kind | None = None) -> Content:
    if not data or data.isspace():
        return Content("")
    content: Content = _function(DOCUMENTS[format])(data, kind)
    return content


def read_table(data: bytes, kind: str, options: CorpusOptions) -> CellTable:
    if not data:
        raise NldError("empty")
    table: CellTable = _function(TABLES[kind])(data, options)
    return table


@cache
def _function(reader: Reader) -> Any:
    return getattr(import_module(f"{__name__}.{reader.module}"), reader.function)


def as_cell(value: object) -> str:
    """A typed value as a CSV file would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, list):
        # Telegram and others cut a text into runs where its style changes.
        has_runs = any(isinstance(item, dict) for item in value)
        return ("" if has_runs else "\n").join(map(as_cell, value))
    if isinstance(value, dict) and "text" in value:
        return as_cell(value["text"])
    if isinstance(value, bytes):
        return decode(value)
    return "" if value is None else str(value)


def encodable(cell: str) -> str:
    """JSON and Excel can spell half of a surrogate pair, which UTF-8 cannot hold."""
    return cell.encode(errors="ignore").decode()
