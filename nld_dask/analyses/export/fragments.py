"""`nld fragments`: the grammar of a treebank, or of any corpus."""

from contextlib import closing
from functools import partial
from itertools import chain
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, ValidationError

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.export.delivery import Delivered, deliver
from nld_dask.analyses.job import MaskingJob, out_option
from nld_dask.base import files
from nld_dask.base.errors import Misuse, NldError
from nld_dask.base.settings import Option, Output, Settings, first_problem
from nld_dask.corpus.induction import all_trees, induce
from nld_dask.corpus.intake import Corpus
from nld_dask.engine.storage.exports import check_output, export_table
from nld_dask.features.fragments import FRAGMENT_FAMILIES, FragmentFamily, trace_table
from nld_dask.pages.terminal import say_written


class GrammarSettings(Settings):
    """A job's `[fragments]` table."""

    method: Annotated[Literal["cfg", "2dop", "btsg"], Option("The grammar.", required=True)]
    mask: Annotated[bool, Option("Replace content words by UNK first.")] = False
    binarise: Annotated[bool, Option("Binarise to the right first.", aliases=("--binarize",))] = (
        False
    )
    sweeps: Annotated[PositiveInt | None, Option("btsg: sweeps of each chain; 100 by default.")] = (
        None
    )
    chains: Annotated[PositiveInt | None, Option("btsg: chains to pool; one by default.")] = None
    alpha: Annotated[float | None, Option("btsg: the concentration; 100 by default.")] = None
    stop: Annotated[
        float | None, Option("btsg: the prior chance of a frontier node; 0.5 by default.")
    ] = None


class FragmentsJob(MaskingJob):
    out: Annotated[
        str | None,
        Output(),
        out_option("FILE.tsv, in disco-dop's notation, or FILE.parquet.", "FILE"),
    ] = Field(None, exclude=True)
    trace: Annotated[
        str | None, Output(), Option("btsg: write the log-likelihood after each sweep.", "FILE.csv")
    ] = Field(None, exclude=True)
    fragments: GrammarSettings


@command(
    FragmentsJob, Argument("trees", "corpus"), usual=["method", "out", "mask", "binarise", "sweeps"]
)
def fragments(job: FragmentsJob) -> Outcome:
    """TREES is a file or folder of bracketed trees, or any corpus. For btsg a count is the number
    of uses in the last sample; otherwise it is the number of nodes at which the fragment matches.
    """
    family = _family(job.fragments, has_trace=bool(job.trace), masks="function_words" in job.given)
    check_output(job.out)
    check_output(job.trace)

    def work(corpus: Corpus) -> tuple[int, Delivered]:
        runner, kept = corpus.runner, sorted(corpus.kept_words()) if family.mask else []
        trees = all_trees(runner.graph, corpus.tree_shares(job.pieces.cap), family.form, kept)
        grammar = induce(runner.graph, family, trees, job.seed)
        parts = [grammar.table] if family.parts_overlap else grammar.parts
        # A file is begun with the first part, and takes each while the workers find the next.
        with closing(runner.as_made([*grammar.checkpoints, *parts])) as made:
            checkpoints = [next(made).read() for _ in grammar.checkpoints]
            ready = chain([next(made)], made)
            if job.trace is not None:
                export_table(job.trace, trace_table(checkpoints))
            batches = (batch for part in ready for batch in files.read_batches(part.url))
            return trees.trees, deliver(job.out, batches, ["fragment", "count"])

    trees, grammar = job.on_corpus(work, job.out)
    summary = f"{grammar.rows:,} fragments from {trees:,} trees"
    return Outcome(grammar.for_python, partial(say_written, job.out, summary))


def _family(settings: GrammarSettings, *, has_trace: bool, masks: bool) -> FragmentFamily:
    sampler = settings.model_dump(exclude={"method", "mask", "binarise"}, exclude_none=True)
    if settings.method != "btsg" and (sampler or has_trace):
        raise Misuse(f"--{next(iter(sampler), 'trace')} is only for --method btsg")
    form = {"mask": settings.mask or masks, "binarise": settings.binarise}
    try:
        return type(FRAGMENT_FAMILIES[settings.method]).model_validate(form | sampler)
    except ValidationError as error:
        raise NldError(first_problem(error)) from None
