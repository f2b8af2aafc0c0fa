"""A job's systems on a parsed corpus: induce, count, evaluate, and train the final model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.learning import (
    Fold,
    Model,
    System,
    fit_model,
    held_out_rows,
    score_table,
)
from nld_dask.analyses.classify.learning.fingerprints import Fingerprints, held_runs
from nld_dask.analyses.classify.learning.model import model_files
from nld_dask.analyses.classify.learning.ridge import is_exact
from nld_dask.analyses.classify.learning.system import BASELINE_PREFIX, MOST_SVM_CELLS
from nld_dask.analyses.classify.systems import Systems
from nld_dask.base.arrays import Ints, numbered, offsets_of, positions_in
from nld_dask.base.notes import Note
from nld_dask.base.planning import Deferred, now, reduced, task_size
from nld_dask.corpus.counting import Counting, FamilyTables, StoredBand, bands_of, count
from nld_dask.corpus.induction import Grammar, induce_grammars
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table, read_all
from nld_dask.features.bands import Band, half_of, joined_bands
from nld_dask.features.fragments import induced_among
from nld_dask.features.recipe import Recipe
from nld_dask.stats.shuffles import sample_rows
from nld_dask.syntax.grammar.table import redundancy

_WORDS_A_SECOND = 200_000
_BYTES_A_ROW = 2**23
_FEW_DOCUMENTS = 0.5
_WORDS_HELD_AT_ONCE = 2_000_000
"""Up to this size, one task may hold the counts of a training side, or of the whole corpus."""


class Training(NamedTuple):
    """What every fit shares."""

    seed: int
    precision: float
    closed_set: bool


class _Trial(NamedTuple):
    split: str
    number: int
    fold: Fold


class _Use(NamedTuple):
    """The counts that a system needs."""

    families: Sequence[str]
    by_sentence: bool
    halves: bool


def _use_of(system: System) -> _Use:
    return _Use(system.features, system.votes, system.shrink_halves > 0)


class Experiment(NamedTuple):
    """The tables that a job's tasks will make."""

    model: Table
    """The `name` and `content` of each of the final model's files."""
    grammars: dict[str, Grammar]
    counts: FamilyTables
    """The counts of the final model's families. The grammars are that model's too."""
    held_out: list[Table]
    scores: Table
    redundancy: list[Table]

    @property
    def tables(self) -> list[Table]:
        """The tables that a run's results are made of."""
        grammars = [
            table
            for grammar in self.grammars.values()
            for table in (grammar.table, *grammar.checkpoints)
        ]
        return [self.model, *grammars, *self.held_out, self.scores, *self.redundancy]


def caps_reached(recipe: Recipe, systems: Sequence[System], corpus: ParsedCorpus) -> list[Note]:
    """A note for each setting that makes a stage learn from a sample of the training side."""
    rows, notes = corpus.training_rows, []
    trees = np.diff(corpus.sentence_offsets)[rows].sum()
    for name, family in induced_among(recipe.features).items():
        if trees > family.max_trees:
            notes.append(
                f"{name} is induced from a seeded sample of at most {family.max_trees:,} of the "
                f"{trees:,} training trees (`max_trees`)"
            )
    for system in systems:
        if len(rows) > (system.max_documents or len(rows)):
            notes.append(
                f"{system.name} is fitted to a seeded sample of at most {system.max_documents:,} "
                f"of the {len(rows):,} training documents (`max_documents`)"
            )
    return [Note("warning", "sampled", note) for note in notes]


def without_costly_baselines(systems: Systems, corpus: ParsedCorpus) -> tuple[Systems, list[Note]]:
    """The systems without the baselines that have too many labels to fit, and a note for each."""
    labels = corpus.documents["label"].take(corpus.training_rows)
    size = len(labels), len(labels.unique())
    costly = [
        system
        for system in systems.every
        if system is not systems.final and system.is_too_costly(*size)
    ]
    why = (
        f"since an SVM is fitted once for each of the {size[1]:,} labels, and its documents times "
        f"the labels exceed {MOST_SVM_CELLS:,}; lower its `max_documents` to have it scored"
    )
    notes = [Note("warning", "left-out", f"{system.name} is left out, {why}") for system in costly]
    kept = tuple(system for system in systems.every if system not in costly)
    return replace(systems, every=kept), notes


