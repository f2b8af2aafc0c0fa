"""Documents as every feature family takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nld_dask.base.arrays import Ints, offsets_of, positions_in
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

    def passages(self, firsts: Ints, stops: Ints) -> Self:
        """Each run of sentences, from `firsts` up to `stops`, as a document."""
        sentences, starts = positions_in(firsts, stops - firsts), offsets_of(stops - firsts)
        texts = [self.texts[sentence] for sentence in sentences.tolist()]
        forest = self.forest.take(sentences)
        corrected = [self.corrected[at] for at in sentences.tolist()] if self.corrected else ()
        return replace(self, forest=forest, starts=starts, texts=texts, corrected=corrected)

    def take(self, rows: Ints | Sequence[int]) -> Self:
        """The documents with these indices, in this order."""
        return self.passages(self.starts[:-1][rows], self.starts[1:][rows])

    def halves(self, half: int) -> Self:
        """The first (0) or second (1) half of each document. One of a single sentence has none."""
        firsts, stops = self.starts[:-1], self.starts[1:]
        middles = (firsts + stops) // 2
        if half == 0:
            return self.passages(firsts, middles)
        return self.passages(middles, np.where(middles > firsts, stops, middles))

    def by_sentence(self) -> Self:
        """The same sentences, each as a document."""
        return replace(self, starts=np.arange(len(self.forest) + 1))
