"""The settings of `nld verify`."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from nld_dask.analyses.classify.learning import System
from nld_dask.analyses.classify.systems import Adaptation, Systems, SystemsJob
from nld_dask.analyses.job import CorpusSettings, LearningCap, OutFolder, Report
from nld_dask.base.errors import NldError
from nld_dask.base.settings import Option, Settings


class Verification(Settings):
    """A job's `[verification]` table."""

    weights: dict[str, NonNegativeFloat] = Field(
        default_factory=dict, description="The feature families to read, each with its weight."
    )
    min_words: int = Field(100, ge=60, description="A shorter text or suspect gets no ratio.")
    min_writers: int = Field(
        12, ge=8, description="The fewest writers with two works that a reference may have."
    )
    trim_reference: Annotated[
        bool,
        Option(
            "Drop any reference writer who is a suspect or shares a text with the case, rather "
            "than refuse."
        ),
    ] = False
    pool: Annotated[
        bool, Option("Take all the questioned texts as one writer's, and weigh them together.")
    ] = False
    known_genre: Annotated[
        str | None,
        Option("The genre of any known text that has none. A WhatsApp export's is chat.", "NAME"),
    ] = None
    questioned_genre: Annotated[
        str | None, Option("The genre of any questioned text that has none.", "NAME")
    ] = None
    checked: NonNegativeInt = Field(
        30, description="The most known texts of a suspect that are questioned against the others."
    )
    explained: NonNegativeInt = Field(8, description="The most pairs whose evidence is shown.")


class VerifyJob(SystemsJob):
    out: OutFolder = None
    test: CorpusSettings | None = Field(None, description="How the questioned texts are read.")
    reference: Annotated[
        CorpusSettings | None,
        Option(
            "Texts of the same genre by at least 12 other writers, with two texts or more each: "
            "a folder for each writer, or a table with the writer as the label.",
            "CORPUS",
        ),
    ] = None
    pieces: LearningCap = Field(default_factory=LearningCap)
    verification: Verification = Field(default_factory=Verification)
    report: Report = Field(default_factory=Report)

    @property
    def questioned(self) -> str | None:
        """The path in a job's file is a run's test set, and no part of a case."""
        return self.test.path if self.test and "test.path" in self.given else None

    def weighed_families(self) -> Systems:
        """The families in `verification.weights`, or else the final system's that can be used."""
        for table in ("systems", "model", "adapt"):
            if any(key.split(".")[0] == table for key in self.given):
                raise NldError(f"nld verify does not use the setting `{table}`; leave it out")
        systems = self.chosen_systems
        usable = filter(self._is_usable, systems.final.features)
        inherited = {name: systems.final.weights.get(name, 1.0) for name in usable}
        stated = self.verification.weights or inherited
        weights = {name: weight for name, weight in stated.items() if weight}
        if not weights:
            raise NldError("the job names no feature family in `verification.weights`")
        self.refuse_idle_families(weights)
        for name in weights:
            if not self._is_usable(name):
                raise NldError(
                    f"verification cannot read {name!r}: it needs counts with no induction"
                )
        system = System(name="chosen", features=tuple(weights), weights=weights)
        adapt = Adaptation() if "weights" in self.given_in("verification") else self.adapt
        return replace(systems, every=(system,), final_name=system.name, adapt=adapt)

    def _is_usable(self, name: str) -> bool:
        return not (self.family(name).measures or self.family(name).is_induced)
