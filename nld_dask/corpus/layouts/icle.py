"""The International Corpus of Learner English."""

import re
from collections.abc import Sequence

from nld_dask.corpus.layouts.layout import Contents, Layout, Placed, named_like, share_named_like
from nld_dask.corpus.layouts.paths import label_folders
from nld_dask.corpus.storage import File

_NAME = re.compile(r"(?:^|/)(?P<label>[A-Z]{2})[A-Z]{2}\d{4}\.(?i:txt)(?:\.\w+)?\Z")


def _place(found: Sequence[File]) -> list[Placed]:
    """Without the metadata table, the label is the code of the subcorpus."""
    return named_like(found, _NAME)


def _recognises(contents: Contents) -> bool:
    """Essays that a user has sorted into folders take their labels from those."""
    found = contents.documents
    return share_named_like(found, _NAME) > 0.8 and len(label_folders(found)) < 2


LAYOUT = Layout("ICLE", _place, _recognises, is_release=True, metadata="if present")
