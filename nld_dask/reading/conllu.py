"""CoNLL-U files as documents. Their comments are read as the columns of a table would be."""

import re
import unicodedata
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import (
    Ints,
    Strings,
    as_column,
    as_strings,
    interned,
    joined,
    numbers_in,
)
from nld_dask.reading.columns import USUAL_NAMES, key_of, usual_name
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import FIELDS, CellTable, Document, ParsedSentence, Reading, Rejection
from nld_dask.reading.rows import read_all_rows
from nld_dask.reading.treebanks import as_utf8

if TYPE_CHECKING:
    from nld_dask.syntax.trees.conllu import ConlluFile

_FIRST_WORD = re.compile(r"(?:[ \t]*\n|#.*\n)*1(?:-\d+)?\t(?:[^\t\n]*\t){8}")
_BYTES_TO_JUDGE = 1 << 16
_PREFIX = re.compile(r"meta(?:::|[_ ])|newdoc[_ ](?=\w)")
_OF_SENTENCES = re.compile(r"sent_id|newpar\b.*|global\..*|text|newdoc")
_MOST_KEYS = 200
_PARTS_DOCUMENTS = {name for role in ("id", "label", "group") for name in USUAL_NAMES[role].split()}
_PARTS_DOCUMENTS -= {"language", "lang", "class", "category", "speaker", "speakerid"}
_VALICO_ID = r"^(?P<id>\d+)-\d+[a-z]?_(?P<l1>[a-z]{2})-(?P<level>\d+)$"

Comments = dict[str, tuple[Ints, Strings]]
"""For each key, the sentences that have it and their values."""


def looks_like_conllu(data: bytes) -> bool:
    """Whether a text file's first line after any comments is the first word of a sentence."""
    start = data[:_BYTES_TO_JUDGE]
    # Dropping zeros and the bytes beyond ASCII leaves the layout, whatever the encoding.
    layout = start.replace(b"\0", b"").decode("ascii", "ignore") if b"\t" in start else ""
    return _FIRST_WORD.match(layout.replace("\r", "\n")) is not None


def read_conllu_file(data: bytes, base: Document, options: CorpusOptions, alone: bool) -> Reading:
    """`base` has the file's id, and the fields that its path gives. `alone` is as in a source."""
    from nld_dask.syntax.trees.conllu import read_conllu  # It imports numba.

    data = as_utf8(data)
    if b"\xcc" in data:  # The first byte of a combining accent.
        data = unicodedata.normalize("NFC", data.decode()).encode()
    treebank = read_conllu(data)
    if not len(treebank.sentences):
        return Reading([base])
    comments = _by_key(treebank.comments)
    starts = _document_starts(comments, len(treebank.sentences))
    lines = numbers_in(treebank.sentences["line"])[starts[:-1]].tolist()
    columns = _metadata(comments, starts)
    parsers = columns.pop("parser", [""] * len(lines))
    reading = _described(columns, lines, base, options, alone)

    row_at = {line: row for row, line in enumerate(lines)}
    texts, sentences = _sentences(treebank, comments, starts)
    for at, document in enumerate(reading.documents):
        row = row_at[document.line]
        reading.documents[at] = document._replace(
            text=texts[row], trees=sentences[row], parser=parsers[row] or None
        )
    ids = {row_at[document.line]: document.id for document in reading.documents}
    for line, reason in treebank.problems:
        if name := ids.get(int(np.searchsorted(lines, line, "right")) - 1):
            reading.rejections.append(Rejection(base.source, line, name, reason, "sentence"))
    return reading


def _by_key(table: pa.Table) -> Comments:
    index, keys = interned(as_strings(table["key"]))
    sentences, values = numbers_in(table["sentence"]), as_strings(table["value"])
    names = keys.to_pylist()
    comments: Comments = {}
    for code in np.sort(np.argsort(-np.bincount(index), kind="stable")[:_MOST_KEYS]).tolist():
        rows = np.flatnonzero(index == code)
        comments[names[code]] = sentences[rows], values.take(as_column(rows))
    # Valico's release says only in its sentences' ids where each text starts, and whose it is.
    rows, ids = comments.get("sent_id", (sentences, values[:0]))
    if len(ids) and re.match(_VALICO_ID, ids[0].as_py()):
        parts = pc.extract_regex(ids, _VALICO_ID)
        if not parts.null_count:
            return {name: (rows, parts.field(name)) for name in ("id", "l1", "level")}
    return comments


