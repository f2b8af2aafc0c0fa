"""The rows of a table as documents."""

from collections import Counter, defaultdict
from functools import cache

from nld_dask.corpus.cleaning import clean
from nld_dask.corpus.columns import Table, chosen_rows, describe, find_columns
from nld_dask.corpus.formats import MAX_DOCUMENT_BYTES
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.parsed import read_trees, text_of
from nld_dask.corpus.records import FIELDS, Document, Notice, ParsedSentence, Reading, Rejection
from nld_dask.corpus.storage import too_large
from nld_dask.corpus.typography import tidy, value_key
from nld_dask.errors import NldError

LEFT_OUT_ROWS = "rows left out by `where`, or as PELIC's revisions"
_SPREADSHEET_CELL = 32_767


def read_rows(table: Table, base: Document, options: CorpusOptions) -> Reading:
    """`base` holds what the file's place gives to every row, and the prefix of their ids."""
    columns = find_columns(table, options)
    if "text" not in columns and "tree" not in columns:
        names = ", ".join(repr(name[:30]) for name in table.names[:12])
        raise NldError(
            f"no column of texts among {names}; name one `text` or set `text_column` "
            "(if the table lists files, give their folder)"
        )
    reading = Reading()
    reading.rejections += [Rejection(base.source, line, None, why) for line, why in table.faults]
    if notice := describe(table, columns):
        reading.notices.append(Notice(base.source, notice))
    chosen = chosen_rows(table, options)
    if not all(chosen):
        reading.notices.append(Notice(base.source, LEFT_OUT_ROWS, chosen.count(False)))

    cells = {role: table.cells(index) for role, index in columns.items()}
    rows = [row for row, kept in enumerate(chosen) if kept]
    heads = _Heads(table, cells, base)
    if "tree" in cells:
        _add_parsed(reading, heads, cells, rows)
    else:
        _add_raw(reading, heads, cells["text"], rows)
    _separate_ids(reading)
    return reading


class _Heads:
    """Each row's document, without its text."""

    def __init__(self, table: Table, cells: dict[str, list[str]], base: Document) -> None:
        self.lines = table.lines
        self._cells = cells
        self._base = base
        self._tidy = cache(tidy)

    def cell(self, role: str, row: int) -> str:
        return self._tidy(self._cells[role][row]) if role in self._cells else ""

    def id(self, row: int) -> str:
        number = f"row {row + 1}" if "id" in self._cells else str(row + 1)
        return self._base.id + (self.cell("id", row) or number)

    def document(self, row: int, text: str) -> Document:
        label, group, topic, level = (
            (self.cell(name, row) or None) if name in self._cells else getattr(self._base, name)
            for name in FIELDS
        )
        return Document(
            self.id(row), text, label, group, topic, level, self._base.source, self.lines[row]
        )

    def rejection(self, row: int, reason: str, lost: str = "document") -> Rejection:
        return Rejection(self._base.source, self.lines[row], self.id(row), reason, lost)


def _add_raw(reading: Reading, heads: _Heads, texts: list[str], rows: list[int]) -> None:
    for row in rows:
        if len(texts[row]) > MAX_DOCUMENT_BYTES:
            reading.rejections.append(heads.rejection(row, str(too_large(MAX_DOCUMENT_BYTES))))
            continue
        document = heads.document(row, clean(texts[row]))
        reading.documents.append(document)
        if len(texts[row]) == _SPREADSHEET_CELL:
            message = "has exactly 32,767 characters, where a spreadsheet cuts a cell off"
            reading.notices.append(Notice(f"{document.source}:{document.line}", message))


def _add_parsed(
    reading: Reading, heads: _Heads, cells: dict[str, list[str]], rows: list[int]
) -> None:
    """Rows that share an id and a label are the sentences of one document."""
    trees = dict(zip(rows, read_trees([cells["tree"][row].strip() for row in rows]), strict=True))
    rows_of: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in rows:
        rows_of[heads.id(row), value_key(heads.cell("label", row))].append(row)
    for members in rows_of.values():
        given = {row: int(cells["sentence"][row]) for row in members if "sentence" in cells}
        if given:
            members.sort(key=given.__getitem__)
        sentences: list[ParsedSentence] = []
        last = -1 if given else 0
        for row in members:
            found, problems = trees.pop(row)
            reasons = [reason for _, reason in problems] or ([] if found else ["no tree"])
            reading.rejections += [heads.rejection(row, why, "sentence") for why in reasons]
            before = max(last, given.get(row, 0) - 1)
            is_whole = len(found) == 1 and not problems and "text" in cells
            text = cells["text"][row] if is_whole else ""
            sentences += [
                ParsedSentence(before + number, text or words, tree)
                for number, words, tree in found
            ]
            last = before + len(found) + len(reasons)
        document = heads.document(members[0], text_of(sentences))
        parser = heads.cell("parser", members[0]) or None
        reading.documents.append(document._replace(trees=sentences, parser=parser))


def _separate_ids(reading: Reading) -> None:
    """Rows with one id may well be one writer's, so they become a group."""
    counts = Counter(document.id for document in reading.documents)
    numbers: Counter[str] = Counter()
    for index, document in enumerate(reading.documents):
        if counts[document.id] > 1:
            numbers[document.id] += 1
            reading.documents[index] = document._replace(
                id=f"{document.id}#{numbers[document.id]}", group=document.group or document.id
            )
            message = "shares its id with another row; they are numbered (id#1) and form a group"
            reading.notices.append(Notice(f"{document.source}:{document.line}", message))
