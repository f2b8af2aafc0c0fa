"""The layouts of published corpora, and the choice among all layouts."""

import re
from collections.abc import Sequence
from typing import Any

from nld_dask.reading import locness, pan
from nld_dask.reading.formats import format_of
from nld_dask.reading.layouts import (
    AUTO,
    USERS_LAYOUTS,
    Contents,
    Entry,
    IndexTable,
    Layout,
    inner_paths,
    label_folders,
    unlabelled,
)
from nld_dask.reading.opening import File


def table_named(tables: Sequence[File], name: str) -> File | None:
    """The first table with that name, compressed or not, in any folder."""
    wanted = format_of(name.lower())
    for file in tables:
        stem = file.format.stem.rpartition("/")[2].lower()
        if (stem, file.format.kind) == (wanted.stem, wanted.kind):
            return file
    return None


def _pan_entries(found: Sequence[File]) -> list[Entry]:
    """PAN's problems. A known text has its folder for a label, and a questioned one has none."""
    roles = {file.name: role for file in found if (role := pan.role_of(file.name))}
    entries = unlabelled([file for file in found if file.name in roles])
    paths = inner_paths([entry.file for entry in entries])
    for (file, _, fields), (*folders, _) in zip(entries, paths, strict=True):
        fields["label"] = "/".join(folders) if roles[file.name].is_known else ""
    return entries


def _is_pan(contents: Contents) -> bool:
    """A few files with such names may lie in any corpus, so they must be most of it."""
    found = [file for file in contents.documents if "/" in file.name and pan.role_of(file.name)]
    return len(found) > 0.6 * len(contents.documents)


def _release(
    description: str, name: str, extras: str, *, may_be_sorted: bool = False, **rest: Any
) -> Layout:
    """A published corpus, known by most of its texts' having such a name.

    The name's groups are their fields, and its stem is their id. If it `may_be_sorted` by its user
    into folders, it takes its labels from those.
    """
    named, is_extra = re.compile(rf"(?:^|/){name}(?:\.\w+)?\Z"), re.compile(extras).search

    def entries(found: Sequence[File]) -> list[Entry]:
        texts = [file for file in found if not is_extra(file.name)] or found
        named_well = [
            Entry(file, file.format.stem.rpartition("/")[2], _fields_in(match))
            for file in texts
            if (match := named.search(file.name))
        ]
        # A name that gives the writer and the task is one text, in however many folders it lies.
        is_unique = "writer" in named.groupindex
        return list({entry.id: entry for entry in named_well}.values()) if is_unique else named_well

    def recognises(contents: Contents) -> bool:
        texts = [file for file in contents.documents if not is_extra(file.name)]
        is_sorted = may_be_sorted and len(label_folders(texts)) > 1
        well_named = sum(bool(named.search(file.name)) for file in texts)
        return not is_sorted and 2 * well_named > len(texts)

    given = {"entries": entries, "recognises": recognises, "metadata": "never", **rest}
    return Layout(description, extras=extras, **given)


def _fields_in(match: re.Match[str]) -> dict[str, str]:
    fields = {role: value for role, value in match.groupdict().items() if value}
    if writer := fields.pop("writer", None):  # Each label's writers are numbered from 1.
        fields["group"] = f"{fields['label']}_{writer}"
    return fields


_TOEFL11_PART_OF_INDEX = re.compile(r"(?:^|/)index-(?:training|dev|test)\.csv\Z")
_TOEFL11_HEADER = ("Filename", "Prompt", "Language", "Score Level")


def _is_toefl11(contents: Contents) -> bool:
    has_index = any(_TOEFL11_PART_OF_INDEX.search(file.name) for file in contents.tables)
    return any(has_index or "responses/original/" in file.name for file in contents.documents)


def _toefl11_indexes(tables: Sequence[File]) -> list[IndexTable]:
    whole = [IndexTable(file) for file in tables if file.name.rpartition("/")[2] == "index.csv"]
    return whole or [
        IndexTable(file, _TOEFL11_HEADER)
        for file in tables
        if _TOEFL11_PART_OF_INDEX.search(file.name)
    ]


_FCE_SCRIPT = re.compile(r"\d{4}_\d{4}_\d+/doc\d+\.xml")
_PELIC_TABLE = "PELIC_compiled.csv"
LAYOUTS = {
    "pelic": Layout(
        "PELIC",
        unlabelled,
        lambda contents: table_named(contents.tables, _PELIC_TABLE) is not None,
        extras=r"(?i)pelic[^/]*\Z|(?:^|/)(?:corpus_files|tutorials)/",
        whole=_PELIC_TABLE,
    ),
    "toefl11": _release(
        "TOEFL11",
        r"\d+\.txt",
        r"(?:^|/)(?:tokenized/|prompts/|docs?/|index[^/]*\Z)",
        recognises=_is_toefl11,
        metadata="required",
        indexes=_toefl11_indexes,
    ),
    "icnale": _release(
        "ICNALE",
        r"(?:W|WE|WEP|EE|SM)_(?P<label>[A-Z]{3})_(?P<topic>[A-Z]{3})\d?_(?P<writer>\d+)_"
        r"(?P<level>[A-Z][A-Z\d]_\w)(?:_ORIG)?\.(?i:txt)",
        r"(?i)(?<!un)(?:merged|tagged)[^/]*/|_EDIT\b|_ORIG\+|icnale[^/]*\Z",
    ),
    "fce": _release(
        "FCE",
        r"(?:(?P<topic>\d{4}_\d{4}_\d+)/)?(?P<group>doc\d+)\.xml",
        r"(?:^|/)(?:outliers/|prompts/|FCE_[^/]*\Z)",
        recognises=lambda contents: any(
            _FCE_SCRIPT.search(file.name) for file in contents.documents
        ),
    ),
    "icle": _release(
        "ICLE",
        r"(?P<label>[A-Z]{2})[A-Z]{2}\d{4}\.(?i:txt)",
        r"(?i)icle[^/]*\Z",
        may_be_sorted=True,
        metadata="if present",
    ),
    "locness": _release("LOCNESS", locness.FILE_NAME, r"(?i)locness[^/]*\Z", may_be_sorted=True),
    "ud": _release(
        "a treebank of Universal Dependencies",
        r"[a-z]{2,3}_[a-z\d]+-ud-(?:train|dev|test)[\w-]*\.conllu",
        r"(?:^|/)(?:not-to-release/|(?:stats\.xml|CONTRIBUTING\.md)\Z)",
        may_be_sorted=True,
        metadata="if recognised",
    ),
    "pan": Layout(
        "PAN's problems",
        _pan_entries,
        _is_pan,
        extras=r"(?i)(?:^|/)(?:truth|contents|answers)\.\w+\Z",
        metadata="never",
    ),
    **USERS_LAYOUTS,
}
"""The first that recognises a corpus is taken, so the most particular come first."""


def layout_of(contents: Contents, name: str) -> Layout:
    if name != AUTO:
        return LAYOUTS[name]
    return next(layout for layout in LAYOUTS.values() if layout.recognises(contents))
