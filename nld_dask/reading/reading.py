"""From sources to documents. Whatever is not read is listed with its reason.

`read_sources` reads any files whole. A large file is instead cut into stretches, by `cut_table` or
`cut_treebanks`, which can be read apart and together give the same result.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import pyarrow as pa

from nld_dask.base.errors import NldError
from nld_dask.reading import formats, locness
from nld_dask.reading.annotated import refuse_annotated
from nld_dask.reading.conllu import looks_like_conllu, read_conllu_file
from nld_dask.reading.layouts import fields_by_pattern
from nld_dask.reading.listing import file_at
from nld_dask.reading.opening import (
    READ_ERRORS,
    Opener,
    UnreachableError,
    decode,
    naming_in_errors,
    plain_text,
    reason_of,
)
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers import read_content, read_table
from nld_dask.reading.readers.corrections import UNLIKE, could_correct
from nld_dask.reading.readers.speeches import chosen_speeches
from nld_dask.reading.readers.spreadsheets import is_table
from nld_dask.reading.records import (
    CLUE,
    EMPTY,
    FIELDS,
    KEPT,
    NO_SENDERS_WORDS,
    OTHER_LABEL,
    Content,
    Document,
    Notice,
    Part,
    Reading,
    Rejection,
    cells_under,
)
from nld_dask.reading.rows import deal_rows, plan_rows, read_all_rows, read_rows
from nld_dask.reading.sources import Source, find_sources
from nld_dask.reading.treebanks import as_utf8, cut_trees, parts_in
from nld_dask.reading.typography import tidy, value_key
from nld_dask.reading.values import AmbiguousValue, passes

Result = TypeVar("Result")

_BYTES_GLANCED_AT = 8000
_NO_ROWS = pa.table({})
_LETTER = re.compile(r"[^\W\d_]")


def read_text(url: str) -> str:
    """The text of one file, compressed or not, with Unix line ends."""
    if (file := file_at(url)) is None:
        raise NldError(f"{url} is a folder, not a file")
    with naming_in_errors(f"cannot read {url}"), Opener() as opener:
        return plain_text(opener.read(file, formats.MAX_TABLE_BYTES))


def read_corpus(url: str, options: CorpusOptions | None = None) -> Reading:
    """A whole corpus, in this process."""
    options = options or CorpusOptions()
    return read_sources(find_sources(url, options), options)


def read_sources(sources: Sequence[Source], options: CorpusOptions) -> Reading:
    """The documents of any slice of the sources, in their order.

    It raises an error only if the storage fails, or for an unreadable table that the user named.
    """

    def read(source: Source, data: bytes) -> Reading:
        kind, base = source.file.format.kind, _head(source)
        if kind in formats.TABLES:
            return read_all_rows(read_table(data, kind, options), base, options)
        if kind == "conllu" or (kind == "text" and looks_like_conllu(data)):
            return read_conllu_file(data, base, options, source.alone)
        if kind == "text" and is_table(data, options):
            raise NldError("a table, not a text; end its name in .tsv, or give it as the corpus")
        data = locness.with_codes(data, source.name)
        content = read_content(data, kind, source.kind)
        if options.chooses_speeches:
            return _as_document(source, chosen_speeches(content, data, source.id, options))
        if file := source.corrected:
            with naming_in_errors(f"its correction {file.name}"), Opener() as opener:
                corrected = read_content(opener.read(file), file.format.kind, source.kind).text
            content = content._replace(corrected=corrected or None)
        has_characters = kind in ("text", "markdown", "xml") and content.trees is None
        return _as_document(source, content._replace(given=data if has_characters else None))

    parts, reading = _read_or_reject(sources, options, read)
    selection = _Selection(options)
    for source, part in parts:
        reading.extend(selection.apply(part, source.name))
    return reading


def cut_table(
    source: Source, options: CorpusOptions, count: int, stretches: range
) -> tuple[Reading, pa.Table, Iterator[pa.Table]]:
    """The remarks on a whole table, a plan for `count` stretches, and some of those."""

    def cut(source: Source, data: bytes) -> tuple[Reading, pa.Table, Iterator[pa.Table]]:
        table = read_table(data, source.file.format.kind, options)
        remarks, plan = plan_rows(table, _head(source), options, count)
        return remarks, plan, deal_rows(table, plan, stretches)

    parts, reading = _read_or_reject([source], options, cut)
    if not parts:
        return reading, _NO_ROWS, iter([_NO_ROWS] * len(stretches))
    remarks, plan, dealt = parts[0][1]
    reading.extend(remarks)
    return reading, plan, dealt


def cut_as_planned(
    source: Source, options: CorpusOptions, plan: pa.Table, stretches: range
) -> Iterator[pa.Table]:
    """Further stretches of a table."""
    if not len(plan):
        return iter([_NO_ROWS] * len(stretches))
    with Opener() as opener:
        data = opener.read(source.file)
    return deal_rows(read_table(data, source.file.format.kind, options), plan, stretches)


def read_table_stretch(source: Source, stretch: pa.Table, options: CorpusOptions) -> Reading:
    if not len(stretch):
        return Reading()
    return _Selection(options).apply(read_rows(stretch, _head(source)), source.name)


def cut_treebanks(
    sources: Sequence[Source], options: CorpusOptions, count: int
) -> tuple[Reading, Iterator[pa.Table]]:
    """The remarks on files of trees as wholes, and `count` stretches of their trees."""

    def in_utf8(source: Source, data: bytes) -> bytes:
        text = as_utf8(data)
        return b"" if text.isspace() else text

    parts, reading = _read_or_reject(sources, options, in_utf8)
    for source, data in parts:
        if not data:
            reading.extend(
                _Selection(options).apply(_as_document(source, Content("")), source.name)
            )
    return reading, cut_trees([(_head(source), data) for source, data in parts if data], count)


def join_treebanks(
    sources: Sequence[Source], stretches: Iterable[tuple[str, pa.Table]], options: CorpusOptions
) -> Reading:
    """Each file of trees as one document.

    `stretches` has the name and the content of each table that `read_stretch` made.
    """
    parts = defaultdict(list)
    for name, forests in stretches:
        for file, part in parts_in(name, forests):
            parts[file].append(part)
    reading, selection = Reading(), _Selection(options)
    for source in sources:
        if source.name in parts:  # Any other was rejected when it was cut.
            document = _head(source)._replace(trees=[], stored_parts=parts[source.name])
            reading.extend(selection.apply(Reading([document]), source.name))
    return reading


def _read_or_reject(
    sources: Sequence[Source], options: CorpusOptions, read: Callable[[Source, bytes], Result]
) -> tuple[list[tuple[Source, Result]], Reading]:
    """The sources that could be read, in order and with their results; and the remarks so far."""
    results, rejections = {}, {}
    with Opener() as opener:
        # A compressed archive would be unpacked again for each step backwards.
        for index, source in sorted(enumerate(sources), key=lambda pair: pair[1].file.position):
            try:
                _require_reader(source, opener)
                results[index] = source, read(source, opener.read(source.file))
            except (UnreachableError, AmbiguousValue):
                raise
            except (NldError, *READ_ERRORS) as error:
                if source.alone and source.file.format.kind in formats.TABLES:
                    raise NldError(f"{source.name}: {reason_of(error)}") from error
                rejections[index] = _rejection(source, reason_of(error), options)
    remarks = Reading()
    for source in sources:
        remarks.extend(source.remarks)
    remarks.rejections += [rejections[index] for index in sorted(rejections)]
    return [results[index] for index in sorted(results)], remarks


def _require_reader(source: Source, opener: Opener) -> None:
    kind = source.file.format.kind
    if kind in formats.ARCHIVES:
        raise NldError("an archive inside the corpus; unpack it, or give it as the corpus")
    if kind not in formats.DOCUMENTS and kind not in formats.TABLES:
        if kind != formats.FOREIGN:
            refuse_annotated(decode(opener.read(source.file)[:_BYTES_GLANCED_AT]))
        raise NldError("a format that is not read; save its words alone as .docx or plain text")


def _rejection(source: Source, reason: str, options: CorpusOptions) -> Rejection:
    kind = source.file.format.kind
    if kind in formats.TABLES:
        return Rejection(source.name, None, source.name if options.every_row else None, reason)
    # A file with no reader was never given a label, so it does not count as unlabelled.
    kept = _Selection(options).of([_head(source)], source.name).documents
    unlabelled = kind in formats.DOCUMENTS and any(not document.label for document in kept)
    return Rejection(source.name, None, source.id, reason, unlabelled=unlabelled)


def _as_document(source: Source, content: Content) -> Reading:
    documents = [
        _head(source, part.fields)._replace(
            id=f"{source.id}/{name}" if name else source.id,
            text=part.text,
            line=line,
            trees=part.trees,
            removed=part.removed,
            given=part.given,
            corrected=part.corrected,
        )
        for name, line, part in content.parts or [Part("", 1, content)]
    ]
    return Reading(
        documents,
        [Rejection(source.name, line, source.id, why, "sentence") for line, why in content.faults],
        [Notice(source.name, message) for message in content.notices],
    )


def _head(source: Source, stated: Mapping[str, str] | None = None) -> Document:
    """The source's document without its text. Its fields overrule those `stated` in the file."""
    fields = {**(stated or {}), **source.fields}
    label, group, topic, level = (tidy(fields.get(name, "")) or None for name in FIELDS)
    cells = {role: tidy(cell) for role, cell in fields.items() if role not in FIELDS}
    document = Document(source.id, "", label, group, topic, level, source.name)
    return document._replace(clues=cells_under(CLUE, cells), further=cells_under(KEPT, cells))


