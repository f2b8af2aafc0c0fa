"""The settings that commands share. Each command's job adds its own to one of these."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Self, TypeVar

from pydantic import Field, NonNegativeInt, model_validator

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.settings import Input, Option, Output, Settings, marked_values, unknown
from nld_dask.corpus.intake import Corpus, open_corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.reading import Listing, list_corpus, log_rejections
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.settings import ClusterSettings, cluster_option
from nld_dask.features.family import Family
from nld_dask.features.recipe import FAMILIES, Families
from nld_dask.parser import spacy_models
from nld_dask.reading.options import CorpusOptions, reading_option
from nld_dask.reading.sources import refuse_idle_options

Result = TypeVar("Result")


def out_option(help: str, metavar: str, default: str | None = None) -> Option:
    """`--out`, which the command line needs unless it has a default there."""
    return Option(help, metavar, aliases=("-o",), required=default is None, default=default)


OutFolder = Annotated[
    str | None, Output(), Field(exclude=True), out_option("The folder for the results.", "DIR")
]
OutTable = Annotated[
    str | None,
    Output(),
    Field(exclude=True),
    out_option("Write here, as CSV or Parquet.", "FILE.csv", "-"),
]
LargestLabels = Annotated[
    int | None, Field(ge=2, description="Keep only this many labels, those with the most texts.")
]


class CorpusSettings(CorpusOptions):
    path: Annotated[str | None, Input()] = Field(
        None, description="A folder, an archive or a table."
    )

    def like(self, corpus: "CorpusSettings", particular: Iterable[str]) -> "CorpusSettings":
        """These settings, with the main corpus's where they are silent, but for the particular."""
        stated = self.model_dump(exclude_unset=True)
        if stated.get("path") not in (None, corpus.path):
            particular = {*particular, "layout", "metadata", "sheet"}
        return CorpusSettings.model_validate(corpus.model_dump(exclude=set(particular)) | stated)


def _full_parser(parser: str, folder: str) -> str:
    """A model of spaCy's is an installed package, unless its name is a path."""
    name = parser.removeprefix(spacy_models.PREFIX)
    if name == parser:
        return files.full_path(parser, folder)
    is_package = not name or name.isidentifier()
    return parser if is_package else spacy_models.PREFIX + files.full_path(name, folder)


class Job(Settings):
    """What a command that reads a corpus is told. It never changes once it is made."""

    is_job = True
    given: tuple[str, ...] = Field((), exclude=True)
    """The dotted keys of the settings that were laid over the job's file."""
    language: Annotated[
        str | None, reading_option("The texts' language, if it is not English.", "CODE")
    ] = None
    parser: Annotated[
        str | None,
        Input(_full_parser),
        reading_option(
            "In place of the bundled English parser: a spaCy model, as in spacy:es_core_news_md, "
            "or a folder from `nld train-parser`.",
            "NAME",
        ),
    ] = None
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
    store: Annotated[
        str | None,
        Input(),
        cluster_option("Keep parsed texts and counts here, for later commands to reuse.", "URL"),
    ] = Field(None, exclude=True)

    @property
    def tools(self) -> LanguageTools:
        return LanguageTools(self.language, self.parser).in_parsers_language()

    @property
    def source(self) -> str:
        """The corpus's path."""
        if self.corpus.path is None:
            raise NldError("no corpus is named")
        return self.corpus.path

    @property
    def inputs(self) -> list[str]:
        named = list(marked_values(self, Input))
        corpora = [url for setting, url in named if setting.keyword == "path"]
        metadata = [url for setting, url in named if setting.keyword == "metadata"]
        # A table of metadata may be named by its path within the corpus.
        within = [
            files.join(url, name) for url in corpora for name in metadata if "://" not in name
        ]
        return super().inputs + within

    def given_in(self, table: str) -> list[str]:
        """The keys of a table that were given directly, and not by the job's file."""
        return [key.split(".")[1] for key in self.given if key.startswith(f"{table}.")]

    def refuse_all_but(self, used: Sequence[str], command: str) -> None:
        """Refuse the settings that a command takes, but not in this form."""
        for key in self.given:
            if not any(key == name or key.startswith(f"{name}.") for name in used):
                raise NldError(f"{command} does not use the setting `{key}`; leave it out")

    def refuse_idle_reading(self, listings: Iterable[Listing]) -> None:
        given = [name for name in self.given_in("corpus") if getattr(self.corpus, name)]
        sources = [source for listing in listings for source in listing.sources]
        refuse_idle_options(given, self.corpus, sources)

    def listing(self, **options: object) -> Listing:
        """The corpus's files, among which are none of the command's outputs."""
        outputs = [url for _, url in marked_values(self, Output)]
        listing = list_corpus(self.source, self.corpus.model_copy(update=options), outputs)
        self.refuse_idle_reading([listing])
        return listing

    def on_corpus(
        self, work: Callable[[Corpus], Result], out: str | None, *, needs_trees: bool = True
    ) -> Result:
        """Do some work on the corpus, which needs no labels, and say what is wrong with it."""
        tools, listing = self.tools.for_needs(trees=needs_trees), self.listing()

        def opened(runner: Runner) -> Result:
            corpus = open_corpus(runner, [listing], tools)
            log_notes(corpus.accept())
            log_rejections(corpus.review.rejections)
            return work(corpus)

        return with_runner(self.cluster, self.store, out, opened)


