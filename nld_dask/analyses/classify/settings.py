"""The settings of `nld run` and `nld train`."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field, NonNegativeInt

from nld_dask.analyses.classify.learning.folds import Decisions, Evaluation
from nld_dask.analyses.classify.systems import Systems, SystemsJob
from nld_dask.analyses.contrast.ranking import Transfer
from nld_dask.analyses.job import CorpusSettings, LargestLabels, LearningCap, Report, out_option
from nld_dask.base.settings import Option, Output
from nld_dask.features.recipe import Pieces

ClosedSet = Annotated[
    bool | None,
    Option(
        "Whether every text is sure to have one of the labels. By default it may have none.",
        opposite="open-set",
    ),
]


class TrainingPieces(LearningCap):
    """A job's `[pieces]` table."""

    sentences: NonNegativeInt = Field(
        50, description="The sentences in a piece; the last takes the rest. 0 keeps texts whole."
    )

    @property
    def cut(self) -> Pieces:
        return Pieces(sentences=self.sentences, max_sentences=self.cap)


class TrainJob(SystemsJob):
    out: Annotated[str, Output(), out_option("The model's folder.", "MODEL")] = Field(exclude=True)
    largest_labels: LargestLabels = None
    closed_set: ClosedSet = None
    test: CorpusSettings | None = None
    reference: Annotated[
        CorpusSettings | None,
        Option('Texts by other writers, from which the model learns "none of these".', "CORPUS"),
    ] = None
    pieces: TrainingPieces = Field(default_factory=TrainingPieces)
    evaluation: Decisions = Field(default_factory=Decisions)


class RunJob(TrainJob):
    out: Annotated[
        str, Output(), out_option("The run's folder; runs/latest by default.", "DIR", "runs/latest")
    ] = Field(exclude=True)
    test: Annotated[CorpusSettings | None, Option("A second corpus, to test on.", "CORPUS")] = None
    redundancy: tuple[str, ...] = Field((), description="Families whose redundancy is measured.")
    evaluation: Evaluation = Field(default_factory=Evaluation)
    transfer: Transfer = Field(default_factory=Transfer)
    report: Report = Field(default_factory=Report)

    @property
    def chosen_systems(self) -> Systems:
        for name in self.redundancy:
            self.family(name)
        return replace(super().chosen_systems, measured=self.redundancy)
