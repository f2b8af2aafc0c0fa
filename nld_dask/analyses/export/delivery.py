"""What the exporting commands share: their rows go to a file, or else to Python."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import pyarrow as pa

from nld_dask.analyses.job import CorpusSettings
from nld_dask.base.settings import Option
from nld_dask.engine.storage.exports import export, export_tables
from nld_dask.reading.options import Values

if TYPE_CHECKING:
    import pandas as pd


class ExportedCorpus(CorpusSettings):
    keep_columns: Annotated[
        Values, Option("Further columns of the corpus to write with each text.")
    ] = ()


class Delivered(NamedTuple):
    rows: int
    kept: pa.Table | None
    """The rows, unless they went to a file: they may be more than memory holds."""

    def for_python(self) -> "pd.DataFrame | None":
        return None if self.kept is None else self.kept.to_pandas()


def deliver(out: str | None, parts: Iterable[pa.Table], line: Sequence[str] = ()) -> Delivered:
    """Write Parquet, or else the columns in `line` as lines, or else CSV."""
    if out is None:
        table = pa.concat_tables(parts)
        return Delivered(len(table), table)
    return Delivered(export(out, parts, line) if line else export_tables(out, parts), None)