class _Selection:
    """Applies the settings that change or choose documents, such as `rename` and `where`."""

    def __init__(self, options: CorpusOptions) -> None:
        self._group_pattern = None if options.path_pattern else options.pattern
        self._new_labels = {value_key(old): tidy(new) for old, new in options.rename.items()}
        self._labels = set(map(value_key, options.labels))
        self._unlabelled = set(map(value_key, options.unlabelled)) - self._labels
        self._where = {
            name: passes(values) for name, values in options.where.items() if name in FIELDS
        }

    def apply(self, found: Reading, source: str) -> Reading:
        """One file's reading, less the documents that are not wanted or have no words."""
        wanted = self.of(found.documents, source)
        reading = Reading([], list(found.rejections), found.notices + wanted.notices)
        for document in wanted.documents:
            if (
                document.trees
                or any(part.trees for part in document.stored_parts)
                or _LETTER.search(document.text)
            ):
                if document.corrected and not could_correct(document.corrected, document.text):
                    reading.notices.append(Notice(source, UNLIKE, examples=document.id))
                    document = document._replace(corrected=None)
                reading.documents.append(document)
            else:
                reason = EMPTY if document.trees is None else "it has no readable tree"
                if {"headers", "quoted"} & dict(document.removed).keys():
                    reason = NO_SENDERS_WORDS
                lost = Rejection(
                    source, document.line, document.id, reason, unlabelled=not document.label
                )
                reading.rejections.append(lost)
        return reading

    def of(self, documents: list[Document], source: str) -> Reading:
        """Which of one file's documents are kept, and what was done to the others."""
        kept = []
        notices: Counter[Notice] = Counter()
        for document in self._with_groups(documents):
            if new := self._new_labels.get(value_key(document.label or "")):
                change = f"{document.label!r} as {new!r}"
                notices[Notice(source, "a label is renamed by `rename`", examples=change)] += 1
                document = _renamed(document, new)
            if document.label and value_key(document.label) in self._unlabelled:
                message = "a label is read as no label"
                notices[Notice(source, message, examples=repr(document.label))] += 1
                document = document._replace(label=None)
            if self._labels and document.label and value_key(document.label) not in self._labels:
                notices[Notice(source, "left out by `labels`", 1, OTHER_LABEL, document.label)] += 1
            elif any(
                not is_wanted(getattr(document, name) or "")
                for name, is_wanted in self._where.items()
            ):
                notices[Notice(source, "left out by `where`")] += 1
            else:
                kept.append(document)
        return Reading(
            kept, [], [notice._replace(times=times) for notice, times in notices.items()]
        )

    def _with_groups(self, documents: list[Document]) -> list[Document]:
        """Seek the pattern in the id, and then in the file's name. A stated group overrules it."""
        if not (pattern := self._group_pattern):
            return documents
        names = [name for document in documents for name in (document.id, document.source)]
        found = [fields.get("group") for fields in fields_by_pattern(names, pattern)]
        return [
            document
            if document.has_stated_group
            else document._replace(group=of_id or of_file or document.group)
            for document, of_id, of_file in zip(documents, found[::2], found[1::2], strict=True)
        ]


def _renamed(document: Document, label: str) -> Document:
    """A group from a path starts with its label."""
    group, prefix = document.group, f"{document.label}/"
    if group and group.startswith(prefix):
        group = f"{label}/{group.removeprefix(prefix)}"
    return document._replace(label=label, group=group)
