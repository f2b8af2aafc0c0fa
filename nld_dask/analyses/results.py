"""A command's results as Python sees them, whether they are fresh or read from their folder."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from os import PathLike, fspath
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, ClassVar, Self

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.wording import APOSTROPHE
from nld_dask.engine.storage import folder as folders
from nld_dask.engine.storage.results import ResultFolder

if TYPE_CHECKING:
    import pandas as pd

_TEXT_COLUMNS = (
    *("id", "label", "group", "unit", "topic", "level", "source", "reason", "system", "baseline"),
    *("family", "feature", "reading", "example", "example_id", "against", "allowed_for"),
    *("runner_up", "nearest", "Source", "Target", "document", "text", "outline", "fillers"),
    *("nearest_by_cosine_delta", "nearest_by_burrows_delta", "commonest_label", "ids"),
    *("dominant_word", "dominant_topic", "shared_with"),
    *("genre", "known_genre", "questioned_genre"),
)
"""A label such as NA or 007 must stay as it is written."""


class Tables:
    """Files of results. Each table is a DataFrame under its file's name, as in `.held_out`."""

    def __init__(
        self, record: Mapping[str, Any], names: Sequence[str], read: Callable[[str], bytes]
    ) -> None:
        self.record, self._names, self._read = record, names, read

    @property
    def notes(self) -> list[str]:
        """What the command said of the corpus and of its own limits."""
        return list(self.record.get("notes", ()))

    @cached_property
    def tables(self) -> "dict[str, pd.DataFrame]":
        return {name: self._table(file) for name, file in self._table_files().items()}

    def __getattr__(self, name: str) -> "pd.DataFrame | None":
        if name.startswith("_"):
            raise AttributeError(name)
        file = self._table_files().get(name)
        if file is None:
            self._refuse_unless_optional(name)
        return self._table(file) if file else None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._table_files()]

    def _refuse_unless_optional(self, name: str) -> None:
        raise AttributeError(f"these results have no {name!r}")

    def _table_files(self) -> dict[str, str]:
        found = [name for name in self._names if name.endswith((".csv", ".parquet"))]
        return {table_name(name): name for name in found if "/" not in name}

    def _table(self, file: str) -> "pd.DataFrame":
        import pandas as pd

        data = BytesIO(self._read(file))
        if file.endswith(".parquet"):
            return pd.read_parquet(data)
        table = pd.read_csv(
            data,
            dtype=dict.fromkeys(_TEXT_COLUMNS, "str"),
            keep_default_na=False,
            na_values=[""],
        )
        for column in table.columns.intersection(_TEXT_COLUMNS):
            table[column] = table[column].str.replace(APOSTROPHE, "", regex=True)
        return table


class Results(Tables):
    """The results of a command that writes a folder. A table that it did not make is None."""

    folder: ClassVar[ResultFolder]
    _inputs: Sequence[str] = ()

    @classmethod
    def check(cls, out: str | None) -> None:
        """Refuse, before any work, a folder that holds something else."""
        if out is not None:
            folders.check_ours(out, cls.folder.kind)

    @classmethod
    def of(
        cls,
        contents: Mapping[str, bytes],
        record: Mapping[str, Any],
        inputs: Sequence[str],
        out: str | None,
    ) -> Self:
        """Fresh results, which are written if there is an `out`, and never over their `inputs`."""
        results = cls(record, list(contents), contents.__getitem__)
        results._inputs = inputs
        if out is not None:
            results.write(out)
        return results

    @classmethod
    def open(cls, url: str) -> Self:
        try:
            record = files.read_json(files.join(url, cls.folder.record))
        except (FileNotFoundError, ValueError):
            raise NldError(f"{url} holds no finished {cls.folder.kind}") from None
        if record["format_version"] > cls.folder.format_version:
            raise NldError(f"the {cls.folder.kind} in {url} is too new; upgrade nld_dask")
        names = [name for name in files.files_under(url) if not name.startswith(".")]
        names = [name for name in record.get("files", names) if name != cls.folder.record]
        return cls(record, names, lambda name: files.read_bytes(files.join(url, name)))

    def write(self, folder: str | PathLike[str]) -> None:
        """Write the tables and the page to a folder, in place of any earlier results."""
        contents = {name: self._read(name) for name in self._names}
        self.folder.publish(fspath(folder), contents, self.record, self._inputs)

    def for_python(self) -> Any:
        """What the command's function returns."""
        return self

    def __repr__(self) -> str:
        return f"<{self.folder.kind} with the tables {', '.join(self._table_files())}>"

    def _refuse_unless_optional(self, name: str) -> None:
        if name not in map(table_name, self.folder.optional_files):
            super()._refuse_unless_optional(name)


def table_name(file: str) -> str:
    return PurePosixPath(file).stem.replace("-", "_")