def _systems_on(systems: Systems, folds: Sequence[Fold]) -> list[System]:
    """The job's systems and, where a baseline's cap binds, the final system under the same cap."""
    final = systems.final
    largest = max(len(fold.train[: final.max_documents]) for fold in folds)
    caps = {
        system.max_documents for system in systems.every if system.name.startswith(BASELINE_PREFIX)
    }
    return [*systems.every] + [
        final.model_copy(update={"name": f"{final.name}@{cap}", "max_documents": cap})
        for cap in sorted(filter(None, caps))
        if cap < largest
    ]


def plan_experiment(
    graph: Graph,
    corpus: ParsedCorpus,
    systems: Systems,
    recipe: Recipe,
    training: Training,
    splits: Mapping[str, list[Fold]],
    reference: ParsedCorpus | None = None,
) -> Experiment:
    """Add the tasks that evaluate each system on any splits, and train the final model.

    Only that model sees the `reference`, whose rows of the documents follow the corpus's.
    """
    final, rows = systems.final, corpus.training_rows
    partitions = len(corpus.partitions)
    if reference is not None:
        others = len(corpus.documents) + np.arange(len(reference.documents))
        corpus, rows = corpus.followed_by(reference), np.concatenate([rows, others])
    trials = [
        _Trial(split, number, fold)
        for split, folds in splits.items()
        for number, fold in enumerate(folds, 1)
    ]
    induce = partial(induce_grammars, graph, corpus, recipe, seed=training.seed)
    of_folds = [induce(recipe.features, fold.train) for _, _, fold in trials]
    of_final = induce(final.features, rows)

    def countings(use: _Use, grammars: Mapping[str, Grammar]) -> dict[str, Counting]:
        tables = {name: grammar.table for name, grammar in grammars.items()}
        whole = {
            name: Counting(recipe.features[name], tables.get(name), use.by_sentence)
            for name in use.families
        }
        halves = product(whole, (0, 1) if use.halves else ())
        return whole | {
            half_of(name, half): whole[name]._replace(half=half) for name, half in halves
        }

    learner = _Learner(graph, corpus, training, recipe)
    tested = {split: _systems_on(systems, folds) for split, folds in splits.items()}
    fits = [
        (system, trial._replace(fold=learner.capped(system, trial.fold)), grammars)
        for split, of_split in tested.items()
        for system, (trial, grammars) in product(of_split, zip(trials, of_folds, strict=True))
        if trial.split == split
    ]
    of_redundancy = _Use(systems.measured, by_sentence=True, halves=False)
    everywhere = [countings(of_redundancy, grammars) for grammars in of_folds]
    everywhere.append(countings(_use_of(final), of_final))
    needs = [(countings(_use_of(system), grammars), trial.fold) for system, trial, grammars in fits]
    counted = _count_where_needed(graph, corpus, recipe, everywhere, needs)

    def tables(use: _Use, grammars: Mapping[str, Grammar]) -> FamilyTables:
        return {name: counted[counting] for name, counting in countings(use, grammars).items()}

    held_out: list[Table] = []
    sizes, measured = defaultdict(list), []
    for system, trial, grammars in fits:
        held_out += learner.evaluate(system, tables(_use_of(system), grammars), trial)
        sizes[system.name, trial.split].append(len(trial.fold.train))
    scores = graph.table("score", _scores, held_out, list(sizes.items()), folder="scores")
    for (split, _, fold), grammars in zip(trials, of_folds, strict=True):
        for name, of_family in tables(of_redundancy, grammars).items():
            band = learner.as_one_band({name: of_family}, fold.train, by_sentence=True)
            measured.append(
                graph.table("learn", _redundancy, band, split, folder="redundancy", seconds=2)
            )
    counts = tables(_use_of(final), of_final)
    model = learner.fit(final, counts, learner.sample(final, rows), calibrate=True)
    seconds = learner.seconds(final, rows)
    parts = model, list(_plan_fingerprints(graph, corpus, rows)), training.closed_set
    stored = graph.table("learn", _as_table, *parts, folder="models", seconds=seconds)
    counts = {name: counts[name][:partitions] for name in final.features}
    return Experiment(stored, of_final, counts, held_out, scores, measured)


