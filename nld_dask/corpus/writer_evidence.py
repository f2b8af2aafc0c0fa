"""What ids and unused columns say about who wrote which texts, judged over the whole corpus.

A writer has one label. So a value that recurs within one label only may be a writer, whereas a task
or a topic recurs under every label. Numbers prove less, since writers may be numbered anew in each.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from nld_dask.corpus.findings import Columns
from nld_dask.reading.formats import TABLES, format_of
from nld_dask.reading.name_parts import TITLE_WORDS, Part, Place, parts_of
from nld_dask.reading.writer_columns import identifies, says_writer
from nld_dask.reading.writer_names import atoms, code_number, writer_keys

_MOSTLY, _MANY, _SOME = 0.8, 0.5, 0.3
_FEWEST_A_LABEL, _MOST_TEXTS_A_WRITER = 3, 30
_WORDS_OF_A_BOOK = 20_000
_YEAR = re.compile(r"1[5-9]\d\d|20[0-3]\d")
_COPY_NUMBER = re.compile(r"#\d+\Z")
_STATED = Place("column", "")

_Spot = tuple[Hashable, Place, bool]
"""A table and a place, and whether the value there is longer than one character."""
_Holders = dict[str, dict[str | None, dict[_Spot, set[str | int]]]]
"""The writers who have each value, by their label and where they have it."""


class Candidate(NamedTuple):
    """One place in the ids, or one column, of a table or of a corpus's files."""

    place: Place
    names: dict[int, str]
    """By row."""
    is_marked: bool
    twins: list[int]
    """The rows whose value another writer of their label has too, as things stand."""
    sole_twins: list[int]
    """Those of them whose value no other label has."""
    recurring: int
    """How many rows have a value that recurs under any label."""
    values: int

    @property
    def agreement(self) -> float:
        return len(self.sole_twins) / max(self.recurring, 1)


