"""The family of named constructions, such as passives and relative clauses."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import coo_array

from nld_dask.base.arrays import Ints, as_strings, offsets_of, run_of_each
from nld_dask.base.errors import NldError, redacted
from nld_dask.base.settings import Input, unknown
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.matches import (
    Mark,
    Matches,
    NodeMatches,
)
from nld_dask.syntax.measures.constructions import (
    Construction,
    bundled_constructions,
    read_catalogue,
)
from nld_dask.syntax.needs import ENGLISH_PENN, Needs
from nld_dask.syntax.trees import NO_WORD, Forest


class Constructions(Family):
    """Counts of constructions, under their plain names.

    The patterns are among the settings, so a model or a run keeps those that it was made with.
    """

    needs: ClassVar[Needs] = ENGLISH_PENN
    is_catalogue: ClassVar[bool] = True

    catalogue: tuple[Construction, ...] = Field(
        default_factory=bundled_constructions, description="The patterns, written out in full."
    )
    file: Annotated[str | None, Input()] = Field(
        None, exclude=True, description="A TOML file of your own constructions, read once."
    )

    @model_validator(mode="before")
    @classmethod
    def _read_file(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(url := values.get("file"), str):
            return values
        from nld_dask.reading import read_text

        text = read_text(url)
        try:
            return values | {"catalogue": read_catalogue(text)}
        except NldError as error:
            raise NldError(f"the constructions in {redacted(url)}: {error}") from None

    @property
    def noun(self) -> str:
        return "construction"

    @property
    def topic_blind(self) -> bool:
        return all(construction.topic_blind for construction in self.catalogue)

    @property
    def needs_function_words(self) -> bool:
        return False

    @property
    def names(self) -> list[str]:
        return [construction.name for construction in self.catalogue]

    def named(self, name: str) -> Construction | None:
        """The construction with this name, whatever its case, spacing and kind of apostrophe."""
        return next((entry for entry in self.catalogue if _plain(entry.name) == _plain(name)), None)

    def lists(self, name: str) -> bool:
        return self.named(name) is not None

    def feature_named(self, typed: str) -> str:
        if (construction := self.named(typed)) is None:
            raise NldError(unknown("construction", typed.strip()[:80], self.names))
        return construction.name

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return _ConstructionMatches(documents, *self.occurrences(documents.forest, names))

    def describe(self, name: str) -> str:
        construction = self.named(name)
        return construction.explanation if construction and construction.explanation else name

    def occurrences(self, forest: Forest, names: Sequence[str]) -> tuple[Ints, Ints]:
        """The nodes where these constructions match, in order, and each one's index in `names`."""
        known = {construction.name: construction for construction in self.catalogue}
        none = np.zeros(0, np.int64)
        found = [known[name].compiled.matches(forest) if name in known else none for name in names]
        nodes, which = np.concatenate([none, *found]), run_of_each(offsets_of([*map(len, found)]))
        order = np.argsort(nodes, kind="stable")
        return nodes[order], which[order]

    def count(self, documents: ParsedDocuments) -> Counts:
        forest, names = documents.forest, self.names
        nodes, which = self.occurrences(forest, names)
        rows = np.searchsorted(forest.starts[documents.starts], nodes, "right") - 1
        places = rows.astype(np.int32), which.astype(np.int32)
        each = coo_array((np.ones(len(nodes), np.float32), places), (len(documents), len(names)))
        return Counts(as_strings(names), each.tocsr())


class _ConstructionMatches(NodeMatches):
    def _mark(self, node: int) -> Mark:
        return "slot" if self._documents.forest.word[node] == NO_WORD else "word"


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("’", "'").split())
