"""What a feature family takes, what it gives, and what it must define."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nld_dask.base.arrays import Ints, Strings, indices_in, interned, numbers_in, offsets_of
from nld_dask.base.settings import Settings
from nld_dask.features.documents import ParsedDocuments
from nld_dask.features.matches import CountedMatches, Matches
from nld_dask.syntax.grammar.matcher import Matcher
from nld_dask.syntax.needs import TREES, Needs
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import BINARISED

__all__ = ["Counts", "Family", "ParsedDocuments", "stack"]


class Counts(NamedTuple):
    """A float32 matrix with a row for each document and a column for each named feature."""

    features: Strings
    matrix: csr_array

    def rows(self, rows: Ints) -> "Counts":
        return Counts(self.features, self.matrix[rows])

    def aligned(self, features: Strings) -> "Counts":
        """The counts of these features, in this order; zero for one that did not occur."""
        if self.features.equals(features):
            return self
        column = indices_in(self.features, features)
        kept = np.flatnonzero(column >= 0)
        part = self.matrix if len(kept) == len(column) else self.matrix[:, kept]
        shape = (part.shape[0], len(features))
        matrix = csr_array((part.data, column[kept][part.indices], part.indptr), shape=shape)
        return Counts(features, matrix.sorted_indices())


def stack(parts: Iterable[Counts]) -> Counts:
    """The rows of all the parts, over the sorted union of their features."""
    pending = list(parts)[::-1]
    index, distinct = interned(pa.concat_arrays([part.features for part in reversed(pending)]))
    order = numbers_in(pc.sort_indices(distinct)).astype(np.int64)
    column = np.empty(len(order), np.int32)
    column[order] = np.arange(len(order), dtype=np.int32)
    starts = offsets_of(np.concatenate([np.diff(part.matrix.indptr) for part in pending[::-1]]))
    data, indices = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
    named = filled = 0
    while pending:  # Each part is let go once it is copied, so that memory never holds all twice.
        features, matrix = pending.pop()
        entries = slice(filled, filled + matrix.nnz)
        columns = column[index[named : named + len(features)]]
        data[entries], indices[entries] = matrix.data, columns[matrix.indices]
        named, filled = named + len(features), entries.stop
    starts = starts.astype(np.int32) if filled < 2**31 else starts
    matrix = csr_array((data, indices, starts), shape=(len(starts) - 1, len(order)))
    matrix.sort_indices()
    return Counts(distinct.take(order), matrix)


class Family(Settings):
    """A way to turn documents into counts of named features. Its fields are its settings.

    It counts, finds and describes its features, and a subclass must define only `count`.
    A document's row depends on that document alone, so a corpus is counted once, and each fold
    keeps the features that its training side has.
    """

    needs: ClassVar[Needs] = TREES
    """What a corpus must offer: only text, any trees, Penn labels, dependencies, or English."""
    measures: ClassVar[bool] = False
    """Whether the values are measures, such as means and shares, and not counts."""
    is_induced: ClassVar[bool] = False
    """Whether the features are learnt from the training texts, as a grammar's are."""
    is_catalogue: ClassVar[bool] = False
    """Whether the features are a fixed list, whose names say what they are."""
    cuts_words: ClassVar[bool] = False
    """Whether features may be pieces of words, which are the hardest to read."""

    @property
    def names_fragments(self) -> bool:
        """Whether each feature's name is a fragment, which can be drawn and searched for."""
        return False

    @property
    def noun(self) -> str:
        """What a page calls one of the features."""
        return "fragment" if self.names_fragments else "feature"

    @property
    def topic_blind(self) -> bool:
        """Whether no feature can name a content word."""
        return True

    @property
    def needs_function_words(self) -> bool:
        return self.topic_blind and not self.measures

    def words_in(self, name: str) -> list[str]:
        """The words that masking kept in a feature's name. Unlike tags, they have no capitals."""
        return [
            word for word in name.split() if word == word.lower() and word not in ("<s>", "</s>")
        ]

    @property
    def sized_by(self) -> str | None:
        """The name of the family from whose size, in the same fold, this one takes its own."""
        return None

    def count(self, documents: ParsedDocuments) -> Counts:
        """Every feature that occurs in the documents, under a name that a linguist can read."""
        raise NotImplementedError

    def for_other_languages(self) -> Self:
        """The family without any part that is made for English."""
        return self

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        """Each occurrence of these features. A subclass may also say which words to mark."""
        return CountedMatches(documents, self.transform, names)

    def feature_named(self, typed: str) -> str:
        """The name of a feature as a user typed it. Raises `NldError` if it can be none of ours."""
        return " ".join(typed.split()).replace(" -> ", " → ").replace(" <- ", " ← ")

    @property
    def names(self) -> list[str]:
        """All the features, if this is a catalogue."""
        return []

    def lists(self, name: str) -> bool:
        """Whether this is a catalogue that has the name."""
        return False

    def remark(self, marked: str) -> str:
        """What a page adds about the words of one occurrence, if anything."""
        return ""

    def written(self, name: str) -> str:
        """The feature as tables for people write it, without the nodes that binarising added."""
        return str(Fragment(name)) if self.names_fragments and BINARISED in name else name

    def describe(self, name: str) -> str:
        """The feature with this name in plain words, for pages and tables."""
        return name

    def fit(self, documents: ParsedDocuments, seed: int = 0) -> Strings:
        """The features to use, learnt from these documents."""
        return self.count(documents).features.sort()

    def match(self, documents: ParsedDocuments, matcher: Matcher) -> Counts:
        """The counts of an induced grammar, whose matcher is built once for many calls."""
        return self.transform(documents, matcher.names)

    def transform(self, documents: ParsedDocuments, features: Strings) -> Counts:
        return self.count(documents).aligned(features)
