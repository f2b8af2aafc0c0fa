"""What the network sees of a sentence: word pieces, and each word's shape and ending."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

SHAPES = 12
ENDINGS = 2048
MAX_PIECES = 4
"""A word of more pieces is read by its first two and last two."""
MAX_WORDS = 120
"""The longest sentence that is read in one go. Its pieces fit the encoder's 512 positions."""

_MAX_LETTERS = 40
_RUNS = re.compile(r"[^\W_]+|\S")
_SPELLINGS = {
    "-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}",
    "``": '"', "''": '"', "--": "—", "---": "—", "–": "—", "n't": "not", "'t": "it",
}  # fmt: skip
_SPELLING = re.compile(r"-[lr][rsc]b-|``|''|^-{2,3}$|^–$|^n?'t$")
_PLAIN_QUOTES = str.maketrans("“”„«»‘’`", '"""""\'\'\'')
_BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_MARKS = {"...", "…"}


class Word(NamedTuple):
    pieces: tuple[int, ...]
    shape: int
    ending: int


class Encoded(NamedTuple):
    """A sentence between its two boundary marks, which count as words."""

    pieces: list[int]
    shapes: list[int]
    """For each piece."""
    firsts: list[int]
    """For each word, its first piece."""
    lasts: list[int]
    endings: list[int]


class WordPieces:
    """The word pieces of an uncased BERT encoder."""

    def __init__(self, pieces: Sequence[str]) -> None:
        self.pieces = pieces
        self._ids = {piece: index for index, piece in enumerate(pieces)}
        self.unknown = self._ids["[UNK]"]
        self._opening = Word((self._ids["[CLS]"],), 0, 0)
        self._closing = Word((self._ids["[SEP]"],), 0, 0)
        self.word = lru_cache(maxsize=1 << 16)(self._word)

    def encode(self, tokens: Sequence[str]) -> Encoded:
        words = [self._opening, *map(self.word, tokens), self._closing]
        for place, (token, following) in enumerate(pairwise(tokens), 1):
            if following in ("n't", "N'T", "n’t") and token.lower() in _BEFORE_NOT:
                words[place] = self.word(_BEFORE_NOT[token.lower()])
        encoded = Encoded([], [], [], [], [word.ending for word in words])
        for pieces, shape, _ in words:
            encoded.firsts.append(len(encoded.pieces))
            encoded.pieces.extend(pieces)
            encoded.shapes.extend([shape] * len(pieces))
            encoded.lasts.append(len(encoded.pieces) - 1)
        return encoded

    def _word(self, token: str) -> Word:
        if len(token) > _MAX_LETTERS:
            token = token[: _MAX_LETTERS // 2] + token[-_MAX_LETTERS // 2 :]
        text = _plain(token)
        runs = ["…"] if text in _MARKS else _RUNS.findall(text)
        pieces = [piece for run in runs for piece in self._split(run)] or [self.unknown]
        if len(pieces) > MAX_PIECES:
            del pieces[MAX_PIECES // 2 : -MAX_PIECES // 2]
        ending = zlib.crc32(text[-3:].encode(errors="replace")) % ENDINGS
        return Word(tuple(pieces), _shape(token, text), ending)

    def _split(self, run: str) -> list[int]:
        """Split a word into pieces, taking the longest that fits each time."""
        pieces, prefix = [], ""
        while run:
            for size in range(len(run), 0, -1):
                if prefix + run[:size] in self._ids:
                    break
            else:
                return [self.unknown]
            pieces.append(self._ids[prefix + run[:size]])
            run, prefix = run[size:], "##"
        return pieces


def _plain(token: str) -> str:
    """A token in lower case, with no accents, one kind of quote and no marks of italics."""
    text = token.lower().replace("’", "'")
    text = _SPELLING.sub(lambda match: _SPELLINGS[match[0]], text).translate(_PLAIN_QUOTES)
    if not text.isascii():
        letters = unicodedata.normalize("NFD", text)
        text = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    return text.strip("_") or text


def _shape(token: str, plain: str) -> int:
    if any(letter.isdigit() for letter in plain):
        return 2 if any(letter.isalpha() for letter in plain) else 3
    if not any(letter.isalpha() for letter in plain):
        return 1
    token = token.lstrip("_")
    if "'" in token[:2] or "’" in token[:2]:
        return 4
    if token.isupper():
        return 5 if len(token) == 1 else 6
    if "-" in token:
        return 7 if token[0].isupper() else 8
    return 9 if token[0].isupper() else 10 if token.islower() else 11
