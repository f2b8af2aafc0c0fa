"""The corrections that learner corpora come with, each turned into a corrected text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from posixpath import basename
from typing import Any, TypeVar

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind, Removed, clean_paragraphs
from nld_dask.reading.formats import DOCUMENTS
from nld_dask.reading.listing import list_files
from nld_dask.reading.opening import File, plain_text
from nld_dask.reading.records import Content

Item = TypeVar("Item")

_M2_EDIT = re.compile(r"A (-?\d+) (-?\d+)\|\|\|(.*?)\|\|\|(.*?)\|\|\|.*\|\|\|(\d+)")
_M2_NO_CORRECTION = ("noop", "UNK", "Um")
_FEWEST_JUDGED, _LEAST_KEPT = 20, 0.4
UNLIKE = (
    "a corrected text shares few words with its text, so it is taken for another's and not used"
)


def could_correct(corrected: str, text: str) -> bool:
    """Whether a correction keeps enough of its text's words. A short text may be all rewritten."""
    words = set(text.lower().split())
    kept = words.intersection(corrected.lower().split())
    return len(words) < _FEWEST_JUDGED or len(kept) >= _LEAST_KEPT * len(words)


def fce_corrected(root: Any) -> Any:
    """A copy of an FCE script with its corrections made. `<i>` is wrong, and `<c>` replaces it."""
    root = deepcopy(root)
    for wrong in list(root.iter("i")):
        wrong.clear(keep_tail=True)
    return root


def add_corrected_text(record: dict[str, Any]) -> None:
    """Turn the `edits` of a Write & Improve record, by its first annotator, into `corrected`."""
    try:
        spans = [(int(start), int(stop), new) for start, stop, new in record["edits"][0][1]]
        made = (span for span in spans if span[2] is not None)  # Some are marked, not corrected.
        record.setdefault("corrected", "".join(_applied(record["text"], made)))
    except (TypeError, ValueError, LookupError):  # It is some other kind of record.
        return
    del record["edits"]


def corrected_files(url: str, texts: Sequence[File]) -> dict[str, File]:
    """The file in a folder that corrects each of some files, by that one's name.

    It has the same path, in any format; or else the same name, if no other text has that name.
    """
    found, _ = list_files(url)
    if not {file.path for file in found}.isdisjoint(file.path for file in texts):
        raise NldError(f"{url} is part of the corpus; keep the corrected texts outside it")
    by_path = {file.format.stem: file for file in found if file.format.kind in DOCUMENTS}
    names = Counter(basename(file.format.stem) for file in texts)
    paired = {}
    for file in texts:
        path, name = file.format.stem, basename(file.format.stem)
        if match := by_path.get(path) or (by_path.get(name) if names[name] == 1 else None):
            if match.format.kind == "conllu":
                raise NldError(f"the correction {match.name} is CoNLL-U; give its words alone")
            paired[file.name] = match
    if not paired:
        raise NldError(f"no file in {url} is named like a text of the corpus, as {texts[0].name!r}")
    return paired


def read_m2(data: bytes, kind: Kind | None) -> Content:
    """An M2 file as one text, with each sentence as its first annotator corrected it."""
    sentences: list[tuple[list[str], list[re.Match[str]]]] = []
    for number, line in enumerate(plain_text(data).split("\n"), 1):
        if line[:2].strip() == "S":
            sentences.append((line.split()[1:], []))
        elif sentences and (edit := _M2_EDIT.fullmatch(line.strip())):
            sentences[-1][1].append(edit)
        elif line.strip():
            raise NldError(f"line {number} is neither a sentence (S) nor an edit (A) of M2")
    corrected = []
    for words, found in sentences:
        edits = [
            (int(edit[1]), int(edit[2]), edit[4].split("||")[0].replace("-NONE-", "").split())
            for edit in found
            if edit[5] == found[0][5] and edit[3] not in _M2_NO_CORRECTION
        ]
        corrected.append(" ".join(_applied(words, edits)))
    text = clean_paragraphs((" ".join(words) for words, _ in sentences), removed := Removed())
    return Content(text, removed=removed.totals(), corrected=clean_paragraphs(corrected, Removed()))


def _applied(items: Sequence[Item], edits: Iterable[tuple[int, int, Sequence[Item]]]) -> list[Item]:
    """Characters or words with some spans replaced. An edit inside another is passed over."""
    result: list[Item] = []
    done = 0
    for start, stop, new in sorted(edits, key=lambda edit: edit[:2]):
        if done <= start <= stop:
            result += [*items[done:start], *new]
            done = stop
    return [*result, *items[done:]]
