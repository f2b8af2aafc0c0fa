"""Named constructions, and the TOML files in which the bundled ones and users' own are written."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from pydantic import Field, ValidationError

from nld_dask.base.errors import NldError
from nld_dask.base.settings import Settings, first_problem, unknown

if TYPE_CHECKING:
    from nld_dask.syntax.tregex import Pattern

# Braces within a regular expression or a quoted label are Tregex's own, so those are passed over.
_BRACES = re.compile(r'/(?:\\.|[^/\\])*/|"[^"]*"|\{([^{}]*)\}')
_ABBREVIATION = re.compile(r"[A-Z][A-Z0-9_]+")
_LONGEST_PATTERN = 20_000


class Construction(Settings):
    name: str = Field(min_length=1)
    explanation: str = ""
    example: str = ""
    pattern: str = Field(min_length=1)
    """Plain Tregex, with the catalogue's abbreviations and lists of words written out."""
    topic_blind: bool = False
    """Whether its catalogue says that the pattern names no content word."""

    @property
    def compiled(self) -> "Pattern":
        return _compiled(self.pattern)


class _Preamble(Settings):
    """All that a catalogue holds beside its constructions."""

    bundled: bool = True
    topic_blind: bool = False
    abbreviations: dict[str, str] = Field(default_factory=dict)


@cache
def _compiled(pattern: str) -> "Pattern":
    from nld_dask.syntax.tregex import Pattern

    return Pattern(pattern)


@cache
def _bundled_tables() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "constructions.toml").read_text("utf-8"))


@cache
def bundled_constructions() -> tuple[Construction, ...]:
    return tuple(_constructions_in(_bundled_tables())[1])


def read_catalogue(text: str) -> tuple[Construction, ...]:
    """A user's constructions, after the bundled ones unless the file has `bundled = false`.

    One with a bundled name takes that one's place. Every pattern is compiled here, so that a
    mistake is found before any text is parsed.
    """
    try:
        preamble, defined = _constructions_in(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise NldError(f"it is not valid TOML: {error}") from None
    if not defined:
        raise NldError('it has no construction, which is a table such as ["my passive"]')
    for construction in defined:
        try:
            _compiled(construction.pattern)
        except NldError as error:
            raise NldError(f"{construction.name}: {error}") from None
    before = bundled_constructions() if preamble.bundled else ()
    return tuple({entry.name.casefold(): entry for entry in (*before, *defined)}.values())


def _constructions_in(tables: Mapping[str, Any]) -> tuple[_Preamble, list[Construction]]:
    entries = {
        name: table
        for name, table in tables.items()
        if isinstance(table, dict) and name not in _Preamble.model_fields
    }
    try:
        preamble = _Preamble.model_validate({k: v for k, v in tables.items() if k not in entries})
    except ValidationError as error:
        raise NldError(first_problem(error)) from None
    abbreviations = _bundled_tables()["abbreviations"] | preamble.abbreviations
    constructions: dict[str, Construction] = {}
    for name, table in entries.items():
        given = {"topic_blind": preamble.topic_blind, **table, "name": " ".join(name.split())}
        try:
            written = Construction.model_validate(given)
            pattern = _written_out(" ".join(written.pattern.split()), abbreviations)
        except ValidationError as error:
            raise NldError(first_problem(error, name)) from None
        except NldError as error:
            raise NldError(f"{name}: {error}") from None
        if (key := written.name.casefold()) in constructions:
            raise NldError(f"two constructions are named {written.name!r}")
        constructions[key] = written.model_copy(update={"pattern": pattern})
    return preamble, list(constructions.values())


def with_abbreviations(pattern: str) -> str:
    """Plain Tregex, from a pattern with the catalogue's abbreviations and lists of words."""
    return _written_out(pattern, _bundled_tables()["abbreviations"])


def _written_out(
    pattern: str, abbreviations: Mapping[str, str], within: tuple[str, ...] = ()
) -> str:
    """A pattern with its abbreviations expanded. `within` has those under way, outermost first."""

    def replacement(found: re.Match[str]) -> str:
        if (name := found[1]) is None:
            return found[0]
        if not _ABBREVIATION.fullmatch(name):
            return _any_of(name.split())
        if name not in abbreviations:
            raise NldError(unknown("abbreviation", name, abbreviations))
        if name in within:
            raise NldError(f"the abbreviation {name} is defined by itself")
        return _written_out(abbreviations[name], abbreviations, (*within, name))

    if len(whole := _BRACES.sub(replacement, pattern)) > _LONGEST_PATTERN:
        raise NldError(f"written out, the pattern has over {_LONGEST_PATTERN:,} characters")
    return whole


def _any_of(words: list[str]) -> str:
    """A description of any of these words, in either case and with either apostrophe."""
    if not words:
        raise NldError("{} lists no word")
    escaped = "|".join(map(re.escape, words)).replace("/", r"\/")
    return "/(?i)^(?:{})$/".format(re.sub("['’]", "['’]", escaped))
