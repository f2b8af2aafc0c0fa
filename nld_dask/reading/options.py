"""The `[corpus]` table of a job."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from nld_dask.base.settings import Input, Option, Settings, unknown
from nld_dask.base.wording import pairs_in
from nld_dask.reading.layouts import AUTO
from nld_dask.reading.records import FIELDS
from nld_dask.reading.releases import LAYOUTS
from nld_dask.reading.values import check_range


def _strings(values: Any) -> list[str]:
    """`version = 1` means `version = ["1"]`."""
    return [str(value) for value in (values if isinstance(values, list | tuple) else [values])]


Values = Annotated[tuple[str, ...], BeforeValidator(_strings)]


reading_option = partial(Option, heading="Reading the texts")


def _column(holds: str) -> Option:
    return reading_option(f"The column of {holds}.", "NAME")


def _new_names(values: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for old, new in pairs_in(values, "OLD=NEW"):
        if names.setdefault(old, new) != new:
            raise ValueError(f"{old!r} is given two new names")
    return names


def _filters(values: Sequence[str]) -> dict[str, list[str]]:
    """Comparisons of one column must all hold, as in `age>=18` with `age<30`."""
    listed: dict[str, list[str]] = {}
    compared: dict[str, str] = {}
    for value in values:
        if found := re.fullmatch(r"([^=<>]+)([<>].+)", value):
            column = found[1].strip()
            compared[column] = f"{compared.get(column, '')} {found[2]}".strip()
        else:
            ((column, kept),) = pairs_in([value], "COLUMN=VALUE, COLUMN=LOW..HIGH or COLUMN>=LOW")
            listed.setdefault(column, []).extend(kept.split(","))
    if both := sorted(listed.keys() & compared.keys()):
        raise ValueError(f"give {both[0]!r} either values or comparisons, not both")
    return listed | {column: [limits] for column, limits in compared.items()}


# Not `NA`, `nan` or `none`: they may be North America, Min Nan or a control group.
_NO_LABEL = (
    *("unlabelled", "unlabeled", "unknown", "disputed", "?", "??", "???", "-", "--", "–", "—"),
    *("n/a", "n.a.", "null", "missing", "unspecified"),
    *("not applicable", "not available", "not given", "not known", "not stated"),
)


class CorpusOptions(Settings):
    """How to read a corpus. The defaults recognise the usual layouts and column names."""

    layout: Annotated[
        str,
        reading_option(
            "Where a folder's files get their labels: folders, names, metadata, senders, mailboxes "
            "or unlabelled. It is recognised by default.",
            "NAME",
        ),
    ] = AUTO
    pattern: Annotated[
        str | None,
        reading_option(
            "Take the label, group, topic or level from paths, as in '(?P<label>[^_]+)_'.", "REGEX"
        ),
    ] = None
    metadata: Annotated[
        str | None,
        Input(lambda path, _: path),  # It may be a path within the corpus.
        reading_option("A table with a row for each file.", "TABLE"),
    ] = None
    sheet: Annotated[str | None, reading_option("The sheet of a workbook.", "NAME")] = None
    kind: Annotated[
        Literal["essay", "mail", "book"] | None,
        reading_option("Which clean-up the texts get. By default the corpus shows it."),
    ] = None
    id_column: Annotated[str | None, _column("ids, or of a metadata table's file names")] = None
    text_column: Annotated[str | None, _column("the texts")] = None
    tree_column: Annotated[str | None, _column("bracketed trees")] = None
    corrected_column: Annotated[str | None, _column("the texts as they were corrected")] = None
    corrected: Annotated[
        str | None,
        Input(),
        reading_option("A folder of corrected texts, named as the corpus's files are.", "FOLDER"),
    ] = None
    label_column: Annotated[
        str | None, _column("what is to be told apart, such as the native language or the author")
    ] = None
    group_column: Annotated[
        str | None, _column("the writer or the book, whose texts stay on one side of any split")
    ] = None
    topic_column: Annotated[str | None, _column("the prompt or topic, to allow for")] = None
    level_column: Annotated[str | None, _column("the level of proficiency, to allow for")] = None
    genre_column: Annotated[str | None, _column("the genre, such as mail or essay")] = None
    labels: Annotated[Values, reading_option("Keep only these labels, and texts with none.")] = ()
    rename: Annotated[
        dict[str, str],
        reading_option(
            "Give a label another name, or merge it with another; repeat for more.",
            "OLD=NEW",
            parse=_new_names,
        ),
    ] = Field(default={})
    unlabelled: Values = Field(
        default=_NO_LABEL,
        description="Labels that mean no label: their documents are predicted, not trained on.",
    )
    where: Annotated[
        dict[str, Values],
        reading_option(
            "Keep only the texts with one of these values, or in a range such as age=18..25.",
            "COLUMN=A,B",
            parse=_filters,
        ),
    ] = Field(default={})
    keep_columns: Values = Field(
        default=(), description="Further columns to keep with each text, such as its writer's age."
    )
    speakers: Annotated[Values, reading_option("Keep only these speakers of a TEI play.")] = ()
    acts: Annotated[Values, reading_option("Keep only these acts of a TEI play.")] = ()
    scenes: Annotated[Values, reading_option("Keep only these scenes, as in 2.1.")] = ()
    divide: Annotated[
        Literal["act", "scene", "speaker"] | None,
        reading_option("Make a text of each such division of a TEI play."),
    ] = None
    every_row: bool = Field(
        default=False,
        description="Count a table's empty rows when numbering its texts, as `nld predict` does.",
    )
    max_rejected: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="The share of documents, or of trees, that may be unreadable before a "
        "command stops. Fewer than five never stop it.",
    )

    @property
    def path_pattern(self) -> str | None:
        """The pattern, if it replaces the layout. One that gives only the group adds to it."""
        return (
            self.pattern
            if self.pattern and [*re.compile(self.pattern).groupindex] != ["group"]
            else None
        )

    @property
    def chooses_speeches(self) -> bool:
        return bool(self.speakers or self.acts or self.scenes or self.divide)

    @field_validator("layout")
    @classmethod
    def _check_layout(cls, layout: str) -> str:
        if layout != AUTO and layout not in LAYOUTS:
            raise ValueError(unknown("layout", layout, [AUTO, *LAYOUTS]))
        return layout

    @field_validator("rename")
    @classmethod
    def _check_rename(cls, rename: dict[str, str]) -> dict[str, str]:
        for old, new in rename.items():
            if not (old.strip() and new.strip()):
                raise ValueError(f"{old!r} = {new!r} lacks a name; `unlabelled` removes a label")
        return rename

    @field_validator("where")
    @classmethod
    def _check_where(cls, where: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for value in chain.from_iterable(where.values()):
            check_range(value)
        return where

    @property
    def further_columns(self) -> list[str]:
        """The columns to keep, less those that are kept anyway."""
        return [
            name
            for name in dict.fromkeys(filter(None, (*self.keep_columns, self.genre_column)))
            if name.casefold() not in FIELDS
        ]

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        if pattern is None:
            return None
        try:
            names = re.compile(pattern).groupindex
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"not a regular expression: {error}") from error
        if not names:
            raise ValueError("it needs a named group, such as (?P<label>[^_]+)")
        for name in names:
            if name not in FIELDS:
                raise ValueError(unknown("group name", name, FIELDS))
        return pattern
