"""Which column of a table holds what."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.parsed import looks_like_trees
from nld_dask.corpus.tables import Table
from nld_dask.errors import NldError
from nld_dask.settings import unknown

_FILE_NAMES = ("file", "filename", "path", "filepath", "textfile")
# In order of preference, in lower case and without spaces or punctuation.
_USUAL_NAMES = {
    "tree": "tree trees parse parsetree",
    "text": "text fulltext essay essaytext content body response answer writing composition texts "
    "transcript passage message post sentence document",
    "id": f"id docid documentid textid essayid answerid {' '.join(_FILE_NAMES)} doc",
    "label": "label l1 nativelanguage firstlanguage mothertongue nativelang language lang author "
    "authorname class category labels target",
    "group": "group groupid writer writerid anonid authorid student studentid learner learnerid "
    "participant participantid candidate candidateid speaker speakerid user userid username author "
    "authorname book bookid novel work",
    "topic": "topic topicid prompt promptid questionid question task taskid title",
    "level": "level proficiency proficiencylevel scorelevel cefr cefrlevel levelid",
    "sentence": "sentence",
    "parser": "parser",
}
_KNOWN = frozenset(" ".join(_USUAL_NAMES.values()).split())
_SENTENCE_NUMBER = re.compile(r"\d{1,18}")


def key_of(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _named(options: CorpusOptions) -> dict[str, str]:
    names = {role: getattr(options, f"{role}_column", None) for role in _USUAL_NAMES}
    return {role: name for role, name in names.items() if name is not None}


def header_score(row: Iterable[str], options: CorpusOptions) -> int:
    """How many of a row's cells are names of columns that we look for."""
    keys = {key_of(cell) for cell in row if len(cell) < 200} - {""}
    return len(keys & (_KNOWN | set(map(key_of, _named(options).values()))))


def find_columns(table: Table, options: CorpusOptions) -> dict[str, int]:
    """The index of the column for each role that the table fills."""
    keys = [key_of(name) for name in table.names]
    named = _named(options)
    found = {role: column_named(table, name) for role, name in named.items() if name}
    for role, usual in _USUAL_NAMES.items():
        if role in named or (role in ("sentence", "parser") and "tree" not in found):
            continue
        names = usual.split()
        if role == "group" and "label" in found and keys[found["label"]].startswith("author"):
            names.append("title")
        candidates = [
            index
            for name in names
            for index, key in enumerate(keys)
            if key == name and index not in found.values() and _suits(table, index, role, found)
        ]
        if role == "label" and len(candidates) > 1 and keys[candidates[0]] != "label":
            # A `language` column that says English throughout is not the label.
            candidates.sort(key=lambda index: len(set(table.cells(index))) < 2)
        if candidates:
            found[role] = _unambiguous(table, keys, candidates[0])
    if "text" in found and "tree" not in found | named and _holds_trees(table, found["text"]):
        found["tree"] = found.pop("text")
    return found


def _holds_trees(table: Table, index: int) -> bool:
    """Parsing them as if they were prose would give nonsense."""
    cells = list(islice(filter(str.strip, table.cells(index)), 100))
    return 2 * sum(map(looks_like_trees, cells)) > len(cells)


def _suits(table: Table, index: int, role: str, found: Mapping[str, int]) -> bool:
    key = key_of(table.names[index])
    if role == "tree":
        return any(cell.lstrip().startswith("(") for cell in table.cells(index))
    if key == "sentence" and "tree" in found:
        cells = set(map(str.strip, table.cells(index))) - {""}
        is_numbers = bool(cells) and all(map(_SENTENCE_NUMBER.fullmatch, cells))
        return is_numbers == (role == "sentence")
    if role == "group" and key.startswith("author") and "label" in found:
        # Where the label stands for the author, the author is no group within it.
        authors, labels = table.cells(index), table.cells(found["label"])
        is_alias = len(set(zip(authors, labels, strict=True))) == len(set(labels))
        return not (
            is_alias and key_of(table.names[found["label"]]).startswith(("label", "author"))
        )
    return True


def _unambiguous(table: Table, keys: list[str], index: int) -> int:
    for other, key in enumerate(keys):
        if key == keys[index] and other != index and table.cells(other) != table.cells(index):
            raise NldError(f"two columns are named {table.names[index]!r}; rename one")
    return index


def column_named(table: Table, name: str) -> int:
    if table.names.count(name) == 1:
        return table.names.index(name)
    keys = [key_of(column) for column in table.names]
    if key_of(name) not in keys:
        raise NldError(unknown("column", name, table.names))
    return _unambiguous(table, keys, keys.index(key_of(name)))


def describe(table: Table, columns: Mapping[str, int]) -> str | None:
    """A notice of the columns that were taken under other names than their own."""
    taken = [
        f"{table.names[index]!r} as the {role}"
        for role, index in columns.items()
        if key_of(table.names[index]) != role
    ]
    return "read the column " + ", ".join(taken) if taken else None
