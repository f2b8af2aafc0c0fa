"""`nld search`: a run's trees, or a corpus's, are searched one partition at a time."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import FeatureJob
from nld_dask.analyses.search.concordance import Order, View, concordances
from nld_dask.analyses.search.fillers import FillerKind
from nld_dask.analyses.search.results import LINES_SHOWN, Found, show_found
from nld_dask.analyses.search.source import Source, on_source
from nld_dask.base import files
from nld_dask.base.errors import Misuse, NldError
from nld_dask.base.settings import Option, Output, unknown
from nld_dask.engine.progress import log
from nld_dask.engine.storage.exports import check_output, export_table
from nld_dask.engine.storage.record import read_record
from nld_dask.features.finding.patterns import TregexQuery
from nld_dask.features.finding.queries import read_query


def _texts(queries: Any) -> tuple[str, ...]:
    return tuple(map(str, queries if isinstance(queries, list | tuple) else [queries]))


_Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
_OF_ONE_CALL = Field(exclude=True)


class SearchJob(FeatureJob):
    fragment: _Texts = Field((), exclude=True, description="The queries.")
    tregex: Annotated[
        _Texts, _OF_ONE_CALL, Option("A query that is surely Tregex.", "PATTERN", parse=tuple)
    ] = ()
    family_name: Annotated[
        str | None,
        _OF_ONE_CALL,
        Option("Read QUERY as a feature of this family.", "NAME", "family"),
    ] = None
    limit: Annotated[
        NonNegativeInt | None,
        _OF_ONE_CALL,
        Option(f"The most lines; by default {LINES_SHOWN}, or all with --out.", aliases=("-n",)),
    ] = None
    sort: Annotated[Order, _OF_ONE_CALL, Option("Sort the lines by these words.")] = "random"
    context: Annotated[
        NonNegativeInt, _OF_ONE_CALL, Option("Add this many sentences on each side of a line.")
    ] = 0
    by: Annotated[
        str, _OF_ONE_CALL, Option("Split the rates by this column; the label by default.", "COLUMN")
    ] = "label"
    against: Annotated[
        str | None, _OF_ONE_CALL, Option("Compare with this value, and not with the rest.", "VALUE")
    ] = None
    fillers: Annotated[
        FillerKind | None, _OF_ONE_CALL, Option("List the words or lemmas that fill the matches.")
    ] = None
    node: Annotated[
        str | None, _OF_ONE_CALL, Option("List the fillers of this named Tregex node.", "NAME")
    ] = None
    table: Annotated[
        Literal["lines", "rates", "fillers"], _OF_ONE_CALL, Option("What --out gets.")
    ] = "lines"
    out: Annotated[
        str | None,
        _OF_ONE_CALL,
        Output(),
        Option("Write the lines here, as CSV or Parquet.", "FILE.csv", aliases=("-o",)),
    ] = None


_ON_A_RUN = "store", "cluster", "seed", "corpus.path", "corpus.labels", "corpus.where", "language"


@command(
    SearchJob,
    Argument("query", "fragment", required=False),
    Argument("corpus"),
    in_python=[Argument("corpus"), Argument("fragment", required=False)],
    usual=["by", "limit", "sort", "context", "fillers", "where", "out", "store"],
)
def search(job: SearchJob) -> Outcome:
    """Each QUERY, in quotes, is words ('on the other hand', 'look* forward', '{go} to _NN'), a
    construction ('comma splice'), a fragment ('(PP (IN of) (NP ))'), a Tregex pattern ('NP !< DT')
    or a feature of a run's model. CORPUS may be a run's folder.
    """
    if not (job.fragment or job.tregex):
        raise Misuse("give a query, in quotes, and the corpus")
    if job.tregex and job.family_name:
        raise NldError("a Tregex pattern belongs to no family; leave out --family")
    if any(
        "." in text.strip(".") and files.exists(text)
        for text in job.fragment[1:]
        if "://" not in text
    ):
        raise Misuse("give one corpus, such as the folder that holds these files")
    check_output(job.out)
    if job.out is None:  # Python gets every line by default, and a terminal a screenful.
        shown = LINES_SHOWN if job.limit is None else job.limit
        return Outcome(partial(_search, job, job.limit), lambda: show_found(_search(job, shown)))
    found = _search(job, job.limit if job.table == "lines" else 0)
    export_table(job.out, table := found.table(job.table))
    return Outcome(lambda: found, partial(show_found, found, job.out, len(table)))


def _search(job: SearchJob, limit: int | None) -> Found:
    patterns = list(map(TregexQuery, job.tregex))
    is_run, needs_trees = read_record(job.source) is not None, True
    if is_run:
        settings = SearchJob.model_fields.keys() - FeatureJob.model_fields.keys()
        job.refuse_all_but([*settings, *_ON_A_RUN], "nld search on a run")
    else:  # A mistake shows before any text is read.
        early = [read_query(text, job.families, family=job.family_name) for text in job.fragment]
        needs_trees = any(query.needs.trees != "none" for query in (*early, *patterns))
    # A corpus is narrowed as it is read.
    where = job.corpus.where if is_run else {}
    fillers = job.fillers or ("words" if job.node or job.table == "fillers" else None)

    def work(source: Source) -> Found:
        rows = source.rows_where(where)
        for label in job.corpus.labels * is_run:
            if label not in (known := source.values("label")[0]):
                raise NldError(unknown("label", label, filter(None, known)))
        if is_run and job.corpus.labels:
            rows &= source.rows_where({"label": job.corpus.labels})
        if job.against not in (None, *(values := source.values(job.by)[0])):
            raise NldError(unknown(job.by, job.against or "", filter(None, values)))
        queries = [source.read(text, job.family_name) for text in job.fragment]
        distinct = {query.text: query for query in (*queries, *map(source.accepted, patterns))}
        view = View(rows, limit, job.sort, job.seed, job.context, job.by, fillers, job.node)
        found = concordances(source, list(distinct.values()), view)
        for hint in (hint for concordance in found for hint in concordance.hints):
            instead = ": " + ", ".join(map(repr, hint.instead)) if hint.instead else ""
            log.warning("warning: %s%s", hint.message, instead)
        return Found(source, view, found, job.against)

    return on_source(job, [job.by, *where], work, needs_trees=needs_trees)
