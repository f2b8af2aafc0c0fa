"""From a case to a ratio for each pair, or the reason why it can have none."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.case import ONE_SUSPECT, Case, Writer
from nld_dask.analyses.verify.overlaps import overlaps
from nld_dask.analyses.verify.ratios import RatioCalibration
from nld_dask.analyses.verify.samples import (
    MOST_WRITERS,
    REFERENCE_SENTENCES_A_TEXT,
    Reference,
    SampleCut,
    Text,
    chosen_works,
    cut,
    enough_of,
    texts_of,
    words_in,
)
from nld_dask.analyses.verify.scoring import (
    HeldOutWriters,
    Method,
    SampledReference,
    calibration_of,
    norm_of,
    plan_reference,
    plan_scores,
    plan_trials,
    read_matrix,
)
from nld_dask.analyses.verify.space import DOUBTFUL_TYPICALITY, LEAST_TYPICALITY
from nld_dask.analyses.verify.trials import Verification, sample_words, samples_in_trials
from nld_dask.base.arrays import Flags, Floats, Ints, as_column
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.wording import counted, some
from nld_dask.corpus.overlap import COPY, PASSAGE
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.features.recipe import UNKNOWN_PARSER
from nld_dask.reading.writer_names import namesakes_of

NO_CALIBRATION = -1
QUESTIONED, KNOWN = SIDES = range(2)
"""The two sides of a pair, as they index its row and all else that is kept by side."""
_SIDE_NAMES = "the questioned text", "the known text"


@dataclass
class Answers:
    """What is known so far of each of a case's pairs. The first reason to refuse one stands."""

    pairs: Ints
    reasons: list[str | None]
    scores: Floats
    calibration: Ints
    """An index into `calibrations`."""
    lengths: Ints
    """The length of its samples."""
    typicality: Floats
    """How like the reference its questioned text is, and how like it its known texts are."""
    calibrations: list[RatioCalibration] = field(default_factory=list)
    sampled: dict[int, SampledReference] = field(default_factory=dict)
    """The reference, as it is cut for each length of sample."""
    sides: tuple[list[list[Text]], list[list[Text]]] = ([], [])
    """The texts of each questioned text, and of each suspect."""
    notes: list[Note] = field(default_factory=list)
    parsers: set[str] = field(default_factory=set)
    writers: int = 0

    @classmethod
    def to(cls, pairs: Ints) -> "Answers":
        size = len(pairs)
        none = np.full(size, np.nan), np.full(size, NO_CALIBRATION), np.zeros(size, np.int64)
        return cls(pairs, [None] * size, *none, np.full((size, 2), np.nan))

    def refuse(self, which: Flags | Ints, reason: str) -> None:
        for pair in np.arange(len(self.pairs))[which].tolist():
            self.reasons[pair] = self.reasons[pair] or reason

    def refuse_sides(self, side: int, reasons: dict[int, str]) -> None:
        """Refuse all the pairs of some questioned texts or suspects."""
        for pair in np.flatnonzero(np.isin(self.pairs[:, side], list(reasons))).tolist():
            self.reasons[pair] = self.reasons[pair] or reasons[self.pairs[pair, side]]

    @property
    def open(self) -> Flags:
        return np.array([reason is None for reason in self.reasons], bool)

    @property
    def ratios(self) -> Floats:
        """Each pair's log10 ratio, which is NaN if the pair was refused."""
        ratios = np.full(len(self.pairs), np.nan)
        for at, calibration in enumerate(self.calibrations):
            own = self.calibration == at
            ratios[own] = calibration.curve.ratios(self.scores[own])
        return np.where(self.open, ratios, np.nan)

    def cuts(self, pairs: Ints, side: int) -> dict[int, SampleCut]:
        """The samples of one side of some pairs, which have one length."""
        length, keys = int(self.lengths[pairs[0]]), np.unique(self.pairs[pairs, side]).tolist()
        return {key: cut(self.sides[side][key], length) for key in keys}


