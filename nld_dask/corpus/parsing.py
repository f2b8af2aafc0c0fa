"""The parsing stage. Trees are kept by the digest of their text, so no text is parsed twice."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base import files
from nld_dask.base.arrays import (
    Ints,
    Strings,
    as_column,
    as_strings,
    indices_in,
    interned,
    numbers_in,
    offsets_of,
    with_column,
)
from nld_dask.base.errors import NldError
from nld_dask.base.planning import batches, task_size
from nld_dask.corpus.profiles import profile
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table, is_table
from nld_dask.parser import (
    is_folder,
    load_parser,
    parser_identity,
    parsing_stamp,
    plain,
    spacy_models,
    tokenise,
)
from nld_dask.parser.folder import MANIFEST
from nld_dask.reading import Document, documents_to_table
from nld_dask.reading.records import ParsedSentence
from nld_dask.reading.treebanks import FOREST_COLUMNS, sentences_in, text_of

_WORDS_A_SECOND, _WORDS_A_SENTENCE = 8000, 25
_WORDS_SPLIT_A_SECOND = 200_000
_LEAST_WORDS_A_TASK, _MOST_TASKS = 20_000, 50_000
_SECONDS_A_COPY = 0.02

PARSES = pa.schema(
    {
        "digest": pa.string(),
        "sentences": pa.int64(),  # In the whole text, of which a cap may leave some unparsed.
        "parsed": pa.int64(),
        "trees": pa.list_(
            pa.struct({"number": pa.int64(), "text": pa.large_string(), "tree": pa.large_string()})
        ),
    }
)


class TextRow(NamedTuple):
    """The row of a table in the store that holds a text, or its trees."""

    table: Table
    row: int


def text_rows(graph: Graph, texts: pa.Table) -> list[TextRow]:
    """Where reading left the texts in some rows of a review's table."""
    places = zip(texts["table"].to_pylist(), texts["row"].to_pylist(), strict=True)
    return [TextRow(Table(graph.store, name), row) for name, row in places]


def stored_rows(graph: Graph, texts: pa.Table) -> list[list[TextRow]]:
    """Where reading left each text and its trees: a row, or one for each part of a file."""
    return Places.of(graph, texts).rows()


class Places(NamedTuple):
    """The `stored_rows` of many texts as a task's argument, with no Python object for each."""

    tables: list[Table]
    table_of_row: Ints
    row_numbers: Ints
    rows_of_text: Ints
    """How many of the rows each text has."""

    @classmethod
    def of(cls, graph: Graph, texts: pa.Table) -> "Places":
        parts = texts["stored_parts"].combine_chunks()
        counts, flat = numbers_in(parts.value_lengths()), parts.flatten()
        whole = texts.select(["table", "row"]).filter(as_column(counts == 0))
        owners = np.r_[np.flatnonzero(counts == 0), np.repeat(np.arange(len(counts)), counts)]
        order = np.argsort(owners, kind="stable")
        names = pa.concat_arrays([as_strings(whole["table"]), as_strings(flat.field("table"))])
        numbers, distinct = interned(names)
        rows = np.r_[numbers_in(whole["row"]), numbers_in(flat.field("row"))].astype(np.int32)
        tables = [Table(graph.store, name) for name in distinct.to_pylist()]
        return cls(tables, numbers[order], rows[order], counts.clip(1))

    def rows(self) -> list[list[TextRow]]:
        tables = (self.tables[number] for number in self.table_of_row.tolist())
        rows = map(TextRow, tables, self.row_numbers.tolist())
        return [list(islice(rows, count)) for count in self.rows_of_text.tolist()]


def texts_at(places: Sequence[Sequence[TextRow]]) -> Iterator[str]:
    """The cleaned texts that lie at some `stored_rows`."""
    rows = iter(rows_at([*chain(*places)], ["text", *FOREST_COLUMNS]))
    for first, *others in (list(islice(rows, len(parts))) for parts in places):
        if "text" in first.column_names:
            yield first["text"][0].as_py()
        else:
            sentences = sentences_in([first, *others]).to_pylist()
            yield text_of([ParsedSentence(**sentence) for sentence in sentences])


