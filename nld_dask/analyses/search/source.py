"""What is searched: the trees of a corpus or of a finished run, and what is known of each text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from nld_dask.analyses.job import CorpusSettings, FeatureJob, Job
from nld_dask.analyses.search.recovery import Unrecoverable, trees_again
from nld_dask.base import files
from nld_dask.base.arrays import Flags, Ints, as_strings, indices_in, numbered, numbers_in
from nld_dask.base.errors import Damaged, NldError
from nld_dask.base.settings import unknown
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.language import LanguageTools
from nld_dask.corpus.partitions import Partition
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.engine.runner import with_runner
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.record import PARTITION, read_record, store_of
from nld_dask.engine.storage.store import KIND, Table
from nld_dask.features.family import Family
from nld_dask.features.finding.queries import as_pasted, read_query
from nld_dask.features.finding.query import Query, Vocabulary
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.features.matches import Matches
from nld_dask.features.recipe import FAMILIES, Recipe, by_readability, make_family
from nld_dask.parser import plain
from nld_dask.reading import OUTPUT_MARKER
from nld_dask.reading.columns import key_of
from nld_dask.reading.records import FIELDS
from nld_dask.reading.values import passes
from nld_dask.stats.shuffles import seeded_ranks
from nld_dask.syntax.needs import CorpusTraits, TreeKind
from nld_dask.syntax.notation.fragment import looks_like_fragment
from nld_dask.syntax.trees import function_words

Result = TypeVar("Result")
Cells = list[str | None]

_PARTS_HELD = 4
_NOT_PLAIN = re.compile(r"[A-Z]{2}|[→←␣…∅≠<>]|\.\.\.")
"""A tag, or a sign that families put in their features' names."""


@dataclass(eq=False)
class Source:
    """Only a few partitions are in memory at a time, unless `hold_all` is called."""

    documents: pa.Table
    partitions: Sequence[Partition]
    further: Mapping[str, Cells]
    """Each document's cell in the columns that were asked for, beyond the usual ones."""
    traits: CorpusTraits
    language: str
    families: Mapping[str, Family]
    kept: frozenset[str]
    mask: bool = True
    family_with: Callable[[str], str | None] = lambda name: None
    """For a run, the family of its model that has a feature."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    """Of the partitions that have been read."""

    def __post_init__(self) -> None:
        self.part = lru_cache(_PARTS_HELD)(self._load)
        self.matches = lru_cache(_PARTS_HELD)(self._find)
        self.values, self.shuffled_texts = cache(self._values), lru_cache(1)(self._shuffled_texts)

    def hold_all(self) -> list[Subcorpus]:
        """Keep every partition, so that the store is no longer needed, and one query's matches."""
        self.part, self.matches = cache(self._load), lru_cache(len(self.partitions))(self._find)
        return list(map(self.part, range(len(self.partitions))))

    def _load(self, part: int) -> Subcorpus:
        partition = self.partitions[part]
        about = self.documents[partition.first : partition.stop]
        loaded = load_subcorpus(partition, about, sorted(self.kept))
        self.vocabulary.add(loaded.documents.forest)
        return loaded

    def _find(self, query: Query, part: int) -> Matches:
        return query.find(self.part(part).documents)

    def part_of(self, document: int) -> int:
        return next(at for at, part in enumerate(self.partitions) if document < part.stop)

    @cached_property
    def columns(self) -> dict[str, Cells]:
        usual = {name: self.documents[name].to_pylist() for name in (*FIELDS, "text_id", "unit")}
        return {**self.further, **usual}

    @cached_property
    def words(self) -> Ints:
        return numbers_in(self.documents["words"]).clip(1)

    @cached_property
    def text_starts(self) -> Ints:
        """The first document of each text, then the end."""
        firsts = np.flatnonzero(numbers_in(self.documents["piece"]) == 1)
        return np.append(firsts, len(self.documents))

    def _shuffled_texts(self, seed: int) -> Ints:
        """An order that holds whichever texts are left out, and however they are cut."""
        ids = [self.columns["text_id"][first] for first in self.text_starts[:-1].tolist()]
        return np.argsort(seeded_ranks(ids, seed))

    def column_named(self, name: str) -> str:
        names = {key_of(known): known for known in self.columns}
        if key_of(name) not in names:
            raise NldError(unknown("column", name[:80], [*FIELDS, *self.further]))
        return names[key_of(name)]

    def _values(self, column: str) -> tuple[list[str], Ints]:
        """A column's sorted values, where a blank is "", and each document's place among them."""
        return numbered([cell or "" for cell in self.columns[self.column_named(column)]])

    def rows_where(self, where: Mapping[str, Sequence[str]]) -> Flags:
        chosen = np.ones(len(self.documents), bool)
        for name, wanted in where.items():
            values, codes = self.values(name)
            if not any(fits := list(map(passes(wanted), values))):
                raise NldError(unknown(name, ",".join(wanted)[:80], filter(None, values)))
            chosen &= np.array(fits)[codes]
        if not chosen.any():
            raise NldError("no text passes all the filters")
        return chosen

    def read(self, text: str, family: str | None = None) -> Query:
        """Plain words are always words. Other text may be a feature of a run's model."""
        name = as_pasted(text)
        if family is None and _NOT_PLAIN.search(name) and not looks_like_fragment(name):
            family = self.family_with(name)
        families = self.families
        if not self.traits.english:
            families = {key: known.for_other_languages() for key, known in families.items()}
        query = read_query(text, families, self.kept, self.language, family=family, mask=self.mask)
        return self.accepted(query)

    def accepted(self, query: Query) -> Query:
        if not (lacking := query.needs.unmet_by(self.traits)):
            return query
        if self.traits.trees == "none":
            raise NldError(
                "these texts were read with no parser, and so have no trees; "
                "search them for plain words, or search the corpus itself with a parser"
            )
        raise NldError(
            f"{str(query)[:80]!r} needs {lacking}, and the corpus is {self.traits.description}"
        )


