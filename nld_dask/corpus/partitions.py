"""The trees stage: texts are cut into documents, and dealt into partitions in order of id."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base import files
from nld_dask.base.arrays import Ints, Strings, as_strings, offsets_of
from nld_dask.base.jit import can_cache, when_compiling
from nld_dask.base.notes import Note
from nld_dask.base.planning import batches, task_size
from nld_dask.base.scripts import count_words
from nld_dask.corpus.findings import NOT_ENGLISH, not_english, of_unused_sentences
from nld_dask.corpus.parsing import Places, likely_words, parse, rows_at, sentences_at
from nld_dask.engine.graph import Located
from nld_dask.engine.progress import log, log_notes
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.passages import windows
from nld_dask.features.recipe import UNKNOWN_PARSER, Pieces
from nld_dask.parser import parser_identity, parsing_stamp
from nld_dask.syntax.measures.edits import corrected_sentences
from nld_dask.syntax.trees import from_brackets

_WORDS_A_PARTITION, _WORDS_A_SECOND = 250_000, 1e6
_FROM_TEXT = ("label", "group", "unit", "topic", "level", "held_out", "source")


class Partition(NamedTuple):
    """Whole texts. Their documents are the corpus's rows from `first` up to `stop`."""

    trees: Table
    """A table with a row for each sentence: `document` (its id), `sentence`, `text`, `tree`;
    and `corrected`, if any text of the corpus has a correction."""
    documents: Table
    """A table with a row for each document: `id`, `text_id`, `piece`, `sentences`, `words`."""
    first: int
    stop: int


@dataclass(frozen=True)
class ParsedCorpus:
    documents: pa.Table
    """The rows of all partitions' `documents`, with what is known of each one's text."""
    partitions: list[Partition]
    notes: list[Note]
    not_english: Sequence[str] = ()
    """The ids of the texts that do not look like English."""
    further: Mapping[str, Strings] = field(default_factory=dict)
    """Each document's cell in the further columns that the corpus keeps."""

    def documents_in(self, partition: Partition) -> pa.Table:
        return self.documents[partition.first : partition.stop]

    def words_in(self, partition: Partition) -> int:
        return int(pc.sum(self.documents["words"][partition.first : partition.stop]).as_py())

    def followed_by(self, other: "ParsedCorpus") -> "ParsedCorpus":
        """One corpus, in which the other's documents and partitions come last."""
        size = len(self.documents)
        moved = [
            part._replace(first=part.first + size, stop=part.stop + size)
            for part in other.partitions
        ]
        documents = pa.concat_tables([self.documents, other.documents]).combine_chunks()
        return replace(self, documents=documents, partitions=[*self.partitions, *moved])

    @property
    def parsers(self) -> list[str]:
        """The identities of the parsers that made its trees."""
        return sorted(self.documents["parser"].unique().to_pylist())

    @cached_property
    def training_rows(self) -> Ints:
        """The documents that have a label and are not of a test set."""
        labelled = self.documents["label"].is_valid().to_numpy()
        return np.flatnonzero(labelled & ~self.documents["held_out"].to_numpy())

    @cached_property
    def sentence_offsets(self) -> Ints:
        return offsets_of(self.documents["sentences"].to_numpy())


def parse_corpus(
    runner: Runner,
    texts: pa.Table,
    parser: str | None,
    pieces: Pieces,
    *,
    mention_cuts: bool = True,
) -> ParsedCorpus:
    """From rows of a review's table to documents with trees.

    The cuts go unmentioned for a command that puts each text's pieces together again.
    """
    warn_of_compiling()
    identity = parser_identity(parser) if texts["trees"].null_count else None
    planned = list(_plan_partitions(runner, texts, parser, pieces))
    # The parses are wanted for their own sake: they spare the next run the parser.
    runner.run(table for trees, _, sources in planned for table in (*sources, trees))

    parts = [about.read() for _, about, _ in planned]
    bounds = pairwise(offsets_of([len(part) for part in parts]).tolist())
    partitions = [
        Partition(trees, about, *span)
        for (trees, about, _), span in zip(planned, bounds, strict=True)
    ]
    documents = _with_fields(pa.concat_tables(parts), texts)
    of_text = texts.select(["trees", "parser", "further"]).take(_texts_of(documents))
    parsers = pc.if_else(of_text["trees"].is_null(), identity or "", of_text["parser"])
    documents = documents.append_column(
        "parser", parsers.fill_null(UNKNOWN_PARSER).cast(pa.string())
    )
    unlike = texts.select(["id", "words", "english"]).filter(pc.less(texts["english"], NOT_ENGLISH))
    notes = _notes(documents, pieces, mention_cuts and len(documents) > len(texts))
    return ParsedCorpus(
        documents, partitions, notes, not_english(unlike.to_pydict()), _further_columns(of_text)
    )


