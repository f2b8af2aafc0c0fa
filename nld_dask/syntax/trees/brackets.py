"""Penn bracket notation and NLTK trees, in and out.

A frontier node is written as disco-dop writes it: `(NN )`.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import Bytes, Ints, Strings, as_strings, from_bytes, to_bytes
from nld_dask.base.errors import NldError
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees.forest import NO_WORD, Forest, concatenate

if TYPE_CHECKING:
    from nltk import Tree

OPEN, CLOSE, SPACE, NEWLINE = b"() \n"

SOUND, UNCLOSED, SURPLUS, STRAY_WORD, NO_LABEL, CHILDLESS, EMPTY, OUTSIDE = range(8)
REASONS = {
    UNCLOSED: "the tree is cut off: a bracket is never closed",
    SURPLUS: "the tree has too many closing brackets, or a bracket inside a word",
    STRAY_WORD: "a word has no tag of its own, or has a bracket or a space inside it",
    NO_LABEL: "a bracket has no label",
    CHILDLESS: "a node has neither word nor children",
    EMPTY: "a failed parse: the tree has no words",
    OUTSIDE: "text outside any tree",
}
_BYTES_IN_A_CODE = 7
_BYTES_AT_ONCE = 1 << 21
"""Reading in batches keeps the working arrays small, and in the processor's cache."""

_ASCII_SPACE = re.compile(r"[\t-\r ]")
_ESCAPES = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
"""We escape only round brackets, anywhere in a token. Other parsers escape the rest too."""
_BRACKETS = {escape: bracket for bracket, escape in _ESCAPES.items()}


def escape_token(token: str) -> str:
    """A token as a tree can hold it: round brackets spelt out, and no ASCII space."""
    return _ASCII_SPACE.sub("\xa0", token.replace("(", _ESCAPES["("]).replace(")", _ESCAPES[")"]))


def unescape_token(token: str) -> str:
    """A tree's word as it was written."""
    plain = token.replace(_ESCAPES["("], "(").replace(_ESCAPES[")"], ")").replace("\xa0", " ")
    return _BRACKETS.get(token, plain)


def from_brackets(strings: Sequence[str] | pa.Array | pa.ChunkedArray) -> Forest:
    """One tree or fragment from each string, just as it is written."""
    array = as_strings(strings)
    data, offsets = to_bytes(array)
    forests = []
    for batch in in_batches(np.arange(len(array)), offsets):
        forest, faults = parse_spans(data, offsets[batch], offsets[batch + 1], treebank=False)
        for index, fault in zip(batch[faults > 0], faults[faults > 0], strict=True):
            raise NldError(f"cannot read {array[index].as_py()[:80]!r}: {REASONS[fault]}")
        forests.append(forest)
    return concatenate(forests)


