"""CoNLL-U, the format of Universal Dependencies, read into trees.

Reading works on whole columns, where the `conllu` and `pyconll` packages make an object of each
word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import (
    Bytes,
    Flags,
    Ints,
    Strings,
    as_column,
    as_strings,
    from_bytes,
    interned,
    joined,
    numbers_in,
    offsets_of,
)
from nld_dask.base.errors import NldError
from nld_dask.syntax.trees.dependencies import (
    NO_HEAD,
    Column,
    MultiwordToken,
    Words,
    brackets_of,
    in_a_cycle,
)
from nld_dask.syntax.trees.universal import TAGS

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARED_COLUMNS = re.compile(rb"\s*# ?global\.columns ?=(.*)")
_TAB, _NEWLINE, _SPACE, _HASH = b"\t\n #"
_BYTES_AT_ONCE = 1 << 20
_BLANK_LINE = re.compile(rb"\n[ \t]*+\n")
_ID = re.compile(r"(\d{1,6})(?:([-.])(\d{1,6}))?", re.ASCII)
_BAD, _WORD, _MULTIWORD, _EMPTY_NODE = range(4)
_SPACE_TAG = "SPACE"
"""spaCy makes a token of extra white space, which is no word."""
_OTHER_TAGS = {"CONJ": "CCONJ", "_": "X"}
"""Version 1's name for a tag, and the mark for none."""


class ConlluFile(NamedTuple):
    """The sentences, comments and faults that were read from one file."""

    sentences: pa.Table
    """For each, its first `line`, whether it is `sound`, and if so its `text` and its `tree`."""
    comments: pa.Table
    """The `key` and the `value` of each comment, and the row of its `sentence`."""
    problems: list[tuple[int, str]]
    """For each sentence that is not sound, the first faulty line and what is wrong with it."""


def read_conllu(data: bytes) -> ConlluFile:
    """The sentences of a file in UTF-8 with Unix line ends.

    Empty nodes are left out. A multiword token is kept as an annotation of its first word.
    """
    declared = _DECLARED_COLUMNS.match(data)
    columns = declared[1].decode().split() if declared else _COLUMNS
    if missing := [
        name for name in ("ID", "FORM", "UPOS", "HEAD", "DEPREL") if name not in columns
    ]:
        raise NldError(f"its `global.columns` has no {missing[0]}")
    sentences, comments, problems = [], [], []
    lines_before = rows_before = 0
    for stretch in _stretches(data):
        lines = _Lines(stretch, columns)
        part = _read(lines, lines_before, rows_before)
        sentences.append(part.sentences)
        comments.append(part.comments)
        problems += part.problems
        lines_before += len(lines.widths)
        rows_before += len(part.sentences)
    all_comments = pa.concat_tables(comments)
    is_used = as_column(numbers_in(all_comments["sentence"]) < rows_before)
    return ConlluFile(pa.concat_tables(sentences), all_comments.filter(is_used), problems)


def _stretches(data: bytes) -> Iterator[Bytes]:
    """Runs of whole sentences, each ending with a line end. They keep the working arrays small."""
    first = 0
    while found := _BLANK_LINE.search(data, first + _BYTES_AT_ONCE):
        yield np.frombuffer(data, np.uint8, found.end() - first, first)
        first = found.end()
    yield np.frombuffer(data[first:] + b"\n", np.uint8)


class _Lines:
    """Where each line and each of its fields lies."""

    def __init__(self, data: Bytes, columns: Sequence[str]) -> None:
        self._data, self.columns = data, columns
        separators = np.flatnonzero(data <= _NEWLINE)  # Other control characters count as tabs.
        self._starts = np.zeros(len(separators) + 1, np.int64)
        np.add(separators, 1, out=self._starts[1:])
        self._first_field = np.append(0, np.flatnonzero(data[separators] == _NEWLINE) + 1)
        self.widths = np.diff(self._first_field)
        initial = data[self._starts[self._first_field[:-1]]]
        self.is_comment, self.is_blank = initial == _HASH, initial == _NEWLINE
        indented = np.flatnonzero((initial == _SPACE) | (initial == _TAB))
        self.is_blank[indented] = [not line.strip() for line in self.whole(indented).to_pylist()]

    def whole(self, lines: Ints) -> Strings:
        return self._between(self._first_field[lines], self._first_field[lines + 1])

    def field(self, lines: Ints, name: str) -> Strings:
        """One column's cells, in lines that have all their fields. A missing column is all `_`."""
        if name not in self.columns:
            return as_strings(["_"] * len(lines))
        fields = self._first_field[lines] + self.columns.index(name)
        return self._between(fields, fields + 1)

    def _between(self, first: Ints, stop: Ints) -> Strings:
        edges = np.zeros(2 * len(first) + 1, np.int64)
        edges[1::2], edges[2::2] = self._starts[first], self._starts[stop] - 1
        return from_bytes(self._data, edges).take(as_column(np.arange(1, 2 * len(first), 2)))


