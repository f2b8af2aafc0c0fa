"""`nld search`: a run's trees, or a corpus's, are searched one partition at a time."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, NonNegativeInt

from nld_dask.analyses.classify.learning import load_model
from nld_dask.analyses.classify.learning.model import MANIFEST
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import (
    FeatureJob,
)
from nld_dask.analyses.search.recovery import Unrecoverable, trees_again
from nld_dask.analyses.search.results import LINES_SHOWN, found_of, show_matches
from nld_dask.base import files
from nld_dask.base.arrays import as_strings, indices_in
from nld_dask.base.errors import Damaged, Misuse, NldError
from nld_dask.base.settings import Option, Output, unknown
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import Partition
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.engine.progress import log
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.settings import ClusterSettings
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.exports import check_output, export_table
from nld_dask.engine.storage.record import PARTITION, read_record, store_of
from nld_dask.engine.storage.store import KIND, Table
from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines
from nld_dask.features.finding.concordance import Concordance, Subcorpus, concordance
from nld_dask.features.finding.patterns import (
    TregexQuery,
    Vocabulary,
    hints_for,
    hints_for_fragment,
)
from nld_dask.features.finding.queries import FragmentQuery, Query, as_pasted, query_of
from nld_dask.features.recipe import FAMILIES, Recipe, by_readability, make_family
from nld_dask.parser import plain
from nld_dask.reading import OUTPUT_MARKER
from nld_dask.syntax.needs import CorpusTraits, TreeKind, require_of
from nld_dask.syntax.notation.fragment import looks_like_fragment
from nld_dask.syntax.trees import function_words
from nld_dask.syntax.tregex import Pattern

_ABOUT = ("id", "text_id", "label", "unit", "held_out", "words", "level", "topic")


class SearchJob(FeatureJob):
    fragment: Annotated[str | None, BeforeValidator(str)] = Field(None, exclude=True)
    tregex: Annotated[
        str | None, Option("Search by a Tregex pattern, as in 'NP !< DT'.", "PATTERN")
    ] = Field(None, exclude=True)
    family_name: Annotated[
        str | None, Option("Read FRAGMENT as a feature of this family.", "NAME", "family")
    ] = Field(None, exclude=True)
    limit: Annotated[
        NonNegativeInt | None,
        Option(f"The most lines; by default {LINES_SHOWN}, or all with --out.", aliases=("-n",)),
    ] = Field(None, exclude=True)
    out: Annotated[
        str | None,
        Output(),
        Option("Write the lines here, as CSV or Parquet.", "FILE.csv", aliases=("-o",)),
    ] = Field(None, exclude=True)


@command(
    SearchJob,
    Argument("fragment", required=False),
    Argument("corpus"),
    in_python=[Argument("corpus"), Argument("fragment", required=False)],
)
def search(job: SearchJob) -> Outcome:
    """FRAGMENT is in brackets, as in '(PP (IN of) (NP ))', is the name of a construction, as in
    'comma splice', or is any feature of the run's model. Paste it from the report or a table. With
    --tregex, leave it out. CORPUS may be a run's folder.
    """
    if (job.fragment is None) == (job.tregex is None):
        raise Misuse("give either a fragment or a Tregex pattern, in quotes, and the corpus")
    check_output(job.out)
    text = str(job.fragment) if job.tregex is None else Pattern(job.tregex)
    find = partial(_search, job, text, job.source, job.family_name)
    if job.out is None:  # Python gets every line by default, and a terminal a screenful.
        shown = LINES_SHOWN if job.limit is None else job.limit
        return Outcome(lambda: found_of(find(job.limit)), lambda: show_matches(find(shown), None))
    found = find(job.limit)
    export_table(job.out, found.line_table())
    return Outcome(partial(found_of, found), partial(show_matches, found, job.out))


def _search(
    job: SearchJob, text: str | Pattern, url: str, family: str | None, limit: int | None
) -> Concordance:
    if record := read_record(url):
        if job.corpus.where:
            raise NldError("--where needs the corpus; a run can be narrowed only by --labels")
        asked = "fragment", "tregex", "family_name", "limit", "out", "store", "cluster", "seed"
        job.refuse_all_but([*asked, "corpus.path", "corpus.labels"], "nld search on a run")
        return search_run(
            text, url, record, job.store, family, limit, job.corpus.labels, job.cluster, job.seed
        )
    if any(files.exists(files.join(url, name)) for name in (OUTPUT_MARKER, MANIFEST)):
        raise NldError(f"{url} keeps no trees to search; give a finished run, or the corpus itself")
    chosen = _named(family, job.families) or _catalogue_with(text, job.families)
    _query(text, chosen, frozenset(), mask=True)  # A mistake shows before any text is read.

    def work(corpus: Corpus) -> Concordance:
        if chosen:
            require_of(corpus.traits, family or "constructions", chosen.needs)
        kept = corpus.kept_words() if corpus.can_mask else function_words()
        adapted = chosen.for_other_languages() if chosen and not corpus.traits.english else chosen
        query, parsed = _query(text, adapted, kept, mask=True), corpus.parse_whole(job.pieces.cap)
        return _found(
            query, _parts(parsed.partitions, parsed.documents, kept, ()), kept, limit, job.seed
        )

    return job.on_corpus(work, None, needs_trees=not chosen or chosen.needs.trees != "none")


def search_run(
    text: str | Pattern,
    url: str,
    record: Mapping[str, Any],
    store: str | None = None,
    family: str | None = None,
    limit: int | None = None,
    labels: Sequence[str] = (),
    cluster: ClusterSettings | None = None,
    seed: int = 0,
) -> Concordance:
    """Search a run's trees. Words are masked as in the run's report, so that the counts agree."""
    recipe = Recipe.model_validate(record["recipe"])
    counted = {name: make_family(name, it) for name, it in record.get("catalogues", {}).items()}
    families = counted | recipe.features
    final = next(it for it in record["job"]["systems"] if it["name"] == record["system"])
    readable = by_readability({name: families[name] for name in final["features"]})
    chosen = _named(family, FAMILIES | families) or _catalogue_with(text, FAMILIES | families)
    if chosen is None and isinstance(text, str) and not looks_like_fragment(text):
        model, name = load_model(url), as_strings([as_pasted(text)])
        having = (it for it in readable if indices_in(name, model.features(it))[0] >= 0)
        chosen = next((families[it] for it in having), None)
    is_unparsed = any(parser.startswith(plain.PREFIX) for parser in record["parsers"])
    if is_unparsed and not (chosen and chosen.needs.trees == "none"):
        raise NldError(
            "this run needed no parser, and so has no trees; search it with --family words, "
            "or search the corpus itself"
        )
    if chosen:
        trees: TreeKind = "dependencies" if recipe.dependencies else "penn"
        require_of(CorpusTraits(trees, recipe.english), family or "constructions", chosen.needs)
    shown = [families[name] for name in readable if families[name].names_fragments]
    kept = frozenset(recipe.function_words)
    query = _query(text, chosen, kept, mask=not shown or shown[0].topic_blind)

    documents = files.read_table(files.join(url, "documents.parquet"), _ABOUT)
    known = set(documents["label"].drop_null().to_pylist())
    if missing := [label for label in labels if label not in known]:
        raise NldError(unknown("label", missing[0], sorted(known)))
    store = files.absolute(store or store_of(url, record))
    partitions = [
        Partition(**it | {name: Table(store, it[name]) for name in PARTITION})
        for it in record["partitions"]
    ]

    def searched(partitions: Sequence[Partition]) -> Concordance:
        return _found(query, _parts(partitions, documents, kept, labels), kept, limit, seed)

    def work(runner: Runner) -> Concordance:
        return searched(trees_again(runner, url, record))

    try:
        return searched(partitions)
    except Damaged as error:
        fault = error
    try:
        if folder.kind_of(store) == KIND:
            return with_runner(cluster or ClusterSettings(), store, None, work)
    except Unrecoverable:
        # Without the damaged table, repeating the run makes it again. With it, nothing is redone.
        files.remove(fault.url)
    raise NldError(
        f"the trees of the run in {url} are no longer in its store ({fault}); "
        "name the store with --store, repeat the run, or search the corpus itself"
    )


def _query(
    text: str | Pattern, family: Family | None, kept: frozenset[str], mask: bool
) -> Query | TregexQuery:
    if isinstance(text, Pattern):
        if family is not None:
            raise NldError("a Tregex pattern belongs to no family; leave out --family")
        return TregexQuery(text)
    return query_of(text, family, kept, mask)


def _found(
    query: Query | TregexQuery,
    parts: Iterator[Subcorpus],
    kept: frozenset[str],
    limit: int | None,
    seed: int,
) -> Concordance:
    known = Vocabulary()

    def noted(part: Subcorpus) -> Subcorpus:
        known.add(part.documents.forest)
        return part

    found = concordance(query, map(noted, parts), limit, seed)
    is_empty = not any(found.rates["count"].to_pylist())
    if isinstance(query, TregexQuery):
        # A misspelt label in a negation or an alternative gives wrong matches, and not none.
        for hint in hints_for(query.pattern, known):
            if is_empty and hint.is_mistake:
                raise NldError(f"nothing matches {str(query)[:80]!r}: {hint.message}")
            log.warning("warning: %s", hint.message)
    elif is_empty and isinstance(query, FragmentQuery):
        for hint in hints_for_fragment(query.fragment, known):
            raise NldError(f"{str(query)[:80]!r} cannot match: {hint.message}")
    return found


def _named(name: str | None, families: Mapping[str, Family]) -> Family | None:
    families = {**families, "outlines": Outlines()}
    if name is not None and name not in families:
        raise NldError(unknown("feature family", name, families))
    return None if name is None else families[name]


def _catalogue_with(text: str | Pattern, families: Mapping[str, Family]) -> Family | None:
    """The family of constructions, if any, in which the text is a name."""
    name = as_pasted(text) if isinstance(text, str) else ""
    return next((family for family in families.values() if family.lists(name)), None)


def _parts(
    partitions: Sequence[Partition],
    documents: pa.Table,
    kept: frozenset[str],
    labels: Sequence[str],
) -> Iterator[Subcorpus]:
    for partition in partitions:
        about = documents.select(_ABOUT)[partition.first : partition.stop]
        rows = np.flatnonzero([not labels or it in labels for it in about["label"].to_pylist()])
        if len(rows):
            part = load_subcorpus(partition, about, sorted(kept))
            yield part if len(rows) == len(about) else part.take(rows)
