"""What can be wrong with a corpus. Each check gives notes of one line."""

import difflib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from nld_dask.base.arrays import Ints
from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.reading.records import (
    NO_SENDERS_WORDS,
    OTHER_LABEL,
    OTHER_TEST_LABEL,
    UNUSED_COLUMNS,
    Notice,
    Rejection,
)
from nld_dask.reading.typography import value_key

Columns = Mapping[str, Sequence[Any]]
"""The columns of the reconciled table."""

NOT_ENGLISH = 0.1
"""English prose has 0.25 to 0.45 of its words in the profile's list."""
NO_LABELS = (
    "no document has a label, which `nld run` and `nld train` need (`nld compare` and `nld verify` "
    "do not); name a table's column of labels with --label-column or use a folder for each label; "
    'names such as `Austen - Emma.pdf` need --pattern "(?P<label>[^/]+?) - "'
)
ENOUGH_TO_JUDGE = 30
_SHORT = 20
_FEWEST_TO_STOP = 5
_FEW_UNITS = 5
_FEWEST_WITH_A_TEMPLATE, _SHARE_WITH_A_TEMPLATE = 4, 0.02
_NUMBERED = re.compile(r"(?:.*/)?(?:unnamed )?\d+")
_MAYBE_MISSING = ("na", "nan", "none")


def place_of(rejection: Rejection) -> str:
    return rejection.source + (f":{rejection.line}" if rejection.line else "")


def _name(columns: Columns, row: int) -> str:
    """A document's id. A bare number gets its file and line too, lest it be taken for the line."""
    name, line = columns["id"][row], columns["line"][row]
    is_confusing = line > 1 and _NUMBERED.fullmatch(name)
    return f"{columns['source'][row]}:{line} (id {name})" if is_confusing else str(name)


def _some_documents(columns: Columns, rows: Iterable[int]) -> str:
    return some(_name(columns, row) for row in rows)


def of_notices(notices: Iterable[Notice]) -> Iterator[Note]:
    alike = defaultdict(list)
    for notice in sorted(notices):
        alike[notice.message, notice.examples].append(notice)
    for (sentence, examples), members in alike.items():
        if (times := sum(notice.times for notice in members)) > 1:
            sentence += f" ({times:,} times)"
        sources = some(dict.fromkeys(notice.source for notice in members))
        examples = f"{examples} (in {sources})" if examples and sources else examples or sources
        yield Note("notice", "reading", sentence, examples=examples)


def of_rejections(
    documents: int, trees: int, rejections: Sequence[Rejection], max_share: float
) -> Iterator[Note]:
    """`documents` and `trees` count those that could be read."""
    if not documents:
        why = "it has no rows, or `labels` and `where` leave none"
        if rejections:
            # A tree's own fault says more than that its document has no trees.
            first = min(rejections, key=lambda item: item.lost != "sentence")
            why = f"{place_of(first)}: {first.reason}"
        yield Note("error", "nothing-read", "no document could be read", examples=why)
        return
    if skipped := [place_of(item) for item in rejections if item.reason == NO_SENDERS_WORDS]:
        message = f"skipped {counted(len(skipped), 'message')} with no words of the sender's"
        yield Note("notice", "skipped", message, examples=some(skipped))
        rejections = [item for item in rejections if item.reason != NO_SENDERS_WORDS]
    for noun, good in (("document", documents), ("sentence", trees)):
        lost = [rejection for rejection in rejections if rejection.lost == noun]
        if not lost:
            continue
        reason = Counter(rejection.reason for rejection in lost).most_common(1)[0][0]
        example = next(rejection for rejection in lost if rejection.reason == reason)
        total = good + len(lost)
        message = f"{len(lost):,} of {counted(total, noun)} could not be read"
        such_as = f"{'for example ' * (len(lost) > 1)}{place_of(example)} ({reason})"
        if len(lost) >= _FEWEST_TO_STOP and len(lost) > max_share * total:
            message += "; mend them or raise `max_rejected`"
            yield Note("error", "rejected", message, examples=such_as)
        else:
            yield Note("warning", "rejected", message, examples=such_as)