def _count_where_needed(
    graph: Graph,
    corpus: ParsedCorpus,
    recipe: Recipe,
    everywhere: Sequence[Mapping[str, Counting]],
    in_folds: Sequence[tuple[Mapping[str, Counting], Fold]],
) -> dict[Counting, list[Table]]:
    """Count each family in all documents, unless only a few are ever used, as by a capped system.

    A family that is counted in all serves any later seed or split too.
    """
    size = len(corpus.documents)
    used = {counting: np.ones(size, bool) for named in everywhere for counting in named.values()}
    for named, fold in in_folds:
        for counting in named.values():
            used.setdefault(counting, np.full(size, counting.by_sentence))[np.r_[fold]] = True
    few = {counting: rows for counting, rows in used.items() if rows.mean() < _FEW_DOCUMENTS}
    count_in = partial(count, graph, corpus, recipe.function_words)
    in_all = count_in(counting for counting in used if counting not in few)
    return in_all | count_in(few, np.any(list(few.values()), axis=0))


def _scores(held_out: Sequence[Table], sizes: list[tuple[tuple[str, str], list[int]]]) -> pa.Table:
    """The scores. `sizes` counts each fold's training documents, by system and split."""
    return score_table(read_all(held_out), {key: float(np.mean(each)) for key, each in sizes})


def _plan_fingerprints(graph: Graph, corpus: ParsedCorpus, rows: Ints) -> Iterator[Deferred[Ints]]:
    """For each partition, the fingerprints of its training texts."""
    _, units = numbered(corpus.documents["unit"].take(rows))
    for trees, about, first, stop in corpus.partitions:
        if (inside := (first <= rows) & (rows < stop)).any():
            yield graph.value(
                "learn", _held_runs, trees, about, rows[inside] - first, units[inside]
            )


def _held_runs(trees: Table, about: Table, rows: Ints, units: Ints) -> Ints:
    documents = about.read(["piece", "sentences"])
    sizes, chosen = documents["sentences"].to_numpy(), documents.take(rows)
    sentences = trees.read(["text"])[0].take(positions_in(offsets_of(sizes)[rows], sizes[rows]))
    is_first = chosen["piece"].to_numpy() == 1
    return held_runs(sentences.to_pylist(), text_starts(chosen), units[is_first])


def text_starts(documents: pa.Table) -> Ints:
    """Where each whole text starts among the sentences of its pieces, followed by their number."""
    is_first = documents["piece"].to_numpy() == 1
    starts: Ints = offsets_of(documents["sentences"].to_numpy())[np.append(is_first, True)]
    return starts


