"""Parsed documents whose sentences can be cited."""

from typing import NamedTuple

import pyarrow as pa

from nld_dask.base.arrays import Ints, rows_of_runs
from nld_dask.features.family import ParsedDocuments


class Subcorpus(NamedTuple):
    """Parsed documents, with what is needed to cite their sentences."""

    documents: ParsedDocuments
    about: pa.Table
    """Each document's row of `documents.parquet`."""
    numbers: Ints
    """Each sentence's number in its text."""
    is_whole: bool = True
    """False if sentences were left out at random to keep within a cap."""

    def take(self, rows: Ints) -> "Subcorpus":
        sentences, _ = rows_of_runs(self.documents.starts, rows)
        return Subcorpus(
            self.documents.take(rows), self.about.take(rows), self.numbers[sentences], self.is_whole
        )
