"""Bracketed trees, in a file or in a table's cells, and the stretches of files of them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import (
    Ints,
    as_column,
    as_strings,
    from_bytes,
    offsets_of,
    table_of,
    to_bytes,
)
from nld_dask.reading.opening import plain_text
from nld_dask.reading.records import Document, ParsedSentence, Rejection, TreebankPart
from nld_dask.syntax.needs import TreeKind

if TYPE_CHECKING:
    from nld_dask.syntax.trees import Forest

_OPENS_LIKE_A_TREE = re.compile(r"\s*\(\s*(?:[A-Z][^\s()]*\s*)?\(")
_PRETERMINAL = re.compile(r"\([^\s()]+ [^\s()]+\)")
_BATCH, _TREES_THAT_SHOW_A_KIND = 20_000, 20
_BYTES_A_PART = 3 << 19
"""A part of a file is read in one go, and this keeps its arrays in the processor's cache."""
_STRETCH = pa.schema(
    {
        "source": pa.large_string(),
        "id": pa.large_string(),
        "lines_before": pa.int64(),
        "brackets": pa.large_binary(),
    }
)


class Trees(NamedTuple):
    """What one file or cell holds."""

    sentences: list[ParsedSentence]
    problems: list[tuple[int, str]]
    """The line within it, and the reason."""


def looks_like_trees(text: str) -> bool:
    """Whether a `.txt` file holds a parser's output: over a third of it is tagged words."""
    start = text[:2000]
    if not _OPENS_LIKE_A_TREE.match(start):
        return False
    return 3 * sum(map(len, _PRETERMINAL.findall(start))) > len(" ".join(start.split()))


def read_trees(texts: Sequence[str]) -> list[Trees]:
    """The trees of each text, numbered from 1.

    Many short texts are read in one call, for speed. One with unbalanced brackets is read alone,
    since a broken tree would run on into the next text.
    """
    together = [at for at, text in enumerate(texts) if _is_balanced(text)]
    found: dict[int, Trees] = {}
    for start in range(0, len(together), _BATCH):
        batch = together[start : start + _BATCH]
        found.update(zip(batch, _read_batch([texts[at] for at in batch]), strict=True))
    return [found.get(at) or _read_batch([text])[0] for at, text in enumerate(texts)]


def _is_balanced(text: str) -> bool:
    return text.count("(") == text.count(")") and not text.startswith(")")


def _read_batch(texts: Sequence[str]) -> list[Trees]:
    from nld_dask.syntax import trees  # It imports numba.

    treebank = trees.read_treebank("\n".join(texts))
    first_lines = offsets_of([text.count("\n") + 1 for text in texts]) + 1
    owners = np.searchsorted(first_lines, treebank.lines, "right") - 1
    problems = [
        (int(np.searchsorted(first_lines, problem.line, "right")) - 1, problem)
        for problem in treebank.problems
    ]
    # Trees that could not be read have numbers too, but other text has none.
    lost = np.array([owner for owner, problem in problems if problem.number], np.int64)
    totals = np.bincount(np.append(owners, lost), minlength=len(texts))
    numbers = (treebank.numbers - offsets_of(totals)[owners]).tolist()
    sentences = _sentences(treebank.forest, numbers)
    bounds = np.searchsorted(owners, np.arange(len(texts) + 1)).tolist()
    results = [Trees(sentences[start:stop], []) for start, stop in pairwise(bounds)]
    for owner, problem in problems:
        results[owner].problems.append((problem.line - int(first_lines[owner]) + 1, problem.reason))
    return results


def _sentences(forest: "Forest", numbers: list[int]) -> list[ParsedSentence]:
    from nld_dask.syntax.trees import to_brackets

    return list(map(ParsedSentence, numbers, _wordings(forest), to_brackets(forest).to_pylist()))


def _wordings(forest: "Forest") -> list[str]:
    """The words of each tree, with a space after each."""
    from nld_dask.syntax.trees import NO_WORD, unescape_token

    spelt = as_strings([unescape_token(word) + " " for word in forest.words])
    data, offsets = to_bytes(spelt.take(as_column(forest.word[forest.word != NO_WORD])))
    first_words = forest.word_offsets()[forest.starts]
    return list(from_bytes(data, offsets[first_words]).to_pylist())


def text_of(sentences: Sequence[ParsedSentence]) -> str:
    return "\n".join(" ".join(sentence.text.split()) for sentence in sentences)


def as_utf8(data: bytes) -> bytes:
    """A large text file in UTF-8 with Unix line ends. Most are so, and decoding one is slow."""
    if data[:1].isascii() and not any(map(data.__contains__, (b"\r", b"\0", b"\x1a"))):
        with suppress(pa.ArrowInvalid):
            from_bytes(np.frombuffer(data, np.uint8), np.array([0, len(data)])).validate(full=True)
            return data
    return plain_text(data).encode()


def cut_trees(treebanks: Sequence[tuple[Document, bytes]], count: int) -> Iterator[pa.Table]:
    """Deal files of trees in UTF-8, each with its document, into stretches of about equal size.

    A stretch has a row for each part of a file.
    """
    from nld_dask.syntax.trees import in_stretches

    size = sum(len(data) for _, data in treebanks) // count + 1
    stretches: list[list[tuple[str, str, int, memoryview]]] = [[] for _ in range(count)]
    bytes_before = 0
    for document, data in treebanks:
        start = lines = 0
        for part in in_stretches(data, min(size, _BYTES_A_PART)):
            stretches[(bytes_before + start) // size].append(
                (document.source, document.id, lines, part)
            )
            lines += int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord("\n")))
            start += len(part)
        bytes_before += len(data)
    for parts in stretches:
        yield table_of(parts, _STRETCH)


