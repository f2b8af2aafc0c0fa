"""Which part of a file's path, or of a row's id, names the writer."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import median_low
from typing import Literal, NamedTuple

from nld_dask.reading.writer_names import NUMBER_WORDS, WRITER_WORDS, atoms, code_number, word_set

# These take the number after them, as in `task 2`, which then names no writer.
_COUNTED = word_set(
    """task prompt topic question draft version rev revision v week day term semester session
    round wave time year level part pt chapter ch chap vol volume section page piece chunk sample
    batch shard exam test assignment homework hw train training dev val eval"""
)
_OCCASIONS = _COUNTED | word_set(
    """pre post pretest posttest delayed final first second third revised original corrected copy
    spring summer autumn fall winter"""
)
_TEXT_WORDS = word_set("essay text doc document file script composition answer story")
_FILLERS = NUMBER_WORDS | word_set(
    "the of and in on to for at my our why how what is essays texts data set unnamed"
)
_PARTICLES = word_set("o d mc mac de van von al el")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)(?:0\d|1[0-2])\1[0-3]\d|\d\d?([-.])\d\d?\2(?:19|20)\d\d)(?!\d)"
)
_CAMEL = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z][a-z])")
_TOKEN = re.compile(
    r"(?P<digest>(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4,12}){4}"
    r"|(?=[\da-f]*\d[a-f]+\d)[\da-f]{6,})(?![^\W_]))"
    r"|(?P<word>[^\W\d_]+(?:['’‘`´ʼ][^\W\d_]+)*)?(?P<digits>\d+)?"
)
_LONGEST_COUNTER = 2
Mark = Literal["", "writer", "text"]


class Slot(NamedTuple):
    """Where a part stands in a name, such as the second number of the stem."""

    in_stem: bool
    is_number: bool
    ordinal: int
    mark: Mark
    """Whether the word before it, such as `student` or `essay`, marks it as a writer or a text."""


class NamePart(NamedTuple):
    slot: Slot
    key: str
    text: str
    """The part as it was typed."""


class _Token(NamedTuple):
    word: str
    digits: str
    """The digits that follow the word directly, or that stand alone."""
    key: str


def names_an_occasion(name: str) -> bool:
    """Whether a folder's name is only a task, a draft or a sitting."""
    words = [atom for atom in atoms(name) if not atom.isdecimal()]
    return bool(words) and all(word in _OCCASIONS or word in _TEXT_WORDS for word in words)


def parts_of(name: str, label: str | None) -> list[NamePart]:
    """The parts of the folders and then of the stem, less the label, dates and occasions."""
    folders, _, stem = name.rpartition("/")
    return [*_parts(folders, label, False), *_parts(stem, label, True)]


@lru_cache(maxsize=256)
def _parts(name: str, label: str | None, in_stem: bool) -> tuple[NamePart, ...]:
    ordinals: Counter[tuple[bool, Mark]] = Counter()
    parts = []
    for is_number, mark, key, text in _marked(_tokens(name, label)):
        parts.append(NamePart(Slot(in_stem, is_number, ordinals[is_number, mark], mark), key, text))
        ordinals[is_number, mark] += 1
    return tuple(parts)


def _tokens(name: str, label: str | None) -> list[_Token]:
    name = _CAMEL.sub(" ", _DATE.sub(" ", unicodedata.normalize("NFKC", name)))
    unseen = list(atoms(_CAMEL.sub(" ", label or "")))
    tokens: list[_Token] = []
    for digest, word, digits in _TOKEN.findall(name):
        key = digest or "".join(atoms(word))
        if key in unseen:
            unseen.remove(key)
            word = key = ""
        if tokens and key and not digits and _is_particle(tokens[-1]):
            last = tokens.pop()
            word, key = f"{last.word} {word}", last.key + key
        if key or digits:
            tokens.append(_Token(digest or word, digits, key))
    return tokens


def _is_particle(token: _Token) -> bool:
    return token.key in _PARTICLES and not token.digits