def of_texts(columns: Columns) -> Iterator[Note]:
    ids = columns["id"]
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        message = "documents share an id; rename one"
        yield Note("error", "duplicate-id", message, examples=some(repeated))
    if short := [row for row, words in enumerate(columns["words"]) if words < _SHORT]:
        message = (
            f"under {_SHORT} words, too few to tell much, in {counted(len(short), 'document')}"
        )
        yield Note("warning", "short", message, examples=_some_documents(columns, short))
    if garbled := [row for row, flag in enumerate(columns["garbled"]) if flag]:
        message = (
            f"garbled characters (such as â€™, Õ or ¡¯) in {counted(len(garbled), 'document')}"
        )
        message += "; save them as UTF-8"
        yield Note("warning", "garbled", message, examples=_some_documents(columns, garbled))
    cuts = enumerate(zip(columns["removed"], columns["words"], strict=True))
    if cut := [row for row, (gone, words) in cuts if gone and sum(n for _, n in gone) > words]:
        message = f"clean-up removed most of the words of {counted(len(cut), 'document')}"
        message += "; `nld check --show ID` prints what is left"
        yield Note("notice", "cleaned", message, examples=_some_documents(columns, cut))
    if foreign := _foreign_rows(columns):
        message = f"text that does not look like English in {counted(len(foreign), 'document')}"
        examples = _some_documents(columns, foreign)
        if 2 * len(foreign) > len(ids):
            fix = "for another language, give --parser spacy:MODEL, or --job text for no parser"
            yield Note("error", "not-english", f"{message} ({fix})", examples=examples)
        else:
            yield Note("warning", "not-english", message, examples=examples)
    if 0 < sum(trees is None for trees in columns["trees"]) < len(ids):
        message = (
            "some documents are trees and others raw text; two parsers' habits can pass for style"
        )
        yield Note("warning", "mixed-parsers", message)


def of_templates(columns: Columns) -> Iterator[Note]:
    """A long paragraph near the top of many writers' texts is a task's wording, or a form's."""
    openings, units = columns["opening"], columns["unit"]
    cases = zip(openings, units, strict=True)
    uses = {(code, unit) for codes, unit in cases for code in codes if code}
    fewest = max(_FEWEST_WITH_A_TEMPLATE, _SHARE_WITH_A_TEMPLATE * len(set(units)))
    shared = {code for code, count in Counter(code for code, _ in uses).items() if count >= fewest}
    places = [
        f"paragraph {min(map(codes.index, found)) + 1} of {_name(columns, row)}"
        for row, codes in enumerate(openings)
        if (found := shared.intersection(codes))
    ]
    if places:
        message = (
            f"{counted(len(places), 'document')} have a paragraph in common, which counts as each "
            "writer's; if it is the task or part of a form, delete it from them"
        )
        yield Note("warning", "template", message, examples=some(places))


def not_english(columns: Columns) -> list[str]:
    return [columns["id"][row] for row in _foreign_rows(columns)]


def _foreign_rows(columns: Columns) -> list[int]:
    rows = enumerate(zip(columns["words"], columns["english"], strict=True))
    return [at for at, (words, score) in rows if words >= ENOUGH_TO_JUDGE and score < NOT_ENGLISH]


def of_copies(columns: Columns, pairs: Sequence[tuple[int, int]], kind: str) -> Iterator[Note]:
    labels = columns["label"]

    def named(chosen: Sequence[tuple[int, int]]) -> str:
        return some(f"{_name(columns, a)} = {_name(columns, b)}" for a, b in sorted(chosen))

    if pairs:
        message = f"{counted(len(pairs), 'pair')} of {kind}s; evaluation keeps each on one side"
        yield Note("warning", kind, message, examples=named(pairs))
    if mixed := [(a, b) for a, b in pairs if labels[a] and labels[b] and labels[a] != labels[b]]:
        message = f"different labels on {counted(len(mixed), 'pair')} of {kind}s"
        yield Note("warning", f"{kind}-labels", message, True, named(mixed))


def _of_kind(notices: Sequence[Notice], kind: str) -> str:
    """What the first notice of a kind says, or an empty string."""
    if first := min((notice for notice in notices if notice.kind == kind), default=None):
        return f"in {first.source}, " + ": ".join(filter(None, (first.message, first.examples)))
    return ""


