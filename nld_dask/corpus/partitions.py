"""The trees stage: texts are cut into documents, and dealt into partitions in order of id."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base import files
from nld_dask.base.arrays import Ints, Strings, offsets_of, with_column
from nld_dask.base.jit import can_cache, when_compiling
from nld_dask.base.notes import Note
from nld_dask.base.planning import batches, task_size
from nld_dask.base.scripts import count_words
from nld_dask.corpus.findings import not_english, of_unused_sentences
from nld_dask.corpus.parsing import TextRow, likely_words, parse, rows_at, sentences_at, text_rows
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
_FROM_TEXT = ("label", "group", "unit", "topic", "level", "held_out", "source", "parser")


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
        return sorted(set(self.documents["parser"].to_pylist()))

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
    places = parse(runner, texts, parser, pieces.max_sentences)
    rows = texts.select(["id", "digest", "words", "trees", "parser"]).to_pylist()
    identity = parser_identity(parser) if texts["trees"].null_count else None
    parsers = [
        identity if row["trees"] is None else row["parser"] or UNKNOWN_PARSER for row in rows
    ]
    texts = with_column(texts, "parser", pa.array(parsers))

    stamp = identity and parsing_stamp(identity)
    makers = [
        maker if row["trees"] is not None else stamp
        for row, maker in zip(rows, parsers, strict=True)
    ]
    sizes = [likely_words(row["words"], pieces.max_sentences) + 1 for row in rows]
    size = sum(sizes) / math.ceil(sum(sizes) / task_size(_WORDS_A_PARTITION))
    corrections, read = texts["correction"].to_pylist(), text_rows(runner.graph, texts)
    made, is_any_corrected = [], any(corrections)
    for batch in batches(range(len(rows)), sizes, size):
        stamps = files.digest([corrections[at] for at in batch])
        corrected = [Located(stamps, [read[at] for at in batch])] * is_any_corrected
        contents = files.digest([(rows[at]["digest"], makers[at]) for at in batch])
        made.append(
            runner.graph.tables(
                "trees",
                _cut,
                [rows[at]["id"] for at in batch],
                Located(contents, [places[at] for at in batch]),
                pieces,
                *corrected,
                folders=("trees", "documents"),
                seconds=size / _WORDS_A_SECOND,
            )
        )
    # The parses are wanted for their own sake: they spare the next run the parser.
    runner.run(
        [*dict.fromkeys(place.table for place in chain(*places)), *(trees for trees, _ in made)]
    )

    parts = [documents.read() for _, documents in made]
    bounds = offsets_of([len(part) for part in parts]).tolist()
    documents = pa.concat_tables(parts).combine_chunks()
    of_text = texts.take(np.cumsum(documents["piece"].to_numpy() == 1) - 1)
    for name in _FROM_TEXT:
        documents = documents.append_column(name, of_text[name])
    partitions = [
        Partition(trees, about, bounds[at], bounds[at + 1])
        for at, (trees, about) in enumerate(made)
    ]
    foreign = not_english(texts.select(["id", "words", "english"]).to_pydict())
    notes = _notes(documents, pieces, mention_cuts and len(documents) > len(texts))
    return ParsedCorpus(documents, partitions, notes, foreign, _further_columns(of_text))


def _further_columns(texts: pa.Table) -> dict[str, Strings]:
    cells = list(map(dict, texts["further"].to_pylist()))
    names = dict.fromkeys(name for row in cells for name in row)
    return {name: pa.array([row.get(name) for row in cells], pa.large_string()) for name in names}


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
    ids: Sequence[str],
    places: Located[list[list[TextRow]]],
    pieces: Pieces,
    corrected: Located[list[TextRow]] | None = None,
) -> tuple[pa.Table, pa.Table]:
    documents, sentences = [], []
    for text_id, (parsed, total) in zip(ids, sentences_at(places.place), strict=True):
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
        trees = trees.append_column("corrected", _by_sentence(corrected.place, sentences))
    return trees, table


def _by_sentence(texts: Sequence[TextRow], sentences: Sequence[pa.StructArray]) -> pa.Array:
    """The correction of each sentence of some texts; null where a text has none."""
    cells: list[str | None] = []
    for row, parsed in zip(rows_at(texts, ["text", "corrected"]), sentences, strict=True):
        written, whole = parsed.field("text").to_pylist(), row.to_pylist()[0]
        if whole["corrected"]:
            cells += corrected_sentences(written, whole["text"], whole["corrected"])
        else:
            cells += [None] * len(written)
    return pa.array(cells, pa.large_string())
