"""`nld compare`: a corpus in; its distances, tree, clusters and page out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from nld_dask.analyses.classify.learning import System
from nld_dask.analyses.classify.systems import Systems, SystemsJob
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.compare import comparison as limits
from nld_dask.analyses.compare.comparison import (
    MAIN_MEASURE,
    CompareSettings,
    Comparison,
    TextSet,
    sets_to_explain,
    shared_table,
)
from nld_dask.analyses.compare.distances import FEWEST_TO_CENTRE
from nld_dask.analyses.compare.results import DISTANCE_TABLES, TREE, ComparedTexts, show_comparison
from nld_dask.analyses.compare.shared import SHARED
from nld_dask.analyses.compare.tasks import Comparer, read_comparison
from nld_dask.analyses.compare.tree import newick
from nld_dask.analyses.job import OutFolder, Report
from nld_dask.base.arrays import as_strings, with_column
from nld_dask.base.errors import NldError
from nld_dask.base.notes import Note
from nld_dask.base.settings import unknown
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.corpus.reviewing import Review
from nld_dask.corpus.subcorpus import subcorpus_of
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.storage.exports import csv_bytes, in_counting_order
from nld_dask.engine.storage.store import read_all
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.recipe import Pieces, Recipe, by_readability
from nld_dask.reading import rejections_to_table

_SENTENCES_A_PASSAGE = 5
_CONSTRUCTIONS = "constructions"


class CompareJob(SystemsJob):
    out: OutFolder = None
    compare: CompareSettings = Field(default_factory=CompareSettings)
    report: Report = Field(default_factory=Report)


@command(
    CompareJob,
    Argument("corpus"),
    results=ComparedTexts,
    usual=["out", "by", "clusters", "why", "parser", "store"],
)
def compare(job: CompareJob) -> Outcome:
    """Gives distances, nearest neighbours, clusters, a tree with support, and a map. If the corpus
    has labels, they only colour the figures and score the result.
    """
    ComparedTexts.check(job.out)
    chosen = job.chosen_systems.final_alone()
    job.refuse_idle_families([*chosen.in_use, _CONSTRUCTIONS])
    work = partial(_results, job, chosen)
    tables, outputs, record = job.on_corpus(work, job.out, needs_trees=chosen.need_trees)
    results = ComparedTexts.of(outputs, record, job.inputs, job.out)
    return Outcome(results.for_python, partial(show_comparison, tables, job.out))


def _results(
    job: CompareJob, chosen: Systems, source: Corpus
) -> tuple[dict[str, pa.Table], dict[str, bytes], dict[str, Any]]:
    """The tables by name, every file by its path in the folder, and the record."""
    runner, review, settings = source.runner, source.review, job.compare
    systems, left_out = chosen.adapted_to_corpus(source.traits)
    recipe, explained = _recipe(source, systems, job.pieces.cap)
    about, text_of = _texts(review, settings)
    ids = about["id"].to_pylist()
    asked = [_places(names, ids) for names in settings.why]
    corpus = source.parse(recipe.pieces, mention_cuts=False)
    text = np.array([text_of[name] for name in corpus.documents["text_id"].to_pylist()])
    for name in ("sentences", "words"):
        totals = np.bincount(text, corpus.documents[name].to_numpy())
        about = about.append_column(name, pa.array(totals.astype(int)))

    comparer = Comparer(runner.graph, corpus, recipe, text, ids, job.seed)
    planned = comparer.compare(systems.final, settings)
    runner.run([*comparer.count_tables, *filter(None, planned)])
    comparison = read_comparison(planned, about, settings)
    sets, shared = sets_to_explain(comparison, asked), SHARED.empty_table()
    if sets:
        found = comparer.explain(explained, [np.array(text_set.texts) for text_set in sets])
        runner.run(found)
        shared = read_all(found).sort_by("set")
    tables = _tables(comparison, sets, shared, recipe, review)
    outputs = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    if clustering := comparison.clustering:
        outputs[TREE] = newick(clustering.tree, ids, clustering.support).encode()

    log.info("writing the report")
    from nld_dask.analyses.compare import page  # It imports matplotlib.

    notes = [*review.relevant(labels=False), *left_out, *corpus.notes]
    if settings.by == "group":  # Groups that were guessed from names now decide the result.
        joins = [note for note in review.findings if note.kind == "joined-writers"]
        notes += log_notes([note for note in joins if note not in notes])
    notes += log_notes(list(_notes(comparison)))
    record = _record(job, systems.final, recipe, corpus) | {"notes": list(map(str, notes))}
    results = page.Results(comparison, tables, sets, shared, recipe.features, notes, record)
    quoted = [ids[at] for at in page.quoted_texts(results)]
    outputs |= page.comparison_report(
        results,
        _subcorpus(corpus, [ids[at] for at in text], quoted, recipe),
        corpus=job.source,
        quotes=job.report.quotes,
    )
    return tables, outputs, record


def _recipe(corpus: Corpus, systems: Systems, max_sentences: int) -> tuple[Recipe, list[str]]:
    """The recipe, and the families by which a likeness is explained."""
    system, families = systems.final, systems.read
    if not system.features:
        raise NldError(f"the system {system.name!r} has no features to compare texts by")
    if measures := [name for name, family in families.items() if family.measures]:
        raise NldError(
            f"texts are compared by counts, and {measures[0]!r} gives measures; "
            "choose a system without it, with --set model=NAME"
        )
    has_constructions = not systems.families[_CONSTRUCTIONS].needs.unmet_by(corpus.traits)
    explained = [_CONSTRUCTIONS] * has_constructions
    explained += [name for name in by_readability(families) if name != _CONSTRUCTIONS][:1]
    pieces = Pieces(sentences=_SENTENCES_A_PASSAGE, max_sentences=max_sentences)
    return corpus.recipe(systems.to_count(*explained), pieces), explained


def _texts(review: Review, settings: CompareSettings) -> tuple[pa.Table, dict[str, int]]:
    """The `id`, `label` and `group` of each text, and the text that each document is or is in."""
    rows = review.table.select(["id", "label", "group"]).to_pylist()
    if settings.by == "group" and not any(row["group"] for row in rows):
        raise NldError("no document has a group; name the books or writers with --group-column")
    members = defaultdict(list)
    for row in rows:
        members[(settings.by == "group" and row["group"]) or row["id"]].append(row)
    _check_size(len(members), settings)
    ids = in_counting_order(pa.table({"id": as_strings(list(members))}))["id"].to_pylist()
    columns = {"id": as_strings(ids)}
    for name in ("label", "group"):
        values = [{row[name] for row in members[text]} - {None} for text in ids]
        columns[name] = pa.array(
            [found.pop() if len(found) == 1 else None for found in values], pa.string()
        )
    return pa.table(columns), {
        row["id"]: at for at, name in enumerate(ids) for row in members[name]
    }


def _check_size(size: int, settings: CompareSettings) -> None:
    if size < 2:
        raise NldError(f"a comparison needs two {settings.by}s or more, and only one could be read")
    if size > limits.MOST_TEXTS:
        raise NldError(
            f"at most {limits.MOST_TEXTS:,} texts are compared, and the corpus has {size:,}; "
            "choose some with --where, or join them with --by group"
        )
    if settings.clusters and size > limits.MOST_IN_A_TREE:
        raise NldError(
            f"--clusters needs a tree, and at most {limits.MOST_IN_A_TREE:,} texts get one"
        )
    if (settings.clusters or 0) > size:
        raise NldError(f"{size:,} texts cannot make {settings.clusters:,} clusters")


def _places(names: Sequence[str], ids: list[str]) -> list[int]:
    """The places of the texts that one `--why` names."""
    if strange := [name for name in names if name not in ids]:
        raise NldError(unknown("text in --why", strange[0], ids))
    if not 0 < len(set(names)) < len(ids):
        raise NldError("--why needs some of the texts, and others to set them against")
    return [ids.index(name) for name in set(names)]


def _tables(
    comparison: Comparison, sets: list[TextSet], shared: pa.Table, recipe: Recipe, review: Review
) -> dict[str, pa.Table]:
    families = [recipe.features[name] for name in shared["family"].to_pylist()]
    named = list(zip(families, shared["feature"].to_pylist(), strict=True))
    descriptions = [family.describe(name) for family, name in named]
    written = as_strings([family.written(name) for family, name in named])
    shared = with_column(shared, "feature", written)
    tables = {
        "texts": _with_unread(comparison.text_table(), review),
        **{
            DISTANCE_TABLES[measure]: comparison.distance_table(measure)
            for measure in comparison.squares
        },
        "edges": comparison.edge_table(),
        "clusters": comparison.cluster_table(),
        "shared": shared_table(comparison, sets, shared, descriptions),
        "scores": comparison.score_table(),
        "rejected": rejections_to_table(review.rejections),
    }
    return {name: table for name, table in tables.items() if table is not None}


def _with_unread(texts: pa.Table, review: Review) -> pa.Table:
    """The table with a row, which gives the reason, for each text that could not be read."""
    texts = texts.append_column("reason", pa.nulls(len(texts), pa.string()))
    rows = [
        {"id": rejection.id, "reason": rejection.reason}
        for rejection in review.rejections
        if rejection.lost == "document" and rejection.id is not None
    ]
    return pa.concat_tables([texts, pa.Table.from_pylist(rows, texts.schema)])


def _notes(comparison: Comparison) -> Iterator[Note]:
    size = len(comparison.ids)
    if size < FEWEST_TO_CENTRE:
        message = (
            f"{size} texts are too few to tell what is usual, so a distance is 1 less a plain "
            "cosine, which is larger for short texts; add texts by other writers of the same kind"
        )
        yield Note("warning", "few-texts", message)
    for most, lacking in (
        (limits.MOST_IN_A_TREE, "only the neighbours are written"),
        (limits.MOST_IN_A_TABLE, "there are no tables of distances, no Deltas and no support"),
        (limits.MOST_RESAMPLED, "the branches have no support"),
    ):
        if size > most:
            yield Note("notice", "many-texts", f"with over {most:,} texts, {lacking}")
            break
    groups, nearest = comparison.about["group"].to_pylist(), comparison.nearest[MAIN_MEASURE]
    in_same_group = sum(
        bool(group) and group == groups[at] for group, at in zip(groups, nearest, strict=True)
    )
    if in_same_group and len(set(groups)) > 1:
        message = (
            f"{in_same_group:,} of {size:,} texts are nearest to another of their own group, "
            "such as the same book, which flatters any score by label; --by group compares whole "
            "groups"
        )
        yield Note("warning", "own-group", message)


def _record(job: CompareJob, final: System, recipe: Recipe, corpus: ParsedCorpus) -> dict[str, Any]:
    settings: Mapping[str, Any] = job.compare.model_dump(mode="json", exclude={"why"})
    system = final.model_dump(mode="json", include={"name", "features", "weights", "max_features"})
    return ComparedTexts.folder.new_record(
        corpus=job.corpus.model_dump(mode="json", exclude={"path"}),
        settings={**settings, "seed": job.seed, **recipe.pieces.model_dump(), "system": system},
        recipe=recipe.model_dump(mode="json"),
        parsers=corpus.parsers,
    )


def _subcorpus(
    corpus: ParsedCorpus, owners: Sequence[str], quoted: Sequence[str], recipe: Recipe
) -> Subcorpus | None:
    """Passages of the quoted texts, each with its text's id for a label."""
    if not quoted:
        return None
    about = with_column(corpus.documents, "label", as_strings(owners))
    return subcorpus_of(replace(corpus, documents=about), quoted, recipe.function_words, 0)
