"""A module for each format of file, which `formats.py` names."""

from functools import cache
from importlib import import_module
from types import ModuleType

from nld_dask.corpus.formats import DOCUMENTS, TABLES, Reader
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.records import Content
from nld_dask.corpus.tables import Table
from nld_dask.errors import NldError


def read_content(data: bytes, kind: str) -> Content:
    if not data or data.isspace():
        return Content("")
    content: Content = _module(DOCUMENTS[kind]).read(data)
    return content


def read_table(data: bytes, kind: str, options: CorpusOptions) -> Table:
    if not data:
        raise NldError("empty")
    table: Table = _module(TABLES[kind]).read(data, options)
    return table


@cache
def _module(reader: Reader) -> ModuleType:
    return import_module(f"{__name__}.{reader.module}")
