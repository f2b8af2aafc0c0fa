"""The case file: every file and row that was given, what became of it, and the cleaned texts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

import pyarrow as pa

from nld_dask.analyses.verify.case import ROLES, SIDES, Listings, stored_batches
from nld_dask.analyses.verify.inquiry import SURPLUS, Inquiry
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.corpus.parsing import TextRow, rows_at, stored_rows, texts_at
from nld_dask.corpus.reading import Listing
from nld_dask.engine.graph import Located
from nld_dask.engine.runner import Runner
from nld_dask.reading.formats import TABLES
from nld_dask.reading.opening import READ_ERRORS, File, Opener

EXHIBITS = pa.schema(
    dict.fromkeys(("role", "id", "label", "genre", "source"), pa.string())
    | {"line": pa.int64(), "sha256": pa.string()}
    | dict.fromkeys(("words_read", "words_kept"), pa.int64())
    | {"reason": pa.string()}
)


def exhibit_table(inquiry: Inquiry, listings: Listings) -> pa.Table:
    """A row for each text and each rejection, and one for each file that is more than one text."""
    rows = []
    for role, listing in enumerate(listings.by_role):
        digests = _file_digests(inquiry.case.corpus.runner, listing)
        texts = list(_text_rows(inquiry, role))
        parts = Counter(row["source"] for row in texts)
        tables = {source.name for source in listing.sources if source.file.format.kind in TABLES}
        for row in texts:
            if parts[name := row["source"]] == 1 and name in digests and name not in tables:
                row["sha256"] = digests.pop(name)
        for name, digest in digests.items():
            reason = None if parts[name] else "no text is taken from it"
            rows.append({"role": ROLES[role], "source": name, "sha256": digest, "reason": reason})
        rows += [row | {"role": ROLES[role]} for row in texts]
    return pa.Table.from_pylist(rows, EXHIBITS)


def _text_rows(inquiry: Inquiry, role: int) -> Iterator[dict[str, Any]]:
    runner, texts = inquiry.case.corpus.runner, inquiry.case.texts[role]
    tables = [
        runner.graph.table("read", _as_given, places, folder="exhibits")
        for _, places in stored_batches(runner, texts)
    ]
    runner.run(tables)
    as_given = (row for table in tables for row in table.read().to_pylist())
    about = texts.select(["id", "label", "genre", "source", "line", "words"]).to_pylist()
    for row, given in zip(about, as_given, strict=True):
        key, read = (role, row["id"]), row["words"] + given["removed"]
        reason = inquiry.left_out.get(key)
        kept = 0 if reason else min(inquiry.words.get(key, row["words"]), row["words"])
        yield row | given | {"words_read": read, "words_kept": kept, "reason": reason}
    for lost in inquiry.case.rejections[role]:
        if lost.lost == "document":
            yield {"id": lost.id, "source": lost.source, "line": lost.line, "reason": lost.reason}


def _as_given(places: Sequence[Sequence[TextRow]]) -> pa.Table:
    """Each text's SHA-256, before clean-up where that is kept, and the words that were removed."""
    firsts, rows = rows_at([parts[0] for parts in places], ["given", "removed"]), []
    for first, text in zip(firsts, texts_at(places), strict=True):
        cells = {name: first[name][0].as_py() for name in first.column_names}
        digest = sha256(cells.get("given") or text.encode()).hexdigest()
        removed = sum(words for _, words in cells.get("removed", ()))
        rows.append({"sha256": digest, "removed": removed})
    return pa.Table.from_pylist(rows)


def _file_digests(runner: Runner, listing: Listing) -> dict[str, str | None]:
    found = [file for source in listing.sources for file in (*source.described_by, source.file)]
    stamp = files.digest([(file.name, file.size, file.version) for file in found], listing.stamp)
    table = runner.graph.table("read", _digests, Located(stamp, found), folder="exhibits")
    runner.run([table])
    return {row["name"]: row["sha256"] for row in table.read().to_pylist()}


def _digests(found: Located[list[File]]) -> pa.Table:
    digests: dict[str, str | None] = dict.fromkeys(file.name for file in found.place)
    with Opener() as opener:
        for file in sorted(found.place, key=lambda file: file.position):
            with suppress(NldError, *READ_ERRORS):  # Reading has rejected such a file already.
                digests[file.name] = sha256(opener.read(file)).hexdigest()
    return pa.table({"name": list(digests), "sha256": pa.array(digests.values(), pa.string())})


def cleaned_table(inquiry: Inquiry) -> pa.Table:
    """The known and the questioned texts after clean-up, less those that were not needed."""
    rows, graph = [], inquiry.case.corpus.runner.graph
    for side in SIDES:
        texts = inquiry.case.texts[side]
        reasons = [inquiry.left_out.get((side, name)) for name in texts["id"].to_pylist()]
        texts = texts.filter([reason != SURPLUS for reason in reasons])
        cleaned = zip(texts["id"].to_pylist(), texts_at(stored_rows(graph, texts)), strict=True)
        rows += [{"role": ROLES[side], "id": name, "text": text} for name, text in cleaned]
    return pa.Table.from_pylist(rows)
