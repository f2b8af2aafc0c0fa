"""Habits of punctuation, spacing, capitals and paragraphs, with every word reduced to its case."""

import re
import unicodedata
from functools import lru_cache
from typing import ClassVar

from pydantic import Field

from nld_dask.base.arrays import as_strings, interned, offsets_of
from nld_dask.base.scripts import MARKS
from nld_dask.features import phrasing
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.ngrams import VISIBLE_SPACE, TextNgrams
from nld_dask.features.sequences import Sequences

_LETTER, _CAPITAL = rf"(?:[^\W\d_]|[{MARKS}])", "[A-ZÀ-ÖØ-ÞΑ-ΩА-Я]"
_START, _END = rf"(?<!{_LETTER})", rf"(?!{_LETTER})"
_SHAPES = {
    "X": (rf"{_START}{_CAPITAL}+{_END}", "a word in capitals"),
    "C": (rf"{_START}(?!{_CAPITAL}+{_END}){_CAPITAL}{_LETTER}++", "a capitalised word"),
    "x": (rf"{_START}(?!{_CAPITAL}){_LETTER}++", "a lower-case word"),
    "9": (r"(?<!\d)\d++", "a number"),
    # The shape of a quotation mark tells of the keyboard or the edition, and not of the writer.
    '"': ('["“”„]', "a double quotation mark"),
    "'": ("['‘’]", "an apostrophe or single quotation mark"),
    "¶": (r"\s*\n\s*|$", "the end of a paragraph"),
    VISIBLE_SPACE: (r"\s+|$", "a space"),
}
"""Each symbol, with what it stands for as a pattern and in words. Any other stands for itself."""
_TOKEN = re.compile(rf"{_LETTER}+|\d+|\s+|.")


class PunctuationNgrams(TextNgrams):
    """Marks and spaces as typed within a sentence: `x␣,x` is a comma after its space."""

    separator: ClassVar[str] = ""

    longest: int = Field(default=4, ge=1, le=10, description="The most symbols in an n-gram.")

    @property
    def topic_blind(self) -> bool:
        return True

    @property
    def needs_function_words(self) -> bool:
        return False

    def sequences(self, documents: ParsedDocuments) -> Sequences:
        sentences = [_TOKEN.findall(text) for text in documents.texts]
        symbols, tokens = interned(
            as_strings([token for sentence in sentences for token in sentence])
        )
        bounds = offsets_of([len(sentence) for sentence in sentences])
        return Sequences(symbols, list(map(_shape, tokens.to_pylist())), bounds, documents.starts)

    def pattern(self, name: str) -> str:
        return "".join(
            f"(?:{_SHAPES[sign][0]})" if sign in _SHAPES else re.escape(sign) for sign in name
        )

    def describe(self, name: str) -> str:
        return ", then ".join(
            _SHAPES[sign][1] if sign in _SHAPES else _named(sign) for sign in name
        )


@lru_cache(maxsize=100_000)
def _shape(token: str) -> str:
    return next(
        (sign for sign, (pattern, _) in _SHAPES.items() if re.fullmatch(pattern, token)), token
    )


def _named(mark: str) -> str:
    return phrasing.MARKS.get(mark) or f"“{mark}” ({unicodedata.name(mark, 'symbol').lower()})"