def of_labels(
    columns: Columns, units: Mapping[str, int], wanted: Sequence[str], notices: Sequence[Notice]
) -> Iterator[Note]:
    """`units` has the number of units under each label."""
    present = set(map(value_key, units))
    for label in wanted:
        if value_key(label) not in present:
            message = "`labels` names a label which no document has"
            yield Note("error", "absent-label", message, True, repr(label))
    if not units:
        yield Note("error", "no-labels", NO_LABELS, True, _of_kind(notices, UNUSED_COLUMNS))
        return
    for label in units:
        if value_key(label) in _MAYBE_MISSING:
            message = "this is read as a label; if it means none, list it in `unlabelled`"
            yield Note("warning", "missing-label", message, True, repr(label))
    if len(units) == 1:
        message = "`nld run` and `nld train` need two labels, and the corpus has only one label"
        yield Note("error", "one-label", message, True, repr(next(iter(units))))
    if lone := [label for label, count in units.items() if count < 2]:
        message = (
            f"cannot evaluate {counted(len(lone), 'label')}, for want of two independent writers, "
            "books or documents"
        )
        yield Note("warning", "not-evaluable", message, True, some(map(repr, lone)))
    if few := [label for label, count in units.items() if 2 <= count < _FEW_UNITS]:
        message = (
            f"scores will be rough for {counted(len(few), 'label')} with under {_FEW_UNITS} "
            "independent writers, books or documents"
        )
        yield Note("warning", "small-label", message, True, some(map(repr, few)))
    common = sorted(units, key=lambda label: -units[label])[:200]
    for label in lone[:200]:
        others = [other for other in common if units[other] >= _FEW_UNITS]
        like = difflib.get_close_matches(label, others, 1, 0.8)
        if like and not any(map(str.isdigit, label)):
            message = "a rare label may be a misspelling of another"
            yield Note("warning", "misspelt-label", message, True, f"{label!r} for {like[0]!r}")

    labels_of = defaultdict(set)
    for group, label in zip(columns["group"], columns["label"], strict=True):
        if group and label:
            labels_of[group].add(label)
    if split := [f"{g} ({some(sorted(both))})" for g, both in labels_of.items() if len(both) > 1]:
        message = f"{counted(len(split), 'group')} under more than one label"
        yield Note("warning", "group-labels", message, True, some(split))
    for field in ("topic", "level"):
        yield from _of_confound(columns, field)


def _of_confound(columns: Columns, field: str) -> Iterator[Note]:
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
        yield Note("warning", f"{field}-predicts-label", message, True)


_LABELS_LISTED = 20


def _left_out(notices: Sequence[Notice], kind: str) -> Counter[str]:
    """How many documents of each label were left out."""
    counts: Counter[str] = Counter()
    for notice in notices:
        if notice.kind == kind:
            counts[notice.examples] += notice.times
    return counts


def _with_counts(counts: Counter[str]) -> str:
    labels = sorted(counts, key=lambda label: (-counts[label], label))
    return some((f"{label!r} ({counts[label]:,})" for label in labels), _LABELS_LISTED)


def of_left_out(notices: Sequence[Notice]) -> Iterator[Note]:
    for kind, noun in ((OTHER_LABEL, "document"), (OTHER_TEST_LABEL, "test document")):
        if counts := _left_out(notices, kind):
            message = f"{counted(counts.total(), noun)} left out by `labels`"
            yield Note("notice", "reading", message, examples=_with_counts(counts))


def of_test_labels(columns: Columns, notices: Sequence[Notice]) -> Iterator[Note]:
    """A label that only the test set has may be another name for one of the corpus's."""
    trained, tested = Counter[str](), Counter[str]()
    for label, is_test in zip(columns["label"], columns["held_out"], strict=True):
        if label is not None:
            (tested if is_test else trained)[label] += 1
    known = set(map(value_key, [*trained, *_left_out(notices, OTHER_LABEL)]))
    in_test = tested + _left_out(notices, OTHER_TEST_LABEL)
    if strange := Counter(
        {label: n for label, n in in_test.items() if value_key(label) not in known}
    ):
        message = (
            f"{counted(strange.total(), 'test document')} cannot be scored, since the corpus has "
            "no such label; if it has another name there, give --rename OLD=NEW"
        )
        yield Note("warning", "test-labels", message, True, _with_counts(strange))
    if tested and (untested := sorted(trained.keys() - tested.keys())):
        message = f"the model can choose {counted(len(untested), 'label')} with no test document"
        yield Note("warning", "untested-labels", message, True, ", ".join(map(repr, untested)))


def of_unused_sentences(unused: Ints, cap: int) -> list[Note]:
    """Say what a cap on the sentences of a text leaves out, given the number for each text."""
    message = (
        f"only the first {cap:,} sentences of a text are used (`pieces.max_sentences`), "
        f"which leaves out {unused.sum():,} in {(unused > 0).sum():,} of the texts"
    )
    return [Note("notice", "pieces", message)] if unused.any() else []
