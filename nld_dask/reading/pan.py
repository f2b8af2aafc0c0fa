"""PAN's verification problems: a folder for each, with `known01.txt`, …, and `unknown.txt`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nld_dask.base.errors import NldError
from nld_dask.reading.listing import list_files
from nld_dask.reading.opening import File, Opener, plain_text

_NAME = re.compile(r"(?:(.+)/)?(known[-_]?\d*|unknown)\.[\w.]+", re.IGNORECASE)
_ANSWERS = {"Y": True, "N": False}
_ONLY_PROBLEM = "problem"


class Role(NamedTuple):
    problem: str
    is_known: bool


def role_of(name: str) -> Role | None:
    """What a file with this path within the corpus is, if it is one of a problem's."""
    match = _NAME.fullmatch(name)
    return Role(match[1] or _ONLY_PROBLEM, match[2].lower() != "unknown") if match else None


def are_problems(url: str) -> bool:
    roles = {role_of(file.name) for file in list_files(url)[0]}
    return any(role and role.is_known and Role(role.problem, False) in roles for role in roles)


def read_truth(url: str) -> dict[str, bool]:
    """For each problem that a `truth.txt` beside it lists, whether one person wrote its texts."""
    truth: dict[str, bool] = {}
    with Opener() as opener:
        for file in list_files(url)[0]:
            if file.name.rpartition("/")[2].lower() == "truth.txt":
                truth |= _answers(file, plain_text(opener.read(file)).splitlines())
    return truth


def _answers(file: File, lines: Sequence[str]) -> dict[str, bool]:
    folder, answers = file.name[: -len("truth.txt")], {}
    for number, line in enumerate(lines, start=1):
        if cells := line.rsplit(maxsplit=1):
            if len(cells) < 2 or cells[1].upper() not in _ANSWERS:
                raise NldError(f"{file.name}:{number}: a line must be a problem, and then Y or N")
            answers[folder + cells[0].strip()] = _ANSWERS[cells[1].upper()]
    return answers
