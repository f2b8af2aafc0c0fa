"""The time to the explorer's first screen, and its memory, on some trees or on copies of them."""

import argparse
import json
import math
import resource
import statistics
import time
from dataclasses import replace
from urllib.parse import urlencode
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.explore.answers import Answers
from nld_dask.analyses.explore.command import explore
from nld_dask.analyses.explore.server import Explorer
from nld_dask.analyses.search.source import on_source
from nld_dask.base.arrays import with_column

QUERIES = [
    "as a result",
    "because",
    "of",
    "I don't think",
    "un*able",
    "the * of the",
    "however|moreover|nevertheless ,",
    "{make} * decision*",
    "{have} been _VBG",
    "DT JJ JJ NN*",
    "MD RB VB",
    "existential there",
    "past tense",
    "passive without an agent",
    "(VP (MD would) (VP ))",
    "(NP (DT the) (NN UNK))",
    "(S ... (NP ) (VP ) (. .))",
    "SBAR < (IN < {although though}) $++ NP",
    "NP <# NNS !<< DT",
    "S << (VP < {HAVE} < {PARTICIPLE_VP})",
]


def repeated(source, sentences):
    """Copies of the texts, each by other writers, up to some number of sentences."""
    documents, size = source.documents, len(source.documents)
    copies = max(math.ceil(sentences / pc.sum(documents["sentences"]).as_py()), 1)
    tables, partitions = [], []
    for copy in range(copies):
        table = documents
        for name in ("id", "text_id", "unit"):
            cells = [f"{cell}/{copy}" for cell in documents[name].to_pylist()]
            table = with_column(table, name, pa.array(cells))
        tables.append(table)
        partitions += [
            part._replace(first=part.first + copy * size, stop=part.stop + copy * size)
            for part in source.partitions
        ]
    return replace(
        source, documents=pa.concat_tables(tables).combine_chunks(), partitions=partitions
    )


def seconds_for(explorer, path, query):
    """CPU seconds of server and client together, which other work on the machine leaves alone."""
    start = time.process_time()
    view = urlencode({"view": json.dumps({"query": query})})
    with urlopen(f"{explorer.address.replace('/?', f'/{path}?')}&{view}") as response:
        answer = json.load(response)
    return time.process_time() - start, answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("queries", nargs="*", default=QUERIES)
    parser.add_argument("--sentences", type=int, default=0)
    arguments = parser.parse_args()
    job = explore.load("default", {"corpus": {"path": arguments.corpus}})
    answers = on_source(
        job,
        (),
        lambda source: Answers(job, repeated(source, arguments.sentences)),
        needs_trees=True,
    )
    print(f"ready after {time.process_time():.1f} CPU s\n lines  whole    matches")
    times = []
    with Explorer(answers, 0, 600) as explorer:
        for query in arguments.queries:
            lines, found = seconds_for(explorer, "lines", query)
            times.append((lines, lines + seconds_for(explorer, "summary", query)[0]))
            print(f"{times[-1][0]:6.3f} {times[-1][1]:6.3f} {found['count']:10,}  {query}")
    for summary in statistics.median, max:
        print(*(f"{summary(column):6.3f}" for column in zip(*times, strict=True)), summary.__name__)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
