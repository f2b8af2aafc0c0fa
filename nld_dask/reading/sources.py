"""From a URL to its sources: the files that hold texts, with the id and the fields of each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from posixpath import basename
from typing import NamedTuple

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.wording import counted, some
from nld_dask.reading import formats
from nld_dask.reading.cleaning import Kind
from nld_dask.reading.kinds import kind_of, sample_of_files
from nld_dask.reading.layouts import AUTO, Contents, Entry, Layout, by_pattern, unlabelled
from nld_dask.reading.listing import files_at, list_files
from nld_dask.reading.metadata import Metadata, read_metadata
from nld_dask.reading.opening import File
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers.corrections import corrected_files
from nld_dask.reading.readers.spreadsheets import as_table, by_content
from nld_dask.reading.records import Notice, Reading
from nld_dask.reading.releases import LAYOUTS, layout_of, table_named

READER_VERSION = 18
"""Part of every stamp. Raise it when the same file would give other documents."""


_TEXT_PACKS_BY, _TREES_PACK_BY = 3, 8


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
    kind: Kind | None = None
    """The corpus's kind, if it is stated or its text files show it."""
    remarks: Reading = Reading()
    """The remarks from listing the corpus, all of which the first source carries."""
    described_by: Sequence[File] = ()
    """The corpus's metadata tables, which the first source carries too."""
    corrected: File | None = None
    """The file that holds its corrected text, if that is another."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def text_size(self) -> int:
        """About how many bytes it holds when unpacked, which decides how many tasks read it."""
        _, kind, compression = self.file.format
        if compression:
            return self.file.size * (_TREES_PACK_BY if kind == "trees" else _TEXT_PACKS_BY)
        return self.file.size * (_TEXT_PACKS_BY if kind in ("parquet", "xlsx", "docx") else 1)


def find_sources(url: str, options: CorpusOptions, outputs: Sequence[str] = ()) -> list[Source]:
    """The sources of a folder, an archive or a file, sorted by name. Few files are opened.

    `outputs` are the files that the command will write, which an earlier one may have left there.
    """
    found, alone = list_files(url)
    written = {file.path for output in outputs for file in files_at(output, found)}
    found = [file for file in found if alone or file.path not in written]
    entries, alone, metadata = _entries(url, found, alone, options)
    remarks = metadata.remarks
    kind = options.kind
    if kind is None:
        kind, notices = kind_of(sample_of_files([entry.file for entry in entries]))
        remarks.notices += notices
    stated = options.model_dump(mode="json")
    settings = files.digest(READER_VERSION, stated, found[0].root, alone, kind)
    sources = [
        Source(
            file,
            name,
            fields,
            f"{settings}|{file.name}|{file.size}|{file.version}|{name}|{fields}",
            alone,
            kind,
        )
        for file, name, fields in sorted(entries, key=lambda item: item.file.name)
    ]
    if options.corrected is not None:
        paired = corrected_files(options.corrected, [source.file for source in sources])
        for at, source in enumerate(sources):
            if file := paired.get(source.name):
                stamp = f"{source.stamp}|{file.name}|{file.size}|{file.version}"
                sources[at] = source._replace(corrected=file, stamp=stamp)
    sources[0] = sources[0]._replace(
        stamp=f"{sources[0].stamp}|{files.digest(remarks.rejections, remarks.notices)}",
        remarks=remarks,
        described_by=metadata.indexes,
    )
    return sources


def _entries(
    url: str, found: list[File], alone: bool, options: CorpusOptions
) -> tuple[list[Entry], bool, Metadata]:
    """The files that hold texts, whether the corpus is just one file, and what describes them."""
    named = (options.metadata or "").removeprefix("./")
    found = [as_table(file) if file.name == named else file for file in found]
    if len(found) == 1:
        found = [by_content(found[0], options)]
    if alone and found[0].format.kind in formats.TABLES:
        return [Entry(found[0], "", {})], True, Metadata([])
    # A CoNLL-U file applies `where` to its own comments.
    needs_table = options.where and found and found[0].format.kind != "conllu"
    if alone and not (options.metadata or options.path_pattern or needs_table):
        return unlabelled(found), True, Metadata([])

    content = [file for file in found if not formats.is_about_the_corpus(file.format.stem)]
    contents = Contents(
        [file for file in content if file.format.kind in formats.DOCUMENTS],
        [file for file in content if file.format.kind in formats.TABLES],
    )
    layout = layout_of(contents, options.layout)
    if layout.whole and not alone:
        _refuse_strays(url, content, layout, options, used=())
        if table := table_named(contents.tables, layout.whole):
            return _entries(url, [table], True, options)
        raise NldError(f"{url} holds no {layout.whole}")

    metadata = read_metadata(url, found, contents, layout, options)
    tables = [] if layout.is_release else metadata.tables_of_texts
    entries = _by_paths([*contents.documents, *tables], layout, options.path_pattern)
    if not layout.is_release:
        unreadable = (formats.FOREIGN, *formats.ARCHIVES)
        entries += unlabelled([file for file in content if file.format.kind in unreadable])
    _refuse_strays(
        url, content, layout, options, [*(item.file for item in entries), *metadata.indexes]
    )
    metadata.remarks.notices += _listing_notices(found, entries, metadata, layout, options)
    entries = _with_distinct_ids(metadata.applied_to(entries, options))
    if not entries:
        why = "`where` leaves no file" if metadata.left_out else "no texts, trees or tables"
        example = f" (it holds {found[0].name!r})" if found and not metadata.left_out else ""
        raise NldError(f"{url}: {why} to read{example}")
    return entries, alone, metadata


def _refuse_strays(
    url: str, found: list[File], layout: Layout, options: CorpusOptions, used: Iterable[File]
) -> None:
    """Stop where a published corpus was recognised, and reading it would leave other texts out."""
    if layout.extras is None or options.layout != AUTO:
        return
    readable = {*formats.DOCUMENTS, *formats.TABLES, *formats.ARCHIVES}
    names = {basename(file.name) for file in used}  # A release may repeat a file.
    others = [
        file.name
        for file in found
        if file.format.kind in readable and basename(file.name) not in names
    ]
    if strays := [name for name in others if not re.search(layout.extras, name)]:
        name = next(name for name, known in LAYOUTS.items() if known is layout)
        raise NldError(
            f"{url} holds {layout.description} and also {counted(len(strays), 'other file')} "
            f"({some(strays)}); give each corpus by itself, or --layout {name} to leave those out, "
            "or --layout folders to label them all by folder"
        )


def _by_paths(readable: list[File], layout: Layout, pattern: str | None) -> list[Entry]:
    if not pattern:
        return layout.entries(readable)
    entries = by_pattern(readable, pattern)
    if readable and not any(item.fields for item in entries):
        raise NldError(f"`pattern` matches no file, such as {readable[0].name!r}")
    return entries


def _listing_notices(
    found: list[File],
    entries: list[Entry],
    metadata: Metadata,
    layout: Layout,
    options: CorpusOptions,
) -> list[Notice]:
    """Where the labels come from, and which files are not used."""
    description = "labels from `pattern`" if options.path_pattern else layout.description
    layout_notice = Notice("", f"read as {description}")
    if indexes := [file.name for file in metadata.indexes]:
        layout_notice = Notice(
            "", "read as files described by a table", examples=", ".join(indexes)
        )
    used = {item.file.name for item in entries}.union(indexes)
    unused = [file.name for file in found if file.name not in used]
    return [
        layout_notice,
        *(Notice(name, "passed over as no part of the corpus") for name in unused),
    ]


def _with_distinct_ids(entries: list[Entry]) -> list[Entry]:
    """A table's rows have its name before their ids, unless it is all that there is."""
    if len(entries) == 1 and entries[0].file.format.kind in formats.TABLES:
        return [entries[0]._replace(id="")]
    counts = Counter(item.id for item in entries)
    return [
        Entry(
            file,
            (name if counts[name] == 1 else file.name) + "/" * (file.format.kind in formats.TABLES),
            fields,
        )
        for file, name, fields in entries
    ]


