"""Parsed documents, with what a page or a search says of them."""

from typing import NamedTuple

import pyarrow as pa

from nld_dask.arrays import Ints, positions_in
from nld_dask.features.family import ParsedDocuments


class Sample(NamedTuple):
    """Some of a corpus: all of it, if it is small."""

    documents: ParsedDocuments
    about: pa.Table
    """Each document's row of `documents.parquet`."""
    numbers: Ints
    """Each sentence's number in its text."""
    is_whole: bool = True
    """Whether no sentence was left out by chance."""

    def take(self, rows: Ints) -> "Sample":
        starts = self.documents.starts
        sentences = positions_in(starts[rows], starts[rows + 1] - starts[rows])
        return Sample(
            self.documents.take(rows), self.about.take(rows), self.numbers[sentences], self.is_whole
        )
