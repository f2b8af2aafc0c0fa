"""What `nld contrast` compares: the label that each text gets, and the columns to allow for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from nld_dask.analyses.contrast.contrasts import Study, study_of
from nld_dask.analyses.contrast.ranking import POOLED, Transfer
from nld_dask.analyses.contrast.tasks import MOST_COMPARED
from nld_dask.analyses.contrast.trends import LEAST_WRITERS, TrendStudy, scale_of, trend_study
from nld_dask.base.arrays import Floats, Ints, numbered
from nld_dask.base.errors import NldError
from nld_dask.base.names import OTHERS, largest_labels
from nld_dask.base.notes import Note
from nld_dask.base.settings import unknown
from nld_dask.base.wording import counted, some
from nld_dask.reading.columns import key_of
from nld_dask.reading.typography import value_key

Cells = list[str | None]
USUAL_COLUMNS = ("label", "level", "topic")
_MOST_STEPS = 8


@dataclass(frozen=True)
class Question:
    by: str
    labels: Cells
    """Of each text, or None if it is left out. On a scale, it names the text's step."""
    columns: dict[str, Cells]
    categorical: list[str]
    against: str | None = None
    whole: str | None = None
    """The name of the first of two corpora, if its labels are compared one by one too."""
    places: Floats | None = None
    """Of each text, on the scale of a trend."""

    @property
    def rows(self) -> Ints:
        return np.flatnonzero([label is not None for label in self.labels])

    @property
    def names(self) -> list[str]:
        """The labels that get rows, and the one that they are compared with."""
        return largest_labels(filter(None, self.labels), len(self.labels))

    def of_whole(self) -> "Question":
        """The first corpus against the second."""
        labels = [name if name in (None, self.against) else self.whole for name in self.labels]
        return replace(self, labels=labels)

    def among_peers(self) -> "Question | None":
        """The labels against each other, if several are compared with one."""
        if self.against is None or len(self.names) < 3:
            return None
        labels = [None if label == self.against else label for label in self.labels]
        return replace(self, labels=labels, against=None)

    def study(self, documents: pa.Table) -> Study:
        """The comparison of labels or, on a scale, of its steps, with nothing allowed for."""
        rows = self.rows
        about = documents.select(["unit", "words"]).append_column("label", pa.array(self.labels))
        columns = self._columns_in(rows) if self.places is None else {}
        return study_of(about.take(rows), self.against, columns, self.categorical)

    def trend(self, documents: pa.Table) -> TrendStudy | None:
        if self.places is None:
            return None
        rows = self.rows
        columns = self._columns_in(rows)
        return trend_study(self.places[rows], documents.take(rows), columns, self.categorical)

    def _columns_in(self, rows: Ints) -> dict[str, Cells]:
        return {name: [cells[row] for row in rows] for name, cells in self.columns.items()}


def question_of(
    texts: pa.Table, by: str, settings: Transfer, corpora: Sequence[str]
) -> tuple[Question, list[Note]]:
    """The question for a review's texts, with notes. It is refused if nothing can be compared.

    `corpora` has the name of one corpus or of two. The second's texts are those `held_out`.
    """
    further = list(map(dict, texts["further"].to_pylist()))
    every = {name: texts[name].to_pylist() for name in (*USUAL_COLUMNS, "group")}
    every |= {name: [row.get(name) for row in further] for name in sorted(set().union(*further))}
    names = {key_of(name): name for name in every}
    for name in (by, *settings.allow_for, *settings.ignore, *settings.categorical):
        if key_of(name) not in names:
            raise NldError(unknown("column", name, every))
    by, allowed = names[key_of(by)], [names[key_of(name)] for name in settings.allow_for]
    if blank := [name for name in allowed if not any(every[name])]:
        raise NldError(f"no text has a {blank[0]} to allow for")
    if stray := {by, "group"} & set(allowed):
        raise NldError(f"every test uses the {min(stray)}, so it cannot be allowed for")
    ignored = {by, *(names[key_of(name)] for name in settings.ignore)}
    # A second corpus has labels of another kind, and labels that are levels say the same again.
    if len(corpora) > 1 or ((scale := scale_of(every["label"])) and scale.names):
        ignored |= {"label"} - set(allowed)
    columns = {name: every[name] for name in (*USUAL_COLUMNS, *allowed) if name not in ignored}
    categorical = [names[key_of(name)] for name in ("topic", "group", *settings.categorical)]
    question = Question(by, _one_spelling(every[by]), columns, [*categorical, "label"])

    if len(corpora) > 1:
        question = _of_two(question, texts["held_out"].to_pylist(), *corpora)
    elif settings.reference is not None:
        spellings = {value_key(name): name for name in question.names}
        if value_key(settings.reference) not in spellings:
            raise NldError(unknown(by, settings.reference, question.names))
        question = replace(question, against=spellings[value_key(settings.reference)])
    elif by not in categorical:
        question = _on_scale(question)
    _require_writers(question, texts["unit"].to_pylist())
    kept = set(largest_labels(filter(None, question.labels), MOST_COMPARED, question.against))
    labels = [label if label is None or label in kept else POOLED for label in question.labels]
    return replace(question, labels=labels), _notes(question, every[by])