def answer(
    case: Case,
    method: Method,
    settings: Verification,
    *,
    seed: int,
    max_sentences: int,
    by_name: bool,
) -> Answers:
    """Weigh every pair. With `by_name`, a suspect's namesake in the reference is the suspect."""
    runner, answers = case.corpus.runner, Answers.to(case.pairs)
    writers = _independent_writers(case, answers, by_name=by_name, trims=settings.trim_reference)
    words = case.reference["words"].to_pylist()
    works = chosen_works(writers, words, settings.min_words, seed)
    answers.writers = len(works)
    if (enough := sum(len(own) > 1 for own in works)) < settings.min_writers:
        reason = (
            f"the reference has too few writers with two works each: {enough}, where "
            f"{settings.min_writers} are needed (a label is a writer, and a group is a work)"
        )
        answers.reasons = [reason] * len(case.pairs)
    if not answers.open.any():
        return answers
    if len(writers) > MOST_WRITERS:
        sentence = f"{len(works)} of the reference's {len(writers):,} writers are used"
        answers.notes += log_notes([Note("notice", "reference", sentence)])
    reference = _parsed(case, works, answers, max_sentences, seed)
    words_of = [np.array([words_in(texts) for texts in side]) for side in answers.sides]
    for side, own in enumerate(words_of):
        reason = "{} is too short: {:,} words, where {:,} are needed"
        short = np.flatnonzero(own < settings.min_words).tolist()
        answers.refuse_sides(
            side,
            {at: reason.format(_SIDE_NAMES[side], own[at], settings.min_words) for at in short},
        )
    shorter = np.minimum(*(words_of[side][case.pairs[:, side]] for side in SIDES))
    answers.lengths = sample_words(shorter.clip(max=reference.longest_sample(settings.min_writers)))
    plans = [
        _planned(runner, reference, method, answers, length, settings.min_writers, seed)
        for length in np.unique(answers.lengths[answers.open]).tolist()
    ]
    runner.run(table for plan in plans for table in plan.tables)
    for plan in plans:
        _gather(plan, answers)
    return answers


def _independent_writers(
    case: Case, answers: Answers, *, by_name: bool, trims: bool
) -> list[Writer]:
    """Refuse the pairs whose texts overlap, and those in which the reference has a part."""
    passages, *copies = overlaps(
        case.corpus.runner,
        (case.questioned, case.known, PASSAGE),
        (case.questioned, case.reference, COPY),
        (case.known, case.reference, COPY),
    )
    suspect_of = {row: at for at, rows in enumerate(case.suspects.values()) for row in rows}
    known_ids, reference_ids = (it["id"].to_pylist() for it in (case.known, case.reference))
    shared = {(text, suspect_of.get(row)): known_ids[row] for text, row in sorted(passages)[::-1]}
    quoting = np.isin(case.pairs[:, QUESTIONED], [text for text, _ in shared])
    for at in np.flatnonzero(quoting).tolist():
        if name := shared.get(tuple(case.pairs[at].tolist())):
            answers.reasons[at] = f"the questioned text overlaps a known one: {name}"

    writer_of = {row: at for at, writer in enumerate(case.writers) for row in writer.rows}
    parts: list[_Involvement] = [
        _Involvement(side, key, writer_of[row], f"a copy of {what}: {reference_ids[row]}")
        for side, what in enumerate(("the questioned text", "a known text"))
        for own, row in sorted(copies[side])
        if (key := suspect_of.get(own) if side == KNOWN else own) is not None and row in writer_of
    ]
    named = {name: at for at, writer in enumerate(case.writers) for name in writer.names}
    suspects = list(case.suspects) if by_name and list(case.suspects) != [ONE_SUSPECT] else []
    namesakes = sorted(namesakes_of(suspects, list(named)))
    parts += [
        _Involvement(KNOWN, at, named[name], f"the suspect: {name}")
        for at, suspect in enumerate(suspects if namesakes else ())
        for name in sorted(namesakes_of([suspect], namesakes))
    ]
    if not trims:
        for side in SIDES:
            reasons = {it.key: f"the reference holds {it.what}" for it in parts if it.side == side}
            answers.refuse_sides(side, reasons)
        return case.writers
    if involved := {part.writer for part in parts}:
        sentence = f"the reference loses {counted(len(involved), 'writer')} with a part in the case"
        names = some(case.writers[at].names[0] for at in sorted(involved))
        answers.notes += log_notes([Note("notice", "reference", sentence, examples=names)])
    return [writer for at, writer in enumerate(case.writers) if at not in involved]


class _Involvement(NamedTuple):
    """What one of the reference's writers has to do with one side of some pairs."""

    side: int
    key: int
    writer: int
    what: str