def _plan_partitions(
    runner: Runner, texts: pa.Table, parser: str | None, pieces: Pieces
) -> Iterator[tuple[Table, Table, list[Table]]]:
    """Each partition's two tables, and the tables that they are cut from."""
    graph, parsed = runner.graph, parse(runner, texts, parser, pieces.max_sentences)
    stamp = parsing_stamp(parser_identity(parser)) if texts["trees"].null_count else None
    sizes = likely_words(texts, pieces.max_sentences) + 1
    size = sizes.sum() / math.ceil(sizes.sum() / task_size(_WORDS_A_PARTITION))
    has_corrections = texts["correction"].null_count < len(texts)
    for rows in batches(range(len(texts)), sizes.tolist(), size):
        batch = texts.slice(rows[0], len(rows))
        contents = batch.select(["digest", "parser", "correction"]).to_pydict()
        places = Places.of(graph, parsed.slice(rows[0], len(rows)))
        sources = places, Places.of(graph, batch) if has_corrections else None
        digest = files.digest(
            contents, stamp if batch["trees"].null_count else None, has_corrections
        )
        trees, about = graph.tables(
            "trees",
            _cut,
            *(batch.select(["id"]), Located(digest, sources), pieces),
            folders=("trees", "documents"),
            seconds=size / _WORDS_A_SECOND,
        )
        yield trees, about, places.tables


def _with_fields(documents: pa.Table, texts: pa.Table) -> pa.Table:
    """All the partitions' `documents`, with what a review knows of each one's text."""
    documents, fields = documents.combine_chunks(), texts.select(_FROM_TEXT)
    if len(documents) > len(texts):  # Otherwise the two share their memory.
        fields = fields.take(_texts_of(documents))
    for name in _FROM_TEXT:
        documents = documents.append_column(name, fields[name])
    return documents


def _texts_of(documents: pa.Table) -> Ints:
    texts: Ints = np.cumsum(documents["piece"].to_numpy() == 1) - 1
    return texts


def _further_columns(texts: pa.Table) -> dict[str, Strings]:
    cells = texts["further"].combine_chunks()
    return {
        name: as_strings(pc.map_lookup(cells, pa.scalar(name, cells.keys.type), "last"))
        for name in cells.keys.unique().to_pylist()
    }


@cache
def warn_of_compiling() -> None:
    """Explain the wait, once a process, if there is one."""
    when_compiling(_say_compiling)


@cache
def _say_compiling() -> None:
    if can_cache():
        log.info("kernels are compiling as they are first used; later runs start faster")
    else:
        log.warning(
            "warning: kernels are compiling, and will at every start, since neither the package's "
            "folder nor the home folder is writable; set NUMBA_CACHE_DIR to a folder that is"
        )


def load_documents(trees: Table, about: Table, function_words: Sequence[str]) -> ParsedDocuments:
    """A partition, from its two tables."""
    starts = offsets_of(about.read(["sentences"])[0].to_numpy())
    return as_documents(trees.read(["text", "tree", "corrected"]), starts, function_words)


def as_documents(table: pa.Table, starts: Ints, function_words: Iterable[str]) -> ParsedDocuments:
    """Some rows of a table of trees as documents, given the row at which each starts."""
    forest, texts = from_brackets(table["tree"]), table["text"].to_pylist()
    corrected = table["corrected"].to_pylist() if "corrected" in table.column_names else ()
    return ParsedDocuments(forest, starts, texts, frozenset(function_words), corrected)


def _notes(documents: pa.Table, pieces: Pieces, mention_cuts: bool) -> list[Note]:
    cuts = (
        f"long texts were cut into pieces of {pieces.sentences} sentences, "
        f"giving {len(documents):,} documents"
    )
    notes = [Note("notice", "pieces", cuts)] * mention_cuts
    unused = documents["sentences_unused"].to_numpy()
    return log_notes([*notes, *of_unused_sentences(unused, pieces.max_sentences)])


def _cut(
    ids: pa.Table, sources: Located[tuple[Places, Places | None]], pieces: Pieces
) -> tuple[pa.Table, pa.Table]:
    """The sources are the texts' trees and, if any text has a correction, the texts as read."""
    (places, corrected), documents, sentences = sources.place, [], []
    for text_id, (parsed, total) in zip(
        ids[0].to_pylist(), sentences_at(places.rows()), strict=True
    ):
        sentences.append(parsed[: pieces.max_sentences or None])
        texts = sentences[-1].field("text").to_pylist()
        firsts, stops = windows(np.array([0, len(texts)]), pieces.sentences)
        count = len(firsts)
        for piece, (first, stop) in enumerate(zip(firsts, stops, strict=True), start=1):
            is_last, passage = piece == count, texts[first:stop]
            documents.append(
                {
                    "id": f"{text_id}#{piece}" if count > 1 else text_id,
                    "text_id": text_id,
                    "piece": piece,
                    "sentences": len(passage),
                    "words": count_words(" ".join(passage)),
                    "sentences_unused": total - len(texts) if is_last else 0,
                }
            )
    table = pa.Table.from_pylist(documents)
    document = table["id"].take(np.repeat(np.arange(len(table)), table["sentences"].to_numpy()))
    columns = [document, *pa.concat_arrays(sentences).flatten()]
    trees = pa.table(columns, ["document", "sentence", "text", "tree"])
    if corrected is not None:
        trees = trees.append_column("corrected", _by_sentence(corrected, sentences))
    return trees, table


def _by_sentence(texts: Places, sentences: Sequence[pa.StructArray]) -> pa.Array:
    """The correction of each sentence of some texts; null where a text has none."""
    cells: list[str | None] = []
    firsts = [parts[0] for parts in texts.rows()]
    for row, parsed in zip(rows_at(firsts, ["text", "corrected"]), sentences, strict=True):
        written, whole = parsed.field("text").to_pylist(), row.to_pylist()[0]
        if whole.get("corrected"):
            cells += corrected_sentences(written, whole["text"], whole["corrected"])
        else:
            cells += [None] * len(written)
    return pa.array(cells, pa.large_string())
