"""The context-free grammar of a forest: every fragment of depth one."""

import pyarrow as pa

from nld_dask.grammar.table import grammar_table
from nld_dask.trees import Productions


def cfg_rules(productions: Productions) -> pa.Table:
    return grammar_table(productions.names, productions.counts)
