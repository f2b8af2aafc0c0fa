"""Layouts: what the paths of a corpus's files say about their labels, groups and topics.

These are the ways in which users lay files out. `releases.py` has the published corpora.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex

from nld_dask.base.errors import NldError
from nld_dask.base.regexes import compile_bounded, search_each
from nld_dask.reading.name_parts import YEAR, names_an_occasion
from nld_dask.reading.opening import File


class Contents(NamedTuple):
    """The files of a corpus that have a reader."""

    documents: Sequence[File]
    tables: Sequence[File]


class Entry(NamedTuple):
    file: File
    id: str
    fields: dict[str, str]


class IndexTable(NamedTuple):
    """A table with a row for each file."""

    file: File
    header: Sequence[str] = ()
    """The names of its columns, for a CSV file that has none."""


@dataclass(frozen=True)
class Layout:
    description: str
    entries: Callable[[Sequence[File]], list[Entry]]
    """Gives each file its id and fields. A file that it leaves out is passed over."""
    recognises: Callable[[Contents], bool]
    extras: str | None = None
    """For a published corpus, a regular expression for those of its files that hold no texts."""
    metadata: Literal["never", "if recognised", "if present", "required"] = "if recognised"
    """When to look for a metadata table. A user who names a layout wants that layout's labels."""
    indexes: Callable[[Sequence[File]], list[IndexTable]] | None = None
    """Picks a release's own metadata tables from its tables."""
    whole: str | None = None
    """The name of the one table that holds all of a release."""

    @property
    def is_release(self) -> bool:
        return self.extras is not None


# Folders that divide a corpus for an experiment. The last three are stylo's.
_SPLIT_FOLDERS = re.compile(
    r"(?:c50)?(?:train(?:ing)?|test(?:ing)?|dev|val(?:id(?:ation)?)?|eval|primary|secondary"
    r"|reference)(?:[-_ ]?(?:set|data))?",
    re.IGNORECASE,
)
SENT_FOLDER = re.compile(r"[._]?(?:INBOX\.)?sent(?:[-_ ]?(?:mail|items|messages))?", re.IGNORECASE)
_PART_NUMBER = re.compile(r"(?<=[^\W\d_])[-_ ]+(?:(?:ch|chapter|part|vol)[-_ ]?)?\d+\Z")


def unlabelled(found: Sequence[File]) -> list[Entry]:
    return [Entry(file, file.format.stem, {}) for file in found]


def inner_paths(found: Sequence[File]) -> list[list[str]]:
    """Each file's folders and stem, less the folders that wrap or divide the whole corpus."""
    paths = [file.format.stem.split("/") for file in found]
    while True:
        tops = {path[0] for path in paths if len(path) > 1}
        is_wrapper = len(tops) == 1 and min(map(len, paths)) > 1 and max(map(len, paths)) > 2
        if not tops or not (is_wrapper or all(map(_SPLIT_FOLDERS.fullmatch, tops))):
            return paths
        paths = [path[1:] or path for path in paths]


def _by_folders(found: Sequence[File]) -> list[Entry]:
    """`label/text`, or `label/group/text`. A folder such as `task1` is no group."""
    entries = unlabelled(found)
    for (_, _, fields), path in zip(entries, inner_paths(found), strict=True):
        folders = [folder for folder in path[1:-1] if not _is_no_group(folder)]
        fields["label"] = path[0] if len(path) > 1 else ""
        if folders:
            fields["group"] = f"{path[0]}/{folders[0]}"
    return entries


def _is_no_group(folder: str) -> bool:
    kinds = _SPLIT_FOLDERS, SENT_FOLDER, YEAR
    return names_an_occasion(folder) or any(kind.fullmatch(folder) for kind in kinds)