def sentences_at(places: Sequence[Sequence[TextRow]]) -> Iterator[tuple[pa.StructArray, int]]:
    """Each text's parsed sentences, and how many it has in all."""
    rows = iter(rows_at([*chain(*places)], ["trees", "sentences", *FOREST_COLUMNS]))
    for first, *others in (list(islice(rows, len(parts))) for parts in places):
        is_whole = "trees" in first.column_names
        parsed = first["trees"][0].values if is_whole else sentences_in([first, *others])
        total = (
            first["sentences"][0].as_py()
            if "sentences" in first.column_names
            else len(parsed or ())
        )
        yield parsed, total


def likely_words(texts: pa.Table, cap: int) -> Ints:
    """About how many words of each text are used under a cap on its sentences."""
    return numbers_in(texts["words"]).clip(0, cap * _WORDS_A_SENTENCE or None)


def parse(runner: Runner, texts: pa.Table, parser: str | None, cap: int) -> pa.Table:
    """Add tasks for the raw texts that the store lacks.

    Gives the same rows, in which a raw text's `table` and `row` are those of its trees.
    """
    if not texts["trees"].null_count:
        return texts
    graph, chosen, is_raw = runner.graph, chosen_parser(runner, parser), texts["trees"].is_null()
    folder = f"parses-{parsing_stamp(chosen.digest)}"
    raw = texts.select(["digest", "words", "table", "row", "stored_parts"]).filter(is_raw)
    known = _parsed_already(graph, folder, as_strings(raw["digest"]), cap)
    found = pa.chunked_array([rows["digest"].combine_chunks() for rows in known], pa.large_string())
    missing = raw.filter(pc.invert(pc.is_in(raw["digest"], found)))
    missing = missing.take(pc.index_in(missing["digest"].unique(), missing["digest"]))
    sizes = likely_words(missing, cap)
    speed = _WORDS_SPLIT_A_SECOND if chosen.digest.startswith(plain.PREFIX) else _WORDS_A_SECOND
    size = max(task_size(_LEAST_WORDS_A_TASK), sizes.sum() / _MOST_TASKS)
    for rows in batches(range(len(missing)), sizes.tolist(), size):
        batch = missing.slice(rows[0], len(rows))
        # The texts count by their digests alone.
        arguments = Located("texts", Places.of(graph, batch)), batch.select(["digest"]), chosen, cap
        seconds = sizes[rows].sum() / speed
        table = graph.table("parse", _parse, *arguments, folder=folder, seconds=seconds)
        known.append(_lying_in(table, batch["digest"]))
    parses = pa.concat_tables(known)
    parses = parses.take(pc.index_in(texts["digest"], parses["digest"]))
    for name in ("table", "row"):
        texts = with_column(texts, name, pc.if_else(is_raw, parses[name], texts[name]))
    return texts


def _lying_in(table: Table, digests: pa.ChunkedArray) -> pa.Table:
    """The `digest`, `table` and `row` of each text in a table of parses."""
    rows = np.arange(len(digests))
    names = as_strings([table.name]).take(as_column(np.zeros_like(rows)))
    return pa.table({"digest": as_strings(digests), "table": names, "row": as_column(rows)})


def parse_texts(
    runner: Runner, texts: Sequence[str], parser: str | None
) -> list[list[tuple[str, str]]]:
    """Each sentence and tree of some cleaned texts that are in memory, by way of the store."""
    if not texts:
        return []
    documents = [Document(str(index), text) for index, text in enumerate(texts)]
    profiles = profile(documents)
    content = Located(files.digest(profiles["digest"].to_pylist()), documents)
    stored = runner.graph.table("read", _as_table, content, folder="texts")
    lying = _lying_in(stored, profiles["digest"])
    profiles = profiles.append_column("table", lying["table"]).append_column("row", lying["row"])
    places = Places.of(runner.graph, parse(runner, profiles, parser, 0))
    runner.run(places.tables)
    trees = (parsed.to_pylist() for parsed, _ in sentences_at(places.rows()))
    return [[(sentence["text"], sentence["tree"]) for sentence in text] for text in trees]


def _as_table(documents: Located[list[Document]]) -> pa.Table:
    return documents_to_table(documents.place)


