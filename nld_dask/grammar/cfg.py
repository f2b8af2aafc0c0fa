"""The context-free grammar of a forest: every fragment of depth one."""

import numpy as np
import pyarrow as pa

from nld_dask.grammar.table import grammar_table
from nld_dask.trees import Forest, productions_of


def cfg_rules(forest: Forest) -> pa.Table:
    productions = productions_of(forest)
    return grammar_table(productions.names, np.bincount(productions.of_node))
