"""What the paths of a corpus's files say about them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nld_dask.corpus.storage import File


class Placed(NamedTuple):
    file: File
    id: str
    fields: dict[str, str]


FCE_NAME = re.compile(r"(?:^|/)(?P<group>doc\d+)\.xml(?:\.\w+)?\Z")
ICLE_NAME = re.compile(r"(?:^|/)(?P<label>[A-Z]{2})[A-Z]{2}\d{4}\.(?i:txt)(?:\.\w+)?\Z")
ICNALE_NAME = re.compile(
    r"(?:^|/)(?:W|WE|WEP|SM)_(?P<label>[A-Z]{3})_(?P<topic>[A-Z]{3})\d?_(?P<writer>\d+)_"
    r"(?P<level>[A-Z][A-Z\d]_\w)\.(?i:txt)(?:\.\w+)?\Z"
)
_ICNALE_REPEATS = re.compile(r"(?<!un)(?:merged|tagged)[^/]*/", re.IGNORECASE)

# Folders that divide a corpus for an experiment. The last three are stylo's.
_PARTS = re.compile(
    r"(?:c50)?(?:train(?:ing)?|test(?:ing)?|dev|val(?:id(?:ation)?)?|eval|primary|secondary"
    r"|reference)(?:[-_ ]?(?:set|data))?",
    re.IGNORECASE,
)
_SAMPLE_NUMBER = re.compile(r"(?<=[^\W\d_])[-_ ]+(?:(?:ch|chapter|part|vol)[-_ ]?)?\d+\Z")


def unlabelled(found: Sequence[File]) -> list[Placed]:
    return [Placed(file, file.format.stem, {}) for file in found]


def inner_paths(found: Sequence[File]) -> list[list[str]]:
    """Each file's folders and stem, less the folders that wrap or divide the whole corpus."""
    paths = [file.format.stem.split("/") for file in found]
    while True:
        tops = {path[0] for path in paths if len(path) > 1}
        is_wrapper = len(tops) == 1 and min(map(len, paths)) > 1 and max(map(len, paths)) > 2
        if not tops or not (is_wrapper or all(map(_PARTS.fullmatch, tops))):
            return paths
        paths = [path[1:] or path for path in paths]


def by_folders(found: Sequence[File]) -> list[Placed]:
    """`label/text`, or `label/group/text`."""
    placed = unlabelled(found)
    for (_, _, fields), path in zip(placed, inner_paths(found), strict=True):
        folders = [folder for folder in path[1:-1] if not _PARTS.fullmatch(folder)]
        fields["label"] = path[0] if len(path) > 1 else ""
        if folders:
            fields["group"] = f"{path[0]}/{folders[0]}"
    return placed


def by_names(found: Sequence[File]) -> list[Placed]:
    """`Label_Title` or `Label_-_Title`. Numbered parts of one label's title are a group."""
    placed = unlabelled(found)
    parts = []
    labels_of = defaultdict(set)
    for file, _, fields in placed:
        stem = file.format.stem.rpartition("/")[2]
        label, separator, title = stem.partition("_-_" if "_-_" in stem else "_")
        if label and separator:
            fields["label"] = label.replace("_", " ")
            whole = _SAMPLE_NUMBER.sub("", title)
            labels_of[whole].add(label)
            if whole != title:
                parts.append((fields, whole))
    for fields, whole in parts:
        if len(labels_of[whole]) == 1:
            fields["group"] = f"{fields['label']}/{whole}"
    return placed


def by_pattern(found: Sequence[File], pattern: str) -> list[Placed]:
    matches = map(re.compile(pattern).search, (file.name for file in found))
    return [
        Placed(file, file.format.stem, match.groupdict("") if match else {})
        for file, match in zip(found, matches, strict=True)
    ]


def _matching(found: Sequence[File], name: re.Pattern[str]) -> list[Placed]:
    """The files with such a name, which is also their id."""
    return [
        Placed(file, file.format.stem.rpartition("/")[2], match.groupdict())
        for file in found
        if (match := name.search(file.name))
    ]


def fce(found: Sequence[File]) -> list[Placed]:
    """The script gives the label and the level. Each exam has its prompts and its folder."""
    placed = _matching([file for file in found if "outliers" not in file.name.split("/")], FCE_NAME)
    for file, _, fields in placed:
        if exam := re.search(r"(\d{4}_\d{4}_\d+)/[^/]+\Z", file.name):
            fields["topic"] = exam[1]
    return placed


def icle(found: Sequence[File]) -> list[Placed]:
    """Without the metadata table, the label is the code of the subcorpus."""
    return _matching(found, ICLE_NAME)


def icnale(found: Sequence[File]) -> list[Placed]:
    plain = [file for file in found if not _ICNALE_REPEATS.search(file.name)]
    placed = {item.id: item for item in _matching(plain, ICNALE_NAME)}
    for _, _, fields in placed.values():
        fields["group"] = f"{fields['label']}_{fields.pop('writer')}"
    return list(placed.values())


def toefl11(found: Sequence[File]) -> list[Placed]:
    """The index gives the rest. The tokenised copies are left out."""
    essays = [file for file in found if "tokenized" not in file.name.split("/")] or found
    return _matching(essays, re.compile(r"(?:^|/)\d+\.txt(?:\.\w+)?\Z"))


LAYOUTS: dict[str, tuple[Callable[[Sequence[File]], list[Placed]], str]] = {
    "folders": (by_folders, "a folder for each label"),
    "names": (by_names, "labels from file names, as in Label_Title.txt"),
    "metadata": (unlabelled, "files with a metadata table"),
    "unlabelled": (unlabelled, "files whose paths give no labels"),
    "fce": (fce, "FCE"),
    "icle": (icle, "ICLE"),
    "icnale": (icnale, "ICNALE"),
    "toefl11": (toefl11, "TOEFL11"),
}


def detect(found: Sequence[File]) -> str:
    """The layout that the names of the documents' files suggest."""

    def share(name: re.Pattern[str]) -> float:
        return sum(name.search(file.name) is not None for file in found) / len(found)

    if share(ICNALE_NAME) > 0.3:
        return "icnale"
    paths = inner_paths(found)
    folders = {path[0] for path in paths if len(path) > 1}
    if share(FCE_NAME) > 0.5 and re.search(r"\d{4}_\d{4}_\d+/", "".join(f.name for f in found)):
        return "fce"
    if len(folders) > 1:
        return "folders"
    if share(ICLE_NAME) > 0.8:
        return "icle"
    labels = [fields["label"] for _, _, fields in by_names(found) if fields]
    are_codes = len(set(labels)) == len(labels) and all(re.search(r"\d", name) for name in labels)
    if 2 * len(labels) > len(found) and len(set(labels)) > 1 and not are_codes:
        return "names"
    return "folders" if folders else "unlabelled"
