"""Files of bracketed trees."""

from nld_dask.corpus.parsed import read_trees, text_of
from nld_dask.corpus.records import Content
from nld_dask.corpus.storage import plain_text


def read(data: bytes) -> Content:
    text = plain_text(data)
    return content_of(text) if text.strip() else Content("")


def content_of(brackets: str) -> Content:
    sentences, problems = read_trees([brackets])[0]
    return Content(text_of(sentences), trees=sentences, faults=problems)
