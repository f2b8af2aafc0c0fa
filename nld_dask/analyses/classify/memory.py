"""How much memory a worker needs for the fits that cannot be split over bands."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from nld_dask.analyses.classify.learning.ridge import is_exact
from nld_dask.analyses.classify.learning.system import System
from nld_dask.corpus.parsing import likely_words
from nld_dask.engine.settings import MemoryNeed
from nld_dask.features.recipe import Pieces

# docs/sizing.md says how these were measured.
_BYTES_FOR_A_WORKER, _BYTES_A_WORD = 0.8e9, 450


def memory_needs(
    systems: Sequence[System], texts: pa.Table, pieces: Pieces
) -> Iterator[MemoryNeed]:
    """An estimate for each system that is fitted in one task, made before any parsing."""
    labelled = texts.select(["label", "words"]).drop_null()
    sizes = [likely_words(words, pieces.max_sentences) for words in labelled["words"].to_pylist()]
    documents = sum(size // (likely_words(size, pieces.sentences) or 1) for size in sizes) or 1
    for system in systems:
        rows = min(documents, system.max_documents or documents)
        is_split = system.classifier == "ridge-lda" and not is_exact(
            system.rows_a_document * rows, len(labelled["label"].unique())
        )
        if system.features and not is_split:
            size = _BYTES_FOR_A_WORKER + _BYTES_A_WORD * sum(sizes) * rows / documents
            yield MemoryNeed(size, f"the fit of {system.name}", "lower its `max_documents`")
