"""The rows of a table as documents, in three steps.

`plan_rows` makes every decision that needs the whole table: the columns' roles, the rows that are
wanted, their ids and which rows form one document. `deal_rows` copies the rows into stretches of
whole documents. `read_rows` does the costly work on one stretch, and needs to see no other.
"""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import (
    Ints,
    Strings,
    as_column,
    as_strings,
    numbers_in,
    offsets_of,
    to_bytes,
)
from nld_dask.base.errors import NldError
from nld_dask.base.wording import counted
from nld_dask.reading.annotated import refuse_annotated
from nld_dask.reading.cleaning import Kind, Removed, clean
from nld_dask.reading.columns import (
    column_named,
    describe,
    find_columns,
    key_of,
    listed,
    possible_levels,
    unused_columns,
)
from nld_dask.reading.formats import MAX_DOCUMENT_BYTES
from nld_dask.reading.kinds import kind_of, sample_of_cells
from nld_dask.reading.opening import too_large
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import (
    CLUE,
    EMPTY,
    FIELDS,
    KEPT,
    UNUSED_COLUMNS,
    CellTable,
    Document,
    Notice,
    ParsedSentence,
    Reading,
    Rejection,
    cells_under,
)
from nld_dask.reading.treebanks import read_trees, text_of
from nld_dask.reading.typography import tidy, value_key
from nld_dask.reading.values import passes
from nld_dask.reading.writer_columns import clue_columns

_SPREADSHEET_CELL = 32_767
_BYTES_A_ROW = 64
"""What a row costs to read besides its cells, in bytes of text."""
_PELIC_COLUMNS = frozenset({"answerid", "anonid", "version"})


def plan_rows(
    table: CellTable, base: Document, options: CorpusOptions, count: int
) -> tuple[Reading, pa.Table]:
    """The remarks on the whole table, and a plan for `count` stretches of about equal size.

    `base` has the fields that the file's path gives to every row, and the prefix of their ids.
    The plan gives each row's `line`, its `stretch` (-1 if it is not wanted), the number of its
    `document`, that one's `full_id`, and its `copy` number among documents with that id, or 0.
    Its metadata gives the table's column for each role and clue, and the kind of its texts.
    """
    columns = find_columns(table, options)
    if "text" not in columns and "tree" not in columns:
        raise NldError(
            f"no column of texts among {listed(table.names)}; name it with --text-column "
            "(if the table lists files, give their folder)"
        )
    chosen = chosen_rows(table, options)
    kept = kept_columns(table, options)
    notices = table_notices(table, base.source, columns | kept, chosen)
    kind = options.kind
    if kind is None and "tree" not in columns:
        kind, of_kind = kind_of(sample_of_cells(table, columns["text"]), base.source)
        notices += of_kind
    ids, rejections = _row_ids(table, columns, base, options)
    if "id" not in columns and any(chosen) and table.lines[0] > 1:
        message = "no column of ids, so the texts are numbered"
        message += f"; id {ids[0].removeprefix(base.id)} is row {table.lines[0]}"
        notices.append(Notice(base.source, message))
    document_of, copies = _documents(table, columns, ids, chosen)
    columns |= clue_columns(table, columns, options) | kept

    # This reads every cell that is needed, so any damage shows before a stretch is given out.
    sizes = _BYTES_A_ROW + np.sum([_cell_sizes(table, at) for at in columns.values()], axis=0)
    rows = np.flatnonzero(chosen)
    offsets = offsets_of(np.bincount(document_of[rows], sizes[rows]).astype(np.int64))
    stretch_of, copy_of = np.full(len(ids), -1), np.zeros(len(ids), np.int64)
    stretch_of[rows] = offsets[document_of[rows]] * count // max(offsets[-1], 1)
    copy_of[rows] = copies[document_of[rows]]
    plan = {
        "line": as_column(np.fromiter(table.lines, np.int64)),
        "stretch": as_column(stretch_of),
        "document": as_column(document_of),
        "full_id": as_strings(ids),
        "copy": as_column(copy_of),
    }
    metadata = {"roles": json.dumps(columns), "kind": json.dumps(kind)}
    return Reading([], rejections, notices), pa.table(plan, metadata=metadata)


