"""A command: one declaration, from which come its Python function and its command line."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from inspect import Parameter, Signature, cleandoc
from typing import Any, Generic, NamedTuple, TypeVar

from nld_dask.analyses import COMMANDS, FUNCTIONS
from nld_dask.analyses.job_file import files_named_by, load_settings, merged, nested
from nld_dask.analyses.results import Results
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.settings import (
    Input,
    Option,
    Output,
    Setting,
    Settings,
    marked_values,
    settings_in,
)
from nld_dask.engine.storage.exports import STANDARD_OUTPUT
from nld_dask.engine.storage.overwriting import sparing

Model = TypeVar("Model", bound=Settings)

_PATH_LIKE = re.compile(r"\S*|\w+://.*|.*\.\w{1,8}|(?:\S+ ){0,6}\S*[/\\](?:\S+ ){0,6}\S*")
"""A string with spaces and neither a suffix nor a folder is a text, unless such a file exists."""


class Argument(NamedTuple):
    """A setting that is given by its place."""

    name: str
    setting: str | None = None
    """Its keyword, where that is not its name."""
    required: bool = True


class Outcome(NamedTuple):
    """What a command's work leaves, once it has written its files."""

    result: Callable[[], Any]
    """Gives what the Python function returns. The command line never needs pandas."""
    show: Callable[[], None]
    """Prints the summary."""


class OpenCorpus:
    """What `nld_dask.open_corpus` gives, as far as a command needs to know it."""

    keywords: Mapping[str, Any]
    """The corpus's path, its store, and how it is read."""


