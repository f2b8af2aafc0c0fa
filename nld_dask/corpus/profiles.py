"""A small row for each document, from which a corpus is reviewed without its text."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from nld_dask.base.arrays import table_of
from nld_dask.base.scripts import MARKS, count_words, with_word_breaks
from nld_dask.corpus.units import signature
from nld_dask.reading.records import FIELDS, FURTHER, REMOVED, Document, ParsedSentence
from nld_dask.syntax.needs import TreeKind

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
        ("english", pa.float64()),  # The share of words that are in `_ENGLISH`.
        ("garbled", pa.bool_()),
        ("named", pa.bool_()),
        ("clues", pa.large_list(pa.large_string())),
        ("further", FURTHER),
        ("removed", REMOVED),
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
    words = words_in(document.text)
    content = [document.text, *(f"{n}\0{text}\0{tree}" for n, text, tree in document.trees or ())]
    return (
        document.id,
        *(getattr(document, name) for name in FIELDS),
        document.source,
        document.line,
        count_words(document.text),
        None if document.trees is None else len(document.trees),
        None if document.trees is None else _kind_of(document.trees),
        document.parser,
        _digest("\0".join(content).encode()),
        _digest(b" ".join(words)),
        signature(words),
        sum(map(_ENGLISH.__contains__, words)) / max(len(words), 1),
        not document.text.isascii() and _GARBLED.search(document.text) is not None,
        document.named,
        document.clues,
        document.further,
        document.removed,
    )


def _kind_of(sentences: Sequence[ParsedSentence]) -> TreeKind:
    if sentences and "(root (" in sentences[0].tree:
        return "dependencies"
    return "penn" if any("(S " in it.tree and "(VP " in it.tree for it in sentences) else "phrases"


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