def on_source(
    job: FeatureJob, columns: Sequence[str], work: Callable[[Source], Result], *, needs_trees: bool
) -> Result:
    """Do some work on the job's corpus or run, with some further columns."""
    from nld_dask.analyses.classify.learning.model import MANIFEST

    url = job.source
    columns = [name for name in columns if key_of(name) not in FIELDS]
    if record := read_record(url):
        return _on_run(job, record, columns, work)
    if any(files.exists(files.join(url, name)) for name in (OUTPUT_MARKER, MANIFEST)):
        raise NldError(f"{url} keeps no trees to search; give a finished run, or the corpus itself")

    def parsed(corpus: Corpus) -> Result:
        kept = corpus.kept_words() if corpus.can_mask else function_words()
        trees = corpus.parse_whole(job.pieces.cap)
        further = {name: cells.to_pylist() for name, cells in trees.further.items()}
        about = corpus.traits, corpus.tools.code, job.families, kept
        return work(Source(trees.documents, trees.partitions, further, *about))

    reading = job.corpus.model_copy(update={"keep_columns": (*job.corpus.keep_columns, *columns)})
    return job.model_copy(update={"corpus": reading}).on_corpus(
        parsed, None, needs_trees=needs_trees
    )


def _on_run(
    job: FeatureJob,
    record: Mapping[str, Any],
    columns: Sequence[str],
    work: Callable[[Source], Result],
) -> Result:
    """Words are masked as in the run's report, so that the counts agree."""
    url, recipe = job.source, Recipe.model_validate(record["recipe"])
    catalogues = record.get("catalogues", {})
    families = {name: make_family(name, table) for name, table in catalogues.items()}
    families = FAMILIES | families | recipe.features
    final = next(
        system for system in record["job"]["systems"] if system["name"] == record["system"]
    )
    readable = by_readability({name: families[name] for name in final["features"]})
    shown = [families[name] for name in readable if families[name].names_fragments]
    trees: TreeKind = "dependencies" if recipe.dependencies else "penn"
    is_unparsed = any(parser.startswith(plain.PREFIX) for parser in record["parsers"])
    documents = files.read_table(files.join(url, "documents.parquet"))
    further = _columns_of_corpus(job, record, documents, columns) if columns else {}
    features = cache(partial(_features_of_model, url, readable))

    def family_with(name: str) -> str | None:
        known = features().items()
        return next(
            (key for key, names in known if indices_in(as_strings([name]), names)[0] >= 0), None
        )

    def searched(partitions: Sequence[Partition]) -> Result:
        traits = CorpusTraits("none" if is_unparsed else trees, recipe.english)
        language = record["job"].get("language") or (None if recipe.english else plain.UNDETERMINED)
        code = LanguageTools(job.language or language).code
        about = traits, code, families, frozenset(recipe.function_words)
        mask = not shown or shown[0].topic_blind
        return work(Source(documents, partitions, further, *about, mask, family_with))

    store = files.absolute(job.store or store_of(url, record))
    stored = [
        Partition(**entry | {name: Table(store, entry[name]) for name in PARTITION})
        for entry in record["partitions"]
    ]
    try:
        return searched(stored)
    except Damaged as error:
        fault = error
    try:
        if folder.kind_of(store) == KIND:
            return with_runner(
                job.cluster, store, None, lambda runner: searched(trees_again(runner, url, record))
            )
    except Unrecoverable:
        # Without the damaged table, repeating the run makes it again. With it, nothing is redone.
        files.remove(fault.url)
    raise NldError(
        f"the trees of the run in {url} are no longer in its store ({fault}); "
        "name the store with --store, repeat the run, or search the corpus itself"
    )


def _features_of_model(run: str, families: Sequence[str]) -> dict[str, pa.Array]:
    from nld_dask.analyses.classify.learning import load_model

    model = load_model(run)
    return {name: model.features(name) for name in families}


def _columns_of_corpus(
    job: Job, record: Mapping[str, Any], documents: pa.Table, columns: Sequence[str]
) -> dict[str, Cells]:
    """A run keeps only the usual columns, so others are read from its corpus again."""
    try:
        reading = CorpusSettings.model_validate(record["job"]["corpus"] | {"keep_columns": columns})
        again = Job(corpus=reading, language=record["job"].get("language"), cluster=job.cluster)
        texts = again.on_corpus(lambda corpus: corpus.texts, None, needs_trees=False)
    except NldError as error:
        raise NldError(
            f"a run keeps only {', '.join(FIELDS)}, and its corpus did not give more: {error}"
        ) from None
    cells = {row["id"]: dict(row["further"]) for row in texts.select(["id", "further"]).to_pylist()}
    rows = [cells.get(name) for name in documents["text_id"].to_pylist()]
    is_held_out = documents["held_out"].to_pylist()
    if any(row is None and not held for row, held in zip(rows, is_held_out, strict=True)):
        raise NldError("the run's corpus has lost some of its texts; search the corpus itself")
    return {name: [(row or {}).get(name) for row in rows] for name in columns}
