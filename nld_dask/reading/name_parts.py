"""The parts of a document's id that may name its writer."""

import re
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
# In `FRUB1001` the letters belong to the number, and in `Anna2` they are a name.
_TOKEN = re.compile(rf"(?P<code>[A-Z]{{2,}}\d{{3,}})|(?:[A-Z](?=\d{{3}}))?(?P<digits>\d+)|{_WORD}")
_MARKED = (
    rf"(?i)(?<![a-z])(?:{'|'.join(sorted(WRITER_WORDS))})[-_ .#]*"
    rf"(?:(?:{'|'.join(sorted(NUMBER_WORDS))})[-_ .]*)?([a-z]?\d+|(?<![a-z])[a-z](?![a-z]))"
)
YEAR = re.compile(r"1[5-9]\d\d|20[0-3]\d")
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
_STEM = "^(?:.*/)?"
_PATTERNS = {
    "number": _STEM + r"(?:\D*\d++){N}\D*(?P<group>\d+)",
    "last number": r"(?P<group>\d+)\D*$",
    "row": r"(?P<group>\d+)\D*$",
    "word": _STEM + rf"(?:[\W\d_]*(?:{_WORD})){{N}}[\W\d_]*(?P<group>{_WORD})",
    "last word": rf"(?P<group>{_WORD})[\W\d_]*$",
    "stem": _STEM + r"(?P<group>.+?)(?:(?<!\d)\d\d?\W*)?$",
    "folder": r"(?P<group>[^/]+)/[^/]*$",
    "code": rf"(?<![^\W_])(?P<group>{_RANDOM})(?![^\W_])",
}


class Place(NamedTuple):
    """Where a part stands in an id, such as the second number of its stem."""

    kind: Literal["number", "code", "row", "stem", "folder", "word", "column"]
    """A `code` is random, a `row` may only count a table's rows, and the `stem` has no counter."""
    position: int | str = 0
    """From 0, or -1 for the last of its kind. A column has its header."""

    @property
    def option(self) -> str:
        """What to type, to take the writers from this place."""
        if self.kind == "column":
            return f'--group-column "{self.position}"'
        pattern = _PATTERNS["last " * (self.position == -1) + self.kind]
        return f'--pattern "{pattern.replace("{N}", f"{{{self.position}}}")}"'


def marked_writer(document: str) -> str | None:
    """The number or letter after a word such as `student`."""
    found = re.search(_MARKED, document.rpartition("/")[2])
    return found[1] if found else None


def names_an_occasion(name: str) -> bool:
    """Whether a folder's name is only a task, a draft or a sitting."""
    words = [atom for atom in atoms(name) if not atom.isdecimal()]
    return bool(words) and _OCCASIONS.issuperset(words)


def parts_of(folder: str, stem: str, label: str | None) -> Iterator[tuple[Place, str]]:
    """An id's parts, less the label, dates and occasions."""
    known = _no_names(label)
    # Each number of a date keeps its position, as it does for the pattern that is printed.
    stem = _DATE.sub(lambda date: re.sub(r"\d+", "task0", date[0]), stem)
    if code := _RANDOM_CODE.search(stem):
        yield Place("code"), code[0]
        stem = stem.replace(code[0], "")
    yield from _words_and_numbers(stem, known)
    wholes = {Place("stem"): _COUNTER.sub("", stem), Place("folder"): folder.rpartition("/")[2]}
    for place, whole in wholes.items():
        kept = " ".join(atom for atom in atoms(whole) if atom not in known)
        if len(kept) > 1 and not names_an_occasion(whole) and atoms(whole) != atoms(label or ""):
            yield place, kept


@lru_cache(maxsize=1024)
def _no_names(label: str | None) -> frozenset[str]:
    return _NO_NAME.union(atoms(" ".join(re.findall(_WORD, label or ""))))


def _words_and_numbers(stem: str, known: frozenset[str]) -> Iterator[tuple[Place, str]]:
    """A token that is no name is left blank, so that the others keep their positions."""
    found: dict[Literal["number", "word"], list[str]] = {"number": [], "word": []}
    before = ""
    for token in _TOKEN.finditer(stem):
        number = token["code"] or token["digits"]
        if not token[0].isdecimal():
            is_long = len(token[0]) > 1 or stem.startswith(("'", "’"), token.end())
            is_name = is_long and not (number or known.issuperset(atoms(token[0])))
            found["word"].append(token[0] * is_name)
        if number:
            is_counted = before in _COUNTED and len(number) <= _LONGEST_COUNTER
            found["number"].append("" if is_counted else number)
        before = before if token[0].lower() in NUMBER_WORDS else token[0].lower()
    for kind, names in found.items():
        for position, name in [*enumerate(names), *((-1, last) for last in names[1:][-1:])]:
            if name:
                yield Place(kind, position), name
