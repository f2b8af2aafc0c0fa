"""From a URL to the list of what is to be read."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nld_dask import files
from nld_dask.corpus import formats, layouts
from nld_dask.corpus.columns import Table, find_columns
from nld_dask.corpus.layouts import Placed
from nld_dask.corpus.listing import file_at, list_files
from nld_dask.corpus.metadata import FileIndex, Metadata, add_rows, file_column, is_our_output
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.records import FIELDS, Notice, Rejection
from nld_dask.corpus.storage import READ_ERRORS, File, Opener, reason_of
from nld_dask.corpus.tables import read_table
from nld_dask.errors import NldError
from nld_dask.settings import unknown

READER_VERSION = 1
"""Part of every stamp. Raise it when the same file would give other documents."""

_TOEFL11_PARTS = re.compile(r"(?:^|/)index-(?:training|dev|test)\.csv\Z")
_TOEFL11_HEADER = ("Filename", "Prompt", "Language", "Score Level")
_PELIC_TABLE = re.compile(r"(?:^|/)PELIC_compiled\.csv(?:\.\w+)?\Z", re.IGNORECASE)


class Source(NamedTuple):
    """One file: a document, or a table of any number of them."""

    file: File
    id: str
    """The document's id, or the prefix of the ids of a table's rows."""
    fields: dict[str, str]
    stamp: str
    """Changes whenever what reading this source gives may change."""
    alone: bool = False
    """Whether the user named this very file."""
    rejections: Sequence[Rejection] = ()
    notices: Sequence[Notice] = ()
    """What listing found, which the first source carries for the whole corpus."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def size(self) -> int:
        return self.file.size


def find_sources(url: str, options: CorpusOptions, outputs: Sequence[str] = ()) -> list[Source]:
    """The sources of a folder, an archive or a file, sorted by name. No document is opened.

    `outputs` are the files that the command will write, which an earlier one may have left there.
    """
    found, alone = list_files(url)
    written = {files.locate(output)[1] for output in outputs}
    found = [file for file in found if alone or file.path not in written]
    pelic = [file for file in found if _PELIC_TABLE.search(file.name)]
    if options.layout == "pelic" and not pelic and not alone:
        raise NldError(f"{url} holds no PELIC_compiled.csv")
    if pelic and options.layout in ("auto", "pelic"):
        found, alone = pelic[:1], True

    metadata = Metadata()
    if alone and found[0].format.kind in formats.TABLES:
        placed = [Placed(found[0], "", {})]
    elif alone and not (options.metadata or options.pattern or options.where):
        placed = layouts.unlabelled(found)
    else:
        with Opener() as opener:
            placed = _Folder(url, found, options, opener, metadata).place()
    if not placed:
        why = "`where` leaves no file" if metadata.left_out else "no texts, trees or tables"
        example = f" (it holds {found[0].name!r})" if found and not metadata.left_out else ""
        raise NldError(f"{url}: {why} to read{example}")

    settings = files.digest(READER_VERSION, options.model_dump(mode="json"), found[0].root, alone)
    sources = [
        Source(
            file,
            name,
            fields,
            f"{settings}|{file.name}|{file.size}|{file.version}|{name}|{fields}",
            alone,
        )
        for file, name, fields in sorted(placed, key=lambda item: item.file.name)
    ]
    sources[0] = sources[0]._replace(
        stamp=f"{sources[0].stamp}|{files.digest(metadata.rejections, metadata.notices)}",
        rejections=metadata.rejections,
        notices=metadata.notices,
    )
    return sources


