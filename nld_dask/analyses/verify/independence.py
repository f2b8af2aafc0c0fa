"""Pairs whose texts quote each other, and writers of the reference who have a part in the case."""

from typing import NamedTuple

from nld_dask.analyses.verify.case import ONE_SUSPECT, Case
from nld_dask.analyses.verify.overlaps import overlaps
from nld_dask.corpus.overlap import COPY, PASSAGE
from nld_dask.reading.writer_names import namesakes_of


class Involvement(NamedTuple):
    """What one of the reference's writers has to do with a question or a suspect."""

    key: int
    """The place of that question or suspect in the case."""
    writer: int
    what: str


class Entanglements(NamedTuple):
    quoted: dict[tuple[int, int], str]
    """For a question and a suspect, the id of a known text that overlaps the questioned one."""
    of_questions: list[Involvement]
    of_suspects: list[Involvement]

    @property
    def writers(self) -> dict[int, str]:
        """The reference's writers who are involved, each with one of the ways."""
        return {part.writer: part.what for part in (*self.of_questions, *self.of_suspects)}

    def reasons(self, case: Case, *, of_reference: bool) -> list[str | None]:
        """For each of the case's pairs, the reason to refuse it, if there is one."""
        questions, suspects = (
            {part.key: f"the reference holds {part.what}" for part in parts if of_reference}
            for parts in (self.of_questions, self.of_suspects)
        )
        return [
            f"the questioned text overlaps a known one: {self.quoted[question, suspect]}"
            if (question, suspect) in self.quoted
            else questions.get(question) or suspects.get(suspect)
            for question, suspect in case.pairs.tolist()
        ]


def entanglements(case: Case, *, by_name: bool) -> Entanglements:
    """With `by_name`, a suspect's namesake in the reference is the suspect."""
    passages, *copies = overlaps(
        case.corpus.runner,
        (case.questioned, case.known, PASSAGE),
        (case.questioned, case.reference, COPY),
        (case.known, case.reference, COPY),
    )
    question_of, suspect_of, writer_of = (
        {row: at for at, rows in enumerate(sets) for row in rows}
        for sets in (
            case.questions.values(),
            case.suspects.values(),
            (one.rows for one in case.writers),
        )
    )
    known_ids, reference_ids = case.known["id"].to_pylist(), case.reference["id"].to_pylist()
    quoted = {
        (question_of[text], suspect_of[row]): known_ids[row]
        for text, row in sorted(passages, reverse=True)
        if row in suspect_of
    }
    of_questions, of_suspects = (
        [
            Involvement(key_of[text], writer_of[row], f"a copy of {what}: {reference_ids[row]}")
            for text, row in sorted(found)
            if text in key_of and row in writer_of
        ]
        for found, key_of, what in zip(
            copies, (question_of, suspect_of), ("the questioned text", "a known text"), strict=True
        )
    )
    named = {name: at for at, writer in enumerate(case.writers) for name in writer.names}
    suspects = list(case.suspects) if by_name and list(case.suspects) != [ONE_SUSPECT] else []
    namesakes = sorted(namesakes_of(suspects, list(named)))
    of_suspects += [
        Involvement(at, named[name], f"the suspect: {name}")
        for at, suspect in enumerate(suspects if namesakes else ())
        for name in sorted(namesakes_of([suspect], namesakes))
    ]
    return Entanglements(quoted, of_questions, of_suspects)