def _by_names(found: Sequence[File]) -> list[Entry]:
    """`Label_Title` or `Label_-_Title`. Numbered parts of one label's title are a group."""
    entries = unlabelled(found)
    parts = []
    labels_of = defaultdict(set)
    for file, _, fields in entries:
        stem = file.format.stem.rpartition("/")[2]
        label, separator, title = stem.partition("_-_" if "_-_" in stem else "_")
        if label and separator:
            fields["label"] = label.replace("_", " ")
            whole = _PART_NUMBER.sub("", title)
            labels_of[whole].add(label)
            if whole != title:
                parts.append((fields, whole))
    for fields, whole in parts:
        if len(labels_of[whole]) == 1:
            fields["group"] = f"{fields['label']}/{whole}"
    return entries


def by_pattern(found: Sequence[File], pattern: str) -> list[Entry]:
    fields = fields_by_pattern([file.name for file in found], pattern)
    return [Entry(file, file.format.stem, given) for file, given in zip(found, fields, strict=True)]


def fields_by_pattern(names: Sequence[str], pattern: str) -> list[dict[str, str]]:
    try:
        matches = search_each(compile_bounded(pattern), names, pattern)
    except regex.error as error:
        raise NldError(f"`pattern` cannot be used: {error.msg}") from None
    return [match.groupdict("") if match else {} for match in matches]


def label_folders(found: Sequence[File]) -> set[str]:
    return {path[0] for path in inner_paths(found) if len(path) > 1}


def _names_give_labels(found: Sequence[File]) -> bool:
    if len(label_folders(found)) > 1:
        return False
    labels = [fields["label"] for _, _, fields in _by_names(found) if fields]
    are_codes = len(set(labels)) == len(labels) and all(re.search(r"\d", name) for name in labels)
    are_titles = 5 * sum(name.casefold() == "the" for name in labels) >= len(labels)
    return 2 * len(labels) > len(found) and len(set(labels)) > 1 and not (are_codes or are_titles)


def _folders_give_labels(contents: Contents) -> bool:
    if contents.documents:
        return bool(label_folders(contents.documents))
    is_partitioned = any("=" in file.name for file in contents.tables)  # As in `year=2020/`.
    is_named = _names_give_labels(contents.tables)
    return bool(label_folders(contents.tables)) and not (is_partitioned or is_named)


NAMES = Layout(
    "labels from file names, as in Label_Title.txt",
    _by_names,
    lambda contents: _names_give_labels(contents.documents),
)
FOLDERS = Layout("a folder for each label", _by_folders, _folders_give_labels)
UNLABELLED = Layout("files whose paths give no labels", unlabelled, lambda contents: True)
METADATA = Layout(
    "files with a metadata table", unlabelled, lambda contents: False, metadata="required"
)


_MIXED_MAIL = re.compile(r"(?:^|/)(?:inbox|cur|new)/", re.IGNORECASE)
_SAVED_MAIL = re.compile(rf"(?:^|/)(?:inbox|{SENT_FOLDER.pattern})/|/\d+\.\Z", re.IGNORECASE)
_OF_A_MAILDIR = re.compile(r"(?:^|/)(?:dovecot|courier|maildir|subscriptions)[^/]*\Z")


def _messages(found: Sequence[File]) -> list[Entry]:
    return unlabelled(
        [
            file
            for file in found
            if file.format.kind == "mail" or not _OF_A_MAILDIR.search(file.name)
        ]
    )


def _is_mail(contents: Contents) -> bool:
    """Mail that the user has not sorted by label. An inbox holds anyone's, whoever owns it."""
    found = [entry.file for entry in _messages(contents.documents)]
    mail = [file for file in found if file.format.kind == "mail" or _SAVED_MAIL.search(file.name)]
    if 2 * len(mail) <= len(found):
        return False
    labels = [name for name in label_folders(mail) if not SENT_FOLDER.fullmatch(name)]
    return len(labels) < 2 or any(_MIXED_MAIL.search(file.name) for file in mail)


SENDERS = Layout("messages, labelled by their senders", _messages, _is_mail)


AUTO = "auto"
USERS_LAYOUTS = {
    "senders": SENDERS,
    "mailboxes": Layout(
        "mail, with one sender for each mailbox", _messages, lambda contents: False
    ),
    "names": NAMES,
    "folders": FOLDERS,
    "metadata": METADATA,
    "unlabelled": UNLABELLED,
}
