"""One group for each writer, over all the files of a corpus and its test set.

Spellings of a stated group are joined, and so are texts whose names show their writer beyond doubt.
Where names or columns only suggest it, a command that evaluates must be told.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.findings import Columns
from nld_dask.corpus.senders import with_senders
from nld_dask.corpus.units import components
from nld_dask.corpus.writer_evidence import Evidence
from nld_dask.reading.layouts import fields_by_pattern
from nld_dask.reading.name_parts import marked_writer
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.records import is_stated
from nld_dask.reading.writer_names import code_number, writer_keys

_SHOWN = "since their names show it; to overrule that, give --pattern or --group-column"
_SUGGESTED = "until --pattern or --group-column says otherwise"


def find_groups(columns: Columns, options: CorpusOptions) -> tuple[list[str | None], list[Note]]:
    """Each document's group, in one spelling, and notes on what was joined or is in doubt."""
    labels, given = columns["label"], with_senders(columns, options)
    columns = {**columns, "group": given}
    groups = _joined(given, labels, {})
    notes = list(_of_spellings(given, groups))
    open_rows, pattern = _open_rows(columns), options.pattern or ""
    has_pattern = "(?P<group>" in pattern
    if has_pattern and open_rows and len(open_rows) == len(groups):
        found = fields_by_pattern([*columns["id"], *columns["source"]], pattern)
        if not any(fields.get("group") for fields in found):
            example = f"such as in {columns['id'][0]!r}"
            notes.append(Note("error", "pattern", "`pattern` finds no group", examples=example))
    if has_pattern or options.group_column == "" or not open_rows:
        return groups, notes
    marked = {row: marked_writer(columns["id"][row]) or "" for row in open_rows}
    before, evidence = groups, Evidence(columns, open_rows)
    if all(marked.values()):
        groups = _joined(groups, labels, marked, by_label=True)
    elif sure := next(filter(evidence.is_sure, evidence.candidates(groups)), None):
        groups = _joined(groups, labels, sure.names)
    notes += _of_joins(columns, before, groups, _SHOWN)
    if not (doubt := evidence.likeliest(groups)):
        return groups, notes
    # Commands that evaluate stop. For the others' intervals, joining is the safer mistake.
    if any(labels[row] for row in doubt.twins):
        option = doubt.place.option
        if all(columns["held_out"][row] for row in doubt.names):
            option = option.replace("--group-column ", "--set test.group_column=")
        shown = some(f"{doubt.names[row]!r} in {columns['id'][row]}" for row in doubt.twins)
        advice = (
            f"{shown}; if that is the writer or the book, give {option}; otherwise give your "
            'own --pattern or --group-column, or --group-column "" if no writer has two texts'
        )
        sentence = "some texts may share a writer, who must not be both trained and tested on"
        notes.append(Note("error", "doubtful-writers", sentence, True, advice))
    likely = {row: doubt.names[row] for row in doubt.twins}
    joined = _joined(groups, labels, likely, by_label=doubt.agreement <= 0.5)
    unsure = _of_joins(columns, groups, joined, _SUGGESTED)
    notes += (note._replace(severity="warning", about_labels=False) for note in unsure)
    return joined, notes


def _open_rows(columns: Columns) -> list[int]:
    """The rows of the files that state no writer. A group from a path or an id may miss texts."""
    files = list(zip(columns["held_out"], columns["source"], strict=True))
    cases = zip(files, columns["id"], columns["label"], columns["group"], strict=True)
    stated = {file for file, name, label, group in cases if is_stated(group, name, label)}
    return [row for row, file in enumerate(files) if file not in stated]


def _joined(
    groups: Sequence[str | None],
    labels: Sequence[str | None],
    names: Mapping[int, str],
    *,
    by_label: bool = False,
) -> list[str | None]:
    """The groups, with one name for each writer that they, or some rows' further names, show.

    With `by_label`, the same further name under another label is someone else's.
    """
    mentions = [(row, group, False) for row, group in enumerate(groups) if group]
    mentions += [(row, name, by_label) for row, name in names.items()]
    joined = list(groups)
    for rows in _writers(mentions, labels):
        group = _commonest(groups[row] for row in rows)
        group = group or "/".join(filter(None, (labels[rows[0]], names[rows[0]])))
        for row in rows:
            joined[row] = group
    return joined


def _writers(
    mentions: Iterable[tuple[int, str, bool]], labels: Sequence[str | None]
) -> list[list[int]]:
    """The rows of each writer, given each row's names and whether they hold only in its label."""
    rows_of: dict[tuple[str, bool, str | None], list[int]] = defaultdict(list)
    for row, name, is_local in mentions:
        rows_of[name, is_local, labels[row]].append(row)
    pairs = [pair for rows in rows_of.values() for pair in pairwise(rows)]
    first: dict[Hashable, int] = {}
    codes = []
    for (name, is_local, label), (row, *_) in rows_of.items():
        in_label = writer_keys(name, label)
        keys: list[Hashable] = [(label, key) for key in in_label]
        keys += [] if is_local else writer_keys(name)
        pairs += [(first.setdefault(key, row), row) for key in keys]
        codes += [((label, code_number(key)), row) for key in in_label]
    # A bare 18 is taken for the `S18` of its label.
    pairs += [(first[number], row) for number, row in codes if number in first]
    roots, writers = components(len(labels), pairs), defaultdict(list)
    for row in sorted({row for rows in rows_of.values() for row in rows}):
        writers[roots[row]].append(row)
    return list(writers.values())


def _commonest(names: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, names))
    return min(
        counts, key=lambda name: (-counts[name], len(name), not name.istitle(), name), default=None
    )


def _of_spellings(given: Sequence[str | None], groups: Sequence[str | None]) -> Iterator[Note]:
    pairs = sorted({(old, new) for old, new in zip(given, groups, strict=True) if old != new})
    if pairs:
        examples = some(f"{old!r} as {new!r}" for old, new in pairs)
        yield Note("notice", "spelling", "groups that differ only in form are one", True, examples)


def _of_joins(
    columns: Columns, before: Sequence[str | None], after: Sequence[str | None], why: str
) -> Iterator[Note]:
    writers = defaultdict(list)
    for row, group in enumerate(after):
        writers[group or row].append(row)
    joined = [rows for rows in writers.values() if len({before[row] or row for row in rows}) > 1]
    if not joined:
        return
    message = (
        f"{counted(sum(map(len, joined)), 'document')} are taken for the texts of "
        f"{counted(len(joined), 'writer')} or book{'s' * (len(joined) > 1)}, {why}"
    )
    # Training documents are left out for these, which the user must not miss.
    ids, is_test = columns["id"], columns["held_out"]
    across = [rows for rows in joined if len({is_test[row] for row in rows}) > 1]
    examples = some(f"{ids[rows[0]]} with {ids[rows[-1]]}" for rows in across or joined)
    yield Note("warning" if across else "notice", "joined-writers", message, True, examples)
