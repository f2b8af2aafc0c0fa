"""The records that reading gives, and their Arrow tables."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from nld_dask.base.arrays import Ints, Strings, as_strings, table_of

EMPTY = "empty: it has no words"
"""The reason for rejecting a blank document."""

NO_SENDERS_WORDS = "a message with no words of the sender's own"
"""The reason for skipping a bare forward or attachment, which is no fault."""

SENDER = "mail from "
"""A message's group is this, followed by its sender's address. See `corpus/senders.py`."""
SENDERS_NAME = "sender"
"""The header of the clue that holds the name beside that address."""

_ROWS_A_BATCH = 4096


class ParsedSentence(NamedTuple):
    number: int
    """Its position in its document. A sentence that was lost leaves a gap."""
    text: str
    """As the input gave it, or else the tree's words and a trailing space."""
    tree: str
    """Normalised, in brackets, on one line."""


class TreebankPart(NamedTuple):
    """Some trees of a file, which stay in the store while the file is reviewed."""

    table: str
    row: int
    trees: int
    kind: str
    digest: str
    tokens: Ints
    """Its words in order, as indices into `vocabulary`."""
    vocabulary: Strings


class Document(NamedTuple):
    id: str
    """Unique, and the same wherever the corpus lies."""
    text: str
    """Cleaned, with a paragraph on each line; for parsed input, a sentence on each line."""
    label: str | None = None
    group: str | None = None
    topic: str | None = None
    level: str | None = None
    source: str = ""
    """The file, as a path within the corpus."""
    line: int = 1
    trees: Sequence[ParsedSentence] | None = None
    parser: str | None = None
    """The parser that made `trees`, where the input records it."""
    named: bool = True
    """False for a table's row whose id is only the number that we gave it."""
    clues: Sequence[tuple[str, str]] = ()
    """The header and the cell of each unused column that may name its writer."""
    further: Sequence[tuple[str, str]] = ()
    """The name and the cell of each column in `keep_columns` in which it has a value."""
    removed: Sequence[tuple[str, int]] = ()
    """The words that each kind of clean-up took out."""
    given: bytes | None = None
    """Its file or cell before clean-up, where that has characters that offsets can count."""
    corrected: str | None = None
    """The text as a teacher or an annotator corrected it, cleaned like the text."""
    stored_parts: Sequence[TreebankPart] = ()
    """Where its trees lie, if tasks read them apart. `text` and `trees` are then empty."""

    @property
    def has_stated_group(self) -> bool:
        return is_stated(self.group, self.id, self.label)


def is_stated(group: str | None, name: str, label: str | None) -> bool:
    """Whether a document has a group that came neither from its path nor from a repeated id."""
    return bool(group and not (group.startswith(f"{label}/") or name.rpartition("#")[0] == group))


class Content(NamedTuple):
    """What a reader finds in a file that is no table."""

    text: str
    """Cleaned, as a document's is."""
    fields: Mapping[str, str] = {}
    """What the file itself says about its document. Its path and a metadata table overrule it."""
    notices: Sequence[str] = ()
    trees: Sequence[ParsedSentence] | None = None
    faults: Sequence[tuple[int, str]] = ()
    """The line and the reason for each sentence that could not be read."""
    removed: Sequence[tuple[str, int]] = ()
    given: bytes | None = None
    parts: Sequence["Part"] = ()
    """For a file of several documents, such as a mailbox, each of those."""
    corrected: str | None = None


class Part(NamedTuple):
    name: str
    """Its id within its file."""
    line: int
    content: Content


class Rejection(NamedTuple):
    source: str
    line: int | None
    id: str | None
    reason: str
    lost: str = "document"
    """`document`, `sentence`, or `row` for a table's row with nothing in it."""
    unlabelled: bool = False
    """Whether a run would have given it a verdict, so that the verdicts keep a row for it."""


class Notice(NamedTuple):
    """A choice that reading made. A review adds up the notices that have the same message."""

    source: str
    message: str
    times: int = 1
    kind: str = "reading"
    """`reading`, or one of the kinds below, which a review treats in ways of their own."""
    examples: str = ""
    """Whatever is quoted from the user's files, which must stay out of the message."""


UNUSED_COLUMNS = "unused-columns"
OTHER_LABEL, OTHER_TEST_LABEL = "other-label", "other-test-label"


