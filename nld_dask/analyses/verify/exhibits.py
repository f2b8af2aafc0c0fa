"""The case file: every file and row that was given, what became of it, and the cleaned texts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

import pyarrow as pa

from nld_dask.analyses.verify.answers import SIDES
from nld_dask.analyses.verify.case import ROLES, Listings
from nld_dask.analyses.verify.inquiry import SURPLUS, Inquiry
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.planning import batches
from nld_dask.corpus.parsing import TextRow, rows_at, stored_rows, texts_at
from nld_dask.corpus.reading import Listing
from nld_dask.engine.graph import Located
from nld_dask.engine.runner import Runner
from nld_dask.engine.storage.store import read_all
from nld_dask.reading.formats import TABLES
from nld_dask.reading.opening import READ_ERRORS, File, Opener

EXHIBITS = pa.schema(
    dict.fromkeys(("role", "id", "label", "genre", "source"), pa.string())
    | {"line": pa.int64(), "sha256": pa.string()}
    | dict.fromkeys(("words_read", "words_kept"), pa.int64())
    | {"reason": pa.string()}
)
_WORDS_A_TASK = 2_000_000


def exhibit_table(inquiry: Inquiry, listings: Listings) -> pa.Table:
    """A row for each text and each rejection, and one for each file that is more than one text."""
    case, rows = inquiry.case, []
    for role, (listing, texts) in enumerate(zip(listings.by_role, case.by_role, strict=True)):
        digests = _file_digests(case.corpus.runner, listing)
        found = list(_text_rows(inquiry, role, texts))
        found += [
            {"id": lost.id, "source": lost.source, "line": lost.line, "reason": lost.reason}
            for lost in case.rejections_by_role[role]
            if lost.lost == "document"
        ]
        parts = Counter(row["source"] for row in found)
        alone = {
            source.name
            for source in listing.sources
            if parts[source.name] == 1 and source.file.format.kind not in TABLES
        }
        found = [
            row | {"sha256": digests[row["source"]]} if row["source"] in alone else row
            for row in found
        ]
        whole = [
            {
                "source": name,
                "sha256": digest,
                "reason": None if parts[name] else "no text is taken from it",
            }
            for name, digest in digests.items()
            if name not in alone
        ]
        rows += [row | {"role": ROLES[role]} for row in (*whole, *found)]
    return pa.Table.from_pylist(rows, EXHIBITS)


def _text_rows(inquiry: Inquiry, role: int, texts: pa.Table) -> Iterator[dict[str, Any]]:
    runner, tables = inquiry.case.corpus.runner, []
    places = stored_rows(runner.graph, texts)
    for batch in batches(places, texts["words"].to_pylist(), _WORDS_A_TASK):
        tables.append(runner.graph.table("read", _as_given, batch, folder="exhibits"))
    runner.run(tables)
    about = texts.select(["id", "label", "genre", "source", "line", "words"]).to_pylist()
    for row, given in zip(about, read_all(tables).to_pylist() if tables else (), strict=True):
        key, read = (role, row["id"]), row["words"] + given["removed"]
        reason, parsed = inquiry.left_out.get(key), inquiry.texts.get(key)
        kept = 0 if reason else parsed.words if parsed else row["words"]
        yield row | given | {"words_read": read, "words_kept": kept, "reason": reason}


def _as_given(places: Sequence[Sequence[TextRow]]) -> pa.Table:
    """Each text's SHA-256, before clean-up where that is kept, and the words that were removed."""
    firsts, rows = rows_at([parts[0] for parts in places], ["given", "removed"]), []
    for first, text in zip(firsts, texts_at(places), strict=True):
        cells = {name: first[name][0].as_py() for name in first.column_names}
        digest = sha256(cells.get("given") or text.encode()).hexdigest()
        rows.append(
            {"sha256": digest, "removed": sum(words for _, words in cells.get("removed", ()))}
        )
    return pa.Table.from_pylist(rows)


def _file_digests(runner: Runner, listing: Listing) -> dict[str, str | None]:
    found = [file for source in listing.sources for file in (*source.described_by, source.file)]
    stamp = files.digest([(file.name, file.size, file.version) for file in found], listing.stamp)
    runner.run(
        [table := runner.graph.table("read", _digests, Located(stamp, found), folder="exhibits")]
    )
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
    for role in SIDES:
        texts = inquiry.case.by_role[role]
        texts = texts.filter(
            [inquiry.left_out.get((role, name)) != SURPLUS for name in texts["id"].to_pylist()]
        )
        cleaned = zip(texts["id"].to_pylist(), texts_at(stored_rows(graph, texts)), strict=True)
        rows += [{"role": ROLES[role], "id": name, "text": text} for name, text in cleaned]
    return pa.Table.from_pylist(rows)
