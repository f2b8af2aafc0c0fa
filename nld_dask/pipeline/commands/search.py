"""`nld search`: a run's trees, or a corpus's, are searched one partition at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask import files
from nld_dask.arrays import as_strings, indices_in
from nld_dask.corpus import OUTPUT_MARKER
from nld_dask.errors import Damaged, NldError
from nld_dask.features.constructions import Constructions
from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines
from nld_dask.features.recipe import FAMILIES, Recipe, by_readability, make_family
from nld_dask.learn import load_model
from nld_dask.learn.model import MANIFEST
from nld_dask.needs import Material, TreeKind
from nld_dask.parser import plain
from nld_dask.pipeline.commands.intake import reviewed, whole_texts
from nld_dask.pipeline.commands.suiting import for_corpus, require, without_idle_parser
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import ClusterSettings, Job
from nld_dask.pipeline.progress import log
from nld_dask.pipeline.stages.partitions import Partition
from nld_dask.pipeline.stages.reading import list_corpus
from nld_dask.pipeline.stages.recovery import Unrecoverable, trees_again
from nld_dask.pipeline.stages.subcorpus import load_subcorpus
from nld_dask.pipeline.storage import folder
from nld_dask.pipeline.storage.record import PARTITION, read_record, store_of
from nld_dask.pipeline.storage.store import KIND, Table
from nld_dask.pipeline.unused_settings import refuse_unused
from nld_dask.search.concordance import Concordance, Subcorpus, concordance
from nld_dask.search.fragment import looks_like_fragment
from nld_dask.search.impossible import Vocabulary, why_impossible, wrong_length
from nld_dask.search.patterns import TregexQuery, hints_for
from nld_dask.search.queries import Query, as_pasted, query_of
from nld_dask.settings import unknown
from nld_dask.trees import function_words
from nld_dask.tregex import Pattern

_ABOUT = ("id", "text_id", "label", "unit", "held_out", "words", "level", "topic")


def search(
    text: str | Pattern,
    url: str,
    job: Job,
    store: str | None = None,
    *,
    family: str | None = None,
    limit: int | None = None,
) -> Concordance:
    """Search the run or the corpus at a URL."""
    if record := read_record(url):
        if job.corpus.where:
            raise NldError("--where needs the corpus; a run can be narrowed only by --labels")
        refuse_unused(job, "nld search on a run")
        labels = job.corpus.labels
        return search_run(text, url, record, store, family, limit, labels, job.cluster, job.seed)
    if any(files.exists(files.join(url, name)) for name in (OUTPUT_MARKER, MANIFEST)):
        raise NldError(f"{url} keeps no trees to search; give a finished run, or the corpus itself")
    refuse_unused(job, "nld search")
    families = {name: job.family(name) for name in [*FAMILIES, *job.features]}
    chosen = _named(family, families) or _catalogue_with(text, families)
    _query(text, chosen, frozenset(), mask=True)  # A mistake shows before any text is read.
    job = without_idle_parser(job, [chosen]) if chosen else job

    def work(runner: Runner) -> Concordance:
        texts = reviewed(runner, list_corpus(url, job.corpus), job).table
        fitting = for_corpus(job, texts)
        if chosen:
            require(family or "constructions", chosen.needs, fitting.material)
        kept = fitting.kept_words() if fitting.can_mask else function_words()
        own = chosen.for_other_languages() if chosen and not fitting.is_english else chosen
        query, corpus = _query(text, own, kept, mask=True), whole_texts(runner, texts, fitting)
        parts = _parts(corpus.partitions, corpus.documents, kept, ())
        return _found(query, parts, kept, limit, job.seed)

    return with_runner(job.cluster, store, None, work)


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
        require(family or "constructions", chosen.needs, Material(trees, recipe.english))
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
    query = query_of(text, family, kept, mask)
    _refuse(query, wrong_length(query))
    return query


def _found(
    query: Query | TregexQuery,
    parts: Iterator[Subcorpus],
    kept: frozenset[str],
    limit: int | None,
    seed: int,
) -> Concordance:
    known = Vocabulary(kept)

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
    elif is_empty:
        _refuse(query, why_impossible(query, known))
    return found


def _refuse(query: Query, reason: str | None) -> None:
    if reason:
        raise NldError(f"{str(query)[:80]!r} cannot match: {reason}")


def _named(name: str | None, families: Mapping[str, Family]) -> Family | None:
    families = {**families, "outlines": Outlines()}
    if name is not None and name not in families:
        raise NldError(unknown("feature family", name, families))
    return None if name is None else families[name]


def _catalogue_with(text: str | Pattern, families: Mapping[str, Family]) -> Family | None:
    """The family of constructions, if any, in which the text is a name."""
    catalogues = [it for it in families.values() if isinstance(it, Constructions)]
    name = as_pasted(text) if isinstance(text, str) else ""
    return next((it for it in catalogues if it.named(name)), None)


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
