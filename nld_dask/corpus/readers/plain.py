"""Text files, which may also hold a parser's output."""

from nld_dask.corpus.cleaning import clean
from nld_dask.corpus.parsed import looks_like_trees
from nld_dask.corpus.readers.treebank import content_of
from nld_dask.corpus.records import Content
from nld_dask.corpus.storage import plain_text


def read(data: bytes) -> Content:
    text = plain_text(data)
    return content_of(text) if looks_like_trees(text) else Content(clean(text))
