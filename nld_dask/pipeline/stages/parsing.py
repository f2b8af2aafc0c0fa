"""The parsing stage. Trees are kept by the digest of their text, so no text is parsed twice."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from nld_dask import files
from nld_dask.parser import load_parser, parser_identity, split_sentences, tokenise
from nld_dask.parser.folder import MANIFEST
from nld_dask.pipeline.execution.runner import Runner
from nld_dask.pipeline.execution.task import Task
from nld_dask.pipeline.stages.reading import batches

_WORDS_A_SECOND, _WORDS_A_SENTENCE = 8000, 25
_LEAST_WORDS_A_TASK, _MOST_TASKS = 20_000, 5000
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


class Place(NamedTuple):
    """A row of a table in the store."""

    table: str
    row: int


def likely_words(words: int, cap: int) -> int:
    """About how many words of a text are used under a cap on its sentences."""
    return min(words, cap * _WORDS_A_SENTENCE or words)


def parse(runner: Runner, texts: pa.Table, parser: str | None, cap: int) -> list[Place]:
    """Parse the raw texts that the store lacks, and give the row that has each text's `trees`."""
    rows = texts.select(["digest", "trees", "words", "table", "row"]).to_pylist()
    for row in rows:
        row["place"] = Place(files.join(runner.store.url, row["table"]), row["row"])
    raw = {row["digest"]: row for row in rows if row["trees"] is None}
    known: dict[str, Place] = {}
    if raw:
        stage = f"parses-{files.digest(parser_identity(parser))}"
        known = _parsed_already(runner, stage, raw.keys(), cap)
        missing = [row for digest, row in raw.items() if digest not in known]
        sizes = [likely_words(row["words"], cap) for row in missing]
        tasks = []
        for batch in batches(missing, sizes, max(_LEAST_WORDS_A_TASK, sum(sizes) / _MOST_TASKS)):
            digests, places = [row["digest"] for row in batch], [row["place"] for row in batch]
            output = runner.store.table(stage, digests, cap)
            known |= {digest: Place(output, index) for index, digest in enumerate(digests)}
            seconds = sum(likely_words(row["words"], cap) for row in batch) / _WORDS_A_SECOND
            tasks.append(Task(_parse, output, (places, digests, parser, cap), seconds))
        require_parser(runner, parser)
        runner.run("parse", tasks)
    places = [known[row["digest"]] if row["trees"] is None else row["place"] for row in rows]
    for table in {place.table for place in places}:
        runner.store.use(table)
    return places


def require_parser(runner: Runner, parser: str | None) -> None:
    if parser is not None:  # Workers have the bundled one as part of the package.
        runner.require("parser", files.join(parser, MANIFEST))


def parse_text(text: str, parser: str | None, cap: int = 0) -> tuple[list[tuple[str, str]], int]:
    """A cleaned text's sentences up to a cap, each with its tree, and how many it has in all."""
    sentences = [sentence for sentence in split_sentences(text) if sentence.strip()]
    kept = sentences[: cap or None]
    trees = load_parser(parser).parse([tokenise(sentence) for sentence in kept])
    return list(zip(kept, trees, strict=True)), len(sentences)


def rows_at(places: Sequence[Place], columns: Sequence[str]) -> list[pa.Table]:
    """Each row, as a table of one row with whichever of the columns it has."""
    table = cache(lambda url: files.read_table(url, columns))
    return [table(place.table).slice(place.row, 1) for place in places]


def _parsed_already(
    runner: Runner, stage: str, wanted: Collection[str], cap: int
) -> dict[str, Place]:
    """Where the wanted texts lie, in tables that hold no others.

    Rows are copied out of any other table, so that `nld clean` can delete it, and with it the text
    of a document that has left the corpus.
    """
    folder, mixed = files.join(runner.store.url, stage), {}
    known: dict[str, Place] = {}
    for name in files.names_in(folder):
        if name.endswith(".parquet"):
            url = files.join(folder, name)
            rows = files.read_table(url, PARSES.names[:3]).to_pylist()
            usable = {
                row["digest"]: Place(url, index)
                for index, row in enumerate(rows)
                if row["digest"] in wanted
                and (row["parsed"] == row["sentences"] or 0 < cap <= row["parsed"])
            }
            if all(row["digest"] in wanted for row in rows):
                known |= usable
            elif usable:
                mixed[url] = usable
    tasks = []
    for url, usable in mixed.items():
        if kept := {digest: place.row for digest, place in usable.items() if digest not in known}:
            output = runner.store.table(stage, runner.store.name(url), list(kept))
            known |= {digest: Place(output, index) for index, digest in enumerate(kept)}
            tasks.append(Task(_copy, output, (url, list(kept.values())), _SECONDS_A_COPY))
    runner.run("copy", tasks)
    return known


def _copy(output: str, table: str, rows: list[int]) -> None:
    files.write_table(output, files.read_table(table).take(rows))


def _parse(
    output: str, places: Sequence[Place], digests: Sequence[str], parser: str | None, cap: int
) -> None:
    rows = []
    for digest, source in zip(digests, rows_at(places, ["text"]), strict=True):
        pairs, total = parse_text(source["text"][0].as_py(), parser, cap)
        parsed = [(number, *pair) for number, pair in enumerate(pairs, start=1)]
        rows.append(dict(zip(PARSES.names, [digest, total, len(parsed), parsed], strict=True)))
    files.write_table(output, pa.Table.from_pylist(rows, PARSES))
