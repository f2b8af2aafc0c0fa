"""What a layout is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nld_dask.corpus.formats import format_of
from nld_dask.corpus.storage import File


class Contents(NamedTuple):
    """The files of a corpus that have a reader."""

    documents: Sequence[File]
    tables: Sequence[File]


class Placed(NamedTuple):
    file: File
    id: str
    fields: dict[str, str]


class Index(NamedTuple):
    """A table with a row for each file."""

    file: File
    header: Sequence[str] = ()
    """The names of its columns, for a CSV file that has none."""


@dataclass(frozen=True)
class Layout:
    description: str
    place: Callable[[Sequence[File]], list[Placed]]
    """Gives each file its id and fields. A file that it leaves out is passed over."""
    recognises: Callable[[Contents], bool]
    is_release: bool = False
    """Whether this is a published corpus, whose other files hold no texts."""
    metadata: Literal["never", "if recognised", "if present", "required"] = "if recognised"
    """When to look for a metadata table. A user who names a layout wants that layout's labels."""
    indexes: Callable[[Sequence[File]], list[Index]] | None = None
    """Picks a release's own metadata tables from its tables."""
    whole: str | None = None
    """The name of the one table that holds all of a release."""


def named_like(found: Sequence[File], name: re.Pattern[str]) -> list[Placed]:
    """The files with such a name, which is also their id. Its named groups are their fields."""
    return [
        Placed(file, file.format.stem.rpartition("/")[2], match.groupdict())
        for file in found
        if (match := name.search(file.name))
    ]


def share_named_like(found: Sequence[File], name: re.Pattern[str]) -> float:
    return sum(name.search(file.name) is not None for file in found) / max(len(found), 1)


def table_named(tables: Sequence[File], name: str) -> File | None:
    """The first with that name, compressed or not, in any folder."""
    wanted = format_of(name.lower())
    for file in tables:
        stem = file.format.stem.rpartition("/")[2].lower()
        if (stem, file.format.kind) == (wanted.stem, wanted.kind):
            return file
    return None