FOREST_COLUMNS = ("node_labels", "node_words", "node_sizes", "roots", "numbers", "labels", "words")
"""A forest's arrays, as bytes: it loads from these far faster than from brackets."""
PART_COLUMNS = ("source", "tree_count", "kind", "digest", "words", "node_words")
"""Those that a review needs."""
_FORESTS = pa.schema(
    [
        *((name, pa.large_binary()) for name in FOREST_COLUMNS),
        ("source", pa.large_string()),
        ("tree_count", pa.int64()),
        ("kind", pa.large_string()),
        ("digest", pa.large_string()),
    ]
)


def read_stretch(stretch: pa.Table) -> tuple[pa.Table, list[Rejection]]:
    """A row for the trees of each part of a stretch, and the trees that could not be read."""
    from nld_dask.syntax.trees import read_treebank

    rows, rejections = [], []
    parts = stretch.drop_columns("brackets").to_pylist()
    for part, brackets in zip(parts, stretch["brackets"], strict=True):
        forest, numbers, _, problems = read_treebank(brackets.as_py())
        numbered = len(forest) + sum(problem.number > 0 for problem in problems)
        cells = _packed(forest, np.append(numbers, numbered))
        digest = hashlib.sha256(b"\0".join(cells)).hexdigest()
        kind = kind_of_trees(_each_in_brackets(forest))
        rows.append((*cells, part["source"], len(forest), kind, digest))
        rejections += [
            Rejection(part["source"], part["lines_before"] + line, part["id"], reason, "sentence")
            for _, line, reason in problems
        ]
    return table_of(rows, _FORESTS), rejections


def parts_in(name: str, forests: pa.Table) -> Iterator[tuple[str, TreebankPart]]:
    """Each part's file and description, from the `PART_COLUMNS` of the table with that name."""
    about = forests.drop_columns(["node_words", "words"]).to_pylist()
    vocabularies = pc.split_pattern(as_strings(forests["words"]), "\n")
    for at, (part, vocabulary) in enumerate(zip(about, vocabularies, strict=True)):
        words = _unpacked(forests.slice(at, 1), "node_words")
        known = name, at, part["tree_count"], part["kind"], part["digest"]
        yield part["source"], TreebankPart(*known, words.compress(words > 0) - 1, vocabulary.values)


def _packed(forest: "Forest", numbers: Ints) -> list[bytes]:
    """`numbers` has each tree's, and then how many the part uses up."""
    sizes = forest.end - np.arange(len(forest.end), dtype=np.int32)
    arrays = forest.label, forest.word + 1, sizes, forest.starts, numbers
    narrow = [array.astype(np.min_scalar_type(array.max(initial=0))) for array in arrays]
    names = ["\n".join(forest.labels).encode(), "\n".join(forest.words).encode()]
    return [array.dtype.str.encode() + array.tobytes() for array in narrow] + names


def _unpacked(row: pa.Table, column: str) -> Ints:
    data = row[column][0].as_buffer()
    return np.frombuffer(data, data[:3].to_pybytes().decode(), offset=3)


def forest_in(row: pa.Table) -> "Forest":
    """The trees of one part of a file, from its row of `FOREST_COLUMNS`."""
    from nld_dask.syntax.trees import Forest

    label, word, end = (_unpacked(row, name).astype(np.int32) for name in FOREST_COLUMNS[:3])
    labels, words = (row[name][0].as_py().decode().split("\n") for name in ("labels", "words"))
    word -= 1
    end += np.arange(len(end), dtype=np.int32)
    return Forest(label, word, end, _unpacked(row, "roots").astype(np.int64), labels, words)


def sentences_in(rows: Iterable[pa.Table]) -> pa.StructArray:
    """The sentences of all the parts of one file, numbered through."""
    from nld_dask.syntax.trees import to_brackets

    parts, before = [], 0
    for row in rows:
        forest, numbers = forest_in(row), _unpacked(row, "numbers").astype(np.int64)
        columns = (
            as_column(before + numbers[:-1]),
            as_strings(_wordings(forest)),
            to_brackets(forest),
        )
        parts.append(pa.StructArray.from_arrays(columns, ParsedSentence._fields))
        before += int(numbers[-1])
    return pa.concat_arrays(parts)


def kind_of_trees(trees: Iterable[str]) -> TreeKind:
    """Tell the kind of some trees from their brackets."""
    for place, tree in enumerate(trees):
        if place == 0 and "(root (" in tree:
            return "dependencies"
        if "(S " in tree and "(VP " in tree:
            return "penn"
    return "phrases"


def _each_in_brackets(forest: "Forest") -> Iterator[str]:
    """The trees without their words. A few mostly show the kind, so the rest wait until needed."""
    from nld_dask.syntax.trees import NO_WORD, to_brackets

    for trees in np.split(np.arange(len(forest)), [_TREES_THAT_SHOW_A_KIND]):
        some = forest.take(trees)
        wordless = replace(some, word=np.full_like(some.word, NO_WORD), words=[""])
        yield from to_brackets(wordless).to_pylist()
