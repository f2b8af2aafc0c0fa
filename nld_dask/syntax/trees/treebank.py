"""Files of bracketed trees as users have them: find each tree, and bring it to one form."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Bytes, Flags, Ints, offsets_of
from nld_dask.base.jit import helper, kernel
from nld_dask.syntax.trees.brackets import (
    CLOSE,
    EMPTY,
    NEWLINE,
    OPEN,
    OUTSIDE,
    REASONS,
    SOUND,
    SURPLUS,
    UNCLOSED,
    in_batches,
    is_delimiter,
    is_space,
    parse_spans,
    skip_spaces,
)
from nld_dask.syntax.trees.forest import NO_WORD, ROOT, Forest, concatenate, renamed

_WRAPPERS = ("", ROOT, "TOP", "S1")
_WRAPPER_CODES = tuple(int.from_bytes(label.encode()) for label in _WRAPPERS)
_WRAPPER_AT_MARGIN = re.compile(rf"\n(?=\((?:{'|'.join(_WRAPPERS)})\s*\()".encode())
_TRACE = "-NONE-"
# Neither -LRB- nor a binarised label such as NP|<DT-NN> has a function tag.
_FUNCTION_TAGS = re.compile(r"^([^-=|<]+)[-=].*")
_OTHER_SPACES = "\ufeff\xa0\u202f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class TreeProblem(NamedTuple):
    number: int
    """The tree's place in the file, from 1; 0 for text that is no tree."""
    line: int
    reason: str


class Treebank(NamedTuple):
    forest: Forest
    numbers: Ints
    """Each tree's place in the file, from 1, counting the trees that could not be read."""
    lines: Ints
    problems: list[TreeProblem]


def read_treebank(text: str | bytes) -> Treebank:
    """The trees of a file, each under one ROOT, without traces or function tags. Bytes are UTF-8.

    >>> from nld_dask.syntax.trees import to_brackets
    >>> treebank = read_treebank("(())\\n( (S (NP-SBJ (-NONE- *)) (VP (VB Go))) (. !) )")
    >>> to_brackets(treebank.forest).to_pylist()
    ['(ROOT (S (VP (VB Go))) (. !))']
    >>> treebank.problems
    [TreeProblem(number=1, line=1, reason='a failed parse: the tree has no words')]
    """
    data = np.frombuffer(
        _standard_bytes(text.encode() if isinstance(text, str) else text), np.uint8
    )
    newlines = np.flatnonzero(data == NEWLINE)
    spans = np.empty((3, np.count_nonzero(data == OPEN) + len(newlines) + 1), np.int64)
    firsts, stops, faults = spans[:, : _find_trees(data, spans)]

    forests = []
    for batch in in_batches(np.flatnonzero(faults == SOUND), firsts):
        forest, faults[batch] = parse_spans(data, firsts[batch], stops[batch], treebank=True)
        forest, wordless = _normalised(forest)
        faults[batch[faults[batch] == SOUND][wordless]] = EMPTY
        forests.append(forest)

    lines = np.searchsorted(newlines, firsts) + 1
    is_tree = data[firsts] == OPEN
    numbers = np.cumsum(is_tree) * is_tree
    problems = [
        TreeProblem(int(numbers[span]), int(lines[span]), REASONS[faults[span]])
        for span in np.flatnonzero(faults)
    ]
    return Treebank(
        concatenate(forests), numbers[faults == SOUND], lines[faults == SOUND], problems
    )


def in_stretches(data: bytes, size: int) -> Iterator[memoryview]:
    """Parts of a file in UTF-8, of about this length, that can be read apart.

    A wrapper at the margin starts a tree, whatever came before. A file with none is one stretch.
    """
    first = 0
    while found := _WRAPPER_AT_MARGIN.search(data, first + size):
        yield memoryview(data)[first : found.end()]
        first = found.end()
    yield memoryview(data)[first:]


def _standard_bytes(text: bytes) -> bytes:
    """A file with its bare brackets spelt out, its indents in ASCII, and its lines ended by LF."""
    text = text.replace(b"(-LRB- ()", b"(-LRB- -LRB-)").replace(b"(-RRB- ))", b"(-RRB- -RRB-)")
    data = np.frombuffer(text, np.uint8)
    beyond_ascii = data[data > 127].tobytes().decode()
    for space in _OTHER_SPACES:
        if space in beyond_ascii:
            text = re.sub(rf"{space}\s*", _as_indent, text.decode()).encode()
    return text if b"\n" in text else text.replace(b"\r", b"\n")


def _as_indent(space: re.Match[str]) -> str:
    """Turn the spaces before an opening bracket into ASCII's. Elsewhere they are part of a word."""
    opens = space.string[space.end() : space.end() + 1] in ("(", "")
    return re.sub(r"[^\t-\r]", " ", space[0]) if opens else space[0]


