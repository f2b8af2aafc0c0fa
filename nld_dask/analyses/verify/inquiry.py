"""A whole case: which texts stand on each side of each pair, and what comes of them."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa

from nld_dask.analyses.verify.answers import Answers, Weigher
from nld_dask.analyses.verify.case import (
    KNOWN,
    QUESTIONED,
    REFERENCE,
    ROLES,
    SIDE_NAMES,
    SIDES,
    Case,
    grouped,
)
from nld_dask.analyses.verify.guard import LEAST_TYPICALITY
from nld_dask.analyses.verify.independence import Involvement, involvements, quotations
from nld_dask.analyses.verify.layout import without_layout
from nld_dask.analyses.verify.reference import (
    MOST_WRITERS,
    SENTENCES_A_TEXT,
    Reference,
    Work,
    chosen_works,
)
from nld_dask.analyses.verify.samples import Method, Text, texts_of, words_in
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.analyses.verify.trials import Genres
from nld_dask.base.arrays import Ints
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.planning import batches
from nld_dask.base.wording import counted, some
from nld_dask.engine.progress import log_notes
from nld_dask.features.recipe import UNKNOWN_PARSER
from nld_dask.stats.shuffles import seeded_ranks

SURPLUS = "there is text enough without it"
_WORDS_A_SUSPECT, _WORDS_IN_A_CHECK = 200_000, 3000


class Inquiry:
    """Weighs a case, and keeps what it did with each text."""

    def __init__(self, case: Case, method: Method, job: VerifyJob) -> None:
        self.case, self.method, self.job, self.writers = case, method, job, 0
        self.parsers: set[str] = set()
        self.words: dict[tuple[int, str], int] = {}
        """How many were parsed of each text, by its role and id."""
        self.left_out: dict[tuple[int, str], str] = {}
        """Why a text was not used, likewise."""
        self.checks = Answers([], [], np.zeros((0, 2), int))
        """Known texts, each questioned against others of the same suspect."""
        self._foreign: set[Text] = set()

    def answer(self, *, by_name: bool) -> Answers:
        """Weigh every pair. With `by_name`, a namesake in the reference is the suspect."""
        case, settings = self.case, self.job.verification
        involved, trims = involvements(case, by_name=by_name), settings.trim_reference
        works = self._reference_works(involved if trims else [])
        reasons = self._early_refusals([] if trims else involved, works)
        if involved and not trims:
            sentence = "the reference has writers with a part in the case; take them out, or give "
            names = some(sorted({case.writers[part.writer].names[0] for part in involved}))
            self._note(Note("warning", "reference", f"{sentence}--trim-reference", examples=names))
        if all(reasons):
            return Answers([[]], [[]], np.zeros_like(case.pairs), reasons)
        questions, suspects = (self._sides(side) for side in SIDES)
        reference = self._reference(works)
        self._check_parsers()
        weigher = Weigher(case.corpus.runner, reference, self.method, settings, self.job.seed)
        asked = np.unique(case.pairs[[not reason for reason in reasons], KNOWN]).tolist()
        suspects = self._without_odd_texts(weigher, suspects, asked)
        answers = Answers(*self._paired(reference, questions, suspects), reasons)
        for side, name in enumerate(SIDE_NAMES):
            for at, texts in enumerate(answers.sides[side]):
                if foreign := [text.id for text in texts if text in self._foreign]:
                    reason = f"{name} is not English: {foreign[0]}"
                    answers.refuse(answers.pairs[:, side] == at, reason)
        weigher.weigh(answers, intervals=True)
        return answers

    def _note(self, note: Note) -> None:
        self.case.notes.extend(log_notes([note]))

    def _early_refusals(
        self, involved: Sequence[Involvement], works: list[list[list[int]]]
    ) -> list[str | None]:
        """For each pair, any reason to refuse it that can be seen before parsing."""
        if (enough := sum(len(rows) > 1 for rows in works)) < self.job.verification.min_writers:
            reason = (
                f"the reference has too few writers with two works each: {enough}, where "
                f"{self.job.verification.min_writers} are needed (a label is a writer, and a "
                "group is a work)"
            )
            return [reason] * len(self.case.pairs)
        quoted = quotations(self.case)
        held = {(part.side, part.member): f"the reference holds {part.what}" for part in involved}
        return [
            f"the questioned text overlaps a known one: {quoted[question, suspect]}"
            if (question, suspect) in quoted
            else held.get((QUESTIONED, question)) or held.get((KNOWN, suspect))
            for question, suspect in self.case.pairs.tolist()
        ]

    def _reference_works(self, involved: Sequence[Involvement]) -> list[list[list[int]]]:
        """The rows of each work of each writer who is used."""
        case, dropped = self.case, {part.writer: part.what for part in involved}
        ids, words, genres = (
            case.texts[REFERENCE].select(["id", "words", "genre"]).to_pydict().values()
        )
        writers = [writer for at, writer in enumerate(case.writers) if at not in dropped]
        works = chosen_works(writers, words, genres, self.job.verification.min_words, self.job.seed)
        self.writers, reasons = len(works), dict.fromkeys(range(len(ids)), "it has no writer")
        for writer in writers:
            reasons |= dict.fromkeys(writer.rows, "it repeats another text")
            unused = "it is too short, or beyond the limits of a reference"
            reasons |= dict.fromkeys(chain(*writer.works), unused)
        for at, what in dropped.items():
            reason = f"its writer has a part in the case, as {what}"
            reasons |= dict.fromkeys(case.writers[at].rows, reason)
        for row in reasons.keys() - set(chain(*chain(*works))):
            self.left_out[REFERENCE, ids[row]] = reasons[row]
        if dropped:
            sentence = (
                f"the reference loses {counted(len(dropped), 'writer')} with a part in the case"
            )
            names = some(case.writers[at].names[0] for at in sorted(dropped))
            self._note(Note("notice", "reference", sentence, examples=names))
        if len(writers) > MOST_WRITERS:
            sentence = f"{len(works)} of the reference's {len(writers):,} writers are used"
            self._note(Note("notice", "reference", sentence))
        return works

    def _parsed(self, role: int, rows: pa.Table, cap: int) -> list[Text]:
        corpus = self.case.corpus
        parsed = corpus.with_texts(without_layout(corpus.runner, rows)).parse_whole(cap)
        self.parsers.update(parsed.parsers)
        self.case.notes.extend(parsed.notes)
        texts, foreign = texts_of(parsed, rows["genre"].to_pylist()), set(parsed.not_english)
        self.words |= {(role, text.id): text.words for text in texts}
        self._foreign.update(text for text in texts if corpus.traits.english and text.id in foreign)
        return texts

    def _reference(self, works: list[list[list[int]]]) -> Reference:
        rows = sorted(chain(*chain(*works)))
        cap = min(self.job.pieces.cap or SENTENCES_A_TEXT, SENTENCES_A_TEXT)
        texts = self._parsed(REFERENCE, self.case.texts[REFERENCE].take(rows), cap)
        text_at = dict(zip(rows, texts, strict=True))
        number = {row: work[0] for one in self.case.writers for work in one.works for row in work}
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
            sentence = "some texts came as trees of an unknown parser; unless the same one made "
            sentence += "all the trees, its habits are taken for the writers'"
            self._note(Note("warning", "parser", sentence))

    def _sides(self, side: int) -> list[list[Text]]:
        """The texts of each question or suspect. Of far more than are needed, a seeded choice."""
        members, sides = self.case.members[side].values(), []
        parsed = self._parsed(side, self.case.texts[side], self.job.pieces.cap)
        for row in set(range(len(parsed))) - set(chain(*members)):
            self.left_out[side, parsed[row].id] = "it has no label, and so no suspect"
        repeats = self.case.repeats[side]
        self._set_aside(side, [parsed[row] for row in sorted(repeats)], "repeats another")
        for every_row in members:
            rows = [row for row in every_row if row not in repeats]
            ranks = seeded_ranks([parsed[row].id for row in rows], self.job.seed)
            order = [rows[at] for at in np.argsort(ranks)]
            chosen, *rest = batches(order, [parsed[row].words for row in order], _WORDS_A_SUSPECT)
            self.left_out |= {(side, parsed[row].id): SURPLUS for row in chain(*rest)}
            texts = [parsed[row] for row in sorted(chosen)]
            sides.append(self._without(side, texts, self._foreign, "does not look like English"))
        return sides

    def _set_aside(self, side: int, texts: list[Text], why: str) -> None:
        if ids := [text.id for text in texts]:
            self.left_out |= {(side, name): f"set aside: it {why}" for name in ids}
            sentence = f"a {ROLES[side]} text that {why} is set aside"
            self._note(Note("warning", "set-aside", sentence, examples=some(ids)))

    def _without(self, side: int, texts: list[Text], odd: set[Text], why: str) -> list[Text]:
        """The texts without the odd ones, unless those are most of them and so not odd at all."""
        found = [text for text in texts if text in odd]
        if 2 * len(found) > len(texts):
            return texts
        self._set_aside(side, found, why)
        return [text for text in texts if text not in odd]

    def _without_odd_texts(
        self, weigher: Weigher, suspects: list[list[Text]], asked: Sequence[int]
    ) -> list[list[Text]]:
        """Check the known texts, and set aside any that the reference could not weigh."""
        self.checks = _checked(weigher, [suspects[at] for at in asked])
        is_odd = self.checks.typicality[:, QUESTIONED] < LEAST_TYPICALITY
        odd = {self.checks.sides[QUESTIONED][at][0] for at in np.flatnonzero(is_odd).tolist()}
        kept = [self._without(KNOWN, texts, odd, "is unlike the reference") for texts in suspects]
        if kept != suspects:
            self.checks = _checked(weigher, [kept[at] for at in asked])
        return kept

    def _paired(
        self, reference: Reference, questions: list[list[Text]], suspects: list[list[Text]]
    ) -> tuple[list[list[Text]], list[list[Text]], Ints]:
        """The questions, the suspects' texts and the pairs, with one genre on each side."""
        largest = [max(_by_genre(texts), key=words_in) for texts in questions]
        for text in set(chain(*questions)) - set(chain(*largest)):
            self.left_out[QUESTIONED, text.id] = "most of the pooled text is of another genre"
        known: list[list[Text]] = []
        can_bridge = cache(reference.longest_sample)

        @cache
        def place(suspect: int, genre: str) -> int:
            def merit(texts: list[Text]) -> tuple[bool, bool, int]:
                is_usable = words_in(texts) >= self.job.verification.min_words
                is_usable &= can_bridge(Genres(texts[0].genre, genre)) > 0
                return is_usable, is_usable and texts[0].genre == genre, words_in(texts)

            known.append(max(_by_genre(suspects[suspect]), key=merit))
            return len(known) - 1

        pairs = [(at, place(who, largest[at][0].genre)) for at, who in self.case.pairs.tolist()]
        for text in set(chain(*suspects)) - set(chain(*known)):
            self.left_out[KNOWN, text.id] = "no questioned text is compared with its genre"
        return largest, known, np.array(pairs)


def _by_genre(texts: Sequence[Text]) -> list[list[Text]]:
    rows = grouped(text.genre for text in texts)
    return [[texts[row] for row in rows[genre]] for genre in sorted(rows)]


def _checked(weigher: Weigher, suspects: Sequence[Sequence[Text]]) -> Answers:
    """Question each suspect's longest texts, each against those of its genre that follow it."""
    questioned, known, settings = [], [], weigher.settings
    for texts in chain(*map(_by_genre, suspects)):
        longest = sorted(range(len(texts)), key=lambda at: -texts[at].words)[: settings.checked]
        for at in sorted(longest):
            if (others := texts[at + 1 :] + texts[:at]) and texts[at].words >= settings.min_words:
                sizes = [text.words for text in others]
                questioned.append([texts[at]])
                known.append(next(batches(others, sizes, _WORDS_IN_A_CHECK)))
    checks = Answers(questioned, known, np.arange(len(known)).repeat(2).reshape(-1, 2))
    weigher.weigh(checks, intervals=False)
    return checks