class Evidence:
    """The parts of the ids, and the cells, of the rows whose writers are not stated."""

    def __init__(self, columns: Columns, open_rows: Sequence[int]) -> None:
        self._columns, labels = columns, columns["label"]
        is_table = cache(lambda source: format_of(source).kind in TABLES)
        self._parts: dict[tuple[Hashable, Place], dict[int, Part]] = defaultdict(dict)
        stems = []
        for row in open_rows:
            name, source = _COPY_NUMBER.sub("", columns["id"][row]), columns["source"][row]
            if not columns["named"][row]:  # The numbers that we give to rows say nothing.
                name = name.rpartition("/")[0] + "/"
            stems.append(name.rpartition("/")[2])
            cells = [Part(Place("column", header), cell) for header, cell in columns["clues"][row]]
            for part in (*parts_of(name, labels[row]), *cells):
                is_apart = is_table(source) and part.place.kind != "folder"
                self._parts[(columns["held_out"][row], source * is_apart), part.place][row] = part
        for row in sorted(set(range(len(labels))).difference(open_rows)):
            self._parts[None, _STATED][row] = Part(_STATED, columns["group"][row] or "")
        self._has_labels = len(set(labels) - {None}) > 1
        self._has_titles = 5 * sum(not TITLE_WORDS.isdisjoint(atoms(stem)) for stem in stems) > len(
            stems
        )
        self._has_books = median(columns["words"]) > _WORDS_OF_A_BOOK
        folders = {columns["group"][row] for row in open_rows} - {None}
        self._has_years = bool(folders) and all(map(_YEAR.search, folders))
        self._key = cache(_loose_key)

    def candidates(self, groups: Sequence[str | None]) -> list[list[Candidate]]:
        """Each table's candidates, given the groups so far."""
        labels, holders = self._columns["label"], _Holders()
        for (table, place), parts in self._parts.items():
            for row, part in parts.items():
                of_label = holders.setdefault(self._key(part.name), {}).setdefault(labels[row], {})
                of_label.setdefault((table, place, len(part.name) > 1), set()).add(
                    groups[row] or row
                )
        of_table, varied = defaultdict(list), self._varied_places()
        for (table, place), parts in self._parts.items():
            keys = {row: self._key(part.name) for row, part in parts.items()}
            values = len(set(keys.values()))
            if place not in varied or (
                place.kind != "column" and all(map(_YEAR.fullmatch, keys.values()))
            ):
                continue
            names = {row: part.name for row, part in parts.items()}
            twins, shared = [], set()
            for row, key in keys.items():
                here, label = (table, place, len(names[row]) > 1), labels[row]
                holding = (
                    writers
                    for there, writers in holders[key][label].items()
                    if _may_match(here, there)
                )
                if any(
                    len(writers) > 1 or (groups[row] or row) not in writers for writers in holding
                ):
                    twins.append(row)
                others = (
                    spots for other, spots in holders[key].items() if other not in (None, label)
                )
                if any(_is_comparable(here, there) for spots in others for there in spots):
                    shared.add(row)
            sole_twins = [row for row in twins if row not in shared]
            is_marked = all(part.is_marked for part in parts.values())
            recurring = len(shared.union(twins))
            of_table[table].append(
                Candidate(place, names, is_marked, twins, sole_twins, recurring, values)
            )
        return list(of_table.values())

    def _varied_places(self) -> set[Place]:
        """A place with one value for each label is only the label again."""
        cases = {
            (place, self._columns["label"][row], self._key(part.name))
            for (_, place), parts in self._parts.items()
            for row, part in parts.items()
        }
        sizes = Counter((place, label) for place, label, _ in cases)
        is_open = (None, _STATED) in self._parts  # A lone value may be a stated writer.
        return {place for (place, _), size in sizes.items() if size > 1 or is_open} - {_STATED}

    def sure(self, tables: Sequence[Sequence[Candidate]]) -> list[Candidate]:
        """Each table's candidate that is beyond doubt. What holds for most rows holds for all."""
        votes: Counter[Place] = Counter()
        for candidate in chain(*tables):
            votes[candidate.place] += len(candidate.names) * (1 if self._is_sure(candidate) else -1)
        found = (
            [option for option in table if option.is_marked]
            or [option for option in table if votes[option.place] > 0]
            for table in tables
        )
        return [options[0] for options in found if options]

    def _is_sure(self, candidate: Candidate) -> bool:
        """Whether codes or whole names recur, each within one label."""
        labels = {self._columns["label"][row] for row in candidate.names}
        return (
            self._has_labels
            and not self._has_years
            and candidate.place.kind not in ("word", "column")
            and candidate.agreement >= _MOSTLY
            and len(candidate.twins) >= _SOME * len(candidate.names)
            and candidate.values >= _FEWEST_A_LABEL * len(labels)
            and not self._numbers_rows(candidate)
        )

    def suggested_rows(
        self, candidate: Candidate, others: Sequence[Candidate], groups: Sequence[str | None]
    ) -> list[int]:
        """The rows that a candidate suggests are not their writers' only texts."""
        kind, header = candidate.place.kind, str(candidate.place.position)
        keeps_to_labels = candidate.sole_twins * (candidate.agreement >= _MANY)
        if kind == "column":
            is_credible = self._has_labels or identifies(header)
            return candidate.twins if says_writer(header) else keeps_to_labels * is_credible
        if self._numbers_rows(candidate):
            return candidate.twins * (len(candidate.twins) >= _MOSTLY * candidate.recurring)
        is_by_chance = self._has_titles and len(keeps_to_labels) < _SOME * len(self._columns["id"])
        if kind == "word" and (self._has_books or is_by_chance):
            return []
        # Within a writer's folder, texts are often numbered from 1.
        ungrouped = [row for row in candidate.twins if self._has_years or not groups[row]]
        # Words under every label are topics, unless nothing else in the names could be the writer.
        has_serial = any(
            other.place.kind != "stem" and len(other.twins) < _MANY * len(other.names)
            for other in others
        )
        # Beside a serial number, one that most texts have is a batch's.
        commonest = max(Counter(candidate.names.values()).values())
        is_batch = commonest > max(_MOST_TEXTS_A_WRITER, _MANY * len(candidate.names))
        is_number = kind in ("number", "code") and not is_batch
        may_recur = is_number or not (has_serial or kind == "folder")
        return keeps_to_labels * self._has_labels or ungrouped * may_recur

    def _numbers_rows(self, candidate: Candidate) -> bool:
        """Whether a table's ids are plain numbers that count its rows."""
        rows = sorted(candidate.names, key=self._columns["line"].__getitem__)
        names = [self._columns["id"][row].rpartition("/")[2] for row in rows]
        is_table = format_of(self._columns["source"][rows[0]]).kind in TABLES
        if not (is_table and all(name.isdecimal() and len(name) < 10 for name in names)):
            return False
        steps = [later - earlier for earlier, later in pairwise(map(int, names))]
        return (
            candidate.place.kind != "column"
            and min(steps, default=1) > 0
            and sum(steps) < 3 * len(rows)
        )


def _is_comparable(here: _Spot, there: _Spot) -> bool:
    """Whether values mean the same in two spots. Another table may have its own header."""
    return here[1] == there[1] or (
        here[0] != there[0] and "column" in (here[1].kind, there[1].kind)
    )


def _may_match(here: _Spot, there: _Spot) -> bool:
    """Ids may differ in their order of parts, but a lone digit elsewhere is mostly a counter."""
    in_ids = "column" not in (here[1].kind, there[1].kind)
    return _is_comparable(here, there) or (in_ids and (here[0] != there[0] or here[2] & there[2]))


def _loose_key(name: str) -> str:
    """`S18` may be the `18` of another table."""
    key = name.lstrip("0") if name.isascii() and name.isdecimal() else min(writer_keys(name))
    return (code_number(key) if re.fullmatch(r"\D?\d+", key) else None) or key
