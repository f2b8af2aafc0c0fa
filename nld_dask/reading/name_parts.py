"""The parts of a document's id that may name its writer."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from nld_dask.reading.writer_names import NUMBER_WORDS, WRITER_WORDS, atoms, word_set

# These take the number after them, as in `task 2`, which then names no writer.
_COUNTED = word_set(
    """task prompt topic question draft version rev revision v week day term semester session
    round wave time year level part pt chapter ch chap vol volume section page piece chunk sample
    batch shard exam test assignment homework hw train training dev val eval act scene"""
)
_OCCASIONS = _COUNTED | word_set(
    """pre post pretest posttest delayed final first second third revised original corrected copy
    spring summer autumn fall winter essay text doc document file script composition answer story"""
)
TITLE_WORDS = word_set("the a an of and in on to for at my our why how what is")
_NO_NAME = (
    _OCCASIONS | TITLE_WORDS | NUMBER_WORDS | WRITER_WORDS | word_set("essays texts data set")
)

_WORD = r"[A-Z]*[^\W\d_A-Z]++|[A-Z]++"
_TOKEN = re.compile(rf"({_WORD})|\d+")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)(?:0\d|1[0-2])\1[0-3]\d|\d\d?([-.])\d\d?\2(?:19|20)\d\d)(?!\d)"
)
_RANDOM = (
    r"[\da-f]{8}(?:-[\da-f]{4,12}){4}|(?=[\da-f]*\d[a-f]+\d)[\da-f]{6,}"
    r"|(?=[^\W_]*\d)(?![^\W_]*[a-z]{4})[^\W_]{12,}"
)
_RANDOM_CODE = re.compile(rf"(?<![^\W_])(?:{_RANDOM})(?![^\W_])")
_COUNTER = re.compile(r"(?<!\d)\d\d?\W*\Z")
_LONGEST_COUNTER = 2


class Place(NamedTuple):
    """Where a part stands in an id, such as the second number of its stem."""

    kind: Literal["number", "code", "stem", "folder", "word", "column"]
    """A `code` is a random one, and the `stem` is taken without any counter at its end."""
    position: int | str = 0
    """From 0, or -1 for the last of its kind. A column has its header."""

    @property
    def option(self) -> str:
        """What to type, to take the writers from this place."""
        if self.kind == "column":
            return f'--group-column "{self.position}"'
        in_stem, count = "^(?:.*/)?", self.position
        patterns = {
            ("number", False): rf"{in_stem}(?:\D*\d++){{{count}}}\D*(?P<group>\d+)",
            ("number", True): r"(?P<group>\d+)\D*$",
            (
                "word",
                False,
            ): rf"{in_stem}(?:[\W\d_]*(?:{_WORD})){{{count}}}[\W\d_]*(?P<group>{_WORD})",
            ("word", True): rf"(?P<group>{_WORD})[\W\d_]*$",
            ("stem", False): rf"{in_stem}(?P<group>.+?)(?:(?<!\d)\d\d?\W*)?$",
            ("folder", False): r"(?P<group>[^/]+)/[^/]*$",
            ("code", False): rf"(?<![^\W_])(?P<group>{_RANDOM})(?![^\W_])",
        }
        return f'--pattern "{patterns[self.kind, count == -1]}"'


class Part(NamedTuple):
    place: Place
    name: str
    is_marked: bool = False
    """Whether a word such as `student` comes before it."""


def names_an_occasion(name: str) -> bool:
    """Whether a folder's name is only a task, a draft or a sitting."""
    words = [atom for atom in atoms(name) if not atom.isdecimal()]
    return bool(words) and _OCCASIONS.issuperset(words)


def parts_of(document: str, label: str | None) -> Iterator[Part]:
    """An id's parts, less the label, dates and occasions."""
    *folders, stem = unicodedata.normalize("NFKC", document).split("/")
    known = _no_names(label)
    # Each number of a date keeps its position, as it does for the pattern that is printed.
    stem = _DATE.sub(lambda date: re.sub(r"\d+", "task0", date[0]), stem)
    if code := _RANDOM_CODE.search(stem):
        yield Part(Place("code"), code[0])
        stem = stem.replace(code[0], "")
    yield from _words_and_numbers(stem, known)
    wholes = [(Place("stem"), _COUNTER.sub("", stem))] + [
        (Place("folder"), name) for name in folders[-1:]
    ]
    for place, whole in wholes:
        kept = [atom for atom in atoms(whole) if atom not in known]
        if (
            len("".join(kept)) > 1
            and not names_an_occasion(whole)
            and atoms(whole) != atoms(label or "")
        ):
            yield Part(place, " ".join(kept))


@lru_cache(maxsize=1024)
def _no_names(label: str | None) -> frozenset[str]:
    return _NO_NAME.union(atoms(" ".join(re.findall(_WORD, label or ""))))


def _words_and_numbers(stem: str, known: frozenset[str]) -> Iterator[Part]:
    found: dict[Literal["number", "word"], list[tuple[str, bool]]] = {"number": [], "word": []}
    before = ""
    for token in _TOKEN.finditer(stem):
        name, is_marked = token[0], before.lower() in WRITER_WORDS
        if token[1]:
            # In `FRUB1001` the letters belong to the number, and in `Anna2` they are a name.
            is_prefix = name.isupper() and re.match(r"\d{3}", stem[token.end() :])
            is_long = len(name) > 1 or stem.startswith(("'", "’"), token.end())
            is_name = (is_marked or is_long) and not (is_prefix or known.issuperset(atoms(name)))
            found["word"].append((name if is_name else "", is_marked and len(name) == 1))
            before = before if name.lower() in NUMBER_WORDS else name
            continue
        is_counted = before.lower() in _COUNTED and len(name) <= _LONGEST_COUNTER
        has_prefix = len(before) > 1 and before.isupper() and len(name) > _LONGEST_COUNTER
        found["number"].append(("" if is_counted else before * has_prefix + name, is_marked))
        before = ""
    for kind, tokens in found.items():
        for position, (name, is_marked) in [
            *enumerate(tokens),
            *((-1, last) for last in tokens[1:][-1:]),
        ]:
            if name:
                yield Part(Place(kind, position), name, is_marked)
