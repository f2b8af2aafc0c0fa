"""A job's systems, and what becomes of them on a corpus that lacks what a family needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from nld_dask.analyses.classify.learning.system import System
from nld_dask.analyses.job import FeatureJob
from nld_dask.base.notes import Note
from nld_dask.base.settings import Settings, unknown
from nld_dask.engine.progress import log_notes
from nld_dask.features.family import Family
from nld_dask.features.recipe import with_sizing
from nld_dask.syntax.needs import CorpusTraits, require_of


class Adaptation(Settings):
    """A job's `[adapt]` table. It belongs to the job's systems, and goes when they are replaced."""

    leave_out: bool = Field(
        False, description="Leave out a family that cannot apply to the corpus, and say so."
    )
    dependencies: dict[str, PositiveFloat] = Field(
        default_factory=dict,
        description="Families, with their weights, that join the final system on dependency trees.",
    )


@dataclass(frozen=True)
class Systems:
    """The systems that a command uses, with the families that they can name."""

    every: tuple[System, ...]
    final_name: str
    families: Mapping[str, Family]
    adapt: Adaptation
    insisted_on: Sequence[str] = ()
    """The families that the user named, and that therefore may not be left out."""
    measured: Sequence[str] = ()
    """Further families that are counted, though no system may read them."""

    @property
    def final(self) -> System:
        return next(system for system in self.every if system.name == self.final_name)

    def final_alone(self) -> Self:
        return replace(self, every=(self.final,), measured=())

    @property
    def read(self) -> dict[str, Family]:
        """The families that are counted."""
        names = [*(name for system in self.every for name in system.features), *self.measured]
        return {name: self.families[name] for name in names}

    def to_count(self, *more: str) -> dict[str, Family]:
        """Those families and any more, with all from which they take their size."""
        return with_sizing([*self.read, *more], self.families)

    @property
    def in_use(self) -> list[str]:
        """The names of all the families whose settings may matter, whatever the corpus."""
        return [*self.to_count(), *self.adapt.dependencies]

    @property
    def need_trees(self) -> bool:
        return any(family.needs.trees != "none" for family in self.read.values())

    def adapted_to_corpus(self, traits: CorpusTraits) -> tuple["Systems", list[Note]]:
        """Systems whose families all apply to a corpus, and notes on what was left out."""
        read, final = self.read, self.final
        lacking = {name: why for name in read if (why := read[name].needs.unmet_by(traits))}
        for name in lacking:
            if not self.adapt.leave_out or name in (*self.insisted_on, *self.measured):
                require_of(traits, name, read[name].needs)
        if final.features and set(final.features) <= lacking.keys():
            require_of(traits, final.features[0], read[final.features[0]].needs)
        more = self.adapt.dependencies if traits.trees == "dependencies" else {}
        kept = [_with(system, more if system is final else {}, lacking) for system in self.every]
        notes = [
            f"the family {name} is left out, since it needs {why}" for name, why in lacking.items()
        ]
        if dropped := [old.name for old, new in zip(self.every, kept, strict=True) if not new]:
            notes.append(f"so are the systems that have no other family: {', '.join(dropped)}")
        adapted = replace(self, every=self._distinct(kept))
        if not traits.english:
            foreign = {name: family.for_other_languages() for name, family in adapted.read.items()}
            changed = [name for name in foreign if foreign[name] != self.families[name]]
            adapted = replace(adapted, families={**self.families, **foreign})
            notes += [f"English endings are left out of {' and '.join(changed)}"] * bool(changed)
        return adapted, log_notes([Note("notice", "families", note) for note in notes])

    def _distinct(self, adapted: list[System | None]) -> tuple[System, ...]:
        """Those left, less any but the final one that has become a copy of an earlier one."""
        kept: list[System] = []
        for system, original in zip(adapted, self.every, strict=True):
            if system is not None:
                twins = (other.model_copy(update={"name": system.name}) for other in kept)
                if system == original or original is self.final or system not in twins:
                    kept.append(system)
        return tuple(kept)


class SystemsJob(FeatureJob):
    systems: tuple[System, ...] = Field(
        min_length=1, description="Classifiers, with their families."
    )
    model: str | None = Field(
        None, description="The system of the final model; by default the first."
    )
    adapt: Adaptation = Field(default_factory=Adaptation)

    @property
    def chosen_systems(self) -> Systems:
        final = self.model or self.systems[0].name
        return Systems(self.systems, final, self.families, self.adapt, self.given_in("features"))

    @model_validator(mode="after")
    def _check_systems(self) -> Self:
        names = [system.name for system in self.systems]
        if len(set(names)) < len(names):
            raise ValueError(f"two systems are named {max(names, key=names.count)!r}")
        if self.model is not None and self.model not in names:
            raise ValueError(unknown("system in `model`", self.model, names))
        read = [name for system in self.systems for name in system.features]
        for name in [*read, *self.adapt.dependencies]:
            self.family(name)
        return self


def _with(system: System, more: Mapping[str, float], lacking: Mapping[str, str]) -> System | None:
    """A system with some more families and without others; None if it loses all that it had."""
    kept = [name for name in system.features if name not in lacking]
    if system.features and not kept:
        return None
    features = tuple(dict.fromkeys([*kept, *more]))
    stated = {**more, **system.weights}
    weights = {name: weight for name, weight in stated.items() if name in features}
    return system.model_copy(update={"features": features, "weights": weights})
