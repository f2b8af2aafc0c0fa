"""The University of Pittsburgh English Language Institute Corpus."""

from nld_dask.corpus.layouts.layout import Contents, Layout, table_named
from nld_dask.corpus.layouts.paths import unlabelled

_TABLE = "PELIC_compiled.csv"


def _recognises(contents: Contents) -> bool:
    return table_named(contents.tables, _TABLE) is not None


LAYOUT = Layout("PELIC", unlabelled, _recognises, whole=_TABLE)
