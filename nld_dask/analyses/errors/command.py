"""`nld errors`: rates of corrected errors, and accuracy in obligatory contexts, for each label."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.job import OutTable, ParsingJob
from nld_dask.base.arrays import Ints, run_of_each
from nld_dask.corpus.intake import Corpus
from nld_dask.corpus.partitions import load_documents
from nld_dask.engine.storage.exports import check_output, export_table
from nld_dask.engine.storage.store import Table, read_all
from nld_dask.features.errors import LearnerErrors, errors_in
from nld_dask.pages.terminal import say_written
from nld_dask.stats.contrast import Usage, rate_interval
from nld_dask.syntax.measures.edits import ARTICLES, FINITE_TAGS, KINDS
from nld_dask.syntax.needs import require_of
from nld_dask.syntax.trees import NO_WORD

_WORDS_A_SECOND = 150_000
_ALL = "all errors"
_CONTEXTS = ("article", "agreement", "tense")
_TALLIES = (_ALL, *KINDS, *(f"{how} {kind}" for how in ("right", "wrong") for kind in _CONTEXTS))


class ErrorsJob(ParsingJob):
    out: OutTable = None


@command(
    ErrorsJob,
    Argument("corpus"),
    usual=["out", "corrected", "corrected_column", "label_column", "store"],
)
def error_rates(job: ErrorsJob) -> Outcome:
    """CORPUS must have a correction of every text. For each label, this gives errors per 1,000
    words, and the accuracy of articles, agreement and tense, with 95% intervals over writers.
    """
    check_output(job.out)

    def work(corpus: Corpus) -> pa.Table:
        require_of(corpus.traits, "errors", LearnerErrors.needs)
        parsed, graph = corpus.parse_whole(job.pieces.cap), corpus.runner.graph
        tables = [
            graph.table(
                "errors",
                _tally,
                *(partition.trees, partition.documents),
                seconds=parsed.words_in(partition) / _WORDS_A_SECOND,
            )
            for partition in parsed.partitions
        ]
        corpus.runner.run(tables)
        texts = read_all(tables).append_column("words", parsed.documents["words"])
        texts = texts.append_column("label", parsed.documents["label"].fill_null(""))
        return pa.Table.from_pylist([*_rows(texts.append_column("unit", parsed.documents["unit"]))])

    table = job.on_corpus(work, job.out)
    if job.out is not None:
        export_table(job.out, table)
    return Outcome(table.to_pandas, partial(say_written, job.out, f"{len(table):,} rows"))


def _tally(trees: Table, about: Table) -> pa.Table:
    """Each text's errors of each kind, and its obligatory contexts that are right and wrong."""
    documents = load_documents(trees, about, ())
    forest, document_of = documents.forest, run_of_each(documents.starts).tolist()
    tallies: list[Counter[str]] = [Counter() for _ in range(len(documents))]
    offsets = forest.word_offsets()[forest.starts].tolist()
    changed, wrong_tenses = set(), set()
    for sentence, (at, written, corrected), kind, tags in errors_in(documents):
        tally, word = tallies[document_of[sentence]], offsets[sentence] + at
        tally.update([_ALL, kind])
        if written and kind not in ("word order", "capitals"):
            changed.add(word)
        if kind == "tense" and tags[at] in FINITE_TAGS and word not in wrong_tenses:
            wrong_tenses.add(word)  # "did" for "have done" is two edits, and one wrong verb.
            changed.add(word)
            tally["wrong tense"] += 1
        elif kind == "agreement" or (kind == "article" and corrected.lower() in ARTICLES):
            tally[f"wrong {kind}"] += 1
    leaves = np.flatnonzero(forest.word != NO_WORD)
    columns = (forest.tree_of_nodes()[leaves], forest.label[leaves], forest.word[leaves])
    for word, (sentence, label, form) in enumerate(np.column_stack(columns).tolist()):
        if word not in changed:
            tally, tag, text = (
                tallies[document_of[sentence]],
                forest.labels[label],
                forest.words[form],
            )
            tally["right article"] += text.lower() in ARTICLES
            tally["right agreement"] += tag in ("VBP", "VBZ") or text.lower() in ("was", "were")
            tally["right tense"] += tag in FINITE_TAGS
    return pa.table({name: [tally[name] for tally in tallies] for name in _TALLIES})


def _rows(texts: pa.Table) -> Iterator[dict[str, Any]]:
    writers = texts.to_pandas().groupby(["label", "unit"]).sum()
    for label, sums in writers.groupby("label"):
        head = {"label": label, "writers": len(sums)}
        for kind in (_ALL, *KINDS):
            rates = 1000 * _rate(sums[kind].to_numpy(), sums["words"].to_numpy())
            counts = {"count": int(sums[kind].sum()), "out_of": int(sums["words"].sum())}
            yield head | {"measure": f"{kind} per 1,000 words"} | counts | _with_interval(*rates)
        for kind in _CONTEXTS:
            right, wrong = (sums[f"{how} {kind}"].to_numpy() for how in ("right", "wrong"))
            value, high, low = (1 - _rate(wrong, right + wrong)).clip(0)
            counts = {"count": int(right.sum()), "out_of": int((right + wrong).sum())}
            yield head | {"measure": f"{kind} accuracy"} | counts | _with_interval(value, low, high)


def _with_interval(value: float, low: float, high: float) -> dict[str, float]:
    return {"value": round(value, 4), "low": round(low, 4), "high": round(high, 4)}


def _rate(counts: Ints, out_of: Ints) -> Any:
    """A pooled rate and the ends of its interval, from each writer's count and opportunities."""
    if not (total := float(out_of.sum())):
        return np.full(3, np.nan)
    sums = (counts, counts > 0, counts**2, counts * out_of, out_of, out_of**2)
    usage = Usage._make([*(np.float64(each.sum()) for each in sums), len(counts), total])
    return np.array([counts.sum() / total, *rate_interval(usage)])
