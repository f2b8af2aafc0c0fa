"""Metadata tables, which say who wrote each file of a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nld_dask.base.errors import NldError
from nld_dask.base.settings import unknown
from nld_dask.reading import formats
from nld_dask.reading.columns import find_columns, header_score, key_of
from nld_dask.reading.layouts import AUTO, Contents, Entry, IndexTable, Layout
from nld_dask.reading.listing import file_at
from nld_dask.reading.opening import File, Opener, naming_in_errors
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers import read_table
from nld_dask.reading.readers.spreadsheets import as_table, read_delimited
from nld_dask.reading.records import FIELDS, CellTable, Notice, Reading, Rejection
from nld_dask.reading.rows import chosen_rows, kept_columns, table_notices
from nld_dask.reading.typography import tidy, value_key
from nld_dask.reading.writer_columns import clue_columns

_OUTPUTS = {
    "predict": {"probability", "decided"},
    "search": {"before", "match", "after"},
    "parse": {"sentence", "tree", "parser"},
    "features": {"id", *FIELDS, "unit", "sentences", "words"},
    "complexity": {"id", *FIELDS, "w", "s", "mls", "dcc"},
}
"""The columns by which the table that each command writes is known."""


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


def _files_named(table: CellTable, names: FileNames) -> list[int]:
    """For each column, how many of a sample of its values name a file."""
    step = len(table.lines) // 500 + 1
    return [
        sum(bool(names.find(cell)) for cell in set(table.cells(column)[::step]) if len(cell) < 500)
        for column in range(len(table.names))
    ]


def file_column(table: CellTable, names: FileNames, options: CorpusOptions) -> int | None:
    """The column that names the most files, if any does."""
    if options.id_column:
        return find_columns(table, options)["id"]
    matches = _files_named(table, names)
    if not any(matches):
        return None
    usual = find_columns(table, options).get("id")
    named = {column for column, name in enumerate(table.names) if "file" in key_of(name)}
    return max(range(len(matches)), key=lambda at: (matches[at], at in named, at == usual))


@dataclass
class Metadata:
    tables_of_texts: list[File]
    """The folder's tables, less those that were found to hold no documents."""
    indexes: list[File] = field(default_factory=list)
    """The metadata tables."""
    fields: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the name of the file."""
    left_out: set[str] = field(default_factory=set)
    remarks: Reading = field(default_factory=Reading)

    def add(
        self,
        index: File,
        table: CellTable,
        names: FileNames,
        layout: Layout,
        options: CorpusOptions,
    ) -> None:
        """Match the rows of a metadata table to the files."""
        source, column = index.name, file_column(table, names, options)
        if column is None:
            raise NldError(
                "none of its columns names the corpus's files; check it or set `id_column`"
            )
        found = find_columns(table, options.model_copy(update={"id_column": table.names[column]}))
        columns = {role: found[role] for role in ("id", *FIELDS) if role in found}
        columns |= kept_columns(table, options)
        clues = {} if layout.is_release else clue_columns(table, columns, options)
        cells = {role: table.cells(at) for role, at in (columns | clues).items() if role != "id"}
        chosen = chosen_rows(table, options)
        self.remarks.notices += table_notices(table, source, columns, chosen)
        lost = [Rejection(source, line, None, why) for line, why in table.faults]
        for row, (line, cell) in enumerate(zip(table.lines, table.cells(column), strict=True)):
            fields = {role: tidy(values[row]) for role, values in cells.items()}
            matches = _under_label(names.find(cell), fields.get("label", ""))
            if not chosen[row]:
                self.left_out.update(file.name for file in matches)
            elif len(matches) != 1:
                why = "several files have the name" if matches else "no file has the name"
                lost.append(Rejection(source, line, tidy(cell), f"{why} in this row"))
            elif self.fields.setdefault(matches[0].name, fields) != fields:
                raise NldError(f"line {line} disagrees with an earlier row about {cell!r}")
        self.indexes.append(index)
        self.remarks.rejections += lost

    def applied_to(self, entries: list[Entry], options: CorpusOptions) -> list[Entry]:
        """The metadata overrules the paths. Where it gives labels, a file with no row has none.

        A layout's groups stay only if its labels divide the files as the table's do. What the
        user's pattern gives is no guess, and always stays.
        """
        if not self.indexes:
            return entries
        has_labels = any("label" in fields for fields in self.fields.values())
        keeps_paths = options.path_pattern or self._has_the_labels_of(entries)
        described = []
        for file, name, fields in entries:
            if file.name not in self.fields and file.name in self.left_out:
                continue
            if file.name not in self.fields and file.format.kind in formats.DOCUMENTS:
                message = "has no row in the metadata" + ", and so no label" * has_labels
                self.remarks.notices.append(Notice(file.name, message))
            if has_labels:
                fields = (fields if keeps_paths else {}) | {"label": ""}
            described.append(Entry(file, name, fields | self.fields.get(file.name, {})))
        return described

    def _has_the_labels_of(self, entries: list[Entry]) -> bool:
        """Whether the paths' labels are the table's, perhaps under other names."""
        pairs = {
            (fields.get("label"), label)
            for file, _, fields in entries
            if (label := self.fields.get(file.name, {}).get("label"))
        }
        return len(dict(pairs)) == len(pairs) == len({label for _, label in pairs})


def read_metadata(
    url: str, found: Sequence[File], contents: Contents, layout: Layout, options: CorpusOptions
) -> Metadata:
    metadata = Metadata(list(contents.tables))
    if not contents.documents:
        return metadata
    candidates = _candidates(found, contents.tables, layout, options)
    entries = layout.entries(contents.documents) if candidates else []
    names = FileNames([item.file for item in entries])
    is_named = bool(options.metadata or layout.indexes)
    without_texts = {index.file for index in candidates}
    with Opener() as opener:
        for index in candidates:
            with naming_in_errors(index.file.name):  # It would be wrong to go on without labels.
                table = _table(index, is_named, opener, options)
                if table is None or (not is_named and _is_our_output(table, names)):
                    continue
                if is_named or _describes_files(table, names, options):
                    metadata.add(index.file, table, names, layout, options)
                elif not {"text", "tree"}.isdisjoint(find_columns(table, options)):
                    without_texts.remove(index.file)
                elif (column := file_column(table, names, options)) is not None:
                    # It may hold the labels under a name that we do not know.
                    notices = table_notices(table, index.file.name, {"id": column})
                    metadata.remarks.notices += notices
    metadata.tables_of_texts = [file for file in contents.tables if file not in without_texts]
    if not metadata.indexes and layout.metadata == "required":
        raise NldError(f"{url} holds no table that names its files; set `metadata`")
    columns = [name for name in options.where if name not in FIELDS]
    if columns and not metadata.indexes and not metadata.tables_of_texts:
        raise NldError(f"`where` has an {unknown('field', columns[0], FIELDS)}")
    return metadata


def _candidates(
    found: Sequence[File], tables: Sequence[File], layout: Layout, options: CorpusOptions
) -> list[IndexTable]:
    if name := options.metadata:
        within = [file for file in found if file.name == name.removeprefix("./")]
        file = within[0] if within else file_at(name)
        file = file and as_table(file)
        if file is None or file.format.kind not in formats.TABLES:
            raise NldError(f"the metadata {name} is not a CSV, TSV, xlsx, JSON or Parquet file")
        return (layout.indexes and layout.indexes([file])) or [IndexTable(file)]
    if layout.indexes:
        return layout.indexes(tables)
    is_overruled = layout.metadata == "if recognised" and options.layout != AUTO
    if is_overruled or options.path_pattern or layout.metadata == "never":
        return []
    return [IndexTable(file) for file in tables if file.size]


def _table(
    index: IndexTable, is_named: bool, opener: Opener, options: CorpusOptions
) -> CellTable | None:
    """The table, or None for a JSON file of something else, such as a program's settings."""
    data, kind = opener.read(index.file), index.file.format.kind
    if index.header:
        return read_delimited(data, options, index.header)
    if is_named or kind != "json":
        return read_table(data, kind, options)
    try:
        table = read_table(data, kind, options)
    except NldError:
        return None
    return table if header_score(table.names, options) else None


def _is_our_output(table: CellTable, names: FileNames) -> bool:
    """Whether nld wrote this table about these files. It must never come back as their labels."""
    keys = set(map(key_of, table.names))
    is_ours = any(columns <= keys for columns in _OUTPUTS.values())
    return is_ours and any(_files_named(table, names))


def _describes_files(table: CellTable, names: FileNames, options: CorpusOptions) -> bool:
    if file_column(table, names, options) is None:
        return False
    has_fields = not set(FIELDS).isdisjoint(find_columns(table, options))
    return has_fields or bool(options.where or kept_columns(table, options))


def _under_label(matches: list[File], label: str) -> list[File]:
    """The matches in the label's folder, since one name may recur in each label's."""
    if len(matches) < 2:
        return matches
    return [at for at in matches if value_key(label) in value_key(at.name).split("/")] or matches
