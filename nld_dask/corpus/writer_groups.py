"""One group for each writer, over all the files of a corpus and its test set.

Taking two writers for one costs a little power, but taking one for two puts that writer in both
training and test data. So documents are joined wherever there is doubt.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.findings import Columns
from nld_dask.corpus.units import components
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import SENDER
from nld_dask.reading.writer_names import code_number, writer_keys
from nld_dask.reading.writer_paths import guess_writers

_AGREEMENT = 0.8
"""The share of a column's values that must have the same label wherever else they occur."""
_COPY_NUMBER = re.compile(r"#\d+\Z")
_HOW_TO_OVERRULE = (
    "name the writers with --group-column or with (?P<group>…) in --pattern, "
    'or give --group-column "" if no writer has two texts'
)


class _Mention(NamedTuple):
    """A name that a document's writer has, or may have."""

    row: int
    name: str
    is_local: bool
    """Whether the same name under another label is someone else's."""


def find_groups(columns: Columns, options: CorpusOptions) -> tuple[list[str | None], list[Note]]:
    """Each document's group, in one spelling, and notes on what was joined."""
    labels, held_out = columns["label"], columns["held_out"]
    given = _with_senders(columns, options)
    columns = {**columns, "group": given}
    stated = [_Mention(row, group, False) for row, group in enumerate(given) if group]
    groups = _named(_writers(stated, labels), given)
    notes = list(_of_spellings(given, groups))
    if options.group_column == "" or "(?P<group>" in (options.pattern or ""):
        return groups, notes
    tables = list(zip(held_out, columns["source"], strict=True))
    guessed, doubtful = _guessed(columns, tables, stated)
    if doubtful:
        message = f"two numbers in the documents' names may each be the writer; {_HOW_TO_OVERRULE}"
        examples = some(columns["id"][row] for row in doubtful)
        notes.append(Note("error", "doubtful-names", message, True, examples))
    if not guessed:
        return groups, notes
    writers = _writers([*stated, *guessed], labels)
    joined = [rows for rows in writers if len({groups[row] or row for row in rows}) > 1]
    names = {row: _group_name(name, local, labels[row]) for row, name, local in guessed[::-1]}
    for rows in joined:
        group = _commonest([groups[row] for row in rows]) or names[rows[0]]
        for row in rows:
            groups[row] = group
    return groups, [*notes, *_of_joins(joined, columns["id"], held_out)]


def _with_senders(columns: Columns, options: CorpusOptions) -> Sequence[str | None]:
    """A sender is a group where labels are kinds of writer, such as native languages.

    Where most labels have one sender, they are the writers themselves, and each message is a work.
    """
    groups, labels = columns["group"], columns["label"]
    rows = [row for row, group in enumerate(groups) if group and group.startswith(SENDER)]

    def are_kinds(among: Iterable[int]) -> bool:
        pairs = {(labels[row], groups[row]) for row in among}
        senders = Counter(label for label, _ in pairs if label)
        return 2 * sum(count > 1 for count in senders.values()) >= len(senders)

    # A reference has a label for each sender, and must not outvote the corpus's kinds.
    trained = [row for row in rows if labels[row] and not columns["held_out"][row]]
    has_kinds = are_kinds(rows) or (bool(trained) and are_kinds(trained))
    if not rows or (has_kinds and options.group_column != ""):
        return groups
    own = {row: f"message {number}" for number, row in enumerate(rows, 1)}
    return [own.get(row, group) for row, group in enumerate(groups)]


def _group_name(name: str, is_local: bool, label: str | None) -> str:
    return f"{label}/{name}" if is_local and label else name


def _writers(mentions: Iterable[_Mention], labels: Sequence[str | None]) -> list[list[int]]:
    """The rows of each writer."""
    rows_of: dict[tuple[str, bool, str | None], list[int]] = defaultdict(list)
    for row, name, is_local in mentions:
        rows_of[name, is_local, labels[row]].append(row)
    pairs = [pair for rows in rows_of.values() for pair in pairwise(rows)]
    first: dict[Hashable, int] = {}
    codes = []
    for (name, is_local, label), (row, *_) in rows_of.items():
        own = writer_keys(name, label)
        keys: list[Hashable] = [(label, key) for key in own]
        keys += [] if is_local else writer_keys(name)
        pairs += [(first.setdefault(key, row), row) for key in keys]
        codes += [((label, code_number(key)), row) for key in own]
    # A bare 18 is taken for the `S18` of its label.
    pairs += [(first[number], row) for number, row in codes if number in first]
    roots, writers = components(len(labels), pairs), defaultdict(list)
    for row in sorted({row for rows in rows_of.values() for row in rows}):
        writers[roots[row]].append(row)
    return list(writers.values())


def _commonest(names: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, names))
    return min(counts, key=lambda it: (-counts[it], len(it), not it.istitle(), it), default=None)


def _named(writers: Iterable[list[int]], given: Sequence[str | None]) -> list[str | None]:
    groups = list(given)
    for rows in writers:
        group = _commonest(given[row] for row in rows)
        for row in rows:
            groups[row] = group
    return groups