class _Learner:
    def __init__(
        self, graph: Graph, corpus: ParsedCorpus, training: Training, recipe: Recipe
    ) -> None:
        self._graph, self._corpus, self._training, self._recipe = graph, corpus, training, recipe
        self._call = partial(graph.value, "learn")
        self._documents = corpus.documents.select(["id", "label", "unit", "words"])
        self._words = corpus.documents["words"].to_numpy()
        self._is_small = self._words.sum() <= task_size(_WORDS_HELD_AT_ONCE)

    def sample(self, system: System, rows: Ints) -> Ints:
        """The training documents that a system's cap leaves."""
        side = self._documents.select(["id", "label"]).take(rows)
        labels = side["label"].fill_null("")  # A reference is sampled as one more label.
        return rows[sample_rows(side["id"], labels, system.max_documents, self._training.seed)]

    def capped(self, system: System, fold: Fold) -> Fold:
        return fold._replace(train=self.sample(system, fold.train))

    def fit(
        self, system: System, counts: FamilyTables, rows: Ints, *, calibrate: bool
    ) -> Deferred[Model]:
        """A small fit is one task. A large one is laid out as tasks over bands."""
        documents = self._documents.select(["label", "unit", "words"]).take(rows)
        parsers = self._corpus.documents["parser"].take(rows).unique().to_pylist()
        recipe = self._recipe.only(system.features)
        recipe = recipe.model_copy(update={"trees_by": tuple(sorted(parsers))})
        rest = documents, self._training.seed, self._training.precision, calibrate
        labels = len(documents["label"].unique())
        if self._words[rows].sum() <= task_size(_WORDS_HELD_AT_ONCE) and is_exact(
            system.rows_a_document * len(rows), labels
        ):
            bands = [band for band, _ in self._bands(system, counts, rows, loaded=True)]
            whole = reduced(self._call, joined_bands, bands)
            return self._call(fit_model, now, system, recipe, [whole], *rest)
        stored = bands_of(self._corpus, counts, rows, by_sentence=system.votes)
        return fit_model(self._call, system, recipe, stored, *rest)

    def evaluate(self, system: System, counts: FamilyTables, trial: _Trial) -> Iterator[Table]:
        """The predictions for a fold's test documents, a band at a time."""
        split, number, fold = trial
        model = self.fit(system, counts, fold.train, calibrate=False)
        whole = {name: counts[name] for name in system.features}
        for band, rows in self._bands(system, whole, fold.test, loaded=False):
            yield self._graph.table(
                "learn",
                held_out_rows,
                *(model, band, self._documents.take(rows), split, number),
                folder="held-out",
                seconds=self.seconds(system, fold.train) * len(rows) / len(fold.test),
            )

    def seconds(self, system: System, rows: Ints) -> float:
        return len(system.features) * float(self._words[rows].sum()) / _WORDS_A_SECOND

    def as_one_band(self, counts: FamilyTables, rows: Ints, *, by_sentence: bool) -> StoredBand:
        size = len(self._corpus.partitions)
        return bands_of(self._corpus, counts, rows, by_sentence=by_sentence, partitions=size)[0]

    def _bands(
        self, system: System, counts: FamilyTables, rows: Ints, *, loaded: bool
    ) -> list[tuple[Deferred[Band], Ints]]:
        """Each band of some documents, with those of them that it holds."""
        if self._is_small:
            every = self.as_one_band(counts, np.arange(len(self._words)), by_sentence=system.votes)
            return [(self._call(Band.take, self._call(StoredBand.load, every), rows), rows)]
        bands = bands_of(self._corpus, counts, rows, by_sentence=system.votes)
        cuts = np.cumsum([len(band.starts) - 1 for band in bands[:-1]], dtype=int)
        # A test band is read by the task that scores it, or all would wait in memory for the fits.
        sources = [self._call(StoredBand.load, band) if loaded else band for band in bands]
        return list(zip(sources, np.split(rows, cuts), strict=True))


def _as_table(model: Model, runs: list[Ints], closed_set: bool) -> pa.Table:
    return model_table(replace(model, closed_set=closed_set, fingerprints=Fingerprints.of(runs)))


def model_table(model: Model) -> pa.Table:
    """A model's files. A large one takes several rows, since writing Parquet copies each value."""
    return pa.concat_tables(
        pa.table(
            {
                "name": [name],
                "content": pa.array([content[first : first + _BYTES_A_ROW]], pa.large_binary()),
            }
        )
        for name, content in model_files(model).items()
        for first in range(0, len(content), _BYTES_A_ROW)
    )


def files_in(model: Table) -> dict[str, bytes]:
    table, parts = model.read(), defaultdict(list)
    for name, content in zip(table["name"].to_pylist(), table["content"], strict=True):
        parts[name].append(content.as_buffer())
    return {name: b"".join(pieces) for name, pieces in parts.items()}


def _redundancy(band: StoredBand, split: str) -> pa.Table:
    ((family, (features, matrix)),) = band.load().counts.items()
    mean = pa.array([redundancy(matrix)], pa.float64())
    return pa.table(
        {"family": [family], "split": [split], "fragments": [len(features)], "redundancy": mean}
    )


def redundancy_table(folds: Sequence[Table]) -> pa.Table | None:
    """The mean over the folds, for each family and split."""
    if not folds:
        return None
    table, rows = read_all(folds), []
    by_fold = [("fragments", "mean"), ("redundancy", "list")]
    for row in (
        table.group_by(["family", "split"], use_threads=False).aggregate(by_fold).to_pylist()
    ):
        if values := [value for value in row.pop("redundancy_list") if value is not None]:
            row["fragments"] = row.pop("fragments_mean")
            row["redundancy"] = round(float(np.mean(values)), 6)
            row["redundancy_sd"] = round(float(np.std(values, ddof=len(values) > 1)), 6)
            rows.append(row)
    return pa.Table.from_pylist(rows) if rows else None
