"""The corpus that every analysis starts from: reviewed, parsed and counted as tasks."""

from nld_dask.reading import CorpusOptions, read_corpus

__all__ = ["CorpusOptions", "read_corpus"]