def _marked(tokens: list[_Token]) -> Iterator[tuple[bool, Mark, str, str]]:
    """Whether each part is a number; its mark; its key; and its text."""
    before = ""
    for at, (word, digits, key) in enumerate(tokens):
        is_known = any(key in words for words in (_OCCASIONS, _TEXT_WORDS, WRITER_WORDS, _FILLERS))
        # Letters before a long number are its prefix, but `Anna2` is Anna's second text.
        is_code = digits and not is_known and (len(key) < 2 or len(digits) > _LONGEST_COUNTER)
        if key and not is_known and not is_code:
            yield False, "writer" if before in WRITER_WORDS and len(key) == 1 else "", key, word
        if key and key not in _FILLERS:
            before = key
        if not digits:
            continue
        number, mark = atoms(digits)[0], _mark(before, tokens, at)
        if not (before in _COUNTED and len(digits) <= _LONGEST_COUNTER):
            # A single letter may be the task, as in `A018` and `B018`, so it is not in the key.
            prefix = key if is_code and len(key) > 1 else ""
            yield True, mark, prefix + number, word + digits if is_code else digits
        before = ""


def _mark(before: str, tokens: list[_Token], at: int) -> Mark:
    """`essay_18` numbers a text, but in `essay_18_1` the 18 may be the writer."""
    if before in WRITER_WORDS:
        return "writer"
    is_last = not any(token.digits for token in tokens[at + 1 :])
    return "text" if before in _TEXT_WORDS and (is_last or tokens[at].key) else ""


_ENOUGH_VALUES = 5
"""Grouping by a part with this many values in a label costs little, even if it is no writer."""
_CHANCE_REPEATS = 0.3
"""A part that repeats under this share of the most repeated one does so by chance."""
_SPARSE = 3
_YEAR = re.compile(r"199\d|20[0-3]\d")


class Guess(NamedTuple):
    names: list[str]
    """The writer's name, and then any longer form of it."""
    is_local: bool
    """Whether the same name under another label is someone else's."""
    is_plain: bool
    """Whether the names show it to be the writer, and not just the likeliest part."""
    is_doubtful: bool


class _Usage(NamedTuple):
    """How the names of one shape use a slot."""

    slot: Slot
    values: int
    """The number of distinct values in the median document's label."""
    repeats: float
    """The share of documents that have another of their label with the same value."""
    keeps_to_labels: bool
    is_year: bool
    is_sparse: bool
    """Whether the numbers are spread as those of a register are, and not counted from 1."""
    digits: int
    """The fewest digits that any of its values has."""


def guess_writers(names: Mapping[int, str], labels: Sequence[str | None]) -> dict[int, Guess]:
    """A guess for each row whose name has a part that may be the writer.

    A writer has one label, so a part that repeats but keeps to one label is taken first. A task, a
    topic or a counter recurs under every label. So do writers who are numbered anew in each label,
    and they are told from a counter by being the more numerous.
    """
    parts = {row: parts_of(name, labels[row]) for row, name in names.items()}
    seen: dict[tuple[Slot, str], Counter[str | None]] = defaultdict(Counter)
    shapes = defaultdict(list)
    for row, own in parts.items():
        for part in own:
            seen[part.slot, part.key][labels[row]] += 1
        # Titles differ in length, so only a stem's numbers and its first word make its shape.
        slots = (part.slot for part in own if part.slot.in_stem)
        shapes[tuple(it for it in slots if it.is_number or not it.ordinal)].append(row)
    has_labels = len({labels[row] for row in names} - {None}) > 1
    sizes = Counter((slot, label) for (slot, _), own in seen.items() for label in own)
    changing = {slot for (slot, _), size in sizes.items() if size > 1}
    guesses = {}
    for rows in shapes.values():
        found = defaultdict(list)
        for row in rows:
            for part in parts[row]:
                found[part.slot].append((part, labels[row]))
        usages = [_usage(cases, seen, has_labels) for cases in found.values()]
        usages.sort(key=lambda usage: usage.slot.in_stem)
        if choice := _choose(usages, changing):
            usage, is_plain, is_doubtful = choice
            for row in rows:
                if forms := _forms(parts[row], usage.slot):
                    guesses[row] = Guess(forms, not usage.is_sparse, is_plain, is_doubtful)
    return guesses


