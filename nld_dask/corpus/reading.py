"""The reading stage: tasks read the files, and one more reviews their profiles."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.arrays import as_column, as_strings
from nld_dask.base.planning import batches
from nld_dask.corpus.findings import place_of
from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reviewing import Review, review
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.progress import log
from nld_dask.engine.runner import Runner
from nld_dask.engine.settings import MemoryNeed
from nld_dask.engine.storage.store import Table, read_all
from nld_dask.engine.worker import code_identity
from nld_dask.reading import (
    CorpusOptions,
    Rejection,
    Source,
    documents_to_table,
    find_sources,
    read_sources,
)
from nld_dask.reading.formats import TABLES
from nld_dask.reading.reading import (
    cut_as_planned,
    cut_table,
    cut_treebanks,
    join_treebanks,
    read_table_stretch,
)
from nld_dask.reading.records import (
    OTHER_LABEL,
    OTHER_TEST_LABEL,
    Reading,
    remarks_from_table,
    remarks_to_table,
)
from nld_dask.reading.treebanks import PART_COLUMNS, read_stretch

SAMPLE = str(Path(__file__).parents[1] / "sample" / "essays.csv")
TEST_PREFIX = "test/"
TEXTS, PROFILES = "texts", "profiles"
"""The store's folders of documents, and of the few facts about each that a review sees."""
REMARKS = "remarks"
"""The store's folder of rejections and notices."""
BYTES_A_TASK = 8 << 20
"""About how much one task reads, unless a listing says otherwise."""

_FORESTS, _STRETCHES, _STRETCHES_A_TASK = "forests", "stretches", 16
_BYTES_A_FILE = 4096
_BYTES_A_SECOND, _TREE_BYTES_A_SECOND, _BYTES_CUT_A_SECOND = 4e6, 50e6, 100e6
_FILES_CHECKED = 8
_REVIEW_BYTES_A_TEXT = 2000


class Listing(NamedTuple):
    """A corpus whose files have been found but not opened."""

    sources: list[Source]
    options: CorpusOptions
    is_test: bool = False
    keeps_given: bool = False
    """Whether the store is to hold each text as it was given too, for the sake of offsets."""
    bytes_a_task: int = BYTES_A_TASK

    @property
    def stamp(self) -> str:
        return files.digest(
            [source.stamp for source in self.sources], self.is_test, self.keeps_given
        )

    def part(self, sources: Sequence[Source]) -> Located["Listing"]:
        """Some of its sources, as the argument of a task."""
        part = self._replace(sources=list(sources))
        return Located(part.stamp, part)


def list_corpus(
    url: str, options: CorpusOptions, outputs: Sequence[str] = (), *, is_test: bool = False
) -> Listing:
    plain = CorpusOptions.model_validate(
        options.model_dump(include=set(CorpusOptions.model_fields))
    )
    sources = find_sources(files.full_path(url), plain, outputs)
    return Listing(sources, plain, is_test, bytes_a_task=BYTES_A_TASK)


def read(
    runner: Runner, listings: Sequence[Listing], *, largest_labels: int | None = None
) -> Review:
    """The review of the corpora together. Its table also has `held_out`, and the `table` (a path
    within the store) and `row` of each text.
    """
    made = [table for listing in listings for table in _plan(runner.graph, listing)]
    profiles = [table for table in made if table.name.startswith(f"{PROFILES}/")]
    remarks = [table for table in made if table.name.startswith(f"{REMARKS}/")]
    # The bundled sample lies elsewhere on each machine, and is small.
    is_sample = all(listing.sources[0].file.root == files.absolute(SAMPLE) for listing in listings)
    for listing in () if is_sample else listings:
        _require_corpus(runner, listing)
    forests = [table for table in made if table.name.startswith(f"{_FORESTS}/")]
    runner.run([*profiles, *remarks, *forests], here=is_sample)
    texts = sum(len(table.read(["line"])) for table in profiles)
    runner.require_memory(
        MemoryNeed(texts * _REVIEW_BYTES_A_TEXT, f"the review of {texts:,} texts", "use fewer")
    )
    # The checks change too often for a store's format to follow them.
    arguments = profiles, remarks, listings[0].options, largest_labels, code_identity()
    stored = runner.graph.tables("review", _review, *arguments, folders=("reviews", "findings"))
    runner.run(stored, here=is_sample)
    return Review.from_tables(*(table.read() for table in stored))