class _Folder:
    """Sorts a folder's files into documents, tables of documents, metadata and the rest."""

    def __init__(
        self,
        url: str,
        found: list[File],
        options: CorpusOptions,
        opener: Opener,
        metadata: Metadata,
    ) -> None:
        self.url = url
        self.found = found
        self.options = options
        self.opener = opener
        self.metadata = metadata
        content = [file for file in found if not formats.is_about_the_corpus(file.format.stem)]
        self.documents = [file for file in content if file.format.kind in formats.DOCUMENTS]
        self.tables = [file for file in content if file.format.kind in formats.TABLES]
        self.foreign = [file for file in content if file.format.kind in ("foreign", "zip", "tar")]
        self.indexes: list[File] = []

    def place(self) -> list[Placed]:
        layout = self._layout()
        arrange, description = layouts.LAYOUTS[layout]
        is_published = layout in ("fce", "icle", "icnale", "toefl11")
        if self.documents:
            self._read_metadata([item.file for item in arrange(self.documents)], layout)
        readable = self.documents if is_published else self.documents + self.tables
        if self.options.pattern:
            placed = layouts.by_pattern(readable, self.options.pattern)
            description = "labels from `pattern`"
            if readable and not any(item.fields for item in placed):
                raise NldError(f"`pattern` matches no file, such as {readable[0].name!r}")
        else:
            placed = arrange(readable) if readable else []
        if not is_published:
            placed += layouts.unlabelled(self.foreign)
        if self.indexes:
            description = f"files described by {', '.join(file.name for file in self.indexes)}"
        self.metadata.notices.append(Notice("", f"read as {description}"))

        used = {item.file.name for item in placed} | {file.name for file in self.indexes}
        self.metadata.notices += [
            Notice(file.name, "passed over as no part of the corpus")
            for file in self.found
            if file.name not in used
        ]
        return _with_distinct_ids(self._described(placed))

    def _layout(self) -> str:
        if self.options.layout != "auto":
            return "unlabelled" if self.options.layout == "pelic" else self.options.layout
        if not self.documents:
            in_folders = self.tables and layouts.detect(self.tables) == "folders"
            is_partitioned = any("=" in file.name for file in self.tables)
            return "folders" if in_folders and not is_partitioned else "unlabelled"
        has_index = any(_TOEFL11_PARTS.search(file.name) for file in self.tables)
        if has_index or any("responses/original/" in file.name for file in self.documents):
            return "toefl11"
        return layouts.detect(self.documents)

    def _read_metadata(self, documents: list[File], layout: str) -> None:
        candidates = self._candidates(layout)
        index = FileIndex(documents if candidates else [])
        is_required = bool(self.options.metadata) or layout == "toefl11"
        without_texts = set()
        for file in candidates:
            try:
                table = self._table(file)
                if not is_required and is_our_output(table, index):
                    without_texts.add(file)
                    continue
                is_index = is_required or self._is_index(table, index)
                if is_index:
                    add_rows(self.metadata, file.name, table, index, self.options)
                    self.indexes.append(file)
                if is_index or not {"text", "tree"} & set(find_columns(table, self.options)):
                    without_texts.add(file)
            except (NldError, *READ_ERRORS) as error:
                # Going on without a table that holds the labels would give a wrong result.
                if is_required or file.format.kind != "json":
                    raise NldError(f"{file.name}: {reason_of(error)}") from error
                without_texts.add(file)
        self.tables = [file for file in self.tables if file not in without_texts]
        if not self.indexes and (is_required or layout == "metadata"):
            raise NldError(f"{self.url} holds no table that names its files; set `metadata`")
        columns = [name for name in self.options.where if name not in FIELDS]
        if columns and not self.indexes and not self.tables:
            raise NldError(f"`where` has an {unknown('field', columns[0], FIELDS)}")

    def _candidates(self, layout: str) -> list[File]:
        if name := self.options.metadata:
            within = [file for file in self.found if file.name == name.removeprefix("./")]
            file = within[0] if within else file_at(name)
            if file is None or file.format.kind not in formats.TABLES:
                raise NldError(f"the metadata {name} is not a CSV, TSV, xlsx, JSON or Parquet file")
            return [file]
        if layout == "toefl11":
            whole = [file for file in self.tables if file.name.rpartition("/")[2] == "index.csv"]
            return whole or [file for file in self.tables if _TOEFL11_PARTS.search(file.name)]
        is_chosen = self.options.layout in ("folders", "names", "unlabelled")
        if is_chosen or self.options.pattern or layout in ("fce", "icnale"):
            return []
        return [file for file in self.tables if file.size]

    def _table(self, file: File) -> Table:
        header = _TOEFL11_HEADER if _TOEFL11_PARTS.search(file.name) else None
        return read_table(self.opener.read(file), file.format.kind, self.options, header)

    def _is_index(self, table: Table, index: FileIndex) -> bool:
        if file_column(table, index, self.options) is None:
            return False
        return bool(set(FIELDS) & set(find_columns(table, self.options)) or self.options.where)

    def _described(self, placed: list[Placed]) -> list[Placed]:
        """The metadata's word counts. Where it gives labels, a file without a row has none."""
        if not self.indexes:
            return placed
        rows = self.metadata.fields
        has_labels = any("label" in fields for fields in rows.values())
        described = []
        for file, name, fields in placed:
            if file.name not in rows and file.name in self.metadata.left_out:
                continue
            if file.name not in rows and file.format.kind in formats.DOCUMENTS:
                message = "has no row in the metadata" + ", and so no label" * has_labels
                self.metadata.notices.append(Notice(file.name, message))
            known = {"label": ""} if has_labels else fields
            described.append(Placed(file, name, known | rows.get(file.name, {})))
        return described


def _with_distinct_ids(placed: list[Placed]) -> list[Placed]:
    """A table's rows have its name before their ids, unless it is all that there is."""
    if len(placed) == 1 and placed[0].file.format.kind in formats.TABLES:
        return [placed[0]._replace(id="")]
    counts = Counter(item.id for item in placed)
    return [
        Placed(
            file,
            (name if counts[name] == 1 else file.name) + "/" * (file.format.kind in formats.TABLES),
            fields,
        )
        for file, name, fields in placed
    ]
