"""`nld parse`: texts, or lines of tokens, to a file of trees."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.export.delivery import Delivered, ExportedCorpus, deliver
from nld_dask.analyses.job import ParsingJob, out_option
from nld_dask.base import files
from nld_dask.base.arrays import as_column, as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.planning import batches
from nld_dask.base.settings import Option, Output
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.parsing import chosen_parser
from nld_dask.corpus.partitions import ParsedCorpus, warn_of_compiling
from nld_dask.engine.graph import Located
from nld_dask.engine.progress import log
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import check_output, in_counting_order
from nld_dask.features.recipe import UNKNOWN_PARSER
from nld_dask.pages.terminal import say_written
from nld_dask.parser import is_folder, load_parser
from nld_dask.reading import read_text
from nld_dask.reading.formats import DOCUMENTS, format_of
from nld_dask.reading.records import FIELDS
from nld_dask.syntax.trees import from_brackets
from nld_dask.syntax.trees.conllu_writing import sentence_id, to_conllu

_CHARACTERS_A_TASK, _CHARACTERS_A_SECOND = 100_000, 45_000
_FAILED_PARSE = "(ROOT)"


class ParseJob(ParsingJob):
    corpus: ExportedCorpus = Field(default_factory=ExportedCorpus)
    out: Annotated[
        str | None,
        Output(),
        out_option(
            "FILE.mrg has a tree a line. FILE.parquet also keeps ids, labels and groups, and so "
            "does FILE.conllu, for dependency trees.",
            "FILE",
        ),
    ] = Field(None, exclude=True)
    tokenized: Annotated[
        bool,
        Option(
            "Each line is a sentence of space-separated tokens, and gives one tree.",
            aliases=("--tokenised",),
        ),
    ] = Field(False, exclude=True)


@command(
    ParseJob,
    Argument("texts", "corpus"),
    usual=["out", "parser", "tokenized", "keep_columns", "store"],
)
def parse_corpus(job: ParseJob) -> Outcome:
    check_output(job.out)
    is_conllu = format_of(job.out or "").kind == "conllu"
    if job.tokenized:
        used = "corpus.path", "out", "store", "tokenized", "cluster", "parser"
        job.refuse_all_but(used, "nld parse --tokenized")
        if is_conllu or not is_folder(job.parser):
            raise NldError("--tokenized is for our own parser, which gives bracketed trees")

    def of_lines(runner: Runner) -> Delivered:
        return deliver(job.out, _parse_lines(runner, job.source, job.parser), ["tree"])

    def of_texts(corpus: Corpus) -> Delivered:
        if is_conllu and corpus.traits.trees != "dependencies":
            raise NldError(
                "CoNLL-U holds dependency trees; add --parser spacy:MODEL, or write .mrg"
            )
        parsed = corpus.with_texts(in_counting_order(corpus.texts)).parse_whole(job.pieces.cap)
        is_inside = job.out and files.absolute(job.out).startswith(files.join(job.source, ""))
        if is_inside and format_of(job.out or "").kind in DOCUMENTS:
            log.warning("warning: other commands will read %s as a text of its folder", job.out)
        if is_conllu:
            return deliver(job.out, map(_as_conllu, _sentences(parsed)), ["conllu"])
        return deliver(job.out, _sentences(parsed), ["tree"])

    if job.tokenized:
        trees = with_runner(job.cluster, job.store, job.out, of_lines)
    else:
        trees = job.on_corpus(of_texts, job.out)
    return Outcome(trees.for_python, partial(say_written, job.out, f"{trees.rows:,} trees"))


def _sentences(corpus: ParsedCorpus) -> Iterator[pa.Table]:
    about = corpus.documents.select(["id", "label", "group", "topic", "level", "parser"])
    for name, cells in corpus.further.items():
        if name not in (*about.column_names, "sentence", "text", "tree", "corrected"):
            about = about.append_column(name, cells)
    sizes = corpus.documents["sentences"].to_numpy()
    for trees, _, first, stop in corpus.partitions:
        table = about.take(np.repeat(np.arange(first, stop), sizes[first:stop]))
        sentences = trees.read()
        for place, name in enumerate(("sentence", "text", "tree"), start=5):
            table = table.add_column(place, name, sentences[name])
        if "corrected" in sentences.column_names:
            table = table.append_column("corrected", sentences["corrected"])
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
        in_batch = lines[batch[0] : batch[-1] + 1]
        task = _parse, name, batch[0] + 1, in_batch, chosen
        seconds = sum(map(len, in_batch)) / _CHARACTERS_A_SECOND
        tables.append(runner.graph.table("parse", *task, folder="lines", seconds=seconds))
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
