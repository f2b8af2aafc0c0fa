"""Tables that say who wrote each file of a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nld_dask.corpus import formats
from nld_dask.corpus.columns import Table, chosen_rows, describe, find_columns, key_of
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.records import FIELDS, Notice, Rejection
from nld_dask.corpus.rows import LEFT_OUT_ROWS
from nld_dask.corpus.storage import File
from nld_dask.corpus.typography import tidy, value_key
from nld_dask.errors import NldError

Fields = dict[str, str]

# The columns that mark what `nld predict`, `nld search` and `nld parse` write.
_OUTPUTS = (
    {"probability", "decided"},
    {"before", "match", "after"},
    {"sentence", "tree", "parser"},
)


@dataclass
class Metadata:
    fields: dict[str, Fields] = field(default_factory=dict)
    """By the name of the file."""
    left_out: set[str] = field(default_factory=set)
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


class FileIndex:
    """Finds files by what a table may call them: the end of a path, with or without its suffix."""

    def __init__(self, found: Sequence[File]) -> None:
        self._files: dict[str, list[File]] = defaultdict(list)
        for file in found:
            parts = value_key(file.format.stem).split("/")
            for start in range(len(parts)):
                self._files["/".join(parts[start:])].append(file)
        self._whole = {value_key(file.format.stem) for file in found}

    def find(self, cell: str) -> list[File]:
        name = value_key(cell).replace("\\", "/")
        for stem in (name, formats.format_of(name).stem):
            parts = stem.split("/")
            for start in range(len(parts)):
                end = "/".join(parts[start:])
                # A longer path than ours counts only if it ends in the whole of ours.
                if end in self._files and (start == 0 or end in self._whole):
                    found = self._files[end]
                    return [file for file in found if value_key(file.name) == name] or found
        return []


def is_our_output(table: Table, index: FileIndex) -> bool:
    """Whether nld wrote this table about these files. It must never come back as their labels."""
    keys = set(map(key_of, table.names))
    is_ours = any(columns <= keys for columns in _OUTPUTS)
    return is_ours and file_column(table, index, CorpusOptions()) is not None


def file_column(table: Table, index: FileIndex, options: CorpusOptions) -> int | None:
    """The column that names the most files, if any does."""
    if options.id_column:
        return find_columns(table, options)["id"]
    step = len(table.lines) // 500 + 1
    matches = [
        sum(bool(index.find(cell)) for cell in set(table.cells(column)[::step]) if len(cell) < 500)
        for column in range(len(table.names))
    ]
    if not any(matches):
        return None
    usual = find_columns(table, options).get("id")
    named = {column for column, name in enumerate(table.names) if "file" in key_of(name)}
    return max(range(len(matches)), key=lambda at: (matches[at], at in named, at == usual))


def add_rows(
    metadata: Metadata, name: str, table: Table, index: FileIndex, options: CorpusOptions
) -> None:
    """Match the rows of the table called `name` to the files."""
    column = file_column(table, index, options)
    if column is None:
        raise NldError("none of its columns names the corpus's files; check it or set `id_column`")
    found = find_columns(table, options.model_copy(update={"id_column": table.names[column]}))
    columns = {role: found[role] for role in FIELDS if role in found}
    if notice := describe(table, columns):
        metadata.notices.append(Notice(name, notice))
    metadata.rejections += [Rejection(name, line, None, reason) for line, reason in table.faults]
    cells = {role: table.cells(at) for role, at in columns.items()}
    chosen = chosen_rows(table, options)
    if not all(chosen):
        metadata.notices.append(Notice(name, LEFT_OUT_ROWS, chosen.count(False)))
    for row, cell in enumerate(table.cells(column)):
        fields = {role: tidy(values[row]) for role, values in cells.items()}
        matches = index.find(cell)
        if len(matches) > 1:  # The same name may recur in each label's folder.
            label = value_key(fields.get("label", ""))
            matches = [at for at in matches if label in value_key(at.name).split("/")] or matches
        if not chosen[row]:
            metadata.left_out.update(file.name for file in matches)
        elif len(matches) != 1:
            reason = "several files have the name" if matches else "no file has the name"
            line = table.lines[row]
            metadata.rejections.append(Rejection(name, line, tidy(cell), f"{reason} in this row"))
        elif metadata.fields.setdefault(matches[0].name, fields) != fields:
            raise NldError(f"line {table.lines[row]} disagrees with an earlier row about {cell!r}")
