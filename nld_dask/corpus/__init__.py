"""Users' files as documents, and a review of what they hold."""

from nld_dask.corpus.findings import Finding
from nld_dask.corpus.listing import OUTPUT_MARKER
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.profiles import PROFILE_SCHEMA, profile
from nld_dask.corpus.reading import read_corpus, read_sources, read_text
from nld_dask.corpus.records import (
    DOCUMENT_SCHEMA,
    NOTICE_SCHEMA,
    REJECTION_SCHEMA,
    Document,
    Notice,
    ParsedSentence,
    Reading,
    Rejection,
    documents_from_table,
    documents_to_table,
    notices_from_table,
    notices_to_table,
    rejections_from_table,
    rejections_to_table,
)
from nld_dask.corpus.reviewing import LabelCounts, Review, review
from nld_dask.corpus.sources import Source, find_sources
from nld_dask.corpus.storage import decode

__all__ = [
    "DOCUMENT_SCHEMA",
    "NOTICE_SCHEMA",
    "OUTPUT_MARKER",
    "PROFILE_SCHEMA",
    "REJECTION_SCHEMA",
    "CorpusOptions",
    "Document",
    "Finding",
    "LabelCounts",
    "Notice",
    "ParsedSentence",
    "Reading",
    "Rejection",
    "Review",
    "Source",
    "decode",
    "documents_from_table",
    "documents_to_table",
    "find_sources",
    "notices_from_table",
    "notices_to_table",
    "profile",
    "read_corpus",
    "read_sources",
    "read_text",
    "rejections_from_table",
    "rejections_to_table",
    "review",
]
