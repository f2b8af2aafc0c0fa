"""`nld parse`: texts, or lines of tokens, to a file of trees."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from nld_dask import files
from nld_dask.arrays import as_column, as_strings
from nld_dask.corpus import read_text
from nld_dask.corpus.formats import DOCUMENTS, format_of
from nld_dask.corpus.records import FIELDS
from nld_dask.errors import NldError
from nld_dask.features.recipe import UNKNOWN_PARSER
from nld_dask.parser import is_folder, load_parser
from nld_dask.pipeline.commands.intake import reviewed, whole_texts
from nld_dask.pipeline.commands.suiting import for_corpus
from nld_dask.pipeline.execution.graph import Located
from nld_dask.pipeline.execution.runner import Runner, with_runner
from nld_dask.pipeline.job import Job
from nld_dask.pipeline.progress import log
from nld_dask.pipeline.stages.parsing import chosen_parser
from nld_dask.pipeline.stages.partitions import ParsedCorpus, warn_of_compiling
from nld_dask.pipeline.stages.reading import (
    list_corpus,
)
from nld_dask.pipeline.storage.exports import check_output, export, in_counting_order
from nld_dask.pipeline.unused_settings import refuse_unused
from nld_dask.planning import batches
from nld_dask.trees import from_brackets
from nld_dask.trees.conllu_writing import sentence_id, to_conllu

_CHARACTERS_A_TASK, _CHARACTERS_A_SECOND = 100_000, 45_000
_FAILED_PARSE = "(ROOT)"


def parse_texts(texts: str, out: str, job: Job, store: str | None, *, tokenized: bool) -> int:
    """Returns the number of trees."""
    refuse_unused(job, "nld parse --tokenized" if tokenized else "nld parse")
    check_output(out)
    is_conllu = format_of(out).kind == "conllu"
    if tokenized and (is_conllu or not is_folder(job.parser)):
        raise NldError("--tokenized is for our own parser, which gives bracketed trees")

    def work(runner: Runner) -> int:
        if tokenized:
            return export(out, _parse_lines(runner, texts, job.parser), ["tree"])
        review = reviewed(runner, list_corpus(texts, job.corpus, [out]), job)
        if is_conllu and for_corpus(job, review.table).material.trees != "dependencies":
            raise NldError(
                "CoNLL-U holds dependency trees; add --parser spacy:MODEL, or write .mrg"
            )
        corpus = whole_texts(runner, in_counting_order(review.table), job)
        is_inside = files.absolute(out).startswith(files.join(files.absolute(texts), ""))
        if is_inside and format_of(out).kind in DOCUMENTS:
            log.warning("warning: other commands will read %s as a text of its folder", out)
        if is_conllu:
            return export(out, map(_as_conllu, _sentences(corpus)), ["conllu"])
        return export(out, _sentences(corpus), ["tree"])

    return with_runner(job.cluster, store, out, work)


def _sentences(corpus: ParsedCorpus) -> Iterator[pa.Table]:
    about = corpus.documents.select(["id", "label", "group", "topic", "level", "parser"])
    for name, cells in corpus.further.items():
        if name not in (*about.column_names, "sentence", "text", "tree"):
            about = about.append_column(name, cells)
    sizes = corpus.documents["sentences"].to_numpy()
    for trees, _, first, stop in corpus.partitions:
        table = about.take(np.repeat(np.arange(first, stop), sizes[first:stop]))
        sentences = trees.read()
        for place, name in enumerate(("sentence", "text", "tree"), start=5):
            table = table.add_column(place, name, sentences[name])
        yield table


def _as_conllu(sentences: pa.Table) -> pa.Table:
    """Each sentence's lines, under comments from which reading restores its document."""
    rows, blocks = sentences.drop_columns("tree").to_pylist(), []
    bodies = to_conllu(from_brackets(sentences["tree"]), [row["text"] for row in rows])
    for previous, row, body in zip([None, *rows], rows, bodies, strict=False):
        comments = []
        if is_new := previous is None or previous["id"] != row["id"]:
            comments.append(f"newdoc id = {row['id']}")
            comments += [f"{key} = {row[key]}" for key in FIELDS if row[key]]
            comments += [f"parser = {row['parser']}"] * (row["parser"] != UNKNOWN_PARSER)
        if is_new or (previous and previous["text"].endswith("\n")):
            comments.append("newpar")
        comments.append(f"sent_id = {sentence_id(row['id'], row['sentence'])}")
        # The export ends each row with the last line end.
        blocks.append("".join(f"# {comment}\n" for comment in comments) + body[:-1])
    return pa.table({"conllu": as_strings(blocks)})


def _parse_lines(runner: Runner, url: str, parser: str | None) -> Iterator[pa.Table]:
    lines = read_text(url).removesuffix("\n").split("\n")
    if not any(line.strip() for line in lines):
        raise NldError(f"{url} is empty")
    warn_of_compiling()
    chosen, name, tables = chosen_parser(runner, parser), url.rpartition("/")[2], []
    for batch in batches(range(len(lines)), list(map(len, lines)), _CHARACTERS_A_TASK):
        own = lines[batch[0] : batch[-1] + 1]
        arguments, seconds = (
            (name, batch[0] + 1, own, chosen),
            len("".join(own)) / _CHARACTERS_A_SECOND,
        )
        tables.append(
            runner.graph.table("parse", _parse, *arguments, folder="lines", seconds=seconds)
        )
    runner.run(tables)
    return (table.read() for table in tables)


def _parse(name: str, first: int, lines: Sequence[str], parser: Located[str | None]) -> pa.Table:
    sentences = [[token for token in line.replace("\t", " ").split(" ") if token] for line in lines]
    trees = iter(load_parser(parser.place).parse([tokens for tokens in sentences if tokens]))
    columns = {
        "id": as_strings([name] * len(lines)),
        "sentence": as_column(np.arange(first, first + len(lines))),
        "text": as_strings([line + "\n" for line in lines]),
        # A blank line keeps its place, so that line N of the input is tree N.
        "tree": as_strings([next(trees) if tokens else _FAILED_PARSE for tokens in sentences]),
        "parser": as_strings([parser.digest] * len(lines)),
    }
    return pa.table(list(columns.values()), list(columns))