class SentenceCap(Settings):
    """A job's `[pieces]` table, as far as every command that parses heeds it."""

    max_sentences: Annotated[
        NonNegativeInt | None, Option("Use only the first N sentences of each text; 0 for all.")
    ] = None

    @property
    def cap(self) -> int:
        return self.max_sentences or 0


class LearningCap(SentenceCap):
    max_learning_sentences: NonNegativeInt = Field(
        0, description="Stands in for `max_sentences` in `run`, `train` and `verify`."
    )

    @property
    def cap(self) -> int:
        return self.max_learning_sentences if self.max_sentences is None else self.max_sentences


class ParsingJob(Job):
    pieces: SentenceCap = Field(default_factory=SentenceCap)


class MaskingJob(ParsingJob):
    seed: Annotated[NonNegativeInt, Option("The random seed; 0 by default.")] = 0
    function_words: Annotated[
        str | None,
        Input(),
        Option("A list of the words to keep when content words are masked.", "FILE"),
    ] = None

    @property
    def tools(self) -> LanguageTools:
        return super().tools._replace(function_words=self.function_words)


class FeatureJob(MaskingJob):
    features: Families = Field(
        default_factory=dict, description="A table for each family that is changed or defined."
    )

    @property
    def families(self) -> dict[str, Family]:
        """All that the job can name."""
        return FAMILIES | self.features

    def family(self, name: str) -> Family:
        if name not in self.families:
            raise NldError(unknown("feature family", name, self.families))
        return self.families[name]

    def refuse_idle_families(self, used: Iterable[str]) -> None:
        """Settings for a family that nothing reads would change nothing."""
        idle = set(self.given_in("features")) - set(used)
        for key in () if "systems" in self.given else self.given:
            if key.startswith("features.") and key.split(".")[1] in idle:
                raise NldError(f"`{key}` is for a family that none of the job's systems reads")

    @model_validator(mode="after")
    def _check_sizing(self) -> Self:
        for name, family in self.features.items():
            if family.sized_by is not None:
                sizing = self.family(family.sized_by)
                if not sizing.is_induced or sizing.sized_by is not None:
                    raise ValueError(f"the `size` of {name!r} must be a number or a btsg family")
        return self


class Report(Settings):
    """A job's `[report]` table, which says what a page may show."""

    quotes: Annotated[
        bool,
        Option(
            "Keep the corpus's own words out of the page and its figures.", opposite="no-quotes"
        ),
    ] = Field(True, description="Let the page and its figures show the corpus's own words.")