class Command(Generic[Model]):
    def __init__(
        self,
        work: Callable[[Model], Outcome],
        settings: type[Model],
        arguments: Sequence[Argument],
        in_python: Sequence[Argument] | None,
        results: type[Results] | None,
        usual: Sequence[str],
    ) -> None:
        self.name, self.__name__ = FUNCTIONS[work.__name__], work.__name__
        self.settings, self.arguments, self.results = settings, arguments, results
        self.usual = usual
        self._work, self._positional = work, in_python or arguments
        self.__doc__ = f"{COMMANDS[self.name][1]}\n\n{cleandoc(work.__doc__ or '')}".strip()

    @cached_property
    def keywords(self) -> dict[str, Setting]:
        """Options go before other settings of the same name, and outer settings before inner."""
        every = [setting for setting in settings_in(self.settings) if setting.keys != ("given",)]
        ranked = sorted(every, key=lambda setting: setting.mark(Option) is None)
        keywords: dict[str, Setting] = {}
        for setting in ranked:
            keywords.setdefault(setting.keyword, setting)
        return keywords | {name: keywords[setting or name] for name, setting, _ in self.arguments}

    @property
    def __signature__(self) -> Signature:
        first = [
            Parameter(
                name, Parameter.POSITIONAL_OR_KEYWORD, default=Parameter.empty if required else None
            )
            for name, _, required in self._positional
        ]
        options = [name for name, setting in self.keywords.items() if setting.mark(Option)]
        names = [*["job"] * self.settings.is_job, *options]
        rest = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None)
            for name in names
            if name not in (parameter.name for parameter in first)
        ]
        return Signature([*first, *rest, Parameter("settings", Parameter.VAR_KEYWORD)])

    def __repr__(self) -> str:
        return f"<the function of `nld {self.name}`>"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        given = self.__signature__.bind_partial(*arguments, **keywords).arguments
        given = given.pop("settings", {}) | given
        job = os.fspath(given.pop("job", None) or self._job_of_open_corpus(given) or "default")
        with ExitStack() as temporary_files:
            settings = self.load(job, self.in_tables(given, temporary_files))
            return self.perform(settings, job).result()

    def load(self, job: str, *tables: Mapping[str, Any]) -> Model:
        return load_settings(self.settings, self.name, job, *tables)

    def in_tables(self, keywords: Mapping[str, Any], temporary_files: ExitStack) -> dict[str, Any]:
        """Keywords such as `label_column` and `workers`, each in the table that holds it."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        # A job's own cluster would otherwise go before the workers.
        tables = {"cluster": {"scheduler": None, "class": None}} if "workers" in keywords else {}
        for name, value in keywords.items():
            setting = self.keywords.get(name)
            if setting is None or (isinstance(value, dict) and name in self.settings.model_fields):
                part = {name: value}
            elif isinstance(value, OpenCorpus):
                part = self._of_open_corpus(setting, value, temporary_files)
            elif setting.table and "path" in setting.table.model_fields:
                part = nested((*setting.keys, "path"), as_path(name, value, temporary_files))
            elif setting.mark(Input) and not isinstance(value, list | tuple):
                part = nested(setting.keys, _checked_path(name, value))
            else:
                part = nested(setting.keys, value)
            # What a call says itself goes before what its corpus was opened with.
            tables = merged(part, tables) if isinstance(value, OpenCorpus) else merged(tables, part)
        return tables

    def _job_of_open_corpus(self, keywords: Mapping[str, Any]) -> Any:
        """The job that the main corpus was opened with, which may say how to read it."""
        for name, setting in self.keywords.items():
            if setting.keys == ("corpus",) and isinstance(corpus := keywords.get(name), OpenCorpus):
                return corpus.keywords.get("job")
        return None

    def _of_open_corpus(
        self, setting: Setting, corpus: OpenCorpus, temporary_files: ExitStack
    ) -> dict[str, Any]:
        shared = {name: value for name, value in corpus.keywords.items() if name in self.keywords}
        tables = self.in_tables(shared, temporary_files)
        reading = tables.pop("corpus")
        return tables | {setting.keys[0]: reading}

    def inputs(self, settings: Model, job: str) -> list[str]:
        """All that the command may read."""
        return [*settings.inputs, *files_named_by(job)]

    def perform(self, settings: Model, job: str) -> Outcome:
        """Do the work, unless it would write over an input.

        An output folder is checked when it is published, since only then are its files known.
        """
        outputs = {
            option: url
            for option, url in outputs_of(settings).items()
            if not (files.is_folder(url) or files.is_stream(url))
        }
        with sparing(self.inputs(settings, job), self.name, outputs):
            return self._work(settings)


def command(
    settings: type[Model],
    *arguments: Argument,
    in_python: Sequence[Argument] | None = None,
    results: type[Results] | None = None,
    usual: Sequence[str] = (),
) -> Callable[[Callable[[Model], Outcome]], Command[Model]]:
    """Make a command of a function, whose docstring is its help. `COMMANDS` must list it.

    `in_python` has the positional arguments there, if they differ. `results` opens its folders.
    `usual` has the keywords of the options that `--help` shows, if there are too many for a screen.
    """
    return lambda work: Command(work, settings, arguments, in_python, results, usual)


def outputs_of(settings: Settings) -> dict[str, str]:
    """The files and folders that a command writes, by their options."""
    return {
        f"--{setting.keyword.replace('_', '-')}": url
        for setting, url in marked_values(settings, Output)
        if url not in STANDARD_OUTPUT
    }


def as_path(name: str, corpus: Any, temporary_files: ExitStack) -> str:
    """A DataFrame or a list of texts becomes a file, to be read and checked as any table is."""
    if isinstance(corpus, str | os.PathLike):
        return str(_checked_path(name, corpus))
    import pandas as pd

    if not isinstance(corpus, pd.DataFrame):
        is_list = isinstance(corpus, Iterable) and not isinstance(corpus, bytes | Mapping)
        texts = list(corpus) if is_list else []
        if not texts or not all(isinstance(text, str) or pd.isna(text) is True for text in texts):
            raise NldError(f"`{name}` must be a path, a DataFrame or a list of strings")
        corpus = pd.DataFrame({"text": texts})
    corpus = corpus.rename(columns=str)
    if corpus.columns.has_duplicates:
        repeated = corpus.columns[corpus.columns.duplicated()][0]
        raise NldError(f"`{name}` has several columns named {repeated!r}; rename or drop one")
    path = files.join(temporary_files.enter_context(files.temporary_folder()), "DataFrame.parquet")
    # A missing value turns a column of integers to floats, but id 7 must not become 7.0.
    corpus.convert_dtypes().astype("string").to_parquet(path, index=False)
    return path


def _checked_path(name: str, value: Any) -> Any:
    """Refuse a text in place of a path, without printing it, since it may be confidential."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    is_prose = isinstance(value, str) and not _PATH_LIKE.fullmatch(value[:4096].strip())
    if is_prose and not os.path.lexists(os.path.expanduser(value)):  # noqa: PTH111
        raise NldError(
            f"`{name}` is no file or folder, and looks like a text; "
            "save the text in a file or, in Python, put it in a list"
        )
    return path
