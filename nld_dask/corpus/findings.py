"""What can be wrong with a corpus. Each check gives findings of one line."""

import difflib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from nld_dask.corpus.records import DOUBTFUL_GROUP, UNUSED_COLUMNS, Notice, Rejection
from nld_dask.corpus.typography import value_key

Columns = Mapping[str, Sequence[Any]]
"""The columns of the reconciled table."""

NOT_ENGLISH = 0.1
"""English prose has 0.25 to 0.45 of its words in the profile's list."""
_ENOUGH_TO_JUDGE = 30
_SHORT = 20
_FEWEST_TO_STOP = 5
_FEW_UNITS = 5
_EXAMPLES = 3
_NUMBERED = re.compile(r"(?:.*/)?(?:unnamed )?\d+")
_MAYBE_MISSING = ("na", "nan", "none")


class Finding(NamedTuple):
    severity: Literal["error", "warning", "notice"]
    kind: str
    message: str
    about_labels: bool = False
    """Commands that need no labels leave such findings out."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more


def place_of(rejection: Rejection) -> str:
    return rejection.source + (f":{rejection.line}" if rejection.line else "")


def _name(columns: Columns, row: int) -> str:
    """A document's id. A number would pass for that of its row, so it comes after the place."""
    name, line = columns["id"][row], columns["line"][row]
    is_confusing = line > 1 and _NUMBERED.fullmatch(name)
    return f"{columns['source'][row]}:{line} (id {name})" if is_confusing else str(name)


def _some_documents(columns: Columns, rows: Iterable[int]) -> str:
    return some(_name(columns, row) for row in rows)


