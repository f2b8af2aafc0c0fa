"""Documents as every feature family takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nld_dask.base.arrays import (
    Ints,
    offsets_of,
    positions_in,
    rows_of_runs,
)
from nld_dask.syntax.trees.dependencies import with_plain_tags
from nld_dask.syntax.trees.forest import Forest


@dataclass(frozen=True, eq=False)
class ParsedDocuments:
    """Documents as trees. Document `d` has the sentences from `starts[d]` up to `starts[d + 1]`."""

    forest: Forest
    """A tree for each sentence: under ROOT, unbinarised, with its words."""
    starts: Ints
    texts: Sequence[str]
    """Each sentence as written, with the white space that follows it."""
    function_words: frozenset[str]
    """The lower-cased words that masking keeps or, for dependency trees, their tags."""
    corrected: Sequence[str | None] = ()
    """Each sentence as it was corrected, or None. It is empty if no sentence was."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "forest", with_plain_tags(self.forest))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: Ints | Sequence[int]) -> Self:
        """The documents with these indices, in this order."""
        sentences, starts = rows_of_runs(self.starts, rows)
        texts = [self.texts[sentence] for sentence in sentences.tolist()]
        forest = self.forest.take(sentences)
        corrected = [self.corrected[at] for at in sentences.tolist()] if self.corrected else ()
        return replace(self, forest=forest, starts=starts, texts=texts, corrected=corrected)

    def halves(self, half: int) -> Self:
        """The first (0) or second (1) half of each document. One of a single sentence has none."""
        sizes = np.diff(self.starts)
        first = sizes // 2
        lengths = np.where(first > 0, sizes - first if half else first, 0)
        sentences = positions_in(self.starts[:-1] + half * first, lengths)
        return replace(self.by_sentence().take(sentences), starts=offsets_of(lengths))

    def by_sentence(self) -> Self:
        """The same sentences, each as a document."""
        return replace(self, starts=np.arange(len(self.forest) + 1))