@dataclass
class Reading:
    """What any step of reading gives. Its rejections and notices together are its remarks."""

    documents: list[Document] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def extend(self, other: "Reading") -> None:
        self.documents += other.documents
        self.rejections += other.rejections
        self.notices += other.notices


FIELDS = ("label", "group", "topic", "level")
"""What a corpus may know about a document."""

FURTHER = pa.map_(pa.string(), pa.string())
KEPT, CLUE = "kept ", "clue "
"""These begin the role of a column in `keep_columns`, and of one that may name the writers."""

_SENTENCE = pa.struct(
    [("number", pa.int64()), ("text", pa.large_string()), ("tree", pa.large_string())]
)
REMOVED = pa.map_(pa.string(), pa.int64())
DOCUMENT_SCHEMA = pa.schema(
    [
        ("id", pa.large_string()),
        ("text", pa.large_string()),
        *((name, pa.large_string()) for name in FIELDS),
        ("source", pa.large_string()),
        ("line", pa.int64()),
        ("trees", pa.large_list(_SENTENCE)),
        ("parser", pa.large_string()),
        ("named", pa.bool_()),
        ("clues", FURTHER),
        ("further", FURTHER),
        ("removed", REMOVED),
        ("given", pa.large_binary()),
        ("corrected", pa.large_string()),
    ]
)
REJECTION_SCHEMA = pa.schema(
    [
        ("source", pa.large_string()),
        ("line", pa.int64()),
        ("id", pa.large_string()),
        ("reason", pa.large_string()),
        ("lost", pa.large_string()),
        ("unlabelled", pa.bool_()),
    ]
)


def cells_under(prefix: str, cells: Mapping[str, str | None]) -> tuple[tuple[str, str], ...]:
    """The header and the cell for each role that begins with `KEPT` or `CLUE`, and has a value."""
    filled = ((role, cell) for role, cell in cells.items() if cell and role.startswith(prefix))
    return tuple((role.removeprefix(prefix), cell) for role, cell in filled)


def documents_to_table(documents: Iterable[Document]) -> pa.Table:
    return table_of((document[: len(DOCUMENT_SCHEMA)] for document in documents), DOCUMENT_SCHEMA)


def in_order(rejections: Iterable[Rejection]) -> list[Rejection]:
    return sorted(rejections, key=lambda item: (item.source, item.line or 0, item.reason))


def rejections_to_table(rejections: Iterable[Rejection]) -> pa.Table:
    return table_of(rejections, REJECTION_SCHEMA)


def remarks_to_table(reading: Reading) -> pa.Table:
    """A reading's rejections and notices as one cell of JSON, which needs no import of pandas."""
    return pa.table({"json": as_strings([json.dumps([reading.rejections, reading.notices])])})


def remarks_from_table(table: pa.Table) -> Reading:
    reading = Reading()
    for rejections, notices in map(json.loads, table["json"].to_pylist()):
        reading.rejections += [Rejection(*item) for item in rejections]
        reading.notices += [Notice(*item) for item in notices]
    return reading


@dataclass
class CellTable:
    """What a reader finds in a file of rows: columns of strings, whatever the format."""

    names: list[str]
    lines: Sequence[int]
    """The number of each row, as a spreadsheet shows it; in JSON Lines, its line."""
    cells: Callable[[int], list[str]]
    """The cells of a column, by its index. A missing value is an empty string."""
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The line and the reason for each row that could not be read."""
    bulky: Collection[int] = ()
    """Columns of vectors, sound and the like, which are too large to search for writers."""
    misfits: dict[int, list[str]] = field(default_factory=dict)
    """The cells, as far as they can be told, of the faulty rows with these lines."""
    empty: list[int] = field(default_factory=list)
    """The lines under the header that are rows with nothing in them."""
    header_line: int = 0
    stream: Callable[[int], Iterator[Strings]] | None = None
    """A column's cells in batches, for a format that can give them without holding them all."""
    more_headers: int = 0
    """How many rows under the header were skipped as parts of it."""

    def batches(self, index: int) -> Iterator[Strings]:
        if self.stream:
            return self.stream(index)
        cells, size = self.cells(index), _ROWS_A_BATCH
        return (as_strings(cells[at : at + size]) for at in range(0, len(cells), size))

    def scan(self, index: int) -> Iterator[str]:
        """The cells of a column that may be too large to hold."""
        return chain.from_iterable(batch.to_pylist() for batch in self.batches(index))
