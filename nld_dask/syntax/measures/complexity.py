"""The nine units and fourteen indices of syntactic complexity of L2SCA (Lu 2010)."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import Floats, Ints, as_column, offsets_of
from nld_dask.syntax.trees.forest import NO_WORD, Forest
from nld_dask.syntax.tregex import Pattern

UNITS = {
    "W": "word",
    "S": "sentence",
    "VP": "verb phrase",
    "C": "clause",
    "T": "T-unit",
    "DC": "dependent clause",
    "CT": "complex T-unit",
    "CP": "coordinate phrase",
    "CN": "complex nominal",
}
_RATIOS = "C/S VP/T C/T DC/C DC/T T/S CT/T CP/T CP/C CN/T CN/C"
INDICES = {
    "MLS": ("W", "S"),
    "MLT": ("W", "T"),
    "MLC": ("W", "C"),
    **{name: name.partition("/")[::2] for name in _RATIOS.split()},
}
"""The unit that each index counts, and the unit that it is divided by."""

_WORD_TAG = re.compile(r"[A-Z]+\$?")
_FINITE = "MD|VBZ|VBP|VBD"
_CLAUSE = f"""(S|SINV|SQ
    [ < (VP [ <# {_FINITE} | < CC < (VP <# {_FINITE}) ])
    | <# {_FINITE}
    | > ROOT <, (VP <# VB) ])"""
_SENTENTIAL = "S|SBARQ|SINV|SQ"
_T_UNIT = f"({_SENTENTIAL} [ > ROOT | $-- {_SENTENTIAL} !>> SBAR|VP ])"
_DEPENDENT_CLAUSE = f"(SBAR < {_CLAUSE})"

PATTERNS = {
    "VP": f"(VP > S|SINV|SQ) | ({_FINITE} > (SQ !< VP))",
    "C": f"{_CLAUSE} | (FRAG > ROOT !<< {_CLAUSE})",
    "T": f"{_T_UNIT} | (FRAG > ROOT !<< {_T_UNIT})",
    "DC": _DEPENDENT_CLAUSE,
    "CT": f"{_T_UNIT} << {_DEPENDENT_CLAUSE}",
    "CP": "ADJP|ADVP|NP|VP < CC",
    "CN": """(NP !> NP [ << JJ|POS|PP|S|VBG | << (NP $++ NP !$+ CC) ])
        | (SBAR [ > VP | $+ VP ] [ <# WHNP | <# (IN < that|That|for|For) | <, S ])
        | (S $+ VP < (VP <# VBG|TO))""",
}
"""A unit's alternatives start at different labels, so no node could count twice."""


def describe_index(index: str) -> str:
    """An index in words.

    >>> describe_index("DC/T")
    'Dependent clauses per T-unit'
    """
    unit, per = (UNITS[name] for name in INDICES[index])
    return f"{unit[0].upper()}{unit[1:]}s per {per}"


@cache
def _pattern(unit: str) -> Pattern:
    return Pattern(PATTERNS[unit])


def unit_counts(forest: Forest) -> dict[str, Ints]:
    """How many of each unit each tree has."""
    is_word_tag = np.array([bool(_WORD_TAG.fullmatch(label)) for label in forest.labels], bool)
    nodes = {
        "W": np.flatnonzero(is_word_tag[forest.label] & (forest.word != NO_WORD)),
        "S": forest.starts[:-1],
        **{unit: _pattern(unit).matches(forest) for unit in PATTERNS},
    }
    return {unit: np.diff(np.searchsorted(nodes[unit], forest.starts)) for unit in UNITS}


def totals_and_indices(counts: Mapping[str, Ints], starts: Ints) -> dict[str, Ints | Floats]:
    """The units and indices of each run of trees. An index with nothing to divide by is NaN."""
    totals = {unit: np.diff(offsets_of(counts[unit])[starts]) for unit in UNITS}
    indices = {
        name: totals[unit] / np.where(totals[per] > 0, totals[per], np.nan)
        for name, (unit, per) in INDICES.items()
    }
    return {**totals, **indices}


def complexity_table(texts: pa.Table, counts: Mapping[str, Ints], starts: Ints) -> pa.Table:
    """A table with a row for each run of trees, with the runs' units and indices added."""
    for name, values in totals_and_indices(counts, starts).items():
        column, missing = as_column(values), as_column(np.isnan(values))
        texts = texts.append_column(name, pc.if_else(missing, pa.nulls(len(column)), column))
    return texts
