"""Writers' names: the ways in which one is typed, and the keys that they share."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from nld_dask.reading.typography import value_key


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WRITER_WORDS = word_set(
    """student learner writer participant pupil candidate speaker respondent informant examinee
    subject user author person"""
)
NUMBER_WORDS = word_set("id no nr num number code ref identifier")

_ATOM = re.compile(r"[^\W\d_]+|\d+")
_AS_SPREADSHEETS_SHOW = re.compile(r"\d{1,3}(?:[,. ]\d{3})+|\d+(?=[.,]0+\Z)")
# Letters that Unicode does not take apart into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'’‘`´ʼʻ′", "")
)
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


@lru_cache(maxsize=4096)
def atoms(name: str) -> tuple[str, ...]:
    """The runs of letters and of digits, without case, accents, apostrophes or leading zeros."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    if not letters.isascii():
        letters = "".join(letter for letter in letters if not _is_ornament(letter))
    return tuple(map(_plain_number, _ATOM.findall(letters)))


def _is_ornament(character: str) -> bool:
    return "\u0300" <= character <= "\u036f" or unicodedata.category(character) == "Cf"


def _plain_number(atom: str) -> str:
    if not atom.isdecimal():
        return atom
    digits = atom if atom.isascii() else "".join(str(int(digit)) for digit in atom)
    return digits.lstrip("0") or "0"


def without_label(words: tuple[str, ...], label: str | None) -> tuple[str, ...]:
    """`Chinese_S01` and `Chinese/S01` name the writer `S01` of that label."""
    prefix = atoms(label or "")
    return (
        words[len(prefix) :]
        if prefix and words[: len(prefix)] == prefix and words != prefix
        else words
    )


def _joined(words: tuple[str, ...]) -> str:
    """`S-01` is `S01`, but `1-11` is not `11-1`."""
    return "".join(f"{word} " if word.isdecimal() else word for word in words).strip()


def writer_key(name: str) -> str:
    """A name's main key. A name of nothing but punctuation is its own key."""
    return _joined(atoms(name)) or name.strip()


def writer_keys(name: str, label: str | None = None) -> set[str]:
    """Two names are one writer's if they share a key. A label before the name is dropped."""
    forms = {name}
    if not name.isascii():
        forms.add(unicodedata.normalize("NFC", name).casefold().translate(_DIGRAPHS))
    if (number := _AS_SPREADSHEETS_SHOW.match(name)) and not name[number.end() :].strip(".,0"):
        forms.add(re.sub(r"\D", "", number[0]))
    keys = set()
    for form in forms:
        words = without_label(atoms(form), label)
        keys.add(_joined(words) or name)
        if len(words) > 1 and all(map(str.isalpha, words)):  # "Li, Anna" is "Anna Li".
            keys.add("".join(sorted(words)))
        elif rest := tuple(word for word in words if word not in WRITER_WORDS | NUMBER_WORDS):
            keys.add(_joined(rest))
    return keys


def code_number(key: str) -> str | None:
    """The number of a code such as `s18`, which another file may give alone."""
    numbers = re.findall(r"\d+", key)
    return numbers[0] if len(numbers) == 1 else None


def label_words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", value_key(label))


def namesakes_of(labels: Iterable[str], others: Iterable[str]) -> set[str]:
    """Those of the others that may name one of the labels, as `Lytton` does `Bulwer-Lytton`."""
    known = [set(label_words(label)) or {label} for label in labels]
    words = {other: set(label_words(other)) or {other} for other in others}
    return {
        other
        for other, parts in words.items()
        if any(parts <= name or name <= parts for name in known)
    }