def read_all_rows(table: CellTable, base: Document, options: CorpusOptions) -> Reading:
    """All three steps, for a table that is read in one stretch."""
    reading, plan = plan_rows(table, base, options, 1)
    reading.extend(read_rows(next(deal_rows(table, plan, range(1))), base))
    return reading


def deal_rows(table: CellTable, plan: pa.Table, stretches: range) -> Iterator[pa.Table]:
    """Some of the stretches: their rows of the plan, with a column for each role and clue."""
    if len(plan) != len(table.lines):
        raise NldError("a table changed while it was being read; run the command again")
    stretch_of = numbers_in(plan["stretch"])
    roles = json.loads(plan.schema.metadata[b"roles"])
    cells = {role: _dealt(table.batches(at), stretch_of, stretches) for role, at in roles.items()}
    for stretch in stretches:
        rows = plan.filter(as_column(stretch_of == stretch))
        for role, column in cells.items():
            rows = rows.append_column(role, next(column))
        yield rows


def chosen_rows(table: CellTable, options: CorpusOptions) -> list[bool]:
    """Whether each row passes the `where` setting. PELIC's revisions fail unless it names them."""
    where = dict(options.where)
    if _PELIC_COLUMNS.issubset(map(key_of, table.names)) and "version" not in map(key_of, where):
        where["version"] = ("1",)
    chosen = [True] * len(table.lines)
    for name, values in where.items():
        if name in FIELDS:  # These are tested on the documents, whatever the layout.
            continue
        cells, is_wanted = table.cells(column_named(table, name)), passes(values)
        chosen = [kept and is_wanted(cell) for kept, cell in zip(chosen, cells, strict=True)]
    return chosen


def kept_columns(table: CellTable, options: CorpusOptions) -> dict[str, int]:
    """This table's columns among `keep_columns`. The review reports any that no table has."""
    keys = set(map(key_of, table.names))
    present = [name for name in options.further_columns if key_of(name) in keys]
    return {KEPT + name: column_named(table, name) for name in present}


def table_notices(
    table: CellTable,
    source: str,
    columns: Mapping[str, int],
    chosen: Sequence[bool] = (),
) -> list[Notice]:
    """What became of a table's columns, and how many rows were left out."""
    notices = []
    if table.more_headers:
        message = f"{counted(table.more_headers, 'more header row')} under the first, as a survey"
        notices.append(Notice(source, f"{message} tool writes; not read as texts"))
    if taken := describe(
        table, {role: at for role, at in columns.items() if not role.startswith(KEPT)}
    ):
        notices.append(Notice(source, "columns were read under other names", examples=taken))
    if unused := [table.names[at] for at in unused_columns(table, columns) if table.names[at]]:
        notices.append(Notice(source, "columns not used", 1, UNUSED_COLUMNS, listed(unused)))
    if levels := possible_levels(table, columns):
        message = (
            "no column was taken for the level, so a finding may be due to proficiency; "
            "to allow for it, name one with --level-column"
        )
        notices.append(Notice(source, message, examples=f"perhaps {listed(levels)}"))
    if not all(chosen):
        message = "rows left out by `where`, or as PELIC's revisions"
        notices.append(Notice(source, message, chosen.count(False)))
    return notices


def _row_ids(
    table: CellTable, columns: Mapping[str, int], base: Document, options: CorpusOptions
) -> tuple[list[str], list[Rejection]]:
    """The id of each sound row, and the rejections of the faulty and empty ones.

    A row with no id is numbered. Users lay verdicts beside their table, so empty rows count
    wherever rows get verdicts. Elsewhere they do not, since ids seed the folds and a blank line
    must not move a score.
    """
    has_ids = "id" in columns
    names = list(
        map(cache(tidy), table.cells(columns["id"]) if has_ids else [""] * len(table.lines))
    )
    is_predicted = options.every_row or _has_unlabelled(table, columns, base, options)
    # Rows of trees that share an id are one text, and an empty row may just separate two texts.
    are_sentences = "tree" in columns and has_ids and len(set(names)) < len(names)
    counts_empty = is_predicted and not are_sentences and (options.every_row or not has_ids)
    empty = table.empty if counts_empty else []
    unread = sorted([*(line for line, _ in table.faults if line > table.header_line), *empty])

    def id_of(line: int, name: str = "") -> str:
        if name:
            return base.id + name
        number = bisect_right(table.lines, line) + bisect_right(unread, line)
        return f"{base.id}{'unnamed ' * has_ids}{number}"

    lost = [Rejection(base.source, line, id_of(line), EMPTY, "row", True) for line in empty]
    for line, why in table.faults:
        if are_sentences or line <= table.header_line:
            lost.append(Rejection(base.source, line, None, why))
        else:
            name = id_of(line, _id_in(table.misfits.get(line, []), table, columns))
            lost.append(Rejection(base.source, line, name, why, unlabelled=is_predicted))
    return list(map(id_of, table.lines, names)), lost