def in_batches(spans: Ints, firsts: Ints) -> list[Ints]:
    """Split the indices of some spans into one or more batches. `firsts` has each first byte."""
    return np.split(spans, np.flatnonzero(np.diff(firsts[spans] // _BYTES_AT_ONCE)) + 1)


def to_brackets(forest: Forest) -> Strings:
    """Each tree on one line."""
    labels, words = _Symbols(*to_bytes(forest.labels)), _Symbols(*to_bytes(forest.words))
    return from_bytes(*_write(forest.label, forest.word, forest.end, forest.starts, labels, words))


def parse_spans(data: Bytes, firsts: Ints, stops: Ints, *, treebank: bool) -> tuple[Forest, Ints]:
    """The trees in those spans of bytes that are sound, and each span's fault.

    In a treebank every leaf needs a word, and each tree is put under a new, unlabelled root.
    """
    text = data[firsts[0] : stops[-1]] if len(firsts) else data[:0]
    most_nodes = int(np.count_nonzero(text == OPEN)) + len(firsts)
    labels, words = (_empty_symbol_table(len(text), most_nodes) for _ in "lw")
    nodes = _ParsedNodes(*(np.empty(most_nodes, np.int32) for _ in _ParsedNodes._fields))
    starts, faults = np.zeros(len(firsts) + 1, np.int64), np.zeros(len(firsts), np.int8)
    _parse(data, firsts, stops, treebank, nodes, labels, words, starts, faults)
    if faults.any():  # The rest are read again, so that no symbol of a faulty tree is kept.
        sound = faults == SOUND
        return parse_spans(data, firsts[sound], stops[sound], treebank=treebank)[0], faults
    names = (
        from_bytes(table.data, table.offsets[: table.size[0] + 1]).to_pylist()
        for table in (labels, words)
    )
    size = starts[-1]
    return Forest(nodes.label[:size], nodes.word[:size], nodes.end[:size], starts, *names), faults


class _SymbolTable(NamedTuple):
    """Distinct symbols, numbered in order of first appearance."""

    data: Bytes
    offsets: Ints
    codes: Ints
    """Each symbol's bytes as the digits of a number, which only a long symbol overflows."""
    slots: Ints
    """An open-addressed table of each symbol's number plus one."""
    size: Ints


def _empty_symbol_table(length: int, symbols: int) -> _SymbolTable:
    # Pages that the kernel never touches cost no memory.
    data, offsets = np.empty(length, np.uint8), np.zeros(symbols + 1, np.int64)
    codes, slots = np.empty(symbols, np.uint64), np.zeros(2 * symbols + 1, np.uint32)
    return _SymbolTable(data, offsets, codes, slots, np.zeros(1, np.int64))


class _Symbols(NamedTuple):
    data: Bytes
    offsets: Ints


class _ParsedNodes(NamedTuple):
    label: Ints
    word: Ints
    end: Ints
    unclosed: Ints


@helper
def is_space(byte: int) -> bool:
    return byte == SPACE or 9 <= byte <= 13


@helper
def is_delimiter(byte: int) -> bool:
    return byte <= CLOSE and (byte >= OPEN or is_space(byte))


@helper
def skip_spaces(data: Bytes, position: int, stop: int) -> int:
    while position < stop and is_space(data[np.uint64(position)]):
        position += 1
    return position


@helper
def _take_symbol(data: Bytes, first: int, stop: int, known: _SymbolTable) -> tuple[int, int]:
    """Where the symbol at `first` stops, and its number. A new one is entered."""
    position, code = first, np.uint64(0)
    while position < stop and not is_delimiter(data[np.uint64(position)]):
        code = code * np.uint64(257) + data[np.uint64(position)] + np.uint64(1)
        position += 1
    mixed = (code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    slot = int(np.int64((mixed * np.uint64(len(known.slots))) >> np.uint64(32)))
    while known.slots[slot]:
        number = known.slots[slot] - 1
        if known.codes[number] == code and _is_spelt(known, number, data, first, position):
            return position, number
        slot = slot + 1 if slot + 1 < len(known.slots) else 0
    number = known.size[0]
    known.size[0] = known.slots[slot] = number + 1
    known.codes[number], known.offsets[number + 1] = code, known.offsets[number] + position - first
    for index in range(position - first):
        known.data[known.offsets[number] + index] = data[first + index]
    return position, number


@helper
def _is_spelt(known: _SymbolTable, number: int, data: Bytes, first: int, stop: int) -> bool:
    """Whether a symbol that has the code of these bytes is made of them."""
    start = known.offsets[number]
    if known.offsets[number + 1] - start != stop - first:
        return False
    # Where all else is equal, the codes vouch for the last bytes.
    index = stop - first - _BYTES_IN_A_CODE
    while index > 0 and known.data[start + index - 1] == data[first + index - 1]:
        index -= 1
    return index <= 0


@kernel
def _parse(
    data: Bytes,
    firsts: Ints,
    stops: Ints,
    treebank: bool,
    nodes: _ParsedNodes,
    labels: _SymbolTable,
    words: _SymbolTable,
    starts: Ints,
    faults: Ints,
) -> None:
    """Read a tree from each span. Only those that are sound stay in the arrays.

    A node is made only at an opening bracket and holds at most one word, so no input can overrun
    the arrays.
    """
    trees = 0
    for span in range(len(firsts)):
        root, position, stop = starts[trees], firsts[span], stops[span]
        size, has_words, depth, fault = root, False, 0, SOUND
        if treebank:
            nodes.label[root] = _take_symbol(data, stop, stop, labels)[1]
            nodes.word[root] = NO_WORD
            size += 1
        top = size
        position = skip_spaces(data, position, stop)
        while position < stop:
            node = nodes.unclosed[max(depth - 1, 0)]
            if depth == 0 and (size > top or data[position] != OPEN):
                fault = SURPLUS if data[position] == CLOSE else OUTSIDE
                break
            if data[position] == OPEN:
                if depth > 0 and nodes.word[node] != NO_WORD:
                    fault = STRAY_WORD
                    break
                first = skip_spaces(data, position + 1, stop)
                position, nodes.label[size] = _take_symbol(data, first, stop, labels)
                if position == first and (depth > 0 or not treebank):
                    fault = NO_LABEL
                nodes.word[size] = NO_WORD
                nodes.unclosed[depth] = size
                depth += 1
                size += 1
            elif data[position] == CLOSE:
                if treebank and node == size - 1 and nodes.word[node] == NO_WORD:
                    fault = CHILDLESS
                nodes.end[node] = size
                depth -= 1
                position += 1
            elif node == size - 1 and nodes.word[node] == NO_WORD:
                position, nodes.word[node] = _take_symbol(data, position, stop, words)
                has_words = True
            else:
                fault = STRAY_WORD
                break
            position = skip_spaces(data, position, stop)
        if position == stop:
            if depth > 0:
                fault = UNCLOSED
            elif size == root or (treebank and not has_words):
                fault = EMPTY
        faults[span] = fault
        if fault == SOUND:
            nodes.end[root] = size
            trees += 1
            starts[trees] = size


@helper
def _put_symbol(text: Bytes, filled: int, symbols: _Symbols, index: int) -> int:
    for position in range(symbols.offsets[index], symbols.offsets[index + 1]):
        text[filled] = symbols.data[position]
        filled += 1
    return filled


@kernel
def _write(
    label: Ints, word: Ints, end: Ints, starts: Ints, labels: _Symbols, words: _Symbols
) -> tuple[Bytes, Ints]:
    """The bytes of every tree in brackets, and the offset of each tree."""
    room = 0
    for node in range(len(label)):
        room += 4 + labels.offsets[label[node] + 1] - labels.offsets[label[node]]
        if word[node] != NO_WORD:
            room += words.offsets[word[node] + 1] - words.offsets[word[node]]
    text, offsets = np.empty(room, np.uint8), np.empty(len(starts), np.int64)
    unclosed_ends = np.empty(len(label), np.int32)
    filled = depth = offsets[0] = 0
    for tree in range(len(starts) - 1):
        for node in range(starts[tree], starts[tree + 1]):
            text[filled] = OPEN
            filled = _put_symbol(text, filled + 1, labels, label[node])
            text[filled] = SPACE
            filled += 1
            if word[node] != NO_WORD:
                filled = _put_symbol(text, filled, words, word[node])
            unclosed_ends[depth] = end[node]
            depth += 1
            while depth > 0 and unclosed_ends[depth - 1] == node + 1:
                text[filled] = CLOSE
                filled += 1
                depth -= 1
            if depth > 0 and end[node] == node + 1:
                text[filled] = SPACE
                filled += 1
        offsets[tree + 1] = filled
    return text, offsets


def to_nltk(forest: Forest) -> list["Tree"]:
    from nltk import Tree

    nodes = [
        Tree(forest.labels[label], [] if word == NO_WORD else [forest.words[word]])
        for label, word in zip(forest.label.tolist(), forest.word.tolist(), strict=True)
    ]
    for node, parent in zip(nodes, forest.parents().tolist(), strict=True):
        if parent >= 0:
            nodes[parent].append(node)
    return [nodes[root] for root in forest.starts[:-1]]


def from_nltk(trees: Iterable["Tree"]) -> Forest:
    return from_brackets([nltk_brackets(tree) for tree in trees])


def nltk_brackets(tree: "Tree") -> str:
    parts: list[str] = []
    pending: list[Tree | str | None] = [tree]
    while pending:
        item = pending.pop()
        if item is None:
            parts.append(")")
        elif isinstance(item, str):
            parts.append(escape_token(item))
        else:
            parts.append("(" + escape_token(str(item.label())))
            pending += [None, *reversed(item)]
    return " ".join(parts)