def chosen_parser(runner: Runner, parser: str | None) -> Located[str | None]:
    """A parser as a task's argument, once the workers are bound to show that they have it."""
    if parser is not None and is_folder(parser):  # The bundled one is part of the package.
        runner.require("parser", files.join(parser, MANIFEST))
    return Located(parser_identity(parser), parser)


def parse_text(text: str, parser: str | None, cap: int = 0) -> tuple[list[tuple[str, str]], int]:
    """A cleaned text's sentences up to a cap, each with its tree, and how many it has in all."""
    if parser and parser.startswith(spacy_models.PREFIX):
        return spacy_models.parse_with_spacy([text], parser, cap)[0]
    language = plain.ENGLISH if is_folder(parser) else str(parser).removeprefix(plain.PREFIX)
    sentences = plain.plain_sentences(plain.respaced(text, language), language)
    kept = sentences[: cap or None]
    if is_folder(parser):
        trees = load_parser(parser).parse([tokenise(sentence) for sentence in kept])
    else:
        trees = [plain.flat_tree(sentence, language) for sentence in kept]
    return list(zip(kept, trees, strict=True)), len(sentences)


def rows_at(places: Sequence[TextRow], columns: Sequence[str]) -> list[pa.Table]:
    """Each row, as a table of one row with whichever of the columns it has."""
    read = cache(lambda table: table.read(columns))
    return [read(table).slice(row, 1) for table, row in places]


def _parsed_already(graph: Graph, folder: str, wanted: Strings, cap: int) -> list[pa.Table]:
    """Where the wanted texts lie, in tables that hold no others.

    Rows are copied out of any other table, so that `nld clean` can delete it, and with it the text
    of a document that has left the corpus.
    """
    names = filter(
        is_table, (f"{folder}/{name}" for name in files.names_in(files.join(graph.store, folder)))
    )
    stored = {
        table: table.read(PARSES.names[:3]) for table in map(partial(Table, graph.store), names)
    }
    if not stored:
        return []
    # One search for all tables, since each search first indexes all that is wanted.
    every = pa.concat_tables(stored.values())
    text = indices_in(as_strings(every["digest"]), wanted)
    parsed = numbers_in(every["parsed"])
    is_enough = (parsed == numbers_in(every["sentences"])) | (parsed >= (cap or np.inf))
    spans = dict(
        zip(stored, pairwise(offsets_of([len(part) for part in stored.values()])), strict=True)
    )
    is_pure = {table: (text[first:stop] >= 0).all() for table, (first, stop) in spans.items()}
    known, is_found = [], np.zeros(len(wanted), bool)
    for table in sorted(stored, key=lambda table: not is_pure[table]):
        span = slice(*spans[table])
        rows = np.flatnonzero((text[span] >= 0) & is_enough[span] & ~is_found[text[span]])
        is_found[text[span][rows]], digests = True, stored[table]["digest"]
        if is_pure[table]:
            known.append(_lying_in(table, digests).take(as_column(rows)))
        elif len(rows):
            # By its address, so that the run does not count it among the tables that it needs.
            arguments = Located(table.name, table.url), rows
            copy = graph.table("copy", _copy, *arguments, folder=folder, seconds=_SECONDS_A_COPY)
            known.append(_lying_in(copy, digests.take(as_column(rows))))
    return known


def _copy(source: Located[str], rows: Ints) -> pa.Table:
    return files.read_table(source.place).take(as_column(rows))


def _parse(
    texts: Located[Places], digests: pa.Table, parser: Located[str | None], cap: int
) -> pa.Table:
    if not is_folder(parser.place) and (found := parser_identity(parser.place)) != parser.digest:
        raise NldError(f"a worker has {found}, and the job needs {parser.digest}; install it there")
    rows = []
    sources = list(texts_at(texts.place.rows()))
    if parser.place and parser.place.startswith(spacy_models.PREFIX):
        results = spacy_models.parse_with_spacy(sources, parser.place, cap)
    else:
        results = [parse_text(text, parser.place, cap) for text in sources]
    for digest, (pairs, total) in zip(digests[0].to_pylist(), results, strict=True):
        parsed = [(number, *pair) for number, pair in enumerate(pairs, start=1)]
        rows.append(dict(zip(PARSES.names, [digest, total, len(parsed), parsed], strict=True)))
    return pa.Table.from_pylist(rows, PARSES)
