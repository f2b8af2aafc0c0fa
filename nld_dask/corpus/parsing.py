"""The parsing stage. Trees are kept by the digest of their text, so no text is parsed twice."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.planning import batches, task_size
from nld_dask.corpus.profiles import profile
from nld_dask.engine.graph import Graph, Located
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import Table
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
    return [
        [TextRow(Table(graph.store, part["table"]), part["row"]) for part in parts] or [place]
        for parts, place in zip(
            texts["stored_parts"].to_pylist(), text_rows(graph, texts), strict=True
        )
    ]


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


def likely_words(words: int, cap: int) -> int:
    """About how many words of a text are used under a cap on its sentences."""
    return min(words, cap * _WORDS_A_SENTENCE or words)


def parse(runner: Runner, texts: pa.Table, parser: str | None, cap: int) -> list[list[TextRow]]:
    """Add tasks for the raw texts that the store lacks, and say where each text's trees lie."""
    graph, rows = runner.graph, texts.select(["digest", "trees", "words"]).to_pylist()
    for row, place in zip(rows, text_rows(graph, texts), strict=True):
        row["place"] = place
    raw = {row["digest"]: row for row in rows if row["trees"] is None}
    known: dict[str, TextRow] = {}
    if raw:
        chosen = chosen_parser(runner, parser)
        folder = f"parses-{parsing_stamp(chosen.digest)}"
        known = _parsed_already(graph, folder, raw.keys(), cap)
        missing = [row for digest, row in raw.items() if digest not in known]
        sizes = [likely_words(row["words"], cap) for row in missing]
        is_plain = chosen.digest.startswith(plain.PREFIX)
        speed = _WORDS_SPLIT_A_SECOND if is_plain else _WORDS_A_SECOND
        size = max(task_size(_LEAST_WORDS_A_TASK), sum(sizes) / _MOST_TASKS)
        for batch in batches(missing, sizes, size):
            digests = [row["digest"] for row in batch]
            places = Located(files.digest(digests), [row["place"] for row in batch])
            seconds = sum(likely_words(row["words"], cap) for row in batch) / speed
            table = graph.table(
                "parse", _parse, places, digests, chosen, cap, folder=folder, seconds=seconds
            )
            known |= {digest: TextRow(table, index) for index, digest in enumerate(digests)}
    given = zip(rows, stored_rows(graph, texts), strict=True)
    return [[known[row["digest"]]] if row["trees"] is None else places for row, places in given]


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
    profiles = profiles.append_column("table", pa.repeat(stored.name, len(texts)))
    places = parse(runner, profiles.append_column("row", pa.array(range(len(texts)))), parser, 0)
    runner.run(place.table for place in chain(*places))
    trees = (parsed.to_pylist() for parsed, _ in sentences_at(places))
    return [[(sentence["text"], sentence["tree"]) for sentence in text] for text in trees]


def _as_table(documents: Located[list[Document]]) -> pa.Table:
    return documents_to_table(documents.place)


def chosen_parser(runner: Runner, parser: str | None) -> Located[str | None]:
    """A parser as a task's argument, once the workers are bound to show that they have it."""
    if parser is not None and is_folder(
        parser
    ):  # Workers have the bundled one as part of the package.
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


def _parsed_already(
    graph: Graph, folder: str, wanted: Collection[str], cap: int
) -> dict[str, TextRow]:
    """Where the wanted texts lie, in tables that hold no others.

    Rows are copied out of any other table, so that `nld clean` can delete it, and with it the text
    of a document that has left the corpus.
    """
    known: dict[str, TextRow] = {}
    mixed: dict[Table, dict[str, int]] = {}
    for name in files.names_in(files.join(graph.store, folder)):
        if name.endswith(".parquet"):
            table = Table(graph.store, f"{folder}/{name}")
            rows = table.read(PARSES.names[:3]).to_pylist()
            usable = {
                row["digest"]: index
                for index, row in enumerate(rows)
                if row["digest"] in wanted
                and (row["parsed"] == row["sentences"] or 0 < cap <= row["parsed"])
            }
            if all(row["digest"] in wanted for row in rows):
                known |= {digest: TextRow(table, index) for digest, index in usable.items()}
            else:
                mixed[table] = usable
    for table, usable in mixed.items():
        if kept := {digest: index for digest, index in usable.items() if digest not in known}:
            # By its address, so that the run does not count it among the tables that it needs.
            source = Located(table.name, table.url)
            copy = graph.table(
                "copy", _copy, source, list(kept.values()), folder=folder, seconds=_SECONDS_A_COPY
            )
            known |= {digest: TextRow(copy, index) for index, digest in enumerate(kept)}
    return known


def _copy(source: Located[str], rows: list[int]) -> pa.Table:
    return files.read_table(source.place).take(rows)


def _parse(
    texts: Located[list[TextRow]], digests: Sequence[str], parser: Located[str | None], cap: int
) -> pa.Table:
    if not is_folder(parser.place) and (found := parser_identity(parser.place)) != parser.digest:
        raise NldError(f"a worker has {found}, and the job needs {parser.digest}; install it there")
    rows = []
    sources = [row["text"][0].as_py() for row in rows_at(texts.place, ["text"])]
    if parser.place and parser.place.startswith(spacy_models.PREFIX):
        results = spacy_models.parse_with_spacy(sources, parser.place, cap)
    else:
        results = [parse_text(text, parser.place, cap) for text in sources]
    for digest, (pairs, total) in zip(digests, results, strict=True):
        parsed = [(number, *pair) for number, pair in enumerate(pairs, start=1)]
        rows.append(dict(zip(PARSES.names, [digest, total, len(parsed), parsed], strict=True)))
    return pa.Table.from_pylist(rows, PARSES)
