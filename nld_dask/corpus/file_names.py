"""Which files a table's cells name."""

from collections import defaultdict
from collections.abc import Sequence

from nld_dask.corpus import formats
from nld_dask.corpus.column_names import key_of
from nld_dask.corpus.columns import find_columns
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.storage import File
from nld_dask.corpus.tables import Table
from nld_dask.corpus.typography import value_key


class FileNames:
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


def file_column(table: Table, names: FileNames, options: CorpusOptions) -> int | None:
    """The column that names the most files, if any does."""
    if options.id_column:
        return find_columns(table, options)["id"]
    step = len(table.lines) // 500 + 1
    matches = [
        sum(bool(names.find(cell)) for cell in set(table.cells(column)[::step]) if len(cell) < 500)
        for column in range(len(table.names))
    ]
    if not any(matches):
        return None
    usual = find_columns(table, options).get("id")
    named = {column for column, name in enumerate(table.names) if "file" in key_of(name)}
    return max(range(len(matches)), key=lambda at: (matches[at], at in named, at == usual))
