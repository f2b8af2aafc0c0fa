"""The tasks of `nld contrast` for one family, and the rows that they make together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nld_dask.analyses.contrast.evidence import with_evidence
from nld_dask.analyses.contrast.examples import with_examples
from nld_dask.analyses.contrast.question import Question
from nld_dask.analyses.contrast.ranking import (
    Transfer,
    features_found,
    for_catalogue,
    transfer_tables,
    trend_table,
)
from nld_dask.analyses.contrast.rates import Row, rate_table
from nld_dask.analyses.contrast.tasks import SAYS_NOTHING, WORDS_A_SECOND, as_tables
from nld_dask.base.arrays import Strings, as_strings, with_column
from nld_dask.base.notes import Note
from nld_dask.base.planning import Deferred
from nld_dask.corpus.counting import StoredBand, bands_of
from nld_dask.corpus.partitions import ParsedCorpus
from nld_dask.engine.graph import Graph
from nld_dask.engine.storage.store import Table
from nld_dask.features.bands import bounds_of, by_document
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.finding.queries import read_query
from nld_dask.features.finding.query import Query
from nld_dask.features.frequencies import common_features
from nld_dask.features.matches import Matches

QUERIES = "query"
_UNITS_OF_A_MEASURE = 1e4
_COUNTS = ("count", "reference_count", "users", "reference_users")
_RATES = ("rate", "rate_low", "rate_high", "reference_rate")


class Queries(Family):
    """A user's queries, as the features of one family, so that they are tested together."""

    texts: tuple[str, ...]
    catalogues: tuple[tuple[str, Family], ...]
    language: str

    @property
    def noun(self) -> str:
        return "query"

    @property
    def topic_blind(self) -> bool:
        return False

    def read(self, kept: frozenset[str] | None) -> dict[str, Query]:
        read = partial(
            read_query, families=dict(self.catalogues), kept=kept, language=self.language
        )
        return {str(query): query for query in map(read, self.texts)}

    def count(self, documents: ParsedDocuments) -> Counts:
        queries = self.read(documents.function_words)
        counts = [query.find(documents).by_document() for query in queries.values()]
        return Counts(as_strings(list(queries)), csr_array(np.array(counts, np.float32).T))

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        (name,) = names
        return self.read(documents.function_words)[name].find(documents)


class MeasuresAsCounts(Family):
    """A family's measures in small units, as counts in texts of one word.

    Such counts vary far more than Poisson's, so the test rests on their variation alone.
    """

    family: Family

    def count(self, documents: ParsedDocuments) -> Counts:
        features, matrix = self.family.count(documents)
        return Counts(features, matrix * np.float32(_UNITS_OF_A_MEASURE))


class Tested(NamedTuple):
    name: str
    family: Family
    counts: Sequence[Table]
    is_catalogue: bool
    """Whether every feature gets a row, and not just the best that repeat no other."""


class FindingTables(NamedTuple):
    findings: Table
    rates: Table
    """The `RATES` of each listed feature, in each label or step."""
    peers: Table
    """The same, where labels that are compared with one are compared with each other."""


class Contrasts(NamedTuple):
    """All that the tables and the page are made from."""

    question: Question
    corpus: ParsedCorpus
    families: Mapping[str, Family]
    findings: list[Row]
    rates: list[Row]
    notes: list[Note]
    rejected: pa.Table
    kept: frozenset[str]