def _document_starts(comments: Comments, count: int) -> Ints:
    """Each document's first sentence, followed by the number of sentences.

    A `newdoc` starts one. In a file with at most one, so does a change of id, label or writer.
    """
    starts = [rows for key, (rows, _) in comments.items() if key.startswith("newdoc")]
    if len(np.unique(np.concatenate([[0], *starts]))) < 2:
        for key, (rows, values) in comments.items():
            if usual_name(_PREFIX.sub("", key)) in _PARTS_DOCUMENTS:
                starts.append(rows[1:][np.diff(interned(values)[0]) != 0])
    return np.unique(np.concatenate([[0, count], *starts]))


def _metadata(comments: Comments, starts: Ints) -> dict[str, list[str]]:
    """A column for each key that has at most one value in each document."""
    columns: dict[str, list[str]] = {}
    for key, (rows, values) in comments.items():
        document = np.searchsorted(starts, rows, "right") - 1
        is_first = np.diff(document, prepend=-1) > 0
        if _OF_SENTENCES.fullmatch(key) or np.diff(interned(values)[0])[~is_first[1:]].any():
            continue
        cells = np.full(len(starts) - 1, "", object)
        cells[document[is_first]] = values.filter(as_column(is_first)).to_pylist()
        if cells.any():
            columns.setdefault(_PREFIX.sub("", key), cells.tolist())
    return columns


def _described(
    columns: dict[str, list[str]],
    lines: list[int],
    base: Document,
    options: CorpusOptions,
    alone: bool,
) -> Reading:
    """The documents that are wanted, with their ids and fields but as yet no text."""
    prefix = "" if alone else f"{base.id}/"
    if len(lines) == 1:  # It has its file's id, by which a metadata table knows it.
        columns, prefix = columns | {"id": [base.id]}, ""
    cells = [[""] * len(lines), *columns.values()]
    table = CellTable(["text", *columns], lines, cells.__getitem__)
    base, options = base._replace(id=prefix), _for_comments(options, columns, base, alone)
    return read_all_rows(table, base, options)


def _for_comments(
    options: CorpusOptions, columns: dict[str, list[str]], base: Document, alone: bool
) -> CorpusOptions:
    """The options as they apply to one file, which may lack a key that others have.

    A field that the path gives overrules the comments, unless those tell the file's texts apart.
    """
    keys = set(map(key_of, columns))
    changes: dict[str, object] = {"text_column": "text", "tree_column": ""}
    for role in ("id", *FIELDS):
        named = getattr(options, f"{role}_column")
        usual = USUAL_NAMES[role].split()
        varies = any(
            len(set(cells)) > 1 for key, cells in columns.items() if usual_name(key) in usual
        )
        if named and key_of(named) not in keys and not alone:
            changes[f"{role}_column"] = None if role == "id" else ""
        elif named is None and role != "id" and getattr(base, role) and not varies:
            changes[f"{role}_column"] = ""
    if not alone:
        changes["where"] = {
            key: cells for key, cells in options.where.items() if key_of(key) in keys
        }
    return options.model_copy(update=changes)


def _sentences(
    treebank: "ConlluFile", comments: Comments, starts: Ints
) -> tuple[list[str], list[list[ParsedSentence]]]:
    """The text and the sound sentences of each document."""
    table = treebank.sentences
    ends_paragraph = np.zeros(len(table), np.int8)
    ends_paragraph[starts[1:] - 1] = 1
    for key, (rows, _) in comments.items():
        ends_paragraph[rows - 1] |= key.startswith("newpar")
    rows = np.flatnonzero(numbers_in(table["sound"].cast(pa.int8())))
    numbers = rows - starts[np.searchsorted(starts, rows, "right") - 1] + 1
    texts, trees = (as_strings(table[name].take(as_column(rows))) for name in ("text", "tree"))
    spaced = joined(texts, as_strings([" ", "\n"]).take(as_column(ends_paragraph[rows])))
    sentences = list(map(ParsedSentence, numbers.tolist(), spaced.to_pylist(), trees.to_pylist()))
    bounds = np.searchsorted(rows, starts)
    by_document = pa.LargeListArray.from_arrays(as_column(bounds), texts)
    whole = pc.binary_join(by_document, as_strings(["\n"])[0]).to_pylist()
    return whole, [sentences[first:stop] for first, stop in pairwise(bounds.tolist())]