def _has_unlabelled(
    table: CellTable, columns: Mapping[str, int], base: Document, options: CorpusOptions
) -> bool:
    labels = table.cells(columns["label"]) if "label" in columns else [base.label or ""]
    missing = {"", *map(value_key, options.unlabelled)}
    return not missing.isdisjoint(map(value_key, set(labels)))


def _id_in(cells: list[str], table: CellTable, columns: Mapping[str, int]) -> str:
    """Stray delimiters lie in the text, so an id that follows it is counted from the row's end."""
    if "id" not in columns or len(cells) < len(table.names):
        return ""
    is_after = columns["id"] > columns.get("tree", columns.get("text", 0))
    return tidy(cells[columns["id"] - len(table.names) * is_after]).strip('"')


def _documents(
    table: CellTable, columns: Mapping[str, int], ids: list[str], chosen: list[bool]
) -> tuple[Ints, Ints]:
    """The document of each chosen row, and each document's number among those with its id, or 0.

    Rows of trees that share an id and a label are one document. A row of raw text always is one.
    """
    keys: Iterable[object] = range(len(ids))
    if "tree" in columns:
        labels = table.cells(columns["label"]) if "label" in columns else [""] * len(ids)
        keys = map(cache(value_key), labels)
    numbers: dict[tuple[str, object], int] = {}
    document_of = np.zeros(len(ids), np.int64)
    document_of[np.flatnonzero(chosen)] = [
        numbers.setdefault(key, len(numbers))
        for key in compress(zip(ids, keys, strict=True), chosen)
    ]
    totals, seen = Counter(name for name, _ in numbers), Counter[str]()
    copies = np.zeros(len(numbers), np.int64)
    for document, (name, _) in enumerate(numbers):
        if totals[name] > 1:
            seen[name] += 1
            copies[document] = seen[name]
    return document_of, copies


def _cell_sizes(table: CellTable, index: int) -> Ints:
    sizes = [np.diff(to_bytes(batch)[1]) for batch in table.batches(index)]
    return np.concatenate([np.zeros(0, np.int64), *sizes])


def _dealt(
    batches: Iterator[Strings], stretch_of: Ints, stretches: range
) -> Iterator[pa.ChunkedArray]:
    """A column's cells for each stretch in turn. Batches are read only as far as it needs."""
    waiting: dict[int, list[Strings]] = defaultdict(list)
    rows_read = 0
    for stretch in stretches:
        last_row = np.flatnonzero(stretch_of == stretch).max(initial=-1)
        while rows_read <= last_row:
            batch = next(batches)
            owners = stretch_of[rows_read : rows_read + len(batch)]
            rows_read += len(batch)
            for owner in set(owners.tolist()).intersection(stretches):
                waiting[owner].append(batch.filter(as_column(owners == owner)))
        yield pa.chunked_array(waiting.pop(stretch, []), pa.large_string())


def read_rows(stretch: pa.Table, base: Document) -> Reading:
    """The documents of one stretch."""
    rows, reading = _Rows(stretch, base), Reading()
    if "tree" in rows.cells:
        _add_parsed(reading, rows)
    else:
        _add_raw(reading, rows)
    return reading


