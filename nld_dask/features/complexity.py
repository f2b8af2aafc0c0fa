"""L2SCA's indices of syntactic complexity, as a family."""

from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from nld_dask.base.arrays import as_strings
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.syntax.measures.complexity import (
    INDICES,
    describe_index,
    totals_and_indices,
    unit_counts,
)
from nld_dask.syntax.needs import ENGLISH_PENN, Needs

_TERMS = {
    "t-unit": "a T-unit is a main clause with all that depends on it",
    "complex t-unit": "a complex one has a dependent clause",
    "complex nominal": "a complex nominal is a modified noun, or a clause that does a noun’s work",
    "coordinate phrase": "a coordinate phrase has parts joined by a word like “and”",
}


class ComplexityIndices(Family):
    """The fourteen indices. One with nothing to divide by is 0, as it is in L2SCA."""

    needs: ClassVar[Needs] = ENGLISH_PENN
    measures: ClassVar[bool] = True

    def count(self, documents: ParsedDocuments) -> Counts:
        columns = totals_and_indices(unit_counts(documents.forest), documents.starts)
        values = np.nan_to_num(np.array([columns[name] for name in INDICES], np.float32).T)
        return Counts(as_strings(list(INDICES)), csr_array(values))

    def describe(self, name: str) -> str:
        words = describe_index(name)
        terms = "; ".join(meaning for term, meaning in _TERMS.items() if term in words.lower())
        return f"{words} ({terms})" if terms else words
