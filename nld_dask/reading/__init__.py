"""Users' files as documents: formats, layouts and clean-up."""

from nld_dask.reading.listing import OUTPUT_MARKER
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.reading import read_corpus, read_sources, read_text
from nld_dask.reading.records import Document, Rejection, documents_to_table, rejections_to_table
from nld_dask.reading.sources import Source, find_sources

__all__ = [
    "OUTPUT_MARKER",
    "CorpusOptions",
    "Document",
    "Rejection",
    "Source",
    "documents_to_table",
    "find_sources",
    "read_corpus",
    "read_sources",
    "read_text",
    "rejections_to_table",
]
