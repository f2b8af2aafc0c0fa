"""What ids and unused columns say about who wrote which texts, judged over the whole corpus.

A writer has one label. So a value that recurs within one label only may be a writer, whereas a task
or a topic recurs under every label. Numbers prove less, since writers may be numbered anew in each.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

from nld_dask.corpus.findings import Columns
from nld_dask.reading.formats import TABLES, format_of
from nld_dask.reading.name_parts import TITLE_WORDS, YEAR, Place, parts_of
from nld_dask.reading.writer_columns import identifies, says_writer
from nld_dask.reading.writer_names import atoms, code_number, writer_keys

_MOSTLY, _MANY, _SOME = 0.75, 0.5, 0.3
_FEWEST_A_LABEL, _MOST_TEXTS_A_WRITER = 3, 30
_WORDS_OF_A_BOOK = 20_000
_STATED = Place("column", "")


class Candidate(NamedTuple):
    """One place in the ids, or one column."""

    place: Place
    names: dict[int, str]
    """By row."""
    twins: list[int]
    """The rows whose value another writer of their label has too, as things stand."""
    recurring: int
    """How many rows have a value that recurs under any label."""
    agreement: float
    """The share of those whose value recurs under their own label alone."""
    values: int


class Evidence:
    """The parts of the ids, and the cells, of the rows whose writers are not stated."""

    def __init__(self, columns: Columns, open_rows: Sequence[int]) -> None:
        self._labels, self._key = columns["label"], cache(_loose_key)
        # A file that was saved twice is one text, unless a table describes each copy.
        described = enumerate(zip(columns["wording"], columns["clues"], strict=True))
        self._texts = [row if cells else wording for row, (wording, cells) in described]
        self._has_labels = len(set(self._labels) - {None}) > 1
        self._has_books = median(columns["words"]) > _WORDS_OF_A_BOOK
        is_table = cache(lambda source: format_of(source).kind in TABLES)
        tables = (source * is_table(source) for source in columns["source"])
        self._tables = list(zip(columns["held_out"], tables, strict=True))
        self._names: dict[Place, dict[int, str]] = defaultdict(dict)
        ids = {
            row: _folder_and_stem(columns["id"][row], columns["named"][row]) for row in open_rows
        }
        sizes = Counter(self._tables)
        coded = {  # The ids of any other table may only count its rows.
            self._tables[row]
            for row, (_, stem) in ids.items()
            if not (re.fullmatch(r"\d{1,9}", stem) and int(stem) < 3 * sizes[self._tables[row]])
        }
        for row, (folder, stem) in ids.items():
            if self._tables[row][1] and self._tables[row] not in coded:
                self._names[Place("row")][row], stem = stem, ""
            cells = [(Place("column", header), cell) for header, cell in columns["clues"][row]]
            for place, name in (*parts_of(folder, stem, self._labels[row]), *cells):
                self._names[place][row] = name
        for row in sorted(set(range(len(self._labels))).difference(open_rows)):
            self._names[_STATED][row] = columns["group"][row] or ""
        titles = sum(not TITLE_WORDS.isdisjoint(atoms(stem)) for _, stem in ids.values())
        self._has_titles = 5 * titles > len(ids)

    def candidates(self, groups: Sequence[str | None]) -> Iterator[Candidate]:
        """Each place that may hold the writers, given the groups so far."""
        holders: dict[str, dict[tuple[str | None, Hashable, Hashable], set[str | int]]]
        holders = defaultdict(lambda: defaultdict(set))
        for place, names in self._names.items():
            for row, name in names.items():
                spot = self._labels[row], self._tables[row], _scope(place, self._key(name))
                holders[self._key(name)][spot].add(groups[row] or self._texts[row])
        for place, names in self._names.items():
            cases = {(self._labels[row], self._key(name)) for row, name in names.items()}
            values = {key for _, key in cases}
            # One value for each label is the label again, unless it may be a stated writer.
            is_label = len(cases) == len(dict(cases)) and _STATED not in self._names
            is_year = place.kind in ("number", "stem") and all(map(YEAR.fullmatch, values))
            if place == _STATED or is_label or is_year:
                continue
            twins, shared = set(), set()
            for row, name in names.items():
                writer = groups[row] or self._texts[row]
                for (label, table, scope), writers in holders[self._key(name)].items():
                    if table == self._tables[row] and scope != _scope(place, self._key(name)):
                        continue
                    if label not in (None, self._labels[row]):
                        shared.add(row)
                    elif label == self._labels[row] and writers != {writer}:
                        twins.add(row)
            recurring = len(twins | shared)
            agreement = len(twins - shared) / max(recurring, 1)
            yield Candidate(place, names, sorted(twins), recurring, agreement, len(values))

    def is_sure(self, candidate: Candidate) -> bool:
        """Whether codes or whole names recur, each within one label."""
        labels = {self._labels[row] for row in candidate.names}
        return (
            self._has_labels
            and candidate.place.kind not in ("word", "column", "row")
            and candidate.agreement >= _MOSTLY
            and len(candidate.twins) >= _SOME * len(candidate.names)
            and candidate.values >= _FEWEST_A_LABEL * len(labels)
        )

    def likeliest(self, groups: Sequence[str | None]) -> Candidate | None:
        """The candidate that most suggests that some texts are not their writers' only ones."""
        found = list(self.candidates(groups))
        has_serial = any(
            other.place.kind != "stem" and len(other.twins) < _MANY * len(other.names)
            for other in found
        )
        found = [one for one in found if one.twins and self._suggests(one, has_serial, groups)]
        most = max((len(candidate.twins) for candidate in found), default=0)

        def likelihood(candidate: Candidate) -> tuple[bool, int]:
            # Of values that keep to labels, the widest are safest. Of others, the most numerous.
            size = len(candidate.twins)
            keeps_to_labels = self._has_labels and candidate.agreement >= _MANY and 3 * size > most
            return keeps_to_labels, size * (1 if keeps_to_labels else candidate.values)

        return max(found, key=likelihood, default=None)

    def _suggests(
        self, candidate: Candidate, has_serial: bool, groups: Sequence[str | None]
    ) -> bool:
        (kind, header), twins = candidate.place, candidate.twins
        keeps_to_labels = candidate.agreement >= _MANY
        if kind == "column":
            is_credible = self._has_labels or identifies(str(header))
            return says_writer(str(header)) or (keeps_to_labels and is_credible)
        if kind == "row":
            return len(twins) >= _MOSTLY * candidate.recurring
        is_by_chance = not keeps_to_labels or len(twins) < _SOME * len(groups)
        if kind == "word" and (self._has_books or (self._has_titles and is_by_chance)):
            return False
        if keeps_to_labels and self._has_labels:
            return True
        # A number that most texts have is a batch's. Words under every label are topics, unless
        # nothing else could be the writer. Within a writer's folder, texts are numbered from 1.
        commonest = max(Counter(candidate.names.values()).values())
        is_batch = commonest > max(_MOST_TEXTS_A_WRITER, _MANY * len(candidate.names))
        is_number = kind in ("number", "code") or all(map(str.isdecimal, candidate.names.values()))
        may_recur = (is_number and not is_batch) or not (has_serial or kind == "folder")
        return may_recur and not all(groups[row] for row in twins)


def _folder_and_stem(document: str, is_named: bool) -> tuple[str, str]:
    """The numbers that nld itself gives to rows and to copies say nothing."""
    folder, _, stem = re.sub(r"#\d+\Z", "", document).rpartition("/")
    return folder, stem * is_named


def _scope(place: Place, key: str) -> Place | None:
    """Where a name may recur within a table: in any part of the ids, unless it is a lone digit."""
    return place if place.kind == "column" or len(key) == 1 else None


def _loose_key(name: str) -> str:
    """`S18` may be the `18` of another table."""
    key = name.lstrip("0") if name.isascii() and name.isdecimal() else min(writer_keys(name))
    return (code_number(key) if re.fullmatch(r"\D?\d+", key) else None) or key
