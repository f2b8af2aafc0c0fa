"""One view of a whole corpus: its labels reconciled, its units, and all that is wrong with it."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import median
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import as_strings, table_of, values_in
from nld_dask.base.errors import NldError
from nld_dask.base.names import largest_labels
from nld_dask.base.notes import SEVERITIES, Note
from nld_dask.base.wording import aligned, counted, some
from nld_dask.corpus import findings
from nld_dask.corpus.findings import Columns, of_left_out, of_test_labels, place_of
from nld_dask.corpus.profiles import PROFILE_SCHEMA
from nld_dask.corpus.senders import join_addresses
from nld_dask.corpus.units import find_units
from nld_dask.corpus.writer_groups import find_groups
from nld_dask.reading.cleaning.tally import KINDS
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import (
    FIELDS,
    OTHER_LABEL,
    OTHER_TEST_LABEL,
    Notice,
    Rejection,
    in_order,
)
from nld_dask.reading.typography import value_key

_LISTED = 50
_OF_MAIL = {"quoted", "signatures"}


class LabelCounts(NamedTuple):
    label: str | None
    documents: int
    groups: int
    """A document with no group counts as one."""
    units: int
    words: int
    shortest: int
    median: int
    longest: int


@dataclass(frozen=True)
class Review:
    table: pa.Table
    """The profiles without their signatures, sorted by id, with one spelling of each value.

    `unit` is the first id in a connected set of documents that share a group or much of their
    text. An evaluation keeps each unit on one side.
    """
    counts: list[LabelCounts]
    """By label, and last for the documents with none."""
    findings: list[Note]
    rejections: list[Rejection]
    removed: Mapping[str | None, Counter[str]]
    """For each label, the words that each kind of clean-up took out."""
    is_mail: bool = False
    """Whether the texts were said to be mail, or many of them lost quotations or signatures."""

    def to_tables(self) -> tuple[pa.Table, pa.Table]:
        """Its table, and all else as one cell of JSON."""
        removed = list(self.removed.items())
        rest = self.counts, self.findings, self.rejections, removed, self.is_mail
        return self.table, pa.table({"json": as_strings([json.dumps(rest)])})

    @classmethod
    def from_tables(cls, table: pa.Table, rest: pa.Table) -> Self:
        counts, notes, rejections, removed, is_mail = json.loads(rest["json"][0].as_py())
        return cls(
            table,
            [LabelCounts(*row) for row in counts],
            [Note(*note) for note in notes],
            [Rejection(*item) for item in rejections],
            {label: Counter(kinds) for label, kinds in removed},
            is_mail,
        )

    @property
    def labels(self) -> list[str]:
        return [row.label for row in self.counts if row.label is not None]

    def relevant(self, *, labels: bool) -> list[Note]:
        """The findings for a command that needs labels, or for one that does not."""
        return [note for note in self.findings if labels or not note.about_labels]

    def without(self, *kinds: str) -> "Review":
        """For a command that has its own way with these kinds of note."""
        return replace(self, findings=[item for item in self.findings if item.kind not in kinds])

    def only_warning_of(self, *kinds: str) -> "Review":
        """For a command to which these kinds of error are no obstacle."""
        found = [
            note._replace(severity="warning") if note.kind in kinds else note
            for note in self.findings
        ]
        return replace(
            self, findings=sorted(found, key=lambda note: SEVERITIES.index(note.severity))
        )

    def raise_errors(self, *, labels: bool, about: str = "") -> None:
        """`about` names the corpus, for a command that reads several."""
        errors = [item.message for item in self.relevant(labels=labels) if item.severity == "error"]
        if errors:
            raise NldError(f"{about}: " * bool(about) + "; also, ".join(errors))

    def render(self) -> str:
        """The plain text that `nld check` prints."""
        words = sum(row.words for row in self.counts)
        sizes = [(len(self.table), "document"), (len(self.labels), "label"), (words, "word")]
        lines = [", ".join(counted(*size) for size in sizes)]
        if self.counts:
            shown = self.counts[:_LISTED]
            lines += [
                "",
                *_by_label(LabelCounts._fields[1:], {row.label: row[1:] for row in shown}),
            ]
            if len(self.counts) > _LISTED:
                lines.append(f"and {len(self.counts) - _LISTED:,} more")
        lines += self._render_removed()
        if self.rejections:
            lines += ["", "Not read:"]
            lines += [f"  {place_of(item)}: {item.reason}" for item in self.rejections[:_LISTED]]
            if len(self.rejections) > _LISTED:
                lines.append(f"  and {len(self.rejections) - _LISTED:,} more")
        lines += ["", *map(str, self.findings)]
        if all(item.severity == "notice" for item in self.findings):
            lines.append("No problems found.")
        # A file's name may hold what a terminal would obey.
        return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)

    def _render_removed(self) -> list[str]:
        kinds = [kind for kind in KINDS if any(kind in tally for tally in self.removed.values())]
        if not kinds:
            return []
        labels = [row.label for row in self.counts[:_LISTED]]
        words = {
            label: [self.removed.get(label, Counter())[kind] for kind in kinds] for label in labels
        }
        meanings = [f"  {kind}: {KINDS[kind]}" for kind in kinds]
        return ["", "Words removed by clean-up:", *_by_label(kinds, words), *meanings]


def _by_label(names: Sequence[str], numbers: Mapping[str | None, Sequence[int]]) -> list[str]:
    """A table with a row of numbers for each label."""
    rows = [("label", *names)]
    rows += [
        (label or "(no label)", *(f"{cell:,}" for cell in row)) for label, row in numbers.items()
    ]
    return list(aligned(rows))


_FOR_REVIEW_ONLY = ("signature", "opening", "named", "clues", "removed", "garbled")
_UNREAD = ("digest", "stored_parts")


def review(
    profiles: pa.Table,
    rejections: Iterable[Rejection] = (),
    *,
    notices: Iterable[Notice] = (),
    options: CorpusOptions | None = None,
    largest_labels: int | None = None,
) -> Review:
    """Review a corpus by its profiles. Their further columns pass through."""
    options = options or CorpusOptions()
    rejected = in_order(rejections)
    profiles, texts = profiles.take(pc.sort_indices(profiles["id"])), len(profiles)
    columns = {
        name: values_in(profiles[name]) for name in PROFILE_SCHEMA.names if name not in _UNREAD
    }
    has_test_set = "held_out" in profiles.column_names
    columns["held_out"] = values_in(profiles["held_out"]) if has_test_set else [False] * texts
    profiles = profiles.drop_columns(list(_FOR_REVIEW_ONLY))

    notices = list(notices)
    by_label = OTHER_LABEL, OTHER_TEST_LABEL
    found = list(findings.of_notices(notice for notice in notices if notice.kind not in by_label))
    found += of_left_out(notices)
    of_senders, of_addresses = join_addresses(columns, options.layout)
    columns |= of_senders
    found += of_addresses
    for field in ("label", "topic", "level"):
        key = _label_key(columns[field]) if field == "label" else value_key
        columns[field], merged = _one_spelling(columns[field], key)
        if merged:
            message = f"{field}s that differ only in form are one"
            found.append(Note("notice", "spelling", message, True, some(merged)))
    trees = sum(filter(None, columns["trees"]))
    found += findings.of_rejections(texts, trees, rejected, options.max_rejected)
    wanted = options.labels
    if smaller := _smaller_labels(columns["label"], largest_labels):
        message = f"only the {largest_labels} largest labels are used (`largest_labels`), "
        message += f"which leaves out {len(smaller):,}"
        found.append(Note("notice", "largest-labels", message, True, ", ".join(sorted(smaller))))
        kept = [row for row, label in enumerate(columns["label"]) if label not in smaller]
        profiles = profiles.take(kept)
        columns = {name: [column[row] for row in kept] for name, column in columns.items()}
        wanted = tuple(label for label in wanted if value_key(label) not in map(value_key, smaller))
    columns["group"], joins = find_groups(columns, options)
    found += joins
    columns["unit"], copies, near_copies = find_units(columns)
    counts = _count(columns)

    if texts:
        units = {row.label: row.units for row in counts if row.label is not None}
        found += findings.of_texts(columns)
        found += findings.of_templates(columns)
        found += findings.of_copies(columns, copies, "duplicate")
        found += findings.of_copies(columns, near_copies, "near-duplicate")
        found += findings.of_labels(columns, units, wanted, notices)
        found += of_test_labels(columns, notices)
        found += _of_kept_columns(columns, options)
    found.sort(key=lambda note: SEVERITIES.index(note.severity))
    schema = pa.schema([(name, pa.large_string()) for name in (*FIELDS, "unit")])
    reconciled = table_of(zip(*(columns[name] for name in schema.names), strict=True), schema)
    names = (*profiles.column_names, "unit")
    table = pa.table(
        {name: (reconciled if name in schema.names else profiles)[name] for name in names}
    )
    messages = sum(not _OF_MAIL.isdisjoint(dict(removed)) for removed in columns["removed"])
    is_mail = options.kind == "mail" or 4 * messages > len(table)
    return Review(table, counts, found, rejected, _removed_by_label(columns), is_mail)


def _removed_by_label(columns: Columns) -> dict[str | None, Counter[str]]:
    removed: dict[str | None, Counter[str]] = defaultdict(Counter)
    for label, kinds in zip(columns["label"], columns["removed"], strict=True):
        for kind, words in kinds:
            removed[label][kind] += words
    return dict(removed)


def _of_kept_columns(columns: Columns, options: CorpusOptions) -> list[Note]:
    trained = compress(columns["further"], (not is_test for is_test in columns["held_out"]))
    filled = {name for cells in trained for name, _ in cells}
    missing = [repr(name) for name in options.further_columns if name not in filled]
    sentence = "no text has a value in a column that is asked for (`nld check` lists the columns)"
    return [Note("error", "no-column", sentence, False, some(missing))] if missing else []


def _label_key(labels: Sequence[str | None]) -> Callable[[str], str]:
    """As `value_key`, but `Writer, Ann` is the same label as `Ann Writer` where both occur."""
    keys = {value_key(label) for label in set(labels) if label}

    def key_of(label: str) -> str:
        surname, _, given = value_key(label).partition(", ")
        forward = f"{given} {surname}"
        return forward if given and forward in keys else value_key(label)

    return key_of


def _one_spelling(
    values: Sequence[str | None], key: Callable[[str], str]
) -> tuple[list[str | None], list[str]]:
    """Each value in its commonest spelling, and a description of what was merged."""
    counts = Counter(value for value in values if value is not None)
    best: dict[str, str] = {}
    chosen = {
        value: best.setdefault(key(value), value)
        for value in sorted(counts, key=lambda v: (-counts[v], len(v), not v.istitle(), v))
    }
    merged = [f"{value!r} as {other!r}" for value, other in chosen.items() if value != other]
    return [value and chosen[value] for value in values], merged


def _smaller_labels(labels: Sequence[str | None], most: int | None) -> set[str]:
    given = [label for label in labels if label is not None]
    return set(given) - set(largest_labels(given, most)) if most else set()


def _count(columns: Columns) -> list[LabelCounts]:
    rows_of = defaultdict(list)
    for row, label in enumerate(columns["label"]):
        rows_of[label].append(row)
    counts = []
    for label in sorted(rows_of, key=lambda label: (label is None, label)):
        rows = rows_of[label]
        words = [columns["words"][row] for row in rows]
        groups = len({columns["group"][row] or row for row in rows})
        units = len({columns["unit"][row] for row in rows})
        lengths = sum(words), min(words), round(median(words)), max(words)
        counts.append(LabelCounts(label, len(rows), groups, units, *lengths))
    return counts
