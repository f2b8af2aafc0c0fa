"""The families that a job can name, and the recipe by which a model turns text into counts."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PlainSerializer, PlainValidator

from nld_dask.base.migrations import COMMON_WORD_SPELLING, COMMONEST_WORD_SPELLING
from nld_dask.base.settings import Settings, unknown
from nld_dask.features.complexity import ComplexityIndices
from nld_dask.features.constructions import Constructions
from nld_dask.features.dependencies import DEPENDENCY_FAMILIES
from nld_dask.features.errors import LearnerErrors
from nld_dask.features.family import Family
from nld_dask.features.feng import FENG_FAMILIES
from nld_dask.features.fragments import FRAGMENT_FAMILIES
from nld_dask.features.ngrams import NGRAM_FAMILIES
from nld_dask.features.punctuation import PunctuationNgrams
from nld_dask.features.spelling import CommonestWordSlips, CommonWordSlips, Misspellings

FAMILIES: dict[str, Family] = {
    **FRAGMENT_FAMILIES,
    **FENG_FAMILIES,
    "l2sca": ComplexityIndices(),
    **NGRAM_FAMILIES,
    **DEPENDENCY_FAMILIES,
    "punctuation": PunctuationNgrams(),
    "spelling": Misspellings(),
    "constructions": Constructions(),
    "errors": LearnerErrors(),
}
_IN_RECIPES = ChainMap[str, Family](
    FAMILIES,
    {COMMON_WORD_SPELLING: CommonWordSlips(), COMMONEST_WORD_SPELLING: CommonestWordSlips()},
)

UNKNOWN_PARSER = "unknown"


def make_family(
    name: str, settings: Mapping[str, Any], known: Mapping[str, Family] = FAMILIES
) -> Family:
    """The family of that name, or the one that `like` names, with some settings changed."""
    changes = dict(settings)
    like = changes.pop("like", name)
    if not isinstance(like, str) or like not in known:
        raise ValueError(unknown("feature family", str(like), FAMILIES))
    return type(known[like]).model_validate(known[like].model_dump() | changes)


def _like_their_names(tables: Any) -> Any:
    """The tables, each of which is like the family of its name unless it says otherwise."""
    if not isinstance(tables, dict):
        return tables
    return {
        name: {"like": name} | table if isinstance(table, dict) else table
        for name, table in tables.items()
    }


def _from_table(table: Any, known: Mapping[str, Family] = FAMILIES) -> Family:
    if not isinstance(table, dict | Family):
        raise ValueError(f"it must be a table of settings, not {table!r}")
    return table if isinstance(table, Family) else make_family("", table, known)


def _to_table(family: Family) -> dict[str, Any]:
    """A family as a table of all its settings, so that new defaults change no stored model."""
    return {"like": _most_alike(family), **family.model_dump(mode="json")}


def _most_alike(family: Family) -> str:
    """The named family of the same class that shares the most settings with this one."""
    kin = [name for name, known in _IN_RECIPES.items() if type(known) is type(family)]
    return max(kin, key=lambda name: len(set(_IN_RECIPES[name]) & set(family)))


_AsTable = Annotated[Family, PlainValidator(_from_table), PlainSerializer(_to_table)]
_AsStored = Annotated[
    Family,
    PlainValidator(lambda table: _from_table(table, _IN_RECIPES)),
    PlainSerializer(_to_table),
]
Families = Annotated[dict[str, _AsTable], BeforeValidator(_like_their_names)]
"""Families by name. In a file, each is a table of its settings."""


def with_sizing(names: Sequence[str], families: Mapping[str, Family]) -> dict[str, Family]:
    """The named families, and those from which they take their size."""
    sizing = filter(None, (families[name].sized_by for name in names))
    return {name: families[name] for name in [*names, *sizing]}


def by_readability(families: Mapping[str, Family]) -> list[str]:
    """The names of the families of counts, the easiest to read first: fragments before n-grams."""

    def obscurity(name: str) -> tuple[bool, ...]:
        family = families[name]
        return not family.names_fragments, family.cuts_words, not family.topic_blind

    return sorted((name for name in families if not families[name].measures), key=obscurity)


class Pieces(Settings):
    """How long texts are cut into documents."""

    sentences: NonNegativeInt = Field(
        50,
        description="The sentences in a piece; the last takes the rest. 0 keeps texts whole.",
    )
    max_sentences: NonNegativeInt = Field(
        0, description="Use only this many sentences from the start of each text; 0 for all."
    )


class Recipe(Settings):
    """How text becomes counts. A model keeps its recipe, so that new texts are treated alike."""

    english: bool = True
    dependencies: bool = False
    """True if the training trees were dependency trees."""
    mail: bool = False
    """True if the training texts were cleaned as mail, which new texts then are too."""
    function_words: tuple[str, ...] = ()
    pieces: Pieces = Field(default_factory=Pieces)
    features: dict[str, _AsStored]
    parser: str | None = None
    """The parser's folder, `spacy:MODEL`, or `text:LANGUAGE` for none. Null is the bundled one."""
    trees_by: tuple[str, ...] = ()
    """The identity of each parser that made training trees."""

    @property
    def needs_trees(self) -> bool:
        return any(family.needs.trees != "none" for family in self.features.values())

    def only(self, families: Iterable[str]) -> "Recipe":
        features = {name: self.features[name] for name in families}
        return self.model_copy(update={"features": features})