def refuse_idle_options(
    given: Iterable[str], options: CorpusOptions, sources: Sequence[Source]
) -> None:
    """Options for a table's columns need a table, and those for a folder's files need a folder."""
    kinds = {source.file.format.kind for source in sources}
    is_lone_table = kinds <= formats.TABLES.keys() and all(source.alone for source in sources)
    kinds |= {file.format.kind for source in sources for file in source.described_by}
    # The comments of CoNLL-U are read as columns.
    has_columns = not kinds.isdisjoint([*formats.TABLES, "conllu"])
    for name in given:
        if (name == "sheet" or name.endswith("_column")) and not has_columns:
            raise NldError(f"`corpus.{name}` is for a table, and the corpus has none")
        if name in ("speakers", "acts", "scenes", "divide") and "xml" not in kinds:
            raise NldError(f"`corpus.{name}` is for TEI plays, and the corpus has none")
        if name == "sheet" and "xlsx" not in kinds:
            raise NldError("`corpus.sheet` is for an Excel workbook, and the corpus has none")
        has_layout = options.layout != AUTO and not LAYOUTS[options.layout].whole
        is_for_paths = {"layout": has_layout, "pattern": options.path_pattern, "metadata": True}
        if is_for_paths.get(name) and is_lone_table:
            raise NldError(f"`corpus.{name}` is for a folder's files, and the corpus is one table")
