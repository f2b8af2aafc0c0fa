"""The ETS Corpus of Non-Native Written English."""

import re
from collections.abc import Sequence

from nld_dask.corpus.layouts.layout import Contents, Index, Layout, Placed, named_like
from nld_dask.corpus.storage import File

_NAME = re.compile(r"(?:^|/)\d+\.txt(?:\.\w+)?\Z")
_PART_OF_INDEX = re.compile(r"(?:^|/)index-(?:training|dev|test)\.csv\Z")
_HEADER = ("Filename", "Prompt", "Language", "Score Level")


def _place(found: Sequence[File]) -> list[Placed]:
    """The index gives the rest. The tokenised copies are left out."""
    essays = [file for file in found if "tokenized" not in file.name.split("/")] or found
    return named_like(essays, _NAME)


def _recognises(contents: Contents) -> bool:
    has_index = any(_PART_OF_INDEX.search(file.name) for file in contents.tables)
    return any(has_index or "responses/original/" in file.name for file in contents.documents)


def _indexes(tables: Sequence[File]) -> list[Index]:
    whole = [Index(file) for file in tables if file.name.rpartition("/")[2] == "index.csv"]
    return whole or [Index(file, _HEADER) for file in tables if _PART_OF_INDEX.search(file.name)]


LAYOUT = Layout(
    "TOEFL11", _place, _recognises, is_release=True, metadata="required", indexes=_indexes
)
