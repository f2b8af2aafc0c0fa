"""How much memory a worker needs for the steps of learning that cannot be split over bands."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.learning.ridge import is_exact
from nld_dask.analyses.classify.systems import Systems
from nld_dask.corpus.parsing import likely_words
from nld_dask.engine.settings import MemoryNeed
from nld_dask.features.frequencies import MOST_FEATURES
from nld_dask.features.recipe import Pieces

# These follow the peaks that `benchmarks.graph` records.
_BYTES_A_WORD_AND_FAMILY, _BYTES_A_WORD_IN_PIECES = 40, 300
_WORDS_A_FEATURE, _BYTES_A_WEIGHT = 100, 16
_BYTES_OF_FINGERPRINTS_A_WORD = 8


def memory_needs(systems: Systems, texts: pa.Table, pieces: Pieces) -> Iterator[MemoryNeed]:
    """Estimates that can be made before any parsing."""
    labelled = texts.select(["label", "words"]).drop_null()
    sizes, labels = likely_words(labelled, pieces.max_sentences), len(labelled["label"].unique())
    piece = np.minimum(sizes, likely_words(labelled, pieces.sentences)).clip(1)
    documents = int((sizes // piece).sum()) or 1
    for system in systems.every:
        rows = min(documents, system.max_documents or documents)
        words = sizes.sum() * rows / documents
        if system.classifier == "ridge-lda" and not is_exact(system.rows_a_document * rows, labels):
            features = min(words / _WORDS_A_FEATURE, system.max_features or MOST_FEATURES)
            size = len(system.features) * features * labels * _BYTES_A_WEIGHT
            yield MemoryNeed(size, f"the model of {system.name}", "lower its `max_features`")
        else:
            size = words * sum(
                _BYTES_A_WORD_IN_PIECES
                if systems.families[name].cuts_words
                else _BYTES_A_WORD_AND_FAMILY
                for name in system.features
            )
            yield MemoryNeed(size, f"the fit of {system.name}", "lower its `max_documents`")
    size = sizes.sum() * _BYTES_OF_FINGERPRINTS_A_WORD
    yield MemoryNeed(size, "the model's record of its training texts", "train on fewer")
