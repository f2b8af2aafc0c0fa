"""A small row for each document, from which a corpus is reviewed without its text."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nld_dask.base.arrays import interned, offsets_of, positions_in, table_of
from nld_dask.base.scripts import MARKS, count_words, with_word_breaks, words_in_each
from nld_dask.corpus.units import signature, word_codes
from nld_dask.reading.records import FIELDS, FURTHER, REMOVED, Document
from nld_dask.reading.treebanks import kind_of_trees

PROFILE_SCHEMA = pa.schema(
    [
        ("id", pa.large_string()),
        *((name, pa.large_string()) for name in FIELDS),
        ("source", pa.large_string()),
        ("line", pa.int64()),
        ("words", pa.int64()),
        ("trees", pa.int64()),  # Null for raw text.
        ("kind", pa.large_string()),  # Of the trees: `penn`, `phrases` or `dependencies`.
        ("parser", pa.large_string()),
        ("digest", pa.large_string()),  # Of the text and the trees, exactly.
        ("wording", pa.large_string()),  # Of the words alone, in lower case.
        ("signature", pa.large_binary()),
        ("opening", pa.list_(pa.int64())),  # A hash of each first paragraph; 0 for a short one.
        ("english", pa.float64()),  # The share of words that are in `_ENGLISH`.
        ("garbled", pa.bool_()),
        ("named", pa.bool_()),
        ("clues", FURTHER),
        ("further", FURTHER),
        ("removed", REMOVED),
        ("correction", pa.large_string()),  # The digest of the corrected text, if it has one.
        (
            "stored_parts",
            pa.list_(pa.struct({"table": pa.string(), "row": pa.int64(), "trees": pa.int64()})),
        ),
    ]
)

_WIDE_MARK = re.compile(rf"[^\x00-\x7f\w{MARKS}]")
_MARKS_AS_SPACES = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
# Frequent in English and rare in its neighbours, which rules out "a", "in", "was" and "on".
_ENGLISH = frozenset(
    b"""the of and to that it with for you his her she they this have had not but from at by be
    are were which would there their what when who we my your our been has can could should very
    about because if or all some more than then them him these people like think is i""".split()
)
_SLOTS = np.uint32(0xFFFF)
_ENGLISH_BY_SLOT = np.arange(_SLOTS + 1, dtype=np.uint32) + 1
"""A hash table of their codes. An empty slot holds a code that belongs elsewhere."""
_ENGLISH_BY_SLOT[word_codes([*_ENGLISH]) & _SLOTS] = word_codes([*_ENGLISH])
_OPENING_PARAGRAPHS, _LONGEST_FORMULA = 8, 70
_BETWEEN_TOKENS = "9f3c07d1be52"
"""A word that no text has."""
# Each sign opens with a character beyond ASCII, which makes the search quick.
_GARBLED = re.compile(
    "[^\x00-\x7f](?:"
    "(?<=\ufffd)"  # A character that was lost.
    "|(?<=â)€|(?<=Ã)[¡-¿]"  # UTF-8, read as Windows-1252.
    "|(?<=[a-z][À-ÖØ-ÞŐŒŠŽŸ])|(?<=[.,!?][ÓÕ])(?!\\w)|(?<=Õ)(?:[smdtST]|ve|ll|re)\\b"  # Mac Roman.
    "|(?<= [ÐÑ]) |(?<=Ò)[^Ó\n]{1,200}Ó"
    "|(?<=[¡£])[¢-»ÆÇÈ]|(?<=[a-z][¡£])[^\\s\\d]"  # Chinese, Japanese and Korean code pages.
    ")"
)


def profile(documents: Iterable[Document]) -> pa.Table:
    return table_of(map(_row, documents), PROFILE_SCHEMA)


def _row(document: Document) -> tuple[object, ...]:
    codes, words, spellings = _wording_of(document)
    content = [document.text, *(f"{n}\0{text}\0{tree}" for n, text, tree in document.trees or ())]
    content += [part.digest for part in document.stored_parts]
    trees, kind = _trees_of(document)
    return (
        document.id,
        *(getattr(document, name) for name in FIELDS),
        document.source,
        document.line,
        words,
        trees,
        kind,
        document.parser,
        _digest("\0".join(content).encode()),
        _digest(codes.tobytes()),
        signature(codes),
        _opening_of(document.text),
        np.count_nonzero(_ENGLISH_BY_SLOT.take(codes & _SLOTS) == codes) / max(len(codes), 1),
        not spellings.isascii() and _GARBLED.search(spellings) is not None,
        document.named,
        document.clues,
        document.further,
        document.removed,
        document.corrected and _digest(document.corrected.encode()),
        [part[:3] for part in document.stored_parts],
    )


def _opening_of(text: str) -> list[int]:
    paragraphs = text.split("\n", _OPENING_PARAGRAPHS)[:_OPENING_PARAGRAPHS]
    return [crc32(line.encode()) * (len(line) > _LONGEST_FORMULA) for line in paragraphs]


class _Wording(NamedTuple):
    codes: NDArray[np.uint32]
    """The `word_codes` of its words, in order."""
    words: int
    """As `count_words` counts them."""
    spellings: str
    """A text that has each of its words."""


def _wording_of(document: Document) -> _Wording:
    if not (parts := document.stored_parts):
        text = document.text
        return _Wording(word_codes(words_in(text)), count_words(text), text)
    from nld_dask.syntax.trees import unescape_token

    # A treebank is long, so each distinct token is looked at once.
    places, distinct = interned(pa.concat_arrays([part.vocabulary for part in parts]))
    of_parts = np.split(places, offsets_of([len(part.vocabulary) for part in parts])[1:-1])
    spelt = list(map(unescape_token, distinct.to_pylist()))
    marked = word_codes(words_in(f" {_BETWEEN_TOKENS} ".join(["", *spelt, ""])))
    marks = np.flatnonzero(marked == word_codes([_BETWEEN_TOKENS.encode()]))
    starts, lengths, counts = marks[:-1] + 1, np.diff(marks) - 1, np.array(words_in_each(spelt))
    codes, words = [], 0
    for place, part in zip(of_parts, parts, strict=True):
        tokens = place.take(part.tokens)
        codes.append(marked.take(positions_in(starts.take(tokens), lengths.take(tokens))))
        words += int(counts.take(tokens).sum())
    return _Wording(np.concatenate(codes), words, " ".join(spelt))


def _trees_of(document: Document) -> tuple[int | None, str | None]:
    """How many trees a document has, and of what kind."""
    if document.trees is None:
        return None, None
    if parts := [part for part in document.stored_parts if part.trees]:
        # One English clause makes a file Penn's, unless it opens with dependencies.
        is_penn = parts[0].kind == "phrases" and any(part.kind == "penn" for part in parts)
        return sum(part.trees for part in parts), "penn" if is_penn else parts[0].kind
    return len(document.trees), kind_of_trees(sentence.tree for sentence in document.trees)


def words_in(text: str) -> list[bytes]:
    """The runs of letters and digits, in lower case. A pattern for them would be far slower."""
    return (
        _WIDE_MARK.sub(" ", with_word_breaks(text.lower()))
        .encode()
        .translate(_MARKS_AS_SPACES)
        .split()
    )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