def _usage(
    cases: Sequence[tuple[NamePart, str | None]],
    seen: Mapping[tuple[Slot, str], Counter[str | None]],
    has_labels: bool,
) -> _Usage:
    slot = cases[0][0].slot
    keys_of = defaultdict(list)
    for part, label in cases:
        keys_of[label].append(part.key)
    values = {label: len(set(some)) for label, some in keys_of.items()}
    keys = {part.key for part, _ in cases}
    own = {key for key in keys if len(seen[slot, key].keys() - {None}) < 2}
    shares = [sum(key in own for key in some) / len(some) for some in keys_of.values()]
    numbers = [int(it) for key in keys if slot.is_number and (it := (code_number(key) or "")[-18:])]
    return _Usage(
        slot,
        median_low(values[label] for _, label in cases),
        sum(seen[slot, part.key][label] > 1 for part, label in cases) / len(cases),
        has_labels and median_low(shares) >= 0.5,
        all(map(_YEAR.fullmatch, keys)),
        len(keys) >= _ENOUGH_VALUES
        and max(numbers, default=0) - min(numbers, default=0) > _SPARSE * len(numbers),
        min(sum(map(str.isdecimal, part.text)) for part, _ in cases),
    )


def _choose(usages: Sequence[_Usage], changing: set[Slot]) -> tuple[_Usage, bool, bool] | None:
    """The writer's slot; whether that is plain; and whether another slot is as likely.

    The `changing` slots have several values in some label, over the names of all shapes.
    """
    if marked := [it for it in usages if it.slot.mark == "writer"]:
        return marked[0], True, False
    # A part with one value in each label is only the label again.
    varied = [it for it in usages if it.values > 1]
    kept = [it for it in varied if it.keeps_to_labels and it.repeats]
    most = max((it.repeats for it in varied), default=0)
    unmarked = [it for it in kept if not it.slot.mark]
    if common := [it for it in unmarked if it.repeats >= _CHANCE_REPEATS * most]:
        return next((it for it in common if it.values >= _ENOUGH_VALUES), common[0]), True, False
    rest = [it for it in varied if it.slot.in_stem and not it.slot.mark]
    rest = [it for it in rest if not it.is_year] or rest
    if not rest:
        # Too few names have this shape to show anything, so the other names must.
        lone = [it for it in usages if it.slot.in_stem and not it.slot.mark and it.slot in changing]
        return (choices[0], False, False) if (choices := kept or lone * (not varied)) else None
    finest = max(rest, key=lambda it: it.values)
    rivals = [it for it in rest[: rest.index(finest)] if it.slot.is_number and it.repeats]
    if rivals and (rivals[0].digits > max(finest.digits, 1) or not finest.repeats):
        # `S01_1` to `S01_9` pads the writer's number, and `S1_0457` ends in a serial number.
        is_writer = finest.repeats or rivals[0].values >= _ENOUGH_VALUES
        return rivals[0] if is_writer else finest, False, False
    if not finest.repeats and kept:
        return kept[0], False, False
    return finest, False, bool(rivals) and not finest.keeps_to_labels and not finest.is_sparse


def _forms(parts: Sequence[NamePart], slot: Slot) -> list[str]:
    """The part in a slot, and all the words together, since one may be only half of a name."""
    forms = [part.key if slot.is_number else part.text for part in parts if part.slot == slot]
    words = [it.text for it in parts if not it.slot.is_number and it.slot.in_stem == slot.in_stem]
    return [*forms, " ".join(words)] if forms and not slot.is_number and len(words) > 1 else forms
