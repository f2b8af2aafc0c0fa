"""Texts as running prose, so that their layout is no evidence.

Line breaks decide where a greeting, a heading or an item of a list ends, and so they change the
sentences and their trees. Mail programs, exports and transcribers all change line breaks.
"""

from collections.abc import Sequence

import pyarrow as pa

from nld_dask.analyses.verify.case import stored_batches
from nld_dask.base import files
from nld_dask.base.arrays import as_strings
from nld_dask.corpus.parsing import TextRow, texts_at
from nld_dask.engine.runner import Runner


def without_layout(runner: Runner, texts: pa.Table) -> pa.Table:
    """Rows of a review's table, in which each raw text is now a copy with no line breaks."""
    rows = texts.to_pylist()
    raw = [row for row in rows if row["trees"] is None]
    copies = {
        runner.graph.table("read", _running, places, folder="running"): batch
        for batch, places in stored_batches(runner, texts.filter(texts["trees"].is_null()))
    }
    runner.run(copies)
    for table, batch in copies.items():
        for row, digest in enumerate(table.read(["digest"])["digest"].to_pylist()):
            # A text that is unchanged keeps its digest, and with it any trees that the store has.
            text = raw[batch[row]]
            text |= {"table": table.name, "row": row, "digest": digest or text["digest"]}
    return pa.Table.from_pylist(rows, texts.schema)


def _running(places: Sequence[Sequence[TextRow]]) -> pa.Table:
    copies = [(text, " ".join(text.split())) for text in texts_at(places)]
    digests = ["" if copy == text else files.digest(copy) for text, copy in copies]
    return pa.table({"text": as_strings([copy for _, copy in copies]), "digest": digests})