def _parsed(
    case: Case, works: list[list[list[int]]], answers: Answers, cap: int, seed: int
) -> Reference:
    """Parse the case's texts, which go to `answers`, and the chosen works of the reference."""

    def parsed(texts: pa.Table, cap: int) -> ParsedCorpus:
        corpus = case.corpus.with_texts(texts).parse_whole(cap)
        answers.parsers.update(corpus.parsers)
        answers.notes += corpus.notes
        return corpus

    rows = sorted(row for own in works for it in own for row in it)
    questioned, known = parsed(case.questioned, cap), parsed(case.known, cap)
    reference = parsed(
        case.reference.take(as_column(np.array(rows))),
        min(cap or REFERENCE_SENTENCES_A_TEXT, REFERENCE_SENTENCES_A_TEXT),
    )
    if len(answers.parsers - {UNKNOWN_PARSER}) > 1:
        raise NldError(
            "the texts were parsed by different parsers, whose habits would be taken for the "
            "writers'; give all as raw text"
        )
    if len(answers.parsers) > 1:
        sentence = "some texts came as trees of an unknown parser; unless the same one made all "
        sentence += "the trees, its habits are taken for the writers'"
        answers.notes += log_notes([Note("warning", "parser", sentence)])
    known_texts = texts_of(known)
    answers.sides = (
        [[text] for text in texts_of(questioned)],
        [enough_of([known_texts[row] for row in it], seed) for it in case.suspects.values()],
    )
    for side, corpus in enumerate((questioned, known) if case.corpus.traits.english else ()):
        foreign = set(corpus.not_english)
        reasons = {
            at: f"{_SIDE_NAMES[side]} is not English: {text.id}"
            for at, texts in enumerate(answers.sides[side])
            for text in texts
            if text.id in foreign
        }
        answers.refuse_sides(side, reasons)
    text_at = dict(zip(rows, texts_of(reference), strict=True))
    return Reference([[[text_at[row] for row in work] for work in own] for own in works])


class _Plan(NamedTuple):
    """The tasks for the pairs whose samples have one length."""

    sampled: SampledReference
    folds: list[HeldOutWriters]
    pairs: Ints
    sample_words: Floats
    """For each of those pairs, the real length of its questioned and its known samples."""
    trials: dict[tuple[int, int], tuple[Flags, Table]]
    """For each number of questioned and of known samples, the pairs and their table of trials."""
    scores: list[tuple[Ints, Table]]

    @property
    def tables(self) -> list[Table]:
        own = [table for _, table in (*self.trials.values(), *self.scores, *self.folds)]
        return [*own, *self.sampled.counts]


def _planned(
    runner: Runner,
    reference: Reference,
    method: Method,
    answers: Answers,
    length: int,
    min_writers: int,
    seed: int,
) -> _Plan:
    graph, pairs = runner.graph, np.flatnonzero(answers.open & (answers.lengths == length))
    sampled, folds = plan_reference(graph, reference, method, length, seed)
    answers.sampled[length], population = sampled, sampled.population
    most = population.longest_trials(min_writers)[::-1]
    cuts, shapes, words = [answers.cuts(pairs, side) for side in SIDES], [], []
    for side, own in enumerate(cuts):
        place = np.searchsorted(list(own), answers.pairs[pairs, side])
        samples = np.array([it.samples for it in own.values()])
        shapes.append(samples_in_trials(samples, most[side])[place])
        words.append(np.array([it.sample_words for it in own.values()])[place])
    trials = {
        (questioned, known): (
            (shapes[QUESTIONED] == questioned) & (shapes[KNOWN] == known),
            plan_trials(graph, population, folds, known, questioned),
        )
        for questioned, known in np.unique(np.column_stack(shapes), axis=0).tolist()
    }
    scores = plan_scores(
        graph, sampled, method, cuts[KNOWN], cuts[QUESTIONED], answers.pairs[pairs]
    )
    return _Plan(sampled, folds, pairs, np.column_stack(words), trials, list(scores))


def _gather(plan: _Plan, answers: Answers) -> None:
    population = plan.sampled.population
    norm = norm_of(population, plan.folds)
    for rows, table in plan.scores:
        answers.scores[plan.pairs[rows]] = read_matrix(table, "score")[:, 0]
        for side, column in enumerate(("questioned", "known")):
            typicality = norm.typicality(read_matrix(table, column), plan.sample_words[rows, side])
            answers.typicality[plan.pairs[rows], side] = typicality
    for side, name in enumerate(_SIDE_NAMES):
        reason = f"the reference is unlike {name}; it needs texts of the same genre and period"
        answers.refuse(answers.typicality[:, side] < LEAST_TYPICALITY, reason)
    length = round(float(np.median(population.words)))
    for (questioned, known), (which, table) in plan.trials.items():
        calibration = calibration_of(table, known * length, questioned * length)
        answers.calibration[plan.pairs[which]] = len(answers.calibrations)
        answers.calibrations.append(calibration)
        if calibration.validation.cllr >= 1 or not calibration.curve.slope:
            reason = "at these lengths, the reference's own writers cannot be told apart; it "
            reason += "takes longer texts, or more writers"
            answers.refuse(plan.pairs[which], reason)
        own = plan.pairs[which]
        is_doubtful = answers.typicality[own].mean(axis=1) < DOUBTFUL_TYPICALITY
        too_alike = answers.scores[own] > calibration.highest_usual_score
        reason = "the reference is unlike both texts, which are more alike than its writers' own "
        answers.refuse(own[is_doubtful & too_alike], f"{reason}works are")
