"""How text becomes counts. A model keeps its recipe, so that new texts are treated alike."""

from collections.abc import Iterable, Sequence
from typing import Any

from nld_dask.corpus import read_text
from nld_dask.credentials import redacted
from nld_dask.errors import NldError
from nld_dask.features.family import Family
from nld_dask.features.registry import make_family
from nld_dask.learn import System
from nld_dask.pipeline.settings.job import Job, Pieces
from nld_dask.settings import Settings
from nld_dask.trees import function_words, word_list

UNKNOWN_PARSER = "unknown"


class Recipe(Settings):
    english: bool
    function_words: tuple[str, ...]
    pieces: Pieces
    features: dict[str, dict[str, Any]]
    """Every setting of each family, so that a change of defaults cannot change a stored model."""
    parser: str | None
    """Where the parser lies; none for the bundled one."""
    trees_by: tuple[str, ...] = ()
    """The identity of each parser that made training trees."""

    def family(self, name: str) -> Family:
        return make_family(name, self.features[name])

    def for_model(self, system: System, trees_by: Iterable[str]) -> "Recipe":
        features = {name: self.features[name] for name in system.features}
        return self.model_copy(update={"features": features, "trees_by": tuple(sorted(trees_by))})


def recipe_of(job: Job, systems: Sequence[System], more: Sequence[str] = ()) -> Recipe:
    """The recipe for some of a job's systems, and any more families."""
    names = [*(name for system in systems for name in system.features), *more]
    families = {name: job.family(name) for name in names}
    for family in list(families.values()):
        if isinstance(size := getattr(family, "size", None), str):
            families[size] = job.family(size)
    masks = any(family.needs_function_words for family in families.values())
    return Recipe(
        english=job.is_english,
        function_words=tuple(sorted(kept_words(job))) if masks or job.is_english else (),
        pieces=job.pieces,
        features={
            name: {"like": job.features.get(name, {}).get("like", name)}
            | family.model_dump(mode="json")
            for name, family in families.items()
        },
        parser=redacted(job.parser),
    )


def kept_words(job: Job) -> frozenset[str]:
    if job.function_words is None:
        if not job.is_english:
            raise NldError(
                f"the bundled function words are English, so masking text in {job.language!r} "
                "needs a list of its own: give --function-words FILE"
            )
        return function_words()
    if words := word_list(read_text(job.function_words)):
        return words
    raise NldError(f"the function-word list {job.function_words} has no words")