def _review(
    profiles: Sequence[Table],
    remarks: Sequence[Table],
    options: CorpusOptions,
    largest_labels: int | None,
    _code: str,
) -> Sequence[pa.Table]:
    found = remarks_from_table(read_all(remarks))
    return review(
        read_profiles(profiles),
        found.rejections,
        notices=found.notices,
        options=options,
        largest_labels=largest_labels,
    ).to_tables()


def _plan(graph: Graph, listing: Listing) -> Iterator[Table]:
    """Add the tasks that read a corpus. Small files share a task, and a large one gets many."""
    small: list[Source] = []
    treebanks: list[Source] = []
    task_size = listing.bytes_a_task
    for source in listing.sources:
        kind, count = source.file.format.kind, math.ceil(source.text_size / task_size)
        if count > 1 and kind in TABLES:
            alone = listing.part([source])
            remarks, *stretches = _add_table_cuts(graph, alone, count)
            yield remarks
            for stretch in stretches:
                yield from _add_reading(graph, _read_rows, alone, stretch, size=task_size)
        else:
            (treebanks if kind == "trees" else small).append(source)
    for sources in batches(small, list(map(_cost, small)), task_size):
        yield from _add_reading(graph, _read, listing.part(sources), size=sum(map(_cost, sources)))
    for sources in batches(treebanks, list(map(_cost, treebanks)), task_size):
        yield from _add_treebanks(graph, listing.part(sources))


def _cost(source: Source) -> int:
    """The work of reading a file, in bytes."""
    return source.text_size + _BYTES_A_FILE


def _add_table_cuts(graph: Graph, part: Located[Listing], count: int) -> list[Table]:
    """Add the tasks that give the remarks on a table, and then `count` stretches of it."""
    source = part.place.sources[0]
    # Only Parquet is quick to open again, so the task that plans any other table also cuts it.
    first = range(0 if source.file.format.kind == "parquet" else count)
    folders, seconds = [REMARKS, "plans"], source.text_size / _BYTES_CUT_A_SECOND
    folders += [_STRETCHES] * len(first)
    remarks, plan, *stretches = graph.tables(
        "read", _cut_table, part, count, first, folders=folders, seconds=seconds
    )
    for start in range(len(first), count, _STRETCHES_A_TASK):
        wanted = range(start, min(start + _STRETCHES_A_TASK, count))
        folders = [_STRETCHES] * len(wanted)
        stretches += graph.tables("read", _cut_as_planned, part, plan, wanted, folders=folders)
    return [remarks, *stretches]


