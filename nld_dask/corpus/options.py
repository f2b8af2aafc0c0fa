"""The `[corpus]` table of a job."""

import re
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from nld_dask.corpus.layouts import AUTO, LAYOUTS
from nld_dask.corpus.records import FIELDS
from nld_dask.corpus.values import check_range
from nld_dask.settings import Settings, unknown


def _strings(values: Any) -> list[str]:
    """`version = 1` means `version = ["1"]`."""
    return [str(value) for value in (values if isinstance(values, list | tuple) else [values])]


Values = Annotated[tuple[str, ...], BeforeValidator(_strings)]


def _column(holds: str) -> Any:
    return Field(default=None, description=f'The column that holds {holds}; "" for none.')


# Not `NA`, `nan` or `none`: they may be North America, Min Nan or a control group.
_NO_LABEL = (
    *("unlabelled", "unlabeled", "unknown", "disputed", "?", "??", "???", "-", "--", "–", "—"),
    *("n/a", "n.a.", "null", "missing", "unspecified"),
    *("not applicable", "not available", "not given", "not known", "not stated"),
)


class CorpusOptions(Settings):
    """How to read a corpus. The defaults recognise the usual layouts and column names."""

    layout: str = Field(default=AUTO, description="Where the files of a folder get their labels.")
    pattern: str | None = Field(
        default=None,
        description="A regular expression, searched in each file's path within the corpus, whose "
        "named groups give its `label`, `group`, `topic` and `level`.",
    )
    metadata: str | None = Field(
        default=None,
        description="A table with a row for each file: a path within the corpus, or a URL.",
    )
    sheet: str | None = Field(default=None, description="The sheet to read from a workbook.")
    id_column: str | None = _column("ids, or the file names in a metadata table")
    text_column: str | None = _column("the texts")
    tree_column: str | None = _column("bracketed trees")
    label_column: str | None = _column("the labels")
    group_column: str | None = _column("the writer or the book")
    topic_column: str | None = _column("the topic or prompt")
    level_column: str | None = _column("the proficiency level")
    labels: Values = Field(
        default=(),
        description="The labels to keep; all by default. Unlabelled documents are kept too.",
    )
    rename: dict[str, str] = Field(
        default={},
        description="New names for labels, as in `{ Mandarin = 'Chinese' }`. Labels with one new "
        "name are merged. `labels`, `unlabelled` and `where` see the new names.",
    )
    unlabelled: Values = Field(
        default=_NO_LABEL,
        description="Labels that mean no label: their documents are predicted, not trained on.",
    )
    where: dict[str, Values] = Field(
        default={},
        description="For each column named, or `label`, `group`, `topic` or `level`, the values "
        "or ranges to keep, as in `{ version = 1, level = ['B1', 'B2'], age = '18..25' }`.",
    )
    keep_columns: Values = Field(
        default=(), description="Further columns to keep with each text, such as its writer's age."
    )
    speakers: Values = Field(default=(), description="In TEI plays, the speakers to keep.")
    acts: Values = Field(default=(), description="In TEI plays, the acts to keep.")
    scenes: Values = Field(default=(), description="In TEI plays, the scenes to keep, as in 2.1.")
    divide: Literal["act", "scene", "speaker"] | None = Field(
        default=None, description="Make a text of each such division of a TEI play."
    )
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
        return [it for it in dict.fromkeys(self.keep_columns) if it.casefold() not in FIELDS]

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
