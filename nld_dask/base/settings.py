"""Tables of settings, and the marks on their fields.

A setting is declared once, as a field. Its key in a job's file, its Python keyword, its option and
its row in the manual all come from that.
"""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

Mark = TypeVar("Mark")


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is not known, with the nearest that is."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
    return f"unknown {what} {name!r}" + (f"; the nearest is {nearest[0]!r}" if nearest else "")


class Settings(BaseModel):
    """Checked, immutable settings. An unknown key is an error that names the nearest known one.

    A field with `exclude=True` belongs to one call, so a job's file cannot hold it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
    is_job: ClassVar[bool] = False
    """Whether a job's file can give these settings."""

    @property
    def inputs(self) -> list[str]:
        """All that a command may read, which none of its outputs may replace."""
        return [url for _, url in marked_values(self, Input)]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise ValueError(unknown("key", key, known))
        return values


@dataclass(frozen=True)
class Option:
    """Marks a setting that has an option on the command line."""

    help: str
    metavar: str | None = None
    name: str | None = None
    """The option's name, and a Python keyword, where that is not the field's."""
    aliases: tuple[str, ...] = ()
    opposite: str | None = None
    """The flag that turns the setting off."""
    heading: str = "Options"
    parse: Callable[[Sequence[str]], Any] | None = None
    """From all that a repeated option was given to the setting. It may raise a `ValueError`."""
    required: bool = False
    default: str | None = None
    """This and `required` hold on the command line alone, which has no result to return."""


@dataclass(frozen=True)
class Input:
    """Marks a setting that names what a command reads, which no output may replace."""

    resolve: Callable[[str, str], str] | None = None
    """From a value and the folder of its job's file to a full path, if it is no plain path."""


class Output:
    """Marks a setting that names what a command writes."""


class Setting(NamedTuple):
    """A field, with the keys of the tables that lead to it."""

    keys: tuple[str, ...]
    field: FieldInfo

    def mark(self, kind: type[Mark]) -> Mark | None:
        return next((mark for mark in self.field.metadata if isinstance(mark, kind)), None)

    @property
    def keyword(self) -> str:
        option = self.mark(Option)
        return (option and option.name) or self.keys[-1]

    @property
    def table(self) -> type[Settings] | None:
        """Its model, if it is a table of further settings."""
        kind = self.field.annotation
        kinds = get_args(kind) if type(None) in get_args(kind) else [kind]
        return next((kind for kind in kinds if isinstance(kind, type(Settings))), None)


@cache
def settings_in(model: type[Settings]) -> tuple[Setting, ...]:
    """A model's own settings, and then those of its tables."""
    outer = [Setting((field.alias or name,), field) for name, field in model.model_fields.items()]
    inner = [
        Setting(setting.keys + keys, field)
        for setting in outer
        if setting.table
        for keys, field in settings_in(setting.table)
    ]
    return (*outer, *inner)


def marked_values(settings: Settings, kind: type) -> Iterator[tuple[Setting, str]]:
    """The paths that some settings hold under a mark, at any depth."""
    for name, value in settings:
        setting = Setting((name,), type(settings).model_fields[name])
        parts = value.values() if isinstance(value, dict) else [value]
        for part in value if isinstance(value, tuple) else parts:
            if isinstance(part, Settings):
                yield from marked_values(part, kind)
            elif part and setting.mark(kind):
                yield setting, part


def first_problem(error: ValidationError, *table: str) -> str:
    """One line that names a bad setting and what is wrong with it."""
    problem = error.errors()[0]
    keys = (*table, *problem["loc"])
    place = ".".join(str(key + 1 if isinstance(key, int) else key) for key in keys)
    cause = problem.get("ctx", {}).get("error")
    message = problem["msg"] if cause is None else str(cause)
    if cause is None and problem["type"] != "missing":
        message += f", not {problem['input']!r}"
    return f"{place}: {message}" if place else message