class _Rows:
    """The rows of a stretch, and what each says about its document."""

    def __init__(self, stretch: pa.Table, base: Document) -> None:
        self.cells: dict[str, list[Any]] = stretch.to_pydict()
        self._base, self._tidy = base, cache(tidy)
        self.kind: Kind | None = json.loads(stretch.schema.metadata[b"kind"])
        self.rows_of: dict[int, list[int]] = defaultdict(list)
        for row, document in enumerate(self.cells["document"]):
            self.rows_of[document].append(row)
        self._others = [role for role in self.cells if role.startswith((KEPT, CLUE))]

    def _field(self, role: str, row: int) -> str | None:
        """A column overrules the file's path, even where its cell is blank."""
        if role in self.cells:
            return self._tidy(self.cells[role][row]) or None
        return getattr(self._base, role) if role in FIELDS else None

    def add_document(
        self,
        reading: Reading,
        row: int,
        text: str,
        trees: list[ParsedSentence] | None = None,
        removed: Sequence[tuple[str, int]] = (),
    ) -> None:
        name, line, copy = (self.cells[column][row] for column in ("full_id", "line", "copy"))
        label, group, topic, level = (self._field(role, row) for role in FIELDS)
        if copy:  # Rows with one id may well be one writer's, so they become a group.
            name, group = f"{name}#{copy}", group or name
            message = "shares its id with another row; they are numbered (id#1) and form a group"
            reading.notices.append(self.notice(row, message))
        document = Document(name, text, label, group, topic, level, self._base.source, line, trees)
        others = {role: self._field(role, row) for role in self._others}
        reading.documents.append(
            document._replace(
                parser=self._field("parser", row),
                named=self._field("id", row) is not None,
                clues=cells_under(CLUE, others),
                further=cells_under(KEPT, others),
                removed=removed,
                given=self.cells["text"][row].encode() if trees is None else None,
                corrected=self._corrected(row, trees),
            )
        )

    def _corrected(self, row: int, trees: list[ParsedSentence] | None) -> str | None:
        if "corrected" not in self.cells:
            return None
        if trees is None:
            return clean(self.cells["corrected"][row], None, self.kind) or None
        rows = self.rows_of[self.cells["document"][row]]
        in_order = _in_order(rows, self.cells.get("sentence"))
        return "\n".join(self.cells["corrected"][at] for _, at in in_order).strip() or None

    def notice(self, row: int, message: str) -> Notice:
        return Notice(f"{self._base.source}:{self.cells['line'][row]}", message)

    def rejection(self, row: int, reason: str, lost: str = "document") -> Rejection:
        line, name = self.cells["line"][row], self.cells["full_id"][row]
        return Rejection(self._base.source, line, name, reason, lost, not self._field("label", row))


def _add_raw(reading: Reading, rows: _Rows) -> None:
    for row, text in enumerate(rows.cells["text"]):
        removed = Removed()
        try:
            if len(text) > MAX_DOCUMENT_BYTES:
                raise too_large(MAX_DOCUMENT_BYTES)
            refuse_annotated(text)
            cleaned = clean(text, removed, rows.kind)
            rows.add_document(reading, row, cleaned, removed=removed.totals())
        except NldError as error:
            reading.rejections.append(rows.rejection(row, str(error)))
        if len(text) == _SPREADSHEET_CELL:
            message = "has exactly 32,767 characters, where a spreadsheet cuts a cell off"
            reading.notices.append(rows.notice(row, message))


def _add_parsed(reading: Reading, rows: _Rows) -> None:
    trees, texts = read_trees([cell.strip() for cell in rows.cells["tree"]]), rows.cells.get("text")
    for members in rows.rows_of.values():
        numbered = _in_order(members, rows.cells.get("sentence"))
        sentences: list[ParsedSentence] = []
        next_number = 0
        for least, row in numbered:
            found, problems = trees[row]
            reasons = [reason for _, reason in problems] if problems or found else ["no tree"]
            reading.rejections += [rows.rejection(row, reason, "sentence") for reason in reasons]
            text = texts[row] if texts and len(found) == 1 and not problems else ""
            first = max(least, next_number)
            for number, words, tree in found:
                sentences.append(ParsedSentence(first + number - 1, text or words, tree))
            next_number = first + len(found) + len(reasons)
        rows.add_document(reading, numbered[0][1], text_of(sentences), sentences)


def _in_order(rows: list[int], numbers: list[str] | None) -> list[tuple[int, int]]:
    """Each row with the least number that its sentence may have. A blank follows the row above."""
    if numbers is None:
        return [(1, row) for row in rows]
    number = 0
    return sorted((number := int(numbers[row].strip() or number), row) for row in rows)
