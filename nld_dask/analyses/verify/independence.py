"""Pairs whose texts quote each other, and writers of the reference who have a part in the case."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import pyarrow as pa

from nld_dask.analyses.verify.case import (
    KNOWN,
    ONE_SUSPECT,
    QUESTIONED,
    REFERENCE,
    Case,
    stored_batches,
)
from nld_dask.base.arrays import as_column
from nld_dask.corpus.overlap import COPY, PASSAGE, Overlap, overlapping
from nld_dask.corpus.parsing import TextRow, texts_at
from nld_dask.reading.writer_names import namesakes_of


class Involvement(NamedTuple):
    """What one of the reference's writers has to do with a question or a suspect."""

    side: int
    member: int
    writer: int
    what: str


def quotations(case: Case) -> dict[tuple[int, int], str]:
    """For a question and a suspect, the id of a known text that overlaps the questioned one."""
    found = _overlaps(case, QUESTIONED, KNOWN, PASSAGE)
    return {(question, suspect): name for question, suspect, name in found}


def involvements(case: Case, *, by_name: bool) -> list[Involvement]:
    """With `by_name`, a suspect's namesake in the reference is the suspect."""
    found = [
        Involvement(side, member, writer, f"a copy of {what}: {name}")
        for side, what in ((QUESTIONED, "the questioned text"), (KNOWN, "a known text"))
        for member, writer, name in _overlaps(case, side, REFERENCE, COPY)
    ]
    named = {name: at for at, writer in enumerate(case.writers) for name in writer.names}
    if by_name and (suspects := list(case.members[KNOWN])) != [ONE_SUSPECT]:
        namesakes = sorted(namesakes_of(suspects, list(named)))
        found += [
            Involvement(KNOWN, at, named[name], f"the suspect: {name}")
            for at, suspect in enumerate(suspects)
            for name in sorted(namesakes_of([suspect], namesakes))
        ]
    return found


def _overlaps(case: Case, role: int, other: int, kind: Overlap) -> Iterator[tuple[int, int, str]]:
    """The members of two roles whose texts overlap, with the id of the second one's text."""
    runner = case.corpus.runner
    shares = product(*(stored_batches(runner, case.texts[at]) for at in (role, other)))
    tables = {
        (rows, other_rows): runner.graph.table("overlap", _overlap, left, right, kind)
        for (rows, left), (other_rows, right) in shares
    }
    runner.run(tables.values())
    members = *(side.values() for side in case.members), (one.rows for one in case.writers)
    owners, other_owners = (
        {row: at for at, rows in enumerate(members[side]) for row in rows} for side in (role, other)
    )
    for (rows, other_rows), table in tables.items():
        for pair in table.read().to_pylist():
            row, other_row = rows[pair["left"]], other_rows[pair["right"]]
            if row in owners and other_row in other_owners:
                name = case.texts[other]["id"][other_row].as_py()
                yield owners[row], other_owners[other_row], name


def _overlap(
    left: Sequence[list[TextRow]], right: Sequence[list[TextRow]], kind: Overlap
) -> pa.Table:
    found = overlapping(list(texts_at(left)), list(texts_at(right)), kind)
    return pa.table(list(map(as_column, found)), ["left", "right"])
