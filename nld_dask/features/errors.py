"""The family of learners' errors, as the corrections that come with a corpus show them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from nld_dask.base.arrays import offsets_of
from nld_dask.base.errors import NldError
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.family import Counts, Family
from nld_dask.features.matches import Matches, Span
from nld_dask.features.sequences import Sequences, count_ngrams
from nld_dask.parser import tokenise
from nld_dask.syntax.measures.edits import (
    KINDS,
    Edit,
    carried_over,
    edits_between,
    ending_of,
    kind_of,
    stem_of,
)
from nld_dask.syntax.needs import CORRECTIONS, Needs
from nld_dask.syntax.trees import MASK, NO_WORD, unescape_token
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.transforms import masked_word

_START, _END = "<s>", "</s>"
_DONE = {
    "MISSING": "is missing",
    "UNNECESSARY": "is unnecessary",
    "MOVED": "is misplaced",
    "MISSPELT": "is misspelt",
    "SMALL": "lacks its capital",
    "CAPITAL": "has a wrong capital",
}
_SYMBOLS = {
    _START: "the start of the sentence",
    _END: "the end of the sentence",
    "#": "the edge of the word",
    "∅": "no letter",
    "WORD": "some content word",
    "BASE": "its plain form",
    "IRREGULAR": "an irregular form",
}


class LearnerError(NamedTuple):
    sentence: int
    edit: Edit
    """Its place is among the words of the sentence's tree."""
    kind: str
    tags: Sequence[str]
    """Those of the sentence's words, followed by its end and its start."""


def errors_in(documents: ParsedDocuments) -> Iterator[LearnerError]:
    """Every edit of every sentence, in order."""
    forest = documents.forest
    # A text that nobody corrected would pass for one with no errors.
    if len(documents.corrected) < len(forest) or None in documents.corrected:
        raise NldError(f"the family 'errors' needs {CORRECTIONS}")
    is_leaf = forest.word != NO_WORD
    bounds = forest.word_offsets()[forest.starts].tolist()
    all_tags = [forest.labels[label] for label in forest.label[is_leaf].tolist()]
    pairs = zip(documents.texts, documents.corrected, forest.tokens(), strict=True)
    for sentence, (text, corrected, words) in enumerate(pairs):
        if corrected is None or text.split() == corrected.split():
            continue
        written = tokenise(text)
        edits = edits_between(written, tokenise(corrected))
        # A tree from another parser may have other tokens.
        places = carried_over([edit.at for edit in edits], written, [*map(unescape_token, words)])
        tags = [*all_tags[bounds[sentence] : bounds[sentence + 1]], _END, _START]
        for edit, at in zip(edits, places, strict=True):
            placed = edit._replace(at=at)
            yield LearnerError(sentence, placed, kind_of(placed, tags), tags)


class LearnerErrors(Family):
    """Each edit by its kind and by what was done, alone and with the tag on either side.

    `I bought car` gives `ARTICLE`, `ARTICLE: MISSING`, `MISSING a`, `MISSING a BEFORE NN`, etc.
    A content word appears only as its tag or its ending.
    """

    needs: ClassVar[Needs] = Needs("penn", english=True, corrected=True)

    def count(self, documents: ParsedDocuments) -> Counts:
        sizes = np.zeros(len(documents.forest), np.int64)
        numbers: dict[str, int] = {}
        symbols = []
        for error in errors_in(documents):
            names = _features_of(error, documents.function_words)
            symbols += [numbers.setdefault(name, len(numbers)) for name in names]
            sizes[error.sentence] += len(names)
        each = Sequences(
            np.array(symbols, np.int32), [*numbers], offsets_of(sizes), documents.starts
        )
        return count_ngrams(each, 1, 1, "")

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _ErrorMatches(documents, names)

    def describe(self, name: str) -> str:
        done, *context = re.split(" (AFTER|BEFORE) ", name)
        where = f", {context[0].lower()} {_in_words(context[1])}" if context else ""
        if operation := re.fullmatch(r"([A-Z ]+): ([A-Z]+)", done):
            kind, how = operation[1].lower(), operation[2].lower()
            return f"an error of {kind} in which a word is {how}{where}"
        if " FOR " in done:
            old, _, new = done.removeprefix("LETTER ").partition(" FOR ")
            return f"{_in_words(old)} that was corrected to {_in_words(new)}{where}"
        how, _, word = done.partition(" ")
        if how in _DONE:
            return f"{_in_words(word)} that {_DONE[how]}{where}"
        return f"an error of {name.lower()}"

    def feature_named(self, typed: str) -> str:
        name = super().feature_named(typed)
        return name.upper() if name.lower() in KINDS else name


def _in_words(symbol: str) -> str:
    if symbol.startswith("-") and symbol[1:].isalpha():
        return f"its form in {symbol.lower()}"
    return _SYMBOLS.get(symbol) or (
        MEANINGS.get(symbol, symbol) if symbol.isupper() else f"'{symbol}'"
    )


def _features_of(error: LearnerError, kept: frozenset[str]) -> list[str]:
    (at, written, corrected), tags = error.edit, error.tags
    old, new = (masked_word(word, kept) if word else "" for word in (written, corrected))
    old = tags[at] if old == MASK else old
    if new == MASK:
        is_form = written and stem_of(written) == stem_of(corrected)
        new = ending_of(corrected) if is_form else "WORD"
    if error.kind == "word order":
        done = f"MOVED {old}"
    elif error.kind == "spelling":
        done = f"MISSPELT {old}"
    elif error.kind == "capitals":
        done = f"{'SMALL' if written.islower() else 'CAPITAL'} {old}"
    else:
        done = (
            f"{old} FOR {new}" if old and new else f"UNNECESSARY {old}" if old else f"MISSING {new}"
        )
    kind, following = error.kind.upper(), tags[min(at + bool(written), len(tags) - 2)]
    operation = "WRONG" if old and new else "UNNECESSARY" if old else "MISSING"
    placed = [(name, tags[at - 1], following) for name in (f"{kind}: {operation}", done)]
    if error.kind == "spelling":
        placed += _slips(written.lower(), corrected.lower())
    contexts = (
        (name, f"{name} AFTER {left}", f"{name} BEFORE {right}") for name, left, right in placed
    )
    return [kind, *chain.from_iterable(contexts)]


def _slips(written: str, corrected: str) -> Iterator[tuple[str, str, str]]:
    """Each wrong letter, with the letters on either side. Three letters cannot name the word."""
    padded = f"#{corrected}#"
    for edit in Levenshtein.editops(corrected, written):
        how, meant, typed = edit.tag, edit.src_pos, edit.dest_pos
        old = "∅" if how == "delete" else written[typed]
        new = "∅" if how == "insert" else corrected[meant]
        yield f"LETTER {old} FOR {new}", padded[meant], padded[meant + 1 + (how != "insert")]


class _ErrorMatches(Matches):
    """The learner's word or, for a missing word, its neighbour."""

    def __init__(self, documents: ParsedDocuments, names: Sequence[str]) -> None:
        super().__init__(documents)
        wanted = {name: at for at, name in enumerate(names)}
        found = [
            (error.sentence, wanted[name], min(error.edit.at, len(error.tags) - 3))
            for error in errors_in(documents)
            for name in _features_of(error, documents.function_words)
            if name in wanted
        ]
        self.sentence, self.feature, self._at = np.array(found, np.int64).reshape(-1, 3).T

    def spans(self, match: int) -> list[Span]:
        return [Span(int(self._at[match]), int(self._at[match]) + 1, "slot")]