def _one_spelling(cells: Cells) -> Cells:
    first = {value_key(cell): cell for cell in sorted(set(filter(None, cells)), reverse=True)}
    return [first[value_key(cell)] if cell else None for cell in cells]


def _of_two(question: Question, is_second: Sequence[bool], first: str, second: str) -> Question:
    pairs = list(zip(question.labels, is_second, strict=True))
    values = {label for label, is_other in pairs if not is_other}
    if len({first, second, OTHERS} - values) < 3:
        first, second = "the first corpus", "the second corpus"
    is_divided = len(values - {None}) > 1
    first = (values.pop() if len(values) == 1 else None) or first
    labels: Cells = [
        second if is_other else (label or POOLED) if is_divided else first
        for label, is_other in pairs
    ]
    return replace(question, labels=labels, against=second, whole=first if is_divided else None)


def _on_scale(question: Question) -> Question:
    """The question as a trend, if its values are in order. Many values make a few wide steps."""
    scale = scale_of(question.labels, is_level=question.by == "level")
    if scale is None:
        return question
    is_placed = np.isfinite(scale.places)
    ordered = np.sort(scale.places[is_placed])
    steps = np.searchsorted(ordered, scale.places)
    steps = steps * _MOST_STEPS // len(ordered) if len(set(ordered)) > _MOST_STEPS else steps
    labels = np.full(len(steps), None)
    for step in np.unique(steps[is_placed]):
        places = scale.places[is_placed & (steps == step)]
        ends = (scale.names.get(end, f"{end:.12g}") for end in (places.min(), places.max()))
        labels[is_placed & (steps == step)] = "–".join(dict.fromkeys(ends))
    return replace(question, labels=labels.tolist(), places=scale.places)


def _require_writers(question: Question, units: Sequence[str]) -> None:
    """One writer's habits cannot be told from a label's."""
    if len(question.names) < 2:
        raise NldError(
            f"the texts have {counted(len(question.names), 'value')} of {question.by}, so there "
            "is nothing to compare; name another column with --by, or give a second corpus"
        )
    question = question.of_whole() if question.whole else question
    pairs = {(question.labels[row], units[row]) for row in question.rows}
    names, label = numbered([name or "" for name, _ in pairs])
    writers = dict(zip(names, np.bincount(label), strict=True))
    if question.places is not None:
        if len({unit for _, unit in pairs}) < LEAST_WRITERS:
            raise NldError(f"a trend needs at least {LEAST_WRITERS} independent writers or texts")
    elif not any(
        min(count, writers.get(question.against or "", len(pairs) - count)) > 1
        for name, count in writers.items()
        if name != question.against
    ):
        raise NldError("each side of a comparison needs at least two independent writers or texts")


def _notes(question: Question, cells: Cells) -> list[Note]:
    notes = []
    if lost := [cell for cell, label in zip(cells, question.labels, strict=True) if label is None]:
        what = "no value to compare by" if question.places is None else "no place on the scale"
        sentence = f"{counted(len(lost), 'text')} with {what} cannot be used"
        values = some(sorted(set(filter(None, lost))))
        notes.append(Note("warning", "left-out", sentence, True, values))
    if len(question.names) > MOST_COMPARED:
        sentence = f"only the {MOST_COMPARED} largest labels get rows of their own"
        notes.append(Note("notice", "largest-labels", sentence, True))
    return notes