class _Faults:
    """The first fault of each sentence."""

    def __init__(self, sentence_of_line: Ints, count: int) -> None:
        self._sentence = sentence_of_line
        self.sound = np.ones(count, bool)
        self.found: list[tuple[int, str]] = []

    def add(self, lines: Ints, is_faulty: Flags, reason: str) -> None:
        faulty = lines[is_faulty]
        faulty = faulty[self.sound[self._sentence[faulty]]]
        sentences, firsts = np.unique(self._sentence[faulty], return_index=True)
        self.sound[sentences] = False
        self.found += [(line, reason) for line in faulty[firsts].tolist()]


def _read(lines: _Lines, lines_before: int, rows_before: int) -> ConlluFile:
    tokens = np.flatnonzero(~lines.is_comment & ~lines.is_blank)
    is_whole = lines.widths[tokens] == len(lines.columns)
    ids = np.zeros((len(tokens), 3), np.int64)
    ids[is_whole] = _mapped(lines.field(tokens[is_whole], "ID"), _read_id).reshape(-1, 3)
    kind, number, last = ids.T

    # Where the blank line is missing, the numbers start again.
    is_first = np.diff(np.cumsum(lines.is_blank)[tokens], prepend=-1) > 0
    is_first[1:] |= (number[1:] == 1) & (number[:-1] > 1)
    sentence, firsts = np.cumsum(is_first) - 1, tokens[is_first]
    sentence_of_line = np.zeros(len(lines.widths), np.int64)
    sentence_of_line[tokens] = sentence
    faults = _Faults(sentence_of_line, len(firsts))
    faults.add(tokens, ~is_whole, f"the line does not have {len(lines.columns)} fields with tabs")
    faults.add(tokens, kind == _BAD, "the ID is not a number")
    words = _words(lines, tokens[kind == _WORD], number[kind == _WORD], faults, sentence_of_line)
    is_space = np.array([name == _SPACE_TAG for name in words.tag.names], bool)[words.tag.codes]
    words_before = offsets_of((~is_space).view(np.int8))
    faults.add(firsts, np.diff(words_before[words.bounds]) == 0, "the sentence has no words")

    comments = _comments(lines, firsts)
    is_text = pc.and_(pc.equal(comments["key"], "text"), pc.not_equal(comments["value"], ""))
    stated = comments.filter(is_text)
    place = np.full(len(firsts) + 1, -1)
    place[numbers_in(stated["sentence"])] = np.arange(len(stated))
    place, texts = place[:-1], as_strings(stated["value"])
    if (is_unstated := place < 0).any():
        # The text shows a multiword token, and not the words within it.
        ends = np.maximum.accumulate((sentence << 20) + last * (kind == _MULTIWORD))
        is_within = (sentence << 20) + number <= ends
        shown = ((kind == _MULTIWORD) | ((kind == _WORD) & ~is_within)) & is_unstated[sentence]
        sizes = np.bincount(sentence[shown], minlength=len(firsts))
        place[is_unstated] = len(texts) + np.flatnonzero(is_unstated)
        texts = pa.concat_arrays([texts, _spelt_out(lines, tokens[shown], sizes)])
    if is_space.any():
        texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"\s+", " "))

    is_kept = (kind == _MULTIWORD) & faults.sound[sentence]
    is_kept &= (number > 0) & (number < last) & (last <= np.diff(words.bounds)[sentence])
    is_word = np.repeat(faults.sound, np.diff(words.bounds)) & ~is_space
    starts = offsets_of(is_word.view(np.int8))[
        words.bounds[sentence[is_kept]] + number[is_kept] - 1
    ]
    words = _only(words, is_word)
    forms = lines.field(tokens[is_kept], "FORM").to_pylist()
    spans = map(MultiwordToken, starts.tolist(), (last - number + 1)[is_kept].tolist(), forms)
    words = words._replace(multiword_tokens=[token for token in spans if token.form.strip()])

    trees = pa.concat_arrays([as_strings([""]), brackets_of(words)])
    sentences = {
        "line": as_column(firsts + lines_before + 1),
        "sound": as_column(faults.sound),
        "text": texts.take(as_column(place)),
        "tree": trees.take(as_column(np.cumsum(faults.sound) * faults.sound)),
    }
    comments = comments.filter(pc.not_equal(comments["key"], "text"))
    rows = as_column(numbers_in(comments["sentence"]) + rows_before)
    problems = [(line + lines_before + 1, reason) for line, reason in sorted(faults.found)]
    return ConlluFile(pa.table(sentences), comments.set_column(0, "sentence", rows), problems)


