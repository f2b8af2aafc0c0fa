"""A whole case: which texts stand on each side of each pair, and what comes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.answers import KNOWN, QUESTIONED, SIDE_NAMES, SIDES, Answers, Weigher
from nld_dask.analyses.verify.case import ROLES, Case, grouped
from nld_dask.analyses.verify.guard import LEAST_TYPICALITY
from nld_dask.analyses.verify.independence import entanglements
from nld_dask.analyses.verify.layout import without_layout
from nld_dask.analyses.verify.reference import (
    MOST_WRITERS,
    SENTENCES_A_TEXT,
    Reference,
    Work,
    chosen_works,
)
from nld_dask.analyses.verify.samples import Text, texts_of, words_in
from nld_dask.analyses.verify.scoring import Method
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.analyses.verify.trials import Genres
from nld_dask.base.arrays import as_column
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.planning import batches
from nld_dask.base.wording import counted, some
from nld_dask.engine.progress import log_notes
from nld_dask.features.recipe import UNKNOWN_PARSER
from nld_dask.stats.shuffles import seeded_ranks

REFERENCE = 2
"""The role that follows the two sides."""
SURPLUS = "there is text enough without it"
_WORDS_A_SUSPECT, _WORDS_IN_A_CHECK = 200_000, 3000


@dataclass
class Inquiry:
    """Weighs a case, and keeps what it did with each text."""

    case: Case
    method: Method
    job: VerifyJob
    notes: list[Note] = field(default_factory=list)
    parsers: set[str] = field(default_factory=set)
    texts: dict[tuple[int, str], Text] = field(default_factory=dict)
    """Each text that was parsed, by its role and id."""
    left_out: dict[tuple[int, str], str] = field(default_factory=dict)
    """Why a text was not used, likewise."""
    checks: Answers = field(default_factory=lambda: Answers([], [], np.zeros((0, 2), int)))
    """Known texts, each questioned against others of the same suspect."""
    writers: int = 0
    _foreign: set[Text] = field(default_factory=set)

    def answer(self, *, by_name: bool) -> Answers:
        """Weigh every pair. With `by_name`, a namesake in the reference is the suspect."""
        case, settings = self.case, self.job.verification
        tangled = entanglements(case, by_name=by_name)
        reasons = tangled.reasons(case, of_reference=not settings.trim_reference)
        works = self._reference_works(tangled.writers if settings.trim_reference else {})
        if (enough := sum(len(rows) > 1 for rows in works)) < settings.min_writers:
            reason = (
                f"the reference has too few writers with two works each: {enough}, where "
                f"{settings.min_writers} are needed (a label is a writer, and a group is a work)"
            )
            reasons = [reason] * len(reasons)
        if all(reasons):
            answers = Answers([[]], [[]], np.zeros_like(case.pairs))
            answers.reasons = reasons
            return answers
        questions, suspects = (self._sides(side) for side in SIDES)
        weigher = Weigher(
            case.corpus.runner, self._reference(works), self.method, settings, self.job.seed
        )
        self._check_parsers()
        asked = {
            suspect
            for (_, suspect), reason in zip(case.pairs.tolist(), reasons, strict=True)
            if not reason
        }
        suspects = self._without_odd_texts(weigher, suspects, sorted(asked))
        answers = self._paired(weigher.reference, questions, suspects)
        answers.reasons = reasons
        for side, name in enumerate(SIDE_NAMES):
            for at, texts in enumerate(answers.sides[side]):
                if foreign := [text.id for text in texts if text in self._foreign]:
                    answers.refuse(
                        answers.pairs[:, side] == at, f"{name} is not English: {foreign[0]}"
                    )
        weigher.weigh(answers, intervals=True)
        return answers

    def _note(self, note: Note) -> None:
        self.notes += log_notes([note])

    def _reference_works(self, involved: dict[int, str]) -> list[list[list[int]]]:
        """The rows of each work of each writer who is used."""
        case, table = self.case, self.case.reference
        ids, words, genres = (table[name].to_pylist() for name in ("id", "words", "genre"))
        writers = [writer for at, writer in enumerate(case.writers) if at not in involved]
        works = chosen_works(writers, words, genres, self.job.verification.min_words, self.job.seed)
        self.writers, reasons = len(works), dict.fromkeys(range(len(ids)), "it has no writer")
        for at, writer in enumerate(case.writers):
            reasons |= dict.fromkeys(writer.rows, "it repeats another text")
            reasons |= dict.fromkeys(
                chain(*writer.works), "it is too short, or beyond the limits of a reference"
            )
            if at in involved:
                reasons |= dict.fromkeys(
                    writer.rows, f"its writer has a part in the case, as {involved[at]}"
                )
        for row in reasons.keys() - set(chain(*chain(*works))):
            self.left_out[REFERENCE, ids[row]] = reasons[row]
        if involved:
            sentence = (
                f"the reference loses {counted(len(involved), 'writer')} with a part in the case"
            )
            names = some(case.writers[at].names[0] for at in sorted(involved))
            self._note(Note("notice", "reference", sentence, examples=names))
        if len(writers) > MOST_WRITERS:
            sentence = f"{len(works)} of the reference's {len(writers):,} writers are used"
            self._note(Note("notice", "reference", sentence))
        return works

    def _parsed(self, role: int, rows: pa.Table, cap: int) -> list[Text]:
        corpus = self.case.corpus
        parsed = corpus.with_texts(without_layout(corpus.runner, rows)).parse_whole(cap)
        self.parsers.update(parsed.parsers)
        self.notes += parsed.notes
        texts, foreign = texts_of(parsed, rows["genre"].to_pylist()), set(parsed.not_english)
        self.texts |= {(role, text.id): text for text in texts}
        self._foreign.update(text for text in texts if corpus.traits.english and text.id in foreign)
        return texts

    def _reference(self, works: list[list[list[int]]]) -> Reference:
        rows, cap = (
            sorted(chain(*chain(*works))),
            min(self.job.pieces.cap or SENTENCES_A_TEXT, SENTENCES_A_TEXT),
        )
        texts = self._parsed(REFERENCE, self.case.reference.take(as_column(np.array(rows))), cap)
        text_at = dict(zip(rows, texts, strict=True))
        number = {
            row: work[0] for writer in self.case.writers for work in writer.works for row in work
        }
        parts = [
            Work(writer, number[part[0]], [text_at[row] for row in part])
            for writer, parts in enumerate(works)
            for part in parts
        ]
        return Reference(parts, self.job.verification.min_writers)

    def _check_parsers(self) -> None:
        if len(self.parsers - {UNKNOWN_PARSER}) > 1:
            raise NldError(
                "the texts were parsed by different parsers, whose habits would be taken for the "
                "writers'; give all as raw text"
            )
        if len(self.parsers) > 1:
            sentence = (
                "some texts came as trees of an unknown parser; unless the same one made all "
            )
            sentence += "the trees, its habits are taken for the writers'"
            self._note(Note("warning", "parser", sentence))

    def _sides(self, side: int) -> list[list[Text]]:
        """The texts of each question or suspect. Of far more than are needed, a seeded choice."""
        case = self.case
        table, members = ((case.questioned, case.questions), (case.known, case.suspects))[side]
        parsed, sides = self._parsed(side, table, self.job.pieces.cap), []
        for row in set(range(len(parsed))) - set(chain(*members.values())):
            self.left_out[side, parsed[row].id] = "it has no label, and so no suspect"
        for rows in members.values():
            texts = [parsed[row] for row in rows]
            order = np.argsort(seeded_ranks([text.id for text in texts], self.job.seed)).tolist()
            chosen, *rest = batches(order, [texts[at].words for at in order], _WORDS_A_SUSPECT)
            for at in chain(*rest):
                self.left_out[side, texts[at].id] = SURPLUS
            texts = [texts[at] for at in sorted(chosen)]
            sides.append(
                self._set_aside(side, texts, self._foreign, "it does not look like English")
            )
        return sides

    def _set_aside(self, side: int, texts: list[Text], odd: set[Text], why: str) -> list[Text]:
        """The texts without the odd ones, unless those are most of them and so not odd at all."""
        ids = [text.id for text in texts if text in odd]
        if not ids or 2 * len(ids) > len(texts):
            return texts
        self.left_out |= {(side, name): f"set aside: {why}" for name in ids}
        self._note(
            Note(
                "warning",
                "set-aside",
                f"a {ROLES[side]} text is set aside where {why}",
                examples=some(ids),
            )
        )
        return [text for text in texts if text not in odd]

    def _without_odd_texts(
        self, weigher: Weigher, suspects: list[list[Text]], asked: Sequence[int]
    ) -> list[list[Text]]:
        """Check the known texts, and set aside any that the reference could not weigh."""
        self.checks = _checked(weigher, [suspects[at] for at in asked])
        is_odd = self.checks.typicality[:, QUESTIONED] < LEAST_TYPICALITY
        odd = {self.checks.sides[QUESTIONED][at][0] for at in np.flatnonzero(is_odd).tolist()}
        kept = [
            self._set_aside(KNOWN, texts, odd, "it is unlike the reference") for texts in suspects
        ]
        if kept != suspects:
            self.checks = _checked(weigher, [kept[at] for at in asked])
        return kept

    def _paired(
        self, reference: Reference, questions: list[list[Text]], suspects: list[list[Text]]
    ) -> Answers:
        """The case's pairs, each with one genre on each side."""
        largest = [max(_by_genre(texts).values(), key=words_in) for texts in questions]
        for texts, kept in zip(questions, largest, strict=True):
            for text in set(texts) - set(kept):
                self.left_out[QUESTIONED, text.id] = "most of the pooled text is of another genre"
        known: list[list[Text]] = []
        can_bridge = cache(reference.longest_sample)

        @cache
        def place(suspect: int, genre: str) -> int:
            def merit(texts: list[Text]) -> tuple[bool, bool, int]:
                is_usable = words_in(texts) >= self.job.verification.min_words
                is_usable &= can_bridge(Genres(texts[0].genre, genre)) > 0
                return is_usable, is_usable and texts[0].genre == genre, words_in(texts)

            known.append(max(_by_genre(suspects[suspect]).values(), key=merit))
            return len(known) - 1

        pairs = [
            (text, place(suspect, largest[text][0].genre))
            for text, suspect in self.case.pairs.tolist()
        ]
        for text in set(chain(*suspects)) - set(chain(*known)):
            self.left_out[KNOWN, text.id] = "no questioned text is compared with its genre"
        return Answers(largest, known, np.array(pairs))


def _by_genre(texts: Sequence[Text]) -> dict[str, list[Text]]:
    rows = grouped(text.genre for text in texts)
    return {genre: [texts[row] for row in rows[genre]] for genre in sorted(rows)}


def _checked(weigher: Weigher, suspects: Sequence[Sequence[Text]]) -> Answers:
    """Question each suspect's longest texts, each against those of its genre that follow it."""
    questioned, known, settings = [], [], weigher.settings
    for texts in chain(*(_by_genre(texts).values() for texts in suspects)):
        longest = sorted(range(len(texts)), key=lambda at: -texts[at].words)[: settings.checked]
        for at in sorted(longest):
            if (others := texts[at + 1 :] + texts[:at]) and texts[at].words >= settings.min_words:
                questioned.append([texts[at]])
                known.append(
                    next(batches(others, [text.words for text in others], _WORDS_IN_A_CHECK))
                )
    checks = Answers(questioned, known, np.arange(len(known)).repeat(2).reshape(-1, 2))
    weigher.weigh(checks, intervals=False)
    return checks