def of_notices(notices: Iterable[Notice]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for notice in sorted(notices):
        if notice.kind != DOUBTFUL_GROUP:
            alike[notice.message].append(notice)
    for message, members in alike.items():
        times = sum(notice.times for notice in members)
        sources = some(dict.fromkeys(notice.source for notice in members))
        where = f" ({times:,}, in {sources})" if times > 1 else f" ({sources})" * bool(sources)
        yield Finding("notice", "reading", message + where)


def of_rejections(
    columns: Columns, rejections: Sequence[Rejection], max_share: float
) -> Iterator[Finding]:
    read = {"document": len(columns["id"]), "sentence": sum(filter(None, columns["trees"]))}
    if not read["document"]:
        why = "it has no rows, or `labels` and `where` leave none"
        if rejections:
            # A tree's own fault says more than that its document has no trees.
            first = min(rejections, key=lambda item: item.lost != "sentence")
            why = f"{place_of(first)}: {first.reason}"
        yield Finding("error", "nothing-read", f"no document could be read: {why}")
        return
    for noun, good in read.items():
        lost = [rejection for rejection in rejections if rejection.lost == noun]
        if not lost:
            continue
        reason = Counter(rejection.reason for rejection in lost).most_common(1)[0][0]
        example = next(rejection for rejection in lost if rejection.reason == reason)
        total = good + len(lost)
        message = (
            f"{len(lost):,} of {counted(total, noun)} could not be read, "
            f"such as {place_of(example)} ({reason})"
        )
        if len(lost) >= _FEWEST_TO_STOP and len(lost) > max_share * total:
            yield Finding("error", "rejected", f"{message}; mend them or raise `max_rejected`")
        else:
            yield Finding("warning", "rejected", message)


def of_texts(columns: Columns, english: bool) -> Iterator[Finding]:
    ids = columns["id"]
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        yield Finding(
            "error", "duplicate-id", f"documents share an id: {some(repeated)}; rename one"
        )
    if short := [row for row, words in enumerate(columns["words"]) if words < _SHORT]:
        message = (
            f"under {_SHORT} words, too few to tell much, in {counted(len(short), 'document')}"
        )
        yield Finding("warning", "short", f"{message}: {_some_documents(columns, short)}")
    if garbled := [row for row, flag in enumerate(columns["garbled"]) if flag]:
        message = f"garbled characters (such as â€™) in {counted(len(garbled), 'document')}"
        message += f": {_some_documents(columns, garbled)}; save them as UTF-8"
        yield Finding("warning", "garbled", message)
    if english and (foreign := _foreign_rows(columns)):
        message = f"text that does not look like English in {counted(len(foreign), 'document')}"
        message += f": {_some_documents(columns, foreign)}"
        if 2 * len(foreign) > len(ids):
            fix = "another language needs trees from its own parser, and its own function-word list"
            yield Finding("error", "not-english", f"{message}; {fix}")
        else:
            yield Finding("warning", "not-english", message)
    if 0 < sum(trees is None for trees in columns["trees"]) < len(ids):
        message = (
            "some documents are trees and others raw text; two parsers' habits can pass for style"
        )
        yield Finding("warning", "mixed-parsers", message)


def not_english(columns: Columns) -> list[str]:
    return [columns["id"][row] for row in _foreign_rows(columns)]


def _foreign_rows(columns: Columns) -> list[int]:
    rows = enumerate(zip(columns["words"], columns["english"], strict=True))
    return [at for at, (words, score) in rows if words >= _ENOUGH_TO_JUDGE and score < NOT_ENGLISH]


def of_copies(columns: Columns, pairs: Sequence[tuple[int, int]], kind: str) -> Iterator[Finding]:
    labels = columns["label"]

    def named(chosen: Sequence[tuple[int, int]]) -> str:
        listed = some(f"{_name(columns, a)} = {_name(columns, b)}" for a, b in sorted(chosen))
        return f"{counted(len(chosen), 'pair')} of {kind}s ({listed})"

    if pairs:
        yield Finding("warning", kind, f"{named(pairs)}; evaluation keeps each on one side")
    if mixed := [(a, b) for a, b in pairs if labels[a] and labels[b] and labels[a] != labels[b]]:
        yield Finding("warning", f"{kind}-labels", f"different labels on {named(mixed)}", True)


def _of_kind(notices: Sequence[Notice], kind: str) -> str:
    """What the first such notice says."""
    first = min((notice for notice in notices if notice.kind == kind), default=None)
    return f"in {first.source}, {first.message}" if first else ""


def of_labels(
    columns: Columns, units: Mapping[str, int], wanted: Sequence[str], notices: Sequence[Notice]
) -> Iterator[Finding]:
    """`units` has the number of units under each label."""
    present = set(map(value_key, units))
    for label in wanted:
        if value_key(label) not in present:
            message = f"`labels` names {label!r}, which no document has"
            yield Finding("error", "absent-label", message, True)
    if not units:
        message = "no document has a label; name a table's column of labels with --label-column"
        unused = _of_kind(notices, UNUSED_COLUMNS)
        message += f" ({unused})" if unused else ", or use a folder for each label"
        yield Finding("error", "no-labels", message, True)
        return
    pairs = zip(columns["label"], columns["group"], strict=True)
    if (doubt := _of_kind(notices, DOUBTFUL_GROUP)) and any(it and not of for it, of in pairs):
        message = (
            f"{doubt}, and no writer may be both trained and tested on; name the column of "
            'writers or books with --group-column, or give --group-column "" if there is none'
        )
        yield Finding("error", DOUBTFUL_GROUP, message, True)
    for label in units:
        if value_key(label) in _MAYBE_MISSING:
            message = f"{label!r} is read as a label; if it means none, list it in `unlabelled`"
            yield Finding("warning", "missing-label", message, True)
    if len(units) == 1:
        message = f"the corpus has only one label, {next(iter(units))!r}; at least two are needed"
        yield Finding("error", "one-label", message, True)
    if lone := [label for label, count in units.items() if count < 2]:
        message = (
            f"cannot evaluate {some(map(repr, lone))}: a label needs two independent writers, "
        )
        yield Finding("warning", "not-evaluable", message + "books or documents", True)
    if few := [label for label, count in units.items() if 2 <= count < _FEW_UNITS]:
        message = (
            f"scores for {some(map(repr, few))} will be rough: under {_FEW_UNITS} independent "
        )
        yield Finding("warning", "small-label", message + "writers, books or documents", True)
    common = sorted(units, key=lambda label: -units[label])[:200]
    for label in lone[:200]:
        others = [other for other in common if units[other] >= _FEW_UNITS]
        like = difflib.get_close_matches(label, others, 1, 0.8)
        if like and not any(map(str.isdigit, label)):
            message = f"the rare label {label!r} may be a misspelling of {like[0]!r}"
            yield Finding("warning", "misspelt-label", message, True)

    labels_of = defaultdict(set)
    for group, label in zip(columns["group"], columns["label"], strict=True):
        if group and label:
            labels_of[group].add(label)
    if split := [f"{g} ({some(sorted(both))})" for g, both in labels_of.items() if len(both) > 1]:
        message = f"{counted(len(split), 'group')} under more than one label: {some(split)}"
        yield Finding("warning", "group-labels", message, True)
    for field in ("topic", "level"):
        yield from _of_confound(columns, field)


def _of_confound(columns: Columns, field: str) -> Iterator[Finding]:
    """Guess each unit's label from the other units with its topic, or its level."""
    cases = set(zip(columns["unit"], columns[field], columns["label"], strict=True))
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for _, value, label in cases:
        if label:
            counts[value][label] += 1
            totals[label] += 1
    right = 0
    for labels in counts.values():
        most, second, *_ = [*sorted(labels.values(), reverse=True), 0]
        right += most if most - 1 > second else 0
    accuracy, chance = right / totals.total(), max(totals.values()) / totals.total()
    noise = math.sqrt(chance * (1 - chance) / totals.total())
    if accuracy - chance > max(0.1 * (1 - chance), 2 * noise):
        message = (
            f"the {field} alone predicts {accuracy:.0%} of the labels, against {chance:.0%} for "
            f"the commonest label; a model may learn the {field} and not the writer"
        )
        yield Finding("warning", f"{field}-predicts-label", message, True)