def _mapped(cells: Strings, function: Callable[[str], object]) -> Ints:
    """A function's numbers for each cell. It is called once for each distinct one."""
    index, distinct = interned(cells)
    return np.array([function(cell) for cell in distinct.to_pylist()], np.int64)[index]


def _read_id(cell: str) -> tuple[int, int, int]:
    """The kind of line, its number and, for a multiword token, that of its last word."""
    if not (found := _ID.fullmatch(cell.strip())):
        return _BAD, 0, 0
    kind = {None: _WORD, "-": _MULTIWORD, ".": _EMPTY_NODE}[found[2]]
    return kind, int(found[1]), int(found[3] or 0)


def _read_head(cell: str) -> int:
    kind, number, _ = _read_id(cell)
    return number if kind == _WORD else -1


def _column(cells: Strings, function: Callable[[str], str]) -> Column:
    index, distinct = interned(cells)
    return Column(index, [function(cell.strip()) for cell in distinct.to_pylist()])


def _words(lines: _Lines, rows: Ints, number: Ints, faults: _Faults, sentence_of: Ints) -> Words:
    """The words on some lines. Whatever would make them no tree is added to the faults."""
    sentence = sentence_of[rows]
    bounds = offsets_of(np.bincount(sentence, minlength=len(faults.sound)))
    is_misnumbered = number != np.arange(len(rows)) - bounds[sentence] + 1
    faults.add(rows, is_misnumbered, "the IDs do not count up from 1")

    forms = lines.field(rows, "FORM")
    faults.add(rows, numbers_in(pc.binary_length(forms)) == 0, "the FORM is empty")
    tag = _column(lines.field(rows, "UPOS"), lambda cell: _OTHER_TAGS.get(cell, cell))
    is_unknown = np.array([name not in (*TAGS, _SPACE_TAG) for name in tag.names], bool)[tag.codes]
    faults.add(rows, is_unknown, "the UPOS is no tag of Universal Dependencies")

    head = _mapped(lines.field(rows, "HEAD"), _read_head)
    faults.add(rows, head < 0, "the HEAD is not a number, so the sentence has no tree")
    faults.add(rows, head > np.diff(bounds)[sentence], "the HEAD lies beyond the sentence")
    head = np.where(faults.sound[sentence] & (head > 0), bounds[sentence] + head - 1, NO_HEAD)
    faults.add(rows, in_a_cycle(head), "the HEADs form a cycle")
    morphology = _column(lines.field(rows, "FEATS"), lambda cell: cell * (cell != "_"))
    relation = _column(lines.field(rows, "DEPREL"), lambda cell: cell * (cell != "_"))
    return Words(Column(*interned(forms)), tag, morphology, relation, head, bounds)


def _only(words: Words, kept: Flags) -> Words:
    """Some of the words. One whose head is left out takes the nearest kept word above it."""
    head, place = words.head.copy(), offsets_of(kept.view(np.int8))
    while (is_orphan := kept & (head != NO_HEAD) & ~kept[head]).any():
        head[is_orphan] = words.head[head[is_orphan]]
    head = np.where(head == NO_HEAD, NO_HEAD, place[head])
    form, tag, morphology, relation = (
        Column(column.codes[kept], column.names) for column in words[:4]
    )
    return Words(form, tag, morphology, relation, head[kept], np.unique(place[words.bounds]))


def _comments(lines: _Lines, firsts: Ints) -> pa.Table:
    """The comments' keys and values, with their sentences.

    A comment belongs to the sentence that starts next, which may lie beyond these lines.
    """
    rows = np.flatnonzero(lines.is_comment)
    parts = pc.split_pattern(lines.whole(rows), "=", max_splits=1)
    starts = numbers_in(parts.offsets)
    cells = pa.concat_arrays([pc.ascii_trim(parts.flatten(), " \t"), as_strings([""])])
    values = np.where(np.diff(starts) > 1, starts[:-1] + 1, len(cells) - 1)
    columns = {
        "sentence": as_column(np.searchsorted(firsts, rows)),
        "key": pc.ascii_ltrim(cells.take(as_column(starts[:-1])), "# \t"),
        "value": cells.take(as_column(values)),
    }
    return pa.table(columns)


def _spelt_out(lines: _Lines, tokens: Ints, sizes: Ints) -> Strings:
    """The text of sentences that have these numbers of tokens."""
    touches_next = _mapped(lines.field(tokens, "MISC"), lambda misc: "SpaceAfter=No" in misc)
    spaced = joined(
        lines.field(tokens, "FORM"), as_strings([" ", ""]).take(as_column(touches_next))
    )
    runs = pa.LargeListArray.from_arrays(as_column(offsets_of(sizes)), spaced)
    return pc.ascii_rtrim(pc.binary_join(runs, as_strings([""])[0]), " ")
