"""Texts as running prose, so that their layout is no evidence.

Line breaks decide where a greeting, a heading or an item of a list ends, and so they change the
sentences and their trees. Mail programs, exports and transcribers all change line breaks.
"""

from collections.abc import Sequence

import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.arrays import as_strings
from nld_dask.base.planning import batches
from nld_dask.corpus.parsing import TextRow, stored_rows, texts_at
from nld_dask.engine.graph import Located
from nld_dask.engine.runner import Runner

_WORDS_A_TASK = 2_000_000


def without_layout(runner: Runner, texts: pa.Table) -> pa.Table:
    """Rows of a review's table, in which each raw text is now a copy with no line breaks."""
    rows, places = texts.to_pylist(), stored_rows(runner.graph, texts)
    raw = [at for at, row in enumerate(rows) if row["trees"] is None]
    copies = {}
    for batch in batches(raw, [rows[at]["words"] for at in raw], _WORDS_A_TASK):
        digests = [rows[at]["digest"] for at in batch]
        originals = Located(files.digest(digests), [places[at] for at in batch])
        copies[runner.graph.table("read", _running, originals, digests, folder="running")] = batch
    runner.run(copies)
    for table, batch in copies.items():
        for row, digest in enumerate(table.read(["digest"])["digest"].to_pylist()):
            rows[batch[row]] |= {"table": table.name, "row": row, "digest": digest}
    return pa.Table.from_pylist(rows, texts.schema)


def _running(originals: Located[list[list[TextRow]]], digests: Sequence[str]) -> pa.Table:
    texts = list(texts_at(originals.place))
    copies = [" ".join(text.split()) for text in texts]
    # A text that is unchanged keeps its digest, and with it any trees that the store has.
    digests = [
        digest if copy == text else files.digest(copy)
        for digest, text, copy in zip(digests, texts, copies, strict=True)
    ]
    return pa.table({"text": as_strings(copies), "digest": as_strings(digests)})