def _normalised(forest: Forest) -> tuple[Forest, Flags]:
    """The forest in the standard form, and which trees had nothing but traces."""
    roots = forest.starts[:-1]
    plain = [_FUNCTION_TAGS.sub(r"\1", label) or ROOT for label in forest.labels]
    label, labels = renamed(forest.label, plain)
    forest = replace(forest, label=label, labels=labels)
    dropped = _over_traces_alone(forest)
    wordless = dropped[roots]
    # Only the outermost nodes are wrappers: a quoted sentence may have a ROOT of its own.
    is_wrapper = np.array([name in _WRAPPERS for name in labels], bool).take(label)
    idle = np.flatnonzero(dropped | (is_wrapper & (forest.word == NO_WORD)))
    others_before, of_roots = idle - np.arange(len(idle)), np.searchsorted(idle, roots)
    sizes = np.diff(of_roots, append=len(idle))
    dropped[idle[others_before == np.repeat(others_before[of_roots], sizes)]] = True
    dropped[roots] = wordless
    return forest.without(dropped), wordless


def _over_traces_alone(forest: Forest) -> Flags:
    """The nodes that cover no word but traces, in a forest whose leaves all have words."""
    if _TRACE not in forest.labels:
        return np.zeros(len(forest.end), bool)
    is_word = (forest.word != NO_WORD) & (forest.label != forest.labels.index(_TRACE))
    words_before = offsets_of(is_word.view(np.int8))
    wordless: Flags = words_before[forest.end] == words_before[:-1]
    return wordless


@helper
def _opens_wrapper(data: Bytes, position: int) -> bool:
    first = stop = skip_spaces(data, position + 1, len(data))
    code = np.int64(0)
    while stop < len(data) and stop - first < 5 and not is_delimiter(data[stop]):
        code = code * 256 + np.int64(data[stop])
        stop += 1
    return code in _WRAPPER_CODES


@helper
def _indent(data: Bytes, position: int) -> int:
    """The white space before a position that comes first on its line; otherwise -1."""
    first = position
    while first > 0 and data[first - 1] != NEWLINE:
        if not is_space(data[first - 1]):
            return -1
        first -= 1
    return position - first


@helper
def _close(data: Bytes, first: int, margin_ends_tree: bool) -> tuple[int, bool, bool]:
    """Where the tree at `first` stops, whether it is closed, and whether it touches the margin.

    An open tree stops at a line that opens a wrapper and is indented no further than the tree.
    """
    depth, touches_margin, first_indent = 1, False, max(_indent(data, first), 0)
    for position in range(first + 1, len(data)):
        if data[position] == OPEN:
            indent = _indent(data, position)
            touches_margin |= indent == 0
            if 0 <= indent <= first_indent and (
                (margin_ends_tree and indent == 0) or _opens_wrapper(data, position)
            ):
                return position, False, touches_margin
            depth += 1
        elif data[position] == CLOSE:
            depth -= 1
            if depth == 0:
                return position + 1, True, touches_margin
    return len(data), False, touches_margin


@helper
def _overrun(data: Bytes, position: int, indent: int) -> tuple[int, bool]:
    """Where the next tree surely starts, and whether surplus closing brackets come before it.

    A smiley closes a tree early, and what is left of it must not be taken for further trees.
    """
    depth, surplus = 0, False
    while position < len(data):
        byte = data[position]
        if not is_space(byte) and byte != CLOSE and 0 <= _indent(data, position) <= indent:
            break
        if byte == OPEN:
            if depth <= 0 and _opens_wrapper(data, position):
                break
            depth += 1
        elif byte == CLOSE:
            depth -= 1
            surplus |= depth < 0
        position += 1
    return position, surplus


@kernel
def _find_trees(data: Bytes, spans: Ints) -> int:
    """Fill in the first byte, stop and fault of each tree and of each line of other text.

    No byte is scanned more than three times: `doubtful_until` remembers how far an unclosed tree
    ran, and `checked_until` how far surplus closing brackets have been looked for.
    """
    count = doubtful_until = checked_until = 0
    unindented_style = False
    first = skip_spaces(data, 0, len(data))
    while first < len(data):
        if data[first] != OPEN:
            stop, fault = first, OUTSIDE
            while stop < len(data) and data[stop] != NEWLINE:
                stop += 1
        else:
            stop, closed, touches_margin = _close(data, first, first < doubtful_until)
            if not closed and first >= doubtful_until and not unindented_style:
                # The tree is cut off. Read it again, taking each line at the margin for a new tree.
                doubtful_until = stop
                continue
            unindented_style |= closed and touches_margin
            fault = SOUND if closed else UNCLOSED
            if closed and stop > checked_until:
                checked_until, surplus = _overrun(data, stop, max(_indent(data, first), 0))
                if surplus:
                    stop, fault = checked_until, SURPLUS
        spans[0, count], spans[1, count], spans[2, count] = first, stop, fault
        count += 1
        first = skip_spaces(data, stop, len(data))
    return count