def _guessed(
    columns: Columns, tables: Sequence[Hashable], stated: Sequence[_Mention]
) -> tuple[list[_Mention], list[int]]:
    """The writers that names and unused columns suggest, and the rows whose names are in doubt."""
    ids, labels, given = columns["id"], columns["label"], columns["group"]
    with_writers = {tables[row] for row, _, _ in stated if not _is_from_name(columns, row)}
    rows = [row for row, table in enumerate(tables) if table not in with_writers]
    names = {
        # The numbers that we give to rows say nothing, but the table's name may.
        row: _COPY_NUMBER.sub("", ids[row]) if columns["named"][row] else _table_name(ids[row])
        for row in rows
    }
    from_names: dict[Hashable, list[_Mention]] = defaultdict(list)
    doubtful = []
    for row, guess in sorted(guess_writers(names, labels).items()):
        is_in_folder = bool(given[row]) and f"{given[row].rpartition('/')[2]}/" in ids[row]
        if guess.is_plain or not is_in_folder:
            from_names[tables[row]] += [_Mention(row, it, guess.is_local) for it in guess.names]
            doubtful += [row] * bool(guess.is_doubtful and labels[row])
    from_cells = defaultdict(list)
    for row in rows:
        for column, cell in enumerate(columns["clues"][row]):
            if cell:
                from_cells[tables[row], column].append(_Mention(row, cell, True))
    lines = columns["line"]
    sure = [it for own in from_names.values() if not _are_row_numbers(own, lines) for it in own]
    is_unsettled = from_cells or len(sure) < sum(map(len, from_names.values()))
    if is_unsettled and len(set(tables)) > 1:
        sure += _confirmed_by_other_tables(
            [*from_names.values(), *from_cells.values()], stated, tables, labels
        )
    return sure, doubtful


def _table_name(document: str) -> str:
    return document.rpartition("/")[0] + "/"


def _is_from_name(columns: Columns, row: int) -> bool:
    """Whether the group came from the path or from a repeated id, and so may miss some texts."""
    group: str = columns["group"][row]
    is_repeated_id = _COPY_NUMBER.sub("#", columns["id"][row]).endswith(f"{group}#")
    return is_repeated_id or group.startswith(f"{columns['label'][row]}/")


def _are_row_numbers(mentions: Sequence[_Mention], lines: Sequence[int]) -> bool:
    if len(mentions) < 2 or not all(it.is_local and it.name.isdecimal() for it in mentions):
        return False
    numbers = [(len(it.name), it.name) for it in sorted(mentions, key=lambda it: lines[it.row])]
    return all(earlier < later for earlier, later in pairwise(numbers))


def _confirmed_by_other_tables(
    candidates: Sequence[list[_Mention]],
    stated: Sequence[_Mention],
    tables: Sequence[Hashable],
    labels: Sequence[str | None],
) -> list[_Mention]:
    """For each table, the column whose values most often have the same label in other tables.

    Only one is taken, since writers and some other column together would chain all rows into one.
    """
    uses: dict[str, dict[str | None, Counter[Hashable]]] = defaultdict(lambda: defaultdict(Counter))
    for row, key in {
        (row, _loose_key(name, labels[row])) for row, name, _ in chain(stated, *candidates)
    }:
        uses[key][labels[row]][tables[row]] += 1
    best: dict[Hashable, tuple[tuple[int, int], list[_Mention]]] = {}
    for column in candidates:
        table, met, agreed, alone = tables[column[0].row], 0, 0, 0
        for row, name, _ in column:
            by_label = uses[_loose_key(name, labels[row])]
            own = by_label[labels[row]]
            keeps_to_label = len(by_label) == 1 and own.total() > 1
            met += len(by_label) > 1 or own.total() > 1
            agreed += keeps_to_label or len(own) > 1
            alone += keeps_to_label
        if agreed >= _AGREEMENT * met > 0 and (
            table not in best or (alone, agreed) > best[table][0]
        ):
            best[table] = (alone, agreed), column
    return [mention for _, column in best.values() for mention in column]


def _loose_key(name: str, label: str | None) -> str:
    key = min(writer_keys(name, label))
    return code_number(key) or key


def _of_spellings(given: Sequence[str | None], groups: Sequence[str | None]) -> Iterator[Note]:
    pairs = sorted({(old, new) for old, new in zip(given, groups, strict=True) if old != new})
    if pairs:
        examples = some(f"{old!r} as {new!r}" for old, new in pairs)
        yield Note("notice", "spelling", "groups that differ only in form are one", True, examples)


def _of_joins(
    joined: Sequence[list[int]], ids: Sequence[str], held_out: Sequence[bool]
) -> Iterator[Note]:
    if not joined:
        return
    message = (
        f"{counted(sum(map(len, joined)), 'document')} are taken for the texts of "
        f"{counted(len(joined), 'writer')} or books, since their names or ids match. Joining two "
        f"writers costs a little power, and parting one gives a false score. To decide, "
        f"{_HOW_TO_OVERRULE}"
    )
    # Training documents are left out for these, which the user must not miss.
    across = [rows for rows in joined if len({held_out[row] for row in rows}) > 1]
    examples = some(f"{ids[rows[0]]} with {ids[rows[-1]]}" for rows in across or joined)
    yield Note("warning" if across else "notice", "joined-writers", message, True, examples)
