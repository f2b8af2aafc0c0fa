"""Bracketed trees, in a file or in a table's cells, and the stretches of a large file of them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base.arrays import as_column, as_strings, from_bytes, offsets_of, to_bytes
from nld_dask.reading.records import Document, ParsedSentence, Rejection

if TYPE_CHECKING:
    from nld_dask.syntax.trees import Forest, Treebank

_OPENS_LIKE_A_TREE = re.compile(r"\s*\(\s*(?:[A-Z][^\s()]*\s*)?\(")
_PRETERMINAL = re.compile(r"\([^\s()]+ [^\s()]+\)")
_BATCH = 20_000
_BYTES_A_PART = 3 << 19
"""A part of a file is read in one go, and this keeps its arrays in the processor's cache."""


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


def cut_trees(treebanks: Sequence[tuple[Document, bytes]], count: int) -> Iterator[pa.Table]:
    """Deal files of trees in UTF-8, each with its document, into stretches of about equal size.

    A stretch has a row for each part of a file: its `source` and `id`, how many `lines_before` it
    the file has, and its `brackets`.
    """
    from nld_dask.syntax.trees import in_stretches

    size = sum(len(data) for _, data in treebanks) // count + 1
    stretches: list[list[tuple[Document, int, memoryview]]] = [[] for _ in range(count)]
    bytes_before = 0
    for document, data in treebanks:
        start = lines = 0
        for part in in_stretches(data, min(size, _BYTES_A_PART)):
            stretches[(bytes_before + start) // size].append((document, lines, part))
            lines += data.count(b"\n", start, start + len(part))
            start += len(part)
        bytes_before += len(data)
    for parts in stretches:
        columns = {
            "source": as_strings([document.source for document, _, _ in parts]),
            "id": as_strings([document.id for document, _, _ in parts]),
            "lines_before": as_column(np.array([lines for _, lines, _ in parts], np.int64)),
            "brackets": from_bytes(
                np.frombuffer(b"".join(part for _, _, part in parts), np.uint8),
                offsets_of([len(part) for _, _, part in parts]),
            ),
        }
        yield pa.table(columns)


def read_stretch(stretch: pa.Table) -> tuple[list["Treebank"], list[Rejection]]:
    """The trees of each part of a stretch, and those that could not be read."""
    from nld_dask.syntax.trees import read_treebank

    treebanks, rejections = [], []
    for part, text in zip(
        stretch.drop_columns("brackets").to_pylist(), stretch["brackets"], strict=True
    ):
        treebanks.append(read_treebank(text.as_buffer().to_pybytes()))
        rejections += [
            Rejection(part["source"], part["lines_before"] + line, part["id"], reason, "sentence")
            for _, line, reason in treebanks[-1].problems
        ]
    return treebanks, rejections


def sentences_to_table(treebanks: Sequence["Treebank"]) -> pa.Table:
    """A row for each part of a file: its sentences, and how many numbers its trees use up."""
    cells = []
    for forest, numbers, _, problems in treebanks:
        used = len(forest) + sum(problem.number > 0 for problem in problems)
        cells.append(json.dumps([_sentences(forest, numbers.tolist()), used]))
    return pa.table({"json": as_strings(cells)})


def joined_sentences(parts: pa.Table) -> list[ParsedSentence]:
    """The sentences of all the parts of one file, numbered through."""
    sentences, before = [], 0
    for cell in parts["json"]:
        found, used = json.loads(cell.as_py())
        sentences += [ParsedSentence(before + number, text, tree) for number, text, tree in found]
        before += used
    return sentences
