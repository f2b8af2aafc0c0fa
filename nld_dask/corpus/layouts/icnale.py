"""The International Corpus Network of Asian Learners of English."""

import re
from collections.abc import Sequence

from nld_dask.corpus.layouts.layout import Contents, Layout, Placed, named_like, share_named_like
from nld_dask.corpus.storage import File

_NAME = re.compile(
    r"(?:^|/)(?:W|WE|WEP|SM)_(?P<label>[A-Z]{3})_(?P<topic>[A-Z]{3})\d?_(?P<writer>\d+)_"
    r"(?P<level>[A-Z][A-Z\d]_\w)\.(?i:txt)(?:\.\w+)?\Z"
)
_REPEATS = re.compile(r"(?<!un)(?:merged|tagged)[^/]*/", re.IGNORECASE)


def _place(found: Sequence[File]) -> list[Placed]:
    plain = [file for file in found if not _REPEATS.search(file.name)]
    placed = {item.id: item for item in named_like(plain, _NAME)}
    for _, _, fields in placed.values():
        fields["group"] = f"{fields['label']}_{fields.pop('writer')}"
    return list(placed.values())


def _recognises(contents: Contents) -> bool:
    return share_named_like(contents.documents, _NAME) > 0.3


LAYOUT = Layout("ICNALE", _place, _recognises, is_release=True, metadata="never")
