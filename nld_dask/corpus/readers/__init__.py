"""A module for each format of file, which `formats.py` names."""

from importlib import import_module

from nld_dask.corpus.formats import DOCUMENTS, TABLES
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.records import Content
from nld_dask.corpus.tables import Table
from nld_dask.errors import NldError


def read_content(data: bytes, kind: str) -> Content:
    if not data or data.isspace():
        return Content("")
    content: Content = import_module(f"{__name__}.{DOCUMENTS[kind].module}").read(data)
    return content


def read_table(data: bytes, kind: str, options: CorpusOptions) -> Table:
    if not data:
        raise NldError("empty")
    table: Table = import_module(f"{__name__}.{TABLES[kind].module}").read(data, options)
    return table