def _add_treebanks(graph: Graph, part: Located[Listing]) -> Iterator[Table]:
    """Add the tasks that cut files of trees into stretches, read those, and join each file."""
    size = sum(source.text_size for source in part.place.sources)
    count = max(1, size // part.place.bytes_a_task)
    folders, seconds = [REMARKS, *[_STRETCHES] * count], size / _BYTES_CUT_A_SECOND
    remarks, *stretches = graph.tables(
        "read", _cut_treebanks, part, count, folders=folders, seconds=seconds
    )
    yield remarks
    folders, seconds = [_FORESTS, REMARKS], size / count / _TREE_BYTES_A_SECOND
    made = [
        graph.tables("read", _read_forests, stretch, folders=folders, seconds=seconds)
        for stretch in stretches
    ]
    yield from chain(*made)
    yield from _add_reading(graph, _join, part, [forests for forests, _ in made], size=0)


def _add_reading(
    graph: Graph, function: Callable[..., Sequence[pa.Table]], *arguments: object, size: int
) -> Sequence[Table]:
    folders, seconds = (TEXTS, PROFILES, REMARKS), size / _BYTES_A_SECOND
    return graph.tables("read", function, *arguments, folders=folders, seconds=seconds)


def read_profiles(tables: Sequence[Table]) -> pa.Table:
    """The profiles, with each text's `table` and `row`. One task's tables share their name."""
    parts = []
    for table in tables:
        part, texts = table.read(), table.name.replace(PROFILES, TEXTS, 1)
        part = part.append_column(
            "table", as_strings([texts]).take(as_column(np.zeros(len(part), int)))
        )
        parts.append(part.append_column("row", as_column(np.arange(len(part)))))
    return pa.concat_tables(parts)


def _require_corpus(runner: Runner, listing: Listing) -> None:
    """Have workers check a few files, and the newest, which a stale copy most likely lacks."""
    found = [source.file for source in listing.sources]
    chosen = [
        *found[:: len(found) // _FILES_CHECKED + 1],
        max(found, key=lambda file: file.version),
    ]
    runner.require("corpus", found[0].root, dict.fromkeys(file.path for file in chosen))


def log_rejections(rejections: Sequence[Rejection]) -> None:
    """Log what was not read, for the commands that have no folder to list it in."""
    for item in rejections:
        log.warning("not read: %s: %s", place_of(item), item.reason)


def as_test_set(reading: Reading) -> Reading:
    """The reading, with ids and notices that cannot be taken for those of the corpus."""
    documents = [document._replace(id=TEST_PREFIX + document.id) for document in reading.documents]
    notices = [
        notice._replace(kind=OTHER_TEST_LABEL) if notice.kind == OTHER_LABEL else notice
        for notice in reading.notices
    ]
    return Reading(documents, reading.rejections, notices)


def _read(part: Located[Listing]) -> Sequence[pa.Table]:
    listing = part.place
    return _as_tables(read_sources(listing.sources, listing.options), listing)


def _cut_table(part: Located[Listing], count: int, wanted: range) -> Iterator[pa.Table]:
    remarks, plan, stretches = cut_table(part.place.sources[0], part.place.options, count, wanted)
    return chain([remarks_to_table(remarks), plan], stretches)


def _cut_as_planned(part: Located[Listing], plan: Table, wanted: range) -> Iterator[pa.Table]:
    return cut_as_planned(part.place.sources[0], part.place.options, plan.read(), wanted)


def _read_rows(part: Located[Listing], stretch: Table) -> Sequence[pa.Table]:
    listing = part.place
    reading = read_table_stretch(listing.sources[0], stretch.read(), listing.options)
    return _as_tables(reading, listing)


def _cut_treebanks(part: Located[Listing], count: int) -> Iterator[pa.Table]:
    remarks, stretches = cut_treebanks(part.place.sources, part.place.options, count)
    return chain(
        [remarks_to_table(as_test_set(remarks) if part.place.is_test else remarks)], stretches
    )


def _read_forests(stretch: Table) -> Sequence[pa.Table]:
    forests, rejections = read_stretch(stretch.read())
    return forests, remarks_to_table(Reading(rejections=rejections))


def _join(part: Located[Listing], forests: Sequence[Table]) -> Sequence[pa.Table]:
    listing, stretches = part.place, ((table.name, table.read(PART_COLUMNS)) for table in forests)
    return _as_tables(join_treebanks(listing.sources, stretches, listing.options), listing)


def _as_tables(reading: Reading, listing: Listing) -> Sequence[pa.Table]:
    if listing.is_test:
        reading = as_test_set(reading)
    documents = sorted(reading.documents, key=lambda document: document.id)
    if not listing.keeps_given:
        documents = [document._replace(given=None) for document in documents]
    held_out = as_column(np.full(len(documents), listing.is_test))
    return (
        documents_to_table(documents),
        profile(documents).append_column("held_out", held_out),
        remarks_to_table(reading),
    )
