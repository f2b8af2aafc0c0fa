"""Which row of the scores gives a system's lead. The page and the terminal state the same one."""

import re
from collections.abc import Iterable, Mapping
from typing import Any


def row_with_lead(
    scores: Iterable[Mapping[str, Any]], system: str, split: str
) -> Mapping[str, Any] | None:
    """The row that compares a system with the best baseline, if any does.

    Where that baseline's training set was capped, this is the row of the system refitted under the
    same cap, which has a name such as `default@10000`.
    """
    name = re.compile(rf"{re.escape(system)}(@\d+)?")
    compared = (row for row in scores if row["split"] == split and row["baseline"])
    return next((row for row in compared if name.fullmatch(row["system"])), None)
