"""From sources to documents. Whatever is not read is listed with its reason."""

from collections.abc import Sequence

from nld_dask.corpus import formats
from nld_dask.corpus.cleaning import LETTER, clean, clean_paragraphs
from nld_dask.corpus.listing import file_at
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.parsed import looks_like_trees, read_trees, text_of
from nld_dask.corpus.records import FIELDS, Document, Notice, Reading, Rejection
from nld_dask.corpus.rows import read_rows
from nld_dask.corpus.sources import Source, find_sources
from nld_dask.corpus.storage import READ_ERRORS, Opener, UnreachableError, plain_text, reason_of
from nld_dask.corpus.tables import read_table
from nld_dask.corpus.typography import tidy, value_key
from nld_dask.errors import NldError

EMPTY = "empty: it has no words"


def read_text(url: str) -> str:
    """The text of one file, compressed or not, with Unix line ends."""
    try:
        file = file_at(url)
    except READ_ERRORS as error:
        raise NldError(f"cannot read {url}: {reason_of(error)}") from error
    if file is None:
        raise NldError(f"{url} is a folder, not a file")
    try:
        with Opener() as opener:
            return plain_text(opener.read(file, formats.MAX_TABLE_BYTES))
    except UnreachableError:
        raise
    except (NldError, *READ_ERRORS) as error:
        raise NldError(f"cannot read {url}: {reason_of(error)}") from error


def read_corpus(url: str, options: CorpusOptions | None = None) -> Reading:
    """A whole corpus, in this process."""
    options = options or CorpusOptions()
    return read_sources(find_sources(url, options), options)


def read_sources(sources: Sequence[Source], options: CorpusOptions) -> Reading:
    """The documents of any slice of the sources, in their order.

    It raises an error only if the storage fails, or for an unreadable table that the user named.
    """
    parts = {}
    with Opener() as opener:
        for index in sorted(range(len(sources)), key=lambda index: sources[index].file.place):
            parts[index] = _read_or_reject(sources[index], opener, options)
    selection = _Selection(options)
    reading = Reading()
    for index, source in enumerate(sources):
        part = parts.pop(index)
        reading.rejections += [*source.rejections, *part.rejections]
        reading.notices += [*source.notices, *part.notices]
        selection.add(part.documents, reading)
    return reading


def _read_or_reject(source: Source, opener: Opener, options: CorpusOptions) -> Reading:
    try:
        return _read(source, opener, options)
    except UnreachableError:
        raise
    except (NldError, *READ_ERRORS) as error:
        if source.file.format.kind not in formats.TABLES:
            return Reading(rejections=[Rejection(source.name, None, source.id, reason_of(error))])
        if source.alone:
            raise NldError(f"{source.name}: {reason_of(error)}") from error
        return Reading(rejections=[Rejection(source.name, None, None, reason_of(error))])


def _read(source: Source, opener: Opener, options: CorpusOptions) -> Reading:
    kind = source.file.format.kind
    if kind == "foreign":
        raise NldError("a format that is not read; save it as .txt, .docx, .csv or .xlsx")
    if kind in ("zip", "tar"):
        raise NldError("an archive inside the corpus; unpack it, or give it as the corpus")
    data = opener.read(source.file)
    if kind in formats.TABLES:
        return read_rows(read_table(data, kind, options), _document(source, ""), options)
    if kind in ("xml", "docx") and data.strip():
        from nld_dask.corpus import markup  # It imports lxml.

        marked = markup.read_xml(data) if kind == "xml" else markup.read_docx(data)
        text = (clean_paragraphs if kind == "xml" else _clean_typed)(marked.paragraphs)
        source = source._replace(fields=marked.fields | source.fields)
        notices = [Notice(source.name, message) for message in marked.notices]
        return Reading([_document(source, text)], notices=notices)
    text = plain_text(data)
    if not text.strip() or (kind != "trees" and not looks_like_trees(text)):
        return Reading([_document(source, clean(text))])
    sentences, problems = read_trees([text])[0]
    return Reading(
        [_document(source, text_of(sentences))._replace(trees=sentences)],
        [Rejection(source.name, line, source.id, why, "sentence") for line, why in problems],
    )


def _clean_typed(paragraphs: list[str]) -> str:
    """Text pasted into a word processor keeps its hard wraps."""
    return clean("\n".join(paragraphs))


def _document(source: Source, text: str) -> Document:
    label, group, topic, level = (
        tidy(source.fields[name]) or None if name in source.fields else None for name in FIELDS
    )
    return Document(source.id, text, label, group, topic, level, source.name)


class _Selection:
    """Applies the settings that choose documents, and rejects the empty ones."""

    def __init__(self, options: CorpusOptions) -> None:
        self.labels = set(map(value_key, options.labels))
        self.unlabelled = set(map(value_key, options.unlabelled)) - self.labels
        self.where = {
            name: set(map(value_key, values))
            for name, values in options.where.items()
            if name in FIELDS
        }

    def add(self, documents: list[Document], reading: Reading) -> None:
        notices: dict[str, Notice] = {}

        def note(source: str, message: str) -> None:
            before = notices[message].times if message in notices else 0
            notices[message] = Notice(source, message, before + 1)

        for document in documents:
            if document.label and value_key(document.label) in self.unlabelled:
                note(document.source, f"the label {document.label!r} is read as no label")
                document = document._replace(label=None)
            if self.labels and document.label and value_key(document.label) not in self.labels:
                note(document.source, "left out by `labels`")
            elif any(
                value_key(getattr(document, name) or "") not in values
                for name, values in self.where.items()
            ):
                note(document.source, "left out by `where`")
            elif document.trees or LETTER.search(document.text):
                reading.documents.append(document)
            else:
                reason = EMPTY if document.trees is None else "it has no readable tree"
                reading.rejections.append(
                    Rejection(document.source, document.line, document.id, reason)
                )
        reading.notices += notices.values()
