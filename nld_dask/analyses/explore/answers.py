"""What the explorer's page is told. It is the search of `nld search`, as JSON."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from nld_dask.analyses.job import FeatureJob
from nld_dask.analyses.search.concordance import Order, View, around, concordances
from nld_dask.analyses.search.fillers import FillerKind
from nld_dask.analyses.search.results import Found, meaning_of_ratios
from nld_dask.analyses.search.source import Source
from nld_dask.base.errors import NldError, redacted
from nld_dask.base.settings import Settings
from nld_dask.engine.storage.exports import csv_bytes
from nld_dask.engine.storage.record import read_record
from nld_dask.pages.page import render
from nld_dask.reading.records import FIELDS
from nld_dask.syntax.trees import NO_WORD
from nld_dask.syntax.trees.tags import meaning_of
from nld_dask.syntax.trees.universal import TOP

Check = Callable[[], None]

MOST_LINES, MOST_EXPORTED = 2_000, 200_000
_MOST_VALUES, _FILLERS_SHOWN, _PARAGRAPH_REACH, _CHARACTERS_A_SIDE = 200, 25, 12, 160
_OF_THE_SOURCE = {"corpus", "language", "parser", "function_words", "pieces"}
_FIRST_QUERIES = "{be} *", "* _NN", "(NP (DT ) ...)", "__ <# (NN < {way} < /y$/)"
"""Between them they build every index and compile every kernel."""


class Request(Settings):
    """A view of the corpus. Most fields are options of `nld search`."""

    query: str = ""
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    by: str = "label"
    sort: Order = "random"
    seed: NonNegativeInt | None = None
    limit: int = Field(50, ge=0, le=MOST_LINES)
    context: int = Field(0, ge=0, le=5)
    fillers: FillerKind = "words"
    node: str | None = None
    table: Literal["lines", "rates", "fillers"] = "lines"
    line: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    """The document and the sentence to show whole."""


class Answers:
    def __init__(self, job: FeatureJob, source: Source) -> None:
        self._job, self._source, self._read = job, source, lru_cache(1)(source.read)
        source.hold_all()
        # A corpus was narrowed as it was read, and a run has all its texts.
        self._where = dict(job.corpus.where)
        self._where |= {"label": job.corpus.labels} if job.corpus.labels else {}
        self._rows = source.rows_where(self._where if read_record(job.source) else {})
        for query in _FIRST_QUERIES:
            with suppress(NldError):  # Some corpora have no trees, or no lemmas.
                self.summary(Request(query=query), lambda: None)

    def page(self, nonce: str) -> bytes:
        source = self._source
        values = {
            name: [values[at] for at in np.unique(codes[self._rows]) if values[at]]
            for name in (*FIELDS, *source.further)
            for values, codes in [source.values(name)]
        }
        return render(
            "explore.html",
            nonce=nonce,
            name=redacted(self._job.source).rstrip("/").rpartition("/")[2],
            texts=self._rows[source.text_starts[:-1]].sum(),
            words=source.words[self._rows].sum(),
            columns={name: some for name, some in values.items() if 1 < len(some) <= _MOST_VALUES},
            catalogue={
                name: family.describe(name)
                for family in source.families.values()
                if not family.needs.unmet_by(source.traits)
                for name in family.names
            },
            is_penn=source.traits.trees == "penn",
            most_lines=MOST_LINES,
        )

    def _search(self, request: Request, check: Check, limit: int | None, fillers: bool) -> Found:
        source, seed = self._source, self._job.seed if request.seed is None else request.seed
        rows = self._rows & source.rows_where(request.where)
        view = View(rows, limit, request.sort, seed, request.context, request.by)
        view = view._replace(fillers=request.fillers, node=request.node) if fillers else view
        return Found(source, view, concordances(source, [self._read(request.query)], view, check))

    def lines(self, request: Request, check: Check) -> dict[str, Any]:
        search = self._search(request, check, request.limit, fillers=False)
        (found,), ids = search.concordances, self._source.columns["text_id"]
        lines = [
            {
                "line": (line.document, line.sentence),
                "value": search.value_of(line),
                "source": f"{ids[line.document]}:{line.number}",
                "correction": line.correction,
                **line.excerpt.clipped(_CHARACTERS_A_SIDE * (1 + 4 * request.context))._asdict(),
            }
            for line in found.lines
        ]
        return {
            "kind": found.query.kind,
            "reading": found.query.describe(),
            "count": int(found.counts.sum()),
            "rate": 1000 * found.counts.sum() / self._source.words[search.view.rows].sum(),
            "hints": [hint._asdict() for hint in found.hints],
            "lines": lines,
            "command": self._command(request),
        }

    def summary(self, request: Request, check: Check) -> dict[str, Any]:
        search = self._search(request, check, 0, fillers=True)
        (rates,), notes, trends = search.tested
        tested = [row for row in rates.to_pylist() if row["ratio"] is not None]
        return {
            # JSON has no infinity, which is the end of some intervals.
            "rates": [
                {name: None if cell == np.inf else cell for name, cell in row.items()}
                for row in rates[:_MOST_VALUES].to_pylist()
            ],
            "is_ordered": bool(trends),
            "notes": [*trends.values(), *([meaning_of_ratios(tested)] if tested else []), *notes],
            "fillers": search.table("fillers")[:_FILLERS_SHOWN].to_pylist(),
        }

    def export(self, request: Request, check: Check) -> bytes:
        search = self._search(request, check, 0, fillers=request.table == "fillers")
        if request.table == "lines":
            if search.concordances[0].counts.sum() > MOST_EXPORTED:
                raise NldError(f"over {MOST_EXPORTED:,} lines; add --out to the command instead")
            search = self._search(request, check, None, fillers=False)
        return csv_bytes(search.table(request.table))

    def sentence(self, request: Request, check: Check) -> dict[str, Any]:
        """A sentence's tree, as nodes in preorder, and the rest of its paragraph."""
        source, (document, sentence) = self._source, request.line
        part = source.part_of(document) if document < len(source.documents) else None
        if part is None or sentence >= len(source.part(part).numbers):
            raise NldError("the corpus has no such sentence")
        documents = source.part(part).documents
        before, after = around(source, part, sentence, _PARAGRAPH_REACH)
        text, tree = documents.texts[sentence], documents.forest.take([sentence])
        is_running = [_runs_on(earlier) for earlier in (text, *after)]
        nodes = [
            {
                "label": (name := tree.labels[label]),
                "meaning": meaning_of(name, of_dependencies=TOP in source.vocabulary.phrases),
                "word": None if word == NO_WORD else tree.words[word],
                "parent": parent,
            }
            for label, word, parent in zip(
                tree.label, tree.word, tree.parents().tolist(), strict=True
            )
        ]
        return {
            "before": "".join(list(takewhile(_runs_on, before[::-1]))[::-1]),
            "sentence": text,
            "after": "".join(after[: [*is_running, False].index(False)]),
            "about": {
                name: source.columns[name][document]
                for name in ("text_id", *FIELDS, *source.further)
            },
            "nodes": nodes if source.traits.trees != "none" else [],
        }

    def _command(self, request: Request) -> str:
        """The command line that prints the same view."""
        job = self._job
        settings = job.model_dump(include=_OF_THE_SOURCE, exclude_defaults=True)
        settings["features"] = {
            name: {"like": "constructions", "file": file}
            for name, family in job.features.items()
            if (file := dict(family).get("file"))
        }
        given = {
            key: redacted(value) if isinstance(value, str) else value
            for key, value in _dotted(settings | {"store": job.store})
            if value is not None
        }
        corpus, options = given.pop("corpus.path"), []
        given |= dict(_dotted({"corpus": {"where": request.where}}))
        for key, value in given.items():
            if key.startswith("corpus.where.") and "," not in "".join(value):
                options += ["--where", f"{key.removeprefix('corpus.where.')}={','.join(value)}"]
            elif key == "store":
                options += ["--store", value]
            else:
                options += ["--set", f"{key}={json.dumps(value, ensure_ascii=False)}"]
        shown = request.model_dump(
            exclude={"query", "where", "table", "line"}, exclude_defaults=True
        )
        shown = {"limit": request.limit, "fillers": request.fillers} | shown
        shown = ({"seed": job.seed} if job.seed else {}) | shown
        options += [word for name, value in shown.items() for word in (f"--{name}", str(value))]
        if request.query.startswith("-"):
            return shlex.join(["nld", "search", *options, "--", request.query, corpus])
        return shlex.join(["nld", "search", request.query, corpus, *options])


def _runs_on(sentence: str) -> bool:
    return "\n" not in sentence[len(sentence.rstrip()) :]


def _dotted(tables: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tables.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{above}{name}.")
        else:
            yield above + name, value
