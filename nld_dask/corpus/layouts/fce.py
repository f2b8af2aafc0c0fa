"""The FCE scripts of the Cambridge Learner Corpus."""

import re
from collections.abc import Sequence

from nld_dask.corpus.layouts.layout import Contents, Layout, Placed, named_like, share_named_like
from nld_dask.corpus.storage import File

_NAME = re.compile(r"(?:^|/)(?P<group>doc\d+)\.xml(?:\.\w+)?\Z")
_EXAM = re.compile(r"(\d{4}_\d{4}_\d+)/[^/]+\Z")


def _place(found: Sequence[File]) -> list[Placed]:
    """The script gives the label and the level. Each exam has its prompts and its folder."""
    placed = named_like([file for file in found if "outliers" not in file.name.split("/")], _NAME)
    for file, _, fields in placed:
        if exam := _EXAM.search(file.name):
            fields["topic"] = exam[1]
    return placed


def _recognises(contents: Contents) -> bool:
    found = contents.documents
    return share_named_like(found, _NAME) > 0.5 and share_named_like(found, _EXAM) > 0


LAYOUT = Layout("FCE", _place, _recognises, is_release=True, metadata="never")