def plan_findings(
    graph: Graph,
    corpus: ParsedCorpus,
    tested: Tested,
    question: Question,
    settings: Transfer,
    kept: Sequence[str],
) -> tuple[FindingTables, list[Note]]:
    """Add one family's tasks. The notes are on the columns that are allowed for."""
    (name, family, counts, is_catalogue), documents = tested, corpus.documents
    call, seconds = partial(graph.value, "contrast"), documents["words"].to_numpy().sum()
    if family.measures:
        documents = with_column(documents, "words", pa.repeat(1, len(documents)))
    least = 1 if name == QUERIES else settings.min_writers
    settings = settings.model_copy(update={"reference": question.against, "min_writers": least})
    settings = for_catalogue(settings) if is_catalogue else settings
    left_out = SAYS_NOTHING if family.names_fragments else None
    bands_in = partial(bands_of, corpus, {name: counts}, by_sentence=False)
    bands, study = bands_in(question.rows), question.study(documents)
    if trend := question.trend(documents):
        tables = [trend_table(call, name, bands, trend, settings, question.by, left_out)]
    else:
        studies = [question.of_whole().study(documents), study] if question.whole else [study]
        tables = [
            transfer_tables(call, name, bands, each, settings, (), left_out)[0] for each in studies
        ]
    table = call(_together, tables)
    features = call(features_found, table)

    def rates_in(asked: Question, bands: Sequence[StoredBand]) -> Deferred[pa.Table]:
        matrices = [call(by_document, band, name, features) for band in bands]
        return rate_table(call, features, matrices, bounds_of(bands), asked.study(documents))

    rates = peers = rates_in(question, bands)
    if among := question.among_peers():
        candidates = common_features(call, name, bands, least)
        peers = call(_after_selection, rates_in(among, bands_in(among.rows)), features, candidates)
    if not family.measures:
        table = with_examples(call, table, corpus, question.labels, bands, name, family, kept)
        table = with_evidence(call, table, corpus, question.labels, family, kept)
    stored = graph.tables(
        "contrast",
        as_tables,
        *(table, rates, peers),
        folders=["contrast"] * 3,
        seconds=seconds / WORDS_A_SECOND,
    )
    return FindingTables(*stored), trend.notes if trend else study.covariates.notes


def _together(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables)


def _after_selection(rates: pa.Table, listed: Strings, candidates: Strings) -> pa.Table:
    """The listed features were picked for their results, so their q-values count all the rest."""
    factor = len(candidates) / max(len(listed), 1)
    return with_column(rates, "q_value", pc.multiply(rates["q_value"], factor))


def rows_of(
    tables: FindingTables, family: Family, question: Question, false_discovery_rate: float
) -> tuple[list[Row], list[Row]]:
    """A family's findings and its rates. Those of measures are means, and have no counts."""
    findings, rates, peers = (table.read().to_pylist() for table in tables)
    for row in [*findings, *rates] if family.measures else ():
        row |= {key: row[key] / 1000 / _UNITS_OF_A_MEASURE for key in _RATES if row.get(key)}
        row |= dict.fromkeys(_COUNTS)
    if question.among_peers():
        _add_scopes(findings, rates, peers, question, false_discovery_rate)
    return findings, rates


def _add_scopes(
    findings: list[Row], rates: list[Row], peers: list[Row], question: Question, most_q: float
) -> None:
    """Say of each finding whether it is one label's, or one that most labels share."""

    def direction(row: Row | None) -> str | None:
        if row is None or row["q_value"] is None or row["q_value"] > most_q:
            return None
        return "over" if row["ratio_low"] > 1 else "under" if row["ratio_high"] < 1 else None

    directions: dict[str, dict[str, str | None]] = defaultdict(dict)
    for row in [*rates, *findings]:
        if row["p_value"] is not None and row["label"] not in ("", question.whole):
            directions[row["feature"]][row["label"]] = direction(row)
    among_peers = {(row["label"], row["feature"]): row for row in peers}
    for row in filter(lambda row: row["significant"], findings):
        others = {
            key: way for key, way in directions[row["feature"]].items() if key != row["label"]
        }
        alike = [label for label, way in others.items() if way == row["direction"]]
        peer = among_peers.get((row["label"], row["feature"]))
        is_shared = 2 * len(alike) > len(others)
        if direction(peer) == row["direction"]:
            row["scope"] = "shared, and stronger" if is_shared else "specific"
        else:
            row["scope"] = "shared" if is_shared else "unclear"
        row |= {
            "alike": alike,
            "shared_with": ", ".join(alike) or None,
            "peer_ratio": peer and peer["ratio"],
            "peers_allow_for": peer and peer["allowed_for"],
        }
